from pathlib import Path

import pytest

from uav_planner.cli.main import main
from uav_planner.nodes.graph import flight_environment, node_environment, sim_environment

PROFILE = "FASTRTPS_DEFAULT_PROFILES_FILE"


@pytest.mark.parametrize(
    ("environ", "has_network"),
    [
        ({}, True),
        ({"ROS_LOCALHOST_ONLY": "1"}, False),
        ({"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}, False),
    ],
)
def test_the_flight_profile_does_not_reopen_a_closed_network(environ, has_network):
    profile = Path(flight_environment(environ)[PROFILE]).read_text()
    assert "<segment_size>16777216<" in profile
    assert ("UDPv4" in profile) == has_network


@pytest.mark.parametrize("environ", [{}, {"ROS_LOCALHOST_ONLY": "1"}, sim_environment({})])
def test_the_bridge_shares_no_memory_and_stays_on_a_closed_network(environ):
    launched = {**environ, **flight_environment(environ)}
    profile = Path(node_environment("px4_bridge", launched)[PROFILE]).read_text()
    assert "SHM" not in profile
    assert ("<interfaceWhiteList>" in profile) == bool(environ)
    assert node_environment("planner", launched) == flight_environment(environ)


@pytest.mark.parametrize("own", [{PROFILE: "mine.xml"}, {"RMW_IMPLEMENTATION": "rmw_cyclonedds_cpp"}])
def test_the_bridge_keeps_to_the_users_own_dds(own):
    environ = {"ROS_LOCALHOST_ONLY": "1", **own}
    assert node_environment("px4_bridge", environ) == flight_environment(environ)


def test_the_users_own_profile_is_kept_in_flight():
    assert flight_environment({PROFILE: "mine.xml"}) == {PROFILE: "mine.xml"}


@pytest.mark.parametrize(("distro", "localhost_only"), [("humble", "1"), ("jazzy", "")])
def test_simulation_overrides_a_shell_set_up_for_the_vehicle(distro, localhost_only):
    shell = {"ROS_DISTRO": distro, "ROS_DOMAIN_ID": "0", "ROS_STATIC_PEERS": "vehicle", PROFILE: "mine.xml"}
    environment = {**shell, **sim_environment(shell)}
    assert environment["ROS_DOMAIN_ID"] == "77"
    assert environment["ROS_AUTOMATIC_DISCOVERY_RANGE"] == "LOCALHOST"
    assert environment["ROS_LOCALHOST_ONLY"] == localhost_only
    assert not environment["ROS_STATIC_PEERS"]
    assert "UDPv4" not in Path(environment[PROFILE]).read_text()


@pytest.mark.parametrize("command", [["node", "planner"], ["sim-ros", "--world", "forest:1"]])
def test_without_ros_there_is_one_message(command, monkeypatch, capsys):
    monkeypatch.setattr("uav_planner.nodes.graph.find_spec", lambda _: None)
    assert main(command) == 2
    assert capsys.readouterr().err.startswith("uav-planner: the ROS 2 package rclpy is missing")
