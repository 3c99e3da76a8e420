"""Small worlds, and a stack with no eyes: for testing all that surrounds perception and planning."""

import numpy as np

from uav_planner.core.config import Geofence, load_config
from uav_planner.core.messages import (
    FilterStatus,
    Limit,
    Readiness,
    Task,
    TaskStatus,
    Trajectory,
    VehicleState,
)
from uav_planner.runtime.wiring import STAGES
from uav_planner.sim import world_shapes
from uav_planner.sim.flight import fly
from uav_planner.sim.scenario import build_scenario
from uav_planner.sim.world import World

BOUNDS = Geofence(min_m=(-3, -4, 0), max_m=(14, 4, 3))
START_M = (0.0, 0.0, 1.5)
GREEDY = load_config().overlaid({"planner": {"name": "greedy"}})
TINY_CAMERA = GREEDY.overlaid({"sim": {"camera": {"width": 32, "height": 32}}})


def poles(*centres_m):
    shapes = [world_shapes.cylinder((x, y, 2.0), 0.25, 4.0) for x, y in centres_m]
    return World("poles", np.vstack([np.empty((0, world_shapes.COLUMNS)), *shapes]), BOUNDS)


def blind_scenario(*centres_m, config=TINY_CAMERA, goals_m=((3.0, 0.0, 1.5),), **options):
    return build_scenario(poles(*centres_m), config, start_m=START_M, goals_m=goals_m, **options)


class Idle:
    def step(self, now_ns, inputs):
        return []


class AlwaysReady:
    def step(self, now_ns, inputs):
        return [Readiness(now_ns, "")]


class BeeLine:
    """In the safety filter's place: one straight move to each goal, through whatever is there."""

    def __init__(self):
        self.task_id = None

    def step(self, now_ns, inputs):
        state, task = inputs.latest(VehicleState), inputs.latest(Task)
        outputs = [FilterStatus(now_ns, 0, now_ns, Limit.NONE, "", np.full(3, np.nan), 2.0)]
        if task and task.status is TaskStatus.ACTIVE and task.task_id != self.task_id:
            self.task_id = task.task_id
            move_m = task.goal_m - state.reference_position_m
            ramp_s = max(np.sqrt(np.linalg.norm(move_m) / 4), 0.1)  # For 2 m/s² at the most.
            trajectory = Trajectory(
                now_ns,
                state.epoch,
                ramp_s * np.array([0.0, 1.0, 3.0, 4.0]),
                state.reference_position_m + np.outer([0, 1 / 12, 11 / 12, 1], move_m),
                np.outer([0, 1, 1, 0], move_m) / (4 * ramp_s),
                np.outer([0, 1, -1, 0], move_m) / (2 * ramp_s**2),
                np.full(4, state.reference_yaw_rad),
            )
            outputs.append(trajectory)
        return outputs


def blind_stages():
    idle = dict.fromkeys(STAGES.keys() - {"mission", "px4_bridge"}, Idle())
    return {**idle, "preflight": AlwaysReady(), "safety_filter": BeeLine()}


def fly_blind(scenario, stages=None, **options):
    """The result, and each message with its arrival time."""
    heard = []
    stages = blind_stages() | (stages or {})
    return fly(scenario, stages=stages, on_message=lambda *each: heard.append(each), **options), heard
