"""Crossing an open field with propellers and legs in view, grass at the lens and a sky of NaN."""

from collections import Counter
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from uav_planner.core.config import Config, Geofence
from uav_planner.evaluate.flights import TIMEOUT_S, suite_seeds
from uav_planner.evaluate.table import Row
from uav_planner.perception.airframe_mask import mask_text
from uav_planner.perception.bench_capture import find_airframe
from uav_planner.sim import world_shapes
from uav_planner.sim.depth_camera import bench_images_m
from uav_planner.sim.flight import fly
from uav_planner.sim.parallel import run_all
from uav_planner.sim.scenario import build_scenario
from uav_planner.sim.world import World

LENGTH_M, HEIGHT_M = 30.0, 3.0
FENCE = Geofence(min_m=(-35, -35, 0), max_m=(35, 35, 4))


def open_field_row(config: Config, flights: int, jobs: int) -> Row:
    summaries = run_all(partial(_cross, config), suite_seeds(flights), jobs, "open field")
    outcomes = Counter(summary["outcome"] for summary in summaries)
    speed_m_s = float(np.median([summary["speed_made_good_m_s"] or 0.0 for summary in summaries]))
    return Row(
        f"{flights} flights with propellers, grass and NaN sky: take off, cross {LENGTH_M:g} m "
        f"at {HEIGHT_M:g} m, land; limit {config.limits.speed_m_s:g} m/s",
        f"{outcomes['collided']} collided; {outcomes['arrived']} arrived "
        f"({outcomes['arrived'] / flights:.1%}); "
        f"median {speed_m_s:.2f} m/s made good",
        {
            "flights": flights,
            "arrived": outcomes["arrived"],
            "collided": outcomes["collided"],
            "median_speed_made_good_m_s": speed_m_s,
            "summaries": summaries,
        },
    )


def spoilt(config: Config, random: np.random.Generator) -> Config:
    """The same vehicle, with a random airframe in view, in random grass, under a random sky.

    The largest propellers hide about as much as `uav-planner mask` accepts.
    """
    camera = {
        "propeller_radius_m": config.sim.radius_m * random.uniform(0.34, 0.4),
        "propeller_height_m": random.uniform(0.029, 0.04),
        "legs": True,
        "grass_height_m": config.sim.radius_m + random.uniform(0.05, 0.3),
        "nan_for": str(random.choice(["sky", "far"])),
        "false_patches_per_s": random.uniform(5, 40),
    }
    return config.overlaid({"sim": {"camera": camera}})


def masked(config: Config, folder: Path) -> Config:
    """With the mask that a capture on the bench gives, saved in `folder`."""
    file = folder / "airframe.yaml"
    file.write_text(mask_text(find_airframe(bench_images_m(config), config), config.camera))
    return config.overlaid({"camera": {"airframe_mask": str(file)}})


def _cross(config: Config, seed: int) -> dict[str, Any]:
    random = np.random.default_rng([config.seed, seed])
    config = spoilt(config.overlaid({"seed": config.seed + seed}), random)
    start_m = np.array([*random.uniform(-1, 1, 2), HEIGHT_M])
    bearing_rad = random.uniform(-np.pi, np.pi)
    with TemporaryDirectory() as folder:
        scenario = build_scenario(
            World("open field", world_shapes.join([]), FENCE),
            masked(config, Path(folder)),
            start_m=start_m,
            yaw_deg=random.uniform(-180, 180),
            goals_m=[start_m + LENGTH_M * np.array([np.cos(bearing_rad), np.sin(bearing_rad), 0])],
            takeoff=True,
            timeout_s=TIMEOUT_S,
        )
        return fly(scenario).summary
