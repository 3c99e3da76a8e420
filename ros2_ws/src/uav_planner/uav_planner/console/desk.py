"""Which page has control, and what its commands become. Whenever control ends, so does the task."""

import time
from collections import deque
from collections.abc import Callable
from typing import Protocol

import numpy as np

from uav_planner.console.board import Board
from uav_planner.console.client import Client
from uav_planner.console.commands import Button, Command, Fly, GoTo, Preview
from uav_planner.core.arrays import Floats
from uav_planner.core.config import Config
from uav_planner.core.errors import InputError
from uav_planner.core.messages import Action, Request, Sketch, Stroke, Task, TaskStatus, VehicleState

LINK_LOST = "the connection to the page in control was lost"

Publish = Callable[[object], None]

_REMEMBERED_TASKS = 8


class Flight(Protocol):
    """A simulated flight, as the server's thread may use it."""

    number: int  # Goes up with each restart.
    ending: str  # Empty while it goes on.

    def restart(self) -> None: ...


class Desk:
    def __init__(self, config: Config, board: Board, publish: Publish, flight: Flight | None) -> None:
        self.holder: Client | None = None
        self.heir: Client | None = None  # It has asked for control, and gets it if the holder lets go.
        self._board, self._publish, self._flight = board, publish, flight
        self._timeout_ms = 1000 * config.console.link_timeout_s
        self._takeoff_m = config.px4.takeoff_height_m
        self._started: deque[int] = deque(maxlen=_REMEMBERED_TASKS)  # Request ids of the holder's tasks.
        self._dropped: dict[int, str] = {}  # Those of the last holder that started any, and why it left.
        self._last_id = 0
        self._closed = False

    def admit(self, client: Client, command: Command, now_ms: int) -> None:
        """Refuse a command that is late, or that is not this page's to give. Anyone may stop the vehicle."""
        if self._closed:
            raise InputError("the console is shutting down")
        if now_ms - command.tick_ms > self._timeout_ms or command.tick_ms <= client.lapsed_ms:
            raise InputError("a command arrived late, and was ignored")
        if client is not self.holder and command.do not in ("hold", "take_control"):
            raise InputError("this page is only watching: take control first")

    def obey(self, client: Client, command: Button | Preview | Fly | GoTo) -> None:
        if isinstance(command, Preview):
            client.stroke_number, client.stroke_id, client.sketch = command.number, self._new_id(), None
            points_uv = np.array(command.points_uv, dtype=float).reshape(-1, 2)
            self._publish(Stroke(client.stroke_id, command.frame_stamp_ns, points_uv))
        elif isinstance(command, Fly):
            sketch = client.sketch
            if sketch is None or command.number != client.stroke_number or not len(sketch.path_m):
                raise InputError("there is no previewed path to fly")
            client.sketch = None
            self._start(sketch.stroke_id, Action.FLY_SKETCH, np.array([command.length_m, 0, 0]), sketch.epoch)
        elif isinstance(command, GoTo):
            self._start(self._new_id(), Action.GO_TO, np.array(command.position_m), command.epoch)
        elif command.do == "take_control":
            if self.holder is None:
                self.holder = client
            elif client is not self.holder:
                self.heir = client
        elif command.do == "release_control":
            heir = self.heir
            self._end_control("control was given up")
            self.holder = heir
        elif command.do == "restart":
            if self._flight is None:
                raise InputError("only a simulated flight can be restarted")
            client.stroke_id, client.sketch = 0, None
            self._flight.restart()
        else:
            climb_m = self._takeoff_m if command.do == "take_off" else 0.0
            self._publish(Request(self._new_id(), Action[command.do.upper()], np.array([0.0, 0.0, climb_m])))

    def awaiting(self, sketch: Sketch) -> Client | None:
        """The page whose newest stroke this answers, which may now fly it."""
        if self.holder is None or self.holder.stroke_id != sketch.stroke_id:
            return None
        self.holder.sketch = sketch
        return self.holder

    def expire(self, now_ms: int) -> None:
        """Take control from a page that has gone silent."""
        if self.holder and now_ms - self.holder.echo_ms > self._timeout_ms:
            self.holder.lapsed_ms = now_ms
            self._end_control(LINK_LOST)

    def insist(self) -> None:
        """Renew the holder's task, so that it ends if this process dies. Cancel a dropped one again."""
        task = self._board.newest(Task)
        if task and task.status is TaskStatus.ACTIVE and task.request_id in self._dropped:
            self._cancel(task.request_id)
        elif task and task.status is TaskStatus.ACTIVE and task.request_id in self._started:
            self._keep(task.request_id)

    def why_dropped(self, task: Task) -> str:
        """The mission stage knows only that the operator cancelled."""
        return self._dropped.get(task.request_id, "") if task.status is TaskStatus.CANCELLED else ""

    def leave(self, client: Client) -> None:
        if client is self.holder:
            self._end_control(LINK_LOST)
        elif client is self.heir:
            self.heir = None

    def close(self) -> None:
        self._closed = True
        self._end_control("the console shut down")

    def _start(self, request_id: int, action: Action, position_m: Floats, epoch: int) -> None:
        state = self._board.newest(VehicleState)
        if state and state.epoch != epoch:
            raise InputError("the position estimate has restarted since that was drawn: draw it again")
        self._started.append(request_id)
        self._keep(request_id)  # First, so that the task is never without its lease.
        self._publish(Request(request_id, action, position_m))

    def _end_control(self, why: str) -> None:
        if self.holder:
            self.holder.stroke_id, self.holder.sketch = 0, None
        self.holder = self.heir = None
        # A task that the mission stage has yet to report is still to come; one before its present is over.
        task, started = self._board.newest(Task), list(self._started)
        if task and task.request_id in started:
            started = started[started.index(task.request_id) + (task.status is not TaskStatus.ACTIVE) :]
        self._started.clear()
        if started:
            self._dropped = dict.fromkeys(started, why)
        for request_id in started:
            self._cancel(request_id)

    def _keep(self, request_id: int) -> None:
        self._publish(Request(request_id, Action.KEEP, np.zeros(3)))

    def _cancel(self, request_id: int) -> None:
        self._publish(Request(request_id, Action.CANCEL, np.zeros(3)))

    def _new_id(self) -> int:
        self._last_id = max(time.monotonic_ns(), self._last_id + 1)  # Unique across restarts too.
        return self._last_id
