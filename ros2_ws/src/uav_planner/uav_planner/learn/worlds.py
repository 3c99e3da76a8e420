"""Varied flights to learn from, and to test on."""

from collections.abc import Callable

import numpy as np

from uav_planner.core.config import Config
from uav_planner.sim import world_generators as generators
from uav_planner.sim.scenario import Scenario, build_scenario
from uav_planner.sim.world import World

# Training draws its worlds from this seed upwards. Suites, tests and the demo use seeds far below it.
FIRST_TRAINING_SEED = 1_000_000
_FLIGHTS_PER_SEED = 1_000_000
_TIMEOUT_S = 45.0

ScenarioOf = Callable[[Config, int], Scenario]  # Draws the flight that a world seed stands for.


def training_world_seed(run_seed: int, flight: int) -> int:
    return FIRST_TRAINING_SEED + run_seed * _FLIGHTS_PER_SEED + flight


def varied_scenario(config: Config, world_seed: int) -> Scenario:
    """A forest, clutter, a thicket or rooms, of random density, flown at a random speed."""
    rng = np.random.default_rng(world_seed)
    match world_seed % 7:
        case 0 | 1:
            world = generators.forest(world_seed, density_per_m2=rng.uniform(0.07, 0.22), length_m=28.0)
        case 2 | 3:
            world = generators.clutter(world_seed, density_per_m2=rng.uniform(0.1, 0.22))
        case 4 | 5:
            world = generators.thicket(world_seed, density_per_m2=rng.uniform(0.15, 0.28))
        case _:
            world = generators.rooms(world_seed, room_m=rng.uniform(4.5, 6), door_m=rng.uniform(1.2, 1.8))
    return scenario_in(world, config, world_seed, rng)


def scenario_in(world: World, config: Config, world_seed: int, rng: np.random.Generator) -> Scenario:
    """From the world's start to its goal, at a random speed."""
    changes = {"seed": world_seed, "limits": {"speed_m_s": float(rng.uniform(1.5, 4.0))}}
    return build_scenario(world, config.overlaid(changes), timeout_s=_TIMEOUT_S)
