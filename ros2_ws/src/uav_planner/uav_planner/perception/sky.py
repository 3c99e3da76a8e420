"""Telling open sky from a blank wall or ceiling, when all three are NaN. docs/mapping.md has the argument."""

import math

import numpy as np

from uav_planner.core.arrays import (
    Bytes3,
    Floats1,
    Floats2,
    Ints1,
    Ints2,
    OutBytes1,
    OutBytes3,
    OutSingles2,
    Singles2,
)
from uav_planner.core.jit import kernel
from uav_planner.core.messages import DepthFrame
from uav_planner.perception.occupancy import DOUBTED, FREE, GLIMPSED, OCCUPIED_FROM, UNKNOWN

_FAR_SHARE = 0.5  # Of the trusted range. Above nearer ground, NaN is taken for a blank wall.
_FAR_CELLS = 3  # Fewer far returns in a row may be a false match on a blank wall.
_REACH_SHARE = 0.5  # Of the border's range: something round bulges towards the camera from its outline.
_MAX_BEARING_SLOPE = 4.0


def with_sky(frame: DepthFrame, range_m: float) -> Singles2 | None:
    """A copy of the cells in which open sky has a depth; None if there is none."""
    filled_m = frame.depth_m.copy()
    return filled_m if _fill_sky(filled_m, frame.pinhole_px, frame.odom_from_optical, range_m) else None


@kernel
def _bearings(
    rows: int, columns: int, pinhole_px: Floats1, odom_from_optical: Floats2
) -> tuple[Ints2, Floats2]:
    """For each cell, the number of its upright plane through the lens, and its level range per depth.

    Planes are about a cell apart and count from 1. Those too far to the side have 0.
    """
    fx, fy, cx, cy = pinhole_px
    r = odom_from_optical
    level = math.hypot(r[0, 2], r[1, 2])
    ahead, left = (r[0, 2] * r[0] + r[1, 2] * r[1]) / level, (r[0, 2] * r[1] - r[1, 2] * r[0]) / level
    bearings, spreads = np.empty((rows, columns), np.int64), np.empty((rows, columns))
    for v in range(rows):
        for u in range(columns):
            right, down = (u - cx) / fx, (v - cy) / fy
            x, y = ahead[0] * right + ahead[1] * down + ahead[2], left[0] * right + left[1] * down + left[2]
            bearings[v, u] = (
                int(fx * (y / x + _MAX_BEARING_SLOPE)) + 1 if abs(y) < _MAX_BEARING_SLOPE * x else 0
            )
            spreads[v, u] = math.sqrt(x * x + y * y)
    return bearings, spreads


@kernel
def _fill_sky(depth_m: OutSingles2, pinhole_px: Floats1, odom_from_optical: Floats2, range_m: float) -> int:
    """Give NaN cells a depth short of any upright wall that could be hiding in them, and count them.

    Going up each bearing, far returns open it. A near return after those hangs in the air, like a cable:
    what is above it is open only if nothing near closes it from above, as the top of a blank panel would.
    """
    rows, columns = depth_m.shape
    if abs(odom_from_optical[2, 1]) < math.sqrt(0.5):  # Rows do not run across the vertical.
        return 0
    upwards = np.arange(rows)[::-1].copy() if odom_from_optical[2, 1] < 0 else np.arange(rows)
    bearings, spreads = _bearings(rows, columns, pinhole_px, odom_from_optical)
    count, far_m = bearings.max() + 2, _FAR_SHARE * range_m
    near, highest_near = np.abs(depth_m) * spreads < far_m, np.zeros(count, np.int64)
    for step, v in enumerate(upwards):
        for u in range(columns):
            if bearings[v, u] and near[v, u]:
                for beside in range(bearings[v, u] - 1, bearings[v, u] + 2):
                    highest_near[beside] = step

    far_cells, border_m, filled = np.zeros(count, np.int64), np.zeros(count), 0
    for step, v in enumerate(upwards):
        for u in range(columns):
            bearing, depth = bearings[v, u], depth_m[v, u]
            away_m = abs(depth) * spreads[v, u]
            if not bearing or near[v, u]:
                continue
            if not math.isnan(depth):
                far_cells[bearing] += 1
                border_m[bearing] = max(border_m[bearing], range_m) if away_m == np.inf else away_m
            elif far_cells[bearing] < _FAR_CELLS:
                far_cells[bearing] = 0
            enclosed = border_m[bearing] < far_m and step <= highest_near[bearing]
            if not depth > 0 and far_cells[bearing] >= _FAR_CELLS and not enclosed:
                depth_m[v, u] = _REACH_SHARE * border_m[bearing] / spreads[v, u]
                filled += 1
        for u in range(columns):
            away_m = abs(depth_m[v, u]) * spreads[v, u]
            if bearings[v, u] and near[v, u]:
                for beside in range(bearings[v, u] - 1, bearings[v, u] + 2):
                    border_m[beside] = min(border_m[beside], away_m)
                    if far_cells[beside] < _FAR_CELLS or away_m == 0:  # The airframe may hide an edge.
                        far_cells[beside] = 0
    return filled


@kernel
def _has_neighbour(levels: Bytes3, x: int, y: int, z: int, least: int) -> bool:
    """Whether a voxel beside this one, at its height, is at least as surely free as the level `least`."""
    for dx, dy in ((-1, 0), (1, 0), (0, -1), (0, 1)):
        inside = 0 <= x + dx < levels.shape[0] and 0 <= y + dy < levels.shape[1]
        if inside and least <= levels[x + dx, y + dy, z] < OCCUPIED_FROM:
            return True
    return False


@kernel
def spread_free(
    proposed: Bytes3, differing: Ints1, open_layers: float, erode: bool, levels: OutBytes3, changed: OutBytes1
) -> None:
    """Take those `proposed` levels, which count the sky as seen through, that no blank ceiling can belie.

    Free space only spreads sideways, so it never reaches a ceiling except across the edge, which is seen.
    Below `open_layers` there is no ceiling. Obstacles lose evidence only if `erode`.
    """
    _, ny, nz = levels.shape
    for sweep in range(2):  # There and back, so that it spreads as fast in every direction.
        for i in range(differing.size):
            index = differing[differing.size - 1 - i if sweep else i]
            x, y, z = index // (ny * nz), index // nz % ny, index % nz
            before, after = levels[x, y, z], proposed[x, y, z]
            if before == after or (before >= DOUBTED and not erode):
                continue
            frees = after in (GLIMPSED, FREE) and before != DOUBTED
            if not frees or z + 1 <= open_layers or _has_neighbour(levels, x, y, z, after):
                levels[x, y, z] = after
            elif before == OCCUPIED_FROM:
                levels[x, y, z] = UNKNOWN
            if before == OCCUPIED_FROM:
                changed[x] = 1
