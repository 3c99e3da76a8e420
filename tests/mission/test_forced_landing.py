from dataclasses import replace

import numpy as np
from map_rig import CONFIG, NOW_NS, vehicle

from uav_planner.core.messages import Action, LandingSpot, Phase, Request, TaskStatus
from uav_planner.core.stage import Inputs
from uav_planner.core.units import to_ns
from uav_planner.mission.mission import Mission

HERE_M, THERE_M = np.array([0, 0, 1.5]), np.array([2, 0, 1.5])


class Rig:
    def __init__(self):
        self.mission, self.now_ns, self.position_m = Mission(CONFIG), NOW_NS, HERE_M
        self.battery, self.spot_m, self.landings, self.phase = 0.5, None, 0, Phase.FLYING

    def run(self, seconds, *requests):
        for _ in range(round(10 * seconds)):
            self.now_ns += to_ns(0.1)
            state = replace(
                vehicle(self.position_m, now_ns=self.now_ns), battery_remaining=self.battery, phase=self.phase
            )
            spots = [] if self.spot_m is None else [LandingSpot(self.now_ns, 1, self.spot_m)]
            *others, task = self.mission.step(self.now_ns, Inputs.of(state, *spots, *requests))
            self.landings += sum(isinstance(each, Request) and each.action is Action.LAND for each in others)
            requests = ()
        return task


def test_at_the_reserve_the_task_ends_and_the_vehicle_flies_to_the_spot_and_lands():
    rig = Rig()
    assert rig.run(0.5, Request(1, Action.GO_TO, np.array([9, 0, 1.5]))).status is TaskStatus.ACTIVE
    rig.battery, rig.spot_m = CONFIG.px4.battery_reserve, THERE_M
    task = rig.run(0.1)
    assert (task.status, task.reason) == (TaskStatus.CANCELLED, "the battery is at its reserve")
    assert rig.run(1).goal_m.tolist() == THERE_M.tolist()
    assert rig.landings == 0
    rig.position_m = THERE_M
    rig.run(3)
    assert rig.landings == 1


def test_with_no_spot_it_lands_where_it_is_after_a_second():
    rig = Rig()
    rig.battery = 0.12
    rig.run(0.9)
    assert rig.landings == 0
    rig.run(0.4)
    assert rig.landings == 1


def test_a_spot_that_cannot_be_reached_is_given_up():
    rig = Rig()
    rig.battery, rig.spot_m = 0.12, THERE_M
    rig.run(19)
    assert rig.landings == 0
    assert rig.run(2).status is not TaskStatus.ACTIVE
    assert rig.landings == 1


def test_the_operator_may_overrule_it_and_an_unknown_battery_forces_nothing():
    rig = Rig()
    rig.battery = np.nan
    rig.run(3)
    rig.battery = 0.12
    rig.run(0.3)
    rig.run(25, Request(1, Action.HOLD, np.zeros(3)))
    assert rig.landings == 0


def test_a_hold_that_breaks_off_a_landing_is_not_followed_by_another():
    rig = Rig()
    rig.battery, rig.phase, rig.spot_m = 0.14, Phase.LANDING, THERE_M
    rig.run(1)
    rig.run(0.1, Request(1, Action.HOLD, np.zeros(3)))
    rig.phase = Phase.FLYING
    assert rig.run(25).status is TaskStatus.IDLE
    assert rig.landings == 0


def test_after_the_pilot_has_taken_over_it_holds():
    rig = Rig()
    rig.battery = 0.14
    rig.run(0.3)
    rig.phase = Phase.PILOT
    rig.run(5)
    rig.phase, rig.spot_m = Phase.FLYING, THERE_M
    assert rig.run(25).status is TaskStatus.IDLE
    assert rig.landings == 0


def test_a_goal_does_not_put_off_the_landing():
    rig = Rig()
    rig.battery = 0.14
    rig.run(0.3)
    assert rig.run(1.5, Request(1, Action.GO_TO, THERE_M)).status is TaskStatus.IDLE
    assert rig.landings == 1
