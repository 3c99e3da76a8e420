"""Where the next window should end: along the route, and clear of places where the vehicle got stuck."""

import math
from typing import NamedTuple

import numpy as np

from uav_planner.core.arrays import Floats
from uav_planner.core.config import Config
from uav_planner.core.messages import FilterStatus, LocalMap, VehicleState
from uav_planner.core.polyline import arc_lengths, resample
from uav_planner.planning.approach import Approach
from uav_planner.planning.field import Field, Patch, nudged, planning_field, stall_spot
from uav_planner.planning.route import Route, RouteMemory
from uav_planner.planning.stalls import Stalls
from uav_planner.planning.window import SPACING_M, Window

END_NUDGE_M = 0.35
END_COMFORT_M = 0.35  # Beyond a bare fit, for the end of a window.
CLIMB_SLACK_M = 0.08
MIN_STRAIGHTNESS = 0.8  # Chord over length, of the part of a route that one window covers.
LEAVING_POINTS = 10  # Over which a route's first direction is measured.
MAX_TURN_COS = 0.25  # A route that leaves at over 75 degrees to the present direction needs a stop.


class Situation(NamedTuple):
    """What one step of the planner works from."""

    now_ns: int
    state: VehicleState
    grid: LocalMap
    blind: Patch
    field: Field
    aim_m: Floats
    start_over: bool  # The vehicle has stalled, or the aim has jumped.


class Navigator:
    """For one task."""

    def __init__(self, config: Config, memory: RouteMemory, now_ns: int) -> None:
        self._config, self._memory = config, memory
        self._approach = Approach(config)
        self.stalls = Stalls(config, now_ns)
        self.route_is_open = True

    def survey(
        self, now_ns: int, state: VehicleState, grid: LocalMap, goal_m: Floats, status: FilterStatus | None
    ) -> Situation:
        stalled = self.stalls.note(now_ns, state, status)
        if stalled and status and np.isfinite(status.blocked_at_m).all():
            self._memory.avoid(stall_spot(grid, status.blocked_at_m))
        blind = self.stalls.blind_spots(now_ns, grid, state)
        field = planning_field(grid, self._config, blind)
        aim_m, jumped = self._approach.aim(field, state, goal_m)
        return Situation(now_ns, state, grid, blind, field, aim_m, stalled or jumped)

    def window_from(
        self, now: Situation, start_m: Floats, direction: Floats | None, reach_m: float
    ) -> tuple[Window, int]:
        """A window along the route, and its number of points. A direction that leads astray is dropped."""
        self._memory.remember(now.grid)
        route = self._memory.route(start_m, direction, now.aim_m, now.blind)
        self.route_is_open = route.is_open
        points_m, is_whole = _within_reach(route, reach_m)
        end_m = points_m[-1]
        if not (is_whole and route.ends_at_goal):
            end_m = nudged(now.field, end_m, now.field.fit_m + END_COMFORT_M, END_NUDGE_M)
        x, y, z = end_m - start_m
        climb_m = self._config.limits.climb_slope * math.hypot(x, y) + CLIMB_SLACK_M
        end_m = start_m + np.array([x, y, min(max(z, -climb_m), climb_m)])
        leaving_m = points_m[: LEAVING_POINTS + 1][-1] - start_m
        if direction is not None and direction @ leaving_m < MAX_TURN_COS * math.hypot(*leaving_m):
            direction = None
        return Window(start_m, direction, end_m, None), max(len(points_m), 3)


def _within_reach(route: Route, reach_m: float) -> tuple[Floats, bool]:
    """Points along the route while it is fairly straight, and whether they cover all of it."""
    length_m = arc_lengths(route.corners_m)[-1]
    points_m = resample(route.corners_m, max(math.ceil(length_m / SPACING_M), 1) + 1)
    near_m = points_m[: round(reach_m / SPACING_M) + 1]
    flown_m = np.arange(len(near_m)) * length_m / (len(points_m) - 1)
    bent = np.linalg.norm(near_m - near_m[0], axis=1) < MIN_STRAIGHTNESS * flown_m
    count = max(int(bent.argmax()), 2) if bent.any() else len(near_m)
    return near_m[:count], count == len(points_m)
