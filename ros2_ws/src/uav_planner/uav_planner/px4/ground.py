"""Whether the vehicle is on the ground, and the take-off point that the geofence is measured from."""

import math

from uav_planner.core.arrays import Floats
from uav_planner.core.config import Config
from uav_planner.core.frames import wrap_angle
from uav_planner.px4.odometry import Odometry
from uav_planner.px4.telemetry import Telemetry

LEFT_GROUND_M = 0.3
ORIGIN_WITHIN_M = 0.2  # Clear of the pose's noise, since each move of the origin clears the map.
AXES_WITHIN_RAD = math.radians(1.0)  # 0.35 m at the side of the default geofence.


class Ground:
    def __init__(self, config: Config, telemetry: Telemetry, odometry: Odometry) -> None:
        self._telemetry, self._odometry = telemetry, odometry
        self._from_takeoff = config.px4.origin == "takeoff"
        self._centred_epoch: int | None = None
        self._linked = self._ever_linked = False
        self._parked_m: Floats | None = None

    @property
    def standing(self) -> bool:
        """Without the land-detected topic, it is on the ground until it leaves where it was armed."""
        landed = self._telemetry.landed
        return not self._telemetry.armed or (self._parked_m is not None if landed is None else landed)

    @property
    def fence_known(self) -> bool:
        """Not after a start in the air, nor once continuity with the take-off is lost."""
        return not self._from_takeoff or self._centred_epoch == self._odometry.epoch

    def update(self, now_ns: int, *, may_move_origin: bool) -> None:
        odometry, linked = self._odometry, self._telemetry.status is not None
        if linked and not self._telemetry.armed:
            if self._ever_linked and not self._linked:
                odometry.begin_epoch(now_ns)  # PX4 may have rebooted, and its reset counter with it.
            if self._from_takeoff and may_move_origin and self._off_centre():
                odometry.centre_on_vehicle(now_ns)
                self._centred_epoch = odometry.epoch
            self._parked_m = odometry.pose.position_m
        elif (
            self._parked_m is not None and math.dist(self._parked_m, odometry.pose.position_m) > LEFT_GROUND_M
        ):
            self._parked_m = None
        self._linked, self._ever_linked = linked, linked or self._ever_linked

    def _off_centre(self) -> bool:
        odometry = self._odometry
        return (
            not self.fence_known
            or math.hypot(*odometry.pose.position_m) > ORIGIN_WITHIN_M
            or abs(wrap_angle(odometry.alignment.turn_rad)) > AXES_WITHIN_RAD
        )
