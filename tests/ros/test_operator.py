"""A person's session with the graph that sim.launch.py starts, through standard ROS interfaces alone."""

import json
import math
import subprocess
import time

import pytest
import rclpy
from action_msgs.msg import GoalStatus
from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import Point32, PolygonStamped, PoseStamped
from nav_msgs.msg import Odometry, Path
from rclpy.action import ActionClient
from sensor_msgs.msg import PointCloud2
from std_srvs.srv import Trigger
from tf2_msgs.msg import TFMessage
from uav_planner_msgs.action import FlySketch, GoTo
from visualization_msgs.msg import MarkerArray

from uav_planner.nodes.ports import JUST_WOKE
from uav_planner.nodes.supervisor import Supervisor
from uav_planner.nodes.topics import LATCHED
from uav_planner.nodes.views import point
from uav_planner.runtime.wiring import STAGES

VIEWS = {
    "/uav_planner/odometry": (Odometry, 1),
    "/uav_planner/view/cloud": (PointCloud2, 1),
    "/uav_planner/view/plan": (Path, 1),
    "/uav_planner/view/candidates": (MarkerArray, 1),
    "/uav_planner/view/markers": (MarkerArray, LATCHED),
    "/tf": (TFMessage, 1),
    "/tf_static": (TFMessage, LATCHED),
}
PREVIEW = "/uav_planner/view/preview"
AHEAD = [(0.5, 1 - step / 20) for step in range(11)]


class Station:
    def __init__(self):
        self.node = rclpy.create_node("station")
        self.seen = {}
        self.statuses = {}
        self.feedback = []
        for topic, (kind, qos) in VIEWS.items():
            self.node.create_subscription(
                kind, topic, lambda seen, at=topic: self.seen.update({at: seen}), qos
            )
        self.node.create_subscription(DiagnosticArray, "/diagnostics", self._on_report, 100)
        self._poses = self.node.create_publisher(PoseStamped, "/goal_pose", 1)
        self.preview = []
        self.node.create_subscription(
            Path, PREVIEW, lambda path: setattr(self, "preview", path.poses), LATCHED
        )
        self._strokes = {
            name: self.node.create_publisher(PolygonStamped, f"/uav_planner/{name}", 1)
            for name in ("fly_stroke", "preview_stroke")
        }
        self._sketch_action = ActionClient(self.node, FlySketch, "/uav_planner/fly_sketch")
        self._action = ActionClient(self.node, GoTo, "/uav_planner/go_to")

    def _on_report(self, report):
        self.statuses.update({status.name.removeprefix("uav_planner: "): status for status in report.status})

    def says(self, name):
        return self.statuses[name].message if name in self.statuses else ""

    @property
    def position_m(self):
        position = self.seen["/uav_planner/odometry"].pose.pose.position
        return position.x, position.y, position.z

    @property
    def speed_m_s(self):
        linear = self.seen["/uav_planner/odometry"].twist.twist.linear
        return math.hypot(linear.x, linear.y, linear.z)

    def wait_until(self, condition, timeout_s=60):
        deadline_s = time.monotonic() + timeout_s
        while not condition():
            assert time.monotonic() < deadline_s, {name: self.says(name) for name in self.statuses}
            rclpy.spin_once(self.node, timeout_sec=0.05)

    def result_of(self, future):
        self.wait_until(future.done)
        return future.result()

    def call(self, name):
        client = self.node.create_client(Trigger, f"/uav_planner/{name}")
        self.wait_until(client.service_is_ready)
        while (answer := self.result_of(client.call_async(Trigger.Request()))).message == JUST_WOKE:
            time.sleep(0.5)  # A busy computer has starved the node, which asks for the command again.
        return answer

    def send_pose(self, position_m, frame="odom"):
        goal = PoseStamped()
        goal.header.frame_id, goal.pose.position = frame, point(position_m)
        self.wait_until(self._poses.get_subscription_count)
        self._poses.publish(goal)

    def go_to(self, position_m, frame="odom"):
        goal = GoTo.Goal()
        goal.target.header.frame_id, goal.target.point = frame, point(position_m)
        return self._begin(self._action, goal)

    def send_stroke(self, topic, points_uv):
        stroke = PolygonStamped()
        stroke.polygon.points = [Point32(x=u, y=v) for u, v in points_uv]
        self.wait_until(self._strokes[topic].get_subscription_count)
        self._strokes[topic].publish(stroke)

    def fly_sketch(self, points_uv, **fields):
        u, v = zip(*points_uv, strict=True)
        return self._begin(self._sketch_action, FlySketch.Goal(u=u, v=v, **fields))

    def _begin(self, action, goal):
        self.wait_until(action.server_is_ready)
        self.feedback = feedback = []
        return self.result_of(action.send_goal_async(goal, lambda sent: feedback.append(sent.feedback)))

    def end_of(self, handle):
        answer = self.result_of(handle.get_result_async())
        return answer.status, answer.result.reason


@pytest.fixture(scope="module")
def graph(ros, course, tmp_path_factory):
    prepare = ["uav-planner", "node", "prepare-sim", f"--into={tmp_path_factory.mktemp('graph')}"]
    commands = json.loads(subprocess.check_output([*prepare, *course, "--takeoff", "--overlay"]))["commands"]
    with Supervisor(commands) as supervisor:
        station = Station()
        station.wait_until(lambda: station.says("vehicle") == "disarmed", timeout_s=180)
        yield station
        station.node.destroy_node()
        assert supervisor.dead() == ["overlay"]  # There is no cv_bridge here, and the flight went on.


@pytest.fixture
def station(graph):
    """The same, with the vehicle hovering."""
    if graph.says("vehicle").startswith("disarmed"):
        graph.wait_until(lambda: graph.call("take_off").success)  # Refused until the camera is up to speed.
    graph.wait_until(lambda: graph.says("vehicle").startswith("flying") and graph.speed_m_s < 0.15)
    return graph


def test_on_the_ground_commands_are_refused_with_a_reason(graph):
    answer = graph.call("engage")
    assert not answer.success
    assert "on the ground" in answer.message
    status, reason = graph.end_of(graph.go_to((2, 0, 1.5)))
    assert (status, reason) == (GoalStatus.STATUS_ABORTED, "goal refused: the vehicle is disarmed")


def test_a_goal_in_another_frame_is_refused(station):
    station.send_pose((2, 0, 0), frame="map")
    station.wait_until(lambda: "'map'" in station.says("goal input"))
    status, reason = station.end_of(station.go_to((2, 0, 1.5), frame="base_link"))
    assert status == GoalStatus.STATUS_ABORTED
    assert "'base_link', and goals must be in 'odom'" in reason
    assert not station.says("task").startswith("active")


def test_rvizs_goal_keeps_the_altitude_and_the_flight_can_be_watched(station):
    altitude_m = station.position_m[2]
    station.send_pose((2, -1, 0))
    station.wait_until(lambda: station.says("task").startswith("active"))
    station.wait_until(
        lambda: station.seen.keys() == VIEWS.keys() and station.seen["/uav_planner/view/plan"].poses
    )
    station.wait_until(lambda: len(station.seen["/uav_planner/view/candidates"].markers) > 1)
    station.wait_until(lambda: station.says("task").startswith("arrived"))
    assert station.position_m[:2] == pytest.approx((2, -1), abs=0.5)
    assert station.position_m[2] == pytest.approx(altitude_m, abs=0.3)

    assert station.seen["/uav_planner/view/cloud"].width > 0
    assert station.says("route") == "no task"
    (body,), (camera,) = station.seen["/tf"].transforms, station.seen["/tf_static"].transforms
    assert (body.header.frame_id, body.child_frame_id) == ("odom", camera.header.frame_id)
    assert body.transform.translation.x == pytest.approx(2, abs=0.5)
    for name in STAGES:
        assert float({pair.key: pair.value for pair in station.statuses[name].values}["step_max_ms"]) > 0


def test_the_action_gives_feedback_and_can_be_cancelled(station):
    handle = station.go_to((9, -3, 1.5))
    station.wait_until(lambda: station.feedback and station.feedback[-1].speed_m_s > 0.7)
    assert station.feedback[-1].remaining_m < station.feedback[0].remaining_m
    handle.cancel_goal_async()
    assert station.end_of(handle) == (GoalStatus.STATUS_CANCELED, "cancelled by the operator")
    station.wait_until(lambda: station.speed_m_s < 0.15)
    assert math.dist(station.position_m, (9, -3, 1.5)) > 2


def test_hold_or_a_newer_goal_ends_an_action(station):
    held = station.go_to((9, -3, 1.5))
    assert station.call("hold").success
    assert station.end_of(held) == (GoalStatus.STATUS_ABORTED, "the operator asked to hold")

    replaced, newer = station.go_to((9, -3, 1.5)), station.go_to((6, -2, 1.5))
    assert station.end_of(replaced) == (GoalStatus.STATUS_ABORTED, "replaced by a newer goal")
    assert station.end_of(newer)[0] == GoalStatus.STATUS_SUCCEEDED
    assert math.dist(station.position_m, (6, -2, 1.5)) < 0.6


def test_strokes_are_flown_from_the_topic_the_preview_and_the_action(station):
    assert (
        station.end_of(station.go_to((4.5, -2, 1.5)))[0] == GoalStatus.STATUS_SUCCEEDED
    )  # Faces open space.
    start_m = station.position_m
    station.send_stroke("fly_stroke", AHEAD)
    station.wait_until(lambda: station.preview)
    station.wait_until(lambda: not station.preview and station.says("task").startswith("arrived"))
    assert math.dist(station.position_m, start_m) > 1.5

    station.send_stroke("preview_stroke", AHEAD)
    station.wait_until(lambda: station.preview and station.says("sketch").startswith("a path of"))
    end = station.preview[-1].pose.position
    assert station.says("task").startswith("arrived")
    assert station.call("fly_preview").success
    station.wait_until(lambda: not station.preview)
    assert math.dist(station.position_m, (end.x, end.y, end.z)) < 0.6

    status, reason = station.end_of(station.fly_sketch(AHEAD, image_stamp=Time(sec=1)))
    assert status == GoalStatus.STATUS_ABORTED
    station.wait_until(lambda: station.says("sketch").startswith("no path: "))
    assert station.says("sketch").removeprefix("no path: ") in reason


def test_it_lands_on_command(station):
    assert station.call("land").success
    station.wait_until(lambda: station.says("vehicle").startswith("disarmed"))
    assert station.position_m[2] < 0.4
