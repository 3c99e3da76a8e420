"""Fitting an operator's own adapter: paths to draw, the strokes drawn for them, and the fit."""

import asyncio
import json
import os
import secrets
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np

from uav_planner.console.client import Client
from uav_planner.console.commands import PracticeCommand, PracticeFit, PracticeOpen, PracticeStroke
from uav_planner.console.desk import Publish
from uav_planner.console.packing import Json, pack_camera, pack_points
from uav_planner.console.stroke_set import MAX_STROKES, Entry, StrokeSet, read_set, save_set, set_names
from uav_planner.core.arrays import Floats
from uav_planner.core.config import Config
from uav_planner.core.errors import InputError
from uav_planner.core.strokes import check_stroke
from uav_planner.core.viewpoint import Viewpoint
from uav_planner.planning.models import model_folder
from uav_planner.planning.sketch.adapter import adapter_file, read_adapter
from uav_planner.planning.sketch.manoeuvres import MAX_RISE_M, random_manoeuvre

# Turning back has a map of its own in the adapter, so it needs a third of the strokes.
COURSE = (
    *("straight", "curve", "U-turn", "bulge", "sharp turn", "U-turn", "slalom", "curve", "U-turn"),
    *("straight", "bulge", "U-turn", "sharp turn", "curve", "U-turn"),
)
WANTED_STROKES = 2 * len(COURSE)
_RISES = (0, 0, 1, -1)  # Their number shares no factor with the course's, so each shape meets each.
_FIT_NICENESS = 10


def path_to_draw(seed: int, turn: int) -> tuple[str, Floats]:
    rng, shape = np.random.default_rng([seed, turn]), COURSE[turn % len(COURSE)]
    rise_m = _RISES[turn % len(_RISES)] * rng.uniform(0.5, 1) * MAX_RISE_M
    return shape, random_manoeuvre(shape, rise_m, rng)


class Practice:
    """One job at a time, in the background. It publishes nothing but the adapter."""

    def __init__(self, config: Config, publish: Publish) -> None:
        self._config, self._publish = config, publish
        self._root = Path(config.console.practice_dir).expanduser().absolute()
        self._view = Viewpoint.hovering(config.camera)
        self._job: asyncio.Task[None] | None = None
        self._in_use = ""  # The file of the adapter that was last published.
        self._report: Json | None = None  # Of a fit to the set as it now stands.
        self._set, self._name, self._turn = _new_set(), "", 0

    def obey(self, client: Client, command: PracticeCommand) -> None:
        if self._job and not self._job.done():
            raise InputError("the console is still saving or fitting: try again in a moment")
        self._job = asyncio.create_task(self._work(client, command))

    async def close(self) -> None:
        if self._job:
            self._job.cancel()
            await asyncio.wait([self._job])

    async def _work(self, client: Client, command: PracticeCommand) -> None:
        try:
            if isinstance(command, PracticeFit):
                self._report = await self._fit(command.kind)
            else:
                await asyncio.to_thread(self._change, command)
        except InputError as error:
            client.tell(str(error))
        client.post("practice", **await asyncio.to_thread(self._state))

    def _change(self, command: PracticeCommand) -> None:
        strokes = self._set.strokes
        if isinstance(command, PracticeOpen):
            if command.name is not None:
                self._open(command.name)
        elif isinstance(command, PracticeStroke):
            self._add(command.turn, np.array(command.points_uv, dtype=float))
        elif command.do == "practice_skip":
            self._turn += 1
        elif command.do == "practice_undo" and strokes:
            self._save(strokes[:-1])
            self._turn = strokes[-1].turn
        elif command.do == "practice_use":
            if self._report is None:
                raise InputError("there is no fitted adapter to use")
            self._publish(read_adapter(Path(self._report["file"])))
            self._in_use = self._report["file"]

    def _open(self, name: str) -> None:
        if name and name not in set_names(self._root):
            raise InputError(f"there is no set named {name!r} in {self._root}")
        self._set, self._name = read_set(self._root / name) if name else _new_set(), name
        self._turn = self._set.strokes[-1].turn + 1 if self._set.strokes else 0
        self._report = None

    def _add(self, turn: int, points_uv: Floats) -> None:
        check_stroke(points_uv)
        if turn != self._turn:
            raise InputError("that stroke was drawn for another path")
        if len(self._set.strokes) >= MAX_STROKES:
            raise InputError(f"a set holds at most {MAX_STROKES} strokes")
        shape, path_m = path_to_draw(self._set.seed, turn)
        self._save((*self._set.strokes, Entry.of(turn, shape, points_uv, path_m, self._view)))
        self._turn += 1

    def _save(self, strokes: tuple[Entry, ...]) -> None:
        changed = self._set.model_copy(update={"strokes": strokes})
        self._name = save_set(self._root, self._name, self._set, changed)
        self._set, self._report = changed, None

    async def _fit(self, kind: str) -> Json:
        if not self._name:
            raise InputError("draw some strokes first")
        shipped = model_folder(self._config, adapter_file(kind)) / adapter_file(kind)
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-m", "uav_planner.console.fit", self._root / self._name, kind, shipped),
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
        )
        try:
            with suppress(ProcessLookupError):
                niceness = max(os.getpriority(os.PRIO_PROCESS, 0), _FIT_NICENESS)
                os.setpriority(os.PRIO_PROCESS, process.pid, niceness)
            report, complaint = await process.communicate()
        except asyncio.CancelledError:
            with suppress(ProcessLookupError):
                process.kill()
            await process.wait()
            raise
        if process.returncode:
            raise InputError(complaint.decode().strip().rpartition("\n")[2] or "the fit was interrupted")
        return json.loads(report)

    def _state(self) -> Json:
        shape, path_m = path_to_draw(self._set.seed, self._turn)
        return {
            "name": self._name,
            "names": set_names(self._root),
            "drawn": len(self._set.strokes),
            "wanted": WANTED_STROKES,
            "turn": self._turn,
            "shape": shape,
            "path": pack_points(path_m),
            "camera": pack_camera(self._view),
            "report": self._report and {**self._report, "in_use": self._report["file"] == self._in_use},
        }


def _new_set() -> StrokeSet:
    return StrokeSet(format=1, seed=secrets.randbits(32), strokes=())
