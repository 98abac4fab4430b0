"""Finding a kernel's stray accesses on a software adapter, and reporting them.

In the worker, each array has pages of its own with nothing near them, so an access outside those
pages faults. That leaves the unused part of a page, at one end of the array:

    the real run:   forbidden | array, canary | forbidden
    a trial run:    forbidden | unused, array | forbidden

The real run guards an array's start exactly and the trial its end. Every launch needs both, since
what it touches may depend on any of its data. Only the real run has the alignment that OpenCL
promises, so only its results are kept. The canary serves where there can be no exact trial.
"""

from __future__ import annotations

import functools
import math
import mmap
import random
from collections.abc import Sequence
from typing import Any

import numpy as np

from gpu_notebook.backends import faults
from gpu_notebook.backends.faults import FaultReport
from gpu_notebook.backends.interface import LaunchShape
from gpu_notebook.backends.signature import Parameter, ValueType

_WRAPPED = range(2**32 - 2**16, 2**32)  # What small negative numbers are as a `uint`.

_random = random.Random()


def canary(element: ValueType, nbytes: int) -> bytes:
    """New bytes for the part of a slot from an array's end to the page's."""
    while element.members:
        element = element.members[0].type
    first = 8 * _random.randrange(mmap.PAGESIZE // 8)
    return _canaries(element.dtype)[first : first + nbytes]


@functools.cache
def _canaries(dtype: np.dtype[Any] | None) -> bytes:
    """Two pages of random bytes. Floats are negative signalling NaNs, which any arithmetic changes,
    and which no reader takes for data.
    """
    noise = _random.randbytes(2 * mmap.PAGESIZE)
    if dtype is None or dtype.kind != "f":
        return noise
    bits = np.dtype(f"u{dtype.itemsize}")
    payloads = np.frombuffer(noise, bits) % (1 << (np.finfo(dtype).nmant - 1)) | 1
    return bytes((payloads | np.array(-np.inf, dtype).view(bits)).data)


def out_of_bounds(
    kernel: str, shape: LaunchShape, parameter: Parameter, nbytes: int, offset: int, is_write: bool
) -> FaultReport:
    """An access at `offset` bytes from the start of an array."""
    name, size = parameter.name, parameter.type.size or 1
    index, length = offset // size, nbytes // size
    noun, verb = ("write", "wrote") if is_write else ("read", "read")
    groups, group = math.prod(shape.grid), math.prod(shape.block)
    is_const = 0 <= index < length and parameter.is_const
    problem = "is `const`" if is_const else f"has {faults.elements([length])}"
    advice = []
    if index in _WRAPPED:
        advice.append(f"That is {index - _WRAPPED.stop} as a `uint`, which cannot be negative.")
    elif index >= length and groups * group > length:
        counted = "1 group" if groups == 1 else f"{groups} groups"
        advice.append(
            f"With {counted} of {group} there are {groups * group} work-items: "
            "guard the access with `if (i < n)`."
        )
        if group > 1 and groups == length:
            advice.append(f"The first number in {kernel}[...] counts groups, not work-items.")
    title, what = f"out-of-bounds {noun}", f"{verb} {name}[{index}], but {name} {problem}."
    return FaultReport("out-of-bounds", title, kernel, who="it", what=what, advice=advice)


def null_pointer(kernel: str, parameters: Sequence[Parameter]) -> FaultReport:
    """The parameters are those that were given None."""
    names = " and ".join(f"`{parameter.name}`" for parameter in parameters)
    what = f"followed a null pointer: {names} {'is' if len(parameters) == 1 else 'are'} None."
    return FaultReport("out-of-bounds", "out-of-bounds access", kernel, who="it", what=what)


def crash(kernel: str, cause: str) -> FaultReport:
    advice = (
        "Look for a wild pointer or index, an access outside a `__local` or private array, or a "
        "very large private array. Your arrays and tensors are as they were before this launch."
    )
    return faults.crash(kernel, cause, advice)
