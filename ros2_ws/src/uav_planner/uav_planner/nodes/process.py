"""The life of a node's process: one thread, a steady clock, and a clean end on Ctrl-C."""

import gc
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import rclpy
from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from uav_planner.core.units import to_ns

NAMESPACE = "/uav_planner"
STALL_NS = to_ns(
    0.7
)  # By then the filter has stopped the vehicle. The bridge has a shorter limit of its own.
WAKING_NS = to_ns(4.0)  # A reliable sender takes up to 3 s to send again what a stalled reader missed.
_LONGEST_WAIT_S = 0.2


class SteadyNode(Node):
    def __init__(self, name: str) -> None:
        # Settings come from the one validated file, so there are no ROS parameters to serve.
        super().__init__(name, namespace=NAMESPACE, start_parameter_services=False)
        self._steady_clock = Clock(clock_type=ClockType.STEADY_TIME)
        self._awake_ns: int | None = None
        self._woken_until_ns = 0

    @property
    def just_woke(self) -> bool:
        """Whether this process was lately frozen or starved, so that what it reads may have waited long."""
        now_ns = time.monotonic_ns()
        return self._has_stalled(now_ns) or now_ns < self._woken_until_ns

    @property
    def distrusts_commands(self) -> bool:
        """People's commands come from other computers, with no time on them that we could trust."""
        return self.just_woke

    def note_awake(self) -> None:
        now_ns = time.monotonic_ns()
        if self._has_stalled(now_ns):
            self._woken_until_ns = now_ns + WAKING_NS
        self._awake_ns = now_ns

    def _has_stalled(self, now_ns: int) -> bool:
        return self._awake_ns is not None and now_ns - self._awake_ns > STALL_NS

    def every(self, period_s: float, callback: Callable[[], None]) -> Any:
        """A timer on a fixed grid: a late tick does not delay the next, and missed ones are dropped."""
        return self.create_timer(period_s, callback, clock=self._steady_clock)


@contextmanager
def ros_context() -> Iterator[None]:
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)  # rclpy's own races with shutdown.
    try:
        yield
    finally:
        rclpy.shutdown()


def spin(node: SteadyNode, until: Callable[[], bool] = lambda: False) -> bool:
    """Run `node` and destroy it. False if a signal ended it before `until` held."""
    signals: list[int] = []
    former = {
        number: signal.signal(number, lambda received, _: signals.append(received))
        for number in (signal.SIGINT, signal.SIGTERM)
    }
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    # A full collection over everything that start-up made would cost several control periods.
    gc.collect()
    gc.freeze()
    try:
        while not signals and not until():
            node.note_awake()
            executor.spin_once(_LONGEST_WAIT_S)
    finally:
        executor.shutdown()
        node.destroy_node()
        for number, handler in former.items():
            # Ctrl-C can come twice, from the terminal and from launch.
            signal.signal(number, signal.SIG_IGN if signals else handler)
    return not signals
