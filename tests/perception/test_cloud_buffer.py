import numpy as np
import pytest
from flight_rig import BOUNDS, poles
from map_rig import CONFIG, NOW_NS
from sight_rig import Rig

from uav_planner.core.messages import Phase
from uav_planner.core.voxels import DISTANCE_BITS, FREE_BIT, OCCUPIED
from uav_planner.sim import world_shapes
from uav_planner.sim.world import World
from uav_planner.sim.world_loader import load_world


def test_free_occupied_and_unknown():
    rig = Rig().look(poles((3, 0)))
    assert rig.state(2.0, 0.05, 1.55) == "free"
    assert rig.state(2.75, 0.05, 1.55) == "occupied"
    assert rig.state(4.0, 0.05, 1.55) == "unknown"  # In its shadow.
    assert rig.state(-2.0, 0.05, 1.55) == rig.state(1.5, 0.05, 3.0) == "unknown"  # Out of view.
    assert rig.state(6.5, 3.0, 1.55) == "free"  # +inf.
    assert rig.state(7.5, 4.0, 1.55) == "unknown"  # Beyond the trusted range.
    assert np.sqrt(rig.byte(2.05, 0.05, 1.55) & DISTANCE_BITS) == pytest.approx(7, abs=1)


@pytest.mark.parametrize("seed", range(6))
def test_what_is_called_free_is_free_and_what_is_called_occupied_is_near_a_surface(seed):
    rng, world = np.random.default_rng(seed), load_world(f"clutter:{seed}")
    rig = Rig().look(world, rpy=rng.uniform(-0.4, 0.4, 3), phase=Phase.PILOT)
    free_m, occupied_m = rig.centres_m(rig.grid.cells >= FREE_BIT), rig.centres_m(rig.grid.cells == OCCUPIED)
    assert len(free_m) > 10_000
    assert min(min(world.distance_m(point), point[2]) for point in free_m[::5]) > 0.03
    apart_m = [min(world.distance_m(point), abs(point[2])) for point in occupied_m]
    assert np.percentile(apart_m, 90) < 0.15


def test_a_two_centimetre_cable_is_mapped():
    cable = World("cable", world_shapes.rod((3.05, -4, 1.85), (3.05, 4, 1.85), 0.01), BOUNDS)
    rig = Rig().look(cable, frames=10)
    assert all(rig.byte(3.05, y, 1.85) & DISTANCE_BITS <= 1 for y in np.arange(-2, 2, 0.1))


def test_an_obstacle_goes_when_seen_through_and_not_when_old():
    rig = Rig().look(poles((3, 0)), frames=20)
    assert np.linalg.norm(rig.cloud.points_m - [2.75, 0, 1.5], axis=1).min() < 0.1
    rig.now_ns += 60 * 10**9
    rig.look(poles(), rpy=(0, 0, np.pi), frames=20)
    assert rig.state(2.75, 0.05, 1.55) == "occupied"
    assert rig.state(2.0, 0.05, 1.55) == "free"
    assert rig.cloud.points_m[:, 0].max() < 0
    assert rig.look(poles(), frames=8).state(2.75, 0.05, 1.55) == "free"


def test_the_map_rolls_and_what_it_forgets_is_unknown():
    rig = Rig().look(poles((3, 0)))
    rig.look(poles(), (-2.5, 3, 1.5), (0, 0, np.pi), frames=1)
    assert rig.state(2.75, 0.05, 1.55) == "occupied"
    assert rig.byte(2.05, 0.05, 1.55) & DISTANCE_BITS < 70
    rig.look(poles(), (5000, 0, 1.5), frames=1).look(poles(), rpy=(0, 0, np.pi), frames=1)
    assert rig.state(2.75, 0.05, 1.55) == rig.state(2.0, 0.05, 1.55) == "unknown"
    assert rig.grid.cells.shape == CONFIG.map.size_voxels


def test_the_start_cylinder_is_clear_only_under_control_and_unless_seen_otherwise():
    rig = Rig().look(poles((0.95, 0)), phase=Phase.PILOT)
    assert rig.state(-0.85, 0.05, 1.55) == "unknown"
    rig.look(poles((0.95, 0)))
    assert rig.state(-0.85, 0.05, 1.55) == rig.state(-0.55, 0.05, 1.95) == "free"
    assert rig.state(-1.15, 0.05, 1.55) == rig.state(-0.55, 0.05, 2.05) == "unknown"
    assert rig.state(0.75, 0.05, 1.55) == "occupied"


def test_blind_frames_free_nothing_and_leave_the_map_stale():
    rig = Rig().look(poles(), spoil=lambda depth_m: depth_m * np.nan)
    assert rig.grid.stamp_ns == 0
    assert rig.state(2.0, 0.05, 1.55) == "unknown"


def test_a_new_epoch_drops_the_map():
    rig = Rig().look(poles((3, 0))).look(poles(), rpy=(0, 0, np.pi), epoch=2)
    assert (rig.grid.epoch, rig.state(2.75, 0.05, 1.55)) == (2, "unknown")


def test_a_restarted_buffer_does_not_clear_a_start_that_is_long_past():
    rig = Rig().look(poles(), (3, 0, 1.5), start_position_m=np.array([0, 0, 1.5]))
    assert rig.state(0.05, 0.05, 1.55) == "unknown"


def test_a_start_is_cleared_once_a_vehicle_taken_over_at_speed_gets_there():
    start = {"start_ns": NOW_NS, "start_position_m": np.array([0, 0, 1.5])}
    rig = Rig().look(poles(), (-2, 0, 1.5), (0, 0, np.pi), **start)
    assert rig.state(0.55, 0.05, 1.55) == "unknown"
    assert rig.look(poles(), rpy=(0, 0, np.pi), **start).state(0.55, 0.05, 1.55) == "free"


def corner_at(value):
    def spoil(depth_m):
        depth_m = depth_m.copy()
        depth_m[:20, :40] = value
        return depth_m

    return spoil


def test_the_airframe_in_view_is_no_obstacle():
    rig = Rig().look(poles(), spoil=corner_at(0.11))
    assert rig.grid.stamp_ns == rig.now_ns
    assert rig.centres_m(rig.grid.cells == OCCUPIED)[:, 2].max() < 0.5


def test_something_at_the_lens_stops_the_vehicle_only_while_it_is_there():
    rig = Rig().look(poles()).look(poles(), frames=1, spoil=corner_at(-np.inf))
    assert rig.grid.stamp_ns == 0
    assert rig.look(poles(), frames=1).grid.stamp_ns == rig.now_ns
    assert rig.centres_m(rig.grid.cells == OCCUPIED)[:, 2].max() < 0.5


@pytest.mark.parametrize("side", [-1, 1])
def test_an_obstacle_just_out_of_the_picture_is_not_erased(side):
    cable = World("cable", world_shapes.rod((1.25, side * 0.012, 0), (1.25, side * 0.012, 3), 0.01), BOUNDS)
    rig = Rig().look(cable)
    for yaw_deg in np.arange(38, 42, 0.5):
        assert (
            rig.look(cable, rpy=(0, 0, side * np.radians(yaw_deg)), frames=8).state(1.25, side * 0.05, 1.55)
            == "occupied"
        )
