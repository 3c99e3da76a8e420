"""Control and commands, with the time passed in."""

import json

import pytest
from console_rig import STRAIGHT_UV, actions, console_config, sketch_for, task, vehicle_state

from uav_planner.console.board import Board
from uav_planner.console.client import Client
from uav_planner.console.commands import read_command
from uav_planner.console.desk import LINK_LOST, Desk
from uav_planner.core.errors import InputError
from uav_planner.core.messages import Action, TaskStatus

GOAL = {"epoch": 1, "position_m": [3, 0, 1.5]}
STROKE = {"number": 1, "frame_stamp_ns": str(2**60 + 1), "points_uv": STRAIGHT_UV}


class Rig:
    def __init__(self):
        self.now_ms, self.published, self.board = 5000, [], Board()
        self.board.put(vehicle_state())
        self.desk = Desk(console_config(link_timeout_s=1), self.board, self.published.append, None)
        self.pilot, self.spotter = Client(self.now_ms), Client(self.now_ms)
        self.say(self.pilot, "take_control")

    def say(self, client, do, age_ms=0, **content):
        command = read_command(json.dumps({"do": do, "tick_ms": self.now_ms - age_ms, **content}))
        self.desk.admit(client, command, self.now_ms)
        self.desk.obey(client, command)

    def pass_ms(self, duration_ms):
        self.now_ms += duration_ms
        self.desk.expire(self.now_ms)
        self.desk.insist()

    def start_task(self):
        self.say(self.pilot, "go_to", **GOAL)
        request_id = self.published.pop().request_id
        lease = self.published.pop()
        assert (lease.action, lease.request_id) == (Action.KEEP, request_id)
        self.board.put(task(request_id))
        return request_id

    def cancelled(self):
        return [each.request_id for each in self.published if each.action is Action.CANCEL]


@pytest.fixture
def rig():
    return Rig()


def test_buttons_become_requests(rig):
    for button in ("take_off", "engage", "hold", "land"):
        rig.say(rig.pilot, button)
    assert actions(rig.published) == [Action.TAKE_OFF, Action.ENGAGE, Action.HOLD, Action.LAND]
    assert rig.published[0].position_m.tolist() == [0, 0, 1.5]
    assert len({request.request_id for request in rig.published}) == 4


def test_a_stroke_is_flown_only_after_its_preview_and_only_once(rig):
    rig.say(rig.pilot, "preview", **STROKE)
    (stroke,) = rig.published
    assert (stroke.frame_stamp_ns, stroke.points_uv.tolist()) == (2**60 + 1, STRAIGHT_UV)
    with pytest.raises(InputError, match="no previewed path"):
        rig.say(rig.pilot, "fly", number=1)
    assert rig.desk.awaiting(sketch_for(stroke)) is rig.pilot
    with pytest.raises(InputError, match="no previewed path"):
        rig.say(rig.pilot, "fly", number=2)
    rig.say(rig.pilot, "fly", number=1)
    with pytest.raises(InputError, match="no previewed path"):
        rig.say(rig.pilot, "fly", number=1)
    assert actions(rig.published) == [Action.FLY_SKETCH]
    assert rig.published[-1].request_id == stroke.stroke_id


def test_a_refused_or_replaced_stroke_cannot_be_flown(rig):
    rig.say(rig.pilot, "preview", **STROKE)
    rig.say(rig.pilot, "preview", **STROKE)
    assert rig.desk.awaiting(sketch_for(rig.published[0])) is None
    rig.desk.awaiting(sketch_for(rig.published[1], 0, "it leads into a wall"))
    with pytest.raises(InputError, match="no previewed path"):
        rig.say(rig.pilot, "fly", number=1)


def test_a_goal_from_another_epoch_is_refused(rig):
    rig.board.put(vehicle_state(epoch=2))
    with pytest.raises(InputError, match="estimate has restarted"):
        rig.say(rig.pilot, "go_to", **GOAL)
    assert not rig.published


def test_a_watcher_may_only_hold(rig):
    others = {"go_to": GOAL, "preview": STROKE, "fly": {"number": 1}}
    for do in (*others, "take_off", "engage", "land", "restart", "release_control", "practice_use"):
        with pytest.raises(InputError, match="only watching"):
            rig.say(rig.spotter, do, **others.get(do, {}))
    rig.say(rig.spotter, "hold")
    assert actions(rig.published) == [Action.HOLD]


def test_control_passes_only_when_its_holder_lets_go_and_then_in_a_hover(rig):
    request_id = rig.start_task()
    rig.say(rig.spotter, "take_control")
    assert rig.desk.holder is rig.pilot and not rig.published
    rig.say(rig.pilot, "release_control")
    assert rig.desk.holder is rig.spotter and rig.cancelled() == [request_id]


def test_silence_cancels_the_task_until_it_has_ended(rig):
    request_id = rig.start_task()
    rig.pass_ms(1000)
    assert [(each.action, each.request_id) for each in rig.published] == [(Action.KEEP, request_id)]
    rig.pass_ms(1)
    assert rig.desk.holder is None and set(rig.cancelled()) == {request_id}
    rig.published.clear()
    rig.pass_ms(100)
    assert rig.cancelled() == [request_id]
    rig.board.put(ended := task(request_id, TaskStatus.CANCELLED))
    rig.pass_ms(100)
    assert rig.cancelled() == [request_id] and rig.desk.why_dropped(ended) == LINK_LOST


def test_a_task_that_is_not_yet_reported_is_cancelled_with_the_one_before(rig):
    first = rig.start_task()
    rig.say(rig.pilot, "go_to", **GOAL)
    second = rig.published.pop().request_id
    rig.desk.leave(rig.pilot)
    assert rig.cancelled() == [first, second]


def test_neither_a_finished_task_nor_a_strangers_is_cancelled(rig):
    rig.board.put(task(rig.start_task(), TaskStatus.ARRIVED))
    rig.desk.leave(rig.pilot)
    rig.board.put(task(request_id=42))
    rig.pass_ms(2000)
    assert not rig.published


def test_a_watcher_may_leave_without_stopping_anything(rig):
    rig.start_task()
    rig.desk.leave(rig.spotter)
    assert rig.desk.holder is rig.pilot and not rig.published


@pytest.mark.parametrize("do", ["take_off", "land", "hold", "take_control"])
def test_a_command_that_was_held_up_is_ignored(rig, do):
    with pytest.raises(InputError, match="arrived late"):
        rig.say(rig.pilot, do, age_ms=1001)
    rig.pass_ms(1100)
    rig.now_ms += 50
    rig.say(rig.pilot, "take_control")
    with pytest.raises(InputError, match="arrived late"):  # Not old, but sent before control was lost.
        rig.say(rig.pilot, do, age_ms=200)
    assert not rig.published


def test_closing_cancels_and_admits_nothing_more(rig):
    request_id = rig.start_task()
    rig.desk.close()
    assert rig.cancelled() == [request_id]
    with pytest.raises(InputError, match="shutting down"):
        rig.say(rig.pilot, "take_control")
