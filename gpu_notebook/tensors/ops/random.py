"""Random numbers, made on the device from a counter that lives there, so each replay gets new ones.

An element is a hash of the counter and its position. All devices give the same uniform numbers.
"""

from __future__ import annotations

import functools
import hashlib
import math
import os
import secrets

import numpy as np
from numpy.typing import DTypeLike

from gpu_notebook.backends.interface import Device
from gpu_notebook.backends.selection import resolve
from gpu_notebook.errors import DeviceError, TapeError
from gpu_notebook.graph.primitives import FLOAT32, INT64
from gpu_notebook.support.locks import new_lock
from gpu_notebook.support.wording import listed
from gpu_notebook.tensors import dispatch
from gpu_notebook.tensors.ops.creation import Shape, arange, checked_shape, leaf, tensor
from gpu_notebook.tensors.ops.elementwise import cos, log, sqrt
from gpu_notebook.tensors.ops.operands import integer
from gpu_notebook.tensors.ops.primitive import apply
from gpu_notebook.tensors.promotion import FLOATS, computable
from gpu_notebook.tensors.state import changed, state
from gpu_notebook.tensors.tensor import Tensor, operation

# 2**64 * (1 - 1 / the golden ratio), rounded up. It is odd, so the counter takes every value.
_STRIDE = 0x61C8864680B583EB

_lock = new_lock()
_counters: dict[Device, Tensor] = {}
_seed = _child_seed = secrets.randbits(63)
_forks = 0  # Since the seed was set.


@operation
def manual_seed(seed: int) -> None:
    """Make all later random numbers repeatable: on every device, in tapes, layers and `fit`."""
    global _seed, _forks
    if state.recording is not None:
        raise TapeError(
            "call `manual_seed` outside the tape; it holds for tapes that already exist"
        )
    with _lock:
        _seed = (integer("manual_seed", seed, "the seed") + 2**63) % 2**64 - 2**63  # As an int64.
        _forks = 0
        for counter in _counters.values():
            counter.assign(_seed)


def next_key(device: Device) -> Tensor:
    with _lock:
        if device not in _counters:
            counter = tensor(_seed, INT64, device.name)
            device.in_each_fork(functools.partial(_reseed_in_child, device, counter))
            _counters[device] = counter
        counter = _counters[device]
        key = counter.copy()
        dispatch.overwrite(counter._storage, (counter + _STRIDE)._storage)
    return key


def _before_fork() -> None:
    """Each child draws other numbers, which its parent's seed makes repeatable."""
    global _forks, _child_seed
    _forks += 1
    digest = hashlib.sha256(f"{_seed} {_forks}".encode()).digest()
    _child_seed = int.from_bytes(digest[:8], signed=True)


def _in_child() -> None:
    global _seed, _forks
    _seed, _forks = _child_seed, 0
    for device in [device for device in _counters if not device.uses_numpy]:  # Not in this memory.
        del _counters[device]


def _reseed_in_child(device: Device, counter: Tensor) -> None:
    """In place, since inherited tapes read it."""
    try:
        with changed(recording=None):
            counter.assign(_child_seed)
    except DeviceError:  # The child has no copy of it.
        if _counters.get(device) is counter:
            del _counters[device]


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_child=_in_child)


def _draw(
    name: str, shape: tuple[int, ...], dtype: DTypeLike | None, device: str | None, streams: int
) -> list[Tensor]:
    """So many independent streams of uniform numbers in [0, 1), each enough for a shape."""
    wanted = computable(name, FLOAT32 if dtype is None else dtype)
    if wanted not in FLOATS:
        raise TypeError(f"{name} gives {listed(FLOATS, 'or')}, not {wanted}")
    key, count = next_key(resolve(device)), math.prod(shape)
    positions = (arange(n * count, (n + 1) * count, device=key.device) for n in range(streams))
    return [apply("random", [key, each], wanted.name) for each in positions]


@operation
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
    _check_numbers("uniform", low=low, high=high)
    shape = checked_shape(shape)
    with changed(recording=None if requires_grad else state.recording):  # A variable is made once.
        (u,) = _draw("uniform", shape, dtype, device, streams=1)
        sample = u if (low, high) == (0, 1) else u * (high - low) + low
        sample = sample.reshape(shape)
    return leaf(sample, requires_grad, name)


@operation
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
    _check_numbers("normal", mean=mean, std=std)
    shape = checked_shape(shape)
    with changed(recording=None if requires_grad else state.recording):  # A variable is made once.
        u, v = _draw("normal", shape, dtype, device, streams=2)
        sample = sqrt(-2 * log(1 - u)) * cos(2 * math.pi * v) * std + mean  # Box-Muller.
        sample = sample.reshape(shape)
    return leaf(sample, requires_grad, name)


def _check_numbers(name: str, **values: object) -> None:
    for parameter, value in values.items():
        if not isinstance(value, int | float | np.number):
            raise TypeError(f"{name}(shape, ...): `{parameter}` must be a number, not {value!r}")
