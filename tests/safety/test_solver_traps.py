"""Each known way in which OSQP misleads its caller, provoked in the real solver under a flying filter.

`Flight` asserts the invariant on every trajectory.
"""

from contextlib import contextmanager

import numpy as np
import osqp
import pytest
from filter_rig import Flight, Space, moving, plan_through
from map_rig import CONFIG
from osqp import SolverStatus
from random_rig import random_flight, random_plan

from uav_planner.core.messages import Limit
from uav_planner.safety.stopping_qp import _WEIGHTS

WALLED = Space((-1, -1.5, 0), (8, 1.5, 3)).fill((6, -2, 0), (6.1, 2, 3))
THROUGH_THE_WALL = plan_through([(0, 0, 1.5), (20, 0, 1.5)])


def strided(values):
    return np.repeat(values, 2)[::2]


def unbounded(data):
    """No cost on size, and no bounds."""
    return data | {"Px": np.zeros(data["q"].size), "l": data["l"] - np.inf, "u": data["u"] + np.inf}


def out_of_reach(data):
    return data | {"u": np.where(data["l"] < -1e10, -1e3, data["u"])}


# What is done to each update, the settings of each solve, and a status that shows that the trap was sprung.
TRAPS = {
    "l above u": (lambda data: data | {"l": data["u"] + 1}, {}, SolverStatus.OSQP_SOLVED),
    "wrong length": (lambda data: data | {"Ax": data["Ax"][:-1]}, {}, SolverStatus.OSQP_SOLVED),
    "A for Ax": (lambda data: {"A": data.pop("Ax"), **data}, {}, SolverStatus.OSQP_SOLVED),
    "strided q": (lambda data: data | {"q": strided(data["q"])}, {}, SolverStatus.OSQP_SOLVED),
    "strided Ax": (lambda data: data | {"Ax": strided(data["Ax"])}, {}, SolverStatus.OSQP_SOLVED),
    # With the duality gap unchecked, as the filter has it, even an answer of NaN is called solved.
    "NaN in q": (lambda data: data | {"q": data["q"] * np.nan}, {}, SolverStatus.OSQP_SOLVED),
    "infeasible": (out_of_reach, {}, SolverStatus.OSQP_PRIMAL_INFEASIBLE),
    "unbounded": (unbounded, {}, SolverStatus.OSQP_DUAL_INFEASIBLE),
    "inaccurate": (dict, {"max_iter": 20}, SolverStatus.OSQP_SOLVED_INACCURATE),
    "out of iterations": (dict, {"max_iter": 1}, SolverStatus.OSQP_MAX_ITER_REACHED),
    "out of time": (dict, {"time_limit": 1e-12}, SolverStatus.OSQP_TIME_LIMIT_REACHED),
}


@contextmanager
def sprung(spoil=dict, settings=None, relabel=None):
    """Yields the solver's answers. The trap's own settings and costs go after each solve; iterates stay."""
    update, solve, answers = osqp.OSQP.update, osqp.OSQP.solve, []

    def spoilt_update(solver, **data):
        update(solver, **spoil(data))

    def spoilt_solve(solver, **options):
        usual = {name: getattr(solver.settings, name) for name in settings or {}}
        solver.update_settings(**settings or {})
        answers.append(solve(solver, **options))
        solver.update_settings(**usual)
        if spoil is unbounded:
            update(solver, Px=_WEIGHTS)
        if relabel:
            answers[-1].info.status_val = relabel
        return answers[-1]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(osqp.OSQP, "update", spoilt_update)
        patch.setattr(osqp.OSQP, "solve", spoilt_solve)
        yield answers


def speeding_up():
    return Flight(CONFIG, WALLED, moving((0, 0, 1.5))).fly(THROUGH_THE_WALL, 20)


@pytest.mark.parametrize("name", TRAPS)
def test_through_a_trap_it_keeps_off_the_wall_and_afterwards_it_flies_on(name):
    spoil, settings, status = TRAPS[name]
    flight = speeding_up()
    with sprung(spoil, settings) as answers:
        flight.fly(THROUGH_THE_WALL, 150)
    assert status in {answer.info.status_val for answer in answers}

    here_m = flight.fly(None, 60).here.position_m
    goal_m = here_m + np.array([-0.6, 0.6 if here_m[1] < 0 else -0.6, 0])
    flight.fly(plan_through([here_m, goal_m]), 180)
    assert Limit.NO_SOLUTION not in flight.limits[-180:]
    assert flight.here.position_m == pytest.approx(goal_m, abs=0.1)


@pytest.mark.parametrize("name", TRAPS)
def test_after_one_spoilt_solve_the_next_tick_is_sound(name):
    flight = speeding_up()
    with sprung(*TRAPS[name][:2]):
        flight.tick(THROUGH_THE_WALL)
    assert flight.tick(THROUGH_THE_WALL)
    assert flight.limits[-1] is Limit.NONE


@pytest.mark.parametrize("name", TRAPS)
def test_the_invariant_holds_on_random_flights_with_a_trap_on_and_off(name):
    solves = 0
    for seed in range(3):
        rng = np.random.default_rng([seed, *name.encode()])
        flight = random_flight(rng)
        for _ in range(3):
            plan = random_plan(rng, flight)
            flight.fly(plan, rng.integers(5, 25))
            with sprung(*TRAPS[name][:2]) as answers:
                flight.fly(plan, rng.integers(1, 25))
            solves += len(answers)
    assert solves > 10


def test_the_old_problems_answer_is_called_solved_and_only_the_check_refuses_it():
    flight = speeding_up()
    with sprung(*TRAPS["l above u"][:2]) as answers:
        flight.fly(THROUGH_THE_WALL, 150)
    assert {answer.info.status_val for answer in answers} == {SolverStatus.OSQP_SOLVED}
    assert Limit.NO_SOLUTION in flight.limits


def test_an_answer_of_nan_is_not_flown():
    flight = speeding_up()
    with sprung(*TRAPS["NaN in q"][:2]) as answers:
        assert flight.tick(THROUGH_THE_WALL) is None
    assert np.isnan(answers[0].x).any()


def test_an_infeasible_problems_answer_is_finite_and_is_not_flown():
    flight = speeding_up()
    with sprung(out_of_reach) as answers:
        assert flight.tick(THROUGH_THE_WALL) is None
    assert np.isfinite(answers[0].x).all()


@pytest.mark.parametrize("status", SolverStatus, ids=lambda status: status.name)
def test_even_a_right_answer_is_flown_only_if_its_status_is_solved(status):
    flight = speeding_up()
    with sprung(relabel=status):
        assert (flight.tick(THROUGH_THE_WALL) is not None) == (status is SolverStatus.OSQP_SOLVED)
    assert flight.tick(THROUGH_THE_WALL)


def test_the_filter_itself_springs_none_of_them():
    updates = []

    def inspect(data):
        assert set(data) == {"q", "l", "u", "Ax"}
        assert all(values.flags.c_contiguous and np.isfinite(values).all() for values in data.values())
        assert (data["l"] <= data["u"]).all()
        updates.append(tuple(values.size for values in data.values()))
        return data

    with sprung(inspect):
        for seed in range(8):
            rng = np.random.default_rng(seed)
            flight = random_flight(rng)
            for _ in range(5):
                flight.fly(random_plan(rng, flight), 10)
    assert len(updates) > 100 and len(set(updates)) == 1


def test_a_wrong_answer_cannot_break_the_speed_limit():
    flight = Flight(CONFIG, Space((-1, -1.5, 0), (19, 1.5, 3)), moving((0, 0, 1.5))).fly(THROUGH_THE_WALL, 50)
    with sprung(*TRAPS["l above u"][:2]):
        flight.fly(THROUGH_THE_WALL, 100)
    assert flight.velocities_m_s[:, 0].max() <= CONFIG.limits.speed_m_s + 0.2
