"""`gn.compare`: the same work on several devices, with the result as text and as a chart."""

from __future__ import annotations

import functools
import io
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpu_notebook.backends import selection, transfers
from gpu_notebook.backends.arrays import is_cupy, is_dask, is_from, is_labeled
from gpu_notebook.errors import DeviceError, TapeError
from gpu_notebook.frontends.javascript.image import Image
from gpu_notebook.kernels.timing import Timing, measure, with_unit
from gpu_notebook.kernels.visits import Visit
from gpu_notebook.support.tracebacks import public, user_error
from gpu_notebook.tensors import ops
from gpu_notebook.tensors.state import state
from gpu_notebook.tensors.tensor import Tensor
from gpu_notebook.tutor.grading import check_tolerance
from gpu_notebook.xarray_dask.moving import HOST, NUMBERS, device_of, filled, to_device, to_host

Function = Callable[..., Any]
Results = dict[str, NDArray[Any]]  # By their place in what a function returned.


@dataclass(frozen=True, repr=False)
class Comparison:
    """`timings` has a Timing for each device, whose results all agreed. A notebook draws it.

    `skipped` says why each other device was left out.
    """

    _name: str
    timings: dict[str, Timing]
    skipped: dict[str, str]
    _places: dict[str, str]  # Each label with its hardware, for people.

    def plot(self, ax: Any = None) -> Any:
        """Draw the median times as bars on matplotlib's axes, by default new ones. Returns them."""
        if ax is None:
            from matplotlib import pyplot

            ax = pyplot.figure(**self._layout()).subplots()
        medians = [timing.median for timing in self.timings.values()]
        scale, unit = (1, "s") if max(medians) >= 1 else (1e3, "ms")
        colors = ["#2f7ed8" if median == min(medians) else "#a9b8c9" for median in medians]
        labels = [self._places[label].replace(" (", "\n(") for label in self.timings]
        bars = ax.barh(labels, [median * scale for median in medians], 0.6, color=colors)
        ax.bar_label(bars, [text.replace(", ", "\n") for text in self._figures()], padding=4)
        ax.set(xlabel=f"median time ({unit})", xlim=(0, 1.3 * max(medians) * scale))
        ax.set_ylim(len(labels) - 0.4, -0.6)
        ax.set_title(self._title(), loc="left")
        if self.skipped:
            ax.set_title(f"{len(self.skipped)} skipped", loc="right", color="grey", size="small")
        ax.spines[["top", "right"]].set_visible(False)
        return ax

    def __repr__(self) -> str:
        width = max(len(self._places[label]) for label in self.timings)
        rows = zip(self.timings, self._figures(), strict=True)
        lines = [f"  {self._places[label]:{width}}  {figure}" for label, figure in rows]
        lines += [f"  Skipped {label}: {reason}" for label, reason in self.skipped.items()]
        return "\n".join([self._title(), *lines])

    def _repr_png_(self) -> bytes:
        from matplotlib.figure import Figure

        figure, file = Figure(**self._layout()), io.BytesIO()
        self.plot(figure.subplots())
        figure.savefig(file, format="png")
        return file.getvalue()

    def _layout(self) -> dict[str, Any]:
        return {"figsize": (8, 1.1 + 0.5 * len(self.timings)), "layout": "constrained"}

    def _title(self) -> str:
        verdict = "the results agree" if len(self.timings) > 1 else "nothing to compare with"
        return f"{self._name}: {verdict}" if self._name.isidentifier() else verdict.capitalize()

    def _figures(self) -> list[str]:
        first, *others = (timing.median for timing in self.timings.values())
        return [with_unit(first), *(f"{with_unit(x)}, {_ratio(first / x)}" for x in others)]


def _ratio(speed: float) -> str:
    return f"{speed:.3g}x as fast" if speed >= 1 else f"{1 / speed:.3g}x as long"


@public
def compare(
    function: Function | Mapping[str, Function],
    *arguments: Any,
    devices: Iterable[str] | str | None = None,
    rtol: float = 1e-4,
    atol: float = 1e-6,
) -> Comparison:
    """Time `function(*arguments)` on each device, after checking that the results agree.

    Each device is made current and gets its own copy of the arrays, and the kernels and ufuncs
    that the function calls are compiled for it. By default these are all the devices that can run
    it. A dict of functions by name compares each. Raises AssertionError if results differ by more
    than `atol + rtol * abs(first)`.
    """
    functions = dict(function) if isinstance(function, Mapping) else {"": function}
    if not functions or not all(map(callable, functions.values())):
        raise TypeError(f"compare takes a function or a dict of them, not {function!r:.80}")
    check_tolerance("compare: `rtol`", rtol)
    check_tolerance("compare: `atol`", atol)
    if state.recording is not None:
        raise TapeError("nothing can be timed while a tape records")
    first: tuple[str, Results] | None = None
    timings: dict[str, Timing] = {}
    skipped: dict[str, str] = {}
    places: dict[str, str] = {}
    for device in _devices(devices):
        place = selection.place_of(selection.resolve(device))
        for name, work in functions.items():
            label = f"{name} on {device}" if name else device
            places[label] = label.removesuffix(device) + place
            try:
                with selection.use(device), _in_this_process(), Visit(device).entered() as visit:
                    run = functools.partial(_run, work, [_copied(x, device) for x in arguments])
                    results = _first_run(run, visit)
                    first = first or (label, results)
                    _check(label, results, *first, rtol, atol)
                    timed = functools.partial(_seconds, run)
                    timings[label] = measure(selection.resolve(), timed, [])
            except DeviceError as error:
                if devices is not None:
                    raise
                skipped[label] = str(error)
    if not timings:
        listed = "".join(f"\n{label}: {reason}" for label, reason in skipped.items())
        raise DeviceError(f"no device can run this function.{listed}")
    return Comparison(getattr(function, "__name__", ""), timings, skipped, places)


def _devices(given: Iterable[str] | str | None) -> list[str]:
    if given is None:
        return sorted(selection.devices(), key=lambda name: not selection.resolve(name).uses_numpy)
    given = [given] if isinstance(given, str) else given
    names = [selection.resolve(name).name for name in given]
    if not names:
        raise ValueError("`devices` is empty; leave it out to compare all")
    return list(dict.fromkeys(names))


def _in_this_process() -> Any:
    """A cluster's workers have devices of their own."""
    dask = sys.modules.get("dask")
    return dask.config.set(scheduler="threads") if dask else nullcontext()


def _copied(value: Any, device: str) -> Any:
    """A function may write to its arguments. Devices with no array library take NumPy's."""
    if type(value) in (list, tuple):
        return type(value)(_copied(item, device) for item in value)
    if type(value) is dict:
        return {key: _copied(item, device) for key, item in value.items()}
    if isinstance(value, Tensor):
        return ops.tensor(value, device=device, requires_grad=value._is_variable())
    is_array = isinstance(value, np.ndarray) or is_cupy(value)
    if is_array or is_labeled(value) or is_from(value, "xarray", "Dataset") or is_dask(value):
        if getattr(value, "dtype", np.dtype(float)).kind not in NUMBERS:
            return value
        return to_device(value) if selection.resolve().array_library else to_host(value)
    return value


def _run(function: Function, arguments: Sequence[Any]) -> Any:
    result = function(*arguments)
    if dask := sys.modules.get("dask"):
        (result,) = dask.compute(result)
    selection.synchronize()
    return result


def _seconds(run: Callable[[], Any]) -> float:
    start = time.perf_counter()
    run()
    return time.perf_counter() - start


def _first_run(run: Callable[[], Any], visit: Visit) -> Results:
    """Raises DeviceError if it would time the host, or another device, under this one's name."""
    before = transfers.totals()
    leaves = _leaves(run(), "the result")
    for place, leaf in leaves.items():
        where = device_of(leaf) if isinstance(leaf, Tensor) or is_cupy(leaf) else HOST
        if where not in (visit.device, HOST):
            raise DeviceError(
                f"{place} is on {where}, not on {visit.device}: give `compare` the function's "
                "arrays as arguments, so that each device gets its own"
            )
    is_there = any(device_of(leaf) == visit.device for leaf in leaves.values())
    is_used = visit.is_used or is_there or transfers.totals() != before
    if not (is_used or selection.resolve(visit.device).uses_numpy):
        raise DeviceError(f"the function does nothing on {visit.device}: it computes on the host")
    plain = {place: x.detach() if isinstance(x, Tensor) else x for place, x in leaves.items()}
    return {place: np.asarray(filled(to_host(x))) for place, x in plain.items()}


def _leaves(result: Any, place: str) -> dict[str, Any]:
    if result is None:
        raise TypeError(f"{place} is None: return what was computed, so that it can be checked")
    if is_labeled(result):
        return {place: result.data}
    if isinstance(result, Image):
        return {place: result._colors}
    if not isinstance(result, Mapping | tuple | list):
        return {place: result}
    found: dict[str, Any] = {}
    for key, item in result.items() if isinstance(result, Mapping) else enumerate(result):
        found |= _leaves(item, f"{place}[{key!r}]")
    return found


def _check(
    label: str, found: Results, first: str, expected: Results, rtol: float, atol: float
) -> None:
    start = f"{label} disagrees with {first}"
    shapes = [{place: array.shape for place, array in x.items()} for x in (found, expected)]
    if shapes[0] != shapes[1]:
        message = f"{start}: its shapes are {shapes[0]}, not {shapes[1]}"
        raise user_error(AssertionError(message))
    for place, array in found.items():
        other = expected[place]
        if array.dtype.kind in "fc" or other.dtype.kind in "fc":
            differs = ~np.isclose(array, other, rtol, atol, equal_nan=True)
        else:
            differs = (array != other) & ((array == array) | (other == other))
        if count := np.count_nonzero(differs):
            at = tuple(map(int, np.unravel_index(np.argmax(differs), array.shape)))
            message = (
                f"{start} in {count:,} of {array.size:,} elements of {place}. At {at} it has "
                f"{array[at]!s}, not {other[at]!s} (rtol={rtol}, atol={atol})."
            )
            raise user_error(AssertionError(message))
