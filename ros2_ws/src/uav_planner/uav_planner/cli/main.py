"""The `uav-planner` command. Exit status: 0 done, 1 the task was not achieved, 2 bad input."""

import argparse
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from uav_planner.core.errors import InputError

BAD_INPUT = 2
INTERRUPTED = 130  # What a shell gives for SIGINT.

# Each is a module of this package with `add_arguments(parser)` and `run(args)`, imported only if chosen.
COMMANDS = {
    "sim": "Fly once in the built-in simulator.",
    "sim-ros": "The same flight in real time, each stage a ROS 2 process of its own.",
    "console": "Serve the operator's web page, on a simulated vehicle.",
    "node": "Run one ROS 2 node. The launch files use this.",
    "mask": "Mask the propellers and legs in view, from depth captured on the bench.",
    "bench": "Time the real-time stages on one core.",
    "train": "Train the planner's models and export them.",
    "eval": "Fly a suite of worlds and print the results.",
}

_THREAD_COUNTS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see `{self.prog} --help`)")


def main(argv: Sequence[str] | None = None) -> int:
    try:
        return _run(list(sys.argv[1:] if argv is None else argv))
    except InputError as error:
        print(f"uav-planner: {error}", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        print("uav-planner: interrupted", file=sys.stderr)
        return INTERRUPTED


def _run(argv: list[str]) -> int:
    parser = _Parser(prog="uav-planner", description="Depth in, PX4 setpoints out.")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        if argv[:1] == [name]:
            if name != "train":
                _use_one_thread()
            module = import_module(f"uav_planner.cli.{name.replace('-', '_')}")
            module.add_arguments(command)
            command.set_defaults(run_command=module.run)
    args = parser.parse_args(argv)
    return args.run_command(args)


def _use_one_thread() -> None:
    """Our matrices are tiny: a BLAS pool would only spin and take other stages' cores. NumPy reads these
    when it is imported."""
    os.environ.update(dict.fromkeys(_THREAD_COUNTS, "1"))


if __name__ == "__main__":
    sys.exit(main())
