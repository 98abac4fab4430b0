"""Accuracy, special values and random numbers in generated code."""

import math

import numpy as np
import pytest

import gpu_notebook as gn
from tests.conftest import widest_float
from tests.emulator.library.expressions import differs, float_tuples

SPECIAL = [
    0.0,
    -0.0,
    np.inf,
    -np.inf,
    np.nan,
    1,
    -1,
    1e-45,
    -1e-40,
    3e38,
    -3e38,
    88.7,
    89,
    -103,
    -110,
]
REFERENCES = {
    name: getattr(np, name) for name in ("exp", "log", "log1p", "sqrt", "sin", "cos", "tanh")
}
REFERENCES["erf"] = np.vectorize(math.erf)


def replayed(function, *arrays):
    inputs = [gn.tensor(array) for array in arrays]
    with gn.Tape() as tape:
        results = function(*inputs)
    tape.run()
    return [result.numpy() for result in results]


@np.errstate(all="ignore")
def test_functions_are_within_a_few_units_in_the_last_place(engine):
    rng = np.random.default_rng(0)
    patterns = rng.integers(2**32, size=30_000, dtype=np.uint32).view(np.float32)
    ranges = [rng.uniform(-size, size, 20_000) for size in (1, 10, 110, 1e5)]
    x = np.concatenate([SPECIAL, *ranges, patterns], dtype=np.float32)
    results = replayed(lambda x: [getattr(gn, name)(x) for name in REFERENCES], x)
    for (name, reference), result in zip(REFERENCES.items(), results, strict=True):
        exact = reference(x.astype(float)).astype(np.float32)
        is_ordinary = np.isfinite(exact) & (exact != 0)
        np.testing.assert_allclose(
            result[~is_ordinary], exact[~is_ordinary], atol=2e-45, err_msg=name
        )
        units = abs(result - exact)[is_ordinary] / np.spacing(abs(exact[is_ordinary]))
        assert units.max() <= 4, (name, x[is_ordinary][units.argmax()])
        assert np.signbit(result[:2]).tolist() == np.signbit(exact[:2]).tolist(), name


@np.errstate(all="ignore")
def test_functions_of_float64_on_cpu(cpu):
    x, y = float_tuples(np.float64, 2, 5_000)
    expected = [*(reference(x) for reference in REFERENCES.values()), x**y, x ** np.rint(y)]

    def apply(x, y, whole):
        return [*(getattr(gn, name)(x) for name in REFERENCES), x**y, x**whole]

    results = replayed(apply, x, y, np.rint(y))
    for name, ours, theirs in zip([*REFERENCES, "pow", "whole"], results, expected, strict=True):
        assert not differs(ours, theirs, 3).any(), name


@np.errstate(all="ignore")
def test_special_values_behave_as_in_numpy(engine):
    a, b = np.meshgrid(np.float32(SPECIAL), np.float32(SPECIAL))
    names = ["add", "multiply", "divide", "pow", "maximum", "minimum", "less", "equal", "not_equal"]

    def apply(xp, a, b):
        folds = [f(x, axis) for f in (xp.max, xp.min, xp.argmax) for x in (a, b) for axis in (0, 1)]
        return [*(getattr(xp, name)(a, b) for name in names), xp.clip(a, -1, 1), *folds]

    for ours, theirs in zip(replayed(lambda *x: apply(gn, *x), a, b), apply(np, a, b), strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-6, atol=2e-45)


def test_long_sums_stay_accurate(engine):
    x = np.full(3_000_018, 0.1, np.float32)

    def sums(x):
        return [x.sum(), x.reshape(-1, 3).sum(0), x.reshape(3, -1).sum(1), x @ gn.ones(x.shape)]

    for results in replayed(sums, x), [total.numpy() for total in sums(gn.tensor(x))]:
        for total, share in zip(results, (1, 3, 3, 1), strict=True):
            np.testing.assert_allclose(total, x.sum(dtype=float) / share, rtol=1e-6)


def test_random_numbers_are_seeded_and_fresh_on_every_replay(engine):
    def draw():
        return [gn.uniform(50_000), gn.normal(50_000, 3, 2), gn.uniform(9, -1, 1, widest_float())]

    with gn.Tape() as tape:
        recorded = draw()
    gn.manual_seed(5)
    history = tape.run(2, watch=recorded)
    gn.manual_seed(5)
    for step in range(2):
        for series, eager in zip(history, draw(), strict=True):
            np.testing.assert_allclose(series[step], eager, atol=1e-5)
    uniform, normal, _ = history
    assert 0 <= uniform.min() < 1e-3 < 0.999 < uniform.max() < 1
    assert np.histogram(uniform, 10)[0] == pytest.approx([10_000] * 10, rel=0.04)
    assert (normal.mean(), normal.std()) == pytest.approx((3, 2), abs=0.03)
    assert (abs(normal - 3) > 4).mean() == pytest.approx(0.0455, abs=0.003)
    assert abs(np.corrcoef([*uniform, *normal, np.roll(uniform[0], 1)]) - np.eye(5)).max() < 0.02
    with gn.use("cpu"):
        gn.manual_seed(5)
        np.testing.assert_array_equal(gn.uniform(50_000), uniform[0])


@pytest.mark.parametrize("size", [4, 1 << 18])  # Constants are compiled into large kernels.
def test_fusion_rounds_each_operation(engine, size):
    def work(x, y):
        odd = ((x * 1e7).astype(np.int32) | 1).astype(np.float32).astype(np.int32) & 1
        found = [(x + 1e8) - 1e8, x * y - x * x, y * 0, (y + x) - (y + x), x * 1e30 * 1e30 * 1e-30]
        return [*found, odd.astype(np.float32)]

    x = np.resize(np.float32([1.1, 3.3, -7.7, 0]), size)
    y = np.resize(np.float32([1.1000001, np.inf, np.nan, 2]), size)
    with gn.Tape() as tape:
        results = work(gn.tensor(x), gn.tensor(y))
    tape.run()
    with np.errstate(all="ignore"):
        np.testing.assert_array_equal(results, work(x, y))
