"""DiffPath's encoder: convolutions on the depth image, read along the stroke's projection."""

import torch
from torch import Tensor, nn

from uav_planner.learn.denoiser import dense, tent
from uav_planner.planning.sketch.diffpath import CONTROL_POINTS, PROJECTION_ROWS
from uav_planner.planning.sketch.scene import IMAGE_FOCAL_PX, IMAGE_SHAPE

TOKENS = CONTROL_POINTS - 1
TOKEN_WIDTH, CODE_WIDTH = 64, 128

_CHANNELS = (16, 32, 48)  # Each is two convolutions, at half the resolution of the last.
_GLOBAL_CHANNELS = 16
_SHELLS_M = (1.0, 1.5, 2.0, 2.5, 3.0, 3.6)
_WIDEST_RAD = 1.3  # Bearings beyond this are far off the image, where features read as zero.


class DepthEncoder(nn.Module):
    shells_m: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("shells_m", torch.tensor(_SHELLS_M)[:, None, None], persistent=False)
        self.levels = nn.ModuleList(
            nn.Sequential(
                nn.Conv2d(before, after, 4, stride=2, padding=1),
                nn.ReLU(),
                nn.Conv2d(after, after, 3, padding=1),
                nn.ReLU(),
            )
            for before, after in zip((len(_SHELLS_M) + 2, *_CHANNELS), _CHANNELS, strict=False)
        )
        self.overview = nn.Sequential(nn.Conv2d(_CHANNELS[-1], _GLOBAL_CHANNELS, 2, stride=2), nn.ReLU())
        overview_size = _GLOBAL_CHANNELS * (IMAGE_SHAPE[0] // 16) * (IMAGE_SHAPE[1] // 16)
        sampled_size = len(PROJECTION_ROWS) // TOKENS * (sum(_CHANNELS) + 4)
        self.place = nn.Parameter(0.1 * torch.randn(TOKENS, TOKEN_WIDTH))
        self.read_samples = nn.Linear(sampled_size, TOKEN_WIDTH)
        self.join = nn.Sequential(
            nn.Linear(TOKENS * TOKEN_WIDTH + overview_size + 4 * len(PROJECTION_ROWS), 2 * CODE_WIDTH),
            nn.ReLU(),
            nn.Linear(2 * CODE_WIDTH, CODE_WIDTH),
            nn.LayerNorm(CODE_WIDTH),
        )

    def forward(self, image: Tensor, projection: Tensor) -> tuple[Tensor, Tensor]:
        """Each path's code and tokens from (view, row, column) ranges and (view, path, point, 2) bearings."""
        range_m = image[:, None]
        known = (100 * range_m).clamp(max=1)
        # A path matters at a few distances, so each channel marks what is nearer than one of them.
        nearer = (2 * (self.shells_m - range_m) + 0.5).clamp(0, 1)
        features = torch.cat([nearer, 2 / (1 + range_m), torch.full_like(range_m, -0.5)], dim=1) * known

        azimuth, elevation = projection.unbind(-1)
        bearings = torch.stack([azimuth, 3 * azimuth.sin(), azimuth.cos() - 1, 8 * elevation], dim=-1)
        azimuth, elevation = projection.flatten(1, 2).clamp(-_WIDEST_RAD, _WIDEST_RAD).unbind(-1)
        left_px, up_px = IMAGE_FOCAL_PX * azimuth.tan(), IMAGE_FOCAL_PX * elevation.tan() / azimuth.cos()
        samples = []
        for level in self.levels:
            features = dense(level, features)
            samples.append(_bilinear(features, left_px, up_px).view(*bearings.shape[:3], -1))

        views, paths = projection.shape[:2]
        along = torch.cat([*samples, bearings], dim=-1).view(views * paths, TOKENS, -1)
        tokens = (self.read_samples(along) + self.place).relu()
        overview = self.overview(features).flatten(1)[:, None].expand(-1, paths, -1).flatten(0, 1)
        return self.join(
            torch.cat([tokens.flatten(1), overview, bearings.view(views * paths, -1)], dim=1)
        ), tokens


def _bilinear(features: Tensor, left_px: Tensor, up_px: Tensor) -> Tensor:
    """(view, point, channel) features, at offsets from the full image's centre. Matrix products only."""
    rows, columns = features.shape[2:]
    stride = IMAGE_SHAPE[0] // rows
    across, down = (
        tent(
            offset_px[..., None] / stride + (torch.arange(size, device=features.device) - (size - 1) / 2), 1.0
        )
        for offset_px, size in ((left_px, columns), (up_px, rows))
    )
    return (down[..., None] * across[..., None, :]).flatten(2) @ features.flatten(2).transpose(1, 2)
