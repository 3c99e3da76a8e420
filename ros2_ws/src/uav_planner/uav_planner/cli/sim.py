"""`uav-planner sim`: one flight in the built-in simulator.

The simulator is imported late, so that `--help` and a mistyped option do not wait for its kernels.
"""

from __future__ import annotations

import argparse
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from tqdm import tqdm

from uav_planner.cli.options import add_settings, bounds_from, config_from, numbers
from uav_planner.core.errors import InputError
from uav_planner.core.strokes import read_stroke
from uav_planner.logs.outputs import REPORT_FILE, STEP_LOG_DIR, prepare_out_dir
from uav_planner.sim.faults import FAULT_NAMES, parse_fault

if TYPE_CHECKING:
    from uav_planner.sim.scenario import Scenario
    from uav_planner.sim.simulator import FlightResult


def add_arguments(
    parser: argparse.ArgumentParser,
    fault_type: Callable[[str], object] = parse_fault,
    fault_names: str = FAULT_NAMES,
) -> None:
    add = parser.add_argument
    add(
        "--world",
        required=True,
        metavar="FILE",
        help="a .yaml, .sdf, .world, .ply, .pcd, .obj or .stl file; or KIND:SEED, where KIND is forest, "
        "clutter, gates, ladders, thicket, rooms, maze, sketch-easy, sketch-medium, sketch-hard or intent, "
        "which brings a start and a goal",
    )
    add("--bounds", **numbers("X0,Y0,Z0,X1,Y1,Z1"), help="the geofence, which limits the vehicle's centre")
    add("--start", **numbers("X,Y,Z"), help="begin hovering here; write --start=-1,0,2 if X is negative")
    add("--yaw", type=float, metavar="DEG", help="the first heading: 0 faces +x, 90 faces +y")
    add(
        "--takeoff",
        action="store_true",
        help="begin disarmed on the ground below the start, and land at the end",
    )
    add("--goal", **numbers("X,Y,Z"), action="append", default=[], help="where to fly; repeatable")
    add(
        "--sketch",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help="a stroke to fly, in place of a goal: a JSON list of [u, v], 0 to 1 from the image's top left; "
        "repeatable",
    )
    add(
        "--fault",
        type=fault_type,
        action="append",
        default=[],
        metavar="NAME@S[:DURATION]",
        help=f"from S seconds on; repeatable. NAME is one of {fault_names}",
    )
    add("--timeout", type=float, default=600.0, metavar="S", help="the longest flight (default 600)")
    add_settings(parser)
    add("--out", type=Path, default=Path("out/sim"), metavar="DIR", help="for the outputs (default out/sim)")
    add("--step-log", action="store_true", help="also record every step and message, as a rosbag2")


def scenario_from(args: argparse.Namespace, *, piloted: bool = False) -> Scenario:
    config = config_from(args)
    bounds = bounds_from(args, config)
    strokes = [read_stroke(path) for path in args.sketch]

    from uav_planner.sim.scenario import build_scenario

    return build_scenario(
        args.world,
        config,
        bounds=bounds,
        start_m=args.start,
        yaw_deg=args.yaw,
        goals_m=args.goal,
        strokes=strokes,
        takeoff=args.takeoff,
        faults=args.fault,
        timeout_s=args.timeout,
        piloted=piloted,
    )


def run(args: argparse.Namespace) -> int:
    # Bars show only on a terminal, and leave nothing behind: bad input must stay one message.
    with tqdm(
        bar_format="Loading. The first run also compiles, which takes a minute.", leave=False, disable=None
    ):
        scenario = scenario_from(args)

        from uav_planner.logs.step_log import StepLogWriter
        from uav_planner.sim.flight import build_stages, fly, write_outputs

        stages = build_stages(scenario.config)
    prepare_out_dir(args.out)

    log = StepLogWriter(args.out / STEP_LOG_DIR, scenario.config) if args.step_log else nullcontext()
    began_s = time.perf_counter()
    try:
        with log as recorder, showing_progress(scenario) as show:
            result = fly(scenario, stages=stages, on_progress=show, recorder=recorder)
        speed_up = result.summary["flight_time_s"] / (time.perf_counter() - began_s)
        write_outputs(result, scenario, args.out)
    except OSError as error:  # A full disk, most likely: stages do no I/O.
        raise InputError(f"--out: {error.filename or args.out}: {error.strerror}") from None
    return conclude(result, args.out, f"{speed_up:.1f}x real time")


def conclude(result: FlightResult, out_dir: Path, *remarks: str) -> int:
    """Say how the flight went and where its report is. Returns the exit status."""
    summary = result.summary
    figures = [f"{summary['path_length_m']:.1f} m in {summary['flight_time_s']:.1f} s"]
    if summary["min_clearance_m"] is not None:
        figures.append(f"{summary['min_clearance_m']:.2f} m from the nearest obstacle at the closest")
    print(f"{summary['outcome']}: {summary['reason']}")
    print(", ".join([*figures, *remarks]))
    print(f"Report: {(out_dir / REPORT_FILE).resolve()}")
    return 0 if summary["outcome"] == "arrived" else 1


@contextmanager
def showing_progress(scenario: Scenario) -> Iterator[Callable[[float, float], None]]:
    """An `on_progress` for a flight, which draws a bar."""
    with _progress_bar(scenario) as bar:

        def show(time_s: float, share: float) -> None:
            bar.set_postfix_str(f"{time_s:.0f} s flown", refresh=False)
            bar.update(round(share * 128) / 128 - bar.n)  # These add up exactly, so never to below 0.

        yield show


def _progress_bar(scenario: Scenario) -> tqdm:
    return tqdm(
        total=1.0,
        desc=f"Flying {scenario.world.name}",
        bar_format="{desc} {percentage:3.0f}% |{bar:30}|{postfix}",
        mininterval=0.1 if sys.stderr.isatty() else 2.0,
        miniters=0,
    )
