import pickle

import numpy as np
import pytest
from map_rig import CONFIG
from scipy.spatial.transform import Rotation
from site_rig import ROOM, cloud, level, panels, splat, write_cloud, write_mesh, write_ply

from uav_planner.core.errors import InputError
from uav_planner.core.frames import yaw_matrix
from uav_planner.learn.run import Run
from uav_planner.learn.site import site_of, store
from uav_planner.learn.site_scenes import find_scenes, read_scene
from uav_planner.sim.world import World
from uav_planner.sim.world_frame import ScanFrame
from uav_planner.sim.world_generators import has_way

FIT_M = 0.45
Y_DOWN = Rotation.from_euler("x", 90, degrees=True)
TRUNKS = panels((), [(x, y + x % 2) for x in range(0, 21, 3) for y in (0, 4, 8)])


def read(path):
    return read_scene(path, path.name, ScanFrame(scale=2, up="-y"), FIT_M)


def is_walled_in(world, point_m):
    """Whether a level line from the point meets a surface, whichever way it goes."""
    for direction in np.array([(1, 0, 0), (-1, 0, 0), (0, 1, 0), (0, -1, 0)]):
        travelled_m = 0.0
        while (step_m := world.distance_m(point_m + travelled_m * direction)) > 0.05:
            if (travelled_m := travelled_m + step_m) > 30:
                return False
    return True


def ends_m(scene):
    return np.concatenate([scene.training.ends_m, scene.held_out.ends_m])


@pytest.mark.parametrize(
    ("write", "kind", "floor_m"),
    [
        (lambda to: write_mesh(to / "a.OBJ", ROOM, lambda m: m + np.array([5e5, 4e6, 312.3])), "mesh", 312.3),
        (lambda to: write_cloud(to / "a.ply", cloud(ROOM) @ yaw_matrix(0.6).T - 1.35), "cloud", -1.3),
        (lambda to: write_cloud(to / "a.ply", np.vstack([cloud(ROOM), (900, 5, -70)])), "cloud", 0.1),
        (lambda to: write_cloud(to / "a.ply", cloud([*panels(), level(3)]) - 7), "cloud", None),
        (lambda to: write_cloud(to / "a.ply", cloud(panels()) + 7), "cloud", None),
        (lambda to: write_ply(to / "a.ply", splat(ROOM, 2, Y_DOWN)), "splat", 0.1),
    ],
    ids=["far away", "turned", "a stray point", "a ceiling and no floor", "walls alone", "splat"],
)
def test_a_room_is_stood_on_the_ground_and_flown_inside(tmp_path, write, kind, floor_m):
    scene = read(write(tmp_path))
    assert (scene.kind, scene.floor_m) == (kind, pytest.approx(floor_m, abs=0.02))
    assert scene.size_m == pytest.approx((12, 6, 3), abs=0.7)
    world = World("", scene.shapes)
    assert all(is_walled_in(world, point_m) for point_m in ends_m(scene)[::20])
    assert min(world.distance_m(point_m) for point_m in ends_m(scene)) >= 0.79
    assert 0.8 <= ends_m(scene)[:, 2].min() < ends_m(scene)[:, 2].max() <= 2.2
    # 11.1 x 5.1 m inside the walls and 1.8 m of height, less the pillars.
    assert scene.training.volume_m3 + scene.held_out.volume_m3 == pytest.approx(85, rel=0.12)


def test_neither_the_ground_round_a_room_nor_the_corner_outside_an_l_is_used(tmp_path):
    walls = panels(((0, 0), (14, 0), (14, 5), (5, 5), (5, 12), (0, 12)), [(2.5, 8), (9, 2.5)])
    for surfaces in (
        [*ROOM, level(0, (-3, 15), (-3, 9))],
        [*walls, level(0, (0, 14), (0, 5)), level(0, (0, 5), (5, 12))],
    ):
        scene = read(write_mesh(tmp_path / "a.stl", surfaces))
        world, rng = World("", scene.shapes), np.random.default_rng(0)
        assert all(is_walled_in(world, point_m) for point_m in ends_m(scene)[::20])
        poses_m = np.concatenate([rng.uniform(*box_m, (10, 3)) for box_m in scene.training.patches_m])
        assert np.mean([is_walled_in(world, np.array([x, y, 1.5])) for x, y, _ in poses_m]) > 0.93


def test_flights_over_a_slope_are_above_it(tmp_path):
    points_m = cloud([*TRUNKS, level(0, (0, 18), (0, 9))])
    points_m[:, 2] += 0.2 * points_m[:, 0]
    scene = read(write_cloud(tmp_path / "hill.ply", points_m))
    world = World("", scene.shapes)
    for x, y, z in ends_m(scene)[::20]:
        assert (
            z < 2.4
            or min(world.distance_m(np.array([x, y, z - drop])) for drop in np.arange(0, 2.6, 0.1)) < 0.1
        )
    assert ends_m(scene)[:, 2].max() > 4


def test_a_map_of_trunks_with_no_floor_is_flown_among_them(tmp_path):
    scene = read(write_cloud(tmp_path / "map.ply", cloud(TRUNKS) - (0, 0, 11)))
    low_m, high_m = World("", scene.shapes).extent_m()
    assert (scene.floor_m, low_m[2]) == (None, pytest.approx(0, abs=0.2))
    assert ((ends_m(scene) > low_m) & (ends_m(scene) < high_m)).all()
    assert np.ptp(ends_m(scene), axis=0).max() > 14


def test_a_world_files_bounds_crop_its_scene(tmp_path):
    write_mesh(tmp_path / "wood.stl", [*TRUNKS, level(0, (-900, 900), (-900, 900))])
    with pytest.raises(InputError, match="crop it there with `bounds`"):
        read(tmp_path / "wood.stl")
    (tmp_path / "a.yaml").write_text(
        "bounds: {min: [0, 0, 0], max: [12, 9, 4]}\nobstacles: [file: {path: wood.stl}]"
    )
    assert read(tmp_path / "a.yaml").size_m == pytest.approx((12, 9, 3), abs=0.4)


@pytest.mark.parametrize(
    ("surfaces", "scale", "message"),
    [
        (ROOM, 0.2, r"too small to train in: it is 2\.\d m across"),
        (ROOM, 0.45, r"too small or too cramped to train in: it is 5\.\d x 2\.\d"),
        (ROOM, 1000, "past the limit of 400 m"),
        ([level(0)], 1, "a floor and nothing on it"),
    ],
)
def test_a_scene_that_cannot_be_flown_is_refused(tmp_path, surfaces, scale, message):
    with pytest.raises(InputError, match=message):
        read(write_mesh(tmp_path / "a.stl", surfaces, lambda points_m: points_m * scale))


def test_a_splat_on_its_side_is_questioned(tmp_path):
    assert (
        "Is its up axis right?"
        in read(write_ply(tmp_path / "a.ply", splat([*ROOM, *TRUNKS], 1.2))).description()
    )
    assert "?" not in read(write_ply(tmp_path / "a.ply", splat(ROOM, 2, Y_DOWN))).description()


def test_scenes_are_found_among_other_files(tmp_path):
    files = {
        "hall/HALL.OBJ": "",
        "hall/hall.mtl": "",
        "hall/._HALL.OBJ": "",
        "yard/deep/map.ply": "",
        "splats/lab.ply": "",
        "lab.YML": "\ufeffObstacles:\r\n- file: {path: splats/lab.ply, scale: 2, up: -y}\r\n",
        "config.yml": "!!python/object:trainer.Config {}",
        "cameras.json": "[]",
        "README": "",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text, "utf-8")
    scenes, others = find_scenes(tmp_path)
    assert [path.name for path in scenes] == ["HALL.OBJ", "lab.YML", "map.ply"]
    assert {path.name for path in others} == {"hall.mtl", "config.yml", "cameras.json", "README"}
    assert find_scenes(scenes[0]) == ([scenes[0]], [])
    (tmp_path / "lab.YML").write_text("obstacles: [")
    with pytest.raises(InputError, match=r"lab\.YML: line"):
        find_scenes(tmp_path)


def test_training_stays_out_of_the_held_out_part_and_mixes_in_generated_worlds(tmp_path):
    wall = (np.array([5.0, 0, 0]), np.array([0, 4.0, 0]), np.array([0, 0, 3.0]))
    scenes = [read(write_mesh(tmp_path / "room.stl", [*panels(pillars_m=[(9, 3)]), wall, level(0)]))]
    site = site_of(scenes, tmp_path / "kept")
    store(site, scenes)
    run = pickle.loads(pickle.dumps(Run(CONFIG, tmp_path, 1.0, 1, "", True, site)))
    seeds, (low_m, high_m) = run.world_seeds(0, 10), scenes[0].held_out.fence_m
    flights = [run.scenario(CONFIG, seed).world for seed in seeds]
    on_site = [world for world in (*flights, *map(run.sketch_world, seeds)) if ":" not in world.name]
    assert len(on_site) == 14
    for world in on_site:
        assert (world.bounds.max_m < low_m).any() or (world.bounds.min_m > high_m).any()
    tests = [site.held_out.scenario(CONFIG, seed).world for seed in range(3)]
    for world in (*on_site[:4], *tests):
        assert np.linalg.norm(world.goal_m - world.start_m) >= 2.5
        assert has_way(world, 0.4)
    assert all(np.array_equal(world.bounds.min_m, low_m) for world in tests)
