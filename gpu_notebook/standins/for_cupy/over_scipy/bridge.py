"""Calling SciPy for CuPy: its objects are held in proxies, and callbacks see device arrays."""

from __future__ import annotations

import contextvars
import functools
import inspect
from typing import Any

import numpy as np
import scipy.fft

from gpu_notebook.standins.for_cupy.array import ndarray
from gpu_notebook.standins.for_cupy.signatures import Function, as_it_is
from gpu_notebook.standins.for_cupy.wrapping import lift, unwrap, wrap_all

# These take a device array or a setting, such as a dtype, but never an array on the host.
_OUTPUTS = {"self", "out", "output", "dtype", "distances"}
_PARTIAL = {"__getitem__", "__setitem__", "getrow", "setattr"}  # A check would cost more than they.
_SIMPLE = frozenset([np.ndarray, int, float, complex, bool, str, type(None), type, slice])


class Proxy:
    """One of CuPy's objects. `_host` is SciPy's, whose arrays are in device memory."""

    _host: Any

    @classmethod
    def _around(cls, host: Any) -> Any:
        made = object.__new__(cls)
        made._host = host
        return made

    def _check(self) -> None:
        """Raise if what the user has written into it would crash SciPy."""


PROXIES: dict[type, type[Proxy]] = {}  # By SciPy's class.


def to_scipy(value: Any, seen: dict[int, Proxy]) -> Any:
    """Of an argument whose arrays are NumPy's views already. `seen` gathers the proxies."""
    kind = type(value)
    if kind in _SIMPLE:
        return value
    if isinstance(value, Proxy):
        seen[id(value._host)] = value
        return value._host
    if kind is list or kind is tuple:
        return kind(to_scipy(item, seen) for item in value)
    if kind.__module__.startswith("scipy.sparse.") and not isinstance(value, type):
        raise TypeError(
            f"Unsupported type {kind}: this is on the host. "
            "Move a matrix with `cupyx.scipy.sparse.csr_matrix`."
        )
    return callback(value) if callable(value) and not isinstance(value, type) else value


def from_scipy(value: Any, seen: dict[int, Proxy]) -> Any:
    """It leaves NumPy's arrays and scalars to `lift`."""
    kind = type(value)
    if kind is np.ndarray and value.dtype == object:
        return value.tolist()
    if kind in _SIMPLE:
        return value
    if kind is list or kind is tuple:
        return kind(from_scipy(item, seen) for item in value)
    if kind is dict:
        return {key: wrap_all(item) for key, item in value.items()}
    if id(value) in seen:
        return seen[id(value)]
    proxy = next((PROXIES[base] for base in kind.__mro__ if base in PROXIES), None)
    return value if proxy is None else proxy._around(value)


def callback(function: Function) -> Function:
    """The user's function, for SciPy to call."""

    def call(*args: Any, **kwargs: Any) -> Any:
        named = {key: wrap_all(value) for key, value in kwargs.items()}
        made = contextvars.Context().run(function, *wrap_all(args), **named)  # As on the host.
        return to_scipy(unwrap(made), {}) if isinstance(made, ndarray | Proxy | tuple) else made

    return call


def bridged(
    function: Function, title: str, arrays: str = "", *, takes_host: bool = True, order: Any = "K"
) -> Function:
    """`lift`, for a function of SciPy's or one that calls it. `title` is CuPy's full name for it.

    The parameters in `arrays` take only device arrays. With `takes_host`, the others take NumPy's
    too, as CuPy copies most small arguments itself.
    """

    module, _, name = title.rpartition(".")
    uses_all = name not in _PARTIAL

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        seen: dict[int, Proxy] = {}
        named = {key: to_scipy(value, seen) for key, value in kwargs.items()}
        given = to_scipy(args, seen)
        if uses_all:
            for proxy in seen.values():
                proxy._check()
        return from_scipy(function(*given, **named), seen)

    host: set[str] = set()
    if takes_host:
        host = inspect.signature(function).parameters.keys() - _OUTPUTS - set(arrays.split())
    options: dict[str, Any] = {"order": order, "name": name, "module": module}
    options["custom"] = {as_it_is: "self"}
    made: Function = lift(call, arrays=arrays, host=" ".join(host), **options)
    return made


def with_scipys_fft(function: Function) -> Function:
    """SciPy's transforms in it stay SciPy's, though the user has made CuPy their backend."""

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        with scipy.fft.set_backend("scipy", only=True):
            return function(*args, **kwargs)

    return call
