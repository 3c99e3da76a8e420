"""The node that serves the operator's web page."""

import time

from uav_planner.console.board import SHOWN
from uav_planner.console.server import PUBLISHED, Console
from uav_planner.core.config import Config
from uav_planner.core.messages import Candidates, Sketch
from uav_planner.nodes.ports import Inlet, Outlet
from uav_planner.nodes.process import SteadyNode
from uav_planner.nodes.topics import RELIABLE_HISTORY, topic_for

READ_PERIOD_S = 0.04
PARTING_S = 0.3  # For DDS to deliver the last cancellation, and to resend it once.


class ConsoleNode(SteadyNode):
    def __init__(self, config: Config) -> None:
        super().__init__("console")
        outlets = {kind: Outlet(self, topic_for(kind, config)) for kind in PUBLISHED}
        self.console = Console(config, lambda message: outlets[type(message)].publish(message))
        # Most rounds only let the plan stand, so the newest alone would miss those with paths.
        self._inlets = [
            Inlet(self, topic_for(kind, config), RELIABLE_HISTORY if kind is Candidates else 1)
            for kind in SHOWN
        ]
        self._sketches = Inlet(self, topic_for(Sketch, config), RELIABLE_HISTORY, self.console.hear)
        self.every(READ_PERIOD_S, self._read)
        print(self.console.access.directions, flush=True)  # Not logged: /rosout would broadcast the token.

    def destroy_node(self) -> None:
        self.console.close()
        time.sleep(PARTING_S)
        super().destroy_node()

    def _read(self) -> None:
        for inlet in self._inlets:
            for message in inlet.take():
                self.console.hear(message)
