"""`gn.verify`: trying a kernel against a reference, at sizes that find the usual mistakes."""

from __future__ import annotations

import copy
import math
import operator
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpu_notebook.devices.cpu import checking
from gpu_notebook.devices.tracebacks import public
from gpu_notebook.errors import KernelError
from gpu_notebook.runtime.abi import WARP

# Around a warp and the usual blocks, and up to more blocks than a warp has lanes.
_SIZES = (1, 2, 3, 7, 31, 32, 33, 100, 255, 256, 257, 1000, 1025, 4099, 10_007)
_ENOUGH_ELEMENTS = 10_000  # For matrices, whose elements outgrow n.
_MOST_SHOWN = 5


@public
def verify(
    run: Callable[..., Any],
    reference: Callable[..., Any],
    inputs: Callable[[np.random.Generator, int], Any],
    *,
    sizes: Iterable[int] | None = None,
    rtol: float | None = None,
    atol: float | None = None,
) -> None:
    """Print a pass if `run` gives what `reference` does; else raise AssertionError.

    For each size, `inputs(rng, n)` makes a tuple of arguments, and both functions get a copy. Each
    returns an array, a number or a tuple of them. Kernels on `cpu` run under the checker. Integers
    must be equal, and floats close: by default to four digits for float32.
    """
    for name, given in ("run", run), ("reference", reference), ("inputs", inputs):
        if not callable(given):
            raise TypeError(f"verify: `{name}` must be a function, not {type(given).__name__}")
    wanted, tried = _SIZES if sizes is None else sorted(map(operator.index, sizes)), list[int]()
    if not wanted or wanted[0] < 0:
        raise ValueError(f"verify: sizes must be at least one count, not {wanted}")
    for n in wanted:
        made = inputs(np.random.default_rng(n), n)
        arguments = tuple(made) if isinstance(made, tuple) else (made,)
        expected = _arrays(reference(*copy.deepcopy(arguments)), "reference")
        if problem := _problem(run, arguments, expected, rtol, atol):
            before = f" It passed at n = {', '.join(map(str, tried))}." * bool(tried)
            raise AssertionError(f"failed at n = {n}.{before}\n{problem}")
        tried.append(n)
        elements = max(math.prod(getattr(x, "shape", ())) for x in (*arguments, *expected))
        if sizes is None and n > WARP and elements > max(_ENOUGH_ELEMENTS, 16 * n):
            break
    count = f"{len(tried)} size{'s' * (len(tried) > 1)}"
    print(f"Passed at {count}, from n = {tried[0]} to {tried[-1]:,}.")


def _problem(
    run: Callable[..., Any],
    arguments: tuple[Any, ...],
    expected: list[NDArray[Any]],
    rtol: float | None,
    atol: float | None,
) -> str | None:
    token = checking.everything.set(True)
    try:
        found = _arrays(run(*arguments), "run")
    except KernelError as error:
        return str(error)
    finally:
        checking.everything.reset(token)
    if len(found) != len(expected):
        return f"`run` gave {len(found)} results, and `reference` {len(expected)}."
    for number, (ours, theirs) in enumerate(zip(found, expected, strict=True)):
        name = f"result {number + 1}" if found[1:] else "result"
        if difference := _difference(name, ours, theirs, rtol, atol):
            return difference
    return None


def _arrays(given: Any, who: str) -> list[NDArray[Any]]:
    parts = given if isinstance(given, tuple) else (given,)
    if not parts or any(part is None for part in parts):
        raise TypeError(f"verify: `{who}` returned {given!r:.40}; it must return the result")
    # CuPy and PyTorch do not leave a GPU unless they are asked.
    on_host = (getattr(x, "cpu", getattr(x, "get", None)) for x in parts)
    return [np.asarray(fetch() if fetch else x) for fetch, x in zip(on_host, parts, strict=True)]


def _difference(
    name: str, ours: NDArray[Any], theirs: NDArray[Any], rtol: float | None, atol: float | None
) -> str | None:
    if ours.size == theirs.size == 1:
        ours, theirs = ours.reshape(()), theirs.reshape(())
    if ours.shape != theirs.shape:
        return f"The {name} has the shape {ours.shape}, but should have {theirs.shape}."
    if rtol is None and atol is None and theirs.dtype.kind in "biu":
        is_right = ours == theirs
    else:
        narrowest = min((x.itemsize for x in (ours, theirs) if x.dtype.kind in "fV"), default=8)
        share = {2: 1e-2, 4: 1e-4}.get(narrowest, 1e-10) if rtol is None else rtol
        largest = np.abs(theirs[np.isfinite(theirs)]).max(initial=0)
        slack = share * float(largest) / 10 if atol is None else atol
        is_right = np.isclose(
            ours.astype(float), theirs.astype(float), share, slack, equal_nan=True
        )
    if not len(wrong := np.argwhere(~is_right)):
        return None
    lines = [
        f"  {name}{at or ''} is {ours[*at]!s}, but should be {theirs[*at]!s}"
        for at in wrong[:_MOST_SHOWN].tolist()
    ]
    return "\n".join([f"Wrong elements: {len(wrong):,} of {ours.size:,}.", *lines])
