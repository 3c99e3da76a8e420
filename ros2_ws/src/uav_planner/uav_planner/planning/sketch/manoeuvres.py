"""Random paths of the kinds that operators ask for, with no regard to obstacles."""

import math

import numpy as np

from uav_planner.core.arrays import Floats
from uav_planner.core.polyline import arc_lengths, points_at
from uav_planner.planning.sketch.gesture import WAYPOINTS

NOMINAL_LENGTH_M = 3.0
SHAPES = ("straight", "curve", "bulge", "slalom", "sharp turn", "U-turn", "hook")
MAX_RISE_M = 0.75  # What 3 m allow at 20 degrees, after the level run that the camera's blind cone needs.
MAX_SLOPE = 0.34


def random_manoeuvre(
    shape: str, rise_m: float, rng: np.random.Generator, length_m: float = NOMINAL_LENGTH_M, sway: float = 1.0
) -> Floats:
    """WAYPOINTS in the sketch frame, which end about `rise_m` above the start. `sway` scales headings."""
    arc_m = (np.arange(WAYPOINTS - 1) + 0.5) * length_m / (WAYPOINTS - 1)
    heading_rad = (sway if rng.random() < 0.5 else -sway) * _heading_rad(shape, arc_m, length_m, rng)
    run_up_m = rng.uniform(0.5, 0.9)
    least_run_m = abs(rise_m) / MAX_SLOPE
    run_m = max(rng.uniform(least_run_m, max(NOMINAL_LENGTH_M - run_up_m, least_run_m)), 1.0)
    slope = rise_m / run_m * (_ramp(arc_m, run_up_m - 0.2, 0.5) - _ramp(arc_m, run_up_m + run_m - 0.2, 0.5))
    steps = np.column_stack([np.cos(heading_rad), np.sin(heading_rad), slope])
    steps *= length_m / (WAYPOINTS - 1) / np.linalg.norm(steps, axis=1, keepdims=True)
    return np.vstack([np.zeros(3), steps.cumsum(axis=0)])


def first_part(path_m: Floats, length_m: float) -> Floats:
    """WAYPOINTS at equal steps along the first `length_m` of a path, or along all of a shorter one."""
    arc_m = arc_lengths(path_m)
    return points_at(path_m, arc_m, np.linspace(0, min(length_m, arc_m[-1]), WAYPOINTS))


def _heading_rad(shape: str, arc_m: Floats, length_m: float, rng: np.random.Generator) -> Floats:
    """To the left, or first to the left."""
    share, leaving_rad = arc_m / length_m, rng.normal(0, rng.choice([0, 0.15, 0.35], p=[0.35, 0.45, 0.2]))
    match shape:
        case "straight":
            return np.full_like(arc_m, 1.3 * leaving_rad)
        case "curve":
            return leaving_rad + rng.uniform(0.25, 1.1) * _ramp(
                arc_m, rng.uniform(-0.5, 1.0), rng.uniform(1.5, 3)
            )
        case "bulge":
            wave = np.cos(math.pi * share ** rng.uniform(0.8, 1.6)) * _ramp(arc_m, -1, rng.uniform(1, 2.5))
            return leaving_rad + rng.uniform(0.2, 1.0) * (wave - wave.mean())
        case "slalom":
            return leaving_rad + rng.uniform(0.2, 0.6) * np.cos(math.tau * (share - rng.uniform(0, 0.25)))
        case "sharp turn":
            return leaving_rad + rng.uniform(1.2, 2.1) * _ramp(
                arc_m, rng.uniform(0.5, 1.6), rng.uniform(0.8, 1.4)
            )
        case "hook":
            curl = share ** rng.uniform(0.8, 2.5) - rng.uniform(0, 0.35)
            return leaving_rad + rng.uniform(1.0, 3.2) * curl
        case "U-turn":
            turn_m = rng.uniform(1.5, 2.0)
            return 0.5 * leaving_rad + rng.uniform(2.9, 3.3) * _ramp(
                arc_m, rng.uniform(1.3, 1.6) - turn_m / 2, turn_m
            )
    raise ValueError(f"no such shape: {shape}")


def _ramp(arc_m: Floats, from_m: float, over_m: float) -> Floats:
    share = np.clip((arc_m - from_m) / over_m, 0, 1)
    return (share + share * share * (3 - 2 * share)) / 2
