from dataclasses import replace

import numpy as np
import pytest

from uav_planner.core.config import load_config
from uav_planner.core.messages import (
    Action,
    Candidates,
    DepthStatus,
    FilterStatus,
    Limit,
    Phase,
    Plan,
    Request,
    Sketch,
    TaskStatus,
    VehicleState,
)
from uav_planner.core.stage import Inputs
from uav_planner.core.units import to_ns
from uav_planner.mission.mission import Mission

CONFIG = load_config()
GOAL = np.array([10.0, 0.0, 1.5])
STEP_NS = to_ns(0.1)
FLYING = VehicleState(
    stamp_ns=0,
    epoch=1,
    pose_valid=True,
    position_m=np.array([0.0, 0.0, 1.5]),
    velocity_m_s=np.zeros(3),
    orientation_wxyz=np.array([1.0, 0.0, 0.0, 0.0]),
    phase=Phase.FLYING,
    reason="",
    battery_remaining=1.0,
    reference_ns=0,
    reference_position_m=np.array([0.0, 0.0, 1.5]),
    reference_velocity_m_s=np.zeros(3),
    reference_acceleration_m_s2=np.zeros(3),
    reference_yaw_rad=0.0,
    start_ns=1,
    start_position_m=np.array([0.0, 0.0, 1.5]),
    start_climb_m=0.0,
)


class Rig:
    def __init__(self, config=CONFIG, now_ns=10**12):
        self.mission = Mission(config)
        self.now_ns = now_ns
        self.state = FLYING
        self.limit = Limit.NONE
        self.filter_alive = True
        self.others = []

    def step(self, *requests):
        self.now_ns += STEP_NS
        if self.filter_alive:
            reason = f"filter says {self.limit.name}"
            self.status = FilterStatus(self.now_ns, 1, 0, self.limit, reason, np.zeros(3), 0.0)
        state = replace(self.state, stamp_ns=self.state.stamp_ns or self.now_ns)
        self.tasks = self.mission.step(self.now_ns, Inputs.of(state, self.status, *self.others, *requests))
        assert self.tasks[-1].stamp_ns == self.now_ns
        return self.tasks[-1]

    def ask(self, action=Action.GO_TO, position_m=GOAL, request_id=1):
        return self.step(Request(request_id, action, np.array(position_m, float)))

    def wait(self, seconds):
        return [self.step() for _ in range(round(seconds * 10))][-1]

    def put(self, position_m, **changes):
        position_m = np.array(position_m, float)
        self.state = replace(
            self.state, **{"position_m": position_m, "reference_position_m": position_m, **changes}
        )


@pytest.fixture
def rig():
    rig = Rig()
    assert rig.ask().status is TaskStatus.ACTIVE
    return rig


def test_it_reports_idle_and_refuses_goals_before_any_input():
    mission = Mission(CONFIG)
    assert [task.status for task in mission.step(5, Inputs())] == [TaskStatus.IDLE]
    (task,) = mission.step(6, Inputs.of(Request(3, Action.GO_TO_LEVEL, GOAL)))
    assert (task.status, task.request_id) == (TaskStatus.FAILED, 3)
    assert "PX4 bridge" in task.reason


def test_an_active_task_carries_its_goal_epoch_and_distance(rig):
    rig.put([4, 0, 1.5])
    task = rig.step()
    assert (task.request_id, task.epoch, task.remaining_m) == (1, 1, 6.0)
    np.testing.assert_array_equal(task.goal_m, GOAL)


def test_a_level_goal_keeps_the_reference_altitude(rig):
    rig.put([0, 0, 2.2])
    rig.state = replace(rig.state, position_m=np.array([0, 0, 2.3]))
    assert rig.ask(Action.GO_TO_LEVEL, [3, 4, np.nan], 2).goal_m.tolist() == [3, 4, 2.2]


@pytest.mark.parametrize(
    ("goal_m", "word"),
    [([np.nan, 0, 1], "finite"), ([0, np.inf, 1], "finite"), ([1, 2], "three"), ([21, 0, 1], "geofence")],
)
def test_a_refused_goal_also_ends_the_active_one(rig, goal_m, word):
    rig.ask(position_m=goal_m, request_id=2)
    old, new = rig.tasks
    assert (old.request_id, old.status) == (1, TaskStatus.CANCELLED)
    assert (new.request_id, new.status) == (2, TaskStatus.FAILED)
    assert word in new.reason
    assert np.isfinite([*new.goal_m, new.remaining_m]).all()
    assert rig.wait(1).status is TaskStatus.FAILED


@pytest.mark.parametrize("phase", [phase for phase in Phase if phase is not Phase.FLYING])
def test_outside_flying_tasks_end_and_goals_are_refused(rig, phase):
    rig.state = replace(FLYING, phase=phase)
    ended = rig.step()
    assert ended.status is TaskStatus.CANCELLED and ended.reason
    assert rig.ask(request_id=2).status is TaskStatus.FAILED
    rig.state = FLYING
    assert rig.wait(1).status is TaskStatus.FAILED


@pytest.mark.parametrize("change", [{"epoch": 2}, {"start_ns": 2}])
def test_a_new_frame_or_an_unnoticed_handover_cancels(rig, change):
    rig.state = replace(FLYING, **change)
    assert rig.step().status is TaskStatus.CANCELLED


@pytest.mark.parametrize(
    ("action", "request_id", "status"),
    [
        (Action.CANCEL, 1, TaskStatus.CANCELLED),
        (Action.CANCEL, 7, TaskStatus.ACTIVE),
        (Action.HOLD, 7, TaskStatus.CANCELLED),
        (Action.LAND, 7, TaskStatus.CANCELLED),
        (Action.ENGAGE, 7, TaskStatus.ACTIVE),
    ],
)
def test_commands_during_a_task(rig, action, request_id, status):
    task = rig.ask(action, request_id=request_id)
    assert (task.status, task.request_id) == (status, 1)


def test_every_goal_of_a_burst_gets_an_answer_and_a_new_id(rig):
    rig.step(Request(2, Action.GO_TO, GOAL * 9), Request(3, Action.GO_TO, GOAL))
    answers = [(task.request_id, task.status) for task in rig.tasks]
    assert answers == [(1, TaskStatus.CANCELLED), (2, TaskStatus.FAILED), (3, TaskStatus.ACTIVE)]
    restarted = Rig(now_ns=rig.now_ns).ask()
    assert len({task.task_id for task in [*rig.tasks, restarted]}) == 4


def test_it_arrives_promptly_on_the_goal_despite_noise(rig):
    rig.put(GOAL, velocity_m_s=np.array([0.1, 0.1, 0.0]))
    assert rig.wait(0.2).status is TaskStatus.ARRIVED


@pytest.mark.parametrize(
    "change",
    [
        {"reference_velocity_m_s": np.array([0.2, 0, 0])},
        {"velocity_m_s": np.array([0.6, 0, 0])},
        {"position_m": GOAL + np.array([0.48, 0, 0])},
        {"pose_valid": False},
        {"stamp_ns": 1},
    ],
)
def test_it_has_not_arrived_while_moving_off_target_or_unsure(rig, change):
    rig.put(GOAL)
    rig.state = replace(rig.state, **change)
    assert rig.wait(3).status is TaskStatus.ACTIVE


def test_short_of_the_goal_it_arrives_only_when_it_gets_no_nearer(rig):
    rig.put(GOAL - [0.4, 0, 0])
    rig.limit = Limit.TURNING
    assert rig.wait(3).status is TaskStatus.ACTIVE
    rig.limit = Limit.OBSTACLE
    assert rig.wait(1).status is TaskStatus.ACTIVE
    assert rig.wait(0.6).status is TaskStatus.ARRIVED


@pytest.mark.parametrize(
    ("limit", "cause"),
    [(Limit.STALE_MAP, "no images"), (Limit.STALE_POSE, "filter says"), (Limit.STALE_PLAN, "walled in")],
)
def test_a_gap_of_3_s_is_survived_and_a_longer_one_is_explained(rig, limit, cause):
    nothing = np.zeros(0)
    candidates = Candidates(0, 1, rig.step().task_id, 0, nothing, 0, 0, *[nothing] * 4, "walled in")
    rig.others = [DepthStatus(0, "no images"), candidates]
    for _ in range(2):
        rig.limit = Limit.NONE
        rig.step()
        rig.limit = limit
        assert rig.wait(3.2).status is TaskStatus.ACTIVE
    task = rig.wait(0.2)
    assert task.status is TaskStatus.FAILED
    assert cause in task.reason


def test_a_silent_filter_fails_the_task(rig):
    rig.filter_alive = False
    assert rig.wait(3).status is TaskStatus.ACTIVE
    assert "safety filter has been silent" in rig.wait(1).reason


def test_standing_still_fails_the_task(rig):
    rig.limit = Limit.OBSTACLE
    assert rig.wait(11.9).status is TaskStatus.ACTIVE
    assert rig.wait(0.2).reason == "blocked for 12 s, 10.0 m from the goal: filter says OBSTACLE"


def test_circling_fails_the_task(rig):
    for tick in range(599):
        rig.put(GOAL + 10 * np.array([-np.cos(tick / 50), np.sin(tick / 50), 0]))
        assert rig.step().status is TaskStatus.ACTIVE
    assert rig.wait(0.2).reason.startswith("no progress for 60 s")


def test_a_crawl_at_the_speed_limit_is_not_a_stall():
    rig = Rig(CONFIG.overlaid({"limits": {"speed_m_s": 0.01}}))
    rig.ask()
    for tick in range(700):
        rig.put([tick * 0.001, 0, 1.5])
        assert rig.step().status is TaskStatus.ACTIVE


U_TURN_M = np.array([[0, 0, 1.5], [0.7, 0, 1.5], [1.4, 0.2, 1.5], [0.7, 0.4, 1.5], [0, 0.4, 1.5]])


def sketch(stroke_id=1, path_m=U_TURN_M, reason="", epoch=1):
    return Sketch(0, epoch, stroke_id, 0, np.empty((0, 2)), np.empty((0, 0, 3)), np.empty(0), path_m, reason)


def fly_sketch(request_id=1):
    return Request(request_id, Action.FLY_SKETCH, np.zeros(3))


def move_to(rig, position_m):
    rig.state = replace(rig.state, position_m=position_m, reference_position_m=position_m)


def cut(task, path_m):
    """What the planner and the selector say of a sketch that cannot be flown to its end."""
    none = np.empty(0)
    return [
        Candidates(0, 1, task.task_id, 0, none, 0, 0, none, none, none, none, "a wall"),
        Plan(0, 1, task.task_id, 0, 0, none, path_m, none, none, none),
    ]


def test_a_sketch_moves_nothing_until_it_is_asked_for():
    rig = Rig()
    assert rig.step(sketch(1), sketch(2, U_TURN_M[:2])).status is TaskStatus.IDLE
    task = rig.step(fly_sketch(1))
    assert (task.status, task.request_id) == (TaskStatus.ACTIVE, 1)
    assert np.array_equal(task.path_m, U_TURN_M)


def test_a_u_turn_has_not_arrived_at_its_start():
    rig = Rig()
    rig.step(sketch(reason="cut short at 2.8 m"), fly_sketch())
    task = rig.wait(4)
    assert (task.status, task.remaining_m) == (TaskStatus.ACTIVE, pytest.approx(2.86, abs=0.01))
    move_to(rig, U_TURN_M[-1])
    task = rig.wait(0.4)
    assert (task.status, task.reason) == (TaskStatus.ARRIVED, "cut short at 2.8 m")


def test_a_request_waits_a_second_for_its_sketch():
    rig = Rig()
    rig.step(fly_sketch())
    assert rig.wait(0.5).status is TaskStatus.IDLE
    assert rig.step(sketch()).status is TaskStatus.ACTIVE
    rig.step(fly_sketch(2))
    task = rig.wait(1.1)
    assert (task.status, task.request_id) == (TaskStatus.FAILED, 2)
    assert rig.step(sketch(2)).status is TaskStatus.FAILED


@pytest.mark.parametrize("action", [Action.HOLD, Action.LAND, Action.CANCEL])
def test_a_sketch_that_arrives_after_a_stop_is_not_flown(action):
    rig = Rig()
    rig.step(fly_sketch())
    rig.ask(action)
    assert (rig.tasks[0].request_id, rig.tasks[0].status) == (1, TaskStatus.CANCELLED)
    assert rig.step(sketch()).status is TaskStatus.IDLE


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (sketch(path_m=np.empty((0, 3)), reason="the stroke is empty"), "the stroke is empty"),
        (sketch(epoch=0), "restarted"),
        (sketch(path_m=U_TURN_M + np.array([0, 2, 0])), "over 1 m from the path"),
        (sketch(path_m=U_TURN_M[:3] - np.array([2, 0, 0])), "past the end"),
        (sketch(path_m=U_TURN_M * np.nan), "finite"),
    ],
)
def test_a_sketch_with_no_usable_path_is_refused(answer, reason):
    task = Rig().step(answer, fly_sketch())
    assert task.status is TaskStatus.FAILED
    assert task.reason.startswith("stroke refused: ")
    assert reason in task.reason


@pytest.mark.parametrize(
    ("flown_m", "status", "reason"),
    [
        (0.7, TaskStatus.ARRIVED, "cut short in flight: a wall"),
        (0.01, TaskStatus.FAILED, "none of the stroke could be flown: a wall"),
    ],
)
def test_a_sketch_that_is_cut_in_flight_ends_there_after_a_wait(flown_m, status, reason):
    rig = Rig()
    task, end_m = rig.step(sketch(), fly_sketch()), np.array([flown_m, 0, 1.5])
    rig.others = cut(task, np.array([U_TURN_M[0], end_m]))
    move_to(rig, end_m)
    assert rig.wait(1).status is TaskStatus.ACTIVE
    task = rig.wait(1)
    assert (task.status, task.reason) == (status, reason)


@pytest.mark.parametrize(("asked_m", "flown_m"), [(0.6, 0.6), (0.1, 0.5)])
def test_only_as_much_of_a_sketch_is_flown_as_was_asked_for(asked_m, flown_m):
    task = Rig().step(sketch(), Request(1, Action.FLY_SKETCH, np.array([asked_m, 0, 0])))
    assert task.path_m[-1] == pytest.approx([flown_m, 0, 1.5]) == task.goal_m


def test_a_task_that_has_been_renewed_ends_when_its_sender_goes_silent():
    rig = Rig()
    rig.ask()
    for _ in range(3):
        rig.ask(Action.KEEP)
        assert rig.wait(1.4).status is TaskStatus.ACTIVE
    task = rig.wait(0.2)
    assert (task.status, task.reason) == (TaskStatus.CANCELLED, "the console that started it has gone silent")
    rig.ask(request_id=2)
    assert rig.wait(3).status is TaskStatus.ACTIVE
