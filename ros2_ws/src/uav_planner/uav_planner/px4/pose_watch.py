"""Whether the pose can be flown on just now, whether it is lost, and whether it is steady enough to start."""

from collections import deque

from uav_planner.core.config import Config
from uav_planner.core.units import to_ns, to_s
from uav_planner.px4.odometry import Odometry
from uav_planner.px4.telemetry import Telemetry

WINDOW_NS = to_ns(3.0)  # Rate and gaps are judged over this long.
LONGEST_GAP_NS = to_ns(0.25)  # One message may be lost at 10 Hz.


class PoseWatch:
    def __init__(self, config: Config, telemetry: Telemetry, odometry: Odometry) -> None:
        self.problem = ""
        self.stale = False  # No new pose for a whole timeout, whatever the cause.
        self._telemetry, self._odometry = telemetry, odometry
        self._timeout_ns = to_ns(config.safety.pose_timeout_s)
        self._min_rate_hz = config.px4.min_pose_rate_hz
        self._now_ns = self._gap_counts_until_ns = 0
        self._unusable = False
        self._unusable_ns = 0  # Counts down while the estimate is good, so that flicker adds up.
        self._arrivals: deque[tuple[int, int]] = deque()  # A step's time, and the poses so far.

    @property
    def lost(self) -> bool:
        """PX4 itself does not know where it is. A pose that merely fails to arrive is not lost."""
        return self._unusable and self._unusable_ns == self._timeout_ns

    def update(self, now_ns: int) -> None:
        elapsed_ns, self._now_ns = now_ns - self._now_ns, now_ns
        counted_ns = self._unusable_ns + (elapsed_ns if self._unusable else -elapsed_ns)
        self._unusable_ns = min(max(counted_ns, 0), self._timeout_ns)
        odometry, valid = self._odometry, self._telemetry.estimate_valid
        self._unusable = not (valid and odometry.usable)
        self.problem = odometry.problem(now_ns) if valid else "PX4's position estimate is not valid"
        self.stale = now_ns - odometry.pose.stamp_ns > self._timeout_ns
        self._note_arrivals(odometry.pose_count)

    def unsteadiness(self) -> str:
        """Why a flight should not begin on this stream of poses; empty if it may."""
        if self._now_ns < self._gap_counts_until_ns:
            return f"PX4's odometry has gaps of over {to_s(LONGEST_GAP_NS):g} s"
        if len(self._arrivals) > 1:
            (first_ns, before), (last_ns, count) = self._arrivals[0], self._arrivals[-1]
            rate_hz = (count - before) / to_s(last_ns - first_ns)
            if rate_hz < self._min_rate_hz:
                return f"PX4's odometry comes at {rate_hz:.1f} Hz, under px4.min_pose_rate_hz"
        return ""

    def _note_arrivals(self, count: int) -> None:
        arrivals = self._arrivals
        last_ns, last_count = arrivals[-1] if arrivals else (self._now_ns, 0)
        if count == last_count:
            return
        if self._now_ns - last_ns > LONGEST_GAP_NS:
            self._gap_counts_until_ns = self._now_ns + WINDOW_NS
        arrivals.append((self._now_ns, count))
        while self._now_ns - arrivals[0][0] > WINDOW_NS:
            arrivals.popleft()
