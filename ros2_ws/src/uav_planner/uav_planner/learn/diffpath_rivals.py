"""The two ablations that change how DiffPath is trained and sampled."""

from itertools import pairwise

import torch
from torch import Tensor

from uav_planner.learn.denoiser import NOISE_LEVELS, ddim_update, signal_and_noise
from uav_planner.learn.diffpath_loss import DiffPathLoss
from uav_planner.learn.diffpath_network import Context, DiffPathNetwork

UNCONDITIONED_SCALE_M = 0.9  # With no stroke, the first guess is this far off.
GUIDED_STEPS = 20


def regress(network: DiffPathNetwork, context: Context) -> Tensor:
    """Offsets from one pass of the same UNet, with no noise."""
    return network(context, torch.zeros_like(context.guess_m), context.guess_m.new_tensor(0.0))


class RegressionLoss(DiffPathLoss):
    def _learn(self, context: Context, labels_m: Tensor) -> Tensor:
        clean = (labels_m - context.guess_m.detach()) / self._model.scale
        return 2 * torch.nn.functional.huber_loss(regress(self._model, context), clean)

    def _sample(self, context: Context) -> Tensor:
        return regress(self._model, context)


class UnconditionedLoss(DiffPathLoss):
    sample_weight = 0.0  # It cannot know the label, so a pull towards it would only collapse its samples.


def guide(network: DiffPathNetwork, context: Context, rays: Tensor, strength: float) -> Tensor:
    """Offsets from an unconditioned network, each step's estimate pulled towards the projection's rays."""
    noisy, unbasis = torch.randn_like(context.guess_m), torch.linalg.pinv(network.probe_basis)
    levels = torch.linspace(0.98 * NOISE_LEVELS, 0, GUIDED_STEPS + 1)
    for level, next_level in pairwise(levels):
        velocity = network(context, noisy, level)
        clean, _ = ddim_update(noisy, velocity, level, next_level)
        points_m = network.probe_basis @ network.points_m(context, clean)
        pull = unbasis @ (rays * points_m.norm(dim=-1, keepdim=True) - points_m) / network.scale
        _, noise = signal_and_noise(level)
        clean, noisy = ddim_update(noisy, velocity - strength * noise * pull, level, next_level)
    return clean
