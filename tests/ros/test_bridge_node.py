"""The bridge's node and stage on real DDS, with the test sending a firmware's bytes."""

import itertools
import json
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from px4_wire_rig import RELEASES, Wire, assert_is_telemetry, needs_table, release, stand_ins, with_status

from uav_planner.core import px4_messages as px4
from uav_planner.core.config import load_config
from uav_planner.core.messages import Action, LinkStatus, Phase, Readiness, Request, VehicleState
from uav_planner.nodes import px4_edge
from uav_planner.nodes.bridge_node import BridgeNode
from uav_planner.nodes.ports import Inlet, Outlet
from uav_planner.nodes.process import SteadyNode
from uav_planner.nodes.supervisor import Supervisor
from uav_planner.nodes.topics import topic_for
from uav_planner.runtime.wiring import STAGES

SPEC = STAGES["px4_bridge"]
NAMESPACES = (f"/rig_{number}" for number in itertools.count())  # DDS remembers the nodes of other tests.


class Rig:
    """It is also the node's stage, so that it sees what the real one is given and sends."""

    def __init__(self, run_node):
        self.namespace = next(NAMESPACES)
        self.config = load_config().overlaid({"px4": {"namespace": self.namespace}})
        self.heard, self.sent = {}, {}
        self._bridge, self._run_node, self._writers = SPEC.build(self.config), run_node, []
        self.px4 = SteadyNode("px4")
        for kind in px4_edge.TO_PX4:
            Inlet(self.px4, topic_for(kind, self.config))
        self._requests, self._readiness = (
            Outlet(self.px4, topic_for(k, self.config)) for k in (Request, Readiness)
        )
        self.px4.every(0.04, self._publish)
        run_node(self.px4)
        self.node = BridgeNode(SPEC, self, self.config)
        self.run_until = run_node(self.node)

    def step(self, now_ns, inputs):
        outputs = self._bridge.step(now_ns, inputs)
        self.heard |= {kind: messages[-1] for kind, messages in inputs.messages.items()}
        self.sent |= {type(message): message for message in outputs}
        return outputs

    def offer(self, firmware, namespace=None):
        for kind, wire in firmware.items():
            topic = topic_for(kind, self.config)
            name = wire.topic(self.namespace if namespace is None else namespace)
            writer = self.px4.create_publisher(topic.ros_type, name, topic.writer_qos())
            self._writers.append((writer, wire))

    def offered_by_another_process(self, firmware):
        """This one cannot send a message that is longer than its px4_msgs says."""
        rows = [
            (wire.topic(self.namespace), kind.__name__, wire.cdr().hex()) for kind, wire in firmware.items()
        ]
        script = str(Path(__file__).with_name("firmware.py"))
        return Supervisor({"firmware": [sys.executable, script, json.dumps(rows)]})

    def _publish(self):
        self._readiness.publish(Readiness(time.monotonic_ns(), ""))
        for writer, wire in self._writers:
            writer.publish(wire.cdr(timestamp=time.time_ns() // 1000))

    @property
    def link(self):
        return self.heard.get(LinkStatus, LinkStatus(0, "not yet", ""))

    def take_off(self):
        """The bridge's state once it has been asked."""
        self.heard.pop(Request, None)
        while Request not in self.heard:
            self._requests.publish(Request(1, Action.TAKE_OFF, np.zeros(3)))
            asked_s = time.monotonic()
            self.run_until(lambda asked_s=asked_s: Request in self.heard or time.monotonic() > asked_s + 1)
        return self.sent[VehicleState]


@pytest.fixture
def rig(run_node):
    return Rig(run_node)


def test_topics_that_appear_late_and_without_a_suffix_are_found(rig):
    rig.run_until(lambda: "nothing publishes" in rig.link.problem)
    rig.offer({kind: Wire(kind, wire.fields, 0) for kind, wire in stand_ins().items()})
    rig.run_until(lambda: rig.link.problem == "" and stand_ins().keys() <= rig.heard.keys())
    for kind in stand_ins():
        assert_is_telemetry(rig.heard[kind])


@pytest.mark.parametrize(
    ("firmware", "named"),
    [
        (with_status(4), "vehicle_status_v4, where px4_msgs has"),
        (with_status(1, extra_flags=2), "vehicle_status_v1 is offered but nothing arrives"),
    ],
)
def test_a_mismatch_with_healthy_odometry_refuses_to_arm_and_says_why(rig, firmware, named):
    with rig.offered_by_another_process(firmware):
        rig.run_until(lambda: "does not match" in rig.link.problem and px4.VehicleOdometry in rig.heard)
        state = rig.take_off()
    assert state.phase is Phase.NO_LINK and px4.VehicleCommand not in rig.sent
    assert "px4_msgs does not match the firmware" in state.reason and named in state.reason


@needs_table
@pytest.mark.parametrize("name", RELEASES)
def test_each_releases_bytes_against_the_installed_px4_msgs(rig, name):
    with rig.offered_by_another_process(release(name)):
        if name == "1.17":
            rig.run_until(lambda: rig.link.problem == "" and px4.VehicleStatus in rig.heard)
            assert_is_telemetry(rig.heard[px4.VehicleStatus])
        else:
            rig.run_until(lambda: "does not match" in rig.link.problem)
            assert "px4_msgs does not match the firmware" in rig.take_off().reason


def test_another_namespace_is_named(rig):
    rig.offer(stand_ins(), namespace="/uav_9")
    rig.run_until(lambda: "'/uav_9'" in rig.link.problem)
    assert px4.VehicleOdometry not in rig.heard


def test_a_second_publisher_is_named_until_it_goes(rig):
    rig.offer(stand_ins())
    topic = topic_for(px4.OffboardControlMode, rig.config)
    intruder = rig.px4.create_publisher(topic.ros_type, topic.name, topic.writer_qos())
    rig.run_until(lambda: rig.link.other_writer and px4.VehicleStatus in rig.heard)
    assert rig.link.other_writer == f"/uav_planner/px4 also publishes {topic.name}"
    assert rig.link.other_writer in rig.take_off().reason
    rig.px4.destroy_publisher(intruder)
    rig.run_until(lambda: not rig.link.other_writer)


def test_a_second_bridge_counts_while_it_lives_though_dds_lists_it_for_longer(rig, tmp_path):
    (settings := tmp_path / "twin.yaml").write_text(f"px4: {{namespace: {rig.namespace}}}")
    with Supervisor({"twin": ["uav-planner", "node", "px4_bridge", f"--config={settings}"]}) as supervisor:
        rig.run_until(lambda: rig.link.other_writer.startswith("a second px4_bridge"))
        supervisor.kill("twin")
    rig.run_until(lambda: not rig.link.other_writer)
    assert rig.node.count_publishers(topic_for(px4.TrajectorySetpoint, rig.config).name) == 2


def test_telemetry_that_waited_through_a_stall_is_dropped(rig):
    rig.offer(stand_ins())
    rig.run_until(lambda: px4.VehicleStatus in rig.heard)
    rig.node.note_awake()
    rig._publish()
    time.sleep(1)
    assert [type(message) for message in rig.node.gather() if type(message) in stand_ins()] == []
    rig.heard.clear()
    rig.run_until(lambda: px4.VehicleStatus in rig.heard)
