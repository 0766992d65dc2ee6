"""Poses, rays and clearance, each against a slower and plainer way to the same answer."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mapnav_ros.core.geometry import Pose, wrap_angle
from mapnav_ros.maps.clearance import clearance_field, exact_clearance, interpolate
from mapnav_ros.maps.generators import random_floor
from mapnav_ros.maps.rays import traverse

poses = st.builds(Pose, st.floats(-100, 100), st.floats(-100, 100), st.floats(-10, 10))


def matrix(pose):
    cos, sin = math.cos(pose.yaw), math.sin(pose.yaw)
    return np.array([[cos, -sin, pose.x], [sin, cos, pose.y], [0, 0, 1]])


def random_cells(rng):
    return (rng.random(rng.integers(1, 25, 2)) < rng.uniform(0, 0.2)).astype(np.uint8)


def distance_to_solid(cells, x, y):
    """In cells, to every solid square and to the rim."""
    rows, columns = np.nonzero(cells)
    to_squares = np.hypot(np.clip(x, columns, columns + 1) - x, np.clip(y, rows, rows + 1) - y)
    return max(to_squares.min(initial=min(x, y, cells.shape[1] - x, cells.shape[0] - y)), 0)


@given(poses, poses)
def test_poses_act_as_their_matrices_do(a, b):
    assert np.allclose(matrix(a.compose(b)), matrix(a) @ matrix(b))
    assert np.allclose(matrix(a.inverse()), np.linalg.inv(matrix(a)))
    assert np.allclose(a.transform(np.array([b[:2]]))[0], a.compose(b)[:2])


@given(st.floats(-1000, 1000))
def test_a_wrapped_angle_is_the_same_direction(angle):
    assert abs(wrap_angle(angle)) <= math.pi
    assert np.allclose(matrix(Pose(yaw=wrap_angle(angle))), matrix(Pose(yaw=angle)))


def test_a_ray_finds_the_squares_that_it_cuts_in_order():
    rng = np.random.default_rng(0)
    for _ in range(400):
        cells = random_cells(rng)
        x, y = rng.uniform(0, cells.shape[::-1])
        angle = rng.uniform(-4, 4) if rng.random() < 0.8 else rng.integers(1, 5) * math.pi / 2
        cos, sin, length = math.cos(angle), math.sin(angle), rng.uniform(0, 30)
        rows, columns = np.nonzero(cells)
        across = np.sort([(columns - x) / cos, (columns + 1 - x) / cos], axis=0)
        up = np.sort([(rows - y) / sin, (rows + 1 - y) / sin], axis=0)
        enters, leaves = np.maximum(across[0], up[0]), np.minimum(across[1], up[1])
        cut = (enters < leaves) & (leaves > 0) & (enters <= length)
        expected = (rows * cells.shape[1] + columns)[cut][np.argsort(enters[cut])]

        found = np.empty(100, np.int64)
        count, _ = traverse(cells, x, y, cos, sin, length, found)
        assert found[:count].tolist() == expected.tolist()
        if cut.any():
            first = traverse(cells, x, y, cos, sin, length, found[:1])
            assert first == (1, pytest.approx(max(enters[cut].min(), 0)))


def test_a_ray_ends_where_it_leaves_the_grid():
    cells, found = np.zeros((4, 10), np.uint8), np.empty(1, np.int64)
    assert traverse(cells, 2.5, 1.5, 1.0, 0.0, 50.0, found) == (0, pytest.approx(7.5))
    assert traverse(cells, 2.5, 1.5, 1.0, 0.0, 5.0, found) == (0, math.inf)
    assert traverse(cells, -3.0, 1.5, 1.0, 0.0, 50.0, found) == (0, 0.0)


def test_clearance_is_the_distance_to_the_nearest_solid_square():
    rng = np.random.default_rng(1)
    for _ in range(60):
        cells, resolution, cap = random_cells(rng), rng.uniform(0.02, 0.5), rng.uniform(0.1, 3)
        field = clearance_field(cells > 0, resolution, cap)
        for _ in range(20):
            row, column = rng.integers(field.shape)
            true = min(distance_to_solid(cells, column, row) * resolution, cap)
            assert field[row, column] == pytest.approx(true, abs=1e-5)

            x, y = rng.uniform(-1, field.shape[::-1])
            true = min(distance_to_solid(cells, x, y) * resolution, cap)
            x, y = x * resolution, y * resolution
            assert exact_clearance(cells, resolution, x, y, cap) == pytest.approx(true, abs=1e-9)
            assert interpolate(field, resolution, x, y) == pytest.approx(true, abs=0.71 * resolution)


def test_a_generated_floor_follows_from_its_seed():
    floors = [random_floor(np.random.default_rng(seed), 8.0, 0.1) for seed in range(12)]
    assert len({floor.cells.tobytes() for floor in floors}) == len(floors)
    for seed, floor in enumerate(floors):
        assert floor.cells.shape == (80, 80)
        assert floor.same_as(random_floor(np.random.default_rng(seed), 8.0, 0.1))
