import numpy as np
import pytest
from map_rig import CONFIG
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore
from sight_rig import Rig, with_camera, world_of

from uav_planner.cli.main import main
from uav_planner.core.errors import InputError
from uav_planner.evaluate.open_field import masked
from uav_planner.perception.airframe_mask import read_mask, resized
from uav_planner.perception.bench_capture import find_airframe
from uav_planner.sim.depth_camera import bench_images_m
from uav_planner.sim.world_shapes import rod

AIRFRAME = with_camera(propeller_radius_m=0.1, legs=True)
TYPES = get_typestore(Stores.ROS2_HUMBLE)


@pytest.fixture(scope="module")
def with_mask(tmp_path_factory):
    return masked(AIRFRAME, tmp_path_factory.mktemp("mask"))


def room(rows=slice(0), columns=slice(0), depth_m=-np.inf, count=30):
    image_m = np.full((90, 160), 3.0, np.float32)
    image_m[rows, columns] = depth_m
    return [image_m] * count


def write_bag(path, images_m, topic=CONFIG.ros.depth_topic, storage=StoragePlugin.SQLITE3):
    kind, types = "sensor_msgs/msg/Image", TYPES.types
    header = types["std_msgs/msg/Header"](types["builtin_interfaces/msg/Time"](0, 0), "")
    with Writer(path, version=8, storage_plugin=storage) as bag:
        connection = bag.add_connection(topic, kind, typestore=TYPES)
        for number, pixels in enumerate(images_m):
            data = pixels.reshape(-1).view(np.uint8)
            image = types[kind](header, *pixels.shape, "32FC1", 0, pixels.strides[0], data)
            bag.write(connection, number, TYPES.serialize_cdr(image, kind))
    return str(path)


def mask_in(path, config=CONFIG):
    return read_mask(config.overlaid({"camera": {"airframe_mask": str(path)}}).camera)


@pytest.mark.parametrize("storage", list(StoragePlugin))
def test_a_bag_gives_a_mask_with_a_margin_and_a_picture(tmp_path, capsys, storage):
    bag = write_bag(tmp_path / "bench", room(slice(10), slice(20)), storage=storage)
    assert main(["mask", bag, "--out", str(tmp_path / "mask.yaml")]) == 0
    expected = np.zeros((90, 160), bool)
    expected[:13, :23] = True
    assert (mask_in(tmp_path / "mask.yaml") == expected).all()
    assert capsys.readouterr().out.startswith("#" * 12 + "." * 68 + "\n")


def test_the_command_refuses_bad_input_and_overwrites_nothing(tmp_path, capsys):
    out, other = tmp_path / "mask.yaml", write_bag(tmp_path / "other", room(), topic="/depth")
    for bag, message in [(other, "it has /depth"), (str(tmp_path / "absent"), "not readable as a bag")]:
        assert main(["mask", bag, "--out", str(out)]) == 2
        assert message in capsys.readouterr().err
    assert main(["mask", "--simulated", "--out", str(out)]) == 0
    assert "no mask is needed" in capsys.readouterr().out
    assert not out.exists()
    out.write_text("mine")
    assert main(["mask", "--simulated", "--out", str(out)]) == 2
    assert out.read_text() == "mine"


@pytest.mark.parametrize(
    ("images_m", "message"),
    [
        (room(count=29), "needs at least 30"),
        (room(slice(None), slice(None), np.nan), "almost no depth"),
        (room(slice(30, 60), slice(20, 40), 0.3), "not the airframe"),
        (room(slice(None), slice(61)), "40% of the picture"),
        (room(slice(15), slice(70, 90)), "of straight ahead"),
        ([*room(), np.ones((45, 80), np.float32)], "change size"),
    ],
)
def test_a_capture_that_would_give_a_wrong_mask_is_refused(images_m, message):
    with pytest.raises(InputError, match=message):
        find_airframe(images_m, CONFIG)


def test_the_mask_covers_all_that_another_run_of_the_propellers_spoils(with_mask):
    hidden = resized(read_mask(with_mask.camera), (360, 640))
    at_lens = np.any([image_m < 1 for image_m in bench_images_m(AIRFRAME.overlaid({"seed": 9}))], axis=0)
    assert at_lens[:90].mean() > 0.1
    assert not (at_lens & ~hidden).any()


def test_unmasked_propellers_make_the_map_stale_and_masked_ones_show_nothing(with_mask):
    field, bare = world_of(), Rig(AIRFRAME)
    assert bare.look(field).grid.stamp_ns == 0
    rig = Rig(with_mask).look(field, frames=10)
    assert rig.grid.stamp_ns == rig.now_ns
    assert rig.occupied_m[:, 2].max() < 0.5
    assert [rig.state(3.05, y, 2.85) for y in (0.05, 2.45)] == ["free", "unknown"]


def test_an_obstacle_that_passes_behind_the_mask_is_not_erased(with_mask):
    twig = world_of(rod((1.22, 0.0, 1.995), (1.28, 0.09, 1.995), 0.005))
    rig = Rig(with_mask).look(twig)
    for yaw_deg in np.arange(0, 40, 2):
        assert (
            rig.look(twig, rpy=(0, 0, np.radians(-yaw_deg)), frames=6).state(1.25, 0.05, 1.95) == "occupied"
        )


def test_a_mask_file_as_people_save_it_and_its_mistakes(tmp_path):
    path = tmp_path / "mask.yaml"
    path.write_bytes('\ufeffField_of_view_deg: [85, 54]\r\n\r\nrows:\r\n- "#.."\r\n- "..."\r\n'.encode())
    assert resized(mask_in(path), (2, 4)).tolist() == [[True, True, False, False], [False] * 4]
    for text, message in [
        ('field_of_view_deg: [69, 42]\nrows: ["#."]', "make it again"),
        ('field_of_view_deg: [85, 54]\nrows: ["#.", "."]', "one length"),
        ('field_of_view_deg: [85, 54]\nrows: ["x."]', r"rows\[0\]"),
    ]:
        path.write_text(text)
        with pytest.raises(InputError, match=message):
            mask_in(path)
