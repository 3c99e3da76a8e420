"""The intent scenes, and their judge on tracks whose verdict is plain."""

import numpy as np
import pytest

from uav_planner.core.config import load_config
from uav_planner.core.frames import yaw_matrix
from uav_planner.core.polyline import arc_lengths
from uav_planner.core.viewpoint import Viewpoint, bearings
from uav_planner.evaluate.intents import conventional_stroke, judge_intent
from uav_planner.sim.world_intents import INTENTS, intent_scene
from uav_planner.sim.world_loader import load_world


def scenes_of(intent, count=20):
    return [intent_scene(7 * n + INTENTS.index(intent)) for n in range(143, 143 + count)]


def clearance_m(scene, points_m):
    return scene.world.distances_m(points_m @ yaw_matrix(scene.world.start_yaw_rad).T).min()


def level(scene, *corners_m):
    """Straight lines from the start through these points of the ground plan."""
    points_m = np.array([(x, y, scene.path_m[0, 2]) for x, y in [(0, 0), *corners_m]])
    return np.vstack([np.linspace(*points_m[i : i + 2], 60) for i in range(len(corners_m))])


@pytest.mark.parametrize("intent", INTENTS)
def test_the_intended_path_is_three_clear_flyable_metres_and_passes(intent):
    for scene in scenes_of(intent):
        path_m, arc_m = scene.path_m, arc_lengths(scene.path_m)
        assert scene.intent == intent
        assert arc_m[-1] == pytest.approx(3.0, abs=0.02)
        assert min(clearance_m(scene, path_m), path_m[:, 2].min()) >= 0.5
        assert clearance_m(scene, path_m[:1]) > 1.1  # Outside the start cylinder.
        assert np.degrees(np.abs(bearings(np.diff(path_m, axis=0))[:, 1])).max() <= 20.01
        assert np.ptp(path_m[arc_m < 0.78, 2]) < 1e-9
        assert judge_intent(scene, path_m) == (True, 0.0)
        assert not judge_intent(scene, path_m[:45]).on_side  # Cut short.
        assert not judge_intent(scene, path_m[:1]).on_side  # Refused.


@pytest.mark.parametrize("intent", ["left", "right", "over", "under"])
def test_straight_on_is_blocked_and_the_other_ways_are_open_but_wrong(intent):
    wide_m = 1.0 if intent in ("left", "right") else 2.2
    for scene in scenes_of(intent):
        assert clearance_m(scene, level(scene, (3, 0))) <= 0.25
        for side, name in ((1, "left"), (-1, "right")):
            round_m = level(scene, (1.1, side * wide_m), (2.9, side * wide_m))
            assert clearance_m(scene, round_m) > 0.5
            assert judge_intent(scene, round_m).on_side == (name == intent)


def test_beside_a_gate_is_not_through_it():
    for scene in scenes_of("gate"):
        assert not judge_intent(scene, level(scene, (1, 2.5), (4, 2.5))).on_side


def test_a_u_turn_must_come_back_and_on_its_own_side():
    scenes = scenes_of("U-turn")
    assert {np.sign(scene.path_m[-1, 1]) for scene in scenes} == {-1, 1}
    for scene in scenes:
        assert not judge_intent(scene, scene.path_m * (1, -1, 1)).on_side
        assert not judge_intent(scene, level(scene, (1, 0), (1, 2 * np.sign(scene.path_m[-1, 1])))).on_side


def test_height_is_judged_at_the_obstacle_and_at_the_end():
    (scene,) = scenes_of("left", 1)
    for rows in (slice(30, 85), slice(95, None)):
        track_m = scene.path_m.copy()
        track_m[rows, 2] += 0.4
        assert judge_intent(scene, track_m) == (True, pytest.approx(0.4))


@pytest.mark.parametrize(
    ("intent", "bulge", "end_uv"),
    [
        ("straight", 0, (0.5, 0.5)),
        ("left", -1, (0.5, 0.5)),
        ("right", 1, (0.5, 0.5)),
        ("over", 0, (0.5, 0.3)),
    ],
)
def test_conventional_strokes_follow_the_convention(intent, bulge, end_uv):
    view, random = Viewpoint.hovering(load_config().camera), np.random.default_rng(0)
    for scene in scenes_of(intent, 4):
        points_uv = conventional_stroke(scene, view, random)
        assert points_uv[[0, -1]] == pytest.approx(np.array([(0.5, 1), end_uv]), abs=0.04)
        assert points_uv[len(points_uv) // 2, 0] == pytest.approx(0.5 + 0.225 * bulge, abs=0.11)


def test_a_scene_loads_by_its_name():
    assert np.array_equal(load_world("intent:1003").shapes, intent_scene(1003).world.shapes)
