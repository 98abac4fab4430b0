"""`lift`, which makes a CuPy function of one that takes and gives NumPy arrays."""

from __future__ import annotations

import functools
import inspect
import types
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, overload

import numpy as np

from gpu_notebook.standins.for_cupy import dtypes
from gpu_notebook.standins.for_cupy.array import adopted, check_device, hold, ndarray, wrap
from gpu_notebook.standins.for_cupy.errors import not_an_array, tidy
from gpu_notebook.standins.runtime.memory import here, other_devices, owner_of

Function = Callable[..., Any]
# Takes an argument, a list that gathers the call's device arrays, and the place for a message.
_Rule = Callable[[Any, list[ndarray], str], Any]


def _array(value: Any, seen: list[ndarray], where: str) -> Any:
    if value is None:
        return None
    if (found := adopted(value)) is None:
        raise not_an_array(value, where)
    seen.append(found)
    return found._array


def _operand(value: Any, seen: list[ndarray], where: str) -> Any:
    return value if type(value) in dtypes.SCALAR_TYPES else _array(value, seen, where)


def _sequence(value: Any, seen: list[ndarray], where: str) -> Any:
    if isinstance(value, list | tuple):
        items = [_sequence(item, seen, where) for item in value]
        return items if isinstance(value, list) else tuple(items)
    return _array(value, seen, where)


def _host(value: Any, seen: list[ndarray], where: str) -> Any:
    return _unwrapped(value, seen, None)


def _unwrapped(value: Any, seen: list[ndarray], where: str | None) -> Any:
    """With `where`, host arrays are refused."""
    kind = type(value)
    if kind in _PLAIN:
        return value
    if kind is list or kind is tuple:
        if _PLAIN.issuperset(map(type, value)):
            return value
        return kind(_unwrapped(item, seen, where) for item in value)
    if isinstance(value, np.ndarray):
        if where is not None:
            raise not_an_array(value, where)
        return value
    if (found := adopted(value)) is None:
        return value
    seen.append(found)
    return found._array


_FROM_NUMPY = (np.ndarray, np.generic)
_PLAIN = dtypes.SCALAR_TYPES | {str, type(None), type, slice}


def unwrap(value: Any) -> Any:
    """Each device array in a value, or in its lists and tuples, as a NumPy view."""
    return _unwrapped(value, [], None)


def unwrap_array(value: Any, where: str) -> Any:
    """The NumPy view of a device array, or None of None. `where` is for the refusal."""
    return _array(value, [], where)


def wrap_all(value: Any, sources: Sequence[ndarray] = (), order: str = "K") -> Any:
    """Each NumPy array and scalar in a value, or in its lists and tuples, as a device array."""
    if isinstance(value, _FROM_NUMPY):
        return wrap(value, sources, order)
    if isinstance(value, list | tuple):
        items = [wrap_all(item, sources, order) for item in value]
        return value._make(items) if hasattr(value, "_make") else type(value)(items)
    return value


@overload
def lift(function: Function, /, **options: Any) -> Function: ...
@overload
def lift(**options: Any) -> Callable[[Function], Function]: ...
def lift(  # type: ignore[misc]
    function: Function | None = None,
    /,
    *,
    arrays: str = "",
    operands: str = "",
    sequences: str = "",
    host: str = "",
    custom: Mapping[_Rule, str] | None = None,
    result: Literal["device", "array"] = "device",
    order: Literal["C", "K"] | None = None,
    name: str | None = None,
    module: str = "cupy",
) -> Any:
    """As `lift(np.sort)`, or `@lift(arrays="a")` on a function with CuPy's signature.

    The function sees NumPy views, and what it allocates is on the device. These name its
    parameters, with spaces between. None is always allowed.

    - `arrays`: device arrays. `out` is one, and so is the first parameter if nothing is named.
    - `operands`: device arrays or scalars.
    - `sequences`: device arrays, or lists and tuples of them.
    - `host`: anything, NumPy arrays included.
    - `custom`: the parameters of each further rule.

    Any other parameter takes anything but a NumPy array, and `dtype` only those that CuPy has.
    NumPy arrays and scalars in the result become device arrays. With `result="array"` a Python
    number does too. New arrays are made C-contiguous, as CuPy's kernels write them, unless `order`
    is "K" or the function has a parameter `order`.
    """
    options: dict[str, Any] = {"arrays": arrays, "operands": operands, "sequences": sequences}
    options["custom"] = custom
    if function is None:
        return functools.partial(
            lift, **options, host=host, result=result, order=order, name=name, module=module
        )
    name = name or function.__name__
    kinds = {
        _array: arrays,
        _operand: operands,
        _sequence: sequences,
        _host: host,
        **(custom or {}),
    }
    rules = _Rules(function, f"{module}.{name}", kinds)
    finish = wrap if result == "array" else wrap_all

    def call(*args: Any, **kwargs: Any) -> Any:
        seen: list[ndarray] = []
        try:
            values = []
            for value in args:
                if type(value) is ndarray:
                    seen.append(value)
                    values.append(value._array)
                else:
                    values.append(rules[len(values)](value, seen))
            if kwargs:
                for key, value in kwargs.items():
                    kwargs[key] = rules[key](value, seen)
            run = here.context.copy().run
            made = run(function, *values, **kwargs)
            if other_devices:
                _check_devices(seen, made)
            if made is None:
                return made
            if type(made) in dtypes.NUMPY_SCALARS:
                return hold(run(np.array, made))
            return (wrap if type(made) is np.ndarray else finish)(made, seen, order or rules.order)
        except Exception as error:
            tidy(error)
            raise

    call.__wrapped__ = function  # type: ignore[attr-defined]
    call.__doc__, call.__module__ = function.__doc__, module
    call.__name__ = call.__qualname__ = name
    if isinstance(function, types.FunctionType) and function.__module__.startswith("gpu_notebook."):
        function.__qualname__ = f"{module}.{name}"  # Python's refusal of an argument names it.
    return call


def _check_devices(operands: list[ndarray], result: Any) -> None:
    """Making a view of an array on another GPU runs no kernel, so it gives no warning."""
    first = result[0] if isinstance(result, list | tuple) and result else result
    for operand in operands:
        if not (isinstance(first, np.ndarray) and owner_of(first) is owner_of(operand._array)):
            check_device(operand)


def method(**options: Any) -> Callable[[Function], Any]:
    """`lift`, for a method of `cupy.ndarray`. In its body, `self` is the NumPy view."""
    return lambda function: lift(function, module="cupy.ndarray", **options)


class _Rules(dict[int | str, Callable[[Any, list[ndarray]], Any]]):
    """By an argument's place or keyword. Each is found at first use, as signatures are slow."""

    def __init__(self, function: Function, title: str, kinds: dict[Any, str]) -> None:
        self._function, self._title, self._kinds = function, title, kinds

    def __missing__(self, key: int | str) -> Callable[[Any, list[ndarray]], Any]:
        named = {name: rule for rule, names in self._kinds.items() for name in names.split()}
        first = self._name_at(0)
        name = key if isinstance(key, str) else self._name_at(key)
        rules = {"out": _sequence, "dtype": _dtype, **(named or {first: _array})}
        rule: _Rule = rules.get(name, _unwrapped)
        where = self._title if name.isdigit() else f"`{name}` of {self._title}"
        self[key] = lambda value, seen: rule(value, seen, where)
        return self[key]

    @functools.cached_property
    def _parameters(self) -> list[inspect.Parameter]:
        try:
            return list(inspect.signature(self._function).parameters.values())
        except ValueError:
            return []

    @functools.cached_property
    def order(self) -> str:
        return "K" if any(each.name == "order" for each in self._parameters) else "C"

    def _name_at(self, place: int) -> str:
        """Its number, if the function does not say."""
        for number, each in enumerate(self._parameters):
            if each.kind is each.VAR_POSITIONAL or number == place:
                return each.name
        return str(place)


def _dtype(value: Any, seen: list[ndarray], where: str) -> Any:
    return None if value is None else dtypes.checked(value)
