"""World files in YAML: bounds, primitives, and other files placed among them."""

import math
from pathlib import Path
from typing import Annotated

from pydantic import Field, model_validator

from uav_planner.core.arrays import Floats
from uav_planner.core.config import Geofence
from uav_planner.core.documents import Number, Positive, Section, read_mapping, validate
from uav_planner.core.errors import InputError
from uav_planner.core.frames import yaw_matrix
from uav_planner.sim import world_shapes as shapes
from uav_planner.sim.world import World
from uav_planner.sim.world_frame import ScanFrame
from uav_planner.sim.world_scans import COMPRESSED_SPLAT, COMPRESSED_SPLAT_SUFFIXES, SCAN_SUFFIXES, read_scan
from uav_planner.sim.world_sdf import SDF_SUFFIXES, read_sdf
from uav_planner.sim.world_shapes import MAX_LENGTH_M, MAX_SHAPES

GEOMETRY_SUFFIXES = SDF_SUFFIXES + SCAN_SUFFIXES
DEFAULT_VOXEL_M = 0.1

_UNSTATED = ScanFrame()
_Coordinate = Annotated[Number, Field(ge=-MAX_LENGTH_M, le=MAX_LENGTH_M)]
_Length = Annotated[Positive, Field(le=MAX_LENGTH_M)]
_Vector = tuple[_Coordinate, _Coordinate, _Coordinate]


class _Cylinder(Section):
    center: _Vector
    radius: _Length
    height: _Length


class _Box(Section):
    center: _Vector
    size: tuple[_Length, _Length, _Length]
    yaw_deg: Number = 0.0


class _Sphere(Section):
    center: _Vector
    radius: _Length


class _File(ScanFrame):
    path: Annotated[str, Field(pattern=r"^[^\x00]+$")]
    offset: _Vector = (0.0, 0.0, 0.0)
    voxel_m: Annotated[Number, Field(ge=0.005, le=10)] = DEFAULT_VOXEL_M


class _Obstacle(Section):
    cylinder: _Cylinder | None = None
    box: _Box | None = None
    sphere: _Sphere | None = None
    file: _File | None = None
    textureless: bool = False
    velocity: _Vector = (0.0, 0.0, 0.0)

    @model_validator(mode="after")
    def _is_one_shape(self) -> "_Obstacle":
        if sum(shape is not None for shape in (self.cylinder, self.box, self.sphere, self.file)) != 1:
            raise ValueError("should have exactly one of cylinder, box, sphere and file")
        return self


class _Bounds(Section):
    min: _Vector
    max: _Vector


class _WorldFile(Section):
    bounds: _Bounds | None = None
    obstacles: list[_Obstacle] | None = None


def read_yaml_world(path: Path) -> World:
    document = _read_document(path)
    fence = None
    if document.bounds:
        corners = {"min_m": document.bounds.min, "max_m": document.bounds.max}
        fence = validate(Geofence, corners, f"{path}: bounds")
    tables, count = [], 0
    for index, obstacle in enumerate(document.obstacles or []):
        try:
            table = _shapes_of(obstacle, path.parent)
        except InputError as error:
            raise InputError(f"{path}: obstacles[{index}].file.path: {error}") from None
        table[:, shapes.BLANK] = index + 1 if obstacle.textureless else 0
        shapes.velocities_m_s(table)[:] = obstacle.velocity
        tables.append(table)
        if (count := count + len(table)) > MAX_SHAPES:
            raise InputError(f"{path}: obstacles[{index}]: past the limit of {MAX_SHAPES:,} shapes")
    return World(path.name, shapes.join(tables), fence)


def placed_files(path: Path) -> list[Path]:
    """The other files that a world file names."""
    return [path.parent / each.file.path for each in _read_document(path).obstacles or [] if each.file]


def read_geometry(path: Path, voxel_m: float = DEFAULT_VOXEL_M, frame: ScanFrame = _UNSTATED) -> Floats:
    """The shapes in a file that holds obstacles alone."""
    if path.suffix.lower() in SDF_SUFFIXES:
        if frame.scale or frame.up:
            raise InputError(f"{path}: SDF is in metres with z up, and takes no scale or up")
        return read_sdf(path)
    if path.suffix.lower() in SCAN_SUFFIXES:
        return read_scan(path, voxel_m, frame)
    if path.suffix.lower() in COMPRESSED_SPLAT_SUFFIXES:
        raise InputError(f"{path}: {COMPRESSED_SPLAT}")
    raise InputError(f"{path}: should be one of {', '.join(GEOMETRY_SUFFIXES)}")


def _read_document(path: Path) -> _WorldFile:
    content = read_mapping(path)
    if not content:
        raise InputError(f"{path}: empty; a world has 'bounds', 'obstacles' or both")
    return validate(_WorldFile, content, path)


def _shapes_of(obstacle: _Obstacle, folder: Path) -> Floats:
    if cylinder := obstacle.cylinder:
        return shapes.cylinder(cylinder.center, cylinder.radius, cylinder.height)
    if box := obstacle.box:
        return shapes.box(box.center, box.size, yaw_matrix(math.radians(box.yaw_deg)))
    if sphere := obstacle.sphere:
        return shapes.sphere(sphere.center, sphere.radius)
    assert obstacle.file
    table = read_geometry(folder / obstacle.file.path, obstacle.file.voxel_m, obstacle.file)
    shapes.centres_m(table)[:] += obstacle.file.offset
    return table
