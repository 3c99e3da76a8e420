"""The web server. It runs in a thread of its own, beside the simulated flight or the ROS node."""

import asyncio
import json
import logging
import threading
import time
from contextlib import suppress
from pathlib import Path

from aiohttp import WSCloseCode, WSMsgType, web
from aiohttp.http import HttpProcessingError

from uav_planner.console.access import Access
from uav_planner.console.board import Board
from uav_planner.console.client import BEAT_COST, COMMAND_COST, Client
from uav_planner.console.commands import MAX_MESSAGE_BYTES, Beat, PracticeCommand, read_command
from uav_planner.console.desk import Desk, Flight, Publish
from uav_planner.console.packing import pack_sketch
from uav_planner.console.practice import Practice
from uav_planner.console.updates import Updates
from uav_planner.core.config import Config
from uav_planner.core.errors import InputError
from uav_planner.core.messages import Request, Sketch, SketchAdapter, Stroke

PUBLISHED: tuple[type, ...] = (Request, Stroke, SketchAdapter)
STATIC_DIR = Path(__file__).with_name("static")
MAX_CLIENTS = 8
UPDATE_PERIOD_S = 1 / 15
WATCH_PERIOD_S = 0.1
ABANDONED_S = 15.0  # A page that is silent for this long gives up its place.
CLOSING_S = 0.5

_log = logging.getLogger(__name__)
# aiohttp would quote a malformed request, and the token with it.
_log.addFilter(lambda record: not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError)))


class Console:
    """Serves until closed. It calls `publish` from its own thread; `hear` may be called from any."""

    def __init__(self, config: Config, publish: Publish, flight: Flight | None = None) -> None:
        self.access = Access(config.console)
        self._board = Board()
        self._desk = Desk(config, self._board, publish, flight)
        self._updates = Updates(config, self._board, self._desk, flight)
        self._practice = Practice(config, publish)
        self._sockets: set[web.WebSocketResponse] = set()
        self._closing = asyncio.Event()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._run, name="console", daemon=True)
        self._thread.start()

    def hear(self, message: object) -> None:
        if not isinstance(message, Sketch):
            self._board.put(message)
        elif not self._loop.is_closed():
            self._loop.call_soon_threadsafe(self._answer, message)

    def close(self) -> None:
        """On return, the cancelling of any task that a page started has been published."""
        if not self._loop.is_closed():
            self._loop.call_soon_threadsafe(self._closing.set)
            self._thread.join()
            self._loop.close()

    def _run(self) -> None:
        self._loop.run_until_complete(self._serve())
        self._loop.run_until_complete(self._loop.shutdown_default_executor())

    async def _serve(self) -> None:
        app = web.Application()
        self.access.guard(app)
        app.add_routes([web.get("/", _page), web.get("/ws", self._talk), web.static("/static", STATIC_DIR)])
        runner = web.AppRunner(app, access_log=None, logger=_log, shutdown_timeout=CLOSING_S)
        await runner.setup()
        try:
            await web.SockSite(runner, self.access.listener).start()
            while not await _wait(self._closing, WATCH_PERIOD_S):
                self._desk.expire(_now_ms())
                self._desk.insist()
        finally:
            self._desk.close()
            await self._practice.close()
            await asyncio.gather(*(_hang_up(socket, WSCloseCode.GOING_AWAY) for socket in self._sockets))
            await runner.cleanup()

    async def _talk(self, request: web.Request) -> web.WebSocketResponse:
        if len(self._sockets) >= MAX_CLIENTS:
            raise web.HTTPServiceUnavailable(text=f"The console already has {MAX_CLIENTS} pages open.")
        socket = web.WebSocketResponse(
            timeout=CLOSING_S,
            receive_timeout=ABANDONED_S,
            autoping=False,  # So that pings count against the allowance too.
            compress=False,
            max_msg_size=MAX_MESSAGE_BYTES,
        )
        await socket.prepare(request)
        self._sockets.add(socket)
        client = Client(_now_ms())
        client.post("settings", **self._updates.settings())
        sending = asyncio.create_task(self._send(socket, client))
        try:
            with suppress(asyncio.TimeoutError, ConnectionError):
                await self._receive(socket, client)
        finally:
            self._desk.leave(client)
            self._sockets.discard(socket)
            sending.cancel()
            await _hang_up(socket, WSCloseCode.POLICY_VIOLATION)
        return socket

    async def _receive(self, socket: web.WebSocketResponse, client: Client) -> None:
        """Until the page leaves, or says more than it may."""
        async for message in socket:
            now_ms, cost = _now_ms(), COMMAND_COST
            if message.type is WSMsgType.PING:
                await asyncio.wait_for(socket.pong(message.data), CLOSING_S)
            elif message.type is WSMsgType.TEXT:
                cost = self._handle(client, message.data, now_ms)
            if not client.can_afford(cost + len(str(message.data)) / 2000, now_ms):
                return

    def _handle(self, client: Client, text: str, now_ms: int) -> float:
        """Returns what the message costs."""
        self._desk.expire(now_ms)  # First: a word after a gap does not undo the gap.
        try:
            command = read_command(text)
            client.note_echo(command.tick_ms, now_ms)
            if isinstance(command, Beat):
                return BEAT_COST
            self._desk.admit(client, command, now_ms)
            if isinstance(command, PracticeCommand):
                self._practice.obey(client, command)
            else:
                self._desk.obey(client, command)
        except InputError as error:
            client.tell(str(error)[:300])
        return COMMAND_COST

    async def _send(self, socket: web.WebSocketResponse, client: Client) -> None:
        due_s = 0.0
        with suppress(ConnectionError):
            while True:
                for letter in client.take_post():
                    await socket.send_str(json.dumps(letter))
                if time.monotonic() >= due_s:
                    due_s = time.monotonic() + UPDATE_PERIOD_S
                    if client.keeps_up:
                        await socket.send_str(json.dumps(self._updates.next_for(client, _now_ms())))
                await _wait(client.has_post, due_s - time.monotonic())

    def _answer(self, sketch: Sketch) -> None:
        if client := self._desk.awaiting(sketch):
            client.post("sketch", number=client.stroke_number, **pack_sketch(sketch))


async def _page(_: web.Request) -> web.FileResponse:
    return web.FileResponse(STATIC_DIR / "index.html")


async def _hang_up(socket: web.WebSocketResponse, code: int) -> None:
    await socket.close(code=code, drain=False)  # A page that has stopped reading would never drain.


async def _wait(event: asyncio.Event, timeout_s: float) -> bool:
    with suppress(asyncio.TimeoutError):
        await asyncio.wait_for(event.wait(), timeout_s)
    return event.is_set()


def _now_ms() -> int:
    return time.monotonic_ns() // 1_000_000
