"""`cupy.linalg`: fewer names and keywords than NumPy's, and no error for a singular matrix."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.linalg import LinAlgError

from gpu_notebook.standins.for_cupy.array import ndarray
from gpu_notebook.standins.for_cupy.errors import tidy
from gpu_notebook.standins.for_cupy.signatures import Function, absent
from gpu_notebook.standins.for_cupy.singular import or_nan
from gpu_notebook.standins.for_cupy.wrapping import lift

_MODULE = "cupy.linalg"
missing = absent(f"module {_MODULE!r}", "NumPy", lambda: np.linalg)


def on_device(
    arrays: str, module: str = _MODULE, order: Any = "C"
) -> Callable[[Function], Function]:
    """As `lift`, with the LinAlgError that most of cupy.linalg raises for any other argument."""
    names = arrays.split()

    def decorate(function: Function) -> Function:
        lifted = lift(function, arrays=arrays, order=order, module=module)

        @functools.wraps(lifted)
        def call(*args: Any, **kwargs: Any) -> Any:
            try:
                for value in (*args[: len(names)], *(kwargs[k] for k in kwargs if k in names)):
                    if not isinstance(value, ndarray):
                        raise LinAlgError(
                            f"cupy.linalg only supports cupy.ndarray, not {type(value)}: "
                            "move it to the device with `cupy.asarray`"
                        )
                return lifted(*args, **kwargs)
            except Exception as error:
                tidy(error)
                raise

        return call

    return decorate


def square(a: Any) -> Any:
    if a.ndim < 2:
        raise LinAlgError(
            f"{a.ndim}-dimensional array given. Array must be at least two-dimensional"
        )
    if a.shape[-1] != a.shape[-2]:
        raise LinAlgError("Last 2 dimensions of the array must be square")
    return a


def _plain(results: Any) -> Any:
    """CuPy's tuples have no field names."""
    return tuple(results) if isinstance(results, tuple) else results


@on_device("a")
def cholesky(a: Any) -> Any:
    """The lower triangular factor of each positive definite matrix."""
    return or_nan("cholesky", np.linalg.cholesky, square(a))


@on_device("a")
def qr(a: Any, mode: str = "reduced") -> Any:
    """The QR decomposition of each matrix."""
    if mode not in ("reduced", "complete", "r", "raw"):
        raise ValueError(f"Unrecognized mode '{mode}'")
    return _plain(np.linalg.qr(a, mode))  # type: ignore[call-overload]


@on_device("a")
def svd(a: Any, full_matrices: bool = True, compute_uv: bool = True) -> Any:
    """The singular value decomposition of each matrix."""
    if a.ndim < 2:
        raise ValueError(f"{a.ndim}-dimensional array given. Array must be two-dimensional")
    decompose = functools.partial(np.linalg.svd, full_matrices=full_matrices, compute_uv=compute_uv)
    return _plain(or_nan("svd", decompose, a))


def _hermitian(function: Function, a: Any, triangle: str) -> Any:
    decompose = functools.partial(function, UPLO=triangle)
    if a.dtype != np.float16:
        return _plain(or_nan(function.__name__, decompose, square(a)))
    made = _hermitian(function, a.astype(np.float32), triangle)
    return tuple(x.astype("e") for x in made) if isinstance(made, tuple) else made.astype("e")


@lift(order="K", module=_MODULE)
def eigh(a: Any, UPLO: str = "L") -> Any:
    """The eigenvalues and eigenvectors of each Hermitian matrix."""
    values, vectors = _hermitian(np.linalg.eigh, a, UPLO)
    return values, _by_columns(vectors)


@lift(module=_MODULE)
def eigvalsh(a: Any, UPLO: str = "L") -> Any:
    """The eigenvalues of each Hermitian matrix."""
    return _hermitian(np.linalg.eigvalsh, a, UPLO)


def _complex(a: Any) -> Any:
    return a.astype(np.result_type(a, np.complex64), copy=False)


@lift(module=_MODULE)
def eig(a: Any) -> Any:
    """The eigenvalues and eigenvectors of each matrix. They are always complex."""
    return tuple(map(_complex, or_nan("eig", np.linalg.eig, square(a))))


@lift(module=_MODULE)
def eigvals(a: Any) -> Any:
    """The eigenvalues of each matrix. They are always complex."""
    return _complex(or_nan("eigvals", np.linalg.eigvals, square(a)))


@lift(module=_MODULE)
def norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    """A norm of vectors or of matrices."""
    return np.linalg.norm(x, ord, axis, keepdims)


@lift(host="x", module=_MODULE)
def cond(x: Any, p: Any = None) -> Any:
    """The condition number of each matrix."""
    return np.linalg.cond(x, p)


@lift(module=_MODULE)
def det(a: Any) -> Any:
    """The determinant of each matrix."""
    return np.linalg.det(a)


@lift(module=_MODULE)
def slogdet(a: Any) -> Any:
    """The sign and the logarithm of each determinant."""
    return tuple(np.linalg.slogdet(a))


@lift(result="array", module=_MODULE)
def matrix_rank(M: Any, tol: Any = None) -> Any:
    """The number of each matrix's singular values that exceed `tol`."""
    return np.linalg.matrix_rank(M, tol)


@on_device("a b", order="K")
def solve(a: Any, b: Any) -> Any:
    """The `x` of `a @ x == b`. Stacks of matrices do not broadcast."""
    if b.ndim == 1 and square(a).shape[-1] == b.size:
        return _solve(a, np.broadcast_to(b, a.shape[:-1])[..., None])[..., 0]
    if square(a).shape[:-1] != b.shape[:-1]:
        raise ValueError(
            "a must have (..., M, M) shape and b must have (M,) or (..., M, K), "
            f"not {a.shape} and {b.shape}"
        )
    return _by_columns(_solve(a, b))


def _by_columns(matrix: Any) -> Any:
    """As cuSOLVER leaves a single one, which a kernel that is given it would see."""
    return np.asfortranarray(matrix) if matrix.ndim == 2 else matrix


def _solve(a: Any, b: Any) -> Any:
    return or_nan("solve", np.linalg.solve, a, b)


@on_device("a b")
def tensorsolve(a: Any, b: Any, axes: Any = None) -> Any:
    """The `x` of `tensordot(a, x, x.ndim) == b`."""
    if axes is not None:
        a = np.moveaxis(a, axes, range(-len(axes), 0))
    shape = a.shape[b.ndim :]
    matrix = square(a.reshape(-1, np.prod(shape, dtype=int)))
    return _solve(matrix, b.reshape(-1, 1)).reshape(shape)


@on_device("a b")
def lstsq(a: Any, b: Any, rcond: float | None = None) -> Any:
    """The least-squares solution, its residuals, and the rank and singular values of `a`."""
    precision = float(np.finfo(a.dtype if a.dtype.kind in "fc" else float).eps)
    if rcond is None:
        rcond = precision * max(a.shape, default=1)
    return np.linalg.lstsq(a, b, rcond if 0 < rcond < 1 else precision)


@on_device("a")
def inv(a: Any) -> Any:
    """The inverse of each matrix."""
    return _inverse(a)


def _inverse(a: Any) -> Any:
    return or_nan("inv", np.linalg.inv, square(a))


@on_device("a")
def pinv(a: Any, rcond: Any = 1e-15) -> Any:
    """The pseudo-inverse of each matrix."""
    return np.linalg.pinv(a, rcond)


@on_device("a")
def tensorinv(a: Any, ind: int = 2) -> Any:
    """The inverse with respect to `tensordot(..., ind)`."""
    if ind <= 0:
        raise ValueError("Invalid ind argument")
    matrix = a.reshape(np.prod(a.shape[ind:], dtype=int), -1)
    return _inverse(matrix).reshape(a.shape[ind:] + a.shape[:ind])


@on_device("M")
def matrix_power(M: Any, n: int) -> Any:
    """Each matrix to an integer power."""
    if not isinstance(n, int):
        raise TypeError("exponent must be an integer")
    return np.linalg.matrix_power(_inverse(M) if n < 0 else M, abs(n))


@lift(arrays="x1 x2", module=_MODULE)
def cross(x1: Any, x2: Any, /, *, axis: int = -1) -> Any:
    """The cross products of vectors of three elements. The arrays do not broadcast."""
    if x1.shape != x2.shape:
        raise ValueError("x1 and x2 must have the same shape")
    if x1.ndim == 0:
        raise ValueError("cross() requires arrays of dimension at least 1")
    return np.linalg.cross(x1, x2, axis=axis)
