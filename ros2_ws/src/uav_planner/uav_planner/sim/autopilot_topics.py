"""What PX4 publishes, and when: the rates of a default build."""

from uav_planner.core import px4_messages as px4
from uav_planner.core.arrays import Floats
from uav_planner.px4.protocol import ARMED, DISARMED, FRAME_NED, NavState
from uav_planner.sim.autopilot_commander import MAV_SYS_ID, Commander
from uav_planner.sim.battery import Battery
from uav_planner.sim.dynamics import ATTITUDE, POSITION, RATES, VELOCITY

TICK_HZ = 100


class _Pace:
    """A topic that goes out at `rate_hz`, and on a change as soon as `cap_hz` allows."""

    def __init__(self, rate_hz: int, cap_hz: int) -> None:
        self._longest, self._shortest = TICK_HZ // rate_hz, TICK_HZ // cap_hz
        self._sent_tick = -self._longest
        self._sent: object = None

    def due(self, tick: int, content: object) -> bool:
        if tick - self._sent_tick < (self._longest if content == self._sent else self._shortest):
            return False
        self._sent_tick, self._sent = tick, content
        return True


class Topics:
    def __init__(self, commander: Commander, battery: Battery) -> None:
        self._commander, self._battery = commander, battery
        self._status, self._control_mode, self._land_detected = _Pace(2, 5), _Pace(2, 50), _Pace(1, 5)
        self._nav_state, self._nav_state_us = commander.nav_state, 0

    def due(
        self, tick: int, stamp_us: int, estimate: Floats, reset_counter: int, landed: bool
    ) -> list[object]:
        messages: list[object] = [
            px4.VehicleOdometry(
                stamp_us,
                stamp_us,
                FRAME_NED,
                estimate[POSITION:VELOCITY],
                estimate[ATTITUDE:RATES],
                FRAME_NED,
                estimate[VELOCITY:ATTITUDE],
                estimate[RATES:],
                reset_counter,
            )
        ]
        if tick % 2 == 0:
            messages.append(px4.VehicleLocalPosition(stamp_us, True, True, True, True))
        commander = self._commander
        armed, nav_state = commander.armed, commander.nav_state
        if nav_state != self._nav_state:
            self._nav_state, self._nav_state_us = nav_state, tick * 1_000_000 // TICK_HZ
        if self._control_mode.due(tick, (armed, nav_state)):
            messages.append(px4.VehicleControlMode(stamp_us, armed, nav_state == NavState.OFFBOARD))
        if self._status.due(tick, (armed, nav_state, commander.failsafe, self._nav_state_us)):
            arming_state, ready = ARMED if armed else DISARMED, commander.can_arm(tick / TICK_HZ)
            messages.append(
                px4.VehicleStatus(
                    stamp_us,
                    arming_state,
                    int(nav_state),
                    commander.failsafe,
                    MAV_SYS_ID,
                    ready,
                    self._nav_state_us,
                )
            )
        if self._land_detected.due(tick, landed):
            messages.append(px4.VehicleLandDetected(stamp_us, landed))
        if tick % TICK_HZ == 0:
            messages.append(self._battery.status(stamp_us))
        return messages
