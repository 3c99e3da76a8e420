"""A voxel grid of fixed size that follows the vehicle."""

import math

import numpy as np
from scipy import ndimage

from uav_planner.core.arrays import Bytes2, Floats, Singles2
from uav_planner.core.camera import Mount
from uav_planner.core.config import Config
from uav_planner.core.messages import DepthFrame, LocalMap
from uav_planner.core.voxels import FAR, rolled, update_distances
from uav_planner.perception import occupancy, sky

CLOUD_PERIOD_S = 0.5
SKY_ERODES_EVERY = 4  # Frames. So a cable that stereo matches only now and then is kept.
_ROLL_VOXELS = np.array([8, 8, 4])  # How far off centre the vehicle gets before the grid moves.


class RollingMap:
    def __init__(self, config: Config, epoch: int) -> None:
        self.epoch = epoch
        self._voxel_m = config.map.voxel_m
        self._camera, self._radius_m, mount = config.camera, config.vehicle.radius_m, Mount(config.camera)
        self._no_ceiling_below_m = config.safety.no_ceiling_below_m
        self._body_from_lens_m = -mount.position_body_m @ mount.body_from_optical
        self._full_life = math.ceil(config.map.cloud_window_s / CLOUD_PERIOD_S)
        shape = config.map.size_voxels
        self._half = np.array(shape) // 2
        self._origin_voxel = -self._half
        self._levels = np.zeros(shape, np.uint8)
        self._life = np.zeros(shape, np.uint8)  # Cloud periods until a voxel leaves the published cloud.
        self._in_slab = np.full(shape, FAR, np.uint8)
        self._distance = np.full(shape, FAR, np.uint8)
        self._changed = np.zeros(shape[0], np.uint8)
        self._hidden, self._inset = np.empty((0, 0), bool), np.empty((0, 0), np.uint8)
        self._sky_frames = 0

    def follow(self, position_m: Floats) -> None:
        """Keep the grid near centred. What falls off its edge becomes unknown."""
        offset = self._to_grid(position_m) - self._half
        due = np.abs(offset) > _ROLL_VOXELS
        if due.any():
            shift = 2 * np.round(offset / 2).astype(np.int64) * due
            self._origin_voxel = self._origin_voxel + shift
            self._levels = rolled(self._levels, shift, occupancy.UNKNOWN)
            self._life = rolled(self._life, shift, 0)
            self._changed[:] = 1

    def add(self, frame: DepthFrame, with_sky_m: Singles2 | None = None) -> None:
        """`with_sky_m` is the frame's cells again, with a depth for those that are open sky."""
        view = occupancy.View(
            self._to_grid(frame.camera_position_m),
            frame.odom_from_optical.copy(),
            frame.pinhole_px.copy(),
            self._voxel_m,
            self._camera.noise_per_m,
            self._camera.lens_range_m,
            self._camera.trusted_range_m,
            self._to_grid(frame.camera_position_m + frame.odom_from_optical @ self._body_from_lens_m),
            self._radius_m / self._voxel_m,
        )
        inset = self._inset_of(frame.depth_m == 0)
        if with_sky_m is not None:
            hopeful, windows = self._levels.copy(), occupancy.free_depths(with_sky_m, view)
            occupancy.mark_misses(windows, inset, view, hopeful, self._changed.copy())
        windows = occupancy.free_depths(frame.depth_m, view)
        occupancy.mark_misses(windows, inset, view, self._levels, self._changed)
        if with_sky_m is not None:
            self._spread_under_sky(hopeful)
        occupancy.mark_hits(frame.depth_m, view, self._levels, self._life, self._full_life, self._changed)

    def sweep(self, position_m: Floats) -> None:
        """Free the unknown voxels that lie wholly inside the body."""
        radius = self._radius_m / self._voxel_m - math.sqrt(3) / 2
        occupancy.assume_free(self._levels, self._to_grid(position_m), radius, radius, radius, True)

    def assume_cylinder_free(self, centre_m: Floats, radius_m: float, below_m: float, above_m: float) -> None:
        radius, below, above = (length / self._voxel_m for length in (radius_m, below_m, above_m))
        occupancy.assume_free(self._levels, self._to_grid(centre_m), radius, below, above, False)

    def snapshot(self, stamp_ns: int) -> LocalMap:
        update_distances(self._levels, occupancy.OCCUPIED_FROM, self._changed, self._in_slab, self._distance)
        self._changed[:] = 0
        cells = np.empty_like(self._levels)
        occupancy.pack(self._levels.ravel(), self._distance.ravel(), cells.ravel())
        return LocalMap(stamp_ns, self.epoch, self._voxel_m, self._origin_voxel, cells)

    def age_cloud(self, periods: int) -> Singles2:
        """Age the cloud, and return the centres of the occupied voxels that are still in it."""
        shown = np.flatnonzero(occupancy.age_cloud(self._levels.ravel(), self._life.ravel(), periods))
        voxels = np.column_stack(np.unravel_index(shown, self._levels.shape))
        return ((voxels + (self._origin_voxel + 0.5)) * self._voxel_m).astype(np.float32)

    def _inset_of(self, hidden: np.ndarray) -> Bytes2:
        if not np.array_equal(hidden, self._hidden):
            inset = ndimage.distance_transform_cdt(np.pad(~hidden, 1))[1:-1, 1:-1]
            self._hidden, self._inset = hidden, inset.clip(max=255).astype(np.uint8)
        return self._inset

    def _spread_under_sky(self, hopeful: np.ndarray) -> None:
        self._sky_frames += 1
        open_m = -math.inf if self._no_ceiling_below_m is None else self._no_ceiling_below_m
        sky.spread_free(
            hopeful,
            np.flatnonzero(hopeful != self._levels),
            open_m / self._voxel_m - self._origin_voxel[2],
            self._sky_frames % SKY_ERODES_EVERY == 0,
            self._levels,
            self._changed,
        )

    def _to_grid(self, position_m: Floats) -> Floats:
        return position_m / self._voxel_m - self._origin_voxel
