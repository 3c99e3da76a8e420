"""Reads one of PX4's messages from its bytes, by the installed px4_msgs, and notices when they do not fit.

ROS would decode a longer message of another release without complaint, from the wrong offsets.
"""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np

from uav_planner.core.errors import InputError

_CDR_HEADER = 4
_IDL_TYPES = {"boolean": "bool", "float": "float32", "double": "float64", "octet": "uint8"}
_LARGEST = {"arming_state": 5, "nav_state": 31}  # In any release.


class Layout:
    """`field_types` is from a ROS message's `get_fields_and_field_types`; `version` is 0 if it has none."""

    def __init__(self, kind: type, field_types: Mapping[str, str], version: int) -> None:
        self.version = version
        self._kind = kind
        self._names = [field.name for field in dataclasses.fields(kind)]
        try:
            # CDR aligns each number to its own size, as a C struct does.
            whole = np.dtype([(name, *_format(text)) for name, text in field_types.items()], align=True)
            ours = whole[self._names]
        except (KeyError, TypeError, ValueError):
            raise InputError(
                f"the installed px4_msgs has a {kind.__name__} unlike those of PX4 1.14 to 1.18"
            ) from None
        places: Any = whole.fields
        self.size = max(offset + dtype.itemsize for dtype, offset in places.values())
        self._dtypes = ours.newbyteorder(">"), ours.newbyteorder("<")  # By the header's second byte.
        self._bounds = [
            (name, _CDR_HEADER + offset, 1 if dtype == np.bool_ else _LARGEST[name])
            for name, (dtype, offset) in places.items()
            if dtype == np.bool_ or name in _LARGEST
        ]

    def decode(self, cdr: bytes) -> Any:
        """Our cut-down message. A ValueError says how the bytes do not fit."""
        size = len(cdr) - _CDR_HEADER
        if not self.size <= size <= self.size + -self.size % 4:  # DDS may pad to a multiple of 4.
            raise ValueError(f"has {size} bytes, where px4_msgs has {self.size}")
        for name, offset, largest in self._bounds:
            if cdr[offset] > largest:
                raise ValueError(f"decodes to nonsense ({name} is {cdr[offset]})")
        dtype = self._dtypes[cdr[1] & 1]
        values = np.frombuffer(cdr.ljust(_CDR_HEADER + dtype.itemsize), dtype, 1, _CDR_HEADER).item()
        return self._kind(*(each.astype(float) if isinstance(each, np.ndarray) else each for each in values))


def _format(field_type: str) -> tuple[str, tuple[int, ...]]:
    base, _, count = field_type.rstrip("]").partition("[")
    return _IDL_TYPES.get(base, base), (int(count),) if count else ()
