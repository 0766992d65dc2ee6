"""What passes between a task and an agent."""

from typing import NamedTuple, Protocol

from mapnav_ros.core.arrays import FloatArray, IntArray


class Shape(NamedTuple):
    """What a task asks of a network."""

    context: int
    state: int
    actions: int


class View(NamedTuple):
    """What an agent is shown of B moments. All are float32.

    Attributes:
        context: [B, context] the paper's c.
        state: [B, state] the paper's o.
    """

    context: FloatArray
    state: FloatArray


class Choice(NamedTuple):
    """[B] actions, the [B, actions] policy behind them, and [B] values in steps."""

    action: IntArray
    policy: FloatArray
    value: FloatArray


class Moments(NamedTuple):
    """B moments of a task, as float32.

    Attributes:
        context: as in a View.
        baseline: [B] a first guess of minus the steps to the goal. Its rise is added to each step's
            reward of -1, so values need only correct it. It is 0 in the paper's variants.
        raw: [B, R] the body's state, from which observations relative to any moment follow.
    """

    context: FloatArray
    baseline: FloatArray
    raw: FloatArray


class Agent(Protocol):
    def choose(self, view: View) -> Choice: ...

    def refresh(self) -> None:
        """Take up what the model has learned since the last call."""
