"""The sketch planner's part of `uav-planner train`: examples, the two adapters, and DiffPath."""

import shutil
from functools import partial

import numpy as np
import torch

from uav_planner.core.arrays import Floats
from uav_planner.core.errors import InputError
from uav_planner.core.messages import SketchAdapter
from uav_planner.core.viewpoint import projection
from uav_planner.learn.diffpath_loss import BATCH_VIEWS, DiffPathLoss
from uav_planner.learn.diffpath_network import DDIM_LEVELS, DiffPathNetwork, DiffPathSampler
from uav_planner.learn.export import export_graph, write_model
from uav_planner.learn.optimise import optimise, training_device
from uav_planner.learn.run import Run
from uav_planner.learn.shards import Arrays, gather, joined
from uav_planner.learn.sketch_examples import PATHS_PER_VIEW, TAGS, label_world
from uav_planner.planning.sketch.adapter import (
    ADAPTER_KINDS,
    adapt,
    adapter_bytes,
    adapter_file,
    read_adapter,
)
from uav_planner.planning.sketch.diffpath import NAME, NOISE_SHAPE, PROJECTION_ROWS
from uav_planner.planning.sketch.fitting import Drawing, fit_adapter
from uav_planner.planning.sketch.gesture import Form, Gesture
from uav_planner.planning.sketch.scene import IMAGE_SHAPE, LATTICE_SHAPE
from uav_planner.sim.stroke_styles import TRAINING_STYLES

WORLDS = 400
MIN_WORLDS = 4  # Enough for an adapter to meet every form of stroke.
STEPS = 16_000
LEARNING_RATE = 2e-3
ADAPTER_VIEWS = 4000
SEEDS_FROM = 700_000
FILES = (
    *(f"{NAME}{suffix}" for suffix in (".safetensors", ".onnx", ".yaml")),
    *map(adapter_file, ADAPTER_KINDS),
)


def train_diffpath(run: Run) -> None:
    seeds = run.world_seeds(SEEDS_FROM, max(WORLDS, round(MIN_WORLDS / run.scale)))
    work = partial(label_world, run.config, run.sketch_world)
    if not (shards := gather(run.work_dir / f"{NAME}-examples", work, seeds, run.jobs)):
        raise InputError("the scenes have no room for a 3 m path")
    examples = joined(shards)
    del shards
    pls, mlp = (adapted(examples, _adapter(run, examples, kind)) for kind in ADAPTER_KINDS)

    torch.manual_seed(run.config.seed)
    model, steps = DiffPathNetwork(), run.count(STEPS)
    run.initialise(model, NAME)
    loss = DiffPathLoss(model.to(training_device()), examples, training_mix(examples, pls, mlp))
    checkpoint = run.work_dir / f"{NAME}.pt"
    optimise(
        model,
        loss,
        steps=steps,
        learning_rate=run.learning_rate(LEARNING_RATE),
        seed=run.config.seed,
        checkpoint=checkpoint,
    )
    shapes = {
        "image": IMAGE_SHAPE,
        "lattice": LATTICE_SHAPE,
        "projection": (len(PROJECTION_ROWS), 2),
        "noise": NOISE_SHAPE,
    }
    inputs = {name: np.zeros(shape, np.float32) for name, shape in shapes.items()}
    graph = export_graph(DiffPathSampler(model), inputs, ["points", "revision"])
    data = {
        "source": "random manoeuvres eased round the true obstacles, with simulated noisy depth",
        "strokes": f"synthetic, in the styles {', '.join(TRAINING_STYLES)}",
        "worlds": len(seeds),
        "depth_images": len(examples["path"]),
        "paths": len(examples["path"]) * PATHS_PER_VIEW,
        "paths_by_kind": dict(zip(TAGS, examples["tags"].sum(axis=(0, 1)).tolist(), strict=True)),
        "steps": steps,
        "paths_per_step": BATCH_VIEWS * PATHS_PER_VIEW,
        "parameters": sum(parameter.numel() for parameter in model.parameters()),
        "ddim_levels": list(DDIM_LEVELS),
    }
    write_model(run.out_dir, NAME, model, graph, run.config, run.command, data)


def training_mix(examples: Arrays, pls: np.ndarray, mlp: np.ndarray) -> list[Floats]:
    """True projections, and what each adapter makes of strokes, so that DiffPath learns their errors."""
    return [projection(examples["path"].astype(np.float32))[:, :, None], pls, pls, mlp]


def drawings(examples: Arrays, views: int) -> list[Drawing]:
    """Those of the first views."""
    indices = np.ndindex(examples["form"][:views].shape)
    return [
        Drawing(_gesture(examples, index), examples["path"][index[:2]].astype(float)) for index in indices
    ]


def adapted(examples: Arrays, adapter: SketchAdapter) -> np.ndarray:
    """The adapter's projection for each stroke."""
    projections = np.empty_like(examples["stroke"])
    for index in np.ndindex(examples["form"].shape):
        projections[index] = adapt(adapter, _gesture(examples, index))
    return projections


def _gesture(examples: Arrays, index: tuple[int, ...]) -> Gesture:
    form, mirrored, stroke = (examples[key][index] for key in ("form", "mirrored", "stroke"))
    return Gesture(Form(form), bool(mirrored), stroke.astype(float), np.empty((0, 2)))


def _adapter(run: Run, examples: Arrays, kind: str) -> SketchAdapter:
    """An adapter is about hands and not places, so fine-tuning keeps it."""
    path = run.out_dir / adapter_file(kind)
    if run.is_fine_tuning:
        shutil.copyfile(run.source(path.name), path)
    else:
        path.write_bytes(adapter_bytes(fit_adapter(drawings(examples, ADAPTER_VIEWS), kind)))
    return read_adapter(path)
