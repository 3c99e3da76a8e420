import errno
import shutil
from types import SimpleNamespace

import numpy as np
import pytest
from rosbags.highlevel import AnyReader

from uav_planner.core.config import load_config
from uav_planner.core.errors import InputError
from uav_planner.core.messages import DepthFrame, Heartbeat
from uav_planner.logs.bag import BagWriter, decode_json
from uav_planner.logs.recording import HEADER_TOPIC, RESERVE_BYTES, Recording
from uav_planner.runtime import codec

CONFIG = load_config().overlaid({"limits": {"speed_m_s": 1.25}})
OFFSET_NS = 1_700_000_000 * 10**9
BEAT = Heartbeat(1, "planner")


def read(path):
    with AnyReader([path]) as bag:
        return [(connection.topic, time_ns - OFFSET_NS, data) for connection, time_ns, data in bag.messages()]


def test_it_holds_the_configuration_and_exact_depth_in_order(tmp_path):
    depth_m = np.array([[1.2345678, np.nan], [np.inf, -2.5]], np.float32)
    recording = Recording(tmp_path / "new", CONFIG, 10, OFFSET_NS)
    recording.write([(30, DepthFrame(5, 1, np.zeros(3), np.eye(3), np.ones(4), depth_m)), (20, BEAT)])
    recording.close()

    header, beat, frame = read(recording.path)
    assert [header[:2], beat[:2]] == [(HEADER_TOPIC, 10), ("/uav_planner/heartbeat", 20)]
    assert load_config().overlaid(decode_json(header[2])["config"]) == CONFIG
    assert codec.decode(DepthFrame, frame[2]).depth_m.tobytes() == depth_m.tobytes()


def test_a_second_run_at_the_same_time_leaves_the_first_alone(tmp_path):
    for count in (1, 2, 3):
        recording = Recording(tmp_path, CONFIG, 10, OFFSET_NS)
        recording.write([(20, BEAT)] * count)
        recording.close()
    assert [len(read(path)) - 1 for path in sorted(tmp_path.iterdir())] == [1, 2, 3]


def test_it_ends_whole_before_the_disk_is_full(tmp_path, monkeypatch):
    recording = Recording(tmp_path, CONFIG, 10, OFFSET_NS)
    recording.write([(20, BEAT)])
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=RESERVE_BYTES - 1))
    recording.write([(30, BEAT)])
    assert recording.problem.startswith("under 200 MB is left")
    assert [time_ns for _, time_ns, _ in read(recording.path)] == [10, 20]


def test_a_disk_error_ends_it_with_the_reason(tmp_path, monkeypatch):
    def fail(*_):
        attempts.append(1)
        raise OSError(errno.EIO, "Input/output error")

    attempts = []
    monkeypatch.setattr(BagWriter, "write_message", fail)
    recording = Recording(tmp_path, CONFIG, 10, OFFSET_NS)
    for _ in range(2):
        recording.write([(20, BEAT)])
    recording.close()
    assert (recording.problem, attempts) == (f"{recording.path}: Input/output error", [1])


def test_a_file_in_place_of_the_folder_is_refused(tmp_path):
    (tmp_path / "file").write_text("mine")
    with pytest.raises(InputError, match="is a file, not a folder"):
        Recording(tmp_path / "file", CONFIG, 10, OFFSET_NS)
