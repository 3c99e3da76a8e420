"""A long flight far from the origin: does memory grow, or precision fall?"""

import math
import resource
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from uav_planner.core.arrays import Floats
from uav_planner.core.config import Config, Geofence
from uav_planner.core.messages import VehicleState
from uav_planner.core.units import to_s
from uav_planner.evaluate.flights import FIRST_SUITE_SEED
from uav_planner.evaluate.table import Row
from uav_planner.runtime.runner import START_NS
from uav_planner.sim.flight import fly
from uav_planner.sim.scenario import build_scenario
from uav_planner.sim.world import World
from uav_planner.sim.world_generators import forest
from uav_planner.sim.world_shapes import placed

FAR_M = np.array([3000.0, -4000.0, 0.0])
PARTS = 6  # The first is the warm-up, and also the length of the flight at the origin.


class _Part(NamedTuple):
    resident_mb: float
    tracking_rms_m: float
    mean_speed_m_s: float


def endurance_row(config: Config, minutes: int, jobs: int) -> Row:
    part_s = 60 * minutes / PARTS
    outcome, legs, far = _shuttle(config, FAR_M, part_s, PARTS)
    _, _, (near,) = _shuttle(config, np.zeros(3), part_s, 1)
    found = {
        "collided": int(outcome == "collided"),
        "outcome": outcome,
        "legs": legs,
        "at_origin": near._asdict(),
    }
    result = (
        f"{outcome} after {legs} legs; the process held {far[0].resident_mb:.0f} MB after the first sixth "
        f"and {far[-1].resident_mb:.0f} MB at the end; in the last sixth it flew at "
        f"{far[-1].mean_speed_m_s:.2f} m/s, {far[-1].tracking_rms_m * 1e3:.1f} mm RMS off its reference, "
        f"against {near.mean_speed_m_s:.2f} m/s and {near.tracking_rms_m * 1e3:.1f} mm at the origin"
    )
    check = f"{minutes} minutes to and fro through a forest, {math.hypot(*FAR_M) / 1e3:g} km from the origin"
    return Row(check, result, found | {"parts": [part._asdict() for part in far]})


def _shuttle(config: Config, offset_m: Floats, part_s: float, parts: int) -> tuple[str, int, list[_Part]]:
    near = forest(FIRST_SUITE_SEED)
    assert near.bounds and near.start_m is not None and near.goal_m is not None
    fence = Geofence(min_m=tuple(near.bounds.min_m + offset_m), max_m=tuple(near.bounds.max_m + offset_m))
    world = World(near.name, placed(near.shapes, offset_m), fence, near.start_m + offset_m)
    goals_m = islice(cycle([near.goal_m + offset_m, near.start_m + offset_m]), math.ceil(parts * part_s))
    config = config.overlaid({"energy": {"battery_wh": 1e5}})
    scenario = build_scenario(world, config, goals_m=goals_m, timeout_s=parts * part_s + 1)
    sums, done = np.zeros(3), list[_Part]()

    def on_message(now_ns: int, state: object) -> None:
        if isinstance(state, VehicleState) and state.pose_valid:
            position_m = state.position_m + to_s(state.reference_ns - state.stamp_ns) * state.velocity_m_s
            sums[:] += (
                1,
                math.dist(position_m, state.reference_position_m) ** 2,
                math.hypot(*state.velocity_m_s),
            )
            if to_s(now_ns - START_NS) >= part_s * (len(done) + 1):
                done.append(_Part(_resident_mb(), math.sqrt(sums[1] / sums[0]), sums[2] / sums[0]))
                sums[:] = 0

    summary = fly(scenario, on_message=on_message).summary
    outcome = "still flying" if summary["outcome"] == "timeout" else summary["outcome"]
    return outcome, summary["goals_reached"], done or [_Part(_resident_mb(), math.nan, math.nan)]


def _resident_mb() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize() / 1e6
