"""A module of `cupyx.scipy`, filled from lists of names."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from types import ModuleType
from typing import Any

from gpu_notebook.standins.for_cupy.over_scipy.bridge import (
    PROXIES,
    Proxy,
    bridged,
    with_scipys_fft,
)
from gpu_notebook.standins.for_cupy.signatures import Function, declared, refused

_OPERATORS = """add radd sub rsub mul rmul imul matmul rmatmul truediv rtruediv itruediv pow neg abs
    eq ne lt le gt ge getitem setitem call"""
_INDEXING = ("__getitem__", "__setitem__")  # CuPy copies indices from the host.


class Table:
    def __init__(self, source: ModuleType, *, uses_fft: bool = False) -> None:
        self.source, self.module, self._uses_fft = source, f"cupyx.{source.__name__}", uses_fft
        self.public: dict[str, Any] = {}

    def add(self, name: str, function: Function, arrays: str = "", **options: Any) -> None:
        function = with_scipys_fft(function) if self._uses_fft else function
        self.public[name] = bridged(function, f"{self.module}.{name}", arrays, **options)

    def functions(
        self,
        names: str,
        arrays: str = "",
        parameters: str | None = None,
        through: Callable[[Function], Function] | None = None,
        **options: Any,
    ) -> None:
        """SciPy's of these names. `parameters` are CuPy's, where they are not the same.

        `through` decorates each. A name that this version of SciPy lacks is refused.
        """
        for name in names.split():
            if (function := getattr(self.source, name, None)) is None:
                self.refuse(name)
                continue
            function = through(function) if through else function
            function = declared(name, parameters, function) if parameters else function
            self.add(name, function, arrays, **options)

    def function(self, arrays: str = "", **options: Any) -> Callable[[Function], Function]:
        """Decorate one that has CuPy's name and parameters, and sees SciPy's objects."""

        def add(function: Function) -> Function:
            self.add(function.__name__.lstrip("_"), function, arrays, **options)
            return function

        return add

    def refuse(self, names: str) -> None:
        self.public |= {name: refused(f"{self.module}.{name}") for name in names.split()}

    def classes(self, names: str, arrays: str = "", parameters: str | None = None) -> None:
        """Proxies for SciPy's of these names, with all of their methods. List a base first."""
        for name in names.split():
            host = getattr(self.source, name)
            bases = tuple(PROXIES[each] for each in host.__mro__ if each in PROXIES)
            made = type(name, bases or (Forwarding,), {"__doc__": host.__doc__})
            self.proxy(host)(made)
            make = declared(name, parameters, host) if parameters else _constructor(host)
            made.__init__ = _initializer(bridged(make, f"{self.module}.{name}", arrays))  # type: ignore[misc]

    def proxy(
        self, host: type, members: str | None = None, *, takes_host: bool = True
    ) -> Callable[[Any], Any]:
        """Decorate a class, to give it the operators and methods of `host` that it does not have.

        `members` are the methods and attributes that CuPy has, if not all.
        """

        def fill(made: Any) -> Any:
            made.__module__, made._members = self.module, members and frozenset(members.split())
            names = made._members or [name for name in dir(host) if not name.startswith("_")]
            for name in [*names, *(f"__{each}__" for each in _OPERATORS.split())]:
                found = inspect.getattr_static(host, name, None)
                if isinstance(found, classmethod | staticmethod) or inspect.isfunction(found):
                    if name in vars(made):
                        continue
                    title = f"{self.module}.{made.__name__}.{name}"
                    is_lenient = takes_host or name in _INDEXING
                    method = bridged(getattr(host, name), title, takes_host=is_lenient)
                    setattr(
                        made, name, method if inspect.isfunction(found) else staticmethod(method)
                    )
            PROXIES[host] = self.public[made.__name__] = made
            return made

        return fill


class Forwarding(Proxy):
    """Its public attributes are those of SciPy's object."""

    _members: frozenset[str] | None = None

    def _forwards(self, name: str) -> bool:
        if name.startswith("_") or "_host" not in vars(self):
            return False
        return name in self._members if self._members else hasattr(self._host, name)

    def __getattr__(self, name: str) -> Any:
        if not self._forwards(name):
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        return _get(self, name)

    def __setattr__(self, name: str, value: Any) -> None:
        if self._forwards(name):
            _set(self, name, value)
        else:
            super().__setattr__(name, value)

    def __repr__(self) -> str:
        is_plain = type(self._host).__repr__ is object.__repr__
        return super().__repr__() if is_plain else repr(self._host)


def _get_attribute(self: Any, name: str) -> Any:
    return getattr(self, name)


def _set_attribute(self: Any, name: str, value: Any) -> None:
    setattr(self, name, value)


_get = bridged(_get_attribute, "cupyx.scipy.getattr", order="K")
_set = bridged(_set_attribute, "cupyx.scipy.setattr", takes_host=False)


def _constructor(host: type) -> Function:
    def make(*args: Any, **kwargs: Any) -> Any:
        return host(*args, **kwargs)

    make.__signature__ = inspect.signature(host)  # type: ignore[attr-defined]
    return make


def _initializer(make: Function) -> Function:
    def __init__(self: Proxy, *args: Any, **kwargs: Any) -> None:
        made = make(*args, **kwargs)
        self._host = made._host
        if issubclass(type(made), type(self)):  # As `lti` makes one of its subclasses.
            self.__class__ = type(made)

    signature = inspect.signature(make)
    first = inspect.Parameter("self", inspect.Parameter.POSITIONAL_ONLY)
    __init__.__signature__ = signature.replace(parameters=[first, *signature.parameters.values()])  # type: ignore[attr-defined]
    return __init__
