"""The recording of a real-time run: a new rosbag2, which ends whole before the disk is full.

Its first record holds the configuration. A record's time is the steady clock plus the header's
`wall_offset_ns`, so it reads as a date and yet never steps.
"""

import itertools
import os
import shutil
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path

from uav_planner.core.config import Config
from uav_planner.core.errors import InputError
from uav_planner.logs.bag import BagWriter

FORMAT_VERSION = 1
HEADER_TOPIC = "/uav_planner/log/recording"
RESERVE_BYTES = 200_000_000  # Left for the rest of the computer, and for the bag's own index.


def prepare_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except FileExistsError:
        raise InputError(f"--record: {folder} is a file, not a folder") from None
    except OSError as error:
        raise InputError(f"--record: {folder}: {error.strerror}") from None
    if not os.access(folder, os.W_OK):
        raise InputError(f"--record: {folder} cannot be written")


class Recording:
    """Trouble with the disk ends it, and sets `problem`. Nothing is kept back in memory to try again."""

    def __init__(self, folder: Path, config: Config, now_ns: int, wall_offset_ns: int) -> None:
        prepare_folder(folder)
        # A computer without a clock battery can start at the same time twice.
        name = f"{datetime.fromtimestamp((now_ns + wall_offset_ns) / 1e9):flight_%Y-%m-%d_%H-%M-%S}"
        paths = (folder / (f"{name}_{count}" if count > 1 else name) for count in itertools.count(1))
        self.path = next(path for path in paths if not os.path.lexists(path))
        self.problem = ""
        self.free_bytes = 0
        self._wall_offset_ns = wall_offset_ns
        self._began_ns = now_ns
        self._config = config
        self._bag: BagWriter | None = None

    def write(self, records: Iterable[tuple[int, object]]) -> None:
        """Messages, each after its time on the steady clock."""
        if self.problem:
            return
        try:
            self.free_bytes = shutil.disk_usage(self.path.parent).free
            if self.free_bytes < RESERVE_BYTES:
                self.problem = f"under {RESERVE_BYTES // 10**6} MB is left on the disk of {self.path.parent}"
                self.close()
                return
            bag = self._bag or self._begin()
            for time_ns, message in sorted(records, key=lambda record: record[0]):
                bag.write_message(time_ns + self._wall_offset_ns, message)
        except OSError as error:
            self._fail(error)

    def close(self) -> None:
        bag, self._bag = self._bag, None
        try:
            if bag:
                bag.close()
        except OSError as error:
            self._fail(error)

    def _begin(self) -> BagWriter:
        self._bag = BagWriter(self.path)
        header = {
            "format_version": FORMAT_VERSION,
            "wall_offset_ns": self._wall_offset_ns,
            "config": self._config.model_dump(mode="json"),
        }
        self._bag.write_json(HEADER_TOPIC, self._began_ns + self._wall_offset_ns, header)
        return self._bag

    def _fail(self, error: OSError) -> None:
        self._bag, self.problem = None, f"{self.path}: {error.strerror}"
