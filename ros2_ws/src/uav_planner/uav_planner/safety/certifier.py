"""Stops that are verified to stay in free space and inside the geofence."""

import math

import numpy as np

from uav_planner.core.arrays import Floats, Floats1, Floats2
from uav_planner.core.config import Config
from uav_planner.core.jit import kernel
from uav_planner.core.messages import LocalMap
from uav_planner.core.trajectory import Reference
from uav_planner.safety.free_space import polytope
from uav_planner.safety.stopping_qp import HOLD_S, RAMP_S, Knots, StoppingQp, knot_times

REGION_SLACK_M = 0.35  # How far the polytope reaches round the preferred stop.
OVERSPEED_M_S = 0.12  # Guidance keeps to the speed limit. This catches a solver that has not.
MIN_GAIN_M = 0.02


@kernel
def _region(
    position_m: Floats1,
    velocity_m_s: Floats1,
    wanted_m_s2: Floats1,
    stop_s: float,
    fence_m: Floats2,
    margin_m: float,
) -> Floats2:
    """Rows: the seed, from the vehicle to its preferred stop, and the corners of a box around that."""
    rows = np.empty((3, 3))
    for axis in range(3):
        here = position_m[axis]
        seed = (velocity_m_s[axis] + 2 * RAMP_S * wanted_m_s2[axis]) * (stop_s + 2 * RAMP_S) / 2
        rows[0, axis] = seed
        # A vehicle that is already beyond the fence's margin may go no further out.
        rows[1, axis] = max(here + min(seed, 0.0) - REGION_SLACK_M, min(fence_m[0, axis] + margin_m, here))
        rows[2, axis] = min(here + max(seed, 0.0) + REGION_SLACK_M, max(fence_m[1, axis] - margin_m, here))
    return rows


class Certifier:
    def __init__(self, config: Config) -> None:
        self._radius_m, self._safety = config.vehicle.radius_m, config.safety
        self._braking_m_s2, self._limit_m_s = config.limits.braking_m_s2, config.limits.speed_m_s
        self._fence_m = np.array([config.geofence.min_m, config.geofence.max_m])
        self._qp = StoppingQp(self._braking_m_s2)
        self._verified: tuple[Floats, Floats] | None = None  # The last stop's polytope, and its origin.

    def stop(self, start: Reference, wanted_m_s2: Floats, stray_m: float, grid: LocalMap) -> Knots | None:
        """A stop on this map that begins as near to the wanted acceleration as is safe."""
        speed_m_s = math.hypot(*start.velocity_m_s.tolist())
        margin_m = self._safety.margin_m + self._safety.margin_per_speed_s * speed_m_s + stray_m
        if not math.isfinite(sum(wanted_m_s2.tolist()) + margin_m):
            return None
        times_s = knot_times(start.velocity_m_s, start.acceleration_m_s2, wanted_m_s2, self._braking_m_s2)
        region = _region(
            start.position_m, start.velocity_m_s, wanted_m_s2, times_s[-1], self._fence_m, margin_m
        )
        region /= grid.voxel_m
        region[1:] -= grid.origin_voxel
        origin = start.position_m / grid.voxel_m - grid.origin_voxel
        planes = polytope(
            grid.cells, origin, region[0], region[1], region[2], (self._radius_m + margin_m) / grid.voxel_m
        )
        if not len(planes):
            return None
        planes[:, 3] *= grid.voxel_m
        knots = self._solve(start, times_s, wanted_m_s2, planes)
        fastest_m_s = max(self._limit_m_s + OVERSPEED_M_S, speed_m_s)
        if knots is None or (knots.velocity_m_s @ start.velocity_m_s).max() > fastest_m_s * speed_m_s:
            return None
        self._verified = planes, start.position_m
        return knots

    def shorter_stop(self, start: Reference, end_m: Floats) -> Knots | None:
        """Full braking inside the last stop's polytope, if that ends sooner than `end_m`.

        The last stop may begin by speeding up, and what the new map shows may lie along it.
        """
        coasting_m_s = start.velocity_m_s + RAMP_S / 2 * start.acceleration_m_s2
        if self._verified is None or not coasting_m_s.any():
            return None
        planes, origin_m = self._verified[0].copy(), self._verified[1]
        planes[:, 3] -= planes[:, :3] @ (start.position_m - origin_m)
        wanted_m_s2 = -coasting_m_s * min(
            1 / (RAMP_S + HOLD_S), self._braking_m_s2 / math.hypot(*coasting_m_s)
        )
        times_s = knot_times(start.velocity_m_s, start.acceleration_m_s2, wanted_m_s2, self._braking_m_s2)
        knots = self._solve(start, times_s, wanted_m_s2, planes)
        left_m = math.dist(end_m, start.position_m)
        return (
            knots
            if knots and math.dist(knots.position_m[-1], start.position_m) < left_m - MIN_GAIN_M
            else None
        )

    def _solve(self, start: Reference, times_s: Floats, wanted_m_s2: Floats, planes: Floats) -> Knots | None:
        knots = self._qp.solve(times_s, start.velocity_m_s, start.acceleration_m_s2, wanted_m_s2, planes)
        return knots and knots._replace(position_m=start.position_m + knots.position_m)
