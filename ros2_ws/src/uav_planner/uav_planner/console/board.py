"""The stack's newest messages. The flight's thread writes and the server's reads; neither ever waits."""

import time
from typing import Any

from uav_planner.core.messages import (
    Candidates,
    Cloud,
    DepthFrame,
    DepthStatus,
    FilterStatus,
    Plan,
    Readiness,
    Task,
    VehicleState,
)

SHOWN = (VehicleState, Task, DepthStatus, Readiness, FilterStatus, DepthFrame, Cloud, Candidates, Plan)


class Board:
    def __init__(self) -> None:
        self._heard: dict[type, tuple[float, Any]] = {}
        self.last_round: Candidates | None = None  # With paths: most rounds only let the plan stand.

    def put(self, message: object) -> None:
        if isinstance(message, SHOWN):
            self._heard[type(message)] = (time.monotonic(), message)
        if isinstance(message, Candidates) and len(message.paths_m):
            self.last_round = message

    def newest(self, kind: type, within_s: float = float("inf")) -> Any:
        """None if that topic has been silent for longer than `within_s`."""
        heard_s, message = self._heard.get(kind, (0.0, None))
        return message if time.monotonic() - heard_s <= within_s else None
