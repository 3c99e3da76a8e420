"""The stack's messages as standard ones, for RViz and other tools."""

import array
import itertools
import math
from collections.abc import Iterable

import numpy as np
from geometry_msgs.msg import (
    Point,
    Pose,
    PoseStamped,
    Quaternion,
    Transform,
    TransformStamped,
    Vector3,
)
from nav_msgs.msg import Odometry, Path
from sensor_msgs.msg import PointCloud2, PointField
from std_msgs.msg import ColorRGBA, Header
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import Marker, MarkerArray

from uav_planner.core.arrays import Floats
from uav_planner.core.config import Config
from uav_planner.core.frames import quaternion_from_euler, quaternion_product, rotation_matrix
from uav_planner.core.messages import Candidates, Cloud, Plan, Sketch, Task, TaskStatus, VehicleState
from uav_planner.nodes.clock import stamp_from_steady

_GREEN = ColorRGBA(r=0.2, g=0.8, b=0.4, a=0.7)
_RED = ColorRGBA(r=0.9, g=0.25, b=0.2, a=0.5)
_AMBER = ColorRGBA(r=1.0, g=0.7, b=0.1, a=0.8)
_CAMERA_FROM_OPTICAL = quaternion_from_euler(-math.pi / 2, 0.0, -math.pi / 2)


def point(xyz: Iterable[float]) -> Point:
    x, y, z = map(float, xyz)
    return Point(x=x, y=y, z=z)


def _vector(xyz: Iterable[float]) -> Vector3:
    x, y, z = map(float, xyz)
    return Vector3(x=x, y=y, z=z)


def _quaternion(wxyz: Floats) -> Quaternion:
    w, x, y, z = wxyz.tolist()
    return Quaternion(w=w, x=x, y=y, z=z)


def _transform(header: Header, child: str, position_m: Iterable[float], wxyz: Floats) -> TFMessage:
    transform = Transform(translation=_vector(position_m), rotation=_quaternion(wxyz))
    return TFMessage(transforms=[TransformStamped(header=header, child_frame_id=child, transform=transform)])


class Views:
    def __init__(self, config: Config) -> None:
        self._config = config

    def _header(self, steady_ns: int) -> Header:
        return Header(stamp=stamp_from_steady(steady_ns), frame_id=self._config.ros.odom_frame)

    def body_transform(self, state: VehicleState) -> TFMessage:
        header = self._header(state.stamp_ns)
        return _transform(header, self._config.ros.body_frame, state.position_m, state.orientation_wxyz)

    def camera_transform(self) -> TFMessage:
        camera, ros = self._config.camera, self._config.ros
        body_from_camera = quaternion_from_euler(*np.radians(camera.mount_rpy_deg))
        rotation = quaternion_product(body_from_camera, _CAMERA_FROM_OPTICAL)
        return _transform(
            Header(frame_id=ros.body_frame), ros.camera_frame, camera.mount_position_m, rotation
        )

    def odometry(self, state: VehicleState) -> Odometry:
        odometry = Odometry(header=self._header(state.stamp_ns), child_frame_id=self._config.ros.body_frame)
        odometry.pose.pose = Pose(
            position=point(state.position_m), orientation=_quaternion(state.orientation_wxyz)
        )
        # The twist is in the child frame.
        odometry.twist.twist.linear = _vector(state.velocity_m_s @ rotation_matrix(state.orientation_wxyz))
        return odometry

    def cloud(self, cloud: Cloud) -> PointCloud2:
        return PointCloud2(
            header=self._header(cloud.stamp_ns),
            height=1,
            width=len(cloud.points_m),
            fields=[
                PointField(name=axis, offset=4 * index, datatype=PointField.FLOAT32, count=1)
                for index, axis in enumerate("xyz")
            ],
            point_step=12,
            row_step=cloud.points_m.nbytes,
            data=array.array("B", cloud.points_m.tobytes()),
            is_dense=True,
        )

    def path(self, plan: Plan) -> Path:
        header = self._header(plan.stamp_ns)
        poses = [
            Pose(
                position=point(position_m), orientation=_quaternion(quaternion_from_euler(0, 0, heading_rad))
            )
            for position_m, heading_rad in zip(plan.path_m, plan.heading_rad, strict=True)
        ]
        return Path(header=header, poses=[PoseStamped(header=header, pose=pose) for pose in poses])

    def preview(self, sketch: Sketch) -> Path:
        header = self._header(sketch.stamp_ns)
        poses = [PoseStamped(header=header, pose=Pose(position=point(each_m))) for each_m in sketch.path_m]
        return Path(header=header, poses=poses)

    def no_path(self) -> Path:
        return Path(header=Header(frame_id=self._config.ros.odom_frame))

    def no_candidates(self) -> MarkerArray:
        clear = Marker(header=Header(frame_id=self._config.ros.odom_frame), action=Marker.DELETEALL)
        return MarkerArray(markers=[clear])

    def candidates(self, candidates: Candidates) -> MarkerArray:
        """Each candidate's resampled window: green if it is clear, else red."""
        windows_m = candidates.paths_m[:, candidates.window_start : candidates.window_stop]
        lines = [
            self._marker("candidates", Marker.LINE_STRIP, 0.02, _GREEN if clear else _RED, window_m, index)
            for index, (window_m, clear) in enumerate(zip(windows_m, candidates.clear, strict=True))
        ]
        return MarkerArray(markers=[*self.no_candidates().markers, *lines])

    def fence_and_goal(self, task: Task | None) -> MarkerArray:
        fence = self._config.geofence
        corners_m = itertools.product(*zip(fence.min_m, fence.max_m, strict=True))
        edges_m = [
            pair for pair in itertools.combinations(corners_m, 2) if np.count_nonzero(np.subtract(*pair)) == 1
        ]
        goals_m = [task.goal_m] if task and task.status == TaskStatus.ACTIVE else []
        goal = self._marker("goal", Marker.SPHERE_LIST, 0.3, _GREEN, goals_m)
        goal.action = Marker.ADD if goals_m else Marker.DELETE
        return MarkerArray(
            markers=[
                self._marker("geofence", Marker.LINE_LIST, 0.04, _AMBER, itertools.chain(*edges_m)),
                goal,
            ]
        )

    def _marker(
        self,
        group: str,
        shape: int,
        size_m: float,
        colour: ColorRGBA,
        points_m: Iterable[Iterable[float]],
        index: int = 0,
    ) -> Marker:
        return Marker(
            header=Header(frame_id=self._config.ros.odom_frame),
            ns=group,
            id=index,
            type=shape,
            scale=_vector([size_m] * 3),
            color=colour,
            points=[point(point_m) for point_m in points_m],
        )
