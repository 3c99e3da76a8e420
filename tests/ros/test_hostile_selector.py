from types import SimpleNamespace

import numpy as np
import pytest
from console_rig import task

from uav_planner.core.config import load_config
from uav_planner.core.messages import Plan
from uav_planner.nodes.hostile_selector import HostileSelector
from uav_planner.nodes.ports import Inlet
from uav_planner.nodes.process import SteadyNode
from uav_planner.nodes.topics import RELIABLE_HISTORY, topic_for
from uav_planner.sim.faults import FaultKind


def test_it_plans_through_the_nearest_obstacle_only_during_the_fault(run_node):
    config, node = load_config(), SteadyNode("hostile_test")
    run_node(node)
    world = SimpleNamespace(nearest_point_m=lambda *_: np.array([0.0, 3, 1]))
    vehicle, faults = SimpleNamespace(position_m=np.array([0.0, 0, 1])), SimpleNamespace(active=set())
    simulator = SimpleNamespace(vehicle=vehicle, faults=faults, time_s=0.0)
    plans = Inlet(node, topic_for(Plan, config), RELIABLE_HISTORY)
    selector = HostileSelector(node, SimpleNamespace(config=config, world=world), simulator)

    selector.step(10**9, task(1))
    faults.active = {FaultKind.PLANNER_HOSTILE}
    selector.step(2 * 10**9, task(1))
    (plan,) = plans.take()
    assert (plan.stamp_ns, plan.task_id) == (2 * 10**9, task(1).task_id)
    assert plan.path_m[-1] == pytest.approx([0, 5, 1])
