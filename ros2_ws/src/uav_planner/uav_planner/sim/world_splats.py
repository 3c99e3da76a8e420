"""Gaussian splats as voxels: each Gaussian is an ellipsoid, and a voxel is solid where enough light stops."""

import math
from collections.abc import Mapping

import numpy as np
from scipy.spatial.transform import Rotation
from scipy.special import expit

from uav_planner.core.arrays import Floats, Floats1, Floats2, Floats3
from uav_planner.core.errors import InputError
from uav_planner.core.jit import kernel

SIGMAS = 2.0  # An ellipsoid's semi-axes.
FAINTEST_OPACITY = 0.1  # Training leaves a haze of fainter ones, which would add up to walls.
SOLID_OPACITY = 0.5  # Of all the ellipsoids in a voxel together.
BACKGROUND_SIGMA_M = 1.5  # One that is wider than this both ways paints the sky or the distance.
BACKGROUND_REACH_M = 2000.0  # So does one that reaches this far from the scene's middle.
SMALLEST_SCENE_M = 1.0
MAX_VOXELS = 10_000_000
MAX_VOXEL_VISITS = 500_000_000

# Half a voxel's diagonal, in voxels. Widened by it, no ellipsoid is thin enough to slip between centres.
_BLUR = math.sqrt(3) / 2
# Voxels along each axis that a key tells apart: twice the reach, at 5 mm. Prime, so that keys hash evenly.
_SPAN = 900_001
_CHUNK = 100_000


def solid_voxels_m(
    fields: Mapping[str, np.ndarray], scale_m: float, rotation: Floats, voxel_m: float
) -> Floats:
    """The centres of the solid voxels, from the vertex fields of a 3D Gaussian Splatting PLY."""
    centres_m, sigmas_m, turns_xyzw, opacity = _gaussians(fields, scale_m)
    centres_m = centres_m @ rotation.T
    low_m, middle_m, high_m = np.percentile(centres_m, [1, 50, 99], axis=0)
    reach_m = np.linalg.norm(centres_m - middle_m, axis=1) + SIGMAS * sigmas_m.max(axis=1)
    near = np.flatnonzero(
        (np.median(sigmas_m, axis=1) <= BACKGROUND_SIGMA_M) & (reach_m < BACKGROUND_REACH_M)
    )
    size_m = (high_m - low_m).max() + 2 * SIGMAS * np.median(sigmas_m.max(axis=1))
    at_scale = f"at {scale_m:g} m to its unit the splat is {size_m:.3g} m across"
    if size_m < SMALLEST_SCENE_M:
        raise InputError(f"{at_scale}: its scale is too small")
    if len(near) < len(opacity) / 2:
        raise InputError(
            f"{at_scale}, and most Gaussians are too wide or far to be real: its scale is too large"
        )

    too_many = (
        f"{at_scale} and fills too many voxels of {voxel_m:g} m: check its scale, or give a larger voxel_m"
    )
    semi_axes = np.hypot(SIGMAS * sigmas_m[near] / voxel_m, _BLUR)
    if 4 / 3 * math.pi * semi_axes.prod(axis=1).sum() > MAX_VOXEL_VISITS:
        raise InputError(too_many)
    factors = np.empty((len(near), 3, 3))
    for first in range(0, len(near), _CHUNK):
        rows = slice(first, first + _CHUNK)
        axes = rotation @ Rotation.from_quat(turns_xyzw[near[rows]]).as_matrix() * semi_axes[rows, None]
        factors[rows] = np.linalg.cholesky(axes @ axes.swapaxes(1, 2))
    first_voxel = np.round(middle_m / voxel_m) - _SPAN // 2
    keys, finished = _solid_keys(centres_m[near] / voxel_m - 0.5 - first_voxel, factors, opacity[near])
    if not finished:
        raise InputError(too_many)
    if not len(keys):
        raise InputError(f"nowhere do its Gaussians add up to an opacity of {SOLID_OPACITY:g}")
    return (np.column_stack(np.unravel_index(keys, (_SPAN,) * 3)) + first_voxel + 0.5) * voxel_m


def _gaussians(fields: Mapping[str, np.ndarray], scale_m: float) -> tuple[Floats, Floats, Floats, Floats]:
    """Those that can be seen. The file holds log sigmas, the opacity's logit and a wxyz of any length."""

    def columns(*names: str) -> Floats:
        if missing := [name for name in names if name not in fields]:
            raise InputError(f"a Gaussian splat with no {missing[0]} property")
        return np.column_stack([fields[name] for name in names]).astype(float)

    centres_m, opacity = columns("x", "y", "z") * scale_m, expit(columns("opacity")[:, 0])
    turns_xyzw = columns("rot_1", "rot_2", "rot_3", "rot_0")
    sigmas_m = np.zeros_like(centres_m)
    names = ("scale_0", "scale_1", "scale_2")[: 3 if "scale_2" in fields else 2]  # 2D Gaussians are flat.
    sigmas_m[:, : len(names)] = np.exp(np.minimum(columns(*names), 50)) * scale_m
    finite = np.isfinite(centres_m.sum(axis=1) + sigmas_m.sum(axis=1) + turns_xyzw.sum(axis=1))
    seen = finite & turns_xyzw.any(axis=1) & (opacity >= FAINTEST_OPACITY)
    if not seen.any():
        raise InputError(f"none of its Gaussians has an opacity of {FAINTEST_OPACITY:g} or more")
    return centres_m[seen], sigmas_m[seen], turns_xyzw[seen], opacity[seen]


@kernel
def _solid_keys(centres: Floats2, factors: Floats3, opacity: Floats1) -> tuple[np.ndarray, bool]:
    """An ellipsoid is centre + factor @ u for |u| <= 1, in voxels.

    The factor is lower triangular, so x fixes the range of y, and both fix that of z: no voxel outside is
    visited, however long and slanted the ellipsoid. A table holds them, as a grid round the strays is vast.
    """
    passing = {0: 1.0}  # The share of light that gets through each voxel.
    for n in range(len(centres)):
        x, factor = centres[n, 0], factors[n]
        for i in range(math.ceil(x - factor[0, 0]), math.floor(x + factor[0, 0]) + 1):
            u = (i - x) / factor[0, 0]
            y, half_y = centres[n, 1] + factor[1, 0] * u, factor[1, 1] * math.sqrt(max(1 - u * u, 0.0))
            for j in range(math.ceil(y - half_y), math.floor(y + half_y) + 1):
                v = (j - y) / factor[1, 1]
                z = centres[n, 2] + factor[2, 0] * u + factor[2, 1] * v
                half_z = factor[2, 2] * math.sqrt(max(1 - u * u - v * v, 0.0))
                for k in range(math.ceil(z - half_z), math.floor(z + half_z) + 1):
                    key = (i * _SPAN + j) * _SPAN + k
                    passing[key] = passing.get(key, 1.0) * (1 - opacity[n])
            if len(passing) > MAX_VOXELS:
                return np.empty(0, np.int64), False
    return np.array([key for key, share in passing.items() if share <= 1 - SOLID_OPACITY]), True
