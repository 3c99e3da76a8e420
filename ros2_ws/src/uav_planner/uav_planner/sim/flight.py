"""One flight of the whole stack in the simulator, in this process."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from uav_planner.core.arrays import Floats
from uav_planner.core.config import Config
from uav_planner.core.messages import Plan
from uav_planner.core.stage import Stage
from uav_planner.core.units import to_ns
from uav_planner.logs.outputs import REPORT_FILE, write_summary, write_trajectory
from uav_planner.logs.report import write_report
from uav_planner.runtime.runner import START_NS, OnMessage, Recorder, Runner, Transport
from uav_planner.runtime.wiring import STAGES, StageSpec
from uav_planner.sim.faults import FaultKind
from uav_planner.sim.scenario import Scenario
from uav_planner.sim.simulator import SIMULATOR, FlightResult, Simulator

PROGRESS_INTERVAL_NS = to_ns(0.25)
HOSTILE_OVERRUN_M = 2.0  # How far past the obstacle's surface a hostile path goes.


def build_stages(config: Config, given: Mapping[str, Stage] | None = None) -> dict[str, Stage]:
    """Every stage of the wiring table, by name. Those in `given` are used as they are."""
    given = given or {}
    if unknown := given.keys() - STAGES.keys():
        raise ValueError(f"no such stages: {sorted(unknown)}")
    return {name: given[name] if name in given else spec.build(config) for name, spec in STAGES.items()}


def fly(
    scenario: Scenario,
    *,
    on_message: OnMessage | None = None,
    on_progress: Callable[[float, float], None] | None = None,
    stages: Mapping[str, Stage] | None = None,
    recorder: Recorder | None = None,
    transport: Transport | None = None,
    wiring: Mapping[str, StageSpec] = STAGES,
) -> FlightResult:
    """Fly to the end. `on_progress(flight_time_s, share_of_course)` is called a few times a flight second."""
    simulator = Simulator(scenario)
    stack = [(wiring[name], stage) for name, stage in build_stages(scenario.config, stages).items()]
    runner = Runner(
        [(SIMULATOR, simulator), *stack], transport=transport, on_message=on_message, recorder=recorder
    )
    hostile = partial(_aimed_at_obstacle, scenario, simulator)
    now_ns, period_ns = START_NS, to_ns(SIMULATOR.period_s)
    while not simulator.finished:
        runner.run_until(now_ns)
        faults = simulator.faults.active
        runner.silence("planner", FaultKind.PLANNER_CRASH in faults)
        runner.replace_outputs("selector", hostile if FaultKind.PLANNER_HOSTILE in faults else None)
        if on_progress and (now_ns - START_NS) % PROGRESS_INTERVAL_NS < period_ns:
            on_progress(simulator.time_s, simulator.progress)
        now_ns += period_ns
    return simulator.result()


def write_outputs(result: FlightResult, scenario: Scenario, out_dir: Path) -> None:
    """summary.json, trajectory.csv and report.html."""
    out_dir.mkdir(parents=True, exist_ok=True)
    write_summary(out_dir, result.summary)
    write_trajectory(out_dir, result.track)
    write_report(
        out_dir / REPORT_FILE,
        track=result.track,
        summary=result.summary,
        scene=scenario.world.scene(),
        goals_m=scenario.goals_m,
        events=result.events,
        plans=result.plans,
        config=scenario.config,
        previews_m=[stroke.preview_m for stroke in result.strokes],
    )


def _aimed_at_obstacle(scenario: Scenario, simulator: Simulator, outputs: Sequence[object]) -> list[object]:
    """Each plan, made into a line through the nearest obstacle."""
    position_m = simulator.vehicle.position_m
    offset_m = scenario.world.nearest_point_m(position_m, simulator.time_s) - position_m
    end_m = position_m + offset_m * (1 + HOSTILE_OVERRUN_M / max(math.hypot(*offset_m), 1e-6))
    speed_m_s = scenario.config.limits.speed_m_s
    return [
        hostile_plan(each, position_m, end_m, speed_m_s) if isinstance(each, Plan) else each
        for each in outputs
    ]


def hostile_plan(plan: Plan, from_m: Floats, to_m: Floats, speed_m_s: float) -> Plan:
    """The plan, made into a straight line that claims to be clear at that speed."""
    count, (x, y, _) = len(plan.path_m), to_m - from_m
    return replace(
        plan,
        path_m=np.linspace(from_m, to_m, count),
        clearance_m=np.full(count, HOSTILE_OVERRUN_M),
        speed_m_s=np.full(count, speed_m_s),
        heading_rad=np.full(count, math.atan2(y, x)),
    )
