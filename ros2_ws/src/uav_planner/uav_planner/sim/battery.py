"""A four-cell battery, drained by the power model."""

import numpy as np

from uav_planner.core.arrays import Floats
from uav_planner.core.config import Config
from uav_planner.core.energy import power_w
from uav_planner.core.px4_messages import BatteryStatus
from uav_planner.px4.protocol import BatteryWarning
from uav_planner.sim.autopilot_parameters import Parameters

EMPTY_V, FULL_V = 4 * 3.6, 4 * 4.05


class Battery:
    def __init__(self, config: Config, parameters: Parameters) -> None:
        self.remaining = 1.0
        self._levels = (parameters.BAT_LOW_THR, parameters.BAT_CRIT_THR, parameters.BAT_EMERGEN_THR)
        self._model = config.energy
        self._mass_kg = config.sim.mass_kg
        self._power_w = 0.0

    @property
    def warning(self) -> BatteryWarning:
        return BatteryWarning(sum(self.remaining < level for level in self._levels))

    def drain(self, velocity_m_s: Floats, wind_m_s: Floats, load_factor: float, duration_s: float) -> None:
        """Vectors are ENU. `load_factor` is thrust over weight."""
        airspeed_m_s = np.linalg.norm(velocity_m_s - wind_m_s)
        speed, climb, load = np.array([airspeed_m_s, velocity_m_s[2], load_factor])
        self._power_w = float(power_w(self._model, self._mass_kg, speed, climb, load))
        used = self._power_w * duration_s / (3600 * self._model.battery_wh)
        self.remaining = max(self.remaining - used, 0.0)

    def status(self, timestamp: int) -> BatteryStatus:
        voltage_v = EMPTY_V + self.remaining * (FULL_V - EMPTY_V)
        return BatteryStatus(
            timestamp, voltage_v, self._power_w / voltage_v, self.remaining, self.warning.value
        )
