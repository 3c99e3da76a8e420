"""`uav-planner eval`: fly suites of unseen worlds, and print a table."""

import argparse
import json
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from uav_planner.cli.options import add_jobs, add_settings, between, bounds_from, config_from, numbers
from uav_planner.core.config import load_config
from uav_planner.core.errors import InputError
from uav_planner.evaluate import SUITE_SPEED_M_S


class Suite(NamedTuple):
    default_count: int  # Of flights, unless its line below says otherwise.
    row: str  # "module:function" in `evaluate`, imported only to run it: (config, count, jobs) -> table.Row.
    extras: tuple[str, ...] = ()  # What else that takes, by name: suite, trials or work_dir.


SUITES = {
    "forest": Suite(200, "table:worlds_row", ("suite",)),
    "clutter": Suite(50, "table:worlds_row", ("suite",)),
    "gates": Suite(50, "table:worlds_row", ("suite",)),
    "ladders": Suite(50, "table:worlds_row", ("suite",)),
    "thicket": Suite(50, "table:worlds_row", ("suite",)),
    "rooms": Suite(50, "table:worlds_row", ("suite",)),
    "maze": Suite(20, "table:worlds_row", ("suite",)),
    "pairs": Suite(60, "table:pairs_row", ("trials",)),
    "network": Suite(21, "table:network_row"),
    "subpaths": Suite(10, "table:subpaths_row"),
    "selector": Suite(100, "table:selector_row"),
    "speed": Suite(6, "table:speed_row"),
    "intents": Suite(140, "table:intents_row"),
    "intents-convention": Suite(140, "table:conventional_intents_row"),
    "sketch-easy": Suite(50, "table:rooms_row", ("suite",)),
    "sketch-medium": Suite(50, "table:rooms_row", ("suite",)),
    "sketch-hard": Suite(50, "table:rooms_row", ("suite",)),
    "sketch-samples": Suite(40, "sketch_samples:samples_row"),  # Worlds.
    "sketch-ablations": Suite(3000, "ablations:ablations_row", ("work_dir",)),  # Training steps.
    "faults": Suite(1000, "faults:faults_row"),
    "hostile": Suite(200, "hostile:hostile_row"),
    "link-loss": Suite(5, "link_loss:link_loss_row"),
    "slow-stages": Suite(30, "slow_stages:slow_stages_row"),
    "open-field": Suite(60, "open_field:open_field_row"),
    "endurance": Suite(60, "endurance:endurance_row"),  # Minutes.
}
DEFAULT_SUITES = ("forest", "network", "subpaths", "selector", "speed")
RESULTS_FILE = "results.json"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--suite",
        choices=SUITES,
        action="append",
        metavar="NAME",
        help=f"repeatable: {', '.join(SUITES)} (default: {', '.join(DEFAULT_SUITES)})",
    )
    add(
        "--flights",
        type=between(int, 1, 100_000),
        metavar="N",
        help="in place of each suite's own number; steps for sketch-ablations, minutes for endurance",
    )
    add(
        "--pairs",
        type=Path,
        metavar="CSV",
        help="the pairs suite: rows of trial, map, start x y z, goal x y z",
    )
    add("--world", metavar="FILE", help="the world of those pairs; {} in its name stands for the map column")
    add("--bounds", **numbers("X0,Y0,Z0,X1,Y1,Z1"), help="the geofence of those pairs")
    add(
        "--out",
        type=Path,
        default=Path("out/eval"),
        metavar="DIR",
        help=f"for {RESULTS_FILE} (default out/eval)",
    )
    add_jobs(parser)
    add_settings(parser)


def run(args: argparse.Namespace) -> int:
    """Exits 1 if any flight of a suite collided."""
    config = config_from(args)
    if args.max_speed is None and config.limits.speed_m_s == load_config().limits.speed_m_s:
        config = config.overlaid({"limits": {"speed_m_s": SUITE_SPEED_M_S}})
    suites = dict.fromkeys(args.suite or (["pairs"] if args.pairs else DEFAULT_SUITES))
    if ("pairs" in suites or args.world) and not ("pairs" in suites and args.pairs and args.world):
        raise InputError("--pairs and --world go together, and with the pairs suite")
    bounds = bounds_from(args, config)

    from uav_planner.evaluate import table
    from uav_planner.evaluate.flights import paired_trials
    from uav_planner.sim.flight import build_stages

    build_stages(config)  # A bad model, pair or folder is refused now, and not after an hour of flying.
    makers = {suite: _row_maker(suite) for suite in suites}
    counts = {suite: args.flights or SUITES[suite].default_count for suite in suites}
    trials = paired_trials(args.pairs, args.world, bounds, counts["pairs"]) if "pairs" in suites else []
    for trial in trials:
        trial.scenario(config)
    _save(args.out, None)

    rows: dict[str, table.Row] = {}
    for suite in suites:
        on_offer = {"suite": suite, "trials": trials, "work_dir": args.out / suite}
        extras = {name: on_offer[name] for name in SUITES[suite].extras}
        rows[suite] = makers[suite](config, counts[suite], args.jobs, **extras)
        _save(args.out, {name: row.figures for name, row in rows.items()})
    print(table.markdown(list(rows.values())))
    print(f"\nEvery figure and flight: {(args.out / RESULTS_FILE).resolve()}")
    return int(any(row.figures.get("collided") for row in rows.values()))


def _row_maker(suite: str) -> Callable[..., Any]:
    module, function = SUITES[suite].row.split(":")
    try:
        return getattr(import_module(f"uav_planner.evaluate.{module}"), function)
    except ModuleNotFoundError as error:
        raise InputError(
            f"--suite: {suite} needs {error.name}: run `make install`, or install the `train` extra"
        ) from None


def _save(folder: Path, results: dict[str, object] | None) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if results is not None:
            (folder / RESULTS_FILE).write_text(json.dumps(results, indent=1), "utf-8")
    except OSError as error:
        raise InputError(f"--out: {error.filename or folder}: {error.strerror}") from None
