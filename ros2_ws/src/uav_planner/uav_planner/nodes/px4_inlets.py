"""Subscriptions to whichever of PX4's topics the firmware offers."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from uav_planner.core.config import Config
from uav_planner.core.units import to_ns
from uav_planner.nodes import px4_edge
from uav_planner.nodes.ports import Inlet
from uav_planner.nodes.process import SteadyNode
from uav_planner.nodes.px4_monitor import LinkMonitor
from uav_planner.nodes.topics import topic_for
from uav_planner.runtime.mailbox import QUEUE_LIMIT

SURVEY_PERIOD_S = 0.5
BACKLOG_NS = to_ns(0.1)  # After a stall, telemetry that was sent longer ago than this is history.


class Px4Inlets:
    def __init__(self, node: SteadyNode, config: Config) -> None:
        kinds = px4_edge.FROM_PX4
        self.monitor = LinkMonitor({kind: px4_edge.layout(kind) for kind in kinds}, config.px4.namespace)
        self._node = node
        self._inlets = {kind: Inlet(node, topic_for(kind, config), QUEUE_LIMIT) for kind in kinds}

    def survey(self, unread: Iterable[str] = ()) -> None:
        """Look at the DDS graph, where a topic may appear at any time, and follow it."""
        node, monitor = self._node, self.monitor
        names = (name for name, _ in node.get_topic_names_and_types() if monitor.concerns(name))
        monitor.survey(time.monotonic_ns(), filter(node.count_publishers, names), unread)
        for kind, inlet in self._inlets.items():
            if inlet.topic.name != monitor.names[kind]:
                inlet.close()
                self._inlets[kind] = Inlet(node, replace(inlet.topic, name=monitor.names[kind]), QUEUE_LIMIT)

    def take(self) -> Iterator[tuple[int, Any]]:
        """Each sound message that is waiting, after its arrival on the wall clock."""
        # DDS's stamps are trusted only after a stall: the agent may be on another computer's clock.
        now_ns, sent_from_ns = time.monotonic_ns(), time.time_ns() - BACKLOG_NS if self._node.just_woke else 0
        for kind, inlet in self._inlets.items():
            for cdr, info in inlet.take_undecoded():
                message = self.monitor.decode(now_ns, kind, cdr)
                if message is not None and info["source_timestamp"] >= sent_from_ns:
                    yield info["received_timestamp"], message
