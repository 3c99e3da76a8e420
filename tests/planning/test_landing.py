import numpy as np
import pytest
from map_rig import CONFIG, X, Y, Z, local_map, vehicle

from uav_planner.core.config import Geofence
from uav_planner.planning.landing import landing_spot
from uav_planner.sim import world_shapes
from uav_planner.sim.flight import fly
from uav_planner.sim.scenario import build_scenario
from uav_planner.sim.world import World

GROUND = Z < 0.1


def test_over_open_ground_the_spot_is_where_the_vehicle_will_stop():
    assert landing_spot(local_map(GROUND), CONFIG, vehicle((1, 1, 1.5))) == pytest.approx(
        [1, 1, 1.5], abs=0.08
    )
    assert landing_spot(local_map(GROUND), CONFIG, vehicle((1, 1, 1.5), (2, 0, 0)))[0] == pytest.approx(
        2.4, abs=0.08
    )


def test_it_is_not_over_a_table_or_unseen_space_or_outside_the_fence():
    table, unseen = (abs(X - 0.2) < 1) & (abs(Y) < 3) & (abs(Z - 0.75) < 0.05), (X < 0) & (Z < 1)
    x, y, _ = landing_spot(local_map(GROUND | table, unseen), CONFIG, vehicle())
    assert 1.2 + 0.45 <= x < 1.9
    fenced = CONFIG.overlaid({"geofence": {"max_m": [1.5, 20, 4]}})
    x, y, _ = landing_spot(local_map(GROUND | table, unseen), fenced, vehicle())
    assert x < 1.5 and abs(y) >= 3.45


def test_there_is_none_if_nothing_below_has_been_seen():
    assert landing_spot(local_map(unknown=Z < 1.2), CONFIG, vehicle()) is None


def test_a_low_battery_over_a_crate_lands_beside_it():
    crate = world_shapes.box((5, 0, 0.35), (3.5, 2, 0.7))
    world = World("crate", crate, Geofence(min_m=(-2, -4, 0), max_m=(14, 4, 3)), (0, 0, 1.6), (12, 0, 1.6))
    result = fly(
        build_scenario(world, CONFIG.overlaid({"limits": {"speed_m_s": 1.5}}), faults=["low-battery@3.5"])
    )
    assert (result.summary["outcome"], result.summary["reason"]) == (
        "landed",
        "the battery is at its reserve",
    )
    assert abs(result.track.position_m[round(3.5 * 50), 0] - 4.5) < 1
    assert (np.abs(result.track.position_m[-1, :2] - (5, 0)) > (2.0, 1.25)).any()
