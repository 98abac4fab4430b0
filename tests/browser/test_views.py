"""The checklist, the graph, saved notebooks and highlighting in JupyterLab."""

import json
import re

import pytest

from tests.browser.cells import ENCODER, STEP, XOR

expect = pytest.importorskip("playwright.sync_api", reason="install the `browser` extra").expect


def test_the_checklist_reaches_python_and_the_clipboard(lab, kernel):
    tab = lab.new("%gpuinfo", kernel=kernel)
    tab.run_all()
    output = tab.output(1)
    output.get_by_role("button", name="Copy as Markdown").click()
    expect(output).to_contain_text("Copied.")
    copied = tab.page.evaluate("navigator.clipboard.readText()")
    for part in (
        "**cpu** (current)",
        "- float16: yes",
        "Chrome/",
        "- WebGL 2: yes",
        "- Headless GL: no",
    ):
        assert part in copied
    checks = tab.evaluate("{k: v.available for k, v in gn.capabilities().browser.checks.items()}")
    assert len(checks) == 10
    assert "**browser** (available): Software only" in copied
    assert not tab.page.workers  # Nobody has asked for gpu.js.
    assert (checks["Single precision"], checks["Headless GL"]) == (True, False)


def test_the_graph_shows_faults_values_and_code_by_mouse_and_keyboard(lab):
    spoil = "model[0].bias.assign(-100)\nx.name = '<b>x</b>'"
    tab = lab.new(f"{XOR}\n{spoil}", f"%%gputape step --graph\n{STEP}")
    tab.run_all()
    output = tab.output(2)
    panel, canvas = output.locator(".gn-panel"), output.locator(".gn-canvas")
    output.get_by_role("button", name="Expand all").click()
    output.get_by_role("button", name="Fit").click()
    expect(canvas).to_contain_text("<b>x</b>")
    output.get_by_role(
        "button", name=re.compile(r"^0.bias, f32\[16\], its gradient is all zeros")
    ).click()
    expect(panel).to_contain_text("-100 to -100")
    output.get_by_role("button", name=re.compile("^Fused")).click()
    canvas.focus()
    for key in "ArrowDown", "ArrowDown", "b", "Enter":
        tab.page.keyboard.press(key)
    expect(panel).to_contain_text(re.compile(r"Kernel 0.*µs.*EXPORT void kernel0", re.DOTALL))
    tab.evaluate("[y.assign(np.nan), step.run()]")
    output.get_by_role("button", name="Look again").click()
    expect(output.locator(".gn-bar")).to_contain_text("NaN or infinity")
    expect(tab.page.locator(".jp-Notebook .jp-Cell")).to_have_count(3)  # No key was a shortcut.


def test_a_graph_of_thousands_of_nodes_starts_small_and_opens_whole(lab):
    tab = lab.new(ENCODER.replace("LAYERS", "5"))
    tab.run_all()
    nodes = tab.output(1).locator(".gn-node")
    expect(nodes.first).to_be_visible()
    assert nodes.count() < 150
    tab.output(1).get_by_role("button", name="Expand all").click()
    count = tab.evaluate("len(step.graph()['nodes'])")
    assert count > 2000
    expect(tab.output(1).locator(".gn-op, .gn-input")).to_have_count(count)


def test_a_reopened_notebook_shows_pictures(lab):
    tab = lab.new("%gpuinfo", XOR, f"%%gputape step --steps 100000 --plot loss --graph\n{STEP}")
    tab.run_all()
    expect(tab.page.locator(".gn")).to_have_count(3)
    tab.evaluate("0")
    saved = json.dumps(tab.save())
    assert len(saved) < 400_000
    assert "widget-view" not in saved
    tab.page.close()
    lab.stop_kernels()
    tab = lab.open(tab.path)
    expect(tab.output(1).locator("li").filter(has_text="WebGL 2: yes")).to_be_visible()
    expect(tab.output(3).locator("img")).to_have_count(2)
    assert (
        tab.output(3).locator("img").evaluate_all("all => all.every(img => img.naturalWidth > 500)")
    )
    expect(tab.page.locator(".jp-Notebook")).not_to_contain_text("model not found")


def test_kernel_cells_are_highlighted_in_their_language(lab):
    tab = lab.new("%%gpukernel\nvoid f() {}", "%%gpukernel js\nfunction f() {}", "void = 1")
    for number, language in enumerate(["python", "cpp", "javascript", "python"]):
        expect(tab.cell(number).locator(".cm-content")).to_have_attribute("data-language", language)
    tab.cell(3).locator(".cm-content").fill("%%gpukernel opencl\n__kernel void f() {}")
    expect(tab.cell(3).locator(".cm-content")).to_have_attribute("data-language", "cpp")
