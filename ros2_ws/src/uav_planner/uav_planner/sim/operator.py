"""The person at the ground station: asks for the take-off, a course, and the landing."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from uav_planner.core.arrays import Floats
from uav_planner.core.messages import Action, Phase, Request, Task, VehicleState
from uav_planner.core.stage import Inputs
from uav_planner.sim.judge import Judge
from uav_planner.sim.scenario import Scenario
from uav_planner.sim.strokes import StrokeRecord

ANSWER_WAIT_S = 10.0  # For the stack to come up, or to act on a request.
REPEAT_S = 1.0  # An unanswered request is sent again: under ROS its reader may not have been listening.
HEARSAY_S = 0.04  # Lets every stage hear of a change of phase before a request depends on it.
SETTLE_WAIT_S = 3.0  # For the true vehicle to come to rest where the stack says that it has arrived.

Activity = Callable[[VehicleState, Task], None]


class Operator(ABC):
    """Does one activity at a time. A subclass adds those of its course, from `_set_off` to `_finish`."""

    def __init__(self, scenario: Scenario, judge: Judge) -> None:
        self._scenario = scenario
        self._judge = judge
        self._activity: Activity | None = self._take_off if scenario.takeoff else self._await_control
        self._inputs = Inputs()
        self._time_s = self._since_s = self._set_off_s = 0.0
        self._flying_since_s: float | None = None
        self._asked_s: float | None = None
        self._first_request_id = self._request_id = 0
        self._outbox: list[object] = []
        self.strokes: list[StrokeRecord] = []
        self.arrival_s: float | None = None  # When the course was completed.
        self.problem = ""  # Why the operator gave up.

    @property
    def done(self) -> bool:
        return self._activity is None

    @property
    @abstractmethod
    def progress(self) -> float:
        """The share of the course that is behind the vehicle."""

    @abstractmethod
    def achievement(self, landed: bool) -> str:
        """The summary's reason, for a course that was completed."""

    def figures(self, last_position_m: Floats) -> dict[str, Any]:
        return {
            "goals_reached": 0,
            "goal_distance_m": None,
            "time_to_arrival_s": self.arrival_s,
            "speed_made_good_m_s": None,
            "strokes": [stroke.figures() for stroke in self.strokes],
        }

    def step(self, time_s: float, inputs: Inputs) -> list[object]:
        self._time_s, self._inputs, self._outbox = time_s, inputs, []
        state, task = inputs.latest(VehicleState), inputs.latest(Task)
        if self._activity and state and task:
            self._activity(state, task)
        elif self._activity:
            self._lose_patience(f"the {'mission stage' if state else 'PX4 bridge'} never spoke")
        return self._outbox

    @abstractmethod
    def _set_off(self) -> None:
        """Turn to the course's first activity."""

    def _finish(self) -> None:
        self.arrival_s = self._time_s
        self._turn_to(self._land if self._scenario.takeoff else None)

    def _take_off(self, state: VehicleState, task: Task) -> None:
        if state.phase in (Phase.ARMING, Phase.TAKING_OFF, Phase.FLYING):
            self._turn_to(self._await_control)
            return
        if state.phase is Phase.DISARMED and state.pose_valid:
            climb_m = self._scenario.start_m[2] - self._judge.position_m[2]
            self._ask(Action.TAKE_OFF, np.array([0.0, 0.0, climb_m]))
        self._lose_patience("the vehicle did not take off", state.reason)

    def _await_control(self, state: VehicleState, task: Task) -> None:
        if state.phase is Phase.TAKING_OFF:
            self._since_s = self._time_s
        if state.phase is not Phase.FLYING:
            self._flying_since_s = None
            self._lose_patience("the stack did not take control", state.reason)
        elif self._flying_since_s is None:
            self._flying_since_s = self._time_s
        elif self._time_s - self._flying_since_s >= HEARSAY_S:
            self._set_off_s = self._time_s
            self._set_off()

    def _land(self, state: VehicleState, task: Task) -> None:
        if state.phase is Phase.FLYING:
            self._ask(Action.LAND, np.zeros(3))
            self._lose_patience("the vehicle did not land", state.reason)
        else:
            self._turn_to(None)

    @property
    def _waited_s(self) -> float:
        return self._time_s - self._since_s

    def _answers(self, task: Task) -> bool:
        """Whether the task comes from a request of the present activity."""
        return self._asked_s is not None and task.request_id >= self._first_request_id

    def _turn_to(self, activity: Activity | None) -> None:
        self._activity, self._since_s, self._asked_s = activity, self._time_s, None
        self._first_request_id = self._request_id + 1

    def _ask(self, action: Action, position_m: Floats, repeat_s: float = REPEAT_S) -> bool:
        """Whether it was time to send the request, or to send it again."""
        if self._asked_s is not None and self._time_s - self._asked_s < repeat_s:
            return False
        self._asked_s = self._time_s
        self._request_id += 1
        self._outbox.append(Request(self._request_id, action, position_m))
        return True

    def _lose_patience(self, problem: str, cause: str = "") -> None:
        if self._waited_s > ANSWER_WAIT_S:
            self._give_up(f"{problem}: {cause}" if cause else problem)

    def _give_up(self, problem: str) -> None:
        self.problem = problem
        self._turn_to(None)


class Onlooker(Operator):
    """For a piloted flight, whose commands come from a real person."""

    progress = 0.0

    def achievement(self, landed: bool) -> str:
        return ""

    def step(self, time_s: float, inputs: Inputs) -> list[object]:
        return []

    def _set_off(self) -> None:
        pass
