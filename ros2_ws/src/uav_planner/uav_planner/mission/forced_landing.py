"""At the battery's reserve: fly to a column that has been seen to be free, and land through it."""

import math

import numpy as np

from uav_planner.core.config import Config
from uav_planner.core.messages import Action, LandingSpot, Phase, Request, Task, TaskStatus, VehicleState
from uav_planner.core.units import to_ns

SPOT_WAIT_NS = to_ns(1.0)  # With no spot by then, it lands where it is.
SEARCH_NS = to_ns(20.0)
OVER_SPOT_M = 0.15
LOW_BATTERY = "the battery is at its reserve"


class ForcedLanding:
    """Acts once in a flight. A person who holds, lands or takes over has until the bridge's own limit."""

    def __init__(self, config: Config) -> None:
        self._reserve = config.px4.battery_reserve
        self._since_ns = self._rested_ns = 0
        self._done = False

    @property
    def is_under_way(self) -> bool:
        return self._since_ns > 0 and not self._done

    def overrule(self, state: VehicleState) -> None:
        self._done |= self._since_ns > 0 or state.battery_remaining <= self._reserve

    def request(
        self, now_ns: int, state: VehicleState, spot: LandingSpot | None, task: Task
    ) -> Request | None:
        """What to do now, if anything. A HOLD drops the operator's task, and is not for the bridge."""
        if state.phase is Phase.DISARMED:
            self._since_ns, self._done = 0, False
        elif state.phase is Phase.PILOT:
            self.overrule(state)
        if self._done or state.phase is not Phase.FLYING:
            return None
        if not self._since_ns:
            if not state.battery_remaining <= self._reserve:
                return None
            self._since_ns = self._rested_ns = now_ns
            return Request(now_ns, Action.HOLD, np.zeros(3))
        in_time = now_ns - self._since_ns < SEARCH_NS
        if task.status is TaskStatus.ACTIVE and in_time:
            self._rested_ns = now_ns
            return None
        if spot is None or spot.epoch != state.epoch or spot.stamp_ns <= self._rested_ns:
            if now_ns - self._rested_ns < SPOT_WAIT_NS and in_time:
                return None
        elif in_time and math.dist(spot.position_m, state.reference_position_m) > OVER_SPOT_M:
            return Request(now_ns, Action.GO_TO, spot.position_m)
        self._done = True
        return Request(now_ns, Action.LAND, np.zeros(3))
