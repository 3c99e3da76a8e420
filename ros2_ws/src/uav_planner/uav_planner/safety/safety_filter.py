"""The stage that turns a plan into trajectories that stop inside seen space and inside the geofence.

Whenever it publishes no new trajectory, the bridge flies the last one to its stop.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from uav_planner.core.arrays import Floats
from uav_planner.core.config import Config
from uav_planner.core.frames import wrap_angle
from uav_planner.core.messages import (
    FilterStatus,
    Limit,
    LocalMap,
    Phase,
    Plan,
    Task,
    TaskStatus,
    Trajectory,
    VehicleState,
)
from uav_planner.core.polyline import arc_lengths, project
from uav_planner.core.stage import Inputs
from uav_planner.core.trajectory import Reference, sample
from uav_planner.core.units import to_ns, to_s
from uav_planner.core.voxels import OCCUPIED
from uav_planner.safety import guidance
from uav_planner.safety.certifier import Certifier
from uav_planner.safety.free_space import room
from uav_planner.safety.heading import Heading
from uav_planner.safety.stopping_qp import BUFFER_M, HOLD_S, RAMP_S, Knots

TASK_TIMEOUT_NS = to_ns(0.6)
ROOM_STEP_NS = to_ns(0.03)
MAX_PLAN_POINTS = 1024
MAX_EARLY_S = 0.1  # A stamp further in the future is wrong, and would stay fresh for too long.
ANCHOR_TOLERANCE_M, ANCHOR_TOLERANCE_RAD = 0.05, 0.3
EXPECTED_ERROR_M = 0.07  # Tracking error plus pose noise that the margin already covers.
ERROR_SMOOTHING, AGE_SMOOTHING = 0.25, 0.1  # A tick.
MAX_ACCELERATION_STEP_M_S2 = 3.0  # Over one ramp, so 20 m/s³.
STANDING_M_S = 0.03
LOOK_FIRST_M_S, LOOK_FIRST_RAD = 0.1, 0.15  # From rest it sets off only once it has faced the way.
START_SPEED_M_S, START_SHARE = 1.0, 0.8  # Of the start cylinder's radius.
PROMPT_MAP_S = 0.13  # Speed falls with the age of an older map, to this share at its timeout:
LATE_MAP_SHARE = 0.25

REASONS = {
    Limit.NONE: "",
    Limit.NO_TASK: "there is no active task",
    Limit.NOT_IN_CONTROL: "the stack is not flying the vehicle",
    Limit.STALE_POSE: "the pose is missing, invalid or too old",
    Limit.STALE_MAP: "depth is missing, too old or blind, or something is at the lens",
    Limit.STALE_PLAN: "there is no fresh plan from the planner",
    Limit.TURNING: "turning to look along the path",
    Limit.OBSTACLE: "an obstacle is close to the path",
    Limit.UNSEEN_SPACE: "the path enters space that has not been seen to be free",
    Limit.GEOFENCE: "the path leaves the geofence",
    Limit.TOO_STEEP: "the path is steeper than the camera can see",
    Limit.NO_SOLUTION: "no new stop fits in free space, so braking along the last one",
    Limit.LATE_MAP: "depth reaches the map late, or the computer is overloaded",
}


class _Wish(NamedTuple):
    """What would follow the plan, and what limits it."""

    acceleration_m_s2: Floats
    look_rad: float
    speed_m_s: float
    limit: Limit


class SafetyFilter:
    def __init__(self, config: Config) -> None:
        limits, self._safety = config.limits, config.safety
        self._envelope = guidance.Envelope(
            speed_m_s=limits.speed_m_s,
            vertical_speed_m_s=limits.vertical_speed_m_s,
            acceleration_m_s2=limits.acceleration_m_s2,
            braking_m_s2=limits.braking_m_s2,
            slope=limits.climb_slope,
            half_view_rad=math.radians(config.camera.field_of_view_deg[0]) / 2,
            body_radius_m=config.vehicle.radius_m,
            rest_radius_m=config.vehicle.radius_m + config.safety.margin_m + BUFFER_M,
            radius_per_speed_s=config.safety.margin_per_speed_s,
        )
        self._fence_m = np.array([config.geofence.min_m, config.geofence.max_m])
        self._certifier, self._heading = Certifier(config), Heading(config)
        self._last: Trajectory | None = None
        self._error_m, self._map_age_s = np.zeros(3), 0.0
        self._start_m = START_SHARE * config.start_cylinder_m[0]

    def step(self, now_ns: int, inputs: Inputs) -> Sequence[object]:
        state, grid, plan = inputs.latest(VehicleState), inputs.latest(LocalMap), inputs.latest(Plan)
        limit = self._refusal(now_ns, state, inputs.latest(Task), grid, plan)
        outputs: list[object] = []
        blocked_at_m, speed_m_s = np.full(3, np.nan), 0.0
        if limit is Limit.NONE and state and grid and plan:
            start, stray_m = self._anchor(now_ns, state), self._excess_error_m(state)
            self._map_age_s += AGE_SMOOTHING * (to_s(now_ns - grid.stamp_ns) - self._map_age_s)
            wish = self._guide(start, state, stray_m, grid, plan, blocked_at_m)
            knots, limit = self._motion(now_ns, start, wish, stray_m, grid)
            speed_m_s = wish.speed_m_s
            if knots is not None:
                turn_rad_s = self._heading.yaw_rate_rad_s(start, wish.look_rad)
                yaws_rad = start.yaw_rad + turn_rad_s * np.minimum(knots.time_s, RAMP_S + HOLD_S)
                self._last = Trajectory(now_ns, grid.epoch, *knots, yaws_rad)
                outputs.append(self._last)
        epoch, map_ns = state.epoch if state else 0, grid.stamp_ns if grid else 0
        return [*outputs, FilterStatus(now_ns, epoch, map_ns, limit, REASONS[limit], blocked_at_m, speed_m_s)]

    def _refusal(
        self,
        now_ns: int,
        state: VehicleState | None,
        task: Task | None,
        grid: LocalMap | None,
        plan: Plan | None,
    ) -> Limit:
        """Why no new motion may begin."""
        if state is None or not _is_usable(state):
            return Limit.STALE_POSE
        if not _is_fresh(now_ns, state.stamp_ns, self._safety.pose_timeout_s):
            return Limit.STALE_POSE
        if state.phase is not Phase.FLYING:
            return Limit.NOT_IN_CONTROL
        if (
            grid is None
            or grid.epoch != state.epoch
            or not _is_fresh(now_ns, grid.stamp_ns, self._safety.depth_timeout_s)
        ):
            return Limit.STALE_MAP
        if task is None or task.status is not TaskStatus.ACTIVE or now_ns - task.stamp_ns > TASK_TIMEOUT_NS:
            return Limit.NO_TASK
        if (
            plan is None
            or (plan.epoch, plan.task_id) != (state.epoch, task.task_id)
            or not _is_fresh(now_ns, plan.stamp_ns, self._safety.plan_timeout_s)
            or not _is_well_formed(plan)
        ):
            return Limit.STALE_PLAN
        return Limit.NONE

    def _anchor(self, now_ns: int, state: VehicleState) -> Reference:
        """The reference now: from our last trajectory if the bridge is flying that, else from the bridge."""
        last, position_m = self._last, state.reference_position_m
        velocity_m_s, acceleration_m_s2 = state.reference_velocity_m_s, state.reference_acceleration_m_s2
        t = to_s(now_ns - state.reference_ns)
        position_m = position_m + t * (velocity_m_s + t / 2 * acceleration_m_s2)
        if last is not None and last.epoch == state.epoch and last.stamp_ns >= state.start_ns:
            ours = sample(last, now_ns)
            turned_rad = abs(wrap_angle(ours.yaw_rad - state.reference_yaw_rad))
            if (
                math.dist(ours.position_m, position_m) < ANCHOR_TOLERANCE_M
                and turned_rad < ANCHOR_TOLERANCE_RAD
            ):
                return ours
        self._last = None
        velocity_m_s = velocity_m_s + t * acceleration_m_s2
        return Reference(position_m, velocity_m_s, acceleration_m_s2, state.reference_yaw_rad, 0.0)

    def _excess_error_m(self, state: VehicleState) -> float:
        """How much further the vehicle is from its reference than the margin allows for."""
        late_s = to_s(state.reference_ns - state.stamp_ns)
        error_m = state.position_m + late_s * state.velocity_m_s - state.reference_position_m
        self._error_m += ERROR_SMOOTHING * (error_m - self._error_m)
        return max(math.hypot(*self._error_m.tolist()) - EXPECTED_ERROR_M, 0.0)

    def _guide(
        self,
        start: Reference,
        state: VehicleState,
        stray_m: float,
        grid: LocalMap,
        plan: Plan,
        blocked_at_m: Floats,
    ) -> _Wish:
        arc_m, now_m_s = arc_lengths(plan.path_m), math.hypot(*start.velocity_m_s.tolist())
        segment, progress_m, _ = project(plan.path_m, arc_m, start.position_m)
        look_rad, camera_rad = float(plan.heading_rad[segment]), self._heading.camera_yaw_rad(start)
        speed_m_s, code = guidance.allowed_speed(
            plan.path_m,
            arc_m,
            plan.speed_m_s,
            progress_m,
            now_m_s,
            grid.cells,
            grid.corner_m,
            grid.voxel_m,
            self._fence_m,
            self._envelope,
            stray_m,
            blocked_at_m,
        )
        if speed_m_s > (timely_m_s := self._timely_speed_m_s()):
            speed_m_s, code = timely_m_s, Limit.LATE_MAP
            blocked_at_m[:] = np.nan
        if speed_m_s > (roomy_m_s := self._roomy_speed_m_s(start, stray_m, grid)):
            speed_m_s, code = roomy_m_s, Limit.UNSEEN_SPACE
        # The start is only assumed to be clear, and the camera may yet show that it is not.
        if (
            speed_m_s > START_SPEED_M_S
            and math.dist(start.position_m, state.start_position_m) < self._start_m
        ):
            speed_m_s, code = START_SPEED_M_S, Limit.UNSEEN_SPACE
            blocked_at_m[:] = np.nan
        if (
            speed_m_s > 0
            and now_m_s < LOOK_FIRST_M_S
            and abs(wrap_angle(look_rad - camera_rad)) > LOOK_FIRST_RAD
        ):
            speed_m_s, code = 0.0, Limit.TURNING
        wanted_m_s2 = np.empty(3)
        view_code = guidance.wanted_acceleration(
            plan.path_m,
            arc_m,
            progress_m,
            speed_m_s,
            start.position_m,
            start.velocity_m_s,
            start.acceleration_m_s2,
            camera_rad,
            self._envelope,
            wanted_m_s2,
        )
        change_m_s2 = math.dist(wanted_m_s2, start.acceleration_m_s2)
        if change_m_s2 > MAX_ACCELERATION_STEP_M_S2:
            excess = 1 - MAX_ACCELERATION_STEP_M_S2 / change_m_s2
            wanted_m_s2 -= excess * (wanted_m_s2 - start.acceleration_m_s2)
        limit = Limit(view_code or code)
        if limit is Limit.UNSEEN_SPACE and _is_occupied(grid, blocked_at_m):
            limit = Limit.OBSTACLE
        return _Wish(wanted_m_s2, look_rad, speed_m_s, limit)

    def _roomy_speed_m_s(self, start: Reference, stray_m: float, grid: LocalMap) -> float:
        """The speed whose margin fits where the vehicle is, which may be far from the plan."""
        envelope = self._envelope
        least_m = envelope.rest_radius_m - BUFFER_M / 2 + stray_m
        room_m = _room_m(
            grid, start.position_m, least_m + envelope.radius_per_speed_s * 2 * envelope.speed_m_s
        )
        return max((room_m - least_m) / envelope.radius_per_speed_s, guidance.CREEP_M_S)

    def _timely_speed_m_s(self) -> float:
        """Late depth, or a slow computer, leaves less time to act on whatever comes into view."""
        timeout_s = self._safety.depth_timeout_s
        lateness = max(self._map_age_s - PROMPT_MAP_S, 0.0) / max(timeout_s - PROMPT_MAP_S, PROMPT_MAP_S)
        return self._envelope.speed_m_s * (1 - (1 - LATE_MAP_SHARE) * lateness)

    def _motion(
        self, now_ns: int, start: Reference, wish: _Wish, stray_m: float, grid: LocalMap
    ) -> tuple[Knots | None, Limit]:
        limit = wish.limit
        # With nowhere to go the QP would edge away from obstacles, in directions that are not in view.
        if max(wish.speed_m_s, math.hypot(*start.velocity_m_s.tolist())) > STANDING_M_S:
            if knots := self._certifier.stop(start, wish.acceleration_m_s2, stray_m, grid):
                return knots, limit
            limit = Limit.NO_SOLUTION
            last = self._last
            knots = self._certifier.shorter_stop(start, last.position_m[-1]) if last else None
            if last and knots and self._is_no_worse(now_ns, knots, last, grid):
                return knots, limit
        if start.velocity_m_s.any() or start.acceleration_m_s2.any():
            return None, limit
        still = np.zeros((2, 3))  # A vehicle that has stopped may still turn, to look for a way on.
        return Knots(np.array([0.0, RAMP_S + HOLD_S]), start.position_m + still, still, still), limit

    def _is_no_worse(self, now_ns: int, knots: Knots, last: Trajectory, grid: LocalMap) -> bool:
        """A shorter stop is vouched for by the last map, and must not swerve into what the new one shows."""
        shorter = Trajectory(now_ns, grid.epoch, *knots, np.zeros_like(knots.time_s))
        rooms_m = []
        for each in (shorter, last):
            times_ns = range(now_ns, each.stamp_ns + to_ns(each.time_s[-1]) + ROOM_STEP_NS, ROOM_STEP_NS)
            points_m = [sample(each, at_ns).position_m for at_ns in times_ns]
            rooms_m.append(
                min((_room_m(grid, at_m, self._envelope.body_radius_m) for at_m in points_m), default=0.0)
            )
        return rooms_m[0] >= rooms_m[1]


def _room_m(grid: LocalMap, point_m: Floats, reach_m: float) -> float:
    """To the nearest voxel that is not free, up to `reach_m`."""
    point = (point_m - grid.corner_m) / grid.voxel_m
    return grid.voxel_m * room(grid.cells, point, reach_m / grid.voxel_m, np.empty(3))


def _is_fresh(now_ns: int, stamp_ns: int, timeout_s: float) -> bool:
    return -MAX_EARLY_S <= to_s(now_ns - stamp_ns) <= timeout_s


def _is_usable(state: VehicleState) -> bool:
    """One NaN would stay in the smoothed tracking error for good."""
    motion = state.position_m + state.velocity_m_s + state.reference_position_m
    motion = motion + state.reference_velocity_m_s + state.reference_acceleration_m_s2
    return state.pose_valid and math.isfinite(sum(motion.tolist()) + state.reference_yaw_rad)


def _is_well_formed(plan: Plan) -> bool:
    count = len(plan.path_m)
    return (
        2 <= count <= MAX_PLAN_POINTS
        and (plan.path_m.shape[1], len(plan.speed_m_s), len(plan.heading_rad)) == (3, count, count)
        and math.isfinite(plan.path_m.sum() + plan.speed_m_s.sum() + plan.heading_rad.sum())
    )


def _is_occupied(grid: LocalMap, point_m: Floats) -> bool:
    if not np.isfinite(point_m).all():
        return False
    voxel = tuple((np.floor(point_m / grid.voxel_m) - grid.origin_voxel).astype(int).tolist())
    inside = all(0 <= index < size for index, size in zip(voxel, grid.cells.shape, strict=True))
    return inside and grid.cells[voxel] == OCCUPIED
