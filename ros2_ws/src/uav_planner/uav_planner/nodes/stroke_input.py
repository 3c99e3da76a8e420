"""Strokes as they come from ROS: read, checked, limited in rate, and tied to the frame they were drawn on."""

import struct
import time
from collections import deque
from collections.abc import Sequence

import numpy as np

from uav_planner.core.arrays import Floats
from uav_planner.core.config import Config
from uav_planner.core.errors import InputError
from uav_planner.core.messages import DepthFrame, Stroke
from uav_planner.core.strokes import check_stroke
from uav_planner.core.units import to_ns
from uav_planner.nodes.clock import wall_offset_ns
from uav_planner.nodes.image_stamps import ImageStamps
from uav_planner.nodes.ports import Inlet, Outlet
from uav_planner.nodes.process import SteadyNode
from uav_planner.nodes.topics import topic_for

MAX_STROKES_PER_S = 5  # Each costs the sketcher a plan, on the cores that also fly the vehicle.
NOTE_PERIOD_S = 0.1
FRAME_BACKLOG = 32

_CDR_HEADER = 4


def read_polygon(cdr: bytes) -> tuple[int, Floats]:
    """The stamp, and each point's x and y, of a serialised geometry_msgs/PolygonStamped.

    rclpy would make an object of every point, and a long stroke would then hold up a command to land.
    """
    order = "<" if cdr[1] & 1 else ">"
    sec, nanosec, frame_id_bytes = struct.unpack_from(order + "iII", cdr, _CDR_HEADER)
    count_at = _CDR_HEADER + 12 + frame_id_bytes + -frame_id_bytes % 4
    (count,) = struct.unpack_from(order + "I", cdr, count_at)
    points = np.frombuffer(cdr, order + "f4", 3 * count, count_at + 4).reshape(count, 3)
    return sec * 1_000_000_000 + nanosec, points[:, :2].astype(float)


def paired(u: Sequence[float], v: Sequence[float]) -> Floats:
    if len(u) != len(v):
        raise InputError(f"the stroke has {len(u):,} values of u and {len(v):,} of v")
    return np.column_stack([u, v])


class StrokeInput:
    def __init__(self, node: SteadyNode, config: Config) -> None:
        self._strokes = Outlet(node, topic_for(Stroke, config))
        self._frames = Inlet(node, topic_for(DepthFrame, config), FRAME_BACKLOG)
        self._stamps = ImageStamps()
        self._sent_ns: deque[int] = deque(maxlen=MAX_STROKES_PER_S)
        node.every(NOTE_PERIOD_S, self._note_frames)

    def send(self, image_stamp_ns: int, points_uv: Floats) -> int:
        """Pass a stroke to the sketcher and give its id, or raise InputError."""
        now_ns = time.monotonic_ns()
        if len(self._sent_ns) == MAX_STROKES_PER_S and now_ns - self._sent_ns[0] < to_ns(1.0):
            raise InputError(f"the limit is {MAX_STROKES_PER_S} strokes a second")
        check_stroke(points_uv)
        self._sent_ns.append(now_ns)
        self._note_frames()
        frame_stamp_ns = self._stamps.steady_ns(image_stamp_ns) if image_stamp_ns else 0
        self._strokes.publish(Stroke(now_ns, frame_stamp_ns, points_uv))
        return now_ns

    def _note_frames(self) -> None:
        stamps_ns = [frame.stamp_ns for frame in self._frames.take()]
        self._stamps.note(time.monotonic_ns(), wall_offset_ns(), stamps_ns)
