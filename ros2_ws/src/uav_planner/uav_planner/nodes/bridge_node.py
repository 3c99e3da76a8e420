"""The PX4 bridge's node, which also tells its stage what only the DDS graph shows."""

import time
from collections.abc import Iterator, Sequence

from uav_planner.core.config import Config
from uav_planner.core.messages import LinkStatus
from uav_planner.core.stage import Inputs, Stage
from uav_planner.core.units import to_ns
from uav_planner.nodes import px4_edge
from uav_planner.nodes.other_writers import OtherWriters
from uav_planner.nodes.ports import Outlet
from uav_planner.nodes.px4_inlets import SURVEY_PERIOD_S, Px4Inlets
from uav_planner.nodes.px4_monitor import REQUIRED
from uav_planner.nodes.stage_node import StageNode
from uav_planner.nodes.topics import topic_for
from uav_planner.px4.telemetry import STALL_NS
from uav_planner.runtime.wiring import StageSpec


class BridgeNode(StageNode):
    supplied = (LinkStatus, *px4_edge.FROM_PX4)

    def __init__(self, spec: StageSpec, stage: Stage, config: Config) -> None:
        super().__init__(spec, stage, config)
        self._px4 = Px4Inlets(self, config)
        self._writers = OtherWriters(self, config)
        self._px4_inputs = [topic_for(kind, config).name for kind in px4_edge.TO_PX4]
        self._link_outlet = Outlet(self, topic_for(LinkStatus, config))
        self._surveyed_ns = 0

    def gather(self) -> Iterator[object]:
        yield from super().gather()
        yield from (message for _, message in self._px4.take())
        yield self._link_status()

    def step_stage(self, now_ns: int, inputs: Inputs) -> Sequence[object]:
        self._writers.note_step(now_ns)
        if self.stalled:  # Some inputs may have been read before it. PX4 has moved on since.
            inputs = Inputs.of(self._link_status())
        # PX4's go first: the state wakes every other node, and they could take this one's core.
        outputs = sorted(
            super().step_stage(now_ns, inputs), key=lambda each: type(each) not in px4_edge.TO_PX4
        )
        # A stall within the step: one late heartbeat would call off the failsafe that PX4 has begun.
        return outputs if time.monotonic_ns() - now_ns <= STALL_NS else []

    def after_step(self, now_ns: int) -> None:
        """The graph is searched just after a setpoint, when there is most time until the next."""
        if now_ns - self._surveyed_ns >= to_ns(SURVEY_PERIOD_S):
            self._surveyed_ns = now_ns
            self._px4.survey(unread=[name for name in self._px4_inputs if not self.readers_of(name)])
            self._writers.survey()
            self._link_outlet.publish(self._link_status())

    def wiring_gaps(self) -> Iterator[str]:
        monitor = self._px4.monitor
        absent = monitor.absent(time.monotonic_ns())
        yield from (f"nothing publishes {monitor.names[kind]}" for kind in absent if kind in REQUIRED)
        yield from super().wiring_gaps()

    def figures(self) -> dict[str, object]:
        monitor = self._px4.monitor
        return {"absent_topics": " ".join(monitor.names[k] for k in monitor.absent(time.monotonic_ns()))}

    def _link_status(self) -> LinkStatus:
        now_ns = time.monotonic_ns()
        return LinkStatus(now_ns, self._px4.monitor.problem(now_ns), self._writers.found)
