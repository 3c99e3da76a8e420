"""The optional node that records the stack's topics.

It reads best-effort, so no sender waits for it. While the disk is slow, messages wait in DDS's queues,
which have a fixed length and drop the oldest.
"""

import time
from dataclasses import replace
from pathlib import Path

from rclpy.qos import ReliabilityPolicy

from uav_planner.core.config import Config
from uav_planner.core.messages import Cloud, DepthImage, Intrinsics, LocalMap
from uav_planner.core.units import to_s
from uav_planner.logs.recording import Recording
from uav_planner.nodes import px4_edge
from uav_planner.nodes.clock import wall_offset_ns
from uav_planner.nodes.diagnostics import ERROR, OK, REPORT_PERIOD_S, WARN, Diagnostics, status
from uav_planner.nodes.graph import RECORDER
from uav_planner.nodes.ports import Inlet
from uav_planner.nodes.process import SteadyNode
from uav_planner.nodes.px4_inlets import Px4Inlets
from uav_planner.nodes.topics import topic_for
from uav_planner.runtime.codec import STACK_KINDS
from uav_planner.runtime.mailbox import QUEUE_LIMIT

WRITE_PERIOD_S = 0.2
QUEUED_S = QUEUE_LIMIT / 100  # How long the queue of the fastest topic, the odometry, lasts.

# A DepthFrame is all that the stack keeps of an image and its lens, and the maps follow from the frames.
_LEFT_OUT = (DepthImage, Intrinsics, LocalMap, Cloud)


class RecorderNode(SteadyNode):
    def __init__(self, config: Config, folder: Path) -> None:
        self._recording = Recording(folder, config, time.monotonic_ns(), wall_offset_ns())
        super().__init__(RECORDER)
        kinds = [kind for kind in (*STACK_KINDS, *px4_edge.TO_PX4) if kind not in _LEFT_OUT]
        topics = (
            replace(topic_for(kind, config), reliability=ReliabilityPolicy.BEST_EFFORT) for kind in kinds
        )
        self._inlets = [Inlet(self, topic, QUEUE_LIMIT) for topic in topics]
        self._px4 = Px4Inlets(self, config)
        self._diagnostics = Diagnostics(self)
        self._written_ns = time.monotonic_ns()
        self._lost_s = 0.0
        self._told = ""
        self.every(WRITE_PERIOD_S, self._write)
        self.every(REPORT_PERIOD_S, self._report)

    def destroy_node(self) -> None:
        self._write()
        self._recording.close()
        super().destroy_node()

    def _write(self) -> None:
        now_ns, offset_ns = time.monotonic_ns(), wall_offset_ns()
        arrivals = [*self._px4.take(), *(each for inlet in self._inlets for each in inlet.take_stamped())]
        # Each arrived since the last write, whatever a step of the wall clock makes of its time.
        until_ns = time.monotonic_ns()
        self._recording.write(
            (min(max(wall_ns - offset_ns, self._written_ns), until_ns), each) for wall_ns, each in arrivals
        )
        self._lost_s += max(to_s(now_ns - self._written_ns) - QUEUED_S, 0.0)
        self._written_ns = now_ns

    def _report(self) -> None:
        self._px4.survey()
        recording = self._recording
        level, message = OK, f"recording to {recording.path}"
        if recording.problem:
            level, message = ERROR, f"the recording has stopped: {recording.problem}"
        elif self._lost_s:
            level, message = WARN, f"{message}, with gaps: the disk or this node is too slow"
        if message != self._told:
            self._told = message
            self.get_logger().info(message)
        figures = {"connected": True, "free_gb": recording.free_bytes / 1e9, "lost_s": self._lost_s}
        self._diagnostics.publish([status(RECORDER, level, message, **figures)])
