"""Who has the vehicle: take-overs, failsafes, broken links, stalls, restarts and rivals."""

import math

import numpy as np
import pytest
from px4_bench import (
    BARRED,
    EVERYTHING,
    MODE_CHANGED,
    NO_START,
    NO_STATUS,
    OPTIONAL,
    POSE,
    Bench,
    arming,
    climbing,
    descending,
    flying,
    lifting,
    link,
    parked,
    piloted,
)

from uav_planner.core import px4_messages as px4
from uav_planner.core.messages import Action, Phase, Request
from uav_planner.px4.protocol import NavState

HEARTBEAT, SETPOINT = px4.OffboardControlMode, px4.TrajectorySetpoint
IN_CONTROL = [lifting, climbing, flying, descending]
INVALID = (False, True, True, True)
RIVAL = "another program commands PX4, so stop it: /demo"


@pytest.mark.parametrize("begin", IN_CONTROL)
@pytest.mark.parametrize("late", [px4.VehicleStatus, px4.VehicleControlMode])
@pytest.mark.parametrize("mode", [NavState.POSITION, NavState.RETURN, NavState.LAND])
def test_nothing_but_the_heartbeat_follows_the_first_message_of_a_take_over(begin, late, mode):
    bench = begin().step(mode=mode, muted={late})
    assert bench.shows == (Phase.PILOT, MODE_CHANGED)
    # Only the status tells a pilot from a failsafe, which the heartbeat would undo.
    assert bench.kinds == (set() if late is px4.VehicleStatus else {HEARTBEAT})
    assert bench.run(0.2, muted=set()).kinds == {HEARTBEAT}


@pytest.mark.parametrize("begin", IN_CONTROL)
@pytest.mark.parametrize(
    ("mode", "why"),
    [(NavState.LAND, MODE_CHANGED), (NavState.OFFBOARD, "control released: PX4 reports a failsafe")],
)
def test_nothing_follows_the_first_message_of_a_failsafe_even_when_it_ends(begin, mode, why):
    bench = begin().step(mode=mode, failsafe=True)
    assert bench.shows == (Phase.PILOT, why) and not bench.sent
    assert not bench.run(0.2, mode=NavState.OFFBOARD, failsafe=False).sent


@pytest.mark.parametrize("mode", [NavState.LAND, NavState.OFFBOARD])
def test_a_failsafe_that_is_over_within_one_step_counts(mode):
    bench = flying()
    assert not bench.step(*bench.glimpse(mode=mode, failsafe=True)).sent
    assert not bench.run(0.2).sent


def test_a_failsafe_that_only_the_modes_stamp_betrays_counts():
    bench = flying().step(mode_since_us=5)
    assert bench.shows == (Phase.PILOT, MODE_CHANGED) and not bench.run(0.2).sent


def test_a_person_gives_it_back_with_the_switch_and_vouches_anew():
    bench = flying().step(mode=NavState.LAND, failsafe=True, mode_since_us=1)
    bench.step(mode=NavState.POSITION, failsafe=False, mode_since_us=2)
    assert bench.step(mode=NavState.OFFBOARD, mode_since_us=3).shows == (Phase.FLYING, "")
    assert (bench.state.start_ns, bench.kinds) == (bench.now_ns, {HEARTBEAT, SETPOINT})


def test_a_switch_out_and_back_within_one_step_holds_at_a_new_start():
    bench = flying().offer()
    bench.step(*bench.glimpse(mode=NavState.POSITION))
    assert bench.shows == (Phase.FLYING, "") and bench.state.start_ns == bench.now_ns
    assert not bench.step().moving


def test_the_control_mode_repeating_a_take_over_does_not_stop_the_heartbeat():
    bench = flying().step(mode=NavState.POSITION, muted={px4.VehicleControlMode})
    assert bench.step(muted={px4.VehicleStatus}).kinds == {HEARTBEAT}


@pytest.mark.parametrize("late", [px4.VehicleStatus, px4.VehicleControlMode])
def test_both_topics_must_show_offboard(late):
    assert piloted().step(mode=NavState.OFFBOARD, muted={late}).kinds == {HEARTBEAT}


def test_a_control_mode_that_has_stopped_coming_is_not_waited_for():
    bench = piloted().run(1.6, mode=NavState.OFFBOARD, muted={px4.VehicleControlMode})
    assert bench.state.phase == Phase.PILOT and bench.step().state.phase == Phase.FLYING


@pytest.mark.parametrize("begin", [lifting, flying])
def test_a_first_control_mode_that_contradicts_the_status_ends_control(begin):
    for facts, why in [({"mode": NavState.POSITION}, MODE_CHANGED), ({"armed": False}, "PX4 disarmed")]:
        bench = begin(muted=OPTIONAL).step(muted={px4.VehicleStatus}, **facts)
        assert bench.state.reason == why and SETPOINT not in bench.kinds


def test_a_disarming_in_flight_is_reported():
    assert flying().step(armed=False).shows == (Phase.DISARMED, "PX4 disarmed")


def test_the_reason_for_a_hand_over_outlasts_the_landing_but_not_the_link():
    bench = flying().step(mode=NavState.POSITION).step(armed=False)
    assert bench.shows == (Phase.DISARMED, MODE_CHANGED)
    assert bench.run(1.65, muted=EVERYTHING).shows == (Phase.NO_LINK, NO_STATUS)
    assert bench.ask(Action.LAND).state.reason == "landing refused: the stack is not in control"
    assert bench.run(0.4, muted=set()).shows == (Phase.DISARMED, "")


def test_when_all_telemetry_stops_it_stops_the_vehicle_then_the_heartbeat_then_everything():
    bench = flying().offer().run(0.6, muted=EVERYTHING)
    assert len(bench.sent_of(HEARTBEAT)) == 12
    assert bench.shows == (Phase.FLYING, "holding: PX4's odometry is late or has stopped")
    assert [type(sent) for sent in bench.run(1).sent] == [SETPOINT] * 20
    assert bench.step().shows == (Phase.NO_LINK, NO_STATUS) and not bench.sent
    assert not bench.run(0.5, muted=set()).sent and bench.shows == (Phase.PILOT, BARRED)


def test_a_repeated_status_is_no_sign_of_life():
    bench = flying()
    frozen = bench.messages()
    bench.set(muted=EVERYTHING)
    for _ in range(33):
        bench.step(*frozen)
    assert bench.shows == (Phase.NO_LINK, NO_STATUS)


def test_after_a_silence_nothing_is_sent_until_the_status_shows_that_it_is_still_wanted():
    bench = flying().run(0.7, muted=EVERYTHING)
    assert not bench.run(0.2, muted={px4.VehicleStatus}).sent
    assert bench.step(muted=set()).kinds == {HEARTBEAT, SETPOINT}


def test_a_silence_ends_a_start():
    bench = arming().run(0.65, muted=EVERYTHING)
    assert bench.state.phase == Phase.DISARMED and not bench.step().sent


def test_a_pose_that_stops_arriving_is_a_hold_and_takes_no_trajectory():
    bench = flying().run(1, muted=POSE)
    assert bench.step().kinds == {HEARTBEAT, SETPOINT} and not bench.state.pose_valid
    assert not bench.offer().moving


def test_an_invalid_estimate_is_borne_for_the_pose_timeout():
    bench = flying().run(0.3, valid=INVALID)
    assert bench.shows == (Phase.FLYING, "holding: PX4's position estimate is not valid")
    assert bench.step().shows == (Phase.PILOT, "control released: PX4's position estimate is not valid")
    assert not bench.run(0.5, valid=(True,) * 4).sent
    assert bench.ask(Action.ENGAGE).step().shows == (Phase.FLYING, "")
    assert bench.step(failsafe=False).kinds == {HEARTBEAT, SETPOINT}


def test_good_time_earns_back_bad_time_but_no_more():
    bench = flying().run(1).run(0.25, valid=INVALID).run(0.1, valid=(True,) * 4)
    assert bench.run(0.15, valid=INVALID).state.phase == Phase.FLYING
    assert bench.step().state.phase == Phase.PILOT


def test_an_estimate_that_recovers_at_the_last_moment_is_kept():
    assert flying().run(0.3, valid=INVALID).step(valid=(True,) * 4).shows == (Phase.FLYING, "")


def test_a_short_stall_changes_nothing():
    assert flying().step(after_s=0.4).kinds == {HEARTBEAT, SETPOINT}


@pytest.mark.parametrize("begin", IN_CONTROL)
def test_after_a_stall_it_leaves_the_vehicle_to_px4_whatever_its_backlog_says(begin):
    bench = begin().step(after_s=0.41)
    stalled = "control released: the bridge stalled, so what it knows is out of date"
    assert bench.shows == (Phase.PILOT, stalled) and not bench.sent
    assert not bench.run(1.2).sent


@pytest.mark.parametrize(("begin", "action"), [(parked, Action.TAKE_OFF), (piloted, Action.ENGAGE)])
def test_requests_and_statuses_that_may_have_waited_through_a_stall_are_not_acted_on(begin, action):
    bench = begin().ask(action, after_s=0.41)
    assert bench.state.reason.endswith(f"refused: {NO_STATUS}") and not bench.sent
    assert not bench.run(0.95).sent and bench.step().kinds == {HEARTBEAT}


def test_a_bridge_that_starts_in_offboard_holds_but_vouches_for_nothing():
    bench = piloted(mode=NavState.OFFBOARD)
    assert bench.shows == (Phase.FLYING, NO_START) and bench.state.start_ns == 0
    (setpoint,) = bench.sent_of(SETPOINT)
    assert setpoint.position == pytest.approx([2, 1, -2]) and not setpoint.velocity.any()


def test_a_bridge_that_starts_in_a_failsafe_sends_nothing():
    bench = piloted(mode=NavState.LAND, failsafe=True)
    assert not bench.sent and not bench.run(0.2, mode=NavState.OFFBOARD, failsafe=False).sent
    assert bench.shows == (Phase.PILOT, BARRED)


def test_a_switch_on_the_ground_vouches_for_no_place_in_the_air():
    bench = parked(armed=True).run(0.2, mode=NavState.OFFBOARD)
    assert bench.shows == (Phase.PILOT, "") and bench.kinds == {HEARTBEAT}
    assert bench.step(landed=False).shows == (Phase.FLYING, NO_START)


def test_without_land_detection_it_is_on_the_ground_until_it_has_moved():
    bench = parked(muted=OPTIONAL, position_m=(0.0, 0.0, 0.0)).step(armed=True, mode=NavState.OFFBOARD)
    assert bench.step(position_m=(0.0, 0.0, 0.3)).state.phase == Phase.PILOT
    assert bench.step(position_m=(0.0, 0.0, 0.31)).state.phase == Phase.FLYING
    assert piloted(muted=OPTIONAL, mode=NavState.OFFBOARD).state.phase == Phase.FLYING


def test_a_rival_in_flight_is_a_stop_and_a_call_for_the_pilot():
    bench = flying().step(link=link(other_writer="/demo")).offer()
    assert bench.shows == (Phase.FLYING, f"holding: {RIVAL}") and not bench.moving
    assert bench.kinds == {HEARTBEAT, SETPOINT}
    assert bench.step(link=link()).offer().moving


def test_a_vehicle_that_a_rival_flies_is_left_alone():
    rival = link(other_writer="/demo")
    bench = piloted(link=rival).step(mode=NavState.OFFBOARD)
    assert bench.shows == (Phase.PILOT, RIVAL) and not bench.sent
    assert bench.step(link=link()).state.start_ns == 0
    assert bench.step(link=rival).shows == (Phase.PILOT, f"control released: {RIVAL}") and not bench.sent


def test_a_link_problem_found_in_flight_does_not_drop_the_vehicle():
    assert flying().step(link=link(problem="battery_status does not match")).offer().moving


def test_with_nothing_heard_it_sends_nothing():
    bench = Bench(muted=EVERYTHING).step()
    assert bench.shows == (Phase.NO_LINK, NO_STATUS) and not bench.sent and not bench.state.pose_valid


def test_a_flood_of_requests_raises_no_rate():
    bench, flood = parked(), [Action.TAKE_OFF, Action.HOLD] * 20 + [Action.TAKE_OFF]
    for _ in range(5):
        bench.step(*(Request(1, action, np.zeros(3)) for action in flood))
        assert len(bench.sent) == len(bench.kinds)


def test_unused_fields_are_nan():
    (setpoint,) = flying().sent_of(SETPOINT)
    assert np.isnan(setpoint.jerk).all() and np.isfinite(setpoint.position).all()
    (setpoint,) = descending().step().sent_of(SETPOINT)
    assert setpoint.position == pytest.approx([2, 1, math.nan], nan_ok=True)
    assert setpoint.velocity[2] == pytest.approx(0.6)
