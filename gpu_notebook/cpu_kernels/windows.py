"""The job that native convolutions and poolings are given."""

from __future__ import annotations

import ctypes

from gpu_notebook.codegen.windows import Geometry
from gpu_notebook.cpu_kernels.stages import Code
from gpu_notebook.cpu_runtime.abi import fields
from gpu_notebook.support import dtypes
from gpu_notebook.toolchain import clang


class Axis(ctypes.Structure):
    """`before` is negative where the start of the signal is not read."""

    _fields_ = fields("length taps stride dilation before outputs block")


class Steps(ctypes.Structure):
    """In elements. For a filter, `image` leads to the next filter."""

    _fields_ = fields("start image y x channel")


class Job(ctypes.Structure):
    _fields_ = (
        *fields("batch groups channels filters"),
        *fields("y x", Axis),
        *fields("signal out filter", Steps),
        *fields("group_step has_bias cleared is_staged"),
        *fields("scale bit_shift signal_bias filter_bias output_bias max_bias"),
        *fields("lanes images blocks parts"),  # A block has so many images.
        *fields("band order", Steps),  # `order` numbers the terms of a sum.
        *fields("band_words phases phase_step has_spare_lanes"),
        *fields("depth panel panel_bytes panels_at_once"),
        *fields("taps_at pixels_at sums_at spare_at"),  # In scratch, which the band starts.
    )


def job_of(geometry: Geometry) -> Job:
    """For dense arrays."""
    batch, groups, channels, filters, y, x, is_last, is_filter_last, _ = geometry
    axes = (Axis(a.length, a.taps, a.stride, a.dilation, a.before, a.outputs) for a in (y, x))
    job = Job(batch, groups, channels, filters, *axes)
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


def code(dtype: str, declarations: str, headers: tuple[str, ...], target: clang.Target) -> Code:
    """A gradient that is given is in the place of the first operand that its primitive lacks."""
    shared = f"enum {{ SIGNAL = OPERANDS, FILTER, BIAS }}; using Element = {dtypes.of(dtype).cpp};"
    return Code((Axis, Steps, Job), f"{shared}\n{declarations}", ("copies", *headers), target)
