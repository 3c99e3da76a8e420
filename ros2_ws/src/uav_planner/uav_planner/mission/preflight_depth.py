"""What the depth frames must show before the vehicle is armed. Each check gives a problem, or ""."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from uav_planner.core.camera import Mount, cell_points_m
from uav_planner.core.config import Config
from uav_planner.core.messages import DepthFrame

NARROWER_DEG, WIDER_DEG = 3.0, 15.0  # A view that is narrower than supposed is the dangerous one.
LEAST_SHARE = 0.02  # Of a frame: less shows nothing.

_UNITS_ADVICE = "make the driver send 32FC1 in metres, or 16UC1 in millimetres"
_TOO_NEAR_SHARE = 0.7  # Of the camera's least range.
_GROUND_SLOPE = 0.2  # Rays that dip this much meet the ground soon.
_BAND_SHARE = 0.15  # Of the picture's height: the top band shows propellers, and the bottom one grass.
_GRASS_RANGE_M = 0.3
_AIRFRAME_CELLS = 10
_SOLID_CELLS, _SOLID_RELIEF = 13, 0.1  # A square of 8 degrees that is this smooth is no blade of grass.


class DepthChecks:
    def __init__(self, config: Config) -> None:
        self._config, self._camera, self._mount = config, config.camera, Mount(config.camera)

    def problem(self, frames: Sequence[DepthFrame]) -> str:
        """`frames` are the last second's, all of one size, from a vehicle that stands on the ground."""
        newest = frames[-1]
        return (
            self._wrong_view(newest)
            or self._blind(frames)
            or self._wrong_units(newest)
            or self._solid_in_the_way(newest)
            or self._unmasked_airframe(frames)
        )

    def _wrong_view(self, frame: DepthFrame) -> str:
        found_deg = np.degrees(2 * np.arctan(np.array(frame.depth_m.shape[::-1]) / 2 / frame.pinhole_px[:2]))
        wider_deg = found_deg - self._camera.field_of_view_deg
        if -NARROWER_DEG <= wider_deg.min() <= WIDER_DEG:
            return ""
        return (
            "CameraInfo gives a field of view of [{:.0f}, {:.0f}], and camera.field_of_view_deg is "
            "[{:g}, {:g}]: correct that setting, or the camera's resolution mode"
        ).format(*found_deg, *self._camera.field_of_view_deg)

    def _blind(self, frames: Sequence[DepthFrame]) -> str:
        def shows_something(frame: DepthFrame) -> bool:
            depth_m = np.abs(frame.depth_m)
            return bool(((depth_m > 0) & ~self._at_lens(depth_m)).mean() >= LEAST_SHARE)

        if any(map(shows_something, reversed(frames))):
            return ""
        return "the camera shows no depth: uncover and clean the lens, and face something lit and textured"

    def _wrong_units(self, frame: DepthFrame) -> str:
        depth_m = np.abs(frame.depth_m)
        if ((depth_m > 0) & (depth_m < _TOO_NEAR_SHARE * self._camera.min_range_m)).mean() > LEAST_SHARE:
            return f"depths are under camera.min_range_m, so their unit is wrong: {_UNITS_ADVICE}"
        _, fy, _, cy = frame.pinhole_px
        dips = -(
            frame.odom_from_optical[2, 1] * (np.arange(len(depth_m)) - cy) / fy
            + frame.odom_from_optical[2, 2]
        )
        ground_m, range_m = depth_m[dips > _GROUND_SLOPE], self._camera.trusted_range_m
        near, far = (
            np.count_nonzero((ground_m > 0) & (ground_m <= range_m)),
            np.count_nonzero(ground_m > range_m),
        )
        if near < LEAST_SHARE * far:
            return (
                f"the ground in front is over {range_m:g} m away, so the unit of depth is wrong: "
                f"{_UNITS_ADVICE}. If the vehicle stands at the edge of a drop, move it back"
            )
        return ""

    def _solid_in_the_way(self, frame: DepthFrame) -> str:
        """The climb is blind. Only what is straight ahead can be seen beforehand."""
        reach_m = self._config.vehicle.radius_m + self._config.safety.margin_m
        cells, offsets_m = self._offsets_m(frame)
        in_column = (np.hypot(*offsets_m[:, :2].T) < reach_m) & (offsets_m[:, 2] > 0)
        if np.count_nonzero(in_column) < _SOLID_CELLS:
            return ""
        # Capped, or else the filters' answer would depend on where a NaN is.
        depth_m = np.where(frame.depth_m > self._camera.lens_range_m, frame.depth_m.clip(max=1e3), 0)
        least_m = ndimage.minimum_filter(depth_m, _SOLID_CELLS)
        smooth = ndimage.maximum_filter(depth_m, _SOLID_CELLS) < (1 + _SOLID_RELIEF) * least_m
        solid = in_column & smooth.take(cells)
        if not solid.any():
            return ""
        away_m = np.hypot(*offsets_m[solid, :2].T).min()
        if away_m < self._config.vehicle.radius_m:
            advice = "move the vehicle away from it, or if it is the airframe, run `uav-planner mask`"
        else:
            advice = "move the vehicle away from it"
        return f"something solid is {away_m:.2f} m from the vehicle's centre, in the take-off's way: {advice}"

    def _unmasked_airframe(self, frames: Sequence[DepthFrame]) -> str:
        """Propellers hang into the top of the picture. So may grass, but then it also stands in front."""
        rows, columns = frames[-1].depth_m.shape
        band, third = max(int(_BAND_SHARE * rows), 1), len(frames) // 3
        in_front_m = np.abs([frame.depth_m[-band:, columns // 4 : -columns // 4] for frame in frames])
        if ((in_front_m > 0) & (in_front_m < _GRASS_RANGE_M)).mean() > LEAST_SHARE:
            return ""
        top_m = np.abs([frame.depth_m[:band] for frame in frames])
        near = (top_m > 0) & (top_m < self._config.vehicle.radius_m)
        # A false patch in the sky is gone by the end.
        if np.count_nonzero(near[:third].any(axis=0) & near[-third:].any(axis=0)) < _AIRFRAME_CELLS:
            return ""
        return (
            "something at the lens hangs into the top of the picture: clear it away, "
            "or if it is a propeller, run `uav-planner mask` and set camera.airframe_mask"
        )

    def _at_lens(self, depth_m: np.ndarray) -> np.ndarray:
        return np.isclose(depth_m, self._camera.min_range_m, rtol=1e-3)

    def _offsets_m(self, frame: DepthFrame) -> tuple[np.ndarray, np.ndarray]:
        """The cells with a surface within a metre, and where each is from the body's centre, in odom."""
        cells = np.flatnonzero((frame.depth_m > 0) & (frame.depth_m < 1))
        lens_m = frame.odom_from_optical @ self._mount.body_from_optical.T @ self._mount.position_body_m
        return cells, cell_points_m(frame, cells) - frame.camera_position_m + lens_m
