"""How long a sketch stays on show, and on offer to fly."""

from uav_planner.core.messages import Sketch, Task, TaskStatus


def standing(sketch: Sketch | None, task: Task | None, epoch: int) -> Sketch | None:
    """`sketch`, unless its flight has ended, another task has begun since, or its frame is lost."""
    if sketch is None or sketch.epoch != epoch:
        return None
    if task is None:
        return sketch
    if task.request_id == sketch.stroke_id:
        return sketch if task.status is TaskStatus.ACTIVE else None
    return sketch if task.task_id < sketch.stamp_ns else None  # A task's id is the time at which it began.
