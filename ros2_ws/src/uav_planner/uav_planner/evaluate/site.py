"""Old models against fine-tuned ones, each pair on the same problems, none of which was trained on."""

import itertools
import math
import shutil
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import stats

from uav_planner.core.config import Config
from uav_planner.core.messages import VehicleState
from uav_planner.evaluate.flights import FIRST_SUITE_SEED
from uav_planner.evaluate.network import BLOCKED_BY_M, WINDOWS_PER_MAP
from uav_planner.evaluate.sketch_samples import score_samples
from uav_planner.learn.folders import FILES, copy_model
from uav_planner.learn.problems import random_windows, survey
from uav_planner.learn.rollouts import roll_out
from uav_planner.learn.run import FINE_TUNING_SHARE, Run
from uav_planner.learn.sketch_worlds import sketch_world
from uav_planner.learn.worlds import ScenarioOf, varied_scenario
from uav_planner.planning.assess import are_clear
from uav_planner.planning.field import Field, clearances_m
from uav_planner.planning.generators import DiffusionSampler, SplineGenerator
from uav_planner.planning.window import SHAPES
from uav_planner.sim.parallel import run_all
from uav_planner.sim.world import World

HELD_OUT, GENERATED = "held out", "generated"
TRIALS = {"subpath": 16, "non-segmented": 16, "q": 24, "diffpath": 32}  # Flights, or worlds, in each place.
MIN_TRIALS = 5  # For a verdict. Fewer can agree by chance, and then their interval has no width.

# Whether more is better.
MEASURES = {
    "clear_share": True,
    "best_of_12_clear_share": True,
    "return": True,
    "arrived_share": True,
    "collision_share": False,
    "path_distance_m2": False,
}

Scores = dict[str, float]  # Empty if the trial posed no problem.


class Comparison(NamedTuple):
    model: str
    place: str
    measure: str
    trials: int
    old: float
    new: float
    change_95: float  # Half the width of the 95 % interval on new less old.

    @property
    def verdict(self) -> str:
        gain = (self.new - self.old) * (1 if MEASURES[self.measure] else -1)
        if self.trials < MIN_TRIALS:
            return "too few trials"
        return "better" if gain > self.change_95 else "worse" if gain < -self.change_95 else "no clear change"


def compare(run: Run, name: str) -> list[Comparison]:
    """In the site's held-out parts, and in generated worlds, which show what was forgotten."""
    places: dict[str, tuple[ScenarioOf, Callable[[int], World]]] = {}
    if run.site:
        places[HELD_OUT] = run.site.held_out.scenario, run.site.held_out.sketch_world
    places[GENERATED] = varied_scenario, sketch_world
    count = max(round(TRIALS[name] * run.scale / FINE_TUNING_SHARE), 1)
    seeds, rows = range(FIRST_SUITE_SEED, FIRST_SUITE_SEED + count), []
    with tempfile.TemporaryDirectory(dir=run.work_dir) as old_dir:
        # The two folders differ in this model alone.
        for file in (file for other in FILES.keys() - {name} for file in FILES[other]):
            shutil.copyfile(run.out_dir / file, Path(old_dir) / file)
        copy_model(run, name, Path(old_dir))
        pair = [
            run.config.overlaid(
                {"planner": {"name": "subpath", "models": folder}, "selector": {"policy": "q"}}
            )
            for folder in (old_dir, str(run.out_dir))
        ]
        for place, (scenario_of, world_of) in places.items():
            trial = {
                "q": partial(_flight_trial, pair, scenario_of),
                "diffpath": partial(_sketch_trial, pair, world_of),
            }.get(name, partial(_window_trial, pair, scenario_of, name))
            rows += compared(name, place, run_all(trial, seeds, run.jobs, f"{name}, {place}"))
    return rows


def compared(name: str, place: str, trials: Sequence[Sequence[Scores]]) -> list[Comparison]:
    """From each trial's old and new scores. A trial is one observation, as its problems are alike."""
    trials = [pair for pair in trials if all(pair)]
    rows = []
    for measure in (measure for measure in MEASURES if trials and measure in trials[0][0]):
        old, new = np.array([[scores[measure] for scores in pair] for pair in trials]).T
        change_95 = stats.t.ppf(0.975, len(old) - 1) * stats.sem(new - old) if len(old) > 1 else math.inf
        rows.append(
            Comparison(name, place, measure, len(old), float(old.mean()), float(new.mean()), float(change_95))
        )
    return rows


def report(names: Sequence[str], rows: Sequence[Comparison], place: str) -> str:
    """A table, and then a sentence on each model as it did in `place`."""
    lines = ["| Model | Where | Measure | Trials | Old | New | Change, 95 % | |", "|---" * 8 + "|"]
    lines += [
        f"| {row.model} | {row.place} | {row.measure} | {row.trials} | {row.old:.3f} | {row.new:.3f} "
        f"| {row.new - row.old:+.3f} ± {row.change_95:.3f} | {row.verdict} |"
        for row in rows
    ]
    return "\n".join([*lines, "", *(f"{name}: {_conclusion(name, rows, place)}" for name in names)])


def _conclusion(name: str, rows: Sequence[Comparison], place: str) -> str:
    where = "in the held-out part" if place == HELD_OUT else "in generated worlds"
    here = {row.verdict for row in rows if (row.model, row.place) == (name, place)}
    if here <= {"too few trials"}:
        text = f"too few problems {where} to tell new from old"
    elif {"better", "worse"} <= here:
        text = f"new is better by one measure and worse by another {where}"
    elif "worse" in here:
        text = f"new is worse than old {where}"
    else:
        text = f"new is {'better' if 'better' in here else 'no better'} than old {where}"
    forgot = any(row.verdict == "worse" for row in rows if row.model == name and row.place != place)
    return text + (". It got worse in generated worlds." if forgot else ".")


def _window_trial(pair: Sequence[Config], scenario_of: ScenarioOf, name: str, seed: int) -> list[Scores]:
    """Unrefined samples, from the same noise, on the blocked windows of one flight."""
    config, shape, rng = pair[0], SHAPES[name], np.random.default_rng((seed, 6))
    unrefined = config.overlaid({"planner": {"refinement_steps": 0}})
    generators = [SplineGenerator(unrefined, shape, DiffusionSampler(each, name)) for each in pair]
    results: list[list[np.ndarray]] = [[], []]

    def on_map(field: Field, state: VehicleState) -> None:
        blocked = (
            each for each, spare_m in random_windows(field, state, shape, rng) if spare_m < -BLOCKED_BY_M
        )
        for window in itertools.islice(blocked, WINDOWS_PER_MAP):
            noise_seed = rng.integers(2**32)
            for generator, found in zip(generators, results, strict=True):
                paths_m = generator.propose(field, window, np.random.default_rng(noise_seed)).paths_m
                found.append(
                    are_clear(paths_m, clearances_m(field, paths_m), field.fit_m, config.limits.climb_slope)
                )

    survey(scenario_of(config, seed), on_map)
    return [
        {"clear_share": np.mean(clear), "best_of_12_clear_share": np.any(clear, axis=1).mean()}
        if clear
        else {}
        for clear in results
    ]


def _flight_trial(pair: Sequence[Config], scenario_of: ScenarioOf, seed: int) -> list[Scores]:
    scores = []
    for config in pair:
        rollout = roll_out(scenario_of(config, seed))
        outcome = rollout.flight.summary["outcome"]
        shares = {
            "arrived_share": float(outcome == "arrived"),
            "collision_share": float(outcome == "collided"),
        }
        scores.append({"return": rollout.discounted_return(config), **shares})
    return scores


def _sketch_trial(pair: Sequence[Config], world_of: Callable[[int], World], seed: int) -> list[Scores]:
    found = [score_samples(config, world_of, [seed], 1) for config in pair]
    return [scores if scores["paths"] else {} for scores in found]
