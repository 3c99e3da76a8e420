"""Training a denoiser: v-prediction on expert splines, plus the planner's own cost on what it samples."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from uav_planner.core.config import Config
from uav_planner.learn.denoiser import DDIM_LEVELS, NOISE_LEVELS, Denoiser, Problem, signal_and_noise
from uav_planner.learn.lattices import clearance_on, unpacked_lattice
from uav_planner.learn.shards import Arrays
from uav_planner.planning import refine
from uav_planner.planning.window import LATTICE_CORNER_M, WindowShape

BATCH_WINDOWS = 48
COST_FROM = 0.4  # The share of training after which samples are also charged the planner's cost.
COST_WEIGHT = 0.25
TOUCH_WEIGHT = 40.0  # Linear in depth, so that a path that only just fails to fit is still pushed clear.


class DiffusionLoss:
    def __init__(self, config: Config, model: Denoiser, shape: WindowShape, examples: Arrays) -> None:
        self._model, self._device = model, model.scale.device
        self._examples = {key: torch.from_numpy(value).to(self._device) for key, value in examples.items()}
        self._value, self._slope, self._stretch, self._bend, _ = (
            torch.tensor(matrix, dtype=torch.float32, device=self._device) for matrix in shape.basis
        )
        self._max_slope = config.limits.climb_slope

    def __call__(self, progress: float) -> Tensor:
        problem, comfort_m, clean = self._batch()
        model, context = self._model, self._model.encode(problem, comfort_m)
        level = torch.randint(1, NOISE_LEVELS + 1, comfort_m.shape, device=self._device).float()
        (signal, noise), drawn = signal_and_noise(level), torch.randn_like(clean)
        error = model(problem, context, signal * clean + noise * drawn, level) - (
            signal * drawn - noise * clean
        )
        loss = (error.square() * (1 - problem.pinned[:, None])).mean()
        if progress < COST_FROM:
            return loss

        # The sampler runs as in flight up to one of its later steps, which is the one that learns.
        context, comfort_m, noisy = context[:, :2], comfort_m[:, :2], torch.randn_like(clean[:, :2])
        learning = len(DDIM_LEVELS) - 1 - int(torch.rand(()) < 0.35)
        with torch.no_grad():
            for step in range(learning):
                _, noisy = model.ddim_step(problem, context, noisy, step)
        sampled, _ = model.ddim_step(problem, context, noisy, learning)
        # The logarithm stops a hopeless sample from drowning out those that can be mended.
        return loss + COST_WEIGHT * self._excess_cost(problem, comfort_m, sampled).log1p().mean()

    def _batch(self) -> tuple[Problem, Tensor, Tensor]:
        """Random windows, mirrored left to right every other time."""
        rows = torch.randint(len(self._examples["chord"]), (BATCH_WINDOWS,), device=self._device)
        batch = {key: value[rows] for key, value in self._examples.items()}
        half = BATCH_WINDOWS // 2
        batch["lattice"][:half] = batch["lattice"][:half].flip(2)
        batch["pins"][:half, ..., 1] *= -1
        batch["offsets"][:half, ..., 1] *= -1
        problem = Problem(unpacked_lattice(batch["lattice"]), batch["chord"], batch["pins"], batch["pinned"])
        return problem, batch["comfort"], batch["offsets"] / self._model.scale

    def _excess_cost(self, problem: Problem, comfort_m: Tensor, offsets: Tensor) -> Tensor:
        """`planning.refine`'s cost less the chord's, in a form that torch can differentiate."""
        model, offsets_m = self._model, offsets * self._model.scale
        chord_m = problem.chord[:, :2].norm(dim=-1).clamp(min=0.5)[:, None, None, None]
        smooth = (self._stretch / chord_m + refine.BEND_WEIGHT * self._bend / chord_m**3)[..., 1:-1, 1:-1]
        axis_weights = offsets.new_tensor([1, 1, refine.VERTICAL_WEIGHT])
        shape_cost = (offsets_m * (smooth @ offsets_m) * axis_weights).sum((2, 3))

        points_m = torch.stack(model.lattice_points(problem, offsets, self._value), dim=-1)
        spare_m = clearance_on(problem.lattice, LATTICE_CORNER_M, points_m)
        tight_m = (refine.FIT_BUFFER_M - spare_m).relu()

        straight_m = functional.pad(problem.chord[:, :2, None], (0, 1)).flatten(1)[:, None, None, :3]
        tangent_m = self._slope[:, 1:-1] @ offsets_m + straight_m
        steep = (
            tangent_m[..., 2].abs() - self._max_slope * tangent_m[..., :2].norm(dim=-1)
        ).relu() / chord_m[..., 0]
        per_m = (
            refine.COMFORT_WEIGHT * (comfort_m[..., None] - spare_m).relu().square()
            + tight_m * (refine.FIT_WEIGHT * tight_m + TOUCH_WEIGHT)
            + refine.SLOPE_WEIGHT * steep.square()
        )
        return shape_cost + chord_m[..., 0, 0] * per_m.mean(-1)


def example_inputs(shape: WindowShape, candidates: int) -> dict[str, np.ndarray]:
    """Zeros with the names and shapes of the exported sampler's inputs."""
    count = shape.control_points - 2
    shapes = {
        "lattice": shape.lattice,
        "chord": (3,),
        "pins": (count, 3),
        "pinned": (count, 1),
        "comfort": (candidates,),
        "noise": (candidates, count, 3),
    }
    return {name: np.zeros(size, np.float32) for name, size in shapes.items()}
