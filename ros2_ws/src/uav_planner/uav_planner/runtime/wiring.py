"""Which stage reads and writes what. The in-process runner, the ROS nodes and the launch files read this."""

from dataclasses import dataclass
from importlib import import_module

from uav_planner.core import px4_messages as px4
from uav_planner.core.config import Config
from uav_planner.core.messages import (
    Candidates,
    Cloud,
    DepthFrame,
    DepthImage,
    DepthStatus,
    FilterStatus,
    Heartbeat,
    Intrinsics,
    LandingSpot,
    LinkStatus,
    LocalMap,
    Plan,
    Readiness,
    Request,
    Sketch,
    SketchAdapter,
    Stroke,
    Task,
    Trajectory,
    VehicleState,
)
from uav_planner.core.stage import Stage


@dataclass(frozen=True)
class StageSpec:
    """A stage steps when its trigger arrives, or else `period_s` after its last step."""

    name: str
    factory: str  # "module:callable", imported only by the process that runs the stage.
    trigger: type | None
    period_s: float
    latest: tuple[type, ...]
    queued: tuple[type, ...]
    outputs: tuple[type, ...]
    compute_s: float  # What the in-process runner charges for a step: an allowance for a small computer.

    def build(self, config: Config) -> Stage:
        module, name = self.factory.split(":")
        return getattr(import_module(module), name)(config)


STAGES = {
    spec.name: spec
    for spec in (
        StageSpec(
            name="depth_ingest",
            factory="uav_planner.perception.depth_ingest:DepthIngest",
            trigger=DepthImage,
            period_s=0.2,
            latest=(DepthImage, Intrinsics),
            queued=(VehicleState,),
            outputs=(DepthFrame, DepthStatus),
            compute_s=0.003,
        ),
        StageSpec(
            name="cloud_buffer",
            factory="uav_planner.perception.cloud_buffer:CloudBuffer",
            trigger=DepthFrame,
            period_s=0.2,
            latest=(DepthFrame, VehicleState),
            queued=(),
            outputs=(LocalMap, Cloud),
            compute_s=0.008,
        ),
        StageSpec(
            name="sketcher",
            factory="uav_planner.planning.sketch.sketcher:Sketcher",
            trigger=Stroke,
            period_s=0.1,
            latest=(LocalMap, VehicleState, SketchAdapter),
            queued=(Stroke, DepthFrame),
            outputs=(Sketch,),
            compute_s=0.015,
        ),
        StageSpec(
            name="mission",
            factory="uav_planner.mission.mission:Mission",
            trigger=Request,
            period_s=0.1,
            latest=(VehicleState, FilterStatus, Candidates, Plan, DepthStatus, LandingSpot),
            queued=(Request, Sketch),
            outputs=(Task, Request),
            compute_s=0.001,
        ),
        StageSpec(
            name="planner",
            factory="uav_planner.planning.planner:Planner",
            trigger=None,
            period_s=0.06,
            latest=(LocalMap, Task, VehicleState, Plan, FilterStatus),
            queued=(),
            outputs=(Candidates, Heartbeat, LandingSpot),
            compute_s=0.015,
        ),
        StageSpec(
            name="selector",
            factory="uav_planner.planning.selector:Selector",
            trigger=Candidates,
            period_s=0.5,
            latest=(Task, VehicleState),
            queued=(Candidates,),
            outputs=(Plan, Heartbeat),
            compute_s=0.002,
        ),
        StageSpec(
            name="safety_filter",
            factory="uav_planner.safety.safety_filter:SafetyFilter",
            trigger=None,
            period_s=0.02,
            latest=(LocalMap, Plan, Task, VehicleState),
            queued=(),
            outputs=(Trajectory, FilterStatus),
            compute_s=0.002,
        ),
        StageSpec(
            name="preflight",
            factory="uav_planner.mission.preflight:Preflight",
            trigger=None,
            period_s=0.2,
            latest=(DepthStatus, Cloud, Task, Candidates, Plan, FilterStatus, VehicleState),
            queued=(DepthFrame, Heartbeat),
            outputs=(Readiness,),
            compute_s=0.002,
        ),
        StageSpec(
            name="px4_bridge",
            factory="uav_planner.px4.bridge:Px4Bridge",
            trigger=None,
            # Just off 50 Hz: it slides past PX4's periods, so some pose is always read as it arrives,
            # and that one sets the clock offset.
            period_s=0.0199,
            latest=(Trajectory, Readiness, LinkStatus),
            queued=(
                Request,
                px4.VehicleOdometry,
                px4.VehicleLocalPosition,
                px4.VehicleStatus,
                px4.VehicleControlMode,
                px4.VehicleLandDetected,
                px4.BatteryStatus,
                px4.VehicleCommandAck,
            ),
            outputs=(VehicleState, px4.OffboardControlMode, px4.TrajectorySetpoint, px4.VehicleCommand),
            compute_s=0.001,
        ),
    )
}
