"""The report's plotly figures, thinned so that a long flight makes no larger a page."""

import html
import itertools
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import plotly.graph_objects as go
from numpy.typing import NDArray
from plotly.subplots import make_subplots

from uav_planner.core.arrays import Floats
from uav_planner.core.config import Config, Geofence
from uav_planner.logs.track import Track

if TYPE_CHECKING:
    from uav_planner.logs.report import Scene

MAX_SAMPLES = 3000
MAX_PLANS = 30

_NEAR_M = 3.0
_HEADROOM_M = 0.5
_VIEW_SIZE = (2.8, 1.6, 0.9)  # In plotly's units, what fits in the picture from these eyes.
_EYES = {"Oblique": (-0.3, -1.85, 1.6), "From above": (0, -0.01, 2.4), "From the side": (0, -2.5, 0.1)}
_LINE, _LIMIT, _EVENT = "#2563c9", "#c62828", "#9a6200"
_BY_HEIGHT = [[0, "#7d8b80"], [1, "#c3d6c0"]]
_STYLE = {"template": "plotly_white", "font": {"family": "system-ui, sans-serif", "color": "#1f2933"}}


def to_html(*figures: go.Figure) -> list[str]:
    """A fragment for each figure. The first carries plotly.js."""
    options = {"displaylogo": False, "showSendToCloud": False, "responsive": True}
    return [
        figure.to_html(
            options,
            include_plotlyjs=index == 0,
            full_html=False,
            div_id=f"figure-{index}",
            default_height=figure.layout.height,
        )
        for index, figure in enumerate(figures)
    ]


def flight_figure(
    track: Track,
    scene: "Scene",
    goals_m: Sequence[Floats] | Floats,
    plans: Sequence[tuple[float, Floats]],
    fence: Geofence,
    previews_m: Sequence[Floats] = (),
) -> go.Figure:
    goal_points_m = np.reshape(goals_m, (-1, 3))
    shown_plans = [plans[index][1] for index in _evenly(len(plans), MAX_PLANS)]
    corners_m = np.array(list(itertools.product(*zip(fence.min_m, fence.max_m, strict=True))))
    edges_m = [corners_m[[a, a | bit]] for a in range(8) for bit in (1, 2, 4) if not a & bit]
    figure = go.Figure(
        [
            *_obstacles(scene),
            _lines("Geofence", edges_m, color="#e08a8a", width=2),
            _lines("Plans", shown_plans, color="#19a7ce", width=2),
            *([_lines("Previews", previews_m, color="#1b7f4b", width=5)] if previews_m else []),
            _flown_path(track),
            _markers("Start", track.position_m[:1], color="#1b7f4b", symbol="circle"),
            _markers("Goal", goal_points_m, color=_LIMIT, symbol="diamond"),
        ]
    )

    low_m, high_m = _view_limits_m(
        np.vstack([track.position_m, goal_points_m, *previews_m]), scene, corners_m
    )
    scale_m = np.max((high_m - low_m) / _VIEW_SIZE)  # One for all axes.
    figure.update_scenes(
        {
            f"{axis}axis": {"title": f"{axis}, m", "range": [low, high], "showspikes": False}
            for axis, low, high in zip("xyz", low_m, high_m, strict=True)
        },
        aspectratio=dict(zip("xyz", (high_m - low_m) / scale_m, strict=True)),
    )
    views = {
        name: {
            "scene.camera": {"eye": dict(zip("xyz", eye, strict=True)), "center": {"x": 0, "y": 0, "z": -0.2}}
        }
        for name, eye in _EYES.items()
    }
    tops_m = {"Full height": high_m[2], "Cut above the flight": track.position_m[:, 2].max() + _HEADROOM_M}
    cuts = {
        name: {"scene.zaxis.range": [low_m[2], top_m], "scene.aspectratio.z": (top_m - low_m[2]) / scale_m}
        for name, top_m in tops_m.items()
    }
    cut = 1 if len(scene.dots_m) else 0  # Foliage or a scanned ceiling would hide the flight.
    figure.update_layout(views["Oblique"] | list(cuts.values())[cut])
    return figure.update_layout(
        **_STYLE,
        height=620,
        margin={"l": 0, "r": 0, "t": 70, "b": 0},
        legend={"orientation": "h", "x": 0.5, "xanchor": "center", "y": 0},
        updatemenus=[_buttons(views, 0, x=0, xanchor="left"), _buttons(cuts, cut, x=1, xanchor="right")],
    )


def time_figure(track: Track, events: Sequence[tuple[float, str]], config: Config) -> go.Figure:
    panels = [
        ("Speed", "m/s", track.speed_m_s, config.limits.speed_m_s, "limit"),
        ("Clearance", "m", track.clearance_m, config.vehicle.radius_m, "vehicle's radius"),
        ("Altitude", "m", track.position_m[:, 2], None, ""),
        ("Power", "W", track.power_w(config), None, ""),
    ]
    panels = [panel for panel in panels if np.isfinite(panel[2]).any()]
    figure = make_subplots(len(panels), 1, shared_xaxes=True, vertical_spacing=0.04)
    for row, (name, unit, values, limit, limit_name) in enumerate(panels, start=1):
        kept = _extremes(values)
        figure.add_scatter(
            x=track.time_s[kept].astype(np.float32),
            y=values[kept].astype(np.float32),
            mode="lines",
            line={"color": _LINE, "width": 1.5},
            hovertemplate=f"%{{y:.2f}} {unit} at %{{x:.2f}} s<extra></extra>",
            name=name,
            row=row,
            col=1,
        )
        figure.update_yaxes(title=f"{name}, {unit}", rangemode="tozero", row=row)
        if limit:
            line = {"color": _LIMIT, "width": 1, "dash": "dash"}
            figure.add_hline(limit, row=row, line=line, annotation={"text": limit_name, "font_color": _LIMIT})
    figure.add_scatter(
        x=[time_s for time_s, _ in events],
        y=[0] * len(events),
        hovertext=[html.escape(text, quote=False) for _, text in events],  # Plotly reads tags in text.
        hoverinfo="text",
        mode="markers",
        marker={"color": _EVENT, "symbol": "triangle-up", "size": 9},
        cliponaxis=False,
        name="Events",
        row=1,
        col=1,
    )
    figure.update_xaxes(title="Time, s", row=len(panels))
    margin = {"l": 60, "r": 10, "t": 24, "b": 40}
    return figure.update_layout(**_STYLE, height=160 * len(panels), margin=margin, showlegend=False)


def _view_limits_m(flight_m: Floats, scene: "Scene", fence_corners_m: Floats) -> tuple[Floats, Floats]:
    """A box round the flight, the obstacles in or near the fence, and the part of the fence near those."""
    low_m, high_m = fence_corners_m[0] - _NEAR_M, fence_corners_m[-1] + _NEAR_M
    seen_m = np.vstack([flight_m, np.vstack([scene.vertices_m, scene.dots_m]).clip(low_m, high_m)])
    fence_m = fence_corners_m.clip(seen_m.min(axis=0) - _NEAR_M, seen_m.max(axis=0) + _NEAR_M)
    seen_m = np.vstack([seen_m, fence_m])
    return seen_m.min(axis=0) - 0.1, seen_m.max(axis=0) + 0.1


def _buttons(layouts: Mapping[str, object], active: int, **place: object) -> dict[str, object]:
    buttons = [{"label": name, "method": "relayout", "args": [layout]} for name, layout in layouts.items()]
    return {"type": "buttons", "direction": "right", "buttons": buttons, "active": active, "y": 1.08, **place}


def _obstacles(scene: "Scene") -> list[Any]:
    heights_m = np.concatenate([scene.vertices_m[:, 2], scene.dots_m[:, 2], [0]])
    colours = {"colorscale": _BY_HEIGHT, "cmin": 0, "cmax": heights_m.max()}
    name = "Obstacles at 0 s" if scene.moving else "Obstacles"
    mesh = go.Mesh3d(
        **_columns("xyz", scene.vertices_m),
        **_columns("ijk", scene.triangles, np.uint32),
        **colours,
        intensity=scene.vertices_m[:, 2].astype(np.float32),
        showscale=False,
        flatshading=True,
        lighting={"ambient": 0.65, "diffuse": 0.55, "specular": 0, "facenormalsepsilon": 0},
        opacity=0.6,
        hoverinfo="skip",
        name=name,
        legendgroup=name,
        showlegend=True,
    )
    dots = go.Scatter3d(
        **_columns("xyz", scene.dots_m),
        mode="markers",
        marker={"size": 1.2, "color": scene.dots_m[:, 2].astype(np.float32), **colours},
        hoverinfo="skip",
        name=name,
        legendgroup=name,
        showlegend=not len(scene.triangles),
    )
    return [trace for trace in (mesh, dots) if len(trace.x)]


def _flown_path(track: Track) -> go.Scatter3d:
    kept = _evenly(len(track.time_s), MAX_SAMPLES)
    speed_m_s = track.speed_m_s[kept].astype(np.float32)
    bar = {"title": {"text": "Speed, m/s"}, "thickness": 12, "len": 0.6}
    return go.Scatter3d(
        **_columns("xyz", track.position_m[kept]),
        customdata=np.column_stack([track.time_s[kept].astype(np.float32), speed_m_s]),
        hovertemplate="%{customdata[0]:.1f} s, %{customdata[1]:.2f} m/s<br>%{x:.2f}, %{y:.2f}, %{z:.2f}",
        mode="lines",
        line={
            "width": 8,
            "color": speed_m_s,
            "colorscale": [[0, "#2a1a8a"], [0.5, "#c2268f"], [1, "#ff7a00"]],
            "cmin": 0,
            "cmax": max(float(speed_m_s.max()), 0.5),
            "colorbar": bar,
        },
        name="Flown",
        showlegend=False,
    )


def _lines(name: str, paths_m: Sequence[Floats], **line: object) -> go.Scatter3d:
    """One trace for many paths: a row of NaN lifts the pen."""
    gap = np.full((1, 3), np.nan)
    points_m = np.vstack([np.empty((0, 3)), *(part for path_m in paths_m for part in (path_m, gap))])
    return go.Scatter3d(**_columns("xyz", points_m), mode="lines", line=line, hoverinfo="skip", name=name)


def _markers(name: str, points_m: Floats, **marker: object) -> go.Scatter3d:
    return go.Scatter3d(**_columns("xyz", points_m), mode="markers", marker={"size": 6, **marker}, name=name)


def _columns(names: str, rows: NDArray[Any], dtype: type = np.float32) -> dict[str, NDArray[Any]]:
    return dict(zip(names, rows.T.astype(dtype), strict=True))


def _evenly(count: int, most: int) -> NDArray[np.int64]:
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.int64)


def _extremes(values: Floats) -> NDArray[np.int64]:
    """Indices of the least and greatest value in each short stretch, so that thinning hides no near miss."""
    stretches = np.array_split(np.arange(len(values)), min(len(values), MAX_SAMPLES // 2))
    picks = [(part[values[part].argmin()], part[values[part].argmax()]) for part in stretches]
    return np.union1d(picks, [0, len(values) - 1])
