"""SketchPlan's five ablations, each trained here for the same number of steps of the same size."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from uav_planner.core.arrays import Floats
from uav_planner.core.config import Config
from uav_planner.core.viewpoint import directions
from uav_planner.evaluate.flights import FIRST_SUITE_SEED
from uav_planner.evaluate.sketch_samples import Problem, judge, problems, summary
from uav_planner.evaluate.table import Row
from uav_planner.learn import diffpath_rivals as rivals
from uav_planner.learn import sketch_pipeline as pipeline
from uav_planner.learn.diffpath_loss import DiffPathLoss
from uav_planner.learn.diffpath_network import OFFSET_SCALE_M, Context, DiffPathNetwork
from uav_planner.learn.optimise import optimise, training_device
from uav_planner.learn.shards import Arrays, gather, joined
from uav_planner.learn.sketch_examples import PATHS_PER_VIEW, label_world
from uav_planner.learn.sketch_worlds import sketch_world
from uav_planner.learn.worlds import training_world_seed
from uav_planner.planning.sketch.adapter import ADAPTER_KINDS, adapt
from uav_planner.planning.sketch.diffpath import PROJECTION_ROWS
from uav_planner.planning.sketch.fitting import fit_adapter
from uav_planner.planning.sketch.gesture import mirror

STEPS_PER_WORLD = 20  # So that 3,000 steps have about the paper's 32,000 paths to learn from.
STEPS_PER_TEST_WORLD = 75
SKETCH_LABELLED_PATHS = 872  # As many as the paper had human sketches for.
GUIDANCE_STRENGTHS = (0.5, 1.0, 1.5, 2.0)  # The one with the least path distance is reported.

_BATCH = 256

Sampler = Callable[[DiffPathNetwork, Context, Tensor], Tensor]


def ablations_row(config: Config, steps: int, jobs: int, work_dir: Path) -> Row:
    torch.set_num_threads(jobs)
    work_dir = work_dir / f"ablations-{config.seed}-{steps}"
    worlds = range(max(steps // STEPS_PER_WORLD, pipeline.MIN_WORLDS))
    seeds = [training_world_seed(config.seed, pipeline.SEEDS_FROM + n) for n in worlds]
    examples = joined(gather(work_dir / "examples", partial(label_world, config, sketch_world), seeds, jobs))
    tests = [
        problem
        for n in range(max(steps // STEPS_PER_TEST_WORLD, 1))
        for problem in problems(config, sketch_world, FIRST_SUITE_SEED + n)
    ]
    adapters = [
        fit_adapter(pipeline.drawings(examples, pipeline.ADAPTER_VIEWS), kind) for kind in ADAPTER_KINDS
    ]
    mix = pipeline.training_mix(examples, *(pipeline.adapted(examples, adapter) for adapter in adapters))
    pls, mlp = (np.array([adapt(adapter, each.gesture) for each in tests]) for adapter in adapters)
    raw = np.array(
        [
            mirror(each.gesture.bearings_rad) if each.gesture.mirrored else each.gesture.bearings_rad
            for each in tests
        ]
    )

    train, score = partial(_train, config, steps, work_dir), partial(_score, config, tests)
    full = train("full", DiffPathLoss, examples, mix)
    sketch_only = train("sketch-only", DiffPathLoss, *_sketch_labelled(examples))
    regression = train("regression", rivals.RegressionLoss, examples, mix)
    blind = train(
        "unconditioned", rivals.UnconditionedLoss, examples, [0 * mix[0]], rivals.UNCONDITIONED_SCALE_M
    )
    guided = [
        score(blind, pls, partial(rivals.guide, strength=each), sees_stroke=False)
        for each in GUIDANCE_STRENGTHS
    ]
    found = {
        "Full method": score(full, pls, _ddim),
        "No adapter": score(full, raw, _ddim),
        "MLP adapter": score(full, mlp, _ddim),
        "Sketch-labelled data only": score(sketch_only, raw, _ddim),
        "Regression, no diffusion": score(
            regression, pls, lambda network, context, _: rivals.regress(network, context)
        ),
        "Guidance, no conditioning": min(guided, key=lambda scores: scores["path_distance_m2"]),
    }
    results = [
        f"{name}: {each['path_distance_m2']:.2f} m², {each['collision_share']:.1%}"
        for name, each in found.items()
    ]
    paths = len(examples["path"]) * PATHS_PER_VIEW
    check = f"Ablations: path distance and collisions after {steps} steps on {paths} paths"
    return Row(check, "; ".join(results), found)


def _sketch_labelled(examples: Arrays) -> tuple[Arrays, list[Floats]]:
    """A few paths from all over the data, each conditioned on one stroke as it was drawn."""
    rows = np.linspace(0, len(examples["path"]) - 1, SKETCH_LABELLED_PATHS).astype(int)
    few = {key: values[rows] for key, values in examples.items()}
    strokes = np.where(few["mirrored"][..., None, None], mirror(few["stroke"]), few["stroke"])
    return few | {"path": few["path"][:, [0] * PATHS_PER_VIEW]}, [strokes[:, [0] * PATHS_PER_VIEW, :1]]


def _train(
    config: Config,
    steps: int,
    work_dir: Path,
    name: str,
    loss: type[DiffPathLoss],
    examples: Arrays,
    projections: Sequence[Floats],
    offset_scale_m: float = OFFSET_SCALE_M,
) -> DiffPathNetwork:
    torch.manual_seed(config.seed)
    network = DiffPathNetwork(offset_scale_m).to(training_device())
    optimise(
        network,
        loss(network, examples, projections),
        steps=steps,
        learning_rate=pipeline.LEARNING_RATE,
        seed=config.seed,
        checkpoint=work_dir / f"{name}.pt",
    )
    return network.cpu().eval()


def _ddim(network: DiffPathNetwork, context: Context, rays: Tensor) -> Tensor:
    return network.sample(context, torch.randn_like(context.guess_m))[-1]


@torch.no_grad()
def _score(
    config: Config,
    tests: Sequence[Problem],
    network: DiffPathNetwork,
    projections_rad: Floats,
    sampler: Sampler,
    sees_stroke: bool = True,
) -> dict[str, float]:
    torch.manual_seed(config.seed)
    verdicts = []
    for first in range(0, len(tests), _BATCH):
        batch, bearings_rad = (
            tests[first : first + _BATCH],
            projections_rad[first : first + _BATCH, PROJECTION_ROWS],
        )
        image, lattice, projection, rays = (
            torch.tensor(np.array(values), dtype=torch.float32)
            for values in (
                *zip(*(each.scene for each in batch), strict=True),
                bearings_rad,
                directions(bearings_rad),
            )
        )
        context = network.encode(image, lattice, projection[:, None] * sees_stroke)
        splines_m = np.pad(
            network.points_m(context, sampler(network, context, rays)).double().numpy(),
            ((0, 0), (1, 0), (0, 0)),
        )
        verdicts += [judge(*pair, config.vehicle.radius_m) for pair in zip(batch, splines_m, strict=True)]
    return summary(verdicts)
