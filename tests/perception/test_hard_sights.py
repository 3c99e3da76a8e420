"""Short flights of the whole stack among things that are hard to see."""

from dataclasses import replace

import numpy as np
import pytest
from map_rig import CONFIG
from sight_rig import blank, with_camera, world_of

from uav_planner.core.config import Geofence
from uav_planner.core.messages import DepthImage
from uav_planner.core.stage import Inputs
from uav_planner.evaluate.open_field import masked, spoilt
from uav_planner.perception.depth_ingest import DepthIngest
from uav_planner.sim.flight import fly
from uav_planner.sim.scenario import build_scenario
from uav_planner.sim.world_shapes import box, cylinder, rod

FENCE = Geofence(min_m=(-5, -3, 0), max_m=(10, 3, 4))
IMPATIENT = CONFIG.overlaid({"mission": {"blocked_timeout_s": 3, "progress_timeout_s": 4}})
NAN_SKY = {"nan_for": "far", "false_patches_per_s": 20}
ROOM_M = CONFIG.vehicle.radius_m + 0.05


def flight(shapes, *goals_m, config=CONFIG, start_m=(0, 0, 1.5), fence=FENCE, stages=None, **options):
    scenario = build_scenario(
        world_of(*shapes), config, bounds=fence, start_m=start_m, goals_m=goals_m, timeout_s=40, **options
    )
    return fly(scenario, stages=stages)


def assert_ends(result, outcome):
    assert result.summary["outcome"] == outcome, result.summary["reason"]
    assert (result.summary["min_clearance_m"] or np.inf) > ROOM_M


def test_propellers_grass_and_nan_sky_at_once(tmp_path):
    config = masked(spoilt(with_camera(width=320, height=180), np.random.default_rng(0)), tmp_path)
    assert_ends(flight([], (6, 2, 1.5), config=config, takeoff=True), "arrived")


@pytest.mark.parametrize(("camera", "takeoff"), [({}, False), (NAN_SKY, True)])
def test_field_report_23_a_blank_wall_that_fills_the_view_is_not_approached(camera, takeoff):
    wall, lane = blank(box((3.1, 0, 15), (0.2, 60, 30))), Geofence(min_m=(-1, -0.5, 0), max_m=(8, 0.5, 3))
    result = flight([wall], (6, 0, 1.5), config=with_camera(IMPATIENT, **camera), fence=lane, takeoff=takeoff)
    assert_ends(result, "stopped")
    assert result.track.position_m[:, 0].max() < CONFIG.safety.start_radius_m


def test_a_blank_ceiling_that_looks_like_sky_is_not_climbed_into():
    ceiling = blank(box((0, 0, 2.3), (90, 90, 0.2)))
    assert_ends(flight([ceiling], (5, 0, 3), config=with_camera(IMPATIENT, **NAN_SKY)), "stopped")


def test_field_report_25_a_wall_wider_than_the_view_ends_in_a_reported_stop():
    yard = Geofence(min_m=(-1, -1.5, 0), max_m=(8, 1.5, 2))
    result = flight([box((3.1, 0, 15), (0.2, 60, 30))], (6, 0, 1.5), config=IMPATIENT, fence=yard)
    assert_ends(result, "stopped")
    assert "no way to the goal" in result.summary["reason"]


@pytest.mark.parametrize("camera", [{}, NAN_SKY])
def test_a_cable_and_thin_poles(camera):
    cable = rod((4, -9, 1.7), (4, 9, 1.7), 0.01)
    poles = [cylinder((6, y, 3), 0.01, 6) for y in (-1.5, 0, 1.5)]
    assert_ends(flight([cable, *poles], (8, 0, 1.2), config=with_camera(**camera)), "arrived")


def test_an_overhang_is_passed_under_before_the_climb():
    assert_ends(flight([box((4, 0, 3), (2, 20, 2.6))], (9, 0, 2)), "arrived")


@pytest.mark.parametrize("way", [(0, 1), (-1, 0)])
def test_an_obstacle_beside_or_behind_the_start_and_on_the_way(way):
    x, y = way
    assert_ends(flight([cylinder((1.3 * x, 1.3 * y, 2), 0.25, 4)], (2.9 * x, 2.9 * y, 1.5)), "arrived")


def test_field_report_25_a_pole_that_was_turned_away_from_is_still_avoided():
    pole = cylinder((2.5, 0.7, 2), 0.05, 4)
    assert_ends(flight([pole], (3, 0, 1.5), (2, 1.4, 1.5)), "arrived")


class Speckled(DepthIngest):
    """In each image, 1,000 lone pixels and 50 clumps of four are at a false depth, or -inf."""

    def __init__(self):
        super().__init__(CONFIG)
        self.random = np.random.default_rng(0)

    def step(self, now_ns, inputs):
        if (image := inputs.latest(DepthImage)) is None:
            return super().step(now_ns, inputs)
        depth_m = image.data.view(np.float32).copy()
        for count, offsets in [(1000, [0]), (50, [0, 1, image.width, image.width + 1])]:
            false_m = self.random.uniform(0, 6, (count, 1))
            places = self.random.integers(depth_m.size - offsets[-1], size=(count, 1)) + offsets
            depth_m[places] = np.where(false_m < 0.1, -np.inf, false_m)
        speckled = replace(image, data=depth_m.view(np.uint8))
        return super().step(now_ns, Inputs({**inputs.messages, DepthImage: [speckled]}))


def test_speckle_neither_stops_the_vehicle_nor_hides_a_pole():
    result = flight([cylinder((4, 0, 2), 0.02, 4)], (8, 0, 1.5), stages={"depth_ingest": Speckled()})
    assert_ends(result, "arrived")
    assert result.summary["speed_made_good_m_s"] > 1.3
