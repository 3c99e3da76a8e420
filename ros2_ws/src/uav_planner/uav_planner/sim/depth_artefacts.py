"""What spoils a real camera's picture: its own airframe, grass at the lens, and blank sky.

Each draws into a depth image in place. None is solid: the vehicle cannot collide with them.
"""

import math
from typing import NamedTuple

import numpy as np

from uav_planner.core.arrays import Floats, Singles2
from uav_planner.core.camera import Mount
from uav_planner.core.config import SimCameraConfig, SimConfig
from uav_planner.core.messages import Intrinsics
from uav_planner.sim import world_shapes as shapes
from uav_planner.sim.world import World
from uav_planner.sim.world_render import Renderer

_ALOFT_M = np.array([0.0, 0.0, 100.0])  # The airframe is drawn up here, away from the ground.
_DISC_THICKNESS_M = 0.004
_LEG_RADIUS_M = 0.008
_SHAKE_PX = 2
_BLADE_RAD, _BLUR_RAD = 0.5, 1.1  # Of each half turn: what a blade's smear matches on, and what it spoils.
_SMEAR_DEPTH_FACTORS = (0.7, 3.0)  # A smear looks different to each eye, so it is matched at a wrong depth.

_BLADES_PER_M2 = 300
_BLADE_RADIUS_M = 0.003
_TILES = 4  # One square metre of blades, repeated this often each way round the vehicle.
_SWAY_M, _SWAY_RAD_S = 0.015, 7.0
_UNMATCHED_WITHIN_M = 0.25  # Each eye sees different blades this near.
_MISMATCH_BLOCKS = (9, 16)

_PATCH_DEPTHS_M = (0.3, 5.0)
_PATCH_RADII = (0.005, 0.03)  # Of the image's width.
_PATCH_FRAMES = 3.0  # The mean of a geometric distribution, so a few last over ten.
_PATCH_AT_LENS_SHARE = 0.1


def _reading_m(depth_m: np.ndarray, model: SimCameraConfig) -> np.ndarray:
    return np.where(depth_m < model.min_range_m, -np.inf, depth_m)


class _Part(NamedTuple):
    """The pixels that show one part of the airframe."""

    rows: np.ndarray
    columns: np.ndarray
    depth_m: np.ndarray
    body_m: np.ndarray


class Airframe:
    """The two front propellers, whose tips reach the vehicle's radius, and the two front legs."""

    def __init__(self, sim: SimConfig, lens: Intrinsics, mount: Mount, random: np.random.Generator) -> None:
        self._model, self._lens, self._mount, self._random = sim.camera, lens, mount, random
        self._legs: list[_Part] = []
        self._discs: list[tuple[_Part, np.ndarray]] = []  # With each pixel's angle round the hub.
        radius_m, height_m = sim.camera.propeller_radius_m, sim.camera.propeller_height_m
        for side in (-1, 1):
            if radius_m:
                arm_m = (sim.radius_m - radius_m) / math.sqrt(2)
                hub_m = np.array([arm_m, side * arm_m, mount.position_body_m[2] + height_m])
                disc = self._part(shapes.cylinder(hub_m, radius_m, _DISC_THICKNESS_M))
                x_m, y_m, _ = (disc.body_m - hub_m).T
                self._discs.append((disc, np.arctan2(y_m, x_m)))
            if sim.camera.legs:
                hip_m, foot_m = sim.radius_m * np.array([[0.4, side * 0.3, -0.2], [0.9, side * 0.33, -0.2]])
                self._legs.append(self._part(shapes.rod(hip_m, foot_m, _LEG_RADIUS_M)))

    def draw(self, depth_m: Singles2) -> None:
        random = self._random
        for leg in self._legs:
            self._paint(depth_m, leg, np.ones(len(leg.rows), bool), leg.depth_m)
        for disc, angle_rad in self._discs:
            behind_rad = (angle_rad + random.uniform(0, math.pi)) % math.pi
            smear_m = disc.depth_m * random.uniform(*_SMEAR_DEPTH_FACTORS)
            self._paint(
                depth_m, disc, behind_rad < _BLUR_RAD, np.where(behind_rad < _BLADE_RAD, smear_m, np.nan)
            )

    def _paint(self, depth_m: Singles2, part: _Part, shown: np.ndarray, part_m: np.ndarray) -> None:
        down, right = self._random.integers(-_SHAKE_PX, _SHAKE_PX + 1, 2)
        rows = np.clip(part.rows[shown] + down, 0, self._lens.height - 1)
        columns = np.clip(part.columns[shown] + right, 0, self._lens.width - 1)
        depth_m[rows, columns] = _reading_m(part_m[shown], self._model)

    def _part(self, shape: Floats) -> _Part:
        lens, mount = self._lens, self._mount
        renderer = Renderer(World("airframe", shapes.placed(shape, _ALOFT_M)), lens, 1.0)
        inverse_depth = renderer.render(mount.position_body_m + _ALOFT_M, mount.body_from_optical, 0.0)
        rows, columns = np.nonzero(inverse_depth > 1)
        depth_m = 1 / inverse_depth[rows, columns]
        rays = np.column_stack(
            [(columns - lens.cx) / lens.fx, (rows - lens.cy) / lens.fy, np.ones(len(rows))]
        )
        body_m = mount.position_body_m + depth_m[:, None] * rays @ mount.body_from_optical.T
        return _Part(rows, columns, depth_m, body_m)


class Grass:
    """Swaying blades, fixed to the ground, drawn within about two metres of the lens."""

    def __init__(self, model: SimCameraConfig, lens: Intrinsics, random: np.random.Generator) -> None:
        self._model, self._random = model, random
        roots_m = random.random((_BLADES_PER_M2, 3)) * [1, 1, 0]
        spans_m = model.grass_height_m * random.uniform([-0.3, -0.3, 0.5], [0.3, 0.3, 1], roots_m.shape)
        tile = shapes.join(
            shapes.rod(root_m, root_m + span_m, _BLADE_RADIUS_M)
            for root_m, span_m in zip(roots_m, spans_m, strict=True)
        )
        lawn = shapes.join(shapes.placed(tile, (x, y, 0)) for x, y in np.ndindex(_TILES, _TILES))
        self._renderer = Renderer(World("grass", lawn), lens, _TILES)

    def draw(
        self, depth_m: Singles2, inverse_depth: Singles2, lens_m: Floats, rotation: Floats, time_s: float
    ) -> None:
        """`inverse_depth` is the true one of what lies behind the grass."""
        if lens_m[2] > self._model.grass_height_m + _TILES / 2:
            return
        middle_m = lens_m[:2] % 1 + (_TILES - 1) / 2 + _SWAY_M * math.sin(_SWAY_RAD_S * time_s)
        grass = self._renderer.render(np.append(middle_m, lens_m[2]), rotation, 0.0)
        rows, columns = np.nonzero(grass > np.maximum(1.01 * inverse_depth, 1 / _TILES))
        blade_m = 1 / grass[rows, columns]
        # Block by block, the nearest blades are matched truly, not at all, or to the wrong blade.
        false_m = self._random.uniform(*_PATCH_DEPTHS_M, _MISMATCH_BLOCKS)
        luck = self._random.random(_MISMATCH_BLOCKS)
        false_m[luck > 0.1] = np.nan
        block = rows * luck.shape[0] // depth_m.shape[0], columns * luck.shape[1] // depth_m.shape[1]
        spoilt = (blade_m < _UNMATCHED_WITHIN_M) & (luck[block] < 0.4)
        depth_m[rows, columns] = _reading_m(np.where(spoilt, false_m[block], blade_m), self._model)


class _Patch(NamedTuple):
    rows: np.ndarray
    columns: np.ndarray
    depth_m: float


class Sky:
    """NaN where there is nothing to match, with false near patches that come and go."""

    def __init__(self, model: SimCameraConfig, random: np.random.Generator) -> None:
        self._model, self._random = model, random
        self._patches: list[_Patch] = []

    def draw(self, depth_m: Singles2, inverse_depth: Singles2) -> None:
        model, random = self._model, self._random
        sky = inverse_depth <= 0
        if model.nan_for != "nothing":
            depth_m[sky if model.nan_for == "sky" else depth_m == np.inf] = np.nan
        self._patches = [patch for patch in self._patches if random.random() > 1 / _PATCH_FRAMES]
        self._patches += [
            self._patch() for _ in range(random.poisson(model.false_patches_per_s / model.rate_hz))
        ]
        for rows, columns, patch_m in self._patches:
            shown = sky[rows, columns]
            noise = model.noise_per_m * patch_m * random.standard_normal(np.count_nonzero(shown))
            depth_m[rows[shown], columns[shown]] = _reading_m(patch_m * (1 + noise), model)

    def _patch(self) -> _Patch:
        """An ellipse anywhere in the image. Only what falls on the sky shows."""
        model, random = self._model, self._random
        tall_px, wide_px = model.width * random.uniform(*_PATCH_RADII, 2)
        v, u = np.mgrid[-int(tall_px) : int(tall_px) + 1, -int(wide_px) : int(wide_px) + 1]
        inside = np.hypot(v / tall_px, u / wide_px) <= 1
        rows = np.clip(v[inside] + random.integers(model.height), 0, model.height - 1)
        columns = np.clip(u[inside] + random.integers(model.width), 0, model.width - 1)
        if random.random() < _PATCH_AT_LENS_SHARE:
            return _Patch(rows, columns, 0.0)
        return _Patch(rows, columns, math.exp(random.uniform(*np.log(_PATCH_DEPTHS_M))))
