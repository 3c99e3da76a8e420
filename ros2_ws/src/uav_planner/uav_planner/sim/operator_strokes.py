"""An operator who draws strokes."""

import numpy as np

from uav_planner.core.messages import Action, DepthFrame, Plan, Stroke, Task, TaskStatus, VehicleState
from uav_planner.sim.judge import Judge
from uav_planner.sim.operator import SETTLE_WAIT_S, Operator
from uav_planner.sim.scenario import Scenario
from uav_planner.sim.strokes import StrokeRecord, StrokeScript

LOOK_S = 0.5  # A person needs a live image to draw on.
IMAGE_GAP_S = 0.3  # With no new depth for longer, the image is not live.
IMAGE_WAIT_S = 5.0  # After this the stroke is drawn anyway, and the stack says what is wrong.
STROKE_REPEAT_S = 2.0  # Longer than the mission stage waits for a sketch before it answers.


class StrokeOperator(Operator):
    """Flies every preview unseen. The course is complete if its last stroke arrives."""

    def __init__(self, scenario: Scenario, judge: Judge, script: StrokeScript) -> None:
        super().__init__(scenario, judge)
        self._script = script
        self._frame_stamp_ns = 0
        self._live_since_s = self._depth_seen_s = 0.0

    @property
    def progress(self) -> float:
        if self.arrival_s is not None:
            return 1.0
        length_m = self._scenario.config.sketch.length_m
        shares = [1.0 if stroke.arrived else min(stroke.flown_m / length_m, 1.0) for stroke in self.strokes]
        return sum(shares) / self._script.most_strokes

    def achievement(self, landed: bool) -> str:
        count = sum(stroke.arrived for stroke in self.strokes)
        flown = (
            "flew the stroke" if len(self.strokes) == 1 else f"flew {count} of {len(self.strokes)} strokes"
        )
        remarks = [self._remark(index) for index, stroke in enumerate(self.strokes) if stroke.reason]
        return "; ".join([flown + (" and landed" if landed else ""), *remarks])

    def _set_off(self) -> None:
        if len(self.strokes) == self._script.most_strokes:
            self._conclude()
        else:
            self._live_since_s = self._depth_seen_s = self._time_s
            self._turn_to(self._look)

    def _look(self, state: VehicleState, task: Task) -> None:
        frame = self._inputs.latest(DepthFrame)
        if frame and frame.stamp_ns != self._frame_stamp_ns and not np.isnan(frame.depth_m).all():
            if self._time_s - self._depth_seen_s > IMAGE_GAP_S:
                self._live_since_s = self._time_s
            self._depth_seen_s = self._time_s
        self._frame_stamp_ns = frame.stamp_ns if frame else 0
        has_looked = self._depth_seen_s - self._live_since_s >= LOOK_S
        if (has_looked and self._judge.at_rest) or self._waited_s > IMAGE_WAIT_S:
            self._draw()

    def _draw(self) -> None:
        position_m = self._judge.position_m.copy()
        drawn = self._script.draw(position_m, self._judge.yaw_rad, self.strokes)
        if drawn is None:
            self._conclude()
        else:
            self.strokes.append(StrokeRecord(drawn.points_uv, self._time_s, position_m, drawn.length_m))
            self._turn_to(self._fly_stroke)

    def _fly_stroke(self, state: VehicleState, task: Task) -> None:
        stroke = self.strokes[-1]
        if not self._answers(task):
            if self._ask(Action.FLY_SKETCH, np.array([stroke.asked_length_m, 0, 0]), STROKE_REPEAT_S):
                self._outbox.insert(0, Stroke(self._request_id, self._frame_stamp_ns, stroke.points_uv))
            self._lose_patience("the mission stage did not answer")
            return
        stroke.observe(self._judge.position_m.copy(), state, task, self._inputs.latest(Plan))
        if task.status is TaskStatus.ACTIVE or task.request_id != self._request_id:
            return
        stroke.reason = task.reason
        if task.status is TaskStatus.ARRIVED:
            self._turn_to(self._confirm_arrival)
        elif task.status is TaskStatus.FAILED:
            self._set_off()  # Whether to draw again is for the script to say.
        else:
            self._conclude()

    def _confirm_arrival(self, state: VehicleState, task: Task) -> None:
        if self._judge.at_rest:
            self.strokes[-1].arrived = True
            self._set_off()
        elif self._waited_s > SETTLE_WAIT_S:
            self.strokes[-1].reason = "the stack reported arrival, but the vehicle is moving"
            self._conclude()

    def _conclude(self) -> None:
        if not self.strokes:
            self._give_up("the operator drew nothing")
        elif self.strokes[-1].arrived:
            self._finish()
        else:
            self._give_up(self._remark(len(self.strokes) - 1))

    def _remark(self, index: int) -> str:
        reason = self.strokes[index].reason
        return reason if self._script.most_strokes == 1 else f"stroke {index + 1}: {reason}"
