"""The stage that owns the one active task. The safety filter moves only while it is ACTIVE."""

import math
from collections import deque
from dataclasses import replace

import numpy as np

from uav_planner.core.arrays import Floats
from uav_planner.core.config import Config
from uav_planner.core.messages import (
    Action,
    LandingSpot,
    Phase,
    Request,
    Sketch,
    Task,
    TaskStatus,
    VehicleState,
)
from uav_planner.core.stage import Inputs
from uav_planner.core.strokes import shortened, turn_heading_rad, why_out_of_reach
from uav_planner.core.units import to_ns
from uav_planner.mission.forced_landing import LOW_BATTERY, ForcedLanding
from uav_planner.mission.sketch_watch import SketchWatch
from uav_planner.mission.turn_watch import TurnWatch
from uav_planner.mission.watch import GoalWatch

SKETCH_WAIT_NS = to_ns(1.0)
LEASE_NS = to_ns(1.5)
KEPT_SKETCHES = 32

_TASKS = (Action.GO_TO, Action.GO_TO_LEVEL, Action.FLY_SKETCH)
_NOT_FLYING = {
    Phase.NO_LINK: "there is no link to PX4",
    Phase.DISARMED: "the vehicle is disarmed",
    Phase.PILOT: "the pilot or PX4 has control",
    Phase.ENGAGING: "PX4 has not yet handed over control",
    Phase.ARMING: "the vehicle is arming",
    Phase.TAKING_OFF: "the vehicle is taking off",
    Phase.LANDING: "the vehicle is landing",
}


class Mission:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._task = Task(0, 0, 0, 0, TaskStatus.IDLE, np.zeros(3), 0.0, "")
        self._watch: GoalWatch | None = None  # There is one while the task is active.
        self._start_ns = 0
        self._sketches: deque[Sketch] = deque(maxlen=KEPT_SKETCHES)
        self._awaited: Request | None = None  # A FLY_SKETCH whose sketch has yet to arrive.
        self._awaited_until_ns = 0
        self._leases: dict[int, int] = {}  # By request id, when its task is cancelled.
        self.forced_landing = ForcedLanding(config)
        self._end_is_news = False
        self._news: list[Task] = []

    def step(self, now_ns: int, inputs: Inputs) -> list[Task | Request]:
        """The present task comes last, after the end of any that a newer one has replaced."""
        state = inputs.latest(VehicleState)
        self._end_is_news, self._news = self._watch is not None, []
        if state:
            self._follow(now_ns, state, inputs)
        self._sketches += inputs.queued(Sketch)
        for request in inputs.queued(Request):
            if state and request.action in (Action.HOLD, Action.LAND):
                self.forced_landing.overrule(state)
            self._obey(now_ns, request, state)
        self._begin_awaited(now_ns, state)
        for lapsed in [request_id for request_id, end_ns in self._leases.items() if now_ns > end_ns]:
            del self._leases[lapsed]
            if lapsed == self._task.request_id:
                self._end(TaskStatus.CANCELLED, "the console that started it has gone silent")
        for_bridge = self._mind_battery(now_ns, state, inputs.latest(LandingSpot)) if state else []
        return [*for_bridge, *self._news, self._report(now_ns, state)]

    def _mind_battery(self, now_ns: int, state: VehicleState, spot: LandingSpot | None) -> list[Request]:
        request = self.forced_landing.request(now_ns, state, spot, self._task)
        if request is None:
            return []
        if request.action is Action.GO_TO:
            self._begin_goal(now_ns, request, state)
            self._task = replace(self._task, reason=self._task.reason or f"{LOW_BATTERY}: going to land")
        else:
            self._drop_awaited(now_ns, LOW_BATTERY)
            self._end(TaskStatus.CANCELLED, LOW_BATTERY)
        return [request] if request.action is Action.LAND else []

    def _obey(self, now_ns: int, request: Request, state: VehicleState | None) -> None:
        if request.action in _TASKS and self.forced_landing.is_under_way:
            reason = f"refused: {LOW_BATTERY}, and the vehicle is going to land; hold first to overrule that"
            self._tell(now_ns, request, TaskStatus.FAILED, reason)
        elif request.action in (Action.GO_TO, Action.GO_TO_LEVEL):
            self._drop_awaited(now_ns, "replaced by a newer goal")
            self._begin_goal(now_ns, request, state)
        elif request.action is Action.FLY_SKETCH:
            self._drop_awaited(now_ns, "replaced by a newer stroke")
            self._awaited, self._awaited_until_ns = request, now_ns + SKETCH_WAIT_NS
            self._begin_awaited(now_ns, state)
        elif request.action is Action.KEEP:
            self._leases[request.request_id] = now_ns + LEASE_NS
        elif request.action is Action.CANCEL:
            if self._awaited and request.request_id == self._awaited.request_id:
                self._drop_awaited(now_ns, "cancelled by the operator")
            if request.request_id == self._task.request_id:
                self._end(TaskStatus.CANCELLED, "cancelled by the operator")
        elif request.action in (Action.HOLD, Action.LAND):
            reason = f"the operator asked to {request.action.name.lower()}"
            self._drop_awaited(now_ns, reason)
            self._end(TaskStatus.CANCELLED, reason)

    def _follow(self, now_ns: int, state: VehicleState, inputs: Inputs) -> None:
        if self._watch is None:
            return
        if state.phase is not Phase.FLYING:
            self._end(TaskStatus.CANCELLED, state.reason or _NOT_FLYING[state.phase])
        elif state.epoch != self._task.epoch:
            self._end(TaskStatus.CANCELLED, "the position estimate restarted, so the goal's place is lost")
        elif state.start_ns != self._start_ns:  # Control left and came back between two steps.
            self._end(TaskStatus.CANCELLED, "control was interrupted")
        else:
            status, reason = self._watch.verdict(now_ns, state, inputs)
            if status is not TaskStatus.ACTIVE:
                self._end(status, reason)

    def _begin_goal(self, now_ns: int, request: Request, state: VehicleState | None) -> None:
        goal_m = np.array(request.position_m, dtype=float)
        if state and request.action is Action.GO_TO_LEVEL:
            goal_m[2:] = state.reference_position_m[2]
        refusal = _why_not_flying(state) or self._goal_refusal(goal_m)
        self._replace_task(now_ns, request, state, "goal", refusal)
        if _is_point(goal_m):
            self._task = replace(self._task, goal_m=goal_m)
        if state and not refusal:
            self._watch = GoalWatch(self._config, self._task, state)

    def _begin_awaited(self, now_ns: int, state: VehicleState | None) -> None:
        if (request := self._awaited) is None:
            return
        sketch = next(
            (each for each in reversed(self._sketches) if each.stroke_id == request.request_id), None
        )
        refusal = _why_not_flying(state)
        if not (refusal or sketch or now_ns >= self._awaited_until_ns):
            return
        self._awaited = None
        refusal = refusal or _sketch_refusal(sketch, state)
        self._replace_task(now_ns, request, state, "stroke", refusal)
        if state and sketch and not refusal:
            path_m = shortened(sketch.path_m, max(request.position_m[:1], default=0.0))
            self._task = replace(self._task, goal_m=path_m[-1], path_m=path_m)
            watch = SketchWatch if math.isnan(turn_heading_rad(sketch.path_m)) else TurnWatch
            self._watch = watch(
                self._config, self._task, state, sketch.reason if path_m is sketch.path_m else ""
            )

    def _drop_awaited(self, now_ns: int, reason: str) -> None:
        if self._awaited:
            self._tell(now_ns, self._awaited, TaskStatus.CANCELLED, reason)
            self._awaited = None

    def _tell(self, now_ns: int, request: Request, status: TaskStatus, reason: str) -> None:
        """It never became the task, but its sender waits to hear how it ended."""
        self._news.append(
            Task(now_ns, self._task.epoch, 0, request.request_id, status, np.zeros(3), 0.0, reason)
        )

    def _replace_task(
        self, now_ns: int, request: Request, state: VehicleState | None, kind: str, refusal: str
    ) -> None:
        if self._end_is_news:
            self._end(TaskStatus.CANCELLED, f"replaced by a newer {kind}")
            self._news.append(self._report(now_ns, state))
        self._end_is_news, self._start_ns = True, state.start_ns if state else 0
        self._task = Task(
            stamp_ns=now_ns,
            epoch=state.epoch if state else 0,
            task_id=max(now_ns, self._task.task_id + 1),  # The clock outlives this process.
            request_id=request.request_id,
            status=TaskStatus.FAILED if refusal else TaskStatus.ACTIVE,
            goal_m=np.zeros(3),
            remaining_m=0.0,
            reason=f"{kind} refused: {refusal}" if refusal else "",
        )

    def _goal_refusal(self, goal_m: Floats) -> str:
        if not _is_point(goal_m):
            return "it is not three finite numbers"
        fence = self._config.geofence
        if not fence.contains(goal_m):
            point = ", ".join(f"{x:g}" for x in goal_m)
            return f"({point}) is outside the geofence, {fence.min_m} to {fence.max_m}"
        return ""

    def _end(self, status: TaskStatus, reason: str) -> None:
        if self._watch:
            self._watch = None
            self._task = replace(self._task, status=status, reason=reason)

    def _report(self, now_ns: int, state: VehicleState | None) -> Task:
        task = self._task
        if state and task.status is TaskStatus.IDLE:
            return replace(task, stamp_ns=now_ns, epoch=state.epoch)
        if state and state.pose_valid and state.epoch == task.epoch:
            watch, position_m = self._watch, state.position_m
            remaining_m = watch.remaining_m(position_m) if watch else math.dist(position_m, task.goal_m)
            self._task = replace(task, remaining_m=remaining_m)
        return replace(self._task, stamp_ns=now_ns)


def _why_not_flying(state: VehicleState | None) -> str:
    if state is None:
        return "there is no word from the PX4 bridge"
    return "" if state.phase is Phase.FLYING else _NOT_FLYING[state.phase]


def _sketch_refusal(sketch: Sketch | None, state: VehicleState | None) -> str:
    if sketch is None:
        return "the sketcher has given no path for it"
    if len(sketch.path_m) < 2:
        return sketch.reason or "it has no path"
    if state is None or sketch.epoch != state.epoch:
        return "the position estimate restarted, so the path's place is lost"
    is_path = sketch.path_m.shape[1] == 3 and np.isfinite(sketch.path_m).all()
    if not is_path:
        return "its path is not rows of three finite numbers"
    return why_out_of_reach(sketch.path_m, state.reference_position_m)


def _is_point(position_m: Floats) -> bool:
    return position_m.shape == (3,) and bool(np.isfinite(position_m).all())
