"""Closed-loop flights that record each of the selector's decisions and its eight-term reward."""

import math
from typing import NamedTuple

import numpy as np

from uav_planner.core.arrays import Floats
from uav_planner.core.config import Config
from uav_planner.core.messages import Candidates, Plan
from uav_planner.core.units import to_s
from uav_planner.learn.shards import Arrays
from uav_planner.learn.worlds import ScenarioOf
from uav_planner.planning.features import FEATURES, REWARD_TERMS, FeatureMaker, reward_weights
from uav_planner.planning.selector import Selector
from uav_planner.runtime.runner import START_NS
from uav_planner.sim.flight import fly
from uav_planner.sim.scenario import Scenario
from uav_planner.sim.simulator import FlightResult

DISCOUNT_PER_S = 0.95
AMPLE_CLEARANCE_M = 1.1
RISK_SHARE = 0.05  # The filter makes collisions too rare to learn from, so risk is charged a share of one.


class Rollout(NamedTuple):
    flight: FlightResult
    decisions: Arrays  # A row for each decision; empty if there was none.

    def discounted_return(self, config: Config) -> float:
        if not self.decisions:
            return 0.0
        reaching = np.cumprod(np.concatenate([[1.0], self.decisions["discount"][:-1]]))
        return float(reaching @ self.decisions["reward"] @ reward_weights(config))


class _RecordingSelector(Selector):
    def __init__(self, config: Config, exploration: float) -> None:
        super().__init__(config)
        self._exploration, self._rng = exploration, np.random.default_rng((config.seed, 2))
        self.decisions: list[tuple[float, Floats, np.ndarray, int]] = []

    def scores(self, candidates: Candidates, features: Floats) -> Floats:
        explores = self._rng.random() < self._exploration
        return self._rng.random(len(features)) if explores else super().scores(candidates, features)

    def choose(self, candidates: Candidates, features: Floats) -> Plan:
        plan = super().choose(candidates, features)
        self.decisions.append(
            (to_s(candidates.round_id - START_NS), features, candidates.clear > 0, plan.candidate)
        )
        return plan


def candidate_terms(features: np.ndarray) -> np.ndarray:
    """The part of each reward term that is known from the candidate alone."""
    known = dict(zip(FEATURES, np.moveaxis(features, -1, 0), strict=True))
    terms = {
        "collision": -RISK_SHARE * known["risk"],
        "energy": -known["extra_energy_s"],
        "uncertainty": -known["uncertainty_m2"],
        "smoothness": -known["curvature_rad"],
        "clearance": (known["least_clearance_m"] + known["mean_clearance_m"]) / 2 - AMPLE_CLEARANCE_M,
    }
    return np.stack([terms.get(term, np.zeros(features.shape[:-1])) for term in REWARD_TERMS], axis=-1)


def roll_out(scenario: Scenario, exploration: float = 0.0) -> Rollout:
    """Fly, choosing a random clear candidate in place of the configured policy's this share of the time."""
    selector = _RecordingSelector(scenario.config, exploration)
    flight = fly(scenario, stages={"selector": selector})
    if not selector.decisions:
        return Rollout(flight, {})
    time_s, features, clear, chosen = (np.array(column) for column in zip(*selector.decisions, strict=True))

    # What was flown from each decision to the next.
    track = flight.track
    edges_s = np.append(time_s, max(flight.summary["time_to_arrival_s"] or track.time_s[-1], time_s[-1]))
    spent_j = np.cumsum(track.power_w(scenario.config) * np.diff(track.time_s, prepend=0))
    distance_m = np.interp(
        edges_s, track.time_s, np.linalg.norm(track.position_m - scenario.goals_m[-1], axis=1)
    )
    is_last = np.arange(len(time_s)) == len(time_s) - 1
    flown = {
        "goal": is_last * float(flight.summary["outcome"] == "arrived"),
        "collision": is_last * -float(flight.summary["outcome"] == "collided"),
        "progress": -np.diff(distance_m),
        "remaining": -distance_m[1:] * np.diff(edges_s),
        "energy": -np.diff(np.interp(edges_s, track.time_s, spent_j)) / FeatureMaker(scenario.config).hover_w,
    }
    reward = candidate_terms(features[np.arange(len(chosen)), chosen])
    for term, values in flown.items():
        reward[:, REWARD_TERMS.index(term)] += values
    discount = np.exp(math.log(DISCOUNT_PER_S) * np.diff(edges_s)) * ~is_last
    return Rollout(
        flight,
        {"features": features, "clear": clear, "chosen": chosen, "reward": reward, "discount": discount},
    )


def training_rollout(config: Config, scenario_of: ScenarioOf, exploration: float, world_seed: int) -> Arrays:
    return roll_out(scenario_of(config, world_seed), exploration).decisions
