"""The page in Chromium, with the test standing in for the stack."""

import threading

import numpy as np
import pytest
from console_rig import STRAIGHT_UV, actions, depth_frame, sketch_for, vehicle_state, wait_until
from playwright.sync_api import expect

from uav_planner.console.access import TOKEN_VARIABLE
from uav_planner.console.browser import draw, on_screen
from uav_planner.console.commands import MAX_POINTS
from uav_planner.console.stroke_set import read_set
from uav_planner.core.messages import Action, Phase, SketchAdapter, Stroke


class Stack:
    """A vehicle that hovers 4 m from a wall. The top left of its image is unknown."""

    def __init__(self, console):
        self.console, self.state, self.stamp_ns = console, vehicle_state(), 2**60
        self.depth_m = np.full((45, 80), 4.0)
        self.depth_m[:10, :20] = np.nan
        self.ended = threading.Event()
        threading.Thread(target=self._run).start()

    def _run(self):
        while not self.ended.wait(0.05):
            self.stamp_ns += 1
            self.console.hear(self.state)
            self.console.hear(depth_frame(self.depth_m, self.stamp_ns))


@pytest.fixture
def stack(serve):
    stack = Stack(serve())
    yield stack
    stack.ended.set()


def ready(page):
    expect(page.locator("body")).to_have_attribute("data-control", "yours")
    expect(page.locator("#depth-pane")).to_have_attribute("data-state", "live")
    return page


def next_from(published):
    wait_until(lambda: published)
    message = published.pop(0)
    return next_from(published) if getattr(message, "action", None) is Action.KEEP else message


def touch(session, kind, *points):
    touches = [{"x": x, "y": y, "id": number} for number, (x, y) in enumerate(points)]
    session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": touches})


def test_the_image_freezes_at_pen_down_and_the_preview_gives_its_reason(stack, visit, published):
    page = ready(visit(stack.console))
    first, *rest = on_screen(page, STRAIGHT_UV)
    page.mouse.move(*first)
    page.mouse.down()
    expect(page.locator("#depth-pane")).to_have_attribute("data-state", "frozen")
    pen_down_ns, picture = stack.stamp_ns, "document.getElementById('depth').toDataURL()"
    frozen = page.evaluate(picture)
    stack.depth_m = stack.depth_m / 2
    stack.state = vehicle_state(battery=0.5)
    expect(page.locator("#battery")).to_have_text("50 %")
    assert page.evaluate(picture) == frozen
    for point in rest:
        page.mouse.move(*point)
    page.mouse.up()
    stroke = next_from(published)
    assert 2**60 < stroke.frame_stamp_ns <= pen_down_ns
    assert stroke.points_uv[[0, -1]] == pytest.approx(np.array(STRAIGHT_UV)[[0, -1]], abs=0.01)

    stack.console.hear(sketch_for(stroke, 2.0, "cut short by <b>a wall</b>"))
    expect(page.locator("#headline")).to_have_text("Path of 2.0 m, level. Cut short by <b>a wall</b>")
    page.click("#discard")
    ready(page)
    assert page.evaluate(picture) != frozen

    draw(page, STRAIGHT_UV)
    stack.console.hear(sketch_for(next_from(published), 0, "a wall is in the way"))
    expect(page.locator("#headline")).to_have_text("No path: a wall is in the way")
    expect(page.locator("#confirm")).to_be_disabled()
    assert not published


def test_a_finger_and_a_pen_draw_and_a_cancelled_touch_does_not(stack, visit, published):
    page = ready(visit(stack.console, (390, 760), has_touch=True, is_mobile=True))
    session, (start, middle, end) = page.context.new_cdp_session(page), on_screen(page, STRAIGHT_UV)
    for last in ("touchCancel", "touchEnd"):
        ready(page)
        touch(session, "touchStart", start)
        touch(session, "touchMove", middle)
        touch(session, "touchMove", end)
        touch(session, last)
    stroke = next_from(published)
    assert stroke.points_uv[-1] == pytest.approx([0.5, 0.5], abs=0.01)
    stack.console.hear(sketch_for(stroke))
    page.tap("#confirm")
    request = next_from(published)
    assert (request.action, request.request_id) == (Action.FLY_SKETCH, stroke.stroke_id)

    touch(session, "touchStart", on_screen(page, [[0.9, 0.9]])[0])  # The palm.
    for kind, (x, y) in (("mousePressed", start), ("mouseMoved", end), ("mouseReleased", end)):
        pen = {"type": kind, "x": x, "y": y, "button": "left", "clickCount": 1, "pointerType": "pen"}
        session.send("Input.dispatchMouseEvent", pen)
    touch(session, "touchEnd")
    assert next_from(published).points_uv[:, 0] == pytest.approx(0.5, abs=0.01)
    assert not published


def test_a_stroke_of_50_000_points_is_thinned_and_keeps_its_ends(stack, visit, published):
    page = ready(visit(stack.console))
    start, _, end = on_screen(page, STRAIGHT_UV)
    page.evaluate("addEventListener('pointerdown', (event) => (window.pointerId = event.pointerId))")
    page.mouse.move(*start)
    page.mouse.down()
    page.evaluate(
        """([x, fromY, toY]) => {
            const at = (i) => ({ pointerId, clientX: x, clientY: fromY + ((toY - fromY) * i) / 50000 });
            const move = (_, i) => new PointerEvent("pointermove", at(i));
            const coalescedEvents = Array.from({ length: 50000 }, move);
            stage.dispatchEvent(new PointerEvent("pointermove", { ...at(50000), coalescedEvents }));
        }""",
        [*start, end[1]],
    )
    page.mouse.move(*end)
    page.mouse.up()
    points_uv = next_from(published).points_uv
    assert len(points_uv) == MAX_POINTS
    assert points_uv[[0, -1], 1] == pytest.approx([1.0, 0.5], abs=0.01)
    assert np.abs(np.diff(points_uv[:, 1])).max() < 0.01


def test_a_tapped_goal_stands_off_the_surface_and_waits_to_be_confirmed(stack, visit, published):
    page = ready(visit(stack.console))
    unknown, wall = on_screen(page, [[0.1, 0.1], [0.5, 0.7]])
    page.mouse.click(*unknown)
    expect(page.locator("#headline")).to_have_text("no goal: the camera has no depth there")
    page.mouse.click(*wall)
    page.click("#raise")
    assert not published
    page.click("#confirm")
    request = next_from(published)
    assert request.action is Action.GO_TO and request.position_m == pytest.approx([3.1, 0, 1.75], abs=0.06)

    box = page.locator("#scene").bounding_box()
    page.locator("#scene").click(position={"x": 0.25 * box["width"], "y": 0.5 * box["height"]})
    page.click("#confirm")
    ahead_m, left_m, height_m = next_from(published).position_m
    assert (ahead_m, height_m) == pytest.approx((1.8, 1.5), abs=0.05) and left_m > 1


def test_take_off_needs_a_second_press_and_the_commands_fit_every_screen(stack, visit, published):
    stack.state = vehicle_state(Phase.DISARMED)
    page = ready(visit(stack.console))
    page.dblclick("#take-off")
    page.click("#discard")
    for width, height in ((320, 560), (660, 320), (820, 1180)):
        page.set_viewport_size({"width": width, "height": height})
        for button in ("#take-off", "#land", "#hold", "#picture"):
            expect(page.locator(button)).to_be_in_viewport(ratio=0.99)
            assert min(page.locator(button).bounding_box()[side] for side in ("width", "height")) >= 44
    for button in ("#take-off", "#confirm", "#land", "#hold"):
        page.click(button)
    page.keyboard.press("Escape")
    wait_until(lambda: len(published) == 4)
    assert actions(published) == [Action.TAKE_OFF, Action.LAND, Action.HOLD, Action.HOLD]


def test_a_second_page_watches_until_control_is_handed_over(stack, visit, published):
    pilot, spotter = ready(visit(stack.console)), visit(stack.console)
    expect(spotter.locator("#headline")).to_contain_text("Another page has control")
    draw(spotter, STRAIGHT_UV)
    expect(spotter.locator("#land")).to_be_disabled()
    spotter.click("#hold")
    assert next_from(published).action is Action.HOLD
    spotter.click("#control")
    pilot.get_by_role("button", name="Hand over").click()
    ready(spotter)
    expect(pilot.locator("body")).to_have_attribute("data-control", "other")
    assert not published


def test_stale_data_looks_stale_and_a_gap_withdraws_the_offer(stack, visit):
    page = ready(visit(stack.console))
    page.mouse.click(*on_screen(page, [[0.5, 0.5]])[0])
    expect(page.locator("#confirm")).to_be_enabled()
    stack.ended.set()
    expect(page.locator("#depth-label")).to_have_text("Depth has stopped")
    expect(page.locator("#link")).to_have_text("No PX4")
    expect(page.locator("#battery")).to_have_text("\N{EN DASH}")
    stack.console.close()
    expect(page.locator("#link")).to_have_text("Lost")
    expect(page.locator("#confirm")).to_be_hidden()


def test_the_token_opens_the_page_and_leaves_the_address(serve, visit, monkeypatch):
    monkeypatch.setenv(TOKEN_VARIABLE, token := "correct-horse-battery")
    console = serve()
    page = visit(console, url=console.access.url)
    page.get_by_label("Token").fill(token)
    page.keyboard.press("Enter")
    expect(page.locator("body")).to_have_attribute("data-control", "yours")
    assert page.url == console.access.url and page.evaluate("document.cookie + document.referrer") == ""


def test_practice_fits_an_adapter_and_flies_nothing(serve, visit, published, tmp_path):
    page = visit(serve())
    page.click("#practise")
    for number in range(11):
        expect(page.locator("#headline")).to_contain_text(f"Stroke {number + 1} of 30")
        draw(page, [[0.5, 0.99], [0.3 + 0.04 * number, 0.5]])
    expect(page.locator("#headline")).to_contain_text("Stroke 12 of 30")
    page.click("#undo")
    expect(page.locator("#headline")).to_contain_text("Stroke 11 of 30")
    page.click("#fit")
    expect(page.locator("#report-setting")).to_contain_text("set-001/adapter-pls-1.safetensors")
    assert len(read_set(tmp_path / "practice/set-001").strokes) == 10 and not published
    page.click("#use")
    expect(page.locator("#headline")).to_have_text("Your adapter is in use")
    assert [type(message) for message in published] == [SketchAdapter]
    page.click("#practise")
    draw(page, STRAIGHT_UV)
    wait_until(lambda: isinstance(published[-1], Stroke))


def test_a_preview_can_be_shortened_before_it_is_flown(stack, visit, published):
    page = ready(visit(stack.console))
    draw(page, STRAIGHT_UV)
    stack.console.hear(sketch_for(next_from(published), 3))
    for button in ("#shorter", "#shorter", "#shorter", "#longer"):
        page.click(button)
    expect(page.locator("body")).to_contain_text("Path of 2.1 m")
    page.click("#confirm")
    request = next_from(published)
    assert (request.action, request.position_m[0]) == (Action.FLY_SKETCH, pytest.approx(2.05, abs=0.01))
