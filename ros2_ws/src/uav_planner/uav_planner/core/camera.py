"""Where the camera sits on the vehicle, and where the things that it sees are."""

import numpy as np

from uav_planner.core.arrays import Floats
from uav_planner.core.config import CameraConfig
from uav_planner.core.frames import FLU_FROM_OPTICAL, quaternion_from_euler, rotation_matrix
from uav_planner.core.messages import DepthFrame


class Mount:
    def __init__(self, camera: CameraConfig) -> None:
        self.position_body_m = np.array(camera.mount_position_m)
        body_from_camera = rotation_matrix(quaternion_from_euler(*np.radians(camera.mount_rpy_deg)))
        self.body_from_optical = body_from_camera @ FLU_FROM_OPTICAL

    def camera_pose(self, position_m: Floats, orientation_wxyz: Floats) -> tuple[Floats, Floats]:
        """The lens's position and the rotation out of its optical frame, given the body's pose."""
        rotation = rotation_matrix(orientation_wxyz)
        return position_m + rotation @ self.position_body_m, rotation @ self.body_from_optical


def cell_points_m(frame: DepthFrame, cells: np.ndarray) -> Floats:
    """In odom, the surfaces that some cells show. `cells` are flat indices."""
    fx, fy, cx, cy = frame.pinhole_px
    v, u = np.divmod(cells, frame.depth_m.shape[1])
    rays = np.column_stack([(u - cx) / fx, (v - cy) / fy, np.ones(len(cells))])
    optical_m = np.abs(frame.depth_m.take(cells))[:, None] * rays
    return frame.camera_position_m + optical_m @ frame.odom_from_optical.T
