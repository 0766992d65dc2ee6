"""Cost-to-go over the vertices of a grid, by fast marching that can pause and rewind.

A metre of open floor costs 1, and one that grazes an obstacle a little more. Positions are in the
grid frame.
"""

import math

import numpy as np

from mapnav_ros.core.arrays import FloatArray, IntArray
from mapnav_ros.core.jit import kernel

# The cost rises over the last COMFORT metres before the padded robot would touch.
COMFORT = 0.25
_GRAZING_COST = 0.5
# The queue is a ring of buckets, each half a cell of cost wide, that spans the dearest step.
_BUCKETS_PER_CELL = 2
_BUCKETS = 8


class CostToGo:
    """The field for one goal and one robot size, computed outwards from the goal.

    Args:
        clearance: [rows, columns] metres to anything solid, which sets the cost.
        passage: the same, to what is known to block. Vertices under `radius` are closed.
        seeds: flat indices of the goal's vertices.
        seed_costs: their cost-to-go.

    Attributes:
        level: every cost below it is final. Infinite once nothing is left to visit.
    """

    def __init__(
        self,
        clearance: FloatArray,
        passage: FloatArray,
        resolution: float,
        radius: float,
        seeds: IntArray,
        seed_costs: FloatArray,
    ) -> None:
        self._terrain = (clearance.ravel(), passage.ravel(), clearance.shape[1], resolution, radius)
        self._resolution = resolution
        # A vertex in the queue holds its cost negated, so no cost may be zero.
        self._goal = (seeds.astype(np.int32), np.maximum(seed_costs, 1e-6).astype(np.float32))
        self._cost = np.full(clearance.shape, np.inf, np.float32)
        # Room for the worst case, of which only the pages in use take memory.
        self._queue = np.empty((_BUCKETS, clearance.size), np.int32)
        self._queued = np.zeros(_BUCKETS, np.int64)
        self._restart(*self._goal)

    def advance(self, until: float = math.inf, budget: int = 2**62) -> int:
        """March until `level` passes `until`, or about `budget` vertices are done. Returns how many."""
        done, used, self._bucket = _march(
            self._cost.ravel(), *self._terrain, self._queue, self._queued,
            self._seeds, self._seed_costs, self._bucket, until, budget,
        )  # fmt: skip
        self._seeds, self._seed_costs = self._seeds[used:], self._seed_costs[used:]
        finished = not len(self._seeds) and not self._queued.any()
        self.level = math.inf if finished else self._bucket * self._resolution / _BUCKETS_PER_CELL
        return done

    def rewind(self, changed: IntArray) -> bool:
        """Forget the costs that a change of clearance at these flat vertices may alter, if any."""
        cost, columns = self._cost.ravel(), self._cost.shape[1]
        around = changed[:, None] + np.array([0, 1, -1, columns, -columns])
        level = float(np.abs(cost.take(around, mode="clip")).min(initial=np.inf))
        if level == math.inf:
            return False
        level = min(level, self.level)
        # The last band that still holds is visited again, and so passes its costs on.
        band = level - (2 + _GRAZING_COST) * self._resolution
        front, front_costs = _cut(cost, band, level)
        seeds, seed_costs = self._goal
        later = seed_costs >= band
        self._restart(np.concatenate([front, seeds[later]]), np.concatenate([front_costs, seed_costs[later]]))
        return True

    def at(self, vertices: IntArray) -> FloatArray:
        """The lowest costs found so far for these flat vertices."""
        return np.abs(self._cost.ravel()[vertices])

    def snapshot(self, out: FloatArray | None = None) -> FloatArray:
        """The field so far, infinite where it is closed or the march has not come."""
        field: FloatArray = np.abs(self._cost, out=out)
        return field

    def _restart(self, seeds: IntArray, costs: FloatArray) -> None:
        order = np.argsort(costs)
        self._seeds, self._seed_costs = seeds[order], costs[order]
        self._queued[:] = 0
        self.level = float(costs.min(initial=np.inf))
        self._bucket = int(self.level * _BUCKETS_PER_CELL / self._resolution) if len(costs) else 0


@kernel
def _march(
    cost: FloatArray,
    clearance: FloatArray,
    passage: FloatArray,
    columns: int,
    resolution: float,
    radius: float,
    queue: IntArray,
    queued: IntArray,
    seeds: IntArray,
    seed_costs: FloatArray,
    bucket: int,
    until: float,
    budget: int,
) -> tuple[int, int, int]:
    """Empty buckets in turn. Returns the vertices done, the seeds used and the next bucket.

    The grid's rim has no clearance, so an open vertex has all four neighbours.
    """
    per_metre = _BUCKETS_PER_CELL / resolution
    done = used = 0
    while done < budget and bucket <= until * per_metre and (used < len(seeds) or queued.any()):
        slot = bucket % _BUCKETS
        while used < len(seeds) and seed_costs[used] * per_metre < bucket + 1:
            vertex = seeds[used]
            if passage[vertex] >= radius and seed_costs[used] < abs(cost[vertex]):
                if abs(cost[vertex]) * per_metre >= bucket + 1:
                    queue[slot, queued[slot]] = vertex
                    queued[slot] += 1
                cost[vertex] = -seed_costs[used]
            used += 1
        for entry in range(queued[slot]):
            vertex = queue[slot, entry]
            if cost[vertex] > 0:
                continue
            cost[vertex] = -cost[vertex]
            done += 1
            for near in (vertex - 1, vertex + 1, vertex - columns, vertex + columns):
                old = cost[near]
                if 0 < old < np.inf or passage[near] < radius:
                    continue
                tight = min(max(1 - (clearance[near] - radius) * (1 / COMFORT), 0.0), 1.0)
                step = resolution * (1 + _GRAZING_COST * tight * tight)
                a = min(abs(cost[near - 1]), abs(cost[near + 1]))
                b = min(abs(cost[near - columns]), abs(cost[near + columns]))
                gap = min(abs(a - b), step)
                new = min(a, b) + (gap + math.sqrt(2 * step * step - gap * gap)) / 2
                if new < abs(old):
                    cost[near] = -new
                    target = max(int(new * per_metre), bucket + 1)
                    if abs(old) * per_metre >= target + 1:
                        queue[target % _BUCKETS, queued[target % _BUCKETS]] = near
                        queued[target % _BUCKETS] += 1
        queued[slot] = 0
        bucket += 1
    return done, used, bucket


@kernel
def _cut(cost: FloatArray, band: float, level: float) -> tuple[IntArray, FloatArray]:
    """Erase all costs from `band` up, and return the vertices and costs of those under `level`."""
    front = np.empty(len(cost), np.int32)
    costs = np.empty(len(cost), np.float32)
    count = 0
    for vertex in range(len(cost)):
        value = abs(cost[vertex])
        if band <= value < np.inf:
            if value < level:
                front[count], costs[count] = vertex, value
                count += 1
            cost[vertex] = np.inf
    return front[:count].copy(), costs[:count].copy()
