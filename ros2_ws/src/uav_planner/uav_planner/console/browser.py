"""The page in headless Chromium, for its benchmark and its tests."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from playwright.sync_api import Browser, Page, sync_playwright

from uav_planner.core.errors import InputError

CHROMIUM_NAMES = ("chromium", "chromium-browser", "google-chrome")


@contextmanager
def chromium() -> Iterator[Browser]:
    path = next(filter(None, map(shutil.which, CHROMIUM_NAMES)), None)
    if path is None:
        raise InputError(f"none of {', '.join(CHROMIUM_NAMES)} is on the PATH: `make chromium` installs it")
    with sync_playwright() as playwright:
        # The flag allows WebGL where there is no GPU.
        browser = playwright.chromium.launch(executable_path=path, args=["--enable-unsafe-swiftshader"])
        try:
            yield browser
        finally:
            browser.close()


def on_screen(page: Page, points_uv: Sequence[Sequence[float]]) -> list[tuple[float, float]]:
    """The page's pixels for points of the depth image."""
    box = page.locator("#picture").bounding_box()
    assert box is not None
    return [(box["x"] + u * box["width"], box["y"] + v * box["height"]) for u, v in points_uv]


def draw(page: Page, points_uv: Sequence[Sequence[float]]) -> None:
    """With the mouse."""
    first, *rest = on_screen(page, points_uv)
    page.mouse.move(*first)
    page.mouse.down()
    for point in rest:
        page.mouse.move(*point)
    page.mouse.up()
