"""Any stage as a ROS node, wired as its `StageSpec` says."""

import itertools
import statistics
import time
from collections.abc import Iterator, Sequence

from uav_planner.core.config import Config
from uav_planner.core.stage import Inputs, Stage
from uav_planner.core.units import to_ns
from uav_planner.nodes.diagnostics import OK, REPORT_PERIOD_S, WARN, Diagnostics, status
from uav_planner.nodes.graph import RECORDER
from uav_planner.nodes.ports import Inlet, Outlet
from uav_planner.nodes.process import STALL_NS, SteadyNode
from uav_planner.nodes.topics import OPTIONAL, topic_for
from uav_planner.runtime.codec import PX4_KINDS
from uav_planner.runtime.mailbox import QUEUE_LIMIT, Mailbox
from uav_planner.runtime.wiring import STAGES, StageSpec


class StageNode(SteadyNode):
    supplied: tuple[type, ...] = ()  # Inputs that a subclass gathers in a way of its own.
    distrusts_commands = False  # A stage's own come from its present step.

    def __init__(self, spec: StageSpec, stage: Stage, config: Config) -> None:
        super().__init__(spec.name)
        self.spec = spec
        self.stage = stage
        self.stalled = False  # Whether the present step is long overdue.
        self._stepped_ns: int | None = None
        self._mailbox = Mailbox(spec)
        self._sequence = itertools.count()
        self._inlets = {
            kind: Inlet(
                self,
                topic_for(kind, config),
                depth=QUEUE_LIMIT if kind in spec.queued else 1,
                on_message=self._on_trigger if kind is spec.trigger else None,
            )
            for kind in spec.latest + spec.queued
            if kind not in self.supplied
        }
        self._outlets = {kind: Outlet(self, topic_for(kind, config)) for kind in spec.outputs}
        self._step_times_ms: list[float] = []
        self._diagnostics = Diagnostics(self)
        self._period = self.every(spec.period_s, self._step)
        self.every(REPORT_PERIOD_S, self._report)

    def gather(self) -> Iterator[object]:
        for inlet in self._inlets.values():
            yield from inlet.take()

    def step_stage(self, now_ns: int, inputs: Inputs) -> Sequence[object]:
        return self.stage.step(now_ns, inputs)

    def after_step(self, now_ns: int) -> None:
        """For a subclass's work that must not delay the outputs."""

    def figures(self) -> dict[str, object]:
        """What a subclass adds to the diagnostics."""
        return {}

    def readers_of(self, topic: str) -> set[str]:
        return {reader.node_name for reader in self.get_subscriptions_info_by_topic(topic)} - {RECORDER}

    def _on_trigger(self, message: object) -> None:
        self._mailbox.put(next(self._sequence), message)
        self._period.reset()
        self._step()

    def _step(self) -> None:
        began_ns = time.monotonic_ns()
        for message in self.gather():
            self._mailbox.put(next(self._sequence), message)
        now_ns = time.monotonic_ns()  # After the last input, so that none is from the future.
        self.stalled = now_ns - (self._stepped_ns or now_ns) > to_ns(self.spec.period_s) + STALL_NS
        self._stepped_ns = now_ns
        inputs, _ = self._mailbox.take(now_ns)
        for message in self.step_stage(now_ns, inputs):
            self._outlets[type(message)].publish(message)
        self._step_times_ms.append((time.monotonic_ns() - began_ns) / 1e6)
        self.after_step(now_ns)

    def _report(self) -> None:
        times_ms, self._step_times_ms = self._step_times_ms or [0.0], []
        gaps = list(self.wiring_gaps())
        level, message = OK, "running"
        if gaps:
            level, message = WARN, "; ".join(gaps)
        elif max(times_ms) > self.spec.period_s * 1e3:
            level, message = WARN, f"a step took longer than its period of {self.spec.period_s * 1e3:g} ms"
        figures = {
            "connected": not gaps,
            "steps": len(times_ms),
            "step_p50_ms": statistics.median(times_ms),
            "step_max_ms": max(times_ms),
            **self.figures(),
        }
        self._diagnostics.publish([status(self.spec.name, level, message, **figures)])

    def wiring_gaps(self) -> Iterator[str]:
        """What this node has not discovered. The two ends of a topic can find each other seconds apart."""
        for kind, inlet in self._inlets.items():
            if kind not in OPTIONAL and not self.count_publishers(inlet.topic.name):
                yield f"nothing publishes {inlet.topic.name}"
        for kind, outlet in self._outlets.items():
            name = outlet.topic.name
            readers = self.readers_of(name)
            if kind in PX4_KINDS and not readers:
                yield f"nothing reads {name}"
            for spec in STAGES.values():
                if kind in spec.latest + spec.queued and spec.name not in readers:
                    yield f"{spec.name} does not read {name}"
