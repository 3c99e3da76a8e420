"""Strokes as operators give them: rows of (u, v), 0 to 1 from the image's top left, in drawing order."""

import math
from pathlib import Path

import numpy as np
from pydantic import ConfigDict, RootModel

from uav_planner.core.arrays import Floats
from uav_planner.core.documents import Number, read_json, validate
from uav_planner.core.errors import InputError

MAX_STROKE_POINTS = 100_000
MIN_FLIGHT_M = 0.5  # Less is not worth moving for.
MAX_JOIN_M = 1.0
TURN_PATH_M = 0.01
EDGE_SLACK = 0.02  # A point this far off the image is still on its edge.


class _Points(RootModel[list[tuple[Number, Number]]]):
    model_config = ConfigDict(allow_inf_nan=False)


def check_stroke(points_uv: Floats) -> None:
    """Refuse what is not a stroke. One that only strays off the image is held to its edge later."""
    if points_uv.size == 0:
        raise InputError("the stroke is empty")
    if points_uv.ndim != 2 or points_uv.shape[1] != 2:
        raise InputError("each point of a stroke should be two numbers, u and v")
    if len(points_uv) > MAX_STROKE_POINTS:
        raise InputError(f"the stroke has {len(points_uv):,} points; the limit is {MAX_STROKE_POINTS:,}")
    if not np.isfinite(points_uv).all():
        raise InputError("the stroke has a point that is not a finite number")
    if not (np.abs(points_uv - 0.5) <= 0.5 + EDGE_SLACK).all(axis=1).any():
        raise InputError("the stroke lies off the image: u and v run from 0 to 1, and are not pixels")


def turn_path_m(position_m: Floats, heading_rad: float) -> Floats:
    """A sketch's path for a turn on the spot: too short to fly, but it has a direction."""
    step_m = TURN_PATH_M * np.array([math.cos(heading_rad), math.sin(heading_rad), 0.0])
    return np.array([position_m, position_m + step_m])


def turn_heading_rad(path_m: Floats) -> float:
    """Where such a path has the camera face; NaN for one that is to be flown."""
    x, y, _ = path_m[-1] - path_m[0]
    return math.atan2(y, x) if len(path_m) == 2 and math.hypot(x, y) < 2 * TURN_PATH_M else math.nan


def shortened(path_m: Floats, length_m: float) -> Floats:
    """The first `length_m` of a path, but no less than MIN_FLIGHT_M. All of it for 0."""
    arc_m = np.r_[0, np.linalg.norm(np.diff(path_m, axis=0), axis=1).cumsum()]
    if not length_m > 0 or max(length_m, MIN_FLIGHT_M) >= arc_m[-1]:
        return path_m
    at_m = np.linspace(0, max(length_m, MIN_FLIGHT_M), len(path_m))
    return np.column_stack([np.interp(at_m, arc_m, along) for along in path_m.T])


def why_out_of_reach(path_m: Floats, position_m: Floats) -> str:
    """Why a vehicle that has moved since the stroke was drawn is not to join its path; empty if it may."""
    apart_m = np.linalg.norm(path_m - position_m, axis=1)
    if apart_m.min() > MAX_JOIN_M:
        return f"the vehicle is over {MAX_JOIN_M:g} m from the path that was drawn: draw it again"
    if len(path_m) > 2 and apart_m.argmin() == len(path_m) - 1:
        return "the vehicle is already at or past the end of the path that was drawn: draw it again"
    return ""


def read_stroke(path: Path) -> Floats:
    """A JSON list of [u, v]."""
    document = read_json(path)
    if not isinstance(document, list):
        raise InputError(f"{path}: expected a list of [u, v] points")
    points_uv = np.array(validate(_Points, document, path).root)
    try:
        check_stroke(points_uv)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return points_uv
