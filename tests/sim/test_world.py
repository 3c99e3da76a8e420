"""Distances in a world, its generators, and its drawing."""

import math

import numpy as np
import pytest

from uav_planner.core.errors import InputError
from uav_planner.core.frames import yaw_matrix
from uav_planner.sim import world_shapes as shapes
from uav_planner.sim.world import World
from uav_planner.sim.world_generators import GENERATORS, forest, has_way, maze, rooms
from uav_planner.sim.world_scene import MAX_DOTS, MAX_TRIANGLES

BOX = shapes.box((0, 0, 1), (4, 2, 2), yaw_matrix(math.pi / 2))
POST = shapes.cylinder((0, 0, 2), 1, 4)
CABLE = shapes.rod((0, 0, 0), (2, 0, 2), 0.01)
BALL = shapes.sphere((0, 0, 2), 1)
TRIANGLE = shapes.triangles(np.array([[[0.0, 0, 1], [4, 0, 1], [0, 3, 1]]]))


@pytest.mark.parametrize(
    ("shape", "position_m", "distance_m", "nearest_m"),
    [
        (BOX, (3, 0, 1), 2, (1, 0, 1)),
        (BOX, (4, 6, 1), 5, (1, 2, 1)),
        (BOX, (0, 1.9, 1), -0.1, (0, 2, 1)),
        (POST, (0, -3, 1), 2, (0, -1, 1)),
        (POST, (0, 0, 6), 2, (0, 0, 4)),
        (POST, (4, 0, 8), 5, (1, 0, 4)),
        (POST, (0.75, 0, 2), -0.25, (1, 0, 2)),
        (CABLE, (1, 1, 1), 0.99, (1, 0.01, 1)),
        (BALL, (3, 4, 2), 4, (0.6, 0.8, 2)),
        (BALL, (0, 0, 2), -1, (1, 0, 2)),
        (TRIANGLE, (1, 1, 3), 2, (1, 1, 1)),
        (TRIANGLE, (5, 5.5, 1), 5, (2, 1.5, 1)),
        (TRIANGLE, (2, -3, 5), 5, (2, 0, 1)),
        (TRIANGLE, (-3, -4, 1), 5, (0, 0, 1)),
    ],
)
def test_distance_to_one_shape(shape, position_m, distance_m, nearest_m):
    world, position_m = World("one", shape), np.array(position_m, float)
    assert world.distance_m(position_m) == pytest.approx(distance_m)
    assert world.nearest_point_m(position_m) == pytest.approx(nearest_m)


@pytest.mark.parametrize("grid_shift_m", [0.05, 0.0, 0.02])
def test_points_on_a_grid_are_the_centres_of_their_cubes(grid_shift_m):
    random = np.random.default_rng(0)
    points_m = random.integers(-8, 8, (1500, 3)) * 0.1 + grid_shift_m
    table = shapes.cubes(points_m.astype(np.float32).astype(float), 0.1)
    assert np.prod(2 * shapes.half_sizes_m(table), axis=1).sum() == pytest.approx(
        len(np.unique(points_m, axis=0)) * 1e-3
    )
    world = World("cloud", table)
    for position_m in random.uniform(-1.5, 1.5, (300, 3)):
        expected_m = np.linalg.norm(np.maximum(np.abs(points_m - position_m) - 0.05, 0), axis=1).min()
        assert max(world.distance_m(position_m), 0) == pytest.approx(expected_m, abs=1e-6)


def test_scattered_points_fill_the_voxels_that_hold_them():
    world = World("cloud", shapes.cubes(np.array([[0.01, 0.02, 0.03], [0.18, 0.07, 0.09]]), 0.1))
    assert np.array(world.extent_m()) == pytest.approx(np.array([[0, 0, 0], [0.2, 0.1, 0.1]]))


def test_the_tree_finds_the_nearest_of_many():
    world = GENERATORS["clutter"](0)
    singles = [World("one", row[None]) for row in world.shapes]
    for position_m in np.random.default_rng(0).uniform(world.bounds.min_m, world.bounds.max_m, (100, 3)):
        assert world.distance_m(position_m) == min(single.distance_m(position_m) for single in singles)


def test_a_moving_obstacle():
    moving = shapes.sphere((0, -10, 6), 1)
    shapes.velocities_m_s(moving)[:] = (0, 2, 0)
    world, position_m = World("moving", shapes.join([BALL, moving])), np.array([0.0, 0, 8])
    assert world.distance_m(position_m, 0.0) == pytest.approx(5)
    assert world.distance_m(position_m, 5.0) == pytest.approx(1)
    assert world.nearest_point_m(position_m, 5.0) == pytest.approx((0, 0, 7))


def test_an_empty_world():
    world = World("empty", shapes.join([]))
    assert world.distance_m(np.ones(3)) == math.inf
    assert world.nearest_point_m(np.ones(3)) == pytest.approx((1, 1, 0))
    assert len(world.scene().triangles) == 0


@pytest.mark.parametrize("kind", [kind for kind in GENERATORS if kind != "intent"])
def test_generated_worlds_are_seeded_and_can_be_flown(kind):
    worlds = [GENERATORS[kind](seed) for seed in range(3)]
    assert np.array_equal(worlds[0].shapes, GENERATORS[kind](0).shapes)
    assert not np.array_equal(worlds[0].shapes, worlds[1].shapes)
    assert has_way(worlds[0])
    for world in worlds:
        for end_m in (world.start_m, world.goal_m):
            assert world.bounds.contains(end_m)
            assert min(world.distance_m(end_m), world.distance_m(end_m * (1, 1, 0))) >= 1.3


def test_the_forest_has_its_stated_density_and_no_corridor():
    world = forest(0)
    assert (world.bounds.min_m, world.bounds.max_m) == ((-2, -10, 0), (42, 10, 4))
    assert (len(world.shapes), len(forest(0, density_per_m2=0.2).shapes)) == (88, 176)
    trunks = shapes.join(forest(seed).shapes for seed in range(30))
    radii_m = shapes.half_sizes_m(trunks)[:, 0]
    assert (radii_m.min(), radii_m.max()) == pytest.approx((0.08, 0.4), abs=0.005)
    assert shapes.limits_m(trunks)[1][:, 2].min() > 4
    x, y, _ = shapes.centres_m(trunks).T
    assert np.sum((np.abs(y) < 1) & (np.abs(x - 20) < 18)) / (30 * 72) == pytest.approx(0.1, abs=0.02)


def test_the_maze_is_perfect_and_the_start_faces_a_passage():
    for world in map(maze, range(5)):
        assert len(world.shapes) == 60 - 24  # Every side of 25 cells, less a spanning tree.
        assert world.distance_m(world.start_m + yaw_matrix(world.start_yaw_rad) @ (1.5, 0, 0)) > 1


def test_doors_are_as_wide_as_asked():
    world = rooms(0, density_per_m2=0)
    lintels_m = shapes.centres_m(world.shapes)[shapes.limits_m(world.shapes)[0][:, 2] > 2]
    assert [world.distance_m(np.array([x, y, 1.2])) for x, y, _ in lintels_m] == pytest.approx([0.6] * 5)


def test_a_world_with_no_way_through_is_refused():
    with pytest.raises(InputError, match="too dense"):
        forest(0, density_per_m2=6, length_m=6, width_m=2)


def test_the_scene_lies_on_the_true_surfaces():
    for shape in (BOX, POST, CABLE, BALL, TRIANGLE):
        world = World("one", shape)
        scene = world.scene()
        distances_m = [world.distance_m(vertex_m) for vertex_m in scene.vertices_m[scene.triangles.ravel()]]
        assert np.abs(distances_m).max() < 1e-9


def test_a_large_scene_stays_within_its_budget():
    points_m = np.random.default_rng(0).uniform(0, 10, (30_000, 3))
    world = World("cloud", shapes.cubes(points_m, 0.1))
    scene = world.scene()
    assert len(scene.triangles) <= MAX_TRIANGLES
    assert len(scene.dots_m) == MAX_DOTS
    assert max(world.distance_m(dot_m) for dot_m in scene.dots_m[::100]) <= 0
