"""`uav-planner sim-ros`: `sim` in real time, each stage a ROS 2 process. This process is the simulator."""

from __future__ import annotations

import argparse
import os
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from uav_planner.cli import sim
from uav_planner.cli.options import between
from uav_planner.core.errors import InputError
from uav_planner.logs.outputs import prepare_out_dir
from uav_planner.nodes import graph
from uav_planner.nodes.isolation import enter_private_network
from uav_planner.nodes.outages import Outage, outages_behind, parse_any_fault, parse_target
from uav_planner.nodes.supervisor import Supervisor
from uav_planner.sim.faults import FAULT_NAMES, Fault, FaultKind

if TYPE_CHECKING:
    from uav_planner.nodes.exercise import Exercise, Stand
    from uav_planner.sim.scenario import Scenario
    from uav_planner.sim.simulator import FlightResult

RECORDINGS_DIR = "recordings"

DRILL_WIDTH_PX = 160


def add_arguments(parser: argparse.ArgumentParser) -> None:
    sim.add_arguments(parser, parse_any_fault, f"{FAULT_NAMES}, kill:NODE, freeze:NODE")
    parser.add_argument(
        "--record", action="store_true", help=f"record a new rosbag2 in {RECORDINGS_DIR}/ under --out"
    )
    exercises = parser.add_mutually_exclusive_group()
    exercises.add_argument(
        "--shuttle",
        type=between(float, 0.1, 1440),
        metavar="MINUTES",
        help="fly to and fro between the start and the goal for this long",
    )
    exercises.add_argument(
        "--drill",
        type=partial(parse_target, option="--drill"),
        nargs="*",
        metavar="CASE",
        help="kill and freeze each node in turn at cruise speed, and print what the vehicle did; "
        "or only these cases, such as kill:planner or freeze:mission+selector",
    )


def run(args: argparse.Namespace) -> int:
    graph.require_ros()
    private = enter_private_network()
    os.environ.update(graph.sim_environment())
    if sys.stderr.isatty():  # A node's line takes the place of the progress bar, which is drawn again below.
        os.environ.setdefault("RCUTILS_CONSOLE_OUTPUT_FORMAT", "\r\x1b[K{message}")
    outages = [outage for each in args.fault if not isinstance(each, Fault) for outage in each]
    args.fault = [each for each in args.fault if isinstance(each, Fault)]
    _check_exercise(args, outages)
    scenario = scenario_from(args, supervised=True)
    if args.drill is not None:
        scenario = _with_small_images(scenario)

    from uav_planner.nodes.simulator_node import Control, fly_in_real_time

    with tempfile.TemporaryDirectory(prefix="uav_planner_") as folder:
        prepare_out_dir(args.out)
        record_dir = args.out / RECORDINGS_DIR if args.record else None
        commands = graph.prepare_graph(scenario.config, Path(folder), record_dir=record_dir)
        place = "a private network" if private else f"DDS domain {graph.SIM_DOMAIN_ID} on this computer"
        print(f"Starting {len(commands)} nodes in {place}", file=sys.stderr)
        with Supervisor(commands) as supervisor, sim.showing_progress(scenario) as show:
            if args.drill is not None:
                # This process is also PX4, which a frozen reader of shared memory would hold up for a second.
                os.environ.update(graph.node_environment(graph.BRIDGE))
            control = Control(supervisor, outages, _exercise(args, supervisor.names))
            result = fly_in_real_time(scenario, control=control, on_progress=show)
    return conclude(result, scenario, args.out)


def _with_small_images(scenario: Scenario) -> Scenario:
    """Small enough to cross UDP whole."""
    camera = scenario.config.sim.camera
    size = {"width": DRILL_WIDTH_PX, "height": round(DRILL_WIDTH_PX * camera.height / camera.width)}
    return replace(scenario, config=scenario.config.overlaid({"sim": {"camera": size}}))


def _check_exercise(args: argparse.Namespace, outages: list[Outage]) -> None:
    struck = {outage.node for outage in outages}.union(*(nodes for _, nodes in args.drill or ()))
    if graph.RECORDER in struck and not args.record:
        raise InputError("there is no recorder to kill or freeze without --record")
    if (args.shuttle or args.drill is not None) and (args.sketch or len(args.goal) > 1):
        raise InputError("--shuttle and --drill fly between the start and one goal")


def _exercise(args: argparse.Namespace, nodes: Sequence[str]) -> Callable[[Stand], Exercise] | None:
    from uav_planner.nodes.drill import Drill, every_case
    from uav_planner.nodes.exercise import Shuttle

    if args.drill is not None:
        return partial(Drill, cases=args.drill or every_case(nodes))
    return partial(Shuttle, duration_s=60 * args.shuttle) if args.shuttle else None


def scenario_from(args: argparse.Namespace, *, supervised: bool) -> Scenario:
    """As for `sim`, less what cannot be done under ROS. A launch file's simulator is not `supervised`."""
    for fault in args.fault:
        if fault.kind is FaultKind.CLOCK_JUMP:
            why = "it would have to step this computer's clock; use `uav-planner sim`"
        elif outages_behind([fault]) and not supervised:
            why = "here the nodes are not the simulator's to stop; use `uav-planner sim-ros`"
        else:
            continue
        raise InputError(f"--fault: {fault.kind.value} cannot be done, as {why}")
    if args.step_log:
        raise InputError("--step-log: only `uav-planner sim` writes one")
    return sim.scenario_from(args, piloted=not (supervised or args.goal or args.sketch))


def conclude(result: FlightResult, scenario: Scenario, out_dir: Path) -> int:
    from uav_planner.nodes.drill import table
    from uav_planner.sim.flight import write_outputs

    try:
        write_outputs(result, scenario, out_dir)
    except OSError as error:
        raise InputError(f"--out: {error.filename or out_dir}: {error.strerror}") from None
    summary = result.summary
    if "drill" in summary:
        print(table(summary["drill"]))
    timing = (
        "setpoints at {setpoint_rate_hz:.1f} Hz, with gaps of {setpoint_gap_p99_ms:.1f} ms at the 99th "
        "percentile and {setpoint_gap_max_ms:.1f} ms at most"
    )
    return sim.conclude(
        result, out_dir, timing.format(**summary) if summary["setpoint_rate_hz"] else "no setpoints"
    )
