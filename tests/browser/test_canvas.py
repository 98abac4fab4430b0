"""The canvas and `gn.animate` in JupyterLab."""

import json
import re

import numpy as np
import psutil
import pytest
from matplotlib import colormaps

from tests.browser.lab import button, pixels, press

expect = pytest.importorskip("playwright.sync_api", reason="install the `browser` extra").expect

PIXELS = """canvas => [...canvas.getContext("2d").getImageData(0, 0, canvas.width, 1).data]"""
# Its first pixel spells the number of the frame, in red and green.
COUNTING = """import itertools
made = itertools.count(1)
def numbered():
    global last
    last = next(made)
    return np.full((8, 8, 3), (last % 256, last // 256 % 256, last // 65536), np.uint8)
"""
CONTROLS = """import ipywidgets, json
seen, clicks, grid = [], [], np.arange(32, dtype="f4").reshape(4, 8) / 10
dt = ipywidgets.FloatLogSlider(1, min=-2, max=2, step=1)
def frame(pointer, rate=0.5, wrap=False, rule="<b>life</b>", title="", n=None, dt=None):
    seen.append([rate, wrap, rule, title, n, dt])
    if pointer.clicked:
        clicks.append([pointer.x, pointer.y, pointer.buttons])
    grid[0, 1] = len(clicks) / 4
    return grid
gn.animate(
    frame, rate=(0.0, 1.0), rule=["<b>life</b>", "maze"], n=ipywidgets.BoundedIntText(max=9), dt=dt
)
print(json.dumps([clicks, seen, dt.value]))
order = [1]"""


def screen(output):
    return output.locator(".gn-stage canvas")


def point_at(output, x, y, shape):
    box = screen(output).bounding_box()
    return {"x": (x + 0.5) * box["width"] / shape[1], "y": (y + 0.5) * box["height"] / shape[0]}


def number_of(pixel):
    return int(pixel[0]) + 256 * int(pixel[1]) + 65536 * int(pixel[2])


def number_on_screen(output):
    return number_of(screen(output).evaluate(PIXELS))


def frame_in(output, state):
    """The frame at which the run has come to rest."""
    status = output.locator(".gn-status")
    expect(status).to_contain_text(f"{state} at frame")
    output.page.wait_for_timeout(500)
    return int(re.search(r"frame ([\d,]+)", status.inner_text())[1].replace(",", ""))


def printed(output):
    stdout = output.locator("[data-mime-type$='stdout']")
    expect(stdout).to_contain_text(re.compile(r"\n"))
    return stdout.text_content()


def saved_picture(tab, cell):
    return pixels(tab.saved_view(cell, alone=True))


def test_buttons_controls_and_pointer_act_on_a_busy_cell(lab, kernel):
    tab = lab.new(CONTROLS, "order.append(2)", kernel=kernel)
    tab.run_all()
    check_controls(tab.output(1))
    assert tab.evaluate("order") == [1, 2]


@pytest.mark.slow
@pytest.mark.parametrize("front_end", ["notebook", "no_extension", "firefox"])
def test_they_act_in_other_front_ends(lab):
    tab = lab.new(CONTROLS)
    tab.run_all()
    check_controls(tab.output(1))


def check_controls(output):
    """`output` is that of CONTROLS, which is running."""
    expect(output).to_contain_text("drawn/s")
    height = output.locator(".gn").bounding_box()["height"]
    expect(output.get_by_label("High limit")).to_have_text("3.1")
    top_row = colormaps["viridis"](np.array([0, 0, 2, 3, 4, 5, 6, 7]) / 31, bytes=True)
    assert screen(output).evaluate(PIXELS) == top_row.ravel().tolist()
    screen(output).hover(position=point_at(output, 7, 2, (4, 8)))
    expect(output).to_contain_text("row 2, column 7: 2.3")

    press(output, "Pause")
    paused_at = frame_in(output, "Paused")
    output.get_by_label("rate").fill("0.07")
    output.get_by_label("wrap").check()
    expect(output.get_by_label("rule")).to_have_value("<b>life</b>")
    output.get_by_label("rule").select_option("maze")
    output.get_by_label("title").press_sequentially("a 00 dd")
    output.get_by_label("n", exact=True).press("ControlOrMeta+a")
    output.get_by_label("n", exact=True).press_sequentially("70")
    output.get_by_label("dt").press("ArrowLeft")
    # Both clicks are over before the next frame.
    screen(output).click(position=point_at(output, 5, 3, (4, 8)))
    screen(output).click(position=point_at(output, 0, 1, (4, 8)), button="right")
    for key in "ArrowUp", "ArrowRight", "Enter", ".":
        screen(output).press(key)
    expect(output).to_contain_text("row 0, column 1: 0.25")
    press(output, "Step")
    expect(output).to_contain_text(f"Paused at frame {paused_at + 2} ")
    screen(output).press("Space")
    screen(output).hover(position=point_at(output, 1, 0, (4, 8)))
    expect(output).to_contain_text("row 0, column 1: 0.75")
    assert output.locator(".gn").bounding_box()["height"] == height

    press(output, "Stop")
    clicks, seen, dt = json.loads(printed(output))
    assert [clicks, seen[paused_at - 1 : paused_at + 1], dt] == [
        [[5, 3, 1], [0, 1, 2], [1, 0, 1]],
        [[0.5, False, "<b>life</b>", "", 0, 1], [0.07, True, "maze", "a 00 dd", 9, 0.1]],
        0.1,
    ]


def test_what_is_drawn_and_saved_and_how_runs_end(lab):
    still = (
        "canvas = gn.Canvas(cmap='gray')\nvalues = np.array([[1, np.nan, 5, 1 + 2**-40]])\n"
        "canvas.show(values)\nvalues[:] = 0\ncanvas"
    )
    image = "gn.Canvas().show(gn.Image([[[1, 0, 0, 1]], [[0, 0, 1, 1]]]))"
    large = "a = np.zeros((3000, 3000, 4), 'u1') + 255\na[0, 3] = 7, 8, 9, 255\ngn.Canvas().show(a)"
    # Stop is nearly always heard in `stopped` here, and in `show` in the second loop.
    asking = (
        "canvas = gn.Canvas()\nwhile not canvas.stopped:\n    canvas.show(numbered())\n"
        "    time.sleep(0.02)\ncanvas.show(numbered())"
    )
    cells = [
        asking,
        "canvas = gn.Canvas()\nwhile True:\n    canvas.show(numbered())",
        "went_on = 1",
    ]
    tab = lab.new(still, image, large, COUNTING, *cells)
    tab.run_all()
    output = tab.output(1)
    expect(output).to_contain_text("1 NaN")
    black, white, magenta = [0, 0, 0, 255], [255] * 4, [255, 0, 255, 255]
    assert screen(output).evaluate(PIXELS) == [*black, *magenta, *white, *black]
    expect(output.get_by_role("button")).to_have_count(0)
    screen(output).hover(position=point_at(output, 3, 0, (1, 4)))
    expect(output).to_contain_text(f"row 0, column 3: {1 + 2**-40}")

    screen(tab.output(2)).hover(position={"x": 5, "y": 5})
    expect(tab.output(2)).to_contain_text("row 1, column 0: 0, 0, 1, 1")
    assert screen(tab.output(2)).evaluate(PIXELS) == [0, 0, 255, 255]
    expect(tab.output(3)).to_contain_text("3000 × 3000, sampled to 1000 × 1000")  # noqa: RUF001
    assert screen(tab.output(3)).evaluate(PIXELS)[:8] == [*white, 7, 8, 9, 255]

    press(tab.output(5), "Stop")
    stopped_at = frame_in(tab.output(5), "Stopped")
    assert number_on_screen(tab.output(5)) == stopped_at
    press(tab.output(6), "Stop")
    expect(tab.output(6)).to_contain_text("KeyboardInterrupt")
    assert tab.evaluate("['went_on' in globals(), canvas.stopped]") == [False, False]
    assert saved_picture(tab, 1)[0, ::128].tolist() == [black, magenta, white, black]
    assert number_of(saved_picture(tab, 5)[0, 0]) == stopped_at


def test_a_frozen_page_gets_few_frames_and_then_the_last_while_the_cell_is_busy(lab):
    loop = (
        "canvas = gn.Canvas()\nwhile not canvas.pointer.clicked:\n    canvas.show(numbered())\n"
        "before = canvas._stream._sent\nfor _ in range(200):\n"
        "    time.sleep(0.005)\n    canvas.show(numbered())\n"
        "print(last, canvas._stream._sent - before)\ntime.sleep(1000)"
    )
    tab = lab.new(COUNTING, loop)
    tab.run_all()
    output = tab.output(2)
    expect(output).to_contain_text("drawn/s")
    tab.page.evaluate(  # As on a machine that is too slow to draw.
        """() => {
        const [real, held] = [requestAnimationFrame, []];
        addEventListener("pointerdown", () => {
            window.requestAnimationFrame = (act) => held.push(act);
        }, {once: true, capture: true});
        window.thaw = () => { window.requestAnimationFrame = real; held.map((act) => real(act)); };
        }"""
    )
    screen(output).click()
    outputs = "jupyterapp.shell.currentWidget.model.cells.get(2).outputs.toJSON()"
    text = tab.page.wait_for_function(f"{outputs}[1]?.text", polling=100).json_value()
    last, sent = map(int, text.split())
    tab.page.evaluate("thaw()")
    assert sent <= 5
    expect(output).to_contain_text(f"Frame {last:,} ")
    assert number_on_screen(output) == last


def test_a_run_lives_through_a_reload_a_second_tab_and_an_interrupt(lab):
    tab = lab.new(COUNTING, "gn.animate(lambda rate=0.5: numbered(), rate=(0.0, 1.0))")
    tab.run_all()
    output = tab.output(2)
    output.get_by_label("rate").fill("0.9")
    press(output, "Pause")
    paused_at = frame_in(output, "Paused")
    assert number_of(saved_picture(tab, 2)[0, 0]) == paused_at
    tab.page.reload()
    other = lab.open(tab.path)
    for shown in output, other.output(2):
        expect(shown).to_contain_text(f"Paused at frame {paused_at} ")
        expect(shown.get_by_label("rate")).to_have_value("0.9")
        assert number_on_screen(shown) == paused_at
    other.output(2).get_by_label("rate").fill("0.2")
    expect(output.get_by_label("rate")).to_have_value("0.2")
    press(other.output(2), "Play")
    other.page.close()
    expect(output).to_contain_text(re.compile(r"Frame \d{3,} "))
    tab.command("kernelmenu:interrupt")
    expect(button(output, "Stop")).to_be_disabled()
    expect(output.get_by_label("rate")).to_be_disabled()
    # The interrupt may have come between making a frame and showing it.
    assert tab.evaluate("last") - number_of(saved_picture(tab, 2)[0, 0]) in (0, 1)


@pytest.mark.slow
def test_canvases_in_a_layout_a_displayed_slider_and_a_callback(lab):
    layout = (
        "import ipywidgets\nleft, right = gn.Canvas(size=256), gn.Canvas(size=256, cmap='gray')\n"
        "level = ipywidgets.IntSlider(1)\nipywidgets.VBox([level, ipywidgets.HBox([left, right])])"
    )
    run = (
        "def frame(level):\n    left.show(numbered())\n    right.show([[0, level]])\n"
        "gn.animate(frame, level=level)\n"
        "level.observe(lambda change: right.show([[0, -change.new]]), 'value')"
    )
    tab = lab.new(COUNTING, layout, run)
    tab.run_all()
    left, right = (tab.output(2).locator(".gn").nth(n) for n in range(2))
    expect(left).to_contain_text("drawn/s")
    handle = tab.output(2).locator(".noUi-handle")
    handle.press("ArrowRight")
    expect(right.get_by_label("High limit")).to_have_text("2")
    expect(left.get_by_label("level")).to_have_value("2")
    expect(right.get_by_role("button")).to_have_count(0)
    press(left, "Stop")
    tab.evaluate("0")
    handle.press("ArrowRight")
    expect(right.get_by_label("Low limit")).to_have_text("-3")
    expect(tab.output(3).locator(".gn")).to_have_count(0)


@pytest.mark.slow
def test_show_in_a_function_of_interact_that_prints(lab):
    tab = lab.new(
        "import ipywidgets\ncanvas = gn.Canvas(size=64)\n@ipywidgets.interact(n=(1, 9))\n"
        "def draw(n=2):\n    canvas.show([[0, -n]])\n    print('is', n)"
    )
    tab.run_all()
    output = tab.output(1).first
    for n in range(2, 6):
        expect(output).to_contain_text(f"is {n}")
        expect(output.get_by_label("Low limit")).to_have_text([f"-{n}"])
        expect(output.get_by_role("button")).to_have_count(0)
        output.locator(".noUi-handle").press("ArrowRight")


@pytest.mark.slow
@pytest.mark.parametrize("front_end", ["lab", "firefox"])
def test_stop_stays_in_its_place_and_answers_during_a_slow_frame(lab):
    run = """def frame(pointer, x=-0.74531, is_hidden=True):
    while pointer.dx > 0 and pointer.left and not os.path.exists(go):
        time.sleep(0.05)
    return None if is_hidden else np.full((4, 8, 3), 200.0)
gn.animate(frame, fps=10, x=(-0.7454, -0.7452))"""
    tab = lab.new("import os\ngo = f'{os.getpid()}.go'\nprint(go)", run)
    tab.run_all()
    output = tab.output(2)
    expect(output).to_contain_text("The function must return an array")
    expect(output.locator(".gn-controls output")).to_have_text("-0.74531")
    stop = button(output, "Stop")
    place = stop.bounding_box()
    output.get_by_label("is_hidden").uncheck()
    expect(output).to_contain_text("Colours outside 0 to 1 are clipped")
    assert stop.bounding_box() == place

    screen(output).hover(position=point_at(output, 1, 1, (4, 8)))
    tab.page.mouse.down()
    screen(output).hover(position=point_at(output, 5, 1, (4, 8)))
    tab.page.wait_for_timeout(2000)  # For the frame that sees this drag to begin.
    tab.page.mouse.up()
    stop.click()
    tab.page.wait_for_timeout(500)
    expect(output).to_contain_text("stopping…")
    tab.path.with_name(printed(tab.output(1)).strip()).touch()
    expect(output).to_contain_text("Stopped at frame")
    expect(output).not_to_contain_text("stopping…")


@pytest.mark.slow
def test_a_hidden_page_gets_no_frames_a_pause_is_idle_and_a_restart_keeps_the_picture(lab):
    tab = lab.new(COUNTING, "print(__import__('os').getpid())", "gn.animate(numbered)")
    tab.run_all()
    output = tab.output(3)
    expect(output).to_contain_text("drawn/s")
    kernel = psutil.Process(int(printed(tab.output(2))))
    tab.page.evaluate(  # A headless browser hides no page.
        """() => {
        const [real, held] = [requestAnimationFrame, []];
        window.hide = (value) => {
            Object.defineProperty(document, "hidden", {value, configurable: true});
            window.requestAnimationFrame = value ? (act) => held.push(act) : real;
            held.splice(0).map((act) => real(act));
            document.dispatchEvent(new Event("visibilitychange"));
        };
        hide(true);
        window.received = 0;
        const {kernel} = jupyterapp.shell.currentWidget.sessionContext.session;
        kernel.iopubMessage.connect((_, {buffers}) => { window.received += buffers?.length ?? 0; });
        }"""
    )
    tab.page.wait_for_timeout(3000)
    assert tab.page.evaluate("received") <= 5
    tab.page.evaluate("hide(false)")
    tab.page.wait_for_function("received > 20")

    press(output, "Pause")
    paused_at, busy = frame_in(output, "Paused"), sum(kernel.cpu_times()[:2])
    tab.page.wait_for_timeout(2000)
    assert sum(kernel.cpu_times()[:2]) - busy < 0.3
    tab.page.evaluate(f"{tab._KERNEL}.restart()")
    expect(output).to_contain_text("This view has ended")
    expect(output.get_by_role("button", name="Play")).to_be_disabled()
    assert number_of(saved_picture(tab, 3)[0, 0]) == number_on_screen(output) == paused_at


@pytest.mark.slow
def test_in_a_thread_it_draws_and_says_why_the_controls_are_off(lab):
    run = (
        "import threading\ncanvas = gn.Canvas()\ndisplay(canvas)\n"
        "frame = lambda rate=0.5: canvas.show(numbered())\n"
        "worker = threading.Thread(target=gn.animate, args=[frame])\nworker.start()\nworker.join()"
    )
    tab = lab.new(COUNTING, run)
    tab.run_all()
    output = tab.output(2)
    expect(output).to_contain_text("Controls are off: the loop does not run in the main thread")
    expect(output.get_by_label("rate")).to_be_disabled()
    expect(output).to_contain_text(re.compile(r"Frame \d\d "))
    expect(output).to_contain_text("The animation ended after 100 frames")
    expect(output).to_contain_text("Frame 100 ")
    assert number_on_screen(output) == 100
