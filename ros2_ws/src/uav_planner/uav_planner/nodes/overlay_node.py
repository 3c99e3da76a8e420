"""The optional node that publishes the depth image, with the stroke and the paths on it, for RViz."""

import io
from contextlib import redirect_stderr
from typing import Any

import numpy as np
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from uav_planner.core.config import Config
from uav_planner.core.errors import InputError
from uav_planner.core.messages import DepthFrame, Plan, Sketch, Task, TaskStatus
from uav_planner.nodes.clock import stamp_from_steady
from uav_planner.nodes.ports import Inlet, Watch
from uav_planner.nodes.preview import standing
from uav_planner.nodes.process import SteadyNode
from uav_planner.nodes.topics import topic_for

DRAW_PERIOD_S = 0.1
ENCODING = "bgr8"


class OverlayNode(SteadyNode):
    def __init__(self, config: Config) -> None:
        self._draw, self._bridge = _load_opencv()
        super().__init__("overlay")
        self._config = config
        self._frames = Inlet(self, topic_for(DepthFrame, config))
        self._watches = [Watch(self, topic_for(kind, config)) for kind in (Sketch, Task, Plan)]
        self._pictures = self.create_publisher(Image, "view/overlay", 1)
        self.every(DRAW_PERIOD_S, self._publish)

    def _publish(self) -> None:
        if not self._pictures.get_subscription_count():
            return  # The newest of each input waits in DDS, undecoded.
        for frame in self._frames.take():
            sketch, task, plan = (watch.newest() for watch in self._watches)
            active = task and task.status is TaskStatus.ACTIVE
            flown = plan if active and plan and plan.task_id == task.task_id else None
            picture = self._draw(frame, standing(sketch, task, frame.epoch), flown, self._config)
            header = Header(stamp=stamp_from_steady(frame.stamp_ns), frame_id=self._config.ros.camera_frame)
            self._pictures.publish(self._bridge.cv2_to_imgmsg(picture, ENCODING, header))


def _load_opencv() -> tuple[Any, Any]:
    """The function that draws, and a CvBridge that has been seen to work."""
    try:
        with redirect_stderr(io.StringIO()):  # NumPy prints a page at a module built for another version.
            from cv_bridge import CvBridge

            from uav_planner.nodes.overlay_picture import draw

            bridge = CvBridge()
            # cv_bridge hides a failure to import its compiled part until that is needed.
            bridge.cv2_to_imgmsg(np.zeros((1, 1, 3), np.uint8), ENCODING)
    except Exception as error:  # A binary mismatch can raise almost anything.
        cause = " ".join(f"{type(error).__name__}: {error}".split())
        raise InputError(
            f"there will be no overlay, as OpenCV or cv_bridge does not load ({cause:.200}). Use ROS 2's "
            f"cv_bridge with the system's python3-opencv and NumPy 1; this is NumPy {np.__version__}. "
            "The flight is not affected"
        ) from None
    return draw, bridge
