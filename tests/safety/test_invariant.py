"""The filter on random flights. `Flight` asserts the invariant on every trajectory.

Set INVARIANT_FLIGHTS for a longer search.
"""

import os

import numpy as np
import pytest
from filter_rig import Flight, Space, moving, plan_through
from map_rig import CONFIG
from random_rig import random_flight, random_plan, with_surprise

from uav_planner.core.messages import Limit
from uav_planner.safety.safety_filter import SafetyFilter

FLIGHTS = int(os.environ.get("INVARIANT_FLIGHTS", "30"))


def fly_on_a_fixed_map(seed):
    rng = np.random.default_rng(seed)
    flight = random_flight(rng)
    for _ in range(6):
        flight.fly(random_plan(rng, flight), rng.integers(5, 45))
    return flight


def fly_with_surprises(seed):
    rng = np.random.default_rng([seed, 1])
    flight = random_flight(rng)
    for _ in range(6):
        plan = random_plan(rng, flight) if rng.random() < 0.85 else None
        error_m = rng.choice([0, 0.15]) * rng.normal(size=3)
        for _ in range(rng.integers(5, 45)):
            flight.tick(plan, position_m=flight.here.position_m + error_m)
        flight.space = with_surprise(rng, flight)
    return flight


@pytest.fixture(scope="module")
def flights():
    return [fly_on_a_fixed_map(seed) for seed in range(FLIGHTS)]


def travelled_m(flight):
    return np.linalg.norm(np.diff(flight.positions_m, axis=0), axis=1).sum()


def test_the_invariant_holds_on_fixed_maps_and_not_by_standing_still(flights):
    assert np.mean([travelled_m(flight) > 1 for flight in flights]) > 0.4
    met = {limit for flight in flights for limit in flight.limits}
    assert met >= {Limit.OBSTACLE, Limit.UNSEEN_SPACE, Limit.GEOFENCE, Limit.TURNING, Limit.NO_SOLUTION}


def test_no_nearer_at_each_tick_does_not_add_up_to_nearer(flights):
    for flight in flights:
        config, points_m = flight.config, flight.positions_m
        owed_m = flight.space.gap_m(points_m[0], config.vehicle.radius_m + config.safety.margin_m)
        assert flight.space.gap_m(points_m, owed_m) >= owed_m - 1e-3
        assert (points_m >= np.minimum(config.geofence.min_m, points_m[0]) - 1e-3).all()
        assert (points_m <= np.maximum(config.geofence.max_m, points_m[0]) + 1e-3).all()


def test_speeds_keep_to_their_limits(flights):
    for flight in flights:
        limits, first = flight.config.limits, flight.references[0]
        given_m_s = np.abs(first.velocity_m_s) + 0.15 * np.abs(first.acceleration_m_s2)
        fastest_m_s = np.linalg.norm(flight.velocities_m_s, axis=1).max()
        assert fastest_m_s <= max(limits.speed_m_s, np.linalg.norm(given_m_s)) + 0.1
        assert np.abs(flight.velocities_m_s[:, 2]).max() <= max(limits.vertical_speed_m_s, given_m_s[2]) + 0.1


def test_the_invariant_holds_as_obstacles_appear_the_vehicle_strays_and_plans_lapse():
    flights = [fly_with_surprises(seed) for seed in range(FLIGHTS)]
    assert np.mean([travelled_m(flight) > 1 for flight in flights]) > 0.25
    assert np.mean([Limit.NO_SOLUTION in flight.limits for flight in flights]) > 0.25


@pytest.mark.parametrize(
    "belief",
    [{"vehicle": {"radius_m": 0.2}}, {"geofence": {"max_m": [20, 0.55, 4]}}],
    ids=["radius", "fence"],
)
def test_the_judge_catches_a_filter_that_is_five_centimetres_out(belief):
    config = CONFIG.overlaid({"geofence": {"max_m": [20, 0.5, 4]}})
    space = Space((-1, -2, 0), (5, 2, 3)).fill((-1, -2, 0), (5, -0.5, 3))
    side_m = 0.55 if "geofence" in belief else -0.25
    flight = Flight(config, space, moving((0, 0, 1.5)))
    flight.stage = SafetyFilter(config.overlaid(belief))
    with pytest.raises(AssertionError, match="too near"):
        flight.fly(plan_through([(0, side_m, 1.5), (4, side_m, 1.5)]), 200)
