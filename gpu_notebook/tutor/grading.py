"""`gn.verify`: trying a kernel against a reference, at sizes that find the usual mistakes."""

from __future__ import annotations

import copy
import math
import numbers
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpu_notebook.backends.arrays import is_cupy
from gpu_notebook.backends.selection import checks_everything
from gpu_notebook.cpu_runtime.abi import WARP
from gpu_notebook.errors import KernelError
from gpu_notebook.support.tracebacks import public, user_error
from gpu_notebook.support.wording import counted

Function = Callable[..., Any]

# Around a warp and the usual blocks, and up to more blocks than a warp has lanes.
_SIZES = (1, 2, 3, 7, 31, 32, 33, 100, 255, 256, 257, 1000, 1025, 4099, 10_007)
_ENOUGH_ELEMENTS = 10_000  # For matrices, whose elements outgrow n.
_MAX_ELEMENTS = 1_000_000
_LARGEST_BLOCK = 1024
_ROW = 16  # With more elements than this for each n, and growing, the data is a matrix.
_MAX_SHOWN = 5
_NARROW = (np.float16, np.float32)
_TOLERANCES = {2: 1e-2, 4: 1e-4}  # By the bytes of a float.
_ORDINALS = ("first", "second", "third", "fourth", "fifth")
_WHY_NAN = (
    "NaN comes from arithmetic such as 0 / 0. Or the element began as NaN, and was never written\n"
    "or was read first, as `+=` does."
)


@public
def verify(
    run: Function,
    reference: Function,
    inputs: Callable[[np.random.Generator, int], Any],
    *,
    sizes: Iterable[int] | None = None,
    rtol: float | None = None,
    atol: float | None = None,
    raises: bool = True,
) -> None:
    """Print a pass if `run` gives what `reference` does; else raise AssertionError.

    For each size, `inputs(rng, n)` makes a tuple of arguments, and both functions get a copy. Each
    returns an array, a number or a tuple of them. Kernels on `cpu` run under the checker. Integers
    must be equal, or within `atol`. Floats must be close: by default to four digits for float32.
    With `raises=False` a failure is printed too, starting "Not yet".
    """
    for name, given in ("run", run), ("reference", reference), ("inputs", inputs):
        if not callable(given):
            raise TypeError(f"verify: `{name}` must be a function, not {type(given).__name__}")
    grader, tried, density = _Grader(run, reference, rtol, atol, raises), list[int](), math.inf
    try:
        for n in _SIZES if sizes is None else _checked_sizes(sizes):
            made = _call("inputs", inputs, (np.random.default_rng(n), n), f"verify: at n = {n}, ")
            before = f" It passed at n = {', '.join(map(str, tried))}." if tried else ""
            elements = grader.check(_as_tuple(made), n, f"failed at n = {n}.{before}\n")
            tried.append(n)
            if sizes is None and _is_enough(n, elements, density):
                break
            density = elements / max(n, 1)
    except AssertionError as failure:
        if raises:
            raise
        print(f"Not yet: {failure}")
    else:
        print(f"Passed at {counted(len(tried), 'size')}, from n = {tried[0]} to {tried[-1]:,}.")


def _failure(message: str) -> AssertionError:
    return user_error(AssertionError(message))


def _checked_sizes(sizes: Any) -> list[int]:
    counts: list[Any] = list(sizes) if isinstance(sizes, Iterable) else [None]
    if not all(isinstance(n, numbers.Integral) for n in counts):
        raise TypeError(f"verify: `sizes` must be a list of integers, not {sizes!r:.60}")
    if not counts or min(counts) < 0:
        raise ValueError(f"verify: `sizes` must be one or more counts, not {sizes!r:.60}")
    return sorted(map(int, counts))


def _is_enough(n: int, elements: int, last_density: float) -> bool:
    """A large table or long rows are no reason to stop before n fills several blocks."""
    if n > _LARGEST_BLOCK and elements > _MAX_ELEMENTS:
        return True
    return n > WARP and elements > _ENOUGH_ELEMENTS and elements / n > max(_ROW, last_density)


def _as_tuple(given: Any) -> tuple[Any, ...]:
    return given if isinstance(given, tuple) else (given,)


def _name(function: Function, role: str) -> str:
    """Its own, or for a lambda that of its parameter in `verify`."""
    name = str(getattr(function, "__name__", ""))
    return name if name.isidentifier() else role


def _call(role: str, function: Function, arguments: tuple[Any, ...], start: str) -> Any:
    """An exception of `run` is a failure, and any other a RuntimeError.

    Its cause shows only the user's frames.
    """
    kind = AssertionError if role == "run" else RuntimeError
    try:
        return function(*arguments)
    except KernelError as error:
        raise user_error(kind(f"{start}{error}")) from None
    except Exception as error:
        error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next
        if kind is AssertionError and type(error) is AssertionError and str(error):
            # A grader's own check, in its own words.
            raise _failure(f"{start}{error}") from error
        raised = f"`{_name(function, role)}` raised {type(error).__name__}"
        raise user_error(kind(f"{start}{raised}: {error}".removesuffix(": "))) from error


def _arrays(given: Any, who: str, arguments: tuple[Any, ...]) -> list[NDArray[Any]]:
    arrays = [_array(part, arguments) for part in _as_tuple(given)]
    if not arrays or any(x.dtype.kind in "SU" or _is_opaque(x) for x in arrays):
        raise TypeError(
            f"verify: `{who}` returned {given!r:.40}; it must return the result, as an array, a "
            "number or a tuple of them"
        )
    return arrays


def _is_opaque(array: NDArray[Any]) -> bool:
    return array.dtype == object and not all(isinstance(x, numbers.Number) for x in array.flat)


def _array(given: Any, arguments: tuple[Any, ...]) -> NDArray[Any]:
    # `float(total[0])` has no more digits than the data had.
    if type(given) is float and any(getattr(x, "dtype", None) in _NARROW for x in arguments):
        with np.errstate(over="ignore"):
            narrow = np.asarray(given, np.float32)
        return narrow if float(narrow) == given else np.asarray(given)
    if np.ma.isMaskedArray(given):
        return np.ma.asarray(given)
    # CuPy and PyTorch do not leave a GPU unless they are asked.
    if is_cupy(given):
        return np.asarray(given.get())
    return np.asarray(given.cpu() if hasattr(given, "cpu") and hasattr(given, "shape") else given)


def _contrast(ours: Any, theirs: Any) -> str:
    """The reference gets the result's digits, unless that would hide the difference."""
    if isinstance(ours, _NARROW) and isinstance(theirs, float | np.floating):
        with np.errstate(all="ignore"):
            narrow = type(ours)(theirs)
        if narrow != ours and math.isclose(narrow, theirs, rel_tol=1e-3):
            theirs = narrow
    ours, theirs = ("masked" if x is np.ma.masked else x for x in (ours, theirs))
    return f"is {ours!s}, but should be {theirs!s}"


def _is_missing(array: NDArray[Any]) -> NDArray[np.bool_]:
    """Masked, or NaN."""
    data = np.asarray(array)
    return np.asarray(np.ma.asarray(array).recordmask | (data != data))


def check_tolerance(what: str, given: object) -> None:
    if not (isinstance(given, numbers.Real) and float(given) >= 0):
        raise ValueError(f"{what} must be a number from 0 up, not {given!r:.60}")


class _Grader:
    def __init__(
        self, run: Function, reference: Function, rtol: Any, atol: Any, raises: bool
    ) -> None:
        for name, given in ("rtol", rtol), ("atol", atol):
            if given is not None:
                check_tolerance(f"verify: `{name}`", given)
        self._run, self._reference, self._raises = run, reference, raises
        self._rtol, self._atol = rtol, atol
        self._scales: dict[str, float] = {}

    def check(self, arguments: tuple[Any, ...], n: int, failed: str) -> int:
        """The elements in the largest array. A failure's AssertionError starts with `failed`."""
        ours, theirs = _name(self._run, "run"), _name(self._reference, "reference")
        copies = copy.deepcopy(arguments)  # Only the originals know what is unwritten.
        # `run` goes first, or its `np.empty` could get memory that holds the reference's answer.
        token = checks_everything.set(True)
        try:
            result = _call("run", self._run, arguments, failed)
        except KeyboardInterrupt as error:
            error.add_note(f"Stopped at n = {n}, in `{ours}`. Does a loop never end?")
            raise
        finally:
            checks_everything.reset(token)
        if result is None and not self._raises:
            raise _failure(f"{failed}`{ours}` returned nothing. Is `return` missing?")
        try:
            found = _arrays(result, ours, arguments)
        except TypeError as error:
            if self._raises:
                raise
            raise _failure(failed + str(error).removeprefix("verify: ")) from None
        answer = _call("reference", self._reference, copies, f"verify: at n = {n}, ")
        expected = _arrays(answer, theirs, arguments)
        if len(found) != len(expected):
            counts = f"`{ours}` gave {len(found)} results, and `{theirs}` {len(expected)}."
            raise _failure(failed + counts)
        for at, pair in enumerate(zip(found, expected, strict=True)):
            name = f"{_ORDINALS[at]} result" if at < len(_ORDINALS) else f"result number {at + 1}"
            if difference := self._difference(name if len(found) > 1 else "result", *pair):
                raise _failure(failed + difference)
        return max(math.prod(getattr(x, "shape", ())) for x in (*arguments, *expected))

    def _difference(self, name: str, ours: NDArray[Any], theirs: NDArray[Any]) -> str | None:
        if ours.size == theirs.size == 1:
            ours, theirs = ours.reshape(()), theirs.reshape(())
        if ours.shape != theirs.shape:
            return f"The {name} has the shape {ours.shape}, but should have {theirs.shape}."
        if not len(wrong := np.argwhere(~self._is_right(name, ours, theirs))):
            return None
        has_nan = ours.dtype.kind == "f" and np.isnan(np.asarray(ours)[*wrong[0]])
        hints = [_WHY_NAN] if has_nan else []
        if ours.ndim == 0:
            return "\n".join([f"The {name} {_contrast(ours[()], theirs[()])}.", *hints])
        shown = wrong[:_MAX_SHOWN].tolist()
        lines = [f"  result{at} {_contrast(ours[*at], theirs[*at])}" for at in shown]
        where = "" if name == "result" else f" in the {name}"
        count = f"Wrong elements{where}: {len(wrong):,} of {ours.size:,}."
        return "\n".join([count, *lines, *hints])

    def _is_right(self, name: str, ours: NDArray[Any], theirs: NDArray[Any]) -> NDArray[np.bool_]:
        if np.ma.isMaskedArray(ours) or np.ma.isMaskedArray(theirs):
            we_lack, they_lack = _is_missing(ours), _is_missing(theirs)
            rest = (np.where(they_lack, np.zeros((), x.dtype), x) for x in (ours, theirs))
            return np.asarray((we_lack == they_lack) & self._is_right(name, *rest))
        is_integer = theirs.dtype.kind in "biu"
        if theirs.dtype.names or (is_integer and not self._atol):
            return np.asarray(ours == theirs)
        if is_integer:  # As Python's numbers, which neither wrap nor round.
            return np.asarray(abs(ours.astype(object) - theirs.astype(object)) <= self._atol, bool)
        widths = [x.real.itemsize for x in (ours, theirs) if x.dtype.kind in "fcV"]
        rtol = _TOLERANCES.get(min(widths, default=8), 1e-10) if self._rtol is None else self._rtol
        ours, theirs = ours.astype(complex), theirs.astype(complex)
        scale = float(np.abs(theirs[np.isfinite(theirs)]).max(initial=0))
        if theirs.ndim == 0:  # A sum can be near zero by chance, and its rounding errors are not.
            scale = self._scales[name] = max(scale, self._scales.get(name, 0))
        atol = rtol * scale / 10 if self._atol is None else self._atol
        return np.asarray(np.isclose(ours, theirs, rtol, atol, equal_nan=True))
