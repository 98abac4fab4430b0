"""Views through reloads, second tabs, saves, restarts and a lost network."""

import json
import re

import pytest

from tests.browser.cells import FIT, STEP, XOR
from tests.browser.lab import button, pixels, press
from tests.browser.test_views import profile_cells

expect = pytest.importorskip("playwright.sync_api", reason="install the `browser` extra").expect

slow = pytest.mark.slow
LONG_FIT = FIT.replace("EPOCHS", str(10**9))
ENDED = "This view has ended"
# It logs 300 points, and then sleeps, so that the screen stands still.
STANDSTILL = """\
curve = gn.LossCurve(1000, optimizer=optimizer)
for step in range(1, 301):
    curve.log(loss=1 / step)
    time.sleep(0.001)
time.sleep(0.2)
curve.log(accuracy=0.5, step=300)
time.sleep(1000)"""


def shown_step(output):
    return re.search(r"[Ss]tep ([\d,]+)", output.locator(".gn-status").inner_text())[1]


def blue_columns(data):
    """How much of a saved curve's width its first series covers."""
    top = pixels(data)[:250]
    return (top[..., 2] - top[..., 0] > 80).any(axis=0).mean()


def call_kernel(tab, method):
    tab.page.evaluate(f"{tab._KERNEL}.{method}()")


def reload(tab):
    tab.page.reload()
    tab.wait_for_kernel()


@pytest.mark.parametrize(
    ("front_end", "kernel"),
    [
        ("lab", "ipykernel7"),
        ("notebook", "ipykernel6"),
        pytest.param("firefox", "ipykernel7", marks=slow),
    ],
    indirect=["kernel"],
)
def test_a_second_tab_and_a_reload_join_a_long_fit_and_save_its_end(lab, kernel):
    tab = lab.new(LONG_FIT, kernel=kernel)
    tab.run_all()
    expect(tab.output(1)).to_contain_text("steps/s")
    other = lab.open(tab.path)  # The file has no output yet.
    other.output(1).get_by_label("Learning rate").fill("-4")
    expect(tab.output(1).locator("label output")).to_have_text("1e-4")
    other.page.close()

    tab.save()
    reload(tab)
    output = tab.output(1)
    expect(output.locator(".gn-plot")).to_have_attribute("aria-label", re.compile("^Steps 1 to"))
    expect(output.locator(".gn")).to_have_count(1)
    press(output, "Stop")
    expect(output).to_contain_text("Stopped at step")
    assert tab.evaluate("optimizer.lr") == 1e-4
    expect(output.get_by_label("Learning rate")).to_be_disabled()
    expect(output.locator("label output")).to_have_text("1e-4")
    tab.page.wait_for_function("jupyterapp.shell.currentWidget.context.model.dirty")
    saved = tab.saved_view(1)
    assert saved["text/plain"].startswith(f"Loss curve, stopped at step {shown_step(output)}\n")
    assert "val_loss" in saved["image/svg+xml"]


@slow
@pytest.mark.parametrize(
    ("front_end", "kernel", "shown"),
    [("lab", "ipykernel6", "curve"), ("no_extension", "ipykernel7", "ipywidgets.HBox([curve])")],
    indirect=["kernel"],
)
def test_a_reload_joins_a_run_whose_steps_outlast_the_pages_patience(lab, kernel, shown):
    """The page then asks for each widget by itself."""
    layout = f"import ipywidgets\ncurve = gn.LossCurve()\n{shown}"
    loop = "while not curve.stopped:\n    curve.log(loss=1)\n    time.sleep(20)"
    tab = lab.new(layout, loop, kernel=kernel)
    tab.run_all()
    expect(tab.output(1)).to_contain_text("Step 1")
    tab.save()
    reload(tab)
    expect(button(tab.output(1), "Stop")).to_be_enabled()
    press(tab.output(1), "Stop")
    expect(tab.output(1)).to_contain_text("Stopped at step")


@slow
def test_a_run_that_ends_while_no_page_is_open_is_saved_whole(lab):
    wait = "while not os.path.exists(go):\n    time.sleep(0.05)"
    run = f"curve = gn.LossCurve()\ncurve.log(loss=2)\n{wait}\ncurve.log(loss=1, step=77)"
    tab = lab.new("import os\ngo = f'{os.getpid()}.go'", run)
    tab.command("notebook:run-cell-and-select-next")
    tab.command("notebook:run-cell-and-select-next")
    go = tab.path.with_name(tab.evaluate("go"))
    tab.command("notebook:run-cell")
    expect(tab.output(2)).to_contain_text("Step 1")
    tab.save()
    tab.page.close()
    go.touch()
    tab = lab.open(tab.path)
    expect(tab.output(2)).to_contain_text("Step 77")
    assert "up to step 77" in tab.saved_view(2)["text/plain"]


@pytest.mark.parametrize(
    "ending",
    ["restart", "shutdown", *(pytest.param(x, marks=slow) for x in ["crash", "in another tab"])],
)
def test_a_save_holds_the_screen_and_a_view_says_that_its_kernel_has_gone(lab, ending):
    tab = lab.new(f"{XOR}\nimport os\nprint(os.getpid())", STANDSTILL)
    tab.run_all()
    output = tab.output(2)
    expect(output).to_contain_text(
        re.compile(r"accuracy.*Step 300 of 1,000 · no new step for \d+ s")
    )
    saved = tab.saved_view(2)
    assert saved["text/plain"].startswith("Loss curve, up to step 300\n  loss: 1 to 0.003333\n")
    assert blue_columns(saved) > 0.8
    assert not any("widget-view" in name for name in saved)

    output.get_by_role("button", name="Show loss").click()
    if ending == "crash":
        import psutil

        psutil.Process(int(tab.output(1).inner_text())).kill()
    elif ending == "in another tab":
        call_kernel(lab.open(tab.path), "restart")
    else:
        call_kernel(tab, ending)
    expect(output.get_by_role("alert")).to_contain_text(ENDED)
    expect(output.locator(".gn-status")).to_have_text("Ended at step 300 of 1,000")
    expect(button(output, "Stop")).to_be_disabled()
    expect(output.get_by_label("Learning rate")).to_be_disabled()
    expect(output.get_by_label("Log scale")).to_be_enabled()
    saved = tab.saved_view(2)
    assert "up to step 300" in saved["text/plain"]
    assert blue_columns(saved) == 0


@pytest.mark.parametrize("front_end", ["no_extension"])
def test_without_the_extension_a_run_is_saved_in_part_and_a_restart_is_noticed(lab):
    tab = lab.new(LONG_FIT)
    tab.run_all()
    expect(tab.output(1)).to_contain_text("steps/s")
    cell = "jupyterapp.shell.currentWidget.model.cells.get(1)"
    tab.page.wait_for_function(f"JSON.stringify({cell}.toJSON().outputs).includes('val_loss')")
    assert re.match("Loss curve, up to step [1-9]", tab.saved_view(1)["text/plain"])
    call_kernel(tab, "restart")
    expect(tab.output(1).get_by_role("alert")).to_contain_text(ENDED)
    expect(button(tab.output(1), "Stop")).to_be_disabled()


def test_a_closed_notebook_comes_back_live_and_a_restart_then_ends_its_views(lab):
    curve = "curve = gn.LossCurve(optimizer=optimizer)\ncurve.log(loss=1)"
    tab = lab.new(XOR, f"%%gputape step --graph\n{STEP}", curve, *profile_cells())
    tab.run_all()
    tab.evaluate("0")
    expect(tab.page.locator(".gn")).to_have_count(3)
    tab.save()
    tab.command("application:close")
    expect(tab.page.locator(".gn")).to_have_count(0)
    tab.command("docmanager:open", path=tab.path.name)
    tab.wait_for_kernel()

    graph, curve, profile = tab.output(2), tab.output(3), tab.output(5)
    curve.get_by_label("Learning rate").fill("-3")
    assert tab.evaluate("optimizer.lr") == 1e-3
    profile.get_by_role("combobox", name="Warp").select_option("5")
    profile.get_by_role("application").press("ArrowDown")
    expect(profile.locator(".gn-caption")).to_contain_text("thread (0, 5)")
    graph.get_by_role("button", name=re.compile("^Fused")).click()
    for key in "ArrowDown", "ArrowDown", "Enter":
        graph.locator(".gn-canvas").press(key)
    expect(graph.locator(".gn-panel")).to_contain_text("µs")
    expect(tab.page.locator(".gn-lost")).to_have_count(0)

    call_kernel(tab, "restart")
    expect(tab.page.locator(".gn-lost")).to_have_count(3)
    expect(profile.get_by_role("combobox", name="Warp")).to_be_disabled()
    expect(graph.get_by_role("button", name="Look again")).to_be_disabled()
    for key in "ArrowDown", "Enter":
        graph.locator(".gn-canvas").press(key)
    expect(graph.locator(".gn-panel")).to_contain_text("Python is not there to answer.")


@slow
def test_a_view_waits_out_a_lost_connection_and_says_when_python_closes_it(lab):
    loop = "while not curve.stopped:\n    curve.log(loss=1)\n    time.sleep(0.01)"
    tab = lab.new(f"curve = gn.LossCurve()\n{loop}")
    tab.run_all()
    output = tab.output(1)
    expect(output).to_contain_text("steps/s")
    tab.page.context.set_offline(True)
    try:
        tab.page.evaluate(f"{tab._KERNEL}._ws.close()")  # Going offline spares open sockets.
        expect(output.get_by_role("alert")).to_contain_text("lost its connection")
        expect(output).to_contain_text("Last seen at step")
        expect(button(output, "Stop")).to_be_disabled()
    finally:
        tab.page.context.set_offline(False)
    press(output, "Stop")
    expect(output).to_contain_text("Stopped at step")
    expect(output.get_by_role("alert")).to_have_count(0)
    count = tab.evaluate("len(curve['loss'][0])")
    points = f"loss, {count:,} points"
    expect(output.locator(".gn-plot")).to_have_attribute("aria-label", re.compile(points))
    tab.evaluate("curve.close()")
    expect(output.get_by_role("alert")).to_contain_text("Python has closed it")
    assert "stopped at step" in json.dumps(tab.save())


def test_a_copy_keeps_its_pictures_until_it_joins_the_originals_kernel(lab):
    tab = lab.new("curve = gn.LossCurve()\ncurve.log(loss=2)")
    tab.run_all()
    original = tab.page.evaluate(f"{tab._KERNEL}.id")
    tab.evaluate("0")
    copy = tab.path.with_stem(f"{tab.path.stem}-copy")
    copy.write_text(json.dumps(tab.save()), encoding="utf-8")
    tab.evaluate("curve.log(loss=1, step=77)")
    expect(tab.output(1)).to_contain_text("Step 77")

    tab.command("docmanager:open", path=copy.name)
    output, tab.path = tab.page.locator(".jp-Notebook:visible .jp-OutputArea").nth(1), copy
    expect(output.get_by_alt_text("Loss curve, up to step 1")).to_be_visible()
    tab.wait_for_kernel()
    assert tab.saved_view(1)["text/plain"].startswith("Loss curve, up to step 1\n")
    session = "jupyterapp.shell.currentWidget.sessionContext"
    tab.page.evaluate(f"id => {{ {session}.changeKernel({{id}}); }}", original)
    expect(output).to_contain_text("Step 77")

    others = "[...jupyterapp.shell.widgets('main')].filter(x => !x.isVisible)"
    tab.page.evaluate(f"{others}.forEach(x => x.dispose())")
    expect(output.get_by_role("alert")).to_contain_text("its notebook has left the kernel")


def test_queued_cells_appear_after_a_reload_and_a_second_tab_follows_each_run(lab):
    tab = lab.new(LONG_FIT, "gn.animate(lambda: np.eye(4))", LONG_FIT)
    tab.run_all()
    expect(button(tab.output(1), "Stop")).to_be_enabled()
    reload(tab)
    for number in 1, 2, 3:
        press(tab.output(number), "Stop")
        expect(tab.output(number)).to_contain_text("Stopped at")
    assert tab.saved_view(2)["text/plain"].startswith("<canvas of 4 x 4 pixels")

    other = lab.open(tab.path)
    expect(other.output(3)).to_contain_text("Stopped at")
    for _ in range(2):
        tab.cell(3).locator(".jp-InputPrompt").click()
        tab.command("notebook:run-cell")
        expect(button(other.output(3), "Stop").last).to_be_enabled()
        press(other.output(3), "Stop")
        for shown in tab, other:
            expect(shown.output(3)).to_contain_text("Stopped at")
            expect(shown.output(3).locator(".gn")).to_have_count(1)


@slow
def test_a_reload_during_a_second_run_drops_the_first_runs_outputs_but_not_its_own(lab):
    loop = "while not curve.stopped:\n    curve.log(loss=1)\n    time.sleep(0.01)"
    tab = lab.new(f"curve = gn.LossCurve()\n{loop}\nprint('first run')")
    tab.run_all()
    press(tab.output(1), "Stop")
    tab.evaluate("0")
    assert "first run" in json.dumps(tab.save()["cells"][1]["outputs"])
    tab.run_all()
    expect(button(tab.output(1), "Stop")).to_be_enabled()
    reload(tab)
    expect(button(tab.output(1), "Stop").last).to_be_enabled()
    expect(tab.output(1)).not_to_contain_text("first run")
    assert tab.saved_view(1)["text/plain"].startswith("Loss curve, up to step")

    second = "other = gn.LossCurve()\nother.log(loss=1)\nprint('between')\ntime.sleep(3)"
    tab = lab.new(f"{second}\ncurve = gn.LossCurve()\n{loop}")
    tab.run_all()
    expect(tab.output(1)).to_contain_text("between")
    tab.save()
    expect(tab.output(1).locator(".gn")).to_have_count(2)
    reload(tab)
    expect(tab.output(1).locator(".gn")).to_have_count(2)
    expect(tab.output(1)).to_contain_text("between")


@slow
def test_a_curve_in_saved_widget_state_says_that_it_has_no_points(lab):
    def save_state(tab, is_on):
        setting = ["@jupyter-widgets/jupyterlab-manager:plugin", json.dumps({"saveState": is_on})]
        tab.page.evaluate("x => jupyterapp.serviceManager.settings.save(...x)", setting)

    layout = "import ipywidgets\ncurve = gn.LossCurve()\nipywidgets.HBox([curve])"
    tab = lab.new(layout, "curve.log(loss=1, step=77)")
    save_state(tab, True)
    try:
        reload(tab)
        tab.run_all()
        expect(tab.output(1)).to_contain_text("Step 77")
        assert "widgets" in tab.save()["metadata"]
    finally:
        save_state(tab, False)
    tab.page.close()
    lab.stop_kernels()
    status = lab.open(tab.path).output(1).locator(".gn-status")
    expect(status).to_have_text("Its points were not saved")
