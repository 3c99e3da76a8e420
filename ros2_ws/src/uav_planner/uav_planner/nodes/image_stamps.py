"""From a depth image's header stamp back to its frame's steady time, whatever the wall clock did since."""

from collections import deque
from collections.abc import Iterable

import numpy as np

from uav_planner.core.units import to_ns

REMEMBERED_FRAMES = 1 << 15  # 18 minutes at 30 Hz. An older stamp is converted like the oldest of them.
IN_PIPELINE_NS = to_ns(1.0)  # No frame takes longer from the conversion of its stamp to here.
STEP_NS = to_ns(0.001)  # Two readings of the offset that are closer than this show no step.


class ImageStamps:
    """The wall clock's offset as each frame had it. The present one is wrong for frames before a step."""

    def __init__(self) -> None:
        self._offsets_ns: dict[int, int] = {}  # Each recent offset, and when it last held.
        self._frames: deque[tuple[int, int]] = deque(maxlen=REMEMBERED_FRAMES)  # Header stamp and offset.

    def note(self, now_ns: int, offset_ns: int, frame_stamps_ns: Iterable[int]) -> None:
        """Just after a step, a frame may have been converted on either side of it, so both are kept."""
        self._offsets_ns = {
            earlier_ns: held_ns
            for earlier_ns, held_ns in self._offsets_ns.items()
            if now_ns - held_ns < IN_PIPELINE_NS and abs(earlier_ns - offset_ns) > STEP_NS
        } | {offset_ns: now_ns}
        self._frames.extend((stamp + each, each) for stamp in frame_stamps_ns for each in self._offsets_ns)

    def steady_ns(self, wall_ns: int) -> int:
        """After a step back the stamps of two stretches interleave; the nearest one tells them apart."""
        if not self._frames:
            return wall_ns - next(reversed(self._offsets_ns))
        newest_first = np.array(self._frames)[::-1]
        return wall_ns - int(newest_first[np.abs(newest_first[:, 0] - wall_ns).argmin(), 1])
