"""The simulator as a ROS node. To the stack it is a PX4 behind its agent, and a depth camera's driver."""

import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray

from uav_planner.core import px4_messages as px4
from uav_planner.core.errors import InputError
from uav_planner.core.messages import Phase, VehicleState
from uav_planner.core.stage import Inputs
from uav_planner.core.units import to_s
from uav_planner.nodes import diagnostics
from uav_planner.nodes.clock import wall_offset_ns
from uav_planner.nodes.graph import NODE_NAMES
from uav_planner.nodes.ports import Inlet
from uav_planner.nodes.process import ros_context, spin
from uav_planner.nodes.stage_node import StageNode
from uav_planner.nodes.supervisor import Supervisor
from uav_planner.nodes.topics import topic_for
from uav_planner.runtime.mailbox import QUEUE_LIMIT
from uav_planner.runtime.wiring import STAGES
from uav_planner.sim.faults import FaultKind
from uav_planner.sim.scenario import Scenario
from uav_planner.sim.simulator import SIMULATOR, FlightResult, Simulator

START_TIMEOUT_S = 120.0

OnProgress = Callable[[float, float], None]  # The flight time, and the share of the course.

_STREAMING = (Phase.TAKING_OFF, Phase.FLYING, Phase.LANDING)


class SimulatorNode(StageNode):
    """Flight time stands at 0 until every stage reports that it is connected."""

    def __init__(
        self,
        scenario: Scenario,
        supervisor: Supervisor | None,
        on_progress: OnProgress | None,
    ) -> None:
        self._simulator = Simulator(scenario, wall_offset_ns())
        super().__init__(SIMULATOR, self._simulator, scenario.config)
        self._scenario = scenario
        self._supervisor = supervisor
        self._on_progress = on_progress
        self._awaited = {*STAGES, SIMULATOR.name}
        self._created_s = time.monotonic()
        self.create_subscription(DiagnosticArray, diagnostics.TOPIC, self._on_report, 4 * len(NODE_NAMES))
        self._setpoints = Inlet(self, topic_for(px4.TrajectorySetpoint, scenario.config), QUEUE_LIMIT)
        self._setpoint_ns: int | None = None
        self._gaps_s: list[float] = []

    def ended(self) -> bool:
        if self._awaited:
            if (dead := self._dead()) or time.monotonic() - self._created_s > START_TIMEOUT_S:
                raise InputError(f"these nodes did not start: {', '.join(dead or sorted(self._awaited))}")
            return False
        return self._simulator.finished

    def result(self) -> FlightResult:
        result, gaps_ms = self._simulator.result(), np.array(self._gaps_s) * 1e3
        figures = {
            "setpoint_rate_hz": float(1e3 / gaps_ms.mean()) if gaps_ms.size else None,
            "setpoint_gap_p99_ms": float(np.percentile(gaps_ms, 99)) if gaps_ms.size else None,
            "setpoint_gap_max_ms": float(gaps_ms.max()) if gaps_ms.size else None,
            "nodes_that_died": self._dead(),
        }
        return replace(result, summary={**result.summary, **figures})

    def step_stage(self, now_ns: int, inputs: Inputs) -> list[object]:
        if self._awaited:
            return []
        simulator = self._simulator
        outputs = simulator.step(now_ns, inputs)
        if not self._scenario.piloted:  # A piloted flight has no summary, and no end to its gaps.
            self._time_setpoints(inputs.latest(VehicleState))
        if self._supervisor and FaultKind.PLANNER_CRASH in simulator.faults.active:
            self._supervisor.kill("planner")
        elif self._supervisor:
            self._supervisor.start("planner")  # Again, if that fault has ended.
        if self._on_progress:
            self._on_progress(simulator.time_s, simulator.progress)
        return outputs

    def _dead(self) -> list[str]:
        return self._supervisor.dead() if self._supervisor else []

    def _on_report(self, report: DiagnosticArray) -> None:
        for status in report.status:
            if any((pair.key, pair.value) == ("connected", "True") for pair in status.values):
                self._awaited.discard(status.name.removeprefix(diagnostics.PREFIX))

    def _time_setpoints(self, state: VehicleState | None) -> None:
        """By DDS's own times of arrival, which this node's load does not blur."""
        for arrival_ns in self._setpoints.take_arrival_times():
            if self._setpoint_ns is not None:
                self._gaps_s.append(to_s(arrival_ns - self._setpoint_ns))
            self._setpoint_ns = arrival_ns
        if state is None or state.phase not in _STREAMING:  # Silence is right while another flies.
            self._setpoint_ns = None


def fly_in_real_time(
    scenario: Scenario,
    *,
    supervisor: Supervisor | None = None,
    on_progress: OnProgress | None = None,
) -> FlightResult:
    """Be the simulator until the flight ends. A signal raises KeyboardInterrupt."""
    with ros_context():
        node = SimulatorNode(scenario, supervisor, on_progress)
        if not spin(node, until=node.ended):
            raise KeyboardInterrupt
    return node.result()
