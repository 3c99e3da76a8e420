import numpy as np
import pytest

from uav_planner.core.messages import Sketch, Task, TaskStatus
from uav_planner.nodes.preview import standing

SKETCH = Sketch(100, 1, 7, 90, np.ones((2, 2)), np.ones((1, 2, 3)), np.ones(1), np.ones((2, 3)), "")


@pytest.mark.parametrize(
    ("began_ns", "request_id", "status", "epoch", "stands"),
    [
        (50, 3, TaskStatus.ARRIVED, 1, True),
        (50, 3, TaskStatus.ACTIVE, 1, True),
        (50, 3, TaskStatus.ARRIVED, 2, False),
        (150, 7, TaskStatus.ACTIVE, 1, True),
        (150, 7, TaskStatus.CANCELLED, 1, False),
        (150, 8, TaskStatus.ACTIVE, 1, False),
    ],
)
def test_a_sketch_stands_until_it_is_flown_or_overtaken(began_ns, request_id, status, epoch, stands):
    task = Task(200, 1, began_ns, request_id, status, np.zeros(3), 0.0, "")
    assert standing(SKETCH, task, epoch) is (SKETCH if stands else None)
