"""The operator who draws, against a stand-in for all that reads a stroke."""

import json
from dataclasses import replace

import numpy as np
import pytest
from flight_rig import START_M, TINY_CAMERA, blind_scenario, fly_blind

from uav_planner.core.errors import InputError
from uav_planner.core.messages import Action, Plan, Request, Stroke, TaskStatus, VehicleState
from uav_planner.core.stage import Inputs
from uav_planner.core.units import to_s
from uav_planner.mission.mission import Mission
from uav_planner.perception.depth_ingest import DepthIngest
from uav_planner.runtime.runner import START_NS
from uav_planner.sim import world_shapes
from uav_planner.sim.flight import write_outputs
from uav_planner.sim.scenario import build_scenario
from uav_planner.sim.simulator import Outcome
from uav_planner.sim.strokes import Drawn, StrokeRecord, StrokeScript
from uav_planner.sim.world import World

AHEAD = np.array([[0.5, 1.0], [0.5, 0.5]])
BOW_M = 0.4


class MetreAhead:
    """In the mission's place. Each stroke is a goal 1 m along x, whose preview bows to one side."""

    def __init__(self, answers):
        self.mission, self.answers, self.count = Mission(TINY_CAMERA), answers, 0
        self.path_m, self.status, self.reason = np.empty((0, 3)), None, ""

    def step(self, now_ns, inputs):
        requests = list(inputs.queued(Request))
        if requests and requests[0].action is Action.FLY_SKETCH:
            self.status, self.reason = self.answers[self.count]
            self.count += 1
            path_m = inputs.latest(VehicleState).position_m + np.array(
                [[0, 0, 0], [0.5, BOW_M, 0], [1, 0, 0]]
            )
            refused = self.status is TaskStatus.FAILED
            self.path_m = path_m[: 0 if refused else 3]
            requests = [
                Request(requests[0].request_id, Action.GO_TO, path_m[-1] * (np.nan if refused else 1))
            ]
        return [
            replace(
                task, path_m=self.path_m, reason=self.reason if task.status is self.status else task.reason
            )
            for task in self.mission.step(now_ns, Inputs({**inputs.messages, Request: requests}))
        ]


WHOLE, SHORT = (TaskStatus.ARRIVED, ""), (TaskStatus.ARRIVED, "cut short")
REFUSED = (TaskStatus.FAILED, "a wall")


def fly_strokes(*answers, strokes=None, **options):
    scenario = blind_scenario(goals_m=(), strokes=strokes or [AHEAD] * len(answers), **options)
    stages = {"mission": MetreAhead(answers), "depth_ingest": DepthIngest(scenario.config)}
    result, heard = fly_blind(scenario, stages)
    sent = [(to_s(now_ns - START_NS), message) for now_ns, message in heard if isinstance(message, Stroke)]
    return result, sent, scenario


def test_strokes_are_flown_in_turn_each_after_a_look_and_are_reported(tmp_path):
    result, sent, scenario = fly_strokes(WHOLE, SHORT)
    write_outputs(result, scenario, tmp_path)
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert (summary["outcome"], summary["reason"]) == ("arrived", "flew 2 of 2 strokes; stroke 2: cut short")
    assert result.track.position_m[-1] == pytest.approx([2, 0, 1.5], abs=0.15)
    for figures, (time_s, stroke) in zip(summary["strokes"], sent, strict=True):
        assert 0 < time_s - to_s(stroke.frame_stamp_ns - START_NS) < 0.15
        resting = (time_s - 0.5 <= result.track.time_s) & (result.track.time_s <= time_s)
        assert time_s > 0.5 and result.track.speed_m_s[resting].max() <= 0.2
        assert figures["preview_length_m"] == pytest.approx(2 * np.hypot(0.5, BOW_M))
        assert figures["flown_length_m"] == pytest.approx(1.0, abs=0.15)
        assert figures["track_off_preview_m"] == pytest.approx(0.5 * BOW_M / np.hypot(0.5, BOW_M), abs=0.06)
    page = (tmp_path / "report.html").read_text()
    assert '"name":"Previews"' in page and "<th>stroke 2</th>" in page


def test_a_refused_stroke_stops_the_flight_and_no_more_are_sent():
    result, sent, _ = fly_strokes(WHOLE, REFUSED, WHOLE)
    assert (result.outcome, result.summary["reason"], len(sent)) == (Outcome.STOPPED, "stroke 2: a wall", 2)


def test_a_script_sees_the_true_pose_and_may_draw_again_after_a_refusal():
    seen = []

    def draw(position_m, yaw_rad, earlier):
        seen.append((position_m[0], yaw_rad, len(earlier)))
        return Drawn(AHEAD) if position_m[0] < 0.5 else None

    result, _, _ = fly_strokes(REFUSED, WHOLE, strokes=StrokeScript(draw, 4), yaw_deg=30)
    assert result.summary["reason"] == "flew 1 of 2 strokes; stroke 1: a wall"
    assert np.array(seen) == pytest.approx(np.array([(0, 0.52, 0), (0, 0.52, 1), (1, 0.52, 2)]), abs=0.1)


def test_take_off_and_landing_go_round_the_strokes():
    result, _, _ = fly_strokes(WHOLE, takeoff=True)
    assert (result.outcome, result.summary["reason"]) == (Outcome.ARRIVED, "flew the stroke and landed")
    assert result.track.position_m[-1] == pytest.approx([1, 0, 0.25], abs=0.15)


@pytest.mark.parametrize(
    ("fault", "drawn_s"), [("depth-loss@0:2", 2.6), ("depth-blind@0.3:2", 2.9), ("depth-blind@0", 5.1)]
)
def test_the_operator_waits_for_an_image_but_not_for_ever(fault, drawn_s):
    result, _, _ = fly_strokes(REFUSED, faults=[fault])
    assert result.strokes[0].drawn_s == pytest.approx(drawn_s, abs=0.25)


def test_a_pilot_who_takes_over_ends_the_strokes():
    result, sent, _ = fly_strokes(WHOLE, WHOLE, faults=["pilot-takeover@1.2"])
    assert (result.outcome, len(sent)) == (Outcome.HANDED_OVER, 1)


def test_the_correction_is_measured_from_the_plan_of_the_same_task():
    line_m = np.array([[0, 0, 1.0], [3, 0, 1]])
    record = StrokeRecord(AHEAD, 0.0, line_m[0], preview_m=line_m)
    state = type("State", (), {"reference_position_m": np.array([1, 0.5, 1])})
    task = type("Task", (), {"task_id": 2})
    for task_id, y in ((1, 9.0), (2, 0.3), (2, 0.4)):
        plan = Plan(0, 0, task_id, 0, 0, None, line_m + np.array([0, y, 0]), None, None, None)
        record.observe(line_m[0], state, task, plan)
    assert (record.reference_off_plan_m, record.reference_off_preview_m) == pytest.approx((0.2, 0.5))


def test_strokes_take_the_place_of_goals_and_widen_a_derived_fence():
    assert build_scenario("forest:1", TINY_CAMERA, strokes=[AHEAD]).goals_m == ()
    bare = World("bare", world_shapes.join([]))
    fence = build_scenario(bare, TINY_CAMERA, start_m=START_M, strokes=[AHEAD] * 3).config.geofence
    assert (fence.min_m, fence.max_m[:2]) == ((-12, -12, 0), (12, 12))
    with pytest.raises(InputError, match="in place of --goal"):
        blind_scenario(strokes=[AHEAD])
