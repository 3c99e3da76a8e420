"""How each of the stack's messages travels in ROS: its topic, type, quality of service and conversion."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import uav_planner_msgs.msg
from rclpy.duration import Duration
from rclpy.exceptions import InvalidTopicNameException
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.validate_full_topic_name import validate_full_topic_name
from sensor_msgs.msg import CameraInfo, Image

from uav_planner.core.config import Config
from uav_planner.core.errors import InputError
from uav_planner.core.messages import (
    Candidates,
    DepthImage,
    Intrinsics,
    Plan,
    Request,
    Sketch,
    SketchAdapter,
    Stroke,
    Task,
)
from uav_planner.nodes import camera_edge, px4_edge
from uav_planner.runtime import codec

# Losing one of these loses a decision. Everything else is a stream, where the next message beats a resend.
RELIABLE = (Request, Task, Candidates, Plan, Stroke, Sketch, SketchAdapter)
RELIABLE_HISTORY = 16
OPTIONAL = (SketchAdapter,)  # Only the console publishes it, and a graph is whole without one.

# DDS drops one of these that has waited for longer, so a node that was frozen never acts on an old one.
COMMANDS = (Request, Stroke)
COMMAND_LIFESPAN_S = 1.0

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


@dataclass(frozen=True)
class Topic:
    name: str
    ros_type: Any
    from_ros: Callable[[Any], Any]
    to_ros: Callable[[Any], Any]
    raw: bool = False  # Read as CDR bytes, which spares rclpy's conversion of every field.
    reliability: ReliabilityPolicy = ReliabilityPolicy.BEST_EFFORT
    writer_durability: DurabilityPolicy = DurabilityPolicy.VOLATILE
    lifespan_s: float = 0.0  # 0 for no limit.

    def reader_qos(self, depth: int) -> QoSProfile:
        """Volatile, so that a node that starts late never acts on an old command or state."""
        return self._qos(depth, DurabilityPolicy.VOLATILE)

    def writer_qos(self) -> QoSProfile:
        depth = RELIABLE_HISTORY if self.reliability == ReliabilityPolicy.RELIABLE else 1
        return self._qos(depth, self.writer_durability)

    def _qos(self, depth: int, durability: DurabilityPolicy) -> QoSProfile:
        lifespan = Duration(seconds=self.lifespan_s)
        return QoSProfile(depth=depth, reliability=self.reliability, durability=durability, lifespan=lifespan)


def topic_for(kind: type, config: Config) -> Topic:
    ros = config.ros
    if kind is DepthImage:
        to_image = partial(camera_edge.image_to_ros, frame=ros.camera_frame)
        return Topic(ros.depth_topic, Image, camera_edge.image_from_ros, to_image)
    if kind is Intrinsics:
        to_info = partial(camera_edge.intrinsics_to_ros, frame=ros.camera_frame)
        return Topic(ros.camera_info_topic, CameraInfo, camera_edge.intrinsics_from_ros, to_info)
    if kind in codec.PX4_KINDS:
        # The simulated PX4 writes as the real one does.
        latched = kind in px4_edge.FROM_PX4
        return Topic(
            px4_edge.topic_name(kind, config.px4.namespace),
            px4_edge.ros_type(kind),
            px4_edge.layout(kind).decode,
            px4_edge.to_ros,
            raw=True,
            writer_durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
        )
    return Topic(
        codec.topic_name(kind),
        getattr(uav_planner_msgs.msg, kind.__name__),
        partial(codec.decode, kind),
        codec.encode,
        raw=True,
        reliability=ReliabilityPolicy.RELIABLE if kind in RELIABLE else ReliabilityPolicy.BEST_EFFORT,
        lifespan_s=COMMAND_LIFESPAN_S if kind in COMMANDS else 0.0,
    )


def check_topic_names(config: Config) -> None:
    for field in ("depth_topic", "camera_info_topic"):
        name = getattr(config.ros, field)
        try:
            validate_full_topic_name(name)
        except InvalidTopicNameException:
            raise InputError(
                f"configuration: ros.{field}: should be a topic name that begins with /, found {name!r:.60}"
            ) from None
