"""A stroke with the hand's speed and tremor, the lens and the mount taken out of it."""

import math
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from uav_planner.core.arrays import Floats, Floats2
from uav_planner.core.jit import kernel
from uav_planner.core.polyline import resample
from uav_planner.core.strokes import check_stroke
from uav_planner.core.viewpoint import Viewpoint, bearings

WAYPOINTS = 100  # Of a stroke, of a projection and of a path.
FOOT_RAD = math.radians(-27)  # Every stroke is made to rise from here: the bottom edge of a level ZED Mini.
NEAR_BOTTOM_V = 0.85
RETURN_SHARE = 0.65  # Of the way from a stroke's top down to the bottom edge.
MIN_RETURN_V = 0.04
FLICK_TOP_V, FLICK_WIDTH_U = 0.79, 0.2

_LEAST_STEP = 0.015  # Of the image's height.
_SMOOTHING_POINTS = 3.0
_ASPECT = np.array([16 / 9, 1.0])


class Form(IntEnum):
    """Strokes that no single affine map could read, each of which gets its own."""

    ONWARD = 0
    FLICK = 1  # Short, from the bottom edge: it shows a direction, and no height.
    BACK = 2  # Returns to the bottom edge.


class Gesture(NamedTuple):
    form: Form
    mirrored: bool  # A stroke that turns back is always read as turning left.
    bearings_rad: Floats
    stroke_uv: Floats  # Smoothed, for drawing.


def _smoothing_matrix() -> Floats:
    """Gaussian weights that narrow towards the ends, which therefore stay where they were drawn."""
    index = np.arange(WAYPOINTS)
    width = np.clip(np.minimum(index, index[::-1]) / 2, 1e-3, _SMOOTHING_POINTS)
    weights = np.exp(-0.5 * ((index - index[:, None]) / width[:, None]) ** 2)
    return weights / weights.sum(axis=1, keepdims=True)


_SMOOTHING = _smoothing_matrix()


def read_gesture(points_uv: Floats, view: Viewpoint) -> Gesture:
    check_stroke(points_uv)
    stroke_uv = _SMOOTHING @ _evenly(_thinned(np.ascontiguousarray(points_uv.clip(0, 1) * _ASPECT))) / _ASPECT
    form, bearings_rad = _form_of(stroke_uv), bearings(view.rays(stroke_uv))
    bearings_rad[:, 1] = np.maximum(bearings_rad[:, 1], FOOT_RAD)
    first, last = ([[azimuth, FOOT_RAD]] for azimuth in bearings_rad[[0, -1], 0])
    bearings_rad = _evenly(np.concatenate([first, bearings_rad, *([last] if form is Form.BACK else [])]))
    mirrored = form is Form.BACK and _area_to_the_left(bearings_rad) < 0
    return Gesture(form, mirrored, mirror(bearings_rad) if mirrored else bearings_rad, stroke_uv)


def mirror(bearings_rad: Floats) -> Floats:
    return bearings_rad * np.array([-1.0, 1.0])


@kernel
def _thinned(points: Floats2) -> Floats2:
    """Without the jitter of a pen that lingers, which would count as length."""
    kept, count = points.copy(), 1
    for i in range(1, len(points)):
        step = math.hypot(points[i, 0] - kept[count - 1, 0], points[i, 1] - kept[count - 1, 1])
        if step >= _LEAST_STEP or i == len(points) - 1:
            kept[count, 0], kept[count, 1] = points[i, 0], points[i, 1]
            count += 1
    return kept[:count]


def _evenly(points: Floats) -> Floats:
    """WAYPOINTS at equal steps along a plane curve, which may be a single point."""
    curve = np.zeros((len(points) + 1, 3))
    curve[:-1, :2], curve[-1, :2] = points, points[-1]
    return resample(curve, WAYPOINTS)[:, :2]


def _form_of(stroke_uv: Floats) -> Form:
    (_, first_v), (_, last_v), top_v = stroke_uv[0], stroke_uv[-1], stroke_uv[:, 1].min()
    if last_v > NEAR_BOTTOM_V and last_v - top_v > max(RETURN_SHARE * (1 - top_v), MIN_RETURN_V):
        return Form.BACK
    is_short = top_v > FLICK_TOP_V and np.ptp(stroke_uv[:, 0]) < FLICK_WIDTH_U
    return Form.FLICK if first_v > NEAR_BOTTOM_V and is_short else Form.ONWARD


def _area_to_the_left(bearings_rad: Floats) -> float:
    """Under a stroke from foot to foot: positive if it comes down to the left of where it went up."""
    heights = bearings_rad[:, 1] - FOOT_RAD
    return float(np.diff(bearings_rad[:, 0]) @ (heights[1:] + heights[:-1]) / 2)
