import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from map_rig import CONFIG
from sight_rig import Rig, blank, with_camera, world_of

from uav_planner.core.messages import Cloud, FilterStatus, Heartbeat, Phase, Task
from uav_planner.core.stage import Inputs
from uav_planner.evaluate.open_field import masked
from uav_planner.mission.preflight import Preflight
from uav_planner.sim.world_shapes import box, cylinder

FIELD = world_of()
SMALL = with_camera(width=320, height=180)
SIGNS = {"cloud_buffer": Cloud, "mission": Task, "safety_filter": FilterStatus}


def verdict(config=SMALL, world=FIELD, *, silent="", period_s=0.1, frames=9, at_m=(0, 0, 0.25), **options):
    """After a moment on the ground. The stage that is `silent` last spoke 2 s ago."""
    rig = Rig(config)
    rig.period_ns = round(period_s * 1e9)
    rig.look(world, at_m, frames=frames, **{"phase": Phase.DISARMED, **options})
    now_ns = rig.now_ns + (silent == "depth_ingest") * 2 * 10**9

    def spoke_ns(stage):
        return now_ns - (stage == silent) * 2 * 10**9

    beats = [Heartbeat(spoke_ns(stage), stage) for stage in ("planner", "selector")]
    signs = {kind: [SimpleNamespace(stamp_ns=spoke_ns(stage))] for stage, kind in SIGNS.items()}
    (readiness,) = Preflight(config).step(now_ns, Inputs({**Inputs.of(*rig.heard, *beats).messages, **signs}))
    assert readiness.stamp_ns == now_ns
    return readiness.reason


def whole(values):
    return np.nan_to_num(values, posinf=0, neginf=0).astype(np.uint16)


@pytest.mark.parametrize("spoil", [None, lambda depth_m: whole(depth_m * 1000)])
def test_a_sound_stack_is_ready(spoil):
    assert verdict(spoil=spoil) == ""


@pytest.mark.parametrize("stage", ["depth_ingest", "planner", "selector", *SIGNS])
def test_a_silent_stage_is_named(stage):
    assert verdict(silent=stage).startswith(f"the {stage} node is silent")


def test_nothing_heard_is_not_ready():
    assert "depth_ingest" in Preflight(CONFIG).step(10**12, Inputs())[0].reason


@pytest.mark.parametrize("options", [{"period_s": 0.25}, {"period_s": 0.03, "frames": 10}])
def test_depth_that_is_slow_or_has_only_just_begun(options):
    assert "under 5 Hz" in verdict(**options)


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda depth_m: depth_m * 1000, "32FC1 in metres"),
        (lambda depth_m: depth_m * 100, "32FC1 in metres"),
        (lambda depth_m: depth_m / 1000, "32FC1 in metres"),
        (lambda depth_m: whole(np.ceil(depth_m)), "16UC1 in millimetres"),
        (lambda depth_m: whole(depth_m * 100), "16UC1 in millimetres"),
        (lambda depth_m: whole(depth_m * 17), "16UC1 in millimetres"),
        (lambda depth_m: whole(depth_m * 17).astype(np.uint8), "ros.depth_topic"),
        (lambda depth_m: depth_m * np.nan, "uncover"),
        (lambda depth_m: np.full_like(depth_m, -np.inf), "uncover"),
    ],
    ids=["float mm", "float cm", "km", "16-bit m", "16-bit cm", "8 of 16 bits", "8-bit", "NaN", "-inf"],
)
def test_depth_that_is_blind_or_in_a_wrong_unit(spoil, reason):
    assert reason in verdict(spoil=spoil)


def test_millimetres_as_metres_make_no_frames_in_the_air_either():
    assert "unit is wrong" in verdict(at_m=(0, 0, 2), phase=Phase.PILOT, spoil=lambda depth_m: depth_m * 1000)


@pytest.mark.parametrize(("fov_deg", "found"), [(69, "[69, 42]"), (122, "[122, 91]"), (87, "")])
def test_a_field_of_view_that_is_not_the_configured_one(fov_deg, found):
    reason = verdict(with_camera(SMALL, horizontal_fov_deg=fov_deg))
    assert found in reason and bool(reason) == bool(found)


@pytest.mark.parametrize(
    ("shape", "refused"),
    [
        (box((0.4, 0, 1), (0.2, 3, 2)), True),
        (cylinder((0.33, 0.05, 1), 0.05, 2), True),
        (box((0.5, 0, 1), (0.2, 3, 2)), False),
        (blank(box((3.1, 0, 15), (0.2, 60, 30))), False),
    ],
)
def test_something_solid_in_the_way_of_the_climb(shape, refused):
    reason = verdict(world=world_of(shape))
    assert "in the take-off's way: move the vehicle" in reason if refused else reason == ""


@pytest.mark.parametrize("seed", range(6))
def test_grass_at_the_lens_and_false_patches_refuse_nothing(seed):
    config = with_camera(SMALL, grass_height_m=0.15 * seed, nan_for="far", false_patches_per_s=10)
    assert verdict(config.overlaid({"seed": seed})) == ""


def test_propellers_are_refused_until_they_are_masked(tmp_path):
    config = with_camera(SMALL, propeller_radius_m=0.1, legs=True)
    assert "uav-planner mask" in verdict(config, period_s=0.033, frames=30)
    assert verdict(masked(config, tmp_path)) == ""


def test_the_stage_needs_no_numba():
    code = "import sys, uav_planner.mission.preflight; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
