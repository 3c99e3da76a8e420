"""Random vehicles, maps, states and hostile plans, for the safety filter."""

import math

import numpy as np
from filter_rig import FREE, OCCUPIED, UNKNOWN, Flight, Space, moving, plan_through
from map_rig import CONFIG

HALF_M = np.array([4.0, 4.0, 1.6])


def random_config(rng, centre_m):
    fence_m = centre_m + HALF_M * rng.uniform(0.5, 1.3, (2, 3)) * [[-1], [1]]
    return CONFIG.overlaid(
        {
            "vehicle": {"radius_m": rng.uniform(0.1, 0.45)},
            "limits": {"speed_m_s": rng.uniform(1, 6), "braking_m_s2": rng.uniform(2.5, 8)},
            "safety": {"margin_m": rng.uniform(0.02, 0.15), "margin_per_speed_s": rng.uniform(0.005, 0.05)},
            "geofence": {"min_m": fence_m[0].tolist(), "max_m": fence_m[1].tolist()},
        }
    )


def random_space(rng, centre_m):
    """Poles, cables, slabs and blocks, seen or unseen, and speckle."""
    space = Space(centre_m - HALF_M, centre_m + HALF_M, rng.choice([0.08, 0.1, 0.2]))
    for _ in range(rng.integers(2, 14)):
        corner_m = centre_m + HALF_M * rng.uniform(-1.2, 1, 3)
        size_m = rng.choice([space.voxel_m, 0.5, 3.0], 3, p=[0.45, 0.25, 0.3])
        space.fill(corner_m, corner_m + size_m, rng.choice([OCCUPIED, 1, UNKNOWN]))
    space.cells[0, 0, 0] = OCCUPIED
    space.cells[rng.random(space.cells.shape) < rng.choice([0, 1e-4, 5e-4])] = UNKNOWN
    return space


def random_start(rng, centre_m, config):
    """Anywhere: it may be in the margin, in a wall or beyond the fence, and too fast to stop."""
    velocity_m_s = rng.choice([0, 0.1, 0.4]) * config.limits.speed_m_s * rng.normal(0, [1, 1, 0.2])
    acceleration_m_s2 = rng.choice([0, 1]) * rng.uniform(-1.5, 1.5, 3)
    yaw_rad = math.atan2(velocity_m_s[1], velocity_m_s[0]) + rng.normal(0, 0.3)
    return moving(centre_m + HALF_M * rng.uniform(-0.6, 0.6, 3), velocity_m_s, acceleration_m_s2, yaw_rad)


def random_plan(rng, flight):
    """Most begin where the camera looks, since the filter will not set off along any other."""
    here_m, yaw_rad, space = flight.here.position_m, flight.here.yaw_rad + rng.normal(0, 0.1), flight.space
    ahead = np.array([math.cos(yaw_rad), math.sin(yaw_rad), rng.normal(0, 0.3)])
    steps = np.arange(24)[:, None]
    match rng.integers(8):
        case 0 | 1:  # Through whatever is ahead, and on through the fence, the floor or the ceiling.
            return plan_through(here_m + steps * ahead)
        case 2:  # At something solid.
            solid_m = (rng.choice(np.argwhere(space.cells < FREE)) + space.origin_voxel + 0.5) * space.voxel_m
            return plan_through([here_m, here_m + 0.5 * ahead, solid_m, 2 * solid_m - here_m])
        case 3:  # A scribble.
            return plan_through(here_m + np.cumsum(0.3 * ahead + rng.normal(0, 0.15, (24, 3)), axis=0))
        case 4 | 5:  # Off to one side, perhaps beyond a wall.
            return plan_through(here_m + rng.normal(0, [1, 1, 0.5]) + steps * ahead)
        case 6:  # Senseless speeds and headings.
            return plan_through(here_m + steps * ahead, rng.normal(2, 4, 24), rng.normal(0, 100, 24))
    return plan_through(here_m + rng.choice([0, 1e-12, 1e9, 1e200]) * steps * ahead)


def random_flight(rng):
    centre_m = rng.choice([0, 5000]) * rng.uniform(-1, 1, 3)
    config = random_config(rng, centre_m)
    return Flight(config, random_space(rng, centre_m), random_start(rng, centre_m, config))


def with_surprise(rng, flight):
    """The flight's map, with a new block near where the vehicle is about to be."""
    here = flight.here
    corner_m = here.position_m + rng.uniform(0.3, 1.2) * here.velocity_m_s + rng.normal(-0.1, 0.4, 3)
    return flight.space.copy().fill(corner_m, corner_m + 0.25)
