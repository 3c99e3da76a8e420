"""Worlds for the sketch planner to learn in, and the true clearance in part of one."""

from typing import Any

import numpy as np

from uav_planner.core.arrays import Floats1, Floats2, OutBytes3
from uav_planner.core.config import Config
from uav_planner.core.jit import kernel
from uav_planner.core.voxels import distances_to
from uav_planner.planning.field import Field, fit_clearance_m
from uav_planner.sim import world_generators as generators
from uav_planner.sim.world import World
from uav_planner.sim.world_tree import nearest_surface

PATCH_M = (16.0, 14.0, 6.0)
_MARGIN_M = 1.0  # Obstacles this far outside the patch still cramp a path in it.
_SOLID_VOXELS = 0.55  # From a voxel's centre to a surface: enough that no thin pole falls between voxels.


def sketch_world(world_seed: int) -> World:
    """Rooms, clutter, gates, ladders or a forest, of random density."""
    rng = np.random.default_rng(world_seed)
    density = rng.uniform(0.05, 0.2)
    size: dict[str, Any] = {"length_m": 12.0, "width_m": 12.0}
    match world_seed % 8:
        case 0:
            door_m = rng.uniform(1.2, 2.0)
            return generators.rooms(
                world_seed, room_m=rng.uniform(4.5, 7), door_m=door_m, density_per_m2=density
            )
        case 1 | 2:
            return generators.clutter(world_seed, density_per_m2=density, **size)
        case 3 | 4 | 5:
            return generators.gates(world_seed, density_per_m2=0.6 * density, **size)
        case 6:
            return generators.ladders(world_seed, density_per_m2=density, **size)
        case _:
            return generators.forest(world_seed, density_per_m2=density, **size)


def true_field(world: World, config: Config, rng: np.random.Generator) -> Field:
    """The clearance from every true surface, in a random patch of the world's bounds, which is its fence."""
    assert world.bounds is not None
    low_m, high_m = np.array(world.bounds.min_m), np.array(world.bounds.max_m)
    size_m, voxel_m = np.minimum(high_m - low_m, PATCH_M), config.map.voxel_m
    low_m = low_m + rng.random(3) * (1, 1, 0) * (high_m - low_m - size_m)
    corner_m = low_m - _MARGIN_M
    solid = np.zeros(np.ceil((size_m + 2 * _MARGIN_M) / voxel_m).astype(int), np.uint8)
    solid[:, :, corner_m[2] + voxel_m * np.arange(solid.shape[2]) < voxel_m / 2] = 1  # The ground.
    for tree in world.trees:
        _fill(tree.shapes, tree.nodes_m, corner_m, voxel_m, solid)
    return Field(
        distances_to(solid), corner_m, voxel_m, np.array([low_m, low_m + size_m]), fit_clearance_m(config)
    )


@kernel
def _fill(shapes: Floats2, nodes_m: Floats2, corner_m: Floats1, voxel_m: float, solid: OutBytes3) -> None:
    centre_m, nearest_m = np.empty(3), np.empty(3)
    for x in range(solid.shape[0]):
        for y in range(solid.shape[1]):
            z = 0
            while z < solid.shape[2]:
                for axis, index in enumerate((x, y, z)):
                    centre_m[axis] = corner_m[axis] + (index + 0.5) * voxel_m
                spare = nearest_surface(shapes, nodes_m, centre_m, nearest_m) / voxel_m - _SOLID_VOXELS
                solid[x, y, z] |= spare <= 0
                z += int(min(max(spare, 1.0), 1e6))
