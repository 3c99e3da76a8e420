"""The scenes in a user's folder, each read, checked and made ready to fly in."""

from pathlib import Path
from typing import NamedTuple

from uav_planner.core.arrays import Floats
from uav_planner.core.documents import MAX_DOCUMENT_BYTES, read_bytes, read_mapping
from uav_planner.core.errors import InputError
from uav_planner.learn.site_floor import grounded
from uav_planner.learn.site_parts import Part, divide
from uav_planner.sim.world import World
from uav_planner.sim.world_frame import ScanFrame
from uav_planner.sim.world_loader import YAML_SUFFIXES, load_world
from uav_planner.sim.world_scans import COMPRESSED_SPLAT_SUFFIXES, SCAN_SUFFIXES, is_splat
from uav_planner.sim.world_shapes import KIND, TRIANGLE
from uav_planner.sim.world_yaml import GEOMETRY_SUFFIXES, placed_files, read_geometry

MAX_SCENES = 200


class Scene(NamedTuple):
    name: str
    kind: str
    size_m: Floats
    floor_m: float | None
    shapes: Floats
    training: Part
    held_out: Part

    def description(self) -> str:
        floor = "no level floor found" if self.floor_m is None else f"floor at z = {self.floor_m:.2f} m"
        length_m, width_m, height_m = self.size_m
        text = (
            f"{self.name}: {self.kind}, {length_m:.1f} x {width_m:.1f} m and {height_m:.1f} m high, {floor}; "
        )
        text += (
            f"{self.training.volume_m3:.0f} m³ free to train in, {self.held_out.volume_m3:.0f} m³ held out"
        )
        is_doubtful = height_m > width_m or (self.kind == "splat" and self.floor_m is None)
        return text + (". Is its up axis right?" if is_doubtful else "")


def find_scenes(folder: Path) -> tuple[list[Path], list[Path]]:
    """The scene files in and under a folder, and the other files. A world YAML stands for those it places."""
    if not folder.exists():
        raise InputError(f"--scenes: {folder}: no such folder")
    files = [folder] if folder.is_file() else _visible_files(folder)
    worlds = [path for path in files if _is_world_file(path)]
    placed = {path.resolve() for world in worlds for path in placed_files(world)}
    files = [path for path in files if path.resolve() not in placed]
    suffixes = GEOMETRY_SUFFIXES + COMPRESSED_SPLAT_SUFFIXES  # The last are refused by name, not passed over.
    scenes = [path for path in files if path in worlds or path.suffix.lower() in suffixes]
    if not scenes:
        raise InputError(
            f"--scenes: {folder} holds no scene: none of {', '.join(GEOMETRY_SUFFIXES)} or a world YAML"
        )
    if len(scenes) > MAX_SCENES:
        raise InputError(f"--scenes: {folder} holds {len(scenes)} scenes, past the limit of {MAX_SCENES}")
    return scenes, [path for path in files if path not in scenes]


def read_scene(path: Path, name: str, splat_frame: ScanFrame, fit_m: float) -> Scene:
    """`splat_frame` serves a splat that no world YAML places."""
    if is_splat(path):
        if splat_frame.scale is None or splat_frame.up is None:
            raise InputError(
                f"{path}: a Gaussian splat has no scale or up axis of its own. State both, as in "
                "`--splat-scale 1.0 --splat-up=-y`, or place it in a world YAML in the same folder"
            )
        world, kind = World(name, read_geometry(path, frame=splat_frame)), "splat"
    else:
        world, kind = load_world(str(path)), "world file"
        if path.suffix.lower() in SCAN_SUFFIXES:
            kind = "mesh" if world.shapes[0, KIND] == TRIANGLE else "cloud"
    try:
        scene = grounded(world)
        parts = divide(scene, fit_m)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return Scene(name, kind, scene.size_m, scene.floor_m, scene.world.shapes, *parts)


def _visible_files(folder: Path) -> list[Path]:
    """Hidden ones are left out: macOS keeps a `._scan.ply` beside each `scan.ply`."""
    paths = sorted(path for path in folder.rglob("*") if not path.is_dir())
    return [
        path for path in paths if not any(part.startswith(".") for part in path.relative_to(folder).parts)
    ]


def _is_world_file(path: Path) -> bool:
    """Scanning tools leave YAML and JSON of their own. A broken one is an error only if meant as a world."""
    if (
        path.suffix.lower() not in YAML_SUFFIXES
        or not path.is_file()
        or path.stat().st_size > MAX_DOCUMENT_BYTES
    ):
        return False
    try:
        return "obstacles" in read_mapping(path)
    except InputError:
        return b"obstacles" in read_bytes(path, MAX_DOCUMENT_BYTES).lower()
