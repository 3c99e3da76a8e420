"""The camera's driver: its frame rate, its latency, its stamps and its faults."""

from collections import deque
from collections.abc import Set

import numpy as np

from uav_planner.core.arrays import Singles2
from uav_planner.core.config import Config
from uav_planner.core.messages import DepthImage
from uav_planner.core.units import to_ns, to_s
from uav_planner.sim.depth_camera import DepthCamera
from uav_planner.sim.faults import FaultKind
from uav_planner.sim.vehicle import SimulatedVehicle
from uav_planner.sim.world import World

EXTRA_DELAY_NS = to_ns(0.15)


class DepthFeed:
    """Times are since the start of the flight, except the two clocks that stamp an image."""

    def __init__(self, config: Config, world: World) -> None:
        self._camera = DepthCamera(config, world)
        self._period_ns = to_ns(1 / config.sim.camera.rate_hz)
        self._latency_ns = to_ns(config.sim.camera.latency_s)
        self._stamp_error_ns = to_ns(config.sim.camera.stamp_error_s)
        self._next_capture_ns = 0
        self._last: tuple[int, Singles2] | None = None  # Its wall-clock stamp, and its pixels.
        self._on_the_way: deque[tuple[int, int, Singles2]] = deque()  # The same, after when it is due.

    def capture(
        self, flight_ns: int, wall_ns: int, vehicle: SimulatedVehicle, faults: Set[FaultKind]
    ) -> None:
        """Take a frame, if one is due."""
        if flight_ns < self._next_capture_ns:
            return
        self._next_capture_ns = (flight_ns // self._period_ns + 1) * self._period_ns
        if FaultKind.DEPTH_LOSS in faults:
            return
        wall_ns += self._stamp_error_ns
        if FaultKind.DEPTH_BLIND in faults:
            lens = self._camera.intrinsics
            self._last = wall_ns, np.full((lens.height, lens.width), np.nan, np.float32)
        elif FaultKind.DEPTH_FROZEN not in faults or self._last is None:
            depth_m = self._camera.capture(vehicle.position_m, vehicle.orientation_wxyz, to_s(flight_ns))
            self._last = wall_ns, depth_m
        delay_ns = self._latency_ns + (EXTRA_DELAY_NS if FaultKind.DEPTH_DELAY in faults else 0)
        self._on_the_way.append((flight_ns + delay_ns, *self._last))

    def arrivals(self, flight_ns: int, wall_offset_ns: int) -> list[object]:
        """Images that have come through. Like the ROS edge, this knows only the present clock offset."""
        messages: list[object] = []
        while self._on_the_way and self._on_the_way[0][0] <= flight_ns:
            _, stamp_ns, depth_m = self._on_the_way.popleft()
            image = DepthImage(
                source_stamp_ns=stamp_ns,
                stamp_ns=stamp_ns - wall_offset_ns,
                encoding="32FC1",
                width=depth_m.shape[1],
                height=depth_m.shape[0],
                row_bytes=depth_m.strides[0],
                big_endian=False,
                data=depth_m.reshape(-1).view(np.uint8),
            )
            messages += [self._camera.intrinsics, image]
        return messages
