"""report.html: one page about a flight, which opens with no network."""

import html
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from string import Template

from uav_planner.core.arrays import Floats, Floats2, Ints2
from uav_planner.core.config import Config
from uav_planner.logs.track import Track

_HEADLINE = (
    ("flight_time_s", "Flight time", "{:.1f} s"),
    ("path_length_m", "Path length", "{:.1f} m"),
    ("max_speed_m_s", "Top speed", "{:.2f} m/s"),
    ("min_clearance_m", "Least clearance", "{:.2f} m"),
    ("energy_j", "Energy", "{:,.0f} J"),
)
_TONES = {"arrived": "good", "collided": "bad"}


@dataclass(frozen=True, eq=False)
class Scene:
    """Obstacles to draw, in ENU: a triangle mesh, and dots for what is too fine for it."""

    name: str
    vertices_m: Floats2
    triangles: Ints2
    dots_m: Floats2
    moving: bool = False  # Some of them move, and are drawn where they began.


def write_report(
    path: Path,
    *,
    track: Track,
    summary: Mapping[str, object],
    scene: Scene,
    goals_m: Sequence[Floats] | Floats,
    events: Sequence[tuple[float, str]],
    plans: Sequence[tuple[float, Floats]],
    config: Config,
    previews_m: Sequence[Floats] = (),
) -> None:
    """`events` and `plans` begin with their flight time. A plan or a preview is (n, 3) points."""
    # Imported here so that a flight with no report does not load plotly.
    from uav_planner.logs import report_figures as figures

    outcome = str(summary.get("outcome", "flight"))
    figures_html = figures.to_html(
        figures.flight_figure(track, scene, goals_m, plans, config.geofence, previews_m),
        figures.time_figure(track, events, config),
    )
    page = Template(Path(__file__).with_name("report_page.html").read_text(encoding="utf-8")).substitute(
        name=_text(scene.name),
        outcome=_text(outcome.replace("_", " ")),
        tone=_TONES.get(outcome, "plain"),
        reason=_text(summary.get("reason") or ""),
        headline="".join(
            f"<div><dt>{label}</dt><dd>{layout.format(summary[key])}</dd></div>"
            for key, label, layout in _HEADLINE
            if isinstance(summary.get(key), int | float)
        ),
        flight=figures_html[0],
        plots=figures_html[1],
        events=_rows([(f"{time_s:.2f} s", text) for time_s, text in events] or [("", "None")]),
        summary=_rows(_summary_pairs(summary)),
    )
    path.write_text(page, encoding="utf-8", errors="replace")  # A file's name need not be valid Unicode.


def _summary_pairs(summary: Mapping[str, object]) -> list[tuple[str, object]]:
    """Each stroke gets a row of its own."""
    strokes = summary.get("strokes")
    return [
        *((key, value) for key, value in summary.items() if key != "strokes"),
        *(
            (f"stroke {n}", stroke)
            for n, stroke in enumerate(strokes if isinstance(strokes, list) else [], 1)
        ),
    ]


def _rows(pairs: Sequence[tuple[str, object]]) -> str:
    return "\n".join(f"<tr><th>{_text(key)}</th><td>{_text(value)}</td></tr>" for key, value in pairs)


def _text(value: object) -> str:
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_text, value))}]"
    if isinstance(value, Mapping):
        return ", ".join(f"{_text(key)}: {_text(each)}" for key, each in value.items() if each != "")
    if isinstance(value, float):
        value = round(value, 3)
    return html.escape("none" if value is None else str(value))
