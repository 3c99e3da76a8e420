import hashlib
import shutil

import pytest
import torch
import yaml
from safetensors.torch import load_file
from scipy.spatial.transform import Rotation
from site_rig import ROOM, cloud, panels, splat, write_cloud, write_mesh, write_ply

from uav_planner.cli.main import main
from uav_planner.core.paths import MODELS_DIR
from uav_planner.evaluate.site import GENERATED, HELD_OUT, compared, report
from uav_planner.learn.folders import FILES

SPLAT_FRAME = ["--splat-scale", "2", "--splat-up=-y"]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


@pytest.fixture
def scenes(tmp_path):
    folder = tmp_path / "scans"
    write_mesh(folder / "hall" / "HALL.OBJ", ROOM)
    write_cloud(folder / "map.ply", cloud(panels()) - (0, 0, 1.4))
    write_ply(folder / "lab.ply", splat(ROOM, 2, Rotation.from_euler("x", 90, degrees=True)))
    (folder / "README").write_text("Scanned in May.")
    return folder


@pytest.fixture
def goal_models(tmp_path):
    """A folder from before there were sketch models."""
    folder = tmp_path / "old"
    folder.mkdir()
    for file in (*FILES["subpath"], *FILES["q"], *FILES["non-segmented"]):
        shutil.copyfile(MODELS_DIR / file, folder / file)
    return folder


def test_one_command_fine_tunes_three_models_that_fly(tmp_path, scenes, goal_models, capsys):
    out, old, shipped = tmp_path / "new", contents(goal_models), contents(MODELS_DIR)
    train = ["train", "--scenes", str(scenes), "--from", str(goal_models), "--out", str(out), *SPLAT_FRAME]
    train += ["--scale", "0.004", "--jobs", "1"]
    assert main(train) == 0
    printed = capsys.readouterr().out
    for text in (
        "left out: README",
        "hall/HALL.OBJ: mesh, 12.0 x 6.0 m",
        "lab.ply: splat, 12.",
        "map.ply: cloud",
    ):
        assert text in printed
    assert (contents(goal_models), contents(MODELS_DIR)) == (old, shipped)
    assert contents(out).keys() == {file for files in FILES.values() for file in files}

    for name in ("subpath", "q", "diffpath"):
        before, after = (load_file(folder / f"{name}.safetensors") for folder in (MODELS_DIR, out))
        before, after = (torch.cat([each[key].ravel() for key in before]) for each in (before, after))
        assert 0 < (after - before).norm() < 0.2 * before.norm()
        card = yaml.safe_load((out / f"{name}.yaml").read_text())
        assert (
            card["data"]["fine_tuned_from_sha256"]
            == hashlib.sha256(shipped[f"{name}.safetensors"]).hexdigest()
        )
        assert [scene["name"] for scene in card["data"]["scenes"]] == ["hall/HALL.OBJ", "lab.ply", "map.ply"]
        assert str(tmp_path) not in card["command"]
        measure, figures = next(iter(card["scores"][HELD_OUT].items()))
        assert (
            f"| {name} | held out | {measure} | 1 | {figures['old']:.3f} | {figures['new']:.3f} |" in printed
        )
    scales = [load_file(folder / "q.safetensors")["spread"] for folder in (MODELS_DIR, out)]
    assert torch.equal(*scales)
    assert (
        main(["sim", "--world", "forest:3", "--goal=6,0,1.5", "--models", str(out), "--out", str(tmp_path)])
        == 0
    )

    new = contents(out)
    (scenes / "map.ply").unlink()
    assert main(train) == 2
    assert "holds a run with another" in capsys.readouterr().err
    assert contents(out) == new


def test_bad_input_is_refused_before_anything_is_written(tmp_path, scenes, goal_models, capsys):
    out, empty, linked, damaged = (tmp_path / name for name in ("new", "empty", "linked", "damaged"))
    for folder in (empty, linked):
        folder.mkdir()
    (linked / "q.onnx").symlink_to(goal_models / "q.onnx")
    shutil.copytree(goal_models, damaged)
    shutil.copyfile(damaged / "q.safetensors", damaged / "subpath.safetensors")
    cupboard = write_mesh(tmp_path / "cupboard.stl", ROOM, lambda points_m: 0.1 * points_m)
    site, old = ["--scenes", scenes, *SPLAT_FRAME], contents(goal_models)
    for options, message in (
        (["--scenes", tmp_path / "absent"], "no such folder"),
        (["--scenes", empty], "holds no scene"),
        (["--scenes", cupboard], "cupboard.stl: too small"),
        (["--scenes", scenes], "lab.ply: a Gaussian splat has no scale or up axis"),
        ([*site, "--splat-up", "top"], "should be x, y, z"),
        (SPLAT_FRAME, "--scenes, which is not given"),
        ([*site, "--from", tmp_path / "absent"], "--from"),
        ([*site, "--from", empty], "subpath.yaml"),
        ([*site, "--from", damaged], "not the weights of a subpath network"),
        ([*site, "--from", goal_models, "--models", goal_models], "give one"),
        ([*site, "--from", goal_models, "--out", goal_models / ".." / "old"], "never overwrites"),
        ([*site, "--from", goal_models, "--out", linked], "never overwrites"),
        ([*site, "--out", goal_models], "already holds other models"),
    ):
        assert main(["train", "--out", str(out), "--scale", "0.001", *map(str, options)]) == 2
        assert message in capsys.readouterr().err
        assert not out.exists()
    assert contents(goal_models) == old


def trials(measure, changes):
    return [({measure: 0.1 * n}, {measure: 0.1 * n + change}) for n, change in enumerate(changes)]


def test_a_change_counts_only_beyond_its_paired_interval():
    (row,) = compared("q", HELD_OUT, [*trials("return", [1, 2, 3, 4, 5]), ({}, {})])
    # Student's t for 4 degrees of freedom is 2.776, and the standard error is the root of a half.
    assert (row.trials, row.new - row.old, row.change_95) == pytest.approx((5, 3, 1.963), abs=1e-3)
    assert row.verdict == "better"


@pytest.mark.parametrize(
    ("measure", "changes", "sentence"),
    [
        ("clear_share", [0.1, 0.2, 0.1, 0.2, 0.1], "new is better than old in the held-out part."),
        ("collision_share", [0.1, 0.2, 0.1, 0.2, 0.1], "new is worse than old in the held-out part."),
        ("clear_share", [0.3, -0.2, 0.1, 0.2, -0.1], "new is no better than old in the held-out part."),
        ("clear_share", [0, 0, 0, 0, 0], "new is no better than old in the held-out part."),
        ("clear_share", [0.1, 0.1], "too few problems in the held-out part to tell new from old."),
        ("clear_share", [], "too few problems in the held-out part to tell new from old."),
    ],
)
def test_the_report_says_plainly_how_new_did(measure, changes, sentence):
    rows = compared("subpath", HELD_OUT, trials(measure, changes))
    assert report(["subpath"], rows, HELD_OUT).endswith(f"subpath: {sentence}")
    rows += compared("subpath", GENERATED, trials("clear_share", [-0.1, -0.2, -0.1, -0.2, -0.1]))
    assert report(["subpath"], rows, HELD_OUT).endswith(f"{sentence} It got worse in generated worlds.")
