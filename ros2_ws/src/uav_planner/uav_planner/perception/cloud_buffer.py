"""The stage that keeps the map."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from uav_planner.core.config import Config
from uav_planner.core.messages import Cloud, DepthFrame, Phase, VehicleState
from uav_planner.core.stage import Inputs
from uav_planner.core.units import to_ns
from uav_planner.perception.false_patches import PROOF_NS, FalsePatches
from uav_planner.perception.rolling_map import CLOUD_PERIOD_S, RollingMap
from uav_planner.perception.sky import with_sky

BLIND_SHARE = 0.02  # A frame with fewer usable cells does not make the map fresh.
BRAKING_TIME_NS = to_ns(5.0)
GRASS_HEIGHT_M = 0.6  # Above where the vehicle last stood.
GRASS_RANGE_M, GRASS_SHARE = 0.4, 0.05  # So much of a frame, so near, is grass at the lens.


class CloudBuffer:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._map: RollingMap | None = None
        self._frame_ns = self._seen_ns = self._at_lens_ns = self._cloud_ns = self._start_ns = 0
        self._patches = FalsePatches(config.map.voxel_m, config.camera.trusted_range_m)
        self._stood_at_m = -math.inf  # The height.

    def step(self, now_ns: int, inputs: Inputs) -> Sequence[object]:
        state, frame = inputs.latest(VehicleState), inputs.latest(DepthFrame)
        if state is None or not state.pose_valid:
            return ()
        if self._map is None or self._map.epoch != state.epoch:
            self._map, self._seen_ns = RollingMap(self._config, state.epoch), 0
            self._stood_at_m = -math.inf
        if state.phase is Phase.DISARMED:
            self._stood_at_m = float(state.position_m[2])
        self._map.follow(state.position_m)
        self._map.sweep(state.position_m)
        self._clear_start(self._map, state)

        outputs: list[object] = []
        if frame is not None and frame.epoch == state.epoch and frame.stamp_ns > self._frame_ns:
            self._frame_ns = frame.stamp_ns
            if not self._is_in_grass(frame, state):
                self._add(self._map, frame)
            outputs.append(self._map.snapshot(self._seen_ns))
        if periods := (now_ns - self._cloud_ns) // to_ns(CLOUD_PERIOD_S):
            self._cloud_ns += periods * to_ns(CLOUD_PERIOD_S)
            outputs.append(Cloud(now_ns, state.epoch, self._map.age_cloud(periods)))
        return outputs

    def _is_in_grass(self, frame: DepthFrame, state: VehicleState) -> bool:
        """Stereo matches blades at the lens to one another, so such a frame is false at any depth."""
        low = frame.camera_position_m[2] < self._stood_at_m + GRASS_HEIGHT_M
        if state.phase is Phase.FLYING or not (low or state.phase is Phase.LANDING):
            return False
        return _count_within(frame, GRASS_RANGE_M) > GRASS_SHARE * frame.depth_m.size

    def _add(self, grid: RollingMap, frame: DepthFrame) -> None:
        camera, with_sky_m = self._config.camera, None
        # What is stuck to the lens moves with it, so it never proves itself by staying in one voxel.
        is_at_lens = _count_within(frame, camera.lens_range_m) > 0
        self._at_lens_ns = (self._at_lens_ns or frame.stamp_ns) if is_at_lens else 0
        if np.isnan(frame.depth_m).any():
            with_sky_m = with_sky(frame, camera.trusted_range_m)
            unproven = self._patches.unproven(frame)
            frame = replace(frame, depth_m=frame.depth_m.copy())
            frame.depth_m.put(unproven, np.nan)
            if with_sky_m is not None:
                with_sky_m.put(unproven, np.nan)
        grid.add(frame, with_sky_m)
        has_lasted = frame.stamp_ns - self._at_lens_ns >= PROOF_NS
        if is_at_lens and (has_lasted or _count_within(frame, camera.lens_range_m)):
            # Stale at once. As voxels, an obstacle at the lens could never be seen through.
            self._seen_ns = 0
        elif np.count_nonzero(frame.depth_m > 0) >= BLIND_SHARE * frame.depth_m.size:
            self._seen_ns = frame.stamp_ns

    def _clear_start(self, grid: RollingMap, state: VehicleState) -> None:
        """The camera cannot see round the place where the stack takes control, so that is assumed clear."""
        # Only once the vehicle hovers there is the whole cylinder inside the grid.
        if state.phase is not Phase.FLYING or state.start_ns in (0, self._start_ns):
            return
        safety = self._config.safety
        if math.dist(state.position_m, state.start_position_m) > safety.start_radius_m:
            # Either it is still braking towards there, or this stage has restarted and that start is past.
            if state.reference_ns - state.start_ns > BRAKING_TIME_NS:
                self._start_ns = state.start_ns
            return
        self._start_ns = state.start_ns
        radius_m, half_height_m = self._config.start_cylinder_m
        below_m = state.start_climb_m or half_height_m
        grid.assume_cylinder_free(state.start_position_m, radius_m, below_m, half_height_m)


def _count_within(frame: DepthFrame, range_m: float) -> int:
    """The cells that show a surface so near."""
    return int(np.count_nonzero((np.abs(frame.depth_m) <= range_m) & (frame.depth_m != 0)))
