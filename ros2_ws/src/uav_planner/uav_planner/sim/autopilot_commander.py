"""PX4's commander: arming, modes, commands and the failsafes for a lost Offboard link and a low battery."""

import math

from uav_planner.core.px4_messages import VehicleCommand
from uav_planner.px4.protocol import (
    AUTOPILOT_COMPONENT,
    MODE_PARAMETERS,
    Ack,
    BatteryWarning,
    Command,
    NavState,
)
from uav_planner.sim.autopilot_parameters import Parameters

MAV_SYS_ID = 1
CHECK_PERIOD_S = 0.1  # A lost heartbeat is noticed at the next check; one that returns, at once.
FORCE = 21196  # As param2, disarms in the air.

_MODES = {parameters: mode for mode, parameters in MODE_PARAMETERS.items()}
_NEED_GPS = (NavState.HOLD, NavState.RETURN, NavState.MISSION)
_BY_SEVERITY = (NavState.POSITION, NavState.HOLD, NavState.RETURN, NavState.LAND)
_ON_OFFBOARD_LOSS = {0: NavState.POSITION, 3: NavState.RETURN, 4: NavState.LAND, 5: NavState.HOLD}
_ON_LOW_BATTERY = {
    0: {},
    2: {BatteryWarning.CRITICAL: NavState.LAND, BatteryWarning.EMERGENCY: NavState.LAND},
    3: {BatteryWarning.CRITICAL: NavState.RETURN, BatteryWarning.EMERGENCY: NavState.LAND},
}


class Commander:
    """Times are seconds since the start. If `airborne`, a pilot selects Offboard as soon as PX4 allows."""

    def __init__(self, parameters: Parameters, *, gps: bool, airborne: bool) -> None:
        self.armed = airborne
        self.heartbeat_s = -math.inf
        self._parameters, self._gps = parameters, gps
        self._chosen: int = NavState.POSITION
        self._failsafe_mode: int | None = None
        self._pilot_waits = airborne
        self._warning = self._overruled_warning = BatteryWarning.NONE
        self._disarm_s = math.inf
        self._landed = not airborne

    @property
    def failsafe(self) -> bool:
        return self._failsafe_mode is not None

    @property
    def nav_state(self) -> int:
        """A failsafe only covers the chosen mode, which comes back when its cause goes."""
        return self._chosen if self._failsafe_mode is None else self._failsafe_mode

    def can_arm(self, time_s: float) -> bool:
        return self._chosen != NavState.LAND and self._can_run(self._chosen, time_s)

    def select(self, nav_state: int, time_s: float) -> bool:
        self._pilot_waits = False
        # On the ground any mode can be chosen; it is arming that checks it.
        if self.armed and not self._can_run(nav_state, time_s):
            return False
        self._chosen, self._failsafe_mode, self._overruled_warning = nav_state, None, self._warning
        return True

    def obey(self, command: VehicleCommand, time_s: float) -> Ack | None:
        """None for a command that is addressed to someone else."""
        if command.target_system not in (0, MAV_SYS_ID):
            return None
        if command.target_component not in (0, AUTOPILOT_COMPONENT):
            return None
        if command.command == Command.ARM_DISARM:
            done = self._arm(time_s) if command.param1 == 1 else self._disarm(command.param2 == FORCE)
        elif command.command == Command.LAND:
            done = self.select(NavState.LAND, time_s)
        elif command.command == Command.SET_MODE:
            mode = _MODES.get((command.param1, command.param2, command.param3))
            if mode is None:
                return Ack.UNSUPPORTED
            done = self.select(mode, time_s)
        else:
            return Ack.UNSUPPORTED
        return Ack.ACCEPTED if done else Ack.TEMPORARILY_REJECTED

    def update(self, landed: bool, warning: BatteryWarning, time_s: float) -> None:
        if self._pilot_waits and self._can_run(NavState.OFFBOARD, time_s):
            self.select(NavState.OFFBOARD, time_s)
        if landed != self._landed:
            self._landed = landed
            self._disarm_after(self._parameters.COM_DISARM_LAND if landed else 0.0, time_s)
        if time_s >= self._disarm_s:
            self.armed = False
        self._warning = warning
        self._failsafe_mode = self._worst_action(time_s) if self.armed else None

    def _worst_action(self, time_s: float) -> int | None:
        actions = []
        if not self._can_run(self._chosen, time_s):
            actions.append(_ON_OFFBOARD_LOSS[self._parameters.COM_OBL_RC_ACT])
        on_warning = _ON_LOW_BATTERY[self._parameters.COM_LOW_BAT_ACT].get(self._warning)
        if on_warning and self._warning > self._overruled_warning:
            actions.append(on_warning)
        worst = max(actions, key=_BY_SEVERITY.index, default=None)
        return worst if worst is None or self._can_run(worst, time_s) else NavState.LAND

    def _can_run(self, nav_state: int, time_s: float) -> bool:
        if nav_state == NavState.OFFBOARD:
            checked_s = time_s - time_s % CHECK_PERIOD_S
            return checked_s - self.heartbeat_s < self._parameters.COM_OF_LOSS_T
        return self._gps or nav_state not in _NEED_GPS

    def _arm(self, time_s: float) -> bool:
        if not self.armed and self.can_arm(time_s):
            self.armed = True
            self._disarm_after(self._parameters.COM_DISARM_PRFLT, time_s)
        return self.armed

    def _disarm_after(self, delay_s: float, time_s: float) -> None:
        self._disarm_s = time_s + delay_s if delay_s > 0 else math.inf

    def _disarm(self, force: bool) -> bool:
        if self._landed or force:
            self.armed = False
        return not self.armed
