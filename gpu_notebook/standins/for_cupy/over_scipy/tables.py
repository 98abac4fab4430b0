"""A module of `cupyx.scipy`, filled from lists of names."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from types import ModuleType
from typing import Any

from gpu_notebook.standins.for_cupy.errors import guarded
from gpu_notebook.standins.for_cupy.over_scipy.bridge import (
    PROXIES,
    Proxy,
    bridged,
    from_scipy,
    with_scipys_fft,
)
from gpu_notebook.standins.for_cupy.signatures import Function, absent, declared, refused
from gpu_notebook.standins.for_cupy.wrapping import wrap_all
from gpu_notebook.standins.runtime import memory

_OPERATORS = """add radd sub rsub mul rmul imul matmul rmatmul truediv rtruediv itruediv pow neg abs
    round eq ne lt le gt ge getitem setitem call"""
_COPYING = ("__getitem__", "__setitem__", "setdiag")  # CuPy copies their arguments from the host.


class Table:
    """`public` gathers the module's names. New arrays keep SciPy's layout unless `order` is "C"."""

    def __init__(self, source: ModuleType, *, uses_fft: bool = False, order: str = "K") -> None:
        self.source, self.module = source, f"cupyx.{source.__name__}"
        self._uses_fft, self._order = uses_fft, order
        self.public: dict[str, Any] = {
            "__getattr__": absent(f"module {self.module!r}", "SciPy", lambda: source)
        }

    def add(self, name: str, function: Function, arrays: str = "", **options: Any) -> None:
        function = with_scipys_fft(function) if self._uses_fft else function
        title = f"{self.module}.{name}"
        self.public[name] = bridged(function, title, arrays, order=self._order, **options)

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

    def method(self, arrays: str = "") -> Callable[[Function], Function]:
        """Decorate a proxy's method, in whose body `self` is SciPy's object."""
        return lambda function: bridged(function, f"{self.module}.{function.__qualname__}", arrays)

    def refuse(self, names: str) -> None:
        self.public |= {name: refused(f"{self.module}.{name}") for name in names.split()}

    def classes(self, names: str, arrays: str = "", parameters: str | None = None) -> None:
        """Proxies for SciPy's of these names, with all of their methods. List a base first."""
        for name in names.split():
            host = getattr(self.source, name)
            made = self.public[name] = self.derived(host)
            make = declared(name, parameters, host) if parameters else host
            made.__init__ = initializer(make, f"{self.module}.{name}", arrays)

    def derived(self, host: type) -> Any:
        """A proxy whose bases are those of `host`'s bases."""
        bases = tuple(PROXIES[each] for each in host.__mro__ if each in PROXIES)
        made = type(host.__name__, bases or (Forwarding,), {"__doc__": host.__doc__})
        return self._filled(made, host, None, takes_host=True)

    def proxy(
        self, host: type, members: str | None = None, *, takes_host: bool = True
    ) -> Callable[[Any], Any]:
        """Decorate a class, to give it the operators and methods of `host` that it does not have.

        `members` are the methods and attributes that CuPy has, if not all.
        """

        def publish(made: Any) -> Any:
            self.public[made.__name__] = self._filled(made, host, members, takes_host=takes_host)
            return made

        return publish

    def _filled(self, made: Any, host: type, members: str | None, *, takes_host: bool) -> Any:
        made.__module__, made._members = self.module, members and frozenset(members.split())
        names = made._members or [name for name in dir(host) if not name.startswith("_")]
        for name in {*names, *(f"__{each}__" for each in _OPERATORS.split())} - vars(made).keys():
            found = next(
                (vars(each)[name] for each in host.__mro__[:-1] if name in vars(each)), None
            )
            is_static = isinstance(found, classmethod | staticmethod)
            if is_static or callable(found):
                function = getattr(host, name) if is_static else _virtual(name, found)
                title = f"{self.module}.{made.__name__}.{name}"
                method = bridged(function, title, takes_host=takes_host or name in _COPYING)
                setattr(made, name, staticmethod(method) if is_static else method)
        PROXIES[host] = made
        return made


def _virtual(name: str, method: Any) -> Function:
    """The object may be of a private subclass, which has a method of its own."""

    def call(self: Any, *args: Any, **kwargs: Any) -> Any:
        return getattr(self, name)(*args, **kwargs)

    return functools.update_wrapper(call, method) if inspect.isfunction(method) else call


class Forwarding(Proxy):
    """Its public attributes are those of SciPy's object."""

    _members: frozenset[str] | None = None

    def _forwards(self, name: str) -> bool:
        if name.startswith("_") or "_host" not in vars(self):
            return False
        return name in self._members if self._members else hasattr(self._host, name)

    @guarded
    def __getattr__(self, name: str) -> Any:
        if not self._forwards(name):
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        return wrap_all(from_scipy(memory.run(getattr, self._host, name), {}))

    def __setattr__(self, name: str, value: Any) -> None:
        if self._forwards(name):
            _set(self, name, value)
        else:
            super().__setattr__(name, value)

    def __repr__(self) -> str:
        text = repr(self._host)
        return super().__repr__() if text == object.__repr__(self._host) else text


def _set_attribute(self: Any, name: str, value: Any) -> None:
    setattr(self, name, value)


_set = bridged(_set_attribute, "cupyx.scipy.setattr", takes_host=False)


def initializer(make: Function, title: str, arrays: str = "") -> Function:
    """The `__init__` of a proxy, from SciPy's class or a function that makes one of its objects."""

    def construct(self: None, *args: Any, **kwargs: Any) -> Any:
        return make(*args, **kwargs)

    first = inspect.Parameter("self", inspect.Parameter.POSITIONAL_ONLY)
    signature = inspect.signature(make)
    signature = signature.replace(parameters=[first, *signature.parameters.values()])
    construct.__signature__ = signature  # type: ignore[attr-defined]
    bridge = bridged(construct, title, arrays)

    @guarded
    @functools.wraps(construct)
    def __init__(self: Proxy, *args: Any, **kwargs: Any) -> None:
        made = bridge(None, *args, **kwargs)
        self._host = made._host
        if isinstance(made, type(self)):  # As `lti` makes one of its subclasses.
            self.__class__ = type(made)

    return __init__
