"""Reporting on /diagnostics."""

import time
from collections.abc import Iterable

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node
from std_msgs.msg import Header

from uav_planner.core.errors import InputError
from uav_planner.nodes.clock import stamp_from_ns
from uav_planner.nodes.process import SteadyNode

TOPIC = "/diagnostics"
REPORT_PERIOD_S = 1.0
PREFIX = "uav_planner: "
OK, WARN, ERROR, STALE = (getattr(DiagnosticStatus, name) for name in ("OK", "WARN", "ERROR", "STALE"))


def status(name: str, level: bytes, message: str, **values: object) -> DiagnosticStatus:
    pairs = [
        KeyValue(key=key, value=f"{value:.2f}" if isinstance(value, float) else str(value))
        for key, value in values.items()
    ]
    return DiagnosticStatus(
        name=PREFIX + name, hardware_id="uav_planner", level=level, message=message, values=pairs
    )


class Diagnostics:
    def __init__(self, node: Node) -> None:
        self._publisher = node.create_publisher(DiagnosticArray, TOPIC, 10)

    def publish(self, statuses: Iterable[DiagnosticStatus]) -> None:
        header = Header(stamp=stamp_from_ns(time.time_ns()))
        self._publisher.publish(DiagnosticArray(header=header, status=list(statuses)))


class InputReport:
    """Goes around the handling of one input. An InputError is reported as its refusal, and raised again."""

    def __init__(self, node: SteadyNode, noun: str) -> None:
        self._noun = noun
        self._logger = node.get_logger()
        self._diagnostics = Diagnostics(node)
        self._status = status(f"{noun} input", OK, "none refused")
        self._told: set[str] = set()  # Since the last report, so that a flood of inputs is not one of lines.
        node.every(REPORT_PERIOD_S, self._report)

    def __enter__(self) -> None:
        pass

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if error is None:
            self._status = status(f"{self._noun} input", OK, f"the last {self._noun} was passed on")
        elif isinstance(error, InputError):
            reason = f"{self._noun} refused: {error}"
            self._status = status(f"{self._noun} input", WARN, reason)
            if reason not in self._told:
                self._told.add(reason)
                self._logger.warning(reason)
                self._diagnostics.publish([self._status])
            raise InputError(reason) from None

    def _report(self) -> None:
        self._told.clear()
        self._diagnostics.publish([self._status])
