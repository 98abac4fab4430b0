"""What clang may do to a user's code, and how its errors and our refusals read."""

import re

import pytest

import gpu_notebook as gn
from gpu_notebook.emulator.llvm import frontend
from gpu_notebook.toolchain.source import Source

ALLOWED_PASSES = {"forceattrs", "always-inline", "sroa"}


def test_every_other_pass_is_disabled():
    flags = (*frontend.IR_FLAGS, "-mllvm", "-print-pipeline-passes")
    pipeline = re.sub(r"<[^>]*>", "", frontend.run_clang(Source(""), flags)[0])
    passes = set(re.findall(r"([\w-]+)(?=[,)\n]|$)", pipeline))
    bookkeeping = {"require", "invalidate", "print", "verify"}
    assert passes - bookkeeping - set(frontend.DISABLED_PASSES.split(",")) == ALLOWED_PASSES


@pytest.mark.parametrize(
    ("line", "told"),
    [
        ('__global__ void k(int* p) { asm("wgmma.fence.sync.aligned;"); }', "`wgmma.*cuda dev"),
        ("texture<float, 2> image;", "texture reference.*gn.Texture"),
        ("int f() { return 1; } __global__ void k() { f(); }", "'f': declare it `__device__`"),
        ("struct V { V(int) {} }; __global__ void k() { V v(1); }", "'V': declare it `__device__`"),
        (
            "struct S { float f() { return sqrt(2.0f); } };",
            "the function that calls it `__device__`",
        ),
        ("int g; __global__ void k() { g = 1; }", "'g' is a host variable"),
        ("#include <iostream>", "<iostream> is for host code"),
        ("__device__ void f(int); __global__ void k() { f(1, 2); }", "requires 1 argument"),
        ("__device__ void f(); __global__ void k() { f(); }", "`f` is declared but never defined"),
        ("__global__ void k() {} int main() { k<<<1, 1>>>(); }", r"kernel\[grid, block\]"),
        ("int main() { int* p; cudaMalloc(&p, 4); }", "`cudaMalloc` is host code"),
        ("__global__ void k(int n) { __shared__ int s[n]; }", "length must be a constant"),
        ("__global__ void k(int* p) { *p = threadIdx; }", "'const uint3'"),
        ("__constant__ int c; __global__ void k() { c = 1; }", "cannot write to the constant `c`"),
        ("__global__ void k() { __shared__ int s[12289]; *s = 1; }", "49,156 bytes of shared"),
        ("__global__ void k(int i) { int a[131073]; a[i] = 1; }", "local"),
        (f"__global__ void k(int* p) {{ {'while (*p++) ' * 65} *p = 1; }}", "nest only 64"),
        ("__global__ void k(__int128* p) { p[0] /= p[1]; }", "128-bit"),
        (
            "__device__ void f(int n) { __syncthreads(); if (n) f(n - 1); } "
            "__global__ void k() { f(2); }",
            "a barrier in a function that is recursive",
        ),
    ],
)
def test_mistakes_and_refusals_name_the_construct_and_its_line(line, told):
    with pytest.raises(gn.CompileError, match=told) as caught:
        gn.compile(f"\n\n{line}\n", device="cpu")
    assert caught.value.line == 3


def test_the_precompiled_prelude_changes_nothing(monkeypatch):
    text = """#include <cuda_runtime.h>
    #define NDEBUG
    #include <assert.h>
    __global__ void k(float* x, long n) { int narrow{n}; assert(0); *x = expf(*x) + narrow * N; }"""
    source = Source(text, options=("-DN=3", "--use_fast_math"))
    precompiled = frontend.emit_ir(source)
    monkeypatch.setattr(frontend, "_prelude", lambda *_: ["-include", "prelude.h"])
    assert frontend.emit_ir(source) == precompiled
