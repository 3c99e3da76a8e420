"""Turns PX4's odometry into a pose in `odom` that never jumps within an epoch."""

import math
from collections import deque
from collections.abc import Sequence

import numpy as np

from uav_planner.core.px4_messages import VehicleOdometry, VehicleStatus
from uav_planner.core.units import to_ns
from uav_planner.px4.alignment import Alignment, Pose, Seam, Stamped
from uav_planner.px4.clock import Px4Clock
from uav_planner.px4.protocol import FRAME_BODY, FRAME_FRD, FRAME_NED

AVERAGING_NS = to_ns(1.0)  # On each side of a reset. Beyond this, gyro and velocity errors take over.
LONGEST_SEAM_NS = to_ns(0.3)  # Across a longer gap, a hard manoeuvre would leave over 4 cm unaccounted for.
_EPOCHS = 2**31 - 1


class Odometry:
    def __init__(self, timeout_s: float) -> None:
        self.epoch = 0  # Until the first step.
        self.alignment = Alignment()
        self.pose = Pose(0, np.zeros(3), np.zeros(3), np.array([1.0, 0.0, 0.0, 0.0]))
        self.pose_count = 0
        self.usable = True  # Whether the newest message held an estimate.
        self._timeout_ns = to_ns(timeout_s)
        self._clock = Px4Clock()
        self._recent: deque[Stamped] = deque()  # Since the last reset.
        self._seam: Seam | None = None
        self._trusted_from_ns = 0

    def problem(self, now_ns: int) -> str:
        """Why the pose cannot be flown on; empty if it can."""
        if not self.usable:
            return "PX4's odometry holds no usable pose"
        if not self._recent:
            return "no vehicle_odometry from PX4"
        if now_ns - self.pose.stamp_ns > self._timeout_ns or now_ns < self._trusted_from_ns:
            return "PX4's odometry is late or has stopped"
        return ""

    def update(
        self, now_ns: int, messages: Sequence[VehicleOdometry], statuses: Sequence[VehicleStatus]
    ) -> None:
        self._clock.witness(now_ns, statuses)
        self.epoch = self.epoch or _epoch_at(now_ns)
        recent, count_before = self._recent, self.pose_count
        for stamp_ns, message in self._clock.stamp(now_ns, messages):
            self.usable = _is_usable(message)
            if not self.usable or (recent and stamp_ns <= recent[-1][0]):
                continue
            if recent and message.reset_counter != recent[-1][1].reset_counter:
                self._begin_frame(now_ns, stamp_ns)
            recent.append((stamp_ns, message))
            self.pose_count += 1
        if self.pose_count == count_before:
            return
        if self.pose.stamp_ns and now_ns - self.pose.stamp_ns > self._timeout_ns:
            # One burst is no recovery: the stream has to outlast another timeout.
            self._trusted_from_ns = now_ns + self._timeout_ns
        if self._seam and recent[-1][0] - self._seam.at_ns > AVERAGING_NS:
            self._seam = None
        if self._seam:
            self.alignment = self._seam.solve(recent)
        while recent[-1][0] - recent[0][0] > AVERAGING_NS:
            recent.popleft()
        self.pose = self.alignment.pose(*recent[-1])

    def begin_epoch(self, now_ns: int) -> None:
        """Continuity is lost: odom is PX4's frame again, as at the start."""
        self._seam, self.alignment, self.epoch = None, Alignment(), _epoch_at(now_ns)
        if self._recent:
            self.pose = self.alignment.pose(*self._recent[-1])

    def centre_on_vehicle(self, now_ns: int) -> None:
        """Begin an epoch with PX4's axes, and its origin at the newest pose."""
        self.begin_epoch(now_ns)
        self.alignment = Alignment(shift_m=-self.pose.position_m)
        self.pose = self.pose._replace(position_m=np.zeros(3))

    def _begin_frame(self, now_ns: int, stamp_ns: int) -> None:
        if self._seam:
            self.alignment = self._seam.solve(self._recent)
        if stamp_ns - self._recent[-1][0] <= LONGEST_SEAM_NS:
            self._seam = Seam(list(self._recent), self.alignment, stamp_ns)
        else:
            self.begin_epoch(now_ns)
        self._recent.clear()


def _epoch_at(now_ns: int) -> int:
    """Milliseconds, so that a restarted bridge does not repeat an epoch; never 0."""
    return now_ns // 1_000_000 % _EPOCHS + 1


def _is_usable(message: VehicleOdometry) -> bool:
    return (
        message.pose_frame in (FRAME_NED, FRAME_FRD)
        and message.velocity_frame in (message.pose_frame, FRAME_BODY)
        and math.isfinite(sum(message.position.tolist()) + sum(message.velocity.tolist()))
        and abs(math.hypot(*message.q.tolist()) - 1) < 0.1
    )
