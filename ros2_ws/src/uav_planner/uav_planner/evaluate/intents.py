"""Does the vehicle fly what a stroke meant? One stroke in each scene, judged by the true track."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from uav_planner.core.arrays import Floats
from uav_planner.core.config import Config
from uav_planner.core.frames import yaw_matrix
from uav_planner.core.viewpoint import Viewpoint
from uav_planner.evaluate.flights import suite_seeds
from uav_planner.evaluate.stroke_flights import fly_strokes, replayable_summary, stroke_figures
from uav_planner.sim.parallel import run_all
from uav_planner.sim.stroke_styles import HELD_OUT_STYLE, draw_stroke
from uav_planner.sim.world_intents import INTENTS, IntentScene, Opening, intent_scene
from uav_planner.sim.world_obstacles import seeded

HEIGHT_TOLERANCE_M = 0.3
TURNED_BACK_RAD = math.radians(135)

_CHORD_M = 0.3  # Long enough that a hover's jitter is not a turn.
_JITTER_UV = 0.01

Hand = Callable[[IntentScene, Viewpoint, Generator], Floats]


class Verdict(NamedTuple):
    on_side: bool
    height_error_m: float  # The larger of those at the obstacle, or the top of the turn, and at the end.


def held_out_stroke(scene: IntentScene, view: Viewpoint, random: Generator) -> Floats:
    return draw_stroke(HELD_OUT_STYLE, scene.path_m - scene.path_m[0], view, random)


def conventional_stroke(scene: IntentScene, view: Viewpoint, random: Generator) -> Floats:
    """A few points, as a person would type them from the stroke convention. None comes from the path."""
    bulge = random.uniform(0.15, 0.3)
    shapes = {
        "straight": [[(0.5, 1), (0.5, 0.5)]],
        "left": [
            [(0.5, 1), (0.5 - bulge, 0.7), (0.5, 0.5)],
            [(0.5, 1), (0.5 - 0.7 * bulge, 0.85), (0.5 - bulge, 0.7), (0.5 - 0.7 * bulge, 0.57), (0.5, 0.5)],
        ],
        "over": [[(0.5, 1), (0.5, 0.3)]],
        "under": [[(0.5, 1), (0.5, 0.7)]],
        "U-turn": [
            [(0.5, 1), (0.5, 0.65), (0.5 - bulge / 2, 0.55), (0.5 - bulge, 0.65), (0.5 - bulge, 1)],
            [(0.5, 1), (0.5 - bulge / 2, 0.6), (0.5 - bulge, 1)],
        ],
    }
    if scene.intent == "gate" and scene.opening:  # Straight to the middle of the gate, as it is seen.
        middle_m = scene.opening.origin_m + np.array([0, 0, np.mean(scene.opening.z_m)])
        points_uv = np.array([(0.5, 1), view.image_of(middle_m - scene.path_m[0])])
    else:
        choices = shapes["left" if scene.intent == "right" else scene.intent]
        points_uv = np.array(choices[random.integers(len(choices))])
    if scene.intent == "right" or (scene.intent == "U-turn" and scene.path_m[-1, 1] < 0):
        points_uv[:, 0] = 1 - points_uv[:, 0]
    return (points_uv + random.normal(0, _JITTER_UV, points_uv.shape)).clip(0, 1)


def judge_intent(scene: IntentScene, track_m: Floats) -> Verdict:
    """`track_m` is in the scene's frame."""
    if scene.opening:
        flown_m, meant_m = (_across(scene.opening, points_m) for points_m in (track_m, scene.path_m))
        at, meant_at = (_crossing(points_m[:, 0]) for points_m in (flown_m, meant_m))
        (_, y, z), (_, _, y_m, z_m, beyond_m) = flown_m[at], scene.opening
        on_side = flown_m[-1, 0] > beyond_m and y_m[0] < y < y_m[1] and z_m[0] < z < z_m[1]
    else:
        at, meant_at = int(track_m[:, 0].argmax()), int(scene.path_m[:, 0].argmax())
        on_side = _turn_rad(track_m) * np.sign(scene.path_m[-1, 1]) >= TURNED_BACK_RAD
    errors_m = track_m[[at, -1], 2] - scene.path_m[[meant_at, -1], 2]
    return Verdict(bool(on_side), float(np.abs(errors_m).max()))


def fly_intent(config: Config, hand: Hand, seed: int) -> dict[str, Any]:
    scene = intent_scene(seed)
    points_uv = hand(scene, Viewpoint.hovering(config.camera), seeded("hand", seed))
    result = fly_strokes(config, scene.world, seed, [points_uv])
    verdict = judge_intent(scene, result.track.position_m @ yaw_matrix(scene.world.start_yaw_rad))
    on_side = verdict.on_side and result.summary["outcome"] != "collided"
    return {
        "intent": scene.intent,
        "on_side": on_side,
        "height_error_m": verdict.height_error_m,
        "as_meant": on_side and verdict.height_error_m <= HEIGHT_TOLERANCE_M,
        **replayable_summary(result),
    }


def fly_intents(config: Config, hand: Hand, count: int, jobs: int) -> dict[str, Any]:
    summaries = run_all(partial(fly_intent, config, hand), suite_seeds(count), jobs, "intents")
    by_intent = {intent: [each for each in summaries if each["intent"] == intent] for intent in INTENTS}
    return {
        **stroke_figures(summaries),
        **_tally(summaries),
        "intents": {intent: _tally(flights) for intent, flights in by_intent.items() if flights},
        "failures": [summary["world"] for summary in summaries if not summary["as_meant"]],
        "summaries": summaries,
    }


def _tally(summaries: list[dict[str, Any]]) -> dict[str, int]:
    counts = {name: sum(summary[name] for summary in summaries) for name in ("on_side", "as_meant")}
    return {"flights": len(summaries), **counts}


def _across(opening: Opening, points_m: Floats) -> Floats:
    """In the opening's own frame, whose x is the distance past its plane."""
    return (points_m - opening.origin_m) @ yaw_matrix(opening.yaw_rad)


def _crossing(past_m: Floats) -> int:
    """The last sample before the plane."""
    return int(np.flatnonzero(past_m <= 0)[-1])


def _turn_rad(track_m: Floats) -> float:
    """How far the direction of travel has swung to the left of +x by the end."""
    corners_m = [track_m[0, :2]]
    for point_m in track_m[:, :2]:
        if math.dist(point_m, corners_m[-1]) >= _CHORD_M:
            corners_m.append(point_m)
    x, y = np.diff(corners_m, axis=0).T
    return float(np.unwrap(np.append(0.0, np.arctan2(y, x)))[-1])
