import dataclasses
import math

import numpy as np
import pytest
from filter_rig import TICK_NS, UNKNOWN, Motion, Space, assert_is_a_stop_from, moving, plan_through, state_at
from map_rig import CONFIG, NOW_NS, task
from numpy.testing import assert_allclose

from uav_planner.core.messages import Limit, Phase, TaskStatus
from uav_planner.core.stage import Inputs
from uav_planner.safety import guidance
from uav_planner.safety.certifier import Certifier
from uav_planner.safety.safety_filter import SafetyFilter, _is_occupied

HERE_M = np.array([1.1, 2.1, 2.1])
EAST, NORTH, STILL = np.array([1.0, 0, 0]), np.array([0.0, 1, 0]), np.zeros(3)
OPEN = Space((-0.4, 1, 1), (5, 3.2, 3.2), 0.2)
AT_REST, CRUISING = moving(HERE_M), moving(HERE_M, EAST)
GOOD = {
    "state": state_at(AT_REST),
    "grid": OPEN.message(),
    "task": task(),
    "plan": plan_through([HERE_M, HERE_M + 3.2 * EAST]),
}
NORTHWARDS = plan_through([HERE_M, HERE_M + 0.5 * NORTH])


def step(stage=None, now_ns=NOW_NS, **messages):
    """The trajectory or None, and the status."""
    *made, status = (stage or SafetyFilter(CONFIG)).step(now_ns, Inputs.of(*(GOOD | messages).values()))
    return (made[0] if made else None), status


def changed(name, **changes):
    return {name: dataclasses.replace(GOOD[name], **changes)}


def ago(seconds):
    return NOW_NS - round(seconds * 1e9)


def walled(x_m, byte=0):
    return OPEN.copy().fill((x_m, 0, 0), (9, 9, 9), byte).message()


@pytest.fixture
def asked(monkeypatch):
    """The start, wanted acceleration and stray of each stop that is asked for."""
    calls, stop = [], Certifier.stop
    monkeypatch.setattr(Certifier, "stop", lambda own, *data: calls.append(data[:3]) or stop(own, *data))
    return calls


def test_a_good_tick_gives_a_stop_from_the_reference_and_an_empty_reason():
    trajectory, status = step(state=state_at(CRUISING), **changed("grid", stamp_ns=ago(0.05)))
    assert_is_a_stop_from(CRUISING, trajectory, Motion.of(trajectory))
    assert (trajectory.stamp_ns, trajectory.epoch) == (NOW_NS, 1)
    assert (status.stamp_ns, status.epoch, status.map_stamp_ns) == (NOW_NS, 1, ago(0.05))
    assert (status.limit, status.reason, status.allowed_speed_m_s) == (Limit.NONE, "", 3)
    assert status.blocked_at_m.shape == (3,) and np.isnan(status.blocked_at_m).all()


def test_with_no_input_there_is_only_a_status():
    (status,) = SafetyFilter(CONFIG).step(NOW_NS, Inputs())
    assert (status.epoch, status.map_stamp_ns, status.allowed_speed_m_s) == (0, 0, 0)
    assert (status.limit, "pose" in status.reason) == (Limit.STALE_POSE, True)


def test_each_missing_or_broken_input_is_named():
    nan, stage = np.array([0, np.nan, 0]), SafetyFilter(CONFIG)
    motions = ["position_m", "velocity_m_s"]
    motions += ["reference_position_m", "reference_velocity_m_s", "reference_acceleration_m_s2"]
    faults = {
        Limit.STALE_POSE: [changed("state", pose_valid=False), changed("state", reference_yaw_rad=np.inf)]
        + [changed("state", **{name: nan}) for name in motions],
        Limit.NOT_IN_CONTROL: [changed("state", phase=phase) for phase in Phase if phase is not Phase.FLYING],
        Limit.STALE_MAP: [{"grid": None}, changed("grid", epoch=2)],
        Limit.NO_TASK: [{"task": None}, changed("task", status=TaskStatus.ARRIVED)],
        Limit.STALE_PLAN: [
            {"plan": None},
            changed("plan", epoch=2),
            changed("plan", task_id=8),
            changed("plan", path_m=np.array([HERE_M, nan])),
            changed("plan", path_m=np.ones((2, 2))),
            changed("plan", speed_m_s=np.ones(3)),
            changed("plan", speed_m_s=nan[:2]),
            changed("plan", heading_rad=np.ones(1)),
            changed("plan", heading_rad=nan[:2]),
            {"plan": plan_through([HERE_M], heading_rad=0.0)},
            {"plan": plan_through(np.tile(HERE_M, (1025, 1)))},
        ],
    }
    for limit, cases in faults.items():
        for case in cases:
            trajectory, status = step(stage, **case)
            assert (trajectory, status.limit) == (None, limit), case
    assert step(stage, plan=plan_through(np.tile(HERE_M, (1024, 1))))[1].limit is Limit.NONE


@pytest.mark.parametrize(
    ("name", "timeout_s", "limit"),
    [
        ("state", 0.25, Limit.STALE_POSE),
        ("grid", 0.5, Limit.STALE_MAP),
        ("task", 0.6, Limit.NO_TASK),
        ("plan", 1.0, Limit.STALE_PLAN),
    ],
)
def test_an_input_is_good_up_to_its_timeout_and_no_longer(name, timeout_s, limit):
    timeouts = {"pose_timeout_s": 0.25, "depth_timeout_s": 0.5, "plan_timeout_s": 1.0}
    stage = SafetyFilter(CONFIG.overlaid({"safety": timeouts}))
    assert step(stage, **changed(name, stamp_ns=ago(timeout_s)))[0]
    trajectory, status = step(stage, **changed(name, stamp_ns=ago(timeout_s) - 1))
    assert (trajectory, status.limit) == (None, limit)


def test_the_bridges_reference_is_carried_forward_to_now():
    trajectory, _ = step(state=state_at(moving(HERE_M, EAST, 2 * NORTH, 0.1), ago(0.1)))
    start = moving(HERE_M + 0.1 * EAST + 0.01 * NORTH, EAST + 0.2 * NORTH, 2 * NORTH)
    assert_is_a_stop_from(start, trajectory, Motion.of(trajectory))
    assert trajectory.yaw_rad[0] == 0.1


@pytest.mark.parametrize(
    ("apart_m", "start_ns", "epoch", "continues"),
    [(0.049, NOW_NS, 1, True), (0.051, NOW_NS, 1, False), (0, NOW_NS + 1, 1, False), (0, NOW_NS, 2, False)],
)
def test_it_continues_its_own_trajectory_only_while_the_bridge_flies_that(
    apart_m, start_ns, epoch, continues
):
    stage, next_ns = SafetyFilter(CONFIG), NOW_NS + TICK_NS
    first = Motion.of(step(stage, state=state_at(CRUISING))[0])
    ours = moving(first.position(0.02), first.velocity(0.02), first.acceleration(0.02))
    bridges = moving(ours.position_m + apart_m * NORTH, EAST)
    state = state_at(bridges, next_ns, start_ns=start_ns, epoch=epoch)
    second, _ = step(
        stage, next_ns, state=state, **changed("grid", epoch=epoch), **changed("plan", epoch=epoch)
    )
    assert_is_a_stop_from(ours if continues else bridges, second, Motion.of(second))


def test_tracking_error_is_smoothed_and_what_exceeds_seven_centimetres_joins_the_margin(asked):
    stage = SafetyFilter(CONFIG)
    pose = {"stamp_ns": ago(0.1), "position_m": HERE_M - 0.1 * EAST + 0.2 * NORTH}  # Old, and 0.2 m aside.
    for _ in range(3):
        step(stage, state=state_at(CRUISING, **pose))
    assert [stray_m for *_, stray_m in asked] == pytest.approx([0, 0.0875 - 0.07, 0.115625 - 0.07])


def test_guidance_is_given_the_configured_vehicle(monkeypatch):
    settings = {
        "limits": {"speed_m_s": 4, "vertical_speed_m_s": 1, "acceleration_m_s2": 2, "braking_m_s2": 5},
        "vehicle": {"radius_m": 0.3},
        "safety": {"margin_m": 0.1, "margin_per_speed_s": 0.03},
        "camera": {"field_of_view_deg": [90, 50]},
    }
    config, seen = CONFIG.overlaid(settings).overlaid({"limits": {"climb_angle_deg": 45}}), []
    steer = guidance.wanted_acceleration
    monkeypatch.setattr(guidance, "wanted_acceleration", lambda *data: seen.append(data[-2]) or steer(*data))
    step(SafetyFilter(config))
    assert seen[0] == pytest.approx((4, 1, 2, 5, 1, math.pi / 4, 0.3, 0.3 + 0.1 + 0.04, 0.03))


@pytest.mark.parametrize(("now_m_s2", "wanted_m_s2"), [(0, 2.5), (-1, 2), (-0.6, 2.4)])
def test_acceleration_changes_by_at_most_three_in_one_ramp(asked, now_m_s2, wanted_m_s2):
    step(state=state_at(moving(HERE_M, EAST, now_m_s2 * EAST)))
    assert_allclose(asked[0][1], wanted_m_s2 * EAST, atol=1e-12)


def test_the_status_says_what_is_in_the_way_and_where():
    for byte, limit in [(0, Limit.OBSTACLE), (UNKNOWN, Limit.UNSEEN_SPACE)]:
        _, status = step(grid=walled(2, byte))
        assert (status.limit, status.allowed_speed_m_s) == (limit, pytest.approx(3 * 0.6))
        assert_allclose(status.blocked_at_m, (2.1, 2.1, 2.1))
    fenced = SafetyFilter(CONFIG.overlaid({"geofence": {"max_m": [1.5, 9, 9]}}))
    assert step(fenced, grid=walled(2))[1].limit is Limit.GEOFENCE
    assert step(plan=plan_through([HERE_M, HERE_M + np.array([0.1, 0, 0.5])]))[1].limit is Limit.TOO_STEEP


def test_only_a_point_in_an_occupied_voxel_of_the_map_is_occupied():
    grid = Space((1, 2, 3), (1.4, 2.4, 3.4), 0.2).fill((0, 0, 0), (9, 9, 9)).message()
    assert _is_occupied(grid, np.array([1.01, 2.01, 3.01])) and _is_occupied(
        grid, np.array([1.39, 2.39, 3.39])
    )
    for point_m in [(0.99, 2.1, 3.1), (1.1, 2.41, 3.1), (1.1, 2.1, np.nan)]:
        assert not _is_occupied(grid, np.array(point_m))


@pytest.mark.parametrize(
    ("from_start_m", "wanted_m_s", "allowed_m_s"), [(0.79, 9, 1), (0.81, 9, 3), (0, 1, 1)]
)
def test_it_is_slow_near_the_start(from_start_m, wanted_m_s, allowed_m_s):
    state = state_at(AT_REST, start_position_m=HERE_M + from_start_m * NORTH)
    _, status = step(state=state, plan=plan_through(GOOD["plan"].path_m, wanted_m_s))
    assert status.allowed_speed_m_s == allowed_m_s
    assert status.limit is (Limit.UNSEEN_SPACE if allowed_m_s < min(wanted_m_s, 3) else Limit.NONE)


def test_the_slow_start_reaches_further_for_a_larger_vehicle():
    stage = SafetyFilter(CONFIG.overlaid({"vehicle": {"radius_m": 0.35}}))  # Its cylinder is 1.2 m.
    _, status = step(stage, state=state_at(AT_REST, start_position_m=HERE_M + 0.95 * NORTH))
    assert status.allowed_speed_m_s == 1


def test_a_wall_that_is_not_what_slows_it_near_the_start_is_not_blamed():
    _, status = step(state=state_at(AT_REST, start_position_m=HERE_M), grid=walled(2))
    assert status.limit is Limit.UNSEEN_SPACE and np.isnan(status.blocked_at_m).all()


def test_speed_falls_with_the_smoothed_age_of_the_map():
    stage, late = SafetyFilter(CONFIG), changed("grid", stamp_ns=ago(0.5))
    for ticks in range(1, 9):
        _, status = step(stage, **late)
        lateness = max(0.5 * (1 - 0.9**ticks) - 0.13, 0) / 0.37
        assert status.allowed_speed_m_s == pytest.approx(3 * (1 - 0.75 * lateness))
        assert status.limit is (Limit.LATE_MAP if lateness else Limit.NONE)
    _, status = step(stage, grid=dataclasses.replace(walled(2.2), stamp_ns=ago(0.5)))
    assert status.limit is Limit.LATE_MAP and np.isnan(status.blocked_at_m).all()


@pytest.mark.parametrize(
    ("speed_m_s", "aside_rad", "wanted_m_s", "allowed_m_s", "limit"),
    [
        (0.09, 0.16, 0.5, 0, Limit.TURNING),
        (0.09, -0.16, 0.5, 0, Limit.TURNING),
        (0.09, 0.14, 0.5, 0.5, Limit.NONE),
        (0.11, 0.16, 0.5, 0.5, Limit.NONE),
        (0.09, 0.16, 0.0, 0, Limit.NONE),
    ],
)
def test_from_rest_it_looks_before_it_goes(speed_m_s, aside_rad, wanted_m_s, allowed_m_s, limit):
    plan = plan_through(GOOD["plan"].path_m, wanted_m_s, 0.2 + aside_rad)
    _, status = step(state=state_at(moving(HERE_M, speed_m_s * EAST, yaw_rad=0.2)), plan=plan)
    assert (status.allowed_speed_m_s, status.limit) == (allowed_m_s, limit)


def test_at_rest_it_turns_on_the_spot_and_the_rate_builds_from_tick_to_tick():
    stage = SafetyFilter(CONFIG)
    first, _ = step(stage, plan=NORTHWARDS)
    assert_is_a_stop_from(AT_REST, first, Motion.of(first))
    assert_allclose([first.time_s, first.yaw_rad], [[0, 0.19], [0, 0.15 * 0.19]])
    second, _ = step(stage, NOW_NS + TICK_NS, plan=NORTHWARDS)
    assert_allclose(second.yaw_rad, 0.15 * 0.02 + np.array([0, 0.3 * 0.19]))


def test_in_motion_the_turn_ends_where_braking_begins():
    trajectory, _ = step(state=state_at(CRUISING), plan=plan_through(GOOD["plan"].path_m, heading_rad=0.3))
    assert_allclose(trajectory.yaw_rad, 0.15 * np.array([0, 0.15] + [0.19] * 5))


def test_with_nowhere_to_go_the_last_of_a_stop_is_left_to_run_out():
    halt = plan_through(GOOD["plan"].path_m, 0.0)
    for start in [moving(HERE_M, 0.03 * EAST), moving(HERE_M, STILL, EAST)]:
        trajectory, status = step(state=state_at(start), plan=halt)
        assert (trajectory, status.limit) == (None, Limit.NONE)
    assert step(state=state_at(moving(HERE_M, 0.031 * EAST)), plan=halt)[0]


def test_when_no_new_stop_fits_it_brakes_harder_once_and_then_rides_that_out():
    stage, state = SafetyFilter(CONFIG), state_at(CRUISING)
    before, _ = step(stage, state=state)
    after, status = step(stage, state=state, grid=walled(1.4))
    assert status.limit is Limit.NO_SOLUTION
    assert HERE_M[0] < after.position_m[-1, 0] < before.position_m[-1, 0] - 0.2
    trajectory, status = step(stage, state=state, grid=walled(1.4))
    assert (trajectory, status.limit) == (None, Limit.NO_SOLUTION)


def test_harder_braking_has_to_beat_the_very_end_of_the_last_stop(monkeypatch):
    stage, state, ends_m = SafetyFilter(CONFIG), state_at(CRUISING), []
    before, _ = step(stage, state=state)
    monkeypatch.setattr(Certifier, "shorter_stop", lambda _, start, end_m, *rest: ends_m.append(end_m))
    step(stage, state=state, grid=walled(1.4))
    assert_allclose(ends_m, before.position_m[-1:])


def test_the_polytope_of_a_trajectory_that_is_not_being_flown_is_not_braked_in():
    stage = SafetyFilter(CONFIG)
    step(stage, state=state_at(CRUISING))
    assert step(stage, state=state_at(CRUISING, start_ns=NOW_NS + 1), grid=walled(1.4))[0] is None


@pytest.mark.parametrize(("room_m", "allowed_m_s"), [(0.3, 0.5), (0.37, 1.2), (0.4, 2.4)])
def test_speed_is_held_to_the_room_at_the_vehicle_when_the_plan_is_elsewhere(room_m, allowed_m_s):
    beside = moving((1.1, 2.6 - room_m, 2.1), EAST)
    elsewhere = plan_through([(1.1, 1.7, 2.1), (4.3, 1.7, 2.1)])
    grid = OPEN.copy().fill((-1, 2.6, 0), (9, 9, 9), 0).message()
    _, status = step(state=state_at(beside), plan=elsewhere, grid=grid)
    assert (status.allowed_speed_m_s, status.limit) == (pytest.approx(allowed_m_s), Limit.UNSEEN_SPACE)


@pytest.mark.parametrize(("early_s", "limit"), [(0.1, Limit.NONE), (0.11, Limit.STALE_MAP)])
def test_a_stamp_may_be_only_a_little_ahead_of_the_clock(early_s, limit):
    assert step(state=state_at(CRUISING), **changed("grid", stamp_ns=ago(-early_s)))[1].limit is limit
