"""cupy.linalg, cupy.fft, the polynomials and the small functions of cupyx, against NumPy."""

import cupy as cp
import cupyx
import numpy as np
import pytest

MATRIX = np.random.default_rng(0).random((4, 4)) + 4 * np.eye(4)
MATRIX = MATRIX @ MATRIX.T


def check(made, expected, dtype):
    assert (type(made), made.dtype, made.shape) == (cp.ndarray, dtype, np.shape(expected))
    np.testing.assert_allclose(made.get(), expected, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("dtype", "fd")
@pytest.mark.parametrize(
    "code",
    [
        *(
            f"xp.linalg.{name}(a)"
            for name in ("cholesky", "det", "eigvalsh", "inv", "norm", "pinv")
        ),
        "xp.linalg.solve(a, a[0])",
        "xp.linalg.solve(a[None], a[None, :, :2])",
        "xp.linalg.lstsq(a[:, :2], a[0])[0]",
        "xp.linalg.matrix_power(a, -2)",
        "xp.linalg.svd(a)[1]",
        "xp.linalg.tensorsolve(a.reshape(4, 2, 2), a[0])",
        "xp.linalg.tensorinv(a.reshape(2, 2, 4))",
        "xp.fft.irfft2(xp.fft.rfft2(a), (3, 6))",
        "xp.fft.fftshift(xp.fft.fftn(a, norm='ortho')).real",
        "xp.fft.hfft(a, 5, 0)",
        "xp.polyval(a[0], a[1])",
        "xp.polymul(a[0], a[1])",
        "(xp.poly1d(a[0]) * xp.poly1d(a[1]) - xp.poly1d(a[2])).coeffs",
        "xp.polynomial.polynomial.polyvander(a[0], 2)",
    ],
)
def test_results_are_numpys_and_keep_their_precision(code, dtype):
    made = eval(code, {"xp": cp, "a": cp.asarray(MATRIX, dtype)})
    check(made, eval(code, {"xp": np, "a": MATRIX}), dtype)


def test_dtypes_and_kinds_that_are_not_numpys():
    a = cp.asarray(MATRIX, "f")
    assert [each.dtype for each in cp.linalg.eig(a)] == [np.complex64] * 2
    assert type(cp.linalg.svd(a)) is tuple
    assert cp.linalg.solve(a, a).flags.f_contiguous
    check(cp.linalg.matrix_rank(a), 4, np.intp)
    check(cp.fft.fft(cp.ones(2, cp.int8)), [2, 0], np.complex128)
    check(cp.polyfit(a[0], 2 * a[0] + 1, 1), [2, 1], np.float64)
    with pytest.warns(np.exceptions.ComplexWarning):
        check(cp.fft.rfft(cp.array([1 + 1j, 1])), [2, 0], np.complex128)


def test_a_singular_matrix_raises_only_when_asked():
    with cupyx.errstate(linalg="raise"), pytest.raises(np.linalg.LinAlgError):
        cp.linalg.inv(cp.zeros((2, 2)))
    assert cupyx.geterr()["linalg"] == "ignore"


@pytest.mark.emulation_only
def test_a_singular_matrix_is_named_and_spoils_only_its_own_result():
    stack = cp.stack([cp.eye(2) * 4, cp.zeros((2, 2))])
    for function, first in (cp.linalg.inv, 0.25), (cp.linalg.cholesky, 2):
        with pytest.warns(RuntimeWarning, match="errstate") as caught:
            made = function(stack)
        assert caught[0].filename == __file__
        check(made, [np.eye(2) * first, np.full((2, 2), np.nan)], np.float64)


def test_the_small_functions_of_cupyx():
    totals = cp.zeros(3, cp.float32)
    cupyx.scatter_add(totals, cp.array([0, 0, 2]), 2)
    cupyx.scatter_max(totals, cp.array([1, 1]), cp.array([1, 16], "f"))
    check(cupyx.rsqrt(totals), [0.5, 0.25, 0.5**0.5], np.float32)
    a = cp.asarray(MATRIX)
    check(cupyx.linalg.invh(a), np.linalg.inv(MATRIX), np.float64)
    check(cupyx.linalg.cho_solve((cp.linalg.cholesky(a), True), a[0]), np.eye(4)[0], np.float64)


@pytest.mark.parametrize(
    ("code", "error"),
    [
        ("cp.linalg.inv(np.eye(2))", np.linalg.LinAlgError),
        ("cp.linalg.inv(a.astype('e'))", TypeError),
        ("cp.linalg.norm(np.ones(2))", TypeError),
        ("cp.linalg.solve(cp.stack([a, a]), a)", ValueError),
        ("cp.linalg.svd(a, hermitian=True)", TypeError),
        ("cp.linalg.svd(a).S", AttributeError),
        ("cp.linalg.multi_dot", AttributeError),
        ("cp.fft.fft(np.ones(2))", TypeError),
        ("cp.fft.fft(a, out=a)", TypeError),
        ("cp.roots(cp.array([1.0, 2, 3, 4]))", NotImplementedError),
        ("cp.poly1d([1, 2]).deriv()", NotImplementedError),
        ("cupyx.seterr(divide='raise')", NotImplementedError),
    ],
)
def test_what_cupy_refuses(code, error):
    with pytest.raises(error):
        eval(code, {"cp": cp, "cupyx": cupyx, "np": np, "a": cp.eye(2)})
