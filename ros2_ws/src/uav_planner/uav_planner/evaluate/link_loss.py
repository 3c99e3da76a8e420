"""How far the vehicle goes once its link is cut: `python -m uav_planner.evaluate.link_loss [CONFIG...]`."""

import sys
from pathlib import Path

import numpy as np

from uav_planner.core.config import Config, load_config
from uav_planner.core.errors import InputError
from uav_planner.core.messages import Phase, Trajectory, VehicleState
from uav_planner.core.stage import Inputs
from uav_planner.core.trajectory import Reference
from uav_planner.core.units import to_ns
from uav_planner.evaluate.table import Row
from uav_planner.px4.bridge import Px4Bridge
from uav_planner.px4.manoeuvres import integrate
from uav_planner.runtime.runner import START_NS
from uav_planner.sim.simulator import WALL_OFFSET_NS
from uav_planner.sim.vehicle import TICK_S, SimulatedVehicle

SPEEDS_M_S = (1.0, 3.0, 5.0)
HEIGHT_M = 3.0
RUN_UP_S = 4.0  # With the time to settle in it, twice this is over before the first cut.
AFTERMATH_S = 10.0


def link_loss_row(config: Config, cuts: int, jobs: int) -> Row:
    """The worst of `cuts` at each speed, spread over the 0.1 s between PX4's checks. One core is enough."""
    found = {}
    for choice in dict.fromkeys((config.sim.px4_parameters, "px4-defaults")):
        chosen = config.overlaid({"sim": {"px4_parameters": choice}})
        found[choice] = [
            max(cut_link(chosen, speed_m_s, 2 * RUN_UP_S + 0.1 * index / cuts) for index in range(cuts))
            for speed_m_s in SPEEDS_M_S
        ]
    result = "; ".join(
        f"{choice}: {', '.join(f'{travel_m:.1f}' for travel_m, _ in ends)} m, "
        f"then it {'lands' if all(landed for _, landed in ends) else 'stays in the air'}"
        for choice, ends in found.items()
    )
    speeds = ", ".join(f"{speed_m_s:g}" for speed_m_s in SPEEDS_M_S)
    return Row(f"Travel after a lost link at {speeds} m/s, worst of {cuts}", result, found)


def cut_link(config: Config, speed_m_s: float, cut_s: float) -> tuple[float, bool]:
    """Cruise level along +x, and cut both ways. The furthest that it gets from there, and if it lands."""
    config = config.overlaid({"px4": {"origin": "px4"}})
    vehicle = SimulatedVehicle(config, np.array([0.0, 0.0, HEIGHT_M]), 0.0, airborne=True)
    bridge, cut_tick = Px4Bridge(config), round(cut_s / TICK_S)
    heard: list[object] = []
    sent: list[object] = []
    course: list[Trajectory] = []
    ahead_m = []
    for tick in range(cut_tick + round(AFTERMATH_S / TICK_S)):
        now_ns = START_NS + tick * to_ns(TICK_S)
        heard += vehicle.step(now_ns, Inputs.of(*sent), WALL_OFFSET_NS)
        sent = []
        if tick >= cut_tick:
            ahead_m.append(float(vehicle.position_m[0]))
        elif tick % 2:
            state, *sent = bridge.step(now_ns, Inputs.of(*heard, *course))
            heard = []
            if not course and isinstance(state, VehicleState) and state.phase is Phase.FLYING:
                course = [_straight(state, speed_m_s, cut_s)]
    return max(ahead_m) - ahead_m[0], vehicle.on_ground


def _straight(state: VehicleState, speed_m_s: float, cruise_s: float) -> Trajectory:
    """Up to speed in `RUN_UP_S`, and after the cruise down to rest in as long."""
    half_s, peak_m_s2 = RUN_UP_S / 2, 2 * speed_m_s / RUN_UP_S
    along = np.array([1.0, 0.0, 0.0])
    accelerations = [share * peak_m_s2 * along for share in (0, 1, 0, 0, -1, 0)]
    start = Reference.at_rest(state.reference_position_m, state.reference_yaw_rad)
    spans_s = [half_s, half_s, cruise_s, half_s, half_s]
    return integrate(state.reference_ns, state.epoch, start, spans_s, accelerations)


if __name__ == "__main__":
    try:
        print(": ".join(link_loss_row(load_config([Path(name) for name in sys.argv[1:]]), 5, 1)[:2]))
    except InputError as error:
        sys.exit(str(error))
