"""Cases that keep to the invariant at each tick, and could still be flown badly."""

import dataclasses

import pytest
from filter_rig import TICK_NS, Flight, Motion, Space, moving, plan_through, state_at
from map_rig import CONFIG, NOW_NS, task

from uav_planner.core.messages import Limit
from uav_planner.core.stage import Inputs
from uav_planner.safety.safety_filter import SafetyFilter

ROOM = Space((-1, -3, 0.5), (7, 3, 2.5))
EAST = plan_through([(0, 0, 1.5), (6, 0, 1.5)])


def test_harder_braking_does_not_steer_into_a_pole_that_the_last_stop_misses():
    flight = Flight(CONFIG, ROOM, moving((0, 0, 1.5), (2.6, 0, 0), (0, 1.1, 0)))
    bend = plan_through([(0, 0, 1.5), (0.3, 0.05, 1.5), (1, 0.8, 1.5), (2, 2.5, 1.5)], heading_rad=0.0)
    flight.tick(bend)
    flight.space = ROOM.copy().fill((1.1, -0.2, 0), (1.2, -0.1, 3))
    flight.tick(bend)
    motions = map(Motion.of, (flight.trajectories[0], flight.trajectories[-1]))
    before_m, after_m = (flight.space.gap_m(motion.position(motion.times_s), 1) for motion in motions)
    assert after_m >= min(before_m, CONFIG.vehicle.radius_m)


def test_it_does_not_speed_up_beside_a_wall_until_its_margin_is_outgrown():
    config = CONFIG.overlaid({"limits": {"speed_m_s": 5}})
    space = Space((-2, -2, 0), (20, 3, 3)).fill((-2, 0.3, 0), (20, 0.4, 3))
    beyond_the_wall = plan_through([(0, 1.5, 1.5), (19, 1.5, 1.5)])
    flight = Flight(config, space, moving((0, -0.2, 1.5))).fly(beyond_the_wall, 150)
    margins_m = config.safety.margin_m + config.safety.margin_per_speed_s * flight.velocities_m_s[:, 0]
    assert (0.3 - flight.positions_m[:, 1] - config.vehicle.radius_m - margins_m).min() > -0.01


def test_it_starts_from_the_bridges_heading_if_its_own_turn_was_not_flown():
    stage, north = SafetyFilter(CONFIG), plan_through([(0, 0, 1.5), (0, 2, 1.5)])
    for now_ns in range(NOW_NS, NOW_NS + 40 * TICK_NS, TICK_NS):  # No trajectory reaches the bridge.
        plan = dataclasses.replace(north, stamp_ns=now_ns)
        inputs = Inputs.of(
            state_at(moving((0, 0, 1.5)), now_ns), ROOM.message(now_ns), task(now_ns=now_ns), plan
        )
        trajectory, _ = stage.step(now_ns, inputs)
    assert abs(trajectory.yaw_rad[0]) < 0.5


@pytest.mark.parametrize(
    ("spoilt", "limit"), [(0, Limit.STALE_POSE), (1, Limit.STALE_MAP), (2, Limit.STALE_PLAN)]
)
def test_an_input_stamped_a_minute_ahead_is_not_fresh(spoilt, limit):
    messages = [state_at(moving((0, 0, 1.5))), ROOM.message(), EAST, task()]
    messages[spoilt] = dataclasses.replace(messages[spoilt], stamp_ns=NOW_NS + 60 * 10**9)
    assert SafetyFilter(CONFIG).step(NOW_NS, Inputs.of(*messages))[-1].limit is limit
