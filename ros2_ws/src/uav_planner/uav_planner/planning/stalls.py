"""Places where the filter has kept the vehicle standing, which plans must then keep away from."""

import math
from collections import deque

import numpy as np

from uav_planner.core.arrays import Floats
from uav_planner.core.config import Config
from uav_planner.core.messages import FilterStatus, Limit, LocalMap, VehicleState
from uav_planner.core.units import to_ns
from uav_planner.planning.approach import MOVING_M_S
from uav_planner.planning.field import Patch, blind_spots

STALL_NS = to_ns(0.8)
MAX_STALLS = 32
DEAD_END_NS = to_ns(6.0)
DEAD_END_AHEAD_M = 0.45
SAME_STALL_M = 0.3

_HOLDING_LIMITS = (Limit.UNSEEN_SPACE, Limit.OBSTACLE, Limit.NO_SOLUTION, Limit.TOO_STEEP)


class Stalls:
    """For one task."""

    def __init__(self, config: Config, now_ns: int) -> None:
        self._config = config
        self._moving_ns, self._stalled_at_m = now_ns, np.full(3, np.inf)
        self._blocked_at_m: deque[Floats] = deque(maxlen=MAX_STALLS)
        self._dead_ends_m: dict[int, Floats] = {}  # By the time when each is forgotten.

    def note(self, now_ns: int, state: VehicleState, status: FilterStatus | None) -> bool:
        """Whether the vehicle has just been found to be stalled."""
        if status is None:
            return False
        if status.limit not in _HOLDING_LIMITS or math.hypot(*state.reference_velocity_m_s) > MOVING_M_S / 2:
            self._moving_ns = now_ns
        if now_ns - self._moving_ns < STALL_NS:
            return False
        self._moving_ns = now_ns
        position_m = state.reference_position_m
        last_lesson_failed = math.dist(position_m, self._stalled_at_m) < SAME_STALL_M
        if last_lesson_failed:
            facing = np.array([math.cos(state.reference_yaw_rad), math.sin(state.reference_yaw_rad), 0.0])
            self.note_dead_end(now_ns, position_m + DEAD_END_AHEAD_M * facing)
        self._stalled_at_m = position_m
        if np.isfinite(status.blocked_at_m).all():
            self._blocked_at_m.append(status.blocked_at_m)
        return True

    def note_dead_end(self, now_ns: int, point_m: Floats) -> None:
        """Keep paths away from a point for a while."""
        self._dead_ends_m[now_ns + DEAD_END_NS] = point_m

    def blind_spots(self, now_ns: int, grid: LocalMap, state: VehicleState) -> Patch:
        self._dead_ends_m = {until: at for until, at in self._dead_ends_m.items() if until > now_ns}
        dead_ends_m = list(self._dead_ends_m.values())
        return blind_spots(grid, self._config, state.reference_position_m, self._blocked_at_m, dead_ends_m)
