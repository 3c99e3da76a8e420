"""Where to land when the battery forces it. The camera cannot see below, but it has seen the ground ahead."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from uav_planner.core.arrays import Floats
from uav_planner.core.config import Config
from uav_planner.core.messages import LocalMap, VehicleState
from uav_planner.core.voxels import FREE_BIT

REACH_M = 5.0
SPARE_M = 0.2  # Round the body, for an arrival that is a little off and for drift on the way down.
LEVEL_M = 0.2  # A column that ends no further than this above the deepest one ends on the ground too.
MIN_DROP_M = 0.5
STOPPING_S = 0.7


def landing_spot(grid: LocalMap, config: Config, state: VehicleState) -> Floats | None:
    """The handiest point at this height with a column seen to be free below it, as deep as any near by."""
    position_m = state.reference_position_m
    x, y, z = (np.floor(position_m / grid.voxel_m).astype(int) - grid.origin_voxel).tolist()
    reach, half = round(REACH_M / grid.voxel_m), math.ceil((config.vehicle.radius_m + SPARE_M) / grid.voxel_m)
    x0, y0 = max(x - reach, 0), max(y - reach, 0)
    free = grid.cells[x0 : x + reach, y0 : y + reach, : max(z, 0) + 1] >= FREE_BIT
    if min(free.shape[:2]) <= 2 * half:
        return None
    drops = np.logical_and.accumulate(free[:, :, ::-1], axis=2).sum(axis=2)
    for axis in range(2):
        drops = sliding_window_view(drops, 2 * half + 1, axis).min(axis=-1)
    corner_m = grid.corner_m[:2] + grid.voxel_m * (np.array([x0, y0]) + half + 0.5)
    spots_m = corner_m + grid.voxel_m * np.moveaxis(np.indices(drops.shape), 0, -1)
    fence = config.geofence
    inside = (spots_m > np.add(fence.min_m[:2], SPARE_M)) & (spots_m < np.subtract(fence.max_m[:2], SPARE_M))
    drops_m = grid.voxel_m * drops * inside.all(axis=2)
    if drops_m.max() < MIN_DROP_M:
        return None
    spots_m = spots_m[drops_m >= drops_m.max() - LEVEL_M - 1e-6]
    stop_m = position_m[:2] + STOPPING_S * state.reference_velocity_m_s[:2]
    return np.append(spots_m[np.linalg.norm(spots_m - stop_m, axis=1).argmin()], position_m[2])
