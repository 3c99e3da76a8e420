"""`uav-planner console`: the operator's web page, on a simulated vehicle.

The simulator and the server are imported late, so that `--help` and a mistyped option do not wait for them.
"""

from __future__ import annotations

import argparse
import json
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from importlib.util import find_spec
from typing import TYPE_CHECKING

from tqdm import tqdm

from uav_planner.cli.options import add_settings, between, bounds_from, config_from, numbers
from uav_planner.core.errors import InputError

if TYPE_CHECKING:
    from uav_planner.console.server import Console
    from uav_planner.console.simulation import Simulation

DEFAULT_WORLD = "clutter:1"
THREAD_TURN_S = 0.001  # Python's 5 ms would be added to each of the server's steps while the flight is busy.


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--world", default=DEFAULT_WORLD, metavar="FILE", help=f"as for sim (default {DEFAULT_WORLD})")
    add("--bounds", **numbers("X0,Y0,Z0,X1,Y1,Z1"), help="the geofence, which limits the vehicle's centre")
    add("--start", **numbers("X,Y,Z"), help="begin hovering here; write --start=-1,0,2 if X is negative")
    add("--yaw", type=float, metavar="DEG", help="the first heading: 0 faces +x, 90 faces +y")
    add("--takeoff", action="store_true", help="begin disarmed on the ground below the start")
    add_settings(parser)
    add(
        "--host",
        metavar="ADDRESS",
        help="where to listen (default: loopback). Any other address needs a token, which is printed, or "
        "taken from UAV_PLANNER_CONSOLE_TOKEN",
    )
    add("--port", type=between(int, 0, 65535), metavar="N", help="0 for any free port (default 8750)")
    add(
        "--benchmark",
        type=between(int, 1, 1000),
        nargs="?",
        const=40,
        metavar="STROKES",
        help="draw in headless Chromium, print the time from pen-up to preview as JSON, and end",
    )


def run(args: argparse.Namespace) -> int:
    config = config_from(args)
    for name in ("host", "port"):
        if (value := getattr(args, name)) is not None:
            config = config.overlaid({"console": {name: value}}, f"--{name}")
    if args.benchmark:
        if find_spec("playwright") is None:
            raise InputError("--benchmark needs Playwright, which `make install` brings")
        # On a busy computer the figure should be slow, and not the link lost.
        config = config.overlaid({"console": {"host": "127.0.0.1", "port": 0, "link_timeout_s": 10}})
    bounds = bounds_from(args, config)
    with tqdm(
        bar_format="Loading. The first run also compiles, which takes a minute.", leave=False, disable=None
    ):
        from uav_planner.console.server import Console
        from uav_planner.console.simulation import Simulation
        from uav_planner.sim.scenario import build_scenario

        scenario = build_scenario(
            args.world,
            config,
            bounds=bounds,
            start_m=args.start,
            yaw_deg=args.yaw,
            takeoff=args.takeoff,
            piloted=True,
        )
        simulation = Simulation(scenario)
    sys.setswitchinterval(THREAD_TURN_S)
    with closing(Console(scenario.config, simulation.publish, simulation)) as console:
        if args.benchmark:
            _benchmark(simulation, console, args.benchmark)
        else:
            _serve(simulation, console)
    return 0


def _serve(simulation: Simulation, console: Console) -> None:
    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda received, _: signals.append(received))
    print(f"{console.access.directions}\nThe vehicle is simulated. Ctrl-C ends it.", flush=True)
    simulation.run(console.hear, until=lambda: bool(signals))


def _benchmark(simulation: Simulation, console: Console, strokes: int) -> None:
    from uav_planner.console.benchmark import time_previews

    with ThreadPoolExecutor(1) as pool:
        figures = pool.submit(time_previews, console.access.link, strokes)
        simulation.run(console.hear, until=figures.done)
    print(json.dumps(figures.result()))
