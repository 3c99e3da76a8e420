"""The Transformer denoiser, and the DDIM sampler that exports with it as one static graph.

The lattice is read by matrix products with tent weights. That is exact trilinear interpolation, and
needs neither 3-D `grid_sample` nor integer indices, which TensorRT and half precision handle badly.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn

from uav_planner.planning.window import LATTICE_CORNER_M, LATTICE_STEP_M, WindowShape

NOISE_LEVELS = 1000
DDIM_LEVELS = (860, 520, 200)
WIDTH, HEADS = 96, 2
ENCODER_LAYERS, DENOISER_LAYERS = 2, 3

_OFFSET_SCALE_M = (0.25, 0.6, 0.2)  # About the experts' spread along the chord, left and up.
_PROBES_PER_TOKEN = 2
_PROBE_LEFT_M, _PROBE_UP_M = (-0.7, -0.25, 0.0, 0.25, 0.7), (-0.3, 0.0, 0.3)
_SLICES_PER_TOKEN = 3
_LEVEL_FEATURES = 16


class Problem(NamedTuple):
    """A batch of `Window.network_inputs`."""

    lattice: Tensor
    chord: Tensor
    pins: Tensor
    pinned: Tensor


def signal_and_noise(level: Tensor) -> tuple[Tensor, Tensor]:
    """The cosine schedule, shaped to scale offsets."""
    angle = (level * (math.pi / 2 / NOISE_LEVELS))[..., None, None]
    return angle.cos(), angle.sin()


def ddim_update(noisy: Tensor, velocity: Tensor, level: Tensor, next_level: Tensor) -> tuple[Tensor, Tensor]:
    """The clean values that a predicted v implies, and the noisy ones at the next level."""
    (signal, noise), (next_signal, next_noise) = signal_and_noise(level), signal_and_noise(next_level)
    clean, drawn = signal * noisy - noise * velocity, noise * noisy + signal * velocity
    return clean, next_signal * clean + next_noise * drawn


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.before_attention, self.before_mlp = nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)
        self.query_key_value, self.mix = nn.Linear(WIDTH, 3 * WIDTH), nn.Linear(WIDTH, WIDTH)
        self.mlp = nn.Sequential(nn.Linear(WIDTH, 2 * WIDTH), nn.ReLU(), nn.Linear(2 * WIDTH, WIDTH))

    def forward(self, tokens: Tensor, count: int) -> Tensor:
        """`tokens` is flat, (paths x count, WIDTH), so that each linear layer is one matrix product."""
        heads = dense(self.query_key_value, self.before_attention(tokens)).view(
            -1, count, 3 * HEADS, WIDTH // HEADS
        )
        query, key, value = heads.transpose(1, 2).chunk(3, dim=1)
        attention = (query @ key.transpose(2, 3) * (WIDTH // HEADS) ** -0.5).softmax(-1)
        tokens = tokens + dense(self.mix, (attention @ value).transpose(1, 2).reshape(-1, WIDTH))
        return tokens + dense(self.mlp, self.before_mlp(tokens))


def dense(layers: nn.Module, values: Tensor) -> Tensor:
    """Train in bfloat16 where that is faster. Only these layers: the geometry needs full precision."""
    if layers.training and (values.is_cuda or torch.cpu._is_avx512_bf16_supported()):
        with torch.autocast(values.device.type, torch.bfloat16):
            return layers(values).float()
    return layers(values)


class Denoiser(nn.Module):
    """A token for each inner control point. Offsets are (problem, candidate, token, xyz), over `scale`."""

    scale: Tensor
    line: Tensor
    slice_shares: Tensor
    probe_basis: Tensor
    along_m: Tensor
    left_m: Tensor
    up_m: Tensor
    frequencies: Tensor

    def __init__(self, shape: WindowShape) -> None:
        super().__init__()
        self.count = count = shape.control_points - 2
        value = torch.tensor(shape.basis.value, dtype=torch.float32)
        along_m, left_m, up_m = (
            corner_m + LATTICE_STEP_M * torch.arange(size)
            for corner_m, size in zip(LATTICE_CORNER_M, shape.lattice, strict=True)
        )
        probes = torch.linspace(1, shape.points - 2, _PROBES_PER_TOKEN * count).round().long()
        constants = {
            "scale": torch.tensor(_OFFSET_SCALE_M),
            "line": torch.tensor(shape.basis.line, dtype=torch.float32),
            "slice_shares": torch.linspace(0, 1, _SLICES_PER_TOKEN * count),
            "probe_basis": value[probes],
            "along_m": along_m,
            "left_m": left_m - torch.tensor(_PROBE_LEFT_M)[:, None],
            "up_m": up_m[:, None] - torch.tensor(_PROBE_UP_M),
            "frequencies": torch.arange(1, _LEVEL_FEATURES + 1) * math.pi / NOISE_LEVELS,
        }
        for name, constant in constants.items():
            self.register_buffer(name, constant, persistent=False)

        slice_size = _SLICES_PER_TOKEN * shape.lattice[1] * shape.lattice[2]
        probe_size = _PROBES_PER_TOKEN * len(_PROBE_LEFT_M) * len(_PROBE_UP_M)
        self.place = nn.Parameter(0.3 * torch.randn(count, WIDTH))
        self.read_slices = nn.Sequential(
            nn.Linear(slice_size, 2 * WIDTH), nn.ReLU(), nn.Linear(2 * WIDTH, WIDTH)
        )
        self.read_ends = nn.Linear(7, WIDTH)
        self.encoder = nn.ModuleList(Block() for _ in range(ENCODER_LAYERS))
        self.read_level, self.read_comfort = nn.Linear(_LEVEL_FEATURES, WIDTH), nn.Linear(1, WIDTH)
        self.read_path = nn.Sequential(nn.Linear(3 + probe_size, WIDTH), nn.ReLU(), nn.Linear(WIDTH, WIDTH))
        self.blocks = nn.ModuleList(Block() for _ in range(DENOISER_LAYERS))
        self.head = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 3))

    def encode(self, problem: Problem, comfort_m: Tensor) -> Tensor:
        """What does not change from step to step: the map across the chord, the ends, and each comfort."""
        batch = len(problem.chord)
        slices = self._slices(problem, self.slice_shares * problem.chord[:, :1])
        chord = (problem.chord * problem.chord.new_tensor([0.3, 1.0, 3.0]))[:, None].expand(
            -1, self.count, -1
        )
        ends = torch.cat([chord, 8 * problem.pins, problem.pinned], dim=-1)
        tokens = dense(self.read_slices, 2 * slices.reshape(batch, self.count, -1) - 0.6) + self.read_ends(
            ends
        )
        tokens = (tokens + self.place).view(-1, WIDTH)
        for block in self.encoder:
            tokens = block(tokens, self.count)
        return tokens.view(batch, 1, self.count, WIDTH) + self.read_comfort(
            5 * comfort_m[..., None, None] - 2
        )

    def forward(self, problem: Problem, context: Tensor, noisy: Tensor, level: Tensor) -> Tensor:
        """Predict v, from the noisy offsets and the clearance along the path that they describe."""
        noisy = self.pin(problem, noisy)
        path = torch.cat([noisy, 3 * self._probes(problem, noisy.detach())], dim=-1)
        timing = self.read_level((level[..., None, None] * self.frequencies).cos())
        tokens = (context + timing).reshape(-1, WIDTH) + self.read_path(path.flatten(0, 2))
        for block in self.blocks:
            tokens = block(tokens, self.count)
        return self.head(tokens).view(noisy.shape)

    def pin(self, problem: Problem, offsets: Tensor) -> Tensor:
        pinned = problem.pinned[:, None]
        return offsets * (1 - pinned) + problem.pins[:, None] / self.scale * pinned

    def ddim_step(self, problem: Problem, context: Tensor, noisy: Tensor, step: int) -> tuple[Tensor, Tensor]:
        """The clean offsets predicted at one of DDIM_LEVELS, and the noisy ones for the next."""
        level, next_level = (noisy.new_tensor(at) for at in (*DDIM_LEVELS, 0)[step : step + 2])
        clean, noisy = ddim_update(noisy, self(problem, context, noisy, level), level, next_level)
        return self.pin(problem, clean), noisy

    def lattice_points(
        self, problem: Problem, offsets: Tensor, basis: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Along, left and up in the sheared lattice, for the path's points at the rows of `basis`."""
        along_m, left_m, up_m = (basis[:, 1:-1] @ (offsets * self.scale)).unbind(-1)
        length_m, height_m, rise = problem.chord[:, None, None].unbind(-1)
        shares = basis @ self.line
        along_m = along_m + shares * length_m
        return along_m, left_m, up_m + shares * height_m - rise * along_m

    def _slices(self, problem: Problem, along_m: Tensor) -> Tensor:
        """The lattice's cross-sections at (problem, n) distances along it."""
        return tent(along_m[..., None] - self.along_m, LATTICE_STEP_M) @ problem.lattice.flatten(2)

    def _probes(self, problem: Problem, offsets: Tensor) -> Tensor:
        """For each token, small upright patches of the lattice round its part of the path."""
        along_m, left_m, up_m = self.lattice_points(problem, offsets, self.probe_basis)
        slices = self._slices(problem, along_m.flatten(1)).view(-1, *problem.lattice.shape[2:])
        across, upward = (
            tent(left_m.reshape(-1, 1, 1) - self.left_m, LATTICE_STEP_M),
            tent(up_m.reshape(-1, 1, 1) - self.up_m, LATTICE_STEP_M),
        )
        return (across @ slices @ upward).view(*offsets.shape[:3], -1)


def tent(distance: Tensor, step: float) -> Tensor:
    """Linear interpolation weights, in place. Beyond a grid they fade, so it reads as zero there."""
    return distance.abs_().mul_(-1 / step).add_(1).relu_()


class DdimSampler(nn.Module):
    """One window in, each candidate's offsets out, with how far the last step revised them."""

    def __init__(self, denoiser: Denoiser) -> None:
        super().__init__()
        self.denoiser = denoiser

    def forward(
        self, lattice: Tensor, chord: Tensor, pins: Tensor, pinned: Tensor, comfort: Tensor, noise: Tensor
    ) -> tuple[Tensor, Tensor]:
        problem = Problem(lattice[None], chord[None], pins[None], pinned[None])
        context, noisy, estimates = self.denoiser.encode(problem, comfort[None]), noise[None], []
        for step in range(len(DDIM_LEVELS)):
            clean, noisy = self.denoiser.ddim_step(problem, context, noisy, step)
            estimates.append(clean[0])
        return estimates[-1] * self.denoiser.scale, (estimates[-1] - estimates[-2]) * self.denoiser.scale
