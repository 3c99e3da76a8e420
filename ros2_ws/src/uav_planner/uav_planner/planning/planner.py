"""The stage that keeps a plan ahead of the vehicle, resampling at most one window a step."""

import math
from collections.abc import Sequence

import numpy as np

from uav_planner.core.arrays import Floats
from uav_planner.core.config import Config
from uav_planner.core.messages import (
    Candidates,
    FilterStatus,
    Heartbeat,
    LandingSpot,
    LocalMap,
    Phase,
    Plan,
    Task,
    TaskStatus,
    VehicleState,
)
from uav_planner.core.polyline import arc_lengths, project
from uav_planner.core.stage import Inputs
from uav_planner.core.units import to_ns
from uav_planner.planning.approach import MOVING_M_S
from uav_planner.planning.field import clearances_m
from uav_planner.planning.generators import Generator, build_generator
from uav_planner.planning.landing import landing_spot
from uav_planner.planning.navigator import Navigator, Situation
from uav_planner.planning.repair import direction_at, first_affected, window_around
from uav_planner.planning.rounds import Job, RoundMaker, awaits_selector, no_round
from uav_planner.planning.route import SQUEEZE_M, RouteMemory
from uav_planner.planning.sketch.leg import SketchLeg
from uav_planner.planning.window import PLAN_POINTS, STRIDE_POINTS, Window

HEARTBEAT_PERIOD_NS = to_ns(0.4)
RECOVERY_SHARE = 0.05  # A reading that has touched the reserve may rise again by this much.
REMEMBER_PERIOD_NS = to_ns(0.5)
RETRY_NS = to_ns(0.35)  # Between searches that have little chance of a different answer.
OFF_PLAN_M = 0.35
AT_GOAL_M = 0.2
MIN_GROWTH_POINTS = 4

# After this many rounds in a row with no clear candidate, more is given up.
DROP_TAIL_AFTER, RESTART_AFTER, STOP_AFTER, REROUTE_AFTER = 1, 3, 5, 8
REACH_SHRINK = 0.75  # For each such round.

NO_ROUTE = "no way to the goal is wide enough, in what has been seen"
NO_CANDIDATE = "no candidate path is clear"


class Planner:
    def __init__(self, config: Config, generator: Generator | None = None) -> None:
        self._config = config
        self._generator = generator or build_generator(config)
        self._epoch: int | None = None
        self._heartbeat_ns = 0
        self._memory = RouteMemory(config)
        self._leg: _Leg | SketchLeg | None = None

    def step(self, now_ns: int, inputs: Inputs) -> Sequence[object]:
        if rounds := self._rounds(now_ns, inputs):
            return rounds
        if now_ns - self._heartbeat_ns < HEARTBEAT_PERIOD_NS:
            return ()
        self._heartbeat_ns = now_ns
        return [Heartbeat(now_ns, "planner"), *self._landing_spots(now_ns, inputs)]

    def _landing_spots(self, now_ns: int, inputs: Inputs) -> Sequence[LandingSpot]:
        grid, state = inputs.latest(LocalMap), inputs.latest(VehicleState)
        if not (grid and state and grid.epoch == state.epoch and state.phase is Phase.FLYING):
            return ()
        is_low = state.battery_remaining <= self._config.px4.battery_reserve + RECOVERY_SHARE
        spot_m = landing_spot(grid, self._config, state) if is_low and state.pose_valid else None
        return () if spot_m is None else [LandingSpot(now_ns, grid.epoch, spot_m)]

    def _rounds(self, now_ns: int, inputs: Inputs) -> Sequence[Candidates]:
        grid, state, task = inputs.latest(LocalMap), inputs.latest(VehicleState), inputs.latest(Task)
        if grid is None or state is None or not state.pose_valid or grid.epoch != state.epoch:
            return ()
        if grid.epoch != self._epoch:
            self._epoch, self._memory, self._leg = grid.epoch, RouteMemory(self._config), None
        self._memory.remember(grid, unless_within_ns=REMEMBER_PERIOD_NS)
        if task is None or task.status is not TaskStatus.ACTIVE or task.epoch != grid.epoch:
            return ()
        if self._leg is None or self._leg.task.task_id != task.task_id:
            self._leg = self._new_leg(now_ns, task)

        plan, timeout_ns = inputs.latest(Plan), to_ns(self._config.safety.plan_timeout_s)
        if plan and (plan.task_id != task.task_id or grid.stamp_ns - plan.stamp_ns > timeout_ns):
            plan = None
        candidates = self._leg.next_round(now_ns, state, grid, plan, inputs.latest(FilterStatus))
        return [candidates or no_round(grid, task, self._leg.reason)]

    def _new_leg(self, now_ns: int, task: Task) -> "_Leg | SketchLeg":
        if len(task.path_m):
            return SketchLeg(self._config, task, now_ns)
        return _Leg(self._config, self._generator, Navigator(self._config, self._memory, now_ns), task)


class _Leg:
    """The planning of one goal: which window to resample, and what to try when no candidate is clear."""

    def __init__(self, config: Config, generator: Generator, navigator: Navigator, task: Task) -> None:
        self.task = task
        self._generator, self._navigator = generator, navigator
        self._rounds = RoundMaker(config, generator)
        self._offered_ns = self._retry_ns = self._failures = 0
        self._abandoned_id = 0  # The round of a plan that is not to be built on.

    @property
    def reason(self) -> str:
        if not self._navigator.route_is_open:
            return NO_ROUTE
        return NO_CANDIDATE if self._failures >= STOP_AFTER else ""

    def next_round(
        self, now_ns: int, state: VehicleState, grid: LocalMap, plan: Plan | None, status: FilterStatus | None
    ) -> Candidates | None:
        if awaits_selector(now_ns, self._offered_ns, plan):
            return None
        chosen_id = plan.round_id if plan else 0
        now = self._navigator.survey(now_ns, state, grid, self.task.goal_m, status)
        if now.start_over:
            self._abandoned_id = chosen_id
        job = self._mend(now, plan) if plan and chosen_id != self._abandoned_id else self._from_vehicle(now)
        if job is None:
            return None
        squeeze_m = SQUEEZE_M if self._failures >= RESTART_AFTER else 0.0
        candidates = self._rounds.make(now, self.task, job, squeeze_m, self.reason)
        self._note_outcome(now_ns, candidates)
        return candidates

    def _note_outcome(self, now_ns: int, candidates: Candidates) -> None:
        if candidates.clear.any():
            self._failures, self._offered_ns = 0, now_ns
            return
        self._failures += 1
        if self._failures % REROUTE_AFTER == 0:
            # No length of window gets along this route, so its coarse cells flatter it.
            backwards = slice(candidates.window_stop - 1, candidates.window_start, -1)
            tightest = candidates.clearance_m[0, backwards].argmin()
            self._navigator.stalls.note_dead_end(now_ns, candidates.paths_m[0, backwards][tightest])

    def _mend(self, now: Situation, plan: Plan) -> Job | None:
        """Repair the first window that the map has spoilt, or else lengthen the plan if it is short."""
        segment, _, off_m = project(plan.path_m, arc_lengths(plan.path_m), now.state.reference_position_m)
        if off_m > OFF_PLAN_M:
            return self._from_vehicle(now)
        passed = segment // STRIDE_POINTS * STRIDE_POINTS  # The horizon recedes a stride at a time.
        path_m, planned_m, here = plan.path_m[passed:], plan.clearance_m[passed:], segment - passed + 1
        count, window_points = len(path_m), self._generator.shape.points

        clearance_m = clearances_m(now.field, path_m)
        fits = clearance_m >= now.field.fit_m
        if (affected := first_affected(clearance_m, planned_m, here, now.field.fit_m)) >= 0:
            start, stop = window_around(affected, here, count, window_points)
            can_rejoin = self._generator.joins_ends and start + 2 < stop < count and fits[stop - 1]
            if can_rejoin and self._failures < DROP_TAIL_AFTER:
                last = stop - 1
                window = Window(
                    path_m[start], direction_at(path_m, start), path_m[last], direction_at(path_m, last)
                )
                return Job(window, path_m, planned_m, start, stop - start, stop)
        elif math.dist(path_m[-1], now.aim_m) <= AT_GOAL_M:
            self._failures = 0
            return None
        elif count > PLAN_POINTS - STRIDE_POINTS or now.now_ns < self._retry_ns:
            return None
        else:
            start = max(min(count - STRIDE_POINTS, PLAN_POINTS - window_points), here)

        if self._failures >= RESTART_AFTER or start >= count - 1 or not fits[start]:
            return self._from_vehicle(now)
        return self._new_tail(now, path_m, planned_m, start)

    def _new_tail(self, now: Situation, path_m: Floats, planned_m: Floats, start: int) -> Job | None:
        window, points = self._along_route(now, path_m[start], direction_at(path_m, start))
        turns_back = window.start_direction is None  # Then the plan up to there is a detour.
        if turns_back:
            job = self._from_vehicle(now)
        else:
            job = Job(window, path_m, planned_m, start, min(points, PLAN_POINTS - start), len(path_m))
        if turns_back or start + points < len(path_m) + MIN_GROWTH_POINTS:
            self._retry_ns = now.now_ns + RETRY_NS
        return job

    def _from_vehicle(self, now: Situation) -> Job | None:
        if not self._navigator.route_is_open and now.now_ns < self._retry_ns:
            return None
        speed_m_s = math.hypot(*now.state.reference_velocity_m_s)
        keeps_going = speed_m_s > MOVING_M_S and self._failures < STOP_AFTER
        direction = now.state.reference_velocity_m_s / speed_m_s if keeps_going else None
        window, points = self._along_route(now, now.state.reference_position_m, direction)
        if not self._navigator.route_is_open:
            self._retry_ns = now.now_ns + RETRY_NS
        return Job(window, np.empty((0, 3)), np.empty(0), 0, points, 0)

    def _along_route(self, now: Situation, start_m: Floats, direction: Floats | None) -> tuple[Window, int]:
        shrunk = max(self._failures % REROUTE_AFTER - 1, 0)
        return self._navigator.window_from(
            now, start_m, direction, self._generator.shape.reach_m * REACH_SHRINK**shrunk
        )
