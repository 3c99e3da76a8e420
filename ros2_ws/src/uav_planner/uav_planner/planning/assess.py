"""Whether a candidate is clear, how uncertain it is, and how likely it is to touch something."""

import math

import numpy as np

from uav_planner.core.arrays import Bytes1, Floats, Floats1, Floats2, Floats3, Ints1
from uav_planner.core.jit import kernel
from uav_planner.core.voxels import FREE_BIT
from uav_planner.planning.field import Field, clearance_at

RISK_SAMPLES = 32
TRACKING_SIGMA_M = 0.06
UNSEEN_SIGMA_M = 0.25  # Stands for an obstacle's edge being anywhere near an unseen point.
SLOPE_SLACK = 1.2

_ESCAPE_SLACK_M = 0.03
_ESCAPE_RATE = 0.08  # Clearance to be regained for each metre flown from a start that is too tight.


@kernel
def needed_clearance_m(fit_m: float, at_start_m: float, flown_m: float) -> float:
    return min(fit_m, at_start_m - _ESCAPE_SLACK_M + _ESCAPE_RATE * flown_m)


@kernel
def clear_points(paths_m: Floats3, clearance_m: Floats2, fit_m: float, max_slope: float) -> Ints1:
    """For how many of each path's first points the vehicle fits, and climbs no more steeply than it sees."""
    clear = np.full(len(paths_m), paths_m.shape[1], np.int64)
    for n in range(len(paths_m)):
        path, flown_m, lag_m = paths_m[n], 0.0, 0.0
        for i in range(1, len(path)):
            level_m = math.hypot(path[i, 0] - path[i - 1, 0], path[i, 1] - path[i - 1, 1])
            flown_m += level_m
            # How far the vehicle falls behind in height if it keeps to its own steepest climb.
            lag_m = max(lag_m + abs(path[i, 2] - path[i - 1, 2]) - SLOPE_SLACK * max_slope * level_m, 0.0)
            fits = clearance_m[n, i] >= needed_clearance_m(fit_m, clearance_m[n, 0], flown_m)
            if not (fits and lag_m < 0.15 and level_m < fit_m):
                clear[n] = i
                break
    return clear


def are_clear(paths_m: Floats, clearance_m: Floats, fit_m: float, max_slope: float) -> Bytes1:
    """1 for each path that is clear to its end."""
    return (clear_points(paths_m, clearance_m, fit_m, max_slope) == paths_m.shape[1]).view(np.uint8)


@kernel
def _sigma_m(field: Field, point_m: Floats1, vehicle_m: Floats1, noise_per_m: float) -> float:
    """How far a point may be off, relative to the obstacles: tracking, and how well they have been seen."""
    x, y = (point_m[0] - field.corner_m[0]) / field.voxel_m, (point_m[1] - field.corner_m[1]) / field.voxel_m
    z, (nx, ny, nz) = (point_m[2] - field.corner_m[2]) / field.voxel_m, field.cells.shape
    sensing_m = UNSEEN_SIGMA_M
    if 0 <= x < nx and 0 <= y < ny and 0 <= z < nz and field.cells[int(x), int(y), int(z)] >= FREE_BIT:
        range2 = (point_m[0] - vehicle_m[0]) ** 2 + (point_m[1] - vehicle_m[1]) ** 2
        sensing_m = min(noise_per_m * range2 / 2, UNSEEN_SIGMA_M)
    return math.hypot(TRACKING_SIGMA_M, sensing_m)


@kernel
def uncertainty_and_risk(
    field: Field,
    paths_m: Floats3,
    clearance_m: Floats2,
    revision_m: Floats3,
    vehicle_m: Floats1,
    noise_per_m: float,
    touch_m: float,
    draws: Floats2,
) -> tuple[Floats1, Floats1]:
    """Each path's mean covariance norm, and the share of its Monte Carlo samples that touch.

    A point's covariance is r·rᵀ + σ²·I, where r is how far the generator revised the point in its last
    step. A row of `draws` is four standard normals, which displace a whole path coherently.
    """
    count, points, _ = paths_m.shape
    uncertainty, risk, touched = np.zeros(count), np.zeros(count), np.zeros(len(draws))
    for n in range(count):
        touched[:] = 0.0
        for i in range(points):
            x, y, z = paths_m[n, i, 0], paths_m[n, i, 1], paths_m[n, i, 2]
            rx, ry, rz = revision_m[n, i, 0], revision_m[n, i, 1], revision_m[n, i, 2]
            revised2, sigma_m = (
                rx * rx + ry * ry + rz * rz,
                _sigma_m(field, paths_m[n, i], vehicle_m, noise_per_m),
            )
            uncertainty[n] += math.sqrt((revised2 + sigma_m**2) ** 2 + 2 * sigma_m**4) / points
            spare2 = max(clearance_m[n, i] - touch_m, 0.0) ** 2
            for s in range(len(draws) if i % 2 else 0):  # Every other point is closer than a body's width.
                dx, dy = draws[s, 3] * rx + draws[s, 0] * sigma_m, draws[s, 3] * ry + draws[s, 1] * sigma_m
                dz = draws[s, 3] * rz + draws[s, 2] * sigma_m
                if not touched[s] and dx * dx + dy * dy + dz * dz >= spare2:
                    touched[s] = clearance_at(field, x + dx, y + dy, z + dz)[0] < touch_m
        risk[n] = touched.sum() / len(draws)
    return uncertainty, risk
