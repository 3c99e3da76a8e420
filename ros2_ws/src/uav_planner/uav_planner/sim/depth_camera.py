"""A stereo depth camera, modelled on the ZED Mini, fixed to the vehicle's body."""

import math
from collections.abc import Iterator

import numpy as np

from uav_planner.core.arrays import Floats, Ints1, OutSingles2, Singles1, Singles2
from uav_planner.core.camera import Mount
from uav_planner.core.config import Config
from uav_planner.core.jit import kernel
from uav_planner.core.messages import Intrinsics
from uav_planner.sim.depth_artefacts import Airframe, Grass, Sky
from uav_planner.sim.world import World
from uav_planner.sim.world_render import Renderer
from uav_planner.sim.world_shapes import BLANK, box

EDGE_PX = 3  # Stereo matches a textureless surface this far in from its outline.

BENCH_IMAGES = 90

_IN_FRONT = 1.1  # A neighbour this many times nearer hides the surface, and is no edge of it.
_NOISE_POOL = 1 << 20  # Drawing each frame's noise afresh would cost more than rendering it.
_NOISE_STREAM = 0xCA3E7A  # Keeps these draws apart from others made from the same seed.


class DepthCamera:
    def __init__(self, config: Config, world: World) -> None:
        self._model = model = config.sim.camera
        focal_px = model.width / 2 / math.tan(math.radians(model.horizontal_fov_deg) / 2)
        self.intrinsics = Intrinsics(
            model.width, model.height, focal_px, focal_px, (model.width - 1) / 2, (model.height - 1) / 2
        )
        true_rpy_deg = tuple(np.add(config.camera.mount_rpy_deg, model.mount_error_rpy_deg))
        self._mount = Mount(config.camera.model_copy(update={"mount_rpy_deg": true_rpy_deg}))
        self._renderer = Renderer(world, self.intrinsics, model.max_range_m)
        self._any_textureless = bool(world.shapes[:, BLANK].any())
        self._random = np.random.default_rng([config.seed, _NOISE_STREAM])
        self._noise_per_m = self._random.standard_normal(_NOISE_POOL, np.float32)
        self._noise_per_m *= model.noise_per_m
        self._noise_per_m[self._random.random(_NOISE_POOL, np.float32) < model.hole_share] = np.nan
        lens, random = self.intrinsics, np.random.default_rng([config.seed, _NOISE_STREAM, 1])
        self._sky = Sky(model, random) if model.nan_for != "nothing" or model.false_patches_per_s else None
        self._grass = Grass(model, lens, random) if model.grass_height_m else None
        self._airframe = Airframe(config.sim, lens, self._mount, random)

    def capture(self, position_m: Floats, orientation_wxyz: Floats, time_s: float) -> Singles2:
        """Depth along the optical axis, from the body's true pose.

        As REP 118 has it: NaN is no measurement, +inf is beyond range and -inf is too near.
        """
        model = self._model
        lens_m, rotation = self._mount.camera_pose(position_m, orientation_wxyz)
        inverse_depth = self._renderer.render(lens_m, rotation, time_s)
        depth_m = np.empty_like(inverse_depth)
        row_starts = self._random.integers(_NOISE_POOL - model.width, size=model.height)
        _measure(inverse_depth, self._noise_per_m, row_starts, model.min_range_m, model.max_range_m, depth_m)
        if self._any_textureless:
            _erase_textureless(inverse_depth, self._renderer.blank_ids(), depth_m)
        if self._sky:
            self._sky.draw(depth_m, inverse_depth)
        if self._grass:
            self._grass.draw(depth_m, inverse_depth, lens_m, rotation, time_s)
        self._airframe.draw(depth_m)
        return depth_m


def bench_images_m(config: Config) -> Iterator[Singles2]:
    """A capture from the edge of a bench, indoors, facing a wall."""
    indoors = config.overlaid({"sim": {"camera": {"grass_height_m": 0}}})
    camera = DepthCamera(indoors, World("workshop", box((3, 0, 3), (0.2, 20, 6))))
    for _ in range(BENCH_IMAGES):
        yield camera.capture(np.array([0.0, 0.0, 1.0]), np.array([1.0, 0.0, 0.0, 0.0]), 0.0)


@kernel
def _measure(
    inverse_depth: Singles2,
    noise_per_m: Singles1,
    row_starts: Ints1,
    min_range_m: float,
    max_range_m: float,
    depth_m: OutSingles2,
) -> None:
    near_m, far_m, infinity = np.float32(min_range_m), np.float32(max_range_m), np.float32(np.inf)
    for v in range(depth_m.shape[0]):
        row_noise = noise_per_m[row_starts[v] :]
        for u in range(depth_m.shape[1]):
            true_m, noise = np.float32(1) / inverse_depth[v, u], row_noise[u]
            measured_m = true_m + noise * true_m * true_m
            reading_m = -infinity if measured_m < near_m else measured_m
            reading_m = infinity if (true_m < 0) | (true_m > far_m) | (measured_m > far_m) else reading_m
            depth_m[v, u] = noise if math.isnan(noise) else reading_m


@kernel
def _erase_textureless(inverse_depth: Singles2, blank_ids: Singles2, depth_m: OutSingles2) -> None:
    height, width = depth_m.shape
    for v in range(height):
        above, below = max(v - EDGE_PX, 0), min(v + EDGE_PX, height - 1)
        for u in range(width):
            if blank_ids[v, u] == 0 or depth_m[v, u] == np.inf:
                continue
            edge = False
            for near in ((above, u), (below, u), (v, max(u - EDGE_PX, 0)), (v, min(u + EDGE_PX, width - 1))):
                edge |= (
                    blank_ids[near] != blank_ids[v, u]
                    and inverse_depth[near] < _IN_FRONT * inverse_depth[v, u]
                )
            if not edge:
                depth_m[v, u] = np.nan
