"""The CPU time of each real-time stage, measured inside whole flights."""

import time
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from uav_planner.core.config import Config
from uav_planner.core.messages import (
    Candidates,
    DepthFrame,
    FilterStatus,
    Limit,
    LocalMap,
    Sketch,
    Stroke,
    Trajectory,
)
from uav_planner.core.stage import Inputs, Stage
from uav_planner.core.units import to_ns
from uav_planner.core.viewpoint import Viewpoint
from uav_planner.evaluate.flights import Trial
from uav_planner.planning.sketch.manoeuvres import MAX_RISE_M, SHAPES, random_manoeuvre
from uav_planner.sim.flight import build_stages, fly
from uav_planner.sim.stroke_styles import TRAINING_STYLES, draw_stroke

PREVIEW_INTERVAL_NS = to_ns(0.25)


class _Stopwatch:
    """Adds up the steps that belong to one job, as that job passes from stage to stage."""

    def __init__(self) -> None:
        self.samples_ms: dict[str, list[float]] = defaultdict(list)
        self._frames_ms: dict[int, float] = {}  # By the frame's stamp.
        self._round_ms: float | None = None
        self._filtered_ms: float | None = None

    def note(self, stage: str, spent_ms: float, outputs: Sequence[object]) -> None:
        for output in outputs:
            if isinstance(output, DepthFrame):
                self._frames_ms[output.stamp_ns] = spent_ms
            elif isinstance(output, LocalMap) and output.stamp_ns in self._frames_ms:
                self._frames_ms[output.stamp_ns] += spent_ms
                self.samples_ms["map_update"].append(self._frames_ms[output.stamp_ns])
            elif isinstance(output, Candidates) and output.clear.any():
                self._round_ms = spent_ms
            elif isinstance(output, Sketch) and len(output.candidates_m):
                self.samples_ms["sketch_plan"].append(spent_ms)
            elif isinstance(output, FilterStatus) and _solved(output, outputs):
                self.samples_ms["safety_filter"].append(spent_ms)
                if output.map_stamp_ns in self._frames_ms:
                    self._filtered_ms = self._frames_ms.pop(output.map_stamp_ns) + spent_ms
        if stage == "selector" and self._round_ms is not None:
            self.samples_ms["goal_plan"].append(self._round_ms + spent_ms)
            self._round_ms = None
        if stage == "px4_bridge" and self._filtered_ms is not None:
            self.samples_ms["depth_to_setpoint"].append(self._filtered_ms + spent_ms)
            self._filtered_ms = None


class _Timed:
    def __init__(self, name: str, stage: Stage, stopwatch: _Stopwatch) -> None:
        self._name, self._stage, self._stopwatch = name, stage, stopwatch

    def step(self, now_ns: int, inputs: Inputs) -> Sequence[object]:
        began_s = time.process_time()
        outputs = self._stage.step(now_ns, inputs)
        self._stopwatch.note(self._name, (time.process_time() - began_s) * 1e3, outputs)
        return outputs


class _Doodler:
    """Hands the sketcher varied strokes during a goal flight. Their previews are never flown."""

    def __init__(self, sketcher: Stage, config: Config) -> None:
        self.cpu_s = 0.0  # What the strokes added to the flight.
        self._sketcher = sketcher
        self._view = Viewpoint.hovering(config.camera)
        self._random = np.random.default_rng(config.seed)
        self._count = self._due_ns = 0

    def step(self, now_ns: int, inputs: Inputs) -> Sequence[object]:
        if now_ns < self._due_ns:
            return self._sketcher.step(now_ns, inputs)
        began_s, random = time.process_time(), self._random
        self._count, self._due_ns = self._count + 1, now_ns + PREVIEW_INTERVAL_NS
        path_m = random_manoeuvre(random.choice(SHAPES), MAX_RISE_M * random.uniform(-1, 1), random)
        points_uv = draw_stroke(random.choice(list(TRAINING_STYLES)), path_m, self._view, random)
        outputs = self._sketcher.step(
            now_ns, Inputs({**inputs.messages, Stroke: [Stroke(self._count, 0, points_uv)]})
        )
        self.cpu_s += time.process_time() - began_s
        return outputs


def benchmark(config: Config, trials: Sequence[Trial]) -> dict[str, dict[str, float]]:
    stopwatch, flown_s, cpu_s = _Stopwatch(), 0.0, 0.0
    for trial in trials:
        scenario = trial.scenario(config)
        stages: dict[str, Stage] = {
            name: _Timed(name, stage, stopwatch) for name, stage in build_stages(scenario.config).items()
        }
        stages["sketcher"] = doodler = _Doodler(stages["sketcher"], scenario.config)
        began_s = time.process_time()
        flown_s += fly(scenario, stages=stages).summary["flight_time_s"]
        cpu_s += time.process_time() - began_s - doodler.cpu_s
    figures = {
        name: {
            "p50_ms": round(float(np.median(samples)), 3),
            "p99_ms": round(float(np.percentile(samples, 99)), 3),
            "samples": len(samples),
        }
        for name, samples in stopwatch.samples_ms.items()
    }
    return figures | {"simulator": {"real_time_factor": round(flown_s / cpu_s, 2)}}


def _solved(status: FilterStatus, outputs: Sequence[object]) -> bool:
    """Whether the step built a polytope and ran the QP. An idle step costs nothing, and would flatter."""
    return isinstance(outputs[0], Trajectory) or status.limit is Limit.NO_SOLUTION
