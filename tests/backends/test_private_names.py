"""What `backends/opencl/private.py` does is still needed, and its public twins work."""

import re
import timeit
from pathlib import Path

import numpy as np
import pytest

import gpu_notebook as gn
from gpu_notebook.backends.selection import resolve
from tests.conftest import using

cl = pytest.importorskip("pyopencl")
private = pytest.importorskip("gpu_notebook.backends.opencl.private")

DOUBTFUL = "#warning careful\nkernel void k(global int* x, int n) { x[0] = n; }"


@pytest.fixture
def context():
    with using("opencl"):
        yield resolve().queue.context


@pytest.fixture(autouse=True)
def _whatever_is_installed(monkeypatch):
    """So these tests say whether the limit can be raised for a new release."""
    monkeypatch.setattr(private, "IS_KNOWN", True)


def test_no_other_file_uses_a_private_name():
    names = re.compile(r"\bcl\._|\._set_arg_|\._enqueue_|\._build\(b")
    files = [f for f in Path(gn.__file__).parent.rglob("*.py") if "opencl" in f.parts[-3:]]
    assert [f.name for f in files if names.search(f.read_text("utf-8"))] == ["private.py"]


def test_the_public_build_warns_of_any_log(context):
    with pytest.warns(cl.CompilerWarning):  # If not, `new_program` and `build` can go.
        cl.Program(context, DOUBTFUL).build()


def test_the_public_setter_is_slow_for_bytes(context):
    private.build(program := private.new_program(context, DOUBTFUL), "-w")
    kernel = cl.Kernel(program, "k")

    def seconds(setter):
        return min(timeit.repeat(lambda: setter(1, bytes(4)), number=20, repeat=20))

    slow, quick = seconds(kernel.set_arg), seconds(private.bytes_setter(kernel))
    assert slow > 3 * quick, "`set_arg` has become quick: bytes_setter can go"


def test_an_unknown_release_gets_only_public_calls(context, monkeypatch):
    monkeypatch.setattr(private, "IS_KNOWN", False)
    with pytest.warns(gn.CompileWarning, match="line 1: careful") as caught:
        kernel = gn.compile(DOUBTFUL + " // Through public calls.", "opencl")["k"]
    assert len(caught) == 1
    kernel[1, 1](x := np.zeros(1, np.int32), 7)
    assert x[0] == 7
    assert (gn.tensor([1.0, 2.0]) * 3 + 11).numpy().tolist() == [14, 17]
    with pytest.raises(gn.CompileError, match=r"line 1: .*'y'"):
        gn.compile("kernel void k() { y = 0; }", "opencl")
