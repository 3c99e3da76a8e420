"""The whole stack and a simulated vehicle, in real time in this process, commanded by the console."""

import time
from collections import deque
from collections.abc import Callable

from uav_planner.console.server import PUBLISHED
from uav_planner.core.messages import SketchAdapter
from uav_planner.core.stage import Inputs
from uav_planner.core.units import to_ns
from uav_planner.runtime.runner import Runner
from uav_planner.runtime.wiring import STAGES, StageSpec
from uav_planner.sim.flight import build_stages
from uav_planner.sim.scenario import Scenario
from uav_planner.sim.simulator import SIMULATOR, Simulator

MAX_LAG_S = 0.1  # On a busy computer the flight slows down, and never races to catch up.

_COMMANDS = StageSpec(
    name="console",
    factory="uav_planner.console.simulation:Simulation",
    trigger=None,
    period_s=0.005,
    latest=(),
    queued=(),
    outputs=PUBLISHED,
    compute_s=0.0,
)


class Simulation:
    """`publish` and `restart` may be called from another thread than `run`."""

    def __init__(self, scenario: Scenario) -> None:
        self.number = 0
        self.ending = ""
        self._scenario = scenario
        self._commands: deque[object] = deque()
        self._adapter: SketchAdapter | None = None
        self._restart_asked = False
        self._hear: Callable[[object], None] = lambda _: None
        self._begin()

    def publish(self, message: object) -> None:
        if isinstance(message, SketchAdapter):
            self._adapter = message
        if not self.ending:
            self._commands.append(message)

    def restart(self) -> None:
        self._restart_asked = True

    def step(self, now_ns: int, inputs: Inputs) -> list[object]:
        """The stage through which commands enter the runner."""
        return [self._commands.popleft() for _ in range(len(self._commands))]

    def run(self, hear: Callable[[object], None], until: Callable[[], bool]) -> None:
        self._hear = hear
        due_s = time.monotonic()
        while not until():
            if self._restart_asked:
                self._begin()
            if not self.ending:
                self._runner.run_until(self._runner.now_ns + to_ns(SIMULATOR.period_s))
                if self.simulator.finished:
                    self.ending = "{outcome}: {reason}".format_map(self.simulator.result().summary)
            due_s = max(due_s + SIMULATOR.period_s, time.monotonic() - MAX_LAG_S)
            time.sleep(max(due_s - time.monotonic(), 0))

    def _begin(self) -> None:
        self.simulator = Simulator(self._scenario)
        stack = [(STAGES[name], stage) for name, stage in build_stages(self._scenario.config).items()]
        self._runner = Runner(
            [(SIMULATOR, self.simulator), (_COMMANDS, self), *stack],
            on_message=lambda _, message: self._hear(message),
        )
        self._commands.clear()  # They were meant for the last flight.
        if self._adapter:
            self._commands.append(self._adapter)
        self.number, self.ending, self._restart_asked = self.number + 1, "", False
