"""Finished episodes, kept as one ring of steps."""

from typing import NamedTuple

import numpy as np

from mapnav_ros.core.arrays import BoolArray, FloatArray, IntArray


class Steps(NamedTuple):
    """Whole episodes end to end, one row a state. The last row of an episode has no action.

    Attributes:
        context, baseline, raw: as in Moments.
        action: the one taken here.
        policy: [..., actions] the search's.
        target: the n-step return.
        left: the rows until the episode's last.
        arrived: whether this state is in the goal.
    """

    context: FloatArray
    baseline: FloatArray
    raw: FloatArray
    action: IntArray
    policy: FloatArray
    target: FloatArray
    left: IntArray
    arrived: BoolArray


class Replay:
    """The oldest rows are overwritten first, so every row keeps the rest of its episode."""

    def __init__(self, capacity: int, rng: np.random.Generator) -> None:
        self.capacity, self._rng = capacity, rng
        self._written = 0
        self._steps: Steps | None = None

    def __len__(self) -> int:
        return min(self._written, self.capacity)

    def add(self, steps: Steps) -> None:
        if self._steps is None:
            self._steps = Steps(*(np.zeros((self.capacity, *part.shape[1:]), part.dtype) for part in steps))
        count = min(len(steps.left), self.capacity)
        rows = (self._written + np.arange(count)) % self.capacity
        for store, part in zip(self._steps, steps, strict=True):
            store[rows] = part[len(part) - count :]
        self._written += count

    def sample(self, count: int, length: int) -> Steps:
        """[count, length + 1] windows that start with an action. Only their first row has its context.

        A window repeats its episode's last row once it gets there.
        """
        steps = self._steps
        assert steps is not None
        first = self._rng.integers(len(self), size=count)
        while (ended := steps.left[first] == 0).any():
            first[ended] = self._rng.integers(len(self), size=ended.sum())
        rows = (first[:, None] + np.minimum(np.arange(length + 1), steps.left[first, None])) % self.capacity
        return Steps(steps.context[first], *(part[rows] for part in steps[1:]))
