"""The configuration's shape and limits. Defaults and meanings are in config/default.yaml."""

import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, model_validator

from uav_planner.core.documents import (
    NonNegative,
    Number,
    Positive,
    Section,
    Share,
    Vector,
    read_mapping,
    validate,
)
from uav_planner.core.paths import CONFIG_DIR, MODELS_DIR

_NOMINAL_RADIUS_M = 0.25  # The vehicle that the start cylinder's settings are stated for.

_AnyCase = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)
_ViewAngle = Annotated[Number, Field(ge=20, le=150)]
_MapSide = Annotated[int, Field(ge=24, le=400)]
_ImageSide = Annotated[int, Field(ge=32, le=4096)]


class VehicleConfig(Section):
    radius_m: Annotated[Number, Field(ge=0.05, le=0.6)]
    mass_kg: Positive
    drag_per_s: NonNegative


class LimitsConfig(Section):
    speed_m_s: Annotated[Number, Field(gt=0, le=12)]
    acceleration_m_s2: Annotated[Number, Field(ge=0.2, le=8)]
    braking_m_s2: Annotated[Number, Field(ge=0.5, le=8)]
    vertical_speed_m_s: Positive
    climb_angle_deg: Annotated[Number, Field(gt=0, le=45)]
    yaw_rate_deg_s: Annotated[Number, Field(gt=0, le=200)]

    @property
    def climb_slope(self) -> float:
        return math.tan(math.radians(self.climb_angle_deg))


class Geofence(Section):
    min_m: Vector
    max_m: Vector

    @model_validator(mode="after")
    def _has_volume(self) -> "Geofence":
        if any(low >= high for low, high in zip(self.min_m, self.max_m, strict=True)):
            raise ValueError("the minimum must be below the maximum on every axis")
        return self

    def contains(self, point_m: Iterable[float]) -> bool:
        return all(low <= x <= high for low, x, high in zip(self.min_m, point_m, self.max_m, strict=True))


class CameraConfig(Section):
    mount_position_m: Vector
    mount_rpy_deg: Vector
    field_of_view_deg: tuple[_ViewAngle, _ViewAngle]
    noise_per_m: NonNegative
    min_range_m: Positive
    trusted_range_m: Annotated[Number, Field(ge=2, le=40)]
    airframe_mask: str

    @property
    def lens_range_m(self) -> float:
        """A pooled depth up to this was -inf, which is put at the least range. It has room for rounding."""
        return 1.001 * self.min_range_m


class MapConfig(Section):
    voxel_m: Annotated[Number, Field(ge=0.08, le=0.2)]
    size_voxels: tuple[_MapSide, _MapSide, _MapSide]
    cloud_window_s: Annotated[Number, Field(gt=0, le=60)]


class PlannerConfig(Section):
    name: Annotated[Literal["subpath", "non-segmented", "greedy"], _AnyCase]
    models: str
    refinement_steps: Annotated[int, Field(ge=0, le=200)]
    greedy_look_ahead_m: Annotated[Number, Field(ge=0.5, le=8)]

    @property
    def models_dir(self) -> Path:
        return Path(self.models).expanduser() if self.models else MODELS_DIR


class RewardWeights(Section):
    goal: NonNegative
    collision: NonNegative
    progress: NonNegative
    remaining: NonNegative
    energy: NonNegative
    uncertainty: NonNegative
    smoothness: NonNegative
    clearance: NonNegative


class SelectorConfig(Section):
    policy: Annotated[Literal["q", "shortest", "random"], _AnyCase]
    reward: RewardWeights


class SketchConfig(Section):
    length_m: Annotated[Number, Field(ge=2, le=6)]
    adapter: Annotated[str, Field(min_length=1)]
    fidelity_per_m: NonNegative


class SafetyConfig(Section):
    margin_m: Annotated[Number, Field(ge=0.02, le=0.3)]
    margin_per_speed_s: Annotated[Number, Field(gt=0, le=0.2)]
    pose_timeout_s: Positive
    depth_timeout_s: Positive
    plan_timeout_s: Positive
    start_radius_m: Positive
    start_half_height_m: Positive
    no_ceiling_below_m: Number | None


class MissionConfig(Section):
    arrival_radius_m: Annotated[Number, Field(ge=0.1)]
    sensor_gap_s: Positive
    blocked_timeout_s: Positive
    progress_timeout_s: Positive


class TrackingConfig(Section):
    lead_s: Annotated[Number, Field(ge=0, le=0.3)]
    acceleration_scale: Annotated[Number, Field(ge=0, le=1.5)]
    position_gain_per_s2: Annotated[Number, Field(ge=0, le=10)]
    velocity_gain_per_s: Annotated[Number, Field(ge=0, le=4)]
    max_correction_m_s2: Annotated[Number, Field(ge=0, le=5)]


class Px4Config(Section):
    namespace: Annotated[str, Field(pattern=r"^(/?[A-Za-z_][A-Za-z0-9_]*)*$")]
    takeoff_height_m: Positive
    takeoff_speed_m_s: Annotated[Number, Field(ge=0.3, le=1.5)]
    landing_speed_m_s: Annotated[Number, Field(ge=0.3, le=0.6)]
    battery_reserve: Share
    takeoff_battery: Share
    min_pose_rate_hz: Annotated[Number, Field(ge=7, le=200)]
    origin: Annotated[Literal["takeoff", "px4"], _AnyCase]
    tracking: TrackingConfig


class EnergyConfig(Section):
    blade_power_w: Positive
    induced_power_w: Positive
    tip_speed_m_s: Positive
    hover_inflow_m_s: Positive
    drag_area_m2: NonNegative
    air_density_kg_m3: Positive
    compute_idle_w: NonNegative
    compute_max_w: NonNegative
    compute_utilisation: Share
    battery_wh: Positive


class RosConfig(Section):
    depth_topic: str
    camera_info_topic: str
    odom_frame: str
    body_frame: str
    camera_frame: str


class ConsoleConfig(Section):
    """It has no token: the configuration is written into recordings."""

    host: Annotated[str, Field(min_length=1)]
    port: Annotated[int, Field(ge=0, le=65535)]
    names: tuple[Annotated[str, _AnyCase], ...]
    link_timeout_s: Annotated[Number, Field(ge=0.3, le=10)]
    stand_off_m: Annotated[Number, Field(ge=0.5, le=5)]
    practice_dir: Annotated[str, Field(min_length=1)]


class SimCameraConfig(Section):
    width: _ImageSide
    height: _ImageSide
    rate_hz: Annotated[Number, Field(ge=1, le=100)]
    horizontal_fov_deg: _ViewAngle
    latency_s: Annotated[Number, Field(ge=0, le=2)]
    noise_per_m: NonNegative
    hole_share: Share
    min_range_m: Positive
    max_range_m: Annotated[Number, Field(gt=0, le=100)]
    mount_error_rpy_deg: Vector
    stamp_error_s: Annotated[Number, Field(ge=-1, le=1)]
    propeller_radius_m: Annotated[Number, Field(ge=0, le=0.3)]
    propeller_height_m: Annotated[Number, Field(ge=-0.3, le=0.3)]
    legs: bool
    grass_height_m: Annotated[Number, Field(ge=0, le=1)]
    nan_for: Annotated[Literal["nothing", "sky", "far"], _AnyCase]
    false_patches_per_s: Annotated[Number, Field(ge=0, le=300)]


class SimConfig(Section):
    radius_m: Positive
    mass_kg: Positive
    drag_per_s: NonNegative
    motor_lag_s: Positive
    position_noise_m: NonNegative
    velocity_noise_m_s: NonNegative
    attitude_noise_deg: NonNegative
    drift_share: Share
    link_latency_s: Annotated[Number, Field(ge=0, le=2)]
    gps: bool
    px4_parameters: Annotated[str, Field(min_length=1)]
    camera: SimCameraConfig


class Config(Section):
    seed: Annotated[int, Field(ge=0, lt=2**63)]
    vehicle: VehicleConfig
    limits: LimitsConfig
    geofence: Geofence
    camera: CameraConfig
    map: MapConfig
    planner: PlannerConfig
    selector: SelectorConfig
    sketch: SketchConfig
    safety: SafetyConfig
    mission: MissionConfig
    px4: Px4Config
    energy: EnergyConfig
    ros: RosConfig
    console: ConsoleConfig
    sim: SimConfig

    @property
    def start_cylinder_m(self) -> tuple[float, float]:
        """The radius and half height of the space that is taken to be clear where the stack takes control."""
        growth_m = max(self.vehicle.radius_m - _NOMINAL_RADIUS_M, 0.0)
        # A taller body is wholly in view only further ahead: about twice as far as it is taller.
        return self.safety.start_radius_m + 2 * growth_m, self.safety.start_half_height_m + growth_m

    def overlaid(self, changes: Mapping[str, Any], source: str | Path = "options") -> "Config":
        """A copy with `changes`, a nested mapping, laid over it. Errors name `source`."""
        return validate(Config, _merged(self.model_dump(), changes), source)


def load_config(files: Sequence[Path] = ()) -> Config:
    """The defaults, with each file laid over them in turn."""
    defaults = CONFIG_DIR / "default.yaml"
    config = validate(Config, read_mapping(defaults), defaults)
    for file in files:
        config = config.overlaid(read_mapping(file), file)
    return config


def _merged(base: dict[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in changes.items():
        # A section whose every line is commented out reads as None.
        if isinstance(base.get(key), dict) and isinstance(value, Mapping | None):
            merged[key] = _merged(base[key], value or {})
        else:
            merged[key] = value
    return merged
