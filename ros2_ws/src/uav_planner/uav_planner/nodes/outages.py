"""The faults that only a graph of processes has: a node is killed, or frozen, and may come back."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from uav_planner.core.errors import InputError
from uav_planner.nodes.graph import NODE_NAMES, RECORDER
from uav_planner.nodes.supervisor import Supervisor
from uav_planner.sim.faults import Fault, FaultKind, parse_fault

KILL, FREEZE = "kill", "freeze"

# In process, these faults are done to a stage's outputs. Here its node has to get out of the way.
_BEHIND = {FaultKind.PLANNER_CRASH: (KILL, "planner"), FaultKind.PLANNER_HOSTILE: (FREEZE, "selector")}


@dataclass(frozen=True)
class Outage:
    how: str
    node: str
    start_s: float
    duration_s: float = math.inf

    def __str__(self) -> str:
        duration = f":{self.duration_s:g}" if math.isfinite(self.duration_s) else ""
        return f"{self.how}:{self.node}@{self.start_s:g}{duration}"


def parse_target(text: str, option: str) -> tuple[str, tuple[str, ...]]:
    """How, and which nodes, from kill:NODE or freeze:NODE. Several nodes are joined by +."""
    how, _, names = (part.strip().lower() for part in text.partition(":"))
    if how not in (KILL, FREEZE):
        raise InputError(f"{option}: should begin with {KILL}: or {FREEZE}:, found {text!r:.60}")
    nodes, known = tuple(dict.fromkeys(name.strip() for name in names.split("+"))), (*NODE_NAMES, RECORDER)
    for node in nodes:
        if node not in known:
            raise InputError(f"{option}: unknown node {node!r:.60}; the nodes are {', '.join(known)}")
    return how, nodes


def parse_any_fault(text: str) -> Fault | list[Outage]:
    """One of `sim`'s faults, or kill:NODE or freeze:NODE with the same timing."""
    name, _, timing = text.partition("@")
    if name.partition(":")[0].strip().lower() not in (KILL, FREEZE):
        return parse_fault(text)
    how, nodes = parse_target(name, "--fault")
    try:
        timed = parse_fault(f"{FaultKind.PLANNER_CRASH.value}@{timing}")
    except InputError:
        raise InputError(
            f"--fault: should be {how}:NODE@S or {how}:NODE@S:DURATION in seconds, with S at least 0 and "
            f"DURATION over 0, found {text!r:.60}"
        ) from None
    return [Outage(how, node, timed.start_s, timed.duration_s) for node in nodes]


def outages_behind(faults: Iterable[Fault]) -> list[Outage]:
    return [Outage(*_BEHIND[f.kind], f.start_s, f.duration_s) for f in faults if f.kind in _BEHIND]


def strike(supervisor: Supervisor, how: str, node: str) -> None:
    (supervisor.kill if how == KILL else supervisor.freeze)(node)


class OutageSchedule:
    def __init__(self, outages: Iterable[Outage], supervisor: Supervisor) -> None:
        self.events: list[tuple[float, str]] = []
        self._supervisor = supervisor
        self._waiting = sorted(outages, key=lambda outage: outage.start_s)
        self._running: list[Outage] = []

    @property
    def will_end(self) -> bool:
        return any(math.isfinite(outage.duration_s) for outage in self._running)

    def advance(self, time_s: float) -> list[str]:
        """Strike and restore what is due. Gives the nodes that were restored."""
        ended = [outage for outage in self._running if outage.start_s + outage.duration_s <= time_s]
        self._running = [outage for outage in self._running if outage not in ended]
        restored = sorted({outage.node for outage in ended} - {outage.node for outage in self._running})
        for node in restored:
            self._supervisor.restore(node)
            self.events.append((time_s, f"node restored: {node}"))
        while self._waiting and self._waiting[0].start_s <= time_s:
            self._running.append(outage := self._waiting.pop(0))
            strike(self._supervisor, outage.how, outage.node)
            self.events.append((time_s, f"fault begins: {outage.how}:{outage.node}"))
        return restored
