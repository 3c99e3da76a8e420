"""Flies the safety filter with a perfect bridge, and judges what it publishes.

The judge shares no code with the filter. It integrates with SciPy's polynomials, and measures to the voxels'
cubes one by one.
"""

import dataclasses
import math
from functools import cached_property

import numpy as np
from map_rig import NOW_NS, task, vehicle
from scipy.interpolate import PPoly
from scipy.spatial import KDTree

from uav_planner.core.messages import Limit, LocalMap, Plan
from uav_planner.core.stage import Inputs
from uav_planner.core.trajectory import Reference
from uav_planner.safety.safety_filter import SafetyFilter

TICK_NS = 20_000_000
FREE, UNKNOWN, OCCUPIED = 128, 127, 0  # The bytes on each side of each boundary.
FAR_AWAY_M = np.full(3, -1e4)
BULGE_M = 2e-4  # The filter checks every 10 ms, and between two checks a path can bulge by a·t²/8.


class Space:
    """A map that is free until boxes are filled."""

    def __init__(self, low_m, high_m, voxel_m=0.1):
        self.voxel_m, self.origin_voxel = voxel_m, np.round(np.divide(low_m, voxel_m)).astype(int)
        self.cells = np.full(np.round(np.divide(high_m, voxel_m)).astype(int) - self.origin_voxel, FREE, "u1")

    def fill(self, low_m, high_m, byte=OCCUPIED):
        corners = np.round(np.divide([low_m, high_m], self.voxel_m)) - self.origin_voxel
        self.cells[tuple(map(slice, *corners.clip(0, self.cells.shape).astype(int)))] = byte
        return self

    def copy(self):
        low_m = self.origin_voxel * self.voxel_m
        space = Space(low_m, low_m + np.multiply(self.cells.shape, self.voxel_m), self.voxel_m)
        space.cells[:] = self.cells
        return space

    def message(self, stamp_ns=NOW_NS):
        return LocalMap(stamp_ns, 1, self.voxel_m, self.origin_voxel, self.cells)

    @cached_property
    def _centres(self):
        """Of all that is not free, with a shell round the map. Nothing is filled after the first use."""
        blocked = np.argwhere(np.pad(self.cells < FREE, 1, constant_values=True)) - 1
        return KDTree((blocked + self.origin_voxel + 0.5) * self.voxel_m, 64, False, balanced_tree=False)

    def gap_m(self, points_m, up_to_m):
        """The least distance from any of the points to any cube."""
        points_m, centres = np.atleast_2d(points_m), self._centres
        reach_m = up_to_m + self.voxel_m * math.sqrt(3) / 2
        pairs = centres.sparse_distance_matrix(KDTree(points_m), reach_m, output_type="ndarray")
        offsets_m = np.abs(centres.data[pairs["i"]] - points_m[pairs["j"]]) - self.voxel_m / 2
        return np.linalg.norm(offsets_m.clip(0), axis=1).min(initial=up_to_m)


class Motion:
    """What a trajectory's first knot and its accelerations amount to. Its other knots are not used."""

    def __init__(self, time_s, position_m, velocity_m_s, accelerations_m_s2):
        jerks = np.diff(accelerations_m_s2, axis=0) / np.diff(time_s)[:, None]
        self.acceleration = PPoly(np.array([jerks, accelerations_m_s2[:-1]]), time_s)
        self.velocity = self.acceleration.antiderivative()
        self.velocity.c[-1] += velocity_m_s
        self.position = self.velocity.antiderivative()
        self.position.c[-1] += position_m
        self.times_s = np.linspace(0, time_s[-1], math.ceil(time_s[-1] / 0.007))

    @classmethod
    def of(cls, knots):
        return cls(knots.time_s, knots.position_m[0], knots.velocity_m_s[0], knots.acceleration_m_s2)


def plan_through(points_m, speed_m_s=50.0, heading_rad=None):
    """It faces along each leg unless told otherwise, and claims ample clearance."""
    path_m = np.array(points_m, float)
    if heading_rad is None:
        x, y, _ = np.diff(path_m, axis=0).T
        heading_rad = np.arctan2(np.append(y, y[-1]), np.append(x, x[-1]))
    each = np.ones(len(path_m))
    return Plan(NOW_NS, 1, 7, 1, 0, np.zeros(1), path_m, 9 * each, speed_m_s * each, heading_rad * each)


def moving(position_m, velocity_m_s=(0, 0, 0), acceleration_m_s2=(0, 0, 0), yaw_rad=0.0, yaw_rate_rad_s=0.0):
    return Reference(*np.array([position_m, velocity_m_s, acceleration_m_s2], float), yaw_rad, yaw_rate_rad_s)


def state_at(reference, now_ns=NOW_NS, **changes):
    """On its reference, and far from where the stack took control."""
    position_m, velocity_m_s, acceleration_m_s2, yaw_rad, _ = reference
    state = vehicle(position_m, velocity_m_s, yaw_rad, now_ns, reference_acceleration_m_s2=acceleration_m_s2)
    return dataclasses.replace(state, **{"start_position_m": FAR_AWAY_M} | changes)


class Flight:
    """Each tick asserts the invariant. Until the first trajectory, the reference stays as it was given."""

    def __init__(self, config, space, start):
        self.config, self.space, self.here, self.now_ns = config, space, start, NOW_NS
        self.stage = SafetyFilter(config)
        self.references, self.trajectories, self.limits = [], [], []
        self._motion = self._vouched = None

    @property
    def positions_m(self):
        return np.array([reference.position_m for reference in self.references])

    @property
    def velocities_m_s(self):
        return np.array([reference.velocity_m_s for reference in self.references])

    @property
    def yaws_rad(self):
        return np.array([reference.yaw_rad for reference in self.references])

    def fly(self, plan, ticks):
        for _ in range(ticks):
            self.tick(plan)
        return self

    def tick(self, plan, **state_changes):
        """Returns the new trajectory, if there is one. A plan of None is a silent planner."""
        now_ns = self.now_ns
        messages = [state_at(self.here, now_ns, **state_changes), self.space.message(now_ns)]
        messages += [task(now_ns=now_ns), plan and dataclasses.replace(plan, stamp_ns=now_ns)]
        *made, status = self.stage.step(now_ns, Inputs.of(*messages))
        self.references.append(self.here)
        self.limits.append(status.limit)
        for trajectory in made:
            self._motion = Motion.of(trajectory)
            self._judge(trajectory, status.limit)
            self.trajectories.append(trajectory)
        self.now_ns += TICK_NS
        if self.trajectories:
            self.here = self._reference()
        return made[0] if made else None

    def _reference(self):
        last, motion = self.trajectories[-1], self._motion
        t = (self.now_ns - last.stamp_ns) / 1e9
        yaw_rad = np.interp(t, last.time_s, last.yaw_rad)
        if t >= last.time_s[-1]:
            return moving(last.position_m[-1], yaw_rad=yaw_rad)
        return moving(motion.position(t), motion.velocity(t), motion.acceleration(t), yaw_rad)

    def _judge(self, trajectory, limit):
        assert (trajectory.stamp_ns, trajectory.epoch) == (self.now_ns, 1)
        assert_is_a_stop_from(self.here, trajectory, self._motion)
        assert same(trajectory.yaw_rad[0], self.here.yaw_rad), "The heading jumps"
        _assert_within_limits(trajectory, self.config.limits)
        points_m = self._motion.position(self._motion.times_s)
        if not np.ptp(points_m, axis=0).any():
            return
        # Harder braking is vouched for by the map and margin of the stop that it cuts short.
        if limit is not Limit.NO_SOLUTION:
            self._vouched = self.space, self.here
        _assert_keeps_clear(points_m, *self._vouched, self.config)


def same(values, expected):
    return np.abs(np.subtract(values, expected)).max() < 1e-7


def assert_is_a_stop_from(start, knots, motion):
    times_s = knots.time_s
    assert times_s[0] == 0 and (np.diff(times_s) > 0).all()
    first = knots.position_m[0], knots.velocity_m_s[0], knots.acceleration_m_s2[0]
    assert same(first, start[:3]), "It does not start at the reference"
    assert same(knots.position_m, motion.position(times_s)), "Its positions do not follow"
    assert same(knots.velocity_m_s, motion.velocity(times_s)), "Its velocities do not follow"
    assert not knots.velocity_m_s[-1].any() and not knots.acceleration_m_s2[-1].any(), "It ends moving"


def _assert_within_limits(trajectory, limits):
    x, y, z = trajectory.acceleration_m_s2[1:].T / limits.braking_m_s2
    assert np.hypot(x, y).max() <= 1.45 and np.abs(z).max() <= 1.02, "It asks too much of the vehicle"
    yaw_rates_deg_s = np.degrees(np.diff(trajectory.yaw_rad)) / np.diff(trajectory.time_s)
    assert np.abs(yaw_rates_deg_s).max() <= limits.yaw_rate_deg_s + 1e-6, "It turns too fast"


def _assert_keeps_clear(points_m, space, start, config):
    margin_m = config.safety.margin_m + config.safety.margin_per_speed_s * math.hypot(*start.velocity_m_s)
    owed_m = space.gap_m(start.position_m, config.vehicle.radius_m + margin_m)
    assert owed_m > 0, "It moves from inside a voxel that is not free"
    assert space.gap_m(points_m, owed_m) >= owed_m - BULGE_M, "It comes too near"
    low_m = np.minimum(np.add(config.geofence.min_m, margin_m), start.position_m) - BULGE_M
    high_m = np.maximum(np.subtract(config.geofence.max_m, margin_m), start.position_m) + BULGE_M
    assert ((low_m <= points_m) & (points_m <= high_m)).all(), "It comes too near the fence"
