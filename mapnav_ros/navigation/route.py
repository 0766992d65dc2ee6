"""The cost-to-go for one goal, kept up to date in slices of bounded work. All in the grid frame."""

import math

import numpy as np

from mapnav_ros.core.arrays import FloatArray, IntArray
from mapnav_ros.core.errors import ErrorCode, NavigationError
from mapnav_ros.maps.belief import UNKNOWN, WALL, Belief
from mapnav_ros.maps.clearance import interpolate
from mapnav_ros.maps.cost_to_go import CostToGo
from mapnav_ros.maps.descent import cost_and_slope, descend, open_vertices
from mapnav_ros.maps.rays import traverse

Point = tuple[float, float]

# The goal's vertices reach this far beyond the nearest, which also hides the grid from the field.
_GOAL_DEPTH = 0.3


class Route:
    """Plans through known free space, and through unknown cells only if there is no other way.

    The controllers read `field`, which changes only when a plan is complete.

    Args:
        radius: of the padded robot.
        lookahead: metres of cost beyond the robot's that the field must cover.

    Attributes:
        field: the last complete cost-to-go, or None before the first.
        error: why there is no route, while there is none.
    """

    def __init__(self, belief: Belief, goal: Point, tolerance: float, radius: float, lookahead: float) -> None:
        self.belief, self.goal, self.radius = belief, goal, radius
        self._tolerance, self._lookahead = tolerance, lookahead
        self.field: FloatArray | None = None
        self.error: NavigationError | None = None
        self.restart()

    def restart(self, hopeful: bool = False) -> None:
        """Plan from nothing."""
        belief = self.belief
        self._hopeful = hopeful
        self._passage = belief.hopeful_clearance if hopeful else belief.clearance
        self._seeds, costs = self._goal_vertices()
        if not len(self._seeds) and not hopeful and (belief.cells == UNKNOWN).any():
            return self.restart(hopeful=True)
        self._march = CostToGo(
            belief.clearance, self._passage, belief.resolution, self.radius, self._seeds, costs
        )
        self._changes: list[IntArray] = []
        self._published_level = -math.inf
        self._busy = True
        return None

    @property
    def goal_is_open(self) -> bool:
        return len(self._seeds) > 0

    def notice(self, changed: IntArray) -> None:
        """Note the flat vertices whose clearance has changed."""
        if len(changed):
            self._changes.append(changed)

    def advance(self, position: Point, budget: int) -> None:
        """Do about `budget` vertices of whatever planning is due."""
        # A plan under way is finished first, or steady change would keep any from completing.
        if self._changes and not self._busy:
            changed, self._changes = np.concatenate(self._changes), []
            if not np.array_equal(self._goal_vertices()[0], self._seeds):
                self.restart(self._hopeful)
            else:
                self._busy = self._march.rewind(changed)
        if not self._busy and self.cost(position) + self._lookahead < self._published_level:
            return
        nearby, _ = self._nearby(position)
        while budget > 0:
            cost = float(self._march.at(nearby).min(initial=np.inf))
            # Twice the lookahead, so that the next few steps need no more.
            until = cost + 2 * self._lookahead
            if self._march.level >= until:
                return self._finish(found=cost < math.inf)
            self._busy = True
            budget -= self._march.advance(until, min(budget, 50_000)) + 1
        return

    def cost(self, position: Point) -> float:
        """The cost-to-go, infinite where the robot does not fit."""
        return math.inf if self.field is None else cost_and_slope(self.field, self.belief.resolution, *position)[0]

    def entry(self, position: Point) -> Point | None:
        """The position itself if it is on the field, or else the nearest vertex that is."""
        if self.field is None:
            return None
        if self.cost(position) < math.inf:
            return position
        vertices, distances = self._nearby(position)
        distances = np.where(np.isfinite(self.field.ravel()[vertices]), distances, np.inf)
        return self._point(vertices[distances.argmin()]) if np.isfinite(distances).any() else None

    def path(self, position: Point, length: float = math.inf) -> FloatArray:
        """[N, 3] x, y and metres along the best way, which ends on the goal if the robot fits there."""
        entry = self.entry(position)
        if entry is None or self.field is None:
            return np.empty((0, 3))
        resolution = self.belief.resolution
        path = descend(self.field, resolution, *entry, min(length, 1.5 * self.cost(entry) + 1))
        rest = math.dist(path[-1, :2], self.goal)
        if rest < 1.5 * resolution and self._fits_at_goal():
            path[-1, :2] = self.goal
        return path

    def _finish(self, found: bool) -> None:
        if found and (self._busy or self._march.level > self._published_level):
            self.field = self._march.snapshot(self.field)
        elif not found and not self._hopeful and (self.belief.cells == UNKNOWN).any():
            return self.restart(hopeful=True)
        self._busy, self._published_level = False, self._march.level
        if found:
            self.error = None
        elif self.goal_is_open:
            self.error = NavigationError(ErrorCode.NO_VALID_PATH, "no way to the goal is wide enough for the robot")
        else:
            self.error = self.goal_occupied()
        return None

    def goal_occupied(self) -> NavigationError:
        return NavigationError(
            ErrorCode.GOAL_OCCUPIED, f"the robot fits nowhere within {self._tolerance:g} m of the goal"
        )

    def _fits_at_goal(self) -> bool:
        return interpolate(self._passage, self.belief.resolution, *self.goal) >= self.radius

    def _goal_vertices(self) -> tuple[IntArray, FloatArray]:
        """Where the robot may stop: within tolerance, and not across a wall from the goal."""
        resolution = self.belief.resolution
        if self._fits_at_goal():
            reach = max(min(self._tolerance, _GOAL_DEPTH), 1.5 * resolution)
        else:
            reach = 0.95 * self._tolerance
        vertices, distances = open_vertices(self._passage, resolution, self.radius, *self.goal, reach)
        x, y = self.goal
        buried = self.belief.cells[int(y / resolution), int(x / resolution)] >= WALL
        chosen: list[int] = []
        for index in np.argsort(distances, kind="stable"):
            # A goal inside something may be approached from any side that the robot can get to.
            if chosen and not buried and distances[index] > distances[chosen[0]] + _GOAL_DEPTH:
                break
            if buried or distances[index] < self.radius or self._in_sight(self.goal, vertices[index]):
                chosen.append(index)
        return vertices[chosen], distances[chosen]

    def _nearby(self, position: Point) -> tuple[IntArray, FloatArray]:
        """The open vertices by which a robot here joins the field, and how far they are."""
        resolution = self.belief.resolution
        vertices, distances = open_vertices(self._passage, resolution, self.radius, *position, 1.5 * resolution)
        if len(vertices):
            return vertices, distances
        vertices, distances = open_vertices(self._passage, resolution, self.radius, *position, 2 * self.radius)
        visible = np.array([self._in_sight(position, vertex) for vertex in vertices], bool)
        return vertices[visible], distances[visible]

    def _in_sight(self, point: Point, vertex: int) -> bool:
        cells, resolution = self.belief.cells, self.belief.resolution
        x, y = point[0] / resolution, point[1] / resolution
        row, column = divmod(int(vertex), cells.shape[1] + 1)
        length = max(math.hypot(column - x, row - y), 1e-9)
        found = np.empty(int(2 * length) + 4, np.int64)
        count, _ = traverse(cells, x, y, (column - x) / length, (row - y) / length, length, found)
        return not (cells.ravel()[found[:count]] >= WALL).any()

    def _point(self, vertex: int) -> Point:
        row, column = divmod(int(vertex), self.belief.cells.shape[1] + 1)
        return column * self.belief.resolution, row * self.belief.resolution
