"""The frame in which a stroke is read, and how the image maps into it.

The sketch frame has its origin at the vehicle's centre when the image was taken, x along the camera's
heading, and z straight up. Directions in it do not depend on the lens, the mount or the vehicle's tilt.
"""

import math
from typing import NamedTuple

import numpy as np

from uav_planner.core.arrays import Floats
from uav_planner.core.camera import Mount
from uav_planner.core.config import CameraConfig
from uav_planner.core.frames import yaw_matrix
from uav_planner.core.messages import DepthFrame

_NEAR_M = 0.05


class Viewpoint(NamedTuple):
    origin_m: Floats  # In odom.
    odom_from_sketch: Floats
    lens_m: Floats  # In the sketch frame.
    sketch_from_optical: Floats
    pinhole_uv: Floats  # fx, fy, cx, cy, in shares of the image's width and height.

    @classmethod
    def of_frame(cls, frame: DepthFrame, camera: CameraConfig) -> "Viewpoint":
        size_px = np.tile(frame.depth_m.shape[::-1], 2)
        pinhole_uv = (frame.pinhole_px + np.array([0, 0, 0.5, 0.5])) / size_px
        return cls._of_camera(Mount(camera), frame.camera_position_m, frame.odom_from_optical, pinhole_uv)

    @classmethod
    def hovering(cls, camera: CameraConfig) -> "Viewpoint":
        """Of a level vehicle at the origin of odom that faces +x."""
        mount, focal_uv = Mount(camera), 0.5 / np.tan(np.radians(camera.field_of_view_deg) / 2)
        return cls._of_camera(
            mount, mount.position_body_m, mount.body_from_optical, np.r_[focal_uv, 0.5, 0.5]
        )

    @classmethod
    def _of_camera(
        cls, mount: Mount, lens_m: Floats, odom_from_optical: Floats, pinhole_uv: Floats
    ) -> "Viewpoint":
        offset_m = odom_from_optical @ (mount.position_body_m @ mount.body_from_optical)
        level = yaw_matrix(math.atan2(odom_from_optical[1, 2], odom_from_optical[0, 2]))
        return cls(lens_m - offset_m, level, offset_m @ level, level.T @ odom_from_optical, pinhole_uv)

    def to_odom(self, points_m: Floats) -> Floats:
        return self.origin_m + points_m @ self.odom_from_sketch.T

    def from_odom(self, points_m: Floats) -> Floats:
        return (points_m - self.origin_m) @ self.odom_from_sketch

    def rays(self, points_uv: Floats) -> Floats:
        """Sketch-frame directions through image points, each one metre deep."""
        slopes = (points_uv - self.pinhole_uv[2:]) / self.pinhole_uv[:2]
        return slopes @ self.sketch_from_optical[:, :2].T + self.sketch_from_optical[:, 2]

    def image_of(self, points_m: Floats) -> Floats:
        """Where sketch-frame points appear. Those beside or behind the lens go far off, on their own side."""
        optical_m = (points_m - self.lens_m) @ self.sketch_from_optical
        slopes = optical_m[..., :2] / np.maximum(optical_m[..., 2:], _NEAR_M)
        return self.pinhole_uv[2:] + self.pinhole_uv[:2] * slopes


def bearings(points_m: Floats) -> Floats:
    """Azimuth (left of x) and elevation, in radians, along the last axis."""
    x, y, z = np.moveaxis(points_m, -1, 0)
    return np.stack([np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))], axis=-1)


def directions(bearings_rad: Floats) -> Floats:
    azimuth, elevation = np.moveaxis(bearings_rad, -1, 0)
    level = np.cos(elevation)
    return np.stack([level * np.cos(azimuth), level * np.sin(azimuth), np.sin(elevation)], axis=-1)


def projection(path_m: Floats) -> Floats:
    """A sketch-frame path that begins at the origin, as the bearing of each point from there.

    Unlike a pinhole's image this exists beside and behind the lens. Azimuth runs on past 180 degrees,
    and the first point, which has no bearing, takes the second's.
    """
    bearings_rad = bearings(path_m)
    bearings_rad[..., 0, :] = bearings_rad[..., 1, :]
    bearings_rad[..., 0] = np.unwrap(bearings_rad[..., 0])
    return bearings_rad
