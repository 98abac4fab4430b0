"""JupyterLite, with no request to any other server."""

import io
import re
import subprocess
import sys

import pytest
from matplotlib import colormaps
from PIL import Image

from tests.browser.cells import CHECKS
from tests.browser.lab import Tab
from tests.browser.test_canvas import CONTROLS, PIXELS, check_controls, printed, screen

expect = pytest.importorskip("playwright.sync_api", reason="install the `browser` extra").expect

MAGENTA = 255, 0, 255, 255
SAVING = """gn.animate(lambda: [[1, np.nan]], 3, cmap="inferno", vmin=0, vmax=2, save="run.png")
print(open("run.png", "rb").read().hex())"""


def run_in_last_cell(tab, code):
    cell = "jupyterapp.shell.currentWidget.content.activeCell.model"
    tab.page.evaluate(f"code => {cell}.sharedModel.setSource(code)", code)
    tab.command("notebook:run-cell")
    return tab.output(11)


def test_the_example_and_the_checks_run_in_pyodide(lite):
    page = lite.context.new_page()
    page.goto(f"{lite.server['url']}lab/index.html?path=in_the_browser.ipynb")
    tab = Tab(page, None)
    tab.run_all()
    expect(tab.output(3)).to_contain_text("Compiled for browser (gpu.js webgl2", timeout=300_000)
    expect(tab.output(4)).to_contain_text(
        "array([[ 30., 36., 42.], [ 66., 81., 96.], [102., 126., 150.]], dtype=float32)"
    )
    expect(tab.output(7).locator("img")).to_have_js_property("naturalWidth", 480)
    devices = tab.output(9).locator(".gn-item")
    expect(devices.nth(1)).to_contain_text(re.compile("cpu.?this Python runs inside the browser"))
    expect(devices.nth(4)).to_contain_text(re.compile(r"browser \(current\).?gpu.js webgl2 mode"))
    expect(tab.output(11)).to_contain_text("Frame 150 of 150")
    expect(page.locator("[data-mime-type$='stderr'], [data-mime-type$='error']")).to_have_count(0)
    output = run_in_last_cell(tab, f"{CHECKS}\nprint('Failed:', failures())")
    # Its stderr says which checks moved to gpu.js's cpu mode.
    expect(output.locator("[data-mime-type$='stdout']")).to_have_text("Failed: []")

    output = run_in_last_cell(tab, "%%gpukernel js --check\nfunction k() { return 1; }")
    expect(output).to_contain_text("`--check` (`check=True`) needs the cpu device")
    output = run_in_last_cell(tab, "js('function() { return 1; }')(output=1, pipeline=True)")
    expect(output).to_contain_text("`pipeline=True` makes the result of kernel a tensor")

    check_controls(run_in_last_cell(tab, f"import numpy as np\n{CONTROLS}"))
    output = run_in_last_cell(tab, SAVING)
    expect(output).to_contain_text("Frame 3 of 3")
    assert screen(output).evaluate(PIXELS) == [*colormaps["inferno"](0.5, bytes=True), *MAGENTA]
    saved = bytes.fromhex(printed(output))
    assert Image.open(io.BytesIO(saved)).n_frames == 3


def test_a_folder_in_use_is_left_alone(tmp_path):
    (tmp_path / "thesis.tex").touch()
    command = [sys.executable, "-m", "gpu_notebook", "lite", tmp_path]
    assert "name a new folder" in subprocess.run(command, capture_output=True, text=True).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.tex"]
