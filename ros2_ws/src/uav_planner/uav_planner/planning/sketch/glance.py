"""Turning on the spot to see the part of a sketch that lies off the image, or what has stalled it.

Space right beside a path is never seen while flying along it, and a tight turn leads into that space.
"""

import math

import numpy as np

from uav_planner.core.arrays import Floats
from uav_planner.core.config import Config
from uav_planner.core.frames import wrap_angle
from uav_planner.core.messages import LocalMap, VehicleState
from uav_planner.core.units import to_ns
from uav_planner.core.voxels import FREE_BIT, OCCUPIED
from uav_planner.planning.approach import MOVING_M_S

EDGE_RAD = 0.2  # Kept between what is to be seen and the edge of the view.
FACING_RAD = 0.12
DWELL_NS = to_ns(0.15)  # For the images to reach the map.
MIN_AWAY_M = 0.5
MAX_RAD = 0.85 * math.pi  # So that the shorter way round is the way that sweeps the path.

_AROUND = np.array([[x, y, z] for x, y in ((1, 0), (-1, 0), (0, 1), (0, -1)) for z in (-0.7, 0.7)])


class Glance:
    def __init__(self, config: Config, grid: LocalMap, state: VehicleState, path_m: Floats) -> None:
        self._mount_rad = math.radians(config.camera.mount_rpy_deg[2])
        self._facing_since_ns: int | None = None
        self._look_rad = math.nan
        if math.hypot(*state.reference_velocity_m_s) > MOVING_M_S:
            return
        reach_m = config.vehicle.radius_m + config.safety.margin_m + grid.voxel_m / 2
        unseen_m = _unseen(grid, (path_m[:, None] + reach_m * _AROUND).reshape(-1, 3))
        x, y, _ = (unseen_m - state.reference_position_m).T
        camera_rad = state.reference_yaw_rad + self._mount_rad
        asides_rad = ((np.arctan2(y, x) - camera_rad + math.pi) % math.tau - math.pi)[
            np.hypot(x, y) > MIN_AWAY_M
        ]
        half_view_rad = math.radians(config.camera.field_of_view_deg[0]) / 2
        aside_rad = max(asides_rad.tolist(), key=abs, default=0.0)
        if abs(aside_rad) > half_view_rad:
            turn_rad = min(abs(aside_rad) - half_view_rad + EDGE_RAD + FACING_RAD, MAX_RAD)
            self._look_rad = wrap_angle(camera_rad + math.copysign(turn_rad, aside_rad))

    def at(self, grid: LocalMap, state: VehicleState, point_m: Floats) -> None:
        """Look again, at what has stopped the vehicle, if that is unseen and to one side."""
        if np.isfinite(point_m).all() and len(_unseen(grid, point_m[None])):
            x, y, _ = point_m - state.reference_position_m
            if abs(wrap_angle(math.atan2(y, x) - state.reference_yaw_rad - self._mount_rad)) > EDGE_RAD:
                self._look_rad, self._facing_since_ns = math.atan2(y, x), None

    def look_rad(self, now_ns: int, state: VehicleState) -> float:
        """Where the camera should face; NaN once it has, or if there is nothing to see."""
        if abs(wrap_angle(self._look_rad - state.reference_yaw_rad - self._mount_rad)) < FACING_RAD:
            self._facing_since_ns = self._facing_since_ns or now_ns
            if now_ns - self._facing_since_ns >= DWELL_NS:
                self._look_rad = math.nan
        return self._look_rad


def _unseen(grid: LocalMap, points_m: Floats) -> Floats:
    voxels = np.floor(points_m / grid.voxel_m).astype(int) - grid.origin_voxel
    cells = grid.cells[tuple(voxels.clip(0, np.array(grid.cells.shape) - 1).T)]
    return points_m[(cells != OCCUPIED) & (cells < FREE_BIT)]
