import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial.transform import Rotation
from site_rig import ROOM, cloud, gaussians, level, merged, panels, splat, write_mesh, write_ply

from uav_planner.cli.main import main
from uav_planner.core.errors import InputError
from uav_planner.sim import world_splats
from uav_planner.sim.world_frame import ScanFrame
from uav_planner.sim.world_loader import load_world
from uav_planner.sim.world_splats import solid_voxels_m

UPRIGHT = np.eye(3)
FLOOR = splat([level(0, (0, 4), (0, 4))])


def placed(path, entry):
    world = path.with_name("world.yaml")
    world.write_text(f"obstacles: [file: {{path: {path.name}, {entry}}}]")
    return load_world(str(world))


def above_floor(*groups):
    voxels_m = solid_voxels_m(merged(FLOOR, *groups), 1.0, UPRIGHT, 0.1)
    return voxels_m[voxels_m[:, 2] > 0.3]


def test_a_gaussian_fills_its_ellipsoid_of_two_sigmas():
    turn, sigmas_m, centre_m = (
        Rotation.from_euler("zyx", [0.5, -0.3, 1.0]),
        [0.6, 0.25, 0.1],
        [1.03, 2.01, 3.0],
    )
    voxels_m = solid_voxels_m(gaussians(centre_m, sigmas_m, 0.9, turn), 1.0, UPRIGHT, 0.1)
    grid_m = (np.indices((60, 60, 60)).reshape(3, -1).T - 9.5) * 0.1
    semi_axes_m = np.hypot(2 * np.array(sigmas_m), 0.05 * 3**0.5)
    inside = np.linalg.norm(turn.inv().apply(grid_m - centre_m) / semi_axes_m, axis=1) <= 1
    assert np.unique(voxels_m.round(6), axis=0) == pytest.approx(grid_m[inside])


@pytest.mark.parametrize("seed", range(3))
def test_a_slanted_wall_of_flat_gaussians_has_no_holes(seed):
    turn = Rotation.random(random_state=seed)
    voxels_m = solid_voxels_m(splat([level(0, (-4, 4), (-4, 4))], turn=turn), 1.0, UPRIGHT, 0.1)
    cells = np.floor(voxels_m / 0.1).astype(int) + 20
    free = np.ones((40, 40, 40), bool)
    free[tuple(cells[((cells >= 0) & (cells < 40)).all(axis=1)].T)] = False
    assert ndimage.label(free)[1] == 2
    assert np.abs(voxels_m @ turn.apply([0, 0, 1])).max() < 0.09


def test_opacity_adds_up_but_haze_and_background_make_no_walls():
    def stack(count, opacity, sigma_m=0.1):
        return gaussians([(2, 2, 2)] * count, [sigma_m] * 3, opacity)

    assert len(above_floor(stack(1, 0.3))) == 0
    assert len(above_floor(stack(2, 0.3))) == len(above_floor(stack(1, 0.99))) > 30
    assert len(above_floor(stack(200, 0.05))) == 0
    assert len(above_floor(stack(1, 0.99, sigma_m=8), gaussians([0, 0, 1e9], [0.1] * 3, 0.99))) == 0


def test_broken_gaussians_are_skipped_and_two_dimensional_ones_are_flat():
    unturned = gaussians([2, 2, 2], [0.1] * 3, 0.9) | {"rot_0": np.zeros(1)}
    assert len(above_floor(unturned, gaussians([np.nan, 2, 2], [0.1] * 3, 0.9))) == 0
    flat = {name: values for name, values in FLOOR.items() if name != "scale_2"}
    assert np.abs(solid_voxels_m(flat, 1.0, UPRIGHT, 0.1)[:, 2]).max() == pytest.approx(0.05)


@pytest.mark.parametrize(
    ("turn", "up", "text"),
    [
        (Rotation.from_euler("x", 90, degrees=True), "-y", False),
        (Rotation.from_euler("x", -90, degrees=True), "Y", True),
        (Rotation.from_euler("x", 180, degrees=True), "-z", False),
        (Rotation.from_euler("y", np.arctan2(3, 4)), "[3, 0, 4]", False),
    ],
)
def test_a_stated_scale_and_up_axis_put_a_splat_in_metres(tmp_path, turn, up, text):
    path = write_ply(tmp_path / "ROOM.PLY", splat(ROOM, 2.5, turn, step_m=0.3), text)
    world = placed(path, f"scale: 2.5, up: {up}")
    assert np.array(world.extent_m()) == pytest.approx(np.array([(0, 0, 0), (12, 6, 3)]), abs=0.31)
    assert world.distance_m(np.array([1.0, 4, 1.5])) == pytest.approx(0.9, abs=0.02)
    assert max(world.distance_m(point_m) for point_m in cloud(panels(), 0.5)) < 0.01


def test_a_mesh_takes_a_scale_and_an_up_axis_too(tmp_path):
    path = write_mesh(
        tmp_path / "room.obj", ROOM, lambda points_m: 1000 * points_m[:, [0, 2, 1]] * (1, 1, -1)
    )
    assert np.array(placed(path, "scale: 0.001, up: y").extent_m()) == pytest.approx(
        np.array([(0, 0, 0), (12, 6, 3)])
    )


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("scale: 1", "no scale or up axis"),
        ("up: z", "no scale or up axis"),
        ("scale: 0.01, up: z", "scale is too small"),
        ("scale: 1000, up: z", "scale is too large"),
        ("scale: -1, up: z", "scale: should be greater"),
        ("scale: 1, up: north", "up: should be x, y, z"),
        ("scale: 1, up: [0, 0, 0]", "up: should not be zero"),
    ],
)
def test_a_missing_or_implausible_frame_is_refused(tmp_path, entry, message):
    with pytest.raises(InputError, match=message):
        placed(write_ply(tmp_path / "floor.ply", FLOOR), entry)


def test_voxelising_stops_at_its_limit(monkeypatch):
    monkeypatch.setattr(world_splats, "MAX_VOXEL_VISITS", 1000)
    with pytest.raises(InputError, match="too many voxels"):
        solid_voxels_m(FLOOR, 1.0, UPRIGHT, 0.1)


def test_a_damaged_or_empty_splat_is_refused(tmp_path):
    path = write_ply(tmp_path / "floor.ply", FLOOR)
    path.write_bytes(path.read_bytes()[:-100])
    for file, message in (
        (path, "not readable as PLY"),
        (
            write_ply(tmp_path / "a.ply", {k: v for k, v in FLOOR.items() if k != "rot_2"}),
            "no rot_2 property",
        ),
        (write_ply(tmp_path / "b.ply", gaussians(np.eye(3), [0.1] * 3, 0.01)), "opacity of 0.1"),
        (write_ply(tmp_path / "c.ply", gaussians(np.eye(3), [0.1] * 3, 0.2)), "opacity of 0.5"),
    ):
        with pytest.raises(InputError, match=message):
            placed(file, "scale: 1, up: z")


def test_sim_does_not_take_a_splat_for_a_cloud(tmp_path, capsys):
    path = write_ply(tmp_path / "floor.ply", FLOOR)
    assert main(["sim", "--world", str(path), "--start=0,0,2", "--goal=3,0,2", "--out", str(tmp_path)]) == 2
    assert "{path: floor.ply, scale: 1.0, up: -y}" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["scene.compressed.ply", "scene.SPZ", "scene.splat"])
def test_a_compressed_splat_is_refused(tmp_path, name):
    (tmp_path / name).write_bytes(
        b"ply\nformat binary_little_endian 1.0\nelement chunk 1\nproperty float min_x\n"
        b"element vertex 1\nproperty uint packed_position\nend_header\n" + bytes(8)
    )
    with pytest.raises(InputError, match="export it as an uncompressed PLY"):
        load_world(str(tmp_path / name))


def test_an_up_axis_turns_and_never_mirrors():
    for up in ("x", "-x", "+y", "-y", "z", "-z", "1,-2,0.5"):
        frame = ScanFrame(up=up)
        assert frame.rotation() @ frame.up / np.linalg.norm(frame.up) == pytest.approx([0, 0, 1])
        assert np.linalg.det(frame.rotation()) == pytest.approx(1)
