"""How the routines are written: each has CuPy's signature, whose annotations say what it takes.

| Annotation | Takes |
|---|---|
| `Array` | A device array. CuPy reads its attributes at once, so a list gives AttributeError |
| `Checked` | The same, but CuPy checks the type, so all else gives TypeError |
| `Arrays` | Any iterable of device arrays |
| `Operand` | A device array or a scalar |
| `Like` | What `cupy.asarray` takes, which is copied to the device |
| `Likes` | Any iterable of those |
| `Shaped` | As `Like`, but not lists or Python's numbers |
| `Size` | Anything but device arrays, which are not integers. A `def` calls `sized` itself |
| Another, or none | Anything. `out` and `dtype` are checked as in every function |

New results are C-contiguous, unless the routine has an `order` or is annotated to give `Ordered`.
"""

from __future__ import annotations

import ast
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

import numpy as np

from gpu_notebook.standins.for_cupy.array import adopted, ndarray
from gpu_notebook.standins.for_cupy.conversion import asarray
from gpu_notebook.standins.for_cupy.errors import guarded, not_an_array
from gpu_notebook.standins.for_cupy.wrapping import lift
from gpu_notebook.standins.runtime import memory
from gpu_notebook.support.tracebacks import user_error

_F = TypeVar("_F", bound=Callable[..., Any])

Array: TypeAlias = Any
Checked: TypeAlias = Any
Arrays: TypeAlias = Any
Operand: TypeAlias = Any
Like: TypeAlias = Any
Likes: TypeAlias = Any
Shaped: TypeAlias = Any
Size: TypeAlias = Any
Ordered: TypeAlias = Any

PUBLIC: dict[str, Any] = {}  # The names of `cupy`.
USER = 3  # The `stacklevel` of the user's line, for a warning in a routine's body.


def lacks_attributes(value: object, where: str) -> AttributeError:
    return user_error(AttributeError(str(not_an_array(value, where))))


def _found(value: Any, seen: list[ndarray], where: str) -> Any:
    if (found := adopted(value)) is None:
        raise not_an_array(value, where)
    seen.append(found)
    return found._array


def _array(value: Any, seen: list[ndarray], where: str) -> Any:
    if value is None:
        return None
    if not hasattr(value, "shape"):
        raise lacks_attributes(value, where)
    return _found(value, seen, where)


def _like(value: Any, seen: list[ndarray], where: str) -> Any:
    return None if value is None else _found(asarray(value), seen, where)


def _shaped(value: Any, seen: list[ndarray], where: str) -> Any:
    if value is not None and not hasattr(value, "shape"):
        raise lacks_attributes(value, where)
    return _like(value, seen, where)


def _axis(value: Any, seen: list[ndarray], where: str) -> Any:
    return tuple(value) if isinstance(value, list | range) else value


def _arrays(values: Any, seen: list[ndarray], where: str) -> Any:
    return [_found(value, seen, where) for value in values]


def _likes(values: Any, seen: list[ndarray], where: str) -> Any:
    return [_like(value, seen, where) for value in values]


_RULES = {"Array": _array, "Like": _like, "Shaped": _shaped, "Arrays": _arrays, "Likes": _likes}
_OPTIONS = {"Checked": "arrays", "Operand": "operands"}  # Of `lift`.


def lifted(function: Callable[..., Any], module: str = "cupy") -> Any:
    """The function's body sees NumPy views, and the NumPy values that it gives go to the device."""
    options: dict[str, Any] = {"arrays": "", "operands": "", "host": ""}
    rules = {**dict.fromkeys(_RULES.values(), ""), _axis: "axis"}
    for name, kind in function.__annotations__.items():
        if kind in _RULES:
            rules[_RULES[kind]] += f" {name}"
        elif name not in ("out", "dtype", "axis"):
            options[_OPTIONS.get(kind, "host")] += f" {name}"
    if function.__annotations__.get("return") == "Ordered":
        options["order"] = "K"
    function.__annotations__ = {}  # They would mean nothing in `help`.
    name = function.__name__.lstrip("_")
    function.__doc__ = function.__doc__ or _doc(name)
    return lift(function, **options, custom=rules, name=name, module=module)


def routine(function: _F) -> _F:
    """Publish it `lifted`, less any leading underscore. Our own code still calls the plain one."""
    public = lifted(function)
    PUBLIC[public.__name__] = public
    return function


def direct(function: _F) -> _F:
    """Publish a function that gets its arguments as they are, and whose result is left as it is."""
    function.__annotations__ = {}
    call = guarded(function)
    name = function.__name__.lstrip("_")
    function.__qualname__ = f"cupy.{name}"  # Python's refusal of an argument names it.
    call.__module__, call.__name__, call.__qualname__ = "cupy", name, name
    call.__doc__ = function.__doc__ or _doc(name)
    PUBLIC[name] = call
    return function


def _doc(name: str) -> str:
    return f"As `numpy.{name}`, for arrays on the device."


def from_numpy(table: str) -> None:
    """Each line is the signature of a routine that hands its arguments to NumPy's of that name.

    They go by position, if they can be given so.
    """
    for line in table.strip().splitlines():
        name, parameters = _parsed(line)
        function = _defined(line, f"np.{name}({', '.join(parameters)})")
        for parameter in function.__code__.co_varnames:
            function.__annotations__.setdefault(parameter, "Any")
        routine(function)


def from_methods(table: str) -> None:
    """As `from_numpy`, for those that call their first argument's method, whatever its type.

    So in CuPy too, `cupy.sum` of a NumPy array is computed on the host.
    """
    for line in table.strip().splitlines():
        name, (first, *others) = _parsed(line)
        direct(_defined(line, f"method({first}, {name!r})({', '.join(others)})"))


def _parsed(line: str) -> tuple[str, list[str]]:
    """The name, and the arguments of a call that passes all on."""
    node = ast.parse(f"def {line}: ...").body[0]
    assert isinstance(node, ast.FunctionDef)
    given = node.args
    passed = [
        f"sized({each.arg})" if getattr(each.annotation, "id", "") == "Size" else each.arg
        for each in given.posonlyargs + given.args
    ]
    passed += [f"*{given.vararg.arg}"] if given.vararg else []
    passed += [f"{each.arg}={each.arg}" for each in given.kwonlyargs]
    return node.name, passed


def _defined(line: str, result: str) -> Any:
    names: dict[str, Any] = {}
    exec(f"def {line}: return {result}", globals(), names)  # This file's `annotations` apply.
    return names.popitem()[1]


def method(value: Any, name: str) -> Any:
    try:
        return getattr(value, name)
    except AttributeError:
        raise lacks_attributes(value, f"cupy.{name}") from None


def on_device(value: Any) -> bool:
    """Whether an argument that could be anything was a device array."""
    return isinstance(value, np.ndarray) and memory.is_ours(value)


def sized(value: Any) -> Any:
    """A length or a shape, such as `x.max() + 1` is not."""
    if type(value) is not int and any(map(on_device, value if type(value) is tuple else [value])):
        raise TypeError(
            "'ndarray' object cannot be interpreted as an integer: this size is on the device. "
            "Convert it with `int`."
        )
    return value
