"""Cutting a convolution or one of its gradients into stages for `native/convolution.h`."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

import numpy as np

from gpu_notebook.codegen.windows import Geometry
from gpu_notebook.cpu_kernels import windows
from gpu_notebook.cpu_kernels.matmul import even_share, panel_bytes
from gpu_notebook.cpu_kernels.windows import Axis, Code, Job, Stage
from gpu_notebook.support.integers import ceil_divide
from gpu_notebook.toolchain import clang

_FILTERS, _PIXELS, _GROUPS = range(3)  # What the lanes of a vector run across.
_STRIP = 6
_MAX_SLAB = 640
_DEPTHWISE_ROWS = 4
_BLOCK_ROWS = 256  # Pixels, or vectors of them.
_BAND_BYTES = 192 << 10
_PART_UNITS = 32  # A filter's gradient is cut into about so many, whatever the number of cores.
_PART_WORK = 100_000
_PARTS_BYTES = 16 << 20


def code(dtype: str, parts: int, target: clang.Target) -> Code:
    """`parts` of an int8 signal share a word: two as int16, or four as bytes."""
    element = windows.TYPES[dtype]
    word, part = (element, element) if parts == 1 else ("int", "short" if parts == 2 else element)
    declarations = (
        f"#define PARTS {parts}",
        f"using Element = {element}; using Word = {word}; using Part = {part};",
        "enum { FILTERS, PIXELS, GROUPS };",
        f"constexpr int STRIP = {_STRIP}, COLUMNS = {_columns(target)}, MAX_SLAB = {_MAX_SLAB};",
        f"constexpr int DEPTHWISE_ROWS = {_DEPTHWISE_ROWS};",
    )
    for_floats = ("depthwise", "filter_gradient") if parts == 1 else ()
    return windows.code(declarations, ("tiles", "convolution", *for_floats), target)


def multiplies_bytes(target: clang.Target) -> bool:
    if target.architecture == "aarch64":
        return target.has("dotprod")
    return target.has("avx512vnni" if target.has("avx512f") else "avxvnni")


def stages(
    op: str, geometry: Geometry, dtype: str, target: clang.Target, cores: int
) -> list[Stage]:
    job = windows.job_of(geometry)
    if geometry.quantization:
        for name, value in geometry.quantization._asdict().items():
            setattr(job, name, value)
        job.most_bias = geometry.most_bias
    if op == "conv2d_filter_gradient":
        return _Planner(job, dtype, target).filter_gradient()
    if op != "conv2d_signal_gradient":
        return _Planner(job, dtype, target).forward(cores)
    phases = list(_phases(geometry, job))
    found = [stage for phase in phases for stage in _Planner(phase, dtype, target).forward(cores)]
    if sum(phase.y.outputs * phase.x.outputs for phase in phases) < job.y.length * job.x.length:
        size = job.cleared = job.batch * job.signal.image * np.dtype(dtype).itemsize
        pages = ceil_divide(size, windows.PAGE)
        found.insert(0, Stage(code(dtype, 1, target), "clear", job, pages, size))
    return found


def _phases(geometry: Geometry, job: Job) -> Iterator[Job]:
    """The signal's gradient, as convolutions in which filters and channels change places."""
    for down, across in itertools.product(geometry.y.phases(), geometry.x.phases()):
        phase = windows.job_of(geometry._replace(y=down.axis, x=across.axis))
        phase.channels, phase.filters = job.filters, job.channels
        phase.signal, phase.out, phase.filter = job.out, job.signal, job.filter
        phase.group_step = job.group_step
        phase.filter.image, phase.filter.channel = job.filter.channel, job.filter.image
        for name, (_, first, first_tap, tap_step) in ("y", down), ("x", across):
            position, tap = getattr(job.signal, name), getattr(job.filter, name)
            phase.out.start += first * position
            phase.filter.start += first_tap * tap
            setattr(phase.out, name, position * getattr(job, name).stride)
            setattr(phase.filter, name, tap_step * tap)
        yield phase


class _Planner:
    """Fills in a job whose sizes and strides are known."""

    def __init__(self, job: Job, dtype: str, target: clang.Target) -> None:
        self._job, self._columns = job, _columns(target)
        self._word = 8 if dtype == "float64" else 4
        self._width = target.vector_bytes // self._word
        job.lanes = self._lanes()
        if job.lanes == _GROUPS:
            job.groups, job.filters, job.filter.image = 1, job.groups, job.group_step
        self._parts = 1 if dtype != "int8" else 2
        # Bytes have no room for a filter's bias, and padding is the byte that cancels the signal's.
        fits_bytes = job.filter_bias == 0 and -127 <= job.signal_bias <= 128
        if dtype == "int8" and fits_bytes and job.lanes == _FILTERS and multiplies_bytes(target):
            self._parts = 4
        self._code = code(dtype, self._parts, target)
        self._is_last = job.lanes == _GROUPS or (job.lanes == _FILTERS and job.signal.channel == 1)
        words = ceil_divide(job.channels, self._parts)
        job.order = windows.dense(job.y.taps, job.x.taps, words, self._is_last)
        job.depth = job.order.image
        self._band_channels = self._width if job.lanes == _GROUPS else words
        self._piece = self._width if job.lanes == _PIXELS else 1  # The pixels in a row of a tile.

    def forward(self, cores: int) -> list[Stage]:
        job = self._job
        panels, work = self._choose_panels(self._columns)
        job.panel_bytes = _aligned((job.depth + 3) * job.panel * self._word)
        size = job.groups * panels * job.panel_bytes
        pack = Stage(self._code, "pack", job, job.groups * panels, size // 4, shared_bytes=size)
        is_whole = job.filters % self._width == 0 and job.signal.channel == job.out.channel == 1
        if job.lanes == _GROUPS and is_whole and self._parts == 1:
            units = job.batch * ceil_divide(job.y.outputs, _DEPTHWISE_ROWS)
            return [pack, Stage(self._code, "depthwise", job, units, work)]
        wanted = 6 * cores if cores > 1 else 1  # Units, so that the cores finish together.
        rows = job.batch * job.y.outputs * ceil_divide(job.x.outputs, self._piece)
        share = ceil_divide(rows * job.groups * panels, wanted)
        scratch = self._choose_blocks(max(min(_BLOCK_ROWS, share), 8 * _STRIP))
        shares = panels if job.lanes == _GROUPS else ceil_divide(wanted, job.blocks * job.groups)
        job.panels_at_once = ceil_divide(panels, shares)
        units = job.blocks * job.groups * ceil_divide(panels, job.panels_at_once)
        return [pack, Stage(self._code, "convolve", job, units, work, scratch)]

    def filter_gradient(self) -> list[Stage]:
        job = self._job
        panels, work = self._choose_panels(1 if job.lanes == _PIXELS else self._columns)
        panels *= job.groups
        job.panel_bytes = _aligned((job.depth + _STRIP) * job.panel * self._word)
        scratch, size = self._choose_blocks(_BLOCK_ROWS), panels * job.panel_bytes
        most = min(job.blocks, _PARTS_BYTES // size, work // panels // _PART_WORK)
        job.parts = max(1, min(most, ceil_divide(_PART_UNITS, panels)))
        size *= job.parts
        return [
            Stage(self._code, "correlate", job, panels * job.parts, work, scratch, size),
            Stage(self._code, "unpack", job, panels, size // 8),
        ]

    def _lanes(self) -> int:
        """Whichever keeps the most lanes busy, less what its copies cost."""
        job = self._job

        def busy(count: int) -> float:
            return count / (count + -count % self._width)

        is_planar = job.signal.x == 1
        scores = {
            _FILTERS: busy(job.filters),
            _PIXELS: busy(job.x.outputs) * (0.7 if is_planar or job.groups == 1 else 0.3),
        }
        if job.channels == job.filters == 1:
            scores[_GROUPS] = busy(job.groups) * (0.45 if is_planar else 1)
        return max(scores, key=scores.__getitem__)

    def _choose_panels(self, most_columns: int) -> tuple[int, int]:
        """The panels of a group, and the work of the whole job."""
        job = self._job
        each = 1 if job.lanes == _PIXELS else self._width
        columns = ceil_divide(job.filters, each)
        panels = ceil_divide(columns, 1 if job.lanes == _GROUPS else most_columns)
        job.panel = ceil_divide(columns, panels) * each
        rows = job.batch * job.y.outputs * ceil_divide(job.x.outputs, self._piece)
        return ceil_divide(job.filters, job.panel), rows * job.groups * columns * (job.depth + 8)

    def _choose_blocks(self, most_rows: int) -> int:
        """Blocks of at most so many rows of tiles. Returns the bytes of scratch that one needs."""
        job, pieces = self._job, ceil_divide(self._job.x.outputs, self._piece)
        while True:
            across = even_share(pieces, most_rows if pieces <= most_rows // 2 else most_rows // 4)
            job.x.block = across * self._piece
            job.y.block = even_share(job.y.outputs, most_rows // across)
            is_whole = (across, job.y.block) == (pieces, job.y.outputs)
            job.images = (
                even_share(job.batch, most_rows // (across * job.y.block)) if is_whole else 1
            )
            self._lay_out_band()
            # A smaller block saves little once most of the band is the reach of one window.
            one = _reach(job.y, 1) * _reach(job.x, 1) * self._band_channels
            if job.band_words <= max(_BAND_BYTES // self._word, 16 * one) or most_rows <= 4:
                break
            most_rows //= 2
        down, right = (ceil_divide(axis.outputs, axis.block) for axis in (job.y, job.x))
        job.blocks = ceil_divide(job.batch, job.images) * down * right
        rows = job.images * job.y.block * across + _STRIP
        sums = rows * job.panel * self._piece * self._word
        job.taps_at = _aligned(job.band_words * self._word)
        job.pixels_at = job.taps_at + _aligned((job.depth + _STRIP) * 8)
        job.sums_at = job.pixels_at + _aligned(rows * 8)
        job.spare_at = job.sums_at + _aligned(sums)
        spare = (job.depth + _STRIP) * self._piece * self._word if self._parts == 1 else sums // 4
        return int(job.spare_at + spare)

    def _lay_out_band(self) -> None:
        job = self._job
        job.phases = job.x.stride if job.lanes == _PIXELS else 1
        job.phase_step = ceil_divide(_reach(job.x, job.x.block), job.phases)
        width = job.phase_step * job.phases
        job.band = windows.dense(
            _reach(job.y, job.y.block), width, self._band_channels, self._is_last
        )
        job.band_words = job.band.image * job.images
        # Their results are dropped, but what scratch held before could be slow to multiply.
        counts = {_FILTERS: 0, _PIXELS: job.x.outputs, _GROUPS: job.filters}
        job.has_spare_lanes = counts[job.lanes] % self._width > 0


def _columns(target: clang.Target) -> int:
    return panel_bytes(target) // target.vector_bytes


def _reach(axis: Axis, outputs: int) -> int:
    return int((outputs - 1) * axis.stride + (axis.taps - 1) * axis.dilation + 1)


def _aligned(size: int) -> int:
    return size + -size % 64
