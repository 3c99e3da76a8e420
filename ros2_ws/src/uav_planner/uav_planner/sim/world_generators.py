"""Random worlds, each with bounds, a start, a goal, and a way between them."""

import heapq
import math
from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.random import Generator

from uav_planner.core.arrays import Floats
from uav_planner.core.config import Geofence
from uav_planner.core.errors import InputError
from uav_planner.sim import world_obstacles as obstacles
from uav_planner.sim.world import World
from uav_planner.sim.world_intents import intent_scene
from uav_planner.sim.world_obstacles import INDOOR_HEIGHT_M, WALL_M, Obstacle, seeded, wall
from uav_planner.sim.world_shapes import cylinder, join, limits_m
from uav_planner.sim.world_sketch_rooms import ROOM_CLEARANCE_M, SKETCH_ROOMS
from uav_planner.sim.world_tree import build_tree

CLEAR_RADIUS_M = 1.3  # Round the start and the goal, and down to the ground for take-off and landing.
WAY_CLEARANCE_M = 0.45  # A 0.25 m vehicle and its margins.

_ATTEMPTS = 20
_SEARCH_STEP_M = 0.25

Cell = tuple[int, int]


def forest(
    seed: int,
    *,
    density_per_m2: float = 0.1,
    length_m: float = 40.0,
    width_m: float = 20.0,
    radius_m: tuple[float, float] = (0.08, 0.4),
) -> World:
    """Uniformly random trunks, taller than the ceiling.

    There are `density_per_m2` of them over the whole area, with radii in the range `radius_m`. The goal
    is `length_m` from the start, and the bounds are `width_m` across.
    """

    def trunk(random: Generator, x: float, y: float) -> Floats:
        return cylinder((x, y, 3.0), random.uniform(*radius_m), 6.0)

    return _field("forest", seed, trunk, density_per_m2, length_m, width_m, ceiling_m=4.0, altitude_m=1.5)


def clutter(
    seed: int, *, density_per_m2: float = 0.12, length_m: float = 28.0, width_m: float = 14.0
) -> World:
    """Boxes, spheres, thin poles, low walls, overhangs, gates and trees with crowns.

    There are `density_per_m2` of them. The goal is `length_m` from the start, and the bounds are
    `width_m` across.
    """
    any_kind = obstacles.any_of(
        obstacles.crate,
        obstacles.crate,
        obstacles.ball,
        obstacles.pole,
        obstacles.pole,
        obstacles.low_wall,
        obstacles.overhang,
        obstacles.gate,
        obstacles.crowned_tree,
    )
    return _field("clutter", seed, any_kind, density_per_m2, length_m, width_m, ceiling_m=4.0, altitude_m=1.5)


def gates(seed: int, *, density_per_m2: float = 0.08, length_m: float = 24.0, width_m: float = 12.0) -> World:
    """Gates and windows to pass through, bars and beams to pass under, low walls and boxes to pass over.

    The options are those of `clutter`.
    """
    through = (obstacles.gate, obstacles.hoop, obstacles.hoop, obstacles.window)
    any_kind = obstacles.any_of(
        *through, obstacles.hurdle, obstacles.beam, obstacles.beam, obstacles.low_wall, obstacles.low_box
    )
    return _field("gates", seed, any_kind, density_per_m2, length_m, width_m, ceiling_m=4.0, altitude_m=1.5)


def ladders(
    seed: int, *, density_per_m2: float = 0.15, length_m: float = 20.0, width_m: float = 10.0
) -> World:
    """Step ladders and leaning ladders with thin rails and rungs, among upright prisms and low boxes.

    The options are those of `clutter`.
    """
    any_kind = obstacles.any_of(
        obstacles.step_ladder,
        obstacles.step_ladder,
        obstacles.leaning_ladder,
        obstacles.prism,
        obstacles.prism,
        obstacles.low_box,
    )
    return _field("ladders", seed, any_kind, density_per_m2, length_m, width_m, ceiling_m=4.0, altitude_m=1.5)


def thicket(
    seed: int, *, density_per_m2: float = 0.2, length_m: float = 15.0, width_m: float = 10.0
) -> World:
    """Low trees whose branches and ragged voxel crowns begin 1 to 2.5 m up, flown at a height of 1 m.

    There are `density_per_m2` trees. The goal is `length_m` from the start, and the bounds are `width_m`
    across.
    """
    return _field(
        "thicket",
        seed,
        obstacles.leafy_tree,
        density_per_m2,
        length_m,
        width_m,
        ceiling_m=4.0,
        altitude_m=1.0,
    )


def rooms(
    seed: int, *, grid: Cell = (3, 2), room_m: float = 5.0, door_m: float = 1.2, density_per_m2: float = 0.12
) -> World:
    """Furnished rooms, from the middle of one corner room to the middle of the opposite one.

    There are `grid` rooms along x and y, each `room_m` square, with doors `door_m` wide and 2.2 m high,
    and `density_per_m2` pieces of furniture.
    """
    random = seeded("rooms", seed)
    bounds, start_m, goal_m = _building(grid, room_m)

    def draw() -> World:
        doorways = _spanning_tree(random, grid)
        walls, doors_m = [], []
        for cells, from_m, to_m in _partitions(grid, room_m):
            if cells not in doorways:
                walls.append(wall(from_m, to_m))
                continue
            along = (to_m - from_m) / room_m
            middle_m = from_m + along * random.uniform(door_m / 2 + 0.5, room_m - door_m / 2 - 0.5)
            near_m, far_m = middle_m - along * door_m / 2, middle_m + along * door_m / 2
            walls += [wall(from_m, near_m), wall(far_m, to_m), wall(near_m, far_m, bottom_m=2.2)]
            doors_m.append(np.append(middle_m, 1.5))
        furniture = _scatter(random, obstacles.furniture, density_per_m2, bounds, [start_m, goal_m, *doors_m])
        return World(f"rooms:{seed}", join([*walls, furniture]), bounds, start_m, goal_m)

    return _first_passable(draw)


def maze(seed: int, *, grid: Cell = (5, 5), cell_m: float = 3.0) -> World:
    """A maze with one way between any two cells, from corner to corner: `grid` cells of side `cell_m`."""
    passages = _spanning_tree(seeded("maze", seed), grid)
    # Each wall runs on by half its thickness, to fill the corners.
    walls = [
        wall(from_m, to_m, overrun_m=WALL_M / 2)
        for cells, from_m, to_m in _partitions(grid, cell_m)
        if cells not in passages
    ]
    yaw_rad = 0.0 if ((0, 0), (1, 0)) in passages else math.pi / 2
    return World(f"maze:{seed}", join(walls), *_building(grid, cell_m), yaw_rad)


def sketch_room(kind: str, seed: int) -> World:
    """`kind` is one of `SKETCH_ROOMS`."""
    return _first_passable(
        partial(SKETCH_ROOMS[kind], seeded(kind, seed), f"{kind}:{seed}"), ROOM_CLEARANCE_M
    )


GENERATORS: dict[str, Callable[..., World]] = {
    **{generate.__name__: generate for generate in (forest, clutter, gates, ladders, thicket, rooms, maze)},
    **{kind: partial(sketch_room, kind) for kind in SKETCH_ROOMS},
    "intent": lambda seed: intent_scene(seed).world,
}


def has_way(world: World, clearance_m: float = WAY_CLEARANCE_M) -> bool:
    """Whether a lattice of points with this clearance, ground included, joins the start to the goal."""
    assert world.bounds and world.start_m is not None and world.goal_m is not None
    goal = (world.goal_m - world.start_m) / _SEARCH_STEP_M
    frontier = [(math.inf, (0, 0, 0))]
    seen = {(0, 0, 0)}
    while frontier:
        remaining, (i, j, k) = heapq.heappop(frontier)
        point_m = world.start_m + np.array([i, j, k]) * _SEARCH_STEP_M
        if not world.bounds.contains(point_m) or min(point_m[2], world.distance_m(point_m)) < clearance_m:
            continue
        if remaining < 1:
            return True
        for step in (
            (i + 1, j, k),
            (i - 1, j, k),
            (i, j + 1, k),
            (i, j - 1, k),
            (i, j, k + 1),
            (i, j, k - 1),
        ):
            if step not in seen:
                seen.add(step)
                heapq.heappush(frontier, (math.dist(step, goal), step))
    return False


def _first_passable(draw: Callable[[], World], clearance_m: float = WAY_CLEARANCE_M) -> World:
    """Draw again rather than carve a corridor, which a planner could learn to expect."""
    for _ in range(_ATTEMPTS):
        if has_way(world := draw(), clearance_m):
            return world
    raise InputError(f"{world.name}: too dense: none of {_ATTEMPTS} worlds had a way to the goal")


def _field(
    kind: str,
    seed: int,
    obstacle: Obstacle,
    density_per_m2: float,
    length_m: float,
    width_m: float,
    *,
    ceiling_m: float,
    altitude_m: float,
) -> World:
    random = seeded(kind, seed)
    bounds = Geofence(min_m=(-2, -width_m / 2, 0), max_m=(length_m + 2, width_m / 2, ceiling_m))
    start_m, goal_m = np.array([0, 0, altitude_m]), np.array([length_m, 0, altitude_m])

    def draw() -> World:
        shapes = _scatter(random, obstacle, density_per_m2, bounds, [start_m, goal_m])
        return World(f"{kind}:{seed}", shapes, bounds, start_m, goal_m)

    return _first_passable(draw)


def _scatter(
    random: Generator, obstacle: Obstacle, density_per_m2: float, bounds: Geofence, clear_m: list[Floats]
) -> Floats:
    """Obstacles placed uniformly. One that intrudes on a point to keep clear is drawn again."""
    (x0, y0, _), (x1, y1, _) = bounds.min_m, bounds.max_m
    count = round(density_per_m2 * (x1 - x0) * (y1 - y0))
    columns_m = np.concatenate([np.linspace(point_m * (1, 1, 0), point_m, 4) for point_m in clear_m])
    placed: list[Floats] = []
    for _ in range(count * _ATTEMPTS):
        shapes = obstacle(random, random.uniform(x0, x1), random.uniform(y0, y1))
        if not _intrudes(shapes, columns_m):
            placed.append(shapes)
        if len(placed) == count:
            break
    return join(placed)


def _intrudes(shapes: Floats, points_m: Floats) -> bool:
    low_m, high_m = limits_m(shapes)
    near = (points_m > low_m.min(axis=0) - CLEAR_RADIUS_M) & (points_m < high_m.max(axis=0) + CLEAR_RADIUS_M)
    near_m = points_m[near.all(axis=1)]
    if not len(near_m):
        return False
    tree = build_tree(shapes)
    return any(tree.nearest(point_m, 0.0)[0] < CLEAR_RADIUS_M for point_m in near_m)


def _building(grid: Cell, cell_m: float) -> tuple[Geofence, Floats, Floats]:
    """Bounds, start and goal. Cell (0, 0) is centred on the origin, and the walls outreach the fence."""
    x, y = (grid[0] - 1) * cell_m, (grid[1] - 1) * cell_m
    half_m = cell_m / 2
    bounds = Geofence(min_m=(-half_m, -half_m, 0), max_m=(x + half_m, y + half_m, INDOOR_HEIGHT_M - 0.4))
    return bounds, np.array([0, 0, 1.5]), np.array([x, y, 1.5])


def _partitions(grid: Cell, cell_m: float) -> list[tuple[tuple[Cell, Cell], Floats, Floats]]:
    """Every side of every cell: the two cells that it parts, and its two ends on the ground."""
    sides = []
    for i in range(grid[0] + 1):
        for j in range(grid[1] + 1):
            corner_m = (np.array([i, j]) - 0.5) * cell_m
            if j < grid[1]:
                sides.append((((i - 1, j), (i, j)), corner_m, np.add(corner_m, (0, cell_m))))
            if i < grid[0]:
                sides.append((((i, j - 1), (i, j)), corner_m, np.add(corner_m, (cell_m, 0))))
    return sides


def _spanning_tree(random: Generator, grid: Cell) -> set[tuple[Cell, Cell]]:
    """The pairs of cells, lower first, that a random depth-first walk joins."""
    unvisited = {(i, j) for i in range(grid[0]) for j in range(grid[1])}
    trail = [(int(random.integers(grid[0])), int(random.integers(grid[1])))]
    joined = set()
    while trail:
        i, j = here = trail[-1]
        unvisited.discard(here)
        if choices := [
            cell for cell in ((i + 1, j), (i - 1, j), (i, j + 1), (i, j - 1)) if cell in unvisited
        ]:
            there = choices[random.integers(len(choices))]
            joined.add((min(here, there), max(here, there)))
            trail.append(there)
        else:
            trail.pop()
    return joined
