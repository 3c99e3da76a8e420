"""What to fly while the stack is in control: the lift-off, a trajectory, or the descent to land."""

import math
from typing import NamedTuple

import numpy as np

from uav_planner.core.arrays import Floats
from uav_planner.core.config import Config
from uav_planner.core.frames import yaw_of
from uav_planner.core.messages import Trajectory
from uav_planner.core.trajectory import Reference, sample
from uav_planner.core.units import to_ns, to_s
from uav_planner.px4 import manoeuvres
from uav_planner.px4.alignment import Pose
from uav_planner.px4.follower import Follower
from uav_planner.px4.tracking import Tracker

# A fresh trajectory's braking tail is there to be replaced, not flown. Until it is this old, the lead
# counts from its stamp, and so stays out of that tail. By twice this age it has caught up.
REPLACED_WITHIN_NS = to_ns(0.05)
LIFT_DEMAND_M = 0.8  # PX4 turns this much height error into as many m/s.
ALOFT_M = 0.1  # Clear of the pose's noise. From here the outer loop holds against the wind.
LIFTED_SHARE = 0.4  # Of that demand. By then PX4's take-off ramp, which ignores feed-forward, is over.
DESCENT_RAMP_S = 1.0
DESCENT_LEASH_M = 0.1  # The reference waits this far below a vehicle that is held up.
_NOT_UPWARD = (math.inf, math.inf, 0.0)


class Guided(NamedTuple):
    reference: Reference  # Where the vehicle should be.
    demand: Reference  # What PX4 is asked for, to put it there.


class Guidance:
    """Lives from one taking of control to its loss. It starts by braking to a hover."""

    def __init__(self, config: Config, now_ns: int, epoch: int, pose: Pose) -> None:
        self._config, self._epoch = config, epoch
        self._lead_ns = to_ns(config.px4.tracking.lead_s)
        self._tracker = Tracker(config)
        here_m = pose.position_m + to_s(now_ns - pose.stamp_ns) * pose.velocity_m_s
        self._reference = Reference(
            here_m, pose.velocity_m_s, np.zeros(3), yaw_of(pose.orientation_wxyz), 0.0
        )
        self._reference_ns = now_ns
        self._lift_to_m: float | None = None
        self._descent_ns: int | None = None
        self.follower = Follower(manoeuvres.stop(now_ns, epoch, self._reference, config.limits.braking_m_s2))
        self.stalled_s = 0.0  # For how long a descent has made no way.

    @property
    def rest_m(self) -> Floats:
        """Where the present trajectory ends."""
        return self.follower.trajectory.position_m[-1]

    @property
    def lifting_off(self) -> bool:
        return self._lift_to_m is not None

    @property
    def descending(self) -> bool:
        return self._descent_ns is not None

    def take_off(self, height_m: float) -> None:
        self._lift_to_m = height_m

    def descend(self, now_ns: int) -> None:
        self._descent_ns = now_ns

    def brake(self, now_ns: int) -> None:
        """Break off a take-off or a descent."""
        here = self._reference
        elapsed_s = to_s(now_ns - self._reference_ns)
        here = here._replace(position_m=here.position_m + elapsed_s * here.velocity_m_s)
        self.follower = Follower(manoeuvres.stop(now_ns, self._epoch, here, self._config.limits.braking_m_s2))
        self._lift_to_m, self._descent_ns, self.stalled_s = None, None, 0.0

    def step(self, now_ns: int, pose: Pose | None, offer: Trajectory | None) -> Guided:
        if self._lift_to_m is not None:
            guided = self._lift_off(now_ns, pose, self._lift_to_m)
        elif self._descent_ns is not None:
            guided = self._descend(now_ns, pose, to_s(now_ns - self._descent_ns))
        else:
            reference = self.follower.follow(now_ns, offer)
            trajectory = self.follower.trajectory
            age_ns = now_ns - trajectory.stamp_ns
            held_back_ns = max(min(age_ns, 2 * REPLACED_WITHIN_NS - age_ns, self._lead_ns), 0)
            coming_m_s2 = sample(trajectory, now_ns + self._lead_ns - held_back_ns).acceleration_m_s2
            guided = Guided(reference, self._tracker.demand(now_ns, reference, coming_m_s2, pose))
        self._reference, self._reference_ns = guided.reference, now_ns
        return guided

    def _lift_off(self, now_ns: int, pose: Pose | None, height_m: float) -> Guided:
        """PX4 takes seconds to spin up, and would chase a reference that left without it at full speed."""
        x, y, ground_m = self.rest_m.tolist()
        yaw_rad = self._reference.yaw_rad
        lift_m = min(LIFT_DEMAND_M, height_m - ground_m)
        here = self._reference
        if pose:
            rising_m_s = np.array([0.0, 0.0, max(pose.velocity_m_s[2], 0.0)])
            here = Reference(np.array([x, y, pose.position_m[2]]), rising_m_s, np.zeros(3), yaw_rad, 0.0)
        if here.position_m[2] < ground_m + LIFTED_SHARE * lift_m:
            aloft = here.position_m[2] > ground_m + ALOFT_M or here.velocity_m_s[2] > manoeuvres.AT_REST_M_S
            demand = self._tracker.demand(now_ns, here, np.zeros(3), pose if aloft else None)
            above = Reference.at_rest(np.array([x, y, ground_m + lift_m]), yaw_rad)
            sideways_m_s2 = demand.acceleration_m_s2 * [1.0, 1.0, 0.0]
            return Guided(here, above._replace(acceleration_m_s2=sideways_m_s2))
        speed_m_s = self._config.px4.takeoff_speed_m_s
        self.follower = Follower(manoeuvres.climb(now_ns, self._epoch, here, height_m, speed_m_s))
        self._lift_to_m = None
        return self.step(now_ns, pose, None)

    def _descend(self, now_ns: int, pose: Pose | None, elapsed_s: float) -> Guided:
        """By velocity: the ground's height is unknown, and PX4's land detector needs a commanded descent."""
        full_m_s, dt_s = self._config.px4.landing_speed_m_s, to_s(now_ns - self._reference_ns)
        speed_m_s = full_m_s * min(elapsed_s / DESCENT_RAMP_S, 1.0)
        ramping = elapsed_s < DESCENT_RAMP_S
        stalled = pose is not None and not ramping and pose.velocity_m_s[2] > -full_m_s / 3
        if pose:  # Without one, nothing is learned either way.
            self.stalled_s = self.stalled_s + dt_s if stalled else 0.0

        x, y, _ = self.rest_m.tolist()
        height_m = self._reference.position_m[2] - dt_s * speed_m_s
        if pose:
            height_m = max(height_m, pose.position_m[2] - DESCENT_LEASH_M)
        acceleration = np.array([0.0, 0.0, -full_m_s / DESCENT_RAMP_S if ramping else 0.0])
        velocity = np.array([0.0, 0.0, -speed_m_s])
        reference = Reference(
            np.array([x, y, height_m]), velocity, acceleration, self._reference.yaw_rad, 0.0
        )
        # Feedback against the ground's grip would only tip the vehicle over.
        demand = self._tracker.demand(now_ns, reference, acceleration, None if stalled else pose)
        if stalled or pose is None:  # Once it has landed, PX4 takes any upward demand for a take-off.
            demand = demand._replace(acceleration_m_s2=np.minimum(demand.acceleration_m_s2, _NOT_UPWARD))
        return Guided(reference, demand._replace(position_m=np.array([x, y, math.nan])))
