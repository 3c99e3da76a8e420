"""Standing a scene on the simulator's ground: where its floor is, and what area was scanned."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from uav_planner.core.arrays import Floats
from uav_planner.core.errors import InputError
from uav_planner.core.frames import yaw_matrix
from uav_planner.learn.site_cells import CELL_M, TOO_LARGE, surface_points_m
from uav_planner.sim import world_shapes
from uav_planner.sim.world import World

MIN_SIDE_M, MAX_SIDE_M = 3.0, 400.0
GAP_M = 1.2  # Gaps up to this wide between scanned spots are taken as scanned.
FLOORLESS_GAP_M = 10.0  # With no floor or roof, nothing but walls or trunks tells where the site is.

_STRAY_PERCENT = 1.0
_STRAY_MARGIN_M = 5.0
_UNDER_FLOOR_SHARE = 0.15  # Of all surface, at most this lies clearly under the floor. So a ceiling is none.
_FLOORED_SHARE = 0.1  # Of the scanned area. The feet of walls cover less.
_FLAT_M = 0.02  # What stands no higher over the floor is left to the simulator's own ground.

Mask = NDArray[np.bool_]


class Grounded(NamedTuple):
    """A scene, moved to have its floor at z = 0 and its walls square. The maps are of columns, by x and y."""

    world: World
    floor_m: float | None  # As it was given. None if it has none, and stands on its lowest parts.
    size_m: Floats  # The length, width and height of what was scanned.
    corner_m: Floats  # The x and y at which the maps begin.
    scanned: Mask
    ground_m: Floats
    roofed: Mask


def grounded(world: World) -> Grounded:
    points_m = _surface(world)
    yaw_rad = _squaring_rad(points_m)
    rotation = yaw_matrix(yaw_rad)
    points_m = points_m @ rotation.T
    low_m = points_m.min(axis=0)
    cells = np.round((points_m - low_m) / CELL_M).astype(np.int64)
    size = cells.max(axis=0) + 1
    lowest, highest = np.full(size[:2], size[2]), np.full(size[:2], -1)
    np.minimum.at(lowest, (cells[:, 0], cells[:, 1]), cells[:, 2])
    np.maximum.at(highest, (cells[:, 0], cells[:, 1]), cells[:, 2])

    tight, wide = (_bridged(highest >= 0, gap_m) for gap_m in (GAP_M, FLOORLESS_GAP_M))
    scanned = tight if tight.sum() >= wide.sum() / 2 else wide
    level = _floor_level(lowest[highest >= 0], cells[:, 2])
    ground = _joined_to_floor(lowest, level) & (highest >= 0)
    ground &= ndimage.binary_opening(ndimage.binary_closing(ground), np.ones((5, 5)))  # Wider than a wall.
    floor_m, ground_m = None, np.zeros(size[:2])
    if ground.sum() >= _FLOORED_SHARE * scanned.sum():
        on_floor = (cells[:, 2] == level) & (ground & (lowest == level))[cells[:, 0], cells[:, 1]]
        floor_m = _floor_top_m(world, points_m[on_floor] @ rotation)
    if floor_m is not None:
        nearest = ndimage.distance_transform_edt(~ground, return_distances=False, return_indices=True)
        ground_m = (lowest[tuple(nearest)] - level).clip(min=0) * CELL_M

    base_m = low_m[2] + level * CELL_M if floor_m is None else floor_m
    origin_m = np.append(low_m[:2] + size[:2] * CELL_M / 2, base_m)
    sides_m = np.ptp(np.argwhere(largest(wide | tight)), axis=0) * CELL_M
    return Grounded(
        world=_moved(world, yaw_rad, origin_m),
        floor_m=floor_m,
        size_m=np.append(
            np.sort(sides_m)[::-1], np.percentile(points_m[:, 2], 100 - _STRAY_PERCENT) - base_m
        ),
        corner_m=low_m[:2] - origin_m[:2] - CELL_M / 2,
        scanned=scanned,
        ground_m=ground_m,
        roofed=(highest - level) * CELL_M > ground_m + 2.0,
    )


def _surface(world: World) -> Floats:
    """Points on its surfaces, without the strays that a window or a mirror puts far away."""
    if not len(world.shapes):
        raise InputError("holds no obstacles")
    low_m, high_m = world.extent_m()
    if world.bounds:
        low_m = np.maximum(low_m, np.subtract(world.bounds.min_m, (0, 0, 1)))
        high_m = np.minimum(high_m, world.bounds.max_m)
    else:
        _check_size(*np.percentile(world_shapes.centres_m(world.shapes), [10, 90], axis=0))
    if (low_m > high_m).any() or not len(points_m := surface_points_m(world, low_m, high_m + CELL_M / 2)):
        raise InputError("holds nothing within its bounds")
    low_m, high_m = np.percentile(points_m, [_STRAY_PERCENT, 100 - _STRAY_PERCENT], axis=0)
    _check_size(low_m, high_m)
    if (side_m := (high_m - low_m)[:2].max()) < MIN_SIDE_M:
        raise InputError(f"too small to train in: it is {side_m:.1f} m across. Is it in metres, with z up?")
    return points_m[
        ((points_m > low_m - _STRAY_MARGIN_M) & (points_m < high_m + _STRAY_MARGIN_M)).all(axis=1)
    ]


def _check_size(low_m: Floats, high_m: Floats) -> None:
    if (side_m := (high_m - low_m).max()) > MAX_SIDE_M:
        raise InputError(f"over {side_m:,.0f} m across, past the limit of {MAX_SIDE_M:g} m. {TOO_LARGE}")


def largest(cells: Mask, weights: np.ndarray | int = 1) -> Mask:
    """The connected cells that weigh the most; none if nothing has weight."""
    labels, count = ndimage.label(cells)
    return cells & (labels == np.argmax(ndimage.sum_labels(cells * weights, labels, range(count + 1))))


def _squaring_rad(points_m: Floats) -> float:
    """The turn about z that lays walls and edges along the axes, since fences are boxes."""
    rng = np.random.default_rng(0)
    points_m = rng.choice(points_m, 20_000) + rng.uniform(-0.5, 0.5, (20_000, 3)) * CELL_M  # Off their grid.

    def bunching(yaw_rad: float) -> float:
        places = np.floor(yaw_matrix(yaw_rad)[:2] @ points_m.T / CELL_M).astype(np.int64)
        return math.prod(float(np.square(np.bincount(row - row.min())).sum()) for row in places)

    return max(map(math.radians, range(90)), key=bunching)


def _bridged(columns: Mask, gap_m: float) -> Mask:
    """With the gaps between them closed, and all that they then enclose."""
    radius = gap_m / 2 / CELL_M
    pad = math.ceil(radius) + 1
    grown = ndimage.binary_fill_holes(ndimage.distance_transform_edt(~np.pad(columns, pad)) <= radius)
    return (ndimage.distance_transform_edt(grown) > radius)[pad:-pad, pad:-pad]


def _floor_level(lowest: np.ndarray, levels: np.ndarray) -> int:
    """The level at which most columns begin, of those that have little beneath them."""
    return int(np.bincount(lowest)[: int(np.quantile(levels, _UNDER_FLOOR_SHARE)) + 2].argmax())


def _joined_to_floor(lowest: np.ndarray, level: int) -> Mask:
    """The columns whose lowest surface is the floor, or a slope that rises from it with no step."""
    ground = lowest <= level
    for higher in range(level + 1, lowest.max()):
        seeds = ground & (lowest == higher - 1)
        if not seeds.any():
            break
        ground |= ndimage.binary_propagation(seeds, np.ones((3, 3)), mask=seeds | (lowest == higher))
    return ground


def _floor_top_m(world: World, points_m: Floats) -> float | None:
    """Look down on the floor's cells, since it has a thickness. None if they are the feet of solid things."""
    above_m = points_m[:: len(points_m) // 200 + 1] + np.array([0, 0, 3 * CELL_M])
    offsets_m = [world.nearest_point_m(at_m) - at_m for at_m in above_m if world.distance_m(at_m) > 0]
    drops_m = [-z for x, y, z in offsets_m if -z > math.hypot(x, y)]
    return float(above_m[0, 2] - np.median(drops_m)) if len(drops_m) > len(above_m) / 10 else None


def _moved(world: World, yaw_rad: float, origin_m: Floats) -> World:
    """The scene in its new frame, standing still."""
    shapes = world_shapes.placed(world.shapes, -origin_m, yaw_rad)
    world_shapes.velocities_m_s(shapes)[:] = 0
    stands = world_shapes.limits_m(shapes)[1][:, 2] > _FLAT_M
    if not stands.any():
        raise InputError("holds a floor and nothing on it")
    return World(world.name, shapes[stands])
