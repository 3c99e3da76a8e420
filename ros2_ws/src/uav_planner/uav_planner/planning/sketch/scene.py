"""What DiffPath sees of one depth frame. Lengths are scaled so that the path is 3 m long."""

import math
from typing import NamedTuple

import numpy as np

from uav_planner.core.arrays import Floats, Floats1, Floats2, OutBytes3, OutSingles2, Singles2
from uav_planner.core.jit import kernel
from uav_planner.core.messages import DepthFrame
from uav_planner.core.viewpoint import Viewpoint
from uav_planner.core.voxels import distances_to
from uav_planner.planning.sketch.manoeuvres import NOMINAL_LENGTH_M
from uav_planner.planning.window import LATTICE_RANGE_M, LATTICE_STEP_M

IMAGE_SHAPE = (32, 64)
IMAGE_FOCAL_PX = 26.0  # A level pinhole of 102 x 63 degrees, whatever the real camera is.
FAR_M = 15.0
LATTICE_SHAPE = (18, 25, 11)
LATTICE_CORNER_M = (-0.75, -3.0, -1.25)

_VOXELS_PER_STEP = 2
_VOXEL_M = LATTICE_STEP_M / _VOXELS_PER_STEP


class Scene(NamedTuple):
    image: np.ndarray  # The nearest range from the vehicle's centre in each pixel; 0 where unknown.
    lattice: np.ndarray  # Clearance beyond a bare fit, from the surfaces in this frame.


def scene_of(frame: DepthFrame, view: Viewpoint, length_m: float, fit_m: float) -> Scene:
    scale = NOMINAL_LENGTH_M / length_m
    image = np.zeros(IMAGE_SHAPE, np.float32)
    surfaces = np.zeros([_VOXELS_PER_STEP * (size - 1) + 1 for size in LATTICE_SHAPE], np.uint8)
    rotation, lens_m = (
        view.odom_from_sketch.T @ frame.odom_from_optical,
        view.from_odom(frame.camera_position_m),
    )
    _scatter(frame.depth_m, frame.pinhole_px, scale * rotation, scale * lens_m, image, surfaces)
    squared = distances_to(surfaces)[::_VOXELS_PER_STEP, ::_VOXELS_PER_STEP, ::_VOXELS_PER_STEP]
    spare_m = np.sqrt(squared, dtype=np.float32) * _VOXEL_M - float(scale * fit_m)
    return Scene(image, spare_m.clip(*LATTICE_RANGE_M))


def lattice_points_m() -> Floats:
    """In the sketch frame."""
    return np.moveaxis(np.indices(LATTICE_SHAPE), 0, -1) * LATTICE_STEP_M + LATTICE_CORNER_M


@kernel
def _scatter(
    depth_m: Singles2,
    pinhole_px: Floats1,
    rotation: Floats2,
    lens_m: Floats1,
    image: OutSingles2,
    surfaces: OutBytes3,
) -> None:
    rows, columns = image.shape
    for v in range(depth_m.shape[0]):
        down = (v - pinhole_px[3]) / pinhole_px[1]
        for u in range(depth_m.shape[1]):
            depth, right = abs(depth_m[v, u]), (u - pinhole_px[2]) / pinhole_px[0]
            if not depth > 0:
                continue
            depth = min(depth, 3 * FAR_M)
            x = lens_m[0] + depth * (rotation[0, 0] * right + rotation[0, 1] * down + rotation[0, 2])
            y = lens_m[1] + depth * (rotation[1, 0] * right + rotation[1, 1] * down + rotation[1, 2])
            z = lens_m[2] + depth * (rotation[2, 0] * right + rotation[2, 1] * down + rotation[2, 2])
            row, column = rows / 2 - IMAGE_FOCAL_PX * z / x, columns / 2 - IMAGE_FOCAL_PX * y / x
            if x > 0 and 0 <= row < rows and 0 <= column < columns:
                range_m, nearest_m = (
                    min(math.sqrt(x * x + y * y + z * z), FAR_M),
                    image[int(row), int(column)],
                )
                if nearest_m == 0 or range_m < nearest_m:
                    image[int(row), int(column)] = range_m
            i, j = (x - LATTICE_CORNER_M[0]) / _VOXEL_M + 0.5, (y - LATTICE_CORNER_M[1]) / _VOXEL_M + 0.5
            k = (z - LATTICE_CORNER_M[2]) / _VOXEL_M + 0.5
            if 0 <= i < surfaces.shape[0] and 0 <= j < surfaces.shape[1] and 0 <= k < surfaces.shape[2]:
                surfaces[int(i), int(j), int(k)] = 1
