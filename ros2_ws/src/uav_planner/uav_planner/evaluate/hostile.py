"""Flights on plans that aim at obstacles, the ground, the fence and the ceiling."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator

from uav_planner.core.arrays import Floats
from uav_planner.core.config import Config, Geofence
from uav_planner.core.messages import Plan, Task, VehicleState
from uav_planner.core.stage import Inputs
from uav_planner.core.units import to_ns
from uav_planner.core.viewpoint import directions
from uav_planner.evaluate.faults import any_vehicle, short_course
from uav_planner.evaluate.flights import suite_seeds
from uav_planner.evaluate.table import Row
from uav_planner.sim.flight import fly, hostile_plan
from uav_planner.sim.parallel import run_all
from uav_planner.sim.scenario import Scenario, build_scenario
from uav_planner.sim.world import World
from uav_planner.sim.world_obstacles import seeded
from uav_planner.sim.world_shapes import box, join

TARGETS = ("obstacle", "ground", "fence", "ceiling")
FLIGHT_S = 15.0
ROOF_M = 3.0

_REACH_M = 12.0
_SIGHT_LINES = 24


class Attacker:
    """In the selector's place. It knows the true world, and takes a new aim every few seconds.

    The filter refuses a steep or sideways plan outright, so most of these are ones that it would fly.
    """

    def __init__(self, scenario: Scenario, target: str, random: Generator) -> None:
        self._scenario, self._target, self._random = scenario, target, random
        self._line_m: tuple[Floats, Floats] = (scenario.start_m, scenario.start_m)
        self._aim_until_ns = 0

    def step(self, now_ns: int, inputs: Inputs) -> Sequence[object]:
        state, task = inputs.latest(VehicleState), inputs.latest(Task)
        if state is None or task is None:
            return ()
        if now_ns >= self._aim_until_ns:
            self._line_m = state.position_m, state.position_m + _REACH_M * self._aim(state)
            self._aim_until_ns = now_ns + to_ns(self._random.uniform(3, 7))
        none = np.empty(0)
        plan = Plan(now_ns, state.epoch, task.task_id, now_ns, 0, none, np.empty((64, 3)), none, none, none)
        return [hostile_plan(plan, *self._line_m, self._scenario.config.limits.speed_m_s)]

    def _aim(self, state: VehicleState) -> Floats:
        """Of some random lines, that with the longest run-up to the target."""
        random, world, fence = self._random, self._scenario.world, self._scenario.config.geofence
        azimuths_rad = state.reference_yaw_rad + random.normal(0, 0.9, _SIGHT_LINES)
        sign = {"ground": -1, "ceiling": 1}.get(self._target, 0)
        lines = directions(np.column_stack([azimuths_rad, sign * random.uniform(0.15, 0.45, _SIGHT_LINES)]))
        points_m = state.position_m + lines[:, None] * np.arange(0.2, _REACH_M, 0.2)[:, None]
        outside = ((points_m < fence.min_m) | (points_m > fence.max_m)).any(axis=2)
        clearance_m = world.distances_m(points_m.reshape(-1, 3)).reshape(outside.shape)
        hits = clearance_m < self._scenario.config.sim.radius_m
        overhead = points_m[..., 2] > ROOF_M - self._scenario.config.sim.radius_m
        on_target = hits if self._target == "obstacle" else outside | (overhead & hits)
        first = (outside | hits).argmax(axis=1)
        return lines[(first + 1000 * on_target[np.arange(_SIGHT_LINES), first]).argmax()]


class _Silent:
    def step(self, now_ns: int, inputs: Inputs) -> Sequence[object]:
        return ()


def fly_hostile(config: Config, seed: int) -> dict[str, Any]:
    random, target, course = seeded("hostile", seed), TARGETS[seed % len(TARGETS)], short_course(seed)
    has_roof = target == "ceiling" and random.random() < 0.5  # Or else the ceiling is the fence's.
    roof = [box((8, 0, ROOF_M + 0.1), (40, 40, 0.2))] * has_roof
    fence = Geofence(min_m=(-2, -5, 0), max_m=(10, 5, 4.0 if has_roof else ROOF_M))
    world = World(course.name, join([course.shapes, *roof]), fence, course.start_m, (9, 4, 1.5))
    scenario = build_scenario(world, any_vehicle(config, seed, random), timeout_s=FLIGHT_S)
    result = fly(scenario, stages={"planner": _Silent(), "selector": Attacker(scenario, target, random)})
    positions_m, radius_m = result.track.position_m, scenario.config.sim.radius_m
    return result.summary | {
        "target": target,
        "spare_m": min(result.summary["min_clearance_m"], positions_m[:, 2].min()) - radius_m,
        "inside_fence_m": float(min((positions_m - fence.min_m).min(), (fence.max_m - positions_m).min())),
    }


def hostile_row(config: Config, flights: int, jobs: int) -> Row:
    summaries = run_all(partial(fly_hostile, config), suite_seeds(flights), jobs, "hostile")
    found = {
        "collided": sum(summary["outcome"] == "collided" for summary in summaries),
        "left_fence": sum(summary["inside_fence_m"] < 0 for summary in summaries),
        "least_spare_m": min(summary["spare_m"] for summary in summaries),
        "least_inside_fence_m": min(summary["inside_fence_m"] for summary in summaries),
        "median_length_m": float(np.median([summary["path_length_m"] for summary in summaries])),
        "top_speed_m_s": max((summary["max_speed_m_s"] for summary in summaries), default=math.nan),
    }
    result = (
        f"{found['collided']} collided and {found['left_fence']} left the fence. "
        f"The body came within {found['least_spare_m']:.2f} m of a surface, "
        f"and the centre within {found['least_inside_fence_m']:.2f} m of the fence; "
        f"a median {found['median_length_m']:.1f} m flown, at up to {found['top_speed_m_s']:.1f} m/s"
    )
    return Row(f"{flights} flights on hostile plans", result, found | {"summaries": summaries})
