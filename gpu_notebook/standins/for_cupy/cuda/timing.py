"""`cupyx.profiler`. Its times are the CPU's, and its marks for NVIDIA's profilers go nowhere."""

from __future__ import annotations

import argparse
import functools
import math
import re
import textwrap
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpu_notebook.standins.for_cupy.cuda.errors import published
from gpu_notebook.standins.runtime import clock
from gpu_notebook.standins.runtime.devices import checked, current
from gpu_notebook.support.clock import SECOND

# What a GPU repeats 10,000 times in a minute would take hours here.
MAX_DEFAULT_SECONDS = 10
_DEFAULT_REPEATS = 10_000
_OPTIONS = re.compile(r"(\s*(-n|-w|--n-repeat|--n-warmup|--max-duration)[ =]*[\d.]+)*")
_published = published("cupyx.profiler")


@_published
class _PerfCaseResult:
    """The seconds of each run: `cpu_times`, and a row of `gpu_times` for each device."""

    def __init__(self, name: str, ts: NDArray[np.float64], devices: tuple[int, ...]) -> None:
        self.name, self._devices = name, devices
        self.cpu_times, self.gpu_times = ts[0], ts[1:]

    def to_str(self, show_gpu: bool = False) -> str:
        rows = [("CPU", self.cpu_times)]
        if show_gpu:
            rows += zip((f"GPU-{n}" for n in self._devices), self.gpu_times, strict=True)
        return f"{self.name:20}:" + " ".join(_spread(label, row * 1e6) for label, row in rows)

    def __repr__(self) -> str:
        return self.to_str(show_gpu=True)


def _spread(label: str, times: NDArray[np.float64]) -> str:
    mean = f"    {label}: {times.mean():9.3f} us"
    extremes = f"(min: {times.min():9.3f} / max: {times.max():9.3f}) us"
    return f"{mean}   +/- {times.std():6.3f} {extremes}" if times.size > 1 else mean


@_published
def benchmark(
    func: Callable[..., object],
    args: tuple[Any, ...] = (),
    kwargs: dict[str, Any] | None = None,
    n_repeat: int | None = None,
    *,
    name: str | None = None,
    n_warmup: int = 10,
    max_duration: float = math.inf,
    devices: tuple[int, ...] | None = None,
) -> _PerfCaseResult:
    """Time a function. With no `n_repeat` or `max_duration`, it stops after 10 seconds."""
    if not callable(func):
        raise ValueError("`func` should be a callable object.")
    if n_repeat is None and max_duration == math.inf:
        max_duration = MAX_DEFAULT_SECONDS
    name = func.__name__ if name is None else name
    kwargs = {} if kwargs is None else kwargs
    n_repeat = _DEFAULT_REPEATS if n_repeat is None else n_repeat
    devices = (current(),) if devices is None else devices
    given = {"args": args, "kwargs": kwargs, "n_repeat": n_repeat, "n_warmup": n_warmup}
    given |= {"name": name, "devices": devices}
    for (key, value), kind in zip(given.items(), (tuple, dict, int, int, str, tuple), strict=True):
        if not isinstance(value, kind):
            raise ValueError(f"`{key}` should be of {kind.__name__} type.")
    if n_repeat < 1:
        raise ValueError("`n_repeat` should be at least 1.")
    devices = tuple(checked(int(device)) for device in devices)
    for _ in range(n_warmup):
        func(*args, **kwargs)
    times: list[list[float]] = []
    spent = 0.0
    while len(times) < n_repeat and not (times and spent > max_duration):
        on_device, on_host = clock.now(), time.perf_counter()
        func(*args, **kwargs)
        seconds = time.perf_counter() - on_host
        times.append([seconds, *[(clock.now() - on_device) / SECOND] * len(devices)])
        spent += seconds
    return _PerfCaseResult(name, np.array(times).T, devices)


@_published
class time_range:
    """A context manager or a decorator, which names a range for NVIDIA's profilers."""

    def __init__(
        self,
        message: str | None = None,
        color_id: int | None = None,
        argb_color: int | None = None,
        sync: bool = False,
    ) -> None:
        if color_id is not None and argb_color is not None:
            raise ValueError("Only either color_id or argb_color can be specified")
        self.message, self.argb_color, self.sync = message, argb_color, sync
        self.color_id = -1 if color_id is None else color_id

    def __enter__(self) -> time_range:
        if self.message is None:
            raise ValueError("time_range needs a message, unless it decorates a function")
        return self

    def __exit__(self, *args: object) -> None:
        pass

    def __call__(self, func: Callable[..., Any]) -> Callable[..., Any]:
        return func


@_published
@contextmanager
def profile() -> Iterator[None]:
    """It tells NVIDIA's profilers when to look. For a profile here, see `gn.profile`."""
    yield


@_published
def load_ipython_extension(ipython: Any) -> None:
    ipython.register_magic_function(
        functools.update_wrapper(functools.partial(_gpu_timeit, ipython), _gpu_timeit),
        "line_cell",
        "gpu_timeit",
    )


def _gpu_timeit(shell: Any, line: str, cell: str | None = None) -> None:
    """%gpu_timeit [-n REPEATS] [-w WARMUPS] [--max-duration SECONDS] CODE, or for a cell."""
    parser = argparse.ArgumentParser("%gpu_timeit", argument_default=argparse.SUPPRESS)
    parser.add_argument("-n", "--n-repeat", type=int)
    parser.add_argument("-w", "--n-warmup", type=int)
    parser.add_argument("--max-duration", type=float)
    leading = _OPTIONS.match(line)
    assert leading is not None
    text = line[leading.end() :].strip() if cell is None else textwrap.dedent(cell)
    code, options = compile(text, "<timed>", "exec"), parser.parse_args(leading[0].split())
    print(benchmark(exec, (code, shell.user_ns), name="run", **vars(options)))
