"""`uav-planner train`, part by part. Each keeps its work on disk, and resumes from it."""

import hashlib
from functools import partial
from typing import Any

import numpy as np
import torch

from uav_planner.core.errors import InputError
from uav_planner.learn.denoiser import DDIM_LEVELS, DdimSampler, Denoiser
from uav_planner.learn.diffusion import BATCH_WINDOWS, DiffusionLoss, example_inputs
from uav_planner.learn.examples import label_flight
from uav_planner.learn.export import export_graph, write_model
from uav_planner.learn.optimise import optimise, training_device
from uav_planner.learn.q_learning import QFunction, QLoss
from uav_planner.learn.rollouts import training_rollout
from uav_planner.learn.run import Run
from uav_planner.learn.shards import Arrays, gather, joined
from uav_planner.learn.sketch_pipeline import train_diffpath
from uav_planner.planning.features import FEATURES, reward_weights
from uav_planner.planning.window import CANDIDATES, SHAPES

EXAMPLE_FLIGHTS = 240
DIFFUSION_STEPS = 20_000
ROLLOUT_FLIGHTS = 140  # In each round.
ROLLOUT_ROUNDS = 2
EXPLORATION = 0.4  # Once there is a Q to follow.
Q_STEPS = 6000

_ROLLOUT_SEEDS_FROM = 500_000


def train(run: Run, name: str) -> None:
    torch.set_num_threads(run.jobs)
    if name == "q":
        train_q(run)
    elif name == "diffpath":
        train_diffpath(run)
    else:
        train_planner(run, name)


def train_planner(run: Run, name: str) -> None:
    shape, seeds = SHAPES[name], run.world_seeds(0, EXAMPLE_FLIGHTS)
    work = partial(label_flight, run.config, run.scenario, name)
    if not (flights := gather(run.work_dir / f"{name}-examples", work, seeds, run.jobs)):
        raise InputError(f"--scale: too small: its flights gave {name} no window to learn from")
    examples = joined(flights)
    del flights
    torch.manual_seed(run.config.seed)
    model, steps = Denoiser(shape).to(training_device()), run.count(DIFFUSION_STEPS)
    run.initialise(model, name)
    loss = DiffusionLoss(run.config, model, shape, examples)
    optimise(
        model,
        loss,
        steps=steps,
        learning_rate=run.learning_rate(2e-3),
        seed=run.config.seed,
        checkpoint=run.work_dir / f"{name}.pt",
    )
    graph = export_graph(DdimSampler(model), example_inputs(shape, CANDIDATES), ["offsets", "revision"])
    data = {
        "source": "windows on maps from simulated noisy depth, labelled by RRT-Connect and smoothing",
        "flights": len(seeds),
        "windows": len(examples["chord"]),
        "steps": steps,
        "windows_per_step": BATCH_WINDOWS,
        "parameters": sum(parameter.numel() for parameter in model.parameters()),
        "ddim_levels": list(DDIM_LEVELS),
    }
    write_model(run.out_dir, name, model, graph, run.config, run.command, data)


def train_q(run: Run) -> None:
    """Alternate rollouts with the sub-path planner and fits of Q to all of them so far."""
    flights: list[Arrays] = []
    for index in range(ROLLOUT_ROUNDS):
        has_q = index > 0 or run.is_fine_tuning
        changes: dict[str, Any] = {
            "planner": {"name": "subpath", "models": str(run.out_dir)},
            "selector": {"policy": "q" if has_q else "random"},
        }
        seeds = run.world_seeds(_ROLLOUT_SEEDS_FROM + index * run.count(ROLLOUT_FLIGHTS), ROLLOUT_FLIGHTS)
        work = partial(
            training_rollout, run.config.overlaid(changes), run.scenario, EXPLORATION if has_q else 1.0
        )
        flights += gather(run.work_dir / f"rollouts-{index + 1}", work, seeds, run.jobs)
        _fit_q(run, flights, index + 1)


def _fit_q(run: Run, flights: list[Arrays], round_number: int) -> None:
    if not flights:
        raise InputError(
            "--scale: too small: the planner that it trained found no clear path to learn Q from"
        )
    decisions, weights = joined(flights), reward_weights(run.config)
    torch.manual_seed(run.config.seed)
    model = QFunction().to(training_device())
    run.initialise(model, "q")
    checkpoint = run.work_dir / f"q-{round_number}-{hashlib.sha256(weights.tobytes()).hexdigest()[:8]}.pt"
    # Fitting is cheap beside flying, so a small run is not cut to a useless Q.
    steps = max(run.count(Q_STEPS), Q_STEPS // 10)
    loss = QLoss(model, decisions, weights, rescale=not run.is_fine_tuning)
    optimise(
        model,
        loss,
        steps=steps,
        learning_rate=run.learning_rate(5e-3),
        seed=run.config.seed,
        checkpoint=checkpoint,
    )
    inputs = {
        "features": np.zeros((CANDIDATES, len(FEATURES)), np.float32),
        "clear": np.ones(CANDIDATES, np.float32),
    }
    data = {
        "source": "closed-loop flights of the sub-path planner in the built-in simulator",
        "flights": len(flights),
        "decisions": len(decisions["chosen"]),
        "steps": steps,
        "features": list(FEATURES),
        "reward": run.config.selector.reward.model_dump(),
    }
    write_model(
        run.out_dir, "q", model, export_graph(model, inputs, ["terms"]), run.config, run.command, data
    )
