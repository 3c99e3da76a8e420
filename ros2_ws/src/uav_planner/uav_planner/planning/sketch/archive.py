"""The depth frames that a stroke may have been drawn on."""

import bisect
import math
from collections import deque
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from uav_planner.core.errors import InputError
from uav_planner.core.messages import DepthFrame
from uav_planner.core.units import to_ns

MATCH_NS = to_ns(0.05)
RECENT_FRAMES = 150
MAX_POSES = 18_000  # Ten minutes at 30 Hz.
MAX_KEY_FRAMES = 1000  # 29 MB: ten minutes of hover, or over a minute at 2 m/s.
KEY_PERIOD_NS, KEY_APART_M, KEY_TURN_RAD = to_ns(1.0), 0.15, math.radians(4)


class Recalled(NamedTuple):
    drawn_on: DepthFrame  # For its stamp, pose and lens.
    depth: DepthFrame  # The same frame, or for an old one a neighbour that shows the same.


class FrameArchive:
    """Keeps the last seconds whole. Of older frames it keeps every pose, but only the images that differ."""

    def __init__(self) -> None:
        self._recent: deque[DepthFrame] = deque()
        self._older: deque[Recalled] = deque()
        self._key_frames = 0

    def add(self, frame: DepthFrame) -> None:
        if self._recent and self._recent[-1].epoch != frame.epoch:
            self._recent, self._older, self._key_frames = deque(), deque(), 0
        self._recent.append(frame)
        if len(self._recent) > RECENT_FRAMES:
            self._thin(self._recent.popleft())

    def recall(self, stamp_ns: int) -> Recalled:
        """The frame of that stamp; the newest for 0."""
        if not self._recent:
            raise InputError("there is no depth image to draw on")
        if stamp_ns == 0:
            return Recalled(self._recent[-1], self._recent[-1])
        frame = min(self._recent, key=lambda each: abs(each.stamp_ns - stamp_ns))
        found = [Recalled(frame, frame)]
        after = bisect.bisect(self._older, stamp_ns, key=lambda each: each.drawn_on.stamp_ns)
        found += [self._older[index] for index in (after - 1, after) if 0 <= index < len(self._older)]
        drawn_on, depth = min(found, key=lambda each: abs(each.drawn_on.stamp_ns - stamp_ns))
        if abs(drawn_on.stamp_ns - stamp_ns) > MATCH_NS:
            raise InputError("the image that the stroke was drawn on is unknown or too old: draw it again")
        return Recalled(drawn_on, replace(depth, depth_m=depth.depth_m.astype(np.float32, copy=False)))

    def _thin(self, frame: DepthFrame) -> None:
        if self._older and _shows_the_same(self._older[-1].depth, frame):
            key = self._older[-1].depth
        else:
            key = replace(frame, depth_m=frame.depth_m.astype(np.float16))
            self._key_frames += 1
        self._older.append(Recalled(replace(frame, depth_m=key.depth_m), key))
        while len(self._older) > MAX_POSES or self._key_frames > MAX_KEY_FRAMES:
            self._key_frames -= self._older.popleft().depth is not self._older[0].depth


def _shows_the_same(key: DepthFrame, frame: DepthFrame) -> bool:
    cos_turn = (np.vdot(key.odom_from_optical, frame.odom_from_optical) - 1) / 2
    return (
        frame.stamp_ns - key.stamp_ns < KEY_PERIOD_NS
        and frame.depth_m.shape == key.depth_m.shape
        and math.dist(key.camera_position_m, frame.camera_position_m) < KEY_APART_M
        and cos_turn > math.cos(KEY_TURN_RAD)
    )
