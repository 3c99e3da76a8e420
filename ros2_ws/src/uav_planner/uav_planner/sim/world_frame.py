"""How a scan's own coordinates become metres with z up."""

import math
from typing import Annotated

import numpy as np
from pydantic import Field, field_validator
from scipy.spatial.transform import Rotation

from uav_planner.core.arrays import Floats
from uav_planner.core.documents import Number, Section, Vector

_AXES = {
    sign + name: float(f"{sign}1") * np.eye(3)[n] for n, name in enumerate("xyz") for sign in ("", "+", "-")
}


class ScanFrame(Section):
    """A mesh or a cloud is taken as metres with z up unless this says otherwise. A splat needs both."""

    scale: Annotated[Number, Field(ge=1e-6, le=1e6)] | None = None  # Metres to one unit of the file.
    up: Vector | None = None

    @field_validator("up", mode="before")
    @classmethod
    def _named_axis(cls, up: object) -> object:
        if not isinstance(up, str):
            return up
        if up.count(",") == 2:
            return up.split(",")
        if up.strip().lower() not in _AXES:
            raise ValueError("should be x, y, z, -x, -y, -z or three numbers")
        return _AXES[up.strip().lower()].tolist()

    @field_validator("up")
    @classmethod
    def _has_length(cls, up: Vector | None) -> Vector | None:
        if up is not None and not any(up):
            raise ValueError("should not be zero")
        return up

    def rotation(self) -> Floats:
        """The shortest turn that takes `up` to z; from -z, half a turn about x."""
        x, y, z = self.up or (0, 0, 1)
        across = math.hypot(x, y)
        axis = np.array([y / across, -x / across, 0] if across else [1, 0, 0])
        # Rounded, so that a quarter turn leaves points on a grid exactly on it.
        return Rotation.from_rotvec(axis * math.atan2(across, z)).as_matrix().round(15)
