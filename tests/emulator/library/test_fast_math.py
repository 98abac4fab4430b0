"""`--use_fast_math` and its parts give the special cases of the PTX that nvcc writes for them."""

import functools

import numpy as np
import pytest

from gpu_notebook.emulator.compiler import compile_kernel
from gpu_notebook.emulator.llvm.frontend import emit_ir
from gpu_notebook.emulator.llvm.unit import Unit
from gpu_notebook.emulator.lowering import fast_math
from gpu_notebook.emulator.lowering.simplify import simplify
from gpu_notebook.emulator.modes import RUN
from gpu_notebook.toolchain.clang import Target
from gpu_notebook.toolchain.source import Source
from tests.emulator.library.expressions import check, evaluate, float_tuples
from tests.emulator.passes.kernels import text
from tests.emulator.passes.test_examples import assert_shown, example

FAST = ["--use_fast_math"]
TINY, HUGE = np.float32(1e-40), np.float32(1e38)
ONE = np.ones(1, np.float32)
# `tiny` is made from its bits, since arithmetic would flush it.
SETUP = f"""float tiny = __int_as_float((int)one * {TINY.view(np.int32)}), huge = one * 1e38f, s, c;
    int two = one * 2;"""


def flushed(x):
    return np.where(abs(x) < np.finfo(np.float32).smallest_normal, x * 0, x)


def test_functions_become_intrinsics(build):
    expected = {
        "powf(-3 * one, 2)": np.nan,
        "pow(-3 * one, 2.0f)": np.nan,
        "std::pow(-3 * one, 3 * one)": np.nan,
        "powf(0 * one, 0)": np.nan,
        "powf(one, INFINITY)": np.nan,
        "powf(2 * one, 3)": 8,
        "pow(-3 * one, two)": 9,  # An integer exponent is not replaced.
        "pow(-3.0 * one, 2.0)": 9,
        "sinf(1e10f * one)": 0,
        "std::cos(1e10f * one)": 1,
        "tanf(1e10f * one)": 0,
        "(sincosf(1e10f * one, &s, &c), s + c)": 1,
        "sin(1e10 * one)": np.sin(1e10),
        "sinf(one * INFINITY)": np.nan,
        "expf(-90 * one)": 0,
        "exp2f(-127 * one)": 0,
        "exp10f(-39 * one)": 0,
        "logf(tiny)": -np.inf,
        "log2f(tiny)": -np.inf,
        "log10f(-one)": np.nan,
        "rsqrtf(tiny)": np.inf,
        "huge / huge": 0,
        "huge / -1e38f": -0.0,
        "fdividef(huge, huge)": 0,
        "one * INFINITY / huge": np.nan,
        "huge / 0x1p126f": HUGE / 2.0**126,
        "__fdiv_rn(huge, huge)": 1,
        "__fdiv_rz(huge, huge)": 1,
        "huge / (double)huge": 1,
        "tiny": TINY,
        "tiny > 0": 0,
        "(double)tiny * 1e30": 0,
        "1e-310 * one * 1e300": 1e-10,
        "__half2float(__float2half(0x1p-24f * one))": 2.0**-24,
    }
    fast = functools.partial(build, options=FAST)
    header = "#include <cmath>\n#include <cuda_fp16.h>"
    check(fast, expected, np.float32, header=header, setup=SETUP, one=ONE)


def test_ordinary_results_differ_only_in_their_last_bits(build):
    x = np.linspace(0.01, 80, 500, dtype=np.float32)
    names = "exp log log2 log10 sin cos tan tanh sqrt"
    expected = {f"{name}f(x)": getattr(np, name)(x) for name in names.split()}
    expected |= {"powf(x, 2.5f)": x**2.5, "3 / x": 3 / x, "sinf(-x)": np.sin(-x)}
    results = evaluate(functools.partial(build, options=FAST), expected, np.float32, x=x)
    for expression, result in results.items():
        np.testing.assert_allclose(result, expected[expression], rtol=1e-5, err_msg=expression)


@pytest.mark.parametrize("has_doubles", [False, True])
def test_floats_are_flushed_going_in_and_coming_out(build, has_doubles):
    x, y = float_tuples(np.float32, 2, 300)
    a, b = flushed(x), flushed(y)
    expected = {
        "x + y": flushed(a + b),
        "x - y": flushed(a - b),
        "x * y": flushed(a * b),
        "x / y": flushed(a / b),
        "x + 1": a + 1,
        "x + 1e-40f": a + 0,
        "-x": -a,
        "fabsf(x)": abs(a),
        "sqrtf(x)": np.sqrt(a),
        "ceilf(x)": np.ceil(a),
        "x == y": a == b,
        "fmaf(x, y, -0.0f)": flushed(a * b),
        "fmaxf(fabsf(x), 1e-40f)": np.fmax(abs(a), 0),
        "known": 0,
        "copysignf(x, 1)": abs(x),
        "(i & 1 ? x : y) * 1e30f": np.where(np.arange(len(x)) & 1, a, b) * np.float32(1e30),
        "halved": flushed(flushed(a * np.float32(0.5)) * np.float32(0.5)),
    }
    if has_doubles:
        expected["(float)((double)x * 0.25)"] = flushed(a * np.float32(0.25))
    setup = """float halved = x, known = 0x1p-125f;
        for (int k = count; k < count + 2; k++) halved *= 0.5f;
        for (int k = 0; k < 4; k++) known *= 0.5f;"""
    flushing = functools.partial(build, options=["-ftz=true"])
    check(flushing, expected, np.float32, setup=setup, x=x, y=y)


@pytest.mark.parametrize(
    ("options", "power", "quotient", "doubled"),
    [
        ("", 9, 1, 2 * TINY),
        ("--ftz=true", 9, 1, 0),
        ("--prec-div=false --prec-sqrt=false", 9, 1, 2 * TINY),
        ("--ftz=false -use_fast_math", np.nan, 0, 2 * TINY),
        ("--use_fast_math --prec-div=true", np.nan, 1, 0),
    ],
)
def test_each_part_has_its_own_switch(build, options, power, quotient, doubled):
    expected = {"powf(-3 * one, 2)": power, "huge / huge": quotient, "tiny * 2": doubled}
    expected |= {"__fdividef(huge, huge)": 0, "__sinf(1e10f * one)": 0}
    chosen = functools.partial(build, options=options.split())
    check(chosen, expected, np.float32, setup=SETUP, one=ONE)


def test_flushing_ends_with_the_kernel(build):
    source = "__global__ void twice(float* x) { x[blockIdx.x] *= 2; }"
    for options, wanted in ((FAST, 0), ([], 2 * TINY)):
        x = np.full(1000, TINY)
        build(source, options=options)["twice"][len(x), 1](x)
        assert (x == wanted).all()


@pytest.mark.parametrize(
    "target", [Target("aarch64", "darwin", "apple-m1"), Target("x86_64", "win32", "x86-64")]
)
def test_flushing_builds_for_other_systems(target):
    source = Source('extern "C" __global__ void k(float* x) { *x *= 2; }', options=tuple(FAST))
    assert compile_kernel(Unit(emit_ir(source)[0]), "k", target, RUN).code


def test_a_ufunc_has_it_too(build):
    module = build("__device__ float squared(float x) { return powf(x, 2); }", options=FAST)
    np.testing.assert_array_equal(module.ufunc("squared")(np.float32([-2, 2])), [np.nan, 4])


@pytest.mark.parametrize("run_pass", [fast_math.approximate_division, fast_math.flush_subnormals])
def test_the_passes_do_what_their_examples_show(run_pass):
    body, before, after = example(run_pass)
    assert_shown(before, text(body, simplify))
    assert_shown(after, text(body, simplify, run_pass))
