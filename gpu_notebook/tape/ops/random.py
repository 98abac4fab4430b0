"""Random numbers, made on the device from a counter that lives there, so each replay gets new ones.

An element is a hash of the counter and its position. All devices give the same uniform numbers.
"""

from __future__ import annotations

import math
import os
import secrets
import threading
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from gpu_notebook.devices.interface import Device
from gpu_notebook.devices.selection import resolve
from gpu_notebook.devices.tracebacks import public
from gpu_notebook.errors import TapeError
from gpu_notebook.tape import dispatch, ops
from gpu_notebook.tape.ops.creation import Shape, checked_shape, leaf
from gpu_notebook.tape.ops.operands import apply, computable, integer
from gpu_notebook.tape.primitives import FLOAT32, INT64
from gpu_notebook.tape.state import changed, state
from gpu_notebook.tape.tensor import Tensor

_STRIDE = 0x61C8864680B583EB  # Odd, so that the counter takes every value.

_lock = threading.RLock()
_counters: dict[tuple[int, Device], Tensor] = {}  # By process, since forks share cpu memory.
_seed = secrets.randbits(63)


@public
def manual_seed(seed: int) -> None:
    """Make all later random numbers repeatable: on every device, in tapes, layers and `fit`."""
    global _seed
    if state.recording is not None:
        raise TapeError(
            "call `manual_seed` outside the tape; it holds for tapes that already exist"
        )
    with _lock:
        _seed = (integer("manual_seed", seed, "the seed") + 2**63) % 2**64 - 2**63
        for (process, _), counter in _counters.items():
            if process == os.getpid():
                counter.assign(_seed)


def next_key(device: Device) -> Tensor:
    with _lock:
        if (place := (os.getpid(), device)) not in _counters:
            _counters[place] = ops.tensor(_seed, INT64, device.name)
        counter = _counters[place]
        key = counter.copy()
        dispatch.overwrite(counter._storage, (counter + _STRIDE)._storage)
    return key


def _draw(device: Device, count: int, dtype: np.dtype[Any], streams: int) -> list[Tensor]:
    key = next_key(device)
    starts = (stream * count for stream in range(streams))
    return [
        apply("random", [key, ops.arange(start, start + count, device=device.name)], dtype.name)
        for start in starts
    ]


def _sample(
    name: str,
    shape: Shape,
    dtype: DTypeLike | None,
    device: str | None,
    requires_grad: bool,
    streams: int,
    transform: Callable[..., Tensor],
) -> Tensor:
    lengths, wanted = checked_shape(shape), computable(name, FLOAT32 if dtype is None else dtype)
    if wanted.kind != "f":
        raise TypeError(f"{name} gives float32 or float64, not {wanted}")
    # A variable is a leaf, which is made once.
    with changed(recording=None if requires_grad else state.recording):
        return transform(*_draw(resolve(device), math.prod(lengths), wanted, streams)).reshape(
            lengths
        )


@public
def uniform(
    shape: Shape = (),
    low: float = 0.0,
    high: float = 1.0,
    dtype: DTypeLike | None = None,
    device: str | None = None,
    requires_grad: bool = False,
    name: str | None = None,
) -> Tensor:
    """Random numbers between `low` and `high`. By default they are below 1."""

    def scaled(u: Tensor) -> Tensor:
        return u if (low, high) == (0, 1) else u * (high - low) + low

    _check_numbers("uniform", low=low, high=high)
    return leaf(
        _sample("uniform", shape, dtype, device, requires_grad, 1, scaled), requires_grad, name
    )


@public
def normal(
    shape: Shape = (),
    mean: float = 0.0,
    std: float = 1.0,
    dtype: DTypeLike | None = None,
    device: str | None = None,
    requires_grad: bool = False,
    name: str | None = None,
) -> Tensor:
    """Normally distributed random numbers."""

    def box_muller(u: Tensor, v: Tensor) -> Tensor:
        return ops.sqrt(-2 * ops.log(1 - u)) * ops.cos(2 * math.pi * v) * std + mean

    _check_numbers("normal", mean=mean, std=std)
    return leaf(
        _sample("normal", shape, dtype, device, requires_grad, 2, box_muller), requires_grad, name
    )


def _check_numbers(name: str, **values: object) -> None:
    for parameter, value in values.items():
        if not isinstance(value, int | float | np.number):
            raise TypeError(f"{name}(shape, ...): `{parameter}` must be a number, not {value!r}")
