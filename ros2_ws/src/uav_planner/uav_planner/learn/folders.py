"""The folders that training reads and writes, checked before any long work begins."""

import hashlib
import shutil
from pathlib import Path

from safetensors import SafetensorError, safe_open

from uav_planner.core.documents import read_bytes
from uav_planner.core.errors import InputError
from uav_planner.core.paths import MODELS_DIR
from uav_planner.learn import sketch_pipeline
from uav_planner.learn.run import Run
from uav_planner.planning.models import MAX_MODEL_BYTES, Network
from uav_planner.planning.sketch.adapter import ADAPTER_KINDS, adapter_file, read_adapter

FILES = {
    name: tuple(name + suffix for suffix in (".safetensors", ".onnx", ".yaml"))
    for name in ("subpath", "q", "non-segmented")
} | {"diffpath": sketch_pipeline.FILES}


def check_out(run: Run) -> None:
    """Refuse a folder in which writing would change the models in use, even through links."""
    for folder in {MODELS_DIR, run.config.planner.models_dir}:
        pairs = [(run.out_dir / file, folder / file) for files in FILES.values() for file in ("", *files)]
        if any(out.exists() and kept.exists() and out.samefile(kept) for out, kept in pairs):
            raise InputError(f"--out: {run.out_dir} holds the models in use, which training never overwrites")


def check_source(run: Run, name: str) -> None:
    """Refuse a model that could not be flown or fine-tuned."""
    Network(run.config, name, reads_map=name != "diffpath")
    weights = run.source(f"{name}.safetensors")
    if _tensor_shapes(weights) != _tensor_shapes(MODELS_DIR / weights.name):
        raise InputError(f"{weights}: these are not the weights of a {name} network")
    for kind in ADAPTER_KINDS if name == "diffpath" else ():
        read_adapter(run.source(adapter_file(kind)))


def claim_out(run: Run) -> None:
    """Make the folders, and refuse to mix in the work of a run with other settings."""
    stamp, path = _stamp(run), run.work_dir / "settings.txt"
    try:
        if path.exists() and path.read_text() != stamp:
            raise InputError(
                f"--out: {run.out_dir} holds a run with another seed, scale, configuration, scenes or "
                "--from: choose another folder"
                + ("" if run.is_fine_tuning else f", or delete {run.work_dir}")
            )
        if run.is_fine_tuning and not path.exists() and any(run.out_dir.glob("*.safetensors")):
            raise InputError(f"--out: {run.out_dir} already holds other models: choose another folder")
        run.work_dir.mkdir(parents=True, exist_ok=True)
        path.write_text(stamp)
    except OSError as error:
        raise InputError(f"--out: {error.filename}: {error.strerror}") from None


def copy_model(run: Run, name: str, folder: Path) -> None:
    """From the models that the run starts with, unless it is already there."""
    if not all((folder / file).exists() for file in FILES[name]):
        for file in FILES[name]:
            shutil.copyfile(run.source(file), folder / file)


def source_sha256(run: Run, name: str) -> str:
    return hashlib.sha256(read_bytes(run.source(f"{name}.safetensors"), MAX_MODEL_BYTES)).hexdigest()


def _stamp(run: Run) -> str:
    # Rollouts keep each reward term, so they stay valid when the weights change.
    unused = {"selector": True, "sketch": True, "console": True}
    settings = run.config.model_dump_json(exclude={**unused, "planner": {"models", "name"}})
    lines = [f"{run.scale} {hashlib.sha256(settings.encode()).hexdigest()}"]
    lines += [f"from {name} {source_sha256(run, name)}" for name in FILES if run.is_fine_tuning]
    lines += [f"scene {digest}" for digest in (run.site.sha256.values() if run.site else ())]
    return "\n".join(lines)


def _tensor_shapes(path: Path) -> dict[str, list[int]]:
    try:
        with safe_open(path, "numpy") as file:
            return {key: file.get_slice(key).get_shape() for key in file.keys()}  # noqa: SIM118 (no mapping)
    except (OSError, SafetensorError) as error:
        raise InputError(f"{path}: not readable as weights: {error}") from None
