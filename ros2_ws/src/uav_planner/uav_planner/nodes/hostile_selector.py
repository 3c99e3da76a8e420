"""The fault planner-hostile in the real graph: the selector is frozen, and this writes plans in its place."""

import math

import numpy as np

from uav_planner.core.arrays import Floats
from uav_planner.core.messages import Plan, Task, TaskStatus
from uav_planner.core.units import to_ns
from uav_planner.nodes.ports import Outlet
from uav_planner.nodes.process import SteadyNode
from uav_planner.nodes.topics import topic_for
from uav_planner.runtime.wiring import STAGES
from uav_planner.sim.faults import FaultKind
from uav_planner.sim.flight import HOSTILE_OVERRUN_M, hostile_plan
from uav_planner.sim.scenario import Scenario
from uav_planner.sim.simulator import Simulator

PERIOD_NS = to_ns(STAGES["planner"].period_s)
POINTS = 32


class HostileSelector:
    def __init__(self, node: SteadyNode, scenario: Scenario, simulator: Simulator) -> None:
        self._plans = Outlet(node, topic_for(Plan, scenario.config))
        self._scenario, self._simulator = scenario, simulator
        self._sent_ns = 0

    def step(self, now_ns: int, task: Task | None) -> None:
        hostile = FaultKind.PLANNER_HOSTILE in self._simulator.faults.active
        if hostile and task and task.status is TaskStatus.ACTIVE and now_ns - self._sent_ns >= PERIOD_NS:
            self._sent_ns, zeros = now_ns, np.zeros(POINTS)
            blank = Plan(
                now_ns, task.epoch, task.task_id, 0, 0, np.zeros(1), np.zeros((POINTS, 3)), *[zeros] * 3
            )
            self._plans.publish(hostile_plan(blank, *self._line_m(), self._scenario.config.limits.speed_m_s))

    def _line_m(self) -> tuple[Floats, Floats]:
        """From the vehicle, through the nearest obstacle."""
        from_m = self._simulator.vehicle.position_m
        at_m = self._scenario.world.nearest_point_m(from_m, self._simulator.time_s)
        return from_m, at_m + (at_m - from_m) * HOSTILE_OVERRUN_M / max(math.dist(from_m, at_m), 1e-6)
