"""The sparse matrices and arrays of `cupyx.scipy.sparse`: four formats, and no integers."""

from __future__ import annotations

import operator
from collections.abc import Iterator
from types import GenericAlias
from typing import Any, NoReturn

import numpy as np
import scipy.sparse

from gpu_notebook.standins.for_cupy.array import ndarray
from gpu_notebook.standins.for_cupy.errors import guarded
from gpu_notebook.standins.for_cupy.over_scipy.bridge import PROXIES, Proxy, bridged
from gpu_notebook.standins.for_cupy.over_scipy.tables import Forwarding, Table
from gpu_notebook.standins.for_cupy.wrapping import unwrap
from gpu_notebook.standins.runtime import memory
from gpu_notebook.support.tracebacks import user_error, warn_user

table = Table(scipy.sparse)

_COMMON = """T arcsin arcsinh arctan arctanh asformat astype ceil conj conjugate copy count_nonzero
    data deg2rad diagonal dot dtype expm1 floor format imag log1p maximum maxprint mean minimum
    multiply ndim nnz nonzero power rad2deg real reshape rint setdiag shape sign sin sinh size sqrt
    tan tanh tocoo tocsc tocsr trace transpose trunc"""
_OF_MATRICES = "asfptype getH get_shape getcol getformat getmaxprint getnnz getrow set_shape"
_COMPRESSED = """argmax argmin eliminate_zeros has_canonical_format has_sorted_indices indices
    indptr max min prune sort_indices sorted_indices sum_duplicates"""
_BROADCASTING = "__eq__ __ne__ __lt__ __le__ __gt__ __ge__ maximum minimum"
_INDICES = {"col", "coords", "indices", "indptr", "row"}
_BY_FORMAT = {
    "csr": _COMPRESSED,
    "csc": _COMPRESSED,
    "coo": "col coords eliminate_zeros has_canonical_format row sum_duplicates",
    "dia": "offsets todia",
}


def checked(dtype: Any) -> None:
    if np.dtype(dtype).char not in "?fdFD":
        raise ValueError(
            f"Only bool, float32, float64, complex64 and complex128 are supported, not {dtype}"
        )


class _Sparse(Forwarding):
    __array_priority__ = 101
    __hash__ = None  # type: ignore[assignment]
    __class_getitem__ = classmethod(GenericAlias)  # type: ignore[var-annotated]
    _scipys: Any
    _shares_indices = False  # With the user, whose kernels may then write to them.

    @guarded
    def __init__(
        self,
        arg1: Any,
        shape: Any = None,
        dtype: Any = None,
        copy: bool = False,
        *,
        maxprint: int | None = None,
    ) -> None:
        if scipy.sparse.issparse(arg1):
            copy = True  # To the device.
        elif isinstance(arg1, _Sparse):
            arg1 = arg1._host
        elif not _is_initializer(arg1, self._scipys._format):
            is_coo = self._scipys._format == "coo" and not isinstance(arg1, tuple)
            raise (TypeError if is_coo else ValueError)(
                f"Unsupported initializer format: {type(self).__name__} takes a sparse matrix, a "
                "shape, or arrays on the device. Move lists and NumPy arrays with `cupy.asarray`."
            )
        elif self._scipys._format == "dia" and not all(map(_is_on_device, arg1)):
            copy = True
        host = memory.run(self._scipys, unwrap(arg1), unwrap(shape), dtype, copy)
        checked(host.dtype)
        self._host, self._shares_indices = host, isinstance(arg1, tuple) and _is_on_device(arg1)
        self._check()
        if maxprint is not None:
            host.maxprint = maxprint

    @classmethod
    def _around(cls, host: Any) -> Any:
        checked(host.dtype)
        return super()._around(host)

    def _forwards(self, name: str) -> bool:
        if name in _INDICES:
            self._shares_indices = True
        return super()._forwards(name)

    def _check(self) -> None:
        if not self._shares_indices:
            return
        host = self._host
        if host.format == "coo":
            for indices, length in zip(host.coords, host.shape, strict=True):
                _check_range("coords", indices, length)
        elif host.format != "dia":
            _check_range("indptr", host.indptr, min(len(host.indices), len(host.data)) + 1)
            if (host.indptr[1:] < host.indptr[:-1]).any():
                raise user_error(ValueError("indptr of a sparse matrix must not decrease"))
            used = host.indices[: host.indptr[-1]]
            _check_range("indices", used, host.shape[0 if host.format == "csc" else -1])

    def get(self, stream: Any = None) -> Any:
        """A copy on the host, as SciPy's."""
        return self._host.copy()

    @table.method()
    def toarray(self: Any, order: str | None = None, out: Any = None) -> Any:
        """A dense array, in C order for every format unless another is asked for."""
        return self.toarray(order or "C") if out is None else self.toarray(order, out)

    todense = toarray

    @table.method()
    def sum(self: Any, axis: Any = None, dtype: Any = None, out: Any = None) -> Any:
        """The sum of all elements, or along an axis."""
        made = np.asarray(self.sum(axis, dtype))
        if out is None:
            return made
        if out.shape != made.shape:  # SciPy's matrices would want a `numpy.matrix`.
            raise ValueError("dimensions do not match")
        out[...] = made
        return out

    @property
    def device(self) -> Any:
        return self.data.device

    @property
    def mT(self) -> Any:
        if self.ndim < 2:
            raise ValueError(f"Array must be at least 2-dimensional, but it is {self.ndim}-D")
        return self.T

    def tolil(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise _no_such_format()

    tobsr = todok = tolil

    def todia(self, copy: bool = False) -> NoReturn:
        raise user_error(NotImplementedError("CuPy cannot convert to the format dia"))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.get(),)

    def __str__(self) -> str:
        return str(self._host)

    def __bool__(self) -> bool:
        return bool(self._host)

    def __len__(self) -> int:
        return len(self._host)

    def __iter__(self) -> Iterator[Any]:
        return (self[row] for row in range(self.shape[0]))  # type: ignore[index]


def _check_range(name: str, indices: Any, stop: int) -> None:
    unsigned = indices.view(f"u{indices.itemsize}")  # So one pass finds the negative ones too.
    if indices.size and unsigned.max() >= stop:
        found = indices[unsigned.argmax()]
        problem = f"{name} of a sparse matrix must be from 0 to {stop - 1}, but one is {found}"
        raise user_error(ValueError(problem))


def _broadcasting(name: str) -> Any:
    """A method that takes two matrices element by element. SciPy's wants equal shapes."""

    def method(self: Any, other: Any) -> Any:
        if scipy.sparse.issparse(other) and self.shape != other.shape:
            shape = np.broadcast_shapes(self.shape, other.shape)
            self, other = _repeated(self, shape), _repeated(other, shape)
        return getattr(self, name)(other)

    return bridged(method, f"{table.module}.spmatrix.{name}", takes_host=False)


def _repeated(matrix: Any, shape: tuple[int, ...]) -> Any:
    matrix = matrix.reshape(1, -1).tocsr() if matrix.ndim == 1 else matrix.tocsr()
    rows, columns = (
        np.arange(n) % own for n, own in zip((1, *shape)[-2:], matrix.shape, strict=True)
    )
    return matrix[rows][:, columns].reshape(shape)


def _is_on_device(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return all(map(_is_on_device, value))
    return isinstance(value, ndarray)


def _is_initializer(value: Any, format: str) -> bool:
    if not isinstance(value, tuple):
        return isinstance(value, ndarray) and format != "dia"
    return format == "dia" or all(map(np.isscalar, value)) or _is_on_device(value)


def _no_such_format() -> NotImplementedError:
    return user_error(NotImplementedError("CuPy has only the formats csr, csc, coo and dia"))


class sparray:
    """The base of the sparse arrays, where `*` multiplies elements."""


_power = bridged(operator.pow, f"{table.module}.spmatrix.__pow__", takes_host=False)


class spmatrix:
    """The base of the sparse matrices, where `*` is the matrix product."""

    @property
    def A(self: Any) -> Any:
        warn_user("`spmatrix.A` is deprecated; use `.toarray()` instead.", DeprecationWarning)
        return self.toarray()

    def __pow__(self: Any, power: int) -> Any:
        made = _power(self, power)  # SciPy's gives a sparse array for 0.
        return made if isinstance(made, spmatrix) else table.public["csr_matrix"](made)

    @property
    def H(self: Any) -> Any:
        warn_user("`spmatrix.H` is deprecated; use `.T.conj()` instead.", DeprecationWarning)
        return self.T.conj()


class _OtherFormat(Proxy):
    @classmethod
    def _around(cls, host: Any) -> Any:
        if host.format != "bsr":  # SciPy chooses that one of its own accord.
            raise _no_such_format()
        made = host.tocoo()
        return PROXIES[type(made)]._around(made)


_methods = {name: _broadcasting(name) for name in _BROADCASTING.split()}
for _base, _kind, _more in (sparray, "array", ""), (spmatrix, "matrix", _OF_MATRICES):
    _base.__module__, table.public[_base.__name__] = table.module, _base
    for _format, _own in _BY_FORMAT.items():
        _host = getattr(scipy.sparse, _name := f"{_format}_{_kind}")
        _body = {"_scipys": _host, "__doc__": _host.__doc__}
        _made = type(_name, (_base, _Sparse), _body | _methods)
        table.proxy(_host, f"{_COMMON} {_own} {_more}", takes_host=False)(_made)
        if _base is spmatrix:
            delattr(_made, "__pow__")
    for _format in "bsr", "dok", "lil":
        PROXIES[getattr(scipy.sparse, f"{_format}_{_kind}")] = _OtherFormat


def issparse(x: Any) -> bool:
    """Whether it is a sparse matrix or array on the device."""
    return isinstance(x, _Sparse)
