import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray

from uav_planner.core import px4_messages as px4
from uav_planner.core.config import load_config
from uav_planner.core.messages import Action, DepthFrame, DepthStatus, Intrinsics, Request, SketchAdapter
from uav_planner.nodes.ports import Outlet
from uav_planner.nodes.stage_node import StageNode
from uav_planner.nodes.topics import topic_for
from uav_planner.runtime.wiring import StageSpec

# Apart from the nodes that other tests have killed, which DDS remembers for a while.
CONFIG = load_config().overlaid({"px4": {"namespace": "rig"}})
NEVER_S = 1000.0


class Listener:
    def __init__(self):
        self.steps = []

    def step(self, now_ns, inputs):
        self.steps.append(inputs)
        return []


@pytest.fixture
def rig(run_node):
    """A stage that steps only on its trigger, a sender of its inputs, and a way to run it."""
    latest, queued = (DepthStatus, Intrinsics, SketchAdapter, px4.VehicleStatus), (Request, DepthFrame)
    spec = StageSpec("listener", "", DepthStatus, NEVER_S, latest, queued, (px4.VehicleCommand,), 0.0)
    stage = Listener()
    node = StageNode(spec, stage, CONFIG)
    outlets = {kind: Outlet(node, topic_for(kind, CONFIG)) for kind in (DepthStatus, Intrinsics, *queued)}
    return node, stage, lambda message: outlets[type(message)].publish(message), run_node(node)


def test_a_step_gets_the_newest_of_a_latest_input_and_each_queued_one_once(rig):
    _, stage, send, run_until = rig
    for number in (1, 2, 3):
        send(Request(number, Action.HOLD, np.zeros(3)))
        send(Intrinsics(number, 1, 1.0, 1.0, 0.0, 0.0))
    for count in (1, 2):
        send(DepthStatus(count, ""))
        run_until(lambda count=count: len(stage.steps) == count)

    first, second = stage.steps
    assert [request.request_id for request in first.queued(Request)] == [1, 2, 3]
    assert not second.queued(Request)
    assert first.latest(Intrinsics).width == second.latest(Intrinsics).width == 3
    assert (first.latest(DepthStatus).stamp_ns, second.latest(DepthStatus).stamp_ns) == (1, 2)


def test_a_step_gets_every_frame_of_a_long_wait_but_no_malformed_one(rig):
    node, stage, send, run_until = rig
    topic = topic_for(DepthFrame, CONFIG)
    shapeless = topic.ros_type(depth_m=[1.0, 2.0])
    node.create_publisher(topic.ros_type, topic.name, topic.writer_qos()).publish(shapeless)
    for number in range(60):
        send(DepthFrame(number, 0, np.zeros(3), np.eye(3), np.ones(4), np.ones((90, 160))))
    send(DepthStatus(1, ""))
    run_until(lambda: stage.steps)
    assert [frame.stamp_ns for frame in stage.steps[0].queued(DepthFrame)] == list(range(60))


def test_diagnostics_name_the_topics_that_px4_lacks(rig):
    node, _, _, run_until = rig
    reports = []
    node.create_subscription(DiagnosticArray, "/diagnostics", reports.append, 1)
    run_until(lambda: reports)
    (status,) = reports[0].status
    assert status.message.split("; ") == [
        "nothing publishes /rig/fmu/out/vehicle_status_v1",
        "nothing reads /rig/fmu/in/vehicle_command",
    ]
