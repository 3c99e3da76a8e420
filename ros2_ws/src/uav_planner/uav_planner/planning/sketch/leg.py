"""Flying one sketch: keeping to the path that the operator was shown, as far as the growing map allows."""

import math
from dataclasses import replace

import numpy as np

from uav_planner.core.arrays import Floats
from uav_planner.core.config import Config
from uav_planner.core.messages import Candidates, FilterStatus, LocalMap, Plan, Task, VehicleState
from uav_planner.core.polyline import arc_lengths, points_at, project, resample
from uav_planner.core.spline import spline_fit
from uav_planner.core.strokes import turn_heading_rad
from uav_planner.core.units import to_ns
from uav_planner.planning.approach import MOVING_M_S
from uav_planner.planning.field import Field, clearances_m, planning_field
from uav_planner.planning.repair import first_affected
from uav_planner.planning.rounds import awaits_selector
from uav_planner.planning.sketch.diffpath import CONTROL_POINTS
from uav_planner.planning.sketch.glance import Glance
from uav_planner.planning.sketch.offers import BASIS, POINTS, OfferMaker
from uav_planner.planning.stalls import Stalls
from uav_planner.planning.window import CANDIDATES

MAX_OFF_M = 1.5
MAX_STRAY_M = 0.6  # From the path that was shown.
MERGE_M = 0.8  # Over which the vehicle's offset from that path is taken up, and twice the offset more.
RETRY_NS = to_ns(0.3)  # Between tries to restore a path that was cut short.
MIN_MENDED_M = 0.25

# Easing alone cannot get round what is met head on, so most candidates begin to one side of the path.
_SIDESTEPS_M = np.array([0, 0.2, -0.2, 0, 0.35, -0.35, 0, 0.5, -0.5, 0, 0.3, -0.3])

TOO_FAR = f"the vehicle has strayed over {MAX_OFF_M:g} m from the path"


def _joining(path_m: Floats, position_m: Floats) -> Floats | None:
    """The way from the vehicle on to what is left of a path; None if that is too far away."""
    arc_m = arc_lengths(path_m)
    _, done_m, off_m = project(path_m, arc_m, position_m)
    if off_m > MAX_OFF_M:
        return None
    rest_m = points_at(path_m, arc_m, np.linspace(done_m, arc_m[-1], POINTS))
    merges = max((arc_m[-1] - done_m) / (MERGE_M + 2 * off_m), 1.0)
    fading = np.maximum(1 - np.linspace(0, merges, POINTS), 0)[:, None] ** 2
    return resample(rest_m + (position_m - rest_m[0]) * fading, POINTS)


def _leftwards(spline_m: Floats) -> Floats:
    """For each control point, the way to the path's left; shorter near the vehicle, and for a short path."""
    x, y, _ = np.gradient(spline_m, axis=0).T
    shares = ((arc_lengths(spline_m) - arc_lengths(spline_m)[1]) / MERGE_M).clip(0, 1)
    return np.column_stack([-y, x, 0 * x]) * (shares / np.maximum(np.hypot(x, y), 1e-9))[:, None]


class SketchLeg:
    def __init__(self, config: Config, task: Task, now_ns: int) -> None:
        self.task, self.reason = task, ""
        self._config, self._offers, self._stalls = config, OfferMaker(config), Stalls(config, now_ns)
        self._glance: Glance | None = None
        self._looking, self._offered_ns = False, 0

    def next_round(
        self, now_ns: int, state: VehicleState, grid: LocalMap, plan: Plan | None, status: FilterStatus | None
    ) -> Candidates | None:
        if awaits_selector(now_ns, self._offered_ns, plan):
            return None
        self._glance = self._glance or Glance(self._config, grid, state, self.task.path_m)
        if (stalled := self._stalls.note(now_ns, state, status)) and status:
            self._glance.at(grid, state, status.blocked_at_m)
        turn_rad = turn_heading_rad(self.task.path_m)
        look_rad = self._glance.look_rad(now_ns, state) if math.isnan(turn_rad) else turn_rad
        field = planning_field(grid, self._config, self._stalls.blind_spots(now_ns, grid, state))
        looking = math.isfinite(look_rad)
        if (
            plan
            and looking == self._looking
            and (looking or not (stalled or self._needs_mending(now_ns, field, state, plan)))
        ):
            return None
        self._looking, self._offered_ns = looking, now_ns
        candidates = self._offer(now_ns, field, grid, state)
        self.reason = candidates.reason
        return replace(candidates, task_id=self.task.task_id, round_id=now_ns, look_rad=look_rad)

    def _needs_mending(self, now_ns: int, field: Field, state: VehicleState, plan: Plan) -> bool:
        if self.reason and now_ns - self._offered_ns >= RETRY_NS:
            return True
        arc_m = arc_lengths(plan.path_m)
        segment, done_m, _ = project(plan.path_m, arc_m, state.reference_position_m)
        clearance_m = clearances_m(field, plan.path_m)
        return (
            arc_m[-1] - done_m > MIN_MENDED_M
            and first_affected(clearance_m, plan.clearance_m, segment + 1, field.fit_m) >= 0
        )

    def _offer(self, now_ns: int, field: Field, grid: LocalMap, state: VehicleState) -> Candidates:
        position_m, velocity_m_s = state.reference_position_m, state.reference_velocity_m_s
        joined = _joining(self.task.path_m, position_m)
        wanted_m = np.tile(position_m, (POINTS, 1)) if joined is None else joined
        spline_m, speed_m_s = spline_fit(CONTROL_POINTS, POINTS) @ wanted_m, math.hypot(*velocity_m_s)
        handle_m = spline_m[1] - spline_m[0]
        keeps_going = speed_m_s > MOVING_M_S and handle_m @ velocity_m_s > 0.7 * speed_m_s * math.hypot(
            *handle_m
        )
        if keeps_going:
            spline_m[1] = position_m + velocity_m_s * math.hypot(*handle_m) / speed_m_s
        splines_m = spline_m + _SIDESTEPS_M[:, None, None] * _leftwards(spline_m)
        candidates = self._offers.make(
            field,
            grid,
            state,
            splines_m,
            np.zeros_like(splines_m),
            pinned_points=1 + int(keeps_going),
            meant=lambda _: np.tile(BASIS.value @ spline_m, (CANDIDATES, 1, 1)),
            max_stray_m=MAX_STRAY_M,
            rng=np.random.default_rng((self._config.seed, now_ns)),
        )
        return replace(candidates, reason=TOO_FAR) if joined is None else candidates
