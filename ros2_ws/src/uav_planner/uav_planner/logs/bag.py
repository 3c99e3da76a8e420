"""Writes the stack's messages as a standard rosbag2: MCAP, compressed, with each type's definition."""

import json
from pathlib import Path
from typing import Any

from rosbags.interfaces import Connection
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from uav_planner.runtime import codec

_TEXT = "std_msgs/msg/String"
_TEXT_STORE = get_typestore(Stores.EMPTY)
_TEXT_STORE.register(get_types_from_msg("string data", _TEXT))


class BagWriter:
    """Makes the folder `path`, which must be new. No two records share a time, so their order is certain."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._bag = Writer(path, version=8, storage_plugin=StoragePlugin.MCAP)
        self._bag.set_compression(CompressionMode.STORAGE, CompressionFormat.ZSTD)
        self._bag.open()
        self._connections: dict[str, Connection] = {}
        self._last_ns = 0

    def write_message(self, time_ns: int, message: object) -> None:
        kind = type(message)
        self._write(
            codec.topic_name(kind), codec.type_name(kind), codec.TYPESTORE, time_ns, codec.encode(message)
        )

    def write_json(self, topic: str, time_ns: int, value: object) -> None:
        """In a std_msgs/String."""
        text = _TEXT_STORE.types[_TEXT](json.dumps(value, separators=(",", ":")))
        self._write(topic, _TEXT, _TEXT_STORE, time_ns, bytes(_TEXT_STORE.serialize_cdr(text, _TEXT)))

    def close(self) -> None:
        self._bag.close()

    def _write(self, topic: str, type_name: str, store: Typestore, time_ns: int, data: bytes) -> None:
        if topic not in self._connections:
            self._connections[topic] = self._bag.add_connection(topic, type_name, typestore=store)
        self._last_ns = max(time_ns, self._last_ns + 1)
        self._bag.write(self._connections[topic], self._last_ns, data)


def decode_json(data: bytes) -> Any:
    text: Any = _TEXT_STORE.deserialize_cdr(data, _TEXT)
    return json.loads(text.data)
