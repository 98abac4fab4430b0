"""What the native convolutions and poolings are told: a job, and each task's share of it."""

from __future__ import annotations

import ctypes
import functools
from collections.abc import Sequence
from ctypes import c_int64 as i64
from typing import NamedTuple

from gpu_notebook.codegen.windows import Geometry
from gpu_notebook.cpu_kernels import headers
from gpu_notebook.cpu_runtime import abi, library
from gpu_notebook.toolchain import clang

# The places of a job's buffers. A gradient that is given takes the place of what is computed.
BUFFERS = ("SIGNAL", "FILTER", "BIAS", "OUT", "SHARED_MEMORY")
PAGE = 4096
TYPES = {
    **{"float32": "float", "float64": "double", "int8": "signed char"},
    **{"uint8": "u8", "int32": "int", "int64": "i64"},
}

_FLAGS = (
    *("-ffp-contract=fast", "-fwrapv", "-Wno-unused", "-Wno-psabi", "-Wno-parentheses"),
    "-Wno-tautological-compare",
    "-fmax-type-align=1",  # A vector may lie anywhere in memory.
)
_TASK_WORK = 40_000  # Roughly in cycles; less is not worth another core.
_TASKS_PER_CORE = 16


def _numbers(names: str) -> tuple[tuple[str, type[i64]], ...]:
    return tuple((name, i64) for name in names.split())


class Axis(ctypes.Structure):
    """`before` is negative where the start of the signal is not read."""

    _fields_ = _numbers("length taps stride dilation before outputs block")


class Steps(ctypes.Structure):
    """In elements. For a filter, `image` leads to the next filter."""

    _fields_ = _numbers("start image y x channel")


class Job(ctypes.Structure):
    _fields_ = (
        *_numbers("batch groups channels filters"),
        *((name, Axis) for name in ("y", "x")),
        *((name, Steps) for name in ("signal", "out", "filter")),
        *_numbers("group_step cleared is_staged"),
        *_numbers("scale bit_shift signal_bias filter_bias output_bias most_bias"),
        *_numbers("lanes images blocks parts"),  # A block has so many images.
        *((name, Steps) for name in ("band", "order")),  # `order` numbers the terms of a sum.
        *_numbers("band_words phases phase_step has_spare_lanes"),
        *_numbers("depth panel panel_bytes panels_at_once"),
        *_numbers("taps_at pixels_at sums_at spare_at"),  # In scratch, which the band starts.
    )


class Share(ctypes.Structure):
    _fields_ = _numbers("job buffers units tasks")


class Code(NamedTuple):
    """What a library is built from."""

    declarations: str
    parts: tuple[str, ...]
    target: clang.Target


class Stage(NamedTuple):
    """One call of `gn_{function}` for each task."""

    code: Code
    function: str
    job: Job
    units: int
    work: int  # Roughly in cycles.
    scratch_bytes: int = 0  # For each core.
    shared_bytes: int = 0

    def tasks(self, cores: int) -> int:
        most = _TASKS_PER_CORE * cores if cores > 1 else 1
        return max(1, min(self.units, self.work // _TASK_WORK, most))


def job_of(geometry: Geometry) -> Job:
    """For dense arrays."""
    batch, groups, channels, filters, y, x, is_last, is_filter_last, _ = geometry
    job = Job(batch, groups, channels, filters, *(Axis(*a[:5], a.outputs) for a in (y, x)))
    job.signal = dense(y.length, x.length, groups * channels, is_last)
    job.out = dense(y.outputs, x.outputs, groups * filters, is_last)
    job.filter = dense(y.taps, x.taps, channels, is_filter_last)
    job.group_step = filters * geometry.depth
    return job


def dense(height: int, width: int, channels: int, is_channels_last: bool) -> Steps:
    size = height * width * channels
    if is_channels_last:
        return Steps(0, size, width * channels, channels, 1)
    return Steps(0, size, width, 1, height * width)


def code(declarations: Sequence[str], parts: Sequence[str], target: clang.Target) -> Code:
    common = (
        f"enum {{ {', '.join(BUFFERS)} }};",
        f"constexpr i64 PAGE = {PAGE}, VECTOR_BYTES = {target.vector_bytes};",
    )
    return Code("\n".join([*common, *declarations]), ("copies", *parts), target)


def build(wanted: Code) -> bytes:
    declarations = f"{abi.structures(Axis, Steps, Job, Share)}\n{wanted.declarations}"
    return headers.build(declarations, wanted.parts, wanted.target, _FLAGS)


@functools.cache
def load(wanted: Code) -> ctypes.CDLL:
    return library.open_library(build(wanted))
