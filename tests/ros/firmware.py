"""Publishes given bytes on PX4's topics, even where they are longer than the installed px4_msgs allows.

It reads a JSON list of [topic, message name, bytes in hexadecimal] from its argument.
"""

import json
import os
import sys
import time
from pathlib import Path

import px4_msgs.msg
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from uav_planner.nodes.process import SteadyNode, ros_context, spin

os.environ["RMW_FASTRTPS_USE_QOS_FROM_XML"] = "1"
os.environ["FASTRTPS_DEFAULT_PROFILES_FILE"] = str(Path(__file__).with_suffix(".xml"))
QOS = QoSProfile(
    depth=1, reliability=ReliabilityPolicy.BEST_EFFORT, durability=DurabilityPolicy.TRANSIENT_LOCAL
)

with ros_context():
    node = SteadyNode("firmware")
    writers = [
        (node.create_publisher(getattr(px4_msgs.msg, name), topic, QOS), bytes.fromhex(cdr))
        for topic, name, cdr in json.loads(sys.argv[1])
    ]

    def publish():
        stamp = (time.time_ns() // 1000).to_bytes(8, "little")
        for writer, cdr in writers:
            writer.publish(cdr[:4] + stamp + cdr[12:])

    node.every(0.04, publish)
    spin(node)
