"""Comparing a function's values, dtypes and gradients with PyTorch's, eagerly and in a tape."""

import numpy as np
import pytest

import gpu_notebook as gn

torch = pytest.importorskip("torch", reason="PyTorch is the oracle: pip install torch")


def data(*shape, low=-2.0, high=2.0, dtype=np.float32, seed=0):
    return np.random.default_rng([seed, *shape]).uniform(low, high, shape).astype(dtype)


def assert_close(actual, expected, rtol=2e-5, atol=2e-6, label=""):
    actual = np.asarray(actual)
    expected = expected.detach().numpy() if isinstance(expected, torch.Tensor) else expected
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype), label
    if actual.dtype.kind != "f":
        np.testing.assert_array_equal(actual, expected, label)
        return
    sharper = 1e-7 if actual.dtype == np.float64 else 1
    np.testing.assert_allclose(actual, expected, rtol * sharper, atol * sharper, err_msg=label)


def compare(cases, *arrays, **tolerances):
    """`cases` maps a label to our function, or to ours and PyTorch's. One tape holds them all."""
    pairs = {k: v if isinstance(v, tuple) else (v, v) for k, v in cases.items()}
    expected = {k: _theirs(theirs, arrays) for k, (_, theirs) in pairs.items()}
    eager = {k: _ours(ours, arrays) for k, (ours, _) in pairs.items()}
    with gn.Tape() as tape:
        recorded = {k: _ours(ours, arrays) for k, (ours, _) in pairs.items()}
    tape.run()
    for mode, results in ("eager", eager), ("tape", recorded):
        for label in cases:
            for place, (ours, theirs) in enumerate(
                zip(results[label], expected[label], strict=True)
            ):
                what = f"{label}, {mode}, {f'gradient {place}' if place else 'value'}"
                assert (ours is None) == (theirs is None), what
                if ours is not None:
                    assert_close(ours, theirs, label=what, **tolerances)


def _ours(function, arrays):
    inputs = [gn.tensor(a, requires_grad=a.dtype.kind == "f") for a in arrays]
    out = function(*inputs)
    if out.requires_grad:
        out.backward(data(*out.shape, dtype=out.dtype, seed=9))
    return [out, *(x.grad for x in inputs)]


def _theirs(function, arrays):
    inputs = [torch.tensor(a, requires_grad=a.dtype.kind == "f") for a in arrays]
    out = function(*inputs)
    if out.requires_grad:
        out.backward(torch.tensor(data(*out.shape, dtype=out.detach().numpy().dtype, seed=9)))
    return [out, *(x.grad for x in inputs)]
