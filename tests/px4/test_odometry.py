import math
from dataclasses import replace

import numpy as np
import pytest
from px4_rig import CONFIG, Pilotage, Rig, altered, cruising, slalom, thinned, without

from uav_planner.core.frames import wrap_angle, yaw_matrix, yaw_of
from uav_planner.core.messages import Action, Phase
from uav_planner.core.px4_messages import VehicleLocalPosition, VehicleOdometry
from uav_planner.core.units import to_ns
from uav_planner.px4.bridge import Px4Bridge
from uav_planner.px4.clock import QUICKEST_DELIVERY_NS, Px4Clock

SHIFT_M, TURN_RAD = np.array([1.2, -1.5, 0.56]), math.radians(30)


def odometry_at(wall_s, sampled_before_s=0.0):
    sent_us, sampled_us = round(wall_s * 1e6), round((wall_s - sampled_before_s) * 1e6)
    none = np.zeros(3)
    return VehicleOdometry(sent_us, sampled_us, 1, none, np.array([1.0, 0, 0, 0]), 1, none, none, 0)


def ages_s(message_at, duration_s):
    """How old the clock says that the newest sample is, after each message of a 100 Hz stream."""
    clock, newest_ns, ages = Px4Clock(), 0, []
    for index in range(round(100 * duration_s)):
        now_ns = to_ns(100 + index / 100)
        for stamp_ns, _ in clock.stamp(now_ns, [message_at(index / 100)]):
            newest_ns = max(newest_ns, stamp_ns)
        ages.append((now_ns - newest_ns) / 1e9)
    return np.array(ages)


def reset_in_a_gap(rig):
    rig.down = without(VehicleOdometry, VehicleLocalPosition)
    rig.run(0.5).vehicle.reset_estimator(np.array([0.5, 0, 0]), 0.0)
    rig.down = lambda message: message
    return rig


def test_clock_takes_the_quickest_delivery_and_the_time_of_the_sample():
    clock, random = Px4Clock(), np.random.default_rng(0)
    for index in range(200):
        sent_s = 0.02 * index
        arrival_ns = to_ns(100 + sent_s + random.uniform(0, 0.015)) + QUICKEST_DELIVERY_NS
        ((stamp_ns, _),) = clock.stamp(arrival_ns, [odometry_at(5000 + sent_s, 0.03)])
    assert stamp_ns == pytest.approx(to_ns(100 + sent_s - 0.03), abs=to_ns(0.001))


def test_clock_drops_repeated_and_reordered_messages():
    clock = Px4Clock()
    assert len(clock.stamp(to_ns(1), [odometry_at(50.0), odometry_at(50.0), odometry_at(50.02)])) == 2
    assert clock.stamp(to_ns(1.02), [odometry_at(50.01), odometry_at(50.02)]) == []


@pytest.mark.parametrize("step_s", [2.0, -2.0, 0.25, -0.25, 0.05])
@pytest.mark.parametrize("keep_one_in", [1, 10])
def test_a_wall_clock_step_neither_fires_nor_blinds_the_watchdog(step_s, keep_one_in):
    rig = cruising()
    rig.down = thinned(keep_one_in)
    rig.run(0.5).wall_offset_ns += to_ns(step_s)
    rig.run(1.5)
    assert all(state.pose_valid and state.phase == Phase.FLYING for state in rig.states)
    stamps_ns = np.array([state.stamp_ns for state in rig.states])
    assert (np.diff(stamps_ns) >= 0).all()
    assert rig.errors_m().max() < 0.06
    rig.down = without(VehicleOdometry)
    assert not rig.run(0.34).state.pose_valid


@pytest.mark.parametrize("step_s", [-0.03, -0.05, -0.09, 0.02, 0.05])
def test_clock_follows_a_small_step(step_s):
    assert ages_s(lambda time_s: odometry_at(5000 + time_s + step_s * (time_s > 1)), 1.2)[-1] < 0.01


def test_a_lasting_delay_stays_a_delay():
    ages = ages_s(lambda time_s: odometry_at(5000 + (time_s if time_s < 1 else max(time_s - 1, 1))), 30)
    assert ages[-1] == pytest.approx(1.0, abs=0.04)


def test_a_growing_delay_is_seen_and_a_slewing_clock_is_not():
    assert ages_s(lambda time_s: odometry_at(5000 + 0.95 * time_s), 10)[-1] == pytest.approx(0.5, abs=0.02)
    assert ages_s(lambda time_s: odometry_at(5000 + 0.9995 * time_s), 60).max() < 0.005


@pytest.mark.parametrize("late_s", [0.0, 1.0])
@pytest.mark.parametrize("wild_s", [1e6, 2.0, -2.0])
@pytest.mark.parametrize("fields", [["timestamp"], ["timestamp_sample"], ["timestamp", "timestamp_sample"]])
def test_one_wild_stamp_neither_makes_nor_hides_a_delay(fields, wild_s, late_s):
    def message_at(time_s):
        message = odometry_at(5000 + max(time_s - late_s, min(time_s, 1)))
        wild = {field: message.timestamp + round(wild_s * 1e6) for field in fields}
        return replace(message, **wild) if time_s == 3 else message

    ages = ages_s(message_at, 4)
    assert ages.min() > 0
    assert ages[-95:] == pytest.approx(late_s, abs=0.01)


def test_late_odometry_is_not_flown_on_until_it_is_prompt_again():
    rig = cruising()
    rig.down = thinned(1, late_by=100)
    rig.run(0.4).forget().run(6)
    assert not any(state.pose_valid for state in rig.states)
    assert rig.speed_m_s < 0.1 and "late" in rig.state.reason
    rig.down = lambda message: message
    assert rig.run(0.5).state.pose_valid


def test_clock_recovers_from_a_step_back_that_a_gap_hid():
    rig = Rig().run(1)
    rig.down = without(VehicleOdometry)
    rig.run(2.5).wall_offset_ns -= to_ns(2)
    rig.down = lambda message: message
    assert rig.run(1.6).state.pose_valid


def test_a_frozen_sample_stamp_is_stale():
    rig = Rig().run(1)
    rig.down = altered(VehicleOdometry, timestamp_sample=(rig.now_ns + rig.wall_offset_ns) // 1000)
    assert not rig.run(0.4).state.pose_valid


def test_a_reset_in_hover_moves_neither_the_vehicle_nor_odom():
    rig = Rig().run(2).forget()
    before_m, epoch = rig.vehicle.position_m, rig.state.epoch
    rig.vehicle.reset_estimator(SHIFT_M, TURN_RAD)
    rig.run(4)
    assert np.linalg.norm(np.array(rig.truth_m) - before_m, axis=1).max() < 0.04
    assert np.abs(np.array([state.position_m for state in rig.states]) - rig.truth_m).max() < 0.09
    assert wrap_angle(yaw_of(rig.vehicle.orientation_wxyz) - 0.4) == pytest.approx(0, abs=0.02)
    assert {state.epoch for state in rig.states} == {epoch}


@pytest.mark.parametrize(("gyro", "worst_deg"), [(True, 0.3), (False, 1.5)])
def test_a_reset_while_turning_at_speed_leaves_less_error_than_one_sample_has(gyro, worst_deg):
    rig = Rig()
    rig.source = Pilotage(slalom, turning_rad_s=0.8)
    if not gyro:
        rig.down = altered(VehicleOdometry, angular_velocity=np.full(3, math.nan))
    rig.run(4).vehicle.reset_estimator(SHIFT_M, TURN_RAD)
    world_m = rig.vehicle.position_m
    rig.run(2)
    alignment = rig.bridge._senses.odometry.alignment
    odom_m = yaw_matrix(alignment.turn_rad) @ (yaw_matrix(TURN_RAD) @ world_m + SHIFT_M) + alignment.shift_m
    assert math.dist(odom_m, world_m) < 0.02
    assert abs(math.degrees(wrap_angle(alignment.turn_rad + TURN_RAD))) < worst_deg
    assert rig.errors_m().max() < 0.15


def test_resets_in_quick_succession():
    rig = Rig().run(2).forget()
    for pause_s in (0.02, 0.3, 3.0):
        rig.vehicle.reset_estimator(SHIFT_M, -TURN_RAD)
        rig.run(pause_s)
    assert rig.errors_m().max() < 0.08
    assert len({state.epoch for state in rig.states}) == 1


def test_a_reset_during_a_gap_begins_a_new_epoch_and_a_hold_with_no_start():
    rig = Rig().run(1)
    before = rig.state
    state = reset_in_a_gap(rig).run(3).state
    assert (state.phase, state.pose_valid) == (Phase.FLYING, True)
    assert state.epoch != before.epoch
    assert {shown.start_ns for shown in rig.states if shown.epoch == state.epoch} == {0}
    assert "map and the goal are lost" in state.reason and "ENGAGE again" in state.reason
    assert math.dist(state.position_m, state.reference_position_m) < 0.12


@pytest.mark.parametrize("speed_m_s", [0.0, 3.0])
def test_engage_after_lost_continuity_marks_one_start_where_the_vehicle_rests(speed_m_s):
    rig = reset_in_a_gap(Rig().run(1)).run(1)
    rig.source = Pilotage(lambda _: (speed_m_s, 0, 0))
    rig.run(2).ask(Action.ENGAGE)
    state = next(state for state in rig.forget().run(2).states if state.start_ns)
    assert (state.phase, state.pose_valid, state.reason) == (Phase.FLYING, True, "")
    assert state.start_ns == state.reference_ns and state.start_climb_m == 0
    assert math.dist(state.position_m, state.start_position_m) < 0.15
    rig.ask(Action.ENGAGE)
    assert rig.run(2).state.start_ns == state.start_ns


def test_engage_marks_no_start_on_a_stale_pose():
    rig = reset_in_a_gap(Rig().run(1)).run(0.1)
    rig.ask(Action.ENGAGE)
    state = rig.run(1).state
    assert state.start_ns == 0 and "engage refused" in state.reason


def test_a_landing_outlasts_lost_continuity_and_hold_marks_no_start():
    rig = Rig(position_m=(0, 0, 3.5)).run(1)
    rig.ask(Action.LAND)
    assert reset_in_a_gap(rig.run(1)).run(1).state.phase == Phase.LANDING
    rig.ask(Action.HOLD)
    state = rig.run(1).state
    assert (state.phase, state.start_ns) == (Phase.FLYING, 0) and "ENGAGE again" in state.reason


def test_a_gap_alone_keeps_the_epoch():
    rig = Rig().run(1)
    rig.down = without(VehicleOdometry)
    rig.run(2).down = lambda message: message
    assert rig.run(0.5).state.pose_valid
    assert len({state.epoch for state in rig.states}) == 1


def test_a_link_that_returns_on_the_ground_may_be_a_reboot():
    rig = Rig(airborne=False).run(1)
    epoch, rig.down = rig.state.epoch, lambda _: None
    rig.run_until(Phase.NO_LINK, 2).down = lambda message: message
    assert rig.run_until(Phase.DISARMED, 1).state.epoch != epoch


def test_a_restarted_bridge_has_a_new_epoch_and_holds_on():
    rig = Rig().run(1.16)  # The next status comes before PX4's timeout.
    epoch, rig.bridge = rig.state.epoch, Px4Bridge(CONFIG)
    assert rig.run_until(Phase.FLYING, 0.5).state.epoch not in (0, epoch)
    assert rig.forget().run(2).vehicle.in_offboard and rig.state.start_ns == 0
    assert np.ptp(rig.truth_m, axis=0).max() < 0.08
