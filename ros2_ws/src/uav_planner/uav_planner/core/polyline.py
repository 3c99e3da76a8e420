"""Paths as rows of points."""

import math

import numpy as np

from uav_planner.core.arrays import Floats, Floats1, Floats2
from uav_planner.core.jit import kernel

_EARLY_BIAS = 0.03  # Where a path doubles back past a point, its earlier leg counts as the nearer.


@kernel
def arc_lengths(path_m: Floats2) -> Floats1:
    arc_m = np.zeros(len(path_m))
    for i in range(1, len(path_m)):
        x, y = path_m[i, 0] - path_m[i - 1, 0], path_m[i, 1] - path_m[i - 1, 1]
        arc_m[i] = arc_m[i - 1] + math.sqrt(x * x + y * y + (path_m[i, 2] - path_m[i - 1, 2]) ** 2)
    return arc_m


@kernel
def project(path_m: Floats2, arc_m: Floats1, point_m: Floats1) -> tuple[int, float, float]:
    """The nearest place on a path: its segment, its arc length, and its distance from the point."""
    best, found = np.inf, (0, 0.0, np.inf)
    for i in range(len(path_m) - 1):
        length_m, along, apart2 = arc_m[i + 1] - arc_m[i], 0.0, 0.0
        for axis in range(3):
            along += (point_m[axis] - path_m[i, axis]) * (path_m[i + 1, axis] - path_m[i, axis])
        share = min(max(along / max(length_m * length_m, 1e-18), 0.0), 1.0)
        for axis in range(3):
            apart2 += (path_m[i, axis] + share * (path_m[i + 1, axis] - path_m[i, axis]) - point_m[axis]) ** 2
        apart_m = math.sqrt(apart2)
        if apart_m + _EARLY_BIAS * arc_m[i] < best:
            best, found = apart_m + _EARLY_BIAS * arc_m[i], (i, arc_m[i] + share * length_m, apart_m)
    return found


def lengths_m(paths_m: Floats) -> Floats:
    return np.linalg.norm(np.diff(paths_m, axis=-2), axis=-1).sum(axis=-1)


def points_at(path_m: Floats, arc_m: Floats, at_m: Floats) -> Floats:
    return np.column_stack([np.interp(at_m, arc_m, along) for along in path_m.T])


@kernel
def resample(path_m: Floats2, count: int) -> Floats2:
    """`count` points at equal steps along a path, with both its ends."""
    arc_m, points, segment = arc_lengths(path_m), np.empty((count, 3)), 0
    for i in range(count):
        at_m = arc_m[-1] * i / (count - 1)
        while segment < len(path_m) - 2 and arc_m[segment + 1] < at_m:
            segment += 1
        share = (at_m - arc_m[segment]) / max(arc_m[segment + 1] - arc_m[segment], 1e-12)
        for axis in range(3):
            points[i, axis] = (1 - share) * path_m[segment, axis] + share * path_m[segment + 1, axis]
    return points
