"""What the stages have to say, as diagnostics."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus

from uav_planner.core.messages import (
    Candidates,
    DepthStatus,
    FilterStatus,
    Limit,
    LinkStatus,
    Phase,
    Readiness,
    Sketch,
    Task,
    TaskStatus,
    VehicleState,
)
from uav_planner.nodes.diagnostics import ERROR, OK, STALE, WARN, status

LOGGED = ("vehicle", "task", "sketch")  # The rest change too often for a terminal.

_FAULTS = (Limit.STALE_POSE, Limit.STALE_MAP, Limit.STALE_PLAN, Limit.NO_SOLUTION)


def worded(member: Phase | TaskStatus | Limit, reason: str = "") -> str:
    name = member.name.lower().replace("_", " ")
    return f"{name}: {reason}" if reason else name


def _vehicle(name: str, state: VehicleState) -> DiagnosticStatus:
    level = ERROR if state.phase is Phase.NO_LINK or not state.pose_valid else WARN if state.reason else OK
    values = {"pose_valid": state.pose_valid, "battery_remaining": state.battery_remaining}
    return status(name, level, worded(state.phase, state.reason), **values)


def _task(name: str, task: Task) -> DiagnosticStatus:
    level = WARN if task.status is TaskStatus.FAILED else OK
    return status(name, level, worded(task.status, task.reason), remaining_m=task.remaining_m)


def _depth(name: str, depth: DepthStatus) -> DiagnosticStatus:
    return status(name, ERROR if depth.reason else OK, depth.reason or "frames are arriving")


def _preflight(name: str, readiness: Readiness) -> DiagnosticStatus:
    return status(name, WARN if readiness.reason else OK, readiness.reason or "the checks pass")


def _link(name: str, link: LinkStatus) -> DiagnosticStatus:
    trouble = "; ".join(filter(None, [link.problem, link.other_writer]))
    return status(name, ERROR if trouble else OK, trouble or "connected")


def _route(name: str, candidates: Candidates) -> DiagnosticStatus:
    return status(name, WARN if candidates.reason else OK, candidates.reason or "not blocked")


def _speed_limit(name: str, filtered: FilterStatus) -> DiagnosticStatus:
    level, message = WARN if filtered.limit in _FAULTS else OK, filtered.reason or worded(filtered.limit)
    return status(name, level, message, limit=filtered.limit.name, allowed_m_s=filtered.allowed_speed_m_s)


SOURCES: dict[type, tuple[str, str, Callable[[str, Any], DiagnosticStatus]]] = {
    VehicleState: ("vehicle", "px4_bridge", _vehicle),
    Task: ("task", "mission", _task),
    DepthStatus: ("depth", "depth_ingest", _depth),
    Readiness: ("pre-flight", "preflight", _preflight),
    LinkStatus: ("PX4 link", "px4_bridge", _link),
    Candidates: ("route", "planner", _route),
    FilterStatus: ("speed limit", "safety_filter", _speed_limit),
}


def sketch_status(sketch: Sketch | None) -> DiagnosticStatus:
    """What became of the last stroke, whoever drew it."""
    if sketch is None:
        return status("sketch", OK, "no stroke yet")
    found = f"a path of {np.linalg.norm(np.diff(sketch.path_m, axis=0), axis=1).sum():.1f} m"
    message = ": ".join(filter(None, [found if len(sketch.path_m) else "no path", sketch.reason]))
    return status("sketch", WARN if sketch.reason else OK, message, stroke_id=sketch.stroke_id)


def statuses(newest: Mapping[type, Any]) -> list[DiagnosticStatus]:
    """`newest` holds each kind's last message, or None if its stage has gone silent."""
    busy = newest[Task] is not None and newest[Task].status is TaskStatus.ACTIVE
    found = []
    for kind, (name, stage, describe) in SOURCES.items():
        if kind is Candidates and not busy:  # The planner speaks only during a task.
            found.append(status(name, OK, "no task"))
        elif newest[kind] is None:
            found.append(status(name, STALE, f"no word from {stage}"))
        else:
            found.append(describe(name, newest[kind]))
    return found
