"""`sim --sketch` with the whole stack: whatever is drawn gives a safe path or a plain reason."""

import json
from pathlib import Path

import numpy as np
import pytest

from uav_planner.cli.main import main

PEN_STROKES = Path(__file__).parents[3] / "shared" / "data" / "pen_strokes.json"
AHEAD = [[0.5, 1], [0.5, 0.5]]
PILLAR = "obstacles:\n- cylinder: {center: [1.8, 0, 2], radius: 0.2, height: 4}"
WALL = "obstacles:\n- box: {center: [2, 0, 2], size: [0.2, 12, 4]}"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*strokes, world="obstacles: []", options=()):
    """Each stroke is a list of points, or the bytes of its file."""
    Path("w.yaml").write_text(world)
    for index, stroke in enumerate(strokes):
        Path(f"{index}.json").write_bytes(
            stroke if isinstance(stroke, bytes) else json.dumps(stroke).encode()
        )
    sketches = [f"--sketch={index}.json" for index in range(len(strokes))]
    return main(["sim", "--world", "w.yaml", "--start=0,0,1.5", "--out", "o", *sketches, *options])


def fly(*strokes, **setting):
    """The summary and the true positions of a flight that was safe, or stopped with a reason."""
    status = run(*strokes, **setting)
    summary = json.loads(Path("o/summary.json").read_text(), parse_constant=pytest.fail)
    assert (summary["outcome"], status) in (("arrived", 0), ("stopped", 1))
    assert len(summary["reason"].split()) > 2
    return summary, np.loadtxt("o/trajectory.csv", delimiter=",", skiprows=1)[:, 1:4]


def test_two_strokes_straight_ahead_fly_six_metres_and_land():
    summary, track_m = fly(AHEAD, AHEAD, options=["--takeoff", "--yaw", "90"])
    assert summary["reason"] == "flew 2 of 2 strokes and landed"
    assert track_m[-1] == pytest.approx([0, 6, 0.25], abs=0.6)
    for stroke in summary["strokes"]:
        assert (stroke["preview_length_m"], stroke["flown_length_m"]) == pytest.approx((3, 3), abs=0.35)


@pytest.mark.parametrize(("u", "side"), [(0.28, 1), (0.72, -1)])
def test_the_bulge_chooses_the_side(u, side):
    summary, track_m = fly([[0.5, 1], [u, 0.7], [0.5, 0.5]], world=PILLAR)
    assert summary["outcome"] == "arrived" and track_m[-1, 0] > 2.0
    assert side * track_m[np.abs(track_m[:, 0] - 1.8).argmin(), 1] > 0.45


def test_a_stroke_into_a_wall_is_flown_as_far_as_is_safe():
    summary, track_m = fly(AHEAD, world=WALL)
    assert summary["outcome"] == "arrived"
    assert summary["strokes"][0]["reason"] and summary["strokes"][0]["reason"] in summary["reason"]
    assert 0.8 < track_m[-1, 0] < 1.65


@pytest.mark.parametrize(
    "stroke", [[[0.5, 0.5]], [[0.5, 1.4], [0.4, 0.6], [-3, 0.5]]], ids=["a dot", "partly off the image"]
)
def test_an_odd_stroke_is_safe(stroke):
    summary, _ = fly(stroke, world=PILLAR)
    assert summary["min_clearance_m"] > 0.3


def test_fifty_thousand_points_are_one_stroke():
    summary, track_m = fly(np.linspace(*AHEAD, 50_000).tolist())
    assert summary["outcome"] == "arrived"
    assert track_m[-1] == pytest.approx([3, 0, 1.5], abs=0.4)


@pytest.mark.skipif(not PEN_STROKES.exists(), reason="the recorded pen strokes are not beside this checkout")
@pytest.mark.parametrize("index", [0, 100, 200])
def test_a_scribble_is_safe(index):
    points_px = np.array(json.loads(PEN_STROKES.read_text())[index])[:, :2]
    summary, _ = fly((points_px / 105).tolist(), world=PILLAR)  # They were drawn on a 105-pixel square.
    assert summary["min_clearance_m"] > 0.3


def test_a_file_with_a_bom_and_crlf_flies_the_same():
    saved = b"\xef\xbb\xbf" + json.dumps(AHEAD, indent=1).replace("\n", "\r\n").encode() + b"\r\n"
    assert fly(saved)[0] == fly(AHEAD)[0]


def test_with_no_depth_nothing_moves():
    summary, track_m = fly(AHEAD, options=["--fault", "depth-blind@0"])
    assert summary["outcome"] == "stopped" and "depth" in summary["reason"]
    assert np.abs(track_m - [0, 0, 1.5]).max() < 0.15


@pytest.mark.parametrize(
    ("stroke", "options", "words"),
    [
        ([], [], "0.json: the stroke is empty"),
        ([[320, 360], [320, 180]], [], "0.json: the stroke lies off the image"),
        (b"[[0.5, 1], [0.5", [], "0.json: line 1"),
        (AHEAD, ["--sketch", "absent.json"], "absent.json"),
        (AHEAD, ["--goal=3,0,1.5"], "in place of --goal"),
    ],
)
def test_what_is_not_a_stroke_is_refused_before_anything_flies(stroke, options, words, capsys):
    assert run(stroke, options=options) == 2
    assert words in capsys.readouterr().err
    assert not Path("o").exists()
