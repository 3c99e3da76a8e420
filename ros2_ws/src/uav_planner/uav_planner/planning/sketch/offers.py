"""A sketch's candidates: splines eased off obstacles, and cut where they stop being clear or true."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from uav_planner.core.arrays import Floats
from uav_planner.core.config import Config
from uav_planner.core.messages import Candidates, LocalMap, VehicleState
from uav_planner.core.polyline import lengths_m, resample
from uav_planner.core.spline import spline_basis
from uav_planner.planning.assess import clear_points
from uav_planner.planning.field import Field, clearances_m
from uav_planner.planning.refine import ease
from uav_planner.planning.rounds import Assessor, evenly_spaced
from uav_planner.planning.route import SQUEEZE_M
from uav_planner.planning.sketch.diffpath import CONTROL_POINTS
from uav_planner.planning.sketch.fidelity import faithful_points
from uav_planner.planning.window import CANDIDATES

POINTS = 32
COMFORTS_M = np.linspace(0.05, 0.3, CANDIDATES)
STAND_OFF_POINTS = 2  # A path that is cut ends this much sooner, which leaves room to turn away.
NEARLY_WHOLE_POINTS = 3
MAX_SQUASH_M = 0.4
SHORTEST_M = 1e-3  # A path of nothing still needs a direction.

BLOCKED = "an obstacle is in the way, or space that the camera cannot see"
FENCED = "the stroke leaves the geofence"
UNTRUE = "the only clear way on is not the one that was drawn"

BASIS = spline_basis(CONTROL_POINTS, POINTS)


class OfferMaker:
    def __init__(self, config: Config) -> None:
        self._assessor, self._slope = Assessor(config), config.limits.climb_slope
        self._steps = config.planner.refinement_steps

    def make(
        self,
        field: Field,
        grid: LocalMap,
        state: VehicleState,
        splines_m: Floats,
        revision_m: Floats,
        *,
        pinned_points: int,
        meant: Callable[[Floats], Floats],
        max_stray_m: float,
        rng: np.random.Generator,
    ) -> Candidates:
        """`meant` gives, for evenly spaced paths, where the operator meant each point to be.

        The clear candidates are those that get furthest. If that is not to the end, the reason says why.
        """
        eased_m, pinned = splines_m.copy(), (np.arange(CONTROL_POINTS) < pinned_points).astype(np.uint8)
        length_m = max(float(lengths_m(splines_m[0])), 0.5)
        ease(field, BASIS, eased_m, splines_m, pinned, length_m, COMFORTS_M, self._slope, self._steps)
        paths_m = evenly_spaced(BASIS.value @ eased_m, POINTS)
        meant_m, clearance_m = meant(paths_m), clearances_m(field, paths_m)
        faithful = faithful_points(field, paths_m, meant_m, max_stray_m)
        clear = clear_points(paths_m, clearance_m, field.fit_m, self._slope)
        if np.minimum(clear, faithful).max() < POINTS:
            clear = clear_points(paths_m, clearance_m, field.fit_m - SQUEEZE_M, self._slope)
        usable = np.minimum(np.where(clear < POINTS, clear - STAND_OFF_POINTS, POINTS), faithful).clip(min=1)
        best = int(usable.argmax())
        # Easing can also shorten a path, by squashing its end against a wall or the fence.
        lost_m = lengths_m(splines_m[best]) - lengths_m(eased_m[best])
        reason = ""
        if usable[best] < POINTS or lost_m > MAX_SQUASH_M:
            reason = (
                UNTRUE if faithful[best] < clear[best] else _what_stops(field, BASIS.value @ splines_m[best])
            )

        kept = np.arange(POINTS) < usable[:, None]
        deviation_m = (np.linalg.norm(paths_m - meant_m, axis=2) * kept).sum(axis=1) / usable
        for n in np.flatnonzero(usable < POINTS):
            paths_m[n] = _cut(paths_m[n], usable[n])
        candidates = self._assessor.whole_round(field, grid, state, paths_m, BASIS.value @ revision_m, rng)
        furthest = usable >= usable[best] - (NEARLY_WHOLE_POINTS if usable[best] < POINTS else 0)
        return replace(candidates, clear=furthest.astype(np.uint8), reason=reason, deviation_m=deviation_m)


def _cut(path_m: Floats, points: int) -> Floats:
    if points > 1:
        return resample(path_m[:points], POINTS)
    step_m = path_m[1] - path_m[0]
    return np.linspace(
        path_m[0], path_m[0] + step_m * SHORTEST_M / max(np.linalg.norm(step_m), SHORTEST_M), POINTS
    )


def _what_stops(field: Field, wanted_m: Floats) -> str:
    first_m = wanted_m[(clearances_m(field, wanted_m) < field.fit_m - SQUEEZE_M).argmax()]
    return FENCED if ((first_m < field.fence_m[0]) | (first_m > field.fence_m[1])).any() else BLOCKED
