"""The console node as a process, with the test standing in for the stages and for the page."""

import asyncio
import signal
import subprocess

import numpy as np
from console_rig import STRAIGHT_UV, actions, depth_frame, open_page, sketch_for, vehicle_state, wait_until

from uav_planner.core.config import load_config
from uav_planner.core.messages import Action, DepthFrame, Request, Sketch, Stroke, VehicleState
from uav_planner.nodes.ports import Inlet, Outlet
from uav_planner.nodes.process import SteadyNode
from uav_planner.nodes.topics import RELIABLE_HISTORY, topic_for


def test_a_stroke_is_previewed_and_flown_and_ctrl_c_cancels_it(ros, tmp_path):
    (settings := tmp_path / "console.yaml").write_text("console: {port: 0, link_timeout_s: 10}")
    config, node, heard = load_config(), SteadyNode("stages"), []
    outlets = {kind: Outlet(node, topic_for(kind, config)) for kind in (VehicleState, DepthFrame, Sketch)}
    inlets = [Inlet(node, topic_for(kind, config), RELIABLE_HISTORY) for kind in (Stroke, Request)]

    def exchange():
        outlets[VehicleState].publish(vehicle_state())
        outlets[DepthFrame].publish(depth_frame(np.full((9, 16), 4.0)))
        heard.extend(message for inlet in inlets for message in inlet.take())
        return heard

    def connected(status):
        exchange()
        writers = all(node.count_publishers(inlet.topic.name) for inlet in inlets)
        readers = node.count_subscribers(outlets[Sketch].topic.name)
        return writers and readers and status["vehicle"] and status["depth_is_live"]

    async def session(url, process):
        async with open_page(url) as page:
            assert (await page.until(connected))["vehicle"]["battery"] == 0.8
            await page.send("preview", number=1, frame_stamp_ns=1, points_uv=STRAIGHT_UV)
            await page.until(lambda _: exchange())
            outlets[Sketch].publish(sketch_for(heard[0], reason="cut short"))
            assert (await page.expect("sketch"))["reason"] == "cut short"
            await page.send("fly", number=1)
            await page.until(lambda _: actions(exchange()))
            process.send_signal(signal.SIGINT)
            assert await asyncio.to_thread(process.wait, 60) == 0

    command = ["uav-planner", "node", "console", f"--config={settings}"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            line = next(line for line in process.stdout if line.startswith("Console: "))
            asyncio.run(session(line.split()[1], process))
            wait_until(lambda: Action.CANCEL in actions(exchange()))
        finally:
            process.kill()
            node.destroy_node()
    stroke, *requests = heard
    assert stroke.points_uv.tolist() == STRAIGHT_UV
    assert actions(requests) == [Action.FLY_SKETCH, Action.CANCEL]
    assert {request.request_id for request in requests} == {stroke.stroke_id}
