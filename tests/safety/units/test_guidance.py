import math

import numpy as np
import pytest
from filter_rig import UNKNOWN, Space
from numpy.testing import assert_allclose

from uav_planner.core.messages import Limit
from uav_planner.safety.guidance import (
    Envelope,
    _point_at,
    _speed_for,
    _tangent_at,
    allowed_speed,
    wanted_acceleration,
)

ENVELOPE = Envelope(
    speed_m_s=3.0,
    vertical_speed_m_s=1.2,
    acceleration_m_s2=50.0,
    braking_m_s2=100.0,
    slope=0.5,
    half_view_rad=0.8,
    body_radius_m=0.25,
    rest_radius_m=0.3,
    radius_per_speed_s=0.05,
)  # So agile that no acceleration is cut, and that the speed for a distance is 3/s times it.
BENT = np.array([(1, 1, 1), (3, 1, 1), (3, 1, 1), (3, 1.3, 1.4), (3, 4.3, 1.4)], float)
BENT_ARC_M = np.array([0, 2, 2, 2.5, 5.5])
WIDE_FENCE_M = np.array([[-50.0] * 3, [50.0] * 3])
STILL = np.zeros(3)


def arc_of(path_m):
    return np.append(0, np.linalg.norm(np.diff(path_m, axis=0), axis=1).cumsum())


@pytest.mark.parametrize(
    ("at_m", "segment", "point_m"),
    [
        (-1, 0, (1, 1, 1)),
        (0.5, 0, (1.5, 1, 1)),
        (2, 0, (3, 1, 1)),
        (2.25, 2, (3, 1.15, 1.2)),
        (3.5, 3, (3, 2.3, 1.4)),
        (9, 3, (3, 4.3, 1.4)),
    ],
)
def test_a_point_is_found_by_arc_length_and_kept_on_the_path(at_m, segment, point_m):
    found = np.empty(3)
    assert _point_at(BENT, BENT_ARC_M, float(at_m), found) == segment
    assert_allclose(found, point_m)


@pytest.mark.parametrize(
    ("at_m", "chord"), [(-1, (1, 0, 0)), (0, (1, 0, 0)), (2.05, (0.1, 0.12, 0.16)), (9, (0, 1, 0))]
)
def test_the_tangent_is_the_chord_over_one_step_each_way(at_m, chord):
    tangent = np.empty(3)
    _tangent_at(BENT, BENT_ARC_M, float(at_m), tangent)
    assert_allclose(tangent, chord / np.linalg.norm(chord), atol=1e-12)


@pytest.mark.parametrize(
    ("distance_m", "final_m_s", "speed_m_s", "expected_m_s"),
    [
        (1.0 + 0.66, 3, 2, 4),  # 3² + 2 · 3.5 m/s² · 1 m, after 0.33 s at the present speed.
        (0.1 + 0.33, 0.2, 1, 0.5),  # The last stretch is in proportion.
        (0.2, 0.5, 1, 0.5),
    ],
)
def test_the_speed_for_a_distance_allows_for_lag_and_gentle_braking(
    distance_m, final_m_s, speed_m_s, expected_m_s
):
    envelope = ENVELOPE._replace(braking_m_s2=5.0)
    speed = _speed_for(distance_m, float(final_m_s), float(speed_m_s), envelope)
    assert speed == pytest.approx(expected_m_s)


def open_space():
    return Space((-1, -1, 1), (4, 1, 3), 0.2)


def allowed(
    space=None, *, end_m=3.0, wanted=9.0, progress_m=0.0, now_m_s=0.0, fence_m=WIDE_FENCE_M, stray_m=0.0
):
    """Along a line from (0, 0.1, 2.1) eastwards."""
    grid, blocked_at_m = (space or open_space()).message(), np.full(3, np.nan)
    path_m = np.linspace((0, 0.1, 2.1), (end_m, 0.1, 2.1), 7)
    along = (path_m, arc_of(path_m), wanted * np.ones(7), progress_m, now_m_s)
    speed_m_s, limit = allowed_speed(
        *along, grid.cells, grid.corner_m, grid.voxel_m, fence_m, ENVELOPE, stray_m, blocked_at_m
    )
    return pytest.approx(speed_m_s), Limit(limit), blocked_at_m


def test_in_the_open_the_least_of_the_limit_the_plan_and_the_paths_end_holds():
    speed_m_s, limit, blocked_at_m = allowed()
    assert (speed_m_s, limit) == (3, Limit.NONE) and np.isnan(blocked_at_m).all()
    assert allowed(wanted=0.7)[:2] == (0.7, Limit.NONE)
    assert allowed(wanted=-2.0)[:2] == (0, Limit.NONE)
    assert allowed(progress_m=2.0, now_m_s=2.0)[:2] == (3 * (1 - 0.66), Limit.NONE)


def test_the_plans_speed_is_the_higher_end_of_the_segment_that_it_is_about_to_reach():
    rising = np.arange(7) / 4
    assert allowed(wanted=rising, progress_m=0.45, now_m_s=2.0)[0] == 0.75  # At 1.11 m: points 2 and 3.
    assert allowed(wanted=rising[::-1], progress_m=0.45, now_m_s=2.0)[0] == 1.0


def test_it_plans_to_stop_one_step_before_the_body_would_touch():
    space = open_space().fill((1.2, -1, 1), (1.4, 1, 3), UNKNOWN)
    speed_m_s, limit, blocked_at_m = allowed(space, progress_m=0.12, now_m_s=1.0)
    # Steps fall at 0.87 m, which has room, and at 1.02 m, which has under 0.8 of the radius.
    assert (speed_m_s, limit) == (3 * (0.87 - 0.12 - 0.33), Limit.UNSEEN_SPACE)
    assert_allclose(blocked_at_m, (1.3, 0.1, 2.1))


def test_a_wall_is_heeded_as_soon_as_it_matters_and_not_beyond_the_paths_end():
    space = open_space().fill((1.2, -1, 1), (1.4, 1, 3))
    assert allowed(space)[0] == 3 * 0.9
    assert allowed(space, progress_m=-0.3)[:2] == (3, Limit.NONE)
    assert allowed(space, end_m=0.8)[:2] == (3 * 0.8, Limit.NONE)
    assert allowed(space, end_m=1.01)[:2] == (3 * 0.9, Limit.UNSEEN_SPACE)


@pytest.mark.parametrize(
    ("stray_m", "there_m_s"),
    [(0.1, 2.0), (0.19, 0.5), (0.29, 0.5)],  # (0.5 - stray - 0.3) / 0.05, or a creep.
)
def test_beside_a_wall_speed_follows_the_room_less_the_tracking_error(stray_m, there_m_s):
    space = open_space().fill((-1, 0.6, 1), (4, 1, 3))
    speed_m_s, limit, blocked_at_m = allowed(space, stray_m=stray_m, now_m_s=1.0)
    assert (speed_m_s, limit) == (there_m_s, Limit.UNSEEN_SPACE)
    assert_allclose(blocked_at_m, (0.1, 0.7, 2.1))
    assert allowed(space, stray_m=stray_m)[0] == there_m_s + 3 * 0.15


def test_beside_a_wall_ample_room_costs_nothing_and_too_little_stops_it():
    space = open_space().fill((-1, 0.6, 1), (4, 1, 3))
    assert allowed(space, stray_m=0.04, now_m_s=1.0)[:2] == (3, Limit.NONE)
    assert allowed(space, stray_m=0.06, now_m_s=1.0)[:2] == (2.8, Limit.UNSEEN_SPACE)
    assert allowed(space, stray_m=0.31)[:2] == (0, Limit.UNSEEN_SPACE)


@pytest.mark.parametrize(
    ("side", "axis", "at_m", "speed_m_s"),
    [(1, 0, 0.5, 3 * 0.6), (0, 1, 0.31, 0), (0, 1, 0.29, 3), (1, 2, 1.89, 0), (1, 2, 1.91, 3)],
)
def test_it_plans_to_stop_where_the_path_is_a_voxel_beyond_the_fence(side, axis, at_m, speed_m_s):
    fence_m = WIDE_FENCE_M.copy()
    fence_m[side, axis] = at_m
    assert allowed(fence_m=fence_m)[:2] == (speed_m_s, Limit.NONE if speed_m_s == 3 else Limit.GEOFENCE)


ON_PATH_M = np.array([1.0, 2, 3])
TANGENT = np.array([0.48, 0.64, 0.6])
LEVEL, LEFT = np.array([0.6, 0.8, 0]), np.array([-0.8, 0.6, 0])
UP = np.array([0.0, 0, 1])
TRACK_RAD = math.atan2(0.8, 0.6)


def wish(
    tangent=LEVEL, target_m_s=2.0, off_m=STILL, velocity=STILL, acceleration=STILL, aside_rad=0.0, **limits
):
    """Half-way along a straight path. The answer is the velocity that is steered for, as if from rest."""
    path_m, wanted = ON_PATH_M + np.outer([-2, 2], tangent), np.empty(3)
    state = (ON_PATH_M + off_m, velocity, acceleration, TRACK_RAD + aside_rad)
    envelope = ENVELOPE._replace(**limits)
    limit = wanted_acceleration(path_m, arc_of(path_m), 2.0, target_m_s, *state, envelope, wanted)
    return pytest.approx(wanted / 3.5), Limit(limit)


def test_acceleration_closes_the_gap_in_velocity_and_is_damped_along_the_path():
    velocity, gaining = np.array([0.3, -0.1, 0.2]), 2 * TANGENT + LEFT
    expected = 1.5 * TANGENT - velocity - 0.3 * 2 * TANGENT / 3.5
    assert wish(TANGENT, 1.5, STILL, velocity, gaining, slope=1.0) == (expected, Limit.NONE)


@pytest.mark.parametrize(
    ("aside_rad", "target_m_s", "speed_m_s", "limit"),
    [
        (0.71 * 0.8, 2.0, 2, Limit.NONE),
        (math.tau - 0.71 * 0.8, 2.0, 2, Limit.NONE),
        (0.86 * 0.8, 0.5, 0.25, Limit.TURNING),
        (-0.93 * 0.8, 2.0, 0.5, Limit.TURNING),
        (3.0, 2.0, 0, Limit.TURNING),
        (3.0, 0.0, 0, Limit.NONE),
    ],
)
def test_speed_falls_to_nothing_at_the_edge_of_the_view(aside_rad, target_m_s, speed_m_s, limit):
    assert wish(target_m_s=target_m_s, aside_rad=aside_rad) == (speed_m_s * LEVEL, limit)


@pytest.mark.parametrize("up", [UP, -UP], ids=["climbing", "descending"])
def test_climbs_keep_to_the_view_and_the_vertical_speed(up):
    tangent = 0.8 * LEVEL + 0.6 * up
    assert wish(tangent, 3.0, slope=1.0) == (2 * tangent, Limit.NONE)
    assert wish(tangent, 1.0) == (0.8 * LEVEL + 1.2 * 0.5 * 0.8 * up, Limit.NONE)
    assert wish(tangent, 2.0, -0.2 * up, slope=1.0) == (2 * tangent, Limit.NONE)
    assert wish(0.6 * LEVEL + 0.8 * up) == (STILL, Limit.TOO_STEEP)


@pytest.mark.parametrize(
    ("target_m_s", "off_m", "back_m_s"), [(2.0, 0.2, 0.3), (2.0, 3.0, 0.6), (1.0, 3.0, 0.4), (1.0, 0.5, 0.4)]
)
def test_the_way_back_to_the_path_is_a_small_share_of_the_speed(target_m_s, off_m, back_m_s):
    away = 0.8 * LEFT + 0.6 * UP
    assert wish(LEVEL, target_m_s, off_m * away)[0] == target_m_s * LEVEL - back_m_s * away


def test_the_way_back_does_not_add_to_the_speed_limit():
    away = 0.8 * LEFT + 0.6 * UP
    assert wish(LEVEL, 0.8, away, speed_m_s=0.5)[0] == 0.5 * (LEVEL - 0.4 * away) / math.hypot(1, 0.4)


def test_speeding_up_has_its_own_limit_and_everything_has_the_braking_limit():
    steep = {"slope": 1.0, "acceleration_m_s2": 2.1}
    assert wish(TANGENT, velocity=LEFT, **steep)[0] == 2.1 / 3.5 * TANGENT - LEFT
    assert wish(TANGENT, 0.0, velocity=2 * TANGENT, **steep)[0] == -2 * TANGENT
    assert wish(TANGENT, 0.0, velocity=2 * TANGENT, braking_m_s2=0.7)[0] == -0.7 / 3.5 * TANGENT
    assert wish(TANGENT, 0.0, velocity=0.2 * TANGENT, braking_m_s2=0.35)[0] == -0.1 * TANGENT


@pytest.mark.parametrize(
    ("speed_m_s", "target_m_s", "turn_m2_s2"),
    [(2, 2.0, 2 * 2), (2, 1.0, 1.5 * 2), (0.5, 2.0, 0.25), (-1, 2.0, 0)],
)
def test_a_bend_that_is_about_to_come_is_fed_forward(speed_m_s, target_m_s, turn_m2_s2):
    angles_rad, wanted = np.linspace(-0.2, 0.5, 141), np.empty(3)  # On a circle of 2 m radius.
    path_m = ON_PATH_M + 2 * (np.outer(np.sin(angles_rad), TANGENT) + np.outer(1 - np.cos(angles_rad), LEFT))
    state = (ON_PATH_M, speed_m_s * TANGENT, STILL, TRACK_RAD)
    wanted_acceleration(path_m, arc_of(path_m), 0.4, target_m_s, *state, ENVELOPE._replace(slope=1.0), wanted)
    lead_rad = 0.15 * speed_m_s / 2
    inward = math.cos(lead_rad) * LEFT - math.sin(lead_rad) * TANGENT
    assert_allclose(wanted, 3.5 * (target_m_s - speed_m_s) * TANGENT + turn_m2_s2 / 2 * inward, atol=3e-3)


def test_a_path_of_no_length_asks_for_a_stop():
    assert wish(STILL, 0.0, velocity=LEVEL)[0] == -LEVEL
