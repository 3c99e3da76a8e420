"""The setpoint that PX4's position controller holds: streamed in Offboard, its own in other modes."""

import math

import numpy as np

from uav_planner.core.arrays import Floats
from uav_planner.core.frames import yaw_of
from uav_planner.core.px4_messages import TrajectorySetpoint
from uav_planner.px4.protocol import NavState
from uav_planner.sim.autopilot_control import (
    SET_ACCELERATION,
    SET_POSITION,
    SET_VELOCITY,
    SET_YAW,
    SETPOINT_SIZE,
)
from uav_planner.sim.autopilot_parameters import Parameters
from uav_planner.sim.dynamics import ATTITUDE, POSITION, RATES

MPC_Z_V_AUTO_UP = 3.0
SETTLING_PER_S = 10.0  # Of the last of a change in velocity.
UNUSABLE_TIMEOUT_S = 0.2


class Guidance:
    """Outside Offboard it brakes. Then Land descends, Return climbs, and any other mode hovers."""

    def __init__(self, parameters: Parameters) -> None:
        self._parameters = parameters
        self.setpoint = _stand_still()
        self.setpoint_s = -math.inf
        self._own = _stand_still()
        self._nav_state: int | None = None
        self._streamed: Floats | None = None
        self._unusable = False

    def receive(self, message: TrajectorySetpoint, stamp_s: float) -> None:
        values = [*message.position.tolist(), *message.velocity.tolist(), *message.acceleration.tolist()]
        known = list(map(math.isfinite, values))
        paired = known[0:9:3] == known[1:9:3]  # x and y come together or not at all.
        self._unusable = not (paired and any(known[0:9:3]) and any(known[2:9:3]))
        if not self._unusable:
            self._streamed, self.setpoint_s = np.array([*values, message.yaw, message.yawspeed]), stamp_s

    def update(self, nav_state: int, armed: bool, estimate: Floats, time_s: float, dt_s: float) -> None:
        if nav_state != self._nav_state or not armed:
            self._nav_state, self.setpoint = nav_state, _stand_still()
            self._own[SET_POSITION:SET_ACCELERATION] = estimate[POSITION:ATTITUDE]
            self._own[SET_ACCELERATION:SET_YAW] = 0.0
            self._own[SET_YAW] = yaw_of(estimate[ATTITUDE:RATES])
        if nav_state != NavState.OFFBOARD:
            self._brake(nav_state, dt_s)
            self.setpoint = self._own
        elif self._unusable and time_s - self.setpoint_s > UNUSABLE_TIMEOUT_S:
            self.setpoint = _stand_still()
        # PX4 has one setpoint topic, so a streamed setpoint displaces its own in any mode.
        if self._streamed is not None:
            self.setpoint, self._streamed = self._streamed, None

    def follow_reset(self, position_jump_m: Floats, velocity_jump_m_s: Floats, turn_rad: float) -> None:
        """Move the setpoint that is held. The next streamed one knows nothing of this."""
        for setpoint in [self._own] if self.setpoint is self._own else [self._own, self.setpoint]:
            setpoint[SET_POSITION:SET_VELOCITY] += position_jump_m
            setpoint[SET_VELOCITY:SET_ACCELERATION] += velocity_jump_m_s
            setpoint[SET_YAW] += turn_rad

    def _brake(self, nav_state: int, dt_s: float) -> None:
        """Within the mode's limits of acceleration and jerk, starting from no acceleration."""
        parameters = self._parameters
        velocity, acceleration = self._own[SET_VELOCITY:SET_ACCELERATION], self._own[SET_ACCELERATION:SET_YAW]
        jerk_m_s3 = parameters.MPC_JERK_MAX if nav_state == NavState.POSITION else parameters.MPC_JERK_AUTO
        surplus = velocity - [0.0, 0.0, self._sink_rate_m_s(nav_state)]
        size_m_s = max(math.hypot(*surplus), 1e-9)
        fading_m_s2 = min(math.sqrt(2 * jerk_m_s3 * size_m_s), SETTLING_PER_S * size_m_s)
        change = -surplus * min(parameters.MPC_ACC_HOR, fading_m_s2) / size_m_s - acceleration
        acceleration += change * min(jerk_m_s3 * dt_s / max(math.hypot(*change), 1e-9), 1.0)
        velocity += dt_s * acceleration
        self._own[SET_POSITION:SET_VELOCITY] += dt_s * velocity
        if nav_state == NavState.LAND:
            self._own[SET_POSITION + 2] = math.nan

    def _sink_rate_m_s(self, nav_state: int) -> float:
        if nav_state == NavState.RETURN:
            left_m = self._parameters.RTL_RETURN_ALT + float(self._own[SET_POSITION + 2])
            return -min(max(left_m / 2, 0.0), MPC_Z_V_AUTO_UP)
        return self._parameters.MPC_LAND_SPEED if nav_state == NavState.LAND else 0.0


def _stand_still() -> Floats:
    setpoint = np.full(SETPOINT_SIZE, math.nan)
    setpoint[SET_VELOCITY:SET_ACCELERATION] = 0.0
    return setpoint
