"""The bridge facing a scripted PX4 with no dynamics, for quick tests: each sets what PX4 says."""

import numpy as np

from uav_planner.core import px4_messages as px4
from uav_planner.core.config import load_config
from uav_planner.core.messages import Action, LinkStatus, Phase, Readiness, Request, Trajectory
from uav_planner.core.stage import Inputs
from uav_planner.core.units import to_ns
from uav_planner.px4.bridge import Px4Bridge
from uav_planner.px4.ned import swap_world
from uav_planner.px4.protocol import ARMED, DISARMED, NavState

FROM_TAKEOFF = load_config()
CONFIG = FROM_TAKEOFF.overlaid({"px4": {"origin": "px4"}})
STEP_S = 0.05
SYSTEM_ID = 7
POSE = {px4.VehicleOdometry, px4.VehicleLocalPosition}
OPTIONAL = {px4.VehicleControlMode, px4.VehicleLandDetected, px4.BatteryStatus}
EVERYTHING = {*POSE, *OPTIONAL, px4.VehicleStatus}

MODE_CHANGED = "the pilot or a PX4 failsafe changed the mode"
BARRED = "the stack gave up control: select another mode, then Offboard or ENGAGE"
ENGAGE_AGAIN = "ENGAGE again once the surroundings are clear"
NO_START = f"the space around the vehicle is not known to be free; {ENGAGE_AGAIN}"
NO_STATUS = "no vehicle_status from PX4: check the link, and that px4_msgs matches the firmware"


class Bench:
    """Every topic that is not `muted` comes at every step. It begins disarmed, in Position mode."""

    def __init__(self, config=CONFIG, **facts):
        self.config, self.bridge, self.now_ns = config, Px4Bridge(config), to_ns(1000)
        self.armed, self.mode, self.failsafe, self.landed = False, NavState.POSITION, False, True
        self.mode_since_us, self.can_arm = 0, True
        self.position_m, self.velocity_m_s, self.q = (1.0, 2.0, 0.0), (0.0, 0.0, 0.0), (1.0, 0.0, 0.0, 0.0)
        self.resets, self.valid = 0, (True,) * 4
        self.charge, self.voltage_v, self.warning = 1.0, 16.0, 0
        self.unreadiness, self.readiness_age_s, self.link, self.trajectory = "", 0.0, None, None
        self.muted, self.state, self.sent = set(), None, []
        self.set(**facts)

    def set(self, **facts):
        assert facts.keys() <= vars(self).keys()
        vars(self).update(facts)
        return self

    def messages(self):
        stamp_us = self.now_ns // 1000
        position, velocity = swap_world(np.array(self.position_m)), swap_world(np.array(self.velocity_m_s))
        arming_state = ARMED if self.armed else DISARMED
        said = [
            px4.VehicleOdometry(
                stamp_us, stamp_us, 1, position, np.array(self.q), 1, velocity, np.zeros(3), self.resets
            ),
            px4.VehicleLocalPosition(stamp_us, *self.valid),
            px4.VehicleStatus(
                stamp_us, arming_state, self.mode, self.failsafe, SYSTEM_ID, self.can_arm, self.mode_since_us
            ),
            px4.VehicleControlMode(stamp_us, self.armed, self.mode == NavState.OFFBOARD),
            px4.VehicleLandDetected(stamp_us, self.landed),
            px4.BatteryStatus(stamp_us, self.voltage_v, 1.0, self.charge, self.warning),
        ]
        return [message for message in said if type(message) not in self.muted]

    def step(self, *earlier, after_s=STEP_S, **facts):
        """One step, in which `earlier` messages come before the usual ones. `sent` is what it sends."""
        self.set(**facts).now_ns += to_ns(after_s)
        latest = [self.link, self.trajectory]
        if self.unreadiness is not None:
            latest.append(Readiness(self.now_ns - to_ns(self.readiness_age_s), self.unreadiness))
        inputs = Inputs.of(*earlier, *self.messages(), *filter(None, latest))
        self.state, *self.sent = self.bridge.step(self.now_ns, inputs)
        return self

    def run(self, duration_s, **facts):
        """`sent` is all that it sends meanwhile."""
        self.set(**facts)
        self.sent = [sent for _ in range(round(duration_s / STEP_S)) for sent in self.step().sent]
        return self

    def glimpse(self, **facts):
        """The messages of a state of affairs that is over by the next step."""
        before = {name: vars(self)[name] for name in facts}
        self.set(**facts).now_ns += 1000
        messages = self.messages()
        self.set(**before).now_ns -= 1000
        return messages

    def ask(self, action, climb_m=0.0, **facts):
        return self.step(Request(1, action, np.array([9.0, 9.0, climb_m])), **facts)

    def offer(self, speed_m_s=0.4):
        """A trajectory that sets off along +x from a hover, and rests after 2 s."""
        along = np.array([[0.0], [0.5], [1.0]]) * [speed_m_s * 2, 0, 0]
        velocity = np.array([[speed_m_s, 0, 0]] * 2 + [[0, 0, 0]], dtype=float)
        knots = (np.arange(3.0), self.state.reference_position_m + along, velocity, np.zeros((3, 3)))
        return self.step(trajectory=Trajectory(self.now_ns, self.state.epoch, *knots, np.zeros(3)))

    @property
    def shows(self):
        return self.state.phase, self.state.reason

    @property
    def kinds(self):
        return {type(message) for message in self.sent}

    @property
    def commands(self):
        return [
            (each.command, each.param1, each.param2, each.param3) for each in self.sent_of(px4.VehicleCommand)
        ]

    @property
    def moving(self):
        return bool(np.linalg.norm(self.state.reference_velocity_m_s) > 0.01)

    def sent_of(self, kind):
        return [message for message in self.sent if isinstance(message, kind)]


def link(problem="", other_writer=""):
    return LinkStatus(0, problem, other_writer)


def parked(config=CONFIG, **facts):
    """With the heartbeat flowing for the second that PX4 wants."""
    return Bench(config, **facts).run(1.05)


def engaging(config=CONFIG, climb_m=0.0, **facts):
    return _in(Phase.ENGAGING, parked(config, **facts).ask(Action.TAKE_OFF, climb_m))


def arming(config=CONFIG, climb_m=0.0, **facts):
    return _in(Phase.ARMING, engaging(config, climb_m, **facts).step(mode=NavState.OFFBOARD))


def lifting(config=CONFIG, climb_m=0.0, **facts):
    return _in(Phase.TAKING_OFF, arming(config, climb_m, **facts).step(armed=True))


def climbing(config=CONFIG, **facts):
    bench = lifting(config, **facts).step(landed=False, position_m=(1.0, 2.0, 0.4), velocity_m_s=(0, 0, 0.5))
    return _in(Phase.TAKING_OFF, bench.step())


def piloted(config=CONFIG, **facts):
    aloft = {"armed": True, "landed": False, "position_m": (1.0, 2.0, 2.0)}
    return Bench(config, **aloft | facts).step()


def flying(config=CONFIG, **facts):
    return _in(Phase.FLYING, piloted(config, **facts).step(mode=NavState.OFFBOARD))


def descending(**facts):
    return _in(Phase.LANDING, flying(**facts).ask(Action.LAND).run(1.2, velocity_m_s=(0, 0, -0.6)))


def _in(phase, bench):
    assert bench.shows == (phase, "")
    return bench
