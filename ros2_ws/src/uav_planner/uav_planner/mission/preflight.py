"""The stage that says whether the rest of the stack is fit to arm, and if not, what to do."""

from collections.abc import Iterator

from uav_planner.core.config import Config
from uav_planner.core.messages import (
    Candidates,
    Cloud,
    DepthStatus,
    FilterStatus,
    Heartbeat,
    Plan,
    Readiness,
    Task,
)
from uav_planner.core.stage import Inputs
from uav_planner.core.units import to_ns

SILENCE_NS = to_ns(1.5)  # Three of the slowest stage's periods.

# The message that shows each stage to be alive, upstream first.
_SIGNS: dict[str, type] = {
    "depth_ingest": DepthStatus,
    "cloud_buffer": Cloud,
    "mission": Task,
    "planner": Candidates,
    "selector": Plan,
    "safety_filter": FilterStatus,
}


class Preflight:
    def __init__(self, config: Config) -> None:
        self._heartbeats_ns: dict[str, int] = {}

    def step(self, now_ns: int, inputs: Inputs) -> list[Readiness]:
        self._heartbeats_ns |= {beat.stage: beat.stamp_ns for beat in inputs.queued(Heartbeat)}
        return [Readiness(now_ns, next(self._problems(now_ns, inputs), ""))]

    def _problems(self, now_ns: int, inputs: Inputs) -> Iterator[str]:
        for stage, kind in _SIGNS.items():
            sign = inputs.latest(kind)
            if now_ns - max(sign.stamp_ns if sign else 0, self._heartbeats_ns.get(stage, 0)) > SILENCE_NS:
                yield f"the {stage} node is silent: wait for it to start, or read its log"
        if (depth := inputs.latest(DepthStatus)) and depth.reason:
            yield depth.reason
