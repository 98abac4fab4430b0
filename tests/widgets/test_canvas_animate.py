"""What `gn.animate` gives to its function, and how frames flow to pages."""

import enum
import itertools
import time
import traceback

import ipywidgets
import nbclient
import nbformat
import numpy as np
import pytest
from ipywidgets.widgets.widget import _instances

import gpu_notebook as gn
from gpu_notebook.widgets.canvas import stream
from gpu_notebook.widgets.canvas.frames import Frame, Style
from gpu_notebook.widgets.canvas.pointer import Pointer, PointerEvents

Rule = enum.Enum("Rule", "life maze")
EYE = np.eye(2)


def test_controls_start_as_those_of_interact_and_leave_no_widget():
    calls, canvas = [], gn.Canvas()

    def frame(rule: Rule, a, b, c, d, e, f, g=3, h=0.25, i="x", j=True, **more):
        calls.append({name: x for name, x in locals().items() if name not in ("calls", "canvas")})
        canvas.show(EYE)

    controls = {
        "a": (0, 10),
        "b": (0.0, 1.0, 0.25),
        "c": {"slow": 0.1, "fast": 1},
        "d": ipywidgets.fixed(None),
        "e": ipywidgets.FloatLogSlider(100),
        "f": [("one", 1), ("two", 2)],
        "g": range(5),
        "h": (0.0, 1.0),
        "size": 7,
    }
    before = set(_instances)
    assert gn.animate(frame, 2, **controls) is None
    assert set(_instances) == before
    ipywidgets.interactive(frame, **controls).update()
    assert calls[0] == calls[1] == calls[-1]


def test_a_default_that_is_no_control_stays():
    calls = []
    gn.animate(lambda pointer, a=None, b=EYE: calls.append((pointer.buttons, a, b is EYE)), 1)
    assert calls == [(0, None, True)]

    def frame(history=[], red=(1, 0, 0), limit=np.inf):  # noqa: B006
        calls.append((history, red, limit))

    gn.animate(frame, 1)
    assert calls[-1] == ([], (1, 0, 0), np.inf)


def test_a_slider_starts_at_a_float_default_between_whole_or_equal_bounds():
    calls = []
    gn.animate(lambda a=0.2, b=3, c=1.0: calls.append((a, b, c)), 1, a=(0, 1), b=(0, 9), c=(1, 1))
    assert repr(calls) == "[(0.2, 3, 1.0)]"


def test_the_pointer_tells_how_far_it_has_moved_since_the_frame_before():
    events = PointerEvents()

    def moved(*states):
        for state in states:
            events.note(state)
        events.release()
        assert events.read() == events.read()
        return events.read().dx, events.read().dy

    assert moved(Pointer(5, 5, inside=True)) == (0, 0)
    assert moved(Pointer(6, 5, inside=True), Pointer(8, 4, inside=True)) == (3, -1)
    assert moved() == (0, 0)
    assert moved(Pointer(1, 1, 1, inside=True), Pointer(3, 2, 1, inside=True)) == (0, 0)
    assert moved() == (2, 1)


@pytest.mark.parametrize(
    ("frame", "options", "error", "told"),
    [
        (EYE, {}, TypeError, "give a function"),
        (lambda: EYE, {"frames": 2.5}, ValueError, "frames is how many"),
        (lambda: EYE, {"fps": 0}, ValueError, "fps must be a number"),
        (lambda: EYE, {"rate": 1}, TypeError, "no parameter `rate`"),
        (lambda: EYE, {"cmap": "nope"}, ValueError, "no colour map 'nope'"),
        (lambda: 3.5, {}, TypeError, r"what <lambda>\(\) returned: an array is needed, not float"),
        (lambda: gn.Canvas().show(EYE), {"vmax": 1}, TypeError, "vmax is for arrays that"),
        (lambda i: EYE, {}, TypeError, r"nothing gives <lambda>\(\) its `i`"),
        (lambda a, b: EYE, {"a": 1, "b": ipywidgets.DatePicker()}, TypeError, "`b` is a DateP"),
        *[
            (lambda a: EYE, {"a": spelling}, ValueError, "(?s)`a=.*` is no control")
            for spelling in [None, (1, 0), (0, np.inf), ("x", "y"), [], EYE, itertools.count()]
        ],
    ],
)
def test_bad_input(frame, options, error, told):
    with pytest.raises(error, match=told):
        gn.animate(frame, **options)


def test_an_error_keeps_the_users_line_and_the_last_frame():
    canvas, arrays = gn.Canvas(), iter([EYE, EYE, "oops"])

    def my_frame():
        canvas.show(next(arrays))

    with pytest.raises(TypeError) as caught:
        gn.animate(my_frame)
    assert "my_frame" in [line.name for line in traceback.extract_tb(caught.tb)]
    assert repr(canvas) == "<canvas of 2 x 2 pixels, at frame 2>"


def test_under_nbclient_each_cell_has_one_picture():
    cells = [
        "import gpu_notebook as gn\ngn.animate(lambda n=1: [[n, 2]], 50, fps=0.1)",
        "canvas = gn.Canvas()\nfor n in range(3):\n    canvas.show([[n], [1]])\ncanvas",
    ]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    nbclient.execute(notebook, timeout=120)
    (first,), (second,) = (cell.outputs for cell in notebook.cells)
    assert set(first.data) == set(second.data) == {"image/png", "text/plain"}
    assert first.data["text/plain"] == "<canvas of 2 x 1 pixels, at frame 50>"
    assert second.data["text/plain"] == "<canvas of 1 x 2 pixels, at frame 3>"


class Wire:
    """A stream, and what it has sent."""

    def __init__(self):
        self.messages, self.count = [], 0
        self.stream = stream.Stream(lambda message, _: self.messages.append(message))

    def show(self, times, pages=()):
        """These pages draw at once. Gives the counts of the frames that were sent."""
        start = len(self.frames())
        for _ in range(times):
            time.sleep(0.01)
            self.count += 1
            self.stream.offer(Frame("show", EYE, Style(), 16, self.count))
            self.stream.send_if_room()
            for page in pages:
                self.stream.acknowledge(page, self.frames()[-1]["number"])
        return [frame["count"] for frame in self.frames()[start:]]

    def frames(self):
        return [message["frame"] for message in self.messages if "frame" in message]


def test_the_slowest_page_sets_the_pace_until_it_leaves_or_falls_silent(monkeypatch):
    monkeypatch.setattr(stream, "_SILENCE_SECONDS", 1000)
    monkeypatch.setattr(stream, "_IDLE_SECONDS", 1000)
    wire = Wire()
    for page in "fast", "slow", "closed":
        wire.stream.join(page)
    assert wire.show(8, ["fast"]) == [1, 2, 3, 4]
    wire.stream.leave("slow")
    assert wire.show(2, ["fast"]) == []
    monkeypatch.setattr(stream, "_SILENCE_SECONDS", 0.005)
    assert wire.show(3, ["fast"]) == [11, 12, 13]


def test_a_page_that_comes_back_still_gets_the_value_under_its_pointer():
    """Without it, the page would go on showing the last value that it got."""
    wire = Wire()
    wire.stream.join("page")
    wire.stream.hover("page", (1, 1))
    wire.stream.leave("page")
    wire.stream.join("page")
    wire.show(1)
    assert wire.frames()[-1]["values"] == {"page": [1, 1, "1.0"]}


def test_frames_that_were_lost_do_not_block_the_stream_for_ever(monkeypatch):
    monkeypatch.setattr(stream, "_SILENCE_SECONDS", 0.005)
    monkeypatch.setattr(stream, "_IDLE_SECONDS", 1000)
    wire = Wire()
    assert wire.show(8) == [1, 2, 3, 4]
    wire.stream.acknowledge("page", wire.messages[-1]["probe"])
    assert wire.show(1) == [9]
