"""`cupy.fuse`.

As in CuPy, the function runs once for each set of dtypes and dimensions, on values that only record
what is done to them. So it has CuPy's limits, and keeps the globals that it saw then. The recorded
calls are made one by one, and not in one kernel.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable
from types import TracebackType
from typing import Any, NoReturn

from gpu_notebook.standins.for_cupy import dtypes
from gpu_notebook.standins.for_cupy.array import ndarray
from gpu_notebook.standins.for_cupy.conversion import asarray
from gpu_notebook.standins.for_cupy.errors import tidy
from gpu_notebook.standins.for_cupy.routines import PUBLIC
from gpu_notebook.standins.for_cupy.tracing import Trace, Traced, traced_among
from gpu_notebook.standins.for_cupy.ufuncs import BY_NAME
from gpu_notebook.support.tracebacks import drop_frames, public, user_error

_ARITHMETIC = """add:add sub:subtract mul:multiply truediv:true_divide floordiv:floor_divide
mod:remainder pow:power lshift:left_shift rshift:right_shift and:bitwise_and or:bitwise_or
xor:bitwise_xor"""
_OTHER_OPERATORS = """neg:negative invert:invert abs:absolute lt:less le:less_equal eq:equal
ne:not_equal gt:greater ge:greater_equal"""
# Besides the ufuncs, and the routines that only call a method.
_ROUTINES = "all angle any around clip copy copyto imag nanprod nansum real round where"
_WHOLE = [slice(None, None, step) for step in (None, 1, -1)]


class FusedScalar(Traced):
    __module__ = "cupy"
    __array_ufunc__ = None  # A NumPy scalar then leaves its operators to ours.
    __hash__ = None  # type: ignore[assignment]

    dtype = property(lambda self: asarray(self._value).dtype)
    ndim = property(lambda self: getattr(self._value, "ndim", 0))

    @property
    @public
    def shape(self) -> NoReturn:
        raise user_error(NotImplementedError("`shape` is not supported in cupy.fuse"))

    @public
    def __bool__(self) -> NoReturn:
        raise TypeError(
            "Cannot convert to Python scalar in cupy.fuse: the function is traced before its "
            "arguments have values. For a choice, use `cupy.where`."
        )

    __int__ = __index__ = __float__ = __complex__ = __bool__

    @public
    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(f"`{name}` is not supported in cupy.fuse")

    def __repr__(self) -> str:
        return f"<a value in cupy.fuse, with dtype {self.dtype} and {self.ndim} dimensions>"

    @public
    def astype(self, dtype: Any, copy: bool = True, **others: Any) -> Any:
        if others:
            raise TypeError(f"{others.popitem()[0]} is not supported in cupy.fuse")
        return self._trace.record(lambda x: asarray(x).astype(dtype, copy=copy), self)

    def copy(self) -> Any:
        return self.astype(self.dtype)


class FusedArray(FusedScalar):
    __module__ = "cupy"

    @public
    def __getitem__(self, key: Any) -> Any:
        for each in key if isinstance(key, tuple) else [key]:
            if isinstance(each, slice) and each not in _WHOLE:
                problem = "only the slices `[:]` and `[::-1]` are supported in cupy.fuse"
                raise user_error(NotImplementedError(problem))
            if not (isinstance(each, int | slice) or each is None or each is ...):
                raise IndexError("in cupy.fuse, an index is an integer, a slice, `...` or None")
        return self._trace.record(operator.itemgetter(key), self)

    @public
    def __setitem__(self, key: Any, value: Any) -> None:
        if not (key is ... or (isinstance(key, slice) and key == slice(None))):
            raise ValueError("The fusion supports `[...]` or `[:]`.")
        self._trace.record(operator.setitem, self, ..., value)


def _refuse_keepdims(keepdims: Any) -> None:
    if keepdims:
        raise user_error(NotImplementedError("keepdims is not supported in cupy.fuse"))


def _reduction(name: str) -> Callable[..., Any]:
    keepdims_at = 3 if name in ("sum", "prod") else 2

    def reduce(self: FusedScalar, *args: Any, **kwargs: Any) -> Any:
        if not isinstance(self, FusedArray):
            raise user_error(NotImplementedError("in cupy.fuse, a scalar cannot be reduced"))
        _refuse_keepdims(kwargs.get("keepdims") or any(args[keepdims_at:]))
        return self._trace.record(getattr(ndarray, name), self, *args, **kwargs)

    return public(reduce)


def _add_methods() -> None:
    def add(kind: type, name: str, method: Callable[..., Any]) -> None:
        setattr(kind, f"__{name}__", public(method))

    for name, ufunc in (pair.split(":") for pair in f"{_ARITHMETIC} {_OTHER_OPERATORS}".split()):
        add(FusedScalar, name, lambda *args, f=BY_NAME[ufunc]: f(*args))
    for name, ufunc in (pair.split(":") for pair in _ARITHMETIC.split()):
        add(FusedScalar, f"r{name}", lambda self, x, f=BY_NAME[ufunc]: f(x, self))
        add(FusedArray, f"i{name}", lambda self, x, f=BY_NAME[ufunc]: f(self, x, self))
    for name in "sum", "prod", "max", "min", "all", "any":
        setattr(FusedScalar, name, _reduction(name))


def _traceable(routine: Callable[..., Any]) -> Callable[..., Any]:
    def on_arrays(first: Any, *args: Any, **kwargs: Any) -> Any:
        return routine(asarray(first), *args, **kwargs)

    @functools.wraps(routine)
    def call(*args: Any, **kwargs: Any) -> Any:
        try:
            if (traced := traced_among(args, kwargs)) is None:
                return routine(*args, **kwargs)
            _refuse_keepdims(kwargs.get("keepdims"))
            return traced._trace.record(on_arrays, *args, **kwargs)
        except Exception as error:
            drop_frames(error)
            raise

    return call


_add_methods()
PUBLIC.update({name: _traceable(PUBLIC[name]) for name in _ROUTINES.split()})


class Fusion:
    """A fused function. With no device array among its arguments, it is the plain function."""

    def __init__(self, func: Callable[..., Any], name: str | None = None) -> None:
        functools.update_wrapper(self, func)
        self.func, self.name = func, name or func.__name__
        self._traces: dict[tuple[Any, ...], Trace] = {}

    def __repr__(self) -> str:
        return f"<Fusion '{self.name}'>"

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_traces": {}}

    def __call__(self, *args: Any) -> Any:
        try:
            return self._call(args)
        except Exception as error:
            if (frames := _users_frames(error)) is None:
                tidy(error)
            else:  # They have the line of the function that is at fault.
                error.__traceback__ = frames
            raise

    def _call(self, args: tuple[Any, ...]) -> Any:
        if traced_among(args, {}) is not None or not any(isinstance(x, ndarray) for x in args):
            return self.func(*args)
        key = tuple([(x.dtype, x.ndim) if isinstance(x, ndarray) else type(x) for x in args])
        if trace := self._traces.get(key):
            return trace.run(args)
        if not all(
            x is None or isinstance(x, ndarray) or type(x) in dtypes.SCALAR_TYPES for x in args
        ):
            kinds = ", ".join(str(type(x)) for x in args)
            raise TypeError(f"Invalid argument type for '{self.name}': ({kinds})")
        trace = Trace(lambda value: FusedArray if isinstance(value, ndarray) else FusedScalar)
        copies = tuple(x.copy() if isinstance(x, ndarray) else x for x in args)
        result = self.func(*trace.traced(copies))  # If it is refused, nothing has been written.
        results = () if result is None else result if isinstance(result, tuple) else (result,)
        if not all(isinstance(each, Traced) for each in results):
            raise ValueError(
                "The return value of fused functions must be `None`, an array or a tuple of arrays."
            )
        trace.finish(trace.record(_as_arrays, result))
        self._traces[key] = trace
        return trace.run(args)

    def clear_cache(self) -> None:
        """The function is traced again at its next call."""
        self._traces.clear()


def _users_frames(error: Exception) -> TracebackType | None:
    """Those that follow ours."""
    frames = error.__traceback__
    while frames and frames.tb_frame.f_globals.get("__name__") == __name__:
        frames = frames.tb_next
    is_ours = frames and str(frames.tb_frame.f_globals.get("__name__")).startswith("gpu_notebook.")
    return None if is_ours else frames


def _as_arrays(result: Any) -> Any:
    if isinstance(result, tuple):
        return tuple(map(asarray, result))
    return None if result is None else asarray(result)


@public
def fuse(*args: Any, **kwargs: Any) -> Any:
    """Decorate a function of ufuncs and reductions, as `@fuse` or `@fuse(kernel_name=...)`."""

    def decorate(function: Callable[..., Any], kernel_name: str | None = None) -> Fusion:
        return Fusion(function, kernel_name)

    if len(args) == 1 and not kwargs and callable(args[0]):
        return decorate(args[0])
    return lambda function: decorate(function, *args, **kwargs)


fuse.__module__ = "cupy"
