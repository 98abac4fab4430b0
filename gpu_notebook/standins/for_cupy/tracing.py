"""Recording the calls that a fused function makes, and making them again."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from gpu_notebook.standins.for_cupy.array import ndarray


class Traced:
    """Stands for an argument of a fused function, or for what is computed from one."""

    def __init__(self, trace: Trace, value: Any) -> None:
        self._trace, self._value, self._slot = trace, value, _Slot(trace.slots)
        trace.slots += 1


class _Slot(int):
    """The place of a value among those of one run."""


class _Step(NamedTuple):
    function: Callable[..., Any]
    args: Sequence[Any]  # Slots and constants.
    kwargs: Mapping[str, Any]
    results: Any  # A slot, a tuple of them, or None.


def traced_among(args: Iterable[Any], kwargs: Mapping[str, Any]) -> Traced | None:
    for value in (*args, *kwargs.values()):
        if isinstance(value, Traced):
            return value
    return None


class Trace:
    """It computes as it records, so that errors come from the user's own line."""

    def __init__(self, kind_of: Callable[[Any], type[Traced]]) -> None:
        self.slots, self._kind_of = 0, kind_of
        self._steps: list[_Step] = []
        self._expired: list[list[_Slot]] = []  # For each step, what no later one needs.
        self._results: Any = None

    def traced(self, value: Any) -> Any:
        if isinstance(value, tuple):
            return tuple(map(self.traced, value))
        return None if value is None else self._kind_of(value)(self, value)

    def record(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        for value in (*args, *kwargs.values()):
            if isinstance(value, ndarray) and value.ndim:  # One with no axes may be `sqrt(2)`.
                raise TypeError(
                    "Concrete ndarray is not supported in fusion: pass it as an argument"
                )
        made = self.traced(function(*_values_of(args), **_values_of(kwargs)))
        self._steps.append(_Step(function, _slots_of(args), _slots_of(kwargs), _slots_of(made)))
        return made

    def finish(self, result: Any) -> None:
        self._results = _slots_of(result)
        needed = set(_flat(self._results))
        for _, args, kwargs, results in reversed(self._steps):
            used = set(_flat((args, tuple(kwargs.values()), results)))
            self._expired.insert(0, list(used - needed))
            needed |= used

    def run(self, args: Sequence[Any]) -> Any:
        values = [value for value in args if value is not None]
        values += [None] * (self.slots - len(values))

        def value_of(slot: Any) -> Any:
            return values[slot]

        for (function, given, kwargs, results), expired in zip(
            self._steps, self._expired, strict=True
        ):
            keywords = _mapped(kwargs, _Slot, value_of) if kwargs else kwargs
            made = function(*_mapped(given, _Slot, value_of), **keywords)
            if type(results) is _Slot:
                values[results] = made
            elif results:
                values[results[0] : results[-1] + 1] = made
            for slot in expired:
                values[slot] = None
        return _mapped(self._results, _Slot, value_of)


def _values_of(nest: Any) -> Any:
    return _mapped(nest, Traced, lambda traced: traced._value)


def _slots_of(nest: Any) -> Any:
    return _mapped(nest, Traced, lambda traced: traced._slot)


def _mapped(nest: Any, kind: type, change: Callable[[Any], Any]) -> Any:
    if isinstance(nest, kind):
        return change(nest)
    if type(nest) is tuple:
        return tuple([_mapped(each, kind, change) for each in nest])
    if type(nest) is dict:
        return {key: _mapped(each, kind, change) for key, each in nest.items()}
    return nest


def _flat(nest: Any) -> list[_Slot]:
    found: list[_Slot] = []
    _mapped(nest, _Slot, found.append)
    return found
