"""The sketch rooms, and the scripted operator's plans for them."""

import math

import numpy as np
import pytest

from uav_planner.core.config import load_config
from uav_planner.core.polyline import arc_lengths
from uav_planner.core.strokes import shortened
from uav_planner.core.viewpoint import bearings
from uav_planner.evaluate.room_route import RoomRoute
from uav_planner.evaluate.rooms import RoomOperator
from uav_planner.sim import world_shapes as shapes
from uav_planner.sim.world import World
from uav_planner.sim.world_generators import has_way
from uav_planner.sim.world_loader import load_world

CONFIG = load_config()
KINDS = ("sketch-easy", "sketch-medium", "sketch-hard")


@pytest.mark.parametrize("kind", KINDS)
def test_the_plan_is_whole_clear_strokes_that_reach_the_goal(kind):
    for seed in (1000, 1002):
        world = load_world(f"{kind}:{seed}")
        assert 7 <= math.dist(world.start_m, world.goal_m) <= 8
        assert world.distances_m(np.linspace(world.start_m, world.goal_m, 200)).min() < 0.25
        paths_m = RoomRoute(world, CONFIG).plan(world.start_m, world.start_yaw_rad, 4)
        assert [arc_lengths(path_m)[-1] for path_m in paths_m] == pytest.approx([3.0] * len(paths_m))
        route_m = np.vstack([world.start_m, *(path_m[1:] for path_m in paths_m)])
        heading_rad, pitch_rad = bearings(np.diff(route_m, axis=0)).T
        assert arc_lengths(route_m)[-1] == pytest.approx(3.0 * len(paths_m))  # End to end.
        misses_m = np.linalg.norm(route_m - world.goal_m, axis=1)
        assert misses_m.min() <= 0.5
        assert world.distances_m(route_m[: misses_m.argmin() + 1]).min() > 0.45
        assert np.degrees(np.abs(pitch_rad)).max() <= 20
        if kind == "sketch-medium":
            assert route_m[:, 2].max() > world.start_m[2] + 0.3
        if kind == "sketch-hard":
            assert np.degrees(np.ptp(heading_rad)) > 90


def test_the_hard_room_has_no_way_but_its_gate():
    world = load_world("sketch-hard:1000")
    sill_m = shapes.centres_m(world.shapes)[7]  # After four walls, two posts and the crossbar.
    shut = shapes.join([world.shapes, shapes.box((*sill_m[:2], 1.3), (1.3, 0.05, 1.5))])
    assert has_way(world, 0.25)
    assert not has_way(World("shut", shut, world.bounds, world.start_m, world.goal_m), 0.25)


def test_the_operator_draws_a_turn_when_the_way_is_off_the_image_and_stops_at_the_goal():
    world = load_world("sketch-easy:1000")
    operator = RoomOperator(world, CONFIG, 0)
    for side, edge_u in ((1, 0.0), (-1, 1.0)):
        position_m = world.goal_m - (2.2, 0, 0)
        points_uv, length_m = operator.draw(position_m, -side * math.radians(75), [None] * 3)
        assert points_uv[-1, 0] == edge_u
        assert math.dist(shortened(operator.meant_m[-1], length_m)[-1], world.goal_m) <= 0.5
    assert operator.draw(world.goal_m - (0.8, 0, 0), 0.0, []) is None
