"""In the stack's control: holding, landing, starts, and the frame that the geofence is in."""

import math
from dataclasses import replace

import numpy as np
import pytest
from px4_bench import (
    ENGAGE_AGAIN,
    EVERYTHING,
    FROM_TAKEOFF,
    NO_START,
    OPTIONAL,
    POSE,
    Bench,
    climbing,
    descending,
    engaging,
    flying,
    lifting,
    parked,
    piloted,
)

from uav_planner.core import px4_messages as px4
from uav_planner.core.frames import yaw_of
from uav_planner.core.messages import Action, Phase, Request
from uav_planner.px4.protocol import NavState

DISARM = (400, 0, 0, 0)
STILL = (0.0, 0.0, 0.0)
FRAME_LOST = "PX4's estimator reset during a gap in the odometry, so the map and the goal are lost"
FENCE_UNKNOWN = "the take-off point is not known, so neither is the geofence: land and disarm"


def reset_in_a_gap(bench):
    return bench.run(0.3, muted=POSE).step(muted=set(), resets=1)


def test_the_state_is_the_pose_and_the_reference():
    state = piloted(velocity_m_s=(0.5, 0.0, 0.0)).state
    assert state.stamp_ns == state.reference_ns - 4_000_000 and state.pose_valid
    assert (*state.position_m, *state.velocity_m_s) == (1, 2, 2, 0.5, 0, 0)
    assert (*state.reference_position_m, *state.reference_acceleration_m_s2) == (1, 2, 2, 0, 0, 0)
    assert yaw_of(state.orientation_wxyz) == state.reference_yaw_rad == pytest.approx(math.pi / 2)


def test_an_error_in_the_pose_is_fed_back_unless_the_pose_is_invalid():
    for valid, pushed in [(True, True), (False, False)]:
        bench = flying().step(position_m=(1.0, 1.9, 2.0), valid=(valid,) * 4)
        assert (bench.sent_of(px4.TrajectorySetpoint)[0].acceleration[0] > 0.5) == pushed


def test_a_refused_trajectory_is_reported():
    bench = flying().offer(speed_m_s=1.0)
    assert bench.shows == (Phase.FLYING, "trajectory refused: it does not continue the one being flown")
    assert bench.ask(Action.LAND).shows == (Phase.LANDING, "")


@pytest.mark.parametrize("action", [Action.HOLD, Action.LAND])
def test_hold_and_land_ride_out_the_trajectory_and_take_no_other(action):
    bench = flying().offer().ask(action)
    bench.step(trajectory=replace(bench.trajectory, position_m=bench.trajectory.position_m + 0.05))
    assert bench.state.reason == "" and bench.run(0.5).state.reference_velocity_m_s[2] == 0
    assert bench.run(1.5, trajectory=None).state.reference_position_m[:2] == pytest.approx([1.8, 2])


def test_hold_while_a_landing_is_still_braking_keeps_the_verified_stop():
    bench = flying().offer().ask(Action.LAND).ask(Action.HOLD)
    assert bench.shows == (Phase.FLYING, "")
    assert bench.run(2).state.reference_position_m == pytest.approx([1.8, 2, 2])


@pytest.mark.parametrize("begin", [climbing, descending])
def test_hold_breaks_off_a_climb_or_a_descent(begin):
    bench = begin().ask(Action.HOLD)
    assert bench.shows == (Phase.FLYING, "") and not bench.run(0.55).moving


def test_land_breaks_off_a_climb():
    bench = climbing().ask(Action.LAND)
    assert bench.shows == (Phase.LANDING, "") and bench.run(0.8).state.reference_velocity_m_s[2] < 0


def test_land_is_not_begun_twice_nor_for_a_pilot():
    assert descending().ask(Action.LAND).state.reference_velocity_m_s[2] == pytest.approx(-0.6)
    assert piloted().ask(Action.LAND).state.reason == "landing refused: the stack is not in control"


def test_the_reserve_lands_and_cannot_be_held_off():
    bench = flying().step(charge=0.85 * 0.15)
    assert bench.shows == (Phase.LANDING, "landing: the battery is at its reserve")
    refusal = "hold refused: the battery is at its reserve; take over with the mode switch"
    assert bench.ask(Action.HOLD, charge=0.5).shows == (Phase.LANDING, refusal)


def test_px4s_land_detector_decides_where_it_exists():
    bench = descending().run(4, velocity_m_s=STILL)
    assert bench.shows == (Phase.LANDING, "") and not bench.commands
    assert bench.run(0.15).state.reason == "the descent has stalled, but PX4 detects no landing"
    assert bench.step(landed=True).commands == [DISARM]
    assert bench.ask(Action.HOLD).shows == (Phase.LANDING, "hold refused: the vehicle has touched down")
    assert bench.step().state.reason == "hold refused: the vehicle has touched down"


def test_without_it_a_stalled_descent_is_a_touchdown():
    assert descending(muted=OPTIONAL).run(0.4, velocity_m_s=STILL).ask(Action.HOLD).shows == (
        Phase.FLYING,
        "",
    )
    bench = descending(muted=OPTIONAL).run(0.6, velocity_m_s=STILL).ask(Action.HOLD)
    assert bench.state.reason == "hold refused: the vehicle has touched down"
    bench = descending(muted=OPTIONAL)
    assert not bench.run(1.95, velocity_m_s=STILL).commands and bench.run(0.2).commands == [DISARM]
    assert bench.step(armed=False).shows == (Phase.DISARMED, "")


def test_a_disarming_that_px4_refuses_is_reported_and_never_forced():
    bench = descending().run(3.2, landed=True)
    assert bench.commands == [DISARM] * 5
    assert bench.shows == (Phase.LANDING, "PX4 did not disarm in 5 attempts: it did not answer")


def test_engage_marks_a_start_once_the_vehicle_rests_on_a_good_pose():
    bench = piloted(mode=NavState.OFFBOARD).offer().ask(Action.ENGAGE)
    assert bench.run(1.7).state.start_ns == 0
    assert bench.run(0.25, valid=(False,) * 4).state.start_ns == 0
    state = bench.step(valid=(True,) * 4).state
    assert (state.start_ns, state.start_climb_m, state.reason) == (bench.now_ns, 0, "")
    assert state.start_position_m == pytest.approx([1.8, 2, 2])
    assert bench.step().state.start_ns == state.start_ns


def test_a_reset_in_a_gap_holds_in_the_new_frame_with_no_start():
    bench = flying().offer()
    epoch = bench.state.epoch
    state = reset_in_a_gap(bench.set(position_m=(5.0, 5.0, 3.0))).state
    assert bench.shows[0] == Phase.FLYING and state.epoch != epoch and state.start_ns == 0
    assert state.reference_position_m == pytest.approx([5, 5, 3])
    assert bench.run(0.4).state.reason == f"{FRAME_LOST}; {ENGAGE_AGAIN}"
    assert bench.offer().moving


def test_a_reset_in_a_gap_ends_the_start_while_the_pilot_flies():
    assert reset_in_a_gap(flying().step(mode=NavState.POSITION)).state.start_ns == 0


def test_a_landing_goes_on_in_the_new_frame():
    bench = reset_in_a_gap(descending())
    assert bench.shows == (Phase.LANDING, FRAME_LOST)
    assert bench.run(0.4).ask(Action.HOLD).shows == (Phase.FLYING, NO_START)


def test_a_lift_off_is_not_continued_in_a_new_frame():
    assert lifting().step(after_s=0.35, resets=1).shows == (Phase.LANDING, FRAME_LOST)


@pytest.mark.parametrize("armed", [False, True])
def test_a_link_that_returns_on_the_ground_may_be_a_reboot(armed):
    bench = parked(armed=armed)
    epoch = bench.state.epoch
    assert (bench.run(1.7, muted=EVERYTHING).step(muted=set()).state.epoch == epoch) == armed
    assert bench.state.epoch == bench.step().state.epoch


def test_a_first_status_is_no_reboot():
    bench = Bench(muted={px4.VehicleStatus}).step()
    assert bench.state.epoch == bench.step(muted=set()).state.epoch


def test_the_origin_is_the_take_off_point_and_setpoints_are_in_px4s_frame():
    bench = lifting(FROM_TAKEOFF, position_m=(100.0, -50.0, 7.0))
    assert (*bench.state.position_m, *bench.state.start_position_m) == pytest.approx([0, 0, 0, 0, 0, 1.5])
    assert bench.sent_of(px4.TrajectorySetpoint)[0].position == pytest.approx([-50, 100, -7.8])


def test_a_take_off_from_px4s_own_origin_knows_its_fence():
    assert lifting(FROM_TAKEOFF, position_m=STILL).state.start_ns


def test_the_origin_follows_a_vehicle_that_is_carried_but_not_the_noise():
    bench = parked(FROM_TAKEOFF, position_m=STILL)
    epoch = bench.state.epoch
    assert bench.step(position_m=(0.0, 0.0, -0.2)).state.epoch == epoch
    state = bench.step(position_m=(0.15, 0.15, 0.0)).state
    assert state.epoch != epoch and not state.position_m.any()


@pytest.mark.parametrize(("turn_deg", "realigned"), [(0.9, False), (-1.1, True)])
def test_the_fences_axes_follow_a_heading_reset_on_the_ground(turn_deg, realigned):
    half_rad = math.radians(turn_deg) / 2
    bench = parked(FROM_TAKEOFF).step(resets=1, q=(math.cos(half_rad), 0.0, 0.0, math.sin(half_rad)))
    heading_deg = 90 - math.degrees(yaw_of(bench.step().state.orientation_wxyz))
    assert heading_deg == pytest.approx(turn_deg * realigned, abs=1e-6)


def test_the_origin_stays_once_a_take_off_is_asked_or_the_vehicle_is_armed_or_the_pose_is_bad():
    for bench in (engaging(FROM_TAKEOFF), parked(FROM_TAKEOFF).set(armed=True), parked(FROM_TAKEOFF)):
        epoch, valid = bench.state.epoch, (bench.armed or bench.state.phase == Phase.ENGAGING,) * 4
        state = bench.step(position_m=(4.0, 2.0, 0.0), valid=valid).state
        assert state.epoch == epoch and state.position_m == pytest.approx([3, 0, 0])


def test_a_pilots_take_off_keeps_the_origin_for_the_stack():
    bench = parked(FROM_TAKEOFF).step(armed=True, landed=False).step(position_m=(4.0, 2.0, 2.0))
    assert bench.step(mode=NavState.OFFBOARD).state.start_position_m == pytest.approx([3, 0, 2])
    assert bench.offer().moving


def test_started_in_the_air_it_can_hold_and_land_but_go_nowhere():
    bench = piloted(FROM_TAKEOFF).ask(Action.ENGAGE)
    assert bench.shows == (Phase.PILOT, f"engage refused: {FENCE_UNKNOWN}")
    assert not bench.step(mode=NavState.OFFBOARD).offer().moving
    assert bench.shows == (Phase.FLYING, f"holding: {FENCE_UNKNOWN}") and bench.state.start_ns == 0
    assert bench.ask(Action.LAND).state.phase == Phase.LANDING
    assert bench.step(armed=False).step().ask(Action.TAKE_OFF).shows == (Phase.ENGAGING, "")


def test_lost_continuity_loses_the_fence_and_does_not_move_it():
    bench = reset_in_a_gap(climbing(FROM_TAKEOFF).set(velocity_m_s=STILL)).run(0.4)
    assert bench.shows == (Phase.FLYING, f"holding: {FENCE_UNKNOWN}") and not bench.offer().moving


def test_a_take_off_request_with_no_height_is_refused_and_kills_nothing():
    assert flying().step(Request(1, Action.TAKE_OFF, np.empty(0))).state.phase == Phase.FLYING
