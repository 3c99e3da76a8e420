import numpy as np
import pytest
from filter_rig import Motion, Space, assert_is_a_stop_from, moving
from map_rig import CONFIG
from numpy.testing import assert_allclose

from uav_planner.safety import certifier
from uav_planner.safety.certifier import Certifier, _region
from uav_planner.safety.stopping_qp import Knots, StoppingQp, knot_times

SETTINGS = {
    "vehicle": {"radius_m": 0.2},
    "safety": {"margin_m": 0.1, "margin_per_speed_s": 0.05},
    "limits": {"braking_m_s2": 5.0},
    "geofence": {"min_m": [0, 0, 2.7], "max_m": [50, 50, 50]},
}
OURS = CONFIG.overlaid(SETTINGS)
HERE_M = np.array([1.1, 2.1, 3.1])
EAST, STILL = np.array([1.0, 0, 0]), np.zeros(3)
OPEN = Space((0, 1, 2), (4, 3.2, 4.2), 0.2)
WALLED = OPEN.copy().fill((2.4, 0, 0), (2.8, 9, 9))


@pytest.fixture
def asked(monkeypatch):
    """The arguments of each solve."""
    calls, solve = [], StoppingQp.solve
    monkeypatch.setattr(StoppingQp, "solve", lambda qp, *data: calls.append(data) or solve(qp, *data))
    return calls


def test_the_region_is_a_box_round_the_preferred_stop():
    velocity, wanted, fence_m = (
        np.array([1.7, -1, 0.3]),
        np.array([1.0, 0, -1]),
        np.outer([-9.0, 9], [1, 1, 1]),
    )
    seed_m, low_m, high_m = _region(HERE_M, velocity, wanted, 1.2, fence_m, 0.1)
    assert_allclose(seed_m, [1.5, -0.75, 0], atol=1e-12)  # (2, -1, 0) m/s, falling evenly over 1.5 s.
    assert_allclose([low_m - HERE_M, high_m - HERE_M], [[-0.35, -1.1, -0.35], [1.85, 0.35, 0.35]])


def test_the_region_keeps_the_margin_from_the_fence_or_goes_no_further_out():
    fence_m = HERE_M + np.array([[-0.3, -0.05, 2], [0.25, 0.05, 3]])
    _, low_m, high_m = _region(HERE_M, STILL, STILL, 1.0, fence_m, 0.1)
    assert_allclose([low_m - HERE_M, high_m - HERE_M], [[-0.2, 0, 0], [0.15, 0, 0.35]], atol=1e-12)


def test_the_margin_grows_with_speed_and_tracking_error(asked):
    start, wanted = moving(HERE_M, 2 * EAST, -EAST), -2 * EAST
    knots = Certifier(OURS).stop(start, wanted, 0.03, WALLED.message())
    assert_is_a_stop_from(start, knots, Motion.of(knots))

    ((times_s, _, _, asked_for, planes),) = asked
    assert_allclose(times_s, knot_times(2 * EAST, -EAST, wanted, 5.0))
    assert_allclose(asked_for, wanted)
    margin_m, ahead_m = 0.1 + 2 * 0.05 + 0.03, 1.4 * (times_s[-1] + 0.3) / 2 + 0.35
    assert_allclose(
        planes[:6, 3], [ahead_m, 0.35, 0.35, 0.35, 0.35, 0.4 - margin_m]
    )  # The last is the fence.
    assert_allclose(planes[6:], [[*EAST, 1.3 - 0.2 - margin_m]], atol=1e-12)


def test_an_obstacle_beside_the_stop_gives_a_plane_along_it(asked):
    space = OPEN.copy().fill((1.8, 2.6, 3), (2, 2.8, 3.2))
    assert Certifier(OURS).stop(moving(HERE_M, 2 * EAST), STILL, 0.0, space.message())
    assert_allclose(asked[0][-1][6:], [[0, 1, 0, 0.5 - 0.2 - 0.2]], atol=1e-12)


@pytest.mark.parametrize(("wanted", "stray_m"), [((0, np.nan, 0), 0.0), ((0, 0, 0), np.inf)])
def test_numbers_that_are_not_finite_never_reach_the_map(monkeypatch, wanted, stray_m):
    monkeypatch.delattr(certifier, "polytope")
    assert Certifier(OURS).stop(moving(HERE_M), np.array(wanted, float), stray_m, OPEN.message()) is None


def test_there_is_no_stop_from_inside_a_wall_or_too_fast_before_one(asked):
    assert Certifier(OURS).stop(moving((2.7, 2.1, 3.1)), STILL, 0.0, WALLED.message()) is None
    assert not asked
    assert Certifier(OURS).stop(moving((1.8, 2.1, 3.1), 3 * EAST), STILL, 0.0, WALLED.message()) is None


def after_a_stop():
    ours = Certifier(OURS)
    assert ours.stop(moving(HERE_M, EAST), 2 * EAST, 0.0, WALLED.message())
    return ours


@pytest.mark.parametrize(("speed_m_s", "braking_m_s2"), [(1.2, 5.0), (0.42, (0.42 + 0.15) / 0.19)])
def test_a_shorter_stop_brakes_fully_inside_the_last_verified_polytope(asked, speed_m_s, braking_m_s2):
    ours, start = after_a_stop(), moving(HERE_M + 0.1 * EAST, speed_m_s * EAST, 2 * EAST)
    assert ours.stop(moving((1.8, 2.1, 3.1), 3 * EAST), STILL, 0.0, WALLED.message()) is None
    for _ in range(2):  # It leaves the polytope as it was.
        knots = ours.shorter_stop(start, HERE_M + EAST)
        assert_is_a_stop_from(start, knots, Motion.of(knots))
        times_s, _, _, wanted, planes = asked[-1]
        assert_allclose(wanted, -braking_m_s2 * EAST)
        assert_allclose(times_s, knot_times(speed_m_s * EAST, 2 * EAST, wanted, 5.0))
        assert_allclose(planes, asked[0][-1] - np.outer(asked[0][-1][:, 0], [0, 0, 0, 0.1]))


@pytest.mark.parametrize(("gain_m", "taken"), [(0.021, True), (0.019, False)])
def test_a_shorter_stop_must_gain_two_centimetres(monkeypatch, gain_m, taken):
    ours, positions_m = after_a_stop(), np.outer([0, 0.1, 0.5], EAST)
    monkeypatch.setattr(StoppingQp, "solve", lambda *_: Knots(STILL, positions_m, STILL, STILL))
    assert bool(ours.shorter_stop(moving(HERE_M, EAST), HERE_M + (0.5 + gain_m) * EAST)) == taken


def test_there_is_no_shorter_stop_without_a_last_one_at_rest_or_if_none_fits():
    end_m = HERE_M + 9 * EAST
    assert Certifier(OURS).shorter_stop(moving(HERE_M, EAST), end_m) is None
    assert after_a_stop().shorter_stop(moving(HERE_M), end_m) is None
    assert after_a_stop().shorter_stop(moving(HERE_M, 6 * EAST), end_m) is None
