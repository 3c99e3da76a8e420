"""The px4_msgs that the stack speaks, cut down to the fields that it uses.

Classes and fields keep PX4's names, units and frames (NED, FRD, microseconds), so that the ROS edge
copies them by name. A field that is not listed is sent as zero.
"""

from dataclasses import dataclass

from uav_planner.core.arrays import Floats1


@dataclass(frozen=True, eq=False)
class VehicleOdometry:
    timestamp: int
    timestamp_sample: int
    pose_frame: int
    position: Floats1
    q: Floats1
    velocity_frame: int
    velocity: Floats1
    angular_velocity: Floats1
    reset_counter: int


@dataclass(frozen=True, eq=False)
class VehicleLocalPosition:
    timestamp: int
    xy_valid: bool
    z_valid: bool
    v_xy_valid: bool
    v_z_valid: bool


@dataclass(frozen=True, eq=False)
class VehicleStatus:
    timestamp: int
    arming_state: int
    nav_state: int
    failsafe: bool
    system_id: int
    pre_flight_checks_pass: bool
    nav_state_timestamp: int = 0  # When the mode last changed, on PX4's own clock.


@dataclass(frozen=True, eq=False)
class VehicleControlMode:
    timestamp: int
    flag_armed: bool
    flag_control_offboard_enabled: bool


@dataclass(frozen=True, eq=False)
class VehicleLandDetected:
    timestamp: int
    landed: bool


@dataclass(frozen=True, eq=False)
class BatteryStatus:
    timestamp: int
    voltage_v: float
    current_a: float
    remaining: float
    warning: int


@dataclass(frozen=True, eq=False)
class VehicleCommandAck:
    timestamp: int
    command: int
    result: int


@dataclass(frozen=True, eq=False)
class OffboardControlMode:
    timestamp: int
    position: bool
    velocity: bool
    acceleration: bool


@dataclass(frozen=True, eq=False)
class TrajectorySetpoint:
    timestamp: int
    position: Floats1
    velocity: Floats1
    acceleration: Floats1
    jerk: Floats1
    yaw: float
    yawspeed: float


@dataclass(frozen=True, eq=False)
class VehicleCommand:
    timestamp: int
    command: int
    param1: float
    param2: float
    param3: float
    target_system: int
    target_component: int
    source_system: int
    source_component: int
    from_external: bool
