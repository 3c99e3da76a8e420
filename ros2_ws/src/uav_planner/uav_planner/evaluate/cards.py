"""Scoring a freshly trained model on unseen worlds, for its card."""

from uav_planner.evaluate import SUITE_SPEED_M_S
from uav_planner.evaluate.network import compare_samplers
from uav_planner.evaluate.selection import compare_policies
from uav_planner.learn.export import write_card
from uav_planner.learn.run import Run
from uav_planner.planning.models import read_card

SAMPLER_FLIGHTS = 21
POLICY_FLIGHTS = 100


def score_card(run: Run, name: str) -> dict[str, float]:
    config = run.config.overlaid({"planner": {"name": "subpath", "models": str(run.out_dir)}})
    if name == "q":
        config = config.overlaid({"limits": {"speed_m_s": SUITE_SPEED_M_S}})
        scores = compare_policies(config, run.count(POLICY_FLIGHTS), run.jobs)
    else:
        scores = compare_samplers(config, name, run.count(SAMPLER_FLIGHTS), run.jobs)
    scores = {key: round(value, 3) for key, value in scores.items()}
    write_card(run.out_dir, read_card(run.out_dir, name).model_copy(update={"scores": scores}))
    return scores
