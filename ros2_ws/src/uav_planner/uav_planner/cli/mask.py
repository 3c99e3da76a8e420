"""`uav-planner mask`: the airframe's mask, from depth captured on the bench."""

import argparse
from itertools import islice
from pathlib import Path

from uav_planner.cli.options import add_config
from uav_planner.core.config import load_config
from uav_planner.core.errors import InputError

MAX_IMAGES = 3000
PICTURE_SHAPE = (23, 80)  # A terminal's characters are twice as tall as wide.


def add_arguments(parser: argparse.ArgumentParser) -> None:
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument(
        "bag",
        type=Path,
        nargs="?",
        metavar="BAG",
        help=f"a rosbag2 of ros.depth_topic; its first {MAX_IMAGES} images are read",
    )
    source.add_argument("--simulated", action="store_true", help="capture from the camera of sim.camera")
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="the YAML file to write")
    add_config(parser)


def run(args: argparse.Namespace) -> int:
    config = load_config(args.config)
    if args.out.exists():
        raise InputError(f"--out: {args.out} exists: remove it, or give another name")

    from uav_planner.logs.depth_bag import read_depth_images
    from uav_planner.perception.airframe_mask import mask_text, picture, resized
    from uav_planner.perception.bench_capture import find_airframe
    from uav_planner.perception.depth_image import decode_depth_m

    if args.simulated:
        from uav_planner.sim.depth_camera import bench_images_m

        images_m = bench_images_m(config)
    else:
        images_m = map(decode_depth_m, read_depth_images(args.bag, config.ros.depth_topic))
    mask = find_airframe(islice(images_m, MAX_IMAGES), config)
    if not mask.any():
        print("No part of the airframe is in view, so no mask is needed and none was written.")
        return 0
    try:
        args.out.parent.mkdir(parents=True, exist_ok=True)
        args.out.write_text(mask_text(mask, config.camera))
    except OSError as error:
        raise InputError(f"--out: {args.out}: {error.strerror}") from None
    print(*picture(resized(mask, PICTURE_SHAPE)), sep="\n")
    print(f"{mask.mean():.1%} of the picture is masked. Set camera.airframe_mask to {args.out.absolute()}")
    return 0
