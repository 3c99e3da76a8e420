"""What each of an operator's requests does in each phase, or why it is refused."""

import math

from uav_planner.core.config import Config
from uav_planner.core.messages import Action, Phase, Request
from uav_planner.px4.checks import LOW_BATTERY
from uav_planner.px4.consent import Consent
from uav_planner.px4.senses import Senses
from uav_planner.px4.state_machine import StateMachine

LOWEST_TAKEOFF_M = 0.3
CONTACT_S = 0.5  # A descent stalled for this long has met the ground, not a gust.

_UNDER_WAY = "the vehicle is already under way"


class Requests:
    """Each private method acts and returns nothing, or returns its refusal."""

    def __init__(self, config: Config, senses: Senses, machine: StateMachine) -> None:
        self._config, self._senses, self._machine = config, senses, machine

    def obey(self, request: Request) -> None:
        if request.action == Action.TAKE_OFF:
            name, refusal = "take-off", self._take_off(float(max(request.position_m[2:3], default=0.0)))
        elif request.action == Action.ENGAGE:
            name, refusal = "engage", self._engage()
        elif request.action == Action.HOLD:
            name, refusal = "hold", self._hold()
        elif request.action == Action.LAND:
            name, refusal = "landing", self._land()
        else:
            return
        if refusal:
            self._machine.reason = f"{name} refused: {refusal}"

    def _take_off(self, climb_m: float) -> str:
        machine, senses = self._machine, self._senses
        if climb_m == 0 or math.isnan(climb_m):
            climb_m = self._config.px4.takeoff_height_m
        if not machine.idle or not senses.ground.standing:
            return _UNDER_WAY
        if problem := senses.checks.to_arm():
            return problem
        if machine.consent is Consent.BARRED:
            return machine.advice()
        if climb_m < LOWEST_TAKEOFF_M:
            return f"the climb must be at least {LOWEST_TAKEOFF_M} m, found {climb_m:g}"
        x, y, z = senses.odometry.pose.position_m.tolist()
        if not self._config.geofence.contains((x, y, z + climb_m)):
            point = f"({x:.1f}, {y:.1f}, {z + climb_m:.1f})"
            return f"the hover point {point} is outside the geofence: change the climb, or widen the fence"
        machine.begin_engaging(climb_m)
        return ""

    def _engage(self) -> str:
        machine = self._machine
        if not (machine.idle or machine.lacks_start()):
            return ""
        if problem := self._senses.checks.to_engage():
            return problem
        if machine.guidance:
            machine.ask_start()
        elif self._senses.ground.standing:
            return "the vehicle is on the ground; ask for a take-off"
        else:
            machine.begin_engaging(0.0)
        return ""

    def _hold(self) -> str:
        machine = self._machine
        if not machine.guidance:
            machine.call_off("")
        elif machine.phase == Phase.FLYING:
            machine.guidance.follower.stopping = True
        elif machine.guidance.lifting_off:
            machine.begin_landing("")
        elif self._senses.telemetry.battery_low:
            return f"{LOW_BATTERY}; take over with the mode switch"
        elif machine.touched_down(CONTACT_S):
            return "the vehicle has touched down"
        else:
            machine.hover()
        return ""

    def _land(self) -> str:
        machine = self._machine
        if machine.phase in (Phase.TAKING_OFF, Phase.FLYING):
            machine.begin_landing("")
        elif machine.phase in (Phase.NO_LINK, Phase.PILOT):
            return "the stack is not in control"
        else:
            machine.call_off("")
        return ""
