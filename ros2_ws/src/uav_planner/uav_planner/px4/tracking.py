"""Turns the reference into what PX4 must be asked for, so that the vehicle really follows it.

PX4's default position loop is soft, and its tilt lags. Its acceleration input adds to its own demand, so
feed-forward and a bounded outer loop go in there, and no PX4 gain has to change.
"""

import math
from collections import deque

import numpy as np

from uav_planner.core.arrays import Floats
from uav_planner.core.config import Config
from uav_planner.core.trajectory import Reference
from uav_planner.core.units import to_s
from uav_planner.px4.alignment import Pose

SETPOINT_AGE_S = 0.02  # On average, when PX4 uses it: the link, and half the time that it is held.
FULL_GAIN_AGE_S, NO_GAIN_AGE_S = 0.1, 0.3  # Feedback fades as the pose ages, before delay can upset it.
PROMPT_AGE_S, SLOW_AGE_S = 0.025, 0.05  # The usual age of a pose from 50 Hz odometry, and from 10 Hz.
AGE_AVERAGING_S = 0.5
PROMPT_EXTRA_STIFFNESS, PROMPT_EXTRA_DAMPING = 1 / 3, 0.75
MAX_STIFFNESS_PER_S2, MAX_DAMPING_PER_S = 10.0, 4.0  # The most that the configuration allows.
TRIM_TIME_S = 0.8  # Of the integral term. PX4's own would need 20 s to take up a wind behind this loop.
MAX_TRIM_SHARE = 0.5  # Of the largest correction.
_HISTORY = 32  # Steps; more than NO_GAIN_AGE_S.


class Tracker:
    def __init__(self, config: Config) -> None:
        self._gains = config.px4.tracking
        self._drag_per_s = config.vehicle.drag_per_s
        self._history: deque[tuple[int, Reference]] = deque(maxlen=_HISTORY)
        self._trim_m_s2 = (0.0, 0.0, 0.0)
        self._usual_age_s = SLOW_AGE_S

    def demand(self, now_ns: int, reference: Reference, coming_m_s2: Floats, pose: Pose | None) -> Reference:
        """`coming_m_s2` is the reference's acceleration `lead_s` from now. No pose, no feedback."""
        dt_s = min(to_s(now_ns - self._history[0][0]), FULL_GAIN_AGE_S) if self._history else 0.0
        self._history.appendleft((now_ns, reference))
        fix_x, fix_y, fix_z = self._correction(now_ns, pose, dt_s)
        x, y, z = reference.position_m.tolist()
        vx, vy, vz = reference.velocity_m_s.tolist()
        ax, ay, az = reference.acceleration_m_s2.tolist()
        coming_x, coming_y, _ = coming_m_s2.tolist()
        scale, drag, age = self._gains.acceleration_scale, self._drag_per_s, SETPOINT_AGE_S
        # Thrust answers at once and PX4's vertical loop has no D term, so z needs no lead or scale.
        acceleration = [scale * coming_x + drag * vx + fix_x, scale * coming_y + drag * vy + fix_y]
        return Reference(
            np.array([x + age * vx, y + age * vy, z + age * vz]),
            np.array([vx + age * ax, vy + age * ay, vz + age * az]),
            np.array([*acceleration, az + drag * vz + fix_z]),
            reference.yaw_rad + age * reference.yaw_rate_rad_s,
            reference.yaw_rate_rad_s,
        )

    def _correction(self, now_ns: int, pose: Pose | None, dt_s: float) -> tuple[float, float, float]:
        limit_m_s2, trim = self._gains.max_correction_m_s2, self._trim_m_s2
        if pose is None:
            return trim  # The wind is still there.
        age_s = to_s(now_ns - pose.stamp_ns)
        self._usual_age_s += (age_s - self._usual_age_s) * dt_s / AGE_AVERAGING_S
        stiffness, damping = self._scheduled_gains(age_s)
        errors_m, errors_m_s = self._errors(pose)

        rate = stiffness * dt_s / TRIM_TIME_S
        x, y, z = (held + rate * error for held, error in zip(trim, errors_m, strict=True))
        trim = self._trim_m_s2 = _bounded(x, y, z, MAX_TRIM_SHARE * limit_m_s2)
        x, y, z = (
            stiffness * (error_m + age_s * error_m_s) + damping * error_m_s + held
            for error_m, error_m_s, held in zip(errors_m, errors_m_s, trim, strict=True)
        )
        return _bounded(x, y, z, limit_m_s2)

    def _scheduled_gains(self, age_s: float) -> tuple[float, float]:
        """Delay limits the gains, so a prompt stream of poses earns more and an old pose gets less."""
        prompt = _fade(self._usual_age_s, PROMPT_AGE_S, SLOW_AGE_S)
        weight = _fade(age_s, FULL_GAIN_AGE_S, NO_GAIN_AGE_S)
        stiffness, damping = self._gains.position_gain_per_s2, self._gains.velocity_gain_per_s
        return (
            weight * min(stiffness * (1 + prompt * PROMPT_EXTRA_STIFFNESS), MAX_STIFFNESS_PER_S2),
            weight * min(damping * (1 + prompt * PROMPT_EXTRA_DAMPING), MAX_DAMPING_PER_S),
        )

    def _errors(self, pose: Pose) -> tuple[list[float], list[float]]:
        """Against the reference as it was when the pose was measured, so that age is not taken for lag."""
        then_ns, then = next((past for past in self._history if past[0] <= pose.stamp_ns), self._history[-1])
        since_s = to_s(pose.stamp_ns - then_ns)
        errors_m, errors_m_s = [], []
        for position, velocity, acceleration, measured_m, measured_m_s in zip(
            then.position_m.tolist(),
            then.velocity_m_s.tolist(),
            then.acceleration_m_s2.tolist(),
            pose.position_m.tolist(),
            pose.velocity_m_s.tolist(),
            strict=True,
        ):
            errors_m.append(position + since_s * velocity - measured_m)
            errors_m_s.append(velocity + since_s * acceleration - measured_m_s)
        return errors_m, errors_m_s


def _fade(value: float, full: float, none: float) -> float:
    return min(max((none - value) / (none - full), 0.0), 1.0)


def _bounded(x: float, y: float, z: float, limit: float) -> tuple[float, float, float]:
    size = math.hypot(x, y, z)
    share = limit / size if size > limit else 1.0
    return share * x, share * y, share * z
