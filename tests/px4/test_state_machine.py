import itertools
import math
import subprocess
import sys

import numpy as np
import pytest
from px4_rig import CONFIG, Rig, altered, cruising, thinned, without

from uav_planner.core import px4_messages as px4
from uav_planner.core.messages import Action, Phase
from uav_planner.core.stage import Inputs
from uav_planner.px4.bridge import Px4Bridge
from uav_planner.px4.commands import ATTEMPTS
from uav_planner.px4.protocol import Command, NavState

OPTIONAL_TOPICS = (px4.VehicleLandDetected, px4.VehicleCommandAck, px4.BatteryStatus, px4.VehicleControlMode)
UNUSABLE = [
    altered(px4.VehicleLocalPosition, xy_valid=False),
    altered(px4.VehicleOdometry, position=np.full(3, math.nan)),
]


def parked(**options):
    return Rig(airborne=False, **options).run(0.1)


def piloted():
    rig = Rig()
    rig.vehicle.pilot_selects(NavState.POSITION)
    return rig.run(1.2).forget()


def disturb(rig, link, duration_s):
    usual, rig.down = rig.down, lambda message: link(usual(message))
    rig.run(duration_s).down = usual
    return rig


def in_bursts(rig, duration_s):
    """All telemetry is held back, and handed over twice a second."""
    for _ in range(round(duration_s / 0.5)):
        held = []
        rig.down = held.append
        rig.run(0.5).inbox += held
    return rig


def stick_arms(rig, armed):
    rig._uplink.append(px4.VehicleCommand(0, Command.ARM_DISARM, float(armed), 0.0, 0.0, 1, 1, 1, 1, True))
    return rig


def arm_commands(rig):
    return [sent for sent in rig.sent_of(px4.VehicleCommand) if sent.command == Command.ARM_DISARM]


def phases(rig):
    return [phase for phase, _ in itertools.groupby(state.phase for state in rig.states)]


def test_the_bridge_imports_no_numba():
    code = "import sys, uav_planner.px4.bridge; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_with_nothing_heard_it_sends_px4_nothing_and_says_why():
    (state,) = Px4Bridge(CONFIG).step(10**9, Inputs())
    assert (state.phase, state.pose_valid, state.start_ns) == (Phase.NO_LINK, False, 0)
    assert "vehicle_status" in state.reason


def test_unasked_it_sends_only_the_heartbeat():
    rig = parked().run(3)
    assert {type(message) for message in rig.sent} == {px4.OffboardControlMode}
    assert (rig.state.phase, rig.state.reason) == (Phase.DISARMED, "")
    assert rig.state.reference_position_m == pytest.approx(rig.state.position_m)


@pytest.mark.parametrize("missing", [(), OPTIONAL_TOPICS])
@pytest.mark.parametrize(("asked_m", "climb_m"), [(0.0, 1.5), (math.nan, 1.5), (0.3, 0.3), (3.0, 3.0)])
def test_take_off_and_landing(missing, asked_m, climb_m):
    rig = Rig(airborne=False)
    rig.down = without(*missing)
    rig.run(0.1).forget().ask(Action.TAKE_OFF, asked_m)
    start = rig.run_until(Phase.TAKING_OFF, 3).state
    assert start.start_ns == start.reference_ns and start.start_climb_m == climb_m
    assert start.start_position_m == pytest.approx([1, 2, 0.25 + climb_m], abs=0.07)
    assert rig.run_until(Phase.FLYING, 12).vehicle.position_m == pytest.approx(
        start.start_position_m, abs=0.1
    )
    assert rig.errors_m().max() < 0.12

    rig.ask(Action.LAND)
    assert rig.run_until(Phase.DISARMED, 15).state.reason == ""
    assert phases(rig) == [*map(Phase, (3, 4, 5, 6, 7)), Phase.DISARMED]
    assert rig.vehicle.on_ground and not rig.vehicle.armed
    assert np.diff(np.array(rig.truth_m)[:, 2]).min() / 0.02 > -0.7
    assert [(sent.command, sent.param1, sent.param2) for sent in rig.sent_of(px4.VehicleCommand)][:3] == [
        (Command.SET_MODE, 1, 6),
        (Command.ARM_DISARM, 1, 0),
        (Command.ARM_DISARM, 0, 0),
    ]
    rig.ask(Action.TAKE_OFF)
    assert rig.run_until(Phase.FLYING, 12).vehicle.position_m[2] == pytest.approx(1.75, abs=0.15)


def test_a_second_of_heartbeat_comes_before_the_switch():
    rig = parked()
    rig.ask(Action.TAKE_OFF)
    kinds = [type(message) for message in rig.run(2).sent]
    assert kinds[:50] == [px4.OffboardControlMode] * 50
    assert all(message.timestamp == 0 for message in rig.sent)


@pytest.mark.parametrize(
    ("climb_m", "why"), [(4.0, "geofence"), (math.inf, "geofence"), (-1.0, "at least"), (0.1, "at least")]
)
def test_a_bad_climb_is_refused(climb_m, why):
    rig = parked()
    rig.ask(Action.TAKE_OFF, climb_m)
    assert why in rig.run(2).state.reason
    assert not rig.sent_of(px4.VehicleCommand)


@pytest.mark.parametrize(
    ("link", "why"),
    [
        (without(px4.VehicleStatus), "px4_msgs"),
        (without(px4.VehicleOdometry), "vehicle_odometry"),
        (thinned(50), "odometry is late"),
        (altered(px4.VehicleLocalPosition, xy_valid=False), "not valid"),
        (altered(px4.VehicleOdometry, pose_frame=0), "no usable pose"),
        (altered(px4.BatteryStatus, remaining=0.1), "battery"),
        (altered(px4.VehicleStatus, failsafe=True), "failsafe"),
    ],
)
def test_it_does_not_start_on_bad_telemetry(link, why):
    rig = Rig(airborne=False)
    rig.down = link
    rig.run(0.1).ask(Action.TAKE_OFF)
    assert why in rig.run(4).state.reason
    assert not rig.sent_of(px4.VehicleCommand)


def test_lost_commands_are_sent_again():
    rig, count = parked(), itertools.count()
    rig.up = lambda sent: None if isinstance(sent, px4.VehicleCommand) and next(count) % 3 < 2 else sent
    rig.ask(Action.TAKE_OFF)
    assert rig.run_until(Phase.FLYING, 15).vehicle.armed


@pytest.mark.parametrize(
    ("link", "why"),
    [
        (without(px4.VehicleCommand), "did not enter Offboard in 5 attempts: it did not answer"),
        (without(px4.OffboardControlMode), "'temporarily rejected'; its pre-flight checks fail"),
    ],
)
def test_commands_that_never_work_end_with_a_reason(link, why):
    rig = parked()
    rig.up = link
    rig.ask(Action.TAKE_OFF)
    assert why in rig.run(10).state.reason
    assert rig.state.phase == Phase.DISARMED
    assert ATTEMPTS <= len(rig.sent_of(px4.VehicleCommand)) <= ATTEMPTS + 1


@pytest.mark.parametrize("action", [Action.HOLD, Action.LAND])
@pytest.mark.parametrize("phase", [Phase.ENGAGING, Phase.ARMING, Phase.TAKING_OFF])
def test_a_take_off_called_off_on_the_ground_ends_disarmed(phase, action):
    rig = parked()
    rig.ask(Action.TAKE_OFF)
    rig.run_until(phase, 3).ask(action)
    assert not rig.run(2).vehicle.armed
    assert rig.run(3).state.phase == Phase.DISARMED
    assert max(height for _, _, height in rig.truth_m) == 0.25


def test_a_vehicle_that_does_not_lift_is_disarmed():
    rig = parked()
    rig.up = altered(px4.TrajectorySetpoint, position=np.array([2.0, 1.0, 0.0]))
    rig.down = without(px4.VehicleLandDetected)
    rig.ask(Action.TAKE_OFF)
    rig.run(1.5).run_until(Phase.DISARMED, 12)
    assert "did not leave the ground" in rig.state.reason


@pytest.mark.parametrize("missing", [(), OPTIONAL_TOPICS])
def test_arming_in_offboard_by_stick_is_no_take_off(missing):
    rig = Rig(airborne=False)
    rig.down = without(*missing)
    rig.run(1).vehicle.pilot_selects(NavState.OFFBOARD)
    assert stick_arms(rig, True).run(5).state.phase == Phase.PILOT
    assert not rig.sent_of(px4.TrajectorySetpoint)


def test_hold_breaks_off_a_climb_and_a_descent():
    rig = parked()
    rig.ask(Action.TAKE_OFF, 3.5)
    rig.run(6.5).ask(Action.HOLD)
    assert rig.run(2).state.phase == Phase.FLYING
    height_m = rig.vehicle.position_m[2]
    assert 1.5 < height_m < 2.5
    rig.ask(Action.LAND)
    rig.run(1.5).ask(Action.HOLD)
    assert rig.run(3).state.phase == Phase.FLYING
    assert rig.vehicle.position_m[2] == pytest.approx(height_m - 0.75, abs=0.15)
    assert rig.speed_m_s < 0.06


def test_hold_stops_even_if_trajectories_keep_coming():
    rig = cruising()
    rig.ask(Action.HOLD)
    assert min(np.linalg.norm(state.reference_velocity_m_s) for state in rig.run(1.4).states) < 0.05


@pytest.mark.parametrize("battery", [False, True])
def test_landing_from_speed_brakes_first_and_comes_straight_down(battery):
    rig = cruising()
    rig.vehicle.set_battery(0.12) if battery else rig.ask(Action.LAND)
    rig.run_until(Phase.LANDING, 1.1).run_until(Phase.DISARMED, 12)
    path_m = np.array(rig.truth_m)
    assert np.ptp(path_m[path_m[:, 2] < 1.9, :2], axis=0).max() < 0.08
    assert rig.vehicle.touchdown_speed_m_s < 0.7
    assert ("battery" in rig.state.reason) == battery


def test_a_low_battery_landing_cannot_be_held_off():
    rig = Rig()
    rig.vehicle.set_battery(0.1)
    rig.run(0.5).vehicle.set_battery(0.2)
    rig.run(1).ask(Action.HOLD)
    assert "hold refused" in rig.run(0.1).state.reason
    assert rig.state.phase == Phase.LANDING


def test_an_unknown_charge_is_not_a_low_one():
    rig = Rig()
    rig.down = altered(px4.BatteryStatus, remaining=-1.0)
    assert rig.run(2).state.phase == Phase.FLYING
    assert math.isnan(rig.state.battery_remaining)


def test_a_landing_finishes_without_a_pose():
    rig = Rig().run(1)
    rig.down = without(px4.VehicleOdometry, px4.VehicleLocalPosition, *OPTIONAL_TOPICS)
    rig.run(1).ask(Action.LAND)
    assert rig.run_until(Phase.DISARMED, 15).vehicle.touchdown_speed_m_s < 0.7


@pytest.mark.parametrize("mode", [NavState.POSITION, NavState.RETURN, NavState.LAND])
@pytest.mark.parametrize("missing", [(), (px4.VehicleControlMode,)])
def test_no_setpoint_follows_the_first_message_that_shows_another_mode(mode, missing):
    rig = cruising()
    shown = []

    def watch(message):
        left = getattr(message, "nav_state", NavState.OFFBOARD) != NavState.OFFBOARD
        left = left or not getattr(message, "flag_control_offboard_enabled", True)
        if left and not isinstance(message, missing) and not shown:
            shown.append(rig.forget())
        return without(*missing)(message)

    rig.down = watch
    rig.vehicle.pilot_selects(mode)
    rig.run(3)
    assert shown and phases(rig) == [Phase.PILOT]
    assert {type(message) for message in rig.sent} == {px4.OffboardControlMode}
    assert "changed the mode" in rig.state.reason


def test_switching_back_in_motion_brakes_and_holds():
    rig = cruising()
    rig.source, first_ns = None, rig.state.start_ns
    rig.vehicle.pilot_selects(NavState.POSITION)
    assert rig.run(0.3).vehicle.pilot_selects(NavState.OFFBOARD)
    state = rig.run_until(Phase.FLYING, 0.3).state
    assert state.start_ns > first_ns and np.linalg.norm(state.reference_velocity_m_s) > 1.5
    rig.forget().run(4)
    assert rig.errors_m().max() < 0.2
    assert math.dist(rig.vehicle.position_m, state.start_position_m) < 0.04


def test_engage_takes_a_flying_vehicle_and_no_other():
    rig = piloted()
    rig.ask(Action.TAKE_OFF)
    assert "already under way" in rig.run(0.1).state.reason
    rig.ask(Action.LAND)
    assert "not in control" in rig.run(0.1).state.reason
    rig.ask(Action.ENGAGE)
    assert rig.run_until(Phase.FLYING, 1).state.start_climb_m == 0
    assert rig.vehicle.in_offboard

    rig = parked()
    rig.ask(Action.ENGAGE)
    assert "on the ground" in rig.run(2).state.reason


def test_the_pilots_switch_ends_the_retries():
    rig = piloted()
    rig.up = without(px4.VehicleCommand)
    rig.ask(Action.ENGAGE)
    rig.run(0.1).vehicle.pilot_selects(NavState.HOLD)
    assert rig.run(3).state.phase == Phase.PILOT
    assert len(rig.sent_of(px4.VehicleCommand)) == 1


@pytest.mark.parametrize("link", [lambda _: None, *UNUSABLE])
def test_when_it_cannot_hold_the_vehicle_the_heartbeat_stops_and_px4_lands(link):
    rig = Rig().run(1)
    rig.down = link
    assert not rig.run(1).forget().run(1).sent_of(px4.OffboardControlMode)
    assert not rig.forget().run(10).sent
    assert rig.state.reason and not rig.state.pose_valid
    assert rig.vehicle.on_ground and not rig.vehicle.armed


@pytest.mark.parametrize("gap_s", [0.7, 1.1, 1.4, 2.5])
def test_a_link_that_returns_does_not_undo_px4s_failsafe(gap_s):
    rig = Rig(position_m=(0, 0, 3.5)).run(1)
    rig.down = rig.up = lambda _: None
    rig.run(gap_s).forget()
    rig.down = rig.up = lambda message: message
    assert not any(rig.run(0.02).vehicle.in_offboard for _ in range(100))
    assert len(rig.sent_of(px4.TrajectorySetpoint)) <= 1  # Before anything is heard.
    assert rig.state.phase == Phase.PILOT
    assert "failsafe" in rig.state.reason


def test_a_short_break_in_the_link_changes_nothing():
    rig = Rig().run(1).forget()
    rig.down = rig.up = lambda _: None
    rig.run(0.4)
    rig.down = rig.up = lambda message: message
    assert phases(rig.run(2)) == [Phase.FLYING]


def test_odometry_in_bursts_is_a_stop():
    rig = cruising()
    rig.down = thinned(50)
    rig.run(3).forget().run(2)
    assert not any(state.pose_valid for state in rig.states)
    assert rig.speed_m_s < 0.1


def test_a_link_that_delivers_in_bursts_starts_nothing_and_stops_a_flight():
    rig = in_bursts(Rig(airborne=False), 1)
    for _ in range(6):
        rig.ask(Action.TAKE_OFF)
        assert "odometry" in in_bursts(rig, 0.5).state.reason
    assert not rig.sent_of(px4.VehicleCommand)

    rig = in_bursts(cruising(), 4)
    assert rig.speed_m_s < 0.15 and phases(rig) == [Phase.FLYING]


@pytest.mark.parametrize("restarted", [False, True])
@pytest.mark.parametrize("gap_s", [0.46, 0.7, 3.0])
def test_a_bridge_that_thaws_or_restarts_leaves_px4s_landing_alone(gap_s, restarted):
    rig = cruising(position_m=(0, 0, 3.5))
    rig.frozen = True
    rig.run(gap_s).ask(Action.ENGAGE)
    if restarted:
        rig.bridge, rig.inbox = Px4Bridge(CONFIG), []
    rig.frozen = False
    assert not rig.forget().run(2).sent
    assert rig.run_until(Phase.DISARMED, 10).vehicle.on_ground


def test_a_link_that_returns_before_the_bridge_misses_it_still_ends_in_px4s_landing():
    rig = Rig().run(1)
    rig.up = lambda _: None
    while rig.run(0.02).vehicle.in_offboard:
        rig.down = without(px4.VehicleStatus, px4.VehicleControlMode)
    rig.up = lambda message: message
    assert rig.run(0.1).vehicle.in_offboard
    rig.down = lambda message: message
    assert rig.run_until(Phase.PILOT, 0.5).run_until(Phase.DISARMED, 10).vehicle.on_ground


def test_a_flight_without_gps_from_a_spot_far_from_px4s_origin():
    config = CONFIG.overlaid({"sim": {"gps": False}, "px4": {"origin": "takeoff"}})
    rig = Rig(airborne=False, config=config, position_m=(300.0, -200.0, 0.0)).run(0.1)
    rig.ask(Action.TAKE_OFF)
    assert rig.run_until(Phase.FLYING, 12).state.position_m == pytest.approx([0, 0, 1.5], abs=0.12)
    assert rig.vehicle.position_m == pytest.approx([300, -200, 1.75], abs=0.12)
    assert not rig.vehicle.pilot_selects(NavState.HOLD)
    rig.up = rig.down = lambda _: None
    assert not rig.run(8).vehicle.armed and rig.vehicle.touchdown_speed_m_s < 0.8


@pytest.mark.parametrize("link", UNUSABLE)
@pytest.mark.parametrize("duration_s", [0.02, 0.2])
def test_a_briefly_unusable_pose_interrupts_neither_take_off_nor_landing(link, duration_s):
    rig = parked()
    rig.ask(Action.TAKE_OFF)
    start_ns = rig.run_until(Phase.TAKING_OFF, 3).forget().state.start_ns
    disturb(rig.run(1), link, duration_s).run_until(Phase.FLYING, 12).ask(Action.LAND)
    disturb(rig.run(1.5), link, duration_s).run_until(Phase.DISARMED, 10)
    assert phases(rig) == [Phase.TAKING_OFF, Phase.FLYING, Phase.LANDING, Phase.DISARMED]
    assert {state.start_ns for state in rig.states} == {start_ns}


@pytest.mark.parametrize("link", UNUSABLE)
def test_a_briefly_unusable_pose_keeps_the_verified_stop(link):
    rig = cruising()
    rig.source, verified = None, rig.trajectory
    assert not disturb(rig.run(0.02), link, 0.2).state.pose_valid
    assert phases(rig.run(2)) == [Phase.FLYING]
    assert rig.state.reference_position_m == pytest.approx(verified.position_m[-1])


def test_an_estimate_that_is_mostly_unusable_is_given_up():
    rig = Rig().run(1).forget()
    for _ in range(3):
        disturb(rig, UNUSABLE[0], 0.2).run(0.04)
    assert phases(rig) == [Phase.FLYING, Phase.PILOT]


@pytest.mark.parametrize("link", UNUSABLE)
def test_control_given_up_is_left_to_px4_until_the_pilot_switches_back(link):
    rig = Rig(position_m=(0, 0, 3.5)).run(1)
    first_ns = rig.state.start_ns
    disturb(rig, link, 0.4).forget().run(2)
    assert phases(rig) == [Phase.PILOT] and "control released" in rig.state.reason
    assert not rig.sent and not rig.vehicle.in_offboard
    rig.vehicle.pilot_selects(NavState.POSITION)
    assert rig.run(1).vehicle.pilot_selects(NavState.OFFBOARD)
    assert rig.run_until(Phase.FLYING, 0.5).state.start_ns > first_ns


def test_engage_takes_back_control_that_was_given_up():
    rig = Rig().run(1)
    first_ns = rig.state.start_ns
    assert disturb(rig, UNUSABLE[0], 0.4).run(0.1).state.phase == Phase.PILOT
    rig.ask(Action.ENGAGE)
    assert rig.run_until(Phase.FLYING, 0.1).state.start_ns > first_ns
    assert rig.run(2).vehicle.in_offboard


def test_a_status_that_returns_in_offboard_is_no_switch():
    rig = Rig().run(1)
    rig.down = without(px4.VehicleStatus)
    rig.run_until(Phase.NO_LINK, 2).forget().down = lambda message: message
    assert "ENGAGE" in rig.run_until(Phase.PILOT, 0.6).state.reason
    assert not rig.run(2).sent and not rig.vehicle.in_offboard


def test_px4_ending_its_own_failsafe_gives_nothing_back():
    rig = Rig().run(1)
    disturb(rig, altered(px4.VehicleStatus, nav_state=NavState.LAND, failsafe=True), 0.5).forget().run(2)
    assert phases(rig) == [Phase.PILOT] and not rig.sent and not rig.vehicle.in_offboard


@pytest.mark.parametrize(("missing", "stall_s"), [(OPTIONAL_TOPICS, 0.04), (OPTIONAL_TOPICS, 0.4), ((), 2.5)])
def test_a_descent_that_falters_in_the_air_can_be_held(missing, stall_s):
    rig = Rig(position_m=(0, 0, 3.8))
    rig.down = without(*missing)
    rig.run(1).ask(Action.LAND)
    hovering = altered(px4.VehicleOdometry, velocity=np.zeros(3))
    disturb(rig.run(1.5), hovering, stall_s).ask(Action.HOLD)
    assert disturb(rig, hovering, 0.02).state.phase == Phase.FLYING
    assert not arm_commands(rig)


@pytest.mark.parametrize("blip_s", [0.0, 0.1])
def test_hold_is_refused_on_the_ground(blip_s):
    rig = Rig(position_m=(0, 0, 1))
    rig.down = without(*OPTIONAL_TOPICS)
    rig.run(1).ask(Action.LAND)
    assert rig.run(2).vehicle.on_ground
    disturb(rig.run(0.6), UNUSABLE[1], blip_s).ask(Action.HOLD)
    assert "touched down" in rig.run(0.02).state.reason


def test_a_landing_that_px4_does_not_detect_is_reported():
    rig = Rig(position_m=(0, 0, 1))
    held_m, none = np.array([0.0, 0.0, -1.0]), np.zeros(3)
    rig.up = altered(px4.TrajectorySetpoint, position=held_m, velocity=none, acceleration=none)
    rig.run(1).ask(Action.LAND)
    assert "detects no landing" in rig.run(5.5).state.reason
    assert not arm_commands(rig)


@pytest.mark.parametrize("missing", [(), OPTIONAL_TOPICS])
@pytest.mark.parametrize("after_s", [0.02, 0.04, 0.1, 0.3, 0.62])
def test_a_pilot_who_disarms_during_the_start_is_not_overruled(missing, after_s):
    rig = Rig(airborne=False)
    rig.down = without(*missing)
    assert stick_arms(rig.run(1), True).run(1).state.phase == Phase.PILOT
    lost = itertools.count()
    rig.up = lambda sent: None if isinstance(sent, px4.VehicleCommand) and next(lost) == 0 else sent
    rig.ask(Action.TAKE_OFF)
    stick_arms(rig.run(after_s), False).run(4)
    assert (rig.state.phase, rig.state.reason) == (Phase.DISARMED, "PX4 disarmed")
    assert not rig.vehicle.armed and not arm_commands(rig)


def test_an_armed_vehicle_takes_off_with_no_arm_command():
    rig = stick_arms(parked().run(1), True).run(1)
    rig.ask(Action.TAKE_OFF)
    assert rig.run_until(Phase.FLYING, 12).state.start_climb_m == 1.5
    assert not arm_commands(rig)
