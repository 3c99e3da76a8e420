import json
import os
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

from uav_planner.nodes.graph import NODE_NAMES

MARK = "UAV_PLANNER_TEST_RUN"


@pytest.fixture
def start(course, tmp_path):
    """Starts sim-ros as a shell would, in a process group of its own, with a mark that its nodes inherit."""
    started = []

    def start(*options):
        command = ["uav-planner", "sim-ros", *course, "--goal=8,0,1.5", f"--out={tmp_path}", *options]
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


def test_it_arrives_with_setpoints_at_50_hz(start, tmp_path):
    process = start("--takeoff", "--timeout=90")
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


def test_a_killed_planner_ends_in_a_hover(start, tmp_path):
    process = start("--fault=planner-crash@2", "--timeout=60")
    wait_for_line(process, "task: failed")
    running = marked_processes(tmp_path)
    assert [name for name in NODE_NAMES if not any(f" node {name} " in line for line in running)] == [
        "planner"
    ]

    assert process.wait(60) == 1
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert summary["outcome"] == "stopped"
    assert "plan" in summary["reason"]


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
        ("--fault=planner-hostile@3", "planner-hostile"),
        ("--goal=50,0,1", "outside the geofence"),
        ("--models=/no/such/models", "/no/such/models"),
    ],
)
def test_bad_input_gets_one_message_and_starts_nothing(start, option, named):
    process = start("--planner=subpath", option)
    (message,) = process.communicate(timeout=300)[1].splitlines()
    assert process.returncode == 2
    assert named in message
