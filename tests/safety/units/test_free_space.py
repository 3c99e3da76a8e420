"""Lengths are in voxels."""

import numpy as np
import pytest
from filter_rig import FREE, OCCUPIED, UNKNOWN
from numpy.testing import assert_allclose

from uav_planner.safety.free_space import _blocked_voxels, _separating_plane, polytope, room

SHAPE = np.array([9, 8, 7])
MIDDLE = np.array([4.25, 4.0, 3.5])
NO_SEED = np.zeros(3)


def free(shape=SHAPE):
    return np.full(shape, FREE, np.uint8)


def speckled(rng, share):
    return rng.choice(np.uint8([OCCUPIED, UNKNOWN, FREE, 255]), SHAPE, p=np.repeat([share, 1 - share], 2) / 2)


def centres(cells):
    return np.ascontiguousarray(np.argwhere(cells < FREE) + 0.5)


def to_cubes(point, cube_centres):
    """The vector to the nearest point of each."""
    return np.clip(point, cube_centres - 0.5, cube_centres + 0.5) - point


def everywhere(cells, origin, seed=NO_SEED, radius=1.0):
    return polytope(cells, np.array(origin, float), seed, np.zeros(3), np.array(cells.shape, float), radius)


def test_room_is_the_distance_to_the_nearest_cube_the_edge_or_the_reach():
    rng, nearest = np.random.default_rng(0), np.empty(3)
    for _ in range(60):
        cells, point, reach = speckled(rng, 0.06), rng.uniform(0.5, SHAPE - 0.5), rng.uniform(0.5, 3)
        gaps = np.linalg.norm(to_cubes(point, centres(cells)), axis=1)
        bound = min(reach, *point, *(SHAPE - point))
        assert room(cells, point, reach, nearest) == pytest.approx(min(bound, gaps.min()))
        assert_allclose(nearest, centres(cells)[gaps.argmin()] if gaps.min() < bound else point)


@pytest.mark.parametrize("point", [(0, 4, 3), (4, 8, 3), (4, 4, -2), (12, 4, 3)])
def test_there_is_no_room_at_the_edge_or_beyond(point):
    assert room(free(), np.array(point, float), 2.0, np.empty(3)) == 0


def test_the_blocked_voxels_are_those_that_touch_the_grown_box():
    rng = np.random.default_rng(0)
    for share in [1.0] * 8 + [0.5] * 4:
        cells, origin, radius = speckled(rng, share), rng.uniform(1, SHAPE - 1), rng.uniform(0.5, 2)
        low, high = origin - rng.uniform(0, 2, 3), origin + rng.uniform(0, 2, 3)
        cubes = centres(cells)
        touching = ((cubes + 0.5 > low - radius) & (cubes - 0.5 < high + radius)).all(axis=1)
        found = _blocked_voxels(cells, low, high, radius, origin)
        assert found.shape == (touching.sum(), 4)
        assert_allclose(found[:, :3], cubes[touching] - origin)


@pytest.mark.parametrize(
    ("centre", "seed", "share", "expected"),
    [
        ((4, 0.2, 0), (0, 0, 0), 0.0, (1, 0, 0, 2.5)),
        ((0, -3.5, 4.5), (0, 0, 0), 0.0, (0, -0.6, 0.8, 4)),  # To an edge: 3, 4, 5.
        ((0, 0, -0.75), (0, 0, 0), 0.0, (0, 0, -1, 0)),  # Inside the radius: no nearer.
        ((4, 3.5, 0), (8, 0, 0), 0.5, (0, 1, 0, 2)),  # Beside the seed: the plane runs along it.
        ((4, 1.5, 0), (8, 0, 0), 0.5, (0, 1, 0, 0)),  # And just far enough off.
        ((4, 0, 0), (8, 0, 0), 0.5, (1, 0, 0, 2.5)),  # On the seed: the plane lies across it.
        ((1, 0, 0), (8, 0, 0), 0.125, (1, 0, 0, 0)),
    ],
)
def test_a_plane_keeps_the_radius_from_its_cube(centre, seed, share, expected):
    plane = np.empty(4)
    assert _separating_plane(np.array(centre, float), np.array(seed, float), share, 1.0, plane)
    assert_allclose(plane, expected, atol=1e-12)


def test_a_plane_comes_from_the_furthest_point_of_the_seed_that_leaves_the_origin_inside():
    rng, plane, shortened = np.random.default_rng(0), np.empty(4), 0
    for _ in range(25):
        seed, share = rng.normal(0, 6, 3), rng.uniform(0.5, 1)
        centre = share * seed + rng.normal(0, 1, 3)
        points = np.linspace(0, share, 129)[:, None] * seed
        vectors = to_cubes(points, centre)
        lengths = np.linalg.norm(vectors, axis=1)
        normals = vectors / lengths.clip(1e-12)[:, None]
        bounds = ((points + vectors) * normals).sum(axis=1) - 1.5
        last = np.flatnonzero((bounds >= 0) & (lengths >= 1.5)).max(initial=0)
        assert _separating_plane(centre, seed, share, 1.5, plane)
        assert_allclose(plane, [*normals[last], max(bounds[last], 0)], atol=1e-9)
        shortened += last < 128
    assert 10 < shortened < 25


def test_in_the_open_the_polytope_is_the_box_kept_a_radius_inside_the_grid():
    planes = polytope(free(), MIDDLE, NO_SEED, np.array([3.0, -5, 2]), np.array([20.0, 6, 5]), 1.5)
    normals = [(1, 0, 0), (-1, 0, 0), (0, 1, 0), (0, -1, 0), (0, 0, 1), (0, 0, -1)]
    assert_allclose(planes, np.column_stack([normals, [3.25, 1.25, 2, 2.5, 1.5, 1.5]]))


def test_there_is_no_polytope_within_a_radius_of_the_edge():
    for axis, size in enumerate(SHAPE):
        for along, rows in [(0.99, 0), (1, 6), (size - 1, 6), (size - 0.99, 0), (np.nan, 0)]:
            assert len(everywhere(free(), np.where(np.arange(3) == axis, along, MIDDLE))) == rows


def test_there_is_no_polytope_inside_a_voxel_that_is_not_free():
    cells = free()
    cells[4, 4, 3] = UNKNOWN
    assert not len(everywhere(cells, (4.5, 4.5, 3.5), np.ones(3)))


def test_one_plane_serves_for_a_whole_wall():
    cells = free()
    cells[7:] = OCCUPIED
    assert_allclose(everywhere(cells, MIDDLE, np.array([1.0, 0.5, 0]))[6:], [(1, 0, 0, 1.75)])


def test_there_is_no_polytope_if_it_would_need_too_many_planes():
    cells = free((40, 40, 40))
    directions = np.random.default_rng(0).normal(size=(300, 3))
    on_a_sphere = 20 + 19 * directions / np.linalg.norm(directions, axis=1, keepdims=True)
    cells[tuple(on_a_sphere.astype(int).T)] = OCCUPIED
    assert not len(everywhere(cells, (20, 20, 20)))


def plain_planes(cubes, seed, radius):
    """The cubes in the seed's way by distance from the origin; then the rest by distance from the seed."""
    shares = (cubes @ seed / (seed @ seed)).clip(0, 1)
    aside = np.linalg.norm(cubes - shares[:, None] * seed, axis=1)
    in_the_way = aside < radius + 0.5
    planes, left = [], np.ones(len(cubes), bool)
    for i in np.lexsort([np.where(in_the_way, np.linalg.norm(cubes, axis=1), aside), ~in_the_way]):
        if left[i]:
            planes.append(plane := np.empty(4))
            assert _separating_plane(cubes[i], seed, shares[i], radius, plane)
            left &= (cubes - cubes[i]) @ plane[:3] < -1e-9
    return np.array(planes)


def test_the_polytope_matches_a_plain_construction_and_keeps_clear_of_every_cube():
    rng = np.random.default_rng(0)
    for scale in [0.3, 1.5, 3, 3] * 4:
        cells, origin = speckled(rng, 0.07), MIDDLE + rng.uniform(-1, 1, 3)
        cells[tuple(origin.astype(int))] = FREE
        seed, radius, cubes = rng.normal(0, scale, 3), rng.uniform(0.4, 1.8), centres(cells) - origin
        planes = everywhere(cells, origin, seed, radius)[6:]
        assert_allclose(planes, plain_planes(cubes, seed, radius), atol=1e-9)

        normals, bounds = planes[:, :3], planes[:, 3]
        beyond = cubes @ normals.T - np.abs(normals).sum(axis=1) / 2 - bounds
        owed = min(radius, np.linalg.norm(to_cubes(0, cubes), axis=1).min())
        assert bounds.min() >= 0 and beyond.max(axis=1).min() >= owed - 1e-9
