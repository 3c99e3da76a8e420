"""The cost of a spline, and a few descent steps on it."""

import math

import numpy as np

from uav_planner.core.arrays import Bytes1, Floats, Floats1, Floats2, Floats3, OutFloats2, OutFloats3
from uav_planner.core.jit import kernel
from uav_planner.core.spline import Basis
from uav_planner.planning.field import Field, clearance_at

# Weights, against one metre of length.
BEND_WEIGHT = 1.0
VERTICAL_WEIGHT = 2.0  # On stretch and bend in z.
COMFORT_WEIGHT = 12.0
FIT_WEIGHT = 150.0
SLOPE_WEIGHT = 60.0
TETHER_WEIGHT = 2.0
FIT_BUFFER_M = 0.07

_DAMPING = 0.5


@kernel
def _linearise(
    field: Field,
    basis: Basis,
    points_m: Floats2,
    relaxed_m: Floats2,
    chord_m: float,
    comfort_m: float,
    max_slope: float,
    gradient: OutFloats2,
    curvature: OutFloats3,
) -> float:
    """The cost. Also half its gradient, and half a bound on its Hessian: one for x and y, one for z."""
    value, slope = basis.value, basis.slope
    samples, count = value.shape
    cost, step_m = 0.0, chord_m / samples
    gradient[:] = 0.0
    per_chord, per_bend = 1 / chord_m, BEND_WEIGHT / chord_m**3
    for i in range(count):
        for j in range(count):
            smooth = basis.stretch[i, j] * per_chord + basis.bend[i, j] * per_bend
            curvature[0, i, j], curvature[1, i, j] = smooth, VERTICAL_WEIGHT * smooth
            for axis in range(3):
                gradient[i, axis] += curvature[axis // 2, i, j] * (points_m[j, axis] - relaxed_m[j, axis])
        for axis in range(3):
            cost += gradient[i, axis] * (points_m[i, axis] - relaxed_m[i, axis])

    for s in range(samples):
        first = min(s * (count - 3) // (samples - 1), count - 4)  # Only four control points act here.
        x = y = z = dx = dy = dz = 0.0
        for i in range(first, first + 4):
            x, dx = x + value[s, i] * points_m[i, 0], dx + slope[s, i] * points_m[i, 0]
            y, dy = y + value[s, i] * points_m[i, 1], dy + slope[s, i] * points_m[i, 1]
            z, dz = z + value[s, i] * points_m[i, 2], dz + slope[s, i] * points_m[i, 2]
        clearance_m, gx, gy, gz = clearance_at(field, x, y, z)
        cramped_m = max(field.fit_m + comfort_m - clearance_m, 0.0)
        tight_m = max(field.fit_m + FIT_BUFFER_M - clearance_m, 0.0)
        steep = max(abs(dz) - max_slope * math.sqrt(dx * dx + dy * dy), 0.0) * per_chord
        if cramped_m == 0 and steep == 0:
            continue
        cost += step_m * (COMFORT_WEIGHT * cramped_m**2 + FIT_WEIGHT * tight_m**2 + SLOPE_WEIGHT * steep**2)
        push = step_m * (COMFORT_WEIGHT * cramped_m + FIT_WEIGHT * tight_m)
        stiffness = step_m * (COMFORT_WEIGHT * (cramped_m > 0) + FIT_WEIGHT * (tight_m > 0))
        flatten = step_m * SLOPE_WEIGHT * per_chord * (steep > 0)
        for i in range(first, first + 4):
            gradient[i, 0] -= push * gx * value[s, i]
            gradient[i, 1] -= push * gy * value[s, i]
            gradient[i, 2] += flatten * math.copysign(steep, dz) * slope[s, i] - push * gz * value[s, i]
            for j in range(first, first + 4):
                curvature[0, i, j] += stiffness * value[s, i] * value[s, j]
                curvature[1, i, j] += stiffness * value[s, i] * value[s, j]
                curvature[1, i, j] += flatten * per_chord * slope[s, i] * slope[s, j]
    return cost


@kernel
def _solve_banded(curvature: OutFloats3, step: OutFloats2, pinned: Bytes1) -> None:
    """Turn a gradient into a Newton step, in place, that leaves the pinned points alone."""
    count = len(pinned)
    for axis in range(2):
        matrix, axes = curvature[axis], range(2 * axis, axis + 2)
        for i in range(count):
            matrix[i, i] += _DAMPING + 1e12 * pinned[i]
        for i in range(count):
            for j in range(i + 1, min(i + 4, count)):
                factor = matrix[j, i] / matrix[i, i]
                for k in range(i + 1, min(i + 4, count)):
                    matrix[j, k] -= factor * matrix[i, k]
                for k in axes:
                    step[j, k] -= factor * step[i, k]
        for i in range(count - 1, -1, -1):
            for k in axes:
                for j in range(i + 1, min(i + 4, count)):
                    step[i, k] -= matrix[i, j] * step[j, k]
                step[i, k] /= matrix[i, i]


@kernel
def _descend(
    field: Field,
    basis: Basis,
    splines_m: OutFloats3,
    relaxed_m: Floats3,
    pinned: Bytes1,
    chord_m: float,
    comforts_m: Floats1,
    max_slope: float,
    steps: int,
) -> Floats1:
    """Stretch and bend are measured from `relaxed_m`, the shape that each spline would take if it could."""
    count = len(pinned)
    gradient, curvature, costs = np.empty((count, 3)), np.empty((2, count, count)), np.empty(len(splines_m))
    for n in range(len(splines_m)):
        points_m = splines_m[n]
        for step in range(steps + 1):
            costs[n] = _linearise(
                field, basis, points_m, relaxed_m[n], chord_m, comforts_m[n], max_slope, gradient, curvature
            )
            if step == steps:
                break
            _solve_banded(curvature, gradient, pinned)
            for i in range(count):
                for axis in range(0 if pinned[i] else 3):
                    moved_m = points_m[i, axis] - gradient[i, axis]
                    points_m[i, axis] = min(max(moved_m, field.fence_m[0, axis]), field.fence_m[1, axis])
    return costs


def refine(
    field: Field,
    basis: Basis,
    splines_m: Floats,
    pinned: np.ndarray,
    chord_m: float,
    comforts_m: Floats,
    max_slope: float,
    steps: int,
) -> Floats:
    """Improve each spline's control points in place, keeping them in the fence. Returns their costs."""
    collapsed_m = np.repeat(splines_m[:, :1], len(pinned), axis=1)
    return _descend(field, basis, splines_m, collapsed_m, pinned, chord_m, comforts_m, max_slope, steps)


def ease(
    field: Field,
    basis: Basis,
    splines_m: Floats,
    wanted_m: Floats,
    pinned: np.ndarray,
    length_m: float,
    comforts_m: Floats,
    max_slope: float,
    steps: int,
) -> None:
    """Move splines off obstacles in place, but only as far as needed: each is tethered to a wanted one."""
    spread = basis.value.T @ basis.value / len(basis.value)
    tethered = basis._replace(stretch=basis.stretch + TETHER_WEIGHT * length_m**2 * spread)
    _descend(field, tethered, splines_m, wanted_m, pinned, length_m, comforts_m, max_slope, steps)
