"""The true world: obstacles on a ground plane at z = 0, in ENU."""

import math

import numpy as np

from uav_planner.core.arrays import Floats
from uav_planner.core.config import Geofence
from uav_planner.logs.report import Scene
from uav_planner.sim.world_scene import build_scene
from uav_planner.sim.world_shapes import Point, limits_m, velocities_m_s
from uav_planner.sim.world_tree import build_tree


class World:
    """`shapes` is a table from `world_shapes`. Only a generated world brings a start and a goal."""

    def __init__(
        self,
        name: str,
        shapes: Floats,
        bounds: Geofence | None = None,
        start_m: Point | None = None,
        goal_m: Point | None = None,
        start_yaw_rad: float = 0.0,
    ) -> None:
        self.name = name
        self.shapes = shapes
        self.bounds = bounds
        self.start_m = None if start_m is None else np.array(start_m, float)
        self.goal_m = None if goal_m is None else np.array(goal_m, float)
        self.start_yaw_rad = start_yaw_rad
        velocities = velocities_m_s(shapes)
        moves = velocities.any(axis=1)
        groups = [
            ~moves,
            *((velocities == each).all(axis=1) for each in np.unique(velocities[moves], axis=0)),
        ]
        self.trees = [build_tree(shapes[group]) for group in groups if group.any()]

    def distance_m(self, position_m: Floats, time_s: float = 0.0) -> float:
        """To the nearest surface, ground aside: at most 0 inside a solid, inf with no obstacles.

        A mesh is a surface with no inside, since it may be a room to fly in.
        """
        return self._nearest(position_m, time_s)[0]

    def distances_m(self, points_m: Floats) -> Floats:
        """`distance_m` of each row, at time 0."""
        return np.min(
            [np.full(len(points_m), np.inf), *(tree.distances_m(points_m) for tree in self.trees)], axis=0
        )

    def nearest_point_m(self, position_m: Floats, time_s: float = 0.0) -> Floats:
        """The point that `distance_m` measures to. With no obstacles, the ground below."""
        return self._nearest(position_m, time_s)[1]

    def extent_m(self) -> tuple[Floats, Floats]:
        """The lowest and highest corner of a box round the obstacles at time 0; the origin if none."""
        if not len(self.shapes):
            return np.zeros(3), np.zeros(3)
        low_m, high_m = limits_m(self.shapes)
        return low_m.min(axis=0), high_m.max(axis=0)

    def scene(self) -> Scene:
        return build_scene(self.name, self.shapes)

    def _nearest(self, position_m: Floats, time_s: float) -> tuple[float, Floats]:
        if not self.trees:
            return math.inf, np.array([position_m[0], position_m[1], 0.0])
        return min((tree.nearest(position_m, time_s) for tree in self.trees), key=lambda found: found[0])
