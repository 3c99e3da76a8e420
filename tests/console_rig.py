"""Messages for the console to show, and a page that speaks its protocol without a browser."""

import asyncio
import time
from contextlib import asynccontextmanager

import aiohttp
import numpy as np

from uav_planner.core.camera import Mount
from uav_planner.core.config import load_config
from uav_planner.core.messages import (
    Action,
    DepthFrame,
    Phase,
    Request,
    Sketch,
    Task,
    TaskStatus,
    VehicleState,
)

PATIENCE_S = 60
HOVER_M = np.array([0.0, 0.0, 1.5])
STRAIGHT_UV = [[0.5, 1.0], [0.5, 0.75], [0.5, 0.5]]


def console_config(**console):
    """The long timeout keeps a busy computer from losing the link in tests that are not about that."""
    return load_config().overlaid({"console": {"port": 0, "link_timeout_s": 10, **console}})


def vehicle_state(phase=Phase.FLYING, epoch=1, reason="", battery=0.8, position_m=HOVER_M):
    zero, level = np.zeros(3), np.array([1.0, 0, 0, 0])
    estimate = (1, epoch, True, position_m, zero, level, phase, reason, battery)
    return VehicleState(*estimate, 1, HOVER_M, zero, zero, 0.0, 1, HOVER_M, 0.0)


def task(request_id, status=TaskStatus.ACTIVE, reason=""):
    return Task(1, 1, 7, request_id, status, np.array([3.0, 0, 1.5]), 3.0, reason)


def depth_frame(depth_m, stamp_ns=1):
    """From a level vehicle at HOVER_M that faces +x."""
    mount, (height, width) = Mount(load_config().camera), depth_m.shape
    pinhole_px = np.array([0.55 * width, 0.55 * width, (width - 1) / 2, (height - 1) / 2])
    lens_m = HOVER_M + mount.position_body_m
    return DepthFrame(stamp_ns, 1, lens_m, mount.body_from_optical, pinhole_px, depth_m.astype(np.float32))


def sketch_for(stroke, length_m=3.0, reason=""):
    path_m = np.linspace(HOVER_M, HOVER_M + np.array([length_m, 0, 0]), 20 if length_m else 0)
    clear = np.ones(1, np.uint8)
    return Sketch(1, 1, stroke.stroke_id, 1, stroke.points_uv, path_m[None], clear, path_m, reason)


def actions(published):
    return [each.action for each in published if isinstance(each, Request) and each.action is not Action.KEEP]


def wait_until(condition, pause=time.sleep):
    deadline_s = time.monotonic() + PATIENCE_S
    while not (found := condition()):
        assert time.monotonic() < deadline_s
        pause(0.02)
    return found


class Page:
    """It answers updates only while it waits for something."""

    def __init__(self, socket):
        self.socket = socket
        self.tick_ms = 0

    async def send(self, do, **content):
        await self.socket.send_json({"do": do, "tick_ms": self.tick_ms, **content})

    async def expect(self, kind, where=lambda _: True):
        return await asyncio.wait_for(self._next(kind, where), PATIENCE_S)

    async def until(self, condition):
        return (await self.expect("update", lambda update: condition(update["status"])))["status"]

    async def ask(self, do, kind, /, **content):
        await self.send(do, **content)
        return await self.expect(kind)

    async def take_control(self):
        while (await self.until(lambda _: True))["control"] != "yours":
            await self.send("take_control")

    async def _next(self, kind, where):
        while True:
            message = await self.socket.receive_json()
            if message["kind"] == "update":
                self.tick_ms = message["tick_ms"]
                await self.send("beat")
            if message["kind"] == kind and where(message):
                return message


@asynccontextmanager
async def open_page(url, in_control=True):
    async with aiohttp.ClientSession() as session, session.ws_connect(url + "ws") as socket:
        page = Page(socket)
        await (page.take_control() if in_control else page.expect("update"))
        yield page
