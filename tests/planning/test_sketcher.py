import re
import shutil
from dataclasses import replace

import numpy as np
import pytest
from map_rig import CONFIG, NOW_NS, NOWHERE, X, Y, Z, local_map, pillar, task, vehicle

from uav_planner.core.camera import Mount
from uav_planner.core.errors import InputError
from uav_planner.core.frames import quaternion_from_euler
from uav_planner.core.messages import DepthFrame, Phase, Stroke
from uav_planner.core.paths import MODELS_DIR
from uav_planner.core.polyline import arc_lengths
from uav_planner.core.stage import Inputs
from uav_planner.core.units import to_ns
from uav_planner.core.viewpoint import Viewpoint
from uav_planner.perception.depth_image import pool_depth
from uav_planner.planning.field import blind_spots, planning_field
from uav_planner.planning.planner import Planner
from uav_planner.planning.selector import Selector
from uav_planner.planning.sketch import archive
from uav_planner.planning.sketch.adapter import configured_adapter
from uav_planner.planning.sketch.fidelity import faithful_points
from uav_planner.planning.sketch.sketcher import Sketcher
from uav_planner.sim import world_shapes
from uav_planner.sim.depth_camera import DepthCamera
from uav_planner.sim.flight import fly
from uav_planner.sim.scenario import build_scenario
from uav_planner.sim.world import World

START_M = np.array([0.0, 0.0, 1.5])
STRAIGHT = [[0.5, 1], [0.5, 0.5]]
LEFT = [[0.5, 1], [0.3, 0.7], [0.5, 0.5]]
RIGHT = [[0.5, 1], [0.7, 0.7], [0.5, 0.5]]
U_TURN = [[0.5, 1], [0.45, 0.6], [0.3, 0.6], [0.25, 1]]
NOTHING = world_shapes.join([])


def frame(shapes=NOTHING, position_m=START_M, yaw_rad=0.0, stamp_ns=NOW_NS, config=CONFIG):
    camera, orientation = DepthCamera(config, World("", shapes)), quaternion_from_euler(0, 0, yaw_rad)
    cells, pinhole = pool_depth(
        camera.capture(position_m, orientation, 0.0), camera.intrinsics, config.camera
    )
    return DepthFrame(stamp_ns, 1, *Mount(config.camera).camera_pose(position_m, orientation), pinhole, cells)


def sketch(points_uv, *others, shapes=NOTHING, occupied=NOWHERE, config=CONFIG, stamp_ns=0):
    stroke = Stroke(5, stamp_ns, np.array(points_uv, float))
    inputs = Inputs.of(frame(shapes, config=config), local_map(occupied), vehicle(), stroke, *others)
    (answer,) = Sketcher(config).step(NOW_NS, inputs)
    assert answer.stroke_id == 5
    return answer


def test_a_stroke_to_mid_height_is_three_level_metres_from_the_vehicle():
    answer = sketch(STRAIGHT)
    assert answer.reason == ""
    assert len(answer.candidates_m) == 12
    assert np.ptp(answer.candidates_m[:, -1], axis=0).max() > 0.005
    assert answer.path_m[0] == pytest.approx(START_M)
    assert answer.path_m[-1] == pytest.approx([3, 0, 1.5], abs=0.15)


@pytest.mark.parametrize("length_m", [2.0, 5.0])
def test_the_length_is_a_setting(length_m):
    answer = sketch(STRAIGHT, config=CONFIG.overlaid({"sketch": {"length_m": length_m}}))
    assert answer.path_m[-1] == pytest.approx([length_m, 0, 1.5], abs=0.06 * length_m)


@pytest.mark.parametrize(("fov_deg", "pitch_deg"), [(110, 0), (85, 15), (70, -8)])
def test_other_lenses_and_tilted_mounts_fly_to_what_was_pointed_at(fov_deg, pitch_deg):
    camera = {"mount_rpy_deg": [0, pitch_deg, 0]}
    config = CONFIG.overlaid({"camera": camera, "sim": {"camera": {"horizontal_fov_deg": fov_deg}}})
    target_m = np.array([2.85, 0.9, 0.0])
    end_uv = Viewpoint.of_frame(frame(config=config), config.camera).image_of(target_m)
    assert sketch([[0.5, 1], end_uv], config=config).path_m[-1] == pytest.approx(START_M + target_m, abs=0.3)


@pytest.mark.parametrize(("points_uv", "side"), [(LEFT, 1), (RIGHT, -1)])
@pytest.mark.parametrize("off_m", [-0.25, 0.25])
def test_the_stroke_chooses_the_side_even_if_it_is_the_longer_way(points_uv, side, off_m):
    shapes = world_shapes.cylinder((1.9, off_m, 2), 0.25, 4)
    path_m = sketch(points_uv, shapes=shapes, occupied=pillar(1.9, off_m, 0.25)).path_m
    assert path_m[-1, 0] > 2.1
    assert side * (np.interp(1.9, path_m[:, 0], path_m[:, 1]) - off_m) > 0.6


def test_if_the_drawn_side_is_shut_the_other_is_not_flown_instead():
    shapes = world_shapes.box((1.9, 1.9, 2), (0.2, 4.2, 4))
    answer = sketch(LEFT, shapes=shapes, occupied=(abs(X - 1.9) < 0.1) & (Y > -0.2) & (Y < 4))
    assert answer.reason.startswith("cut short")
    assert answer.path_m[:, 0].max() < 1.5
    assert answer.path_m[:, 1].min() > -0.1


@pytest.mark.parametrize(
    ("wall_m", "words"), [(2.2, "cut short at 1."), (0.8, "none of the stroke can be flown")]
)
def test_a_stroke_into_a_wall_goes_as_far_as_is_safe(wall_m, words):
    shapes = world_shapes.box((wall_m + 0.1, 0, 2), (0.2, 9, 4))
    answer = sketch(STRAIGHT, shapes=shapes, occupied=abs(X - wall_m - 0.1) < 0.1)
    assert answer.reason.startswith(words)
    assert (answer.path_m[:, 0] < wall_m - 0.35).all()
    assert (abs(answer.path_m[:, 1]) < 0.4).all()
    assert bool(len(answer.path_m)) == bool(answer.clear.any()) == (wall_m > 1)


def test_with_its_nose_to_a_wall_a_stroke_to_the_side_turns_the_vehicle():
    corner = [world_shapes.box((0.7, 0, 2), (0.2, 9, 4)), world_shapes.box((0, 0.7, 2), (9, 0.2, 4))]
    world = World("corner", world_shapes.join(corner), start_m=START_M)
    result = fly(
        build_scenario(world, CONFIG, strokes=[np.array([[0.5, 1], [0.3, 0.6], [0.2, 0.5], [0.15, 0.5]])])
    )
    assert result.summary["outcome"] == "stopped"
    degrees = float(re.search(r"it only turns (\d+)° left", result.summary["reason"])[1])
    assert np.degrees(result.track.yaw_rad[-1]) == pytest.approx(degrees, abs=5)
    assert np.abs(result.track.position_m - START_M).max() < 0.1


def test_a_stroke_out_of_the_fence_stops_inside_it():
    answer = sketch(STRAIGHT, config=CONFIG.overlaid({"geofence": {"max_m": [1.5, 20, 4]}}))
    assert 0.8 < answer.path_m[:, 0].max() <= 1.5
    assert "geofence" in answer.reason


def test_a_late_stroke_is_read_on_the_frame_that_it_was_drawn_on():
    then = frame(yaw_rad=1.2, stamp_ns=NOW_NS - to_ns(60))
    since = [replace(frame(), stamp_ns=NOW_NS - to_ns(n / 10)) for n in (599,)]
    since += [replace(since[0], stamp_ns=NOW_NS - to_ns(n / 10)) for n in range(598, -1, -1)]
    stroke = Stroke(5, then.stamp_ns, np.array(STRAIGHT))
    (answer,) = Sketcher(CONFIG).step(NOW_NS, Inputs.of(then, *since, local_map(), vehicle(), stroke))
    assert answer.frame_stamp_ns == then.stamp_ns
    assert answer.path_m[-1] == pytest.approx([3 * np.cos(1.2), 3 * np.sin(1.2), 1.5], abs=0.2)


def test_the_archive_keeps_exact_poses_in_bounded_memory(monkeypatch):
    monkeypatch.setattr(archive, "MAX_KEY_FRAMES", 20)
    frames, first = archive.FrameArchive(), frame()
    for n in range(1, 1001):
        frames.add(replace(first, stamp_ns=to_ns(n / 30), camera_position_m=np.array([0.01 * n, 0, 1.5])))
    drawn_on, depth = frames.recall(to_ns(701 / 30))
    assert drawn_on.camera_position_m[0] == pytest.approx(7.01)
    assert 0 <= 7.01 - depth.camera_position_m[0] < archive.KEY_APART_M
    assert depth.depth_m == pytest.approx(first.depth_m, rel=1e-3, nan_ok=True)
    with pytest.raises(InputError, match="too old"):
        frames.recall(to_ns(500 / 30))


@pytest.mark.parametrize(
    ("points_uv", "other", "stamp_ns", "reason"),
    [
        (np.empty((0, 2)), None, 0, "the stroke is empty"),
        ([[0.5, np.nan]], None, 0, "not a finite number"),
        (STRAIGHT, None, 12345, "unknown or too old"),
        (STRAIGHT, vehicle(phase=Phase.DISARMED), 0, "take off first"),
        (STRAIGHT, vehicle(pose_valid=False), 0, "no valid pose"),
        (STRAIGHT, vehicle(epoch=2), 0, "no map for the image"),
        (STRAIGHT, vehicle((0, 3, 1.5)), 0, "from the path that was drawn"),
        (STRAIGHT, replace(frame(), depth_m=np.full((90, 160), np.nan, np.float32)), 0, "has no depth"),
        (STRAIGHT, replace(configured_adapter(CONFIG), first=np.zeros((1, 1, 1))), 0, "wrong shapes"),
    ],
)
def test_a_stroke_that_cannot_be_read_gets_a_reason_and_no_path(points_uv, other, stamp_ns, reason):
    answer = sketch(points_uv, other, stamp_ns=stamp_ns)
    assert reason in answer.reason
    assert answer.path_m.shape == (0, 3)


def test_of_a_flood_of_strokes_only_the_newest_are_planned():
    strokes = [Stroke(n, 0, np.array(STRAIGHT)) for n in range(50)]
    answers = Sketcher(CONFIG).step(NOW_NS, Inputs.of(frame(), local_map(), vehicle(), *strokes))
    assert [each.stroke_id for each in answers if len(each.path_m)] == [46, 47, 48, 49]
    assert answers[0].reason == "strokes are arriving too fast"


def test_any_scribble_gives_a_clear_path_or_a_reason():
    rng, sketcher = np.random.default_rng(0), Sketcher(CONFIG)
    around = (
        frame(world_shapes.cylinder((1.6, 0.3, 2), 0.3, 4)),
        local_map(pillar(1.6, 0.3, 0.3) | (Z < 0.1)),
        vehicle(),
    )
    for n in range(150):
        stroke = Stroke(n, 0, rng.uniform(-0.2, 1.2, (rng.integers(1, 12), 2)))
        (answer,) = sketcher.step(NOW_NS + n, Inputs.of(*around, stroke))
        assert len(answer.path_m) or answer.reason
        assert (np.hypot(*(answer.path_m[:, :2] - (1.6, 0.3)).T) > 0.3 + 0.3).all()
        assert len(answer.path_m) <= 2 or 0.5 <= arc_lengths(answer.path_m)[-1] <= 3.6


def test_a_released_models_folder_borrows_the_sketch_models(tmp_path):
    for path in (*MODELS_DIR.glob("q.*"), *MODELS_DIR.glob("subpath.*")):
        shutil.copy(path, tmp_path)
    borrowed = sketch(LEFT, config=CONFIG.overlaid({"planner": {"models": str(tmp_path)}}))
    assert np.array_equal(borrowed.path_m, sketch(LEFT).path_m)


@pytest.mark.parametrize(("meant_m", "is_true"), [(1.0, True), (0.1, True), (-0.25, False), (-0.6, False)])
def test_a_path_is_untrue_if_the_stroke_is_past_the_middle_of_an_obstacle(meant_m, is_true):
    grid = local_map(pillar(1.5, 0, 0.3))
    field = planning_field(grid, CONFIG, blind_spots(grid, CONFIG, START_M))
    x = np.linspace(0, 3, 32)
    path_m, stroke_m = (np.c_[x, y * np.sin(np.pi * x / 3), np.full(32, 1.5)][None] for y in (0.75, meant_m))
    (points,) = faithful_points(field, path_m, stroke_m, 2.0)
    assert points == 32 if is_true else points < 8


def flying(path_m, grid, state):
    """The plan for a sketch's task."""
    active = replace(task(path_m[-1]), path_m=path_m)
    (candidates,) = Planner(CONFIG).step(NOW_NS, Inputs.of(grid, state, active))
    (plan,) = Selector(CONFIG).step(NOW_NS, Inputs.of(candidates, state, active))
    return plan, candidates.reason


def test_the_path_that_was_shown_is_the_one_that_is_flown():
    shown_m = sketch(LEFT).path_m
    plan, reason = flying(shown_m, local_map(), vehicle())
    assert reason == ""
    assert np.abs(plan.path_m - shown_m).max() < 0.03


def test_in_flight_a_path_is_eased_round_a_new_obstacle_or_cut_before_it():
    shown_m = np.linspace(START_M, (3, 0, 1.5), 32)
    plan, reason = flying(shown_m, local_map(pillar(1.8, -0.3, 0.1)), vehicle())
    assert reason == ""
    assert 0.15 < plan.path_m[:, 1].max() < 0.6
    plan, reason = flying(shown_m, local_map(abs(X - 2.1) < 0.1), vehicle())
    assert "obstacle" in reason
    assert 1.0 < plan.path_m[-1, 0] < 1.65


def test_a_vehicle_that_has_moved_on_joins_the_rest_of_the_path():
    plan, _ = flying(np.linspace(START_M, (3, 0, 1.5), 32), local_map(), vehicle((1, 0.4, 1.5)))
    assert plan.path_m[[0, -1]] == pytest.approx(np.array([[1, 0.4, 1.5], [3, 0, 1.5]]), abs=0.02)
    assert (np.diff(plan.path_m[:, 0]) > 0).all()


def test_before_a_u_turn_into_unseen_space_the_vehicle_stands_and_looks():
    shown_m = sketch(U_TURN).path_m
    unseen = (np.hypot(X, Y) > 1) & (abs(np.arctan2(Y, X)) > 0.74)
    plan, _ = flying(shown_m, local_map(unknown=unseen), vehicle())
    assert not plan.speed_m_s.any()
    assert (plan.heading_rad > 0.8).all()
    assert flying(shown_m, local_map(), vehicle())[0].speed_m_s.all()
