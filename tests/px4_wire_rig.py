"""PX4's messages as bytes, from the stand-in px4_msgs or from the table of each release's layouts."""

import json
import re
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from uav_planner.core import px4_messages as px4
from uav_planner.runtime.codec import snake_name

TESTS = Path(__file__).parent
TABLE = TESTS.parents[1] / "shared/px4_wire.json"
RELEASES = ("1.14", "1.15", "1.16", "1.17", "1.18")
needs_table = pytest.mark.skipif(not TABLE.exists(), reason="the table of PX4's message layouts is absent")

# What a vehicle on the ground says. Every other field is zero.
TELEMETRY = {
    px4.VehicleOdometry: {
        "pose_frame": 1,
        "velocity_frame": 1,
        "position": [1, 2, -0.25],
        "q": [1, 0, 0, 0],
        "reset_counter": 255,
    },
    px4.VehicleLocalPosition: dict.fromkeys(["xy_valid", "z_valid", "v_xy_valid", "v_z_valid"], True),
    px4.VehicleStatus: {"arming_state": 1, "nav_state": 2, "system_id": 7, "pre_flight_checks_pass": True},
    px4.VehicleControlMode: {"flag_control_offboard_enabled": True},
    px4.VehicleLandDetected: {"landed": True},
    px4.BatteryStatus: {"voltage_v": 16.5, "current_a": 2.5, "remaining": 0.75, "warning": 1},
    px4.VehicleCommandAck: {"command": 400, "result": 2},
}


class Wire:
    """One message of one release. `fields` are rows of type, name and array size."""

    def __init__(self, kind, fields, version):
        self.kind, self.fields, self.version = kind, [tuple(field) for field in fields], version or 0
        self._store = get_typestore(Stores.EMPTY)
        lines = [f"{base}[{size}] {name}" if size else f"{base} {name}" for base, name, size in fields]
        self._store.register(get_types_from_msg("\n".join(lines), "px4_msgs/msg/Message"))

    def topic(self, namespace=""):
        return f"{namespace}/fmu/out/{snake_name(self.kind)}" + (f"_v{self.version}" if self.version else "")

    def field_types(self):
        """As rclpy's generated classes spell them."""
        idl = {"bool": "boolean", "float32": "float", "float64": "double"}
        return {name: idl.get(base, base) + (f"[{size}]" if size else "") for base, name, size in self.fields}

    def cdr(self, little_endian=True, **changes):
        values = TELEMETRY[self.kind] | changes
        row = [
            np.array(values.get(name, [0] * size), base) if size else values.get(name, 0)
            for base, name, size in self.fields
        ]
        message = self._store.types["px4_msgs/msg/Message"](*row)
        data = bytes(self._store.serialize_cdr(message, "px4_msgs/msg/Message", little_endian=little_endian))
        return data + bytes(-len(data) % 4)  # As DDS pads it.


@cache
def stand_ins():
    wires = {}
    for kind in TELEMETRY:
        text = (TESTS / f"ros/stand_ins/px4_msgs/msg/{kind.__name__}.msg").read_text()
        rows = re.findall(r"^(\w+)(?:\[(\d+)\])? (\w+)$", text, re.MULTILINE)
        fields = [(base, name, int(size) if size else None) for base, size, name in rows]
        wires[kind] = Wire(kind, fields, int(re.search(r"MESSAGE_VERSION = (\d+)", text)[1]))
    return wires


@cache
def release(name):
    messages = json.loads(TABLE.read_text())["releases"][name]["messages"]
    return {
        kind: Wire(kind, messages[kind.__name__]["fields"], messages[kind.__name__]["message_version"])
        for kind in TELEMETRY
    }


def with_status(version, extra_flags=0):
    """The stand-ins, with a status of another version that may have more flags before its last."""
    *fields, last = stand_ins()[px4.VehicleStatus].fields
    extra = [("bool", f"extra_{number}", None) for number in range(extra_flags)]
    return stand_ins() | {px4.VehicleStatus: Wire(px4.VehicleStatus, [*fields, *extra, last], version)}


def assert_is_telemetry(message):
    for name, value in vars(message).items():
        if name != "timestamp":
            np.testing.assert_array_equal(value, TELEMETRY[type(message)].get(name, 0), name)
