"""The stage that says whether the rest of the stack is fit to arm, and if not, what to do."""

from collections import deque

from uav_planner.core.config import Config
from uav_planner.core.messages import (
    Candidates,
    Cloud,
    DepthFrame,
    DepthStatus,
    FilterStatus,
    Heartbeat,
    Phase,
    Plan,
    Readiness,
    Task,
    VehicleState,
)
from uav_planner.core.stage import Inputs
from uav_planner.core.units import to_ns
from uav_planner.mission.preflight_depth import DepthChecks

SILENCE_NS = to_ns(1.5)  # Three of the slowest stage's periods.
WINDOW_NS = to_ns(1.0)
MIN_FRAMES = 5  # In that window. With fewer, a frame or two lost in flight would make the map stale.
MIN_SPAN_NS = to_ns(0.5)  # To tell what stays in view from what comes and goes.
MAX_FRAMES = 128

# Beside its heartbeat, the message that shows each stage to be alive.
_SIGNS: dict[str, type] = {
    "cloud_buffer": Cloud,
    "mission": Task,
    "planner": Candidates,
    "selector": Plan,
    "safety_filter": FilterStatus,
}


class Preflight:
    def __init__(self, config: Config) -> None:
        self._checks = DepthChecks(config)
        self._heartbeats_ns: dict[str, int] = {}
        self._frames: deque[DepthFrame] = deque(maxlen=MAX_FRAMES)

    def step(self, now_ns: int, inputs: Inputs) -> list[Readiness]:
        self._heartbeats_ns |= {beat.stage: beat.stamp_ns for beat in inputs.queued(Heartbeat)}
        for frame in inputs.queued(DepthFrame):
            if self._frames and self._frames[-1].depth_m.shape != frame.depth_m.shape:
                self._frames.clear()
            self._frames.append(frame)
        while self._frames and self._frames[-1].stamp_ns - self._frames[0].stamp_ns >= WINDOW_NS:
            self._frames.popleft()
        return [Readiness(now_ns, self._depth_problem(now_ns, inputs) or self._silent_stage(now_ns, inputs))]

    def _depth_problem(self, now_ns: int, inputs: Inputs) -> str:
        status, state = inputs.latest(DepthStatus), inputs.latest(VehicleState)
        if status is None or now_ns - status.stamp_ns > SILENCE_NS:
            return _silent("depth_ingest")
        if status.reason:
            return status.reason
        if not self._is_streaming(now_ns):
            return (
                f"depth is arriving at under {MIN_FRAMES} Hz: wait for the camera to start, "
                "or choose a lower resolution or a lighter depth mode"
            )
        if state is None or state.phase not in (Phase.DISARMED, Phase.ARMING):
            return ""
        return self._checks.problem(self._frames)

    def _is_streaming(self, now_ns: int) -> bool:
        frames = self._frames
        return (
            len(frames) >= MIN_FRAMES
            and frames[-1].stamp_ns - frames[0].stamp_ns >= MIN_SPAN_NS
            and now_ns - frames[-1].stamp_ns <= WINDOW_NS
        )

    def _silent_stage(self, now_ns: int, inputs: Inputs) -> str:
        for stage, kind in _SIGNS.items():
            sign = inputs.latest(kind)
            if now_ns - max(sign.stamp_ns if sign else 0, self._heartbeats_ns.get(stage, 0)) > SILENCE_NS:
                return _silent(stage)
        return ""


def _silent(stage: str) -> str:
    return f"the {stage} node is silent: wait for it to start, or read its log"
