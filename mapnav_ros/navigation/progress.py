"""Telling a stall from a turn, and a lost cause from a stall."""

import math

from mapnav_ros.bodies.robot import Robot
from mapnav_ros.core.errors import ErrorCode, NavigationError
from mapnav_ros.navigation.route import Point, Route

_STUCK_AFTER = 12.0
_FALLBACK_FOR = 0.5


class Progress:
    """Watches the cost-to-go fall. Its clock runs only while the Navigator is stepped.

    Attributes:
        elapsed: seconds spent on this goal.
    """

    def __init__(self, robot: Robot) -> None:
        self._stride = min(0.05, 0.2 * robot.max_speed)
        self._speed = robot.max_speed
        turning_round = math.pi / robot.max_turn_rate + robot.max_turn_rate / robot.max_turn_accel
        self._stalled_after = turning_round + 2 * math.sqrt(2 * self._stride / robot.max_accel)
        self.elapsed = self._advanced_at = self._fallback_until = self._longest = 0.0
        self._anchor: Point | None = None

    @property
    def stalled(self) -> bool:
        """From a stall until a moment after the robot is under way again."""
        return self.elapsed < self._fallback_until

    def excuse(self) -> None:
        """Waiting for a plan is no stall."""
        self._advanced_at = self.elapsed

    def update(self, route: Route, position: Point) -> None:
        """Raises STUCK or TIMEOUT when it is time to give up."""
        cost = route.cost(position)
        # The anchor is priced on the present field, so a new plan is neither progress nor a setback.
        anchor_cost = route.cost(self._anchor) if self._anchor else math.inf
        if cost < anchor_cost - self._stride:
            self._anchor, self._advanced_at = position, self.elapsed
            self._longest = max(self._longest, cost / self._speed)
        waited = self.elapsed - self._advanced_at
        if waited > self._stalled_after:
            self._fallback_until = self.elapsed + _FALLBACK_FOR
        if waited > 2 * self._stalled_after + _STUCK_AFTER:
            raise NavigationError(ErrorCode.STUCK, f"the robot came no closer to the goal for {waited:.0f} s")
        if self.elapsed > 300 + 10 * self._longest:
            raise NavigationError(ErrorCode.TIMEOUT, f"the goal was not reached in {self.elapsed:.0f} s")
