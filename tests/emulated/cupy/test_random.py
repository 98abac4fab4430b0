"""cupy.random: the distributions against SciPy's, and CuPy's own rules."""

import pickle

import cupy as cp
import numpy as np
import pytest
from scipy import stats

CONTINUOUS = {
    "beta": ((2, 3), stats.beta(2, 3)),
    "chisquare": ((4,), stats.chi2(4)),
    "exponential": ((3.0,), stats.expon(scale=3)),
    "f": ((5, 7), stats.f(5, 7)),
    "gamma": ((2.0, 3.0), stats.gamma(2, scale=3)),
    "gumbel": ((1, 2), stats.gumbel_r(1, 2)),
    "laplace": ((1, 2), stats.laplace(1, 2)),
    "lognormal": ((1, 0.5), stats.lognorm(0.5, scale=np.e)),
    "normal": ((1, 2), stats.norm(1, 2)),
    "pareto": ((3,), stats.lomax(3)),
    "standard_normal": ((), stats.norm()),
    "standard_t": ((5,), stats.t(5)),
    "triangular": ((0, 1, 4), stats.triang(0.25, 0, 4)),
    "uniform": ((-1, 3), stats.uniform(-1, 4)),
    "weibull": ((2,), stats.weibull_min(2)),
}


@pytest.mark.parametrize("name", CONTINUOUS)
def test_a_distribution_has_its_shape_and_dtype(name):
    args, oracle = CONTINUOUS[name]
    cp.random.seed(1)
    made = getattr(cp.random, name)(*args, size=(50, 40), dtype=cp.float32)
    assert (type(made), made.shape, made.dtype) == (cp.ndarray, (50, 40), np.float32)
    assert stats.kstest(made.get().ravel(), oracle.cdf).pvalue > 1e-4
    assert getattr(cp.random, name)(*args).shape == ()
    if hasattr(rng := cp.random.default_rng(1), name):
        assert stats.kstest(getattr(rng, name)(*args, size=2000).get(), oracle.cdf).pvalue > 1e-4


def test_integers_cover_their_range_evenly():
    cp.random.seed(2)
    for made in (
        cp.random.randint(3, 8, 5000, dtype=cp.int8),
        cp.random.random_integers(3, 7, 5000),
        cp.random.choice(cp.arange(3, 8), 5000),
        cp.random.default_rng(2).integers(3, 7, 5000, endpoint=True),
    ):
        values, counts = np.unique(made.get(), return_counts=True)
        assert values.tolist() == [3, 4, 5, 6, 7]
        assert stats.chisquare(counts).pvalue > 1e-4


def test_a_seed_repeats_and_leaves_numpys_state_alone():
    np.random.seed(0)
    expected = np.random.rand()
    np.random.seed(0)
    cp.random.seed(5)
    first = cp.random.rand(4)
    cp.random.seed(5)
    assert (cp.random.rand(4) == first).all()
    assert (cp.random.RandomState(5).rand(4) == first).all()
    assert (cp.random.rand(4) != first).all()
    assert np.random.rand() == expected


def test_parameters_broadcast_and_rows_are_shuffled_whole():
    made = cp.random.normal(cp.array([0.0, 100.0]), 0.1, (500, 2))
    np.testing.assert_allclose(made.mean(0).get(), [0, 100], atol=0.1)
    rows = cp.arange(100).reshape(50, 2)
    cp.random.shuffle(rows)
    assert (rows[:, 1] - rows[:, 0] == 1).all()
    assert rows[:, 0].tolist() != sorted(rows[:, 0].tolist()) == list(range(0, 100, 2))
    assert cp.random.multinomial(7, [0.5, 0.5], 3).sum(1).tolist() == [7, 7, 7]


def test_a_generator_fills_out():
    out = cp.zeros(5, cp.float32)
    assert cp.random.default_rng(0).random(dtype=cp.float32, out=out) is out
    assert out.all()


@pytest.mark.parametrize(
    ("code", "error"),
    [
        ("cp.random.rand(2, dtype=cp.float16)", TypeError),
        ("cp.random.normal(np.zeros(3), 1)", TypeError),
        ("cp.random.choice(5)", NotImplementedError),
        ("cp.random.choice(2, 1, replace=False, p=[0.5, 0.5])", NotImplementedError),
        ("cp.random.shuffle(np.arange(3))", TypeError),
        ("cp.random.randint(3, 3, 0)", ValueError),
        ("cp.random.seed(1.5)", TypeError),
        ("cp.random.RandomState().random(3)", AttributeError),
        ("cp.random.default_rng().normal()", AttributeError),
        ("cp.random.default_rng().choice(3)", AttributeError),
        ("cp.random.default_rng().poisson([1, 2])", TypeError),
        ("cp.random.PCG64", AttributeError),
        ("pickle.dumps(cp.random.RandomState())", TypeError),
    ],
)
def test_what_cupy_refuses(code, error):
    with pytest.raises(error):
        eval(code, {"cp": cp, "np": np, "pickle": pickle})


@pytest.mark.emulation_only
def test_a_name_that_only_numpy_has_says_so():
    with pytest.raises(AttributeError, match="NumPy has it, but CuPy does not"):
        cp.random.default_rng().normal()
