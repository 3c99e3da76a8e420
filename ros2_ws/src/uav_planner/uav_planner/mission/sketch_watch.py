"""Watches the flight of one sketch. It ends where the plan does, which may be short of the path shown."""

import math

import numpy as np

from uav_planner.core.arrays import Floats
from uav_planner.core.config import Config
from uav_planner.core.messages import Candidates, Plan, Task, TaskStatus, VehicleState
from uav_planner.core.stage import Inputs
from uav_planner.mission.watch import GoalWatch

MIN_FLOWN_M = 0.25
WHOLE_WITHIN_M = 0.5  # A flight that ends with less than this left of the path has flown all of it.


class SketchWatch(GoalWatch):
    """Distances run along the path, since a U-turn ends near where it began."""

    end_name = "the end of the stroke"

    def __init__(self, config: Config, task: Task, state: VehicleState, remark: str) -> None:
        self._shown_m = self._planned_m = task.path_m
        self._start_m, self._flown_m = state.reference_position_m, 0.0
        self._remark, self._cut_because = remark, ""
        super().__init__(config, task, state)

    def remaining_m(self, position_m: Floats) -> float:
        return _remaining_m(self._planned_m, position_m)

    def verdict(self, now_ns: int, state: VehicleState, inputs: Inputs) -> tuple[TaskStatus, str]:
        plan, candidates = inputs.latest(Plan), inputs.latest(Candidates)
        if plan and plan.task_id == self._task_id:
            self._planned_m = plan.path_m
        if candidates and candidates.task_id == self._task_id:
            self._cut_because = candidates.reason
        position_m = state.reference_position_m
        self._flown_m = max(self._flown_m, math.dist(position_m, self._start_m))
        status, reason = super().verdict(now_ns, state, inputs)
        if status is not TaskStatus.ARRIVED:
            return status, reason
        if not self._cut_because or _remaining_m(self._shown_m, position_m) <= WHOLE_WITHIN_M:
            return status, self._remark
        if self._flown_m < MIN_FLOWN_M:
            return TaskStatus.FAILED, f"none of the stroke could be flown: {self._cut_because}"
        return status, f"cut short in flight: {self._cut_because}"

    def _is_final(self) -> bool:
        return not self._cut_because  # The planner may yet find the rest.


def _remaining_m(path_m: Floats, position_m: Floats) -> float:
    """To the path's nearest point, and on along it."""
    nearest = int(np.linalg.norm(path_m - position_m, axis=1).argmin())
    ahead_m = np.vstack([position_m, path_m[min(nearest + 1, len(path_m) - 1) :]])
    return float(np.linalg.norm(np.diff(ahead_m, axis=0), axis=1).sum())
