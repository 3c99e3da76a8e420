import json

import pytest

from uav_planner.cli.main import main
from uav_planner.core.errors import InputError
from uav_planner.evaluate.flights import paired_trials

PAIRS = "#trial,map_id,start_x,start_y,start_z,end_x,end_y,end_z\n0,a,0,0,1,4,0,1\n1,a,0,1,1,4,1,1\n"


def evaluate(tmp_path, *options):
    assert main(["eval", "--out", str(tmp_path), *options]) == 0
    return json.loads((tmp_path / "results.json").read_text())


def test_the_shipped_models_fly_unseen_forests(tmp_path, capsys):
    found = evaluate(tmp_path, "--suite", "forest", "--flights", "4", "--jobs", "2")["forest"]
    assert (found["arrived"], found["collided"]) == (4, 0)
    assert found["median_speed_made_good_m_s"] > 2
    assert "| 4 flights, forest, limit 3 m/s, subpath | 0 collided; 4 arrived" in capsys.readouterr().out


def test_the_network_earns_its_place_and_sub_paths_are_real(tmp_path):
    found = evaluate(tmp_path, "--suite", "network", "--suite", "subpaths", "--flights", "4", "--jobs", "1")
    network, subpaths = found["network"], found["subpaths"]
    assert network["random_single"] < 0.2 and network["random_best"] < 0.6
    assert network["network_single"] > 0.7 and network["network_best"] > 0.9
    assert subpaths["rounds"] > 50
    assert subpaths["most_moved_outside_m"] == 0
    assert subpaths["median_join_deg"] < 3


def test_the_selector_suite_compares_three_policies(tmp_path):
    found = evaluate(tmp_path, "--suite", "selector", "--flights", "1", "--jobs", "1")["selector"]
    assert found["lead_over_random"] == pytest.approx(found["q_return"] - found["random_return"])
    assert len({found[f"{policy}_return"] for policy in ("q", "shortest", "random")}) == 3


def test_pairs_are_flown_in_their_worlds(tmp_path):
    (tmp_path / "a.yaml").write_text("obstacles:\n- cylinder: {center: [2, 0.5, 2], radius: 0.2, height: 4}")
    (tmp_path / "pairs.csv").write_text(PAIRS)
    options = [
        "--pairs",
        str(tmp_path / "pairs.csv"),
        "--world",
        str(tmp_path / "{}.yaml"),
        "--bounds=-2,-3,0,6,3,3",
    ]
    found = evaluate(tmp_path, *options, "--jobs", "1")["pairs"]
    assert [summary["goals_m"] for summary in found["summaries"]] == [[[4, 0, 1]], [[4, 1, 1]]]
    assert found["arrived"] == 2


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + PAIRS.replace("\n", "\r\n\r\n"),
        PAIRS[1:].upper().replace("A,", "a,"),
        PAIRS.replace(",", ";"),
        PAIRS.replace(",", "\t"),
        PAIRS + ",,,,,,,\n",
    ],
)
def test_pairs_as_people_save_them(tmp_path, text):
    (tmp_path / "clean.csv").write_text(PAIRS)
    (tmp_path / "saved.csv").write_bytes(text.encode())
    assert paired_trials(tmp_path / "saved.csv", "{}", None, 9) == paired_trials(
        tmp_path / "clean.csv", "{}", None, 9
    )


def test_a_bad_pair_is_refused_by_line(tmp_path):
    (tmp_path / "pairs.csv").write_text(PAIRS + "2,a,0,0,1,4,0\n")
    with pytest.raises(InputError, match=r"pairs\.csv: line 4"):
        paired_trials(tmp_path / "pairs.csv", "{}", None, 9)


def test_bench_prints_one_object(capsys):
    assert main(["bench", "--json", "--flights", "1"]) == 0
    figures = json.loads(capsys.readouterr().out)
    for name in ("map_update", "goal_plan", "sketch_plan", "safety_filter", "depth_to_setpoint"):
        assert figures[name].keys() == {"p50_ms", "p99_ms", "samples"}
        assert figures[name]["samples"] > 10


def test_a_flight_of_a_sketch_suite_can_be_flown_again_from_its_results(tmp_path, capsys):
    options = ["--suite", "intents", "--suite", "sketch-easy", "--flights", "1", "--jobs", "1"]
    results = evaluate(tmp_path, *options)
    assert "| 1 runs, sketch-easy, up to 4 strokes" in capsys.readouterr().out
    assert results["sketch-easy"]["finished"] == 1

    for suite in ("intents", "sketch-easy"):
        (flown,) = results[suite]["summaries"]
        command = ["sim", "--world", flown["world"], "--seed", str(flown["seed"]), "--max-speed", "3"]
        for index, stroke in enumerate(flown["strokes"]):
            (tmp_path / f"{index}.json").write_text(json.dumps(stroke["points_uv"]))
            command += ["--sketch", str(tmp_path / f"{index}.json")]
        main([*command, "--out", str(tmp_path)])
        again = json.loads((tmp_path / "summary.json").read_text())
        whole = [stroke["flown_length_m"] for stroke in flown["strokes"] if not stroke["asked_length_m"]]
        assert whole and [stroke["flown_length_m"] for stroke in again["strokes"]][: len(whole)] == whole
