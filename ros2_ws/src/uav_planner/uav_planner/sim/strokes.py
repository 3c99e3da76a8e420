"""The strokes of a simulated flight: where they come from, and what became of each."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from uav_planner.core.arrays import Floats
from uav_planner.core.messages import Plan, Task, VehicleState
from uav_planner.core.polyline import arc_lengths, project


@dataclass(eq=False)
class StrokeRecord:
    points_uv: Floats
    drawn_s: float
    position_m: Floats  # Of the true vehicle, when it was last observed.
    asked_length_m: float = 0.0
    preview_m: Floats = field(default_factory=lambda: np.empty((0, 3)))
    arrived: bool = False
    reason: str = ""  # Why it was cut short, or why it failed.
    flown_m: float = 0.0
    track_off_preview_m: float = 0.0  # This and the next two are the largest so far.
    reference_off_preview_m: float = 0.0
    reference_off_plan_m: float = 0.0

    def observe(self, position_m: Floats, state: VehicleState, task: Task, plan: Plan | None) -> None:
        """`task` is this stroke's own."""
        if not len(self.preview_m):
            self.preview_m, self.position_m = task.path_m, position_m
            return
        self.flown_m += math.dist(self.position_m, position_m)
        self.position_m, reference_m = position_m, state.reference_position_m
        self.track_off_preview_m = max(self.track_off_preview_m, _off_m(self.preview_m, position_m))
        self.reference_off_preview_m = max(self.reference_off_preview_m, _off_m(self.preview_m, reference_m))
        if plan and plan.task_id == task.task_id:
            self.reference_off_plan_m = max(self.reference_off_plan_m, _off_m(plan.path_m, reference_m))

    def figures(self) -> dict[str, Any]:
        return {
            "drawn_s": self.drawn_s,
            "asked_length_m": self.asked_length_m,
            "arrived": self.arrived,
            "reason": self.reason,
            "preview_length_m": float(arc_lengths(self.preview_m).max(initial=0.0)),
            "flown_length_m": self.flown_m,
            "track_off_preview_m": self.track_off_preview_m,
            "reference_off_preview_m": self.reference_off_preview_m,
            "reference_off_plan_m": self.reference_off_plan_m,
        }


class Drawn(NamedTuple):
    points_uv: Floats
    length_m: float = 0.0  # Of its path, to fly; 0 for all.


class StrokeScript(NamedTuple):
    """`draw(position_m, yaw_rad, earlier)` is given the true pose, and returns the next stroke or None."""

    draw: Callable[[Floats, float, Sequence[StrokeRecord]], Drawn | None]
    most_strokes: int

    @classmethod
    def of(cls, strokes_uv: Sequence[Floats]) -> "StrokeScript":
        """These in turn, up to the first that fails: the rest were meant for another place."""

        def draw(position_m: Floats, yaw_rad: float, earlier: Sequence[StrokeRecord]) -> Drawn | None:
            return None if earlier and not earlier[-1].arrived else Drawn(strokes_uv[len(earlier)])

        return cls(draw, len(strokes_uv))


def _off_m(path_m: Floats, point_m: Floats) -> float:
    return project(path_m, arc_lengths(path_m), point_m)[2] if len(path_m) > 1 else 0.0
