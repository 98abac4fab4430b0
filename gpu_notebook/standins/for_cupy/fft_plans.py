"""cuFFT's plans and `cupy.fft.config`. NumPy needs no plan, so a plan is only checked."""

from __future__ import annotations

import dataclasses
import math
import threading
from collections.abc import Iterator
from typing import Any

import numpy as np

from gpu_notebook.standins.for_cupy.errors import lacking
from gpu_notebook.standins.for_cupy.signatures import refused
from gpu_notebook.standins.for_cupy.wrapping import lift
from gpu_notebook.support.tracebacks import warn_user

_DEPRECATED = "enable_nd_planning is deprecated as of CuPy 14"


@dataclasses.dataclass(frozen=True)
class Plan:
    """The transform that it is for. Give it as `plan=`, or use it in a `with`."""

    value_type: str
    is_double: bool
    lengths: tuple[int, ...]
    batch: int

    def __enter__(self) -> Plan:
        _thread.plan = self
        return self

    def __exit__(self, *details: object) -> None:
        _thread.plan = None

    fft = refused("cupy.cuda.cufft.Plan1d.fft")


class PlanCache:
    """It keeps its limits, and is always empty."""

    def __init__(self, size: int = 16, memsize: int = -1, dev: int = -1) -> None:
        self.set_size(size)
        self.set_memsize(memsize)

    def set_size(self, size: int) -> None:
        self._size = _limit(size)

    def set_memsize(self, memsize: int) -> None:
        self._memsize = _limit(memsize)

    def get_size(self) -> int:
        return self._size

    def get_memsize(self) -> int:
        return self._memsize

    def get_curr_size(self) -> int:
        return 0

    def get_curr_memsize(self) -> int:
        return 0

    def clear(self) -> None:
        """There is nothing to free."""

    def show_info(self) -> None:
        print(self)

    def __iter__(self) -> Iterator[Any]:
        return iter(())

    def __repr__(self) -> str:
        return (
            "cuFFT plan cache (the emulated GPU makes no plans)\n"
            f"current / max size   : 0 / {self._size} (counts)\n"
            f"current / max memsize: 0 / {self._memsize} (bytes)"
        )


def _limit(value: int) -> int:
    if value < -1:
        raise ValueError("invalid input")
    return value


class _Thread(threading.local):
    plan: Plan | None = None

    def __init__(self) -> None:
        self.cache = PlanCache()


_thread = _Thread()


class Config:
    """`cupy.fft.config`."""

    devices = None
    set_cufft_callbacks = refused("cupy.fft.config.set_cufft_callbacks")
    set_cufft_gpus = refused("cupy.fft.config.set_cufft_gpus")

    _plans_nd = True

    @property
    def enable_nd_planning(self) -> bool:
        warn_user(_DEPRECATED, DeprecationWarning)
        return self._plans_nd

    @enable_nd_planning.setter
    def enable_nd_planning(self, value: bool) -> None:
        warn_user(_DEPRECATED, DeprecationWarning)
        self._plans_nd = value

    @property
    def use_multi_gpus(self) -> bool:
        return False

    @use_multi_gpus.setter
    def use_multi_gpus(self, value: bool) -> None:
        if value:
            raise lacking("cupy.fft.config.use_multi_gpus")

    def get_current_callback_manager(self) -> None:
        return None

    def get_plan_cache(self) -> PlanCache:
        return _thread.cache

    def clear_plan_cache(self) -> None:
        _thread.cache.clear()

    def show_plan_cache_info(self) -> None:
        _thread.cache.show_info()

    def get_plan_cache_size(self) -> int:
        return _thread.cache.get_size()

    def set_plan_cache_size(self, size: int) -> None:
        _thread.cache.set_size(size)

    def get_plan_cache_max_memsize(self) -> int:
        return _thread.cache.get_memsize()

    def set_plan_cache_max_memsize(self, size: int) -> None:
        _thread.cache.set_memsize(size)


def _plan_for(a: Any, shape: Any, axes: Any, value_type: str) -> Plan:
    shape = None if shape is None else np.atleast_1d(shape).tolist()
    if axes is None:
        axes = range(-(a.ndim if shape is None else len(shape)), 0)
    axes = np.lib.array_utils.normalize_axis_tuple(axes, a.ndim, allow_duplicate=True)
    if shape is not None and len(shape) != len(axes):
        raise ValueError("Shape and axes have different lengths.")
    lengths = {axis: a.shape[axis] for axis in axes}
    if value_type == "C2R":
        lengths[axes[-1]] = 2 * (lengths[axes[-1]] - 1)
    lengths |= {axis: n for axis, n in zip(axes, shape or (), strict=False) if n is not None}
    batch = math.prod(n for axis, n in enumerate(a.shape) if axis not in axes)
    is_double = a.dtype.char not in "efF"
    return Plan(value_type, is_double, tuple(lengths[axis] for axis in sorted(lengths)), batch)


@lift(host="a", module="cupyx.scipy.fftpack")
def get_fft_plan(a: Any, shape: Any = None, axes: Any = None, value_type: str = "C2C") -> Plan:
    """A plan for transforms of arrays like `a`, over up to three axes."""
    if not a.flags.forc:
        raise ValueError("Input array a must be contiguous")
    if value_type not in ("C2C", "R2C", "C2R"):
        raise ValueError(f"value_type must be 'C2C', 'R2C' or 'C2R', not {value_type!r}")
    plan = _plan_for(a, shape, axes, value_type)
    if len(plan.lengths) > 3:
        raise ValueError("Only up to three axes is supported")
    if len(plan.lengths) > 1 and value_type != "C2C" and a.flags.f_contiguous:
        raise ValueError("C2R/R2C PlanNd for F-order arrays is not supported")
    return plan


def check_plan(plan: Plan | None, a: Any, shape: Any, axes: Any, value_type: str) -> None:
    """That the plan of the call, or of a `with` around it, is for this transform."""
    if plan is None and _thread.plan is None:
        return
    if plan is not None and _thread.plan is not None:
        raise RuntimeError("Use the cuFFT plan either as a context manager or as an argument.")
    plan, needed = plan or _thread.plan, _plan_for(a, shape, axes, value_type)
    if plan != needed:
        raise ValueError(f"The cuFFT plan and the array do not match: {plan} is not {needed}")
