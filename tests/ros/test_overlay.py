import array
import os
import subprocess
import sys
import time
from types import SimpleNamespace

import numpy as np
import pytest
from sensor_msgs.msg import Image

from uav_planner.core.config import load_config
from uav_planner.core.frames import FLU_FROM_OPTICAL
from uav_planner.core.messages import DepthFrame, Sketch
from uav_planner.nodes import overlay_picture
from uav_planner.nodes.clock import stamp_to_ns, wall_offset_ns
from uav_planner.nodes.overlay_node import DRAW_PERIOD_S, OverlayNode
from uav_planner.nodes.overlay_picture import PREVIEW, STROKE, UNKNOWN, draw, visible_segments_uv
from uav_planner.nodes.ports import Outlet
from uav_planner.nodes.topics import topic_for

CONFIG = load_config()


def frame(stamp_ns=1):
    """From the origin along +x, 90 degrees wide. A wall fills the view, but for a hole at the top left."""
    depth_m = np.full((90, 160), 4.0, np.float32)
    depth_m[:30, :30] = np.nan
    return DepthFrame(stamp_ns, 1, np.zeros(3), FLU_FROM_OPTICAL, np.array([80, 80, 79.5, 44.5]), depth_m)


def sketch(path_m, stroke_uv=((0.75, 1.0), (0.75, 0.5)), reason=""):
    stroke_uv, path_m = np.reshape(stroke_uv, (-1, 2)), np.reshape(path_m, (-1, 3))
    return Sketch(1, 1, 1, 1, stroke_uv, np.empty((0, 0, 3)), np.empty(0), path_m, reason)


class CvBridge:
    """Stands in for the one call that the node makes."""

    def cv2_to_imgmsg(self, cvim, encoding="passthrough", header=None):
        assert (cvim.dtype, cvim.shape[2], encoding) == (np.uint8, 3, "bgr8")
        height, width, _ = cvim.shape
        image = Image(height=height, width=width, encoding=encoding, step=3 * width)
        image.header, image.data = header or image.header, array.array("B", cvim.tobytes())
        return image


@pytest.mark.parametrize(
    ("path_m", "segments_uv"),
    [
        ([(2, 1, 0), (4, -1, 0)], [[(0.25, 0.5), (0.625, 0.5)]]),
        ([(2, 1, 0), (-2, 1, 0)], [[(0.25, 0.5), (0, 0.5)]]),  # Back past the left: it leaves on the left.
        ([(-1, 0, -0.45), (1.6, 0, -0.45)], [[(0.5, 1), (0.5, 0.75)]]),
        ([(1, 5, 0), (1, -5, 0)], [[(0, 0.5), (1, 0.5)]]),  # Neither end is in view.
        ([(0, 0, 0), (3, 0, 0)], [[(0.5, 0.5), (0.5, 0.5)]]),  # From the lens itself.
        ([(-2, 1, 0), (-4, -1, 0)], []),
        ([(0, 1, 0), (0, -1, 0)], []),
        ([(1, 3, 0), (-3, -1, 0)], []),  # Past a corner of the frustum.
        ([(2, 0, 0)], []),
        ([], []),
    ],
)
def test_a_path_is_cut_to_what_the_lens_can_see(path_m, segments_uv):
    found_uv = visible_segments_uv(np.reshape(path_m, (-1, 3)).astype(float), frame())
    np.testing.assert_allclose(found_uv, np.reshape(segments_uv, (-1, 2, 2)), atol=1e-9)


def test_the_picture_shows_depth_stroke_and_path_in_their_places():
    picture = draw(frame(), sketch([(2, 1, 0), (-2, 1, 0)]), None, CONFIG)
    assert picture.shape == (360, 640, 3)
    assert tuple(picture[10, 10]) == UNKNOWN
    assert tuple(picture[270, 480]) == STROKE
    assert tuple(picture[180, 80]) == PREVIEW
    assert tuple(picture[180, 560]) == (130, 130, 130)  # Where the part behind the lens would be mirrored.


def test_a_refusal_is_written_on_the_picture():
    bare = draw(frame(), None, None, CONFIG)
    refused = draw(frame(), sketch([], [], "the stroke is empty"), None, CONFIG)
    assert refused[:20].max() > 200 > bare.max()
    np.testing.assert_array_equal(refused[25:], bare[25:])


def test_it_draws_only_while_somebody_looks(run_node, monkeypatch):
    drawn, images, ticks = [], [], []
    monkeypatch.setitem(sys.modules, "cv_bridge", SimpleNamespace(CvBridge=CvBridge))
    monkeypatch.setattr(overlay_picture, "draw", lambda *inputs: drawn.append(inputs) or draw(*inputs))
    node = OverlayNode(CONFIG)
    run_until = run_node(node)
    capture_ns = time.monotonic_ns()
    outlets = {kind: Outlet(node, topic_for(kind, CONFIG)) for kind in (Sketch, DepthFrame)}
    for message in (sketch([(2, 1, 0), (4, -1, 0)]), frame(capture_ns)):
        outlets[type(message)].publish(message)
    node.every(DRAW_PERIOD_S, lambda: ticks.append(None))
    run_until(lambda: len(ticks) > 2)
    assert not drawn

    node.create_subscription(Image, "/uav_planner/view/overlay", images.append, 1)
    run_until(lambda: images)
    (image,) = images
    assert stamp_to_ns(image.header.stamp) == pytest.approx(capture_ns + wall_offset_ns(), abs=1e7)
    assert image.header.frame_id == CONFIG.ros.camera_frame
    assert tuple(np.reshape(image.data, (360, 640, 3))[180, 240]) == PREVIEW


NOISY = (
    "import sys; print('a page from NumPy', file=sys.stderr); raise AttributeError('_ARRAY_API not found')"
)
HOLLOW = "class CvBridge:\n def cv2_to_imgmsg(*_): import cv_bridge_boost"


@pytest.mark.parametrize(
    ("modules", "named"),
    [
        ({"cv_bridge": NOISY}, "_ARRAY_API not found"),
        ({"cv_bridge": HOLLOW}, "No module named 'cv_bridge_boost'"),
        (
            {"cv_bridge": HOLLOW, "cv2": "raise ImportError('libGL.so.1:\\nnot found')"},
            "libGL.so.1: not found",
        ),
    ],
    ids=["numpy-2", "no-compiled-part", "no-opencv"],
)
def test_a_failed_import_gives_one_message(tmp_path, modules, named):
    for name, source in modules.items():
        (tmp_path / f"{name}.py").write_text(source)
    environment = {**os.environ, "PYTHONPATH": f"{tmp_path}:{os.environ['PYTHONPATH']}"}
    ended = subprocess.run(
        ["uav-planner", "node", "overlay"], env=environment, capture_output=True, text=True, timeout=120
    )
    (message,) = ended.stderr.splitlines()
    assert ended.returncode == 2
    assert message.startswith("uav-planner: there will be no overlay")
    assert named in message
