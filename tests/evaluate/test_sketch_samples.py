import numpy as np
import pytest
from map_rig import CONFIG

from uav_planner.core.spline import spline_fit
from uav_planner.evaluate import ablations
from uav_planner.evaluate.sketch_samples import judge, problems, samples_row
from uav_planner.learn.sketch_worlds import sketch_world


def test_a_label_is_clear_and_scores_nothing_and_a_line_through_the_ground_collides():
    found = problems(CONFIG, sketch_world, 1003)
    splines_m = [spline_fit(9, 100) @ each.label.path_m for each in found]
    collides, distances_m2 = np.array([judge(*pair, 0.33) for pair in zip(found, splines_m, strict=True)]).T
    assert len(found) > 40 and not collides.any()
    assert distances_m2.max() < 0.1
    assert judge(found[0], splines_m[0] - np.linspace((0, 0, 0), (0, 0, 4), 9), 0.25)[0]
    assert judge(found[0], splines_m[0] + (0, 0.1, 0), 0.25)[1] == pytest.approx(1, abs=0.1)


def test_the_shipped_model_reads_hands_that_it_never_trained_on():
    for scores in samples_row(CONFIG, 8, 1).figures.values():
        assert scores["collision_share"] <= 0.05
        assert scores["path_distance_m2"] <= 3.2


def test_every_ablation_trains_and_is_scored_on_the_same_paths(tmp_path, monkeypatch):
    monkeypatch.setattr(ablations, "GUIDANCE_STRENGTHS", (1.0,))
    monkeypatch.setattr("uav_planner.planning.sketch.fitting._MLP_UPDATES", 60)
    found = ablations.ablations_row(CONFIG, 4, 1, tmp_path).figures
    assert len(found) == 6
    assert len({scores["paths"] for scores in found.values()}) == 1
    assert len({scores["path_distance_m2"] for scores in found.values()}) == 6
