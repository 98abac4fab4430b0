"""JavaScript kernels and ufuncs before they have settled: new ones, and with sizes that change."""

import importlib.util
import itertools
import secrets
import statistics
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from typing import Any

import gpu_notebook as gn
from benchmarks.models.inputs import signed
from benchmarks.peers import gpu_js
from benchmarks.report import MissingPeer, Row
from benchmarks.suites import javascript, xarray_dask
from benchmarks.timing import Contender, medians, race, seconds

_ROUNDS = 5
_EARLY_CALLS = 25
_UFUNC_SIZES = 16, 1 << 22
_LANGUAGES = {"cuda": "ufunc", "js": "JS ufunc"}
_SMOOTH = """function smooth(u) {
  const x = this.thread.x, y = this.thread.y;
  return (u[y][x + 1] + u[y + 2][x + 1] + u[y + 1][x] + u[y + 1][x + 2]) / 4;
}"""


def against_others() -> Iterator[Row]:
    for work in javascript.works():
        yield _first_call(work)
        yield _early_calls(work)
    yield _changing_sizes()
    for language, count in itertools.product(_LANGUAGES, _UFUNC_SIZES):
        yield from _ufunc_rows(language, count)


def _new_kernel(work: javascript.Work) -> Any:
    """With a new constant in its code, so that no cache can have it."""
    result = "[0, 0, 0]" if "return [" in work.source else "0"
    guard = f"if (this.thread.z == {1 + secrets.randbits(20)}.5) return {result};"
    source = work.source.replace("{", "{ " + guard, 1)
    return gn.compile(source, "js", **work.settings)[work.name]


def _first_call(work: javascript.Work) -> Row:
    """From the text to the result. Node has started, and has run gpu.js's own code before."""
    title = f"JS first call: {work.title}"
    contenders = [Contender(lambda: _new_kernel(work)(*work.arrays))]
    with ExitStack() as stack:
        try:
            for mode in gpu_js.MODES:
                peer = gpu_js.running(mode, work.source, work.arrays, is_new=True, **work.settings)
                contenders.append(stack.enter_context(peer)[0])
        except MissingPeer as reason:
            return Row(title, medians(contenders[:1], _ROUNDS)[0], "gpu.js", reason)
        ours, *theirs = medians(contenders, _ROUNDS)
    best, mode = min(zip(theirs, gpu_js.MODES, strict=True))
    return Row(title, ours, f"gpu.js {mode}", best)


def _early_calls(work: javascript.Work) -> Row:
    """Their mean, so that any further compiling shows."""
    run = partial(_new_kernel(work), *work.arrays)
    run()
    early = statistics.mean(seconds(run) for _ in range(_EARLY_CALLS))
    (later,) = medians([Contender(run)], _ROUNDS)
    return Row(f"its next {_EARLY_CALLS} calls", early, "ours, later", later)


def _changing_sizes() -> Row:
    kernel = gn.compile(_SMOOTH, "js")["smooth"]
    images = [signed(n, n) for n in range(450, 551)]

    def run(image: Any) -> None:
        kernel(image, output=[len(image) - 2] * 2)

    changing = _in_turn(run, images)
    ours, same = medians([changing, Contender(partial(run, images[50]))], _ROUNDS)
    return Row("JS stencil, sizes from 450 to 550", ours, "ours, always 500", same)


def _ufunc_rows(language: str, count: int) -> Iterator[Row]:
    title, source = f"{_LANGUAGES[language]} of {count:,}", xarray_dask.SOURCES[language]
    t = xarray_dask.temperatures((count,))

    def first_call() -> None:
        new = source.replace("{", f"{{ if (t == -{secrets.randbits(20)}) return 0;", 1)
        gn.compile(new, language).ufunc("vapour")(t)

    ours, theirs = race(Contender(first_call), partial(_vectorized, t), _ROUNDS)
    yield Row(f"{title}: first call", ours, "Numba's vectorize", theirs)
    parts = [t[: count - n] for n in range(min(count // 2, 100))]
    functions = gn.compile(source, language).ufunc("vapour"), xarray_dask.expression
    ours, theirs = medians([_in_turn(function, parts) for function in functions], _ROUNDS)
    yield Row(f"{title}: sizes that change", ours, "NumPy", theirs)


def _vectorized(t: Any) -> Contender:
    if not importlib.util.find_spec("numba"):
        raise MissingPeer("pip install numba")
    import numba

    def run() -> None:
        numba.vectorize(["float32(float32)"])(xarray_dask.expression)(t)

    run()  # The first also loads Numba's compiler.
    return Contender(run)


def _in_turn(function: Callable[[Any], object], arrays: list[Any]) -> Contender:
    for array in arrays[:2]:  # These may compile.
        function(array)
    following = itertools.cycle(arrays).__next__
    return Contender(lambda: function(following()))
