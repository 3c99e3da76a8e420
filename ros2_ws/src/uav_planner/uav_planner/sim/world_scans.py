"""Clouds, meshes and Gaussian splats. Their libraries are imported on use, since most flights need none."""

import codecs
import io
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from uav_planner.core.arrays import Floats
from uav_planner.core.documents import read_bytes
from uav_planner.core.errors import InputError
from uav_planner.sim.world_frame import ScanFrame
from uav_planner.sim.world_shapes import MAX_LENGTH_M, MAX_SHAPES, cubes, triangles

MESH_SUFFIXES = (".ply", ".obj", ".stl")
SCAN_SUFFIXES = (".pcd", *MESH_SUFFIXES)
COMPRESSED_SPLAT_SUFFIXES = (".splat", ".ksplat", ".spz", ".sog")
COMPRESSED_SPLAT = "a compressed Gaussian splat, which is not read: export it as an uncompressed PLY"
MAX_SCAN_BYTES = 200_000_000
MAX_SPLAT_BYTES = 2_000_000_000  # 8 million Gaussians with all their colours.

Parsed = TypeVar("Parsed")

_SAYS_ASCII = re.compile(rb"^(format|DATA) +ascii", re.MULTILINE)
_PLY_PROPERTY = re.compile(rb"^\s*property\s+\w+\s+(\w+)", re.MULTILINE)
_PLY_HEADER_BYTES = 65_536


def read_scan(path: Path, voxel_m: float, frame: ScanFrame) -> Floats:
    """A mesh's triangles; or as cubes, a cloud's points or what a splat's Gaussians fill."""
    if is_splat(path):
        coordinates_m = _read_splat(path, voxel_m, frame)
    else:
        coordinates_m = _read(path) @ (frame.rotation().T * (frame.scale or 1))
    if np.abs(coordinates_m).max() > MAX_LENGTH_M:
        raise InputError(f"{path}: at this scale it reaches past {MAX_LENGTH_M:,} m")
    table = triangles(coordinates_m) if coordinates_m.ndim == 3 else cubes(coordinates_m, voxel_m)
    if not len(table):
        raise InputError(f"{path}: none of its triangles has an area")
    if len(table) > MAX_SHAPES:
        raise InputError(f"{path}: past the limit of {MAX_SHAPES:,} shapes; give a larger voxel_m")
    return table


def read_mesh(path: Path) -> Floats:
    """The corners of a mesh's triangles, as (n, 3, 3)."""
    corners_m = _read(path)
    if corners_m.ndim != 3:
        raise InputError(f"{path}: a point cloud, not a mesh")
    return corners_m


def is_splat(path: Path) -> bool:
    """Whether it is a PLY of Gaussians. A compressed one is refused."""
    if path.suffix.lower() != ".ply":
        return False
    try:
        with path.open("rb") as file:
            properties = _PLY_PROPERTY.findall(file.read(_PLY_HEADER_BYTES).partition(b"end_header")[0])
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if b"packed_position" in properties:
        raise InputError(f"{path}: {COMPRESSED_SPLAT}")
    return b"scale_0" in properties


def _read_splat(path: Path, voxel_m: float, frame: ScanFrame) -> Floats:
    from uav_planner.sim.world_splats import solid_voxels_m

    if frame.scale is None or frame.up is None:
        raise InputError(
            f"{path}: a Gaussian splat has no scale or up axis of its own. State both in a world YAML, as in "
            f"`obstacles: [file: {{path: {path.name}, scale: 1.0, up: -y}}]`"
        )
    fields = _parsed(path, MAX_SPLAT_BYTES, _parse_vertex_fields)
    try:
        return solid_voxels_m(fields, frame.scale, frame.rotation(), voxel_m)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _parsed(path: Path, max_bytes: int, parse: Callable[[io.BytesIO], Parsed]) -> Parsed:
    content = read_bytes(path, max_bytes).removeprefix(codecs.BOM_UTF8)
    if _SAYS_ASCII.search(content, endpos=4096):  # The parsers trip on spare spaces and empty rows.
        content = b"".join(b" ".join(words) + b"\n" for row in io.BytesIO(content) if (words := row.split()))
    try:
        return parse(io.BytesIO(content))
    except ImportError:
        raise
    except Exception as error:  # The parsers meet a malformed file with whatever error comes first.
        cause = str(error).partition("\n")[0]
        raise InputError(f"{path}: not readable as {path.suffix.upper()[1:]}: {cause:.120}") from None


def _read(path: Path) -> Floats:
    """Points as (n, 3), or triangles as (n, 3, 3)."""
    kind = path.suffix.lower()[1:]
    parse = _parse_pcd if kind == "pcd" else lambda file: _parse_with_trimesh(file, kind)
    coordinates_m = _parsed(path, MAX_SCAN_BYTES, parse)
    if coordinates_m.ndim == 2:  # An organised cloud keeps the pixels that had no return.
        coordinates_m = coordinates_m[np.isfinite(coordinates_m).all(axis=1)]
    elif len(coordinates_m) > MAX_SHAPES:
        raise InputError(f"{path}: past the limit of {MAX_SHAPES:,} triangles")
    if not len(coordinates_m):
        raise InputError(f"{path}: holds no points or triangles")
    if not np.all(np.abs(coordinates_m) <= MAX_LENGTH_M):
        raise InputError(f"{path}: coordinates should be finite and within {MAX_LENGTH_M:,} m")
    return coordinates_m


def _parse_pcd(file: io.BytesIO) -> Floats:
    from pypcd4 import PointCloud

    cloud = PointCloud.from_fileobj(file)  # type: ignore[arg-type]
    _check_count("points", cloud.metadata.points, cloud.pc_data.size)
    return np.column_stack([cloud.pc_data[axis] for axis in "xyz"]).astype(float)


def _parse_vertex_fields(file: io.BytesIO) -> dict[str, np.ndarray]:
    from trimesh.exchange.ply import load_ply

    elements = load_ply(file, skip_materials=True)["metadata"]["_ply_raw"]
    _check_elements(elements)
    return {name: elements["vertex"]["data"][name] for name in elements["vertex"]["properties"]}


def _parse_with_trimesh(file: io.BytesIO, kind: str) -> Floats:
    import trimesh

    parts = trimesh.load_scene(file, file_type=kind, process=False, skip_materials=True).geometry.values()
    for part in parts:
        _check_elements(part.metadata.get("_ply_raw", {}))
    meshes = [part.triangles for part in parts if isinstance(part, trimesh.Trimesh) and len(part.faces)]
    return np.concatenate(meshes or [np.empty((0, 3)), *(part.vertices for part in parts)], dtype=float)


def _check_elements(elements: dict[str, Any]) -> None:
    for name, element in elements.items():
        rows = element.get("data", ())
        _check_count(
            name, element["length"], len(next(iter(rows.values())) if isinstance(rows, dict) else rows)
        )


def _check_count(name: str, stated: int, found: int) -> None:
    """Both libraries read a text file that was cut short as if it were whole."""
    if found != stated:
        raise ValueError(f"{name}: the header says {stated}, found {found}")
