"""The same courses on a computer that keeps up, and on one that does not."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from uav_planner.core.config import Config
from uav_planner.core.messages import DepthFrame, DepthImage
from uav_planner.evaluate.faults import short_course
from uav_planner.evaluate.flights import TIMEOUT_S, suite_seeds
from uav_planner.evaluate.table import Row
from uav_planner.runtime.wiring import STAGES, StageSpec
from uav_planner.sim.flight import fly
from uav_planner.sim.parallel import run_all
from uav_planner.sim.scenario import build_scenario

SLOWDOWN = 4.0


def slowed(config: Config, factor: float) -> dict[str, StageSpec]:
    """Each stage takes `factor` times as long over a step, and steps that many times less often."""
    frame_s = 1 / config.sim.camera.rate_hz
    return {
        name: replace(spec, trigger=None, period_s=factor * frame_s, compute_s=factor * spec.compute_s)
        if spec.trigger in (DepthImage, DepthFrame)
        else replace(spec, period_s=factor * spec.period_s, compute_s=factor * spec.compute_s)
        for name, spec in STAGES.items()
    }


def slow_stages_row(config: Config, flights: int, jobs: int) -> Row:
    usual, slow = zip(
        *run_all(partial(_both, config), suite_seeds(flights), jobs, "slow stages"), strict=True
    )
    usual_m_s, slow_m_s = (
        float(np.median([each["max_speed_m_s"] for each in group])) for group in (usual, slow)
    )
    found = {
        "collided": sum(each["outcome"] == "collided" for each in slow),
        "arrived": sum(each["outcome"] == "arrived" for each in slow),
        "median_top_speed_m_s": slow_m_s,
        "usual_median_top_speed_m_s": usual_m_s,
        "summaries": slow,
    }
    result = (
        f"{found['collided']} collided; {found['arrived']} arrived; "
        f"the median top speed fell from {usual_m_s:.2f} to {slow_m_s:.2f} m/s"
    )
    limit = f"limit {config.limits.speed_m_s:g} m/s"
    return Row(f"{flights} flights with every stage {SLOWDOWN:g} times slower, {limit}", result, found)


def _both(config: Config, seed: int) -> list[dict[str, Any]]:
    scenario = build_scenario(
        short_course(seed), config.overlaid({"seed": config.seed + seed}), timeout_s=TIMEOUT_S
    )
    return [fly(scenario, wiring=wiring).summary for wiring in (STAGES, slowed(config, SLOWDOWN))]
