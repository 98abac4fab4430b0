"""Elementwise code that is fused into a matmul on the CPU, which works in blocks of columns."""

import numpy as np
import pytest

import gpu_notebook as gn
from gpu_notebook.backends.selection import resolve
from gpu_notebook.toolchain import clang


@pytest.fixture(params=["this processor", "the oldest"])
def any_vectors(request, cpu, monkeypatch):
    if request.param == "the oldest":
        host = clang.host_target()
        oldest = "x86-64" if host.architecture == "x86_64" else "generic"
        target = clang.Target(host.architecture, host.system, oldest)
        monkeypatch.setattr(resolve("cpu"), "_target", target)


def test_long_vectors_fit_the_blocks_of_columns(any_vectors):
    """A costly function takes vectors that are wider than one of the matmul's panels."""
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


def random_layer(seed, xp, resident):
    """A matmul of up to several blocks in each direction, and what may fuse with it."""
    rng = np.random.default_rng(seed)
    dtype, batch = rng.choice([np.float32, np.float64]), [(), (), (3,)][rng.integers(3)]
    rows, depth = rng.choice([1, 5, 17, 131]), rng.choice([9, 64, 600])
    columns = rng.integers(3, 1300)
    a = resident((rng.normal(size=(*batch, rows, depth)) / np.sqrt(depth)).astype(dtype))
    b = resident(rng.normal(size=(depth, columns)).astype(dtype))
    bias = resident(rng.normal(size=columns).astype(dtype))
    out = getattr(xp, rng.choice(["tanh", "sin", "abs"]))(a @ b + bias)
    axis = rng.choice([None, None, -1, -2])
    return out if axis is None else out.mean(axis)


def test_random_layers(any_vectors, seeds):
    with gn.Tape() as tape:
        results = {seed: random_layer(seed, gn, gn.tensor) for seed in seeds(range(16))}
    tape.run()
    for seed, result in results.items():
        expected = random_layer(seed, np, np.asarray)
        np.testing.assert_allclose(result.numpy(), expected, atol=1e-4, err_msg=f"seed {seed}")
