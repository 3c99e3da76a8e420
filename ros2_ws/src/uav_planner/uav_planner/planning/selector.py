"""The stage that picks a clear candidate and gives it speeds and headings."""

import dataclasses
import math
from collections.abc import Sequence

import numpy as np

from uav_planner.core.arrays import Floats
from uav_planner.core.config import Config
from uav_planner.core.messages import Candidates, Heartbeat, Plan, Task, VehicleState
from uav_planner.core.speed_profile import Pace, headings, speed_profile
from uav_planner.core.stage import Inputs
from uav_planner.planning.features import FEATURES, FeatureMaker, reward_weights
from uav_planner.planning.models import Network


class Selector:
    def __init__(self, config: Config) -> None:
        self._seed, self._pace = config.seed, Pace.within(config.limits)
        # The greedy planner offers one path, and so needs no models at all.
        self._policy = "shortest" if config.planner.name == "greedy" else config.selector.policy
        self._q = Network(config, "q") if self._policy == "q" else None
        self._weights, self._fidelity_per_m = reward_weights(config), config.sketch.fidelity_per_m
        self._features = FeatureMaker(config)
        self._plan: Plan | None = None

    def step(self, now_ns: int, inputs: Inputs) -> Sequence[object]:
        task, state, rounds = inputs.latest(Task), inputs.latest(VehicleState), inputs.queued(Candidates)
        if task is None or state is None or not rounds:
            return [Heartbeat(now_ns, "selector")]
        for candidates in rounds:
            if candidates.clear.any():
                self._plan = self.pick(candidates, state, task.goal_m)
        newest = rounds[-1]
        if self._plan is None or (self._plan.epoch, self._plan.task_id) != (newest.epoch, newest.task_id):
            return ()
        return [dataclasses.replace(self._plan, stamp_ns=newest.stamp_ns)]

    def pick(self, candidates: Candidates, state: VehicleState, goal_m: Floats) -> Plan:
        return self.choose(candidates, self._features(candidates, state, goal_m))

    def scores(self, candidates: Candidates, features: Floats) -> Floats:
        if self._q is not None:
            clear = candidates.clear > 0
            # The graph is static, so a candidate that is not clear gets a stand-in row and no weight.
            rows = np.where(clear[:, None], features, features[clear.argmax()]).astype(np.float32)
            (terms,) = self._q.run({"features": rows, "clear": clear.astype(np.float32)})
            return terms @ self._weights
        if self._policy == "shortest":
            return -features[:, FEATURES.index("length_m")]
        return np.random.default_rng((self._seed, candidates.round_id, 1)).random(len(features))

    def choose(self, candidates: Candidates, features: Floats) -> Plan:
        scores = np.where(candidates.clear, self.scores(candidates, features), np.nan)
        if len(candidates.deviation_m):
            scores -= self._fidelity_per_m * candidates.deviation_m
        admissible = np.flatnonzero(candidates.clear)
        best = int(admissible[scores[admissible].argmax()])
        path_m = candidates.paths_m[best]
        speed_m_s, _, _ = speed_profile(path_m, self._pace)
        heading_rad = headings(path_m, speed_m_s)
        if math.isfinite(candidates.look_rad):
            speed_m_s[:], heading_rad[:] = 0.0, candidates.look_rad
        return Plan(
            stamp_ns=candidates.stamp_ns,
            epoch=candidates.epoch,
            task_id=candidates.task_id,
            round_id=candidates.round_id,
            candidate=best,
            scores=scores,
            path_m=path_m,
            clearance_m=candidates.clearance_m[best],
            speed_m_s=speed_m_s,
            heading_rad=heading_rad,
        )
