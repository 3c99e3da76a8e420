"""SketchAdapter: from a stroke to the projection of the path that it means."""

from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from uav_planner.core.arrays import Floats
from uav_planner.core.config import Config
from uav_planner.core.documents import read_bytes
from uav_planner.core.errors import InputError
from uav_planner.core.messages import SketchAdapter
from uav_planner.planning.models import MAX_MODEL_BYTES, model_folder
from uav_planner.planning.sketch.gesture import WAYPOINTS, Form, Gesture, mirror

ADAPTER_FORMAT = 1
ADAPTER_KINDS = ("pls", "mlp")

# The layers work in bearing times this, since a bearing matters in proportion to its point's distance.
LEVERS = np.maximum(np.linspace(0, 1, WAYPOINTS), 0.15)[:, None]


def adapt(adapter: SketchAdapter, gesture: Gesture) -> Floats:
    """The projection, as `core.viewpoint.projection` defines it."""
    first, second = adapter.first[gesture.form], adapter.second[gesture.form]
    hidden = gesture.bearings_rad.ravel() @ first[:-1] + first[-1]
    if adapter.rectified:
        hidden = np.maximum(hidden, 0)
    projection_rad = (hidden @ second[:-1] + second[-1]).reshape(WAYPOINTS, 2) / LEVERS
    return mirror(projection_rad) if gesture.mirrored else projection_rad


def check_adapter(adapter: SketchAdapter) -> None:
    first, second, size = adapter.first, adapter.second, 2 * WAYPOINTS
    hidden = first.shape[-1] if first.ndim else 0
    if (first.shape, second.shape) != ((len(Form), size + 1, hidden), (len(Form), hidden + 1, size)):
        raise InputError(
            f"the sketch adapter's layers have the wrong shapes, {first.shape} and {second.shape}"
        )
    if not (np.isfinite(first).all() and np.isfinite(second).all()):
        raise InputError("the sketch adapter holds a number that is not finite")


def adapter_file(kind: str) -> str:
    return f"adapter-{kind}.safetensors"


def configured_adapter(config: Config) -> SketchAdapter:
    name = config.sketch.adapter
    if name.lower() in ADAPTER_KINDS:
        file = adapter_file(name.lower())
        return read_adapter(model_folder(config, file) / file)
    return read_adapter(Path(name).expanduser())


def read_adapter(path: Path) -> SketchAdapter:
    content = read_bytes(path, MAX_MODEL_BYTES)
    try:
        arrays = load(content)
        if (found := arrays["format"].item()) != ADAPTER_FORMAT:
            raise InputError(f"this release reads adapter format {ADAPTER_FORMAT}, found {found}")
        adapter = SketchAdapter(
            arrays["first"].astype(float), arrays["second"].astype(float), bool(arrays["rectified"].item())
        )
        check_adapter(adapter)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except (SafetensorError, KeyError, ValueError):
        raise InputError(
            f"{path}: not a sketch adapter, as the console or `uav-planner train` saves one"
        ) from None
    return adapter


def adapter_bytes(adapter: SketchAdapter) -> bytes:
    """The content of an adapter's file."""
    return save(
        {
            "format": np.array([ADAPTER_FORMAT]),
            "first": np.ascontiguousarray(adapter.first, np.float32),
            "second": np.ascontiguousarray(adapter.second, np.float32),
            "rectified": np.array([adapter.rectified]),
        }
    )
