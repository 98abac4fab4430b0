"""What the graph view marks, what it says that it could not check, and what its panel says."""

import copy
import threading

import numpy as np
import pytest

import gpu_notebook as gn
from gpu_notebook.widgets import graph_marks
from gpu_notebook.widgets.graph_facts import Facts
from tests.widgets.test_static import texts

HALF_DEAD = "1 of 2 units have a gradient of zero"


def marked(graph):
    """The texts of the flags by the names of tensors, and the notes."""
    marks = graph_marks.find(graph)
    nodes = {graph["nodes"][int(n)]["name"]: flag["text"] for n, flag in marks["flags"].items()}
    return {name: text for name, text in nodes.items() if name}, marks["notes"]


def sections(graph, op):
    node = next(node for node in graph["nodes"] if op in (node["op"], node["name"]))
    return Facts(graph).sections([node["id"]], None)


def half_dead_step(clear, before=lambda: None):
    w = gn.tensor([3.0, -2.0], requires_grad=True, name="w")
    optimizer = gn.optim.SGD([w], lr=0.125)
    with gn.Tape() as step:
        before()
        (w * gn.maximum(w, 0)).sum().backward()
        optimizer.step()
        clear(w, optimizer)
    return w, optimizer, step


CLEARINGS = {
    "to None": lambda w, optimizer: optimizer.zero_grad(),
    "to zeros": lambda w, optimizer: optimizer.zero_grad(set_to_none=False),
    "by hand": lambda w, optimizer: w.grad.assign(0),
    "after the run": lambda w, optimizer: None,
}


@pytest.mark.parametrize("how", CLEARINGS)
def test_zeroed_gradients_are_computed_again(device, how):
    w, optimizer, step = half_dead_step(CLEARINGS[how])
    step.run()
    if how == "after the run":
        optimizer.zero_grad()
    was_none = w.grad is None
    assert marked(step.graph()) == ({"w": HALF_DEAD}, [])
    gradient = sections(step.graph(), "w")[1]
    assert (gradient["rows"][0], "next step" in gradient["text"]) == (["first", "4.5, 0"], True)
    assert (w.tolist(), w.grad is None) == ([2.25, -2], was_none)
    step.run()
    assert w.tolist() == [1.6875, -2]


def test_looking_ahead_puts_back_what_kernels_and_random_numbers_change(device):
    source = "function more(n) { return n[0] + 1; }"
    more, n, noise = gn.compile(source, "js", output=[1])["more"], gn.zeros(1), gn.zeros(3)

    def before():
        noise.assign(gn.normal(3))
        n.assign(more(n))
        more(n)  # The tape stores `n` before this launch.

    _, _, step = half_dead_step(CLEARINGS["to None"], before)
    draws = []
    for looks in False, True:
        gn.manual_seed(1)
        n.assign(0)
        step.run()
        if looks:
            assert marked(step.graph()) == ({"w": HALF_DEAD}, [])
        draws.append([n.item(), noise.tolist(), gn.normal(2).tolist()])
    assert draws[0] == draws[1]


def test_it_says_what_it_could_not_check(device, monkeypatch):
    w, _, step = half_dead_step(CLEARINGS["to None"])
    assert "run yet" in marked(step.graph())[1][0]
    step.run()
    loaded = copy.deepcopy(step)
    loaded.run()
    flags, (note,) = marked(loaded.graph())
    assert (flags, "zero_grad" in note) == ({}, True)
    w.requires_grad = False
    flags, (note,) = marked(step.graph())
    assert (flags, "out of date" in note) == ({}, True)

    eager = (gn.sin(gn.tensor(1.0, requires_grad=True)) + 1).graph()
    assert marked(eager)[1] == ["Not checked: 3 tensors whose memory has been freed."]

    large, small = gn.full(1 << 19, np.nan), gn.tensor([np.inf], name="small")
    with gn.Tape() as tape:
        total = large.sum() + small
    tape.run()
    monkeypatch.setattr(graph_marks, "MAX_SCANNED_BYTES", 1 << 20)
    note = "Not checked: 1 tensor beyond the limit of 1 MB."
    assert marked(total.graph()) == ({"small": "NaN or infinity in its value"}, [note])
    picture = " ".join(texts(gn.GraphView(tape)._picture()["image/svg+xml"]))
    assert picture.endswith(f"Red: NaN or infinity {note}")


def test_a_tape_that_another_thread_runs_is_left_alone(device):
    _, _, step = half_dead_step(CLEARINGS["to None"])
    started, ended = threading.Event(), threading.Event()
    thread = threading.Thread(
        target=step.run, args=(1, None, lambda _: started.set() or ended.wait())
    )
    thread.start()
    started.wait()
    notes = gn.GraphView(step)._latest["notes"]
    ended.set()
    thread.join()
    assert notes[0].startswith("Nothing is checked: another thread is running the tape")


def test_the_panel_says_where_a_value_is(device):
    x = gn.normal((64, 64))
    with gn.Tape() as tape:
        y = (gn.exp(gn.sin(x)) @ x.T) @ x
        flat = gn.cos(x).reshape(-1)
        flat.name = "flat"
    tape.run()
    graph = tape.graph()
    assert "only inside its kernel" in sections(graph, "sin")[0]["text"]
    assert "scratch memory" in sections(graph, "exp")[0]["text"]
    assert "scratch memory" in sections(graph, "matmul")[0]["text"]
    assert "is a view" in sections(graph, "transpose")[0]["text"]
    assert sections(graph, "cos")[0]["title"] == "Value of flat"
    assert y.shape == (64, 64)

    eager = (gn.sin(gn.tensor(1.0, requires_grad=True)) + 1).graph()
    assert "keep it in a variable" in sections(eager, "sin")[0]["text"]
