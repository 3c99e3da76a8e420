import math

import pytest
from filter_rig import moving
from map_rig import CONFIG

from uav_planner.safety.heading import Heading

SETTINGS = {"camera": {"field_of_view_deg": [100, 54]}, "limits": {"yaw_rate_deg_s": 90}}
PLAIN = CONFIG.overlaid(SETTINGS)
TURNED = PLAIN.overlaid({"camera": {"mount_rpy_deg": [5, 10, 30]}})
ASIDE_RAD = math.radians(36)  # 0.72 of half the view.
HERE_M = (0, 0, 0)


def test_the_camera_is_turned_by_its_mount():
    reference, heading = moving(HERE_M, yaw_rad=1.0), Heading(TURNED)
    assert heading.camera_yaw_rad(reference) == pytest.approx(1 + math.pi / 6)
    assert heading.yaw_rate_rad_s(reference, 1 + math.pi / 6) == pytest.approx(0)


@pytest.mark.parametrize(
    ("error_rad", "rate_rad_s", "expected_rad_s"),
    [
        (0.02, 0.0, 0.08),
        (math.tau - 0.02, 0.0, -0.08),  # The short way round.
        (0.25, 0.9, 1.0),
        (2.0, 0.5, 0.65),  # By one step a tick.
        (-2.0, 0.5, 0.35),
        (2.0, 1.5, math.pi / 2),  # Up to the limit.
        (-2.0, -1.5, -math.pi / 2),
    ],
)
def test_the_rate_is_four_times_the_error_within_limits(error_rad, rate_rad_s, expected_rad_s):
    reference = moving(HERE_M, yaw_rad=1.0, yaw_rate_rad_s=rate_rad_s)
    assert Heading(PLAIN).yaw_rate_rad_s(reference, 1 + error_rad) == pytest.approx(expected_rad_s)


@pytest.mark.parametrize(
    ("speed_m_s", "asked_rad", "aimed_rad"),
    [
        (0.41, 0.3, 0.3),
        (0.41, 1.0, ASIDE_RAD),
        (0.41, -1.99 * ASIDE_RAD, -ASIDE_RAD),
        (0.41, 2.01 * ASIDE_RAD, 0.0),  # The path turns back: watch the track until it has slowed.
        (0.41, -3.0, 0.0),
        (0.39, 3.0, 3.0),
    ],
)
def test_while_it_moves_the_track_stays_in_view(speed_m_s, asked_rad, aimed_rad):
    track_rad = math.atan2(0.8, 0.6)
    reference = moving(HERE_M, (0.6 * speed_m_s, 0.8 * speed_m_s, 1), yaw_rad=track_rad + aimed_rad - 0.01)
    assert Heading(PLAIN).yaw_rate_rad_s(reference, track_rad + asked_rad) == pytest.approx(0.04)
