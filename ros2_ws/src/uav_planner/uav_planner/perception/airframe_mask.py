"""The part of the picture that the vehicle's own propellers and legs hide, and its file."""

from pathlib import Path
from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from uav_planner.core.config import CameraConfig
from uav_planner.core.documents import Number, Section, read_mapping, validate
from uav_planner.core.errors import InputError

Mask = NDArray[np.bool_]  # A grid over the whole image, of any size. True is hidden.

MASKED, CLEAR = "#", "."
VIEW_TOLERANCE_DEG = 3.0

_Row = Annotated[str, Field(pattern=r"^[#.]+$", max_length=4096)]


class _MaskFile(Section):
    field_of_view_deg: tuple[Number, Number]
    rows: Annotated[list[_Row], Field(min_length=1, max_length=4096)]

    @model_validator(mode="after")
    def _is_a_grid(self) -> "_MaskFile":
        if len({len(row) for row in self.rows}) > 1:
            raise ValueError("the rows should all be of one length")
        return self


def read_mask(camera: CameraConfig) -> Mask:
    """The mask that `camera.airframe_mask` names. If it names none, nothing is hidden."""
    if not camera.airframe_mask:
        return np.zeros((1, 1), bool)
    path = Path(camera.airframe_mask).expanduser()
    document = validate(_MaskFile, read_mapping(path), path)
    if np.abs(np.subtract(document.field_of_view_deg, camera.field_of_view_deg)).max() > VIEW_TOLERANCE_DEG:
        raise InputError(
            f"{path}: made for a field of view of {list(document.field_of_view_deg)}, not "
            f"{list(camera.field_of_view_deg)}: make it again with `uav-planner mask`"
        )
    return np.array([list(row) for row in document.rows]) == MASKED


def mask_text(mask: Mask, camera: CameraConfig) -> str:
    """The file's content, which is also a picture."""
    header = [
        f"# Made by `uav-planner mask`. The camera's view, with {MASKED} where the airframe hides it.",
        f"field_of_view_deg: {list(camera.field_of_view_deg)}",
        "rows:",
    ]
    return "\n".join([*header, *(f'- "{row}"' for row in picture(mask)), ""])


def picture(mask: Mask) -> list[str]:
    return ["".join(row) for row in np.where(mask, MASKED, CLEAR)]


def resized(mask: Mask, shape: tuple[int, ...]) -> Mask:
    """The same mask on another grid. A cell is hidden if any part of it is."""
    for axis, size in enumerate(shape):
        edges = np.arange(size + 1) * mask.shape[axis]
        starts, lasts = edges[:-1] // size, (edges[1:] - 1) // size
        mask = np.logical_or.reduceat(mask, starts, axis) | mask.take(lasts, axis)
    return mask


def hidden_cells(mask: Mask, shape: tuple[int, ...]) -> np.ndarray:
    """As flat indices into a grid of that shape."""
    return np.flatnonzero(resized(mask, shape))
