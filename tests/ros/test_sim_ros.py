import json
import os
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from rosbags.highlevel import AnyReader

from uav_planner.nodes.graph import NODE_NAMES

MARK = "UAV_PLANNER_TEST_RUN"
# A quarter of the pixels at half the rate, so that a slow computer keeps up.
LIGHT = "sim: {camera: {width: 320, height: 180, rate_hz: 15}}"


@pytest.fixture
def start(course, tmp_path):
    """Starts sim-ros as a shell would, in a process group of its own, with a mark that its nodes inherit."""
    started = []
    (tmp_path / "light.yaml").write_text(LIGHT)

    def start(*options, goal=("--goal=8,0,1.5",)):
        command = ["uav-planner", "sim-ros", *course, *goal, f"--out={tmp_path}", *options]
        environment = {**os.environ, MARK: str(tmp_path), "TMPDIR": str(tmp_path)}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        started.append(subprocess.Popen(command, env=environment, start_new_session=True, text=True, **pipes))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


def marked_processes(tmp_path):
    commands = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if f"{MARK}={tmp_path}\0".encode() in (process / "environ").read_bytes():
                commands.append((process / "cmdline").read_text().replace("\0", " "))
    return commands


def wait_for_line(process, text):
    said = ""
    for line in process.stderr:
        if text in line:
            return
        said += line
    pytest.fail(f"sim-ros ended before it said {text!r}:\n{said}{process.stdout.read()}")


def test_it_arrives_with_setpoints_at_50_hz_and_is_recorded(start, tmp_path):
    process = start("--takeoff", "--record", "--timeout=90")
    output, errors = process.communicate(timeout=400)
    assert process.returncode == 0, output + errors

    summary = json.loads((tmp_path / "summary.json").read_text())
    assert (summary["outcome"], summary["nodes_that_died"]) == ("arrived", [])
    assert summary["setpoint_rate_hz"] == pytest.approx(50, rel=0.05)
    assert summary["min_clearance_m"] > 0
    track = np.loadtxt(tmp_path / "trajectory.csv", delimiter=",", skiprows=1)
    assert track[-1, 1:3] == pytest.approx([8, 0], abs=0.5)
    assert str(tmp_path / "report.html") in output
    assert not marked_processes(tmp_path)

    with AnyReader(list((tmp_path / "recordings").iterdir())) as bag:
        counts = {each.topic.removeprefix("/uav_planner/"): each.msgcount for each in bag.connections}
    assert {"log/recording", "request", "plan", "trajectory", "link_status", "log/vehicle_status"} <= set(
        counts
    )
    assert not {"local_map", "depth_image"} & set(counts)
    assert min(counts["depth_frame"], counts["log/trajectory_setpoint"]) > 10 * summary["flight_time_s"]


def test_a_killed_planner_ends_in_a_hover(start, tmp_path):
    process = start("--fault=planner-crash@2", "--timeout=60", f"--config={tmp_path}/light.yaml")
    output, errors = process.communicate(timeout=400)
    assert process.returncode == 1, output + errors
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert (summary["outcome"], summary["nodes_that_died"]) == ("stopped", []), errors
    # The reason names the input that is missing at the last instant, which on a busy computer can be depth.
    assert summary["reason"].startswith("no usable"), errors
    assert summary["limit_shares"]["stale_plan"] > 0


def test_the_vehicle_stops_for_every_killed_or_frozen_node_and_stays_when_it_returns(start, tmp_path):
    others = "+".join(name for name in (*NODE_NAMES, "recorder") if name != "px4_bridge")
    cases = {
        "freeze:sketcher+preflight+operator+views+recorder": "flies on",
        "freeze:depth_ingest+cloud_buffer+planner+selector+safety_filter+mission": "brakes to a hover",
        f"kill:{others}": "brakes to a hover",
        "freeze:px4_bridge": "PX4's failsafe",
        "kill:px4_bridge": "PX4's failsafe",
    }
    avenue = [f"--world={Path(__file__).with_name('avenue.yaml')}", "--goal=60,0,1.5"]
    process = start(f"--config={tmp_path}/light.yaml", "--record", "--drill", *cases, goal=avenue)
    output, errors = process.communicate(timeout=600)
    assert process.returncode == 0, output + errors
    findings = json.loads((tmp_path / "summary.json").read_text())["drill"]
    assert {finding["case"]: finding["response"] for finding in findings} == cases
    assert all(each["speed_m_s"] > 1.6 and each["moved_m"] < 0.3 and each["flew_again"] for each in findings)
    assert not marked_processes(tmp_path)


def test_ctrl_c_leaves_no_process_behind(start, tmp_path):
    process = start()
    wait_for_line(process, "task: active")
    assert len(marked_processes(tmp_path)) == 1 + len(NODE_NAMES)
    os.killpg(process.pid, signal.SIGINT)
    assert process.wait(30) == 130
    assert not marked_processes(tmp_path)
    assert "Traceback" not in process.stderr.read()


def test_the_nodes_die_with_their_parent(start, tmp_path):
    process = start()
    wait_for_line(process, "vehicle: ")
    assert len(marked_processes(tmp_path)) == 1 + len(NODE_NAMES)
    process.kill()
    deadline_s = time.monotonic() + 20
    while marked_processes(tmp_path) and time.monotonic() < deadline_s:
        time.sleep(0.1)
    assert not marked_processes(tmp_path)


@pytest.mark.parametrize(
    ("option", "named"),
    [
        ("--fault=clock-jump@3", "clock-jump"),
        ("--fault=kill:recorder@3", "--record"),
        ("--goal=50,0,1", "outside the geofence"),
        ("--models=/no/such/models", "/no/such/models"),
    ],
)
def test_bad_input_gets_one_message_and_starts_nothing(start, option, named):
    process = start("--planner=subpath", option)
    (message,) = process.communicate(timeout=300)[1].splitlines()
    assert process.returncode == 2
    assert named in message
