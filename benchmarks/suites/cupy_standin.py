"""The stand-in for CuPy against NumPy. Emulation cannot be undone, so a child process does it."""

import json
import math
import subprocess
import sys
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from benchmarks import timing
from benchmarks.report import AtMost, Row, with_summary

_TARGETS = {100: AtMost(5), 1 << 20: AtMost(1.1), 1 << 24: AtMost(1.1)}  # By the elements.
_ROUNDS = 9
# `a` and `b` are float64 vectors, `f` is float32, `m` is a square, and `host` is NumPy's.
_OPERATIONS = (
    *("a + b", "2 * a", "a * b + a", "f * f", "a > b", "-a", "a ** 2", "m + m[0]"),
    *("xp.add(a, b, out=out)", "xp.exp(a)", "xp.sqrt(f)", "xp.maximum(a, b)"),
    *("a.sum()", "a.max()", "a.std()", "a.argmax()", "m.mean(axis=0)", "xp.sum(m, axis=1)"),
    *("a.cumsum()", "a[mask]", "a[places]", "m[1:-1, 1:-1] + m[2:, 2:]", "a.copy()"),
    *(
        "a.astype(xp.float32)",
        "m.T.copy()",
        "m.T * 2",
        "xp.ones(n)",
        "xp.arange(n)",
        "xp.zeros(n) + a",
    ),
    *("xp.array(host)", "xp.where(mask, a, b)", "xp.concatenate([a, b])", "xp.sort(f)"),
    *("m @ m[0]", "xp.fft.rfft(a)"),
)
# These touch no elements, so their time is the same at any size.
_OF_ANY_SIZE = ("a[3]", "a[2:50]", "m[1, 2]", "m.T", "a.reshape(10, 10)", "xp.empty(n).size")


def against_numpy() -> Iterator[Row]:
    emulate = [sys.executable, "-m", "gpu_notebook", "emulate", "--force"]
    for size, target in _TARGETS.items():
        command = [*emulate, sys.executable, "-m", __name__, str(size)]
        output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
        times = json.loads(output.splitlines()[-1]).items()
        rows = (Row(f"{size:,}: {text}", t[0], "NumPy", t[1], target) for text, t in times)
        yield from with_summary(rows, target)


def _work(module: Any, size: int) -> Callable[[str], Callable[[], Any]]:
    random = np.random.default_rng(0)
    a, b = random.random((2, size))
    arrays = {"a": a, "b": b, "f": a.astype(np.float32), "m": a.reshape(-1, math.isqrt(size))}
    arrays |= {"out": a, "mask": a < 0.5, "places": random.integers(size, size=size // 4)}
    names = {name: module.array(array) for name, array in arrays.items()}
    names |= {"xp": module, "n": size, "host": a}
    return lambda text: eval(f"lambda: {text}", names)


def _measure(size: int) -> dict[str, list[float]]:
    import cupy

    ours, theirs, times = _work(cupy, size), _work(np, size), {}
    for text in _OPERATIONS + (_OF_ANY_SIZE if size == min(_TARGETS) else ()):
        pair = ours(text), theirs(text)
        np.testing.assert_allclose(cupy.asnumpy(pair[0]()), pair[1](), rtol=1e-6)
        times[text] = timing.medians([timing.Contender(run) for run in pair], _ROUNDS, settle=0)
    return times


if __name__ == "__main__":
    print(json.dumps(_measure(int(sys.argv[1]))))
