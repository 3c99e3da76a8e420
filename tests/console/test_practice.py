"""Sets of strokes, and the adapters fitted to them. The hand is synthetic."""

import asyncio
import json
from pathlib import Path

import numpy as np
import pytest
from console_rig import STRAIGHT_UV, open_page

from uav_planner.console.fit import STROKES_NEEDED, drawing_of, fit_set
from uav_planner.console.practice import COURSE, WANTED_STROKES, path_to_draw
from uav_planner.console.stroke_set import STROKES_FILE, Entry, StrokeSet, read_set, save_set
from uav_planner.core.config import load_config
from uav_planner.core.errors import InputError
from uav_planner.core.messages import SketchAdapter
from uav_planner.core.viewpoint import Viewpoint
from uav_planner.planning.sketch.adapter import configured_adapter, read_adapter
from uav_planner.planning.sketch.fitting import adapter_error_m
from uav_planner.sim.stroke_styles import draw_stroke

VIEW = Viewpoint.hovering(load_config().camera)
EMPTY = StrokeSet(format=1, seed=3, strokes=())


def high_handed_set(count):
    """By a hand that draws everything too high, which the shipped adapter takes for a climb."""
    rng, strokes = np.random.default_rng(0), []
    for turn in range(count):
        shape, path_m = path_to_draw(EMPTY.seed, turn)
        points_uv = draw_stroke("convention", path_m, VIEW, rng)
        points_uv[:, 1] = 1 - 1.5 * (1 - points_uv[:, 1])
        strokes.append(Entry.of(turn, shape, points_uv, path_m, VIEW))
    return EMPTY.model_copy(update={"strokes": tuple(strokes)})


def practise(console, scene):
    async def run():
        async with open_page(console.access.url) as page:
            return await scene(page)

    return asyncio.run(run())


def test_the_course_has_enough_turns_back_to_fit_them():
    assert COURSE.count("U-turn") * WANTED_STROKES // len(COURSE) >= STROKES_NEEDED


def test_each_stroke_is_saved_with_its_path_and_the_set_can_be_resumed(serve, published, tmp_path):
    folder = tmp_path / "practice/set-001"

    async def first_sitting(page):
        assert (await page.ask("practice_open", "practice"))["drawn"] == 0
        await page.ask("practice_stroke", "practice", turn=0, points_uv=STRAIGHT_UV)
        assert len(read_set(folder).strokes) == 1
        assert (await page.ask("practice_skip", "practice"))["turn"] == 2
        shown = await page.ask("practice_stroke", "practice", turn=2, points_uv=STRAIGHT_UV[:2])
        await page.ask("practice_stroke", "practice", turn=3, points_uv=STRAIGHT_UV)
        assert await page.ask("practice_undo", "practice") == shown
        return shown

    async def second_sitting(page):
        return await page.ask("practice_open", "practice", name="set-001")

    assert practise(serve(), first_sitting) == practise(serve(), second_sitting)
    saved = read_set(folder)
    assert [(entry.turn, entry.shape) for entry in saved.strokes] == [(0, "straight"), (2, "U-turn")]
    assert np.array(saved.strokes[1].points_uv).tolist() == STRAIGHT_UV[:2]
    assert np.array(saved.strokes[1].path_m) == pytest.approx(path_to_draw(saved.seed, 2)[1], abs=1e-4)
    assert saved.strokes[1].view.pinhole_uv == pytest.approx(VIEW.pinhole_uv)
    assert not published


def test_mistakes_get_a_reason_and_lose_nothing(serve, tmp_path):
    damaged = tmp_path / "practice/set-001" / STROKES_FILE
    damaged.parent.mkdir(parents=True)
    damaged.write_text(content := json.dumps({"format": 2, "seed": 0, "strokes": []}))

    async def scene(page):
        for do, given, cause in (
            ("practice_open", {"name": "set-001"}, "format: should be 1, found 2"),
            ("practice_open", {"name": "../practice/set-001"}, "no set named"),
            ("practice_stroke", {"turn": 0, "points_uv": []}, "empty"),
            ("practice_stroke", {"turn": 5, "points_uv": STRAIGHT_UV}, "another path"),
            ("practice_fit", {"kind": "pls"}, "draw some strokes"),
            ("practice_use", {}, "no fitted adapter"),
        ):
            assert cause in (await page.ask(do, "notice", **given))["text"]
            await page.expect("practice")
        return await page.ask("practice_stroke", "practice", turn=0, points_uv=STRAIGHT_UV)

    assert practise(serve(), scene)["name"] == "set-002" and damaged.read_text() == content


def test_a_set_that_someone_else_has_changed_is_not_overwritten(tmp_path):
    one, two, three = (high_handed_set(count) for count in (1, 2, 3))
    name = save_set(tmp_path, "", EMPTY, one)
    assert save_set(tmp_path, name, one, two) == name
    other = save_set(tmp_path, name, one, three)
    assert (read_set(tmp_path / name), read_set(tmp_path / other)) == (two, three)
    with pytest.raises(InputError, match="not saved"):
        save_set(tmp_path / name / STROKES_FILE, "", EMPTY, one)


def test_a_fitted_adapter_beats_the_shipped_one_and_can_be_used_and_kept(serve, published, tmp_path):
    name = save_set(tmp_path / "practice", "", EMPTY, high_handed_set(WANTED_STROKES))

    async def scene(page):
        await page.ask("practice_open", "practice", name=name)
        await page.send("practice_fit", kind="pls")
        assert "still saving or fitting" in (await page.ask("practice_skip", "notice"))["text"]
        assert not (await page.expect("practice"))["report"]["in_use"] and not published
        return (await page.ask("practice_use", "practice"))["report"]

    report = practise(serve(), scene)
    assert report["in_use"] and report["strokes"] == WANTED_STROKES
    assert 0.02 < report["held_out_m"] < 0.8 * report["shipped_m"]
    (adapter,) = published
    kept = configured_adapter(load_config().overlaid({"sketch": {"adapter": report["file"]}}))
    assert isinstance(adapter, SketchAdapter) and np.array_equal(adapter.first, kept.first)


def test_the_error_is_held_out_and_no_adapter_is_overwritten(tmp_path):
    """Strokes that have nothing to do with their paths could be learned by heart, but not foretold."""
    shipped, honest = configured_adapter(load_config()), high_handed_set(18)
    onward = [entry for entry in honest.strokes if entry.shape != "U-turn"]
    swapped = [
        entry.model_copy(update={"points_uv": other.points_uv})
        for entry, other in zip(onward, onward[5:] + onward[:5], strict=True)
    ]
    folder = tmp_path / save_set(tmp_path, "", EMPTY, honest.model_copy(update={"strokes": tuple(swapped)}))
    report, again = (fit_set(folder, "pls", shipped) for _ in range(2))
    adapter = read_adapter(Path(report["file"]))
    seen_m = np.mean([adapter_error_m(adapter, drawing_of(entry)) for entry in swapped])
    assert report["held_out_m"] > 1.5 * seen_m and report["forms_not_fitted"] == ["flick", "back"]
    assert [Path(each["file"]).stem for each in (report, again)] == ["adapter-pls-1", "adapter-pls-2"]


def test_too_few_strokes_are_refused(tmp_path):
    folder = tmp_path / save_set(tmp_path, "", EMPTY, high_handed_set(5))
    with pytest.raises(InputError, match="needs 10 strokes"):
        fit_set(folder, "pls", configured_adapter(load_config()))
