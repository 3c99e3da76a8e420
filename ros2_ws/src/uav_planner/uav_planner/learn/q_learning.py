"""The Q-function and its loss.

Q has one output for each reward term, and the selector weighs them by its configuration. A change of
weights therefore acts at once, and retraining then corrects the policy that Q assumes will follow.
"""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from uav_planner.learn.rollouts import candidate_terms
from uav_planner.learn.shards import Arrays
from uav_planner.planning.features import FEATURES, REWARD_TERMS

BATCH_DECISIONS = 256
# Candidates differ far less than flights do, so on its own the TD error would rank them by noise. Against
# it stands a prior: an untaken candidate would have had its own known reward, and the same future.
PRIOR_WEIGHT = 4.0

_ADVANTAGE_SCALE = 0.1
_HIDDEN = 48


def _mean_of_clear(values: Tensor, clear: Tensor) -> Tensor:
    return (values * clear[..., None]).sum(-2, keepdim=True) / clear.sum(-1)[..., None, None]


class QFunction(nn.Module):
    """Dueling form: the value of the round, plus each candidate's advantage over the other clear ones."""

    centre: Tensor
    spread: Tensor
    contrast: Tensor
    term_scale: Tensor

    def __init__(self) -> None:
        super().__init__()
        for name in ("centre", "spread", "contrast"):
            self.register_buffer(name, torch.ones(len(FEATURES)))
        self.register_buffer("term_scale", torch.ones(len(REWARD_TERMS)))
        features, terms = len(FEATURES), len(REWARD_TERMS)
        self.value = nn.Sequential(nn.Linear(features, _HIDDEN), nn.ReLU(), nn.Linear(_HIDDEN, terms))
        # Linear, because with a few thousand decisions a hidden layer here fits the noise.
        self.advantage = nn.Linear(features, terms, bias=False)
        nn.init.zeros_(self.advantage.weight)

    def fit_scales(self, features: Tensor, clear: Tensor, reward: Tensor) -> None:
        rows, differences = features[clear > 0], (features - _mean_of_clear(features, clear))[clear > 0]
        self.centre.copy_(rows.mean(0))
        self.spread.copy_(rows.std(0).clamp(min=0.02))
        self.contrast.copy_(differences.std(0).clamp(min=1e-3))
        self.term_scale.copy_(5 * reward.square().mean(0).sqrt().clamp(min=0.01))

    def parts(self, features: Tensor, clear: Tensor) -> tuple[Tensor, Tensor]:
        typical = _mean_of_clear(features, clear)
        state = ((typical - self.centre) / self.spread).clamp(-3, 3)
        advantage = self.advantage((features - typical) / self.contrast) * (
            _ADVANTAGE_SCALE * self.term_scale
        )
        return self.value(state) * self.term_scale, advantage

    def forward(self, features: Tensor, clear: Tensor) -> Tensor:
        value, advantage = self.parts(features, clear)
        return value + advantage


class QLoss:
    """Q-learning on stored decisions, each flight's in order."""

    def __init__(
        self, model: QFunction, decisions: Arrays, weights: np.ndarray, *, rescale: bool = True
    ) -> None:
        """Trained weights go with the scales that they were trained under, so fine-tuning keeps those."""

        def tensor(values: np.ndarray) -> Tensor:
            return torch.tensor(values, dtype=torch.float32, device=model.centre.device)

        self._model, self._weights = model, tensor(weights)
        self._clear, self._chosen = tensor(decisions["clear"]), tensor(decisions["chosen"]).long()
        self._features = tensor(decisions["features"])
        self._reward, self._discount = tensor(decisions["reward"]), tensor(decisions["discount"])
        known = tensor(candidate_terms(decisions["features"]))
        self._prior = known - _mean_of_clear(known, self._clear)
        if rescale:
            model.fit_scales(self._features, self._clear, self._reward)

    def __call__(self, progress: float) -> Tensor:
        model, batch = self._model, torch.arange(BATCH_DECISIONS)
        rows = torch.randint(len(self._chosen), (BATCH_DECISIONS,))
        with torch.no_grad():
            following = (rows + 1) % len(self._chosen)  # A flight's last decision has no discount.
            future = model(self._features[following], self._clear[following])
            best = (future @ self._weights).masked_fill(self._clear[following] == 0, -torch.inf).argmax(1)
            target = self._reward[rows] + self._discount[rows, None] * future[batch, best]
        value, advantage = model.parts(self._features[rows], self._clear[rows])
        taken = value[:, 0] + advantage[batch, self._chosen[rows]]
        prior = _mean_of_clear(
            ((advantage - self._prior[rows]) / model.term_scale).square(), self._clear[rows]
        )
        return (
            functional.mse_loss(taken / model.term_scale, target / model.term_scale)
            + PRIOR_WEIGHT * prior.mean()
        )
