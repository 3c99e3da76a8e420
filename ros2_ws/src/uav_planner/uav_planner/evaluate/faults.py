"""Flights with a random fault, on a vehicle that is not quite the one that the stack was told of."""

from collections import Counter
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator

from uav_planner.core.config import Config
from uav_planner.evaluate.flights import TIMEOUT_S, suite_seeds
from uav_planner.evaluate.table import Row
from uav_planner.runtime.runner import Transport
from uav_planner.sim import world_generators as generators
from uav_planner.sim.faults import Fault, FaultKind
from uav_planner.sim.flight import fly
from uav_planner.sim.parallel import run_all
from uav_planner.sim.scenario import Scenario, build_scenario
from uav_planner.sim.world import World
from uav_planner.sim.world_obstacles import seeded

COURSE_M = 16.0
TAKEOFF_SHARE, TAKEOFF_S = 0.15, 6.0
RADII_M = (0.2, 0.45)
SPEEDS_M_S = (2.0, 3.0, 4.0, 5.0, 5.0)
MISMATCH = 0.2  # Of mass, and of each latency.
MOUNT_ERROR_DEG, STAMP_ERROR_S, DRIFT_SHARE = 2.0, 0.03, 0.01

# In these the pilot or PX4 flies on, and knows nothing of obstacles.
NOT_OURS = {FaultKind.PILOT_TAKEOVER: "hand-overs", FaultKind.LINK_LOSS: "lost links"}
OURS = "stack in control"


def short_course(seed: int) -> World:
    kinds = (generators.forest, generators.clutter, generators.forest, generators.gates, generators.ladders)
    return kinds[seed % len(kinds)](seed, length_m=COURSE_M, width_m=12.0)


def any_vehicle(config: Config, seed: int, random: Generator) -> Config:
    radius = {"radius_m": random.uniform(*RADII_M)}
    limits = {"speed_m_s": float(random.choice(SPEEDS_M_S))}
    return config.overlaid({"seed": config.seed + seed, "vehicle": radius, "sim": radius, "limits": limits})


def faulty_flight(config: Config, seed: int) -> tuple[Scenario, Transport]:
    random = seeded("fault", seed)
    config, sim = any_vehicle(config, seed, random), config.sim
    mass, *latencies = random.uniform(1 - MISMATCH, 1 + MISMATCH, 5).tolist()
    axis = random.standard_normal(3)
    truth = {
        "mass_kg": sim.mass_kg * mass,
        "motor_lag_s": sim.motor_lag_s * latencies[0],
        "link_latency_s": sim.link_latency_s * latencies[1],
        "drift_share": DRIFT_SHARE,
        "camera": {
            "latency_s": sim.camera.latency_s * latencies[2],
            "mount_error_rpy_deg": (MOUNT_ERROR_DEG * axis / np.linalg.norm(axis)).tolist(),
            "stamp_error_s": STAMP_ERROR_S * float(random.choice([-1, 1])),
        },
    }
    takeoff = random.random() < TAKEOFF_SHARE
    # No sooner than this can the course be flown, so every fault strikes on the way.
    start_s = round(random.uniform(0, 1 + TAKEOFF_S * takeoff + COURSE_M / config.limits.speed_m_s), 2)
    duration_s = round(random.uniform(0.1, 4), 2) if random.random() < 0.4 else np.inf
    fault = Fault(list(FaultKind)[random.integers(len(FaultKind))], start_s, duration_s)
    scenario = build_scenario(
        short_course(seed),
        config.overlaid({"sim": truth}),
        takeoff=takeoff,
        faults=[fault],
        timeout_s=TIMEOUT_S,
    )
    return scenario, Transport(delay_s=Transport().delay_s * latencies[3])


def fly_faulty(config: Config, seed: int) -> dict[str, Any]:
    scenario, transport = faulty_flight(config, seed)
    summary, kind = fly(scenario, transport=transport).summary, scenario.faults[0].kind
    radius_m = scenario.config.sim.radius_m
    # Once such a fault has ended and the stack flies again, a collision is its own.
    ours = kind not in NOT_OURS or (summary["outcome"] == "collided" and summary["stack_in_control"])
    return summary | {
        "fault": kind.value,
        "counted_as": OURS if ours else NOT_OURS[kind],
        "radius_m": radius_m,
        "spare_m": summary["min_clearance_m"] - radius_m,
    }


def faults_row(config: Config, flights: int, jobs: int) -> Row:
    summaries = run_all(partial(fly_faulty, config), suite_seeds(flights), jobs, "faults")
    groups = _outcomes_by("counted_as", summaries)
    ours = [summary for summary in summaries if summary["counted_as"] == OURS]
    found = {
        "collided": groups.get(OURS, {}).get("collided", 0),
        "least_spare_m": min((summary["spare_m"] for summary in ours), default=None),
        "outcomes": groups,
        "outcomes_by_fault": _outcomes_by("fault", summaries),
        "summaries": summaries,
    }
    parts = [
        f"{group}: " + ", ".join(f"{count} {outcome}" for outcome, count in outcomes.items())
        for group, outcomes in groups.items()
    ]
    result = f"{found['collided']} collided with the stack in control. " + "; ".join(parts)
    return Row(f"{flights} flights with a random fault, on a mismatched vehicle", result, found)


def _outcomes_by(key: str, summaries: list[dict[str, Any]]) -> dict[str, dict[str, int]]:
    return {
        group: dict(
            Counter(summary["outcome"] for summary in summaries if summary[key] == group).most_common()
        )
        for group in sorted({summary[key] for summary in summaries})
    }
