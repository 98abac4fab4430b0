"""Habits from Python get a hint, from either compiler."""

import functools

import pytest

import gpu_notebook as gn
from gpu_notebook.backends.cuda import nvrtc
from gpu_notebook.toolchain.source import Source


@pytest.fixture(params=["clang", "nvrtc"])
def refusal(request):
    build = functools.partial(gn.compile, device="cpu")
    if request.param == "nvrtc":
        pytest.importorskip("cupy")
        build = with_nvrtc

    def refusal(body, after=""):
        with pytest.raises(gn.CompileError) as caught:
            build(f"__global__ void k(float* y, int n) {{\n{body}\n}}\n{after}")
        return str(caught.value)

    return refusal


def with_nvrtc(text):
    return nvrtc.compile_source(Source(text), 90)


def test_each_habit_is_named_below_its_line(refusal):
    habits = {
        "y[0] = y[n] ** 2;": "no `**`",
        "atomicAdd(y[n], 1);": "an address",
        "n = len(y);": "no length",
        "y[n][0] = 1;": "one index",
    }
    told = refusal("\n".join(habits)).split("\nline ")
    for error, (line, hint) in zip(told, habits.items(), strict=True):
        assert line in error
        assert hint in error.splitlines()[-1]


def test_comments_and_a_launch(refusal):
    assert "starts with `//`" in refusal("# set it")
    assert "starts with `//`" in refusal("y[0] = 1;  # set it")
    told = refusal("", after="k[1, 1](y, 3)")
    assert told.count("line 4") == told.count("a cell of its own") == 1


def test_an_undeclared_name_does_not_hide_the_other_errors(refusal):
    told = refusal("y[i] = 1;\n" * 6 + "y[0] = j;")
    assert [error[:7] for error in told.splitlines() if error[0] != " "] == ["line 2:", "line 8:"]
