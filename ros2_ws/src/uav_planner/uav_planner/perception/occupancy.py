"""Fusing a depth frame into a voxel grid of evidence levels."""

import math
from typing import NamedTuple

import numpy as np

from uav_planner.core.arrays import (
    Bytes1,
    Bytes2,
    Floats1,
    Floats2,
    OutBytes1,
    OutBytes3,
    OutFloats1,
    OutFloats2,
    OutSingles1,
    Singles1,
    Singles2,
    Singles3,
)
from uav_planner.core.jit import kernel
from uav_planner.core.voxels import FREE_BIT

# One frame alone neither frees a voxel nor fills a free one, so a bad pose or a passing fleck does no harm.
UNKNOWN, GLIMPSED, FREE, DOUBTED, OCCUPIED_FROM = range(5)
_AFTER_HIT = np.array([4, 4, 3, 5, 6, 7, 8, 9, 9, 9], np.uint8)
_AFTER_MISS = np.array([1, 2, 2, 2, 2, 4, 5, 6, 7, 8], np.uint8)
_HIT_THIS_FRAME = 128

_WINDOW_RADII = np.array([0, 1, 2, 3, 4, 6, 9, 13, 19, 28, 42])  # In cells.
_FOOTPRINT_VOXELS = 0.8  # From a voxel's centre to its outline, between half an edge and half a diagonal.
_NOISE_SIGMAS = 3.0


class View(NamedTuple):
    """A camera in grid coordinates, where a voxel is one unit and voxel i spans i to i + 1."""

    position: OutFloats1
    grid_from_optical: OutFloats2
    pinhole_px: OutFloats1
    voxel_m: float
    noise_per_m: float
    min_range_m: float
    range_m: float
    body: OutFloats1  # The airframe's centre. Returns from inside its sphere are of the airframe itself.
    body_radius: float


@kernel
def mark_hits(
    depth_m: Singles2, view: View, levels: OutBytes3, life: OutBytes3, full_life: int, changed: OutBytes1
) -> None:
    """Raise each voxel that holds a return, once, and renew its life in the published cloud."""
    nx, ny, nz = levels.shape
    flat_levels, flat_life = levels.reshape(-1), life.reshape(-1)
    fx, fy, cx, cy = view.pinhole_px
    r, (x0, y0, z0) = view.grid_from_optical, view.position
    hits, count = np.empty(depth_m.size, np.uint32), 0
    (bx, by, bz), body2 = view.body, view.body_radius**2
    per_fx, per_voxel = 1 / fx, 1 / view.voxel_m
    for v in range(depth_m.shape[0]):
        down = (v - cy) / fy
        ray_x, ray_y, ray_z = r[0, 1] * down + r[0, 2], r[1, 1] * down + r[1, 2], r[2, 1] * down + r[2, 2]
        for u in range(depth_m.shape[1]):
            depth, right = abs(depth_m[v, u]), (u - cx) * per_fx
            if not view.min_range_m < depth <= view.range_m:
                continue
            reach = depth * per_voxel
            x = x0 + reach * (ray_x + r[0, 0] * right)
            y = y0 + reach * (ray_y + r[1, 0] * right)
            z = z0 + reach * (ray_z + r[2, 0] * right)
            if (x - bx) ** 2 + (y - by) ** 2 + (z - bz) ** 2 < body2:
                continue
            if 0 <= x < nx and 0 <= y < ny and 0 <= z < nz:
                index = np.uint32((int(x) * ny + int(y)) * nz + int(z))
                hits[count] = index
                count += flat_levels[index] < _HIT_THIS_FRAME
                flat_levels[index] |= _HIT_THIS_FRAME
    for index in hits[:count]:
        before = flat_levels[index] - _HIT_THIS_FRAME
        flat_levels[index], flat_life[index] = _AFTER_HIT[before], full_life
        if before < OCCUPIED_FROM:
            changed[index // (ny * nz)] = 1


@kernel
def _lower(out: OutSingles1, values: Singles1) -> None:
    for i in range(values.size):
        out[i] = values[i] if values[i] < out[i] else out[i]


@kernel
def free_depths(depth_m: Singles2, view: View) -> Singles3:
    """For each window radius, the depth in voxels up to which all cells of the window show free space.

    Cells that the airframe hides are left out, like those beyond the picture's edge.
    """
    rows, columns = depth_m.shape
    windows = np.empty((_WINDOW_RADII.size, rows, columns), np.float32)
    flat, source = windows.reshape(_WINDOW_RADII.size, -1), depth_m.reshape(-1)
    noise, per_voxel = np.float32(_NOISE_SIGMAS * view.noise_per_m), np.float32(1 / view.voxel_m)
    # Past its peak, depth less noise would fall again.
    furthest = np.float32(min(0.5 / max(float(noise), 1e-6), 1e3))
    base = flat[0]
    for i in range(source.size):
        z = source[i] if source[i] > 0 else np.float32(np.inf if source[i] == 0 else 0)
        near = z if z < furthest else furthest
        base[i] = (z * (np.float32(1) - noise * near)) * per_voxel - np.float32(_FOOTPRINT_VOXELS)
    for level in range(1, _WINDOW_RADII.size):
        step = _WINDOW_RADII[level] - _WINDOW_RADII[level - 1]
        wide = windows[level - 1].copy()
        for v in range(rows):
            _lower(wide[v], windows[level - 1, v, step:])
            _lower(wide[v, step:], windows[level - 1, v, : max(columns - step, 0)])
        out, across, shift = flat[level], wide.reshape(-1), step * columns
        for i in range(out.size):
            out[i] = across[i]
        _lower(out, across[shift:])
        _lower(out[shift:], across[: max(across.size - shift, 0)])
    return windows


@kernel
def _frustum_planes(view: View, rows: int, columns: int) -> Floats2:
    """Four inward normals, in grid axes, of the planes through the lens that bound the image."""
    fx, fy, cx, cy = view.pinhole_px
    r, planes = view.grid_from_optical, np.empty((4, 3))
    for axis in range(3):
        planes[0, axis] = fx * r[axis, 0] + (cx + 0.5) * r[axis, 2]
        planes[1, axis] = -fx * r[axis, 0] + (columns - 0.5 - cx) * r[axis, 2]
        planes[2, axis] = fy * r[axis, 1] + (cy + 0.5) * r[axis, 2]
        planes[3, axis] = -fy * r[axis, 1] + (rows - 0.5 - cy) * r[axis, 2]
    return planes


@kernel
def _view_box(view: View, rows: int, columns: int, reach: float) -> tuple[Floats1, Floats1]:
    """The corners of a box round all that is in view."""
    fx, fy, cx, cy = view.pinhole_px
    r, low, high = view.grid_from_optical, view.position.copy(), view.position.copy()
    for right in (-(cx + 0.5) / fx, (columns - 0.5 - cx) / fx):
        for down in (-(cy + 0.5) / fy, (rows - 0.5 - cy) / fy):
            for axis in range(3):
                corner = view.position[axis] + reach * (r[axis, 0] * right + r[axis, 1] * down + r[axis, 2])
                low[axis], high[axis] = min(low[axis], corner), max(high[axis], corner)
    return low, high


@kernel
def mark_misses(windows: Singles3, inset: Bytes2, view: View, levels: OutBytes3, changed: OutBytes1) -> None:
    """Lower each voxel in view that the camera sees wholly through.

    `inset` is each cell's distance from the nearest that is hidden or beyond the picture's edge.
    """
    nx, ny, nz = levels.shape
    _, rows, columns = windows.shape
    fx, fy, cx, cy = view.pinhole_px
    r, (x0, y0, z0) = view.grid_from_optical, view.position
    reach = view.range_m / view.voxel_m
    planes, per_slope = _frustum_planes(view, rows, columns), np.empty(4)
    for k in range(4):
        per_slope[k] = 1 / (planes[k, 2] if abs(planes[k, 2]) > 1e-9 else 1e-9)
    window_at = np.empty(int(reach) + 2, np.uint8)  # By whole voxels of depth.
    for whole in range(window_at.size):
        radius, window = _FOOTPRINT_VOXELS * max(fx, fy) / (whole + 0.5) - 0.5, 0
        while window < _WINDOW_RADII.size - 1 and _WINDOW_RADII[window] < radius:
            window += 1
        window_at[whole] = window

    low_corner, high_corner = _view_box(view, rows, columns, reach)
    for x in range(max(int(low_corner[0]), 0), min(int(high_corner[0]) + 1, nx)):
        for y in range(max(int(low_corner[1]), 0), min(int(high_corner[1]) + 1, ny)):
            dx, dy = x + 0.5 - x0, y + 0.5 - y0
            spare = reach * reach - dx * dx - dy * dy
            if spare <= 0:
                continue
            high = math.sqrt(spare)
            low = -high
            for k in range(4):
                crossing = -(planes[k, 0] * dx + planes[k, 1] * dy) * per_slope[k]
                if per_slope[k] > 0:
                    low = max(low, crossing)
                else:
                    high = min(high, crossing)
            if low >= high:
                continue
            right, down = r[0, 0] * dx + r[1, 0] * dy, r[0, 1] * dx + r[1, 1] * dy
            ahead = r[0, 2] * dx + r[1, 2] * dy
            first, stop = max(math.ceil(z0 + low - 0.5), 0), max(min(math.ceil(z0 + high - 0.5), nz), 0)
            for z in range(np.uint32(first), np.uint32(stop)):
                level = levels[x, y, z]
                if level == FREE:
                    continue
                dz = z + 0.5 - z0
                depth = max(ahead + r[2, 2] * dz, 1e-3)
                per_depth = 1 / depth
                u = min(
                    np.uint32(fx * (right + r[2, 0] * dz) * per_depth + (cx + 0.5)), np.uint32(columns - 1)
                )
                v = min(np.uint32(fy * (down + r[2, 1] * dz) * per_depth + (cy + 0.5)), np.uint32(rows - 1))
                window = window_at[np.uint32(depth)]
                if depth >= windows[window, v, u]:
                    continue
                # What filled the voxel may be in a part of it that is out of the picture.
                if inset[v, u] <= (_WINDOW_RADII[window] if level >= DOUBTED else 0):
                    continue
                levels[x, y, z] = _AFTER_MISS[level]
                if level == OCCUPIED_FROM:
                    changed[x] = 1


@kernel
def assume_free(
    levels: OutBytes3, centre: Floats1, radius: float, below: float, above: float, ball: bool
) -> None:
    """Free the unknown voxels whose centres are in an upright cylinder, or in a ball. Grid units."""
    nx, ny, nz = levels.shape
    for x in range(max(int(centre[0] - radius), 0), min(int(centre[0] + radius) + 1, nx)):
        for y in range(max(int(centre[1] - radius), 0), min(int(centre[1] + radius) + 1, ny)):
            for z in range(max(int(centre[2] - below), 0), min(int(centre[2] + above) + 1, nz)):
                dx, dy, dz = x + 0.5 - centre[0], y + 0.5 - centre[1], z + 0.5 - centre[2]
                inside = dx * dx + dy * dy + ball * dz * dz <= radius * radius and -below <= dz <= above
                if inside and levels[x, y, z] < FREE:
                    levels[x, y, z] = FREE


@kernel
def age_cloud(levels: Bytes1, life: OutBytes1, periods: int) -> np.ndarray:
    """Take `periods` off each voxel's life. Flags the occupied voxels that had that much left."""
    shown, spent = np.empty(life.size, np.bool_), np.uint8(min(periods, 255))
    for i in range(life.size):
        shown[i] = (levels[i] >= np.uint8(OCCUPIED_FROM)) & (life[i] >= spent)
        life[i] = max(life[i], spent) - spent
    return shown


@kernel
def pack(levels: Bytes1, distance: Bytes1, cells: OutBytes1) -> None:
    for i in range(cells.size):
        free = np.uint8(levels[i] - np.uint8(FREE)) < np.uint8(OCCUPIED_FROM - FREE)
        cells[i] = distance[i] | (np.uint8(FREE_BIT) if free else np.uint8(0))
