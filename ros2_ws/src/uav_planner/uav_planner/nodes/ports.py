"""A node's ends of the stack's topics."""

import math
import time
from collections.abc import Callable, Iterator
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node

from uav_planner.core.messages import Action, Request
from uav_planner.nodes.process import SteadyNode
from uav_planner.nodes.topics import Topic

JUST_WOKE = "the node has just come out of a stall, so the command may be old; send it again"
STOPS = (Action.HOLD, Action.CANCEL)  # However late, these move nothing.


class _NeverReady(ReentrantCallbackGroup):
    """Keeps a subscription out of the executor's wait set."""

    def can_execute(self, entity: object) -> bool:
        return False


class Inlet:
    """A subscription. Without `on_message`, its messages wait in DDS until `take` asks for them.

    So a node does not wake for each one, and never decodes a map that a newer one has replaced.
    """

    def __init__(
        self, node: Node, topic: Topic, depth: int = 1, on_message: Callable[[Any], None] | None = None
    ) -> None:
        self.topic = topic
        self.heard_ns: int | None = None
        self._depth = depth
        self._on_message = on_message
        self._node = node
        self._subscription = node.create_subscription(
            topic.ros_type,
            topic.name,
            self._deliver,
            topic.reader_qos(depth),
            callback_group=None if on_message else _NeverReady(),
            raw=topic.raw,
        )

    def take(self) -> Iterator[Any]:
        """The waiting messages, oldest first."""
        return (message for _, message in self.take_stamped())

    def take_stamped(self) -> Iterator[tuple[int, Any]]:
        """The same, each after the time at which it reached this process, on the wall clock."""
        for wire, info in self.take_undecoded():
            if (message := self._convert(wire)) is not None:
                yield info["received_timestamp"], message

    def take_undecoded(self) -> Iterator[tuple[Any, Any]]:
        """Each as ROS gives it, with DDS's information on it."""
        handle = self._subscription.handle
        for _ in range(self._depth):
            with handle:
                taken = handle.take_message(self.topic.ros_type, self.topic.raw)
            if taken is None:
                return
            yield taken

    def close(self) -> None:
        self._node.destroy_subscription(self._subscription)

    def _deliver(self, wire: Any) -> None:
        if self._on_message and (message := self._convert(wire)) is not None:
            self._on_message(message)

    def _convert(self, wire: Any) -> Any:
        """None for a malformed message, such as one typed by hand without its array's shape."""
        self.heard_ns = time.monotonic_ns()
        try:
            return self.topic.from_ros(wire)
        except ValueError as error:
            warning = f"dropped a message on {self.topic.name}: {error}"
            self._node.get_logger().warning(warning, throttle_duration_sec=1)
            return None


class Watch:
    """The newest message on a topic."""

    def __init__(self, node: Node, topic: Topic) -> None:
        self._inlet = Inlet(node, topic)
        self._newest: Any = None

    def newest(self, within_s: float = math.inf) -> Any:
        """None if the topic has been silent for longer than `within_s`. Ask more often than that."""
        self._newest = next(self._inlet.take(), self._newest)
        heard_ns = self._inlet.heard_ns
        return self._newest if heard_ns and time.monotonic_ns() - heard_ns <= within_s * 1e9 else None


class Outlet:
    def __init__(self, node: SteadyNode, topic: Topic) -> None:
        self.topic = topic
        self._node = node
        self._publisher = node.create_publisher(topic.ros_type, topic.name, topic.writer_qos())

    def publish(self, message: object) -> None:
        if isinstance(message, Request) and self._node.distrusts_commands and message.action not in STOPS:
            self._node.get_logger().warning(f"dropped a command: {JUST_WOKE}", throttle_duration_sec=1)
        else:
            self._publisher.publish(self.topic.to_ros(message))
