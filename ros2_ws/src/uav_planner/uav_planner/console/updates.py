"""The update that a page gets many times a second: the status, and whatever else it has not yet seen."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from uav_planner.console import packing, reasons
from uav_planner.console.board import SHOWN, Board
from uav_planner.console.client import Client
from uav_planner.console.commands import MAX_POINTS
from uav_planner.console.desk import Desk, Flight
from uav_planner.console.packing import Json
from uav_planner.core.config import Config
from uav_planner.core.frames import yaw_of
from uav_planner.core.messages import Cloud, DepthFrame, Plan, Task, TaskStatus, VehicleState

SILENCE_S = 1.0
CLOUD_SILENCE_S = 2.0


class Updates:
    def __init__(self, config: Config, board: Board, desk: Desk, flight: Flight | None) -> None:
        self._config, self._board, self._desk, self._flight = config, board, desk, flight

    def settings(self) -> Json:
        """What a page is told once."""
        config = self._config
        return {
            "fence_m": (config.geofence.min_m, config.geofence.max_m),
            "radius_m": config.vehicle.radius_m,
            "takeoff_height_m": config.px4.takeoff_height_m,
            "start_radius_m": config.safety.start_radius_m,
            "battery_reserve": config.px4.battery_reserve,
            "trusted_range_m": config.camera.trusted_range_m,
            "stand_off_m": config.console.stand_off_m,
            "link_timeout_s": config.console.link_timeout_s,
            "max_points": MAX_POINTS,
        }

    def next_for(self, client: Client, now_ms: int) -> Json:
        update = {"kind": "update", "tick_ms": now_ms, "status": self._status(client)}
        for part, (message, pack) in self._parts().items():
            if client.shown.get(part) is not message:
                client.shown[part] = message
                update[part] = message and pack(message)
        client.note_update(now_ms)
        return update

    def _parts(self) -> dict[str, tuple[Any, Callable[[Any], Json]]]:
        board, task = self._board, self._board.newest(Task, SILENCE_S)

        def if_flown(message: Any) -> Any:
            active = message and task and task.status is TaskStatus.ACTIVE
            return message if active and message.task_id == task.task_id else None

        return {
            "depth": (board.newest(DepthFrame), partial(packing.pack_depth, camera=self._config.camera)),
            "cloud": (board.newest(Cloud), packing.pack_cloud),
            "candidates": (if_flown(board.last_round), packing.pack_round),
            "plan": (if_flown(board.newest(Plan)), packing.pack_path),
            "sketched": (if_flown(task), packing.pack_path),
        }

    def _status(self, client: Client) -> Json:
        board, desk, flight = self._board, self._desk, self._flight
        shown = [kind for kind in reasons.SOURCES if kind in SHOWN]
        newest: dict[type, Any] = {kind: board.newest(kind, SILENCE_S) for kind in shown}
        state, task = newest[VehicleState], newest[Task]
        if task and (why := desk.why_dropped(task)):
            newest[Task] = task = replace(task, reason=why)
        depth_is_live = board.newest(DepthFrame, self._config.safety.depth_timeout_s) is not None
        return {
            "control": "yours" if desk.holder is client else "other" if desk.holder else "free",
            "control_asked": desk.heir is not None and client in (desk.holder, desk.heir),
            "round_trip_ms": client.round_trip_ms,
            "depth_is_live": depth_is_live,
            "map_is_live": depth_is_live and board.newest(Cloud, CLOUD_SILENCE_S) is not None,
            "vehicle": state and _vehicle(state),
            "task": task and _task(task),
            "readings": {
                name: {"level": reading.level.value, "text": reading.text}
                for name, reading in reasons.readings(newest).items()
            },
            "flight": flight and {"number": flight.number, "ending": flight.ending},
        }


def _vehicle(state: VehicleState) -> Json:
    pose = {
        "position_m": state.position_m.round(3).tolist(),
        "yaw_rad": yaw_of(state.orientation_wxyz),
        "speed_m_s": math.hypot(*state.velocity_m_s),
    }
    known = state.pose_valid and np.isfinite([*state.position_m, pose["yaw_rad"], pose["speed_m_s"]]).all()
    return {
        "phase": reasons.worded(state.phase),
        "epoch": state.epoch,
        "battery": state.battery_remaining if math.isfinite(state.battery_remaining) else None,
        "pose": pose if known else None,
    }


def _task(task: Task) -> Json:
    return {
        "status": reasons.worded(task.status),
        "has_reason": bool(task.reason),
        "goal_m": task.goal_m.tolist(),
        "remaining_m": task.remaining_m,
    }
