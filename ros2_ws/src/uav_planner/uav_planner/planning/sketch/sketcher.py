"""The stage that answers each stroke with the path that it means. It moves nothing."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from uav_planner.core.arrays import Floats
from uav_planner.core.config import Config
from uav_planner.core.errors import InputError
from uav_planner.core.messages import DepthFrame, LocalMap, Phase, Sketch, SketchAdapter, Stroke, VehicleState
from uav_planner.core.polyline import arc_lengths
from uav_planner.core.stage import Inputs
from uav_planner.core.strokes import MIN_FLIGHT_M, check_stroke, shortened, turn_path_m, why_out_of_reach
from uav_planner.core.viewpoint import Viewpoint, directions
from uav_planner.planning.field import blind_spots, planning_field
from uav_planner.planning.selector import Selector
from uav_planner.planning.sketch.adapter import adapt, check_adapter, configured_adapter
from uav_planner.planning.sketch.archive import FrameArchive
from uav_planner.planning.sketch.diffpath import DiffPath
from uav_planner.planning.sketch.gesture import WAYPOINTS, read_gesture
from uav_planner.planning.sketch.offers import POINTS, OfferMaker
from uav_planner.planning.sketch.scene import scene_of

MIN_TURN_RAD, MAX_TURN_RAD = math.radians(30), math.radians(150)
MAX_LENGTH_SHARE = 1.2  # Of the set length, which easing round an obstacle adds to.
MAX_STRAY_SHARE = 0.4  # Of the path's length.
MIN_DEPTH_SHARE = 0.02  # Of the image.
STROKES_PER_STEP = 4  # The newest are answered, and the rest refused.

_ROWS = np.linspace(0, WAYPOINTS - 1, POINTS).round().astype(int)


class Sketcher:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._adapter, self._diffpath = configured_adapter(config), DiffPath(config)
        self._offers, self._selector = OfferMaker(config), Selector(config)
        self._frames = FrameArchive()

    def step(self, now_ns: int, inputs: Inputs) -> Sequence[object]:
        for frame in inputs.queued(DepthFrame):
            self._frames.add(frame)
        strokes, state = inputs.queued(Stroke), inputs.latest(VehicleState)
        sketches = []
        for later, stroke in zip(range(len(strokes) - 1, -1, -1), strokes, strict=True):
            sketch = _unanswered(now_ns, state.epoch if state else 0, stroke)
            try:
                if later >= STROKES_PER_STEP:
                    raise InputError("strokes are arriving too fast")
                sketches.append(self._answer(sketch, stroke, inputs))
            except InputError as error:
                sketches.append(replace(sketch, reason=str(error)))
        return sketches

    def _answer(self, sketch: Sketch, stroke: Stroke, inputs: Inputs) -> Sketch:
        config, adapter = self._config, inputs.latest(SketchAdapter) or self._adapter
        check_stroke(stroke.points_uv)
        check_adapter(adapter)
        drawn_on, depth = self._frames.recall(stroke.frame_stamp_ns)
        if np.count_nonzero(depth.depth_m > 0) < MIN_DEPTH_SHARE * depth.depth_m.size:
            raise InputError("the image that the stroke was drawn on has no depth")
        state, grid = _surroundings(inputs, drawn_on.epoch)

        view = Viewpoint.of_frame(drawn_on, config.camera)
        gesture = read_gesture(stroke.points_uv, view)
        projection_rad = adapt(adapter, gesture)
        field = planning_field(grid, config, blind_spots(grid, config, state.reference_position_m))
        rng = np.random.default_rng((config.seed, sketch.stamp_ns))
        scene = scene_of(depth, view, config.sketch.length_m, field.fit_m)
        splines_m, revision_m = self._diffpath.sample(scene, projection_rad, rng)
        if not np.isfinite(splines_m).all():
            raise InputError("the sketch planner gave no path for this stroke: check the sketch adapter")
        rays = directions(projection_rad[_ROWS]) @ view.odom_from_sketch.T

        def on_the_rays(paths_m: Floats) -> Floats:
            return view.origin_m + rays * np.linalg.norm(paths_m - view.origin_m, axis=2, keepdims=True)

        candidates = self._offers.make(
            field,
            grid,
            state,
            view.to_odom(splines_m),
            revision_m @ view.odom_from_sketch.T,
            pinned_points=1,
            meant=on_the_rays,
            max_stray_m=MAX_STRAY_SHARE * config.sketch.length_m,
            rng=rng,
        )
        path_m = self._selector.pick(candidates, state, candidates.paths_m[0, -1]).path_m
        path_m = shortened(path_m, MAX_LENGTH_SHARE * config.sketch.length_m)
        path_m, reason = _what_to_fly(path_m, candidates.reason, state, view, float(projection_rad[-1, 0]))
        return replace(
            sketch,
            frame_stamp_ns=drawn_on.stamp_ns,
            stroke_uv=gesture.stroke_uv,
            candidates_m=candidates.paths_m,
            clear=candidates.clear * np.uint8(len(path_m) == POINTS),
            path_m=path_m,
            reason=reason,
        )


def _what_to_fly(
    path_m: Floats, why_cut: str, state: VehicleState, view: Viewpoint, aside_rad: float
) -> tuple[Floats, str]:
    """The chosen path, a turn on the spot, or nothing; with a reason unless that is the whole stroke."""
    length_m, nothing = arc_lengths(path_m)[-1], np.empty((0, 3))
    if length_m >= MIN_FLIGHT_M:
        if out_of_reach := why_out_of_reach(path_m, state.reference_position_m):
            return nothing, out_of_reach
        return path_m, why_cut and f"cut short at {length_m:.1f} m: {why_cut}"
    reason = f"none of the stroke can be flown: {why_cut or 'there is no room'}"
    if abs(aside_rad) < MIN_TURN_RAD:
        return nothing, reason
    # Or a vehicle that has stopped with its nose to a wall could never be drawn away from it.
    aside_rad = min(max(aside_rad, -MAX_TURN_RAD), MAX_TURN_RAD)
    x, y, _ = view.odom_from_sketch[:, 0]
    turn = f"{abs(math.degrees(aside_rad)):.0f}° {'left' if aside_rad > 0 else 'right'}"
    path_m = turn_path_m(state.reference_position_m, math.atan2(y, x) + aside_rad)
    return path_m, f"{reason}; it only turns {turn}, to look that way"


def _unanswered(now_ns: int, epoch: int, stroke: Stroke) -> Sketch:
    stroke_uv, candidates_m, clear = np.empty((0, 2)), np.empty((0, 0, 3)), np.empty(0, np.uint8)
    return Sketch(
        now_ns,
        epoch,
        stroke.stroke_id,
        stroke.frame_stamp_ns,
        stroke_uv,
        candidates_m,
        clear,
        np.empty((0, 3)),
        "",
    )


def _surroundings(inputs: Inputs, epoch: int) -> tuple[VehicleState, LocalMap]:
    state, grid = inputs.latest(VehicleState), inputs.latest(LocalMap)
    if state is None or not state.pose_valid:
        raise InputError("there is no valid pose")
    if state.phase is Phase.DISARMED:
        raise InputError("the vehicle is on the ground: take off first")
    if grid is None or not grid.epoch == state.epoch == epoch:
        raise InputError("there is no map for the image that the stroke was drawn on: draw it again")
    return state, grid
