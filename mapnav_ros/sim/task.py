"""What the trainer needs of a body in its world."""

from typing import NamedTuple, Protocol

from mapnav_ros.agents.interface import Shape
from mapnav_ros.core.arrays import BoolArray, FloatArray, IntArray


class Moments(NamedTuple):
    """B moments of a task, as float32.

    Attributes:
        context, baseline: as in a View.
        raw: [B, R] the body's state in the task's own layout.
    """

    context: FloatArray
    baseline: FloatArray
    raw: FloatArray


class Task(Protocol):
    """B goal-reaching episodes side by side, with a reward of -1 a step."""

    shape: Shape
    step_limit: int

    def reset(self, rows: IntArray) -> None:
        """Start new episodes in these rows."""

    def step(self, actions: IntArray, active: BoolArray) -> tuple[BoolArray, BoolArray]:
        """Move the active rows. Returns which arrived, and which ran out of time."""

    def observe(self) -> Moments:
        """The present moment of every row."""

    def states(self, raw: FloatArray) -> FloatArray:
        """[B, K, R] raw states as [B, K, state] observations, under the context of each row's first."""

    def relabel(self, row: int, raw: FloatArray) -> Moments | None:
        """The row's episode [T, R] again, up to its arrival at a goal picked from the places it visited."""
