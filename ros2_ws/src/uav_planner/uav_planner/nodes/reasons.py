"""What the stages have to say, as diagnostics."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus

from uav_planner.console.reasons import SOURCES, Level, readings
from uav_planner.core.messages import Sketch
from uav_planner.nodes.diagnostics import ERROR, OK, STALE, WARN, status

LOGGED = ("vehicle", "task", "sketch")  # The rest change too often for a terminal.

_LEVELS = {Level.OK: OK, Level.WARN: WARN, Level.ERROR: ERROR, Level.STALE: STALE}


def sketch_status(sketch: Sketch | None) -> DiagnosticStatus:
    """What became of the last stroke, whoever drew it."""
    if sketch is None:
        return status("sketch", OK, "no stroke yet")
    found = f"a path of {np.linalg.norm(np.diff(sketch.path_m, axis=0), axis=1).sum():.1f} m"
    message = ": ".join(filter(None, [found if len(sketch.path_m) else "no path", sketch.reason]))
    return status("sketch", WARN if sketch.reason else OK, message, stroke_id=sketch.stroke_id)


def statuses(newest: Mapping[type, Any]) -> list[DiagnosticStatus]:
    """`newest` holds each kind's last message, or None if its stage has gone silent."""
    found = readings({kind: newest[kind] for kind in SOURCES})
    return [status(name, _LEVELS[level], text, **values) for name, (level, text, values) in found.items()]
