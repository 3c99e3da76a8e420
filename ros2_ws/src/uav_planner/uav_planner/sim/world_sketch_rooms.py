"""Three kinds of walled room to cross by sketch, after those in which SketchPlan was flown.

The start is above the origin, and the goal is 7 to 8 m from it.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from uav_planner.core.arrays import Floats
from uav_planner.core.config import Geofence
from uav_planner.sim.world import World
from uav_planner.sim.world_obstacles import INDOOR_HEIGHT_M, WALL_M, frame, ladder, panel, turned, wall
from uav_planner.sim.world_shapes import join, placed

ROOM_CLEARANCE_M = 0.55  # Of some way through each room: enough for a person to aim at.

_CEILING_M = 2.6
_BEHIND_START_M = 1.6
_BEYOND_GOAL_M = 2.0  # So that the far wall is not what stops a stroke at the goal.
_PRISM_SPACING_M = 1.6
_END_SPACING_M = 1.8  # From a prism's centre to the start or the goal.
_DARTS = 200


def easy(random: Generator, name: str) -> World:
    """Three upright prisms, staggered across the straight way."""
    goal_m, half_width_m = _goal_m(random, random.uniform(-0.12, 0.12), 1.2), random.uniform(2.3, 2.7)
    side = random.choice([-1, 1])
    offsets_m = side * np.array([0.0, 0.8, -0.5]) + random.uniform(-0.2, 0.2, 3)
    shares = np.array([0.29, 0.51, 0.73]) + random.uniform(-0.02, 0.02, 3)
    prisms = [
        _prism(random, share * goal_m[0], share * goal_m[1] + offset_m)
        for share, offset_m in zip(shares, offsets_m, strict=True)
    ]
    return _room(random, name, prisms, goal_m, (-half_width_m, half_width_m))


def medium(random: Generator, name: str) -> World:
    """Up to seven prisms, two low boxes, and a low wall right across the room, which must be overflown."""
    goal_m, half_width_m = _goal_m(random, random.uniform(-0.12, 0.12), 1.0), random.uniform(2.3, 2.7)
    wall_x_m, top_m, thick_m = random.uniform((3.2, 0.85, 0.2), (4.8, 1.1, 0.4))
    low = [placed(panel((-half_width_m, half_width_m), (0, top_m), thick_m), (wall_x_m, 0, 0))]
    for _ in range(2):
        size_m = random.uniform((0.4, 0.6, 0.4), (0.7, 1.1, 0.8))
        x, y = random.uniform((2.1, -1.5), (goal_m[0] - 2.1, 1.5))
        low.append(turned(random, x, y, ((0, 0, size_m[2] / 2), size_m)))
    centres_m = [random.uniform((2.0, -0.3), (2.6, 0.3))]  # The first is squarely in the way.
    low_m, high_m = (_END_SPACING_M, 0.5 - half_width_m), (goal_m[0] - 1, half_width_m - 0.5)
    for dart_m in random.uniform(low_m, high_m, (_DARTS, 2)):
        apart = min(math.dist(dart_m, other_m) for other_m in centres_m) > _PRISM_SPACING_M
        if apart and math.dist(dart_m, goal_m[:2]) > _END_SPACING_M:
            centres_m.append(dart_m)
    prisms = [_prism(random, x, y) for x, y in centres_m[:7]]
    return _room(random, name, low + prisms, goal_m, (-half_width_m, half_width_m))


def hard(random: Generator, name: str) -> World:
    """Two bays side by side, joined only by a gate that is edge-on to the start.

    A step ladder closes the near side of the first bay, so the way in turns by 60 degrees or more. Past the
    gate the way turns back, with a prism beside it.
    """
    side = random.choice([-1, 1])
    half_bay_m, gate_x_m = random.uniform((1.45, 3.7), (1.65, 4.2))
    width_m, sill_m, height_m, bar_m = random.uniform((1.3, 0.35, 1.4, 0.06), (1.6, 0.65, 1.7, 0.14))
    goal_m = _goal_m(random, side * random.uniform(0.42, 0.48), 1.2)
    far_y_m = abs(goal_m[1]) + 1.6

    post_m, head_m = width_m / 2 + bar_m, sill_m + height_m
    lintel = panel((-post_m, post_m), (head_m + bar_m, INDOOR_HEIGHT_M), WALL_M)
    y = side * half_bay_m
    gate = placed(join([frame(width_m, sill_m, head_m, bar_m), lintel]), (gate_x_m, y, 0), math.pi / 2)
    screens = [
        wall(np.array([from_x_m, y]), np.array([to_x_m, y]))
        for from_x_m, to_x_m in (
            (-_BEHIND_START_M, gate_x_m - post_m),
            (gate_x_m + post_m, goal_m[0] + _BEYOND_GOAL_M),
        )
    ]
    bay_end = wall(np.array([gate_x_m + 1.5, -y]), np.array([gate_x_m + 1.5, y]))

    steps_m, ladder_x_m, ladder_y_m = random.uniform((2.0, 2.1, 0.45), (2.5, 2.4, 0.7))
    steps = join(ladder(foot * 0.22 * steps_m, steps_m, 0.5, 0.025) for foot in (-1, 1))
    steps = placed(steps, (ladder_x_m, side * ladder_y_m, 0), random.uniform(-0.4, 0.4))
    prism = _prism(
        random, gate_x_m + random.uniform(0.3, 0.9), side * (half_bay_m + random.uniform(2.1, 2.4))
    )
    y_limits_m = (-half_bay_m, far_y_m) if side > 0 else (-far_y_m, half_bay_m)
    return _room(random, name, [gate, *screens, bay_end, steps, prism], goal_m, y_limits_m)


SKETCH_ROOMS: dict[str, Callable[[Generator, str], World]] = {
    f"sketch-{draw.__name__}": draw for draw in (easy, medium, hard)
}


def _goal_m(random: Generator, bearing_rad: float, height_m: float) -> Floats:
    range_m = random.uniform(7.0, 8.0)
    return np.array([range_m * math.cos(bearing_rad), range_m * math.sin(bearing_rad), height_m])


def _prism(random: Generator, x: float, y: float) -> Floats:
    size_m = random.uniform((0.3, 0.3, 2.1), (0.45, 0.45, 2.6))
    return turned(random, x, y, ((0, 0, size_m[2] / 2), size_m))


def _room(
    random: Generator, name: str, inside: list[Floats], goal_m: Floats, y_limits_m: tuple[float, float]
) -> World:
    (x0, x1), (y0, y1) = (-_BEHIND_START_M, goal_m[0] + _BEYOND_GOAL_M), y_limits_m
    corners_m = np.array([[x0, y0], [x1, y0], [x1, y1], [x0, y1]])
    walls = [wall(corners_m[i - 1], corners_m[i], overrun_m=WALL_M / 2) for i in range(4)]
    bounds = Geofence(min_m=(x0, y0, 0), max_m=(x1, y1, _CEILING_M))
    return World(name, join(walls + inside), bounds, (0, 0, goal_m[2]), goal_m, random.uniform(-0.15, 0.15))
