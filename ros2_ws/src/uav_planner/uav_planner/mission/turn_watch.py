"""Watches the turn on the spot that stands in for a stroke with no room to be flown."""

import math

from uav_planner.core.config import Config
from uav_planner.core.frames import wrap_angle
from uav_planner.core.messages import Task, TaskStatus, VehicleState
from uav_planner.core.stage import Inputs
from uav_planner.core.strokes import turn_heading_rad
from uav_planner.mission.watch import GoalWatch

FACING_RAD = 0.05


class TurnWatch(GoalWatch):
    """The task fails even if the turn is made, since none of the stroke was flown."""

    end_name = "the end of the turn"

    def __init__(self, config: Config, task: Task, state: VehicleState, reason: str) -> None:
        super().__init__(config, task, state)
        self._yaw_rad = turn_heading_rad(task.path_m) - math.radians(config.camera.mount_rpy_deg[2])
        self._reason = reason

    def verdict(self, now_ns: int, state: VehicleState, inputs: Inputs) -> tuple[TaskStatus, str]:
        if abs(wrap_angle(self._yaw_rad - state.reference_yaw_rad)) < FACING_RAD:
            return TaskStatus.FAILED, self._reason
        return super().verdict(now_ns, state, inputs)

    def _rests_within_radius(self, now_ns: int, state: VehicleState, remaining_m: float) -> bool:
        return False
