"""A user's site as a source of flights and worlds. Its scenes stay on disk, so it is cheap to pickle."""

import copy
import hashlib
import math
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from uav_planner.core.arrays import Floats
from uav_planner.core.config import Config, Geofence
from uav_planner.learn.site_parts import Part
from uav_planner.learn.site_scenes import Scene
from uav_planner.learn.worlds import scenario_in
from uav_planner.sim.scenario import Scenario
from uav_planner.sim.world import World

_START_YAW_RAD = 0.5  # The spread of the first heading, about the way to the goal.


class Region(NamedTuple):
    """The same part, training or held out, of every scene."""

    files: tuple[Path, ...]  # Of each scene's shapes.
    parts: tuple[Part, ...]

    def scenario(self, config: Config, world_seed: int) -> Scenario:
        rng = np.random.default_rng((world_seed, 4))
        world, part = self._draw(rng)
        world.bounds, (world.start_m, world.goal_m) = _fence(part.fence_m), part.trip(rng)
        east_m, north_m, _ = world.goal_m - world.start_m
        world.start_yaw_rad = math.atan2(north_m, east_m) + rng.normal(0, _START_YAW_RAD)
        return scenario_in(world, config, world_seed, rng)

    def sketch_world(self, world_seed: int) -> World:
        rng = np.random.default_rng((world_seed, 5))
        world, part = self._draw(rng)
        world.bounds = _fence(rng.choice(part.patches_m))
        return world

    def _draw(self, rng: np.random.Generator) -> tuple[World, Part]:
        index = rng.integers(len(self.files))
        return copy.copy(_stored_world(self.files[index])), self.parts[index]


class Site(NamedTuple):
    training: Region
    held_out: Region
    sha256: dict[str, str]  # Of each scene as it is flown, by name.


def site_of(scenes: Sequence[Scene], folder: Path) -> Site:
    """It can be flown once `store` has put the scenes in `folder`."""
    digests = {scene.name: _digest(scene) for scene in scenes}
    files = tuple(folder / f"{digests[scene.name][:16]}.npy" for scene in scenes)
    training, held_out = zip(*((scene.training, scene.held_out) for scene in scenes), strict=True)
    return Site(Region(files, training), Region(files, held_out), digests)


def store(site: Site, scenes: Sequence[Scene]) -> None:
    for file, scene in zip(site.training.files, scenes, strict=True):
        file.parent.mkdir(exist_ok=True)
        np.save(file, scene.shapes)


def _digest(scene: Scene) -> str:
    arrays = (scene.shapes, scene.training.fence_m, scene.held_out.fence_m)
    return hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()


@cache
def _stored_world(file: Path) -> World:
    return World(file.stem, np.load(file))


def _fence(box_m: Floats) -> Geofence:
    return Geofence(min_m=box_m[0].tolist(), max_m=box_m[1].tolist())
