"""The operator, the faults and the judge, round the real bridge and mission but no perception or planning."""

import json

import numpy as np
import pytest
from flight_rig import TINY_CAMERA, Idle, blind_scenario, blind_stages, fly_blind

from uav_planner.core import px4_messages as px4
from uav_planner.core.messages import Candidates, DepthImage, Phase, Plan, Request, VehicleState
from uav_planner.core.stage import Inputs
from uav_planner.core.units import to_ns, to_s
from uav_planner.runtime.runner import START_NS
from uav_planner.sim.flight import fly, write_outputs
from uav_planner.sim.simulator import Outcome, Simulator


def heard_of(heard, kind, from_s=0.0, until_s=np.inf):
    timed = ((to_s(now_ns - START_NS), message) for now_ns, message in heard if isinstance(message, kind))
    return [(time_s, message) for time_s, message in timed if from_s <= time_s < until_s]


def fault_flight(*faults, **options):
    return fly_blind(blind_scenario((6, 1), faults=faults, **options))


def test_goals_are_flown_in_turn_and_the_outputs_agree(tmp_path):
    scenario = blind_scenario((1, -1), goals_m=[(2, 0, 1.5), (2, 2, 2)], yaw_deg=180)
    result, _ = fly_blind(scenario)
    write_outputs(result, scenario, tmp_path)

    summary = json.loads((tmp_path / "summary.json").read_text(), parse_constant=pytest.fail)
    header, *lines = (tmp_path / "trajectory.csv").read_text().splitlines()
    rows = np.loadtxt(lines, delimiter=",")
    assert header == "t,x,y,z,vx,vy,vz,yaw"
    assert (summary["outcome"], summary["goals_reached"]) == ("arrived", 2)
    assert rows[:, 0] == pytest.approx(np.arange(len(rows)) * 0.02)
    assert rows[0, 1:7] == pytest.approx([0, 0, 1.5, 0, 0, 0], abs=1e-3)
    assert np.abs(rows[:, 7]).min() > 3.0  # Not averaged across the wrap.
    assert np.linalg.norm(rows[:, 1:4] - [2, 0, 1.5], axis=1).min() < 0.1
    assert rows[-1, 1:4] == pytest.approx([2, 2, 2], abs=0.1)
    assert np.linalg.norm(rows[-100:, 4:7], axis=1).max() <= 0.2
    assert (
        summary["flight_time_s"] == rows[-1, 0] == pytest.approx(summary["time_to_arrival_s"] + 2, abs=0.05)
    )
    assert summary["min_clearance_m"] == pytest.approx(0.75, abs=0.08)
    assert summary["speed_made_good_m_s"] == pytest.approx(4.06 / summary["time_to_arrival_s"], rel=0.05)
    assert summary["limit_shares"] == {"none": 1.0}
    assert (tmp_path / "report.html").stat().st_size > 1000


def test_take_off_and_landing_are_still_an_arrival():
    result, _ = fly_blind(blind_scenario(takeoff=True))
    heights_m = result.track.position_m[:, 2]
    assert result.outcome is Outcome.ARRIVED
    assert heights_m[[0, -1]] == pytest.approx(0.25)
    assert heights_m.max() == pytest.approx(1.5, abs=0.15)
    assert result.summary["min_clearance_m"] is None


def test_touching_an_obstacle_ends_the_flight_there():
    result, _ = fly_blind(blind_scenario((2, 0)))
    assert result.outcome is Outcome.COLLIDED
    assert result.track.clearance_m[-1] <= 0.25 < result.track.clearance_m[-2]


def test_a_soft_touch_of_the_ground_in_flight_is_a_collision():
    result, _ = fly_blind(blind_scenario(goals_m=[(0, 0, 0.2)]))
    assert result.outcome is Outcome.COLLIDED
    assert "the ground in flight" in result.summary["reason"]


def test_the_timeout_is_kept():
    result, _ = fly_blind(blind_scenario(timeout_s=1.0))
    assert (result.outcome, result.summary["flight_time_s"]) == (Outcome.TIMEOUT, 1.0)


def test_arrival_is_judged_on_the_truth():
    drifting = TINY_CAMERA.overlaid({"sim": {"drift_share": 0.5}})
    result, _ = fly_blind(blind_scenario(config=drifting, goals_m=[(8, 0, 2.5)]))
    assert result.outcome is Outcome.STOPPED
    assert "the stack reported arrival, but" in result.summary["reason"]


def test_a_stack_that_never_speaks_ends_the_flight_with_a_reason():
    result, _ = fly_blind(blind_scenario(), {"mission": Idle()})
    assert (result.outcome, result.summary["reason"]) == (Outcome.STOPPED, "the mission stage never spoke")


def test_uneven_steps_give_an_even_track():
    simulator = Simulator(blind_scenario())
    for time_s in (5.0, 5.013, 5.07, 5.071, 5.135):
        simulator.step(to_ns(time_s), Inputs())
    assert simulator.result().track.time_s == pytest.approx(np.arange(7) * 0.02)


def test_a_misspelt_stage_is_not_ignored():
    with pytest.raises(ValueError, match="planer"):
        fly(blind_scenario(), stages={**blind_stages(), "planer": Idle()})


def test_images_come_at_30_hz_60_ms_late_and_later_under_depth_delay():
    _, heard = fault_flight("depth-delay@2")
    for from_s, age_s in ((1, 0.062), (3, 0.212)):
        images = heard_of(heard, DepthImage, from_s, from_s + 1)
        assert len(images) == 30
        assert [t - to_s(image.stamp_ns - START_NS) for t, image in images] == pytest.approx([age_s] * 30)


def test_depth_is_lost_frozen_and_blind_and_comes_back():
    _, heard = fault_flight("depth-loss@0.5:1", "depth-frozen@2:1", "depth-blind@3.5:1")
    assert not heard_of(heard, DepthImage, 0.6, 1.5)
    frozen = heard_of(heard, DepthImage, 2.1, 3.0)
    assert len(frozen) == 27
    assert len({(image.source_stamp_ns, image.data.tobytes()) for _, image in frozen}) == 1
    assert {np.isnan(i.data.view(np.float32)).all() for _, i in heard_of(heard, DepthImage, 3.6, 4.5)} == {
        True
    }
    assert np.isfinite(heard_of(heard, DepthImage, 4.6)[0][1].data.view(np.float32)).any()


def test_a_clock_jump_moves_wall_stamps_and_misdates_the_frames_on_their_way():
    result, heard = fault_flight("clock-jump@1")
    ages_s = [round(t - to_s(image.stamp_ns - START_NS), 3) for t, image in heard_of(heard, DepthImage)]
    assert set(ages_s) == {0.062, 2.062}
    assert ages_s.count(2.062) <= 2
    stamps_us = [odometry.timestamp for _, odometry in heard_of(heard, px4.VehicleOdometry)]
    assert np.diff(stamps_us).max() == pytest.approx(2e6, abs=3e4)
    assert result.outcome is Outcome.ARRIVED


def test_an_estimator_reset_moves_px4s_frame_and_not_the_vehicle():
    result, heard = fault_flight("estimator-reset@0.1")
    before, after = (heard_of(heard, px4.VehicleOdometry, from_s)[0][1] for from_s in (0.05, 0.15))
    assert after.reset_counter != before.reset_counter
    assert np.linalg.norm(after.position - before.position) == pytest.approx(2, abs=0.1)
    assert np.degrees(2 * np.arccos(abs(after.q @ before.q))) == pytest.approx(30, abs=3)
    assert result.outcome is Outcome.ARRIVED


def test_odometry_slows_and_stops():
    _, heard = fault_flight("odometry-slow@1:1", "odometry-loss@3:1")
    assert len(heard_of(heard, px4.VehicleOdometry, 1, 2)) == 10
    assert not heard_of(heard, (px4.VehicleOdometry, px4.VehicleLocalPosition), 3, 4)
    assert heard_of(heard, px4.VehicleStatus, 3, 4)


def test_wind_tilts_a_hover():
    def tilt(heard):
        return np.linalg.norm(
            np.mean([s.orientation_wxyz[1:3] for _, s in heard_of(heard, VehicleState, 4)], 0)
        )

    (_, calm), (result, windy) = fault_flight(), fault_flight("wind@0")
    assert tilt(calm) < 0.005 < tilt(windy)
    assert result.outcome is Outcome.ARRIVED


@pytest.mark.parametrize(
    ("fault", "outcome", "phase"),
    [
        ("pilot-takeover@1", Outcome.HANDED_OVER, Phase.PILOT),
        ("pilot-takeover@1:5", Outcome.HANDED_OVER, Phase.FLYING),
        ("link-loss@1", Outcome.LANDED, Phase.NO_LINK),
        ("low-battery@1", Outcome.LANDED, Phase.LANDING),
    ],
)
def test_faults_that_take_the_vehicle_away(fault, outcome, phase):
    result, heard = fault_flight(fault)
    assert result.outcome is outcome
    assert result.summary["reason"]
    assert heard_of(heard, VehicleState, result.summary["flight_time_s"] - 1)[0][1].phase is phase
    assert result.track.position_m[-1, 2] == pytest.approx(
        0.25 if outcome is Outcome.LANDED else 1.5, abs=0.1
    )


class SteadyPlanner:
    def step(self, now_ns, inputs):
        zeros = np.zeros(1)
        return [
            Candidates(now_ns, 0, 0, 0, np.zeros((1, 4, 3)), 0, 4, np.zeros((1, 4)), zeros, zeros, zeros, "")
        ]


class SteadySelector:
    def step(self, now_ns, inputs):
        return [Plan(now_ns, 0, 0, 0, 0, np.zeros(1), np.zeros((4, 3)), *np.zeros((3, 4)))]


def test_the_planner_crashes_and_turns_hostile():
    scenario = blind_scenario((3, 2), faults=["planner-crash@1:1", "planner-hostile@4"])
    result, heard = fly_blind(scenario, {"planner": SteadyPlanner(), "selector": SteadySelector()})
    assert not heard_of(heard, Candidates, 1.05, 2)
    assert not heard_of(heard, Plan, 3)[0][1].path_m.any()
    hostile = heard_of(heard, Plan, 4.1)[0][1]
    assert hostile.path_m[[0, -1]] == pytest.approx(np.array([[3, 0, 1.5], [3, 3.75, 1.5]]), abs=0.1)
    summary = result.summary
    assert summary["planning_rounds"] == summary["rounds_without_clear_candidate"]
    assert summary["planning_rounds"] == pytest.approx(len(heard_of(heard, Candidates)), abs=1)


def test_a_piloted_flight_sends_nothing_and_outlasts_its_timeout():
    simulator = Simulator(blind_scenario(goals_m=(), piloted=True, takeoff=True, timeout_s=0.5))
    sent = [message for tick in range(1300) for message in simulator.step(to_ns(1 + tick / 100), Inputs())]
    assert not simulator.finished
    assert not any(isinstance(message, Request) for message in sent)
    assert simulator.result().summary["goal_distance_m"] is None
