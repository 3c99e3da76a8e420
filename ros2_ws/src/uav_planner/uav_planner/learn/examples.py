"""The diffusion models' training data: windows, each labelled with expert splines."""

import itertools
from collections import defaultdict

import numpy as np

from uav_planner.core.config import Config
from uav_planner.core.messages import VehicleState
from uav_planner.learn.expert import expert_splines, seed_expert, smooth
from uav_planner.learn.lattices import packed_lattice
from uav_planner.learn.problems import random_windows, survey
from uav_planner.learn.worlds import ScenarioOf
from uav_planner.planning.field import Field
from uav_planner.planning.window import COMFORT_RANGE_M, SHAPES, Window

LABELS = 4  # For each window. They differ in comfort, and in the way round where two are about as good.
WINDOWS_PER_MAP = 16
EASY_SHARE = 0.12  # Of the random windows whose chord is already clear, this many are kept.
COST_TEMPERATURE = 0.6


def label_flight(
    config: Config, scenario_of: ScenarioOf, name: str, world_seed: int
) -> dict[str, np.ndarray]:
    """One flight's examples for the planner `name`, as arrays with a row for each window."""
    shape, rng = SHAPES[name], np.random.default_rng((world_seed, 1))
    slope = config.limits.climb_slope
    rows: dict[str, list[np.ndarray]] = defaultdict(list)
    seed_expert(world_seed)

    def label(field: Field, window: Window) -> None:
        comforts_m = rng.uniform(*COMFORT_RANGE_M, LABELS)
        splines_m, costs = expert_splines(field, window, shape, comforts_m.mean(), slope)
        if not len(costs):
            return
        odds = np.exp((costs[0] - costs) / COST_TEMPERATURE)
        splines_m = splines_m[rng.choice(len(costs), LABELS, p=odds / odds.sum())]
        if not smooth(field, window, shape, splines_m, comforts_m, slope)[1].all():
            return
        example = window.network_inputs(field, shape)
        example["lattice"] = packed_lattice(example["lattice"])
        example["comfort"] = comforts_m.astype(np.float32)
        example["offsets"] = window.to_offsets(splines_m, shape.basis).astype(np.float32)
        for key, value in example.items():
            rows[key].append(value)

    def label_map(field: Field, state: VehicleState) -> None:
        windows = random_windows(field, state, shape, rng)
        wanted = (window for window, spare_m in windows if spare_m < 0 or rng.random() < EASY_SHARE)
        for window in itertools.islice(wanted, WINDOWS_PER_MAP):
            label(field, window)

    survey(scenario_of(config, world_seed), label_map, label)
    return {key: np.array(values) for key, values in rows.items()}
