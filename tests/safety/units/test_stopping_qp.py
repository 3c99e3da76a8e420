import numpy as np
import osqp
import pytest
from filter_rig import Motion, assert_is_a_stop_from
from numpy.testing import assert_allclose

from uav_planner.safety.stopping_qp import StoppingQp, _verified, knot_times

BRAKING = 4.0
TIMES_S = np.array([0, 0.15, 0.19, 0.34, 0.6, 0.9, 1.05])
VELOCITY, NOW, WANTED = np.array([[1.6, -1.2, 0.3], [0.5, 0.7, -0.4], [0.9, -0.3, 0.6]])
STILL, EAST = np.zeros(3), np.array([1.0, 0, 0])


def box(size_m=50.0):
    return np.column_stack([np.vstack([np.eye(3), -np.eye(3)]), np.full(6, size_m)])


def stop(unknowns, velocity=VELOCITY, now=NOW):
    """The motion for a1, a2 and a3, with the a4 whose area cancels what is left of the velocity."""
    a1, a2, a3 = np.reshape(unknowns, (3, 3))
    accelerations, spans_s = np.array([now, a1, a1, a2, a3, STILL, STILL]), np.diff(TIMES_S)
    weights_s = (np.append(spans_s, 0) + np.append(0, spans_s)) / 2
    accelerations[5] = -(velocity + weights_s @ accelerations) / weights_s[5]
    return Motion(TIMES_S, STILL, velocity, accelerations)


def preferred(velocity=VELOCITY, now=NOW, wanted=WANTED):
    """The wanted acceleration for 0.075 + 0.04 + 0.075 s, then even braking for 0.075 + 0.56 + 0.075 s."""
    even = -(velocity + 0.075 * now + 0.19 * wanted) / 0.71
    return np.concatenate([wanted, even, even])


@pytest.fixture
def pose_problem(monkeypatch):
    """Gives P, q, A, l and u as the solver has them."""
    data = {}
    setup, update = osqp.OSQP.setup, osqp.OSQP.update

    def spy_on_setup(solver, *problem, **settings):
        data.update(zip("PqAlu", problem, strict=True))
        setup(solver, *problem, **settings)

    def spy_on_update(solver, **changes):
        data.update(changes)
        update(solver, **changes)

    def pose(planes, velocity=VELOCITY, wanted=WANTED):
        StoppingQp(BRAKING).solve(TIMES_S, velocity, NOW, wanted, planes)
        matrix = data["A"].copy()
        matrix.data = data["Ax"]
        return data["P"].toarray(), data["q"], matrix.toarray(), data["l"], data["u"]

    monkeypatch.setattr(osqp.OSQP, "setup", spy_on_setup)
    monkeypatch.setattr(osqp.OSQP, "update", spy_on_update)
    return pose


def test_knots_leave_time_to_brake_at_nine_tenths_from_the_speed_that_will_be_reached():
    velocity = np.array([2.4, -4.8, 4.8]) - 0.075 * NOW - 0.19 * WANTED  # Will be 7.2 m/s: 2 s at 3.6 m/s².
    assert_allclose(knot_times(velocity, NOW, WANTED, BRAKING), [0, 0.15, 0.19, 0.34, 1.265, 2.19, 2.34])
    assert_allclose(knot_times(STILL, STILL, STILL, BRAKING), [0, 0.15, 0.19, 0.34, 0.415, 0.49, 0.64])


def test_the_cost_is_least_at_the_preferred_stop_with_no_slack(pose_problem):
    cost, linear, *_ = pose_problem(box())
    assert_allclose(np.linalg.solve(cost, -linear), [*preferred(), 0])


def test_the_first_rows_hold_the_five_tightest_planes_at_each_of_six_checkpoints(pose_problem):
    rng = np.random.default_rng(0)
    normals = rng.normal(size=(20, 3))
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    bounds_m = rng.uniform(1.0, 1.5, 20)
    _, _, matrix, lower, upper = pose_problem(np.column_stack([normals, bounds_m]))
    unknowns, slack_dm, excess_dm = rng.normal(size=9), 0.3, []
    wished, tried = stop(preferred()), stop(unknowns)
    for at_s, slack_share in zip([0.15, 0.34, 0.47, 0.6, 0.75, 1.05], [1] + [0.6] * 5, strict=True):
        tightest = np.argsort(bounds_m - normals @ wished.position(at_s))[:5]
        excess_m = normals[tightest] @ tried.position(at_s) - (bounds_m[tightest] - 0.04)
        excess_dm += list(10 * excess_m - slack_share * slack_dm)
    assert_allclose((matrix @ [*unknowns, slack_dm] - upper)[:30], excess_dm)
    assert (lower[:30] < -1e10).all()


def test_slack_can_spend_all_but_two_millimetres_of_the_buffer(pose_problem):
    _, _, matrix, lower, upper = pose_problem(box())
    assert_allclose([*matrix[-1], lower[-1], upper[-1]], [0] * 9 + [1, 0, 0.38])


def test_the_other_rows_bound_each_acceleration_along_the_track_across_it_and_vertically(pose_problem):
    _, _, matrix, lower, upper = pose_problem(box())
    unknowns = np.random.default_rng(0).normal(size=10)
    track = np.array([[0.8, -0.6, 0], [0.6, 0.8, 0], [0, 0, 1]])
    parts = (stop(unknowns[:9]).acceleration(TIMES_S[[1, 3, 4, 5]]) @ track.T).ravel()
    assert_allclose((matrix @ unknowns - lower)[30:42], parts + BRAKING)
    assert_allclose((upper - matrix @ unknowns)[31:42], BRAKING - parts[1:])


@pytest.mark.parametrize(
    ("velocity", "wanted", "most"),
    [
        (VELOCITY, WANTED, 0.9 + 0.1),
        (VELOCITY, -10 * WANTED, -BRAKING + 0.1),
        ((0.51, 0, 0), WANTED, 0.9 + 0.1),
        ((0, 0.51, 0), WANTED, -0.3 + 0.1),
        ((0.5, 0, 1), WANTED, BRAKING),
    ],
)
def test_a_moving_vehicle_gains_hardly_more_speed_than_is_wanted(pose_problem, velocity, wanted, most):
    assert pose_problem(box(), np.array(velocity, float), wanted)[4][30] == pytest.approx(most)


def passes(unknowns, planes, velocity=VELOCITY, now=NOW, braking=BRAKING):
    return _verified(TIMES_S, velocity, now, np.append(unknowns, 0.0), planes, braking)[0]


def test_the_check_finds_the_furthest_point_towards_a_plane_wherever_it_lies():
    rng = np.random.default_rng(0)
    for _ in range(8):
        unknowns, velocity, now = rng.normal(0, 3, 9), rng.normal(0, 0.3, 3), rng.normal(0, 3, 3)
        normal = velocity / np.linalg.norm(velocity)
        furthest_m = (stop(unknowns, velocity, now).position(np.linspace(0, 1.05, 2000)) @ normal).max()
        for spare_m in (1e-5, -2e-4):
            planes = np.array([[1, 0, 0, 50], [*normal, furthest_m + spare_m]])
            assert passes(unknowns, planes, velocity, now, braking=100.0) == (spare_m > 0)


def test_the_check_misses_no_step():
    """A plane that is crossed for only the 12 ms round a reversal, at each step of the first span."""
    for at_s in np.arange(0.01, 0.16, 0.02):
        pull = -4 * EAST
        planes = np.array([[1, 0, 0, 2 * at_s**2 - 2 * 0.006**2]])
        assert not passes([*pull, *STILL, *STILL], planes, 4 * at_s * EAST, pull, braking=100.0)


def test_the_check_lets_a_vehicle_rest_on_a_plane():
    assert passes(np.zeros(9), box(0.0), STILL, STILL)


def test_the_check_lets_a_vehicle_that_is_a_hair_outside_come_back_in():
    assert passes(preferred(-EAST, STILL, STILL), np.array([[*EAST, -1e-4]]), -EAST, STILL)


@pytest.mark.parametrize(("direction", "most"), [((0.6, -0.8, 0), 1.45), ((0, 0, -1), 1.02)])
def test_the_check_bounds_every_acceleration_but_the_present_one(direction, most):
    direction, planes = np.array(direction, float), box()[:1]
    for knot, weight_s in enumerate([0.19, 0.205, 0.28, 0.225]):
        for share in (0.999, 1.001):
            accelerations = np.zeros((4, 3))
            accelerations[knot] = share * most * BRAKING * direction
            now = 20 * direction
            velocity = -0.075 * now - weight_s * accelerations[knot]
            assert passes(accelerations[:3], planes, velocity, now) == (share < 1)


def test_the_check_fails_nan_anywhere():
    for spoilt in range(9):
        assert not passes(np.where(np.arange(9) == spoilt, np.nan, preferred()), box()[:1])


@pytest.mark.filterwarnings("error")
def test_in_the_open_the_answer_is_the_preferred_stop(capfd):
    knots = StoppingQp(BRAKING).solve(TIMES_S, VELOCITY, NOW, WANTED, box())
    assert_is_a_stop_from((STILL, VELOCITY, NOW), knots, Motion.of(knots))
    assert_allclose(knots.acceleration_m_s2, stop(preferred()).acceleration(TIMES_S), atol=0.02)
    assert capfd.readouterr() == ("", "")


def towards_a_wall(qp, distance_m):
    return qp.solve(TIMES_S, 2 * EAST, STILL, EAST, np.vstack([box(), [*EAST, distance_m]]))


def test_the_solvers_work_is_bounded_in_iterations_so_that_a_tick_is_short_and_replays_alike():
    settings = StoppingQp(BRAKING)._solver.settings
    assert 0 < settings.adaptive_rho_interval < settings.max_iter <= 400
    assert settings.time_limit > 1e6


def test_a_wall_takes_acceleration_away_and_the_stop_ends_in_the_buffer():
    knots = towards_a_wall(StoppingQp(BRAKING), 1.1)
    assert knots.acceleration_m_s2[1, 0] < 0.5
    assert 1.06 <= knots.position_m[:, 0].max() <= 1.1


def test_a_wall_that_is_too_near_gives_no_stop_and_spoils_nothing():
    qp = StoppingQp(BRAKING)
    assert towards_a_wall(qp, 0.4) is None
    assert towards_a_wall(qp, 1.1)


@pytest.mark.parametrize("spoilt", range(4))
def test_data_that_is_not_finite_never_reaches_the_solver(monkeypatch, spoilt):
    data = [VELOCITY.copy(), NOW.copy(), WANTED.copy(), box()]
    data[spoilt].flat[-1] = np.nan
    monkeypatch.delattr(osqp.OSQP, "update")
    assert StoppingQp(BRAKING).solve(TIMES_S, *data) is None


def test_an_answer_that_fails_the_check_is_dropped_and_so_are_its_iterates(monkeypatch):
    qp, update = StoppingQp(BRAKING), osqp.OSQP.update
    with monkeypatch.context() as patch:
        patch.setattr(osqp.OSQP, "update", lambda solver, q, **rest: update(solver, q=q * np.nan, **rest))
        assert towards_a_wall(qp, 1.1) is None
    assert towards_a_wall(qp, 1.1)
