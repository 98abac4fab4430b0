"""Elementwise code that is fused into a matmul on the CPU, which works in blocks of columns."""

import numpy as np
import pytest

import gpu_notebook as gn
from gpu_notebook.backends.selection import resolve
from gpu_notebook.toolchain import clang


@pytest.mark.parametrize("is_oldest", [False, True], ids=["this processor", "the oldest"])
def test_long_vectors_fit_the_blocks_of_columns(cpu, monkeypatch, is_oldest):
    """A costly function takes vectors that are wider than one of the matmul's panels."""
    if is_oldest:
        host = clang.host_target()
        oldest = "x86-64" if host.architecture == "x86_64" else "generic"
        target = clang.Target(host.architecture, host.system, oldest)
        monkeypatch.setattr(resolve("cpu"), "_target", target)
    rng = np.random.default_rng(0)
    pairs = [
        (rng.normal(size=(17, 17)).astype(dtype), rng.normal(size=(17, columns)).astype(dtype))
        for dtype in (np.float32, np.float64)
        for columns in (289, 300, 320)
    ]
    with gn.Tape() as tape:
        results = [gn.tanh(gn.tensor(a) @ gn.tensor(b)) for a, b in pairs]
    assert {kernel["name"] for kernel in tape.graph()["kernels"]} == {"matmul, tanh"}
    tape.run()
    for result, (a, b) in zip(results, pairs, strict=True):
        np.testing.assert_allclose(result.numpy(), np.tanh(a @ b), atol=1e-4)
