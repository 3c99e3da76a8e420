"""The messages between stages.

Positions are in `odom`. Times are nanoseconds on the stack's steady clock. Messages of different
`epoch` are in unrelated frames and must not be mixed. A field that joins a released message needs a
default: that is what older recordings are read with.
"""

import math
from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np

from uav_planner.core.arrays import Bytes1, Bytes3, Floats, Floats1, Floats2, Floats3, Ints1, Singles2


@dataclass(frozen=True, eq=False)
class DepthImage:
    """A sensor_msgs/Image as it enters the stack."""

    source_stamp_ns: int  # The header's stamp, on the wall clock.
    stamp_ns: int  # The same instant on the steady clock, converted on arrival.
    encoding: str
    width: int
    height: int
    row_bytes: int
    big_endian: bool
    data: Bytes1


@dataclass(frozen=True, eq=False)
class Intrinsics:
    """A rectified pinhole camera, from sensor_msgs/CameraInfo. Pixel centres are whole numbers."""

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float


@dataclass(frozen=True, eq=False)
class DepthFrame:
    """A pooled depth image, cleared of strays, with the camera's pose at its capture.

    A cell holds its nearest surface: NaN if unknown, +inf if nothing is in range. A negative depth is a
    surface among holes: it marks an obstacle, but shows no space to be free. 0 is hidden by the airframe.
    """

    stamp_ns: int
    epoch: int
    camera_position_m: Floats1
    odom_from_optical: Floats2
    pinhole_px: Floats1  # fx, fy, cx, cy of the pooled image.
    depth_m: Singles2


@dataclass(frozen=True, eq=False)
class DepthStatus:
    stamp_ns: int
    reason: str  # Why images are not becoming frames; empty while they are.


@dataclass(frozen=True, eq=False)
class LocalMap:
    """A snapshot of the space around the vehicle. `core.voxels` explains the bytes."""

    stamp_ns: int  # Capture of the newest frame that showed anything; 0 while the lens is blocked.
    epoch: int
    voxel_m: float
    origin_voxel: Ints1  # cells[0, 0, 0] spans origin_voxel * voxel_m to one voxel more.
    cells: Bytes3

    @property
    def corner_m(self) -> Floats:
        return self.origin_voxel.astype(float) * self.voxel_m


@dataclass(frozen=True, eq=False)
class Cloud:
    """Recently seen obstacles, for people to look at."""

    stamp_ns: int
    epoch: int
    points_m: Singles2


@dataclass(frozen=True, eq=False)
class Stroke:
    """What an operator drew. It moves nothing until FLY_SKETCH is requested."""

    stroke_id: int
    frame_stamp_ns: int  # The capture of the image that it was drawn on; 0 for the newest.
    points_uv: Floats2  # 0 to 1 from the image's top left, in drawing order.


@dataclass(frozen=True, eq=False)
class SketchAdapter:
    """Two layers for each form of stroke, from stroke to projection. A layer's last row is its bias."""

    first: Floats3
    second: Floats3
    rectified: bool  # A ReLU between the layers makes it an MLP; without, it is affine.


@dataclass(frozen=True, eq=False)
class Sketch:
    """The answer to each `Stroke`: the path that it means, or why there is none."""

    stamp_ns: int
    epoch: int
    stroke_id: int
    frame_stamp_ns: int
    stroke_uv: Floats2  # Smoothed and thinned, for drawing.
    candidates_m: Floats3
    clear: Bytes1  # 1 for each candidate that is both clear and true to the stroke.
    path_m: Floats2  # No rows if none of the stroke can be flown.
    reason: str  # Why there is no path, or why it is cut short.


class Action(IntEnum):
    GO_TO = 0  # Fly to position_m.
    GO_TO_LEVEL = 1  # Fly to its x and y at the present altitude.
    CANCEL = 2  # Drop the task that request_id started, if it is still the active one.
    HOLD = 3  # Drop any task, or break off a take-off or landing, and hover.
    TAKE_OFF = 4  # Arm, and climb by position_m[2].
    ENGAGE = 5  # Take control of a vehicle that is already flying.
    LAND = 6
    FLY_SKETCH = 7  # The sketch whose stroke_id is request_id: its first position_m[0] metres, or all for 0.
    KEEP = 8  # Its sender still watches that task. Once sent it must be repeated, or the task is cancelled.


@dataclass(frozen=True, eq=False)
class Request:
    """An operator's command."""

    request_id: int
    action: Action
    position_m: Floats1


class TaskStatus(IntEnum):
    IDLE = 0
    ACTIVE = 1
    ARRIVED = 2
    CANCELLED = 3
    FAILED = 4


@dataclass(frozen=True, eq=False)
class Task:
    """The active task, or how the last one ended."""

    stamp_ns: int
    epoch: int
    task_id: int  # The time at which the task began, so it is new for each, across restarts too.
    request_id: int
    status: TaskStatus
    goal_m: Floats1
    remaining_m: float
    reason: str
    path_m: Floats2 = field(default_factory=lambda: np.empty((0, 3)))  # A sketch's path; none for a goal.


@dataclass(frozen=True, eq=False)
class Heartbeat:
    """A stage that has nothing else to say is alive, with its models loaded and warm."""

    stamp_ns: int
    stage: str


@dataclass(frozen=True, eq=False)
class Readiness:
    """The pre-flight checks that the bridge cannot make itself."""

    stamp_ns: int
    reason: str  # What fails, and what to do about it; empty if the vehicle may be armed.


@dataclass(frozen=True, eq=False)
class LinkStatus:
    """What the middleware shows of the link to PX4, and the messages on it cannot."""

    stamp_ns: int
    problem: str  # A topic that is absent or does not match px4_msgs, and what to do; else empty.
    other_writer: str  # Another publisher of setpoints or of the Offboard heartbeat; else empty.


class Phase(IntEnum):
    NO_LINK = 0
    DISARMED = 1
    PILOT = 2  # Armed, with the pilot or a PX4 mode in control.
    ENGAGING = 3
    ARMING = 4
    TAKING_OFF = 5
    FLYING = 6  # The only phase in which trajectories are tracked.
    LANDING = 7


@dataclass(frozen=True, eq=False)
class VehicleState:
    """The newest estimate, and the reference that the bridge is flying."""

    stamp_ns: int  # When the pose was measured. It repeats while no new pose arrives.
    epoch: int
    pose_valid: bool
    position_m: Floats1
    velocity_m_s: Floats1
    orientation_wxyz: Floats1
    phase: Phase
    reason: str  # The last refusal, or why the phase changed unasked.
    battery_remaining: float  # 0 to 1; NaN if unknown.
    reference_ns: int  # When the bridge sent this message; the reference holds for that instant.
    reference_position_m: Floats1
    reference_velocity_m_s: Floats1
    reference_acceleration_m_s2: Floats1
    reference_yaw_rad: float
    start_ns: int  # When the stack was last given control; 0 if nobody has vouched for the surroundings.
    start_position_m: Floats1  # The hover point there.
    start_climb_m: float  # The height of its take-off; 0 if it was taken over in the air.


@dataclass(frozen=True, eq=False)
class Candidates:
    """One planning round. With no paths, it says that the planner is alive and the plan stands."""

    stamp_ns: int  # Of the map that it was checked against.
    epoch: int
    task_id: int
    round_id: int
    paths_m: Floats3  # Candidate, point, xyz: whole plans that differ only in one window.
    window_start: int
    window_stop: int
    clearance_m: Floats2  # Candidate, point: to the nearest obstacle or blind spot.
    clear: Bytes1  # 1 where the vehicle fits all along the window.
    uncertainty_m2: Floats1
    risk: Floats1
    reason: str  # Why there is no way on; empty if there is one.
    deviation_m: Floats1 = field(default_factory=lambda: np.empty(0))  # From the sketch, if there is one.
    look_rad: float = math.nan  # Stand still and face this way; NaN to fly.


@dataclass(frozen=True, eq=False)
class LandingSpot:
    """With the battery at its reserve: a point at the vehicle's height over a column seen to be free."""

    stamp_ns: int
    epoch: int
    position_m: Floats1


@dataclass(frozen=True, eq=False)
class Plan:
    """The chosen path, with the speed and heading wanted at each point."""

    stamp_ns: int  # Of the newest planning round that let it stand.
    epoch: int
    task_id: int
    round_id: int
    candidate: int
    scores: Floats1  # Q of each candidate of that round.
    path_m: Floats2
    clearance_m: Floats1
    speed_m_s: Floats1
    heading_rad: Floats1


@dataclass(frozen=True, eq=False)
class Trajectory:
    """Verified motion that ends at rest. Between knots, acceleration and yaw are linear in time."""

    stamp_ns: int  # The time of the first knot.
    epoch: int
    time_s: Floats1
    position_m: Floats2
    velocity_m_s: Floats2
    acceleration_m_s2: Floats2
    yaw_rad: Floats1  # Not wrapped.


class Limit(IntEnum):
    """What holds the vehicle back."""

    NONE = 0
    NO_TASK = 1
    NOT_IN_CONTROL = 2
    STALE_POSE = 3
    STALE_MAP = 4
    STALE_PLAN = 5
    TURNING = 6
    OBSTACLE = 7
    UNSEEN_SPACE = 8
    GEOFENCE = 9
    TOO_STEEP = 10
    NO_SOLUTION = 11
    LATE_MAP = 12


@dataclass(frozen=True, eq=False)
class FilterStatus:
    stamp_ns: int
    epoch: int
    map_stamp_ns: int
    limit: Limit
    reason: str
    blocked_at_m: Floats1  # The obstacle or unseen voxel that limits speed; else NaN.
    allowed_speed_m_s: float
