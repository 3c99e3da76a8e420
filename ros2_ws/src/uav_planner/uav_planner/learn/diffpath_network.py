"""DiffPath's FiLM 1D UNet, and the DDIM sampler that exports with it and the encoder as one static graph.

What is diffused is the control points' offset from a first guess that the encoder makes. A noisy path is
then already near the true one, so the clearance round it tells the denoiser something from the first step.
"""

import math
from contextlib import nullcontext
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from uav_planner.core.spline import spline_basis
from uav_planner.learn.denoiser import NOISE_LEVELS, ddim_update, dense, tent
from uav_planner.learn.diffpath_encoder import CODE_WIDTH, TOKEN_WIDTH, TOKENS, DepthEncoder
from uav_planner.planning.sketch.diffpath import CONTROL_POINTS, PROJECTION_ROWS
from uav_planner.planning.sketch.gesture import WAYPOINTS
from uav_planner.planning.sketch.manoeuvres import NOMINAL_LENGTH_M
from uav_planner.planning.sketch.scene import LATTICE_CORNER_M, LATTICE_SHAPE
from uav_planner.planning.window import LATTICE_RANGE_M, LATTICE_STEP_M

DDIM_LEVELS = (850, 400)
WIDTH = 64
OFFSET_SCALE_M = 0.25  # About how far the first guess is off at the path's end.

_PROBES_M = (-0.3, 0.0, 0.3)  # Along each axis.
_LEVEL_FEATURES = 16


class Context(NamedTuple):
    """What does not change from step to step. All but the lattice have a row for each path."""

    lattice: Tensor
    code: Tensor
    tokens: Tensor
    guess_m: Tensor


class Conv(nn.Module):
    """Kernel 3 along (path, token, channel), as one matrix product: Conv1d is slow on so few tokens."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.linear, self.norm = nn.Linear(3 * inputs, outputs), nn.LayerNorm(outputs)

    def forward(self, tokens: Tensor) -> Tensor:
        padded = functional.pad(tokens, (0, 0, 1, 1))
        return self.norm(
            dense(self.linear, torch.cat([padded[:, :-2], tokens, padded[:, 2:]], dim=-1))
        ).relu()


class FilmBlock(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.first, self.second = Conv(width, width), Conv(width, width)
        self.film = nn.Linear(CODE_WIDTH, 2 * width)

    def forward(self, tokens: Tensor, condition: Tensor) -> Tensor:
        gain, shift = self.film(condition)[:, None].chunk(2, dim=-1)
        return tokens + self.second(self.first(tokens) * (1 + gain) + shift)


class UNet(nn.Module):
    """Down and up again by folding pairs of tokens into channels."""

    def __init__(self) -> None:
        super().__init__()
        middle = 3 * WIDTH // 2
        self.down, self.middle, self.up = FilmBlock(WIDTH), FilmBlock(middle), FilmBlock(WIDTH)
        self.fold, self.unfold = nn.Linear(2 * WIDTH, middle), nn.Linear(middle, 2 * WIDTH)

    def forward(self, tokens: Tensor, condition: Tensor) -> Tensor:
        tokens = self.down(tokens, condition)
        coarse = self.middle(self.fold(tokens.view(-1, TOKENS // 2, 2 * WIDTH)), condition)
        return self.up(tokens + self.unfold(coarse).view(tokens.shape), condition)


class DiffPathNetwork(nn.Module):
    """Offsets are (path, token, xyz), over `scale`. Paths are grouped by view, the same number to each."""

    scale: Tensor
    ahead_m: Tensor
    probe_basis: Tensor
    axes_m: Tensor
    frequencies: Tensor

    def __init__(self, offset_scale_m: float = OFFSET_SCALE_M) -> None:
        super().__init__()
        basis = spline_basis(CONTROL_POINTS, WAYPOINTS)
        line = torch.tensor(basis.line[1:, None], dtype=torch.float32)
        steps_m = LATTICE_STEP_M * torch.arange(max(LATTICE_SHAPE))
        constants = {
            "scale": offset_scale_m * (0.15 + 0.85 * line).sqrt() * torch.tensor([0.7, 1.0, 0.6]),
            "ahead_m": line * torch.tensor([NOMINAL_LENGTH_M, 0, 0]),
            "probe_basis": torch.tensor(basis.value[PROJECTION_ROWS, 1:], dtype=torch.float32),
            "axes_m": torch.tensor(LATTICE_CORNER_M)[:, None, None]
            - torch.tensor(_PROBES_M)[:, None]
            + steps_m,
            "frequencies": torch.arange(1, _LEVEL_FEATURES + 1) * math.pi / NOISE_LEVELS,
        }
        for name, constant in constants.items():
            self.register_buffer(name, constant, persistent=False)
        self.encoder, self.unet = DepthEncoder(), UNet()
        self.guess = nn.Sequential(
            nn.Linear(CODE_WIDTH, CODE_WIDTH), nn.ReLU(), nn.Linear(CODE_WIDTH, 3 * TOKENS)
        )
        self.read_context = nn.Linear(TOKEN_WIDTH + 3, WIDTH)
        self.read_path = nn.Linear(3 + len(PROJECTION_ROWS) // TOKENS * len(_PROBES_M) ** 3, WIDTH)
        self.read_level = nn.Linear(_LEVEL_FEATURES, CODE_WIDTH)
        self.head = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 3))

    def encode(self, image: Tensor, lattice: Tensor, projection: Tensor) -> Context:
        code, tokens = self.encoder(image, projection)
        guess_m = self.ahead_m + self.guess(code).view(-1, TOKENS, 3)
        return Context(
            lattice, code, self.read_context(torch.cat([tokens, guess_m.detach()], dim=-1)), guess_m
        )

    def points_m(self, context: Context, offsets: Tensor) -> Tensor:
        return context.guess_m.detach() + offsets * self.scale

    def forward(self, context: Context, noisy: Tensor, level: Tensor) -> Tensor:
        """Predict v. A context of one path serves any number of candidates."""
        probes = self._probes(context.lattice, self.probe_basis @ self.points_m(context, noisy.detach()))
        tokens = context.tokens + self.read_path(torch.cat([noisy, 3 * probes - 1.5], dim=-1))
        condition = (context.code + self.read_level((level[..., None] * self.frequencies).cos())).relu()
        return self.head(self.unet(tokens, condition))

    def sample(self, context: Context, noisy: Tensor) -> list[Tensor]:
        """The clean offsets that each DDIM step predicts. Only the last carries a gradient."""
        estimates = []
        for level, next_level in pairwise((*DDIM_LEVELS, 0)):
            with torch.no_grad() if self.training and next_level else nullcontext():
                at, next_at = noisy.new_tensor(level), noisy.new_tensor(next_level)
                clean, noisy = ddim_update(noisy, self(context, noisy, at), at, next_at)
            estimates.append(clean)
        return estimates

    def _probes(self, lattice: Tensor, points_m: Tensor) -> Tensor:
        """For each token, the clearance on small cubes of points round its part of the path."""
        x, y, z = (
            tent(along_m.reshape(-1, 1, 1) - axis_m[:, :size], LATTICE_STEP_M)
            for along_m, axis_m, size in zip(points_m.unbind(-1), self.axes_m, LATTICE_SHAPE, strict=True)
        )
        (nx, ny, nz), probes = LATTICE_SHAPE, len(_PROBES_M)
        # Stored as how far clearance falls short of ample, so that beyond the lattice it reads as ample.
        slabs = y.view(len(lattice), -1, ny) @ (lattice - LATTICE_RANGE_M[1]).transpose(1, 2).flatten(2)
        rods = slabs.view(-1, probes * nx, nz) @ z.transpose(1, 2)
        cubes = rods.view(-1, probes, nx, probes).transpose(2, 3).flatten(1, 2) @ x.transpose(1, 2)
        return cubes.view(len(points_m), TOKENS, -1) + LATTICE_RANGE_M[1]


class DiffPathSampler(nn.Module):
    """One scene and projection in; control points out, with how far the last step revised them."""

    def __init__(self, network: DiffPathNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(
        self, image: Tensor, lattice: Tensor, projection: Tensor, noise: Tensor
    ) -> tuple[Tensor, Tensor]:
        context = self.network.encode(image[None], lattice[None], projection[None, None])
        *_, before_m, points_m = (
            self.network.points_m(context, each) for each in self.network.sample(context, noise)
        )
        return points_m, points_m - before_m
