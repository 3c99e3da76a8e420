"""Small near patches in a blank part of the picture, which stereo invents and drops again."""

from collections import deque

import numpy as np

from uav_planner.core.arrays import Ints1, Singles2
from uav_planner.core.camera import cell_points_m
from uav_planner.core.jit import kernel
from uav_planner.core.messages import DepthFrame
from uav_planner.core.units import to_ns

# A patch is believed if one was in the same voxel between these two times ago.
PROOF_NS, MEMORY_NS = to_ns(0.3), to_ns(0.7)

_MAX_SIDE_CELLS = 12  # About 8 degrees. A cable or a branch is longer.
_LIKE_DEPTH = 0.25
_VOXEL_HASH = np.array([1 << 42, 1 << 21, 1])


class FalsePatches:
    def __init__(self, voxel_m: float, range_m: float) -> None:
        self._voxel_m, self._range_m = voxel_m, range_m
        self._seen: deque[tuple[int, np.ndarray]] = deque()  # A frame's stamp, and its patches' voxels.

    def unproven(self, frame: DepthFrame) -> Ints1:
        """The flat indices of the cells of patches that have yet to stay in one place."""
        while self._seen and frame.stamp_ns - self._seen[0][0] > MEMORY_NS:
            self._seen.popleft()
        cells = _floating_cells(frame.depth_m, self._range_m)
        if not cells.size:
            return cells
        voxels = np.floor(cell_points_m(frame, cells) / self._voxel_m).astype(np.int64) @ _VOXEL_HASH
        earlier = [each for stamp_ns, each in self._seen if frame.stamp_ns - stamp_ns >= PROOF_NS]
        self._seen.append((frame.stamp_ns, voxels))
        return cells[~np.isin(voxels, np.concatenate(earlier))] if earlier else cells


@kernel
def _floating_cells(depth_m: Singles2, range_m: float) -> Ints1:
    """The cells of each small surface that has NaN along at least a third of its outline."""
    rows, columns = depth_m.shape
    visited = np.zeros((rows, columns), np.bool_)
    found, kept = np.empty(depth_m.size, np.int64), 0
    for seed in range(depth_m.size):
        v, u = divmod(seed, columns)
        if visited[v, u] or not 0 < abs(depth_m[v, u]) <= range_m:
            continue
        visited[v, u], found[kept] = True, seed
        top, bottom, left, right, blank, outline = v, v, u, u, 0, 0
        head, end = kept, kept + 1
        while head < end:
            v, u = divmod(found[head], columns)
            head, depth = head + 1, abs(depth_m[v, u])
            top, bottom, left, right = min(top, v), max(bottom, v), min(left, u), max(right, u)
            for row in range(max(v - 1, 0), min(v + 2, rows)):
                for column in range(max(u - 1, 0), min(u + 2, columns)):
                    beside = abs(depth_m[row, column])
                    if not abs(beside - depth) <= _LIKE_DEPTH * depth:
                        blank, outline = blank + (not beside > 0), outline + 1
                    elif not visited[row, column]:
                        visited[row, column], found[end] = True, row * columns + column
                        end += 1
        if max(bottom - top, right - left) < _MAX_SIDE_CELLS and 3 * blank >= outline > 0:
            kept = end
    return found[:kept].copy()
