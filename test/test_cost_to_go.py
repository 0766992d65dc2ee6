import math

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy import ndimage

from mapnav_ros.maps.clearance import clearance_field, interpolate
from mapnav_ros.maps.cost_to_go import CostToGo, cost_per_metre
from mapnav_ros.maps.descent import descend, open_vertices
from mapnav_ros.maps.generators import random_floor

RESOLUTION, CAP = 0.05, 1.0
seeds = st.integers(0, 2**32 - 1)
radii = st.floats(0.06, 0.4)


def clearance_of(solid):
    return clearance_field(solid, RESOLUTION, CAP)


def start(clearance, radius, goal, passage=None):
    return CostToGo(clearance, clearance if passage is None else passage, RESOLUTION, radius, *goal)


def field_of(*arguments):
    march = start(*arguments)
    march.advance()
    return march.snapshot()


def goal_at(clearance, row, column):
    return np.array([row * clearance.shape[1] + column]), np.zeros(1)


def random_task(rng, radius, reach=0.2):
    """A floor that is not square, its clearance, and a goal."""
    solid = random_floor(rng, 8.0).occupied[:, :130].copy()
    clearance = clearance_of(solid)
    places = np.argwhere(clearance >= radius)
    assume(len(places))
    y, x = rng.choice(places) * RESOLUTION
    return solid, clearance, open_vertices(clearance, RESOLUTION, radius, x, y, reach)


def assert_same_field(found, expected):
    np.testing.assert_array_equal(np.isfinite(found), np.isfinite(expected))
    # The order within a bucket is free, and moves a cost by part of a cell.
    np.testing.assert_allclose(found, expected, rtol=0, atol=0.6 * RESOLUTION)


def test_in_the_open_the_cost_is_the_distance():
    clearance = clearance_of(np.zeros((300, 400), bool))
    field = field_of(clearance, 0.2, open_vertices(clearance, RESOLUTION, 0.2, 8.0, 6.0, 0.3))
    rows, columns = np.indices(field.shape) * RESOLUTION
    error = (field - np.hypot(columns - 8.0, rows - 6.0))[clearance >= CAP]
    assert error.min() > -1e-3
    assert error.max() < 1.5 * RESOLUTION
    assert field[120, 360] == pytest.approx(10.0, abs=1e-3)


def test_a_metre_costs_more_the_nearer_it_is_to_a_wall():
    rates = np.linspace(0.2, 1.2, 200, dtype=np.float32)
    cost_per_metre(rates, 0.2)
    assert (np.diff(rates) <= 0).all()
    assert rates[0] > 1 == rates[-1]


@given(seeds, radii)
@settings(max_examples=40)
def test_the_field_is_that_of_scikit_fmm(seed, radius):
    skfmm = pytest.importorskip("skfmm")
    _, clearance, goal = random_task(np.random.default_rng(seed), radius, reach=0.01)
    field = field_of(clearance, radius, goal)
    assume(np.isfinite(field).sum() > 1)
    rates = clearance.copy()
    cost_per_metre(rates.ravel(), radius)
    front = np.ma.masked_array(np.ones(field.shape), clearance < np.float64(radius))
    front[np.unravel_index(goal[0], field.shape)] = 0
    expected = skfmm.travel_time(front, 1 / rates.astype(float), dx=RESOLUTION, order=1)
    assert_same_field(field, expected.filled(np.inf))


@given(seeds, radii)
def test_the_field_covers_just_what_is_connected_to_the_goal(seed, radius):
    _, clearance, goal = random_task(np.random.default_rng(seed), radius)
    regions, _ = ndimage.label(clearance >= np.float64(radius))
    connected = np.isin(regions, regions.flat[goal[0]])
    np.testing.assert_array_equal(np.isfinite(field_of(clearance, radius, goal)), connected)


def test_what_is_not_known_to_block_is_dear_but_passable():
    solid = np.zeros((60, 100), bool)
    passage = clearance_of(solid)
    solid[:, 40:60] = True
    clearance, goal = clearance_of(solid), goal_at(passage, 30, 20)
    assert field_of(clearance, 0.2, goal)[30, 80] == math.inf
    assert (
        field_of(passage, 0.2, goal)[30, 80] + 0.5
        < field_of(clearance, 0.2, goal, passage)[30, 80]
        < math.inf
    )


@pytest.mark.parametrize("vertices", [[], [0]])
def test_with_no_open_goal_nothing_is_reached(vertices):
    march = start(clearance_of(np.zeros((20, 20), bool)), 0.2, (np.array(vertices), np.zeros(len(vertices))))
    assert march.advance() == 0
    assert march.level == math.inf
    assert np.isinf(march.snapshot()).all()


@given(seeds, radii, st.integers(1, 3000))
def test_marching_on_a_budget_gives_the_field_of_one_march(seed, radius, budget):
    _, clearance, goal = random_task(np.random.default_rng(seed), radius)
    expected, march, total = field_of(clearance, radius, goal), start(clearance, radius, goal), 0
    while march.level < math.inf:
        done = march.advance(budget=budget)
        final = expected < march.level - 1e-5
        np.testing.assert_array_equal(march.snapshot()[final], expected[final])
        assert done < budget + 1000  # it finishes the bucket that it is in
        total += done
    np.testing.assert_array_equal(march.snapshot(), expected)
    assert total == np.isfinite(expected).sum()


def test_a_march_stops_just_past_the_cost_asked_for():
    clearance = clearance_of(np.zeros((200, 200), bool))
    march = start(clearance, 0.2, goal_at(clearance, 100, 100))
    march.advance(until=2.0)
    assert 2.0 < march.level <= 2.0 + RESOLUTION
    assert march.at(goal_at(clearance, 100, 140)[0]) == pytest.approx([2.0], abs=1e-3)
    assert march.snapshot()[100, 145] == math.inf


@given(seeds, radii)
@settings(max_examples=300)
def test_rewinding_after_changes_gives_the_field_of_a_fresh_plan(seed, radius):
    rng = np.random.default_rng(seed)
    solid, clearance, goal = random_task(rng, radius)
    march = start(clearance, radius, goal)
    field = march.snapshot()
    for _ in range(rng.integers(1, 8)):
        # Changes come before, during and after a march, and right after one another.
        march.advance(budget=rng.choice([0, 0, 300, 3000, 10**6]))
        row, column = rng.integers(solid.shape)
        solid[row:, column:][: rng.integers(1, 30), : rng.integers(1, 30)] = rng.random() < 0.5
        fresh = clearance_of(solid)
        changed = np.flatnonzero(fresh != clearance)
        clearance[:] = fresh
        march.rewind(changed)
        if rng.random() < 0.5:
            np.testing.assert_array_equal(march.snapshot(field).ravel(), march.at(np.arange(field.size)))
    march.advance()
    assert_same_field(march.snapshot(field), field_of(clearance, radius, goal))


def test_a_goal_that_was_covered_is_found_again():
    clearance = clearance_of(np.zeros((60, 60), bool))
    goal, uncovered = goal_at(clearance, 30, 30), clearance.copy()
    march = start(clearance, 0.2, goal)
    for value in (0.0, CAP):
        march.advance()
        clearance[30, 30] = value
        assert march.rewind(goal[0])
    march.advance()
    assert_same_field(march.snapshot(), field_of(uncovered, 0.2, goal))


def test_a_change_to_the_band_that_a_rewind_kept_is_not_missed():
    clearance = clearance_of(np.zeros((40, 200), bool))
    goal = goal_at(clearance, 20, 20)
    march = start(clearance, 0.2, goal)
    march.advance()
    for columns in (slice(100, 101), slice(97, 98)):
        before = clearance.copy()
        clearance[:, columns] = 0
        march.rewind(np.flatnonzero(before != clearance))
    march.advance()
    assert_same_field(march.snapshot(), field_of(clearance, 0.2, goal))


def test_a_rewind_redoes_only_what_lies_beyond_the_change():
    clearance = clearance_of(np.zeros((40, 400), bool))
    march = start(clearance, 0.2, goal_at(clearance, 20, 20))
    far = goal_at(clearance, 20, 380)[0]
    total = march.advance(until=5.0)
    assert not march.rewind(far)
    total += march.advance()
    assert march.rewind(far)
    assert 0 < march.advance() < total / 10


@given(seeds, radii)
@settings(max_examples=200)
def test_descent_reaches_the_goal_from_any_open_point(seed, radius):
    rng = np.random.default_rng(seed)
    _, clearance, goal = random_task(rng, radius)
    field = field_of(clearance, radius, goal)
    # A wall can cut the goal's vertices apart, and each part then has its own lowest.
    lowest = np.argwhere((field == ndimage.minimum_filter(field, 3)) & np.isfinite(field))
    assert np.isin(np.ravel_multi_index(lowest.T, field.shape), goal[0]).all()
    for row, column in rng.choice(np.argwhere(np.isfinite(field)), 40):
        x, y = (np.array([column, row]) + rng.uniform(-0.99, 0.99, 2)) * RESOLUTION
        path = descend(field, RESOLUTION, x, y, 1.5 * field[row, column] + 1)
        assert np.hypot(*(lowest * RESOLUTION - path[-1, 1::-1]).T).min() < 1.5 * RESOLUTION
        assert path[-1, 2] < 1.05 * field[row, column] + 4 * RESOLUTION
        narrowest = min(interpolate(clearance, RESOLUTION, x, y) for x, y, _ in path)
        assert narrowest > radius - 1.5 * RESOLUTION
