import math
from dataclasses import replace

import numpy as np
import pytest
from px4_rig import CONFIG, Pilotage, Rig, altered, blow, cruising, slalom, thinned, without

from uav_planner.core import px4_messages as px4
from uav_planner.core.frames import wrap_angle, yaw_of
from uav_planner.core.messages import Action, Phase
from uav_planner.core.trajectory import Reference, sample
from uav_planner.core.units import to_ns
from uav_planner.px4 import manoeuvres


@pytest.mark.parametrize("keep_one_in", [1, 10])
def test_a_slalom_is_flown_within_the_margin(keep_one_in):
    rig = Rig()
    rig.down, rig.source = thinned(keep_one_in), Pilotage(slalom)
    rig.run(10)
    assert rig.speed_m_s == pytest.approx(3, abs=0.15)
    assert rig.errors_m().max() < 0.06


def test_silence_upstream_is_a_stop_where_the_last_trajectory_ends():
    rig = cruising()
    rig.source, end_m = None, rig.trajectory.position_m[-1]
    rig.run(4)
    assert rig.errors_m().max() < 0.06
    assert math.dist(rig.vehicle.position_m, end_m) < 0.03
    assert rig.state.reference_position_m == pytest.approx(end_m)


def test_the_published_reference_is_the_plain_trajectory():
    rig = cruising(1.0)
    rig.source = None
    state = rig.run(0.3).state
    wanted = sample(rig.trajectory, state.reference_ns)
    assert state.reference_position_m == pytest.approx(wanted.position_m)
    assert state.reference_velocity_m_s == pytest.approx(wanted.velocity_m_s)
    assert state.reference_acceleration_m_s2 == pytest.approx(wanted.acceleration_m_s2)


def test_heading_follows_a_turn_through_the_wrap():
    rig = Rig()
    rig.source = Pilotage(lambda _: (0, 0, 0), turning_rad_s=1.5)
    rig.run(5)
    assert rig.state.reference_yaw_rad > 7
    assert abs(wrap_angle(yaw_of(rig.vehicle.orientation_wxyz) - rig.state.reference_yaw_rad)) < 0.06


def test_a_take_off_in_wind_stays_over_its_spot():
    rig = Rig(airborne=False).run(0.1)
    rig.ask(Action.TAKE_OFF)
    assert blow(rig, 9, seed=3).state.phase == Phase.FLYING
    assert rig.errors_m().max() < 0.2


def test_wind():
    assert blow(Rig(), 20).errors_m().max() < CONFIG.safety.margin_m


def test_a_take_off_ends_at_its_height():
    rig = Rig(airborne=False).run(0.1)
    rig.ask(Action.TAKE_OFF)
    assert rig.run_until(Phase.FLYING, 12).errors_m()[-1] < 0.04


def test_the_gains_for_prompt_odometry_bear_a_delay_that_no_stamp_shows():
    rig = Rig()
    rig.down = thinned(1, late_by=20)
    rig.vehicle.wind_m_s = np.array([5.0, 0.0, 0.0])
    assert rig.run(10).forget().run(3).errors_m().max() < 0.06


@pytest.mark.parametrize(("keep_one_in", "late_by"), [(1, 15), (10, 1), (10, 2)])
def test_late_odometry_leaves_the_loop_stable(keep_one_in, late_by):
    rig = Rig().run(1)
    rig.down = thinned(keep_one_in, late_by)
    rig.vehicle.wind_m_s = np.array([8.0, 0.0, 0.0])
    rig.run(14).forget().run(4)
    assert rig.errors_m().max() < 0.06


def test_the_correction_is_bounded_whatever_the_pose_says():
    rig = Rig().run(1).forget()
    rig.down = altered(px4.VehicleOdometry, position=np.array([50.0, -40.0, 9.0]))
    rig.run(1)
    largest = max(np.linalg.norm(sent.acceleration) for sent in rig.sent_of(px4.TrajectorySetpoint))
    assert largest == pytest.approx(CONFIG.px4.tracking.max_correction_m_s2)


def test_without_a_pose_it_rides_out_the_stop_and_stays_in_offboard():
    rig = cruising()
    rig.down = without(px4.VehicleOdometry, px4.VehicleLocalPosition)
    state = rig.run(10).state  # The source goes on asking for 3 m/s.
    assert (state.phase, state.pose_valid, rig.vehicle.in_offboard) == (Phase.FLYING, False, True)
    assert "odometry" in state.reason
    assert rig.speed_m_s < 0.05
    assert rig.errors_m().max() < 0.15


SPOILERS = {
    "not finite": lambda t: replace(t, yaw_rad=t.yaw_rad * math.nan),
    "does not end at rest": lambda t: replace(t, velocity_m_s=t.velocity_m_s + 0.1),
    "does not continue": lambda t: replace(t, position_m=t.position_m + 0.07),
    "do not rise": lambda t: replace(t, time_s=t.time_s * 0),
    "do not match": lambda t: replace(t, position_m=t.position_m[:2]),
    "in the future": lambda t: replace(t, stamp_ns=t.stamp_ns + to_ns(5)),
    "": lambda t: replace(t, epoch=t.epoch + 1),
}


@pytest.mark.parametrize("reason", SPOILERS)
def test_an_unsound_trajectory_is_not_flown(reason):
    rig = cruising()
    sound, end_m = rig.source, rig.trajectory.position_m[-1]
    rig.source = lambda state: SPOILERS[reason](sound(state))
    assert rig.run(2).state.reference_position_m == pytest.approx(end_m)
    assert reason in rig.state.reason
    rig.source = sound
    assert rig.run(2).speed_m_s > 2.5
    assert rig.state.reason == ""


def test_own_manoeuvres_end_at_rest_where_they_should():
    random = np.random.default_rng(3)
    for _ in range(50):
        start = Reference(random.standard_normal(3), 3 * random.standard_normal(3), np.zeros(3), 1.0, 0.0)
        stop = manoeuvres.stop(0, 1, start, 4.0)
        assert stop.velocity_m_s[-1] == pytest.approx(0, abs=1e-9)
        assert np.linalg.norm(stop.acceleration_m_s2, axis=1).max() <= 4.0 + 1e-9

        rising = start._replace(velocity_m_s=np.array([0, 0, random.uniform(0, 0.8)]))
        height_m = start.position_m[2] + random.uniform(0.1, 5)
        climb = manoeuvres.climb(0, 1, rising, height_m, 0.8)
        assert climb.position_m[-1] == pytest.approx([*start.position_m[:2], height_m])
        assert climb.velocity_m_s[-1] == pytest.approx(0, abs=1e-9)
        assert climb.velocity_m_s[:, 2].max() <= 0.8 + 1e-9
