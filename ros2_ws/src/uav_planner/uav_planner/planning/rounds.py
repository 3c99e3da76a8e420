"""One planning round: candidates for a window, assessed and set into the rest of the plan."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from uav_planner.core.arrays import Floats, Floats3
from uav_planner.core.config import Config
from uav_planner.core.jit import kernel
from uav_planner.core.messages import Candidates, LocalMap, Plan, Task, VehicleState
from uav_planner.core.polyline import resample
from uav_planner.core.units import to_ns
from uav_planner.planning.assess import RISK_SAMPLES, are_clear, uncertainty_and_risk
from uav_planner.planning.field import Field, clearances_m
from uav_planner.planning.generators import Generator
from uav_planner.planning.navigator import Situation
from uav_planner.planning.window import Window

SELECTOR_WAIT_NS = to_ns(0.25)


class Job(NamedTuple):
    """Replace points `start` to `resume` - 1 of a plan by `points` new ones across a window."""

    window: Window
    path_m: Floats
    clearance_m: Floats
    start: int
    points: int
    resume: int


@kernel
def evenly_spaced(paths_m: Floats3, count: int) -> Floats3:
    spaced = np.empty((len(paths_m), count, 3))
    for n in range(len(paths_m)):
        points_m = resample(paths_m[n], count)
        for i in range(count):
            for axis in range(3):
                spaced[n, i, axis] = points_m[i, axis]
    return spaced


class Assessor:
    def __init__(self, config: Config) -> None:
        self._slope, self._noise_per_m = config.limits.climb_slope, config.camera.noise_per_m
        self._touch_m = config.vehicle.radius_m + config.map.voxel_m / 2

    def whole_round(
        self,
        field: Field,
        grid: LocalMap,
        state: VehicleState,
        paths_m: Floats,
        revision_m: Floats,
        rng: np.random.Generator,
        squeeze_m: float = 0.0,
    ) -> Candidates:
        """A round, of no task as yet, whose window is the whole of each path."""
        clearance_m, draws = clearances_m(field, paths_m), rng.standard_normal((RISK_SAMPLES, 4))
        uncertainty_m2, risk = uncertainty_and_risk(
            field,
            paths_m,
            clearance_m,
            revision_m,
            state.reference_position_m,
            self._noise_per_m,
            self._touch_m,
            draws,
        )
        return Candidates(
            stamp_ns=grid.stamp_ns,
            epoch=grid.epoch,
            task_id=0,
            round_id=0,
            paths_m=paths_m,
            window_start=0,
            window_stop=paths_m.shape[1],
            clearance_m=clearance_m,
            clear=are_clear(paths_m, clearance_m, field.fit_m - squeeze_m, self._slope),
            uncertainty_m2=uncertainty_m2,
            risk=risk,
            reason="",
        )


class RoundMaker:
    def __init__(self, config: Config, generator: Generator) -> None:
        self._generator, self._seed, self._assessor = generator, config.seed, Assessor(config)

    def make(self, now: Situation, task: Task, job: Job, squeeze_m: float, reason: str) -> Candidates:
        rng = np.random.default_rng((self._seed, now.now_ns))
        proposal = self._generator.propose(now.field, job.window, rng)
        paths_m = evenly_spaced(proposal.paths_m, job.points)
        nearest = np.arange(job.points) * (proposal.paths_m.shape[1] - 1) // (job.points - 1)
        revision_m = proposal.revision_m.take(nearest, axis=1)
        window = self._assessor.whole_round(
            now.field, now.grid, now.state, paths_m, revision_m, rng, squeeze_m
        )
        return replace(
            window,
            task_id=task.task_id,
            round_id=now.now_ns,
            paths_m=_spliced(job.path_m, paths_m, job),
            window_start=job.start,
            window_stop=job.start + job.points,
            clearance_m=_spliced(job.clearance_m, window.clearance_m, job),
            reason=reason,
        )


def awaits_selector(now_ns: int, offered_ns: int, plan: Plan | None) -> bool:
    """Whether the round offered at that time, which is also its id, may yet be chosen from."""
    return (plan.round_id if plan else 0) < offered_ns and now_ns - offered_ns < SELECTOR_WAIT_NS


def no_round(grid: LocalMap, task: Task, reason: str) -> Candidates:
    """The planner is alive, and the plan stands on this map."""
    paths_m, none = np.empty((0, 0, 3)), np.empty(0)
    clearance_m, clear = np.empty((0, 0)), np.empty(0, np.uint8)
    return Candidates(
        grid.stamp_ns, grid.epoch, task.task_id, 0, paths_m, 0, 0, clearance_m, clear, none, none, reason
    )


def _spliced(old: Floats, new: Floats, job: Job) -> Floats:
    stop = job.start + job.points
    whole = np.empty((len(new), stop + len(old) - job.resume, *old.shape[1:]))
    whole[:, : job.start], whole[:, job.start : stop], whole[:, stop:] = (
        old[: job.start],
        new,
        old[job.resume :],
    )
    return whole
