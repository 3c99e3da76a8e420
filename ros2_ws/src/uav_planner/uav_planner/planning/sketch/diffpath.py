"""Running DiffPath: a projection and a scene in, splines out."""

import numpy as np

from uav_planner.core.arrays import Floats
from uav_planner.core.config import Config
from uav_planner.core.polyline import lengths_m
from uav_planner.planning.models import Network
from uav_planner.planning.sketch.gesture import WAYPOINTS
from uav_planner.planning.sketch.manoeuvres import NOMINAL_LENGTH_M
from uav_planner.planning.sketch.scene import Scene
from uav_planner.planning.window import CANDIDATES

NAME = "diffpath"
CONTROL_POINTS = 9  # The first is the vehicle, and is not diffused.
PROJECTION_ROWS = np.linspace(0, WAYPOINTS - 1, 2 * CONTROL_POINTS - 1).round().astype(int)[1:]
MAX_STRETCH = 1.1  # Of the control polygon, which is a little longer than the path.
NOISE_SHAPE = (CANDIDATES, CONTROL_POINTS - 1, 3)


class DiffPath:
    def __init__(self, config: Config) -> None:
        self._network = Network(config, NAME, reads_map=False)
        self._scale = config.sketch.length_m / NOMINAL_LENGTH_M

    def sample(self, scene: Scene, projection_rad: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Each candidate's control points in the sketch frame, and how far the last step revised them."""
        inputs = scene._asdict() | {
            "projection": projection_rad[PROJECTION_ROWS].astype(np.float32),
            "noise": rng.standard_normal(NOISE_SHAPE, np.float32),
        }
        points_m = np.zeros((2, CANDIDATES, CONTROL_POINTS, 3))
        points_m[:, :, 1:] = self._network.run(inputs)
        # A scribble unlike any stroke in training must not send the vehicle further than a stroke can.
        longest_m = MAX_STRETCH * NOMINAL_LENGTH_M
        scales = self._scale * longest_m / np.maximum(lengths_m(points_m[0]), longest_m)
        splines_m, revision_m = points_m * scales[:, None, None]
        return splines_m, revision_m
