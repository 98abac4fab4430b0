"""The report behind a KernelError: its data, and its one layout."""

import pickle
import warnings
from dataclasses import replace

import pytest

import gpu_notebook as gn
from gpu_notebook.backends.faults import FaultReport, Thread
from gpu_notebook.toolchain.source import Source

RACE = FaultReport(
    "race",
    "race",
    "k",
    (3, None, 1),
    Thread((1, 0, 0), (2, 0, 0)),
    "wrote x, and\nanother read it.",
    ("Wait.",),
    Source("first\nsecond\nthird"),
)


def test_every_part_has_its_place():
    error = replace(RACE, launch_line=2, aftermath="Restart.").error()
    assert (error.kind, error.line) == ("race", 3)
    assert str(error).split("\n") == [
        "race in k, lines 1 and 3",
        "    1 | first",
        "    3 | third",
        "  thread (1, 0, 0) of block (2, 0, 0) wrote x, and",
        "  another read it.",
        "  Wait.",
        "  It was launched on line 2.",
        "    2 | second",
        "Restart.",
    ]


def test_what_is_not_known_is_left_out():
    error = FaultReport("crash", "it crashed.").error()
    assert (str(error), error.line) == ("it crashed.", None)


def test_each_place_warns_once():
    shown = set()
    with warnings.catch_warnings(record=True, action="always") as caught:
        for report in RACE, replace(RACE, what="did so again."), replace(RACE, lines=(2,)):
            report.warn(shown)
    assert [str(w.message).split("\n")[0] for w in caught] == [RACE.headline, "race in k, line 2"]
    assert {(w.category, w.filename) for w in caught} == {(gn.KernelWarning, __file__)}


def test_a_launchs_error_keeps_its_report_through_pickling(cpu):
    source = "__global__ void k(float* x) {\n  x[blockIdx.x * 4 + threadIdx.x] = 1;\n}"
    with pytest.raises(gn.KernelError) as caught:
        gn.compile(source)["k"][2, 4](gn.zeros(7))
    report = pickle.loads(pickle.dumps(caught.value))._report
    assert (report.kernel, report.lines, report.who) == ("k", [2], ((3, 0, 0), (1, 0, 0)))
    assert str(report) == str(caught.value)
