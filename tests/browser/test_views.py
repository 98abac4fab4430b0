"""The checklist, the graph, the profile, saved notebooks and highlighting in JupyterLab."""

import contextlib
import json
import re

import pytest

from tests.browser.cells import ENCODER, STEP, XOR
from tests.profiler.kernels import TRANSPOSES

expect = pytest.importorskip("playwright.sync_api", reason="install the `browser` extra").expect


@pytest.mark.parametrize(
    "kernel", ["ipykernel6", pytest.param("ipykernel7", marks=pytest.mark.slow)], indirect=True
)
def test_the_checklist_reaches_python_and_the_clipboard(lab, kernel):
    odd = r"<b>x</b> *y* _z_ [a](b) $1 $2 &lt; \* ~~c~~"
    report = (
        f"type(r := gn.capabilities())({{}}, {{'cpu': type(r.devices['cpu'])(True, {odd!r})}}, 0)"
    )
    rendered = f"display({{'text/markdown': {report}._repr_markdown_()}}, raw=True)"
    tab = lab.new("%gpuinfo", rendered, kernel=kernel)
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
    assert copied.startswith("gpu_notebook ")
    fixed = re.sub(r"build cache: .*", "", copied)  # Its random name may need an escape.
    assert not re.search(r"&#|\\_", fixed)
    checks = tab.evaluate("{k: v.available for k, v in gn.capabilities().browser.checks.items()}")
    assert len(checks) == 10
    assert "**browser** (available): Software only" in copied
    assert not tab.page.workers  # Nobody has asked for gpu.js.
    assert (checks["Single precision"], checks["Headless GL"]) == (True, False)
    expect(tab.output(2).locator("p")).to_have_text(f"cpu (available): {odd}")


def read_a_kernels_code(tab, output):
    """Of kernel 2, whose lines stay whole, in a panel that the pointer and the keys widen."""
    panel, divider = output.locator(".gn-panel"), output.get_by_role("separator")
    for key in "ArrowDown", "ArrowDown", "Enter":
        tab.page.keyboard.press(key)
    expect(panel).to_contain_text(re.compile(r"Kernel 2.*µs.*EXPORT void kernel2\(", re.DOTALL))
    code = panel.locator("pre")
    rows = code.evaluate("""pre => {
        const range = new Range();
        range.selectNodeContents(pre);
        return new Set([...range.getClientRects()].map(box => box.top)).size;
    }""")
    assert rows == len(code.inner_text().split("\n"))
    width, handle = panel.bounding_box()["width"], divider.bounding_box()
    divider.hover()
    tab.page.mouse.down()
    tab.page.mouse.move(handle["x"] + handle["width"] / 2 - 200, handle["y"] + 50)
    tab.page.mouse.up()
    assert panel.bounding_box()["width"] == pytest.approx(width + 200, abs=2)
    divider.press("ArrowLeft")
    assert panel.bounding_box()["width"] > width + 230


def test_the_graph_shows_faults_values_and_code_by_mouse_and_keyboard(lab):
    spoil = "model[0].bias.assign(-100)\nx.name = '<b>x</b>'"
    ends_by_zeroing = f"{STEP.removeprefix('optimizer.zero_grad()')}\noptimizer.zero_grad()"
    eager = "(gn.sin(gn.tensor(1.0, requires_grad=True)) + 1).graph()"
    tab = lab.new(f"{XOR}\n{spoil}", f"%%gputape step --graph{ends_by_zeroing}", eager)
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
    read_a_kernels_code(tab, output)
    expect(tab.output(3).get_by_role("status")).to_contain_text("whose memory has been freed")
    tab.output(3).get_by_role("button", name=re.compile("^sin")).click()
    expect(tab.output(3).locator(".gn-panel")).to_contain_text("keep it in a variable")

    bar, refresh = output.locator(".gn-bar"), output.get_by_role("button", name="Look again")
    tab.evaluate("[y.assign(np.nan), step.run()]")
    refresh.click()
    expect(bar).to_contain_text("NaN or infinity")
    expect(tab.page.locator(".jp-Notebook .jp-Cell")).to_have_count(4)  # No key was a shortcut.
    picture = "".join(tab.save()["cells"][2]["outputs"][-1]["data"]["image/svg+xml"])
    assert "Red: NaN or infinity" in picture
    assert 'fill="#e5484d" fill-opacity="0.35"' in picture
    tab.page.reload()
    expect(bar).to_contain_text("NaN or infinity")

    # A Refresh that fails keeps the marks, and says so.
    tab.wait_for_kernel()
    run = "lambda: step.run(1, callback=lambda history: (started.set(), time.sleep(600)))"
    threading = "__import__('threading')"
    tab.evaluate(f"not globals().update(started={threading}.Event())")
    tab.evaluate(f"[{threading}.Thread(target={run}, daemon=True).start(), started.wait()]")
    refresh.click()
    expect(bar).to_contain_text(re.compile("NaN or infinity.*from an earlier check: another"))


@contextlib.contextmanager
def busy_and_then_dead(tab, cell):
    """Python answers nothing in the block, and crashes at its end."""
    signal = tab.path.with_suffix(".crash")
    wait = f"while not os.path.exists({signal.name!r}): time.sleep(0.05)"
    tab.cell(cell).locator(".cm-content").fill(f"import os\nprint('asleep')\n{wait}\nos._exit(1)")
    tab.command("notebook:run-cell")
    expect(tab.output(cell)).to_contain_text("asleep")
    yield
    signal.touch()
    tab.page.locator(".jp-Dialog .jp-mod-accept").click()  # It says that the kernel has died.


BUSY = """\
import os, threading
count = gn.zeros(())
with gn.Tape() as step:
    count += 1
step.run()
view, threads = gn.GraphView(step), []
view.on_msg(lambda *_: threads.append(threading.current_thread()))
view.comm._reply_subshell_for = None  # Or ipykernel 7.4 would overrule the page's choice.
view"""
# As JupyterLab does under its setting `commsOverSubshells`.
USE_A_SUBSHELL = """async () => {
    const { kernel } = jupyterapp.shell.currentWidget.sessionContext.session;
    for (const comm of kernel._comms.values()) {
        comm.commsOverSubshells = "perCommTarget";
        await comm.subshellStarted;
    }
}"""
COUNTING = """\
print("counting")
expected = 1
while not os.path.exists("stop counting"):
    step.run()
    count += 1
    expected += 2
    assert count.item() == expected
    time.sleep(0.001)"""


def test_a_click_during_a_run_leaves_it_alone_and_a_lost_python_ends_the_wait(lab):
    tab = lab.new(BUSY, COUNTING)
    tab.run_all()
    output, panel = tab.output(1), tab.output(1).locator(".gn-panel")
    expect(tab.output(2)).to_contain_text("counting")
    tab.page.evaluate(USE_A_SUBSHELL)
    node = output.get_by_role("button", name=re.compile("^add"))
    node.click()
    expect(panel).to_contain_text("Waiting for Python")
    tab.path.with_name("stop counting").touch()
    expect(panel).to_contain_text("µs")
    count, expected = tab.evaluate("[count.item(), expected]")
    assert count == expected > 1
    assert tab.evaluate("any(thread.name.startswith('subshell') for thread in threads)")
    expect(tab.output(2)).to_have_text("counting")
    shown = panel.locator("dt:text-is('is') + dd").inner_text()
    assert float(shown) == pytest.approx(expected, rel=1e-3)

    with busy_and_then_dead(tab, 2):
        node.click()
        expect(panel).to_contain_text("Waiting for Python")
    expect(panel).to_contain_text("Python is not there to answer")
    expect(output.get_by_role("button", name="Look again")).to_be_disabled()
    expect(output.get_by_role("button", name="Fit")).to_be_enabled()


@pytest.mark.slow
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


def profile_cells():
    source = TRANSPOSES.partition("template <int PAD>")[2].replace(" + PAD", "")
    source = source.replace("__syncthreads();", "__syncthreads();  // <b>wait</b>")
    launch = "a = np.ones(4096, 'f4')\ntiled[(2, 2), (32, 32)].profile(a, a + 1, 64)"
    return f"%%gpukernel\n{source}", launch


def step_through_the_profile(output):
    caption, picture = output.locator(".gn-caption"), output.get_by_role("application")
    expect(output.locator("tr[data-level=bad]")).to_contain_text("8  out[y * n + x] = tile[")
    expect(output.locator(".gn-lines")).to_contain_text("<b>wait</b>")
    expect(caption).to_contain_text("31 bank conflicts")
    output.get_by_role("combobox", name="Warp").select_option("3")
    for key in "ArrowDown", "b", "ArrowDown":
        picture.press(key)
    expect(caption).to_contain_text("Lane 1, thread (1, 3), reads tile[1][3], in bank 3.")
    output.get_by_role("combobox", name="Block").select_option(label="(1, 0)")
    picture.press("ArrowRight")
    expect(caption).to_contain_text("writes out[2241]")
    output.get_by_role("button", name="Previous barrier").click()
    expect(output).to_contain_text("1 of 2: from the start to the barrier on line 6")
    picture.locator("[data-lanes='5']").last.hover()
    expect(caption).to_have_text("4 sectorsLane 5, thread (5, 3), reads in[229].")


def test_a_profile_steps_and_a_reopened_notebook_shows_pictures(lab):
    training = f"%%gputape step --steps 100000 --plot loss --graph\n{STEP}"
    tab = lab.new("%gpuinfo", XOR, training, *profile_cells())
    tab.run_all()
    tab.evaluate("0")
    expect(tab.page.locator(".gn")).to_have_count(4)
    step_through_the_profile(tab.output(5))
    expect(tab.page.locator(".jp-Notebook .jp-Cell")).to_have_count(6)  # No key was a shortcut.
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
    expect(tab.output(5).get_by_alt_text("Profile of tiled")).to_be_visible()
    expect(tab.page.locator(".jp-Notebook")).not_to_contain_text("model not found")


HALVING = """\
%%gpukernel
__global__ void halving(float* x) {
  __shared__ float s[64];
  int i = threadIdx.x;
  s[i] = x[i];
  __syncthreads();
  if (i < 32) s[i] += s[i + 32];
  __syncthreads();
  if (i < 16) x[i] = s[i];
}"""
# The height of the smallest text, and whatever sticks out of the view with no way to scroll to it.
MEASURE = """view => {
    const shown = [...view.querySelectorAll("*")].filter(x => x.checkVisibility());
    const heights = shown.filter(x => x.matches("text")).map(x => x.getBoundingClientRect().height);
    const scrolls = x => x.closest(".gn-canvas, .gn-lines, [role=application], pre");
    const edge = view.getBoundingClientRect().right + 1;
    const cut = shown.filter(x => !scrolls(x) && x.getBoundingClientRect().right > edge);
    return [Math.min(99, ...heights), cut.map(x => x.outerHTML.slice(0, 80))];
}"""


def test_views_are_readable_when_narrow_and_a_profile_shows_only_the_named_warp(lab):
    training = f"%%gputape step --steps 100 --plot loss --graph\n{STEP}"
    profile = "halving[1, 64].profile(np.ones(64, 'f4'))"
    tab = lab.new("%gpuinfo", XOR, training, HALVING, profile)
    tab.command("application:toggle-left-area")
    tab.page.set_viewport_size({"width": 520, "height": 1500})
    tab.run_all()
    expect(tab.page.locator(".gn")).to_have_count(4)
    tab.output(3).get_by_role("button", name=re.compile("^Fused")).click()
    tab.output(3).locator(".gn-op").first.click()
    expect(tab.output(3).locator(".gn-panel pre")).to_be_visible()
    assert tab.output(3).locator(".gn-panel").bounding_box()["width"] > 350
    for view in tab.page.locator(".gn").all():
        height, cut_off = view.evaluate(MEASURE)
        assert (height >= 8.5, cut_off) == (True, []), height

    output = tab.output(5)
    warp, caption = output.get_by_role("combobox", name="Warp"), output.locator(".gn-caption")
    output.get_by_role("button", name="Next barrier").click()
    output.get_by_role("button", name="7: store s").click()
    warp.select_option("1")
    expect(output.get_by_role("application")).to_have_text("No requests here.")
    expect(output).to_contain_text("2 of 3: from the barrier on line 6")
    warp.select_option("0")
    expect(caption).to_contain_text("Each of 32 active lanes writes")

    with busy_and_then_dead(tab, 2):
        warp.select_option("1")
        expect(output).to_contain_text("Waiting for Python")
        expect(caption).to_be_hidden()
    expect(warp).to_be_disabled()
    expect(warp).to_have_value("0")
    expect(caption).to_be_visible()


def test_kernel_cells_are_highlighted_in_their_language(lab):
    tab = lab.new("%%gpukernel\nvoid f() {}", "%%gpukernel js\nfunction f() {}", "void = 1")
    for number, language in enumerate(["python", "cpp", "javascript", "python"]):
        expect(tab.cell(number).locator(".cm-content")).to_have_attribute("data-language", language)
    tab.cell(3).locator(".cm-content").fill("%%gpukernel opencl\n__kernel void f() {}")
    expect(tab.cell(3).locator(".cm-content")).to_have_attribute("data-language", "cpp")
