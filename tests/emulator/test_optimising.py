"""Tuned builds of what the optimiser rewrites: their results, their bits and their faults."""

import functools
import math

import numpy as np
import pytest

import gpu_notebook as gn
from gpu_notebook.backends.cpu import tuning

THREADS, BLOCKS = 48, 3
COUNT = THREADS * BLOCKS
X = np.random.default_rng(0).integers(-99, 99, 16 * COUNT, dtype=np.int32)
INDEX, N = np.arange(COUNT), 5
T = INDEX % THREADS
ROWS = X[: 9 * COUNT].reshape(COUNT, 9)


def rotated(rounds):
    values = X[:COUNT].reshape(BLOCKS, THREADS)
    for _ in range(rounds):
        values = values + np.roll(values, -1, axis=1)
    return values.ravel()


def as_c(dividend, divisor):
    return np.fix(dividend / divisor) * 100 + np.fmod(dividend, divisor)


# Each has the arrays x and y, which starts as ones, the number n, and its indices t and i.
RESULTS = {
    "sorted_window": (
        "int w[9], m = 0; for (int a = 0; a < 3; a++) for (int b = 0; b < 3; b++)"
        "w[m++] = x[i * 9 + a * 3 + b]; for (int a = 0; a < 9; a++) for (int b = 0; b < 8 - a; b++)"
        "if (w[b] > w[b + 1]) { int v = w[b]; w[b] = w[b + 1]; w[b + 1] = v; } y[i] = w[3];",
        np.sort(ROWS)[:, 3],
    ),
    "copied_as_int4": (
        "__align__(16) int v[8]; for (int k = 0; k < 2; k++) ((int4*)v)[k] = ((int4*)x)[2 * i + k];"
        "int s = 0; for (int e : v) s = 2 * s + e; y[i] = s + ((short*)v)[3];",
        X[: 8 * COUNT].reshape(-1, 8) @ 2 ** np.arange(7, -1, -1) + (X[1 : 8 * COUNT : 8] >> 16),
    ),
    "left_early": (
        "int k = 0; for (; k < 9; k++) if (x[i * 9 + k] > 50) break; y[i] = k;",
        np.c_[ROWS > 50, np.ones(COUNT, bool)].argmax(1),
    ),
    "window": (
        "int s = 0; for (int k = i - 1; k <= i + 1; k++) if (k >= 0) s += x[k]; y[i] = s;",
        np.convolve(X, [1, 1, 1])[1 : COUNT + 1],
    ),
    "uneven_rounds": (
        "int s = 0; for (int k = t; k < 100; k += blockDim.x) s += x[k]; y[i] = s;",
        [X[t:100:THREADS].sum() for t in T],
    ),
    "counter_that_wraps": (
        "int s = 0; for (unsigned char k = 250 + t % 2; k > 3; k += 2) s += k; y[i] = s;",
        np.where(T % 2, 251 + 253 + 255, 250 + 252 + 254),
    ),
    "signed_division": (
        "int v = i - 64; y[i] = (v / 32 * 100 + v % 32) * 1000 + i / 32 * 100 + i % 32;",
        as_c(INDEX - 64, 32) * 1000 + as_c(INDEX, 32),
    ),
    "partners": (
        "int p = t ^ 16; y[i] = p > t ? x[p] : x[t | 32];",
        np.where(T ^ 16 > T, X[T ^ 16], X[T | 32]),
    ),
    "unsigned_neighbour": (
        "if (threadIdx.x >= 2) y[i] = (x + 9)[threadIdx.x - 2];",
        np.where(T >= 2, X[T + 7], 1),
    ),
    "accumulated": (
        "for (int k = 0; k < n + t % 3; k++) y[i] += x[k] * x[i];",
        1 + np.cumsum(X)[N - 1 + T % 3] * X[:COUNT],
    ),
    "bound_in_memory": (
        "int s = 0; for (int k = 0; k < x[i]; k++) s += x[i]; y[i] = s;",
        np.maximum(X[:COUNT], 0) ** 2,
    ),
    "bound_that_moves": (
        "y[i] = t; int k = 0; for (; k < y[i]; k++) y[i]--; y[i] = k;",
        (T + 1) // 2,
    ),
    "read_after_a_barrier": (
        "__shared__ int s[48]; s[t] = 0; __syncthreads(); s[47 - t] = x[i]; __syncthreads();"
        "y[i] = s[t];",
        X[INDEX - T + 47 - T],
    ),
    "ping_pong": (
        "__shared__ int a[48], b[48]; int *p = a, *q = b; p[t] = x[i]; for (int k = 0; k < n; k++)"
        "{ __syncthreads(); q[t] = p[t] + p[(t + 1) % 48]; int* w = p; p = q; q = w; }"
        "y[i] = p[t];",
        rotated(N),
    ),
    "either_array": (
        "const int4 none = {1, 2, 3, 4}; int4 v = t % 3 ? ((int4*)x)[i] : none; y[i] = v.y + v.w;",
        np.where(T % 3, X[1 : 4 * COUNT : 4] + X[3 : 4 * COUNT : 4], 6),
    ),
}
# The fault is in what follows the line break.
FAULTS = {
    "past_a_local": "int v[4]; for (int k = 0; k < 4; k++) v[k] = x[k];\n"
    "for (int k = 0; k <= 4; k++) y[i] += v[k];",
    "past_a_shared_array": "__shared__ int s[50]; s[t] = t; __syncthreads();\n"
    "for (int k = 0; k < 4; k++) y[i] += s[t + k];",
    "unsigned_and_unguarded": "\nif (threadIdx.x >= 1) y[i] = (x + 9)[threadIdx.x - 2];",
    "unused": "\nfor (int k = 0; k < 3; k++) { int v = x[k * 5000]; }",
    "in_a_test": "int s = 0;\nfor (int k = 0; k < x[i + 5000]; k++) s += k; y[i] = s;",
    "before_an_invariant_load": "int s = 0; for (int k = 0; k < n; k++) {\n"
    "s += x[k - 1];\ns += x[i + 5000]; } y[i] = s;",
    "misaligned": "y[i] = x[4 * i + 1] + x[4 * i + 2];\n"
    "int4 v = *(int4*)(x + 4 * i + 1); y[i] += v.x + v.y + v.z + v.w;",
    "divided_by_a_counter": "int s = 0;\nfor (int k = 2; k >= 0; k--) s += n / k; y[i] = s;",
    "in_either_array": "\ny[i] = (t % 2 ? x : y)[t == 5 ? -1 : i];",
}
OTHERS = {
    "never_reached": "for (int k = 0; k < n - 5; k++) y[i] += x[i + 5000];"
    "int v[2] = {3, 4}; for (int k = 0; k < 3; k++) if (k < n - 3) y[i] += v[k];",
    "through_an_alias": "int s = y[i]; x[i] = 7; s += y[i];"
    "for (int k = 0; k < n; k++) { y[i] += 1; x[i] *= 2; } y[i] += s;",
    "rounded": "float a = x[i] / 7.f, p[3], s = a;"
    "for (int k = 0; k < 3; k++) p[k] = a * (k + .1f);"
    "for (int k = 0; k < 3; k++) s = s * a - p[k]; y[i] = __float_as_int(s * s - a * a);",
}


@functools.cache
def module(is_tuned):
    """One for each build, since a kernel that has been tuned stays so."""
    bodies = {name: body for name, (body, _) in RESULTS.items()} | FAULTS | OTHERS
    start = "(int* x, int* y, int n) { int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;"
    source = "".join(f"__global__ void {name}{start} {body} }}\n" for name, body in bodies.items())
    return gn.compile(f"{source}// {is_tuned}", device="cpu", check=False)


@pytest.fixture
def run(cpu, monkeypatch):
    def launch(name, is_tuned, aliases=False):
        for limit in "SECONDS", "BUILD_SECONDS":
            monkeypatch.setattr(tuning, limit, 0 if is_tuned else math.inf)
        y = gn.tensor(np.ones(COUNT, np.int32))
        module(is_tuned)[name][BLOCKS, THREADS](y if aliases else gn.tensor(X), y, N)
        return gn.to_host(y)

    return launch


pytestmark = pytest.mark.filterwarnings("ignore::gpu_notebook.errors.CompileWarning")


@pytest.mark.parametrize("name", RESULTS)
def test_results(run, name):
    np.testing.assert_array_equal(run(name, is_tuned=True), RESULTS[name][1])


@pytest.mark.parametrize("name", FAULTS)
def test_both_builds_report_the_same_fault(run, name):
    errors = []
    for is_tuned in False, True:
        with pytest.raises(gn.KernelError) as caught:
            run(name, is_tuned)
        errors.append(str(caught.value).splitlines())
    assert errors[0][:2] == errors[1][:2]
    assert FAULTS[name].splitlines()[1][:20] in errors[1][1]


def test_an_access_that_no_thread_makes_is_no_fault(run):
    np.testing.assert_array_equal(run("never_reached", is_tuned=True), 8)


def test_arguments_may_be_one_array(run):
    expected = functools.reduce(lambda value, _: 2 * (value + 1), range(N), 7) + 8
    np.testing.assert_array_equal(run("through_an_alias", is_tuned=True, aliases=True), expected)


def test_both_builds_fuse_the_same_products(run):
    np.testing.assert_array_equal(run("rounded", is_tuned=True), run("rounded", is_tuned=False))


def test_an_index_may_wrap_in_a_huge_grid(cpu, tuned):
    source = """__global__ void k(int* y) {
      int i = blockIdx.x * blockDim.x + threadIdx.x;
      if (i < 0) y[threadIdx.x] = i / 32;
    }"""
    kernel, y = gn.compile(source, check=False)["k"], np.zeros(1024, np.int32)
    kernel[2, 1024](y)
    kernel[2**21 + 1, 1024](y)
    np.testing.assert_array_equal(y, np.fix((np.arange(1024) - 2**31) / 32))


def test_the_members_of_a_struct(cpu, tuned):
    source = """struct S { char c; double d; int v[3]; int* y; };
    __global__ void k(int first, S s) {
      for (int k = 0; k < 3; k++) s.y[3 * threadIdx.x + k] = first + s.c * s.d + s.v[k];
    }"""
    dtype = np.dtype([("c", "i1"), ("d", "f8"), ("v", "i4", 3), ("y", "O")], align=True)
    y = np.zeros((20, 3), np.int32)
    gn.compile(source, check=False)["k"][1, 20](100, np.array((-4, 2.5, (1, 2, 3), y), dtype))
    np.testing.assert_array_equal(y, np.tile([91, 92, 93], (20, 1)))
