"""What the launch files share. It needs none of our libraries: `ros2 launch` may use another Python."""

import atexit
import json
import shutil
import subprocess
import tempfile
import time
from collections.abc import Mapping
from typing import Any

from launch import LaunchDescription
from launch.actions import (
    DeclareLaunchArgument,
    ExecuteProcess,
    LogInfo,
    OpaqueFunction,
    Shutdown,
    TimerAction,
)
from launch.conditions import IfCondition
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node

from uav_planner.core.paths import CONFIG_DIR

# Each is the command-line option of the same name. Empty leaves the configuration's value.
_COMMON_OPTIONS = {
    "config": "YAML files laid over the defaults in turn, separated by ';'",
    "models": "a folder written by `uav-planner train`",
    "planner": "subpath, non-segmented or greedy",
    "max_speed": "the speed limit, m/s",
    "console_host": "the address that the console listens on; any but loopback needs its token",
    "console_port": "the console's port",
    "record": "a folder in which to record the run, as a new rosbag2",
}
_OPTIONAL_NODES = {
    "console": "serve the operator's web page: true or false",
    "overlay": "publish the depth image with the stroke and path on it: true or false",
}
_REPEATABLE = ("config", "goal", "sketch", "fault")
_SWITCHES = ("takeoff", *_OPTIONAL_NODES)
_FINAL_STATUSES = (0, 2)  # A node that was asked to end, and one that has refused its settings.
_LONGEST_DELAY_S = 60.0


def describe_graph(mode: str, options: Mapping[str, tuple[str, str]]) -> LaunchDescription:
    """The graph for `mode`, flight or sim. `options` adds launch arguments: a default and a description."""
    options = {
        **{name: ("", meaning) for name, meaning in _COMMON_OPTIONS.items()},
        **{name: ("false", meaning) for name, meaning in _OPTIONAL_NODES.items()},
        **options,
    }
    return LaunchDescription(
        [
            *(
                DeclareLaunchArgument(name, default_value=default, description=meaning)
                for name, (default, meaning) in options.items()
            ),
            DeclareLaunchArgument("rviz", default_value="false", description="open RViz: true or false"),
            LogInfo(msg="Checking the settings and models. The first run also compiles, for a minute or so."),
            OpaqueFunction(function=_start, args=[mode, list(options)]),
        ]
    )


def _start(context: Any, mode: str, names: list[str]) -> list[Any]:
    with_rviz = IfCondition(LaunchConfiguration("rviz")).evaluate(context)
    folder = tempfile.mkdtemp(prefix="uav_planner_")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    command = ["uav-planner", "node", f"prepare-{mode}", f"--into={folder}", *_options(context, names)]
    prepared = subprocess.run(command, capture_output=True, text=True)
    if prepared.returncode:
        raise RuntimeError(prepared.stderr.strip())
    graph = json.loads(prepared.stdout.splitlines()[-1])

    # A node that dies takes no other with it: the filter and the bridge must stay to stop the vehicle.
    actions = [_process(name, graph) for name in graph["commands"]]
    if with_rviz:
        layout = ["-d", str(CONFIG_DIR / "uav_planner.rviz"), "-f", graph["odom_frame"]]
        rviz = Node(
            package="rviz2", executable="rviz2", arguments=layout, additional_env=graph["environment"]
        )
        actions.insert(0, rviz)  # First, so that nothing has started if it is not installed.
    return actions


def _process(name: str, graph: dict[str, Any], waited_s: float = 0.0) -> Any:
    """A node, started again if it dies. The wait doubles while it keeps dying young."""
    due_s = time.monotonic() + waited_s

    def on_exit(event: Any, context: Any) -> list[Any]:
        if name == "simulator":
            return [Shutdown(reason="the simulation ended")]
        if context.is_shutdown or event.returncode in _FINAL_STATUSES:
            return []
        died_young = time.monotonic() - due_s < _LONGEST_DELAY_S
        wait_s = max(graph["restart_delay_s"], min(2 * waited_s, _LONGEST_DELAY_S) if died_young else 0.0)
        return [
            LogInfo(msg=f"Starting {name} again in {wait_s:.1f} s."),
            TimerAction(period=wait_s, actions=[_process(name, graph, wait_s)]),
        ]

    command, environment = graph["commands"][name], graph["environment"]
    return ExecuteProcess(
        name=name, cmd=command, additional_env=environment, output="screen", on_exit=on_exit
    )


def _options(context: Any, names: list[str]) -> list[str]:
    options = []
    for name in names:
        flag, text = "--" + name.replace("_", "-"), LaunchConfiguration(name).perform(context)
        if name in _SWITCHES:
            options += [flag] if IfCondition(LaunchConfiguration(name)).evaluate(context) else []
        else:
            values = text.split(";") if name in _REPEATABLE else [text]
            options += [f"{flag}={value.strip()}" for value in values if value.strip()]
    return options
