"""Runs one node of the stack in this process."""

from pkgutil import resolve_name

from uav_planner.core.config import Config
from uav_planner.nodes.graph import OTHER_NODES
from uav_planner.nodes.process import ros_context, spin
from uav_planner.nodes.stage_node import StageNode
from uav_planner.nodes.topics import check_topic_names
from uav_planner.runtime.wiring import STAGES


def run_node(name: str, config: Config) -> None:
    check_topic_names(config)
    # Built first, so that a node which can be discovered is ready to step.
    stage = STAGES[name].build(config) if name in STAGES else None
    with ros_context():
        spin(StageNode(STAGES[name], stage, config) if stage else resolve_name(OTHER_NODES[name])(config))
