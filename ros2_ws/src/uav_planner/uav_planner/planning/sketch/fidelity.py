"""Whether a path is true to a stroke."""

import math

import numpy as np

from uav_planner.core.arrays import Floats1, Floats3, Ints1
from uav_planner.core.jit import kernel
from uav_planner.planning.field import Field, clearance_at

CLOSE_M = 0.35  # A path that goes wrong is good up to where it was last this close.
SIDE_SLACK_M = 0.12  # A stroke this little past an obstacle's middle has not chosen the far side.
SIDE_SHARE = 0.8  # Of a path. A stroke may end behind what it went round, so its end shows no side.

_SOLID_VOXELS = 1.2  # Nearer than this to an occupied voxel's centre, a line has met the obstacle.
_WIDEST_M = 3.0


@kernel
def _passes_on_the_other_side(field: Field, point_m: Floats1, meant_m: Floats1) -> bool:
    """Whether an obstacle's middle lies between a path's point and the stroke's."""
    dx, dy, dz = meant_m[0] - point_m[0], meant_m[1] - point_m[1], meant_m[2] - point_m[2]
    apart_m, entered_m, at_m = math.sqrt(dx * dx + dy * dy + dz * dz), -1.0, 0.0
    while at_m < (apart_m if entered_m < 0 else _WIDEST_M):
        share = at_m / apart_m
        clearance_m = clearance_at(
            field, point_m[0] + share * dx, point_m[1] + share * dy, point_m[2] + share * dz
        )[0]
        is_solid = clearance_m < _SOLID_VOXELS * field.voxel_m
        if is_solid and entered_m < 0:
            entered_m = at_m
        elif entered_m >= 0 and not is_solid:
            return apart_m > (entered_m + at_m) / 2 + SIDE_SLACK_M
        at_m += field.voxel_m
    return False


@kernel
def faithful_points(field: Field, paths_m: Floats3, meant_m: Floats3, max_stray_m: float) -> Ints1:
    """How many of each path's first points keep near, and on the same side of things as, those meant."""
    count, points, _ = paths_m.shape
    faithful = np.full(count, points, np.int64)
    for n in range(count):
        close = 1
        for i in range(1, points):
            point_m, wanted_m = paths_m[n, i], meant_m[n, i]
            apart_m = math.sqrt(
                (point_m[0] - wanted_m[0]) ** 2
                + (point_m[1] - wanted_m[1]) ** 2
                + (point_m[2] - wanted_m[2]) ** 2
            )
            if apart_m <= CLOSE_M:
                close = i + 1
            elif apart_m > max_stray_m or (
                i < SIDE_SHARE * points and _passes_on_the_other_side(field, point_m, wanted_m)
            ):
                faithful[n] = close
                break
    return faithful
