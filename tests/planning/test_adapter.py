from dataclasses import replace

import numpy as np
import pytest

from uav_planner.core.config import load_config
from uav_planner.core.errors import InputError
from uav_planner.core.viewpoint import Viewpoint
from uav_planner.planning.sketch.adapter import adapt, adapter_bytes, configured_adapter, read_adapter
from uav_planner.planning.sketch.fitting import PLS_COMPONENTS, Drawing, adapter_error_m, fit_adapter
from uav_planner.planning.sketch.gesture import Form, mirror, read_gesture
from uav_planner.planning.sketch.manoeuvres import random_manoeuvre
from uav_planner.sim.stroke_styles import draw_stroke

CONFIG = load_config()
VIEW = Viewpoint.hovering(CONFIG.camera)
SHIPPED = configured_adapter(CONFIG)
BULGE = np.array([[0.5, 1], [0.3, 0.7], [0.5, 0.5]])
ARCH = np.array([[0.5, 1], [0.45, 0.6], [0.3, 0.6], [0.25, 1]])


def gesture(points_uv, view=VIEW):
    return read_gesture(np.array(points_uv, float), view)


def drawings(count, seed, hand):
    rng = np.random.default_rng(seed)
    paths_m = [
        random_manoeuvre(rng.choice(["straight", "curve", "bulge"]), rng.uniform(-0.4, 0.5), rng)
        for _ in range(count)
    ]
    return [Drawing(gesture(hand(path_m, rng)), path_m) for path_m in paths_m]


@pytest.mark.parametrize(
    ("points_uv", "form"),
    [
        ([[0.5, 1], [0.5, 0.5]], Form.ONWARD),
        ([[0.3, 0.4]], Form.ONWARD),
        ([[0.5, 1], [0.5, 0.3], [0.6, 0.6]], Form.ONWARD),
        ([[0.5, 1], [0.45, 0.85]], Form.FLICK),
        (ARCH, Form.BACK),
        ([[0.5, 0.5], [0.5, 0.97]], Form.BACK),
    ],
)
def test_forms(points_uv, form):
    assert gesture(points_uv).form is form


def test_speed_pauses_and_tremor_do_not_change_a_gesture():
    share = np.sort(np.r_[np.linspace(0, 1, 30_000) ** 3, np.full(20_000, 0.3)])
    dense_uv = np.column_stack([np.interp(share, [0, 0.6, 1], along) for along in BULGE.T])
    dense_uv += np.random.default_rng(0).normal(0, 0.001, dense_uv.shape)
    clean, shaky = (adapt(SHIPPED, gesture(each)) for each in (BULGE, dense_uv))
    assert np.degrees(np.abs(clean - shaky).max()) < 2


@pytest.mark.parametrize("kind", ["pls", "MLP"])
@pytest.mark.parametrize("points_uv", [BULGE, ARCH])
def test_a_mirrored_stroke_means_the_mirrored_path(kind, points_uv):
    adapter = configured_adapter(CONFIG.overlaid({"sketch": {"adapter": kind}}))
    left, right = (adapt(adapter, gesture(each)) for each in (points_uv, points_uv * (-1, 1) + (1, 0)))
    assert left[50, 0] > 0.1
    assert np.degrees(np.abs(left - mirror(right))[20:].max()) < 3


@pytest.mark.parametrize(("view_deg", "pitch_deg"), [((110, 80), 0), ((85, 54), 12), ((70, 56), -5)])
def test_the_same_rays_through_another_lens_or_mount_mean_the_same(view_deg, pitch_deg):
    camera = CONFIG.overlaid(
        {"camera": {"field_of_view_deg": view_deg, "mount_rpy_deg": [0, pitch_deg, 0]}}
    ).camera
    other = Viewpoint.hovering(camera)
    there_uv = other.image_of(other.lens_m + VIEW.rays(BULGE))
    difference_rad = adapt(SHIPPED, gesture(BULGE)) - adapt(SHIPPED, gesture(there_uv, other))
    assert np.degrees(np.abs(difference_rad).max()) < 2


@pytest.mark.parametrize("kind", ["pls", "mlp"])
def test_thirty_strokes_teach_an_adapter_a_hand_of_its_own(kind):
    def narrow_and_high(path_m, rng):
        return (draw_stroke("lowered", path_m, VIEW, rng) - 0.5) * (0.4, 1) + (0.5, 0.2)

    shipped = configured_adapter(CONFIG.overlaid({"sketch": {"adapter": kind}}))
    own = fit_adapter(drawings(30, 0, narrow_and_high), kind, shipped)
    held_out = drawings(40, 1, narrow_and_high)
    own_m, shipped_m = (np.mean([adapter_error_m(each, one) for one in held_out]) for each in (own, shipped))
    assert own_m < min(0.15, 0.6 * shipped_m)
    assert np.array_equal(own.first[Form.BACK], shipped.first[Form.BACK])


def test_the_shipped_default_is_affine_with_five_components():
    assert not SHIPPED.rectified
    assert SHIPPED.first.shape[-1] == PLS_COMPONENTS == 5


def test_identical_strokes_still_fit():
    same = drawings(1, 0, lambda *_: BULGE) * 10
    assert adapter_error_m(fit_adapter(same, "pls", SHIPPED), same[0]) < 0.01


def test_an_adapter_file_round_trips_and_a_bad_one_is_refused(tmp_path):
    (path := tmp_path / "mine.safetensors").write_bytes(adapter_bytes(SHIPPED))
    assert np.array_equal(
        configured_adapter(CONFIG.overlaid({"sketch": {"adapter": str(path)}})).second, SHIPPED.second
    )
    for content, cause in [
        (adapter_bytes(SHIPPED)[:-9], "not a sketch adapter"),
        (adapter_bytes(replace(SHIPPED, first=SHIPPED.first[:, 1:])), "wrong shapes"),
        (adapter_bytes(replace(SHIPPED, first=SHIPPED.first * np.nan)), "not finite"),
    ]:
        path.write_bytes(content)
        with pytest.raises(InputError, match=f"mine.safetensors: .*{cause}"):
            read_adapter(path)
