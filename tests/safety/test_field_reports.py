"""Ways in which other planners have failed in the field. `Flight` asserts the invariant on every tick."""

import numpy as np
import pytest
from filter_rig import Flight, Space, moving, plan_through
from map_rig import CONFIG

from uav_planner.core.messages import Limit

OPEN = Space((-2, -2, 0), (16, 8, 3))
EAST = plan_through([(0, 0, 1.5), (15, 0, 1.5)])
STOP_M = 2.1  # From 3 m/s.


def cruising():
    flight = Flight(CONFIG, OPEN, moving((0, 0, 1.5), (3, 0, 0))).fly(EAST, 10)
    assert flight.here.velocity_m_s == pytest.approx([3, 0, 0], abs=0.01)
    return flight


def off_axis_deg(flight):
    x, y, _ = flight.velocities_m_s.T
    return np.abs(np.angle((x + 1j * y) * np.exp(-1j * flight.yaws_rad), deg=True))[np.hypot(x, y) > 0.1]


@pytest.mark.parametrize("speed_m_s", [0, 3])
def test_with_slow_noisy_odometry_and_a_goal_to_the_side_it_is_smooth_and_flies_where_it_looks(speed_m_s):
    flight, rng = Flight(CONFIG, OPEN, moving((0, 0, 1.5), (speed_m_s, 0, 0))), np.random.default_rng(0)
    for _ in range(70):  # Ten poses and ten plans a second.
        pose = {"stamp_ns": flight.now_ns, "position_m": flight.here.position_m + rng.normal(0, 0.02, 3)}
        pose["velocity_m_s"] = flight.here.velocity_m_s + rng.normal(0, 0.05, 3)
        plan = plan_through([flight.here.position_m, (0, 6, 1.5)])
        for _ in range(5):
            flight.tick(plan, **pose)
    assert flight.here.position_m == pytest.approx([0, 6, 1.5], abs=0.1)
    assert off_axis_deg(flight).max() < CONFIG.camera.field_of_view_deg[0] / 2
    accelerations_m_s2 = np.array([reference.acceleration_m_s2 for reference in flight.references])
    assert np.linalg.norm(np.diff(accelerations_m_s2, axis=0), axis=1).max() / 0.02 < 21
    assert Limit.STALE_POSE not in flight.limits


@pytest.mark.parametrize("stop", [None, plan_through(EAST.path_m, 0.0)], ids=["silence", "zero speed"])
def test_a_stop_that_was_broken_off_works_again(stop):
    flight = cruising()
    for _ in range(2):
        flight.fly(stop, 25)
        assert 0.5 < flight.here.velocity_m_s[0] < 2.5
        flight.fly(EAST, 70)
        assert flight.here.velocity_m_s[0] > 2.9
    from_m = flight.here.position_m[0]
    flight.fly(stop, 120)
    assert not flight.here.velocity_m_s.any()
    assert flight.positions_m[:, 0].max() - from_m < STOP_M


@pytest.mark.parametrize("corners_m", [[0, 0.3], [0, 0.8, 0.3]], ids=["short", "past the goal and back"])
def test_a_replan_just_short_of_the_goal_overshoots_by_one_stop_and_does_not_swing_round(corners_m):
    flight = cruising()
    here_m = flight.here.position_m
    flight.fly(plan_through(here_m + np.outer(corners_m, [1, 0, 0])), 300)
    assert flight.positions_m[:, 0].max() - here_m[0] < STOP_M
    assert np.abs(flight.positions_m[:, 1:] - here_m[1:]).max() < 0.05
    assert not flight.yaws_rad[flight.velocities_m_s[:, 0] > 0.4].round(2).any()
    assert off_axis_deg(flight).max() < CONFIG.camera.field_of_view_deg[0] / 2
    assert np.abs(flight.velocities_m_s[-25:]).max() < 1e-3
