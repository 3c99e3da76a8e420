"""Watches the true vehicle: where it went, whether it is at rest, and what it touched."""

import math
from array import array

import numpy as np

from uav_planner.core.arrays import Floats
from uav_planner.core.frames import yaw_of
from uav_planner.logs.track import Track
from uav_planner.sim.vehicle import SimulatedVehicle
from uav_planner.sim.world import World

TRACK_RATE_HZ = 50
SOFT_TOUCHDOWN_M_S = 1.0
AT_REST_M_S = 0.2
AT_REST_IN_WIND_M_S = 0.5  # Gusts never let a hover be still.


class Judge:
    def __init__(self, world: World, vehicle: SimulatedVehicle, radius_m: float) -> None:
        self._world = world
        self._vehicle = vehicle
        self._radius_m = radius_m
        self._samples = array("d")  # Rows of time, position, velocity, yaw and clearance.
        self.at_rest = True
        self.has_flown = False
        self.collision = ""  # What was touched first.
        self.min_clearance_m = math.inf

    @property
    def position_m(self) -> Floats:
        return self._vehicle.position_m

    @property
    def yaw_rad(self) -> float:
        return yaw_of(self._vehicle.orientation_wxyz)

    def distance_to_m(self, point_m: Floats) -> float:
        return math.dist(self.position_m, point_m)

    def observe(self, time_s: float, *, may_touch_ground: bool, windy: bool) -> None:
        vehicle = self._vehicle
        position_m, velocity_m_s = vehicle.position_m.tolist(), vehicle.velocity_m_s.tolist()
        clearance_m = self._world.distance_m(vehicle.position_m, time_s)
        self._samples.extend([time_s, *position_m, *velocity_m_s, self.yaw_rad, clearance_m])
        speed_m_s = math.hypot(*velocity_m_s)
        self.at_rest = speed_m_s <= (AT_REST_IN_WIND_M_S if windy else AT_REST_M_S)
        self.has_flown |= not vehicle.on_ground
        self.min_clearance_m = min(self.min_clearance_m, clearance_m)
        if self.collision:
            return
        if clearance_m <= self._radius_m:
            touched = f"an obstacle at {speed_m_s:.1f} m/s"
        elif vehicle.touchdown_speed_m_s >= SOFT_TOUCHDOWN_M_S:
            touched = f"the ground at {vehicle.touchdown_speed_m_s:.1f} m/s"
        elif position_m[2] <= self._radius_m and not may_touch_ground:
            touched = "the ground in flight"
        else:
            return
        self.collision = "touched {}, at ({:.2f}, {:.2f}, {:.2f})".format(touched, *position_m)

    def track(self) -> Track:
        """The flight so far on an even grid from t = 0, however unevenly it was observed."""
        samples = np.array(self._samples).reshape(-1, 9)
        samples[:, 7] = np.unwrap(samples[:, 7])
        time_s = np.arange(math.floor(samples[-1, 0] * TRACK_RATE_HZ + 1e-6) + 1) / TRACK_RATE_HZ
        even = np.column_stack([np.interp(time_s, samples[:, 0], column) for column in samples.T])
        yaw_rad = np.arctan2(np.sin(even[:, 7]), np.cos(even[:, 7]))
        return Track(time_s, even[:, 1:4].copy(), even[:, 4:7].copy(), yaw_rad, even[:, 8].copy())
