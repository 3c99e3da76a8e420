"""Training DiffPath: v-prediction on labelled paths, plus a charge on samples that touch the true world."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from uav_planner.core.arrays import Floats
from uav_planner.core.spline import spline_basis, spline_fit
from uav_planner.learn.denoiser import NOISE_LEVELS, signal_and_noise
from uav_planner.learn.diffpath_network import Context, DiffPathNetwork
from uav_planner.learn.lattices import clearance_on, unpacked_lattice
from uav_planner.learn.shards import Arrays
from uav_planner.planning.sketch.diffpath import CONTROL_POINTS, PROJECTION_ROWS
from uav_planner.planning.sketch.gesture import WAYPOINTS
from uav_planner.planning.sketch.manoeuvres import NOMINAL_LENGTH_M
from uav_planner.planning.sketch.scene import LATTICE_CORNER_M

BATCH_VIEWS = 32
TOUCH_FROM = 0.3  # The share of training after which samples are charged for touching.
TOUCH_WEIGHT = 6.0
GUESS_WEIGHT = 4.0
LENGTH_WEIGHT = 1.0  # A path that hedges between two readings of a stroke comes out short.

_CHECKED_POINTS = 30


class DiffPathLoss:
    """`projections` are (view, path, variant, WAYPOINTS, 2) arrays; a step draws one variant of each path."""

    sample_weight = 2.0  # On a charged sample's distance from its label, or it would shy from everything.

    def __init__(self, model: DiffPathNetwork, examples: Arrays, projections: Sequence[Floats]) -> None:
        def tensor(values: np.ndarray) -> Tensor:
            return torch.tensor(values, dtype=torch.float32, device=device)

        self._model, device = model, model.scale.device
        self._views = {
            key: torch.from_numpy(examples[key]).to(device) for key in ("image", "lattice", "true_lattice")
        }
        self._projections = tensor(
            np.concatenate([each[..., PROJECTION_ROWS, :] for each in projections], axis=2)
        )
        self._labels_m = tensor(spline_fit(CONTROL_POINTS, WAYPOINTS)[1:]) @ tensor(examples["path"])
        self._value = tensor(spline_basis(CONTROL_POINTS, _CHECKED_POINTS).value[:, 1:])

    def __call__(self, progress: float) -> Tensor:
        context, true_lattice, labels_m = self._batch()
        loss = GUESS_WEIGHT * self._distance_m2(context.guess_m, labels_m) + self._learn(context, labels_m)
        if progress < TOUCH_FROM:
            return loss
        sampled_m = self._model.points_m(context, self._sample(context))
        points_m = self._value @ sampled_m
        touch_m = (-clearance_on(true_lattice, LATTICE_CORNER_M, points_m.view(BATCH_VIEWS, -1, 3))).relu()
        lengths_m = points_m.diff(dim=1).norm(dim=-1).sum(dim=1)
        loss = loss + LENGTH_WEIGHT * (lengths_m - NOMINAL_LENGTH_M).square().mean()
        return (
            loss + TOUCH_WEIGHT * touch_m.mean() + self.sample_weight * self._distance_m2(sampled_m, labels_m)
        )

    def _learn(self, context: Context, labels_m: Tensor) -> Tensor:
        clean = (labels_m - context.guess_m.detach()) / self._model.scale
        level = torch.randint(1, NOISE_LEVELS + 1, clean.shape[:1], device=clean.device).float()
        (signal, noise), drawn = signal_and_noise(level), torch.randn_like(clean)
        velocity = self._model(context, signal * clean + noise * drawn, level)
        # Huber, since a misread stroke now and then is metres off.
        return 2 * torch.nn.functional.huber_loss(velocity, signal * drawn - noise * clean)

    def _sample(self, context: Context) -> Tensor:
        return self._model.sample(context, torch.randn_like(context.guess_m))[-1]

    def _distance_m2(self, points_m: Tensor, labels_m: Tensor) -> Tensor:
        return (self._value @ (points_m - labels_m)).square().sum(-1).mean()

    def _batch(self) -> tuple[Context, Tensor, Tensor]:
        """Random views, mirrored left to right every other time."""
        views, paths, variants = self._projections.shape[:3]
        rows, half = torch.randint(views, (BATCH_VIEWS,)), BATCH_VIEWS // 2
        image, lattice, true_lattice = (values[rows] for values in self._views.values())
        chosen = torch.randint(variants, (BATCH_VIEWS, paths))
        projection, labels_m = (
            self._projections[rows[:, None], torch.arange(paths), chosen],
            self._labels_m[rows],
        )
        for values in (image, lattice, true_lattice):
            values[:half] = values[:half].flip(2)
        projection[:half, ..., 0] *= -1
        labels_m[:half, ..., 1] *= -1
        context = self._model.encode(image.float(), unpacked_lattice(lattice), projection)
        return context, unpacked_lattice(true_lattice), labels_m.flatten(0, 1)
