"""Scoring a freshly trained model on unseen worlds, for its card."""

from typing import Any

from uav_planner.evaluate import SUITE_SPEED_M_S
from uav_planner.evaluate.flights import FIRST_SUITE_SEED
from uav_planner.evaluate.network import compare_samplers
from uav_planner.evaluate.selection import compare_policies
from uav_planner.evaluate.site import Comparison, compare
from uav_planner.evaluate.sketch_samples import score_samples
from uav_planner.learn.export import write_card
from uav_planner.learn.folders import source_sha256
from uav_planner.learn.run import Run
from uav_planner.learn.sketch_worlds import sketch_world
from uav_planner.planning.models import read_card

SAMPLER_FLIGHTS = 21
POLICY_FLIGHTS = 100
SKETCH_WORLDS = 32


def score_card(run: Run, name: str) -> dict[str, float]:
    config = run.config.overlaid({"planner": {"name": "subpath", "models": str(run.out_dir)}})
    if name == "q":
        config = config.overlaid({"limits": {"speed_m_s": SUITE_SPEED_M_S}})
        scores = compare_policies(config, run.count(POLICY_FLIGHTS), run.jobs)
    elif name == "diffpath":
        seeds = range(FIRST_SUITE_SEED, FIRST_SUITE_SEED + run.count(SKETCH_WORLDS))
        scores = score_samples(config, sketch_world, seeds, run.jobs)
    else:
        scores = compare_samplers(config, name, run.count(SAMPLER_FLIGHTS), run.jobs)
    scores = {key: round(value, 3) for key, value in scores.items()}
    write_card(run.out_dir, read_card(run.out_dir, name).model_copy(update={"scores": scores}))
    return scores


def compare_card(run: Run, name: str) -> list[Comparison]:
    """For a fine-tuned model: what it came from, and how it does against that."""
    rows, card = compare(run, name), read_card(run.out_dir, name)
    scores: dict[str, Any] = {}
    for row in rows:
        figures = {key: round(getattr(row, key), 3) for key in ("trials", "old", "new", "change_95")}
        scores.setdefault(row.place, {})[row.measure] = figures | {"verdict": row.verdict}
    origin = {"fine_tuned_from_sha256": source_sha256(run, name)}
    # A list, since the keys of a card are read in lower case, and two files' names may differ only in that.
    scenes = [
        {"name": scene, "sha256": digest} for scene, digest in (run.site.sha256 if run.site else {}).items()
    ]
    write_card(
        run.out_dir,
        card.model_copy(update={"data": card.data | origin | {"scenes": scenes}, "scores": scores}),
    )
    return rows
