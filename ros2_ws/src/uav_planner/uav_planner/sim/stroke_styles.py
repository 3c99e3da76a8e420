"""Synthetic hands: the strokes that an operator might draw for a path. None is fitted to a person."""

import math
from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from uav_planner.core.arrays import Floats
from uav_planner.core.viewpoint import Viewpoint

TRAINING_STYLES = {"convention": 0.5, "lowered": 0.18, "flick": 0.1, "shaky": 0.22}  # With their shares.
HELD_OUT_STYLE = "segments"  # Flown suites draw in this.
HELD_OUT_STYLES = (HELD_OUT_STYLE, "swoop")

_TURNED_BACK_SHARE = 0.5  # A path that ends this far short of its furthest point has turned back.


def draw_stroke(style: str, path_m: Floats, view: Viewpoint, rng: Generator) -> Floats:
    """Image points for a sketch-frame path of points at equal steps. A pen stays on the image."""
    return _STYLES[style](path_m, view, rng).clip(0, 1)


def _convention(path_m: Floats, view: Viewpoint, rng: Generator) -> Floats:
    """Up from the bottom edge to where the path ends, bulging as the path does."""
    x, y, z = path_m.T
    furthest_m = max(x.max(), 0.5)
    # Hands mix a plan view, whose scale is fixed, with perspective, which magnifies what is near.
    perspective = rng.uniform(0.2, 1.0)
    depth_m = np.maximum(x, 0.6) ** perspective * furthest_m ** (1 - perspective)
    progress = np.clip(x / furthest_m, 0, 1)
    left, bottom = y / depth_m, _bottom_slope(view)
    if _turns_back(path_m):
        left = rng.uniform(0.25, 0.9) * y / furthest_m
        left -= rng.uniform(0, 0.6) * left[-1]
        progress = (progress - min(progress[-1], 0.5) * np.linspace(0, 1, len(x)) ** 3).clip(0, 1)
        up = bottom * (1 - rng.uniform(0.55, 1.25) * progress)
    else:
        straight = left[-1] * np.linspace(0, 1, len(x))
        left = straight + rng.uniform(0.8, 1.35) * (left - straight)
        up = bottom * (1 - progress) ** rng.uniform(0.8, 1.8) + z / furthest_m
    stroke_uv = _image_of_slopes(view, left, up)
    start_uv, end_uv = rng.normal(0, [0.02, 0.0]), rng.normal(0, 0.008, 2)
    start_uv[1] = -abs(rng.normal(0, 0.03))
    return stroke_uv + np.linspace(start_uv, end_uv, len(x))


def _lowered(path_m: Floats, view: Viewpoint, rng: Generator) -> Floats:
    """The image of the path, as if it ran 0.3 to 0.6 m lower."""
    return view.image_of(path_m[len(path_m) // 8 :] - np.array([0, 0, rng.uniform(0.3, 0.6)]))


def _flick(path_m: Floats, view: Viewpoint, rng: Generator) -> Floats:
    """Only the beginning or the end of the conventional stroke. Turning back cannot be flicked."""
    stroke_uv = _convention(path_m, view, rng)
    if _turns_back(path_m):
        return stroke_uv
    if rng.random() < 0.6:
        return stroke_uv[round(len(stroke_uv) * rng.uniform(0.4, 0.7)) :]
    risen = stroke_uv[:, 1] < rng.uniform(0.78, 0.86)
    return stroke_uv[: max(int(risen.argmax()), 5)]


def _shaky(path_m: Floats, view: Viewpoint, rng: Generator) -> Floats:
    """Either long style, with a slow wobble, a tremor, and a hook where the pen lifts."""
    stroke_uv = (_convention if rng.random() < 0.75 else _lowered)(path_m, view, rng).clip(0, 1)
    share = np.linspace(0, 1, len(stroke_uv))[:, None]
    for cycles, size in ((rng.uniform(1, 3), 0.012), (rng.uniform(4, 9), 0.007)):
        stroke_uv += rng.normal(0, size, 2) * np.sin(math.tau * (cycles * share + rng.random(2)))
    stroke_uv += rng.normal(0, 0.015, 2) * np.maximum(share - 0.95, 0) / 0.05
    return stroke_uv + rng.normal(0, 0.002, stroke_uv.shape)


def _segments(path_m: Floats, view: Viewpoint, rng: Generator) -> Floats:
    """Straight lines from the bottom edge through three points of the path, each aimed at roughly.

    The nearer a point, the further below it this hand aims. No model is trained on it.
    """
    shares = np.array([rng.uniform(0.3, 0.45), rng.uniform(0.55, 0.75), 1.0])
    points_m = path_m[np.round(shares * (len(path_m) - 1)).astype(int)]
    drops_m = rng.uniform(0, 0.25) + rng.uniform(0.2, 0.5) * (1 - shares)
    corners_uv = view.image_of(points_m - drops_m[:, None] * [0, 0, 1]) + rng.normal(0, 0.012, (3, 2))
    if _turns_back(path_m):
        corners_uv[-1, 1] = 1.0
    return np.vstack([[0.5 + rng.normal(0, 0.04), 1.0], corners_uv])


def _swoop(path_m: Floats, view: Viewpoint, rng: Generator) -> Floats:
    """One parabola from the bottom edge, by the path's widest point, to about its end. The wrist leans.

    No model is trained on it.
    """
    chord_m = np.linspace(path_m[0], path_m[-1], len(path_m))
    widest = np.linalg.norm(path_m - chord_m, axis=1)[len(path_m) // 3 : 2 * len(path_m) // 3].argmax()
    middle_uv, end_uv = view.image_of(path_m[[len(path_m) // 3 + widest, -1]]).clip(0, 1)
    start_uv = np.array([0.5 + rng.normal(0, 0.03), 1.0])
    if _turns_back(path_m):
        end_uv[1] = 1.0
    middle_uv[1] += rng.uniform(0.3, 0.5) * (1 - middle_uv[1])
    share = np.linspace(0, rng.uniform(0.96, 1.04), 40)
    stroke_uv = np.vander(share, 3) @ np.polyfit([0, 0.5, 1], [start_uv, middle_uv, end_uv], 2)
    stroke_uv[:, 0] += rng.normal(0, 0.03) * (1 - stroke_uv[:, 1])
    return stroke_uv


def _turns_back(path_m: Floats) -> bool:
    return bool(path_m[-1, 0] < _TURNED_BACK_SHARE * path_m[:, 0].max())


def _bottom_slope(view: Viewpoint) -> float:
    x, _, z = view.rays(np.array([0.5, 1.0]))
    return float(z / x)


def _image_of_slopes(view: Viewpoint, left: Floats, up: Floats) -> Floats:
    return view.image_of(view.lens_m + np.column_stack([np.ones_like(left), left, up]))


_STYLES: dict[str, Callable[[Floats, Viewpoint, Generator], Floats]] = {
    "convention": _convention,
    "lowered": _lowered,
    "flick": _flick,
    "shaky": _shaky,
    "segments": _segments,
    "swoop": _swoop,
}
