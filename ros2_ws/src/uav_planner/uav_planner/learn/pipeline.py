"""`uav-planner train`, part by part. Each keeps its work on disk, and resumes from it."""

import hashlib
import shutil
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
from uav_planner.planning.features import FEATURES, reward_weights
from uav_planner.planning.models import Network
from uav_planner.planning.window import CANDIDATES, SHAPES

EXAMPLE_FLIGHTS = 240
DIFFUSION_STEPS = 20_000
ROLLOUT_FLIGHTS = 140  # In each round.
EXPLORATION = (1.0, 0.4)  # By round: the first has no Q yet.
Q_STEPS = 6000

_ROLLOUT_SEEDS_FROM = 500_000
_MODEL_SUFFIXES = (".safetensors", ".onnx", ".yaml")


def prepare(run: Run) -> None:
    """Make the folders, and refuse to mix in the work of a run with other settings."""
    # Rollouts keep each reward term, so they stay valid when the weights change.
    settings = run.config.model_dump_json(exclude={"selector": True, "planner": {"models", "name"}})
    stamp, path = (
        f"{run.scale} {hashlib.sha256(settings.encode()).hexdigest()}",
        run.work_dir / "settings.txt",
    )
    try:
        run.work_dir.mkdir(parents=True, exist_ok=True)
        if path.exists() and path.read_text() != stamp:
            raise InputError(
                f"--out: {run.out_dir} holds a run with another seed, scale or configuration: "
                f"choose another folder, or delete {run.work_dir}"
            )
        path.write_text(stamp)
    except OSError as error:
        raise InputError(f"--out: {error.filename}: {error.strerror}") from None
    torch.set_num_threads(run.jobs)


def copy_model(run: Run, name: str) -> None:
    """Take a model that this run does not train from the configured folder, unless it is already there."""
    if not (run.out_dir / f"{name}.yaml").exists():
        Network(run.config, name)
        for suffix in _MODEL_SUFFIXES:
            shutil.copyfile(
                run.config.planner.models_dir / f"{name}{suffix}", run.out_dir / f"{name}{suffix}"
            )


def train_planner(run: Run, name: str) -> None:
    shape, seeds = SHAPES[name], run.world_seeds(0, EXAMPLE_FLIGHTS)
    examples = joined(
        gather(run.work_dir / f"{name}-examples", partial(label_flight, run.config, name), seeds, run.jobs)
    )
    torch.manual_seed(run.config.seed)
    model, steps = Denoiser(shape).to(training_device()), run.count(DIFFUSION_STEPS)
    loss = DiffusionLoss(run.config, model, shape, examples)
    optimise(
        model,
        loss,
        steps=steps,
        learning_rate=2e-3,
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
    for index, exploration in enumerate(EXPLORATION):
        changes: dict[str, Any] = {
            "planner": {"name": "subpath", "models": str(run.out_dir)},
            "selector": {"policy": "q" if index else "random"},
        }
        seeds = run.world_seeds(_ROLLOUT_SEEDS_FROM + index * run.count(ROLLOUT_FLIGHTS), ROLLOUT_FLIGHTS)
        work = partial(training_rollout, run.config.overlaid(changes), exploration)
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
    checkpoint = run.work_dir / f"q-{round_number}-{hashlib.sha256(weights.tobytes()).hexdigest()[:8]}.pt"
    # Fitting is cheap beside flying, so a small run is not cut to a useless Q.
    steps = max(run.count(Q_STEPS), Q_STEPS // 10)
    loss = QLoss(model, decisions, weights)
    optimise(model, loss, steps=steps, learning_rate=5e-3, seed=run.config.seed, checkpoint=checkpoint)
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
