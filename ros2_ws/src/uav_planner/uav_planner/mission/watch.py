"""Watches one flight to a goal, and says when it has arrived or should be given up."""

import math

from uav_planner.core.arrays import Floats
from uav_planner.core.config import Config
from uav_planner.core.messages import (
    Candidates,
    DepthStatus,
    FilterStatus,
    Limit,
    Task,
    TaskStatus,
    VehicleState,
)
from uav_planner.core.stage import Inputs
from uav_planner.core.units import to_s

REFERENCE_AT_REST_M_S = 0.05
MEASURED_AT_REST_M_S = 0.3  # Odometry is noisy, and gusts rock a hover.
POSE_ERROR_M = 0.06  # Kept inside the arrival radius, so that the true position is within it too.
ON_GOAL_M = 0.15  # No nearer is worth waiting for.
ON_GOAL_DWELL_S = 0.15
SHORT_OF_GOAL_DWELL_S = 1.5  # Longer than a pause for a new plan.
RECOVERY_S = 0.3  # From a sensor's return to a plan on its data.
FILTER_SILENT_S = 0.25
HEADWAY_M = 0.2  # Less than this is not counted as movement or progress.

_GAPS = {Limit.STALE_MAP: "depth", Limit.STALE_POSE: "pose", Limit.STALE_PLAN: "plan"}


class GoalWatch:
    end_name = "the goal"

    def __init__(self, config: Config, task: Task, state: VehicleState) -> None:
        self._config = config
        self._task_id = task.task_id
        self._goal_m = task.goal_m
        mission = config.mission
        self._radius_m = max(mission.arrival_radius_m - POSE_ERROR_M, mission.arrival_radius_m / 2)
        # At a very low speed limit, a crawl is all that can be asked.
        patience_s = min(mission.blocked_timeout_s, mission.progress_timeout_s)
        self._headway_m = min(HEADWAY_M, config.limits.speed_m_s * patience_s / 4)
        self._anchor_m = state.reference_position_m
        self._nearest_m = self.remaining_m(self._anchor_m)
        self._fed_ns = self._moved_ns = self._neared_ns = self._unsettled_ns = task.stamp_ns

    def remaining_m(self, position_m: Floats) -> float:
        return math.dist(position_m, self._goal_m)

    def verdict(self, now_ns: int, state: VehicleState, inputs: Inputs) -> tuple[TaskStatus, str]:
        status = inputs.latest(FilterStatus)
        if status and to_s(now_ns - status.stamp_ns) > FILTER_SILENT_S:
            status = None
        remaining_m = self.remaining_m(state.reference_position_m)
        on_goal = remaining_m <= ON_GOAL_M and self._is_final()
        resting = self._rests_within_radius(now_ns, state, remaining_m)
        about_to_move = status is not None and status.limit is Limit.TURNING and not on_goal
        if not resting or about_to_move:
            self._unsettled_ns = now_ns
        settled = to_s(now_ns - self._unsettled_ns) >= (ON_GOAL_DWELL_S if on_goal else SHORT_OF_GOAL_DWELL_S)
        failure = self._gap(now_ns, status, inputs) or self._stall(now_ns, state, status, inputs)
        if settled or (failure and resting):
            return TaskStatus.ARRIVED, ""
        return (TaskStatus.FAILED, failure) if failure else (TaskStatus.ACTIVE, "")

    def _is_final(self) -> bool:
        """Whether the end will stay where it is."""
        return True

    def _rests_within_radius(self, now_ns: int, state: VehicleState, remaining_m: float) -> bool:
        return (
            state.pose_valid
            and to_s(now_ns - state.stamp_ns) <= self._config.safety.pose_timeout_s
            and max(remaining_m, self.remaining_m(state.position_m)) <= self._radius_m
            and math.hypot(*state.reference_velocity_m_s) <= REFERENCE_AT_REST_M_S
            and math.hypot(*state.velocity_m_s) <= MEASURED_AT_REST_M_S
        )

    def _gap(self, now_ns: int, status: FilterStatus | None, inputs: Inputs) -> str:
        """Why to give up on an input that has been missing for too long; empty until then."""
        if status and status.limit not in _GAPS:
            self._fed_ns = now_ns
        gap_s = self._config.mission.sensor_gap_s
        if to_s(now_ns - self._fed_ns) <= gap_s + RECOVERY_S:
            return ""
        if status is None:
            return f"the safety filter has been silent for over {gap_s:g} s"
        return _with_cause(
            f"no usable {_GAPS[status.limit]} for over {gap_s:g} s", self._cause(status, inputs)
        )

    def _stall(self, now_ns: int, state: VehicleState, status: FilterStatus | None, inputs: Inputs) -> str:
        """Why to give up on a vehicle that gets nowhere; empty until then."""
        position_m = state.reference_position_m
        remaining_m = self.remaining_m(position_m)
        if math.dist(position_m, self._anchor_m) >= self._headway_m:
            self._anchor_m, self._moved_ns = position_m, now_ns
        if remaining_m <= self._nearest_m - self._headway_m:
            self._nearest_m, self._neared_ns = remaining_m, now_ns
        mission = self._config.mission
        if to_s(now_ns - self._moved_ns) > mission.blocked_timeout_s:
            problem = f"blocked for {mission.blocked_timeout_s:g} s"
        elif to_s(now_ns - self._neared_ns) > mission.progress_timeout_s:
            problem = f"no progress for {mission.progress_timeout_s:g} s"
        else:
            return ""
        return _with_cause(
            f"{problem}, {remaining_m:.1f} m from {self.end_name}", self._cause(status, inputs)
        )

    def _cause(self, status: FilterStatus | None, inputs: Inputs) -> str:
        """The explanation from furthest upstream, which is nearest to the root of the trouble."""
        if status is None:
            return ""
        depth, candidates = inputs.latest(DepthStatus), inputs.latest(Candidates)
        if status.limit is Limit.STALE_POSE:
            return status.reason
        if status.limit is Limit.STALE_MAP:
            return (depth.reason if depth else "") or status.reason
        if candidates and candidates.task_id == self._task_id and candidates.reason:
            return candidates.reason
        return status.reason


def _with_cause(problem: str, cause: str) -> str:
    return f"{problem}: {cause}" if cause else problem
