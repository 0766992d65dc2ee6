"""Our context for the walker: the map and propagated values, in the few cells around it."""

import heapq
import math

import numpy as np
import torch
from torch import Tensor

from mapnav_ros.agents import walker_frames
from mapnav_ros.agents.interface import Moments, Shape
from mapnav_ros.agents.passability import Passability
from mapnav_ros.bodies.walker import ACTION_COUNT, CELL_SIZE
from mapnav_ros.core.arrays import BoolArray, FloatArray, IntArray
from mapnav_ros.core.jit import kernel

_REACH = 2
_SIDE = 2 * _REACH + 1
_CELLS = _SIDE * _SIDE
_CELLS_PER_STEP = 0.47
_KNOWN_COSTS = np.array([1.0, 1e6])
_MAP, _VALUE = 0, 1


class PropagatedSight:
    """A Sight. Its frame is the walker's cell, turned to the nearest quarter of its heading.

    Args:
        passability: the learned costs. Without them walls are given, which is the guided mode.
    """

    shape = Shape(2 * _CELLS + 1 + walker_frames.STATE_SIZE, walker_frames.STATE_SIZE, ACTION_COUNT)

    def __init__(self, passability: Passability | None) -> None:
        self._passability = passability

    def read(self, maps: BoolArray, starts: IntArray, goals: IntArray) -> FloatArray:
        """[B, 2, rows, columns] the map, and each cell's cost to the goal."""
        costs = self._passability.costs() if self._passability else _KNOWN_COSTS
        readings = np.zeros((len(maps), 2, *maps.shape[1:]))
        readings[:, _MAP] = maps
        _propagate_all(readings, costs[maps.astype(np.intp)], goals.astype(np.int64))
        return readings

    def observe(self, readings: FloatArray, observations: FloatArray) -> Moments:
        centres = np.floor(observations[:, :2] / CELL_SIZE) + 0.5
        raw = walker_frames.with_frames(observations, centres, np.round(observations[:, walker_frames.YAW] / 90))
        context = np.empty((len(raw), self.shape.context), np.float32)
        context[:, -walker_frames.STATE_SIZE :] = walker_frames.relative_states(raw[:, None])[:, 0]
        return Moments(context, _describe(readings, raw, context), raw)

    def subgoal(self, reading: FloatArray, cell: tuple[int, int], moves: int) -> tuple[int, int]:
        """The cell that many moves down one reading's values, or the goal if that is nearer."""
        values = np.pad(reading[_VALUE], 1, constant_values=np.inf)
        row, column = cell
        for _ in range(moves):
            around = [(row, column), (row - 1, column), (row + 1, column), (row, column - 1), (row, column + 1)]
            row, column = min(around, key=lambda near: values[near[0] + 1, near[1] + 1])
        return row, column


def passability_loss(passability: Passability, context: Tensor, states: Tensor, action: Tensor) -> Tensor:
    """The loss on one step, from its context, [B, 2, state] observations and [B] action."""
    nearby = context[:, :_CELLS].view(-1, _SIDE, _SIDE)[:, _REACH - 1 : _REACH + 2, _REACH - 1 : _REACH + 2]
    ahead, left = torch.round(states[:, 1, :2]).clamp(-1, 1).long().unbind(1)
    return passability.loss(nearby.flatten(1), states[:, 0], action, 3 * (ahead + 1) + left + 1)


@kernel
def _propagate_all(readings: FloatArray, costs: FloatArray, goals: IntArray) -> None:
    """Solve V(cell) = min over its 8 neighbours of V(neighbour) + cost of the move, from each goal.

    A move costs its length times the cost of the cell that it leaves, or of one whose corner it cuts.
    """
    rows, columns = costs.shape[1:]
    for task in range(len(costs)):
        if goals[task, 0] < 0:
            continue
        value, cost = readings[task, _VALUE], costs[task]
        value[:] = np.inf
        value[goals[task, 0], goals[task, 1]] = 0.0
        heap = [(0.0, goals[task, 0], goals[task, 1])]
        while heap:
            known, row, column = heapq.heappop(heap)
            if known > value[row, column]:
                continue
            for near_row in range(max(row - 1, 0), min(row + 2, rows)):
                for near_column in range(max(column - 1, 0), min(column + 2, columns)):
                    move = cost[near_row, near_column]
                    if near_row != row and near_column != column:
                        move = math.sqrt(2) * max(move, cost[row, near_column], cost[near_row, column])
                    if known + move < value[near_row, near_column]:
                        value[near_row, near_column] = known + move
                        heapq.heappush(heap, (known + move, near_row, near_column))


@kernel
def _describe(readings: FloatArray, raw: FloatArray, context: FloatArray) -> FloatArray:
    """Fill in the crops of each context, and return the baselines."""
    rows, columns = readings.shape[2:]
    baseline = np.empty(len(raw), np.float32)
    for task in range(len(raw)):
        reading, quarters = readings[task], int(raw[task, walker_frames.QUARTERS]) % 4
        row = min(max(rows - 1 - int(raw[task, walker_frames.ORIGIN_Y]), 0), rows - 1)
        column = min(max(int(raw[task, walker_frames.ORIGIN_X]), 0), columns - 1)
        cos, sin = (1, 0, -1, 0)[quarters], (0, 1, 0, -1)[quarters]
        here, x, y = reading[_VALUE, row, column], context[task, -6], context[task, -5]
        distance = here + 0.5
        at = 0
        for ahead in range(-_REACH, _REACH + 1):
            for left in range(-_REACH, _REACH + 1):
                # Past the map's edge, the edge goes on.
                near_row = min(max(row - sin * ahead - cos * left, 0), rows - 1)
                near_column = min(max(column + cos * ahead - sin * left, 0), columns - 1)
                value = reading[_VALUE, near_row, near_column]
                context[task, at] = reading[_MAP, near_row, near_column]
                context[task, _CELLS + at] = min(max(value - here, -4.0), 4.0) / 2
                at += 1
                # Only a neighbour that the best way leads through is in plain reach.
                if max(abs(ahead), abs(left)) == 1 and abs(here - value - math.hypot(ahead, left)) < 0.01:
                    distance = min(distance, value + math.hypot(ahead - x, left - y))
        context[task, 2 * _CELLS] = min(here, 4.0) / 2 - 1
        baseline[task] = -(distance - 0.5) / _CELLS_PER_STEP
    return baseline
