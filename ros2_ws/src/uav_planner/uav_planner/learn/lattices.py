"""Lattices of clearance in training: stored at a byte a point, and read differentiably."""

import numpy as np
from torch import Tensor
from torch.nn import functional

from uav_planner.planning.window import LATTICE_RANGE_M, LATTICE_STEP_M

LATTICE_UNIT_M = (LATTICE_RANGE_M[1] - LATTICE_RANGE_M[0]) / 255


def packed_lattice(spare_m: np.ndarray) -> np.ndarray:
    return np.round((spare_m.clip(*LATTICE_RANGE_M) - LATTICE_RANGE_M[0]) / LATTICE_UNIT_M).astype(np.uint8)


def unpacked_lattice(packed: Tensor) -> Tensor:
    return packed.float() * LATTICE_UNIT_M + LATTICE_RANGE_M[0]


def clearance_on(lattice: Tensor, corner_m: tuple[float, float, float], points_m: Tensor) -> Tensor:
    """Trilinear values at (lattice, ..., xyz) points. For losses only: `grid_sample` does not export."""
    size_m = LATTICE_STEP_M * (points_m.new_tensor(lattice.shape[1:]) - 1)
    grid = (
        (2 * (points_m - points_m.new_tensor(corner_m)) / size_m - 1)
        .flip(-1)
        .reshape(len(lattice), 1, 1, -1, 3)
    )
    values = functional.grid_sample(lattice[:, None], grid, padding_mode="border", align_corners=True)
    return values.view(points_m.shape[:-1])
