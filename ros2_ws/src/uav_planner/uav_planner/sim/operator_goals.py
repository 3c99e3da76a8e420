"""An operator who gives goals."""

import math
from itertools import pairwise
from typing import Any

from uav_planner.core.arrays import Floats
from uav_planner.core.messages import Action, Task, TaskStatus, VehicleState
from uav_planner.sim.operator import SETTLE_WAIT_S, Operator


class GoalOperator(Operator):
    """Never tries a goal a second time, so a flight shows what the stack does unaided."""

    _reached = 0

    @property
    def progress(self) -> float:
        """As the crow flies."""
        ahead_m = _length_m([self._judge.position_m, *self._scenario.goals_m[self._reached :]])
        return max(1 - ahead_m / max(self._course_m, 1e-9), 0.0)

    def achievement(self, landed: bool) -> str:
        goals = "the goal" if self._reached == 1 else f"all {self._reached} goals"
        return f"reached {goals}" + (" and landed" if landed else "")

    def figures(self, last_position_m: Floats) -> dict[str, Any]:
        under_way_s = (self.arrival_s or self._time_s) - self._set_off_s
        return super().figures(last_position_m) | {
            "goals_reached": self._reached,
            "goal_distance_m": math.dist(last_position_m, self._scenario.goals_m[-1]),
            "speed_made_good_m_s": self.progress * self._course_m / under_way_s if under_way_s > 0 else 0.0,
        }

    def _set_off(self) -> None:
        self._turn_to(self._fly_to_goal)

    def _fly_to_goal(self, state: VehicleState, task: Task) -> None:
        if not self._answers(task):
            self._ask(Action.GO_TO, self._goal_m)
            self._lose_patience("the mission stage did not answer")
        elif task.status is TaskStatus.ARRIVED:
            self._turn_to(self._confirm_arrival)
        elif task.status is not TaskStatus.ACTIVE and task.request_id == self._request_id:
            self._give_up(task.reason)

    def _confirm_arrival(self, state: VehicleState, task: Task) -> None:
        """Arrival is a fact about the true vehicle, whatever the stack believes."""
        off_m = self._judge.distance_to_m(self._goal_m)
        if self._judge.at_rest and off_m <= self._scenario.config.mission.arrival_radius_m:
            self._reached += 1
            if self._reached < len(self._scenario.goals_m):
                self._turn_to(self._fly_to_goal)
            else:
                self._finish()
        elif self._waited_s > SETTLE_WAIT_S:
            motion = "at rest" if self._judge.at_rest else "moving"
            self._give_up(
                f"the stack reported arrival, but the vehicle is {motion} {off_m:.2f} m from the goal"
            )

    @property
    def _goal_m(self) -> Floats:
        return self._scenario.goals_m[self._reached]

    @property
    def _course_m(self) -> float:
        return _length_m([self._scenario.start_m, *self._scenario.goals_m])


def _length_m(points_m: list[Floats]) -> float:
    return sum(math.dist(first, second) for first, second in pairwise(points_m))
