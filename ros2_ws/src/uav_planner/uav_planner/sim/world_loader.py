"""A world from what the user gave: a file, or KIND:SEED."""

import re
from pathlib import Path

from uav_planner.core.errors import InputError
from uav_planner.sim.world import World
from uav_planner.sim.world_generators import GENERATORS
from uav_planner.sim.world_scans import COMPRESSED_SPLAT_SUFFIXES
from uav_planner.sim.world_yaml import GEOMETRY_SUFFIXES, read_geometry, read_yaml_world

YAML_SUFFIXES = (".yaml", ".yml", ".json")


def load_world(spec: str) -> World:
    path = Path(spec)
    if path.suffix.lower() in YAML_SUFFIXES:
        return read_yaml_world(path)
    if path.suffix.lower() in GEOMETRY_SUFFIXES + COMPRESSED_SPLAT_SUFFIXES:
        return World(path.name, read_geometry(path))
    kind, _, seed = spec.strip().lower().partition(":")
    if kind not in GENERATORS:
        raise InputError(
            f"{spec}: a world is a file ({', '.join(YAML_SUFFIXES + GEOMETRY_SUFFIXES)}),"
            f" or KIND:SEED with a KIND of {', '.join(GENERATORS)}"
        )
    if not re.fullmatch(r"[0-9]{1,19}", seed):
        raise InputError(f"{spec}: the seed should be a whole number of up to 19 digits, as in {kind}:1")
    return GENERATORS[kind](int(seed))
