"""How long the operator waits for a preview: from lifting the pen until the browser has painted it."""

import numpy as np
from playwright.sync_api import expect

from uav_planner.console.browser import chromium, draw

MEASURES = ("pen_up_to_preview", "pen_up_to_3d")  # Over the image, with Fly enabled; then in the 3D view.
TABLET = (1180, 820)
WARM_UP_STROKES = 1
PATIENCE_MS = 30_000
LOOKING_MS = 300  # Between strokes, with the live image showing.

_DURATIONS = "(name) => performance.getEntriesByName(name).map((entry) => entry.duration)"


def time_previews(url: str, strokes: int) -> dict[str, object]:
    """Every stroke is timed, whether it is answered with a path or with a reason."""
    rng, share, paths = np.random.default_rng(0), np.linspace(0, 1, 20), 0
    with chromium() as browser:
        page = browser.new_page(viewport={"width": TABLET[0], "height": TABLET[1]})
        page.goto(url)
        for number in range(WARM_UP_STROKES + strokes):
            expect(page.locator("body")).to_have_attribute("data-control", "yours", timeout=PATIENCE_MS)
            expect(page.locator("#depth-pane")).to_have_attribute("data-state", "live", timeout=PATIENCE_MS)
            page.wait_for_timeout(LOOKING_MS)
            u = 0.5 + rng.uniform(-0.2, 0.2) * share + rng.uniform(-0.15, 0.15) * np.sin(np.pi * share)
            draw(page, np.column_stack([u, 0.98 - 0.48 * share]).tolist())
            expect(page.locator("body")).to_have_attribute(
                "data-previews", f"{number + 1}", timeout=PATIENCE_MS
            )
            paths += number >= WARM_UP_STROKES and page.locator("#confirm").is_enabled()
            page.click("#discard")
        figures = {name: _figures(page.evaluate(_DURATIONS, name)[WARM_UP_STROKES:]) for name in MEASURES}
    return {**figures, "strokes": strokes, "with_a_path": paths}


def _figures(times_ms: list[float]) -> dict[str, float]:
    p50_ms, p95_ms, max_ms = np.percentile(times_ms, [50, 95, 100]).round(1).tolist()
    return {"p50_ms": p50_ms, "p95_ms": p95_ms, "max_ms": max_ms}
