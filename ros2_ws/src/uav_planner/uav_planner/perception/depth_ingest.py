"""The stage that pairs each depth image with the pose at its own time."""

from collections import deque
from collections.abc import Sequence
from functools import lru_cache, partial

from uav_planner.core.arrays import Floats
from uav_planner.core.camera import Mount
from uav_planner.core.config import Config
from uav_planner.core.errors import InputError
from uav_planner.core.frames import blend_quaternions
from uav_planner.core.messages import DepthFrame, DepthImage, DepthStatus, Intrinsics, VehicleState
from uav_planner.core.stage import Inputs
from uav_planner.core.units import to_ns, to_s
from uav_planner.perception.airframe_mask import hidden_cells, read_mask
from uav_planner.perception.depth_image import check_units, decode_depth_m, pool_depth

MAX_POSE_GAP_NS = to_ns(0.15)  # Across a longer gap the attitude cannot be interpolated.
CLOCK_SLACK_NS = to_ns(0.02)
STATUS_PERIOD_NS = to_ns(0.2)
POSE_HISTORY = 128
WAITING_IMAGES = 8


class DepthIngest:
    def __init__(self, config: Config) -> None:
        self._camera = config.camera
        self._mount = Mount(config.camera)
        # The mask on the frames' grid, which is worked out again only if their size changes.
        self._hidden = lru_cache(1)(partial(hidden_cells, read_mask(config.camera)))
        self._timeout_ns = to_ns(config.safety.depth_timeout_s)
        self._poses: deque[VehicleState] = deque(maxlen=POSE_HISTORY)
        self._waiting: deque[DepthImage] = deque(maxlen=WAITING_IMAGES)  # For a pose newer than them.
        self._source_stamp_ns: int | None = None
        self._arrival_ns = self._frame_ns = self._status_ns = 0
        self._problem = ""

    def step(self, now_ns: int, inputs: Inputs) -> Sequence[object]:
        for state in inputs.queued(VehicleState):
            self._remember(state)
        outputs: list[object] = []
        try:
            self._admit(now_ns, inputs.latest(DepthImage))
            if frame := self._next_frame(inputs.latest(Intrinsics)):
                outputs.append(frame)
                self._frame_ns, self._problem = frame.stamp_ns, ""
        except InputError as error:
            self._problem = str(error)
        if now_ns - self._status_ns >= STATUS_PERIOD_NS:
            self._status_ns = now_ns
            outputs.append(DepthStatus(now_ns, self._reason(now_ns)))
        return outputs

    def _remember(self, state: VehicleState) -> None:
        if self._poses and self._poses[-1].epoch != state.epoch:
            self._poses.clear()
        if state.pose_valid and (not self._poses or state.stamp_ns > self._poses[-1].stamp_ns):
            self._poses.append(state)

    def _admit(self, now_ns: int, image: DepthImage | None) -> None:
        if image is None or image.source_stamp_ns == self._source_stamp_ns:
            return
        self._source_stamp_ns, self._arrival_ns = image.source_stamp_ns, now_ns
        age_ns = now_ns - image.stamp_ns
        if not -CLOCK_SLACK_NS <= age_ns <= self._timeout_ns:
            raise InputError(f"depth images are stamped {to_s(age_ns):.2f} s ago: check the camera's clock")
        if image.stamp_ns > self._frame_ns:
            self._waiting.append(image)
            self._problem = "there is no valid pose for the time of the depth images: check PX4's odometry"

    def _next_frame(self, lens: Intrinsics | None) -> DepthFrame | None:
        image = None
        while self._waiting and self._poses and self._waiting[0].stamp_ns <= self._poses[-1].stamp_ns:
            image = self._waiting.popleft()
        if image is None or (pose := self._pose_at(image.stamp_ns)) is None:
            return None
        if lens is None:
            raise InputError("no CameraInfo has arrived for the depth images: check ros.camera_info_topic")
        depth_m = decode_depth_m(image)
        check_units(depth_m)
        cells, pinhole = pool_depth(depth_m, lens, self._camera)
        cells.put(self._hidden(cells.shape), 0)
        position_m, rotation = self._mount.camera_pose(*pose)
        return DepthFrame(image.stamp_ns, self._poses[-1].epoch, position_m, rotation, pinhole, cells)

    def _pose_at(self, stamp_ns: int) -> tuple[Floats, Floats] | None:
        after = self._poses[-1]
        for before in reversed(self._poses):
            if before.stamp_ns <= stamp_ns:
                gap_ns = after.stamp_ns - before.stamp_ns
                if gap_ns > MAX_POSE_GAP_NS:
                    return None
                share = (stamp_ns - before.stamp_ns) / max(gap_ns, 1)
                position_m = before.position_m + share * (after.position_m - before.position_m)
                return position_m, blend_quaternions(before.orientation_wxyz, after.orientation_wxyz, share)
            after = before
        return None

    def _reason(self, now_ns: int) -> str:
        if now_ns - self._frame_ns <= self._timeout_ns:
            return ""
        if now_ns - self._arrival_ns > self._timeout_ns:
            return "no new depth image is arriving: check the camera's cable and driver, and ros.depth_topic"
        return self._problem
