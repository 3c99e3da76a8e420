"""Who flies the vehicle, and what the bridge is doing with it. docs/px4.md has the table of transitions."""

from typing import NamedTuple

import numpy as np

from uav_planner.core.arrays import Floats
from uav_planner.core.config import Config
from uav_planner.core.messages import Phase
from uav_planner.core.units import to_ns
from uav_planner.px4.checks import FENCE_UNKNOWN, LOW_BATTERY
from uav_planner.px4.commands import Order
from uav_planner.px4.consent import Consent, revised
from uav_planner.px4.guidance import Guidance
from uav_planner.px4.protocol import NavState
from uav_planner.px4.senses import Senses

HEARTBEAT_FIRST_NS = to_ns(1.0)  # PX4 wants it flowing before the switch.
LIFT_OFF_TIMEOUT_NS = to_ns(9.0)  # PX4 gives up after 10 s.
TOUCHDOWN_S = 2.0  # Of a stalled descent. By now PX4's detector has had time to agree.

_IDLE = (Phase.NO_LINK, Phase.DISARMED, Phase.PILOT)
_STARTING = (Phase.ENGAGING, Phase.ARMING)
_FRAME_LOST = "PX4's estimator reset during a gap in the odometry, so the map and the goal are lost"
_ENGAGE_AGAIN = "ENGAGE again once the surroundings are clear"
_BARRED = "the stack gave up control: select another mode, then Offboard or ENGAGE"


class Start(NamedTuple):
    """A taking of control that a person vouched for. The map assumes that the space around it is clear."""

    stamp_ns: int
    position_m: Floats
    climb_m: float


_NO_START = Start(0, np.zeros(3), 0.0)


class StateMachine:
    """Its public fields say what the bridge is to send."""

    def __init__(self, config: Config, senses: Senses) -> None:
        self.phase = Phase.NO_LINK
        self.reason = ""
        self.heartbeat = False
        self.order: Order | None = None
        self.guidance: Guidance | None = None  # Exists just while the stack is in control.
        self.start = _NO_START
        self.consent = Consent.TOLERATED

        self._config, self._telemetry, self._odometry = config, senses.telemetry, senses.odometry
        self._pose, self._ground, self._checks = senses.pose, senses.ground, senses.checks
        self._now_ns = self._entered_ns = self._heartbeat_since_ns = 0
        self._epoch = senses.odometry.epoch
        self._climb_m = 0.0  # Of the take-off under way; 0 when engaging in the air.
        self._engaged_from = 0  # The mode that PX4 was in.
        self._start_asked = False  # By ENGAGE in flight. It is marked once the vehicle is at rest.
        self._handlers = {
            Phase.NO_LINK: self._stand_by,
            Phase.DISARMED: self._stand_by,
            Phase.PILOT: self._stand_by,
            Phase.ENGAGING: self._engage,
            Phase.ARMING: self._arm,
            Phase.TAKING_OFF: self._take_off,
            Phase.FLYING: self._fly,
            Phase.LANDING: self._land,
        }

    @property
    def idle(self) -> bool:
        return self.phase in _IDLE

    def update(self, now_ns: int) -> None:
        self._now_ns = now_ns
        if not self.idle and (cause := self._loss_of_control()) is not None:
            self._release(cause)
        elif self.phase in _STARTING and (problem := self._start_problem()):
            self.call_off(f"{'take-off' if self._climb_m else 'engage'} abandoned: {problem}")
        meant_for_us = not (self._ground.standing or self._checks.rival)
        self.consent = revised(self.consent, self._telemetry, meant_for_us=meant_for_us)
        if self._epoch != self._odometry.epoch:
            self._epoch, self.start = self._odometry.epoch, _NO_START
            if self.guidance:
                self._hold_in_new_frame()
        self._handlers[self.phase]()

        # The heartbeat would undo an Offboard-loss failsafe, or keep alive a setpoint that nobody renews.
        heartbeat = self._telemetry.in_touch if self.guidance else self._may_hold()
        if heartbeat and not self.heartbeat:
            self._heartbeat_since_ns = now_ns
        self.heartbeat = heartbeat

    # Transitions that an operator can ask for.

    def begin_engaging(self, climb_m: float) -> None:
        assert self._telemetry.status is not None
        self._climb_m, self._engaged_from = climb_m, self._telemetry.status.nav_state
        self._enter(Phase.ENGAGING, "")

    def ask_start(self) -> None:
        assert self.guidance is not None
        self._start_asked = self.guidance.follower.stopping = True

    def hover(self) -> None:
        """Break off a climb or a landing."""
        assert self.guidance is not None
        if self.phase == Phase.TAKING_OFF or self.guidance.descending:
            self.guidance.brake(self._now_ns)
        self._enter(Phase.FLYING, "")

    def begin_landing(self, reason: str) -> None:
        assert self.guidance is not None
        if self.phase == Phase.TAKING_OFF:
            self.guidance.brake(self._now_ns)
        self.guidance.follower.stopping = True
        self._enter(Phase.LANDING, reason)

    def call_off(self, reason: str) -> None:
        """Drop a take-off or an engagement that has not moved the vehicle yet."""
        arming = self.phase == Phase.ARMING
        if self.phase in _STARTING:
            self._release(reason)
        if arming:
            self.order = Order.disarm(attempts=1)  # It follows the arm command, which may be on its way.

    # One handler for each phase.

    def _stand_by(self) -> None:
        if self._telemetry.offboard and self._may_hold() and not self._ground.standing:
            self._take_control(0.0, vouched=self.consent is Consent.INVITED)
        elif (phase := self._idle_phase()) != self.phase:
            self._enter(phase, "" if Phase.NO_LINK in (phase, self.phase) else self.reason)

    def _engage(self) -> None:
        telemetry = self._telemetry
        if telemetry.offboard and telemetry.armed:
            # No arm command: it could cross the pilot's disarming on the link, and undo it.
            self._take_control(self._climb_m, vouched=True)
        elif self._now_ns - self._heartbeat_since_ns < HEARTBEAT_FIRST_NS or not self.heartbeat:
            return
        elif telemetry.offboard:
            self._enter(Phase.ARMING, "")
            self.order = Order.arm()
        elif self.order is None:
            self.order = Order.offboard()
        elif self.order.failure:
            self._release(self.order.failure)

    def _arm(self) -> None:
        status = self._telemetry.status
        assert self.order is not None and status is not None
        if self._telemetry.armed:
            self._take_control(self._climb_m, vouched=True)
        elif self.order.failure:
            hint = "" if status.pre_flight_checks_pass else "; its pre-flight checks fail"
            self._release(self.order.failure + hint)

    def _take_off(self) -> None:
        assert self.guidance is not None
        if self._telemetry.battery_low:
            self.begin_landing(f"landing: {LOW_BATTERY}")
        elif not self.guidance.lifting_off:
            if not self.guidance.follower.stopping:
                self._enter(Phase.FLYING, "")
        elif problem := self._checks.to_lift_off():
            self.begin_landing(f"take-off abandoned: {problem}")
        elif self._now_ns - self._entered_ns > LIFT_OFF_TIMEOUT_NS:
            self.begin_landing("take-off abandoned: the vehicle did not leave the ground")

    def _fly(self) -> None:
        assert self.guidance is not None
        if self._telemetry.battery_low:
            self.begin_landing(f"landing: {LOW_BATTERY}")
        elif self._start_asked and not (self.guidance.follower.stopping or self._pose.problem):
            self.start = Start(self._now_ns, self.guidance.rest_m, 0.0)
            self._enter(Phase.FLYING, "")

    def _land(self) -> None:
        guidance = self.guidance
        assert guidance is not None
        if not guidance.descending and not guidance.follower.stopping:
            guidance.descend(self._now_ns)
        if self.order is None and self.touched_down(TOUCHDOWN_S):
            self.order = Order.disarm()
        elif self.order and self.order.failure:
            self.reason = self.order.failure  # The descent goes on, and PX4 disarms when it agrees.
        elif self.order is None and guidance.stalled_s > 2 * TOUCHDOWN_S:
            self.reason = "the descent has stalled, but PX4 detects no landing"

    # Other transitions.

    def _enter(self, phase: Phase, reason: str) -> None:
        self.phase, self.reason, self._entered_ns = phase, reason, self._now_ns
        self.order, self._start_asked = None, False

    def _take_control(self, climb_m: float, *, vouched: bool) -> None:
        self.consent = Consent.TOLERATED
        self.guidance = Guidance(self._config, self._now_ns, self._epoch, self._odometry.pose)
        hover_m = self.guidance.rest_m + np.array([0.0, 0.0, climb_m])
        vouched = vouched and self._ground.fence_known
        self.start = Start(self._now_ns, hover_m, climb_m) if vouched else _NO_START
        if climb_m:
            self.guidance.take_off(float(hover_m[2]))
        self._enter(Phase.TAKING_OFF if climb_m else Phase.FLYING, "")

    def _hold_in_new_frame(self) -> None:
        assert self.guidance is not None
        landing = self.phase == Phase.LANDING or self.guidance.lifting_off
        self._take_control(0.0, vouched=False)
        if landing:
            self._enter(Phase.LANDING, _FRAME_LOST)
        else:
            self._enter(Phase.FLYING, f"{_FRAME_LOST}; {_ENGAGE_AGAIN}")

    def _release(self, reason: str) -> None:
        if self.guidance:
            self.guidance, self.consent = None, Consent.BARRED
        self._enter(self._idle_phase(), reason)

    # Conditions.

    def _idle_phase(self) -> Phase:
        if self._telemetry.status is None:
            return Phase.NO_LINK
        return Phase.PILOT if self._telemetry.armed else Phase.DISARMED

    def holdup(self) -> str:
        """Why, in flight, no new trajectory is taken."""
        return self._pose.problem or self._checks.rival or ("" if self._ground.fence_known else FENCE_UNKNOWN)

    def advice(self) -> str:
        """What the stack is waiting for a person to do."""
        if self.lacks_start():
            return f"the space around the vehicle is not known to be free; {_ENGAGE_AGAIN}"
        return _BARRED if self.consent is Consent.BARRED else ""

    def _may_hold(self) -> bool:
        return self.consent is not Consent.BARRED and not self._checks.to_hold()

    def _start_problem(self) -> str:
        return self._checks.to_arm() if self._climb_m else self._checks.to_engage()

    def lacks_start(self) -> bool:
        return self.phase == Phase.FLYING and not self.start.stamp_ns

    def touched_down(self, stalled_s: float) -> bool:
        assert self.guidance is not None
        landed = self._telemetry.landed
        return self.guidance.stalled_s > stalled_s if landed is None else landed

    def _loss_of_control(self) -> str | None:
        """Why the present phase cannot go on; an empty reason for a landing that is complete."""
        telemetry, status = self._telemetry, self._telemetry.status
        if telemetry.stalled:
            return "control released: the bridge stalled, so what it knows is out of date"
        if status is None:
            return self._checks.to_hold()
        if self._pose.lost:
            return f"control released: {self._pose.problem}"
        if telemetry.disarmed or (not telemetry.armed and (self.guidance or not self._climb_m)):
            return self.reason if self.phase == Phase.LANDING else "PX4 disarmed"
        if self.phase == Phase.ENGAGING:
            switched = status.nav_state not in (self._engaged_from, NavState.OFFBOARD)
        else:
            switched = not telemetry.offboard
        if switched or telemetry.interrupted:
            return "the pilot or a PX4 failsafe changed the mode"
        if telemetry.failsafe:
            return "control released: PX4 reports a failsafe"
        # Nobody gave this vehicle to the stack, so it may be the rival's.
        if self._checks.rival and self.lacks_start():
            return f"control released: {self._checks.rival}"
        return None
