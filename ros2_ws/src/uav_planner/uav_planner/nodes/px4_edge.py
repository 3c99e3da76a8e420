"""px4_msgs to and from our cut-down PX4 messages, by field name, so that any release's layout fits."""

import dataclasses
from typing import Any

import numpy as np
import px4_msgs.msg

from uav_planner.nodes import px4_monitor
from uav_planner.nodes.px4_layout import Layout
from uav_planner.runtime.codec import PX4_KINDS
from uav_planner.runtime.wiring import STAGES

TO_PX4 = tuple(kind for kind in PX4_KINDS if kind in STAGES["px4_bridge"].outputs)
FROM_PX4 = tuple(kind for kind in PX4_KINDS if kind not in TO_PX4)


def ros_type(kind: type) -> Any:
    return getattr(px4_msgs.msg, kind.__name__)


def layout(kind: type) -> Layout:
    installed = ros_type(kind)
    return Layout(kind, installed.get_fields_and_field_types(), _version(kind))


def topic_name(kind: type, namespace: str) -> str:
    return px4_monitor.topic_name(kind, namespace, "in" if kind in TO_PX4 else "out", _version(kind))


def _version(kind: type) -> int:
    return getattr(ros_type(kind), "MESSAGE_VERSION", 0)


def to_ros(message: Any) -> Any:
    wire = ros_type(type(message))()
    for field in dataclasses.fields(message):
        blank, value = getattr(wire, field.name), getattr(message, field.name)
        if isinstance(blank, np.ndarray):
            blank[:] = value
        else:
            setattr(wire, field.name, type(blank)(value))  # rclpy refuses NumPy's scalars.
    return wire
