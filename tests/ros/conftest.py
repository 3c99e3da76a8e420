import os
import time

import pytest

from uav_planner.nodes.graph import sim_environment
from uav_planner.nodes.isolation import in_private_network

if not in_private_network():
    pytest.exit("The ROS tests must not reach a real vehicle: run them with `make test-ros`.", returncode=4)

os.environ.update(sim_environment(), ROS_PYTHON_CHECK_FIELDS="1")

# A post between the start and the goal, and a wall behind the goal.
WORLD = """
bounds: {min: [-3, -5, 0], max: [12, 5, 4]}
obstacles:
  - cylinder: {center: [4, 0.2, 2], radius: 0.25, height: 4}
  - box: {center: [11, 0, 2], size: [0.2, 10, 4]}
"""


def pytest_addoption(parser):
    parser.addoption("--planner", help="fly with this planner instead of the default")


@pytest.fixture(scope="session")
def course(pytestconfig, tmp_path_factory):
    """The options that put the vehicle in a small world."""
    world = tmp_path_factory.mktemp("world") / "post.yaml"
    world.write_text(WORLD)
    planner = [f"--planner={name}"] if (name := pytestconfig.getoption("planner")) else []
    return [f"--world={world}", "--start=0,0,1.5", *planner]


@pytest.fixture(scope="session")
def ros():
    from uav_planner.nodes.process import ros_context

    with ros_context():
        yield


@pytest.fixture
def run_node(ros):
    """Takes a node to run in this process, and gives a function that spins it until a condition holds."""
    from rclpy.executors import SingleThreadedExecutor

    executor = SingleThreadedExecutor()

    def run_until(condition):
        deadline_s = time.monotonic() + 30
        while not condition():
            assert time.monotonic() < deadline_s
            executor.spin_once(0.1)

    def run_node(node):
        executor.add_node(node)
        return run_until

    yield run_node
    nodes = executor.get_nodes()
    executor.shutdown()
    for node in nodes:
        node.destroy_node()
