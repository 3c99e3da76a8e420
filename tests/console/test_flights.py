"""The page in Chromium, flying the whole stack in the simulator."""

import threading

import numpy as np
import pytest
from console_rig import HOVER_M, STRAIGHT_UV, console_config, wait_until
from playwright.sync_api import expect

from uav_planner.console.browser import draw, on_screen
from uav_planner.console.server import Console
from uav_planner.console.simulation import Simulation
from uav_planner.sim.scenario import build_scenario

WALL = "{box: {center: [30, 0, 2], size: [0.2, 10, 4]}}"
BALL_FROM_BEHIND = "{sphere: {center: [-3, 0, 1.5], radius: 0.5}, velocity: [2, 0, 0]}"


@pytest.fixture
def fly(visit, tmp_path):
    """Starts a flight, and gives its page and its simulation."""
    ended, started = threading.Event(), []

    def start(obstacle=WALL, takeoff=False, speed_m_s=2.0, **settings):
        world = tmp_path / "world.yaml"
        world.write_text(f"bounds: {{min: [-5, -6, 0], max: [32, 6, 4]}}\nobstacles: [{obstacle}]")
        config = console_config(**settings).overlaid({"limits": {"speed_m_s": speed_m_s}})
        scenario = build_scenario(str(world), config, start_m=HOVER_M, takeoff=takeoff, piloted=True)
        simulation = Simulation(scenario)
        console = Console(scenario.config, simulation.publish, simulation)
        started.append((console, threading.Thread(target=simulation.run, args=(console.hear, ended.is_set))))
        started[-1][1].start()
        page = visit(console)
        expect(page.locator("body")).to_have_attribute("data-control", "yours")
        return page, simulation

    yield start
    ended.set()
    for console, thread in started:
        thread.join()
        console.close()


def speed_m_s(simulation):
    return np.linalg.norm(simulation.simulator.vehicle.velocity_m_s)


def wait_for_hover(page):
    expect(page.locator("#headline")).to_contain_text("Hovering")
    expect(page.locator("#scene-pane")).to_have_attribute("data-state", "live")


def test_take_off_draw_preview_fly_arrive_and_land(fly):
    page, simulation = fly(takeoff=True)
    vehicle = simulation.simulator.vehicle
    expect(page.locator("#mode")).to_have_text("disarmed")
    expect(page.locator("#depth-pane")).to_have_attribute("data-state", "live")
    page.click("#take-off")
    page.click("#confirm")
    wait_for_hover(page)
    hover_m = vehicle.position_m.copy()

    draw(page, STRAIGHT_UV)
    expect(page.locator("#headline")).to_contain_text("Path of")
    assert vehicle.position_m == pytest.approx(hover_m, abs=0.2)
    page.click("#confirm")
    expect(page.locator("#headline")).to_contain_text("arrived")
    assert vehicle.position_m - hover_m == pytest.approx([3, 0, 0], abs=0.6)

    page.click("#land")
    wait_until(lambda: vehicle.on_ground)
    assert not simulation.ending


def test_a_page_that_falls_asleep_leaves_the_vehicle_hovering(fly):
    page, simulation = fly(speed_m_s=0.5, link_timeout_s=3)
    wait_for_hover(page)
    page.mouse.click(*on_screen(page, [[0.5, 0.4]])[0])  # Nothing is in range, so the goal is 7 m ahead.
    page.click("#confirm")
    wait_until(lambda: speed_m_s(simulation) > 0.3)

    session = page.context.new_cdp_session(page)
    session.send("Debugger.enable")
    session.send("Debugger.pause")  # The connection stays open, and says nothing.
    wait_until(lambda: speed_m_s(simulation) < 0.05)
    session.send("Debugger.disable")
    expect(page.locator("#headline")).to_have_text(
        "cancelled: the connection to the page in control was lost"
    )
    expect(page.locator("body")).to_have_attribute("data-control", "yours")
    assert simulation.simulator.vehicle.position_m == pytest.approx([2, 0, 1.5], abs=1.9)
    assert speed_m_s(simulation) < 0.2


def test_a_collision_is_shown_and_the_flight_can_be_restarted(fly):
    page, simulation = fly(BALL_FROM_BEHIND)
    expect(page.locator("#headline")).to_contain_text("collided: touched an obstacle")
    crashed = simulation.simulator
    page.click("#restart")
    page.click("#confirm")
    wait_until(lambda: simulation.simulator is not crashed and simulation.simulator.time_s > 0.2)
    assert simulation.number == 2
