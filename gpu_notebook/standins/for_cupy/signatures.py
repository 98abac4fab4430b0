"""Functions with CuPy's parameters, made from tables."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NoReturn

from gpu_notebook.standins.for_cupy.errors import lacking
from gpu_notebook.support.tracebacks import public

Function = Callable[..., Any]


def declared(name: str, parameters: str, function: Function) -> Function:
    """One that takes `parameters`, such as "a, n=None", and gives them to `function` by keyword.

    It is compiled, as a dataclass's methods are, so that Python itself refuses other arguments.
    """
    names = {"function": function, "pi": math.pi, "nan": math.nan, "__name__": __name__}
    made: Function = eval(f"lambda {parameters}: function(**locals())", names)
    made.__name__ = made.__qualname__ = name
    made.__doc__ = function.__doc__
    return made


def refused(title: str) -> Function:
    """In place of a function that CuPy has and we lack. Importing it is no fault."""

    def refuse(*args: Any, **kwargs: Any) -> NoReturn:
        raise lacking(title)

    refuse.__module__, _, refuse.__name__ = title.rpartition(".")
    refuse.__qualname__, refuse.__doc__ = refuse.__name__, "Not available in the emulated CuPy."
    return refuse


def absent(title: str, library: str, theirs: Callable[[], object]) -> Function:
    """The `__getattr__` of a module or a class. It says if only `library`'s has the name."""

    @public
    def explain(*args: Any) -> NoReturn:
        text = f"{title} has no attribute {args[-1]!r}"
        if not args[-1].startswith("_") and args[-1] in dir(theirs()):
            text += f". {library} has it, but CuPy does not, on a GPU either."
        raise AttributeError(text)

    return explain


def as_it_is(value: Any, *context: Any) -> Any:
    """A rule for `lift`, for a `self` that is no array. Asking whether it is one would be slow."""
    return value
