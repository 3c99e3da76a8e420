"""`uav-planner train`: from generated worlds, or a user's own scenes, to exported models."""

import argparse
import os
import shlex
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from uav_planner.cli.options import add_jobs, add_settings, between, config_from
from uav_planner.core.config import Config
from uav_planner.core.documents import validate
from uav_planner.core.errors import InputError

if TYPE_CHECKING:
    from uav_planner.learn.run import Run
    from uav_planner.learn.site_scenes import Scene

MODELS = ("subpath", "q", "non-segmented", "diffpath")
FINE_TUNED = ("subpath", "q", "diffpath")  # The other is only a baseline.
_NEEDED = ("torch", "ompl", "onnx", "onnxscript", "safetensors")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--out",
        type=Path,
        default=Path("out/models"),
        metavar="DIR",
        help="run again to resume (default out/models)",
    )
    add(
        "--only",
        choices=MODELS,
        action="append",
        help="train this, and copy the rest from --from or --models; repeatable",
    )
    add(
        "--scale",
        type=between(float, 0.001, 1000),
        default=1.0,
        metavar="X",
        help="on flights and steps (default 1)",
    )
    add(
        "--scenes",
        type=Path,
        metavar="DIR",
        help="fine-tune on the meshes, clouds and Gaussian splats in here",
    )
    add(
        "--from",
        dest="from_dir",
        metavar="MODELS",
        help="fine-tune these (default with --scenes: the shipped ones)",
    )
    add("--splat-scale", type=between(float, 1e-6, 1e6), metavar="M", help="metres to one unit of the splats")
    add("--splat-up", metavar="AXIS", help="which way is up in them: --splat-up=-y, or a vector X,Y,Z")
    add_jobs(parser)
    add_settings(parser)


def run(args: argparse.Namespace) -> int:
    config = config_from(args)
    if missing := [name for name in _NEEDED if find_spec(name) is None]:
        raise InputError(
            f"training needs {', '.join(missing)}: run `make install`, or install the `train` extra"
        )
    if args.from_dir is not None:
        if args.models is not None:
            raise InputError("--from and --models both name the models to start with: give one")
        config = config.overlaid({"planner": {"models": args.from_dir}}, "--from")
        if not config.planner.models_dir.is_dir():
            raise InputError(f"--from: {args.from_dir}: no such folder")
    if args.scenes is None and (args.splat_scale, args.splat_up) != (None, None):
        raise InputError("--splat-scale and --splat-up describe the splats in --scenes, which is not given")

    from uav_planner.evaluate import cards, site
    from uav_planner.learn.pipeline import train

    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"  # For the workers.
    is_fine_tuning = args.scenes is not None or args.from_dir is not None
    wanted = [name for name in MODELS if name in (args.only or (FINE_TUNED if is_fine_tuning else MODELS))]
    job, rows = _prepare(args, config, wanted, is_fine_tuning), []
    for name in wanted:
        train(job, name)
        if is_fine_tuning:
            rows += cards.compare_card(job, name)
        else:
            print(f"{name}: {cards.score_card(job, name)}")
    if is_fine_tuning:
        print(site.report(wanted, rows, site.HELD_OUT if job.site else site.GENERATED))
    folder = shlex.quote(str(args.out))
    print(
        f"Done. To fly the models, give `sim` the option --models {folder}, or launch with models:={folder}"
    )
    return 0


def _prepare(args: argparse.Namespace, config: Config, wanted: list[str], is_fine_tuning: bool) -> "Run":
    """Check every input, and only then write anything."""
    from uav_planner.learn import folders, site
    from uav_planner.learn.run import FINE_TUNING_SHARE, Run

    scale = args.scale * (FINE_TUNING_SHARE if is_fine_tuning else 1)
    job = Run(config, args.out, scale, args.jobs, _command(args), is_fine_tuning)
    folders.check_out(job)
    copied = [name for name in MODELS if is_fine_tuning or name not in wanted]
    for name in copied:
        if is_fine_tuning or not (args.out / f"{name}.yaml").exists():
            folders.check_source(job, name)
    if scenes := _read_scenes(args, config) if args.scenes else []:
        job = replace(job, site=site.site_of(scenes, job.work_dir / "scenes"))
    folders.claim_out(job)
    if job.site:
        site.store(job.site, scenes)
    for name in copied:
        folders.copy_model(job, name, args.out)
    return job


def _read_scenes(args: argparse.Namespace, config: Config) -> list["Scene"]:
    from uav_planner.learn.site_scenes import find_scenes, read_scene
    from uav_planner.planning.field import fit_clearance_m
    from uav_planner.sim.world_frame import ScanFrame

    frame = validate(ScanFrame, {"scale": args.splat_scale, "up": args.splat_up}, "--splat-up")
    paths, others = find_scenes(args.scenes)
    if others:
        names = ", ".join(path.name for path in others[:8])
        print(
            f"Not scenes, so left out: {names}" + (f" and {len(others) - 8} more" if len(others) > 8 else "")
        )
    scenes = []
    for path in paths:
        name = path.name if path == args.scenes else path.relative_to(args.scenes).as_posix()
        scenes.append(read_scene(path, name, frame, fit_clearance_m(config)))
        print(scenes[-1].description(), flush=True)
    return scenes


def _command(args: argparse.Namespace) -> str:
    """For the cards: the options that shape the result, without the user's folders."""
    words = ["uav-planner", "train"]
    options = {
        "--scenes": args.scenes and args.scenes.resolve().name,
        "--from": args.from_dir and Path(args.from_dir).resolve().name,
        "--splat-scale": args.splat_scale,
        "--seed": args.seed,
        "--scale": None if args.scale == 1 else args.scale,
    }
    for option, value in options.items():
        words += [] if value is None else [option, str(value)]
    words += [f"--splat-up={args.splat_up}"] if args.splat_up else []
    for file in args.config:
        words += ["--config", file.name]
    return shlex.join(words)
