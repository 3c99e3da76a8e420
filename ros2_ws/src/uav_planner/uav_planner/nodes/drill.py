"""Kills or freezes nodes at cruise speed, brings them back, and watches what the true vehicle does."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from uav_planner.core.messages import Action
from uav_planner.nodes.exercise import Exercise, ExerciseFailed, Stand, Steps
from uav_planner.nodes.graph import BRIDGE, restart_delay_s
from uav_planner.nodes.outages import FREEZE, KILL, strike
from uav_planner.sim.judge import AT_REST_M_S

CRUISE_SHARE = 0.85  # Of the speed limit.
FLY_ON_S = 1.5  # Longer than the filter waits for any input.
BAIT_LEAD_S = 2.0
STAGGER_S = 0.5  # Between restarts, whose imports would otherwise starve the simulator.
WATCH_S = 2.0
STILL_M = 0.3  # A hover wanders by about a third of this.

FLIES_ON, BRAKES, FAILSAFE = "flies on", "brakes to a hover", "PX4's failsafe"
_BYSTANDERS = {"sketcher", "preflight", "operator", "views", "recorder"}

Case = tuple[str, tuple[str, ...]]  # How, and which nodes at once.


@dataclass
class Finding:
    case: str
    speed_m_s: float
    response: str = ""
    stop_m: float | None = None  # From the fault to rest.
    setpoint_gap_ms: float | None = None  # The longest while the nodes were out.
    moved_m: float | None = None  # The furthest from where it rested, once they were restored.
    flew_again: bool = False


def every_case(nodes: Sequence[str]) -> list[Case]:
    """Each node in turn, and then all at once. The bridge comes last, as the vehicle may land."""
    others = tuple(node for node in nodes if node != BRIDGE)
    return [
        (how, group) for group in (*((node,) for node in others), others, (BRIDGE,)) for how in (FREEZE, KILL)
    ]


class Drill(Exercise):
    def __init__(self, stand: Stand, cases: Sequence[Case]) -> None:
        super().__init__(stand)
        self._cases = cases
        self._findings: list[Finding] = []

    @property
    def progress(self) -> float:
        return sum(finding.flew_again for finding in self._findings) / len(self._cases)

    def figures(self) -> dict[str, Any]:
        return {"reason": "every case of the drill passed", "drill": list(map(asdict, self._findings))}

    def script(self) -> Steps:
        yield from self._cruise()
        for how, nodes in self._cases:
            self._findings.append(finding := Finding(f"{how}:{'+'.join(nodes)}", self.speed_m_s))
            try:
                yield from self._lose(how, nodes, finding)
                yield from self._regain(how, nodes, finding)
                if how == KILL and "cloud_buffer" in nodes and self.vehicle.in_offboard:
                    yield from self.switch_out_and_back()  # The map went with it.
                yield from self._cruise()
            except ExerciseFailed as failure:
                raise ExerciseFailed(f"{finding.case}: {failure}") from None
            finding.flew_again = True

    def _cruise(self) -> Steps:
        cruise_m_s = CRUISE_SHARE * self.stand.scenario.config.limits.speed_m_s
        yield from self.set_off()
        yield from self.until(
            lambda: self.speed_m_s >= cruise_m_s,
            "cruise speed",
            lambda: None if self.has_task else self.ask(Action.GO_TO, self.far_end_m),
        )

    def _lose(self, how: str, nodes: Sequence[str], finding: Finding) -> Steps:
        stand, vehicle = self.stand, self.vehicle
        from_m, first_gap = vehicle.position_m, len(stand.gaps_ms)
        back_s = self.time_s + restart_delay_s(stand.scenario.config)
        for node in nodes:
            strike(stand.supervisor, how, node)
        expected = FAILSAFE if BRIDGE in nodes else FLIES_ON if _BYSTANDERS.issuperset(nodes) else BRAKES
        flew_on = False
        if expected == FLIES_ON:
            yield from self.wait(FLY_ON_S)
            flew_on = self.has_task and self.speed_m_s > AT_REST_M_S
            self.ask(Action.HOLD)
        if "mission" in nodes:  # It waits in DDS, and must be too old by the time that the node wakes.
            yield from self.wait(back_s - BAIT_LEAD_S - self.time_s)
            self.ask(Action.GO_TO, self.far_end_m)
        yield from self.wait(back_s - self.time_s)
        if expected != FAILSAFE:  # There, the bridge must not call off a landing that is still going on.
            yield from self.come_to_rest()
            finding.setpoint_gap_ms = max(stand.gaps_ms[first_gap:], default=None)
        finding.response = FAILSAFE if not vehicle.in_offboard or vehicle.on_ground else BRAKES
        if flew_on and finding.response == BRAKES:
            finding.response = FLIES_ON
        else:
            finding.stop_m = math.dist(from_m[:2], vehicle.position_m[:2])
        if finding.response != expected:
            raise ExerciseFailed(f"expected '{expected}', found '{finding.response}'")

    def _regain(self, how: str, nodes: Sequence[str], finding: Finding) -> Steps:
        vehicle, failsafe = self.vehicle, finding.response == FAILSAFE
        axes = slice(2 if failsafe else 3)  # PX4 may be descending.
        rest_m, finding.moved_m = vehicle.position_m[axes], 0.0
        for _ in self._restore(how, nodes):
            finding.moved_m = max(finding.moved_m, math.dist(rest_m, vehicle.position_m[axes]))
            if not vehicle.on_ground and vehicle.in_offboard == failsafe:
                raise ExerciseFailed("the mode changed as the nodes came back")
            yield
        if finding.moved_m > STILL_M or self.has_task:
            raise ExerciseFailed("the vehicle moved, or still had its task, when the nodes came back")
        if failsafe:
            yield from self.come_to_rest()

    def _restore(self, how: str, nodes: Sequence[str]) -> Steps:
        began_s, reported_s = self.time_s, self.stand.reported_s
        for node in nodes:
            self.stand.supervisor.restore(node)
            yield from self.wait(STAGGER_S if how == KILL else 0.0)
        yield from self.until(
            lambda: all(reported_s[node] > began_s for node in nodes), "the nodes to report"
        )
        yield from self.wait(WATCH_S)


def table(findings: Sequence[dict[str, Any]]) -> str:
    """In Markdown."""
    headings = ["Fault", "At, m/s", "Response", "Stops in, m", "Longest setpoint gap, ms"]
    rows = [[*headings, "Moves on return, m", "Flies again"], ["---"] * len(Finding.__annotations__)]
    rows += [[_cell(value) for value in finding.values()] for finding in findings]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _cell(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:.2f}" if isinstance(value, float) else str(value or "")
