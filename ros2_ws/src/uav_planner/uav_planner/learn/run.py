"""One run of `uav-planner train`: what it starts from, where its data comes from, and how much it does."""

from dataclasses import dataclass
from pathlib import Path

from safetensors.torch import load_file
from torch import nn

from uav_planner.core.config import Config
from uav_planner.learn.site import Site
from uav_planner.learn.sketch_worlds import sketch_world
from uav_planner.learn.worlds import training_world_seed, varied_scenario
from uav_planner.planning.models import model_folder
from uav_planner.planning.window import SHAPES
from uav_planner.sim.scenario import Scenario
from uav_planner.sim.world import World

FINE_TUNING_SHARE = 0.15  # Of a first training's flights and steps.
SITE_SHARE = 0.7  # Of the flights and worlds. The rest are generated, so that other places are not forgotten.
FINE_TUNING_RATE_SHARE = 0.1  # A full-sized step would undo what the long first training settled.

_GOLDEN_RATIO = (1 + 5**0.5) / 2  # Its multiples deal out seeds evenly, in step with no other cycle.


@dataclass(frozen=True)
class Run:
    config: Config
    out_dir: Path
    scale: float  # On every count of flights and steps.
    jobs: int
    command: str
    is_fine_tuning: bool = False  # Of the models that `config` names. Otherwise training starts afresh.
    site: Site | None = None

    @property
    def work_dir(self) -> Path:
        return self.out_dir / "work"

    def count(self, full: int) -> int:
        return max(round(full * self.scale), 1)

    def world_seeds(self, first: int, full_count: int) -> list[int]:
        return [training_world_seed(self.config.seed, first + n) for n in range(self.count(full_count))]

    def learning_rate(self, full: float) -> float:
        return full * (FINE_TUNING_RATE_SHARE if self.is_fine_tuning else 1)

    def source(self, file: str) -> Path:
        """A file of the models that this run starts from. A folder of goal models borrows the sketch ones."""
        name = Path(file).stem
        if name in (*SHAPES, "q"):
            return self.config.planner.models_dir / file
        return model_folder(self.config, f"{name}.yaml" if name == "diffpath" else file) / file

    def initialise(self, model: nn.Module, name: str) -> None:
        if self.is_fine_tuning:
            model.load_state_dict(load_file(self.source(f"{name}.safetensors")))

    def scenario(self, config: Config, world_seed: int) -> Scenario:
        """A flight to learn from."""
        if self.site and _is_on_site(world_seed):
            return self.site.training.scenario(config, world_seed)
        return varied_scenario(config, world_seed)

    def sketch_world(self, world_seed: int) -> World:
        """A world to pose sketches in, within its bounds."""
        if self.site and _is_on_site(world_seed):
            return self.site.training.sketch_world(world_seed)
        return sketch_world(world_seed)


def _is_on_site(world_seed: int) -> bool:
    return world_seed % 1000 * _GOLDEN_RATIO % 1 < SITE_SHARE
