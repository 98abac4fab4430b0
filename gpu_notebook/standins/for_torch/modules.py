"""An extension as Python sees it: a module of functions, as pybind11 would have made them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from types import ModuleType
from typing import Any

from gpu_notebook.standins.for_torch import signatures
from gpu_notebook.standins.for_torch.replacing import drop_our_frames
from gpu_notebook.standins.for_torch.running import Process
from gpu_notebook.standins.for_torch.signatures import Mismatch, Type

_BRACKETS = re.compile(r"<[^<>]*>")
_LAST_NAME = re.compile(r"[\s*&](\w+)\s*(?:=.*)?$", re.DOTALL)


class Overload:
    """`extras` are those of `m.def`: a docstring, and each parameter's name with any default."""

    def __init__(
        self, name: str, index: int, types: Sequence[Type], extras: Sequence[Any], text: str
    ) -> None:
        self.name, self.index, (self._result, *self._types) = name, index, types
        self.doc = next((extra for extra in extras if isinstance(extra, str)), "")
        named = [extra for extra in extras if isinstance(extra, list)]
        self._keywords = [each[0] for each in named]
        self._defaults = dict(each for each in named if len(each) == 2)
        self._shown = self._keywords or [f"arg{n}" for n in range(len(self._types))]
        self.names = self._keywords or _declared(name, len(self._types), text) or self._shown

    def bind(self, args: Sequence[Any], kwargs: dict[str, Any], is_strict: bool) -> list[Any]:
        """Raises Mismatch."""
        later, values = self._keywords[len(args) :], self._defaults | kwargs
        given = [*args, *(values[name] for name in later if name in values)]
        if len(given) != len(self._types) or kwargs.keys() - later:
            raise Mismatch
        pairs = zip(given, self._types, strict=True)
        return [signatures.converted(value, type, is_strict) for value, type in pairs]

    def __str__(self) -> str:
        parameters = (
            f"{name}: {signatures.spelled(type)}"
            + (f" = {self._defaults[name]!r}" if name in self._defaults else "")
            for name, type in zip(self._shown, self._types, strict=False)
        )
        return f"({', '.join(parameters)}) -> {signatures.spelled(self._result)}"


class Function:
    def __init__(self, process: Process, overloads: Sequence[Overload]) -> None:
        self._process, self._overloads = process, overloads
        self.__name__ = overloads[0].name
        self.__doc__ = "\n".join(f"{x.name}{x}\n\n{x.doc}\n" for x in overloads)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        try:
            overload, values = self._chosen(args, kwargs)
            return self._process.call(self.__name__, overload.index, values, overload.names)
        except BaseException as error:
            drop_our_frames(error)
            raise

    def __repr__(self) -> str:
        return f"<built-in method {self.__name__}>"

    def _chosen(self, args: Sequence[Any], kwargs: dict[str, Any]) -> tuple[Overload, list[Any]]:
        for is_strict in (True, False) if len(self._overloads) > 1 else (False,):
            for overload in self._overloads:
                with suppress(Mismatch):
                    return overload, overload.bind(args, kwargs, is_strict)
        supported = "".join(f"\n    {n}. {each}" for n, each in enumerate(self._overloads, 1))
        given = [*map(_brief, args), *(f"{key}={_brief(x)}" for key, x in kwargs.items())]
        raise TypeError(
            f"{self.__name__}(): incompatible function arguments. The following argument types are "
            f"supported:{supported}\n\nInvoked with: {', '.join(given)}"
        )


def module_of(name: str, process: Process, text: str) -> ModuleType:
    """`text` is that of its sources."""
    module, overloads = ModuleType(name), dict[str, list[Overload]]()
    last = name.rpartition(".")[2]
    count = process.definitions.count(("module", [last]))
    if count > 1:
        raise RuntimeError(
            f"Error building extension '{name}': multiple definition of `PyInit_{last}`. Keep one "
            "PYBIND11_MODULE. `load_inline` writes its own if it is given `functions`."
        )
    if not count and f"PyInit_{last}" not in text:
        raise ImportError(
            f"dynamic module does not define module export function (PyInit_{name}): give "
            "`functions`, or write PYBIND11_MODULE(TORCH_EXTENSION_NAME, m)"
        )
    for what, arguments in process.definitions:
        if what == "attribute":
            setattr(module, *arguments)
        elif what == "function":
            index, types, (own, *extras) = arguments
            overloads.setdefault(own, []).append(Overload(own, index, types, extras, text))
    vars(module).update({own: Function(process, each) for own, each in overloads.items()})
    return module


def _declared(name: str, count: int, text: str) -> list[str]:
    """For reports, the names of a function's parameters, if it has the same name in C++."""
    for found in re.finditer(rf"\b{re.escape(name)}\s*\(([^()]*)\)\s*[{{;]", text):
        parameters = _BRACKETS.sub("", _BRACKETS.sub("", found[1])).split(",")
        names = [last[1] for each in parameters if (last := _LAST_NAME.search(each.strip()))]
        if len(names) == len(parameters) == count:
            return names
    return []


def _brief(value: Any) -> str:
    return repr(value) if isinstance(value, int | float | str | None) else type(value).__name__
