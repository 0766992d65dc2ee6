"""Random floors to train on: rooms, clutter, aisles and winding tracks."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from mapnav_ros.maps.grid import OCCUPIED, Grid

Canvas = NDArray[np.uint8]


def random_floor(rng: np.random.Generator, size: float = 12.0, resolution: float = 0.05) -> Grid:
    """A square floor, `size` metres on a side. Not every part need be reachable."""
    side = round(size / resolution)
    # Drawn larger, so that it can be turned against the grid.
    canvas = np.zeros((side * 3 // 2, side * 3 // 2), np.uint8)
    per_metre = 1 / resolution
    kind = rng.choice(4, p=(0.45, 0.25, 0.15, 0.15))
    if kind == 0:
        _rooms(canvas, rng, per_metre, rng.uniform(1.2, 3.5))
    elif kind == 2:
        _aisles(canvas, rng, per_metre)
    elif kind == 3:
        _track(canvas, rng, per_metre)
    _clutter(canvas, rng, per_metre, rng.uniform(0.05, 0.7) if kind == 1 else rng.uniform(0, 0.45) ** 2)

    turn = cv2.getRotationMatrix2D((0.75 * side, 0.75 * side), rng.uniform(0, 90) * rng.integers(2), 1)
    turn = turn - np.array([0, 0, side / 4])
    solid = cv2.warpAffine(canvas * 255, turn, (side, side)) > 100
    if rng.random() < 0.4:
        # Ragged walls and specks, as a laser map has.
        edges = cv2.dilate(solid.view(np.uint8), np.ones((3, 3), np.uint8)) > 0
        solid |= rng.random(solid.shape) < np.where(edges, 0.15, 3e-4)
    return Grid(solid * np.int8(OCCUPIED), resolution)


def _rooms(canvas: Canvas, rng: np.random.Generator, per_metre: float, least_side: float) -> None:
    """Split the canvas in two by a wall with doors, and each half likewise."""
    if canvas.shape[0] < canvas.shape[1]:
        canvas = canvas.T
    least = int(least_side * per_metre)
    if canvas.shape[0] <= 2 * least:
        return
    row = rng.integers(least, canvas.shape[0] - least)
    thickness = max(round(rng.uniform(0.05, 0.25) * per_metre), 1)
    canvas[row : row + thickness] = 1
    for _ in range(1 + int(canvas.shape[1] / per_metre / 5)):
        width = int(rng.uniform(0.6, 1.6) * per_metre)
        door = rng.integers(max(canvas.shape[1] - width, 1))
        canvas[row : row + thickness, door : door + width] = 0
    _rooms(canvas[:row], rng, per_metre, least_side)
    _rooms(canvas[row + thickness :], rng, per_metre, least_side)


def _aisles(canvas: Canvas, rng: np.random.Generator, per_metre: float) -> None:
    row = 0
    while row < len(canvas):
        depth, column = int(rng.uniform(0.3, 1.2) * per_metre), -int(rng.uniform(0, 4) * per_metre)
        while column < len(canvas):
            length = int(rng.uniform(2, 7) * per_metre)
            canvas[row : row + depth, max(column, 0) : max(column + length, 0)] = 1
            column += length + int(rng.uniform(0.7, 2) * per_metre)
        row += depth + int(rng.uniform(0.7, 2.5) * per_metre)


def _track(canvas: Canvas, rng: np.random.Generator, per_metre: float) -> None:
    """Corridors along the zero line of smooth noise."""
    knots = max(round(len(canvas) / per_metre / rng.uniform(2, 4.5)), 2)
    noise = cv2.resize(rng.normal(size=(knots, knots)), canvas.shape, interpolation=cv2.INTER_CUBIC)
    line = cv2.morphologyEx((noise > 0).view(np.uint8), cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8))
    canvas[:] = cv2.distanceTransform(1 - line, cv2.DIST_L2, 5) > rng.uniform(0.4, 1.2) * per_metre


def _clutter(canvas: Canvas, rng: np.random.Generator, per_metre: float, density: float) -> None:
    """Boxes and pillars, `density` to the square metre."""
    for _ in range(round(density * canvas.size / per_metre**2)):
        x, y = rng.uniform(0, len(canvas), 2)
        width, depth = np.exp(rng.uniform(math.log(0.06), math.log(1.6), 2)) * per_metre
        if rng.random() < 0.3:
            cv2.circle(canvas, (int(x), int(y)), int(width / 3), (1,), cv2.FILLED)
        else:
            corners = cv2.boxPoints(((x, y), (width, depth), rng.uniform(0, 180) * rng.integers(2)))
            cv2.fillConvexPoly(canvas, corners.astype(np.int32), (1,))
