"""A quadrotor with PX4 on board, at the far end of a link. It hears and says only PX4's messages."""

import math
from collections import deque
from typing import Any

import numpy as np

from uav_planner.core import px4_messages as px4
from uav_planner.core.arrays import Floats, Floats1, OutFloats1
from uav_planner.core.config import Config
from uav_planner.core.frames import quaternion_from_euler
from uav_planner.core.jit import kernel
from uav_planner.core.stage import Inputs
from uav_planner.core.units import to_ns, to_s
from uav_planner.px4.ned import swap_orientation, swap_turn, swap_world
from uav_planner.px4.protocol import STAMP_ON_ARRIVAL, NavState
from uav_planner.sim import autopilot_control as control
from uav_planner.sim import dynamics
from uav_planner.sim.autopilot_commander import Commander
from uav_planner.sim.autopilot_control import aim, control_attitude
from uav_planner.sim.autopilot_estimator import ESTIMATE_SIZE, Estimator, observe
from uav_planner.sim.autopilot_guidance import Guidance
from uav_planner.sim.autopilot_parameters import load_parameters
from uav_planner.sim.autopilot_takeoff import GroundLogic
from uav_planner.sim.autopilot_topics import TICK_HZ, Topics
from uav_planner.sim.battery import Battery
from uav_planner.sim.dynamics import ATTITUDE, MOTORS, ON_GROUND, POSITION, RATES, VELOCITY, advance_body

TICK_S = 1 / TICK_HZ  # The estimator and the position loop.
INNER_STEP_S = 0.0025  # The attitude and rate loops, and the physics.
_TICK_NS = to_ns(TICK_S)
_POWER_TICKS = 20  # Between samples of the power drawn.
_HEARD: tuple[type[Any], ...] = (px4.OffboardControlMode, px4.TrajectorySetpoint, px4.VehicleCommand)


@kernel
def _fly(body: OutFloats1, memory: OutFloats1, setting: Floats1, duration_s: float) -> None:
    steps = math.ceil(duration_s / INNER_STEP_S - 1e-6)
    for _ in range(steps):
        control_attitude(memory, body, duration_s / steps)
        advance_body(body, memory, setting, duration_s / steps)


@kernel
def _fly_through_tick(
    body: OutFloats1,
    memory: OutFloats1,
    setting: Floats1,
    frame: OutFloats1,
    noise: Floats1,
    setpoint: Floats1,
    ramp: float,
    before_s: float,
    after_s: float,
    estimate: OutFloats1,
) -> None:
    _fly(body, memory, setting, before_s)
    observe(body, frame, noise, TICK_S, estimate)
    aim(memory, body, estimate, setpoint, ramp, TICK_S)
    _fly(body, memory, setting, after_s)


class SimulatedVehicle:
    """Its properties and hooks are the truth, in the world's ENU. PX4's frame starts equal to the world.

    With `airborne` it hovers in Position mode, and its pilot switches to Offboard at the first heartbeat.
    Otherwise it stands disarmed on the ground below `position_m`, with its centre one radius up.
    """

    def __init__(self, config: Config, position_m: Floats, yaw_rad: float, *, airborne: bool) -> None:
        sim = config.sim
        # The motors suit the configured mass, so a heavier vehicle has less thrust to spare.
        overload = sim.mass_kg / config.vehicle.mass_kg
        hover = np.clip(dynamics.TRUE_HOVER_THROTTLE * overload, *dynamics.HOVER_THROTTLE_RANGE)
        self._setting = np.array([0.0, 0.0, 0.0, sim.drag_per_s, sim.motor_lag_s, sim.radius_m, hover])
        self._body = np.zeros(dynamics.BODY_SIZE)
        self._body[POSITION:VELOCITY] = swap_world(np.asarray(position_m, dtype=float))
        self._body[ATTITUDE:RATES] = swap_orientation(quaternion_from_euler(0.0, 0.0, yaw_rad))
        self._memory = np.zeros(control.MEMORY_SIZE)
        if airborne:
            self._body[MOTORS:ON_GROUND] = hover
            self._memory[[control.THRUST, control.HOVER_THRUST]] = hover
            self._memory[control.WANTED_ATTITUDE : control.WANTED_YAW_RATE] = self._body[ATTITUDE:RATES]
        else:
            self._body[[POSITION + 2, ON_GROUND]] = -sim.radius_m, 1.0
        self._estimate = self._body[:ESTIMATE_SIZE].copy()

        self._estimator = Estimator(config)
        parameters = load_parameters(sim)
        self._commander = Commander(parameters, gps=sim.gps, airborne=airborne)
        self._guidance = Guidance(parameters)
        self._ground = GroundLogic(airborne)
        self._battery = Battery(config, parameters)
        self._topics = Topics(self._commander, self._battery)

        self._latency_ns = to_ns(sim.link_latency_s)
        self._uplink: deque[tuple[int, float, object]] = deque()  # Arrival, stamp in seconds, message.
        self._downlink: deque[tuple[int, list[object]]] = deque()
        self._tick = 0
        self._first_tick_ns: int | None = None
        self._flown_to_ns = 0

    @property
    def position_m(self) -> Floats:
        return swap_world(self._body[POSITION:VELOCITY])

    @property
    def velocity_m_s(self) -> Floats:
        return swap_world(self._body[VELOCITY:ATTITUDE])

    @property
    def orientation_wxyz(self) -> Floats:
        return swap_orientation(self._body[ATTITUDE:RATES])

    @property
    def armed(self) -> bool:
        return self._commander.armed

    @property
    def on_ground(self) -> bool:
        return bool(self._body[ON_GROUND])

    @property
    def touchdown_speed_m_s(self) -> float:
        """The worst contact with the ground so far."""
        return float(self._body[dynamics.WORST_TOUCHDOWN])

    @property
    def in_offboard(self) -> bool:
        return self._commander.nav_state == NavState.OFFBOARD

    @property
    def wind_m_s(self) -> Floats:
        return swap_world(self._setting[dynamics.WIND : dynamics.DRAG])

    @wind_m_s.setter
    def wind_m_s(self, wind_m_s: Floats) -> None:
        self._setting[dynamics.WIND : dynamics.DRAG] = swap_world(np.asarray(wind_m_s, dtype=float))

    def reset_estimator(self, shift_m: Floats, turn_rad: float) -> None:
        """Turn every estimate anticlockwise about PX4's origin, then shift it."""
        shift_ned_m, turn_ned_rad = swap_world(np.asarray(shift_m, dtype=float)), swap_turn(turn_rad)
        position_jump, velocity_jump = self._estimator.reset(self._body, shift_ned_m, turn_ned_rad)
        self._guidance.follow_reset(position_jump, velocity_jump, turn_ned_rad)
        self._memory[control.SMOOTH_VELOCITY : control.RATE_INTEGRAL] += velocity_jump
        self._estimate = np.empty(ESTIMATE_SIZE)
        observe(self._body, self._estimator.frame, self._estimator.draw_noise(), 0.0, self._estimate)

    def pilot_selects(self, nav_state: int) -> bool:
        """Move the mode switch, sticks centred. In flight, PX4 refuses Offboard without a heartbeat."""
        return self._commander.select(nav_state, self._tick * TICK_S)

    def set_battery(self, remaining: float) -> None:
        self._battery.remaining = remaining

    def step(self, now_ns: int, inputs: Inputs, wall_offset_ns: int) -> list[object]:
        """Fly on to `now_ns`, and return what has come down the link by then."""
        if self._first_tick_ns is None:
            # With this phase, a caller that steps at the tick rate sees the link's latency and no more.
            self._first_tick_ns = self._flown_to_ns = now_ns - self._latency_ns % _TICK_NS
        arrival_ns = now_ns + self._latency_ns
        for kind in _HEARD:
            for message in inputs.queued(kind):
                stamp_ns = arrival_ns
                if message.timestamp != STAMP_ON_ARRIVAL:
                    stamp_ns = min(1000 * message.timestamp - wall_offset_ns, arrival_ns)
                self._uplink.append((arrival_ns, to_s(stamp_ns - self._first_tick_ns), message))

        while (tick_ns := self._first_tick_ns + self._tick * _TICK_NS) <= now_ns:
            self._run_tick(tick_ns, min(tick_ns + _TICK_NS, now_ns), (tick_ns + wall_offset_ns) // 1000)
        if self._flown_to_ns < now_ns:
            _fly(self._body, self._memory, self._setting, to_s(now_ns - self._flown_to_ns))
            self._flown_to_ns = now_ns

        arrived: list[object] = []
        while self._downlink and self._downlink[0][0] <= now_ns:
            arrived += self._downlink.popleft()[1]
        return arrived

    def _run_tick(self, tick_ns: int, until_ns: int, stamp_us: int) -> None:
        commander, guidance, ground = self._commander, self._guidance, self._ground
        time_s = self._tick * TICK_S
        acks = self._listen(tick_ns, time_s, stamp_us)
        commander.update(ground.landed, self._battery.warning, time_s)
        guidance.update(commander.nav_state, commander.armed, self._estimate, time_s, TICK_S)
        age_s = time_s - guidance.setpoint_s
        ramp = ground.update(commander.armed, guidance.setpoint, age_s, self._estimate, self._memory, TICK_S)

        self._estimate = np.empty(ESTIMATE_SIZE)  # A new one each time: messages keep views of it.
        _fly_through_tick(
            self._body,
            self._memory,
            self._setting,
            self._estimator.frame,
            self._estimator.draw_noise(),
            guidance.setpoint,
            ramp,
            to_s(tick_ns - self._flown_to_ns),
            to_s(until_ns - tick_ns),
            self._estimate,
        )
        self._flown_to_ns = until_ns
        if commander.armed and self._tick % _POWER_TICKS == 0:
            load_factor = sum(self._body[MOTORS:ON_GROUND].tolist()) / (4 * dynamics.TRUE_HOVER_THROTTLE)
            self._battery.drain(self.velocity_m_s, self.wind_m_s, load_factor, _POWER_TICKS * TICK_S)

        due = self._topics.due(
            self._tick, stamp_us, self._estimate, self._estimator.reset_counter, ground.landed
        )
        self._downlink.append((tick_ns + self._latency_ns, due + acks))
        self._tick += 1

    def _listen(self, tick_ns: int, time_s: float, stamp_us: int) -> list[object]:
        acks: list[object] = []
        while self._uplink and self._uplink[0][0] <= tick_ns:
            _, stamp_s, message = self._uplink.popleft()
            if isinstance(message, px4.TrajectorySetpoint):
                self._guidance.receive(message, stamp_s)
            elif isinstance(message, px4.VehicleCommand):
                result = self._commander.obey(message, time_s)
                if result is not None:
                    acks.append(px4.VehicleCommandAck(stamp_us, message.command, int(result)))
            elif isinstance(message, px4.OffboardControlMode) and (
                message.position or message.velocity or message.acceleration
            ):
                self._commander.heartbeat_s = stamp_s
        return acks
