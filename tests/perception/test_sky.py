"""NaN that is open sky, NaN that is something blank, and the false patches in it."""

import numpy as np
import pytest
from map_rig import CONFIG
from sight_rig import Rig, blank, with_camera, world_of

from uav_planner.core.messages import Phase
from uav_planner.core.voxels import DISTANCE_BITS
from uav_planner.sim.world_shapes import box, rod, sphere

NAN_SKY = with_camera(nan_for="far")
FIELD, HOVER_M = world_of(), (0, 0, 3)


def patch_at(depth_m, rows=slice(140, 160), columns=slice(310, 330)):
    def spoil(image_m):
        image_m[rows, columns] = depth_m
        return image_m

    return spoil


@pytest.mark.parametrize("nan_for", ["sky", "far"])
@pytest.mark.parametrize("rpy", [(0, 0, 0), (0.3, 0.2, 0), (-0.3, -0.1, 0), (np.pi, 0, 0), (0, 0, -2.4)])
def test_sky_above_far_ground_is_free_at_the_vehicles_height(nan_for, rpy):
    rig = Rig(with_camera(nan_for=nan_for)).look(FIELD, HOVER_M, rpy, frames=8)
    x, y = 4.55 * np.cos(rpy[2]), 4.55 * np.sin(rpy[2])
    assert [rig.state(x, y, z) for z in (2.75, 3.05, 3.25)] == ["free"] * 3


def test_sky_frees_no_height_that_could_be_a_ceiling_unless_that_is_vouched_for():
    assert Rig(NAN_SKY).look(FIELD, HOVER_M).free_m[:, 2].max() < 3.5
    vouched = Rig(NAN_SKY.overlaid({"safety": {"no_ceiling_below_m": 4.0}})).look(FIELD, HOVER_M)
    assert vouched.free_m[:, 2].max() == pytest.approx(3.95)


def test_a_height_seen_to_be_free_in_one_place_is_free_under_the_sky_beside_it():
    tree = box((9, 3, 4), (1, 2, 8))
    assert Rig(NAN_SKY).look(world_of(tree), HOVER_M, frames=30).state(4.05, -1.05, 4.25) == "free"


def test_with_no_ground_in_view_nan_is_unknown():
    rig = Rig(NAN_SKY).look(FIELD, HOVER_M, (0, -0.4, 0))
    assert (rig.state(1.55, 0.05, 3.25), rig.grid.stamp_ns) == ("unknown", 0)


@pytest.mark.parametrize("nan_for", ["nothing", "far"])
@pytest.mark.parametrize(
    ("shape", "height_m"),
    [
        (box((3.1, 0, 1.5), (0.2, 3, 3)), 1.5),
        (box((3.1, 0, 3), (0.2, 2, 1.5)), 3),  # It hangs in the air.
        (box((3.1, 0, 15), (0.2, 60, 30)), 0.25),
        (box((3.1, 0, 15), (0.2, 60, 30)), 1),
        (box((3.1, 0, 15), (0.2, 60, 30)), 3),
    ],
)
def test_field_report_23_nothing_is_free_towards_a_blank_wall(shape, height_m, nan_for):
    rig = Rig(with_camera(nan_for=nan_for)).look(world_of(blank(shape)), (0, 0, height_m), frames=6)
    assert [rig.state(x, 0.05, height_m + 0.15) for x in (1.15, 2.05, 3.05, 4.05)] == ["unknown"] * 4


@pytest.mark.parametrize(
    "shape",
    [
        box((7, 0, 15), (0.2, 60, 30)),
        box((0, 1.5, 15), (60, 0.2, 30)),
        box((0, 0, 2.3), (90, 90, 0.2)),
        box((43, 0, 1.9), (80, 90, 0.2)),  # Its edge is ahead, within the start's heights.
        box((6, 0, 12), (0.2, 60, 20.4)),
        sphere((7, 0, 3), 2.5),
    ],
    ids=["wall", "side wall", "ceiling", "overhang", "hanging wall", "ball"],
)
def test_no_free_voxel_is_in_something_blank_on_the_way_towards_it(shape):
    rig, world, random = Rig(NAN_SKY), world_of(blank(shape)), np.random.default_rng(0)
    for x in np.arange(0, 3.6, 0.2):
        rig.look(world, (x, 0, 1.5 - x / 10), random.uniform(-0.2, 0.2, 3), frames=2)
    assert len(rig.free_m) > 10_000
    assert world.distances_m(rig.free_m).min() > 0


def test_a_false_far_speck_on_a_blank_wall_opens_nothing():
    wall = world_of(blank(box((3.1, 0, 15), (0.2, 60, 30))))
    speck = patch_at(np.inf, slice(240, 248), slice(None))
    assert Rig(NAN_SKY).look(wall, HOVER_M, spoil=speck).state(2.05, 0.05, 3.15) == "unknown"


def test_patches_that_come_and_go_leave_the_way_ahead_free():
    rig = Rig(with_camera(nan_for="sky", false_patches_per_s=40)).look(FIELD, HOVER_M, frames=150)
    assert np.count_nonzero(rig.occupied_m[:, 2] > 1) < 30
    assert {rig.state(x, 0.05, 3.15) for x in np.arange(0.05, 5, 0.1)} == {"free"}


@pytest.mark.parametrize("depth_m", [1.95, -np.inf])
def test_a_brief_patch_is_no_obstacle_and_leaves_the_map_fresh(depth_m):
    rig = Rig(NAN_SKY).look(FIELD, HOVER_M).look(FIELD, HOVER_M, frames=8, spoil=patch_at(depth_m))
    assert len(rig.occupied_m) == 0
    assert rig.grid.stamp_ns == rig.now_ns


def test_a_patch_that_stays_at_the_lens_of_a_moving_vehicle_stops_it():
    rig = Rig(NAN_SKY).look(FIELD, HOVER_M)
    for frame in range(12):
        rig.look(FIELD, np.add(HOVER_M, (0.07 * frame, 0, 0)), frames=1, spoil=patch_at(-np.inf))
    assert rig.grid.stamp_ns == 0


def test_a_patch_that_stays_is_an_obstacle_until_the_sky_is_seen_through_it():
    rig = Rig(NAN_SKY).look(FIELD, HOVER_M, frames=20, spoil=patch_at(1.95))
    assert rig.state(2.05, 0.02, 3.15) == "occupied"
    assert rig.look(FIELD, HOVER_M, frames=26).state(2.05, 0.02, 3.15) == "free"


def test_a_cable_against_the_sky_is_kept_though_matched_in_one_frame_of_three():
    rig, cable = Rig(NAN_SKY), world_of(rod((3.05, -4, 3.25), (3.05, 4, 3.25), 0.01))
    rig.look(cable, HOVER_M, frames=1)
    for _ in range(10):
        rig.look(cable, HOVER_M, frames=1).look(
            cable, HOVER_M, frames=2, spoil=patch_at(np.nan, slice(180), slice(None))
        )
    assert all(rig.byte(3.05, y, 3.25) & DISTANCE_BITS <= 1 for y in np.arange(-2, 2, 0.1))


def test_a_cable_leaves_the_sky_before_it_free():
    cable = world_of(rod((3.55, -4, 3.05), (3.55, 4, 3.05), 0.01))
    assert Rig(NAN_SKY).look(cable, HOVER_M).state(1.35, 0.05, 3.25) == "free"


def test_grass_at_the_lens_leaves_nothing_in_the_air_and_a_fresh_map():
    rig = Rig(with_camera(CONFIG, grass_height_m=0.5))
    rig.look(FIELD, (0, 0, 0.25), frames=10, phase=Phase.DISARMED)
    for height_m in np.arange(0.25, 1.5, 0.05):
        rig.look(FIELD, (0, 0, height_m), frames=1, phase=Phase.TAKING_OFF)
    rig.look(FIELD, (0, 0, 1.5), start_climb_m=1.25)
    assert rig.occupied_m[:, 2].max() < 0.6
    assert rig.grid.stamp_ns == rig.now_ns
    for height_m in np.arange(1.5, 0.25, -0.1):
        rig.look(FIELD, (0, 0, height_m), frames=1, phase=Phase.LANDING)
    assert rig.look(FIELD, (0, 0, 0.25), phase=Phase.DISARMED).occupied_m[:, 2].max() < 0.6
