"""The node that shows the flight to people: TF, odometry, RViz's topics, and every reason."""

from collections.abc import Callable
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus
from nav_msgs.msg import Odometry, Path
from sensor_msgs.msg import PointCloud2
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import MarkerArray

from uav_planner.console.reasons import SOURCES
from uav_planner.core.config import Config
from uav_planner.core.messages import (
    Candidates,
    Cloud,
    Plan,
    Sketch,
    Task,
    TaskStatus,
    VehicleState,
)
from uav_planner.nodes import reasons
from uav_planner.nodes.diagnostics import PREFIX, REPORT_PERIOD_S, Diagnostics
from uav_planner.nodes.ports import Inlet, Watch
from uav_planner.nodes.preview import standing
from uav_planner.nodes.process import SteadyNode
from uav_planner.nodes.topics import LATCHED, RELIABLE_HISTORY, topic_for
from uav_planner.nodes.views import Views

POSE_PERIOD_S = 0.02
DRAW_PERIOD_S = 0.1
SILENCE_S = 1.0


class ViewsNode(SteadyNode):
    def __init__(self, config: Config) -> None:
        super().__init__("views")
        self._views = Views(config)
        self._watches = {kind: Watch(self, topic_for(kind, config)) for kind in (*SOURCES, Plan)}
        self._clouds = Inlet(self, topic_for(Cloud, config))
        # Most rounds only let the plan stand, so the newest alone would miss those with paths.
        self._rounds = Inlet(self, topic_for(Candidates, config), RELIABLE_HISTORY)
        self._sketches = Inlet(self, topic_for(Sketch, config), RELIABLE_HISTORY)
        self._tf = self.create_publisher(TFMessage, "/tf", 100)
        self._odometry = self.create_publisher(Odometry, "odometry", 10)
        self._cloud = self.create_publisher(PointCloud2, "view/cloud", 1)
        self._plan = self.create_publisher(Path, "view/plan", 1)
        self._preview = self.create_publisher(Path, "view/preview", LATCHED)
        self._candidates = self.create_publisher(MarkerArray, "view/candidates", 1)
        self._markers = self.create_publisher(MarkerArray, "view/markers", LATCHED)
        self.create_publisher(TFMessage, "/tf_static", LATCHED).publish(self._views.camera_transform())
        self._diagnostics = Diagnostics(self)
        self._pose_ns = 0
        self._drawn_goal: int | None = None
        self._sketch: Sketch | None = None
        self._drawn_sketch: Sketch | None = None
        self._statuses: list[DiagnosticStatus] = []
        self.every(POSE_PERIOD_S, self._send_pose)
        self.every(DRAW_PERIOD_S, self._draw)
        self.every(REPORT_PERIOD_S, self._report)

    def _send_pose(self) -> None:
        state = self._watches[VehicleState].newest(SILENCE_S)
        if state and state.pose_valid and state.stamp_ns > self._pose_ns:
            self._pose_ns = state.stamp_ns
            self._tf.publish(self._views.body_transform(state))
            _show(self._odometry, self._views.odometry, state)

    def _draw(self) -> None:
        rounds = list(self._rounds.take())  # Before the task, so that no round is newer than it.
        newest: dict[type, Any] = {kind: watch.newest(SILENCE_S) for kind, watch in self._watches.items()}
        for cloud in self._clouds.take():
            _show(self._cloud, self._views.cloud, cloud)

        task, plan = newest[Task], newest[Plan]
        goal = task.task_id if task and task.status is TaskStatus.ACTIVE else 0
        if goal != self._drawn_goal:
            self._drawn_goal = goal
            self._markers.publish(self._views.fence_and_goal(task))
            self._plan.publish(self._views.no_path())
            self._candidates.publish(self._views.no_candidates())
        if goal and plan and plan.task_id == goal:
            _show(self._plan, self._views.path, plan)
        rounds = [each for each in rounds if each.task_id == goal and len(each.paths_m)]
        if rounds:
            _show(self._candidates, self._views.candidates, rounds[-1])
        self._draw_preview(task, newest[VehicleState])

        known = {status.name: status.message for status in self._statuses}
        self._statuses = reasons.statuses(newest)
        self._tell([status for status in self._statuses if known.get(status.name) != status.message])

    def _draw_preview(self, task: Task | None, state: VehicleState | None) -> None:
        for sketch in self._sketches.take():
            self._sketch = sketch
            self._tell([reasons.sketch_status(sketch)])
        shown = standing(self._sketch, task, state.epoch) if state else None
        if shown is not self._drawn_sketch:
            self._drawn_sketch = shown
            self._preview.publish(self._views.preview(shown) if shown else self._views.no_path())

    def _report(self) -> None:
        self._diagnostics.publish([*self._statuses, reasons.sketch_status(self._sketch)])

    def _tell(self, news: list[DiagnosticStatus]) -> None:
        """A new reason goes out at once: it may be gone by the next report."""
        if news:
            self._diagnostics.publish(news)
        for status in news:
            if (name := status.name.removeprefix(PREFIX)) in reasons.LOGGED:
                self.get_logger().info(f"{name}: {status.message}")


def _show(publisher: Any, view: Callable[[Any], Any], message: object) -> None:
    """A view costs more than most stages' steps, so it is made only while someone looks."""
    if publisher.get_subscription_count():
        publisher.publish(view(message))
