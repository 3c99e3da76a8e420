"""Suites of flights, and their figures."""

import csv
import io
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from uav_planner.core.config import Config, Geofence
from uav_planner.core.documents import MAX_DOCUMENT_BYTES, read_bytes
from uav_planner.core.errors import InputError
from uav_planner.sim.flight import fly
from uav_planner.sim.parallel import run_all
from uav_planner.sim.scenario import Scenario, build_scenario
from uav_planner.sim.world_loader import load_world

FIRST_SUITE_SEED = 1000
TIMEOUT_S = 180.0

_load_world = lru_cache(maxsize=4)(load_world)


class Trial(NamedTuple):
    world: str
    seed: int
    start_m: Sequence[float] | None = None
    goal_m: Sequence[float] | None = None
    bounds: Geofence | None = None

    def scenario(self, config: Config) -> Scenario:
        return build_scenario(
            _load_world(self.world),
            config.overlaid({"seed": config.seed + self.seed}),
            bounds=self.bounds,
            start_m=self.start_m,
            goals_m=[self.goal_m] if self.goal_m else [],
            timeout_s=TIMEOUT_S,
        )


def suite_seeds(count: int) -> range:
    return range(FIRST_SUITE_SEED, FIRST_SUITE_SEED + count)


def generated_trials(kind: str, count: int) -> list[Trial]:
    return [Trial(f"{kind}:{seed}", seed) for seed in suite_seeds(count)]


def paired_trials(pairs: Path, world: str, bounds: Geofence | None, count: int) -> list[Trial]:
    """Up to `count` rows, evenly spread, of `trial, map, start xyz, goal xyz`. `{}` in `world` is the map."""
    trials: list[Trial] = []
    text = read_bytes(pairs, MAX_DOCUMENT_BYTES).decode("utf-8-sig", "replace")
    separator = max(",;\t", key=text.count)
    for line, row in enumerate(csv.reader(io.StringIO(text, newline=None), delimiter=separator), start=1):
        is_header = not trials and any(cell.strip().lower() == "start_x" for cell in row)
        if is_header or not "".join(row).strip() or row[0].startswith("#"):
            continue
        try:
            x0, y0, z0, x1, y1, z1 = map(float, row[2:])
        except ValueError:
            raise InputError(
                f"{pairs}: line {line}: expected trial, map and six numbers with decimal points"
            ) from None
        trials.append(
            Trial(world.replace("{}", row[1].strip()), len(trials), (x0, y0, z0), (x1, y1, z1), bounds)
        )
    if not trials:
        raise InputError(f"{pairs}: holds no start and goal")
    return [trials[n * len(trials) // min(count, len(trials))] for n in range(min(count, len(trials)))]


def fly_trials(config: Config, trials: Sequence[Trial], jobs: int, title: str) -> dict[str, Any]:
    summaries = run_all(partial(_summary, config), trials, jobs, title)
    outcomes = Counter(summary["outcome"] for summary in summaries)
    arrived = [summary for summary in summaries if summary["outcome"] == "arrived"]
    clearances_m = [
        summary["min_clearance_m"] for summary in summaries if summary["min_clearance_m"] is not None
    ]
    return {
        "flights": len(summaries),
        "arrived": outcomes["arrived"],
        "collided": outcomes["collided"],
        # A flight that does not arrive has made nothing good.
        "median_speed_made_good_m_s": float(
            np.median(
                [summary["speed_made_good_m_s"] for summary in arrived]
                + [0.0] * (len(summaries) - len(arrived))
            )
        ),
        "least_clearance_m": min(clearances_m, default=None),
        "planning_rounds": sum(summary["planning_rounds"] for summary in summaries),
        "rounds_without_clear_candidate": sum(
            summary["rounds_without_clear_candidate"] for summary in summaries
        ),
        "summaries": summaries,
    }


def _summary(config: Config, trial: Trial) -> dict[str, Any]:
    return fly(trial.scenario(config)).summary
