"""What the stages have to say, in words for people."""

from collections.abc import Callable, Mapping
from enum import Enum
from typing import Any, NamedTuple

from uav_planner.core.messages import (
    Candidates,
    DepthStatus,
    FilterStatus,
    Limit,
    LinkStatus,
    Phase,
    Readiness,
    Task,
    TaskStatus,
    VehicleState,
)

_FAULTS = (Limit.STALE_POSE, Limit.STALE_MAP, Limit.STALE_PLAN, Limit.NO_SOLUTION)


class Level(Enum):
    OK = "ok"
    WARN = "warn"
    ERROR = "error"
    STALE = "stale"


class Reading(NamedTuple):
    level: Level
    text: str
    values: Mapping[str, object] = {}


def worded(member: Phase | TaskStatus | Limit, reason: str = "") -> str:
    name = member.name.lower().replace("_", " ")
    return f"{name}: {reason}" if reason else name


def _vehicle(state: VehicleState) -> Reading:
    lost = state.phase is Phase.NO_LINK or not state.pose_valid
    level = Level.ERROR if lost else Level.WARN if state.reason else Level.OK
    values = {"pose_valid": state.pose_valid, "battery_remaining": state.battery_remaining}
    return Reading(level, worded(state.phase, state.reason), values)


def _task(task: Task) -> Reading:
    level = Level.WARN if task.status is TaskStatus.FAILED else Level.OK
    return Reading(level, worded(task.status, task.reason), {"remaining_m": task.remaining_m})


def _depth(depth: DepthStatus) -> Reading:
    return Reading(Level.ERROR if depth.reason else Level.OK, depth.reason or "frames are arriving")


def _preflight(readiness: Readiness) -> Reading:
    return Reading(Level.WARN if readiness.reason else Level.OK, readiness.reason or "the checks pass")


def _link(link: LinkStatus) -> Reading:
    trouble = "; ".join(filter(None, [link.problem, link.other_writer]))
    return Reading(Level.ERROR if trouble else Level.OK, trouble or "connected")


def _route(candidates: Candidates) -> Reading:
    return Reading(Level.WARN if candidates.reason else Level.OK, candidates.reason or "not blocked")


def _speed_limit(filtered: FilterStatus) -> Reading:
    level = Level.WARN if filtered.limit in _FAULTS else Level.OK
    values = {"limit": filtered.limit.name, "allowed_m_s": filtered.allowed_speed_m_s}
    return Reading(level, filtered.reason or worded(filtered.limit), values)


SOURCES: dict[type, tuple[str, str, Callable[[Any], Reading]]] = {
    VehicleState: ("vehicle", "px4_bridge", _vehicle),
    Task: ("task", "mission", _task),
    DepthStatus: ("depth", "depth_ingest", _depth),
    Readiness: ("pre-flight", "preflight", _preflight),
    LinkStatus: ("PX4 link", "px4_bridge", _link),
    Candidates: ("route", "planner", _route),
    FilterStatus: ("speed limit", "safety_filter", _speed_limit),
}


def readings(newest: Mapping[type, Any]) -> dict[str, Reading]:
    """By name. `newest` holds the last message of each kind that is wanted, or None if that is stale."""
    busy = newest[Task] is not None and newest[Task].status is TaskStatus.ACTIVE
    found = {}
    for kind, message in newest.items():
        name, stage, describe = SOURCES[kind]
        if kind is Candidates and not busy:  # The planner speaks only during a task.
            found[name] = Reading(Level.OK, "no task")
        elif message is None:
            found[name] = Reading(Level.STALE, f"no word from {stage}")
        else:
            found[name] = describe(message)
    return found
