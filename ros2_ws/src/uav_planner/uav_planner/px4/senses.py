"""All that the bridge knows of the vehicle, brought up to date once a step."""

from uav_planner.core import px4_messages as px4
from uav_planner.core.config import Config
from uav_planner.core.stage import Inputs
from uav_planner.px4.checks import Checks
from uav_planner.px4.ground import Ground
from uav_planner.px4.odometry import Odometry
from uav_planner.px4.pose_watch import PoseWatch
from uav_planner.px4.telemetry import Telemetry

# Of the reserve. Above this the mission stage lands, through a column that has been seen to be free.
BLIND_LANDING_SHARE = 0.85


class Senses:
    def __init__(self, config: Config) -> None:
        self.telemetry = Telemetry(BLIND_LANDING_SHARE * config.px4.battery_reserve)
        self.odometry = Odometry(config.safety.pose_timeout_s)
        self.pose = PoseWatch(config, self.telemetry, self.odometry)
        self.ground = Ground(config, self.telemetry, self.odometry)
        self.checks = Checks(config, self.telemetry, self.pose, self.ground)

    def update(self, now_ns: int, inputs: Inputs, *, idle: bool) -> None:
        """odom's origin follows a disarmed vehicle only while the bridge is `idle`."""
        self.telemetry.update(now_ns, inputs)
        self.odometry.update(now_ns, inputs.queued(px4.VehicleOdometry), self.telemetry.new_statuses)
        self.pose.update(now_ns)
        self.ground.update(now_ns, may_move_origin=idle and not self.pose.problem)
        self.checks.update(now_ns, inputs)
