"""An index past a local array stops every launch, however the array is reached."""

import numpy as np
import pytest

import gpu_notebook as gn
from gpu_notebook.emulator.llvm import frontend
from gpu_notebook.emulator.llvm.unit import Unit
from gpu_notebook.toolchain.source import Source

PREAMBLE = """
struct Mixed { int a[4]; int n; int b[2][2]; int m; };
struct Boxed { int v[4]; __device__ int& operator[](int i) { return v[i]; } };
struct Span { int* p; __device__ int get(int i) const { return p[i]; } };
__device__ int at(const int* a, int i) { return a[i]; }
__device__ void put(int* a, int i) { a[i] = 7; }
__device__ int of(int (&a)[4], int i) { return a[i]; }
__device__ int copied(Boxed b, int i) { return b[i]; }
__device__ int own(int i) { int a[4] = {1, 2, 3, 4}; return a[i]; }
__device__ int deep(int* a, int i, int n) { return n ? deep(a, i, n - 1) : a[i]; }
__device__ int nest(int* a, int i, int n) { int c[4] = {}; return n ? nest(c, i, n - 1) : a[i]; }
"""
# Each is right if I is 3, and wrong if it is 4.
CASES = {
    "helper": ("*x = at(a, I);", "read a[4], but a has 4 elements"),
    "write": ("put(a, I); *x = a[0];", "wrote a[4]"),
    "negative": ("*x = at(a, 3 - I);", "a[-1]"),
    "variable": ("int i = I; *x = a[i];", "a[4]"),
    "pointer": ("int* p = a + 2; *x = p[I - 2];", "a[4]"),
    "reference": ("*x = of(a, I);", "a[4]"),
    "lambda": ("auto f = [&](int i) { return a[i]; }; *x = f(I);", "a[4]"),
    "span": ("*x = Span{a}.get(I);", "a[4]"),
    "helpers_own": ("*x = own(n) + own(I);", "a[4]"),
    "operator": ("Boxed b = {}; b[I] = 1; *x = b[0];", "b[4]"),
    "by_value": ("Boxed b = {}; *x = copied(b, I);", "[4]"),
    "rows": ("int m[2][2] = {}; *x = at(m[0], I);", "m[2][0], but m has 2 x 2"),
    "chosen": ("int c[4] = {}; *x = (n ? a : c)[I];", "c[4]"),
    "swapped": ("int c[4] = {}; *x = (t % 2 ? a : c)[n + I];", "c[4], but c has 4"),
    "loop": ("for (int i = 0; i <= I; i++) *x += at(a, i);", "a[4]"),
    "member": ("Mixed s = {}; s.a[n + I] = 1; *x = s.n;", "wrote outside an array of length 4"),
    "member_helper": ("Mixed s = {}; *x = at(s.a, I);", "that is a member of s"),
    "member_rows": ("Mixed s = {}; *x = at(s.b[0], I);", "length 2 x 2"),
    "member_copy": ("struct { int2 v[4]; int m; } s; s.v[n + I] = {}; *x = t;", "wrote outside"),
    "vector": ("int4 v = {}; *x = (&v.x)[I];", "v[4]"),
    "stored": ("int c[4] = {}; int* both[] = {a, c}; *x = both[1][I];", "c[4]"),
    "static": ("static const int c[4] = {1, 2, 3, 4}; *x = at(c, I);", "c[4]"),
    "recursive": ("int c[4] = {}; *x = deep(c, 0, 1) + deep(a, I, 2);", "a[4], but a has 4"),
    "on_the_stack": ("*x = nest(a, I, 3);", "c[4], but c has 4"),
}


def source(index):
    start = "(int* x, int n) { int t = threadIdx.x; x += t; int a[4] = {1, 2, 3, 4};"
    kernels = (f"__global__ void k_{name}{start} {body} }}\n" for name, (body, _) in CASES.items())
    return f"#define I {index}\n{PREAMBLE}{''.join(kernels)}"


@pytest.fixture(scope="module")
def wrong():
    return gn.compile(source(4), device="cpu", options=["-w"], check=False)


@pytest.mark.parametrize("name", CASES)
@pytest.mark.usefixtures("usual_tuning")  # A tuned build may name another faulty thread.
def test_an_index_past_a_local_array_raises(wrong, name):
    with pytest.raises(gn.KernelError, match=r"^out-of-bounds") as caught:
        wrong[f"k_{name}"][1, 32](np.zeros(32, "i4"), 0)
    assert CASES[name][1] in str(caught.value)


def test_the_last_index_is_right():
    right = gn.compile(source(3), device="cpu")
    found = {name: np.zeros(32, "i4") for name in CASES}
    for name, x in found.items():
        right[f"k_{name}"][1, 32](x, 0)
    assert [found[name][31] for name in ("helper", "loop", "recursive")] == [4, 10, 4]


def test_only_an_array_with_a_faulty_access_leaves_its_registers():
    text = "__global__ void k(int* x) { int a[4] = {}, c[4] = {}; *x = at(a, 4) + at(c, 3); }"
    unit = Unit(frontend.emit_ir(Source(PREAMBLE + text))[0])
    body = unit.text_of(unit.kernels[0])
    assert "%a = alloca" in body
    assert "%c = alloca" not in body


def test_an_atomic_on_a_local_raises():
    text = """__global__ void known(int* x) { int c = 0; atomicAdd(&c, 1); *x = c; }
    __global__ void chosen(int* x) { int c = 0; atomicAdd(threadIdx.x ? &c : x, 1); }"""
    module = gn.compile(text, device="cpu")
    for name in ("known", "chosen"):
        with pytest.raises(gn.KernelError, match="used an atomic on c, of which each thread"):
            module[name][1, 2](np.zeros(1, "i4"))
