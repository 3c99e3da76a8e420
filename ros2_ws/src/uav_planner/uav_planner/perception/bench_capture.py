"""Finding the airframe in depth images taken on the bench."""

import math
from collections.abc import Iterable

import numpy as np
from scipy import ndimage

from uav_planner.core.camera import Mount, cell_points_m
from uav_planner.core.config import Config
from uav_planner.core.errors import InputError
from uav_planner.core.messages import DepthFrame, Intrinsics
from uav_planner.perception.airframe_mask import Mask
from uav_planner.perception.depth_image import pool_depth

MIN_IMAGES = 30
MARGIN_CELLS = 3  # About 2 degrees, for flexing arms, blur and the shadow beside each part.
MAX_MASKED_SHARE = 1 / 3
MIN_DEPTH_SHARE = 0.1

_BEYOND_RADIUS_M = 0.05  # The airframe is what lies within this of the vehicle's sphere.
_CLEAR_M = 0.25  # And nothing else may lie within this.
_MIN_SIGHTINGS = 2
_STRAY_SHARE = 0.003


def find_airframe(images_m: Iterable[np.ndarray], config: Config) -> Mask:
    """The mask, with its margin. A capture that would give a wrong or useless one is refused."""
    own, near, rays = _sightings(images_m, config)
    square = np.ones((3, 3), bool)
    mask = ndimage.binary_fill_holes(ndimage.binary_dilation(own, square, iterations=MARGIN_CELLS))
    if (near & ~mask).mean() > _STRAY_SHARE:
        raise InputError(
            f"something that is not the airframe is within {config.vehicle.radius_m + _CLEAR_M:g} m of the "
            "vehicle's centre: face open room from the bench's edge, keep hands out of view, and capture "
            "again. If it is the airframe, correct vehicle.radius_m and camera.mount_position_m"
        )
    if mask.mean() > MAX_MASKED_SHARE:
        raise InputError(
            f"{mask.mean():.0%} of the picture would be masked, and the limit is {MAX_MASKED_SHARE:.0%}: "
            "uncover the lens, or mount the camera further forward"
        )
    off_axis_deg = np.degrees(np.arccos(rays[..., 0] / np.linalg.norm(rays, axis=-1)))[mask].min(initial=90)
    if off_axis_deg < (needed_deg := _way_ahead_deg(config)):
        raise InputError(
            f"the mask would come within {off_axis_deg:.0f} degrees of straight ahead, and the vehicle needs "
            f"{needed_deg:.0f} to see its way out of the start: mount the camera further forward, or raise "
            "safety.start_radius_m"
        )
    return mask


def _way_ahead_deg(config: Config) -> float:
    """Half the cone that the vehicle's body fills, at the rim of the space that is taken to be clear."""
    body_m = config.vehicle.radius_m + config.safety.margin_m + config.map.voxel_m
    return math.degrees(math.atan2(body_m, config.start_cylinder_m[0] - config.camera.mount_position_m[0]))


def _sightings(images_m: Iterable[np.ndarray], config: Config) -> tuple[Mask, Mask, np.ndarray]:
    """The cells that showed the airframe, those that showed anything near, and their rays in the body."""
    camera, mount, radius_m = config.camera, Mount(config.camera), config.vehicle.radius_m
    counts, shape, images = np.zeros(0), None, 0
    for image_m in images_m:
        if shape not in (None, image_m.shape):
            raise InputError("the depth images change size during the capture")
        height, width = shape = image_m.shape
        fx, fy = np.array([width, height]) / 2 / np.tan(np.radians(camera.field_of_view_deg) / 2)
        lens = Intrinsics(width, height, fx, fy, (width - 1) / 2, (height - 1) / 2)
        cells_m, pinhole = pool_depth(image_m, lens, camera)
        frame = DepthFrame(0, 0, mount.position_body_m, mount.body_from_optical, pinhole, cells_m)
        returns = np.flatnonzero(np.isfinite(cells_m))
        away_m = np.full(cells_m.shape, np.inf)
        away_m.flat[returns] = np.linalg.norm(cell_points_m(frame, returns), axis=1)
        away_m[np.abs(cells_m) <= camera.lens_range_m] = 0
        seen = np.stack([away_m < radius_m + _BEYOND_RADIUS_M, away_m < radius_m + _CLEAR_M, cells_m > 0])
        counts, images = counts + seen if images else seen.astype(int), images + 1
    if images < MIN_IMAGES:
        raise InputError(f"the capture has {images} depth images, and needs at least {MIN_IMAGES}")
    if counts[2].mean() < MIN_DEPTH_SHARE * images:
        raise InputError(
            "the capture shows almost no depth: uncover the lens, and face a lit, furnished room"
        )
    unit = DepthFrame(0, 0, np.zeros(3), mount.body_from_optical, pinhole, np.ones_like(cells_m))
    rays = cell_points_m(unit, np.arange(cells_m.size)).reshape(*cells_m.shape, 3)
    return counts[0] >= _MIN_SIGHTINGS, counts[1] >= _MIN_SIGHTINGS, rays
