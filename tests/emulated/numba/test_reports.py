"""Mistakes in Numba's kernels are reported in Python's terms, and right kernels stay fast."""

import ctypes
import random
import re
import subprocess
import sys
import traceback
import warnings
from pathlib import Path

import numpy as np
import pytest
from numba import cuda, float32
from numba.core.errors import NumbaError

import gpu_notebook as gn
from benchmarks.suites import numba_cuda
from gpu_notebook.backends.selection import checks_everything

pytestmark = [
    pytest.mark.emulation_only,
    pytest.mark.filterwarnings("ignore::numba.NumbaPerformanceWarning"),
]


def zeros(*shape):
    return cuda.to_device(np.zeros(shape, np.float32))


def line_with(code):
    return [row.strip() for row in Path(__file__).read_text("utf-8").split("\n")].index(code) + 1


@cuda.jit(device=True)
def element(row, k):
    return row[k]


@cuda.jit
def stray(a, case, k):
    tile, rest = cuda.shared.array((2, 3), float32), cuda.shared.array(0, float32)
    i, j = cuda.grid(2)
    if case == 0:
        a[i, j] = 1
    elif case == 1:
        a[0, 0] = element(a[1], k)
    elif case == 2:
        tile[0][k] = 1
    elif case == 3:
        cuda.atomic.add(a, (k, 0), 1)
    elif case == 4:
        rest[k] = 1
    elif case == 5:
        tile[k, 0] = 1
    elif case == 6:
        steps = 1, 2, 3
        a[0, 0] = steps[k]
    elif case == 7 and k <= a.shape[1]:
        a[0, k] = 7
    elif case == 8 and k < a.shape[1]:
        a[0, k] = 8
    elif case == 9 and 0 <= k < a.shape[1]:
        a[k, 0] = 9


@pytest.mark.parametrize(
    ("case", "k", "code", "words"),
    [
        (
            0,
            0,
            "a[i, j] = 1",
            "index 6 is out of bounds for axis 1 with size 6: a has shape (4, 6)",
        ),
        (0, 0, "a[i, j] = 1", "8 threads along y: guard the access with `if j < a.shape[1]:`"),
        (1, -7, "return row[k]", "read row, but index -7 is out of bounds for axis 0 with size 6"),
        (2, 3, "tile[0][k] = 1", "wrote tile[0], but index 3 is out of bounds for axis 0"),
        (3, 4, "cuda.atomic.add(a, (k, 0), 1)", "updated a, but index 4 is out of bounds"),
        (4, 0, "rest[k] = 1", "the fourth value in kernel[grid, block, stream, bytes]"),
        (5, -3, "tile[k, 0] = 1", "tile has shape (2, 3)"),
        (6, 3, "a[0, 0] = steps[k]", "read steps, but index 3 is out of bounds"),
        (7, 6, "a[0, k] = 7", "index 6 is out of bounds for axis 1"),
        (8, -7, "a[0, k] = 8", "index -7 is out of bounds for axis 1"),
        (9, 4, "a[k, 0] = 9", "index 4 is out of bounds for axis 0"),
    ],
)
def test_an_index_that_leaves_its_axis(case, k, code, words):
    block = (3, 8) if case == 0 else 1
    with warnings.catch_warnings(action="ignore"), pytest.raises(gn.KernelError) as caught:
        stray[1, block](zeros(4, 6), case, k)
    assert words in str(caught.value)
    assert code in str(caught.value)
    assert (caught.value.kind, caught.value.line) == ("out-of-bounds", line_with(code))
    assert_shows_only_the_users_frames(caught)


def no_barrier(a):
    tile = cuda.shared.array((4, 8), float32)
    j, i = cuda.grid(2)
    tile[i, j] = a[i, j]
    a[i, j] = tile[3 - i, j]


def no_barrier_in_loop(a):
    j, i = cuda.grid(2)
    for step in range(1, 3):
        if i == 0:
            a[step, j] = a[step - 1, 7 - j] + j + 1


def lost_update(a):
    a[1, 2] += cuda.threadIdx.x


def lost_maximum(a):
    a[0, 0] = max(a[0, 0], float32(cuda.threadIdx.x))


def divergent_barrier(a):
    j, i = cuda.grid(2)
    if j < 3:
        cuda.syncthreads()
    a[i, j] = 1


def unset_tile(a):
    tile = cuda.shared.array((4, 8), float32)
    j, i = cuda.grid(2)
    a[i, j] = tile[i, j]


MISTAKES = {
    no_barrier: f"Put cuda.syncthreads() before line {line_with('a[i, j] = tile[3 - i, j]')}",
    no_barrier_in_loop: "Put cuda.syncthreads() at the end of the body of the loop on line",
    lost_update: "use an atomic: cuda.atomic.add.",
    lost_maximum: "use an atomic: cuda.atomic.max.",
    divergent_barrier: f"Move it out of the condition on line {line_with('if j < 3:')}",
    unset_tile: "read tile[0, 0], which nothing has written",
}


@pytest.mark.parametrize("function", MISTAKES, ids=lambda function: function.__name__)
def test_the_default_check_advises_in_python(function):
    with pytest.warns(gn.KernelWarning, match=re.escape(MISTAKES[function])) as caught:
        cuda.jit(function)[1, (8, 4)](zeros(4, 8))
    (warning,) = (each for each in caught if each.category is gn.KernelWarning)
    assert warning.filename == __file__
    assert not re.search(r"__sync|atomic[A-Z]|\]\[", str(warning.message))


def test_the_full_checker_raises_and_names_elements_of_any_layout():
    kernel, token = cuda.jit(lost_update), checks_everything.set(True)
    try:
        for array in zeros(4, 8), zeros(8, 4).T, zeros(9, 9)[::-2, 1::2]:
            with pytest.raises(gn.KernelError, match=re.escape("wrote a[1, 2] on line")):
                kernel[1, 2](array)
    finally:
        checks_everything.reset(token)


def test_a_profile_counts_the_lines_of_python():
    @cuda.jit
    def strided(x, y):
        i = cuda.grid(1)
        if i % 2 == 0:
            y[0, i] = x[i, 0] * float32(2) + x[i, 0] ** float32(0.5)

    with gn.profile(show=False) as profiles:
        strided[2, 32](zeros(64, 8), zeros(1, 64))
    (profile,) = profiles
    line = line_with("if i % 2 == 0:")
    test, work = profile.lines[line], profile.lines[line + 1]
    assert (test.branches, test.divergent_branches) == (2, 2)
    assert (work.flops, work.global_loads.sectors, work.global_stores.sectors) == (96, 64, 8)
    assert profile.requests[0].elements[2] == "x[2, 0]"
    assert "y[0, i] = x[i, 0]" in repr(profile)


def test_indices_that_may_wrap_keep_lockstep_and_vector_accesses(capsys):
    @cuda.jit("void(float32[:, :], float32[:, :], int64)")
    def smooth(x, y, shift):
        for row in range(cuda.blockIdx.x, x.shape[0], cuda.gridDim.x):
            for j in range(cuda.threadIdx.x, x.shape[1], cuda.blockDim.x):
                y[row, j] = element(x[row - 1], j - shift)
            cuda.syncthreads()

    x = np.arange(500, dtype=np.float32).reshape(5, 100)
    y = np.zeros_like(x)
    with gn.debug():
        smooth[2, 32](x, y, 3)
    np.testing.assert_array_equal(y, np.roll(x, (1, 3), (0, 1)))
    shown = "".join(capsys.readouterr())
    assert "16 lanes in lockstep" in shown
    assert re.search(r"= offset .*; linear, stride 4\n.*store ", shown)
    assert not re.search(
        r"= phi .*; varying", shown.partition("16 lanes")[2].partition("define")[0]
    )


def test_a_short_last_axis_keeps_vector_accesses(capsys):
    @cuda.jit
    def brightness(pixels, out):
        i = cuda.grid(1)
        out[i] = pixels[i, 0] + pixels[i, -1]

    for channels in 3, 4, 5:
        pixels, out = np.arange(32.0 * channels).reshape(32, channels), np.zeros(32)
        with gn.debug():
            brightness[1, 32](pixels, out)
        np.testing.assert_array_equal(out, pixels[:, 0] + pixels[:, -1])
        is_linear = f"linear, stride {8 * channels}" in "".join(capsys.readouterr())
        assert is_linear == (channels < 5)


def assert_shows_only_the_users_frames(caught):
    assert {frame.filename for frame in traceback.extract_tb(caught.tb)} == {__file__}
    assert caught.value.__suppress_context__ or not caught.value.__context__


def test_arguments_that_do_not_fit_a_signature():
    @cuda.jit("void(int32[:, ::1], int32)")
    def fill(x, n):
        x[0, 0] = n

    x = np.zeros((2, 3), np.int32)
    for fitting in x, x.view(np.uint32), cuda.to_device(x)[:1, :2]:
        with warnings.catch_warnings(action="error", category=gn.KernelWarning):
            fill[1, 1](fitting, 1)
    for other, words in (x.astype(np.int64), "holds int64"), (x.T, "not contiguous in C order"):
        with pytest.warns(gn.KernelWarning, match=f"signature of fill .*`x` as .*{words}") as seen:
            fill[1, 1](other, 1)
        assert seen.pop(gn.KernelWarning).filename == __file__
    for shape, arguments, kind, words in [
        ((1, 1), (x[0], 1), TypeError, "`x` as .* the argument has 1 dimension$"),
        ((1, 1), (x, 1.5), TypeError, "`n` as int32: 'float' object"),
        ((1, 1), (x[:, ::2], 1), ValueError, "non-contiguous"),
        ((1, 1, 128), (cuda.to_device(x), 1), AttributeError, "the third value"),
        ((1, 1, 0, 8.0), (x, 1), ctypes.ArgumentError, "must be an integer"),
    ]:
        with pytest.raises(kind, match=words) as caught:
            fill[shape](*arguments)
        assert_shows_only_the_users_frames(caught)


def makes_a_list(x):
    steps = [1, 2]
    x[0] = steps[1]


def copies_a_slice(x):
    x[:1] = x[1:]


def returns(x):
    return x[0]


def calls_python(x):
    x[0] = line_with(x)


def sizes_a_tile(x):
    x[0] = cuda.shared.array(len(x), float32)[0]


def draws(x):
    x[0] = random.random()


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (makes_a_list, "cannot allocate memory"),
        (copies_a_slice, "cannot allocate memory"),
        (returns, "|     return x[0]\nA kernel cannot return a value"),
        (calls_python, "needs `@cuda.jit(device=True)`"),
        (sizes_a_tile, "must be a constant"),
        (draws, "numba.cuda.random"),
    ],
)
def test_a_kernel_that_numba_refuses_gets_a_cure(function, words):
    with pytest.raises((NumbaError, AttributeError, gn.CompileError)) as caught:
        cuda.jit(function)[1, 1](zeros(2))
    assert words in "".join(traceback.format_exception_only(caught.value))
    assert_shows_only_the_users_frames(caught)


CELLS = """
from IPython import InteractiveShell
shell = InteractiveShell.instance()
for cell in (
    "from numba import cuda\\nimport numpy as np",
    "@cuda.jit\\ndef last(x):\\n    return x[len(x)]",
    "%time pass\\n@cuda.jit\\ndef k(x):\\n    x[0] = last(x)",
    "try: k[1, 1](np.zeros(3))\\nexcept Exception as error: print(error)",
):
    shell.run_cell(cell, store_history=True)
"""


def test_a_device_function_in_another_cell(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    shown = subprocess.run([sys.executable, "-c", CELLS], capture_output=True, text=True).stdout
    assert "out-of-bounds read in k, line 3 of cell In[2]\n    3 |     return x[len(x)]" in shown


@pytest.mark.slow
def test_the_benchmarks_kernels_are_right():
    for work in numba_cuda.works(256)[4:]:
        numba_cuda.contender(work)
