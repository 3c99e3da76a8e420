"""A depth frame as a picture, with a stroke and paths drawn on it."""

import textwrap

import cv2
import numpy as np
from numpy.typing import NDArray

from uav_planner.core.arrays import Floats
from uav_planner.core.config import Config
from uav_planner.core.messages import DepthFrame, Plan, Sketch

Picture = NDArray[np.uint8]  # Row, column, then blue, green and red.
Colour = tuple[int, int, int]

WIDTH_PX = 640
NEAR_M = 0.05
STROKE, PREVIEW, PLAN = (25, 180, 255), (100, 220, 50), (255, 160, 70)
UNKNOWN = (70, 20, 70)

_BLACK, _WHITE = (0, 0, 0), (255, 255, 255)
_CAPTION_COLUMNS, _CAPTION_ROW_PX = 72, 20


def draw(frame: DepthFrame, sketch: Sketch | None, plan: Plan | None, config: Config) -> Picture:
    """Paths are seen from `frame`'s pose. The stroke has no depth, so it stays where it was drawn."""
    picture = _shaded(frame, config.camera.trusted_range_m)
    size_px = np.array(picture.shape[1::-1])
    if plan:
        _draw_lines(picture, visible_segments_uv(plan.path_m, frame) * size_px, PLAN, 6)
    if sketch:
        stroke_px = np.clip(sketch.stroke_uv, 0, 1) * size_px
        _draw_lines(picture, stroke_px[None], STROKE, 2)
        _draw_lines(picture, visible_segments_uv(sketch.path_m, frame) * size_px, PREVIEW, 2)
        if len(sketch.path_m):  # A level path that runs straight ahead is otherwise a dot.
            ring_m = _ring_m(sketch.path_m[-1], config.vehicle.radius_m, frame)
            _draw_lines(picture, visible_segments_uv(ring_m, frame) * size_px, PREVIEW, 2)
        _draw_caption(picture, sketch.reason)
    return picture


def visible_segments_uv(path_m: Floats, frame: DepthFrame) -> Floats:
    """Segment, end, (u, v): the parts of a path in odom that are in view.

    They are cut in space, before the division by depth that would mirror whatever is behind the lens.
    """
    rows, columns = frame.depth_m.shape
    fx, fy, cx, cy = frame.pinhole_px
    x, y, z = ((path_m - frame.camera_position_m) @ frame.odom_from_optical).T
    uz, vz = (fx * x + (cx + 0.5) * z) / columns, (fy * y + (cy + 0.5) * z) / rows
    points = np.column_stack([uz, vz, z])
    inside = np.column_stack([uz, z - uz, vz, z - vz, z - NEAR_M])  # Of each face of the frustum.
    start, end = inside[:-1], inside[1:]
    crossing = np.divide(start, start - end, out=np.zeros_like(start), where=(start < 0) != (end < 0))
    enters = np.where(start < 0, crossing, 0).max(axis=1)
    leaves = np.where(end < 0, crossing, 1).min(axis=1)  # 0 if both ends are outside one face.
    shares = np.column_stack([enters, leaves])[..., None]
    segments = (points[:-1, None] + shares * np.diff(points, axis=0)[:, None])[enters < leaves]
    return segments[..., :2] / segments[..., 2:]


def _shaded(frame: DepthFrame, range_m: float) -> Picture:
    """Near is light and far is dark."""
    nearness = 1 - np.clip(np.abs(frame.depth_m) / range_m, 0, 1)
    cells = np.where(np.isnan(nearness)[..., None], UNKNOWN, 30 + 200 * nearness[..., None]).astype(np.uint8)
    rows, columns = nearness.shape
    size_px = WIDTH_PX, max(round(WIDTH_PX * rows / columns), 1)
    return np.asarray(cv2.resize(cells, size_px, interpolation=cv2.INTER_NEAREST), np.uint8)


def _ring_m(centre_m: Floats, radius_m: float, frame: DepthFrame) -> Floats:
    angles = np.linspace(0, 2 * np.pi, 33)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    return centre_m + radius_m * circle @ frame.odom_from_optical[:, :2].T


def _draw_lines(picture: Picture, lines_px: Floats, colour: Colour, width_px: int) -> None:
    lines = list(lines_px.astype(np.int32))
    cv2.polylines(picture, lines, False, _BLACK, width_px + 2, cv2.LINE_AA)  # To show on any shade.
    cv2.polylines(picture, lines, False, colour, width_px, cv2.LINE_AA)


def _draw_caption(picture: Picture, text: str) -> None:
    rows = textwrap.wrap(text, _CAPTION_COLUMNS)
    picture[: len(rows) * _CAPTION_ROW_PX] //= 3
    for number, row in enumerate(rows, 1):
        origin_px = 6, number * _CAPTION_ROW_PX - 6
        cv2.putText(picture, row, origin_px, cv2.FONT_HERSHEY_SIMPLEX, 0.45, _WHITE, 1, cv2.LINE_AA)
