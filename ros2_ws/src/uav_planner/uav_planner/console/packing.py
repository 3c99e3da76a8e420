"""The stack's messages as the page draws them. static/unpack.js undoes the packing.

Each result is cached, so that a message is packed once however many pages watch.
"""

import math
from base64 import b64encode
from functools import lru_cache
from typing import Any

import numpy as np

from uav_planner.core.arrays import Floats
from uav_planner.core.config import CameraConfig
from uav_planner.core.messages import Candidates, Cloud, DepthFrame, Plan, Sketch, Task
from uav_planner.core.viewpoint import Viewpoint

Json = dict[str, Any]

# A depth is one byte, in steps of 2 %.
UNKNOWN_CODE, FAR_CODE = 0, 255
NEAREST_M, FURTHEST_M = 0.1, 20.0
MAX_CLOUD_POINTS = 20_000


def pack_camera(view: Viewpoint) -> Json:
    return {
        "position_m": view.to_odom(view.lens_m).tolist(),
        "odom_from_optical": (view.odom_from_sketch @ view.sketch_from_optical).tolist(),
        "pinhole_uv": view.pinhole_uv.tolist(),
    }


@lru_cache(maxsize=1)
def pack_depth(frame: DepthFrame, camera: CameraConfig) -> Json:
    depth_m = np.abs(frame.depth_m)  # A negative depth is a surface too.
    share = np.log(depth_m.clip(NEAREST_M, FURTHEST_M) / NEAREST_M) / math.log(FURTHEST_M / NEAREST_M)
    codes = np.select(
        [np.isnan(depth_m), np.isinf(depth_m)], [UNKNOWN_CODE, FAR_CODE], 1 + np.round(share * (FAR_CODE - 2))
    )
    return {
        "stamp_ns": str(frame.stamp_ns),  # Too long for a JavaScript number.
        "epoch": frame.epoch,
        "size": depth_m.shape[::-1],
        "range_m": (NEAREST_M, FURTHEST_M),
        "codes": _text(codes.astype(np.uint8)),
        "camera": pack_camera(Viewpoint.of_frame(frame, camera)),
    }


@lru_cache(maxsize=1)
def pack_cloud(cloud: Cloud) -> Json:
    points_m = cloud.points_m
    if len(points_m) > MAX_CLOUD_POINTS:  # At random: a stride could drop the whole of a thin pole's row.
        points_m = points_m[np.random.default_rng(0).choice(len(points_m), MAX_CLOUD_POINTS, replace=False)]
    return pack_points(points_m)


@lru_cache(maxsize=1)
def pack_round(candidates: Candidates) -> Json:
    return _pack_candidates(
        candidates.paths_m[:, candidates.window_start : candidates.window_stop], candidates.clear
    )


@lru_cache(maxsize=2)
def pack_path(message: Plan | Task) -> Json:
    return pack_points(message.path_m)


def pack_sketch(sketch: Sketch) -> Json:
    return {
        "path": pack_points(sketch.path_m),
        "candidates": _pack_candidates(sketch.candidates_m, sketch.clear),
        "reason": sketch.reason,
    }


def pack_points(points_m: np.ndarray) -> Json:
    """Rows of x, y and z, as 16-bit steps from their lowest corner."""
    points_m = np.nan_to_num(points_m.reshape(-1, 3))
    corner_m = points_m.min(axis=0) if len(points_m) else np.zeros(3)
    step_m = max(float((points_m - corner_m).max(initial=0)) / 65_000, 1e-3)
    steps = np.round((points_m - corner_m) / step_m).astype("<u2")
    return {"corner_m": corner_m.tolist(), "step_m": step_m, "steps": _text(steps)}


def _pack_candidates(paths_m: Floats, clear: np.ndarray) -> Json:
    return {"points": pack_points(paths_m), "clear": clear.tolist()}


def _text(array: np.ndarray) -> str:
    return b64encode(array.tobytes()).decode()
