"""Everything outside the stack, as one stage: vehicle, camera, operator, faults and judge."""

import math
from dataclasses import dataclass
from enum import Enum
from typing import Any

import numpy as np

from uav_planner.core import px4_messages as px4
from uav_planner.core.arrays import Floats
from uav_planner.core.messages import (
    Candidates,
    DepthFrame,
    DepthImage,
    FilterStatus,
    Intrinsics,
    Phase,
    Plan,
    Request,
    Stroke,
    Task,
    TaskStatus,
    VehicleState,
)
from uav_planner.core.stage import Inputs
from uav_planner.core.units import to_ns, to_s
from uav_planner.logs.track import Track, measure
from uav_planner.px4.protocol import NavState
from uav_planner.runtime.wiring import STAGES, StageSpec
from uav_planner.sim.depth_feed import DepthFeed
from uav_planner.sim.faults import FaultKind, FaultSchedule
from uav_planner.sim.journal import Journal
from uav_planner.sim.judge import TRACK_RATE_HZ, Judge
from uav_planner.sim.operator import Onlooker, Operator
from uav_planner.sim.operator_goals import GoalOperator
from uav_planner.sim.operator_strokes import StrokeOperator
from uav_planner.sim.scenario import Scenario
from uav_planner.sim.strokes import StrokeRecord
from uav_planner.sim.vehicle import SimulatedVehicle
from uav_planner.sim.wind import Wind

_FROM_PX4 = tuple(kind for kind in STAGES["px4_bridge"].queued if kind is not Request)
_TO_PX4 = (px4.OffboardControlMode, px4.TrajectorySetpoint, px4.VehicleCommand)
_POSE_TOPICS = (px4.VehicleOdometry, px4.VehicleLocalPosition)

SIMULATOR = StageSpec(
    name="simulator",
    factory="uav_planner.sim.simulator:Simulator",  # Built from a Scenario, not from a Config.
    trigger=None,
    period_s=0.01,
    latest=(VehicleState, Task, Plan, DepthFrame),
    queued=(*_TO_PX4, Candidates, FilterStatus),
    outputs=(DepthImage, Intrinsics, Request, Stroke, *_FROM_PX4),
    compute_s=0.0,
)

WALL_OFFSET_NS = to_ns(1.7e9)  # Any date will do; a fixed one keeps flights repeatable.
CLOCK_JUMP_NS = to_ns(2.0)
RESET_SHIFT_M = np.array([1.2, -1.536, 0.448])  # 2 m long, with a part on every axis.
RESET_TURN_RAD = math.radians(30)
SLOW_ODOMETRY_NS = to_ns(0.1)
FINAL_REST_S = 2.0
PX4_WAIT_S = 10.0  # PX4 may take some seconds to begin a failsafe, or to disarm after a landing.

_BUSY = (Phase.ENGAGING, Phase.ARMING, Phase.TAKING_OFF, Phase.LANDING)


class Outcome(Enum):
    ARRIVED = "arrived"
    STOPPED = "stopped"
    LANDED = "landed"
    HANDED_OVER = "handed_over"
    COLLIDED = "collided"
    TIMEOUT = "timeout"


@dataclass(frozen=True, eq=False)
class FlightResult:
    outcome: Outcome
    summary: dict[str, Any]  # What summary.json holds. The same scenario gives the same values.
    track: Track
    events: list[tuple[float, str]]
    plans: list[tuple[float, Floats]]
    strokes: list[StrokeRecord]


class Simulator:
    """Its first step is flight time 0. `wall_offset_ns` is the wall clock less the steady one."""

    def __init__(self, scenario: Scenario, wall_offset_ns: int = WALL_OFFSET_NS) -> None:
        config = scenario.config
        self.vehicle = SimulatedVehicle(
            config, scenario.start_m, scenario.yaw_rad, airborne=not scenario.takeoff
        )
        self.faults = FaultSchedule(scenario.faults)
        self.time_s = 0.0
        self.finished = False
        self.wait_until_s = 0.0  # Rest does not end the flight sooner, as when a node has yet to return.
        self._scenario = scenario
        self._wall_offset_ns = wall_offset_ns
        self._feed = DepthFeed(config, scenario.world)
        self._judge = Judge(scenario.world, self.vehicle, config.sim.radius_m)
        self._operator = _operator_for(scenario, self._judge)
        self._journal = Journal()
        self._wind = Wind(config.seed)
        self._start_ns: int | None = None
        self._pose_slots: dict[type, int] = {}
        self._battery_remaining = 1.0
        self._pilot_took_over = self._stack_flies = False
        self._restless_s = 0.0  # When the vehicle last moved, or had something left to try.
        self._ending: tuple[Outcome, str] | None = None
        self._ended_s = 0.0

    @property
    def progress(self) -> float:
        """The share of the course that is behind the vehicle."""
        return self._operator.progress

    def step(self, now_ns: int, inputs: Inputs) -> list[object]:
        if self._start_ns is None:
            self._start_ns = now_ns
        flight_ns = now_ns - self._start_ns
        dt_s, self.time_s = to_s(flight_ns) - self.time_s, to_s(flight_ns)
        for kind, begins in self.faults.advance(self.time_s):
            self._journal.note(self.time_s, f"fault {'begins' if begins else 'ends'}: {kind.value}")
            self._switch_fault(kind, begins)
        faults = self.faults.active
        if FaultKind.WIND in faults or self._wind.strength:
            self.vehicle.wind_m_s = self._wind.advance(dt_s, FaultKind.WIND in faults)

        outputs = self._step_vehicle(now_ns, flight_ns, inputs)
        self._feed.capture(flight_ns, now_ns + self._wall_offset_ns, self.vehicle, faults)
        outputs += self._feed.arrivals(flight_ns, self._wall_offset_ns)
        if self.finished:  # Under ROS the vehicle flies on while the graph shuts down.
            return outputs

        state, task = inputs.latest(VehicleState), inputs.latest(Task)
        stack_flies = self.vehicle.in_offboard and state is not None and state.phase is Phase.FLYING
        self._stack_flies = stack_flies
        self._judge.observe(self.time_s, may_touch_ground=not stack_flies, windy=self._wind.strength > 0)
        self._journal.listen(self.time_s, inputs)
        outputs += self._operator.step(self.time_s, inputs)
        if self._ending is None:
            self._ending, self._ended_s = self._find_ending(state, task), self.time_s
        # The track's last row must not come before the ending.
        last_row_s = math.floor(self.time_s * TRACK_RATE_HZ + 1e-6) / TRACK_RATE_HZ
        self.finished = self._ending is not None and last_row_s >= self._ended_s - 1e-6
        return outputs

    def result(self) -> FlightResult:
        """The flight so far, after at least one step."""
        outcome, reason = self._ending or (Outcome.STOPPED, "the flight was interrupted")
        scenario, track = self._scenario, self._judge.track()
        clearance_m = self._judge.min_clearance_m
        summary = {
            "outcome": outcome.value,
            "reason": reason,
            "stack_in_control": self._stack_flies and FaultKind.LINK_LOSS not in self.faults.active,
            **measure(track, scenario.config),
            "min_clearance_m": clearance_m if math.isfinite(clearance_m) else None,
            **self._operator.figures(track.position_m[-1]),
            **self._journal.figures(),
            "world": scenario.world.name,
            "planner": scenario.config.planner.name,
            "seed": scenario.config.seed,
            "speed_limit_m_s": scenario.config.limits.speed_m_s,
            "start_m": scenario.start_m.tolist(),
            "goals_m": [goal_m.tolist() for goal_m in scenario.goals_m],
            "faults": [str(fault) for fault in scenario.faults],
        }
        events, plans = list(self._journal.events), list(self._journal.plans)
        return FlightResult(outcome, summary, track, events, plans, list(self._operator.strokes))

    def _switch_fault(self, kind: FaultKind, begins: bool) -> None:
        """The faults that are one act. Their end is the opposite act."""
        sign = 1 if begins else -1
        if kind is FaultKind.CLOCK_JUMP:
            self._wall_offset_ns += sign * CLOCK_JUMP_NS
        elif kind is FaultKind.ESTIMATOR_RESET:
            self.vehicle.reset_estimator(sign * RESET_SHIFT_M, sign * RESET_TURN_RAD)
        elif kind is FaultKind.PILOT_TAKEOVER:
            self._pilot_took_over = True
            self.vehicle.pilot_selects(NavState.POSITION if begins else NavState.OFFBOARD)
        elif kind is FaultKind.LOW_BATTERY:
            reserve = self._scenario.config.px4.battery_reserve
            self.vehicle.set_battery(reserve if begins else self._battery_remaining)

    def _step_vehicle(self, now_ns: int, flight_ns: int, inputs: Inputs) -> list[object]:
        faults = self.faults.active
        if FaultKind.LINK_LOSS in faults:
            self.vehicle.step(now_ns, Inputs(), self._wall_offset_ns)
            return []
        passed: list[object] = []
        for message in self.vehicle.step(now_ns, inputs, self._wall_offset_ns):
            if isinstance(message, px4.BatteryStatus) and FaultKind.LOW_BATTERY not in faults:
                self._battery_remaining = message.remaining
            elif isinstance(message, _POSE_TOPICS):
                slot = flight_ns // SLOW_ODOMETRY_NS
                too_soon = FaultKind.ODOMETRY_SLOW in faults and self._pose_slots.get(type(message)) == slot
                if too_soon or FaultKind.ODOMETRY_LOSS in faults:
                    continue
                self._pose_slots[type(message)] = slot
            passed.append(message)
        return passed

    def _find_ending(self, state: VehicleState | None, task: Task | None) -> tuple[Outcome, str] | None:
        if self._judge.collision:
            return Outcome.COLLIDED, self._judge.collision
        if self._scenario.piloted:
            return None
        vehicle = self.vehicle
        trying = (
            not self._operator.done
            or (task is not None and task.status is TaskStatus.ACTIVE and not vehicle.on_ground)
            or (state is not None and state.phase in _BUSY and not vehicle.on_ground)
            or self.faults.will_end(FaultKind.PILOT_TAKEOVER)
        )
        if trying or not self._judge.at_rest:
            self._restless_s = self.time_s
        px4_may_act = vehicle.armed and (
            vehicle.on_ground or not (vehicle.in_offboard or self._pilot_took_over)
        )
        has_rested = self.time_s - self._restless_s >= (PX4_WAIT_S if px4_may_act else FINAL_REST_S)
        if has_rested and self.time_s >= self.wait_until_s:
            return self._outcome_at_rest(state)
        if self.time_s >= self._scenario.timeout_s:
            return Outcome.TIMEOUT, f"the flight was still going on after {self._scenario.timeout_s:g} s"
        return None

    def _outcome_at_rest(self, state: VehicleState | None) -> tuple[Outcome, str]:
        scenario, on_ground = self._scenario, self.vehicle.on_ground
        if self._operator.arrival_s is not None and (on_ground or not scenario.takeoff):
            return Outcome.ARRIVED, self._operator.achievement(landed=on_ground)
        if self._pilot_took_over:
            back = ", then switched back to Offboard" if self.vehicle.in_offboard else ""
            return Outcome.HANDED_OVER, f"the pilot took over{back}"
        reason = self._operator.problem or (state.reason if state else "") or "the landing was broken off"
        return Outcome.LANDED if on_ground and self._judge.has_flown else Outcome.STOPPED, reason


def _operator_for(scenario: Scenario, judge: Judge) -> Operator:
    if scenario.piloted:
        return Onlooker(scenario, judge)
    if scenario.strokes:
        return StrokeOperator(scenario, judge, scenario.strokes)
    return GoalOperator(scenario, judge)
