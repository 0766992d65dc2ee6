"""What the trainer needs of a body in its world."""

from typing import Protocol

from mapnav_ros.agents.interface import Moments, Shape
from mapnav_ros.core.arrays import BoolArray, FloatArray, IntArray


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

    def relabel(self, rows: IntArray, episodes: list[FloatArray]) -> tuple[IntArray, Moments | None]:
        """Give the episodes that these rows have just played, each [T, R], a goal that they visited.

        Returns:
            How many states each now has up to its arrival, or 0 for none, and all those states end to end.
        """
