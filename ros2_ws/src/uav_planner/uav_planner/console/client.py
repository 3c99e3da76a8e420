"""One open page: how fresh its word is, how much it may say, and what waits to be sent to it."""

import asyncio
from collections import deque
from typing import Any

from uav_planner.core.errors import InputError
from uav_planner.core.messages import Sketch

UPDATES_IN_FLIGHT = 2  # No more are sent until the page has answered one, so nothing queues for a slow page.
ALLOWANCE_PER_S, MAX_ALLOWANCE = 100.0, 300.0
BEAT_COST, COMMAND_COST = 1.0, 5.0


class Client:
    """Times are milliseconds on the server's steady clock, which the page echoes."""

    def __init__(self, now_ms: int) -> None:
        self.echo_ms = now_ms  # When the newest update that it has answered was sent.
        self.round_trip_ms = 0
        self.lapsed_ms = 0  # When it last lost control by silence.
        self.shown: dict[str, object] = {}  # By part of the update, the message that it has been sent.
        self.stroke_number = self.stroke_id = 0
        self.sketch: Sketch | None = None  # The answer to that stroke, until it is flown.
        self.has_post = asyncio.Event()
        self._post: dict[str, dict[str, Any]] = {}
        self._unanswered_ms: deque[int] = deque()
        self._sent_ms = 0
        self._allowance, self._charged_ms = MAX_ALLOWANCE, now_ms

    @property
    def keeps_up(self) -> bool:
        return len(self._unanswered_ms) < UPDATES_IN_FLIGHT

    def note_update(self, now_ms: int) -> None:
        self._unanswered_ms.append(now_ms)
        self._sent_ms = now_ms

    def note_echo(self, tick_ms: int, now_ms: int) -> None:
        if tick_ms > self._sent_ms:
            raise InputError("message: tick_ms is not that of an update")
        self.echo_ms = max(self.echo_ms, tick_ms)
        while self._unanswered_ms and self._unanswered_ms[0] <= tick_ms:
            self.round_trip_ms = now_ms - self._unanswered_ms.popleft()

    def can_afford(self, cost: float, now_ms: int) -> bool:
        earned = ALLOWANCE_PER_S * (now_ms - self._charged_ms) / 1000
        self._allowance, self._charged_ms = min(self._allowance + earned, MAX_ALLOWANCE) - cost, now_ms
        return self._allowance >= 0

    def post(self, kind: str, **content: Any) -> None:
        """Send this at once. It replaces one of its kind that has not left yet."""
        self._post[kind] = {"kind": kind, **content}
        self.has_post.set()

    def tell(self, text: str) -> None:
        self.post("notice", text=text)

    def take_post(self) -> list[dict[str, Any]]:
        self.has_post.clear()
        post, self._post = self._post, {}
        return list(post.values())
