"""Single DiffPath samples, with no refinement, selector or filter, against the true world."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from uav_planner.core.arrays import Floats
from uav_planner.core.config import Config
from uav_planner.core.polyline import resample
from uav_planner.core.spline import spline_basis
from uav_planner.core.viewpoint import Viewpoint
from uav_planner.evaluate.flights import suite_seeds
from uav_planner.evaluate.table import Row
from uav_planner.learn.sketch_examples import Label, sights
from uav_planner.learn.sketch_worlds import sketch_world, true_field
from uav_planner.planning.sketch.adapter import adapt, configured_adapter
from uav_planner.planning.sketch.diffpath import CONTROL_POINTS, DiffPath
from uav_planner.planning.sketch.gesture import WAYPOINTS, Gesture, read_gesture
from uav_planner.planning.sketch.manoeuvres import NOMINAL_LENGTH_M
from uav_planner.planning.sketch.scene import Scene, scene_of
from uav_planner.sim.parallel import run_all
from uav_planner.sim.stroke_styles import HELD_OUT_STYLE, HELD_OUT_STYLES, draw_stroke
from uav_planner.sim.world import World

VIEWS_PER_WORLD = 25


class Problem(NamedTuple):
    world: World
    view: Viewpoint
    scene: Scene
    gesture: Gesture
    label: Label


def problems(
    config: Config, world_of: Callable[[int], World], seed: int, style: str = HELD_OUT_STYLE
) -> list[Problem]:
    """Clear paths in one world, each with the stroke that a hand of that style draws for it."""
    world, rng, hand = world_of(seed), np.random.default_rng((seed, 4)), np.random.default_rng((seed, 5))
    field = true_field(world, config, rng)
    found = []
    for frame, view, labels in sights(config.overlaid({"seed": seed}), world, field, VIEWS_PER_WORLD, rng):
        scene = scene_of(frame, view, NOMINAL_LENGTH_M, field.fit_m)
        for label in labels:
            found.append(
                Problem(
                    world,
                    view,
                    scene,
                    read_gesture(draw_stroke(style, label.path_m, view, hand), view),
                    label,
                )
            )
    return found


def judge(problem: Problem, spline_m: Floats, radius_m: float) -> tuple[bool, float]:
    """Whether a sketch-frame spline collides, and its squared error summed over WAYPOINTS."""
    path_m = resample(spline_basis(CONTROL_POINTS, WAYPOINTS).value @ spline_m, WAYPOINTS)
    in_world_m = problem.view.to_odom(path_m)
    collides = in_world_m[:, 2].min() <= radius_m or any(
        problem.world.distance_m(point_m) <= radius_m for point_m in in_world_m
    )
    return bool(collides), float(np.square(path_m - problem.label.path_m).sum())


def summary(verdicts: Sequence[tuple[bool, float]]) -> dict[str, float]:
    if not verdicts:
        return {"paths": 0}
    collides, distances_m2 = np.array(verdicts).T
    return {
        "paths": len(verdicts),
        "collision_share": float(collides.mean()),
        "path_distance_m2": float(distances_m2.mean()),
        "median_path_distance_m2": float(np.median(distances_m2)),
    }


def score_samples(
    config: Config,
    world_of: Callable[[int], World],
    seeds: Sequence[int],
    jobs: int,
    style: str = HELD_OUT_STYLE,
) -> dict[str, float]:
    work = partial(_verdicts, config.overlaid({"sketch": {"length_m": NOMINAL_LENGTH_M}}), world_of, style)
    by_world = run_all(work, seeds, jobs, "sketch samples") if len(seeds) > 1 else map(work, seeds)
    return summary([verdict for verdicts in by_world for verdict in verdicts])


def samples_row(config: Config, worlds: int, jobs: int) -> Row:
    found = {
        style: score_samples(config, sketch_world, suite_seeds(worlds), jobs, style)
        for style in HELD_OUT_STYLES
    }
    results = [
        f"{style}: {scores['collision_share']:.1%} collide, path distance {scores['path_distance_m2']:.2f} m²"
        for style, scores in found.items()
    ]
    paths = found[HELD_OUT_STYLE]["paths"]
    return Row(
        f"One unrefined DiffPath sample for each of {paths} paths, in held-out styles",
        "; ".join(results),
        found,
    )


def _verdicts(
    config: Config, world_of: Callable[[int], World], style: str, seed: int
) -> list[tuple[bool, float]]:
    adapter, diffpath, rng = configured_adapter(config), DiffPath(config), np.random.default_rng((seed, 6))
    return [
        judge(
            each,
            diffpath.sample(each.scene, adapt(adapter, each.gesture), rng)[0][0],
            config.vehicle.radius_m,
        )
        for each in problems(config, world_of, seed, style)
    ]
