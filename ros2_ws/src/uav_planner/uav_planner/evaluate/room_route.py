"""How a person standing in a room would cross it in a few strokes: a beam search on the true world.

Each stroke is a smooth path of one fixed length, and the last passes near the goal.
"""

import itertools
import math
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import dijkstra

from uav_planner.core.arrays import Floats
from uav_planner.core.config import Config
from uav_planner.core.frames import yaw_matrix
from uav_planner.core.viewpoint import bearings, directions
from uav_planner.sim.world import World
from uav_planner.sim.world_intents import LEVEL_RUN_M

COMFORT_M = 0.7  # From the centre to a surface. Less is paid for.
TIGHT_M = 0.52  # Less is the last resort.
AIM_M = 0.5  # The last stroke is planned to end this near the goal.

_VIEW_M = 0.7
_CELL_M = 0.1
_COARSE = 2  # Cells to one of the lattice on which distances to the goal are found.
_STEPS = 15  # Of a path.
_PATHS = 3000  # And their mirror images.
_BEAM = 32
_CHILDREN = 300  # Of each branch, before those that end alike are merged.
_DESCENT_SHARE = 0.65  # Of the steepest. A stroke that ends lower still would be read as a flick.
_OFF_IMAGE_SHARE = 0.15
_EDGE_RAD = 0.3  # Over this angle, round the image's edge, a bearing becomes undrawable.
# Costs, in which one stroke counts 1.
_PER_TURN_RAD2 = 0.1
_PER_RISE_M = 0.25
_OFF_IMAGE = 12.0  # For a path that is wholly so.
_PER_BLOCKED_VIEW_M = 2.0  # Of clearance lacking just past a stroke's end, where the next must be drawn.
_LAST_EFFORT = 2.0  # Extra for the last stroke, which has no other to make up for its error.
_PER_CRAMPED_M2 = 8.0
_PER_TIGHT_M = 60.0
_PER_MISS_M2 = 1.5
_UNFINISHED = 40.0


class _Branch(NamedTuple):
    outlook: float  # The cost so far, and an estimate of the rest.
    cost: float
    position_m: Floats
    yaw_rad: float
    paths_m: tuple[Floats, ...]


class RoomRoute:
    def __init__(self, world: World, config: Config) -> None:
        assert world.bounds and world.goal_m is not None
        self._goal_m, self._length_m = world.goal_m, config.sketch.length_m
        self._corner_m, high_m = np.array(world.bounds.min_m), np.array(world.bounds.max_m)
        shape = np.floor((high_m - self._corner_m) / _CELL_M).astype(int) + 1
        points_m = self._corner_m + _CELL_M * np.indices(tuple(shape)).reshape(3, -1).T
        # The ground is an obstacle, and the fence's top nearly one.
        heights_m = np.minimum(points_m[:, 2], high_m[2] + 0.2 - points_m[:, 2])
        self._clearance_m = np.minimum(world.distances_m(points_m), heights_m).reshape(shape)
        self._cramp = _cramp(self._clearance_m)
        self._to_go_m = self._distances_to_goal_m()
        self._paths_m, self._turns_rad, self._efforts = _repertoire(config)
        self._ends = directions(np.column_stack([self._turns_rad, np.zeros_like(self._turns_rad)]))

    def plan(self, position_m: Floats, yaw_rad: float, strokes: int) -> tuple[Floats, ...]:
        """At most this many paths in the world, end to end: to the goal, or else as near as can be."""
        beam, best_cost = [_Branch(0.0, 0.0, position_m, yaw_rad, ())], math.inf
        best: tuple[Floats, ...] = ()
        for _ in range(strokes):
            children = []
            for branch in beam:
                paths_m = branch.position_m + self._paths_m @ yaw_matrix(branch.yaw_rad).T
                cramps = self._look_up(self._cramp, paths_m[:, 1:]).cumsum(axis=1) * self._length_m / _STEPS
                drawn = branch.cost + 1 + self._efforts
                costs = drawn + cramps[:, -1] + self._blocked_view(paths_m[:, -1], branch.yaw_rad)
                ending = drawn + _LAST_EFFORT * self._efforts + self._ending_costs(paths_m, cramps)
                outlooks = costs + self._onward_costs(paths_m[:, -1])
                if ending.min() < best_cost:
                    best_cost, best = ending.min(), (*branch.paths_m, paths_m[ending.argmin()])
                picks = np.argsort(outlooks)[:_CHILDREN]
                yaws_rad = branch.yaw_rad + self._turns_rad
                children += [
                    _Branch(outlooks[i], costs[i], path_m[-1], yaws_rad[i], (*branch.paths_m, path_m))
                    for i, path_m in zip(picks, paths_m[picks], strict=True)
                ]
            beam = _most_promising([child for child in children if child.cost + 1 < best_cost])
        return best

    def length_to_goal_m(self, path_m: Floats) -> float:
        """Along a path, to its point nearest the goal."""
        return float(np.linalg.norm(path_m - self._goal_m, axis=1).argmin()) * self._length_m / _STEPS

    def _ending_costs(self, paths_m: Floats, cramps: Floats) -> Floats:
        """Of flying each path as far as its point nearest the goal, and stopping there for good."""
        misses_m = np.linalg.norm(paths_m[:, 1:] - self._goal_m, axis=2)
        miss_m, cramp = misses_m.min(axis=1), cramps[np.arange(len(cramps)), misses_m.argmin(axis=1)]
        unfinished = _UNFINISHED * (1 + self._look_up(self._to_go_m, paths_m[:, -1], _COARSE))
        return np.where(miss_m <= AIM_M, cramp + _PER_MISS_M2 * miss_m**2, cramps[:, -1] + unfinished)

    def _onward_costs(self, ends_m: Floats) -> Floats:
        to_go_m = self._look_up(self._to_go_m, ends_m, _COARSE)
        return np.ceil((to_go_m - AIM_M) / self._length_m).clip(1) + 0.4 * to_go_m

    def _blocked_view(self, ends_m: Floats, yaw_rad: float) -> Floats:
        onward_m = ends_m + _VIEW_M * self._ends @ yaw_matrix(yaw_rad).T
        return _PER_BLOCKED_VIEW_M * (TIGHT_M - self._look_up(self._clearance_m, onward_m)).clip(0)

    def _look_up(self, grid: Floats, points_m: Floats, coarse: int = 1) -> Floats:
        cells = np.rint((points_m - self._corner_m) / (_CELL_M * coarse)).astype(int)
        return grid.ravel()[np.ravel_multi_index(tuple(np.moveaxis(cells, -1, 0)), grid.shape, mode="clip")]

    def _distances_to_goal_m(self) -> Floats:
        """Along a lattice, on which a step through too tight a place counts many times over."""
        clearance_m = self._clearance_m[::_COARSE, ::_COARSE, ::_COARSE]
        weights = 1 + _PER_TIGHT_M * (TIGHT_M - clearance_m.ravel()).clip(0)
        cells = np.indices(clearance_m.shape).reshape(3, -1).T
        edges = []
        for step in itertools.product(range(3), range(-2, 3), range(-1, 2)):
            if 2 * abs(step[2]) > math.hypot(*step[:2]):  # Too steep.
                continue
            inside = np.flatnonzero(((cells + step >= 0) & (cells + step < clearance_m.shape)).all(axis=1))
            there = np.ravel_multi_index(tuple((cells[inside] + step).T), clearance_m.shape)
            step_m = _CELL_M * _COARSE * math.hypot(*step)
            edges.append((step_m * np.maximum(weights[inside], weights[there]), inside, there))
        lengths_m, rows, columns = (np.concatenate(part) for part in zip(*edges, strict=True))
        goal = np.linalg.norm(self._corner_m + cells * _CELL_M * _COARSE - self._goal_m, axis=1).argmin()
        graph = coo_matrix((lengths_m, (rows, columns)), (len(cells), len(cells)))
        return dijkstra(graph, directed=False, indices=goal).reshape(clearance_m.shape)


def _cramp(clearance_m: Floats) -> Floats:
    """The cost of a metre flown at this clearance."""
    return _PER_CRAMPED_M2 * (COMFORT_M - clearance_m).clip(0) ** 2 + _PER_TIGHT_M * (
        TIGHT_M - clearance_m
    ).clip(0)


def _repertoire(config: Config) -> tuple[Floats, Floats, Floats]:
    """Paths from the origin of a vehicle that faces +x, with each one's last heading and its effort.

    Headings are linear between the thirds of a path. Most paths leave towards some point of the image.
    """
    random, length_m = np.random.default_rng(0), config.sketch.length_m
    on_image_rad = 0.8 * math.radians(config.camera.field_of_view_deg[0]) / 2
    off_image = random.random(_PATHS) < _OFF_IMAGE_SHARE
    leaving_rad = np.where(
        off_image, random.uniform(on_image_rad, math.pi, _PATHS), random.uniform(0, on_image_rad, _PATHS)
    )
    bends_rad = random.uniform(-1.6, 1.6, (_PATHS, 3)) * random.random((_PATHS, 1)) ** 0.7
    knots_rad = np.column_stack([leaving_rad, bends_rad]).cumsum(axis=1)
    shares = (np.arange(_STEPS) + 0.5) / _STEPS
    heading_rad = np.array([np.interp(shares, np.linspace(0, 1, 4), knots) for knots in knots_rad])

    climbs = (shares * length_m > LEVEL_RUN_M) & (shares < random.uniform(0.6, 1.3, (_PATHS, 1)))
    steepness = random.uniform(-1, 1, (_PATHS, 1)) * (random.random((_PATHS, 1)) < 0.5)
    steepness = np.maximum(steepness, -_DESCENT_SHARE)
    pitch_rad = math.radians(config.limits.climb_angle_deg) * steepness * climbs
    steps_m = directions(np.stack([heading_rad, pitch_rad], axis=-1)) * length_m / _STEPS
    paths_m = np.concatenate([np.zeros((_PATHS, 1, 3)), steps_m.cumsum(axis=1)], axis=1)

    turning_rad2 = np.square(bends_rad).sum(axis=1) + leaving_rad**2
    # A pen stops at the image's edge, so what lies beyond can be drawn only as "that way".
    beyond_rad = np.abs(bearings(paths_m[:, 1:])[..., 0]) - on_image_rad
    undrawable = (beyond_rad / _EDGE_RAD).clip(0, 1).mean(axis=1)
    efforts = (
        _PER_TURN_RAD2 * turning_rad2 + _PER_RISE_M * np.abs(paths_m[:, -1, 2]) + _OFF_IMAGE * undrawable
    )
    mirrored_m = paths_m * np.array([1, -1, 1])
    return (
        np.concatenate([paths_m, mirrored_m]),
        np.append(knots_rad[:, -1], -knots_rad[:, -1]),
        np.tile(efforts, 2),
    )


def _most_promising(branches: list[_Branch]) -> list[_Branch]:
    """Only one for each place and heading."""
    kept: dict[tuple[int, ...], _Branch] = {}
    for branch in sorted(branches, key=lambda each: each.outlook):
        if len(kept) == _BEAM:
            break
        x, y, z = branch.position_m
        kept.setdefault((round(x / 0.4), round(y / 0.4), round(z / 0.3), round(branch.yaw_rad / 0.7)), branch)
    return list(kept.values())
