"""Runs one node of the stack in this process."""

from pkgutil import resolve_name
from typing import Any

from uav_planner.core.config import Config
from uav_planner.nodes.bridge_node import BridgeNode
from uav_planner.nodes.graph import BRIDGE, OTHER_NODES
from uav_planner.nodes.mission_node import MissionNode
from uav_planner.nodes.process import ros_context, spin
from uav_planner.nodes.stage_node import StageNode
from uav_planner.nodes.topics import check_topic_names
from uav_planner.runtime.wiring import STAGES

_STAGE_NODES: dict[str, type[StageNode]] = {BRIDGE: BridgeNode, "mission": MissionNode}


def run_node(name: str, config: Config, *arguments: Any) -> None:
    check_topic_names(config)
    # Built first, so that a node which can be discovered is ready to step.
    stage = STAGES[name].build(config) if name in STAGES else None
    with ros_context():
        if stage:
            spin(_STAGE_NODES.get(name, StageNode)(STAGES[name], stage, config))
        else:
            spin(resolve_name(OTHER_NODES[name])(config, *arguments))
