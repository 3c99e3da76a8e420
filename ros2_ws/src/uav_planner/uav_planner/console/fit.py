"""Fits an adapter to a set of strokes. The console runs this as a process, so the flight never waits."""

import json
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from uav_planner.console.stroke_set import Entry, read_set, save_adapter
from uav_planner.core.errors import InputError
from uav_planner.core.messages import SketchAdapter
from uav_planner.planning.sketch.adapter import adapter_bytes, read_adapter
from uav_planner.planning.sketch.fitting import MIN_STROKES_OF_A_FORM, Drawing, adapter_error_m, fit_adapter
from uav_planner.planning.sketch.gesture import Form, read_gesture

FOLDS = 5
# With fewer, some fold would keep the shipped layers, and the held-out error would not be this adapter's.
STROKES_NEEDED = -(-MIN_STROKES_OF_A_FORM * FOLDS // (FOLDS - 1))


def drawing_of(entry: Entry) -> Drawing:
    return Drawing(read_gesture(np.array(entry.points_uv), entry.view), np.array(entry.path_m))


def fit_set(folder: Path, kind: str, shipped: SketchAdapter) -> dict[str, Any]:
    """Save the adapter in the set's folder, and report on it."""
    drawings = [drawing_of(entry) for entry in read_set(folder).strokes]
    counts = Counter(drawing.gesture.form for drawing in drawings)
    fitted = [form for form in Form if counts[form] >= STROKES_NEEDED]
    if not fitted:
        raise InputError(f"draw more first: an adapter needs {STROKES_NEEDED} strokes of one form")
    used = [drawing for form in fitted for drawing in drawings if drawing.gesture.form is form]
    errors_m = _held_out_errors_m(used, kind, shipped)
    errors_m += [adapter_error_m(shipped, each) for each in drawings if each.gesture.form not in fitted]
    return {
        "kind": kind,
        "strokes": len(drawings),
        "held_out_m": float(np.mean(errors_m)),
        "shipped_m": float(np.mean([adapter_error_m(shipped, drawing) for drawing in drawings])),
        "forms_not_fitted": [form.name.lower() for form in Form if form not in fitted],
        "file": str(save_adapter(folder, kind, adapter_bytes(fit_adapter(used, kind, shipped)))),
    }


def _held_out_errors_m(drawings: Sequence[Drawing], kind: str, shipped: SketchAdapter) -> list[float]:
    """Each stroke's, by an adapter fitted without it. Being in order of form, they fill each fold evenly."""
    errors_m = []
    for fold in range(FOLDS):
        adapter = fit_adapter([each for i, each in enumerate(drawings) if i % FOLDS != fold], kind, shipped)
        errors_m += [adapter_error_m(adapter, drawing) for drawing in drawings[fold::FOLDS]]
    return errors_m


if __name__ == "__main__":
    set_folder, adapter_kind, shipped_file = sys.argv[1:]
    try:
        print(json.dumps(fit_set(Path(set_folder), adapter_kind, read_adapter(Path(shipped_file)))))
    except InputError as error:
        sys.exit(str(error))
