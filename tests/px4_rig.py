"""The bridge and the simulated vehicle, joined by a link that a test can tamper with."""

import itertools
import math
from collections import deque
from dataclasses import replace

import numpy as np

from uav_planner.core.config import load_config
from uav_planner.core.messages import Phase, Readiness, Request, Trajectory
from uav_planner.core.px4_messages import VehicleOdometry
from uav_planner.core.stage import Inputs
from uav_planner.core.units import to_ns, to_s
from uav_planner.px4.bridge import Px4Bridge
from uav_planner.sim.vehicle import SimulatedVehicle

CONFIG = load_config().overlaid({"px4": {"origin": "px4"}})
START_NS, STEP_NS = to_ns(1000.0), to_ns(0.01)
WALL_OFFSET_NS = to_ns(1.8e9)


class Rig:
    """`down` and `up` map each message to the one delivered, or None. `source` plays the safety filter."""

    def __init__(self, *, airborne=True, config=CONFIG, position_m=(1.0, 2.0, 2.0), yaw_rad=0.4):
        self.vehicle = SimulatedVehicle(config, np.array(position_m), yaw_rad, airborne=airborne)
        self.bridge = Px4Bridge(config)
        self.now_ns, self.wall_offset_ns = START_NS, WALL_OFFSET_NS
        self.down = self.up = lambda message: message
        self.source = self.trajectory = self.state = self.link = None
        self.unreadiness, self.frozen = "", False
        self.inbox, self.sent, self.states, self.truth_m = [], [], [], []
        self._uplink = []

    def ask(self, action, climb_m=0.0):
        self.inbox.append(Request(1, action, np.array([0.0, 0.0, climb_m])))

    def run(self, duration_s):
        for _ in range(round(duration_s / 0.02)):
            self._step_vehicle(self._step_bridge)
            self._step_vehicle(lambda: None)
        return self

    def run_until(self, phase, within_s):
        for _ in range(round(within_s / 0.02)):
            if self.run(0.02).state.phase == phase:
                return self
        raise AssertionError(f"not {phase.name} but {self.state.phase.name}: {self.state.reason}")

    def forget(self):
        self.sent, self.states, self.truth_m = [], [], []
        return self

    def sent_of(self, kind):
        return [message for message in self.sent if isinstance(message, kind)]

    def errors_m(self):
        """How far the true vehicle was from the reference, at each step in the stack's control."""
        references = np.array([state.reference_position_m for state in self.states])
        controlled = [state.phase >= Phase.TAKING_OFF for state in self.states]
        return np.linalg.norm(np.array(self.truth_m) - references, axis=1)[controlled]

    @property
    def speed_m_s(self):
        return math.hypot(*self.vehicle.velocity_m_s)

    def _step_vehicle(self, meanwhile):
        uplink, self._uplink = self._uplink, []
        arrived = self.vehicle.step(self.now_ns, Inputs.of(*uplink), self.wall_offset_ns)
        self.inbox += filter(None, map(self.down, arrived))
        meanwhile()
        self.now_ns += STEP_NS

    def _step_bridge(self):
        if self.frozen:
            return
        latest = filter(None, [self.trajectory, self.link, Readiness(self.now_ns, self.unreadiness)])
        self.state, *sent = self.bridge.step(self.now_ns, Inputs.of(*self.inbox, *latest))
        self.inbox = []
        self.sent += sent
        self._uplink = list(filter(None, map(self.up, sent)))
        self.states.append(self.state)
        self.truth_m.append(self.vehicle.position_m)
        if self.source and self.state.phase in (Phase.FLYING, Phase.LANDING):
            self.trajectory = self.source(self.state)


class Pilotage:
    """A stand-in safety filter: 0.15 s toward the wanted velocity, then a stop at 4 m/s²."""

    def __init__(self, wanted_m_s, limit_m_s2=2.5, turning_rad_s=0.0):
        self._wanted_m_s, self._limit_m_s2, self._turning_rad_s = wanted_m_s, limit_m_s2, turning_rad_s
        self._start_ns = None

    def __call__(self, state):
        self._start_ns = self._start_ns or state.reference_ns
        velocity, acceleration = state.reference_velocity_m_s, state.reference_acceleration_m_s2
        wanted = np.array(self._wanted_m_s(to_s(state.reference_ns - self._start_ns)), dtype=float)
        push = 5.0 * (wanted - velocity - 0.15 * acceleration)
        push *= min(1.0, self._limit_m_s2 / max(np.linalg.norm(push), 1e-9))
        left = velocity + 0.075 * acceleration + 0.15 * push
        held_s = max(np.linalg.norm(left) / 4.0 - 0.15, 0.01)
        brake = -left / (held_s + 0.15)
        spans_s, accelerations = [0.15, 0.15, held_s, 0.15], [acceleration, push, brake, brake, np.zeros(3)]
        positions, velocities = [state.reference_position_m], [velocity]
        for span, first, last in zip(spans_s, accelerations, accelerations[1:], strict=False):
            positions.append(positions[-1] + span * velocities[-1] + span**2 * (2 * first + last) / 6)
            velocities.append(velocities[-1] + span * (first + last) / 2)
        yaws = state.reference_yaw_rad + 0.15 * self._turning_rad_s * np.array([0, 1, 1, 1, 1.0])
        knots = map(np.array, (np.cumsum([0, *spans_s]), positions, velocities, accelerations, yaws))
        return Trajectory(state.reference_ns, state.epoch, *knots)


def cruising(speed_m_s=3.0, **options):
    """A rig in steady flight along +x."""
    rig = Rig(**options)
    rig.source = Pilotage(lambda _: (speed_m_s, 0, 0))
    return rig.run(3.0).forget()


def slalom(time_s):
    """3 m/s, weaving with a peak of 2.5 m/s² sideways."""
    course_rad = 0.4 * math.sin(2.08 * time_s)
    return 3 * math.cos(course_rad), 3 * math.sin(course_rad), 0.3 * math.sin(time_s)


def without(*kinds):
    return lambda message: None if isinstance(message, kinds) else message


def altered(kind, **changes):
    return lambda message: replace(message, **changes) if isinstance(message, kind) else message


def thinned(keep_one_in, late_by=0):
    """Passes one odometry message in so many, each `late_by` of those intervals late."""
    counter, waiting = itertools.count(), deque()

    def deliver(message):
        if not isinstance(message, VehicleOdometry):
            return message
        if next(counter) % keep_one_in == 0:
            waiting.append(message)
        return waiting.popleft() if len(waiting) > late_by else None

    return deliver


def blow(rig, duration_s, seed=0):
    """Run in 5 m/s of wind that rises over 2 s, with gusts of 1.5 m/s and 2 s correlation."""
    random, gust_m_s, kept = np.random.default_rng(seed), np.zeros(3), math.exp(-0.02 / 2)
    for step in range(round(duration_s / 0.02)):
        gust_m_s = kept * gust_m_s + 1.5 * math.sqrt(1 - kept**2) * random.standard_normal(3)
        rig.vehicle.wind_m_s = min(step / 100, 1) * (gust_m_s + np.array([5.0, 0.0, 0.0]))
        rig.run(0.02)
    return rig
