"""One run of `uav-planner train`: what it starts from, where its data comes from, and how much it does."""

from dataclasses import dataclass
from pathlib import Path

from safetensors.torch import load_file
from torch import nn

from uav_planner.core.config import Config
from uav_planner.core.paths import MODELS_DIR
from uav_planner.learn.worlds import training_world_seed
from uav_planner.sim.world import World

FINE_TUNING_RATE_SHARE = 0.1  # A full-sized step would undo what the long first training settled.


@dataclass(frozen=True)
class Run:
    config: Config
    out_dir: Path
    scale: float  # On every count of flights and steps.
    jobs: int
    command: str
    from_dir: Path | None = None  # The models to fine-tune. Without them, training starts afresh.

    @property
    def work_dir(self) -> Path:
        return self.out_dir / "work"

    @property
    def is_fine_tuning(self) -> bool:
        return self.from_dir is not None

    def count(self, full: int) -> int:
        return max(round(full * self.scale), 1)

    def world_seeds(self, first: int, full_count: int) -> list[int]:
        return [training_world_seed(self.config.seed, first + n) for n in range(self.count(full_count))]

    def learning_rate(self, full: float) -> float:
        return full * (FINE_TUNING_RATE_SHARE if self.is_fine_tuning else 1)

    def source(self, file: str) -> Path:
        """A file of the models that this run starts from. A folder of goal models borrows the sketch ones."""
        path = (self.from_dir or self.config.planner.models_dir) / file
        return path if path.exists() else MODELS_DIR / file

    def initialise(self, model: nn.Module, name: str) -> None:
        if self.is_fine_tuning:
            model.load_state_dict(load_file(self.source(f"{name}.safetensors")))

    def sketch_world(self, world_seed: int) -> World:
        """A world to pose sketches in, within its bounds."""
        from uav_planner.learn.sketch_worlds import sketch_world

        return sketch_world(world_seed)
