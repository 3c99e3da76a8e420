"""The node that turns an operator's goals, strokes and service calls into `Request`s, and answers them."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from geometry_msgs.msg import Point, PolygonStamped, PoseStamped
from rclpy.action import ActionServer, CancelResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.task import Future
from std_srvs.srv import Trigger
from uav_planner_msgs.action import FlySketch, GoTo

from uav_planner.console.reasons import worded
from uav_planner.core.arrays import Floats
from uav_planner.core.config import Config
from uav_planner.core.errors import InputError
from uav_planner.core.messages import (
    Action,
    FilterStatus,
    Phase,
    Request,
    Sketch,
    Task,
    TaskStatus,
    VehicleState,
)
from uav_planner.core.units import to_ns
from uav_planner.nodes.clock import stamp_to_ns
from uav_planner.nodes.diagnostics import InputReport
from uav_planner.nodes.ports import JUST_WOKE, STOPS, Inlet, Outlet, Watch
from uav_planner.nodes.preview import standing
from uav_planner.nodes.process import SteadyNode
from uav_planner.nodes.stroke_input import MAX_STROKES_PER_S, StrokeInput, paired, read_polygon
from uav_planner.nodes.topics import RELIABLE_HISTORY, topic_for
from uav_planner.nodes.views import point

GOAL_TOPIC = "/goal_pose"  # Where RViz's goal tool publishes.
TICK_S = 0.1
ANSWER_S = 0.3  # Many steps of the bridge, so its state then shows what it made of a command.
SILENCE_S = 2.0

# Each service's command, and the phases which show that the bridge has taken it up.
_SERVICES = {
    "take_off": (Action.TAKE_OFF, (Phase.ENGAGING, Phase.ARMING, Phase.TAKING_OFF)),
    "engage": (Action.ENGAGE, (Phase.ENGAGING, Phase.FLYING)),
    "hold": (Action.HOLD, (Phase.FLYING, Phase.DISARMED)),
    "land": (Action.LAND, (Phase.LANDING,)),
}


@dataclass
class _Goal:
    """An action goal that the mission stage has yet to end."""

    handle: Any
    action_type: Any
    heard_ns: int
    end: Future = field(default_factory=Future)  # Gives a TaskStatus and a reason.


class OperatorNode(SteadyNode):
    def __init__(self, config: Config) -> None:
        super().__init__("operator")
        self._config = config
        self._requests = Outlet(self, topic_for(Request, config))
        self._strokes = StrokeInput(self, config)
        self._state = Watch(self, topic_for(VehicleState, config))
        self._filter = Watch(self, topic_for(FilterStatus, config))
        self._sketch = Watch(self, topic_for(Sketch, config))
        self._tasks = Inlet(self, topic_for(Task, config), RELIABLE_HISTORY)
        self._goal_report = InputReport(self, "goal")
        self._stroke_report = InputReport(self, "stroke")
        self._task: Task | None = None
        self._previewed_id: int | None = None
        self._goals: dict[int, _Goal] = {}
        self._alarms: list[tuple[int, Future]] = []

        self.create_subscription(PoseStamped, GOAL_TOPIC, self._on_pose, 1)
        for name, callback in (("fly_stroke", self._on_stroke), ("preview_stroke", self._on_preview)):
            self.create_subscription(PolygonStamped, name, callback, 2 * MAX_STROKES_PER_S, raw=True)
        waiting = ReentrantCallbackGroup()  # A callback that awaits its answer must not hold up another.
        for name, (action, phases) in _SERVICES.items():
            self.create_service(Trigger, name, partial(self._serve, action, phases), callback_group=waiting)
        self.create_service(Trigger, "fly_preview", self._fly_preview, callback_group=waiting)
        self._servers = [
            ActionServer(
                self,
                action_type,
                name,
                partial(self._fly, action_type, begin),
                callback_group=waiting,
                cancel_callback=lambda _: CancelResponse.ACCEPT,
            )
            for name, action_type, begin in (
                ("go_to", GoTo, self._begin_go_to),
                ("fly_sketch", FlySketch, self._begin_fly_sketch),
            )
        ]
        self.every(TICK_S, self._tick)

    def _send(self, action: Action, position_m: Sequence[float] = (0, 0, 0), request_id: int = 0) -> int:
        request_id = request_id or time.monotonic_ns()  # Unique across restarts of this node.
        self._requests.publish(Request(request_id, action, np.array(position_m, float)))
        return request_id

    def _check_awake(self) -> None:
        if self.distrusts_commands:
            raise InputError(JUST_WOKE)

    def _send_stroke(self, image_stamp_ns: int, points_uv: Floats) -> int:
        self._check_awake()
        return self._strokes.send(image_stamp_ns, points_uv)

    def _send_goal(self, frame: str, target: Point, level: bool) -> int:
        odom_frame = self._config.ros.odom_frame
        with self._goal_report:
            self._check_awake()
            if frame.lstrip("/") not in ("", odom_frame):
                raise InputError(f"its frame_id is {frame!r:.60}, and goals must be in '{odom_frame}'")
        return self._send(Action.GO_TO_LEVEL if level else Action.GO_TO, (target.x, target.y, target.z))

    def _on_pose(self, goal: PoseStamped) -> None:
        with suppress(InputError):  # It has been reported, and a topic has nobody to answer.
            self._send_goal(goal.header.frame_id, goal.pose.position, level=goal.pose.position.z == 0.0)

    def _on_stroke(self, polygon: bytes) -> None:
        with suppress(InputError), self._stroke_report:
            self._send(Action.FLY_SKETCH, request_id=self._send_stroke(*read_polygon(polygon)))

    def _on_preview(self, polygon: bytes) -> None:
        self._previewed_id = None  # If this one is refused, fly_preview must not fly the one before.
        with suppress(InputError), self._stroke_report:
            self._previewed_id = self._send_stroke(*read_polygon(polygon))

    def _begin_go_to(self, goal: Any) -> int:
        return self._send_goal(goal.target.header.frame_id, goal.target.point, goal.keep_altitude)

    def _begin_fly_sketch(self, goal: Any) -> int:
        with self._stroke_report:
            stroke_id = self._send_stroke(stamp_to_ns(goal.image_stamp), paired(goal.u, goal.v))
        return self._send(Action.FLY_SKETCH, request_id=stroke_id)

    async def _await_answer(self) -> None:
        alarm = Future()
        self._alarms.append((time.monotonic_ns() + to_ns(ANSWER_S), alarm))
        await alarm

    async def _serve(self, action: Action, phases: tuple[Phase, ...], _: Any, response: Any) -> Any:
        if self.distrusts_commands and action not in STOPS:
            response.message = JUST_WOKE
            return response
        climb_m = self._config.px4.takeoff_height_m if action is Action.TAKE_OFF else 0.0
        self._send(action, (0.0, 0.0, climb_m))
        await self._await_answer()
        state = self._state.newest(ANSWER_S)
        response.success = bool(state) and state.phase in phases
        response.message = worded(state.phase, state.reason) if state else "no word from px4_bridge"
        return response

    async def _fly_preview(self, _: Any, response: Any) -> Any:
        """Flies only what RViz is showing, and only if it came from our own preview topic."""
        state = self._state.newest(SILENCE_S)
        sketch = standing(self._sketch.newest(), self._task, state.epoch) if state else None
        if self.distrusts_commands:
            response.message = JUST_WOKE
        elif sketch is None or sketch.stroke_id != self._previewed_id:
            response.message = "no preview is waiting: publish a stroke on preview_stroke first"
        elif not len(sketch.path_m):
            response.message = f"the preview has no path: {sketch.reason}"
        else:
            self._previewed_id = None
            self._send(Action.FLY_SKETCH, request_id=sketch.stroke_id)
            await self._await_answer()
            task = self._task if self._task and self._task.request_id == sketch.stroke_id else None
            response.success = task is not None and task.status in (TaskStatus.ACTIVE, TaskStatus.ARRIVED)
            response.message = worded(task.status, task.reason) if task else "no word from mission"
        return response

    async def _fly(self, action_type: Any, begin: Callable[[Any], int], handle: Any) -> Any:
        try:
            request_id = begin(handle.request)
        except InputError as refusal:
            outcome, reason = TaskStatus.FAILED, str(refusal)
        else:
            goal = self._goals[request_id] = _Goal(handle, action_type, time.monotonic_ns())
            outcome, reason = await goal.end
        if outcome is TaskStatus.ARRIVED:
            handle.succeed()
        elif handle.is_cancel_requested:
            handle.canceled()
        else:
            handle.abort()
        return action_type.Result(arrived=outcome is TaskStatus.ARRIVED, reason=reason)

    def _tick(self) -> None:
        now_ns = time.monotonic_ns()
        state, filtered = self._state.newest(SILENCE_S), self._filter.newest(SILENCE_S)
        for task in self._tasks.take():
            self._task = task
            goal = self._goals.get(task.request_id)
            if goal and task.status is not TaskStatus.ACTIVE:
                self._goals.pop(task.request_id).end.set_result((task.status, task.reason))
            elif goal:
                goal.heard_ns = now_ns
                goal.handle.publish_feedback(_feedback(goal.action_type, task, state, filtered))

        for request_id, goal in list(self._goals.items()):
            unanswered = now_ns - goal.heard_ns > to_ns(SILENCE_S)
            if unanswered or goal.handle.is_cancel_requested:
                self._send(Action.CANCEL, request_id=request_id)
            if unanswered:
                self._goals.pop(request_id).end.set_result((TaskStatus.FAILED, "no word from mission"))

        while self._alarms and self._alarms[0][0] <= now_ns:
            self._alarms.pop(0)[1].set_result(None)


def _feedback(action_type: Any, task: Task, state: VehicleState | None, filtered: FilterStatus | None) -> Any:
    feedback = action_type.Feedback(remaining_m=task.remaining_m)
    feedback.reason = filtered.reason if filtered else "no word from safety_filter"
    if state:
        feedback.position = point(state.position_m)
        feedback.speed_m_s = float(np.linalg.norm(state.velocity_m_s))
    return feedback
