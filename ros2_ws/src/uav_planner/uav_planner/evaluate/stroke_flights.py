"""What the suites that are flown by sketch have in common."""

from collections.abc import Sequence
from typing import Any

from uav_planner.core.arrays import Floats
from uav_planner.core.config import Config
from uav_planner.evaluate.flights import TIMEOUT_S
from uav_planner.sim.flight import fly
from uav_planner.sim.scenario import build_scenario
from uav_planner.sim.simulator import FlightResult
from uav_planner.sim.strokes import StrokeScript
from uav_planner.sim.world import World


def fly_strokes(
    config: Config, world: World, seed: int, strokes: Sequence[Floats] | StrokeScript
) -> FlightResult:
    config = config.overlaid({"seed": config.seed + seed})
    return fly(build_scenario(world, config, strokes=strokes, timeout_s=TIMEOUT_S))


def replayable_summary(result: FlightResult) -> dict[str, Any]:
    """With each stroke's points, which `sim --sketch` can fly again."""
    strokes = [{"points_uv": stroke.points_uv.tolist(), **stroke.figures()} for stroke in result.strokes]
    return result.summary | {"strokes": strokes}


def stroke_figures(summaries: Sequence[dict[str, Any]]) -> dict[str, Any]:
    strokes = [stroke for summary in summaries for stroke in summary["strokes"]]
    return {
        "flights": len(summaries),
        "collided": sum(summary["outcome"] == "collided" for summary in summaries),
        "least_clearance_m": min(summary["min_clearance_m"] for summary in summaries),
        "strokes": len(strokes),
        "strokes_cut_short": sum(stroke["arrived"] and bool(stroke["reason"]) for stroke in strokes),
        "strokes_failed": sum(not stroke["arrived"] for stroke in strokes),
        **{
            f"largest_{name}": max((stroke[name] for stroke in strokes), default=0.0)
            for name in ("reference_off_plan_m", "reference_off_preview_m", "track_off_preview_m")
        },
    }
