"""What passes between a task and an agent."""

from typing import NamedTuple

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
        baseline: [B] a first guess of the value, which the network corrects.
    """

    context: FloatArray
    state: FloatArray
    baseline: FloatArray


class Choice(NamedTuple):
    """[B] actions, the [B, actions] policy behind them, and [B] values in steps."""

    action: IntArray
    policy: FloatArray
    value: FloatArray
