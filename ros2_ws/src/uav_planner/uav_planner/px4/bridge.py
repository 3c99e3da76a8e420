"""The stage that talks to PX4: its telemetry in, and the heartbeat, commands and setpoints out."""

from uav_planner.core import px4_messages as px4
from uav_planner.core.config import Config
from uav_planner.core.frames import yaw_of
from uav_planner.core.messages import Phase, Request, Trajectory, VehicleState
from uav_planner.core.stage import Inputs
from uav_planner.core.trajectory import Reference
from uav_planner.px4.protocol import STAMP_ON_ARRIVAL
from uav_planner.px4.requests import Requests
from uav_planner.px4.senses import Senses
from uav_planner.px4.state_machine import StateMachine

_HEARTBEAT = px4.OffboardControlMode(STAMP_ON_ARRIVAL, position=True, velocity=True, acceleration=True)


class Px4Bridge:
    def __init__(self, config: Config) -> None:
        self._senses = Senses(config)
        self._machine = StateMachine(config, self._senses)
        self._requests = Requests(config, self._senses, self._machine)

    def step(self, now_ns: int, inputs: Inputs) -> list[object]:
        machine, telemetry, odometry = self._machine, self._senses.telemetry, self._senses.odometry
        self._senses.update(now_ns, inputs, idle=machine.idle)
        machine.update(now_ns)
        for request in inputs.queued(Request):
            self._requests.obey(request)

        outputs: list[object] = [_HEARTBEAT] if machine.heartbeat else []
        if machine.order and (status := telemetry.status):
            command = machine.order.pursue(now_ns, inputs.queued(px4.VehicleCommandAck), status.system_id)
            outputs += [command] if command else []

        pose = odometry.pose
        if machine.guidance:
            following = machine.phase == Phase.FLYING and not machine.holdup()
            offer = inputs.latest(Trajectory) if following else None
            sighting = None if self._senses.pose.problem else pose
            reference, demand = machine.guidance.step(now_ns, sighting, offer)
            # A link that has just come back may lead into a failsafe. Only the next status can tell.
            if telemetry.in_touch or telemetry.silent:
                outputs.append(odometry.alignment.setpoint(demand))
        else:
            reference = Reference.at_rest(pose.position_m, yaw_of(pose.orientation_wxyz))
        return [self._state(now_ns, reference), *outputs]

    def _state(self, now_ns: int, reference: Reference) -> VehicleState:
        machine, senses = self._machine, self._senses
        pose = senses.odometry.pose
        return VehicleState(
            stamp_ns=pose.stamp_ns,
            epoch=senses.odometry.epoch,
            pose_valid=not senses.pose.problem,
            position_m=pose.position_m,
            velocity_m_s=pose.velocity_m_s,
            orientation_wxyz=pose.orientation_wxyz,
            phase=machine.phase,
            reason=self._reason(),
            battery_remaining=senses.telemetry.battery_remaining,
            reference_ns=now_ns,
            reference_position_m=reference.position_m,
            reference_velocity_m_s=reference.velocity_m_s,
            reference_acceleration_m_s2=reference.acceleration_m_s2,
            reference_yaw_rad=reference.yaw_rad,
            start_ns=machine.start.stamp_ns,
            start_position_m=machine.start.position_m,
            start_climb_m=machine.start.climb_m,
        )

    def _reason(self) -> str:
        """What holds a flight back just now comes before the last event."""
        machine = self._machine
        if machine.guidance and machine.phase == Phase.FLYING:
            if holdup := machine.holdup():
                return f"holding: {holdup}"
            if machine.guidance.follower.refusal:
                return f"trajectory refused: {machine.guidance.follower.refusal}"
        return machine.reason or self._senses.checks.to_hold() or machine.advice()
