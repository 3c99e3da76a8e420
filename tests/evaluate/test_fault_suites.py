import numpy as np
import pytest
from map_rig import CONFIG

from uav_planner.evaluate import endurance, faults, hostile, slow_stages
from uav_planner.sim.faults import FaultKind
from uav_planner.sim.vehicle import SimulatedVehicle


def test_the_fault_suite_draws_every_fault_and_mismatch(monkeypatch):
    world = faults.short_course(0)
    monkeypatch.setattr(faults, "short_course", lambda _: world)
    scenarios = [faults.faulty_flight(CONFIG, seed)[0] for seed in range(120)]
    sims = [scenario.config.sim for scenario in scenarios]
    assert {scenario.faults[0].kind for scenario in scenarios} == set(FaultKind)
    assert max(scenario.config.limits.speed_m_s for scenario in scenarios) == 5
    assert np.ptp([sim.mass_kg for sim in sims]) == pytest.approx(0.4 * 1.5, abs=0.03)
    assert np.ptp([sim.radius_m for sim in sims]) == pytest.approx(0.25, abs=0.02)
    assert np.linalg.norm([sim.camera.mount_error_rpy_deg for sim in sims], axis=1) == pytest.approx(2)
    assert {(sim.camera.stamp_error_s, sim.drift_share) for sim in sims} == {(-0.03, 0.01), (0.03, 0.01)}


def test_a_heavier_vehicle_hovers_on_more_throttle():
    heavy = CONFIG.overlaid({"sim": {"mass_kg": 1.8}})
    vehicle = SimulatedVehicle(heavy, np.array([0, 0, 1.5]), 0.0, airborne=True)
    assert vehicle._setting[-1] == pytest.approx(1.2 * 0.45)


def test_a_few_faulty_flights_touch_nothing():
    found = faults.faults_row(CONFIG, 2, 1).figures
    assert found["collided"] == 0
    assert sum(sum(outcomes.values()) for outcomes in found["outcomes"].values()) == 2


def test_hostile_plans_get_close_to_each_target_and_touch_none():
    found = hostile.hostile_row(CONFIG, 4, 1).figures
    assert (found["collided"], found["left_fence"]) == (0, 0)
    assert found["least_spare_m"] < 0.35 and found["least_inside_fence_m"] < 0.3


def test_with_slow_stages_the_vehicle_slows():
    found = slow_stages.slow_stages_row(CONFIG, 1, 1).figures
    assert found["collided"] == 0
    assert found["median_top_speed_m_s"] < 0.85 * found["usual_median_top_speed_m_s"]


def test_far_from_the_origin_it_flies_as_near_it():
    (far,), (near,) = (endurance._shuttle(CONFIG, at_m, 6.0, 1)[2] for at_m in (endurance.FAR_M, np.zeros(3)))
    assert far.mean_speed_m_s == pytest.approx(near.mean_speed_m_s, rel=0.1)
    assert far.tracking_rms_m == pytest.approx(near.tracking_rms_m, abs=0.005)
