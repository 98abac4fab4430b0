"""The double functions of `cpu`, against more digits than a double has."""

import functools
import math
import re

import mpmath
import numpy as np
import pytest

import gpu_notebook as gn
from gpu_notebook.emulator.compiler import compile_kernel
from gpu_notebook.emulator.llvm import frontend, unoptimised
from gpu_notebook.emulator.llvm.unit import Unit
from gpu_notebook.emulator.modes import RUN
from gpu_notebook.toolchain.clang import Target
from gpu_notebook.toolchain.source import Source
from tests.emulator.library.expressions import check, evaluate

# The reference, the ulps that CUDA allows, and the range in which the errors are largest.
FUNCTIONS = {
    "exp": (mpmath.exp, 1, -746, 710),
    "exp2": (lambda x: 2**x, 1, -1076, 1025),
    "exp10": (lambda x: 10**x, 1, -324, 309),
    "expm1": (mpmath.expm1, 1, -1, 1),
    "log": (mpmath.log, 1, 0.3, 3),
    "log2": (lambda x: mpmath.log(x, 2), 1, 0.3, 3),
    "log10": (mpmath.log10, 1, 0.3, 3),
    "log1p": (mpmath.log1p, 1, -0.7, 2),
    "sin": (mpmath.sin, 2, -4e6, 4e6),
    "cos": (mpmath.cos, 2, -4e6, 4e6),
    "tan": (mpmath.tan, 2, -4e6, 4e6),
    "asin": (mpmath.asin, 2, -1, 1),
    "acos": (mpmath.acos, 2, -1, 1),
    "atan": (mpmath.atan, 2, -2.5, 2.5),
    "sinh": (mpmath.sinh, 2, -2, 2),
    "cosh": (mpmath.cosh, 1, -2, 2),
    "tanh": (mpmath.tanh, 1, -1, 1),
    "asinh": (mpmath.asinh, 3, -2, 2),
    "acosh": (mpmath.acosh, 3, 1, 1.2),
    "atanh": (mpmath.atanh, 2, -1, 1),
    "cbrt": (mpmath.cbrt, 1, 0, 8),
    "erf": (mpmath.erf, 2, -6, 6),
    "erfc": (mpmath.erfc, 5, -1, 27.3),
}


@mpmath.workprec(90)
def exactly(function, *arguments):
    return np.array(
        [float(function(*map(mpmath.mpf, row))) for row in zip(*arguments, strict=True)]
    )


def test_functions_are_within_the_bounds_of_cuda(build):
    rng = np.random.default_rng(0)
    inputs = {f"for_{name}": rng.uniform(*row[2:], 1000) for name, row in FUNCTIONS.items()}
    calls = {f"{name}(for_{name})": (name, *row[:2]) for name, row in FUNCTIONS.items()}
    expected = {call: exactly(f, inputs[f"for_{name}"]) for call, (name, f, _) in calls.items()}
    ulps = {call: bound for call, (*_, bound) in calls.items()}
    x = rng.uniform(0.6, 1.5, 1000)
    y = rng.uniform(-720, 720, 1000) / np.log(x)
    expected["pow(x, y)"], ulps["pow(x, y)"] = exactly(mpmath.power, x, y), 2
    check(build, expected, np.float64, ulps=ulps, x=x, y=y, **inputs)


def test_sine_and_cosine_near_their_zeros(build):
    x = np.arange(1, 2_100_000) * (np.pi / 2)
    x = x[np.argsort(np.minimum(abs(np.sin(x)), abs(np.cos(x))) / x)[:500]]
    expected = {f"{name}(x)": exactly(getattr(mpmath, name), x) for name in ("sin", "cos", "tan")}
    check(build, expected, np.float64, ulps=2, x=x)


def test_results_that_code_relies_on_are_rounded_correctly(cpu):
    base, power = (a.ravel() for a in np.mgrid[-30:31, 0:11])
    n = np.resize(np.arange(23), len(base))
    expected = {
        "pow(x, y)": base**power,
        "pow(x * x, 0.5)": abs(base),
        "pow(2.0, 35 * x)": np.ldexp(1.0, 35 * base),
        "exp2(35 * x)": np.ldexp(1.0, 35 * base),
        "log2(ldexp(1.0, 34 * x))": 34 * base,
        "exp10(n)": [float(10 ** int(each)) for each in n],
        "log10(exp10(n))": n,
        "cbrt(x * x * x)": base,
        "hypot(3 * x, 4 * x)": 5 * abs(base),
        "log(exp10(n))": [math.log(10 ** int(each)) for each in n],
        "exp(1 + 0 * x)": math.e,
        "4 * atan(1 + 0 * x)": math.pi,
        "acos(0 * x - 1)": math.pi,
    }
    check(gn.compile, expected, np.float64, x=base * 1.0, y=power * 1.0, n=n * 1.0)


def test_lanes_that_need_the_c_library_leave_the_others_alone(cpu):
    """Under a mask, for a value that all lanes share, and one thread at a time."""
    x = np.resize([0.5, 1e22, 2.5, np.nan, -1e9, 0.0, -3.0], 100)
    calls = ["i % 3 ? sin(x) : 7", "i % 3 ? log(x) : 7", "sin(x_all[1])", "sinf(x)"]
    expected = [np.where(np.arange(100) % 3, f(x), 7) for f in (np.sin, np.log)]
    expected += [np.sin(1e22), np.sin(np.float32(x))]
    found = [
        evaluate(functools.partial(gn.compile, check=is_checked), calls, np.float64, x=x)
        for is_checked in (False, True)
    ]
    for call, wanted in zip(calls, expected, strict=True):
        np.testing.assert_allclose(found[0][call], wanted, 3e-7 if "f(" in call else 1e-15)
        np.testing.assert_array_equal(found[0][call], found[1][call])


def test_a_processor_without_fused_multiply_adds_calls_the_c_library_once():
    source = Source("__global__ void k(double* x) { x[threadIdx.x] = pow(x[0], exp(x[1])); }")
    unit = Unit(frontend.emit_ir(source)[0])
    built = compile_kernel(unit, unit.kernels[0], Target("x86_64", "linux", "x86-64"), RUN)
    assert set(built.tables.libm) == {"exp", "pow"}


@pytest.mark.parametrize(("options", "is_fused"), [([], True), (["--fmad=false"], False)])
def test_the_library_leaves_the_fusing_of_other_code_alone(options, is_fused):
    text = "#include <cuda_fp16.h>\n__global__ void k(double* x) { *x = tanh(x[1]) * x[2] + x[3]; }"
    code, _ = frontend.emit_ir(Source(text, options=tuple(options)))
    operations = re.findall(r"= (f(?:add|sub|mul)) contract", unoptimised.detach(code)[0])
    assert operations == (["fmul", "fadd"] if is_fused else [])
