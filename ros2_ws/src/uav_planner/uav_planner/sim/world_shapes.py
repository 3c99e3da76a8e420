"""Obstacles as rows of one table, which the distance query and the renderer both read.

Every shape has a frame of its own and a box round it in that frame. A cylinder's axis is its local z.
A triangle's box is flat: its base is the box's -y edge, and its apex is on the +y edge.
"""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from uav_planner.core.arrays import Floats
from uav_planner.core.frames import yaw_matrix

BOX, CYLINDER, SPHERE, TRIANGLE = range(4)

# Columns.
KIND = 0
BLANK = 1  # 0 if textured. Otherwise a number that the shapes of one textureless obstacle share.
APEX = 2  # The local x of a triangle's apex.
CENTRE = 3  # x, y, z.
HALF = 6  # The box's half sizes.
AXES = 9  # The local x, y and z axes, one after the other.
VELOCITY = 18
COLUMNS = 21

MAX_SHAPES = 1_000_000
MAX_LENGTH_M = 10_000_000  # Leaves room for a scan in UTM coordinates.

Point = Sequence[float] | Floats

_UPRIGHT = np.eye(3)
_SLIVER_M2 = 1e-12


def box(centre_m: Point, size_m: Point, rotation: Floats = _UPRIGHT) -> Floats:
    """One box; or many, given a row of centre and size for each."""
    return _table(BOX, centre_m, np.asarray(size_m) / 2, rotation.T)


def cylinder(centre_m: Point, radius_m: float, height_m: float, rotation: Floats = _UPRIGHT) -> Floats:
    return _table(CYLINDER, centre_m, (radius_m, radius_m, height_m / 2), rotation.T)


def rod(from_m: Point, to_m: Point, radius_m: float) -> Floats:
    """A cylinder between two points."""
    along_m = np.subtract(to_m, from_m)
    length_m = float(np.linalg.norm(along_m))
    z = along_m / length_m
    x = np.cross(_UPRIGHT[np.argmin(np.abs(z))], z)
    x /= np.linalg.norm(x)
    return cylinder(from_m + along_m / 2, radius_m, length_m, np.column_stack([x, np.cross(z, x), z]))


def sphere(centre_m: Point, radius_m: float) -> Floats:
    return _table(SPHERE, centre_m, (radius_m, radius_m, radius_m), _UPRIGHT)


def triangles(corners_m: Floats) -> Floats:
    """From an (n, 3, 3) array of corners. Triangles with no area are dropped."""
    edges_m = np.roll(corners_m, -1, axis=1) - corners_m
    # With the longest edge as its base, a triangle's apex lies within the box.
    order = (np.linalg.norm(edges_m, axis=2).argmax(axis=1)[:, None] + np.arange(3)) % 3
    corners_m = np.take_along_axis(corners_m, order[:, :, None], axis=1)
    base_m, side_m = corners_m[:, 1] - corners_m[:, 0], corners_m[:, 2] - corners_m[:, 0]
    normal_m2 = np.cross(base_m, side_m)
    keep = np.linalg.norm(normal_m2, axis=1) > _SLIVER_M2
    first_m, base_m, side_m, normal_m2 = corners_m[keep, 0], base_m[keep], side_m[keep], normal_m2[keep]

    width_m = np.linalg.norm(base_m, axis=1, keepdims=True)
    height_m = np.linalg.norm(normal_m2, axis=1, keepdims=True) / width_m
    x, z = base_m / width_m, normal_m2 / (width_m * height_m)
    y = np.cross(z, x)
    half_m = np.hstack([width_m, height_m, np.zeros_like(width_m)]) / 2
    table = _table(TRIANGLE, first_m + (base_m + y * height_m) / 2, half_m, np.stack([x, y, z], axis=1))
    table[:, APEX] = np.sum(side_m * x, axis=1) - half_m[:, 0]
    return table


def cubes(points_m: Floats, voxel_m: float) -> Floats:
    """The voxels that hold a point, with neighbours merged into larger boxes.

    The grid has a corner at the origin, unless the points lie on a grid of this pitch already: then
    each is the centre of its cube.
    """
    phase = np.exp(2j * np.pi * points_m / voxel_m).mean(axis=0)
    on_grid = np.abs(phase).min() > 0.999
    corner = np.angle(phase) / (2 * np.pi) + 0.5 if on_grid else np.zeros(3)
    low = np.floor(points_m / voxel_m - corner).astype(np.int64)
    high = low + 1
    for axis in (2, 0, 1):
        low, high = _merge_along(axis, low, high)
    return box(((low + high) / 2 + corner) * voxel_m, (high - low) * voxel_m)


def join(tables: Iterable[Floats]) -> Floats:
    return np.concatenate([np.empty((0, COLUMNS)), *tables])


def placed(shapes: Floats, offset_m: Point, yaw_rad: float = 0.0) -> Floats:
    """A copy that is turned about the z axis and then moved."""
    rotation, table = yaw_matrix(yaw_rad), shapes.copy()
    centres_m(table)[:] = centres_m(shapes) @ rotation.T + offset_m
    table[:, AXES : AXES + 9] = (axes(shapes) @ rotation.T).reshape(-1, 9)
    return table


def centres_m(shapes: Floats) -> Floats:
    return shapes[:, CENTRE : CENTRE + 3]


def half_sizes_m(shapes: Floats) -> Floats:
    return shapes[:, HALF : HALF + 3]


def axes(shapes: Floats) -> Floats:
    """(n, 3, 3), with a local axis in each row."""
    return shapes[:, AXES : AXES + 9].reshape(-1, 3, 3)


def velocities_m_s(shapes: Floats) -> Floats:
    return shapes[:, VELOCITY : VELOCITY + 3]


def limits_m(shapes: Floats) -> tuple[Floats, Floats]:
    """The lowest and highest corner of the least axis-aligned box round each shape."""
    x, y, z = (half_sizes_m(shapes)[:, :, None] * axes(shapes)).swapaxes(0, 1)
    kind = shapes[:, KIND, None]
    reach_m = np.select(
        [kind == CYLINDER, kind == SPHERE],
        [np.hypot(x, y) + np.abs(z), half_sizes_m(shapes)],
        np.abs(x) + np.abs(y) + np.abs(z),
    )
    apex_m = y + shapes[:, APEX, None] * axes(shapes)[:, 0]
    low_m = np.where(kind == TRIANGLE, np.minimum(apex_m, -y - np.abs(x)), -reach_m)
    high_m = np.where(kind == TRIANGLE, np.maximum(apex_m, np.abs(x) - y), reach_m)
    return centres_m(shapes) + low_m, centres_m(shapes) + high_m


def _table(kind: int, centre_m: Point, half_m: Point, local_axes: Floats) -> Floats:
    rows_m = np.reshape(centre_m, (-1, 3))
    table = np.zeros((len(rows_m), COLUMNS))
    table[:, KIND] = kind
    centres_m(table)[:] = rows_m
    half_sizes_m(table)[:] = half_m
    table[:, AXES : AXES + 9] = local_axes.reshape(-1, 9)
    return table


def _merge_along(
    axis: int, low: NDArray[np.int64], high: NDArray[np.int64]
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Join the boxes of cells that touch or coincide along `axis` and have the same cross-section."""
    section = np.delete(np.hstack([low, high]), [axis, axis + 3], axis=1)
    order = np.lexsort([low[:, axis], *section.T])
    low, high, section = low[order], high[order], section[order]
    apart = (section[1:] != section[:-1]).any(axis=1) | (low[1:, axis] > high[:-1, axis])
    return low[np.append(True, apart)], high[np.append(apart, True)]
