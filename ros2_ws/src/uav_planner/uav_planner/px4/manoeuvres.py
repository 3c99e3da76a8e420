"""The few trajectories that the bridge makes for itself: a stop, and the climb of a take-off."""

import math
from collections.abc import Sequence

import numpy as np

from uav_planner.core.arrays import Floats
from uav_planner.core.messages import Trajectory
from uav_planner.core.trajectory import Reference

BRAKE_RAMP_S = 0.25  # To tilt into a stop, and out of it.
CLIMB_RAMP_S = 1.0
AT_REST_M_S = 0.1  # A measured speed under this is noise.
_SHORTEST_SPAN_S = 1e-3


def stop(now_ns: int, epoch: int, start: Reference, braking_m_s2: float) -> Trajectory:
    """Brake in a straight line."""
    speed_m_s = math.hypot(*start.velocity_m_s)
    none = np.zeros(3)
    if speed_m_s < AT_REST_M_S:
        return integrate(now_ns, epoch, start._replace(velocity_m_s=none), [], [none])
    held_s = max(speed_m_s / braking_m_s2 - BRAKE_RAMP_S, _SHORTEST_SPAN_S)
    peak = -start.velocity_m_s / (held_s + BRAKE_RAMP_S)
    return integrate(now_ns, epoch, start, [BRAKE_RAMP_S, held_s, BRAKE_RAMP_S], [none, peak, peak, none])


def climb(now_ns: int, epoch: int, start: Reference, height_m: float, speed_m_s: float) -> Trajectory:
    """Rise to `height_m` in odom, from a start that moves only vertically."""
    rising_m_s = float(start.velocity_m_s[2])
    left_m = height_m - float(start.position_m[2]) - rising_m_s * CLIMB_RAMP_S / 2
    cruise_s = max(left_m / speed_m_s - CLIMB_RAMP_S, _SHORTEST_SPAN_S)
    cruise_m_s = left_m / (CLIMB_RAMP_S + cruise_s)
    half_s = CLIMB_RAMP_S / 2
    vertical = [0.0, (cruise_m_s - rising_m_s) / half_s, 0.0, 0.0, -cruise_m_s / half_s, 0.0]
    accelerations = [np.array([0.0, 0.0, value]) for value in vertical]
    return integrate(now_ns, epoch, start, [half_s, half_s, cruise_s, half_s, half_s], accelerations)


def integrate(
    now_ns: int, epoch: int, start: Reference, spans_s: Sequence[float], accelerations: Sequence[Floats]
) -> Trajectory:
    positions, velocities = [start.position_m], [start.velocity_m_s]
    for span, first, last in zip(spans_s, accelerations, accelerations[1:], strict=False):
        positions.append(positions[-1] + span * velocities[-1] + span * span * (first / 3 + last / 6))
        velocities.append(velocities[-1] + span * (first + last) / 2)
    return Trajectory(
        now_ns,
        epoch,
        np.cumsum([0.0, *spans_s]),
        np.array(positions),
        np.array(velocities),
        np.array(accelerations),
        np.full(len(positions), start.yaw_rad),
    )
