"""The space that a person vouches for where the stack takes control."""

from typing import NamedTuple

from uav_planner.core.config import Config

NOMINAL_RADIUS_M = 0.25  # The vehicle that the cylinder's settings are stated for.


class StartCylinder(NamedTuple):
    radius_m: float
    half_height_m: float


def start_cylinder(config: Config) -> StartCylinder:
    growth_m = max(config.vehicle.radius_m - NOMINAL_RADIUS_M, 0.0)
    # A taller body is wholly in view only further ahead: about twice as far as it is taller.
    return StartCylinder(
        config.safety.start_radius_m + 2 * growth_m, config.safety.start_half_height_m + growth_m
    )
