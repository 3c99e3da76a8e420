import json

import numpy as np
import pytest

from uav_planner.core.camera import Mount
from uav_planner.core.config import load_config
from uav_planner.core.errors import InputError
from uav_planner.core.frames import quaternion_from_euler
from uav_planner.core.messages import DepthFrame
from uav_planner.core.strokes import MAX_STROKE_POINTS, read_stroke
from uav_planner.core.viewpoint import Viewpoint, bearings, directions, projection


@pytest.mark.parametrize("seed", range(20))
def test_the_sketch_frame_is_level_at_the_vehicle_whatever_the_mount_and_attitude(seed):
    rng = np.random.default_rng(seed)
    mount = {
        "mount_position_m": rng.uniform(-0.2, 0.2, 3).tolist(),
        "mount_rpy_deg": rng.uniform(-25, 25, 3).tolist(),
    }
    camera = load_config().overlaid({"camera": mount}).camera
    position_m, orientation = (
        rng.uniform(-9, 9, 3),
        quaternion_from_euler(*rng.uniform(-1, 1, 3) * (0.3, 0.3, 3)),
    )
    lens_m, rotation = Mount(camera).camera_pose(position_m, orientation)
    frame = DepthFrame(
        1, 1, lens_m, rotation, np.array([80.0, 85.0, 70.0, 50.0]), np.ones((90, 160), np.float32)
    )
    view = Viewpoint.of_frame(frame, camera)

    assert view.origin_m == pytest.approx(position_m)
    assert view.odom_from_sketch[:, 2] == pytest.approx([0, 0, 1])
    assert view.sketch_from_optical[1, 2] == pytest.approx(0, abs=1e-12)
    u, v, depth_m = rng.uniform((0, 0, 1), (160, 90, 5))
    point_m = view.from_odom(lens_m + rotation @ [(u - 70) / 80, (v - 50) / 85, 1] * depth_m)
    point_uv = np.array([(u + 0.5) / 160, (v + 0.5) / 90])
    assert view.image_of(point_m) == pytest.approx(point_uv)
    assert view.lens_m + depth_m * view.rays(point_uv) == pytest.approx(point_m)


def test_a_projection_runs_on_smoothly_beside_and_behind_the_lens():
    turned_rad = np.linspace(0, 1.4 * np.pi, 100)
    spiral_m = (
        np.linspace(0, 2, 100)[:, None] * np.c_[np.cos(turned_rad), np.sin(turned_rad), np.full(100, 0.2)]
    )
    azimuth_rad, elevation_rad = projection(spiral_m).T
    assert azimuth_rad[1:] == pytest.approx(turned_rad[1:])
    assert azimuth_rad[0] == azimuth_rad[1]
    assert elevation_rad == pytest.approx(np.arctan(0.2))
    assert directions(bearings(spiral_m[-1])) * np.linalg.norm(spiral_m[-1]) == pytest.approx(spiral_m[-1])


def test_a_point_behind_the_lens_is_off_the_image_on_its_own_side():
    left, right = Viewpoint.hovering(load_config().camera).image_of(np.array([[-1, 0.5, 0], [-1, -0.5, 0]]))
    assert left[0] < 0
    assert right[0] > 1


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_stroke_file_is_read_however_it_was_saved(tmp_path, encoding):
    (path := tmp_path / "stroke.json").write_bytes(
        "[\r\n\t[0.5, 1],\r\n\r\n[4e-1, 0.5]\r\n]\r\n".encode(encoding)
    )
    assert read_stroke(path).tolist() == [[0.5, 1], [0.4, 0.5]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[]", "empty"),
        ("", "not readable as JSON"),
        ('{"u": 1}', "expected a list"),
        ("[[0.5, 1], [0.5]]", r"\[1\]"),
        ("[[0.5, NaN]]", "finite"),
        ("[[true, 0.5]]", "should be a number"),
        ("[[320, 350], [300, 180]]", "not pixels"),
        ("[" * 100_000, "nested too deeply"),
        (json.dumps([[0, 0]] * (MAX_STROKE_POINTS + 1)), "the limit is 100,000"),
    ],
    ids=lambda value: value[:20],
)
def test_what_is_not_a_stroke_is_refused_by_cause(tmp_path, text, cause):
    (path := tmp_path / "stroke.json").write_text(text)
    with pytest.raises(InputError, match=f"stroke.json.*{cause}"):
        read_stroke(path)
