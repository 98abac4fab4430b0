"""The views in Notebook 7, in Firefox and without our extension, and whose keys are whose."""

import json
import re
import textwrap

import pytest

from tests.browser.cells import CHECKS, FIT, STEP, XOR
from tests.browser.lab import button

expect = pytest.importorskip("playwright.sync_api", reason="install the `browser` extra").expect

CELLS = [
    FIT.replace("EPOCHS", str(10**9)) + "\nrate = optimizer.lr",
    f"{XOR}\nwith gn.Tape() as step:\n{textwrap.indent(STEP, '    ')}",
    "%%gpukernel\n__global__ void spread(float* out) { out[2 * threadIdx.x] = 1; }",
    "%%gpukernel js --device browser\nconst twice = (a) => 2 * a[this.thread.x];",
    "step.graph()",
    "(profile := spread[1, 64].profile(np.zeros(128, 'f4')))",
    "%gpuinfo",
    "import ipywidgets\ncurve = gn.LossCurve()\ndisplay(ipywidgets.VBox([curve]))\n"
    "for n in range(101):\n    curve.log(loss=1 / (n + 1))",
]
FIT_CELL, _, CUDA_CELL, JS_CELL, GRAPH_CELL, PROFILE_CELL, CHECKLIST_CELL, LAYOUT_CELL = range(1, 9)
WIDGETS = ["gn.GraphView(step)", "gn.ProfileView(profile)", "gn.Checklist()"]
# In a notebook these add a cell, delete one, make it Markdown, and offer to restart the kernel.
CELL_KEYS = "b", "d", "d", "m", "0", "0"


def press(tab, *keys):
    for key in keys:
        tab.page.keyboard.press(key)


def is_save(response):
    return response.request.method == "PUT" and "/api/contents/" in response.url


def check_notebook_took_no_key(tab, view, cells):
    expect(view.and_(tab.page.locator(":focus-within"))).to_have_count(1)
    expect(tab.page.locator(".jp-Notebook .jp-CodeCell")).to_have_count(cells)
    expect(tab.page.locator(".jp-Dialog")).to_have_count(0)


def use_curve(tab, view):
    plot = view.locator(".gn-plot")
    plot.click()
    press(tab, "+")
    expect(plot).to_have_attribute("aria-label", re.compile("^Steps 26 to 76:"))
    press(tab, "ArrowRight", "ArrowDown", "Enter")
    expect(plot).to_have_attribute("aria-label", re.compile("^Steps 36 to 86:"))
    press(tab, *CELL_KEYS)
    expect(plot).to_have_attribute("aria-label", re.compile("^Steps 1 to 101:"))
    smoothing = view.get_by_label("Smoothing")
    smoothing.focus()
    press(tab, "ArrowUp", "ArrowUp", "ArrowRight", *CELL_KEYS)
    expect(smoothing).to_have_value("0.03")


def use_graph(tab, view):
    panel = view.locator(".gn-panel")
    view.get_by_role("button", name="Expand all").click()
    view.get_by_role("button", name="Fit").click()
    view.get_by_role("button", name=re.compile(r"^0.bias, f32\[16\]")).first.click()
    expect(panel).to_contain_text("0.bias")
    press(tab, "Escape")
    expect(panel).to_be_hidden()
    view.get_by_role("button", name=re.compile("^Fused")).click()
    view.locator(".gn-canvas").focus()
    press(tab, "ArrowDown", "ArrowDown", *CELL_KEYS, "Enter")
    expect(panel).to_contain_text(re.compile(r"µs.*EXPORT void kernel", re.DOTALL))


def use_profile(tab, view):
    caption = view.locator(".gn-caption")
    view.get_by_role("combobox", name="Warp").focus()
    press(tab, "ArrowDown")
    picture = view.get_by_role("application")
    picture.locator("[data-lanes='5']").last.click()
    expect(caption).to_contain_text("Lane 5, thread 37, writes out[74].")
    press(tab, "ArrowDown", *CELL_KEYS, "ArrowDown")
    expect(caption).to_contain_text("Lane 7, thread 39, writes out[78].")


def use_checklist(tab, view):
    view.get_by_text("This browser").click()  # It is no control, yet the keys are the view's.
    if "Firefox/" in tab.page.evaluate("navigator.userAgent"):
        adapter = view.locator(".gn-item", has_text="WebGPU adapter")
        expect(adapter).to_contain_text(re.compile("✓|about:config"))
    press(tab, *CELL_KEYS)
    view.get_by_role("button", name="Copy as Markdown").focus()
    press(tab, "Enter")
    expect(view).to_contain_text("Copied.")


def steer_and_stop(tab, number):
    """Set the rate to 10 ** -5.9 and press Stop, while the cell is busy."""
    output, prompt = tab.output(number), tab.cell(number).locator(".jp-InputPrompt")
    expect(output).to_contain_text("steps/s")
    slider = output.get_by_label("Learning rate")
    slider.click(position={"x": 1, "y": slider.bounding_box()["height"] / 2})  # Its lowest, 1e-6.
    press(tab, *["ArrowUp"] * 10)  # Each adds 0.01 to the exponent.
    expect(prompt).to_have_text("[*]:")
    button(output, "Stop").press("Enter")
    expect(prompt).to_have_text(f"[{number + 1}]:")


def check_pictures(tab):
    for number in FIT_CELL, GRAPH_CELL, PROFILE_CELL:
        picture = tab.output(number).locator("img")
        expect(picture).to_have_js_property("complete", True)
        assert picture.evaluate("picture => picture.naturalWidth") > 200
    expect(tab.output(CHECKLIST_CELL).locator("li").filter(has_text="WebGL 2: yes")).to_be_visible()


@pytest.mark.parametrize("front_end", ["notebook", "firefox", "no_extension"])
def test_every_view_works_by_mouse_and_keyboard_and_is_saved_as_a_picture(lab, front_end):
    has_extension = front_end != "no_extension"
    cells = CELLS if has_extension else CELLS + WIDGETS
    tab = lab.new(*cells)
    tab.run_all()
    steer_and_stop(tab, FIT_CELL)
    assert tab.evaluate("rate") == pytest.approx(10**-5.9, rel=0.01)
    if has_extension:
        expect(tab.output(FIT_CELL)).to_contain_text("Stopped at step")
    else:
        check_pictures(tab)

    first = GRAPH_CELL if has_extension else len(CELLS) + 1
    uses = [*enumerate([use_graph, use_profile, use_checklist], first), (LAYOUT_CELL, use_curve)]
    for number, use in uses:
        view = tab.output(number).locator(".gn")
        use(tab, view)
        check_notebook_took_no_key(tab, view, len(cells) + 1)

    expect(tab.output(JS_CELL)).to_contain_text("Compiled for browser (gpu.js webgl2 mode")
    assert tab.evaluate("twice([1, 2], output=2).tolist()") == [2, 4]
    for number, language in (CUDA_CELL, "cpp"), (JS_CELL, "javascript"):
        editor = tab.cell(number).locator(".cm-content")
        expect(editor).to_have_attribute("data-language", language if has_extension else "python")

    # A widget in the file would say "model not found". Only the user's own layout is one.
    assert "widget-view" not in json.dumps(tab.save()["cells"][:LAYOUT_CELL])
    tab.page.close()
    lab.stop_kernels()
    check_pictures(lab.open(tab.path))


@pytest.mark.parametrize(
    "front_end", ["notebook", "lab", pytest.param("firefox", marks=pytest.mark.slow)]
)
def test_shortcuts_stay_the_notebooks_and_the_keyboard_can_leave_a_view(lab):
    record = "with gn.Tape() as tape:\n    y = gn.tensor([1.0]) * 2\ntape.graph()"
    tab = lab.new(record, "last = True")
    tab.run_all()
    view, canvas = tab.output(1).locator(".gn"), tab.output(1).locator(".gn-canvas")
    prompt = tab.cell(1).locator(".jp-InputPrompt")

    canvas.click()
    with tab.page.expect_response(is_save):
        press(tab, "ControlOrMeta+s")
    assert "image/svg+xml" in tab.path.read_text(encoding="utf-8")

    view.evaluate("view => view.prepend(document.createElement('input'))")
    field = view.get_by_role("textbox")
    field.click()
    press(tab, "x", "ControlOrMeta+a", *CELL_KEYS, "Enter", "ArrowDown")
    expect(field).to_have_value("bddm00")
    check_notebook_took_no_key(tab, view, 3)
    press(tab, "Escape")
    expect(tab.cell(1)).to_be_focused()

    canvas.focus()
    press(tab, "ArrowDown", "Escape")  # The graph has a use for the first.
    check_notebook_took_no_key(tab, view, 3)
    press(tab, "Escape")
    expect(tab.cell(1)).to_be_focused()
    press(tab, "ArrowDown")
    expect(tab.cell(2)).to_be_focused()

    canvas.focus()
    press(tab, "Tab")
    expect(tab.output(1).locator(".gn:focus-within")).to_have_count(0)

    canvas.focus()
    expect(prompt).to_have_text("[2]:")
    press(tab, "Shift+Enter")
    expect(prompt).to_have_text("[4]:")
    expect(tab.cell(2)).to_have_class(re.compile("jp-mod-active"))


@pytest.mark.parametrize("front_end", ["firefox"])
def test_the_browser_device_passes_its_checks_in_firefox(lab):
    tab = lab.new(CHECKS, CELLS[JS_CELL - 1])
    tab.run_all()
    expect(tab.output(2)).to_contain_text("Compiled for browser (gpu.js webgl2 mode")
    assert tab.evaluate("failures()") == []
