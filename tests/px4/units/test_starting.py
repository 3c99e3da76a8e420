"""From a request to lift-off: the checks, the commands, and every way of not going on."""

import math

import pytest
from px4_bench import (
    BARRED,
    CONFIG,
    MODE_CHANGED,
    NO_STATUS,
    OPTIONAL,
    POSE,
    SYSTEM_ID,
    Bench,
    arming,
    climbing,
    engaging,
    flying,
    lifting,
    link,
    parked,
    piloted,
)

from uav_planner.core import px4_messages as px4
from uav_planner.core.messages import Action, Phase
from uav_planner.px4.protocol import Ack, Command, NavState

OFFBOARD, ARM, DISARM = (176, 1, 6, 0), (400, 1, 0, 0), (400, 0, 0, 0)
CHECK_POSE = ": check PX4's estimator and the link"
CHECK_LINK = ": check the link's baud rate, flow control and load"
NO_READINESS = "the preflight node is silent: wait for it to start, or read its log"
FAILSAFE = "PX4 is in a failsafe: read its cause in the ground station, then select another mode"
RIVAL = "another program commands PX4, so stop it: /demo"

# What stops a take-off until it has left the ground.
TO_THE_LAST = [
    ({"unreadiness": "uncover the lens"}, "uncover the lens"),
    ({"unreadiness": None}, NO_READINESS),
    ({"readiness_age_s": 1.01}, NO_READINESS),
    ({"link": link(problem="rebuild px4_msgs")}, "rebuild px4_msgs"),
    ({"link": link(other_writer="/demo")}, RIVAL),
]
UNTIL_ARMED = [
    *TO_THE_LAST,
    ({"charge": 0.24}, "the battery is at 24%, under px4.takeoff_battery: change it"),
    ({"charge": 0.12}, "the battery is at its reserve: change it"),
    ({"warning": 2}, "the battery is at its reserve: change it"),
    ({"warning": 4}, "the battery is at its reserve: change it"),
    ({"q": (0.0,) * 4}, f"PX4's odometry holds no usable pose{CHECK_POSE}"),
    *(
        ({"valid": [flag != off for flag in range(4)]}, f"PX4's position estimate is not valid{CHECK_POSE}")
        for off in range(4)
    ),
]


@pytest.mark.parametrize(("facts", "why"), [*UNTIL_ARMED, ({"failsafe": True}, FAILSAFE)])
def test_a_failed_check_refuses_the_take_off_and_says_what_to_do(facts, why):
    bench = parked().ask(Action.TAKE_OFF, **facts)
    assert bench.shows == (Phase.DISARMED, f"take-off refused: {why}")
    assert not bench.run(0.2).commands


@pytest.mark.parametrize(
    "facts",
    [
        {"charge": 0.25},
        {"readiness_age_s": 1.0},
        {"link": link()},
        {"warning": 1},
        {"warning": 6},  # Not a level of charge.
        {"charge": -1.0},
        {"charge": 0.0, "voltage_v": 0.0},
        {"muted": OPTIONAL | {px4.VehicleLocalPosition}},
    ],
)
def test_checks_that_just_pass_and_topics_that_are_absent_stop_nothing(facts):
    assert lifting(**facts).state.start_climb_m == CONFIG.px4.takeoff_height_m


@pytest.mark.parametrize(("facts", "why"), UNTIL_ARMED)
def test_a_check_that_fails_after_the_request_stops_the_arming(facts, why):
    bench = engaging().step(mode=NavState.OFFBOARD, **facts)
    assert bench.shows == (Phase.DISARMED, f"take-off abandoned: {why}") and not bench.commands


def test_a_check_that_fails_while_arming_is_followed_by_one_disarm_command():
    bench = arming().run(1.5, unreadiness="uncover the lens")
    assert bench.shows == (Phase.DISARMED, "take-off abandoned: uncover the lens")
    assert bench.commands == [DISARM]


@pytest.mark.parametrize(("facts", "why"), TO_THE_LAST)
def test_a_check_that_fails_before_lift_off_disarms(facts, why):
    bench = lifting().step(**facts)
    assert bench.shows == (Phase.LANDING, f"take-off abandoned: {why}")
    assert bench.step().commands == [DISARM]
    assert bench.step(armed=False).shows == (Phase.DISARMED, f"take-off abandoned: {why}")


def test_a_sagging_battery_does_not_stop_a_lift_off_but_the_reserve_does():
    bench = lifting().step(charge=0.2)
    assert bench.shows == (Phase.TAKING_OFF, "")
    assert bench.step(charge=0.12).shows == (Phase.LANDING, "landing: the battery is at its reserve")


def test_a_stale_pose_stops_a_lift_off():
    bench = lifting().run(0.25, muted=POSE)
    assert bench.shows == (Phase.TAKING_OFF, "")
    assert bench.step().shows == (Phase.LANDING, "take-off abandoned: PX4's odometry is late or has stopped")


def test_a_vehicle_that_does_not_lift_is_given_nine_seconds():
    bench = lifting().run(9)
    assert bench.shows == (Phase.TAKING_OFF, "")
    assert bench.step().shows == (Phase.LANDING, "take-off abandoned: the vehicle did not leave the ground")


def test_once_in_the_air_the_climb_is_finished_whatever_the_readiness():
    bench = climbing().run(1, unreadiness="uncover the lens")
    assert bench.shows == (Phase.TAKING_OFF, "")
    assert bench.run(2).shows == (Phase.FLYING, "")
    assert bench.state.reference_position_m == pytest.approx([1, 2, 1.5], abs=0.01)


@pytest.mark.parametrize(("muted", "why"), [({px4.VehicleStatus}, NO_STATUS), (POSE, "no vehicle_odometry")])
def test_a_topic_that_never_comes_is_named(muted, why):
    bench = parked(muted=muted)
    assert bench.state.reason.startswith(why) and not bench.sent
    assert bench.ask(Action.TAKE_OFF).state.reason.startswith(f"take-off refused: {why}")


def test_a_mismatch_is_named_before_the_silence_that_it_causes():
    bench = parked(muted={px4.VehicleStatus}, link=link(problem="rebuild px4_msgs"))
    assert bench.shows == (Phase.NO_LINK, "rebuild px4_msgs")


def poses_every(bench, period_s, duration_s):
    for _ in range(round(duration_s / period_s)):
        bench.run(period_s - 0.05, muted=POSE).step(muted=set())
    return bench


@pytest.mark.parametrize("count", [2, 20])
def test_slow_odometry_is_refused(count):
    bench = poses_every(Bench(), 0.15, 0.15 * count).ask(Action.TAKE_OFF, muted=POSE)
    slow = "PX4's odometry comes at 6.7 Hz, under px4.min_pose_rate_hz"
    assert bench.state.reason == f"take-off refused: {slow}{CHECK_LINK}"


def test_the_rate_is_judged_over_the_last_three_seconds():
    ten_hz = CONFIG.overlaid({"px4": {"min_pose_rate_hz": 10}})
    bench = poses_every(poses_every(Bench(ten_hz), 0.2, 1), 0.1, 2.8)
    assert "9.7 Hz" in bench.ask(Action.TAKE_OFF, muted=POSE).state.reason
    bench = poses_every(poses_every(Bench(ten_hz), 0.2, 1), 0.1, 3)
    assert bench.ask(Action.TAKE_OFF, muted=POSE).shows == (Phase.ENGAGING, "")


def test_one_pose_is_no_rate_yet():
    assert Bench().ask(Action.TAKE_OFF).shows == (Phase.ENGAGING, "")


def test_one_gap_in_the_odometry_counts_for_three_seconds():
    assert poses_every(parked(), 0.25, 0.25).ask(Action.TAKE_OFF).shows == (Phase.ENGAGING, "")
    bench = poses_every(parked(), 0.3, 0.3).run(2.9).ask(Action.TAKE_OFF)
    assert bench.state.reason == f"take-off refused: PX4's odometry has gaps of over 0.25 s{CHECK_LINK}"
    assert bench.ask(Action.TAKE_OFF).shows == (Phase.ENGAGING, "")


@pytest.mark.parametrize(("asked_m", "climb_m"), [(0.0, 1.5), (math.nan, 1.5), (0.3, 0.3), (1.0, 1.0)])
def test_the_start_is_the_hover_point(asked_m, climb_m):
    state = lifting(climb_m=asked_m, position_m=(1.0, 2.0, 0.5)).state
    assert (state.start_ns, state.start_climb_m) == (state.reference_ns, climb_m)
    assert state.start_position_m == pytest.approx([1, 2, 0.5 + climb_m])


@pytest.mark.parametrize(
    ("climb_m", "why"),
    [
        (0.29, "the climb must be at least 0.3 m, found 0.29"),
        (
            3.6,
            "the hover point (1.0, 2.0, 4.1) is outside the geofence: change the climb, or widen the fence",
        ),
    ],
)
def test_a_bad_climb_is_refused(climb_m, why):
    bench = parked(position_m=(1.0, 2.0, 0.5)).ask(Action.TAKE_OFF, climb_m)
    assert bench.shows == (Phase.DISARMED, f"take-off refused: {why}")


@pytest.mark.parametrize("begin", [engaging, piloted, flying])
def test_a_vehicle_under_way_does_not_take_off(begin):
    assert begin().ask(Action.TAKE_OFF).state.reason == "take-off refused: the vehicle is already under way"


def test_control_that_was_given_up_on_the_ground_is_not_resumed_by_a_take_off():
    bench = lifting().step(failsafe=True).step(failsafe=False).ask(Action.TAKE_OFF)
    assert bench.shows == (Phase.PILOT, f"take-off refused: {BARRED}")
    assert bench.step(armed=False).ask(Action.TAKE_OFF).shows == (Phase.ENGAGING, "")


def test_a_second_of_heartbeat_comes_first():
    bench = Bench().step().ask(Action.TAKE_OFF)
    assert bench.run(0.9).kinds == {px4.OffboardControlMode}
    assert bench.step().commands == [OFFBOARD] and px4.OffboardControlMode in bench.kinds
    (command,) = bench.sent_of(px4.VehicleCommand)
    assert vars(command) == vars(
        px4.VehicleCommand(0, 176, 1.0, 6.0, 0.0, SYSTEM_ID, 1, SYSTEM_ID, 191, True)
    )
    assert bench.step(mode=NavState.OFFBOARD).commands == [ARM]


def test_the_second_begins_again_after_a_break_in_the_heartbeat():
    bench = parked().step(link=link(problem="unplugged")).ask(Action.TAKE_OFF, link=link())
    assert not bench.run(0.95).commands and bench.step().commands == [OFFBOARD]


@pytest.mark.parametrize(
    ("command", "result", "answer"),
    [
        (Command.LAND, Ack.DENIED, "it did not answer"),
        (Command.SET_MODE, Ack.TEMPORARILY_REJECTED, "it answered 'temporarily rejected'"),
        (Command.SET_MODE, Ack.ACCEPTED, "it accepted, but its status did not change"),
        (Command.SET_MODE, Ack.IN_PROGRESS, "it accepted, but its status did not change"),
    ],
)
def test_a_command_is_tried_five_times(command, result, answer):
    bench = engaging().step()
    assert not bench.step(px4.VehicleCommandAck(1, command, result)).run(0.5).commands
    assert bench.step().commands == [OFFBOARD]
    assert bench.run(2.4).commands == [OFFBOARD] * 3 and bench.shows == (Phase.ENGAGING, "")
    assert bench.step().shows == (Phase.DISARMED, f"PX4 did not enter Offboard in 5 attempts: {answer}")


@pytest.mark.parametrize(("can_arm", "hint"), [(True, ""), (False, "; its pre-flight checks fail")])
def test_arming_that_never_works_ends_with_a_reason(can_arm, hint):
    bench = arming(can_arm=can_arm).run(3.1)
    assert bench.shows == (Phase.DISARMED, f"PX4 did not arm in 5 attempts: it did not answer{hint}")
    assert bench.commands == [ARM] * 4


@pytest.mark.parametrize("action", [Action.HOLD, Action.LAND])
def test_the_operator_calls_a_take_off_off(action):
    bench = engaging().ask(action)
    assert bench.shows == (Phase.DISARMED, "") and not bench.commands
    bench = arming().ask(action)
    assert bench.shows == (Phase.DISARMED, "") and bench.commands == [DISARM]
    assert lifting().ask(action).shows == (Phase.LANDING, "")


@pytest.mark.parametrize("action", [Action.HOLD, Action.LAND, Action.GO_TO])
def test_on_the_ground_other_requests_change_nothing(action):
    bench = parked().ask(Action.ENGAGE).ask(action)
    assert bench.shows == (Phase.DISARMED, "engage refused: the vehicle is on the ground; ask for a take-off")
    assert bench.kinds == {px4.OffboardControlMode}


@pytest.mark.parametrize("begin", [engaging, arming])
def test_the_pilots_switch_ends_a_start(begin):
    bench = begin().run(1, mode=NavState.ALTITUDE)
    assert bench.shows == (Phase.DISARMED, MODE_CHANGED) and not bench.commands


def test_a_switch_there_and_back_between_two_statuses_ends_a_start_too():
    assert engaging(muted=OPTIONAL).step(mode_since_us=5).shows == (Phase.DISARMED, MODE_CHANGED)


def test_an_armed_vehicle_takes_off_with_no_arm_command():
    bench = engaging(armed=True).step(mode=NavState.OFFBOARD)
    assert bench.shows == (Phase.TAKING_OFF, "") and not bench.commands
    assert bench.state.start_ns == bench.now_ns and bench.state.start_climb_m == 1.5


def test_a_pilot_who_disarms_is_not_overruled_however_briefly():
    bench = engaging(armed=True)
    assert bench.step(*bench.glimpse(armed=False)).shows == (Phase.PILOT, "PX4 disarmed")
    assert engaging(armed=True).step(armed=False).shows == (Phase.DISARMED, "PX4 disarmed")


def test_the_status_repeating_a_disarming_does_not_end_the_next_take_off():
    bench = parked(armed=True).step(armed=False, muted={px4.VehicleStatus}).ask(Action.TAKE_OFF)
    assert bench.step(muted=set()).shows == (Phase.ENGAGING, "")


def test_both_topics_must_show_the_arming():
    assert arming().step(armed=True, muted={px4.VehicleStatus}).shows == (Phase.ARMING, "")
    assert arming().step(armed=True, muted={px4.VehicleControlMode}).shows == (Phase.ARMING, "")


def test_engage_takes_a_flying_vehicle_without_the_readiness_or_the_take_off_charge():
    bench = piloted(unreadiness=None, charge=0.2).run(1).ask(Action.ENGAGE).step()
    assert bench.shows == (Phase.ENGAGING, "") and bench.commands == [OFFBOARD]
    state = bench.step(mode=NavState.OFFBOARD).state
    assert (state.phase, state.start_ns, state.start_climb_m) == (Phase.FLYING, bench.now_ns, 0)
    assert bench.ask(Action.ENGAGE).step().state.start_ns == state.start_ns and bench.state.reason == ""


def test_a_rival_refuses_or_ends_an_engagement():
    rival = link(other_writer="/demo")
    bench = piloted(link=rival).ask(Action.ENGAGE)
    assert bench.shows == (Phase.PILOT, f"engage refused: {RIVAL}") and not bench.sent
    assert piloted().ask(Action.ENGAGE).step(link=rival).shows == (Phase.PILOT, f"engage abandoned: {RIVAL}")


def test_an_engagement_never_arms():
    bench = piloted().run(1).ask(Action.ENGAGE).step(mode=NavState.OFFBOARD, armed=False)
    assert bench.shows == (Phase.DISARMED, "PX4 disarmed") and not bench.commands


def test_engage_waits_for_the_status_when_only_the_control_mode_has_left_offboard():
    bench = flying().run(1).step(mode=NavState.POSITION, muted={px4.VehicleStatus}).ask(Action.ENGAGE)
    assert not bench.run(0.3).sent and bench.state.phase == Phase.ENGAGING


def test_the_battery_is_passed_on_as_px4_tells_it():
    assert math.isnan(parked(muted=OPTIONAL).state.battery_remaining)
    for charge, voltage_v, shown in [(0, 0.5, 0), (1, 16, 1), (1.1, 16, math.nan), (0.5, 0, math.nan)]:
        state = Bench(charge=charge, voltage_v=voltage_v).step().state
        assert state.battery_remaining == pytest.approx(shown, nan_ok=True)


def test_a_fresh_pack_clears_the_reserve_only_when_disarmed():
    assert parked(charge=0.1).ask(Action.TAKE_OFF, charge=1.0).shows == (Phase.ENGAGING, "")
    assert "reserve" in piloted(charge=0.1).ask(Action.ENGAGE, charge=1.0).state.reason
