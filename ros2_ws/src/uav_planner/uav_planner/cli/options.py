"""Options that several commands share."""

import argparse
import math
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from uav_planner.core.config import Config, Geofence, load_config
from uav_planner.core.documents import validate

Count = TypeVar("Count", int, float)


def add_config(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--config",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help="laid over the defaults; repeatable",
    )


def add_settings(parser: argparse.ArgumentParser) -> None:
    """The options that `config_from` reads."""
    add_config(parser)
    add = parser.add_argument
    add("--max-speed", type=float, metavar="M_S", help="the speed limit")
    add("--planner", metavar="NAME", help="subpath (the default), non-segmented or greedy")
    add(
        "--models",
        metavar="DIR",
        help="a folder written by `uav-planner train`, in place of the shipped models",
    )
    add("--seed", type=int, metavar="N", help="for sensor noise and sampling: same seed, same result")


def config_from(args: argparse.Namespace) -> Config:
    config = load_config(args.config)
    for option, value, changes in (
        ("--seed", args.seed, {"seed": args.seed}),
        ("--max-speed", args.max_speed, {"limits": {"speed_m_s": args.max_speed}}),
        ("--planner", args.planner, {"planner": {"name": args.planner}}),
        ("--models", args.models, {"planner": {"models": args.models}}),
    ):
        if value is not None:
            config = config.overlaid(changes, option)
    return config


def bounds_from(args: argparse.Namespace, config: Config) -> Geofence | None:
    """The fence that the user has set, by `--bounds` or in a file. It is never dropped for a world's own."""
    if args.bounds:
        return validate(Geofence, {"min_m": args.bounds[:3], "max_m": args.bounds[3:]}, "--bounds")
    return config.geofence if config.geofence != load_config().geofence else None


def add_jobs(parser: argparse.ArgumentParser) -> None:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    parser.add_argument(
        "--jobs", type=between(int, 1, 256), default=cores, metavar="N", help="cores to use (default: all)"
    )


def between(kind: Callable[[str], Count], low: Count, high: Count) -> Callable[[str], Count]:
    def parse(text: str) -> Count:
        try:
            value = kind(text)
        except ValueError:
            value = None
        if value is None or not low <= value <= high:
            raise argparse.ArgumentTypeError(
                f"should be a number from {low:g} to {high:g}, found {text!r:.40}"
            )
        return value

    return parse


def numbers(shape: str) -> dict[str, Any]:
    """The `type` and `metavar` of an option written like `shape`."""

    def parse(text: str) -> list[float]:
        try:
            values = [float(part) for part in text.split(",")]
        except ValueError:
            values = []
        if len(values) != shape.count(",") + 1 or not all(map(math.isfinite, values)):
            raise argparse.ArgumentTypeError(f"should be the finite numbers {shape}, found {text!r:.60}")
        return values

    return {"type": parse, "metavar": shape}
