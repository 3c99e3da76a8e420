"""Random obstacles. Each maker draws one that stands at x, y, as a table from `world_shapes`."""

import math
from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from uav_planner.core.arrays import Floats
from uav_planner.core.frames import yaw_matrix
from uav_planner.sim.world_shapes import Point, box, cubes, cylinder, join, placed, rod, sphere

INDOOR_HEIGHT_M = 3.0
WALL_M = 0.15

_VOXEL_M = 0.1
_RUNG_PITCH_M = 0.3

Obstacle = Callable[[Generator, float, float], Floats]


def seeded(kind: str, seed: int) -> Generator:
    return np.random.default_rng([seed, *kind.encode()])


def any_of(*kinds: Obstacle) -> Obstacle:
    """A maker that picks one of these each time. Name a kind twice to have twice as many of it."""
    return lambda random, x, y: kinds[random.integers(len(kinds))](random, x, y)


def turned(random: Generator, x: float, y: float, *parts: tuple[Point, Point]) -> Floats:
    """Boxes, each a centre and a size in a frame on the ground at x, y with a random heading."""
    rotation = yaw_matrix(random.uniform(0, math.tau))
    return join(box(rotation @ centre_m + (x, y, 0), size_m, rotation) for centre_m, size_m in parts)


def crate(random: Generator, x: float, y: float) -> Floats:
    size_m = random.uniform((0.4, 0.4, 0.8), (1.8, 1.8, 4.5))
    return turned(random, x, y, ((0, 0, size_m[2] / 2), size_m))


def ball(random: Generator, x: float, y: float) -> Floats:
    return sphere((x, y, random.uniform(0.5, 3.0)), random.uniform(0.3, 0.9))


def pole(random: Generator, x: float, y: float) -> Floats:
    lean_x, lean_y = random.normal(0, 0.4, 2)
    return rod((x, y, 0), (x + lean_x, y + lean_y, 5.0), random.uniform(0.02, 0.06))


def low_wall(random: Generator, x: float, y: float) -> Floats:
    length_m, height_m = random.uniform((2.0, 0.7), (5.0, 1.6))
    return turned(random, x, y, ((0, 0, height_m / 2), (0.2, length_m, height_m)))


def overhang(random: Generator, x: float, y: float) -> Floats:
    depth_m, span_m, under_m, thick_m = random.uniform((0.6, 1.5, 1.5, 0.2), (2.0, 3.0, 2.4, 1.0))
    post = ((0, 0.1 - span_m / 2, under_m / 2), (0.2, 0.2, under_m))
    return turned(random, x, y, post, ((0, 0, under_m + thick_m / 2), (depth_m, span_m, thick_m)))


def gate(random: Generator, x: float, y: float) -> Floats:
    opening_m, height_m, bar_m = random.uniform((1.3, 2.0, 0.1), (2.4, 2.8, 0.3))
    posts = [
        ((0, side * (opening_m + bar_m) / 2, height_m / 2), (bar_m, bar_m, height_m)) for side in (-1, 1)
    ]
    return turned(random, x, y, *posts, ((0, 0, height_m + bar_m / 2), (bar_m, opening_m + 2 * bar_m, bar_m)))


def crowned_tree(random: Generator, x: float, y: float) -> Floats:
    trunk_m, crown_m, under_m = random.uniform((0.08, 0.7, 1.4), (0.25, 1.4, 2.6))
    height_m = under_m + crown_m
    return join([cylinder((x, y, height_m / 2), trunk_m, height_m), sphere((x, y, height_m), crown_m)])


def leafy_tree(random: Generator, x: float, y: float) -> Floats:
    """A trunk and rising branches, each ending in a tuft of leaves that may hang below it."""
    trunk_m, lowest_m, crown_height_m, reach_m = random.uniform((0.06, 1.0, 1.5, 0.6), (0.2, 2.5, 2.5, 1.3))
    height_m = lowest_m + crown_height_m
    wood, leaves_m = [cylinder((x, y, height_m / 2), trunk_m, height_m)], []
    for fork_m in np.linspace(lowest_m, height_m - 0.3, random.integers(6, 11)):
        heading_rad, out_m, rise_m = random.uniform((0, 0.4 * reach_m, 0), (math.tau, reach_m, 0.5))
        tip_m = (x + out_m * math.cos(heading_rad), y + out_m * math.sin(heading_rad), fork_m + rise_m)
        wood.append(rod((x, y, fork_m), tip_m, random.uniform(0.02, 0.04)))
        spread_m = random.uniform((0.1, 0.1, 0.06), (0.22, 0.22, 0.15))
        leaves_m.append(tip_m + spread_m * random.standard_normal((150, 3)).clip(-1.8, 1.8))
    return join([*wood, cubes(np.concatenate(leaves_m), _VOXEL_M)])


def furniture(random: Generator, x: float, y: float) -> Floats:
    kind = random.integers(4)
    if kind == 0:  # A table.
        legs = [((a, b, 0.35), (0.06, 0.06, 0.7)) for a in (-0.35, 0.35) for b in (-0.7, 0.7)]
        return turned(random, x, y, *legs, ((0, 0, 0.725), (0.8, 1.5, 0.05)))
    if kind == 1:  # A standard lamp.
        return join([cylinder((x, y, 0.8), 0.025, 1.6), cylinder((x, y, 1.75), 0.2, 0.3)])
    if kind == 2:  # A pillar.
        return cylinder((x, y, INDOOR_HEIGHT_M / 2), random.uniform(0.12, 0.25), INDOOR_HEIGHT_M)
    size_m = random.uniform((0.4, 0.6, 0.9), (0.7, 1.6, 2.2))  # A cupboard.
    return turned(random, x, y, ((0, 0, size_m[2] / 2), size_m))


def prism(random: Generator, x: float, y: float) -> Floats:
    """An upright, slender box."""
    size_m = random.uniform((0.25, 0.25, 1.8), (0.8, 0.8, 4.0))
    return turned(random, x, y, ((0, 0, size_m[2] / 2), size_m))


def low_box(random: Generator, x: float, y: float) -> Floats:
    size_m = random.uniform((0.4, 0.5, 0.3), (1.2, 2.0, 1.3))
    return turned(random, x, y, ((0, 0, size_m[2] / 2), size_m))


def hoop(random: Generator, x: float, y: float) -> Floats:
    """A rectangular gate on two legs, whose opening may begin well above the ground."""
    width_m, sill_m, height_m, bar_m = random.uniform((1.1, 0.1, 1.1, 0.05), (2.2, 1.5, 1.9, 0.25))
    return _any_heading(random, x, y, frame(width_m, sill_m, sill_m + height_m, bar_m))


def window(random: Generator, x: float, y: float) -> Floats:
    """A piece of wall with an opening."""
    width_m, sill_m, height_m, thick_m = random.uniform((1.1, 0.2, 1.1, 0.08), (2.0, 1.4, 1.8, 0.3))
    left_m, right_m, above_m = random.uniform((0.4, 0.4, 0.3), (1.8, 1.8, 1.0))
    head_m, edge_m = sill_m + height_m, width_m / 2
    panels = [
        panel((-edge_m - right_m, -edge_m), (0, head_m + above_m), thick_m),
        panel((edge_m, edge_m + left_m), (0, head_m + above_m), thick_m),
        panel((-edge_m, edge_m), (0, sill_m), thick_m),
        panel((-edge_m, edge_m), (head_m, head_m + above_m), thick_m),
    ]
    return _any_heading(random, x, y, join(panels))


def hurdle(random: Generator, x: float, y: float) -> Floats:
    """A thin bar on two posts, at any height from the knee to overhead."""
    span_m, under_m, bar_m = random.uniform((1.4, 0.5, 0.04), (3.5, 2.3, 0.15))
    return _any_heading(random, x, y, goalposts(span_m, under_m, bar_m, bar_m))


def beam(random: Generator, x: float, y: float) -> Floats:
    """A deep beam or a banner on two posts, to pass under."""
    span_m, under_m, post_m, deep_m = random.uniform((1.6, 1.1, 0.08, 0.25), (4.0, 2.2, 0.4, 1.5))
    return _any_heading(random, x, y, goalposts(span_m, under_m, post_m, deep_m))


def step_ladder(random: Generator, x: float, y: float) -> Floats:
    """Two flights hinged at the top."""
    width_m, height_m, splay, rail_m = random.uniform((0.4, 1.2, 0.2, 0.015), (0.7, 2.8, 0.35, 0.035))
    flights = [ladder(side * splay * height_m, height_m, width_m, rail_m) for side in (-1, 1)]
    return _any_heading(random, x, y, join(flights))


def leaning_ladder(random: Generator, x: float, y: float) -> Floats:
    """One flight, against a piece of wall."""
    width_m, height_m, lean, rail_m = random.uniform((0.35, 1.8, 0.25, 0.015), (0.6, 3.5, 0.6, 0.035))
    half_m = random.uniform(0.4, 1.0)
    wall = placed(panel((-half_m, half_m), (0, height_m + 0.2), 0.2), (0.1, 0, 0))
    return _any_heading(random, x, y, join([wall, ladder(-lean * height_m, height_m, width_m, rail_m)]))


def wall(from_m: Floats, to_m: Floats, bottom_m: float = 0.0, overrun_m: float = 0.0) -> Floats:
    """An indoor wall along x or y, between two points of the ground."""
    size_m = np.where(from_m == to_m, WALL_M, np.abs(to_m - from_m) + 2 * overrun_m)
    return box(
        (*(from_m + to_m) / 2, (bottom_m + INDOOR_HEIGHT_M) / 2), (*size_m, INDOOR_HEIGHT_M - bottom_m)
    )


# Parts of given sizes. Each stands on the origin and faces along x, ready for `placed`.


def panel(y_m: tuple[float, float], z_m: tuple[float, float], thick_m: float) -> Floats:
    """An upright slab between these limits."""
    return box((0, sum(y_m) / 2, sum(z_m) / 2), (thick_m, y_m[1] - y_m[0], z_m[1] - z_m[0]))


def goalposts(span_m: float, under_m: float, post_m: float, deep_m: float) -> Floats:
    """Two posts `span_m` apart, under a crossbar that is `deep_m` from bottom to top."""
    inner_m, outer_m = span_m / 2, span_m / 2 + post_m
    return join(
        [
            panel((-outer_m, -inner_m), (0, under_m), post_m),
            panel((inner_m, outer_m), (0, under_m), post_m),
            panel((-outer_m, outer_m), (under_m, under_m + deep_m), post_m),
        ]
    )


def frame(width_m: float, sill_m: float, head_m: float, bar_m: float) -> Floats:
    """Bars round an opening from the height `sill_m` to `head_m`, on two legs."""
    sill = panel((-width_m / 2, width_m / 2), (sill_m - bar_m, sill_m), bar_m)
    return join([goalposts(width_m, head_m, bar_m, bar_m), sill])


def ladder(foot_x_m: float, height_m: float, width_m: float, rail_m: float) -> Floats:
    """Two rails of radius `rail_m` and their rungs, with the top above the origin."""
    foot_m, top_m = np.array([foot_x_m, 0, 0]), np.array([0, 0, height_m])
    across_m = np.array([0, width_m / 2, 0])
    rungs_m = np.linspace(foot_m, top_m, round(math.dist(foot_m, top_m) / _RUNG_PITCH_M) + 1)[1:]
    rails = [rod(foot_m + side * across_m, top_m + side * across_m, rail_m) for side in (-1, 1)]
    return join([*rails, *(rod(at_m - across_m, at_m + across_m, 0.8 * rail_m) for at_m in rungs_m)])


def _any_heading(random: Generator, x: float, y: float, shapes: Floats) -> Floats:
    return placed(shapes, (x, y, 0), random.uniform(0, math.tau))
