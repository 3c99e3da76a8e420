import math
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest
import yaml
from flight_rig import START_M, AlwaysReady, BeeLine, Idle, blind_scenario, fly_blind, poles
from rosbags.highlevel import AnyReader

from uav_planner.core.config import load_config
from uav_planner.core.errors import InputError
from uav_planner.core.messages import Candidates, Task, TaskStatus
from uav_planner.logs import step_log
from uav_planner.logs.replay import replay
from uav_planner.logs.step_log import StepLogWriter, read_step_log
from uav_planner.mission.mission import Mission
from uav_planner.runtime.runner import START_NS, Transport
from uav_planner.sim.flight import fly
from uav_planner.sim.scenario import build_scenario

# Written by the first release: its default.yaml, and 0.7 s of a greedy flight with a tiny map and camera.
FORMAT_1 = Path(__file__).parent / "format_1"
BLIND = {
    **dict.fromkeys(["depth_ingest", "cloud_buffer", "planner", "selector"], lambda config: Idle()),
    "preflight": lambda config: AlwaysReady(),
    "safety_filter": lambda config: BeeLine(),
}


def record(path, timeout_s=0.1, **options):
    scenario = blind_scenario(faults=["estimator-reset@0.5", "clock-jump@0.7"], timeout_s=timeout_s)
    with StepLogWriter(path, scenario.config) as writer:
        fly_blind(scenario, recorder=writer, **options)
    return scenario


def test_a_lossy_run_replays_and_a_changed_stage_is_found(tmp_path):
    record(tmp_path / "log", timeout_s=2, transport=Transport(loss_share=0.1))
    report = replay(tmp_path / "log", BLIND)
    assert report.identical
    assert report.steps["px4_bridge"] == 101

    class Changed(Mission):
        def step(self, now_ns, inputs):
            tasks = super().step(now_ns, inputs)
            return [replace(task, reason="new") for task in tasks] if now_ns > START_NS else tasks

    report = replay(tmp_path / "log", BLIND | {"mission": Changed})
    assert report.differing_steps == {"mission": report.steps["mission"] - 1}
    assert report.first_differences["mission"].what == "Task differs in reason"


def test_a_sketch_flight_replays(tmp_path):
    config = load_config().overlaid({"sim": {"camera": {"width": 160, "height": 90, "rate_hz": 15}}})
    stroke_uv = [(0.5, 1.0), (0.4, 0.75), (0.5, 0.5)]
    scenario = build_scenario(poles((2.5, -1.5)), config, start_m=START_M, strokes=[stroke_uv], timeout_s=2.5)
    with StepLogWriter(tmp_path / "log", scenario.config) as writer:
        result = fly(scenario, recorder=writer)
    assert result.summary["path_length_m"] > 0.5
    report = replay(tmp_path / "log")
    assert report.steps["sketcher"] > 0
    assert report.first_differences == {}


def test_the_log_is_a_self_describing_bag_with_its_configuration(tmp_path):
    scenario = record(tmp_path / "log")
    with read_step_log(tmp_path / "log") as (config, _):
        assert config == scenario.config
    with AnyReader([tmp_path / "log"]) as bag:
        last = {c.topic: bag.deserialize(data, c.msgtype) for c, _, data in bag.messages()}
    assert last["/uav_planner/depth_image"].encoding == "32FC1"


def test_a_log_replaces_a_log_and_nothing_else(tmp_path):
    record(tmp_path / "log")
    record(tmp_path / "log")
    (tmp_path / "log" / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="in the way"):
        record(tmp_path / "log")
    assert len(list((tmp_path / "log").iterdir())) == 3


def test_later_versions_and_broken_logs_are_refused(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="not readable"):
        replay(tmp_path / "log")
    with monkeypatch.context() as later_release:
        later_release.setattr(step_log, "FORMAT_VERSION", 3)
        record(tmp_path / "log")
    with pytest.raises(InputError, match="format_version: this release reads 1 to 2, found 3"):
        replay(tmp_path / "log")
    bag = tmp_path / "log" / "log.mcap"
    bag.write_bytes(bag.read_bytes()[:1000])
    with pytest.raises(InputError, match="not readable"):
        replay(tmp_path / "log")


def test_a_format_1_log_opens_whole_with_defaults_for_what_it_lacks():
    with read_step_log(FORMAT_1 / "step_log") as (config, steps):
        written = [message for step in steps for message in step.outputs]
    assert (config.map.size_voxels, config.sketch) == ((32, 32, 24), load_config().sketch)
    assert len(written) == 211
    task = [message for message in written if isinstance(message, Task)][-1]
    assert (task.status, task.goal_m.tolist(), task.path_m.shape) == (TaskStatus.ACTIVE, [3, 0, 1.5], (0, 3))
    first_round = next(message for message in written if isinstance(message, Candidates))
    assert (first_round.paths_m.shape, first_round.deviation_m.shape) == ((1, 22, 3), (0,))
    assert math.isnan(first_round.look_rad)


def test_a_format_1_log_replays():
    report = replay(FORMAT_1 / "step_log")
    assert report.steps == Counter(
        depth_ingest=8, cloud_buffer=7, mission=8, planner=12, selector=10, safety_filter=36, px4_bridge=36
    )
    # The other stages' last bits depend on the processor's mathematics library.
    assert "mission" not in report.first_differences


def test_a_configuration_of_the_first_release_keeps_every_value():
    released = yaml.safe_load((FORMAT_1 / "config.yaml").read_text())
    loaded = load_config([FORMAT_1 / "config.yaml"]).model_dump(mode="json")

    def kept(old, new):
        return all(kept(old[key], new[key]) for key in old) if isinstance(old, dict) else old == new

    assert kept(released, loaded)
