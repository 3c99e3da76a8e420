"""The WebSocket, with the test standing in for both the page and the stack."""

import asyncio
from base64 import b64decode
from contextlib import AsyncExitStack

import aiohttp
import numpy as np
import pytest
from console_rig import (
    STRAIGHT_UV,
    actions,
    depth_frame,
    open_page,
    sketch_for,
    task,
    vehicle_state,
    wait_until,
)

from uav_planner.console.client import UPDATES_IN_FLIGHT
from uav_planner.console.commands import MAX_MESSAGE_BYTES, MAX_POINTS
from uav_planner.console.packing import MAX_CLOUD_POINTS, pack_cloud
from uav_planner.console.server import MAX_CLIENTS, UPDATE_PERIOD_S
from uav_planner.core.messages import Action, Cloud, FilterStatus, Limit, Phase, TaskStatus

GOAL = {"epoch": 1, "position_m": [3, 0, 1.5]}


def with_page(console, scene):
    async def run():
        async with open_page(console.access.url) as page:
            await scene(page)

    asyncio.run(run())


def unpacked(points):
    steps = np.frombuffer(b64decode(points["steps"]), "<u2").reshape(-1, 3)
    return points["corner_m"] + points["step_m"] * steps


async def until_closed(page):
    async for _ in page.socket:
        pass
    return page.socket.close_code


def test_a_preview_comes_back_with_its_path_and_reason(serve, published):
    console = serve()

    async def scene(page):
        await page.send("preview", number=9, frame_stamp_ns="5", points_uv=STRAIGHT_UV)
        await page.until(lambda _: published)
        console.hear(answer := sketch_for(published[0], 2.0, "cut short by a wall"))
        sketch = await page.expect("sketch")
        assert (sketch["number"], sketch["reason"]) == (9, "cut short by a wall")
        assert unpacked(sketch["path"]) == pytest.approx(answer.path_m, abs=1e-3)
        assert not actions(published)

    with_page(console, scene)


def test_the_status_gives_each_reason_and_silence_shows(serve):
    console = serve()

    def heard(status):
        console.hear(vehicle_state(Phase.LANDING, reason="the battery is at its reserve", battery=np.nan))
        console.hear(FilterStatus(1, 1, 1, Limit.STALE_MAP, "the map is stale", np.full(3, np.nan), 0.0))
        console.hear(depth_frame(np.ones((9, 16))))
        return (
            status["vehicle"]
            and status["depth_is_live"]
            and status["readings"]["speed limit"]["level"] == "warn"
        )

    async def scene(page):
        status = await page.until(heard)
        assert (status["vehicle"]["phase"], status["vehicle"]["battery"]) == ("landing", None)
        assert status["readings"]["vehicle"]["text"] == "landing: the battery is at its reserve"
        assert status["readings"]["speed limit"]["text"] == "the map is stale"
        status = await page.until(lambda status: not status["vehicle"])
        assert status["readings"]["vehicle"] == {"level": "stale", "text": "no word from px4_bridge"}
        assert not status["depth_is_live"] and not status["map_is_live"]

    with_page(console, scene)


def test_depth_keeps_unknown_far_and_near_apart(serve):
    console = serve()

    async def scene(page):
        console.hear(depth_frame(np.array([[np.nan, np.inf, 0.1, 2.0, -2.0, 50.0]]), stamp_ns=2**60 + 1))
        depth = (await page.expect("update", lambda update: "depth" in update))["depth"]
        unknown, far, near, middle, among_holes, distant = b64decode(depth["codes"])
        assert (unknown, far, near, distant, among_holes) == (0, 255, 1, 254, middle)
        assert 0.1 * 200 ** ((middle - 1) / 253) == pytest.approx(2.0, rel=0.011)
        assert depth["stamp_ns"] == str(2**60 + 1)
        assert depth["camera"]["position_m"] == pytest.approx([0.1, 0, 1.5])

    with_page(console, scene)


def test_a_large_cloud_is_thinned_and_an_empty_one_is_sent():
    points_m = np.random.default_rng(0).uniform(100, 116, (3 * MAX_CLOUD_POINTS, 3)).astype(np.float32)
    sent_m = unpacked(pack_cloud(Cloud(1, 1, points_m)))
    assert len(sent_m) == MAX_CLOUD_POINTS and sent_m.mean(axis=0) == pytest.approx(108, abs=0.2)
    assert not len(unpacked(pack_cloud(Cloud(1, 1, points_m[:0]))))


def test_a_slow_page_is_sent_only_the_newest_and_holds_nobody_up(serve):
    console = serve()

    async def scene(quick):
        async with open_page(console.access.url, in_control=False) as slow:
            for stamp_ns in range(1, 11):
                console.hear(depth_frame(np.ones((90, 160)), stamp_ns))
                await quick.expect("update", lambda update: "depth" in update)
            await asyncio.sleep(2 * UPDATE_PERIOD_S)
            for _ in range(UPDATES_IN_FLIGHT):
                await slow.expect("update")
            assert (await slow.expect("update"))["depth"]["stamp_ns"] == "10"

    with_page(console, scene)


def test_a_silent_page_loses_its_task_and_what_it_says_late_is_ignored(serve, published):
    console = serve(link_timeout_s=1)

    async def scene(page):
        await page.send("go_to", **GOAL)
        await asyncio.to_thread(wait_until, lambda: Action.CANCEL in actions(published))
        for do, content in (("take_control", {}), ("go_to", GOAL), ("take_off", {})):
            await page.send(do, **content)
        assert "late" in (await page.expect("notice"))["text"]
        ended = task(published[0].request_id, TaskStatus.CANCELLED, "cancelled by the operator")
        status = await page.until(lambda status: console.hear(ended) or status["task"])
        assert status["control"] == "free" and "connection" in status["readings"]["task"]["text"]
        await page.take_control()

    with_page(console, scene)
    assert actions(published) == [Action.GO_TO, Action.CANCEL]
    assert published[0].request_id == published[1].request_id


@pytest.mark.parametrize("who_leaves", ["page", "console"])
def test_leaving_cancels_the_task(serve, published, who_leaves):
    console = serve()

    async def scene(page):
        await page.send("go_to", **GOAL)
        await page.until(lambda _: published)
        if who_leaves == "console":
            console.close()
            assert actions(published) == [Action.GO_TO, Action.CANCEL]

    with_page(console, scene)
    wait_until(lambda: actions(published) == [Action.GO_TO, Action.CANCEL])


def test_bad_messages_get_a_reason_and_reach_nothing(serve, published):
    async def scene(page):
        for text, cause in (("{", "JSON"), ("[" * 5000, "JSON"), ("[]", "message"), ('{"do": "arm"}', "arm")):
            await page.socket.send_str(text)
            assert cause in (await page.expect("notice"))["text"]
        for do, content, cause in (
            ("go_to", {"epoch": 1, "position_m": [float("nan"), 0, 1]}, "finite"),
            ("go_to", {"epoch": 1, "position_m": [1, 2]}, "position_m"),
            ("land", {"tick_ms": 2**62}, "tick_ms"),
            ("preview", {"number": 1, "frame_stamp_ns": 2**64, "points_uv": []}, "frame_stamp_ns"),
            (
                "preview",
                {"number": 1, "frame_stamp_ns": 0, "points_uv": [[0, 0]] * (MAX_POINTS + 1)},
                "at most",
            ),
            ("restart", {}, "simulated"),
        ):
            assert cause in (await page.ask(do, "notice", **content))["text"]

    with_page(serve(), scene)
    assert not published


def test_a_page_that_says_too_much_or_too_fast_is_dropped(serve):
    async def oversize(page):
        await page.socket.send_str(" " * (MAX_MESSAGE_BYTES + 1))
        assert await until_closed(page) == aiohttp.WSCloseCode.MESSAGE_TOO_BIG

    async def flood(page):
        for _ in range(400):
            await page.send("take_control")
        assert await until_closed(page) == aiohttp.WSCloseCode.POLICY_VIOLATION

    console = serve()
    with_page(console, oversize)
    with_page(console, flood)


def test_the_number_of_pages_is_capped(serve):
    url = serve().access.url

    async def scene():
        async with AsyncExitStack() as pages:
            for _ in range(MAX_CLIENTS):
                await pages.enter_async_context(open_page(url, in_control=False))
            with pytest.raises(aiohttp.WSServerHandshakeError, match="503"):
                await pages.enter_async_context(open_page(url, in_control=False))
        async with open_page(url):
            pass

    asyncio.run(scene())
