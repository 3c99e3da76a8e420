"""Where the vehicle can fly in a scene, divided into a part to train in and a part that is held out."""

from typing import NamedTuple

import numpy as np

from uav_planner.core.arrays import Floats
from uav_planner.core.errors import InputError
from uav_planner.learn.site_cells import CELL_M, distances_m
from uav_planner.learn.site_floor import Grounded, Mask, largest

HELD_OUT_SHARES = (0.3, 0.4, 0.5)  # Of the free space: the first that leaves both parts room.
AMPLE_PART_M = 4.0  # Long enough for a sketch's path in any direction.
SHORTEST_TRIP_M, LONGEST_TRIP_M = 2.5, 30.0
TRIP_HEIGHTS_M = (0.5, 2.2)  # Over the ground. Lower than any ceiling, so no trip is on a roof.
FENCE_HEIGHTS_M = (2.5, 4.0)
END_ROOM_M = 0.35  # More than a fit, at a trip's ends: the stack takes the space round its start as clear.

_ENDS, _PATCHES = 1000, 16
_PATCH_INSIDE_SHARE = 0.85


class Part(NamedTuple):
    """A box is its lowest corner and its highest."""

    fence_m: Floats
    ends_m: Floats  # Starts and goals. Free space within the fence joins any two.
    patches_m: Floats  # Boxes in the fence that leave out the space beyond the walls.
    volume_m3: float

    def trip(self, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """A start and a goal, more often far apart than near."""
        while True:
            start_m = rng.choice(self.ends_m)
            lengths_m = np.linalg.norm((self.ends_m - start_m)[:, :2], axis=1)
            odds = lengths_m**3 * (lengths_m >= SHORTEST_TRIP_M) * (lengths_m <= LONGEST_TRIP_M)
            if odds.any():
                return start_m, rng.choice(self.ends_m, p=odds / odds.sum())


class _Space(NamedTuple):
    """Cells by x, y and height over the ground."""

    scene: Grounded
    free: Mask
    roomy: Mask
    elsewhere: Mask  # Columns that were not scanned, or whose free space is cut off from the rest.


def divide(scene: Grounded, fit_m: float) -> tuple[Part, Part]:
    """The training part and the held-out part, cut across the free space's length."""
    space = _free_space(scene, fit_m)
    cells = np.argwhere(space.free)
    for share in HELD_OUT_SHARES if len(cells) else ():
        axis = cells[:, :2].std(axis=0).argmax()
        for end in (1, -1):
            along, place = end * cells[:, axis], end * np.indices(space.elsewhere.shape)[axis]
            cut = np.quantile(along, 1 - share)
            if (along.max() - cut) * CELL_M < AMPLE_PART_M and share != HELD_OUT_SHARES[-1]:
                continue
            if (training := _part(space, place < cut - 0.5)) and (
                held_out := _part(space, place > cut + 0.5)
            ):
                return training, held_out
    length_m, width_m, height_m = scene.size_m
    raise InputError(
        f"too small or too cramped to train in: it is {length_m:.1f} x {width_m:.1f} x {height_m:.1f} m, "
        f"and each half needs room for a flight of {SHORTEST_TRIP_M:g} m whose ends have "
        f"{fit_m + END_ROOM_M:.2f} m clear all round. Is it in metres, with z up?"
    )


def _free_space(scene: Grounded, fit_m: float) -> _Space:
    heights_m = np.arange(*TRIP_HEIGHTS_M, CELL_M)
    clearance_m = np.zeros((*scene.scanned.shape, len(heights_m)), np.float32)
    columns = np.argwhere(scene.scanned)
    for level, height_m in enumerate(heights_m):
        centres_m = _centres_m(scene, np.insert(columns, 2, level, axis=1))
        clearance_m[scene.scanned, level] = np.minimum(distances_m(scene.world, centres_m), height_m)
    fits = clearance_m >= fit_m
    # Only space near the ground counts, so that the top of a low scene is never taken for its inside. Under a
    # roof it counts three times, so that a room wins over the strip of ground scanned round it.
    free = largest(fits, (heights_m < fit_m + 0.5) * (1 + 2 * scene.roofed[..., None]))
    elsewhere = ~scene.scanned | (fits.any(axis=2) & ~free.any(axis=2))
    return _Space(scene, free, clearance_m >= fit_m + END_ROOM_M, elsewhere)


def _centres_m(scene: Grounded, cells: np.ndarray) -> Floats:
    heights_m = scene.ground_m[cells[:, 0], cells[:, 1]] + TRIP_HEIGHTS_M[0] + cells[:, 2] * CELL_M
    return np.column_stack([scene.corner_m + (cells[:, :2] + 0.5) * CELL_M, heights_m])


def _part(space: _Space, columns: Mask) -> Part | None:
    """The largest connected space in these columns, if there is room in it for a trip."""
    free = largest(space.free & columns[..., None])
    if not free.any():
        return None
    cells = np.argwhere(free)[:, :2]
    low, high = cells.min(axis=0), cells.max(axis=0) + 1
    ends = np.random.default_rng(0).permutation(np.argwhere(free & space.roomy))
    ends = ends[((ends[:, :2] > low) & (ends[:, :2] < high - 1)).all(axis=1)][:_ENDS]  # Off the fence.
    ends_m = _centres_m(space.scene, ends)
    lengths_m = np.linalg.norm(ends_m[:, None, :2] - ends_m[:, :2], axis=2)
    if not ((lengths_m >= SHORTEST_TRIP_M) & (lengths_m <= LONGEST_TRIP_M)).any():
        return None
    patches_m = [_box_m(space.scene, *_patch(space.elsewhere, end[:2], low, high)) for end in ends[:_PATCHES]]
    return Part(_box_m(space.scene, low, high), ends_m, np.array(patches_m), float(free.sum() * CELL_M**3))


def _patch(elsewhere: Mask, column: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Grow a rectangle from a column, a side at a time, for as long as each new strip is mostly inside."""
    corners, grew = np.array([column, column + 1]), True
    while grew:
        grew = False
        for side, axis in np.ndindex(2, 2):
            strip = corners.copy()
            strip[:, axis] = corners[side, axis] + np.array([side - 1, side])
            (x0, y0), (x1, y1) = strip
            in_fence = (strip[0] >= low).all() and (strip[1] <= high).all()
            if in_fence and elsewhere[x0:x1, y0:y1].mean() <= 1 - _PATCH_INSIDE_SHARE:
                corners[side, axis], grew = strip[side, axis], True
    return corners


def _box_m(scene: Grounded, low: np.ndarray, high: np.ndarray) -> Floats:
    ground_m = scene.ground_m[low[0] : high[0], low[1] : high[1]]
    top_m = ground_m.max() + np.clip(scene.size_m[2] - scene.ground_m.max(), *FENCE_HEIGHTS_M)
    return np.column_stack([scene.corner_m + np.array([low, high]) * CELL_M, (ground_m.min(), top_m)])
