"""Decoding a depth image, and pooling it into cells that are clear of stray pixels."""

from typing import NamedTuple

import numpy as np

from uav_planner.core.arrays import OutSingles2, Singles2
from uav_planner.core.config import CameraConfig
from uav_planner.core.errors import InputError
from uav_planner.core.jit import kernel
from uav_planner.core.messages import DepthImage, Intrinsics

CELL_FOCAL_PX = 88.0  # A cell then spans less than one 0.1 m voxel at 8 m.
MAX_PIXELS = 4096 * 4096
IMPLAUSIBLE_M = 100.0  # Beyond any depth camera; but in millimetres, as near as one measures.

_PIXEL_TYPES = {"32fc1": "f4", "16uc1": "u2", "mono16": "u2"}
_SKY = np.float32(1000.0)  # Finite stand-ins, which sort after every surface and survive sums.
_HOLE = np.float32(1e9)
# A line one pixel wide puts three cell widths of pixels in a block of 3 x 3 cells; a stray patch, fewer.
_SUPPORT_CELLS = 2.5
_MAX_STRAY_LAYERS = 3
_USUAL_CELL_PX = 4


class _Pooling(NamedTuple):
    cell_px: int
    noise_per_m: float
    min_range_m: float


def decode_depth_m(image: DepthImage) -> Singles2:
    """The image in metres. 16-bit images are in millimetres."""
    pixel_type = _PIXEL_TYPES.get(image.encoding.lower())
    if pixel_type is None:
        raise InputError(
            f"depth encoding '{image.encoding:.40}' is not 32FC1, 16UC1 or mono16: "
            "set ros.depth_topic to the measured depth, not to a picture of it"
        )
    dtype = np.dtype((">" if image.big_endian else "<") + pixel_type)
    if not 0 < image.width * image.height <= MAX_PIXELS:
        raise InputError(f"the depth image is {image.width} x {image.height}; the limit is 16 megapixels")
    if image.row_bytes < image.width * dtype.itemsize or image.data.size < image.row_bytes * image.height:
        raise InputError(
            f"the depth image has {image.data.size} bytes in rows of {image.row_bytes}: "
            f"too few for {image.width} x {image.height} {image.encoding}"
        )
    pixels = np.ndarray(
        (image.height, image.width), dtype, image.data, strides=(image.row_bytes, dtype.itemsize)
    )
    if dtype.kind == "u":
        return pixels * np.float32(1e-3)
    return np.require(pixels, np.float32, ["C", "A"])


def check_units(depth_m: Singles2) -> None:
    """Millimetres taken for metres would show everything to be far away, and all space free."""
    sample_m = depth_m[::16, ::16]
    measured_m = sample_m[(sample_m > 0) & (sample_m < np.inf)]
    if measured_m.size and (nearest_m := measured_m.min()) >= IMPLAUSIBLE_M:
        raise InputError(
            f"the nearest depth is {nearest_m:.0f} m, so the unit is wrong: "
            "make the driver send 32FC1 in metres, or 16UC1 in millimetres"
        )


def pool_depth(depth_m: Singles2, lens: Intrinsics, camera: CameraConfig) -> tuple[Singles2, np.ndarray]:
    """The cells of a `DepthFrame`, and their fx, fy, cx and cy."""
    height, width = depth_m.shape
    # Some drivers publish the full-size calibration beside a smaller image of the same view.
    scale = width / lens.width if lens.width > 0 else 0.0
    if abs(lens.height * scale - height) > 1:
        raise InputError(f"CameraInfo is for {lens.width} x {lens.height}, the image {width} x {height}")
    if not (lens.fx > 0 and lens.fy > 0 and np.isfinite([lens.fx, lens.fy, lens.cx, lens.cy]).all()):
        raise InputError("CameraInfo holds no calibration: fx and fy must be positive and finite")
    cell_px = max(1, min(round(lens.fx * scale / CELL_FOCAL_PX), height, width))
    cells = np.empty((height // cell_px, width // cell_px), np.float32)
    _pool(depth_m, _Pooling(cell_px, camera.noise_per_m, camera.min_range_m), cells)
    scale /= cell_px
    pinhole = [lens.fx * scale, lens.fy * scale, (lens.cx + 0.5) * scale - 0.5, (lens.cy + 0.5) * scale - 0.5]
    return cells, np.array(pinhole)


@kernel
def _surface_end(depth_m: float, noise_per_m: float) -> float:
    """Pixels from `depth_m` up to this depth belong to one surface."""
    return depth_m + min(0.03 + 4 * noise_per_m * depth_m * depth_m, 0.25 * depth_m + 0.03)


@kernel
def _nearest_surfaces(
    depth_m: Singles2, pooling: _Pooling, mean_m: OutSingles2, support: OutSingles2, valid: OutSingles2
) -> None:
    """For each cell, its nearest surface's mean depth and pixel count, and its count of valid pixels."""
    size, lens_m, noise = pooling.cell_px, np.float32(pooling.min_range_m), pooling.noise_per_m
    rows, columns = mean_m.shape
    zero, one, stride = np.float32(0), np.float32(1), np.uint64(size)
    # A row of cells, as one line for each place within a cell, so that every loop below vectorises.
    band, limit = np.empty((size * size, columns), np.float32), np.empty(columns, np.float32)
    for row in range(rows):
        total, count, known = mean_m[row], support[row], valid[row]
        for u in range(columns):
            limit[u], total[u], count[u], known[u] = _SKY, zero, zero, zero
        for place in range(size * size):
            source, line = depth_m[row * size + place // size, place % size :], band[place]
            if size == _USUAL_CELL_PX:  # The same loop, several times faster with a constant stride.
                for u in range(columns):
                    line[u] = source[u * _USUAL_CELL_PX]
            else:
                for u in range(columns):
                    line[u] = source[np.uint64(u) * stride]
            for u in range(columns):
                z = line[u]
                z = (z if z < _SKY else _SKY) if z > zero else (lens_m if z == -np.inf else _HOLE)
                line[u] = z
                limit[u] = z if z < limit[u] else limit[u]
        for u in range(columns):
            limit[u] = _surface_end(limit[u], noise)
        for place in range(size * size):
            line = band[place]
            for u in range(columns):
                z = line[u]
                total[u] += z if z <= limit[u] else zero
                count[u] += one if z <= limit[u] else zero
                known[u] += one if z < _HOLE else zero
        for u in range(columns):
            total[u] /= count[u]


@kernel
def _is_supported(depth_m: Singles2, pooling: _Pooling, row: int, column: int, surface_m: float) -> bool:
    """Whether enough pixels in this cell and the eight around it lie near `surface_m`."""
    size, found = pooling.cell_px, 0
    slack = _surface_end(surface_m, pooling.noise_per_m) - surface_m + 0.03 * surface_m
    first, stop = max(column - 1, 0) * size, min((column + 2) * size, depth_m.shape[1])
    for band in (row, row - 1, row + 1):
        for v in range(max(band * size, 0), min((band + 1) * size, len(depth_m))):
            for u in range(np.uint64(first), np.uint64(stop)):
                z = pooling.min_range_m if depth_m[v, u] == -np.inf else depth_m[v, u]
                found += (abs(z - surface_m) <= slack) & (z > 0)
            if found >= _SUPPORT_CELLS * size:
                return True
    return False


@kernel
def _next_surface(depth_m: Singles2, pooling: _Pooling, row: int, column: int, after_m: float) -> float:
    """The cell's nearest pixel behind the surface at `after_m`, or NaN."""
    size, nearest = pooling.cell_px, np.nan
    start_m = _surface_end(after_m, pooling.noise_per_m)
    for v in range(row * size, (row + 1) * size):
        for z in depth_m[v, column * size : (column + 1) * size]:
            if z > start_m and not z >= nearest:
                nearest = z
    return nearest


@kernel
def _fill_lone_holes(cells: OutSingles2) -> None:
    """A lone cell that shows no free space takes the nearest depth around it. Larger holes stay."""
    source = cells.copy()
    rows, columns = cells.shape
    for row in range(rows):
        for column in range(columns):
            if source[row, column] > 0:
                continue
            known, around, nearest = 0, 0, np.inf
            for v in range(max(row - 1, 0), min(row + 2, rows)):
                for u in range(max(column - 1, 0), min(column + 2, columns)):
                    known, around = known + (source[v, u] > 0), around + 1
                    nearest = abs(source[v, u]) if abs(source[v, u]) < nearest else nearest
            if known >= max(around - 2, 3):
                cells[row, column] = nearest


@kernel
def _pool(depth_m: Singles2, pooling: _Pooling, cells: OutSingles2) -> None:
    support, valid = np.empty_like(cells), np.empty_like(cells)
    _nearest_surfaces(depth_m, pooling, cells, support, valid)
    for row in range(cells.shape[0]):
        for column in range(cells.shape[1]):
            surface = float(cells[row, column])
            if support[row, column] < _SUPPORT_CELLS * pooling.cell_px:
                for _ in range(_MAX_STRAY_LAYERS):
                    if not surface < _SKY or _is_supported(depth_m, pooling, row, column, surface):
                        break
                    surface = _next_surface(depth_m, pooling, row, column, surface)
            mostly_holes = 2 * valid[row, column] < pooling.cell_px**2
            if surface >= _SKY:
                surface = np.nan if mostly_holes else np.inf
            cells[row, column] = -surface if mostly_holes else surface
    _fill_lone_holes(cells)
