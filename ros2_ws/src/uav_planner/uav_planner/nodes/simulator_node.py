"""The simulator as a ROS node. To the stack it is a PX4 behind its agent, and a depth camera's driver."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from diagnostic_msgs.msg import DiagnosticArray

from uav_planner.core.errors import InputError
from uav_planner.core.messages import Phase, Task, TaskStatus, VehicleState
from uav_planner.core.stage import Inputs
from uav_planner.core.units import to_ns
from uav_planner.nodes import diagnostics
from uav_planner.nodes.clock import wall_offset_ns
from uav_planner.nodes.exercise import PATIENCE_S, Exercise, Stand
from uav_planner.nodes.graph import NODE_NAMES
from uav_planner.nodes.hostile_selector import HostileSelector
from uav_planner.nodes.outages import Outage, OutageSchedule, outages_behind
from uav_planner.nodes.process import ros_context, spin
from uav_planner.nodes.setpoint_gaps import SetpointGaps
from uav_planner.nodes.stage_node import StageNode
from uav_planner.nodes.supervisor import Supervisor
from uav_planner.runtime.wiring import STAGES
from uav_planner.sim.faults import FaultKind
from uav_planner.sim.scenario import Scenario
from uav_planner.sim.simulator import FINAL_REST_S, SIMULATOR, FlightResult, Outcome, Simulator

START_TIMEOUT_S = 120.0
SILENCE_NS = to_ns(2.0)

OnProgress = Callable[[float, float], None]  # The flight time, and the share of the course.

_VOICES = {"goal input": "operator", "sketch": "views"}  # These nodes report under other names.


@dataclass(frozen=True)
class Control:
    """What a simulator that has started the nodes itself is to do to them."""

    supervisor: Supervisor
    outages: Sequence[Outage] = ()
    exercise: Callable[[Stand], Exercise] | None = None  # In place of the scenario's course.


class SimulatorNode(StageNode):
    """Flight time stands at 0 until every node reports that it is connected."""

    def __init__(self, scenario: Scenario, control: Control | None, on_progress: OnProgress | None) -> None:
        flown = replace(scenario, piloted=True) if control and control.exercise else scenario
        self._simulator = simulator = Simulator(flown, wall_offset_ns())
        super().__init__(SIMULATOR, simulator, scenario.config)
        self._scenario, self._control, self._on_progress = scenario, control, on_progress
        self._awaited = {*(control.supervisor.names if control else STAGES), SIMULATOR.name}
        self._created_s = time.monotonic()
        self._reported_s: dict[str, float] = {}
        self._restored_s: dict[str, float] = {}
        self._task: Task | None = None
        self.create_subscription(DiagnosticArray, diagnostics.TOPIC, self._on_report, 4 * len(NODE_NAMES))
        self._gaps = SetpointGaps(self, scenario.config)
        self._schedule: OutageSchedule | None = None
        self._exercise: Exercise | None = None
        if control:
            outages = [*control.outages, *outages_behind(scenario.faults)]
            self._schedule = OutageSchedule(outages, control.supervisor)
            stand = Stand(scenario, simulator, control.supervisor, self._reported_s, self._gaps.gaps_ms)
            self._exercise = control.exercise(stand) if control.exercise else None
        hostile = any(fault.kind is FaultKind.PLANNER_HOSTILE for fault in scenario.faults)
        self._hostile = HostileSelector(self, scenario, simulator) if hostile else None

    def ended(self) -> bool:
        if self._awaited:
            if (dead := self._dead()) or time.monotonic() - self._created_s > START_TIMEOUT_S:
                raise InputError(f"these nodes did not start: {', '.join(dead or sorted(self._awaited))}")
            return False
        return self._simulator.finished or bool(self._exercise and self._exercise.done)

    def result(self) -> FlightResult:
        result = self._simulator.result()
        summary = {**result.summary, **self._gaps.figures(), "nodes_that_died": self._dead()}
        summary["faults"] += [str(outage) for outage in self._control.outages] if self._control else []
        outcome = result.outcome
        if exercise := self._exercise:
            summary |= exercise.figures()
            if outcome is Outcome.COLLIDED:
                summary["reason"] = result.summary["reason"]
            else:
                outcome = Outcome.STOPPED if exercise.failure else Outcome.ARRIVED
                summary |= {"outcome": outcome.value, "reason": exercise.failure or summary["reason"]}
        events = sorted(
            [*result.events, *(self._schedule.events if self._schedule else [])], key=lambda e: e[0]
        )
        return replace(result, outcome=outcome, summary=summary, events=events)

    def step_stage(self, now_ns: int, inputs: Inputs) -> list[object]:
        if self._awaited:
            return []
        simulator, exercise = self._simulator, self._exercise
        heard = _mind_bridge(now_ns, inputs)
        outputs = simulator.step(now_ns, heard if exercise else self._mind_mission(now_ns, heard))
        if not self._scenario.piloted:  # A piloted flight has no summary, and no end to its gaps.
            self._gaps.update(inputs.latest(VehicleState))
        if self._schedule:
            self._follow(self._schedule)
        if self._hostile:
            self._hostile.step(now_ns, inputs.latest(Task))
        if exercise:
            outputs += exercise.step(heard)
        if self._on_progress:
            self._on_progress(simulator.time_s, (exercise or simulator).progress)
        return outputs

    def _follow(self, schedule: OutageSchedule) -> None:
        time_s = self._simulator.time_s
        self._restored_s |= dict.fromkeys(schedule.advance(time_s), time_s)
        rejoining = any(
            self._reported_s[node] <= at_s and time_s - at_s < PATIENCE_S
            for node, at_s in self._restored_s.items()
        )
        if schedule.will_end or rejoining:
            self._simulator.wait_until_s = time_s + FINAL_REST_S

    def _mind_mission(self, now_ns: int, inputs: Inputs) -> Inputs:
        """A task that its node has stopped reporting, or has forgotten, has failed: it is not sent again."""
        task, last = inputs.latest(Task), self._task
        if task and task.status is not TaskStatus.IDLE and (not last or task.stamp_ns > last.stamp_ns):
            self._task = task
        elif last and last.status is TaskStatus.ACTIVE and now_ns - last.stamp_ns > SILENCE_NS:
            self._task = replace(last, status=TaskStatus.FAILED, reason="no word from mission")
        return Inputs({**inputs.messages, Task: [self._task]}) if self._task else inputs

    def _dead(self) -> list[str]:
        return self._control.supervisor.dead() if self._control else []

    def _on_report(self, report: DiagnosticArray) -> None:
        for status in report.status:
            name = status.name.removeprefix(diagnostics.PREFIX)
            if name in _VOICES or any(
                (pair.key, pair.value) == ("connected", "True") for pair in status.values
            ):
                node = _VOICES.get(name, name)
                self._awaited.discard(node)
                self._reported_s[node] = self._simulator.time_s


def _mind_bridge(now_ns: int, inputs: Inputs) -> Inputs:
    """A dead bridge's last word is that it flies, so PX4's own landing would be judged a crash."""
    state = inputs.latest(VehicleState)
    if state is None or now_ns - state.reference_ns <= SILENCE_NS:
        return inputs
    silent = replace(state, phase=Phase.NO_LINK, reason="no word from px4_bridge")
    return Inputs({**inputs.messages, VehicleState: [silent]})


def fly_in_real_time(
    scenario: Scenario, *, control: Control | None = None, on_progress: OnProgress | None = None
) -> FlightResult:
    """Be the simulator until the flight ends. A signal raises KeyboardInterrupt."""
    with ros_context():
        node = SimulatorNode(scenario, control, on_progress)
        if not spin(node, until=node.ended):
            raise KeyboardInterrupt
    return node.result()
