"""Small scenes that each ask for one manoeuvre, with the 3 m path that is meant.

Where the intent is a side of an obstacle, the other sides are open too, so only a stroke can tell.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.interpolate import CubicSpline

from uav_planner.core.arrays import Floats
from uav_planner.core.config import Geofence
from uav_planner.core.frames import yaw_matrix
from uav_planner.core.polyline import arc_lengths, resample
from uav_planner.sim.world import World
from uav_planner.sim.world_obstacles import frame, goalposts, panel, seeded, turned
from uav_planner.sim.world_shapes import cylinder, join, placed

INTENTS = ("straight", "left", "right", "over", "under", "gate", "U-turn")
PATH_M = 3.0
PATH_POINTS = 100
CLEARANCE_M = 0.5  # Of every intended path: twice the vehicle's radius.
LEVEL_RUN_M = 0.8  # A forward camera cannot see above or below the first of the way.
MAX_SLOPE = math.tan(math.radians(20))

_BOUNDS = Geofence(min_m=(-7, -7, 0), max_m=(7, 7, 3.6))


class Opening(NamedTuple):
    """The part of an upright plane that the vehicle is meant to cross, in the scene's frame."""

    origin_m: Floats  # On the ground.
    yaw_rad: float  # Of the plane's normal.
    y_m: tuple[float, float]
    z_m: tuple[float, float]
    beyond_m: float  # This far past the plane, the obstacle has been passed.


class IntentScene(NamedTuple):
    """In the scene's frame the vehicle starts above the origin, facing +x."""

    intent: str
    world: World  # The scene, turned by its `start_yaw_rad` so that it does not line up with the voxels.
    path_m: Floats
    opening: Opening | None  # A U-turn has none.


_Layout = tuple[Floats, Floats, Opening | None]  # Obstacles, path and opening.


def intent_scene(seed: int) -> IntentScene:
    """Successive seeds take the intents in turn."""
    random, intent = seeded("intent", seed), INTENTS[seed % len(INTENTS)]
    height_m = random.uniform(1.5, 1.9) if intent == "under" else random.uniform(1.2, 1.6)
    while True:
        shapes, path_m, opening = _LAYOUTS[intent](random, height_m)
        shapes = join([shapes, _backdrop(random)])
        if World("", shapes).distances_m(path_m).min() >= CLEARANCE_M:
            break
    yaw_rad = random.uniform(-math.pi, math.pi)
    turned_shapes, end_m = placed(shapes, (0, 0, 0), yaw_rad), yaw_matrix(yaw_rad) @ path_m[-1]
    world = World(f"intent:{seed}", turned_shapes, _BOUNDS, path_m[0], end_m, yaw_rad)
    return IntentScene(intent, world, path_m, opening)


def _straight(random: Generator, height_m: float) -> _Layout:
    x, left_m, right_m = random.uniform((1.6, 0.9, 0.9), (2.3, 1.4, 1.4))
    shapes = join([_upright(random, x, left_m, 0.2), _upright(random, x, -right_m, 0.2)])
    opening = Opening(np.array([x, 0, 0]), 0.0, (-right_m, left_m), (0, math.inf), 0.3)
    return shapes, _path_m([(PATH_M, 0)], height_m), opening


def _beside(side: int) -> Callable[[Generator, float], _Layout]:
    def layout(random: Generator, height_m: float) -> _Layout:
        x, y, radius_m, spare_m = random.uniform((1.5, -0.12, 0.12, 0.55), (1.9, 0.12, 0.3, 0.7))
        wide_m = y + side * (radius_m + spare_m)
        path_m = _path_m([(x, wide_m), (x + 1.5, wide_m * random.uniform(0.1, 0.7))], height_m)
        y_m = (0, math.inf) if side > 0 else (-math.inf, 0)
        opening = Opening(np.array([x, y, 0]), 0.0, y_m, (0, math.inf), radius_m)
        return _upright(random, x, y, radius_m), path_m, opening

    return layout


def _over(random: Generator, height_m: float) -> _Layout:
    """Level flight would touch it."""
    x, y, half_m, thick_m, lower_m = random.uniform((2.0, -0.15, 0.5, 0.1, 0), (2.4, 0.15, 0.9, 0.3, 0.2))
    top_m, origin_m = height_m - lower_m, np.array([x, y, 0])
    path_m = _path_m([(PATH_M, 0)], height_m, top_m + random.uniform(0.55, 0.65) - height_m)
    opening = Opening(origin_m, 0.0, (-half_m, half_m), (top_m, math.inf), thick_m / 2)
    return placed(panel((-half_m, half_m), (0, top_m), thick_m), origin_m), path_m, opening


def _under(random: Generator, height_m: float) -> _Layout:
    """Level flight would touch it."""
    x, y, half_m, thick_m, higher_m = random.uniform((2.0, -0.15, 0.8, 0.08, 0), (2.4, 0.15, 1.2, 0.25, 0.2))
    under_m, origin_m = height_m + higher_m, np.array([x, y, 0])
    path_m = _path_m([(PATH_M, 0)], height_m, under_m - random.uniform(0.55, 0.65) - height_m)
    opening = Opening(origin_m, 0.0, (-half_m, half_m), (0, under_m), thick_m / 2)
    beam = goalposts(2 * half_m, under_m, thick_m, random.uniform(0.2, 0.8))
    return placed(beam, origin_m), path_m, opening


def _gate(random: Generator, height_m: float) -> _Layout:
    x, y, rise_m, half_m, half_high_m = random.uniform(
        (1.8, -0.8, -0.3, 0.6, 0.6), (2.3, 0.8, 0.3, 0.85, 0.8)
    )
    yaw_rad, bar_m = math.atan2(y, x) + random.uniform(-0.25, 0.25), random.uniform(0.06, 0.15)
    origin_m, z_m = np.array([x, y, 0]), (height_m + rise_m - half_high_m, height_m + rise_m + half_high_m)
    beyond_m = (x + 1.5 * math.cos(yaw_rad), y + 1.5 * math.sin(yaw_rad))
    opening = Opening(origin_m, yaw_rad, (-half_m, half_m), z_m, bar_m / 2)
    gate = placed(frame(2 * half_m, *z_m, bar_m), origin_m, yaw_rad)
    return gate, _path_m([(x, y), beyond_m], height_m, rise_m), opening


def _u_turn(random: Generator, height_m: float) -> _Layout:
    """To the left or to the right, before a wall."""
    radius_m, wall_x_m = random.uniform((0.4, 2.2), (0.55, 3.5))
    turn_m = math.pi * radius_m
    out_m = (PATH_M - turn_m) / 2 + random.uniform(0, 0.15)
    arc_m = (np.arange(PATH_POINTS - 1) + 0.5) * PATH_M / (PATH_POINTS - 1)
    heading_rad = random.choice([-1, 1]) * np.interp(arc_m, [out_m, out_m + turn_m], [0, math.pi])
    steps = np.column_stack([np.cos(heading_rad), np.sin(heading_rad), np.zeros_like(arc_m)])
    path_m = np.vstack([[0, 0, height_m], steps * PATH_M / (PATH_POINTS - 1)]).cumsum(axis=0)
    return placed(panel((-2, 2), (0, 3), 0.15), (wall_x_m, 0, 0)), path_m, None


_LAYOUTS: dict[str, Callable[[Generator, float], _Layout]] = dict(
    zip(INTENTS, (_straight, _beside(1), _beside(-1), _over, _under, _gate, _u_turn), strict=True)
)


def _path_m(through_m: list[tuple[float, float]], height_m: float, rise_m: float = 0.0) -> Floats:
    """PATH_M of a smooth curve through these points of the ground plan, rising as soon as it can."""
    knots_m = np.array([(0, 0), *through_m])
    x = np.linspace(0, knots_m[-1, 0], 400)
    curve_m = np.column_stack([x, CubicSpline(*knots_m.T, bc_type="natural")(x), np.zeros_like(x)])
    climb_m = ((arc_lengths(curve_m) - LEVEL_RUN_M) * MAX_SLOPE).clip(0, abs(rise_m))
    curve_m[:, 2] = height_m + np.copysign(climb_m, rise_m)
    return resample(curve_m[arc_lengths(curve_m) <= PATH_M], PATH_POINTS)


def _upright(random: Generator, x: float, y: float, radius_m: float) -> Floats:
    """A pillar or a square prism within this radius, too tall to fly over."""
    if random.random() < 0.5:
        return cylinder((x, y, 1.75), radius_m, 3.5)
    return turned(random, x, y, ((0, 0, 1.75), (math.sqrt(2) * radius_m, math.sqrt(2) * radius_m, 3.5)))


def _backdrop(random: Generator) -> Floats:
    """A few things further off, which close no way round."""
    spots = random.uniform((4.7, -1.0, 0.15), (6.5, 1.0, 0.5), (random.integers(0, 5), 3))
    return join(
        _upright(random, range_m * math.cos(bearing_rad), range_m * math.sin(bearing_rad), radius_m)
        for range_m, bearing_rad, radius_m in spots
    )
