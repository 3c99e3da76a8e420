"""All that defines one simulated flight, checked before anything flies."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from uav_planner.core.arrays import Floats
from uav_planner.core.config import Config, Geofence
from uav_planner.core.errors import InputError
from uav_planner.core.frames import wrap_angle
from uav_planner.core.strokes import check_stroke
from uav_planner.sim.autopilot_parameters import load_parameters
from uav_planner.sim.faults import Fault, parse_fault
from uav_planner.sim.strokes import StrokeScript
from uav_planner.sim.world import World
from uav_planner.sim.world_loader import load_world

MAX_TIMEOUT_S = 86_400.0
FENCE_ROOM_M = 3.0  # Around everything of interest, in a fence that has to be derived.
MIN_TAKEOFF_CLIMB_M = 0.3

Point = Sequence[float] | Floats


@dataclass(frozen=True, eq=False)
class Scenario:
    world: World
    config: Config  # Its geofence is the flight's bounds, and its odom is the world's frame.
    start_m: Floats  # The first hover point, with or without a take-off.
    yaw_rad: float
    goals_m: tuple[Floats, ...]
    takeoff: bool
    faults: tuple[Fault, ...]
    timeout_s: float
    strokes: StrokeScript | None = None  # In place of goals.
    piloted: bool = False  # A person gives the commands, and only a collision ends the flight.


def build_scenario(
    world: str | World,
    config: Config,
    *,
    bounds: Geofence | None = None,
    start_m: Point | None = None,
    yaw_deg: float | None = None,
    goals_m: Iterable[Point] = (),
    strokes: Sequence[Floats] | StrokeScript = (),
    takeoff: bool = False,
    faults: Iterable[str | Fault] = (),
    timeout_s: float = 600.0,
    piloted: bool = False,
) -> Scenario:
    """Fill in what the world brings (bounds, start, heading and goal), and refuse what cannot be flown."""
    if not 0 < timeout_s <= MAX_TIMEOUT_S:
        raise InputError(f"--timeout: should be over 0 and at most {MAX_TIMEOUT_S:g} s, found {timeout_s:g}")
    if yaw_deg is not None and not math.isfinite(yaw_deg):
        raise InputError(f"--yaw: should be a finite number, found {yaw_deg}")
    parsed_faults = tuple(parse_fault(fault) if isinstance(fault, str) else fault for fault in faults)
    load_parameters(config.sim)
    world = load_world(world) if isinstance(world, str) else world

    start = _point("--start", world.start_m if start_m is None else start_m, world)
    goals = tuple(_point("--goal", goal, world) for goal in goals_m)
    script = _script(strokes)
    if goals and script:
        raise InputError("--sketch is in place of --goal: give one or the other")
    if piloted and (goals or script):
        raise InputError(f"{'--goal' if goals else '--sketch'}: here the commands come from a person")
    if not (goals or script or piloted):
        goals = (_point("--goal", world.goal_m, world),)
    fence = bounds or world.bounds or _fence_around(world, [start, *goals, *_reach_m(start, script, config)])
    for option, point in [("--start", start), *(("--goal", goal) for goal in goals)]:
        if not fence.contains(point):
            raise InputError(
                f"{option}: {_text(point)} is outside the geofence of {world.name}, "
                f"{_text(fence.min_m)} to {_text(fence.max_m)}"
            )
    _check_start(world, start, config.sim.radius_m, takeoff)

    px4 = config.px4.model_copy(update={"origin": "px4"})
    default_yaw_rad = world.start_yaw_rad if start_m is None else 0.0
    return Scenario(
        world=world,
        config=config.model_copy(update={"geofence": fence, "px4": px4}),
        start_m=start,
        yaw_rad=default_yaw_rad if yaw_deg is None else wrap_angle(math.radians(yaw_deg)),
        goals_m=goals,
        takeoff=takeoff,
        faults=parsed_faults,
        timeout_s=timeout_s,
        strokes=script,
        piloted=piloted,
    )


def _point(option: str, value: Point | None, world: World) -> Floats:
    if value is None:
        raise InputError(f"{option}=X,Y,Z is needed: {world.name} has no default for it")
    point = np.array(value, dtype=float)
    if point.shape != (3,) or not np.isfinite(point).all():
        raise InputError(f"{option}: should be three finite numbers, found {_text(point.ravel())}")
    return point


def _script(strokes: Sequence[Floats] | StrokeScript) -> StrokeScript | None:
    if isinstance(strokes, StrokeScript):
        return strokes
    strokes_uv = [np.array(points_uv, dtype=float) for points_uv in strokes]
    for points_uv in strokes_uv:
        check_stroke(points_uv)
    return StrokeScript.of(strokes_uv) if strokes_uv else None


def _reach_m(start_m: Floats, script: StrokeScript | None, config: Config) -> list[Floats]:
    """Opposite corners of a box round everywhere that the strokes could lead."""
    length_m = script.most_strokes * config.sketch.length_m if script else 0.0
    reach_m = length_m * np.array([1, 1, math.sin(math.radians(config.limits.climb_angle_deg))])
    return [start_m - reach_m, start_m + reach_m]


def _fence_around(world: World, points_m: list[Floats]) -> Geofence:
    corners_m = np.array([*points_m, *world.extent_m()])
    low, high = corners_m.min(axis=0) - FENCE_ROOM_M, corners_m.max(axis=0) + FENCE_ROOM_M
    return Geofence(min_m=(low[0], low[1], 0.0), max_m=(high[0], high[1], max(high[2], FENCE_ROOM_M)))


def _check_start(world: World, start_m: Floats, radius_m: float, takeoff: bool) -> None:
    lowest_m = radius_m + (MIN_TAKEOFF_CLIMB_M if takeoff else 0.0)
    if start_m[2] <= lowest_m:
        raise InputError(f"--start: z is the height to hover at and should be over {lowest_m:g} m")
    if world.distance_m(start_m) <= radius_m:
        raise InputError(f"--start: at {_text(start_m)} the vehicle touches an obstacle of {world.name}")
    if takeoff:
        # Each clearance is a step that cannot pass through anything.
        point_m = np.array([start_m[0], start_m[1], radius_m])
        while point_m[2] < start_m[2]:
            clearance_m = world.distance_m(point_m) - radius_m
            if clearance_m <= 0:
                raise InputError(
                    f"--takeoff: an obstacle of {world.name} is below the start, {_text(start_m)}"
                )
            point_m[2] += max(clearance_m, 0.01)


def _text(point_m: Iterable[float]) -> str:
    return "(" + ", ".join(f"{x:g}" for x in point_m) + ")"
