"""DiffPath's training data: noisy depth frames, each with paths that are clear and strokes for them."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from uav_planner.core.arrays import Floats
from uav_planner.core.camera import Mount
from uav_planner.core.config import Config
from uav_planner.core.frames import quaternion_from_euler
from uav_planner.core.messages import DepthFrame
from uav_planner.core.polyline import arc_lengths
from uav_planner.core.spline import spline_basis, spline_fit
from uav_planner.core.viewpoint import Viewpoint
from uav_planner.learn.lattices import packed_lattice
from uav_planner.learn.shards import Arrays
from uav_planner.learn.sketch_worlds import true_field
from uav_planner.perception.depth_image import pool_depth
from uav_planner.planning.assess import are_clear
from uav_planner.planning.field import Field, clearances_m
from uav_planner.planning.refine import ease
from uav_planner.planning.sketch.gesture import WAYPOINTS, read_gesture
from uav_planner.planning.sketch.manoeuvres import (
    MAX_RISE_M,
    NOMINAL_LENGTH_M,
    SHAPES,
    first_part,
    random_manoeuvre,
)
from uav_planner.planning.sketch.scene import lattice_points_m, scene_of
from uav_planner.sim.depth_camera import DepthCamera
from uav_planner.sim.stroke_styles import TRAINING_STYLES, draw_stroke
from uav_planner.sim.world import World

VIEWS_PER_WORLD = 80
PATHS_PER_VIEW = 3
STROKES_PER_PATH = 2
TAGS = (*SHAPES, "climb", "descent", "over", "under", "longer way round")

# What lies straight ahead of a pose, and the share of a world's views that each gets if it has them.
OUTLOOKS = {"over": 0.18, "under": 0.18, "gap": 0.14, "blocked": 0.38, "open": 0.12}
SHAPE_SHARES = (0.15, 0.15, 0.36, 0.06, 0.11, 0.07, 0.1)  # Before obstacles thin them out.
LONG_SHARE = 0.4  # Of strokes round a thing: people draw all the way past it, though only 3 m are flown.
MAX_EASING_M = 0.6

_POSES = 4000
_ATTEMPTS_PER_VIEW = 12
_CONTROL_POINTS, _EASING_STEPS = 12, 6
_VOXEL_SLACK_M = 0.05  # The true field's voxels stand this far proud of surfaces.
_AHEAD_M = np.linspace(0.6, NOMINAL_LENGTH_M, 13)
_LATTICE_POINTS_M = lattice_points_m()


class Label(NamedTuple):
    """Paths in the sketch frame."""

    path_m: Floats
    meant_m: Floats  # What a loose hand would draw: perhaps longer, or not yet eased round obstacles.
    tags: set[str]


class Sight(NamedTuple):
    frame: DepthFrame
    view: Viewpoint
    labels: list[Label]


def sights(
    config: Config, world: World, field: Field, count: int, rng: np.random.Generator
) -> Iterator[Sight]:
    """Up to `count` depth frames from poses in the field's fence, each with PATHS_PER_VIEW clear paths."""
    camera, mount = DepthCamera(config, world), Mount(config.camera)
    for position_m, yaw_rad, outlook in _poses(field, count, rng):
        orientation = quaternion_from_euler(rng.normal(0, 0.03), rng.normal(0, 0.03), yaw_rad)
        cells, pinhole = pool_depth(
            camera.capture(position_m, orientation, 0.0), camera.intrinsics, config.camera
        )
        frame = DepthFrame(0, 0, *mount.camera_pose(position_m, orientation), pinhole, cells)
        view = Viewpoint.of_frame(frame, config.camera)
        if labels := _labels(field, view, outlook, config.limits.climb_slope, rng):
            yield Sight(frame, view, labels)


def label_world(config: Config, world_of: Callable[[int], World], world_seed: int) -> Arrays:
    """One world's examples, as arrays with a row for each view."""
    rng = np.random.default_rng((world_seed, 3))
    config, world = _varied(config, world_seed, rng), world_of(world_seed)
    field = true_field(world, config, rng)
    rows: dict[str, list[np.ndarray]] = defaultdict(list)
    for frame, view, labels in sights(config, world, field, VIEWS_PER_WORLD, rng):
        scene = scene_of(frame, view, NOMINAL_LENGTH_M, field.fit_m)
        gestures = [
            [read_gesture(_loose_stroke(label, view, rng), view) for _ in range(STROKES_PER_PATH)]
            for label in labels
        ]
        unfenced = field._replace(
            fence_m=field.fence_m + np.array([[-9.0], [9.0]])
        )  # A fence cannot be seen.
        example = {
            "image": scene.image.astype(np.float16),
            "lattice": packed_lattice(scene.lattice),
            "true_lattice": packed_lattice(
                clearances_m(unfenced, view.to_odom(_LATTICE_POINTS_M)) - field.fit_m
            ),
            "path": np.array([label.path_m for label in labels], np.float16),
            "tags": np.array([[tag in label.tags for tag in TAGS] for label in labels]),
            "stroke": np.array([[each.bearings_rad for each in row] for row in gestures], np.float16),
            "form": np.array([[each.form for each in row] for row in gestures], np.uint8),
            "mirrored": np.array([[each.mirrored for each in row] for row in gestures]),
        }
        for key, value in example.items():
            rows[key].append(value)
    return {key: np.array(values) for key, values in rows.items()}


def _varied(config: Config, world_seed: int, rng: np.random.Generator) -> Config:
    """Noisier depth in every world, and another lens, mount and size of vehicle in some."""
    model = config.sim.camera
    camera = {"noise_per_m": model.noise_per_m * rng.uniform(0.7, 1.6), "hole_share": rng.uniform(0.01, 0.1)}
    changes = {"seed": world_seed, "sim": {"camera": camera}}
    if rng.random() < 0.25:
        camera |= {
            "horizontal_fov_deg": rng.uniform(68, 110),
            "width": 640,
            "height": int(rng.choice([360, 480])),
        }
        changes["camera"] = {"mount_rpy_deg": [0.0, rng.uniform(-12, 15), 0.0]}
    if rng.random() < 0.2:  # This also stands for other lengths of path, since the scene is scaled to 3 m.
        changes["vehicle"] = {"radius_m": rng.uniform(0.08, 0.45)}
    return config.overlaid(changes)


def _poses(field: Field, count: int, rng: np.random.Generator) -> Iterator[tuple[Floats, float, str]]:
    """Random poses with room to turn, drawn so that obstacles are in the way more often than by chance."""
    low_m, high_m = field.fence_m
    positions_m = rng.uniform(low_m, (*high_m[:2], min(high_m[2], low_m[2] + 2.8)), (_POSES, 3))
    positions_m = positions_m[clearances_m(field, positions_m) > field.fit_m + 0.15]
    yaws_rad = rng.uniform(-math.pi, math.pi, len(positions_m))
    forward = np.column_stack([np.cos(yaws_rad), np.sin(yaws_rad), 0 * yaws_rad])[:, None]
    left, rays_m = forward[..., [1, 0, 2]] * (-1, 1, 1), positions_m[:, None] + _AHEAD_M[:, None] * forward
    climb_m = (0.34 * (_AHEAD_M - 0.8)).clip(0, MAX_RISE_M)[:, None] * (0, 0, 1)

    def fits(offset_m: Floats | float) -> np.ndarray:
        return clearances_m(field, rays_m + offset_m) > field.fit_m - _VOXEL_SLACK_M

    level, in_fence = fits(0.0), ((rays_m[:, -1] > low_m) & (rays_m[:, -1] < high_m)).all(axis=1)
    is_open, in_the_way = level.all(axis=1), ~level.all(axis=1) & level[:, :2].all(axis=1) & in_fence
    masks = {
        "over": in_the_way & fits(climb_m).all(axis=1),
        "under": in_the_way & fits(-climb_m).all(axis=1),
        "gap": is_open & (~fits(0.6 * left) & ~fits(-0.6 * left)).any(axis=1),
        "blocked": in_the_way,
        "open": is_open,
    }
    for outlook, share in OUTLOOKS.items():
        for n in np.flatnonzero(masks[outlook])[: round(share * count)]:
            yield positions_m[n], yaws_rad[n], outlook


def _labels(
    field: Field, view: Viewpoint, outlook: str, slope: float, rng: np.random.Generator
) -> list[Label]:
    """Random manoeuvres, eased round obstacles. Of those that are then clear, tight ones are preferred."""
    shapes, meant_m = zip(*(_manoeuvre(outlook, rng) for _ in range(_ATTEMPTS_PER_VIEW)), strict=True)
    basis = spline_basis(_CONTROL_POINTS, WAYPOINTS // 2)
    wanted_m = spline_fit(_CONTROL_POINTS, WAYPOINTS) @ view.to_odom(np.array(meant_m))
    splines_m, pinned = wanted_m.copy(), (np.arange(_CONTROL_POINTS) == 0).astype(np.uint8)
    comforts_m = rng.uniform(0.1, 0.3, len(splines_m))
    ease(field, basis, splines_m, wanted_m, pinned, NOMINAL_LENGTH_M, comforts_m, slope, _EASING_STEPS)
    eased_m = view.from_odom(spline_basis(_CONTROL_POINTS, WAYPOINTS).value @ splines_m)

    paths_m = np.array([first_part(each, NOMINAL_LENGTH_M) for each in eased_m])
    clearance_m = clearances_m(field, view.to_odom(paths_m))
    usable = are_clear(paths_m, clearance_m, field.fit_m - _VOXEL_SLACK_M, slope) > 0
    usable &= np.linalg.norm(eased_m - meant_m, axis=2).max(axis=1) < MAX_EASING_M
    usable &= [arc_lengths(each)[-1] > 0.95 * NOMINAL_LENGTH_M for each in paths_m]
    if usable.sum() < PATHS_PER_VIEW:
        return []
    tags = _tags(field, view, shapes, paths_m, usable)
    odds = usable * (1 + 2 * (clearance_m.min(axis=1) < field.fit_m + 0.3))
    odds *= [1 + 2 * bool(each & {"over", "under"}) for each in tags]
    return [
        Label(paths_m[n], meant_m[n] if rng.random() < 0.4 else eased_m[n], tags[n])
        for n in rng.choice(len(odds), PATHS_PER_VIEW, replace=False, p=odds / odds.sum())
    ]


def _manoeuvre(outlook: str, rng: np.random.Generator) -> tuple[str, Floats]:
    if outlook in ("over", "under", "gap") and rng.random() < 0.25:
        shape, sign = "straight", {"over": 1, "under": -1, "gap": 0}[outlook]
        return shape, random_manoeuvre(shape, sign * rng.uniform(0.3, MAX_RISE_M), rng, sway=0.4)
    shape = SHAPES[rng.choice(len(SHAPES), p=SHAPE_SHARES)]
    changes_height = shape != "U-turn" and rng.random() < 0.22
    rise_m = rng.choice([-1, 1]) * rng.uniform(0.2, MAX_RISE_M) * changes_height
    is_long = outlook == "blocked" and shape in ("bulge", "slalom") and rng.random() < LONG_SHARE
    return shape, random_manoeuvre(shape, rise_m, rng, rng.uniform(3.3, 5.0) if is_long else NOMINAL_LENGTH_M)


def _tags(
    field: Field, view: Viewpoint, shapes: Sequence[str], paths_m: Floats, usable: np.ndarray
) -> list[set[str]]:
    """What each path is an example of."""
    level_is_blocked = clearances_m(field, view.to_odom(paths_m * (1, 1, 0))).min(axis=1) < field.fit_m - 0.1
    ahead_is_blocked = (
        clearances_m(field, view.to_odom(_AHEAD_M[:, None] * (1, 0, 0))).min() < field.fit_m - 0.1
    )
    asides_m = paths_m[:, :, 1].mean(axis=1)
    tags = []
    for shape, rise_m, blocked, aside_m in zip(
        shapes, paths_m[:, -1, 2], level_is_blocked, asides_m, strict=True
    ):
        other_side_is_nearer = (
            usable & (asides_m * aside_m < 0) & (np.abs(asides_m) < abs(aside_m) - 0.1)
        ).any()
        facts = {
            "over" if blocked else "climb": rise_m > 0.2,
            "under" if blocked else "descent": rise_m < -0.2,
            "longer way round": ahead_is_blocked and shape in ("curve", "bulge") and other_side_is_nearer,
        }
        tags.append({shape, *(tag for tag, holds in facts.items() if holds)})
    return tags


def _loose_stroke(label: Label, view: Viewpoint, rng: np.random.Generator) -> Floats:
    style = rng.choice(list(TRAINING_STYLES), p=list(TRAINING_STYLES.values()))
    is_exact = style == "lowered" or rng.random() < 0.3
    return draw_stroke(style, label.path_m if is_exact else label.meant_m, view, rng)
