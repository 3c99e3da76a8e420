"""`uav-planner sim-ros`: `sim` in real time, each stage a ROS 2 process. This process is the simulator."""

from __future__ import annotations

import argparse
import os
import sys
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

from uav_planner.cli import sim
from uav_planner.core.errors import InputError
from uav_planner.logs.outputs import prepare_out_dir
from uav_planner.nodes import graph
from uav_planner.nodes.isolation import enter_private_network
from uav_planner.nodes.supervisor import Supervisor
from uav_planner.sim.faults import FaultKind

if TYPE_CHECKING:
    from uav_planner.sim.scenario import Scenario
    from uav_planner.sim.simulator import FlightResult

_IMPOSSIBLE_FAULTS = {
    FaultKind.CLOCK_JUMP: "it would have to step this computer's clock",
    FaultKind.PLANNER_HOSTILE: "nothing stands between the selector and the filter",
}

add_arguments = sim.add_arguments


def run(args: argparse.Namespace) -> int:
    graph.require_ros()
    private = enter_private_network()
    os.environ.update(graph.sim_environment())
    if sys.stderr.isatty():  # A node's line takes the place of the progress bar, which is drawn again below.
        os.environ.setdefault("RCUTILS_CONSOLE_OUTPUT_FORMAT", "\r\x1b[K{message}")
    scenario = scenario_from(args, supervised=True)

    from uav_planner.nodes.simulator_node import fly_in_real_time

    with tempfile.TemporaryDirectory(prefix="uav_planner_") as folder:
        commands = graph.prepare_graph(scenario.config, Path(folder))
        prepare_out_dir(args.out)
        place = "a private network" if private else f"DDS domain {graph.SIM_DOMAIN_ID} on this computer"
        print(f"Starting {len(commands)} nodes in {place}", file=sys.stderr)
        with Supervisor(commands) as supervisor, sim.showing_progress(scenario) as show:
            result = fly_in_real_time(scenario, supervisor=supervisor, on_progress=show)
    return conclude(result, scenario, args.out)


def scenario_from(args: argparse.Namespace, *, supervised: bool) -> Scenario:
    """As for `sim`, less what cannot be done under ROS. A launch file's simulator is not `supervised`."""
    impossible = dict(_IMPOSSIBLE_FAULTS)
    if not supervised:
        impossible[FaultKind.PLANNER_CRASH] = "here the planner is not the simulator's to kill"
    for fault in args.fault:
        if why := impossible.get(fault.kind):
            raise InputError(f"--fault: {fault.kind.value} cannot be done, as {why}; use `uav-planner sim`")
    if args.step_log:
        raise InputError("--step-log: only `uav-planner sim` writes one")
    return sim.scenario_from(args, piloted=not (supervised or args.goal or args.sketch))


def conclude(result: FlightResult, scenario: Scenario, out_dir: Path) -> int:
    from uav_planner.sim.flight import write_outputs

    try:
        write_outputs(result, scenario, out_dir)
    except OSError as error:
        raise InputError(f"--out: {error.filename or out_dir}: {error.strerror}") from None
    rate_hz = result.summary["setpoint_rate_hz"]
    return sim.conclude(result, out_dir, f"setpoints at {rate_hz:.1f} Hz" if rate_hz else "no setpoints")
