import array
import dataclasses
import math
import time

import numpy as np
import px4_msgs.msg
import pytest
from rclpy.qos import DurabilityPolicy, ReliabilityPolicy
from rclpy.serialization import deserialize_message, serialize_message
from sensor_msgs.msg import CameraInfo, Image, RegionOfInterest

from uav_planner.core import px4_messages as px4
from uav_planner.core.camera import Mount
from uav_planner.core.config import load_config
from uav_planner.core.errors import InputError
from uav_planner.core.frames import quaternion_from_euler, rotation_matrix
from uav_planner.core.messages import Action, Cloud, Intrinsics, LocalMap, Request, VehicleState
from uav_planner.nodes import camera_edge, px4_edge
from uav_planner.nodes.clock import stamp_from_ns, stamp_to_ns
from uav_planner.nodes.topics import check_topic_names, topic_for
from uav_planner.nodes.views import Views
from uav_planner.runtime import codec

CONFIG = load_config()


def over_the_wire(message):
    return deserialize_message(serialize_message(message), type(message))


@pytest.mark.parametrize(("encoding", "dtype"), [("32FC1", "<f4"), ("16UC1", "<u2"), ("mono16", ">u2")])
def test_an_image_keeps_its_pixels_and_gets_a_steady_stamp(encoding, dtype):
    padded = np.arange(20).reshape(4, 5).astype(dtype)
    wall_ns = time.time_ns() - 60_000_000
    sent = Image(encoding=encoding, width=3, height=4, step=padded.strides[0], is_bigendian=int(">" in dtype))
    sent.header.stamp, sent.data = stamp_from_ns(wall_ns), array.array("B", padded.tobytes())

    image = camera_edge.image_from_ros(over_the_wire(sent))
    assert (image.encoding, image.width, image.height) == (encoding, 3, 4)
    assert (image.row_bytes, image.big_endian) == (padded.strides[0], ">" in dtype)
    assert image.data.tobytes() == padded.tobytes()
    assert image.source_stamp_ns == wall_ns
    assert time.monotonic_ns() - image.stamp_ns == pytest.approx(time.time_ns() - wall_ns, abs=5e7)
    assert camera_edge.image_to_ros(image, "") == sent


def test_camera_info_gives_the_camera_of_the_image_as_sent():
    camera = Intrinsics(1280, 720, 700.0, 702.0, 639.5, 359.5)
    info = over_the_wire(camera_edge.intrinsics_to_ros(camera, "optical"))

    def read():
        return dataclasses.astuple(camera_edge.intrinsics_from_ros(info))

    assert read() == dataclasses.astuple(camera)
    info.k[0] = 650.0
    assert read()[2] == 700.0
    info.p[:] = 0
    assert read()[2] == 650.0
    info.binning_x = info.binning_y = 2
    info.roi = RegionOfInterest(x_offset=40, width=1200, height=720)
    assert read() == (600, 360, 325.0, 351.0, 299.5, 179.5)
    assert camera_edge.intrinsics_from_ros(CameraInfo()).fx == 0


def test_px4_fields_are_copied_by_name_and_nan_survives():
    nan = np.full(3, np.nan)
    setpoint = px4.TrajectorySetpoint(
        np.int64(5), np.array([1, 2, -3.5]), nan, nan, nan, np.float64(0.5), math.nan
    )
    wire = over_the_wire(px4_edge.to_ros(setpoint))
    assert (wire.timestamp, wire.position.tolist(), wire.yaw) == (5, [1, 2, -3.5], 0.5)
    assert np.isnan([*wire.velocity, *wire.jerk, wire.yawspeed]).all()

    wire = px4_msgs.msg.VehicleOdometry(timestamp_sample=7, q=[0.0, 1.0, 0.0, 0.0], reset_counter=255)
    odometry = topic_for(px4.VehicleOdometry, CONFIG).from_ros(serialize_message(wire))
    assert (odometry.timestamp_sample, odometry.reset_counter) == (7, 255)
    np.testing.assert_array_equal(odometry.q, np.array([0.0, 1, 0, 0]), strict=True)


@pytest.mark.parametrize(
    ("kind", "namespace", "name"),
    [
        (px4.VehicleOdometry, "", "/fmu/out/vehicle_odometry"),
        (px4.VehicleStatus, "", "/fmu/out/vehicle_status_v1"),
        (px4.BatteryStatus, "uav_1", "/uav_1/fmu/out/battery_status_v1"),
        (px4.OffboardControlMode, "/uav_1", "/uav_1/fmu/in/offboard_control_mode"),
        (px4.TrajectorySetpoint, "", "/fmu/in/trajectory_setpoint"),
    ],
)
def test_px4_topic_names(kind, namespace, name):
    assert topic_for(kind, CONFIG.overlaid({"px4": {"namespace": namespace}})).name == name


def test_the_suffix_follows_the_installed_px4_msgs(monkeypatch):
    fields = px4_msgs.msg.VehicleStatus.get_fields_and_field_types
    newer = type("VehicleStatus", (), {"MESSAGE_VERSION": 4, "get_fields_and_field_types": fields})
    monkeypatch.setattr(px4_msgs.msg, "VehicleStatus", newer)
    assert topic_for(px4.VehicleStatus, CONFIG).name == "/fmu/out/vehicle_status_v4"


def test_px4_is_read_best_effort_and_no_command_is_kept_for_a_late_reader():
    assert topic_for(px4.VehicleStatus, CONFIG).reader_qos(1).reliability == ReliabilityPolicy.BEST_EFFORT
    for command in (px4.VehicleCommand, Request):
        assert topic_for(command, CONFIG).writer_qos().durability == DurabilityPolicy.VOLATILE


def test_a_bad_topic_name_is_refused():
    with pytest.raises(InputError, match=r"ros\.depth_topic: .* found '/my camera'"):
        check_topic_names(CONFIG.overlaid({"ros": {"depth_topic": "/my camera"}}))


def test_ros_and_the_codec_read_each_others_bytes():
    cells = np.arange(24, dtype=np.uint8).reshape(2, 3, 4)
    local_map = LocalMap(5, 1, 0.1, np.array([-1, 2, 3]), cells)
    wire = deserialize_message(codec.encode(local_map), topic_for(LocalMap, CONFIG).ros_type)
    assert (wire.voxel_m, list(wire.origin_voxel), list(wire.cells_shape)) == (0.1, [-1, 2, 3], [2, 3, 4])
    np.testing.assert_array_equal(codec.decode(LocalMap, serialize_message(wire)).cells, cells)

    ros_type = topic_for(Request, CONFIG).ros_type
    request = codec.decode(Request, serialize_message(ros_type(request_id=3, action=ros_type.ACTION_LAND)))
    assert (request.request_id, request.action, request.position_m.size) == (3, Action.LAND, 0)


def test_odometry_has_its_twist_in_the_body_frame():
    state = dataclasses.replace(
        VehicleState(*[None] * len(dataclasses.fields(VehicleState))),
        stamp_ns=time.monotonic_ns(),
        position_m=np.array([1.0, 2, 3]),
        velocity_m_s=np.array([0.0, 2, 0]),
        orientation_wxyz=quaternion_from_euler(0, 0, math.pi / 2),
    )
    odometry = Views(CONFIG).odometry(state)
    assert (odometry.header.frame_id, odometry.child_frame_id) == ("odom", "base_link")
    assert stamp_to_ns(odometry.header.stamp) == pytest.approx(time.time_ns(), abs=5e9)
    assert (odometry.twist.twist.linear.x, odometry.twist.twist.linear.y) == pytest.approx((2, 0))
    assert odometry.pose.pose.position.y == 2


def test_the_camera_transform_is_the_mount_that_the_map_uses():
    config = CONFIG.overlaid({"camera": {"mount_rpy_deg": [3, 15, -40]}})
    (transform,) = Views(config).camera_transform().transforms
    q = transform.transform.rotation
    np.testing.assert_allclose(
        rotation_matrix(np.array([q.w, q.x, q.y, q.z])), Mount(config.camera).body_from_optical, atol=1e-12
    )
    assert transform.transform.translation.x == config.camera.mount_position_m[0]


def test_the_cloud_and_the_fence():
    points_m = np.arange(6, dtype=np.float32).reshape(2, 3)
    cloud = over_the_wire(Views(CONFIG).cloud(Cloud(time.monotonic_ns(), 0, points_m)))
    assert (cloud.width, cloud.row_step, [field.offset for field in cloud.fields]) == (2, 24, [0, 4, 8])
    assert bytes(cloud.data) == points_m.tobytes()

    fence, _ = Views(CONFIG).fence_and_goal(None).markers
    edges_m = np.array([[end.x, end.y, end.z] for end in fence.points]).reshape(-1, 2, 3)
    assert sorted(np.linalg.norm(edges_m[:, 0] - edges_m[:, 1], axis=1)) == [4] * 4 + [40] * 8
