"""The mission's node, which comes out of a stall as it would out of a restart: with no task."""

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

from uav_planner.core.config import Config
from uav_planner.core.messages import Request, Task, TaskStatus
from uav_planner.core.stage import Inputs, Stage
from uav_planner.mission.mission import Mission
from uav_planner.nodes.stage_node import StageNode
from uav_planner.runtime.wiring import StageSpec

STALLED = "the mission node stalled, so the task was dropped"


class MissionNode(StageNode):
    """The vehicle brakes when this node falls silent, and nobody expects it to set off again by itself."""

    def __init__(self, spec: StageSpec, stage: Stage, config: Config) -> None:
        super().__init__(spec, stage, config)
        self._config = config
        self._task: Task | None = None

    def step_stage(self, now_ns: int, inputs: Inputs) -> Sequence[object]:
        outputs: list[object] = []
        if self.stalled:
            fresh = Mission(self._config)
            fresh.forced_landing = cast(
                Mission, self.stage
            ).forced_landing  # An operator may have overruled it.
            self.stage = fresh
            inputs = Inputs({kind: each for kind, each in inputs.messages.items() if kind is not Request})
            if self._task and self._task.status is TaskStatus.ACTIVE:
                self.get_logger().warning(STALLED)
                outputs.append(replace(self._task, stamp_ns=now_ns, status=TaskStatus.FAILED, reason=STALLED))
        outputs += super().step_stage(now_ns, inputs)
        self._task = Inputs.of(*outputs).latest(Task)
        return outputs
