import pytest
from console_rig import PATIENCE_S, console_config

from uav_planner.console.access import TOKEN_VARIABLE
from uav_planner.console.server import Console


@pytest.fixture(autouse=True)
def no_token(monkeypatch):
    monkeypatch.delenv(TOKEN_VARIABLE, raising=False)


@pytest.fixture
def published():
    return []


@pytest.fixture
def serve(published, tmp_path):
    """Starts a console with no stack behind it."""
    consoles = []

    def start(**settings):
        config = console_config(**{"practice_dir": str(tmp_path / "practice"), **settings})
        consoles.append(Console(config, published.append))
        return consoles[-1]

    yield start
    for console in consoles:
        console.close()


@pytest.fixture(scope="module")
def browser():
    """For a module at a time: while Playwright is open, no other event loop can run in this thread."""
    from playwright.sync_api import expect

    from uav_planner.console.browser import chromium

    expect.set_options(timeout=1000 * PATIENCE_S)
    with chromium() as opened:
        yield opened


@pytest.fixture
def visit(browser):
    """Opens a console's page. A script error, a policy breach or a request elsewhere fails the test."""
    contexts, faults = [], []

    def open_page(console, size=(900, 640), url=None, **device):
        contexts.append(browser.new_context(viewport={"width": size[0], "height": size[1]}, **device))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        page.on("request", lambda sent: sent.url.startswith(console.access.url) or faults.append(sent.url))
        page.goto(url or console.access.link)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not faults
