"""The time between setpoints, as the simulated PX4 receives them."""

from array import array

import numpy as np

from uav_planner.core import px4_messages as px4
from uav_planner.core.config import Config
from uav_planner.core.messages import Phase, VehicleState
from uav_planner.nodes.ports import Inlet
from uav_planner.nodes.process import SteadyNode
from uav_planner.nodes.topics import topic_for
from uav_planner.runtime.mailbox import QUEUE_LIMIT

_STREAMING = (Phase.TAKING_OFF, Phase.FLYING, Phase.LANDING)


class SetpointGaps:
    """By DDS's own times of arrival, which the simulator's load does not blur."""

    def __init__(self, node: SteadyNode, config: Config) -> None:
        self.gaps_ms = array("d")
        self._setpoints = Inlet(node, topic_for(px4.TrajectorySetpoint, config), QUEUE_LIMIT)
        self._last_ns: int | None = None

    def update(self, state: VehicleState | None) -> None:
        for _, info in self._setpoints.take_undecoded():
            if self._last_ns is not None:
                self.gaps_ms.append((info["received_timestamp"] - self._last_ns) / 1e6)
            self._last_ns = info["received_timestamp"]
        if state is None or state.phase not in _STREAMING:  # Silence is right while another flies.
            self._last_ns = None

    def figures(self) -> dict[str, float | None]:
        gaps_ms = np.array(self.gaps_ms)
        return {
            "setpoint_rate_hz": float(1e3 / gaps_ms.mean()) if gaps_ms.size else None,
            "setpoint_gap_p99_ms": float(np.percentile(gaps_ms, 99)) if gaps_ms.size else None,
            "setpoint_gap_max_ms": float(gaps_ms.max()) if gaps_ms.size else None,
        }
