"""Finds anything else that could write to PX4's Offboard inputs."""

from collections import deque

from uav_planner.core import px4_messages as px4
from uav_planner.core.config import Config
from uav_planner.core.messages import VehicleState
from uav_planner.nodes.ports import Inlet
from uav_planner.nodes.process import SteadyNode
from uav_planner.nodes.topics import topic_for

STATES_COMPARED = 8


class OtherWriters:
    """DDS lists a killed process for 20 s more. So one with the bridge's own name, which may be the bridge
    before a restart, counts only while it is heard: a live bridge never stops sending its state.
    """

    def __init__(self, node: SteadyNode, config: Config) -> None:
        self.found = ""
        self._node = node
        self._topics = [topic_for(k, config).name for k in (px4.TrajectorySetpoint, px4.OffboardControlMode)]
        self._states = Inlet(node, topic_for(VehicleState, config), STATES_COMPARED)
        self._own_steps_ns: deque[int] = deque(maxlen=2 * STATES_COMPARED)
        self._suspected = False

    def note_step(self, now_ns: int) -> None:
        self._own_steps_ns.append(now_ns)

    def survey(self) -> None:
        """It takes two sightings, as an entry has no name while it joins or leaves the graph."""
        suspect = self._suspect()
        self.found, self._suspected = suspect if self._suspected else "", bool(suspect)

    def _suspect(self) -> str:
        node, namesake_on = self._node, ""
        for topic in self._topics:
            if node.count_publishers(topic) < 2:
                continue
            for writer in node.get_publishers_info_by_topic(topic):
                if (writer.node_namespace, writer.node_name) != (node.get_namespace(), node.get_name()):
                    return f"{writer.node_namespace.rstrip('/')}/{writer.node_name} also publishes {topic}"
            namesake_on = topic
        if namesake_on and any(state.reference_ns not in self._own_steps_ns for state in self._states.take()):
            return f"a second {node.get_name()} also publishes {namesake_on}"
        return ""
