"""The processes of the graph: their names, their commands and their environment."""

import os
import sys
from collections.abc import Iterable, Mapping
from importlib.util import find_spec
from pathlib import Path

import yaml

from uav_planner.core.config import Config
from uav_planner.core.errors import InputError
from uav_planner.core.paths import CONFIG_DIR
from uav_planner.runtime.wiring import STAGES

# The nodes that are not stages. Each is imported only by its own process.
OTHER_NODES = {
    "operator": "uav_planner.nodes.operator_node:OperatorNode",
    "views": "uav_planner.nodes.views_node:ViewsNode",
    "console": "uav_planner.nodes.console_node:ConsoleNode",
    "overlay": "uav_planner.nodes.overlay_node:OverlayNode",
    "recorder": "uav_planner.nodes.recorder_node:RecorderNode",
}
OPTIONAL_NODES = ("console", "overlay")
BRIDGE, RECORDER = "px4_bridge", "recorder"
NODE_NAMES = tuple(name for name in (*STAGES, *OTHER_NODES) if name not in (*OPTIONAL_NODES, RECORDER))
CONFIG_FILE = "config.yaml"
SIM_DOMAIN_ID = 77  # PX4 and ROS default to 0.

# Raising a priority takes privileges, so the rest give way to those that stop the vehicle.
_URGENT = (BRIDGE, "safety_filter", "mission", "operator")
_ONLOOKERS = ("views", "overlay", RECORDER)
# The recorder reads from the bridge and from PX4's agent, so it could hold up either.
_WITHOUT_SHARED_MEMORY = (BRIDGE, "mission", "operator", RECORDER)
_RESTART_MARGIN_S = 1.0

_PROFILE = "FASTRTPS_DEFAULT_PROFILES_FILE"
_FAST_DDS = "rmw_fastrtps_cpp"
_RANGE = "ROS_AUTOMATIC_DISCOVERY_RANGE"


def require_ros() -> None:
    for package in ("rclpy", "tf2_msgs", "px4_msgs", "uav_planner_msgs"):
        if find_spec(package) is None:
            raise InputError(
                f"the ROS 2 package {package} is missing: source ROS 2 and a workspace that holds px4_msgs "
                "and uav_planner_msgs (see docs/ros.md), or use `make sim-ros`"
            )


def niceness(name: str) -> int:
    return 0 if name in _URGENT else 6 if name in _ONLOOKERS else 2


def restart_delay_s(config: Config) -> float:
    """Long enough for the mission to have dropped its task, so that a node's return moves nothing."""
    safety = config.safety
    noticed_s = max(safety.pose_timeout_s, safety.depth_timeout_s, safety.plan_timeout_s)
    return noticed_s + config.mission.sensor_gap_s + _RESTART_MARGIN_S


def prepare_graph(
    config: Config, folder: Path, optional: Iterable[str] = (), record_dir: Path | None = None
) -> dict[str, list[str]]:
    """Check that every stage can start, save `config` for all to read, and give each node's command."""
    from uav_planner.logs.recording import prepare_folder
    from uav_planner.nodes.topics import check_topic_names

    check_topic_names(config)
    for spec in STAGES.values():
        spec.build(config)  # Refuses a bad model, and compiles each kernel once rather than in every node.
    config_file = folder / CONFIG_FILE
    config_file.write_text(yaml.safe_dump(config.model_dump(mode="json"), sort_keys=False))
    commands = {name: node_command(name, "--config", str(config_file)) for name in (*NODE_NAMES, *optional)}
    if record_dir:
        prepare_folder(record_dir := record_dir.expanduser().absolute())
        commands[RECORDER] = node_command(RECORDER, "--config", str(config_file), f"--record={record_dir}")
    return commands


def node_command(name: str, *options: str) -> list[str]:
    """`uav-planner node NAME`, from the installation that is running now."""
    return [sys.executable, str(Path(sys.argv[0]).absolute()), "node", name, *options]


def flight_environment(environ: Mapping[str, str] = os.environ) -> dict[str, str]:
    """The user's own DDS profile wins, and ours does not undo their choice to stay on this computer."""
    profile = CONFIG_DIR / ("fastdds_local.xml" if _is_local(environ) else "fastdds.xml")
    return {_PROFILE: environ.get(_PROFILE) or str(profile)}


def node_environment(name: str, environ: Mapping[str, str] = os.environ) -> dict[str, str]:
    """`flight_environment`, with UDP alone for some nodes, unless the user has set up DDS themselves."""
    environment = flight_environment(environ)
    profile = Path(environment[_PROFILE])
    # By content: colcon installs a second copy, which the user is told to give to the camera's driver.
    ours = profile.is_file() and profile.read_bytes() in map(Path.read_bytes, CONFIG_DIR.glob("fastdds*.xml"))
    fast_dds = (environ.get("RMW_IMPLEMENTATION") or _FAST_DDS) == _FAST_DDS
    if name not in _WITHOUT_SHARED_MEMORY or not (ours and fast_dds):
        return environment
    if not _is_local(environ):
        return {_PROFILE: str(CONFIG_DIR / "fastdds_udp.xml")}
    if environ.get("ROS_STATIC_PEERS") or environ.get("ROS_DISCOVERY_SERVER"):
        return environment
    local_profile = str(CONFIG_DIR / "fastdds_udp_local.xml")
    return {_PROFILE: local_profile, _RANGE: "SYSTEM_DEFAULT", "ROS_LOCALHOST_ONLY": ""}


def _is_local(environ: Mapping[str, str]) -> bool:
    return environ.get("ROS_LOCALHOST_ONLY") == "1" or environ.get(_RANGE) == "LOCALHOST"


def sim_environment(environ: Mapping[str, str] = os.environ) -> dict[str, str]:
    """Another domain, on this computer alone, whatever the shell has been set up for."""
    return {
        "ROS_DOMAIN_ID": str(SIM_DOMAIN_ID),
        "RMW_IMPLEMENTATION": _FAST_DDS,
        _PROFILE: str(CONFIG_DIR / "fastdds_local.xml"),
        _RANGE: "LOCALHOST",
        "ROS_STATIC_PEERS": "",
        "ROS_DISCOVERY_SERVER": "",
        # Humble knows only this one; later releases warn of it.
        "ROS_LOCALHOST_ONLY": "1" if environ.get("ROS_DISTRO", "humble") == "humble" else "",
    }
