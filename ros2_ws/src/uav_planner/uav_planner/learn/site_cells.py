"""A scene on a coarse grid. It asks the world only for distances, so every kind of shape is alike to it."""

import math

import numpy as np
from numpy.typing import NDArray

from uav_planner.core.arrays import Floats, Floats1, Floats2
from uav_planner.core.errors import InputError
from uav_planner.core.jit import kernel
from uav_planner.sim.world import World
from uav_planner.sim.world_tree import nearest_surface

CELL_M = 0.2
MAX_SURFACE_CELLS = 2_000_000
TOO_LARGE = "If it is not in metres, state its scale in a world YAML; or crop it there with `bounds`"

Cells = NDArray[np.int64]

_CHILDREN = np.indices((2, 2, 2)).reshape(3, -1).T


def distances_m(world: World, points_m: Floats) -> Floats:
    """From each point to the nearest surface at time 0, ground aside."""
    points_m = np.ascontiguousarray(points_m)
    return np.min([_distances(tree.shapes, tree.nodes_m, points_m) for tree in world.trees], axis=0)


def surface_points_m(world: World, low_m: Floats, high_m: Floats) -> Floats:
    """The centres of the cells in a box that touch a surface.

    Cubes are halved only near a surface, so that a stray point far away costs next to nothing.
    """
    levels = max(math.ceil(math.log2((high_m - low_m).max() / CELL_M)), 1)
    cells = np.zeros((1, 3), np.int64)
    for level in reversed(range(levels)):
        side_m = CELL_M * 2**level
        cells = (2 * cells[:, None] + _CHILDREN).reshape(-1, 3)
        cells = cells[(low_m + cells * side_m < high_m).all(axis=1)]
        cells = cells[np.abs(distances_m(world, low_m + (cells + 0.5) * side_m)) <= side_m * math.sqrt(3) / 2]
        if len(cells) * (3 if level else 1) > MAX_SURFACE_CELLS:  # A surface would have four times as many.
            raise InputError(f"too much surface to train in. {TOO_LARGE}")
    return low_m + (cells + 0.5) * CELL_M


@kernel
def _distances(shapes: Floats2, nodes_m: Floats2, points_m: Floats2) -> Floats1:
    found_m, nearest_m = np.empty(len(points_m)), np.empty(3)
    for n in range(len(points_m)):
        found_m[n] = nearest_surface(shapes, nodes_m, points_m[n], nearest_m)
    return found_m
