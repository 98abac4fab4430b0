"""The views where no browser is: in a script, in a terminal and under nbclient."""

import json
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest

import gpu_notebook as gn
from gpu_notebook.widgets.graph_facts import Facts
from tests.browser.cells import ENCODER, FIT


def texts(picture):
    return [element.text for element in ElementTree.fromstring(picture).iter() if element.text]


def test_steps_advance_when_a_series_repeats():
    curve = gn.LossCurve()
    for n in range(3):
        curve.log(loss=np.float32(n))
        curve.log({"test loss": gn.tensor([7])} if n else {})
    curve.log(0.5, step=10)
    assert [list(part) for part in curve["loss"]] == [[1, 2, 3, 10], [0, 1, 2, 0.5]]
    assert [list(part) for part in curve["test loss"]] == [[2, 3], [7, 7]]


def test_it_takes_pytorchs_numbers_and_sets_its_rates():
    torch = pytest.importorskip("torch")
    a, b = (torch.ones(1, requires_grad=True) for _ in range(2))
    optimizer = torch.optim.SGD([{"params": a}, {"params": b, "lr": 0.5}], lr=1)
    curve = gn.LossCurve(optimizer=optimizer)
    curve.log(loss=(a * 3).sum())
    curve._receive({"rate": 0.25})
    assert list(curve["loss"][1]) == [3]
    assert [group["lr"] for group in optimizer.param_groups] == [0.25, 0.125]


@pytest.mark.parametrize(
    ("do", "error", "told"),
    [
        (lambda c: c.log(a=2, loss="0.3"), TypeError, "`loss` must be one number"),
        (lambda c: c.log(a=2, loss=np.ones(2)), TypeError, "`loss` must be one number"),
        (lambda c: c.log(a=2, step=0), ValueError, "cannot go back, from 1 to 0"),
        (lambda c: c.log({3: 1}), TypeError, "named by a string"),
        (lambda c: c["b"], KeyError, "no series 'b'"),
        (lambda c: gn.LossCurve(optimizer=0.1), TypeError, "not an optimiser"),
        (lambda c: gn.GraphView(3), TypeError, "a tape, a tensor or a graph"),
        (lambda c: gn.Checklist("cpu"), TypeError, "Checklist takes what .* gives, not str"),
    ],
)
def test_a_mistake_adds_no_point(do, error, told):
    curve = gn.LossCurve()
    curve.log(a=1)
    with pytest.raises(error, match=told):
        do(curve)
    assert list(curve["a"][1]) == [1]


def test_the_picture_keeps_a_spike_and_flags_nan():
    n, curve = gn.tensor(0.0), gn.LossCurve()
    with gn.Tape() as tape:
        n += 1
        loss = gn.where(n == 123_457, 5000, gn.sqrt(250_000 - n))
        loss.name = "</svg> & co"
    history = tape.run(300_000, loss, curve)
    np.testing.assert_array_equal(curve[loss.name][1], history[0])
    picture = curve._picture()["image/svg+xml"]
    assert {"5000", "nan from step 250,001", "</svg> & co nan"} <= set(texts(picture))
    assert len(picture) < 20_000
    assert "(nan from step 250,001)" in repr(curve)


@pytest.mark.parametrize(
    "values", [[], [3], [2, 2], [np.nan], [0, -1], [1e-320, 1e308, -1e308]], ids=str
)
@pytest.mark.parametrize("log_scale", [False, True])
def test_any_numbers_can_be_drawn(values, log_scale):
    curve = gn.LossCurve(log_scale=log_scale)
    for value in values:
        curve.log(value)
    paths = ElementTree.fromstring(curve._picture()["image/svg+xml"]).findall("{*}path")
    assert paths
    assert not any("nan" in path.get("d") or "inf" in path.get("d") for path in paths)


def test_the_graph_shows_the_code_of_a_javascript_launch_and_of_a_fused_kernel(device):
    source = "function twice(a) { return 2 * a[this.thread.x]; }"
    twice = gn.compile(source, "js", output=[2])["twice"]
    with gn.Tape() as tape:
        y = gn.tanh(twice(gn.tensor([0.0, 0.0])))
    facts = Facts(tape.graph())
    launch, fused = (facts.sections([], kernel)[-1]["code"] for kernel in (0, 1))
    assert (launch, "tanh" in fused, len(fused) < 2000, y.shape) == (source, True, True, (2,))


def test_a_tensors_graph_outlasts_backward_and_holds_only_its_own_past(device):
    w = gn.tensor([1.0, 0.0], requires_grad=True, name="w")
    y = (w * w * 3).sum()
    y.backward()
    tree = "%3 sum  float32[]\n└─ %2 multiply  float32[2]\n   ├─ %1 multiply  float32[2]\n"
    assert repr(y.graph()).startswith(tree + "   │  ├─ %0 input w")
    assert gn.GraphView(y)._latest["flags"]["0"]["text"].startswith("1 of 2 units have a gradient")
    with gn.Tape() as tape:
        other, z = gn.exp(w), gn.sin(w.detach()) + 1
    assert [node["op"] for node in z.graph()["nodes"]] == ["input", "sin", "add"]
    assert [kernel["nodes"] for kernel in z.graph()["kernels"]] == [[1, 2]]
    assert len(tape.graph()["nodes"]) == len(other.graph()["nodes"]) + 2


def test_under_nbclient_each_view_is_a_picture_and_a_text():
    import nbclient
    import nbformat

    start = "%load_ext gpu_notebook\nimport numpy as np, gpu_notebook as gn"
    cells = [start, "%gpuinfo", FIT.replace("EPOCHS", "3"), ENCODER.replace("LAYERS", "1")]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    nbclient.execute(notebook, timeout=120, kernel_name="python3")
    (checklist,), (curve,), (graph,) = (
        [out.data for out in cell.outputs] for cell in notebook.cells[1:]
    )
    assert set(checklist) == {"text/plain", "text/markdown"}
    assert set(curve) == set(graph) == {"text/plain", "image/svg+xml"}
    assert "up to step 39\n  loss: " in curve["text/plain"]
    assert {"forward", "backward", "update", "norm1 (LayerNorm)"} <= set(
        texts(graph["image/svg+xml"])
    )
    assert len(json.dumps(notebook)) < 100_000


def test_a_terminal_prints_the_curve_once_and_fit_needs_no_ipython():
    script = """
import sys, gpu_notebook as gn
gn.fit(gn.nn.Linear(1, 1), [[1.0]], [[2.0]])
assert "IPython" not in sys.modules
from IPython.core.interactiveshell import InteractiveShell
cell = "import gpu_notebook as gn\\nc = gn.LossCurve()\\nfor n in 4, 2: c.log(n)"
InteractiveShell.instance().run_cell(cell)
"""
    printed = subprocess.check_output(
        [sys.executable, "-X", "utf8", "-c", script], encoding="utf-8"
    )
    assert printed.endswith("s\nLoss curve, up to step 2\n  loss: 4 █▁ 2\n")
