"""`uav-planner node`: one process of the ROS 2 graph, and the check that the launch files make first."""

import argparse
import json
import os
import sys
from pathlib import Path

from uav_planner.cli import sim, sim_ros
from uav_planner.cli.options import add_settings, config_from
from uav_planner.core.config import Config
from uav_planner.logs.outputs import prepare_out_dir
from uav_planner.nodes import graph

_RECORD_HELP = "record the run as a new rosbag2 in this folder"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    names = parser.add_subparsers(dest="name", metavar="NAME", required=True)
    for name in (*graph.NODE_NAMES, *graph.OPTIONAL_NODES, graph.RECORDER):
        node = names.add_parser(name, help=f"the {name} node")
        add_settings(node)
        node.set_defaults(run_name=_run_node)
        if name == graph.RECORDER:
            node.add_argument("--record", type=Path, required=True, metavar="DIR", help=_RECORD_HELP)

    simulator = names.add_parser("simulator", help="PX4 and the camera, simulated; takes sim's options")
    sim.add_arguments(simulator)
    simulator.set_defaults(run_name=_run_simulator)

    flight = names.add_parser("prepare-flight", help="check the settings, and print the graph as JSON")
    add_settings(flight)
    flight.set_defaults(run_name=_prepare_flight)

    simulation = names.add_parser("prepare-sim", help="the same with the simulator; takes sim's options")
    sim.add_arguments(simulation)
    simulation.set_defaults(run_name=_prepare_sim)
    for prepare in (flight, simulation):
        prepare.add_argument(
            "--into", type=Path, required=True, metavar="DIR", help="for the checked settings"
        )
        for name in graph.OPTIONAL_NODES:
            prepare.add_argument(
                f"--{name}", action="append_const", const=name, dest="optional", help=f"add the {name} node"
            )
        prepare.add_argument("--record", type=Path, metavar="DIR", help=_RECORD_HELP)
        prepare.add_argument("--console-host", metavar="ADDRESS", help="in place of console.host")
        prepare.add_argument("--console-port", type=int, metavar="N", help="in place of console.port")
        prepare.set_defaults(optional=[])


def run(args: argparse.Namespace) -> int:
    graph.require_ros()
    return args.run_name(args)


def _run_node(args: argparse.Namespace) -> int:
    os.nice(graph.niceness(args.name))  # Before the imports, and the threads that they start.

    from uav_planner.nodes.run_node import run_node

    os.environ.update(graph.node_environment(args.name))
    run_node(args.name, config_from(args), *([args.record] if args.name == graph.RECORDER else []))
    return 0


def _run_simulator(args: argparse.Namespace) -> int:
    os.environ.update(graph.sim_environment())
    scenario = sim_ros.scenario_from(args, supervised=False)

    from uav_planner.nodes.simulator_node import fly_in_real_time

    try:
        result = fly_in_real_time(scenario)
    except KeyboardInterrupt:
        return 0  # That is how a launch ends.
    if not scenario.piloted:
        return sim_ros.conclude(result, scenario, args.out)
    print(f"collided: {result.summary['reason']}")
    return 1


def _prepare_flight(args: argparse.Namespace) -> int:
    config = config_from(args)
    commands = _prepare_graph(config, args)
    return _print_graph(config, commands, graph.flight_environment())


def _prepare_sim(args: argparse.Namespace) -> int:
    scenario = sim_ros.scenario_from(args, supervised=False)
    commands = _prepare_graph(scenario.config, args)
    if not scenario.piloted:
        prepare_out_dir(args.out)
    ours = tuple(f"--{name}" for name in ("into", "record", *graph.OPTIONAL_NODES))
    options = [option for option in sys.argv[3:] if not option.startswith(ours)]
    options.append(f"--config={args.into / graph.CONFIG_FILE}")
    commands["simulator"] = graph.node_command("simulator", *options)
    return _print_graph(scenario.config, commands, graph.sim_environment())


def _prepare_graph(config: Config, args: argparse.Namespace) -> dict[str, list[str]]:
    for name, value in (("host", args.console_host), ("port", args.console_port)):
        if value is not None:
            config = config.overlaid({"console": {name: value}}, f"--console-{name}")
    return graph.prepare_graph(config, args.into, args.optional, args.record)


def _print_graph(config: Config, commands: dict[str, list[str]], environment: dict[str, str]) -> int:
    settings = {"odom_frame": config.ros.odom_frame, "restart_delay_s": graph.restart_delay_s(config)}
    print(json.dumps({"commands": commands, "environment": environment, **settings}))
    return 0
