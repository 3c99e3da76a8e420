"""What must hold before the stack takes the vehicle. Each check returns what fails and what to do, or ''."""

from uav_planner.core.config import Config
from uav_planner.core.messages import LinkStatus, Readiness
from uav_planner.core.stage import Inputs
from uav_planner.core.units import to_ns
from uav_planner.px4.ground import Ground
from uav_planner.px4.pose_watch import PoseWatch
from uav_planner.px4.telemetry import Telemetry

READINESS_TIMEOUT_NS = to_ns(1.0)  # Five of its periods.

LOW_BATTERY = "the battery is at its reserve"
FENCE_UNKNOWN = "the take-off point is not known, so neither is the geofence: land and disarm"
_NO_STATUS = "no vehicle_status from PX4: check the link, and that px4_msgs matches the firmware"
_FAILSAFE = "PX4 is in a failsafe: read its cause in the ground station, then select another mode"
_NO_READINESS = "the preflight node is silent: wait for it to start, or read its log"
_CHECK_POSE = "check PX4's estimator and the link"
_CHECK_LINK = "check the link's baud rate, flow control and load"


class Checks:
    def __init__(self, config: Config, telemetry: Telemetry, pose: PoseWatch, ground: Ground) -> None:
        self.rival = ""  # Another program that can command PX4.
        self._takeoff_battery = config.px4.takeoff_battery
        self._telemetry, self._pose, self._ground = telemetry, pose, ground
        self._link_problem = self._stack_problem = ""

    def update(self, now_ns: int, inputs: Inputs) -> None:
        if link := inputs.latest(LinkStatus):
            self._link_problem = link.problem
            self.rival = (
                link.other_writer and f"another program commands PX4, so stop it: {link.other_writer}"
            )
        readiness = inputs.latest(Readiness)
        fresh = readiness and now_ns - readiness.stamp_ns <= READINESS_TIMEOUT_NS
        self._stack_problem = readiness.reason if readiness and fresh else _NO_READINESS

    def to_hold(self) -> str:
        """The least: without it there is no heartbeat, and the pilot's switch does nothing."""
        status = self._telemetry.status
        if problem := self._link_problem or self.rival:
            return problem
        if status is None or not self._telemetry.in_touch:
            return _NO_STATUS
        if status.failsafe:
            return _FAILSAFE
        return self._pose.problem and f"{self._pose.problem}: {_CHECK_POSE}"

    def to_engage(self) -> str:
        if problem := self.to_hold():
            return problem
        if unsteadiness := self._pose.unsteadiness():
            return f"{unsteadiness}: {_CHECK_LINK}"
        if self._telemetry.battery_low:
            return f"{LOW_BATTERY}: change it"
        return "" if self._ground.fence_known else FENCE_UNKNOWN

    def to_arm(self) -> str:
        if problem := self.to_engage():
            return problem
        remaining = self._telemetry.battery_remaining  # NaN, which passes, if PX4 does not tell.
        if remaining < self._takeoff_battery:
            return f"the battery is at {remaining:.0%}, under px4.takeoff_battery: change it"
        return self._stack_problem

    def to_lift_off(self) -> str:
        """With the motors running, the charge may sag and the estimate may falter for a moment."""
        if self._pose.stale:
            return self._pose.problem
        return self._link_problem or self.rival or self._stack_problem
