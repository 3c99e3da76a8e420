"""One node in a process of its own, frozen while commands for it pile up in DDS."""

import time

import numpy as np
import pytest
from console_rig import vehicle_state
from geometry_msgs.msg import PoseStamped
from std_srvs.srv import Trigger

from uav_planner.core.config import load_config
from uav_planner.core.messages import Action, Request, Task, TaskStatus, VehicleState
from uav_planner.nodes.mission_node import STALLED
from uav_planner.nodes.ports import JUST_WOKE, Inlet, Outlet
from uav_planner.nodes.process import SteadyNode
from uav_planner.nodes.supervisor import Supervisor
from uav_planner.nodes.topics import COMMAND_LIFESPAN_S, RELIABLE_HISTORY, topic_for

CONFIG = load_config()
FROZEN_S = COMMAND_LIFESPAN_S + 0.3


@pytest.fixture
def node(run_node):
    node = SteadyNode("thaw_test")
    node.run_until = run_node(node)
    return node


def heard_on(node, kind):
    heard = []
    Inlet(node, topic_for(kind, CONFIG), RELIABLE_HISTORY, heard.append)
    return heard


def running(name):
    return Supervisor({name: ["uav-planner", "node", name]})


def test_a_thawed_mission_drops_its_task_and_takes_no_goal_that_waited(node):
    tasks = heard_on(node, Task)
    states, requests = (Outlet(node, topic_for(kind, CONFIG)) for kind in (VehicleState, Request))
    node.every(0.05, lambda: states.publish(vehicle_state()))

    def fly(request_id):
        sender = node.every(0.3, lambda: requests.publish(Request(request_id, Action.GO_TO, np.ones(3))))
        node.run_until(
            lambda: tasks and (tasks[-1].request_id, tasks[-1].status) == (request_id, TaskStatus.ACTIVE)
        )
        sender.cancel()

    with running("mission") as supervisor:
        fly(1)
        supervisor.freeze("mission")
        requests.publish(Request(2, Action.GO_TO, np.ones(3)))
        time.sleep(FROZEN_S)
        tasks.clear()
        supervisor.restore("mission")
        node.run_until(lambda: sum(task.status is TaskStatus.IDLE for task in tasks) >= 5)
        fly(3)
    assert (1, TaskStatus.FAILED, STALLED) in [(task.request_id, task.status, task.reason) for task in tasks]
    assert 2 not in {task.request_id for task in tasks}


def test_dds_drops_a_request_that_waited_but_not_the_next(node):
    topic = topic_for(Request, CONFIG)
    inlet, outlet = Inlet(node, topic, RELIABLE_HISTORY), Outlet(node, topic)
    outlet.publish(Request(1, Action.TAKE_OFF, np.zeros(3)))
    time.sleep(FROZEN_S)
    outlet.publish(Request(2, Action.LAND, np.zeros(3)))
    assert [request.request_id for request in inlet.take()] == [2]


def test_a_thawed_operator_passes_on_only_the_hold_that_waited(node):
    requests = heard_on(node, Request)
    goals = node.create_publisher(PoseStamped, "/goal_pose", 1)
    take_off, hold = (node.create_client(Trigger, name) for name in ("take_off", "hold"))
    with running("operator") as supervisor:
        sender = node.every(0.3, lambda: goals.publish(PoseStamped()))
        node.run_until(lambda: requests and take_off.service_is_ready() and hold.service_is_ready())
        sender.cancel()
        node.run_until(hold.call_async(Trigger.Request()).done)
        supervisor.freeze("operator")
        goals.publish(PoseStamped())
        answers = [client.call_async(Trigger.Request()) for client in (take_off, hold)]
        requests.clear()
        time.sleep(FROZEN_S)
        supervisor.restore("operator")
        node.run_until(lambda: all(answer.done() for answer in answers) and requests)
    assert (answers[0].result().success, answers[0].result().message) == (False, JUST_WOKE)
    assert [request.action for request in requests] == [Action.HOLD]
