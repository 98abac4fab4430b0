"""Generated code on machines other than this one."""

import numpy as np
import pytest

import gpu_notebook as gn
from gpu_notebook.backends.cpu import replay
from gpu_notebook.backends.selection import resolve
from gpu_notebook.cpu_kernels import matmul, stages
from gpu_notebook.cpu_kernels import replay as runtime
from gpu_notebook.toolchain import clang
from gpu_notebook.toolchain.clang import Target
from tests.tape.random_graphs import ExactProgram, check
from tests.toolchain.test_targets import TARGETS, is_library, label


def everything(dtype):
    """All that LLVM might import a routine for, with tails of vectors and matmuls."""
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
def test_kernels_matmuls_and_the_runtime_link(kernels, target):
    codes = [
        replay.build(list(replay._functions(kernels, target).values()), target),
        *(stages.build(matmul.code(dtype, target)) for dtype in ("float32", "float64")),
        stages.build(runtime.code(target)),
    ]
    assert all(is_library(code, target.system) for code in codes)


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
