"""Generated code on machines other than this one."""

import re

import numpy as np
import pytest

import gpu_notebook as gn
from gpu_notebook.backends.cpu import replay
from gpu_notebook.backends.selection import resolve
from gpu_notebook.cpu_kernels import convolution, jobs, matmul, pooling, windowed
from gpu_notebook.cpu_kernels import replay as runtime
from gpu_notebook.toolchain import clang
from gpu_notebook.toolchain.clang import Target
from tests.tape import random_windows
from tests.tape.random_graphs import ExactProgram, check
from tests.toolchain.test_targets import TARGETS, is_library, label


def everything(dtype):
    """All that LLVM might import a routine for, with tails of vectors and products."""
    x = gn.tensor(np.linspace(0.1, 3, 7 * 301).reshape(7, 301), dtype)
    mixed = x.sin() + x.cos() + x.erf() + x.tanh() + x.log1p() + x.log() + x.sqrt() + x**x
    whole = x.astype(np.int64)
    return [
        gn.nn.softmax(mixed / 9 + gn.uniform(x.shape, dtype=dtype)),
        (whole**whole).astype(np.uint8).max(0),
        (x > 1)[:, whole[:, 0]],
        gn.nn.relu(x.T @ x - 9),
        x @ x.T,
    ]


@pytest.fixture(scope="module")
def kernels():
    with gn.use("cpu"), gn.Tape() as tape:
        results = everything(np.float32) + everything(np.float64)
    yield [step.kernel for step in tape._program().steps]
    del results


@pytest.mark.parametrize("target", TARGETS, ids=label)
def test_kernels_products_and_the_runtime_link(kernels, target):
    codes = [
        replay.build(list(replay._functions(kernels, target).values()), target),
        *(matmul.build(dtype, target) for dtype in ("float32", "float64")),
        runtime.build(target),
    ]
    assert all(is_library(code, target.system) for code in codes)


def test_products_use_whole_vectors_on_intel():
    target = Target("x86_64", "linux", "icelake-server", ("+avx512f", "+fma"))
    fused_512_bits = rb"(?s)\x62..[\x40\x48]\xb8"  # vfmadd231ps on zmm registers.
    assert len(re.findall(fused_512_bits, matmul.build("float32", target))) > 100


def test_the_oldest_processor_of_this_kind_gives_the_same_results(monkeypatch):
    host = clang.host_target()
    oldest = "x86-64" if host.architecture == "x86_64" else "generic"
    monkeypatch.setattr(resolve("cpu"), "_target", Target(host.architecture, host.system, oldest))
    with gn.use("cpu"):
        gn.manual_seed(0)
        expected = everything(np.float32) + everything(np.float64)
        gn.manual_seed(0)
        with gn.Tape() as tape:
            results = everything(np.float32) + everything(np.float64)
        tape.run()
        for seed in range(4):
            check(seed, kind=ExactProgram)
    for ours, theirs in zip(results, expected, strict=True):
        np.testing.assert_allclose(ours.numpy(), theirs.numpy(), rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize(
    ("target", "parts"),
    [
        (Target("aarch64", "darwin", "apple-m1", ("+neon", "+dotprod")), (1, 4)),
        (Target("aarch64", "linux", "generic", ("+neon",)), (2,)),
        (Target("x86_64", "win32", "alderlake", ("+avx2", "+fma", "+avxvnni")), (1, 4)),
    ],
    ids=["dotprod", "neon", "avxvnni"],
)
def test_convolution_links(target, parts):
    codes = [convolution.code("int8" if n > 1 else "float32", n, target) for n in parts]
    codes += [pooling.code("float32", False, target)] * (target.system == "win32")
    assert all(is_library(jobs.build(code), target.system) for code in codes)


def test_convolution_without_the_newest_instructions(monkeypatch):
    host = clang.host_target()
    older = ("haswell", ("+avx2", "+fma")) if host.has("avx2") else ("generic", ())
    target = Target(host.architecture, host.system, *older)
    monkeypatch.setattr(clang, "host_target", lambda: target)
    monkeypatch.setattr(windowed, "_eager_calls", windowed._eager_calls.__wrapped__)
    with gn.use("cpu"):
        for seed in range(1000, 1015):
            random_windows.check_conv2d(seed, modes=["eager"])
            random_windows.check_quantized(seed, modes=["eager"])
