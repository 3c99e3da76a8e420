"""What PX4 last said about its mode, arming, estimate and battery.

Only vehicle_status is needed: some firmware leaves out the other topics. Their stamps can step, so age
counts from the arrival of a stamp that differs from the one before.
"""

import math
from collections.abc import Sequence
from typing import Any

from uav_planner.core import px4_messages as px4
from uav_planner.core.stage import Inputs
from uav_planner.core.units import to_ns
from uav_planner.px4.protocol import ARMED, BatteryWarning, NavState

STATUS_TIMEOUT_NS = to_ns(1.6)  # It comes at 2 Hz, best effort: two may be lost.
SILENCE_NS = to_ns(0.6)  # On every topic. Just over the status's period, which is all that some faults leave.
STALL_NS = to_ns(0.4)  # Between steps. Under our COM_OF_LOSS_T, so a shorter one has begun no failsafe.
BACKLOG_NS = to_ns(1.0)  # For this long after a stall, what arrives may have waited in a buffer.

_TOPICS: tuple[type[Any], ...] = (
    px4.VehicleOdometry,
    px4.VehicleLocalPosition,
    px4.VehicleStatus,
    px4.VehicleControlMode,
    px4.VehicleLandDetected,
    px4.BatteryStatus,
)


class Telemetry:
    def __init__(self, battery_reserve: float) -> None:
        self.status: px4.VehicleStatus | None = None  # None while it is stale.
        self.in_touch = False  # False from a silence or a stall until the next status.
        self.silent = True
        self.armed = False
        self.offboard = False
        self.estimate_valid = True
        self.landed: bool | None = None
        self.battery_remaining = math.nan
        self.battery_low = False
        # What this step showed, even if it is over already.
        self.new_statuses: Sequence[px4.VehicleStatus] = ()
        self.stalled = False
        self.disarmed = False
        self.interrupted = False  # PX4 left Offboard, or left any mode and came back between two statuses.

        self._reserve = battery_reserve
        self._stepped_ns: int | None = None
        self._heard_ns = self._backlog_until_ns = 0
        self._last_change_armed = False
        self._newest: dict[type, tuple[int, Any]] = {}

    @property
    def failsafe(self) -> bool:
        return any(status.failsafe for status in self.new_statuses)

    def update(self, now_ns: int, inputs: Inputs) -> None:
        self.new_statuses = inputs.queued(px4.VehicleStatus)
        self.interrupted = self.disarmed = False
        self.stalled = self._stepped_ns is not None and now_ns - self._stepped_ns > STALL_NS
        self._stepped_ns = now_ns
        if self.stalled:
            self._backlog_until_ns = now_ns + BACKLOG_NS
        self.silent = now_ns - self._heard_ns > SILENCE_NS
        if self.stalled or self.silent:
            self.in_touch = False
        for kind in _TOPICS:
            for message in inputs.queued(kind):
                self._hear(now_ns, message)

        # The two topics tell of a change at different times. Both must agree that the stack may fly.
        status = self.status = self._fresh(px4.VehicleStatus, now_ns)
        mode = self._fresh(px4.VehicleControlMode, now_ns)
        self.armed = _shows_armed(status) and (not mode or _shows_armed(mode))
        self.offboard = _shows_offboard(status) and (not mode or _shows_offboard(mode))
        land = self._fresh(px4.VehicleLandDetected, now_ns)
        self.landed = land.landed if land else None

    def _hear(self, now_ns: int, message: Any) -> None:
        arrival_ns, previous = self._newest.get(type(message), (now_ns, None))
        if previous is None or message.timestamp != previous.timestamp:
            arrival_ns = self._heard_ns = now_ns
            self.silent = False
            if isinstance(message, px4.VehicleStatus) and now_ns >= self._backlog_until_ns:
                self.in_touch = True
        self._newest[type(message)] = arrival_ns, message

        if isinstance(message, px4.VehicleStatus | px4.VehicleControlMode):
            self._note_change(previous, message)
        elif isinstance(message, px4.VehicleLocalPosition):
            self.estimate_valid = (
                message.xy_valid and message.z_valid and message.v_xy_valid and message.v_z_valid
            )
        elif isinstance(message, px4.BatteryStatus):
            self._read_battery(message)

    def _note_change(self, previous: object, message: object) -> None:
        if (_shows_offboard(previous) and not _shows_offboard(message)) or _came_back(previous, message):
            self.interrupted = True
        if (armed := _shows_armed(message)) != _shows_armed(previous):
            # The slower topic's report of the same disarming is no second one.
            self.disarmed = self.disarmed or (self._last_change_armed and not armed)
            self._last_change_armed = armed

    def _read_battery(self, battery: px4.BatteryStatus) -> None:
        known = battery.voltage_v > 0 and 0 <= battery.remaining <= 1
        self.battery_remaining = battery.remaining if known else math.nan
        critical = BatteryWarning.CRITICAL <= battery.warning <= BatteryWarning.FAILED
        # A pack seems to recover as the load drops, so in flight this never clears.
        latched = self.battery_low and self.armed
        self.battery_low = latched or critical or self.battery_remaining <= self._reserve

    def _fresh(self, kind: type, now_ns: int) -> Any:
        arrival_ns, message = self._newest.get(kind, (now_ns, None))
        return message if now_ns - arrival_ns <= STATUS_TIMEOUT_NS else None


def _shows_armed(message: object) -> bool:
    if isinstance(message, px4.VehicleStatus):
        return message.arming_state == ARMED
    return isinstance(message, px4.VehicleControlMode) and message.flag_armed


def _shows_offboard(message: object) -> bool:
    if isinstance(message, px4.VehicleStatus):
        return message.nav_state == NavState.OFFBOARD
    return isinstance(message, px4.VehicleControlMode) and message.flag_control_offboard_enabled


def _came_back(previous: object, message: object) -> bool:
    """The same mode, entered anew."""
    return (
        isinstance(previous, px4.VehicleStatus)
        and isinstance(message, px4.VehicleStatus)
        and message.nav_state == previous.nav_state
        and message.nav_state_timestamp != previous.nav_state_timestamp
    )
