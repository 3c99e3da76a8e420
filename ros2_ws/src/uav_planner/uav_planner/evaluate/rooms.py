"""Rooms crossed by a scripted operator, in at most four strokes."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

from uav_planner.core.arrays import Floats
from uav_planner.core.config import Config
from uav_planner.core.frames import yaw_matrix
from uav_planner.core.polyline import resample
from uav_planner.core.viewpoint import Viewpoint
from uav_planner.evaluate.room_route import RoomRoute
from uav_planner.evaluate.stroke_flights import fly_strokes, replayable_summary, stroke_figures
from uav_planner.planning.sketch.gesture import WAYPOINTS
from uav_planner.sim.parallel import run_all
from uav_planner.sim.stroke_styles import HELD_OUT_STYLE, draw_stroke
from uav_planner.sim.strokes import Drawn, StrokeRecord, StrokeScript
from uav_planner.sim.world import World
from uav_planner.sim.world_generators import GENERATORS
from uav_planner.sim.world_obstacles import seeded

FIRST_SEED = 2000  # The operator was developed on rooms from 1000.
MOST_STROKES = 4
FINISH_M = 1.0

_DONE_M = FINISH_M - 0.05  # A hover wanders by a few centimetres after the operator has judged it.


class RoomOperator:
    """Plans afresh from the true pose for each stroke. It never looks at a preview, so it discards none.

    It flies the last stroke only as far as the goal, as the console's length buttons allow.
    """

    def __init__(self, world: World, config: Config, seed: int) -> None:
        assert world.goal_m is not None
        self._goal_m = world.goal_m
        self._route = RoomRoute(world, config)
        self._view = Viewpoint.hovering(config.camera)
        self._random = seeded("hand", seed)
        self.meant_m: list[Floats] = []  # The path behind each stroke, in the world.

    def draw(self, position_m: Floats, yaw_rad: float, earlier: Sequence[StrokeRecord]) -> Drawn | None:
        if math.dist(position_m, self._goal_m) <= _DONE_M:
            return None
        paths_m = self._route.plan(position_m, yaw_rad, MOST_STROKES - len(earlier))
        path_m = paths_m[0]
        self.meant_m.append(path_m)
        ahead_m = resample((path_m - position_m) @ yaw_matrix(yaw_rad), WAYPOINTS)
        points_uv = draw_stroke(HELD_OUT_STYLE, ahead_m, self._view, self._random)
        is_last = len(paths_m) == 1
        return Drawn(points_uv, self._route.length_to_goal_m(path_m) if is_last else 0.0)


def fly_room(config: Config, kind: str, seed: int) -> dict[str, Any]:
    world = GENERATORS[kind](seed)
    assert world.goal_m is not None
    operator = RoomOperator(world, config, seed)
    result = fly_strokes(config, world, seed, StrokeScript(operator.draw, MOST_STROKES))
    summary = replayable_summary(result)
    for figures, stroke, meant_m in zip(summary["strokes"], result.strokes, operator.meant_m, strict=True):
        figures |= {"meant_m": meant_m[::3].round(2).tolist(), "ended_m": stroke.position_m.round(2).tolist()}
    miss_m = math.dist(result.track.position_m[-1], world.goal_m)
    at_rest = summary["outcome"] in ("arrived", "stopped")
    return {"finished": at_rest and miss_m <= FINISH_M, **summary, "goal_distance_m": miss_m}


def fly_rooms(config: Config, kind: str, count: int, jobs: int) -> dict[str, Any]:
    summaries = run_all(partial(fly_room, config, kind), range(FIRST_SEED, FIRST_SEED + count), jobs, kind)
    return {
        **stroke_figures(summaries),
        "finished": sum(summary["finished"] for summary in summaries),
        "failures": [summary["world"] for summary in summaries if not summary["finished"]],
        "summaries": summaries,
    }
