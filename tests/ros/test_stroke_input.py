"""The operator node alone, with this test in place of the stages."""

import dataclasses
import struct
import time

import numpy as np
import pytest
from action_msgs.msg import GoalStatus
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import Point32, PolygonStamped
from rclpy.action import ActionClient
from rclpy.serialization import serialize_message
from std_srvs.srv import Trigger
from uav_planner_msgs.action import FlySketch

from uav_planner.core.config import load_config
from uav_planner.core.messages import (
    Action,
    DepthFrame,
    Phase,
    Request,
    Sketch,
    Stroke,
    Task,
    TaskStatus,
    VehicleState,
)
from uav_planner.core.strokes import MAX_STROKE_POINTS
from uav_planner.nodes import stroke_input
from uav_planner.nodes.clock import stamp_from_ns, wall_offset_ns
from uav_planner.nodes.operator_node import OperatorNode
from uav_planner.nodes.ports import Inlet, Outlet
from uav_planner.nodes.stroke_input import MAX_STROKES_PER_S, read_polygon
from uav_planner.nodes.topics import topic_for

CONFIG = load_config()
POINTS_UV = [[0.5, 1.0], [0.25, 0.75], [0.5, 0.5]]
ZERO = np.zeros(3)
HOVERING = VehicleState(
    1, 1, True, ZERO, ZERO, np.eye(4)[0], Phase.FLYING, "", 1, 1, ZERO, ZERO, ZERO, 0, 1, ZERO, 0
)


def polygon(points_uv=POINTS_UV, stamp_ns=0, frame=""):
    message = PolygonStamped()
    message.header.stamp, message.header.frame_id = stamp_from_ns(stamp_ns), frame
    message.polygon.points = [Point32(x=u, y=v, z=9.0) for u, v in points_uv]
    return message


class Rig:
    def __init__(self, run_node):
        self.node = node = OperatorNode(CONFIG)
        self.run_until = run_node(node)
        self.strokes, self.requests, self.reasons = [], [], []
        Inlet(node, topic_for(Stroke, CONFIG), 32, self.strokes.append)
        Inlet(node, topic_for(Request, CONFIG), 32, self.requests.append)
        node.create_subscription(
            DiagnosticArray, "/diagnostics", lambda report: self.reasons.append(report.status[0].message), 32
        )
        self._outlets = {
            kind: Outlet(node, topic_for(kind, CONFIG)) for kind in (DepthFrame, Sketch, Task, VehicleState)
        }
        self.fly, self.preview = (
            node.create_publisher(PolygonStamped, name, 32).publish
            for name in ("fly_stroke", "preview_stroke")
        )
        self._service = node.create_client(Trigger, "fly_preview")
        self._action = ActionClient(node, FlySketch, "fly_sketch")
        self.run_until(lambda: self._service.service_is_ready() and self._action.server_is_ready())

    def send(self, *messages):
        for message in messages:
            self._outlets[type(message)].publish(message)

    def next_of(self, heard):
        self.run_until(lambda: heard)
        return heard.pop(0)

    def result_of(self, future):
        self.run_until(future.done)
        return future.result()

    def fly_preview(self):
        self.send(HOVERING)
        return self._service.call_async(Trigger.Request())

    def fly_sketch(self, u, v, on_feedback=None):
        return self.result_of(self._action.send_goal_async(FlySketch.Goal(u=u, v=v), on_feedback))


@pytest.fixture
def rig(run_node):
    return Rig(run_node)


def sketch_of(stroke, points=5, reason=""):
    no_candidates = np.empty((0, 0, 3)), np.empty(0)
    path_m = np.ones((points, 3))
    return Sketch(
        time.monotonic_ns(), 1, stroke.stroke_id, 1, stroke.points_uv, *no_candidates, path_m, reason
    )


def task_of(request, status=TaskStatus.ACTIVE, reason=""):
    return Task(1, 1, time.monotonic_ns(), request.request_id, status, ZERO, 2.5, reason)


@pytest.mark.parametrize("frame", ["", "a", "ab", "abc", "depth_optical", "caméra"])
@pytest.mark.parametrize("points_uv", [POINTS_UV, []])
def test_a_polygon_is_read_as_ros_wrote_it(frame, points_uv):
    stamp_ns, read_uv = read_polygon(serialize_message(polygon(points_uv, 1_700_000_000_123_456_789, frame)))
    assert (stamp_ns, read_uv.tolist()) == (1_700_000_000_123_456_789, points_uv)


def test_a_big_endian_polygon_too():
    stamp_ns, read_uv = read_polygon(bytes(4) + struct.pack(">iII4xI3f", 2, 3, 1, 1, 0.25, 0.5, 0))
    assert (stamp_ns, read_uv.tolist()) == (2_000_000_003, [[0.25, 0.5]])


def test_a_late_stroke_names_its_own_frame_after_the_wall_clock_has_stepped(rig, monkeypatch):
    capture_ns, offset_ns = time.monotonic_ns(), wall_offset_ns()
    rig.send(DepthFrame(capture_ns, 1, ZERO, np.eye(3), np.ones(4), np.ones((2, 2))))
    rig.fly(polygon())
    stroke, request = rig.next_of(rig.strokes), rig.next_of(rig.requests)
    assert (stroke.frame_stamp_ns, stroke.points_uv.tolist()) == (0, POINTS_UV)
    assert (request.request_id, request.action) == (stroke.stroke_id, Action.FLY_SKETCH)

    monkeypatch.setattr(stroke_input, "wall_offset_ns", lambda: offset_ns + 2_000_000_000)
    rig.fly(polygon(stamp_ns=capture_ns + offset_ns))
    assert rig.next_of(rig.strokes).frame_stamp_ns == pytest.approx(capture_ns, abs=1e7)


def test_a_preview_moves_nothing_until_it_is_flown_and_flies_once(rig):
    assert "no preview is waiting" in rig.result_of(rig.fly_preview()).message
    rig.preview(polygon())
    sketch = sketch_of(rig.next_of(rig.strokes))
    rig.send(sketch)
    assert not rig.requests
    answer = rig.fly_preview()
    request = rig.next_of(rig.requests)
    assert (request.request_id, request.action) == (sketch.stroke_id, Action.FLY_SKETCH)
    rig.send(task_of(request))
    assert rig.result_of(answer).success
    assert not rig.result_of(rig.fly_preview()).success


def test_only_the_newest_preview_with_a_path_can_be_flown(rig):
    rig.preview(polygon())
    stroke = rig.next_of(rig.strokes)
    rig.send(sketch_of(stroke, points=0, reason="a wall"))
    assert rig.result_of(rig.fly_preview()).message == "the preview has no path: a wall"
    rig.send(dataclasses.replace(sketch_of(stroke), stroke_id=5))  # Somebody else's.
    assert not rig.result_of(rig.fly_preview()).success
    rig.send(sketch_of(stroke))
    rig.preview(polygon([]))
    rig.run_until(lambda: "stroke refused: the stroke is empty" in rig.reasons)
    assert not rig.result_of(rig.fly_preview()).success
    assert not rig.requests


def test_the_action_gives_feedback_and_says_why_it_was_cut_short(rig):
    feedback = []
    handle = rig.fly_sketch(*zip(*POINTS_UV, strict=True), feedback.append)
    assert rig.next_of(rig.strokes).points_uv.tolist() == POINTS_UV
    request = rig.next_of(rig.requests)
    rig.send(task_of(request))
    assert rig.next_of(feedback).feedback.remaining_m == 2.5
    rig.send(task_of(request, TaskStatus.ARRIVED, "cut short by a wall"))
    answer = rig.result_of(handle.get_result_async())
    assert (answer.status, answer.result.reason) == (GoalStatus.STATUS_SUCCEEDED, "cut short by a wall")


@pytest.mark.parametrize(
    ("u", "v", "named"),
    [
        ([0.5, 0.5], [1.0], "2 values of u and 1 of v"),
        ([320.0, 320.0], [360.0, 180.0], "are not pixels"),
        ([0.5, np.nan], [1.0, 0.5], "not a finite number"),
        (*[[0.5] * (MAX_STROKE_POINTS + 1)] * 2, "the limit is 100,000"),
    ],
    ids=["uneven", "pixels", "nan", "long"],
)
def test_a_bad_stroke_is_refused_and_leaves_the_present_task_alone(rig, u, v, named):
    answer = rig.result_of(rig.fly_sketch(u, v).get_result_async())
    assert answer.status == GoalStatus.STATUS_ABORTED
    assert named in answer.result.reason
    rig.run_until(lambda: answer.result.reason in rig.reasons)
    assert not rig.strokes + rig.requests


def test_a_flood_of_strokes_is_cut_to_the_limit(rig, monkeypatch):
    monkeypatch.setattr(stroke_input, "to_ns", lambda _: 10**12)  # However slowly this test runs.
    for _ in range(2 * MAX_STROKES_PER_S):
        rig.fly(polygon())
    rig.run_until(lambda: rig.reasons.count("stroke refused: the limit is 5 strokes a second") > 1)
    rig.run_until(lambda: len(rig.requests) >= MAX_STROKES_PER_S)
    assert len(rig.requests) == MAX_STROKES_PER_S
