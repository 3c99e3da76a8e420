"""A script that flies the real graph to and fro, between a scenario's start and its goal."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from uav_planner.core.arrays import Floats
from uav_planner.core.messages import Action, Phase, Request, Task, TaskStatus, VehicleState
from uav_planner.core.stage import Inputs
from uav_planner.nodes.supervisor import Supervisor
from uav_planner.px4.protocol import NavState
from uav_planner.sim.judge import AT_REST_M_S
from uav_planner.sim.scenario import Scenario
from uav_planner.sim.simulator import Simulator

PATIENCE_S = 30.0  # For anything that the stack is expected to do, on a slow computer too.
REPEAT_S = 2.0  # A node that has just come back may not be listening yet.
SETTLE_S = 0.5

Steps = Generator[None, None, Any]  # It yields to let the simulator take a step.


class ExerciseFailed(Exception):
    """The stack did not do what the script waited for."""


@dataclass(frozen=True)
class Stand:
    """What a script may see and touch."""

    scenario: Scenario
    simulator: Simulator
    supervisor: Supervisor
    reported_s: Mapping[str, float]  # By node, the flight time at which it last said that it was connected.
    gaps_ms: Sequence[float]


class Exercise(ABC):
    def __init__(self, stand: Stand) -> None:
        self.done = False
        self.failure = ""
        self.stand = stand
        self.vehicle = stand.simulator.vehicle
        self._inputs = Inputs()
        self._outbox: list[object] = []
        self._request_id = 0
        self._steps = self.script()

    @abstractmethod
    def script(self) -> Steps: ...

    @property
    @abstractmethod
    def progress(self) -> float: ...

    @abstractmethod
    def figures(self) -> dict[str, Any]:
        """For the summary. Its `reason` says what was achieved."""

    def step(self, inputs: Inputs) -> list[object]:
        self._inputs, self._outbox = inputs, []
        try:
            next(self._steps)
        except StopIteration:
            self.done = True
        except ExerciseFailed as failure:
            self.done, self.failure = True, str(failure)
        return self._outbox

    @property
    def time_s(self) -> float:
        return self.stand.simulator.time_s

    @property
    def speed_m_s(self) -> float:
        return math.hypot(*self.vehicle.velocity_m_s)

    @property
    def phase(self) -> Phase:
        state = self._inputs.latest(VehicleState)
        return state.phase if state else Phase.NO_LINK

    @property
    def task(self) -> Task | None:
        return self._inputs.latest(Task)

    @property
    def has_task(self) -> bool:
        return self.task is not None and self.task.status is TaskStatus.ACTIVE

    @property
    def far_end_m(self) -> Floats:
        ends_m = (self.stand.scenario.start_m, self.stand.scenario.goals_m[-1])
        return max(ends_m, key=lambda end_m: math.dist(end_m, self.vehicle.position_m))

    def ask(self, action: Action, position_m: Floats | None = None) -> None:
        self._request_id += 1
        self._outbox.append(
            Request(self._request_id, action, np.zeros(3) if position_m is None else position_m)
        )

    def wait(self, duration_s: float) -> Steps:
        end_s = self.time_s + duration_s
        while self.time_s < end_s:
            yield

    def until(
        self, condition: Callable[[], object], what: str, urge: Callable[[], object] | None = None
    ) -> Steps:
        """Wait for `what`, and call `urge` now and then meanwhile."""
        began_s, urged_s = self.time_s, -math.inf
        while not condition():
            if self.time_s - began_s > PATIENCE_S:
                reasons = [each.reason for each in (self._inputs.latest(VehicleState), self.task) if each]
                raise ExerciseFailed("; ".join(filter(None, [f"waited in vain for {what}", *reasons])))
            if urge and self.time_s - urged_s >= REPEAT_S:
                urged_s = self.time_s
                urge()
            yield

    def come_to_rest(self) -> Steps:
        while True:
            yield from self.until(lambda: self.speed_m_s <= AT_REST_M_S, "the vehicle to stop")
            yield from self.wait(SETTLE_S)
            if self.speed_m_s <= AT_REST_M_S:
                return

    def take_control(self) -> Steps:
        """As people would: by a take-off, or by the pilot's switch."""
        if self.vehicle.on_ground:
            yield from self.until(lambda: not self.vehicle.armed, "PX4 to disarm")
            climb_m = np.array([0.0, 0.0, self.stand.scenario.start_m[2] - self.vehicle.position_m[2]])
            yield from self.until(
                lambda: self.vehicle.armed, "arming", lambda: self.ask(Action.TAKE_OFF, climb_m)
            )
        elif not self.vehicle.in_offboard:
            yield from self.switch_out_and_back()
        yield from self.until(lambda: self.phase is Phase.FLYING, "the stack to take control")

    def switch_out_and_back(self) -> Steps:
        """The pilot vouches for the space around the vehicle."""
        self.vehicle.pilot_selects(NavState.POSITION)
        yield from self.until(lambda: self.phase is Phase.PILOT, "the stack to let go")
        yield from self.wait(2 * SETTLE_S)
        yield from self.until(lambda: self.vehicle.pilot_selects(NavState.OFFBOARD), "PX4 to accept Offboard")

    def set_off(self) -> Steps:
        yield from self.take_control()
        first_id, goal_m = self._request_id + 1, self.far_end_m
        yield from self.until(
            lambda: self.has_task and self.task and self.task.request_id >= first_id,
            "a goal to be taken",
            lambda: self.ask(Action.GO_TO, goal_m),
        )


class Shuttle(Exercise):
    """Keeps every node busy for a given time."""

    def __init__(self, stand: Stand, duration_s: float) -> None:
        super().__init__(stand)
        self._duration_s = duration_s
        self._legs = 0

    @property
    def progress(self) -> float:
        return min(self.time_s / self._duration_s, 1.0)

    def figures(self) -> dict[str, Any]:
        return {"reason": f"flew to and fro for {self._duration_s / 60:g} min", "goals_reached": self._legs}

    def script(self) -> Steps:
        while self.progress < 1:
            yield from self.set_off()
            while self.has_task and self.progress < 1:
                yield
            if self.task and self.task.status is TaskStatus.ARRIVED:
                self._legs += 1
            elif self.task and not self.has_task:
                raise ExerciseFailed(f"leg {self._legs + 1} ended early: {self.task.reason}")
