"""The loss curve in JupyterLab."""

import re

import numpy as np
import pytest

from tests.browser.cells import FIT, STEP, XOR
from tests.browser.lab import button, press

expect = pytest.importorskip("playwright.sync_api", reason="install the `browser` extra").expect

FOR_EVER = str(10**9)


def test_stop_and_the_slider_act_on_a_busy_cell_and_run_all_goes_on_in_order(lab, kernel):
    fit = f"print('before')\n{FIT.replace('EPOCHS', FOR_EVER)}\nprint('after')\norder = [1]"
    tab = lab.new(fit, "order.append(2)", "order.append(3)", kernel=kernel)
    tab.run_all()
    output = tab.output(1)
    expect(output).to_contain_text(re.compile("val_loss.*steps/s"))
    height = output.locator(".gn").bounding_box()["height"]
    output.get_by_label("Learning rate").fill("-4")
    output.locator("canvas").evaluate("canvas => { canvas.isFirst = true; }")
    press(output, "Stop")
    expect(output).to_contain_text(re.compile("before.*Stopped at step.*after", re.DOTALL))
    version = "__import__('ipykernel').version_info[0]"
    assert tab.evaluate(f"[order, optimizer.lr, {version}]") == [[1, 2, 3], 1e-4, int(kernel[-1])]
    assert output.locator(".gn").bounding_box()["height"] == height
    assert output.locator("canvas").evaluate("canvas => canvas.isFirst"), "it was drawn anew"


def test_the_slider_keeps_its_place_until_python_has_heard_it(lab):
    slow = "optimizer = gn.optim.SGD([gn.zeros(1, requires_grad=True)], 0.1)\n"
    slow += "curve = gn.LossCurve(optimizer=optimizer)\ncurve.log(loss=1)\ntime.sleep(4)"
    tab = lab.new(slow)
    tab.run_all()
    slider = tab.output(1).get_by_label("Learning rate")
    expect(slider).to_have_value("-1")
    slider.fill("-4")
    tab.page.wait_for_timeout(1000)
    tab.output(1).get_by_label("Log scale").check()  # It draws again, from Python's last report.
    tab.page.wait_for_timeout(200)
    assert slider.input_value() == "-4"


# Notes the words that are painted on a canvas, with their heights, since it was last cleared.
READ_LABELS = """() => {
    const pen = CanvasRenderingContext2D.prototype, {clearRect, fillText} = pen;
    pen.clearRect = function (...args) { this.canvas.labels = []; clearRect.apply(this, args); };
    pen.fillText = function (text, x, y) {
        if (this.textAlign === "right") this.canvas.labels.push([Number(text), y]);
        fillText.call(this, text, x, y);
    };
}"""


def test_the_labels_follow_the_scale_and_the_series_that_are_shown(lab):
    tab = lab.new(
        "curve = gn.LossCurve()\nfor i in range(1, 101):\n    curve.log(loss=1 / i, accuracy=i)"
    )
    tab.page.evaluate(READ_LABELS)
    tab.run_all()
    output = tab.output(1)

    def expect_labels(*wanted):
        """From the bottom up, at even distances."""
        labels = "document.querySelector('.gn-plot canvas')?.labels"
        tab.page.wait_for_function(
            f"wanted => `${{{labels}?.map(([value]) => value)}}` === `${{wanted}}`", arg=wanted
        )
        gaps = -np.diff([height for _, height in tab.page.evaluate(labels)])
        assert gaps.min() > 20
        assert np.ptp(gaps) <= 2

    expect_labels(0, 20, 40, 60, 80, 100)
    output.get_by_label("Log scale").check()
    expect_labels(0.01, 0.1, 1, 10, 100)
    output.get_by_label("Log scale").uncheck()
    output.get_by_role("button", name="Show accuracy").click()
    expect_labels(0, 0.2, 0.4, 0.6, 0.8, 1)

    def saved_types():
        return set(tab.save()["cells"][1]["outputs"][0]["data"])

    assert "image/png" in saved_types()  # The page's picture, without the hidden series.
    output.get_by_role("button", name="Show accuracy").click()
    assert {"image/png", "image/svg+xml"} & saved_types() == {"image/svg+xml"}


def test_stop_interrupts_a_loop_that_does_not_look(lab, kernel):
    loop = "curve = gn.LossCurve()\nwhile {}:\n    curve.log(loss=1)\n    time.sleep(0.01)"
    cells = loop.format("not curve.stopped"), loop.format("True"), "went_on = True"
    tab = lab.new(*cells, kernel=kernel)
    tab.run_all()
    press(tab.output(1), "Stop")
    press(tab.output(2), "Stop")
    expect(tab.output(2)).to_contain_text("KeyboardInterrupt")
    expect(tab.cell(3).locator(".jp-InputPrompt")).to_have_text("[ ]:")
    assert tab.evaluate("'went_on' in globals()") is False


@pytest.mark.slow
def test_stop_ends_a_loop_of_short_runs_and_holds_only_for_that_cell(lab):
    loop = "curve = gn.LossCurve()\nwhile True:\n    step.run(1, loss, curve)"
    tab = lab.new(XOR, "%%gputape step\n" + STEP, loop)
    tab.run_all()
    press(tab.output(3), "Stop")
    expect(tab.output(3)).to_contain_text("KeyboardInterrupt")
    assert tab.evaluate("[step.run(7, loss, curve, every=2).steps, curve.stopped]") == [7, False]


@pytest.mark.slow
def test_a_million_points_arrive_and_survive_a_reload_and_a_second_tab(lab):
    name = "<img src=x onerror=alert(1)>"
    tab = lab.new(
        "curve = gn.LossCurve(10**6)\nfor n in range(1, 10**6 + 1):\n"
        f"    curve.log({{{name!r}: 99 if n == 500_003 else 1 / n}}, "
        "other=np.nan if n > 9e5 else 0.5)"
    )
    tab.run_all()
    label = f"Steps 1 to 1,000,000: {name}, 1,000,000 points; other, 1,000,000 points"
    plot = tab.output(1).locator(".gn-plot")
    expect(plot).to_have_attribute("aria-label", label)
    expect(tab.output(1)).to_contain_text("other is NaN from step 900,001")
    expect(tab.output(1).locator("img")).to_have_count(0)
    plot.locator(".u-over").hover()
    expect(tab.output(1).locator(".gn-legend")).to_contain_text("other0.5")
    expect(plot).to_contain_text(re.compile("Step [45]"))
    plot.press("+")
    expect(plot).to_have_attribute("aria-label", re.compile("Steps 250,000.75 to 750,000.25"))
    tab.evaluate("0")
    tab.save()
    tab.page.reload()
    for shown in tab, lab.open(tab.path):
        expect(shown.output(1).locator(".gn-plot")).to_have_attribute("aria-label", label)


@pytest.mark.slow
def test_either_tab_can_stop_a_tape(lab):
    run = f"step.run({FOR_EVER}, loss, lambda history: time.sleep(0.01) or curve(history), every=5)"
    record = "%%gputape step --steps 0\n" + STEP
    tab = lab.new(
        XOR,
        record,
        "import ipywidgets\ncurve = gn.LossCurve()\nipywidgets.HBox([gn.GraphView(step), curve])",
    )
    tab.run_all()
    expect(button(tab.output(3), "Stop")).to_be_in_viewport(ratio=1)
    tab.save()
    other = lab.open(tab.path)
    expect(other.output(3).locator(".gn-curve")).to_be_visible()
    tab.page.evaluate(f"code => {{ {tab._KERNEL}.requestExecute({{code}}); }}", run)
    expect(other.output(3)).to_contain_text("steps/s")
    press(other.output(3), "Stop")
    expect(tab.output(3)).to_contain_text("Stopped at step")


@pytest.mark.slow
def test_without_the_pump_it_draws_and_says_why_the_controls_are_off(lab):
    tab = lab.new(
        "import threading\ncurve, done = gn.LossCurve(), threading.Event()\ndisplay(curve)\n"
        "worker = threading.Thread(target=curve.log, kwargs={'loss': 0.25})\n"
        "worker.start()\ndone.wait()"
    )
    tab.run_all()
    expect(tab.output(1)).to_contain_text("Controls are off: the loop does not run in the main")
    expect(tab.output(1).locator(".gn-legend")).to_have_text("loss0.25")
    expect(button(tab.output(1), "Stop")).to_be_disabled()
