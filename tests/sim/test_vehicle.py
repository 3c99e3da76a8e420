import math
from collections import Counter

import numpy as np
import pytest
from px4_rig import CONFIG, START_NS, STEP_NS, WALL_OFFSET_NS

from uav_planner.core import px4_messages as px4
from uav_planner.core.energy import motion_power_w
from uav_planner.core.frames import rotation_matrix, yaw_matrix, yaw_of
from uav_planner.core.stage import Inputs
from uav_planner.core.units import GRAVITY_M_S2, to_ns
from uav_planner.px4.ned import swap_world
from uav_planner.px4.protocol import Ack, Command, NavState
from uav_planner.sim.vehicle import SimulatedVehicle

NAN = (math.nan,) * 3
HEARTBEAT = px4.OffboardControlMode(0, True, True, True)


def setpoint(position=NAN, velocity=NAN, acceleration=NAN, yaw=math.nan):
    vectors = (np.array(vector, dtype=float) for vector in (position, velocity, acceleration, NAN))
    return px4.TrajectorySetpoint(0, *vectors, yaw, math.nan)


def command(number, *parameters, system=1):
    return px4.VehicleCommand(0, number, *(*parameters, 0.0, 0.0, 0.0)[:3], system, 1, 1, 191, True)


class Bench:
    """A vehicle 10 m up, or parked, facing north."""

    def __init__(self, airborne=True, **sim):
        config = CONFIG.overlaid({"sim": sim})
        self.vehicle = SimulatedVehicle(config, np.array([0.0, 0.0, 10.0]), math.pi / 2, airborne=airborne)
        self.now_ns, self.heard = START_NS, []

    def run(self, duration_s, *messages, step_ns=STEP_NS):
        self.heard = []
        for _ in range(to_ns(duration_s) // step_ns):
            self.heard += self.vehicle.step(self.now_ns, Inputs.of(*messages), WALL_OFFSET_NS)
            self.now_ns += step_ns
        return self.vehicle

    def heard_of(self, kind):
        return [message for message in self.heard if isinstance(message, kind)]

    def answer(self, order, *alongside):
        self.run(0.01, order, *alongside)
        self.run(0.03, *alongside)
        return [ack.result for ack in self.heard_of(px4.VehicleCommandAck)]


def test_topics_come_at_px4s_rates_on_the_wall_clock():
    bench = Bench(airborne=False)
    bench.run(10, HEARTBEAT)
    assert Counter(type(message).__name__ for message in bench.heard) == {
        "VehicleOdometry": 1000,
        "VehicleLocalPosition": 500,
        "VehicleStatus": 20,
        "VehicleControlMode": 20,
        "VehicleLandDetected": 10,
        "BatteryStatus": 10,
    }
    assert 1000 * bench.heard[0].timestamp == START_NS + WALL_OFFSET_NS - to_ns(CONFIG.sim.link_latency_s)


def test_noise_is_as_configured_and_seeded():
    bench, again = Bench(airborne=False), Bench(airborne=False)
    bench.run(20), again.run(20)
    odometry = bench.heard_of(px4.VehicleOdometry)
    positions = np.array([message.position for message in odometry])
    assert positions.mean(axis=0) == pytest.approx([0, 0, -0.25], abs=0.002)
    assert positions.std(axis=0) == pytest.approx([0.02] * 3, rel=0.06)
    assert np.std([math.degrees(yaw_of(message.q)) for message in odometry]) == pytest.approx(0.5, rel=0.06)
    assert np.array_equal(positions, [message.position for message in again.heard_of(px4.VehicleOdometry)])


def test_drift_grows_with_distance():
    bench = Bench(drift_share=0.02, position_noise_m=0)
    truth_m = bench.run(10, HEARTBEAT, setpoint(velocity=(2, 0, 0))).position_m
    estimate_m = swap_world(bench.heard_of(px4.VehicleOdometry)[-1].position)
    assert math.dist(estimate_m, truth_m) == pytest.approx(0.02 * truth_m[1], rel=0.05)


def test_a_setpoint_is_ned_and_is_flown_until_the_next():
    bench = Bench()
    bench.run(0.1, HEARTBEAT, setpoint(position=(3, -2, -12), yaw=math.pi / 2))
    vehicle = bench.run(15, HEARTBEAT)
    assert vehicle.position_m == pytest.approx([-2, 3, 12], abs=0.04)
    assert yaw_of(vehicle.orientation_wxyz) == pytest.approx(0, abs=0.02)


def test_irregular_steps_fly_the_same_flight():
    orders = (HEARTBEAT, setpoint(position=(3, 0, -10)))
    steady, ragged = Bench(), Bench()
    steady.run(1.85, *orders), ragged.run(1.85, *orders, step_ns=to_ns(0.037))
    assert steady.run(0.01).position_m == pytest.approx(ragged.run(0.01).position_m, abs=0.02)


def test_nan_is_uncontrolled_and_zero_is_a_command():
    climbing = Bench().run(5, HEARTBEAT, setpoint(velocity=(0, 0, -1)))
    assert climbing.velocity_m_s[2] == pytest.approx(1, abs=0.03)
    levelled = Bench().run(10, HEARTBEAT, setpoint(position=(0, 0, -10), velocity=(0, 0, -1)))
    assert levelled.position_m[2] == pytest.approx(11, abs=0.04)


def test_an_unusable_setpoint_becomes_a_stop():
    bench = Bench()
    bench.run(3, HEARTBEAT, setpoint(velocity=(2, 0, 0)))
    assert bench.run(5, HEARTBEAT, setpoint(position=(5, math.nan, -10))).velocity_m_s == pytest.approx(
        0, abs=0.1
    )


def test_limits_on_descent_and_tilt():
    sinking = Bench().run(4, HEARTBEAT, setpoint(velocity=(0, 0, 5)))
    assert sinking.velocity_m_s[2] == pytest.approx(-1.5, abs=0.06)
    dashing = Bench().run(0.7, HEARTBEAT, setpoint(velocity=(12, 0, 0)))
    assert math.degrees(math.acos(rotation_matrix(dashing.orientation_wxyz)[2, 2])) == pytest.approx(
        45, abs=1.5
    )


def test_it_leans_into_the_wind_by_the_angle_of_the_drag():
    bench = Bench(attitude_noise_deg=0, position_noise_m=0, velocity_noise_m_s=0)
    bench.vehicle.wind_m_s = np.array([5.0, 0.0, 0.0])
    up = rotation_matrix(bench.run(30, HEARTBEAT, setpoint(position=(0, 0, -10))).orientation_wxyz)[:, 2]
    assert up[:2] / up[2] == pytest.approx([-0.15 * 5 / GRAVITY_M_S2, 0], abs=1e-3)


def test_a_forced_disarm_is_a_fall():
    bench = Bench(drag_per_s=0)
    assert bench.answer(command(Command.ARM_DISARM, 0.0)) == [Ack.TEMPORARILY_REJECTED]
    assert bench.answer(command(Command.ARM_DISARM, 0.0, 21196.0)) == [Ack.ACCEPTED]
    vehicle = bench.run(2)
    assert vehicle.on_ground
    assert vehicle.touchdown_speed_m_s == pytest.approx(math.sqrt(2 * GRAVITY_M_S2 * 9.75), rel=0.01)


def test_arming_rules_and_acks():
    bench, arm = Bench(airborne=False), command(Command.ARM_DISARM, 1.0)
    assert bench.answer(command(Command.SET_MODE, 1.0, 6.0, system=2)) == []
    assert bench.answer(command(999)) == [Ack.UNSUPPORTED]
    assert bench.answer(command(Command.SET_MODE, 1.0, 6.0)) == [Ack.ACCEPTED]
    assert bench.answer(arm) == [Ack.TEMPORARILY_REJECTED]
    assert bench.answer(arm, HEARTBEAT) == [Ack.ACCEPTED]
    vehicle = bench.run(9.5, HEARTBEAT, setpoint(velocity=(0, 0, 0)))
    assert vehicle.armed and vehicle.on_ground
    assert not bench.run(1, HEARTBEAT).armed


def test_offboard_loss_lands_and_disarms():
    bench = Bench()
    assert not bench.run(1).in_offboard
    assert bench.run(0.1, HEARTBEAT).in_offboard
    assert bench.run(0.48).in_offboard and not bench.run(0.14).in_offboard
    assert bench.run(4).velocity_m_s == pytest.approx([0, 0, -0.7], abs=0.06)
    status = bench.heard_of(px4.VehicleStatus)[-1]
    assert (status.nav_state, status.failsafe) == (NavState.LAND, True)
    assert not bench.vehicle.pilot_selects(NavState.OFFBOARD)
    assert not bench.run(17).armed
    assert bench.vehicle.touchdown_speed_m_s == pytest.approx(0.7, abs=0.05)


def test_a_heartbeat_undoes_the_failsafe_unless_its_stamp_is_old():
    bench = Bench()
    old = px4.OffboardControlMode((START_NS + WALL_OFFSET_NS) // 1000, True, False, False)
    assert not bench.run(1.5, old).in_offboard
    assert bench.run(0.1, HEARTBEAT).in_offboard


def test_position_mode_brakes_unless_setpoints_leak_into_it():
    bench, onward = Bench(), setpoint(velocity=(3, 0, 0))
    bench.run(4, HEARTBEAT, onward).pilot_selects(NavState.POSITION)
    assert bench.run(5).velocity_m_s == pytest.approx(0, abs=0.1)
    assert bench.run(2, onward).velocity_m_s[1] > 2


def test_a_reset_moves_the_estimate_and_the_held_setpoint_but_not_a_streamed_one():
    bench, here = Bench(position_noise_m=0), setpoint(position=(1, 2, -10), yaw=0.0)
    truth_m = bench.run(15, HEARTBEAT, here).position_m
    assert bench.heard_of(px4.VehicleOdometry)[-1].reset_counter == 255
    bench.run(0.1, HEARTBEAT).reset_estimator(np.array([2.0, 0.0, 0.0]), math.radians(30))
    assert bench.run(3, HEARTBEAT).position_m == pytest.approx(truth_m, abs=0.03)
    odometry = bench.heard_of(px4.VehicleOdometry)[-1]
    assert odometry.reset_counter == 0
    expected_m = yaw_matrix(math.radians(30)) @ truth_m + [2, 0, 0]
    assert swap_world(odometry.position) == pytest.approx(expected_m, abs=0.03)
    assert yaw_of(odometry.q) == pytest.approx(-math.radians(30), abs=0.04)
    assert math.dist(bench.run(3, HEARTBEAT, here).position_m, truth_m) > 1


def test_the_battery_drains_at_the_power_of_a_hover():
    bench = Bench()
    bench.vehicle.set_battery(0.13)
    bench.run(30.01, HEARTBEAT)
    hover_w = motion_power_w(CONFIG.energy, CONFIG.sim.mass_kg, np.zeros(3), np.zeros(3))
    battery = bench.heard_of(px4.BatteryStatus)[-1]
    assert 0.13 - battery.remaining == pytest.approx(hover_w * 30 / 3600 / CONFIG.energy.battery_wh, rel=0.03)
    assert battery.warning == 1


def with_parameters(tmp_path, gps=True, **values):
    path = tmp_path / "mine.params"
    path.write_text("".join(f"1\t1\t{name}\t{value}\t6\n" for name, value in values.items()))
    return Bench(gps=gps, px4_parameters=str(path))


@pytest.mark.parametrize(
    ("action", "gps", "mode", "climb_m_s"),
    [
        (0, False, NavState.POSITION, 0.0),
        (5, True, NavState.HOLD, 0.0),
        (3, True, NavState.RETURN, 3.0),
        (5, False, NavState.LAND, -0.7),
        (3, False, NavState.LAND, -0.7),
    ],
)
def test_the_offboard_loss_action_is_the_files_and_needs_gps_to_hold(tmp_path, action, gps, mode, climb_m_s):
    bench = with_parameters(tmp_path, gps, COM_OBL_RC_ACT=action, COM_OF_LOSS_T=2)
    bench.run(0.1, HEARTBEAT)
    assert bench.run(1.9).in_offboard
    assert bench.run(6).velocity_m_s[2] == pytest.approx(climb_m_s, abs=0.1)
    assert bench.heard_of(px4.VehicleStatus)[-1].nav_state == mode
    assert bench.vehicle.pilot_selects(NavState.HOLD) == gps


@pytest.mark.parametrize(
    ("parameters", "mode"), [("ours", NavState.LAND), ("px4-defaults", NavState.OFFBOARD)]
)
def test_a_critical_battery_lands_only_with_our_parameters(parameters, mode):
    bench = Bench(px4_parameters=parameters)
    bench.run(0.1, HEARTBEAT).set_battery(0.06)
    bench.run(1, HEARTBEAT)
    assert bench.heard_of(px4.VehicleStatus)[-1].nav_state == mode
    bench.vehicle.pilot_selects(NavState.POSITION)
    bench.run(1)
    assert not bench.heard_of(px4.VehicleStatus)[-1].failsafe
