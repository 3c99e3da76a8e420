"""The step log: every message and every step of a run, as an MCAP rosbag2.

The first record is the header. After that, each step's outputs come first and then its line, which names
the messages that it read and wrote by their sequence numbers: their places on their topics, from 1.
Header and lines are JSON in a std_msgs/String.

Messages are decoded by the definitions stored in the bag, so a log of an earlier format opens whole: fields
and settings that have been added since take their defaults.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from rosbags.highlevel import AnyReader, AnyReaderError
from rosbags.rosbag2 import ReaderError
from rosbags.typesys.store import Typestore

from uav_planner.core.config import Config, load_config
from uav_planner.core.errors import InputError
from uav_planner.core.stage import Inputs
from uav_planner.logs.bag import BagWriter, decode_json
from uav_planner.runtime import codec
from uav_planner.runtime.mailbox import QUEUE_LIMIT, Step
from uav_planner.runtime.wiring import STAGES

FORMAT_VERSION = 2  # 2 added sketches.
HEADER_TOPIC = "/uav_planner/log/header"
STEP_TOPIC = "/uav_planner/log/step"
IN_TRANSIT_LIMIT = 16  # How many messages of one topic may have been sent and not yet delivered.

_KINDS = (*codec.STACK_KINDS, *codec.PX4_KINDS)
_KIND_BY_NAME = {kind.__name__: kind for kind in _KINDS}
_KIND_BY_TOPIC = {codec.topic_name(kind): kind for kind in _KINDS}
_QUEUED = {kind for spec in STAGES.values() for kind in spec.queued}


class StepLogWriter:
    """A `Recorder` for the runner, and a context manager. It replaces an earlier log at `path`."""

    def __init__(self, path: Path, config: Config) -> None:
        self._path = path
        self._config = config
        self._sequences: Counter[type] = Counter()
        self._has_header = False

    def __enter__(self) -> "StepLogWriter":
        _remove_log(self._path)
        self._bag = BagWriter(self._path)
        return self

    def __exit__(self, *_: object) -> None:
        self._bag.close()  # After an error too: that is when a log is wanted most.

    def record_step(self, step: Step, outputs: Sequence[object]) -> None:
        if not self._has_header:
            self._has_header = True
            header = {"format_version": FORMAT_VERSION, "config": self._config.model_dump(mode="json")}
            self._bag.write_json(HEADER_TOPIC, step.now_ns, header)
        line = {
            "stage": step.stage,
            "now_ns": step.now_ns,
            "read": {kind.__name__: numbers for kind, numbers in step.sequences.items()},
            "wrote": [self._write_message(step.now_ns, message) for message in outputs],
        }
        self._bag.write_json(STEP_TOPIC, step.now_ns, line)

    def record_injected(self, now_ns: int, messages: Sequence[object]) -> None:
        for message in messages:
            self._write_message(now_ns, message)

    def _write_message(self, now_ns: int, message: object) -> tuple[str, int]:
        kind = type(message)
        self._bag.write_message(now_ns, message)
        self._sequences[kind] += 1
        return kind.__name__, self._sequences[kind]


@dataclass(frozen=True)
class LoggedStep:
    stage: str
    now_ns: int
    inputs: Inputs
    outputs: list[object]


@contextmanager
def read_step_log(path: Path) -> Iterator[tuple[Config, Iterator[LoggedStep]]]:
    """The run's configuration, and its stages' steps in order. Memory does not grow with the log."""
    try:
        with AnyReader([path]) as bag:
            records = ((connection.topic, data) for connection, _, data in bag.messages())
            topic, data = next(records, ("", b""))
            if topic != HEADER_TOPIC:
                raise InputError(f"{path}: not a step log: it does not begin with {HEADER_TOPIC}")
            header = decode_json(data)
            if (found := header["format_version"]) not in range(1, FORMAT_VERSION + 1):
                raise InputError(
                    f"{path}: format_version: this release reads 1 to {FORMAT_VERSION}, found {found}"
                )
            yield load_config().overlaid(header["config"], path), _steps(path, records, bag.typestore)
    except (AnyReaderError, ReaderError, FileNotFoundError) as error:
        raise InputError(f"{path}: not readable as a rosbag2: {error}") from None


def _steps(path: Path, records: Iterator[tuple[str, bytes]], definitions: Typestore) -> Iterator[LoggedStep]:
    recent: dict[type, dict[int, object]] = defaultdict(dict)
    sequences: Counter[type] = Counter()
    last_read: dict[str, dict[tuple[type, int], object]] = defaultdict(dict)

    def find(stage: str, kind: type, sequence: int) -> object:
        # A stage that misses messages goes on reading an old one.
        message = recent[kind].get(sequence) or last_read[stage].get((kind, sequence))
        if message is None:
            raise InputError(f"{path}: a step of {stage} needs {kind.__name__} {sequence}, which is missing")
        return message

    for topic, data in records:
        if kind := _KIND_BY_TOPIC.get(topic):
            sequences[kind] += 1
            recent[kind][sequences[kind]] = codec.decode(kind, data, definitions)
            window = IN_TRANSIT_LIMIT + (2 * QUEUE_LIMIT if kind in _QUEUED else 0)
            recent[kind].pop(sequences[kind] - window, None)
        elif topic == STEP_TOPIC and (line := decode_json(data))["stage"] in STAGES:
            stage = line["stage"]
            wanted = {_KIND_BY_NAME[name]: numbers for name, numbers in line["read"].items()}
            read = {(kind, n): find(stage, kind, n) for kind, numbers in wanted.items() for n in numbers}
            last_read[stage] = read
            inputs = Inputs({kind: tuple(read[kind, n] for n in numbers) for kind, numbers in wanted.items()})
            outputs = [find(stage, _KIND_BY_NAME[name], sequence) for name, sequence in line["wrote"]]
            yield LoggedStep(stage, line["now_ns"], inputs, outputs)


def _remove_log(path: Path) -> None:
    """Remove an earlier log, and nothing that a log is not made of."""
    if not path.exists():
        return
    ours = {path / "metadata.yaml", path / f"{path.name}.mcap"}
    if not path.is_dir() or not set(path.iterdir()) <= ours:
        raise InputError(f"{path}: is in the way of the step log, and is not one")
    for file in ours:
        file.unlink(missing_ok=True)
    path.rmdir()
