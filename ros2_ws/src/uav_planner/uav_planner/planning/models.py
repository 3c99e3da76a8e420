"""Loading an exported network, checked against its card."""

import hashlib
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from pydantic import ConfigDict

from uav_planner.core.config import Config
from uav_planner.core.documents import Positive, Section, read_bytes, read_mapping, validate
from uav_planner.core.errors import InputError
from uav_planner.core.paths import MODELS_DIR
from uav_planner.core.voxels import MAP_FORMAT

MODEL_FORMAT = 1
MAX_MODEL_BYTES = 100_000_000


class Card(Section):
    """`NAME.yaml`, beside `NAME.onnx` and `NAME.safetensors`."""

    model_config = ConfigDict(protected_namespaces=())

    name: str
    model_format: int
    map_format: int
    voxel_m: Positive
    onnx_sha256: str
    command: str
    data: dict[str, Any]
    scores: dict[str, Any]


def model_folder(config: Config, file: str) -> Path:
    """Where a sketch model is. A folder of goal models alone borrows the shipped ones."""
    folder = config.planner.models_dir
    return folder if (folder / file).exists() else MODELS_DIR


def read_card(folder: Path, name: str) -> Card:
    path = folder / f"{name}.yaml"
    return validate(Card, read_mapping(path), path)


class Network:
    """One static graph, on one core of ONNX Runtime."""

    def __init__(self, config: Config, name: str, *, reads_map: bool = True) -> None:
        folder = config.planner.models_dir if reads_map else model_folder(config, f"{name}.yaml")
        card, graph_path = read_card(folder, name), folder / f"{name}.onnx"
        needed: dict[str, object] = {"name": name, "model_format": MODEL_FORMAT}
        if reads_map:
            needed |= {"map_format": MAP_FORMAT, "voxel_m": config.map.voxel_m}
        for key, value in needed.items():
            if getattr(card, key) != value:
                raise InputError(
                    f"{folder / name}.yaml: {key}: the model is for {getattr(card, key)}, but the stack runs "
                    f"with {value}; make models for it with `uav-planner train`"
                )
        graph = read_bytes(graph_path, MAX_MODEL_BYTES)
        if hashlib.sha256(graph).hexdigest() != card.onnx_sha256:
            raise InputError(
                f"{graph_path}: damaged, or not the file that onnx_sha256 in {name}.yaml describes"
            )
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        try:
            self._session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's errors share no narrower base.
            raise InputError(f"{graph_path}: ONNX Runtime cannot load it: {error}") from None
        # The first run allocates, so it is made now and not in flight.
        self.run({given.name: np.ones(given.shape, np.float32) for given in self._session.get_inputs()})

    def run(self, inputs: dict[str, np.ndarray]) -> list[np.ndarray]:
        return self._session.run(None, inputs)
