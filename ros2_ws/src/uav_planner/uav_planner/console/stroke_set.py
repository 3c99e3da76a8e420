"""An operator's practice strokes on disk: a folder for each set, with the adapters fitted to it."""

import itertools
import os
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from uav_planner.console.commands import Points
from uav_planner.core.arrays import Floats
from uav_planner.core.documents import Number, Positive, Section, Vector, read_json, validate
from uav_planner.core.errors import InputError
from uav_planner.core.viewpoint import Viewpoint
from uav_planner.planning.sketch.gesture import WAYPOINTS

STROKES_FILE = "strokes.json"
MAX_STROKES = 200  # With the longest strokes, the file then stays under the limit for documents.

_Rotation = tuple[Vector, Vector, Vector]


class _View(Section):
    origin_m: Vector
    odom_from_sketch: _Rotation
    lens_m: Vector
    sketch_from_optical: _Rotation
    pinhole_uv: tuple[Positive, Positive, Number, Number]


class Entry(Section):
    turn: Annotated[int, Field(ge=0)]
    shape: str
    points_uv: Points  # As drawn, so that a later release can read them anew.
    path_m: Annotated[list[Vector], Field(min_length=WAYPOINTS, max_length=WAYPOINTS)]
    viewpoint: _View

    @classmethod
    def of(cls, turn: int, shape: str, points_uv: Floats, path_m: Floats, view: Viewpoint) -> "Entry":
        return cls(
            turn=turn,
            shape=shape,
            points_uv=points_uv.round(5).tolist(),
            path_m=path_m.round(4).tolist(),
            viewpoint=_View(**{name: value.tolist() for name, value in view._asdict().items()}),
        )

    @property
    def view(self) -> Viewpoint:
        return Viewpoint(**{name: np.array(value) for name, value in self.viewpoint})


class StrokeSet(Section):
    format: Literal[1]
    seed: Annotated[int, Field(ge=0)]  # With a turn, it gives that turn's path.
    strokes: Annotated[tuple[Entry, ...], Field(max_length=MAX_STROKES)]


def read_set(folder: Path) -> StrokeSet:
    return validate(StrokeSet, read_json(folder / STROKES_FILE), folder / STROKES_FILE)


def set_names(root: Path) -> list[str]:
    return sorted(file.parent.name for file in root.glob(f"*/{STROKES_FILE}"))


def save_set(root: Path, name: str, before: StrokeSet, after: StrokeSet) -> str:
    """Replace `before`, and return the name. A new set, or one changed by someone else, gets a new folder."""
    try:
        folder = root / name if name and _holds(root / name, before) else _new_folder(root)
        draft = folder / f".{STROKES_FILE}.{os.getpid()}"
        with draft.open("w") as file:
            file.write(after.model_dump_json())
            file.flush()
            os.fsync(file.fileno())  # A vehicle's computer is switched off by pulling the battery.
        draft.replace(folder / STROKES_FILE)
    except OSError as error:
        raise InputError(f"not saved: {error.filename or root}: {error.strerror}") from None
    return folder.name


def save_adapter(folder: Path, kind: str, content: bytes) -> Path:
    """Always as a new file: a configuration may name an earlier one."""
    paths = (folder / f"adapter-{kind}-{number}.safetensors" for number in itertools.count(1))
    path = next(path for path in paths if not path.exists())
    try:
        with path.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        raise InputError(f"not saved: {path}: {error.strerror}") from None
    return path


def _holds(folder: Path, strokes: StrokeSet) -> bool:
    try:
        return read_set(folder) == strokes
    except InputError:
        return False


def _new_folder(root: Path) -> Path:
    """Numbered, not dated: in the field the clock may never have been set."""
    folders = (root / f"set-{number:03}" for number in itertools.count(1))
    folder = next(folder for folder in folders if not folder.exists())
    folder.mkdir(parents=True)
    return folder
