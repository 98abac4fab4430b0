"""`cupyx.scipy.sparse.linalg`."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
import scipy.sparse
from scipy.sparse import linalg

from gpu_notebook.standins.for_cupy.errors import guarded
from gpu_notebook.standins.for_cupy.over_scipy.bridge import callback
from gpu_notebook.standins.for_cupy.over_scipy.sparse import source_of
from gpu_notebook.standins.for_cupy.over_scipy.tables import Forwarding, Table
from gpu_notebook.standins.for_cupy.signatures import Function
from gpu_notebook.standins.runtime import memory
from gpu_notebook.support.tracebacks import warn_user

table = Table(linalg)
_PRODUCTS = ("matvec", "rmatvec", "matmat", "rmatmat")


@table.proxy(linalg.LinearOperator, takes_host=False)
class LinearOperator(Forwarding):
    """A matrix that is known by its products. Give the functions, or define `_matvec`."""

    ndim = 2
    __array_ufunc__ = None

    @guarded
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        initialize = self._from_functions if type(self) is LinearOperator else self._of_subclass
        initialize(*args, **kwargs)

    def _from_functions(
        self,
        shape: Any,
        matvec: Function,
        rmatvec: Function | None = None,
        matmat: Function | None = None,
        dtype: Any = None,
        rmatmat: Function | None = None,
    ) -> None:
        self._host = _operator(shape, dtype, [matvec, rmatvec, matmat, rmatmat])

    def _of_subclass(self, dtype: Any, shape: Any) -> None:
        self.dtype, self.shape = None if dtype is None else np.dtype(dtype), tuple(shape)

    @functools.cached_property
    def _host(self) -> Any:
        """A subclass's is made at first use, when its own `__init__` has ended."""
        functions = [getattr(self, f"_{name}", None) for name in _PRODUCTS]
        if functions[0] is None:
            functions[0] = lambda x: self._matmat(x.reshape(-1, 1))
        if functions[1] is None and hasattr(self, "_adjoint"):
            functions[1] = lambda x: self._adjoint().matvec(x)
        return _operator(self.shape, self.dtype, functions)

    @property
    def T(self) -> Any:
        return self.transpose()

    @property
    def H(self) -> Any:
        return self.adjoint()


def _operator(shape: Any, dtype: Any, functions: list[Any]) -> Any:
    products = {name: f and callback(f) for name, f in zip(_PRODUCTS, functions, strict=True)}
    if dtype is None:  # SciPy would try a vector of int8.
        dtype = products["matvec"](memory.run(np.zeros, shape[-1])).dtype
    return linalg.LinearOperator(shape, dtype=dtype, **products)


@table.proxy(linalg.SuperLU, "L U nnz perm_c perm_r shape")
class SuperLU(Forwarding):
    """The factors that `splu` and `spilu` give."""

    @table.method("rhs")
    def solve(self: Any, rhs: Any, trans: str = "N") -> Any:
        """The `x` of `A @ x == rhs`."""
        return self.solve(rhs.astype(self.L.dtype, copy=False), trans)


def _in_dtype_of_matrix(solver: Function) -> Function:
    """SciPy would work in the dtype of `b` where that is wider, and so converge further."""

    @functools.wraps(solver)
    def call(A: Any, b: Any, x0: Any = None, **options: Any) -> Any:
        x0 = None if x0 is None else x0.astype(A.dtype, copy=False)
        return solver(A, b.astype(A.dtype, copy=False), x0, **options)

    return call


table.functions("bicgstab cg cgs gmres", "b x0", through=_in_dtype_of_matrix, takes_host=False)
table.functions("aslinearoperator matrix_power norm spsolve_triangular", "b", takes_host=False)
for _name, _parameters in {
    "lobpcg": """A, X, B=None, M=None, Y=None, tol=None, maxiter=None, largest=True,
        verbosityLevel=0, retLambdaHistory=False, retResidualNormsHistory=False""",
    "lsmr": "A, b, x0=None, damp=0.0, atol=1e-06, btol=1e-06, conlim=1e8, maxiter=None",
}.items():
    table.functions(_name, "b x0 X Y", " ".join(_parameters.split()), takes_host=False)


def _factoring(function: Function) -> Function:
    """In any format."""

    @functools.wraps(function)
    def call(A: Any, *args: Any, **kwargs: Any) -> Any:
        return function(_square(A).tocsc(), *args, **kwargs)

    return call


def _square(matrix: Any) -> Any:
    if not scipy.sparse.issparse(matrix):
        raise TypeError("A must be cupyx.scipy.sparse.spmatrix")
    if matrix.shape[0] != matrix.shape[1]:
        raise ValueError(f"A must be a square matrix (A.shape: {matrix.shape})")
    return matrix


table.functions("spilu splu", through=_factoring, takes_host=False)


@guarded
def factorized(A: Any) -> Any:
    """A function that solves `A @ x == b` for a `b`."""
    return table.public["splu"](A).solve


factorized.__module__, table.public["factorized"] = table.module, factorized


@table.function("b", takes_host=False)
def spsolve(A: Any, b: Any) -> Any:
    """The `x` of `A @ x == b`, in the dtype of `A`."""
    if _square(A).format != "csr":
        text = "CSR format is required. Converting to CSR format."
        warn_user(text, scipy.sparse.SparseEfficiencyWarning)
    return linalg.spsolve(A.tocsr(), b.astype(A.dtype, copy=False)).reshape(b.shape)


@table.function("b", takes_host=False)
def lsqr(A: Any, b: Any) -> Any:
    """As in CuPy, it solves only a square system, and the rest of the tuple is None."""
    if A.shape[0] != A.shape[1]:
        raise np.linalg.LinAlgError("Last 2 dimensions of the array must be square")
    if b.shape != A.shape[:1]:
        raise ValueError("b must be 1-d array whose size is same as A")
    return linalg.spsolve(scipy.sparse.csr_matrix(A, dtype=float), b), *[None] * 9


@table.function("b x0", takes_host=False)
def minres(
    A: Any,
    b: Any,
    x0: Any = None,
    shift: float = 0.0,
    tol: float = 1e-05,
    maxiter: int | None = None,
    M: Any = None,
    callback: Any = None,
    check: bool = False,
) -> Any:
    """Solve `A @ x == b` for a symmetric `A`, by iteration."""
    options = {"maxiter": maxiter, "M": M, "callback": callback, "check": check}
    return _in_dtype_of_matrix(linalg.minres)(A, b, x0, rtol=tol, shift=shift, **options)


def _start(a: Any, v0: Any, rng: Any) -> Any:
    return source_of(rng).random(min(a.shape)).astype(a.dtype) if v0 is None else v0


@table.function("v0", takes_host=False)
def eigsh(
    a: Any,
    k: int = 6,
    *,
    which: str = "LM",
    v0: Any = None,
    ncv: int | None = None,
    maxiter: int | None = None,
    tol: float = 0,
    sigma: float | None = None,
    M: Any = None,
    Minv: Any = None,
    OPinv: Any = None,
    mode: str = "normal",
    return_eigenvectors: bool = True,
    rng: Any = None,
) -> Any:
    """`k` eigenvalues of a Hermitian matrix, in ascending order, and their eigenvectors."""
    if M is not None or Minv is not None or mode != "normal":
        raise NotImplementedError("CuPy's eigsh takes no `M`, `Minv` or `mode`")
    if which not in ("LM", "LA", "SA", "SM"):
        raise ValueError(f"which must be 'LM', 'LA', 'SA' or 'SM' (actual: {which})")
    if np.dtype(a.dtype).char not in "fdFD":
        raise TypeError(f"unsupported dtype (actual: {a.dtype})")
    if not 0 < k < a.shape[0]:
        raise ValueError(f"k must be greater than 0 and smaller than n (actual: {k})")
    options = {"ncv": ncv, "maxiter": maxiter, "tol": tol, "OPinv": OPinv}
    values, vectors = linalg.eigsh(a, k, None, sigma, which, _start(a, v0, rng), **options)
    order = np.argsort(values)
    return (values[order], vectors[:, order]) if return_eigenvectors else values[order]


@table.function("v0", takes_host=False)
def svds(
    a: Any,
    k: int = 6,
    *,
    ncv: int | None = None,
    tol: float = 0,
    which: str = "LM",
    v0: Any = None,
    maxiter: int | None = None,
    return_singular_vectors: bool = True,
    rng: Any = None,
) -> Any:
    """The `k` largest singular values, in ascending order, and their vectors."""
    if which != "LM":
        raise ValueError(f"which must be 'LM' (actual: {which})")
    return linalg.svds(a, k, ncv, tol, which, _start(a, v0, rng), maxiter, return_singular_vectors)
