"""Partitioning a convolution or one of its gradients into stages for `native/convolution.h`.

That header explains blocks, bands and panels. The innermost tile is the same as a matmul's.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator

import numpy as np

from gpu_notebook.codegen.tuning import CompositeCall
from gpu_notebook.codegen.windows import Geometry
from gpu_notebook.cpu_kernels import windows
from gpu_notebook.cpu_kernels.matmul import STRIP, block_size, panel_vectors
from gpu_notebook.cpu_kernels.stages import PAGE, Code, Stage
from gpu_notebook.cpu_kernels.windows import Axis, Job
from gpu_notebook.cpu_runtime.worker import core_count
from gpu_notebook.support.integers import ceil_divide, round_up
from gpu_notebook.toolchain import clang

OPS = ("conv2d", "conv2d_signal_gradient", "conv2d_filter_gradient", "quantized_conv2d")

_FILTERS, _PIXELS, _GROUPS = range(3)  # What the lanes of a vector run across.
_CACHE_LINE = 64
_MAX_SLAB = 640  # Of the depth. A panel is then at most 160 KB, and stays in L2 with the band.
_DEPTHWISE_ROWS = 4  # More rows share more of the signal, until that no longer fits L1.
_MIN_BLOCK_ROWS, _MAX_BLOCK_ROWS = 8 * STRIP, 256  # Pixels, or vectors of them, that share a panel.
_BAND_BYTES = 192 << 10  # Under half of a small L2 cache.
_UNITS_PER_CORE = 6  # So that the cores finish together.
_TILE_OVERHEAD = 8  # Starting and storing a sum, counted as so many more terms.
_PART_UNITS = 32  # A filter's gradient is split into about so many, whatever the number of cores.
_MIN_PART_WORK = 100_000  # Roughly in cycles; less does not repay adding up the part.
_PARTS_BYTES = 16 << 20  # The memory that all parts may take.


def code(dtype: str, per_word: int, target: clang.Target) -> Code:
    """`per_word` elements of an int8 signal share a word: two as int16, or four as bytes."""
    word, part = {1: ("Element", "Element"), 2: ("int", "short"), 4: ("int", "Element")}[per_word]
    declarations = (
        f"#define PACK {per_word}\nusing Word = {word}; using Part = {part};\n"
        "enum { FILTERS, PIXELS, GROUPS };\n"
        f"constexpr int STRIP = {STRIP}, COLUMNS = {panel_vectors(target)};\n"
        f"constexpr int MAX_SLAB = {_MAX_SLAB}, DEPTHWISE_ROWS = {_DEPTHWISE_ROWS};"
    )
    for_floats = ("depthwise", "filter_gradient") if per_word == 1 else ()
    return windows.code(dtype, declarations, ("tiles", "convolution", *for_floats), target)


def _multiplies_bytes(target: clang.Target) -> bool:
    if target.architecture == "aarch64":
        return target.has("dotprod")
    return target.has("avx512vnni" if target.has("avx512f") else "avxvnni")


def stages(call: CompositeCall, dtypes: tuple[str, ...], target: clang.Target) -> list[Stage]:
    (op, geometry), dtype = call, dtypes[0]
    job = windows.job_of(geometry)
    job.has_bias = len(dtypes) == 4  # After the signal and the filter, and before the result.
    if geometry.quantization:
        for name, value in geometry.quantization._asdict().items():
            setattr(job, name, value)
        job.max_bias = geometry.max_bias
    if op == "conv2d_filter_gradient":
        return _Planner(job, dtype, target).filter_gradient()
    if op != "conv2d_signal_gradient":
        return _Planner(job, dtype, target).forward()
    phases = list(_phases(geometry, job))
    found = [stage for phase in phases for stage in _Planner(phase, dtype, target).forward()]
    if sum(phase.y.outputs * phase.x.outputs for phase in phases) < job.y.length * job.x.length:
        size = job.cleared = job.batch * job.signal.image * np.dtype(dtype).itemsize
        found.insert(0, Stage(code(dtype, 1, target), "clear", job, ceil_divide(size, PAGE), size))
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
        self._job, self._columns = job, panel_vectors(target)
        self._word = max(np.dtype(dtype).itemsize, 4)  # In bytes.
        self._width = target.vector_bytes // self._word
        job.lanes = self._lanes()
        if job.lanes == _GROUPS:
            job.groups, job.filters, job.filter.image = 1, job.groups, job.group_step
        # Bytes have no room for a filter's bias, and padding is the byte that cancels the signal's.
        fits_bytes = job.filter_bias == 0 and -127 <= job.signal_bias <= 128
        takes_bytes = fits_bytes and job.lanes == _FILTERS and _multiplies_bytes(target)
        int8_per_word = 4 if takes_bytes else 2
        self._per_word = 1 if np.dtype(dtype).kind == "f" else int8_per_word
        self._code = code(dtype, self._per_word, target)
        self._is_last = job.lanes == _GROUPS or (job.lanes == _FILTERS and job.signal.channel == 1)
        words = ceil_divide(job.channels, self._per_word)
        job.order = windows.dense(job.y.taps, job.x.taps, words, self._is_last)
        job.depth = job.order.image
        self._band_channels = self._width if job.lanes == _GROUPS else words
        self._piece = self._width if job.lanes == _PIXELS else 1  # The pixels in a row of a tile.
        self._rows = job.batch * job.y.outputs * ceil_divide(job.x.outputs, self._piece)

    def forward(self) -> list[Stage]:
        job, cores = self._job, core_count()
        panels, work = self._choose_panels(self._columns)
        # Before each filter's taps are two words for an int64 bias, and one for its first sum.
        job.panel_bytes = _aligned((job.depth + 3) * job.panel * self._word)
        size = job.groups * panels * job.panel_bytes  # Packing takes about a cycle for 4 bytes.
        pack = Stage(self._code, "pack", job, job.groups * panels, size // 4, shared_bytes=size)
        is_in_place = job.filters % self._width == 0 and job.signal.channel == job.out.channel == 1
        if job.lanes == _GROUPS and is_in_place and self._per_word == 1:
            units = job.batch * ceil_divide(job.y.outputs, _DEPTHWISE_ROWS)
            return [pack, Stage(self._code, "depthwise", job, units, work)]
        wanted = _UNITS_PER_CORE * cores if cores > 1 else 1
        share = ceil_divide(self._rows * job.groups * panels, wanted)
        scratch = self._choose_blocks(max(min(_MAX_BLOCK_ROWS, share), _MIN_BLOCK_ROWS))
        shares = panels if job.lanes == _GROUPS else ceil_divide(wanted, job.blocks * job.groups)
        job.panels_at_once = ceil_divide(panels, shares)
        units = job.blocks * job.groups * ceil_divide(panels, job.panels_at_once)
        return [pack, Stage(self._code, "convolve", job, units, work, scratch)]

    def filter_gradient(self) -> list[Stage]:
        job = self._job
        panels, work = self._choose_panels(1 if job.lanes == _PIXELS else self._columns)
        panels *= job.groups
        job.panel_bytes = _aligned((job.depth + STRIP) * job.panel * self._word)
        scratch, size = self._choose_blocks(_MAX_BLOCK_ROWS), panels * job.panel_bytes
        limit = min(job.blocks, _PARTS_BYTES // size, work // panels // _MIN_PART_WORK)
        job.parts = max(1, min(limit, ceil_divide(_PART_UNITS, panels)))
        size *= job.parts
        return [
            Stage(self._code, "correlate", job, panels * job.parts, work, scratch, size),
            Stage(self._code, "unpack", job, panels, size // 8),
        ]

    def _lanes(self) -> int:
        """Whichever keeps the most lanes busy, less what its copies cost.

        The factors are estimates of the speed that is left: 0.7 across pixels, whose rows are dealt
        into phases, 0.3 if each group's channels must also be gathered from among the others, and
        0.45 across groups whose planes must be transposed on the way in and out.
        """
        job = self._job

        def busy(count: int) -> float:
            return count / round_up(count, self._width)

        is_planar = job.signal.x == 1
        scores = {
            _FILTERS: busy(job.filters),
            _PIXELS: busy(job.x.outputs) * (0.7 if is_planar or job.groups == 1 else 0.3),
        }
        if job.channels == job.filters == 1:
            scores[_GROUPS] = busy(job.groups) * (0.45 if is_planar else 1)
        return max(scores, key=scores.__getitem__)

    def _choose_panels(self, max_columns: int) -> tuple[int, int]:
        """The panels of a group, and the work of the whole job."""
        job = self._job
        each = 1 if job.lanes == _PIXELS else self._width
        columns = ceil_divide(job.filters, each)
        panels = ceil_divide(columns, 1 if job.lanes == _GROUPS else max_columns)
        job.panel = ceil_divide(columns, panels) * each
        work = self._rows * job.groups * columns * (job.depth + _TILE_OVERHEAD)
        return ceil_divide(job.filters, job.panel), work

    def _choose_blocks(self, max_rows: int) -> int:
        """Blocks of at most so many rows of tiles. Returns the bytes of scratch that one needs.

        A block has room for two rows of the image, or four if it cannot span the width, so
        that its rows share most of what they read. The tables of offsets hold int64.
        """
        job, pieces = self._job, ceil_divide(self._job.x.outputs, self._piece)
        while True:
            across = block_size(pieces, max_rows if pieces <= max_rows // 2 else max_rows // 4)
            job.x.block = across * self._piece
            job.y.block = block_size(job.y.outputs, max_rows // across)
            has_image = (across, job.y.block) == (pieces, job.y.outputs)
            max_images = max_rows // (across * job.y.block) if has_image else 1
            job.images = block_size(job.batch, max_images)
            self._lay_out_band()
            # A smaller block saves little once most of the band is the reach of one window.
            window = _reach(job.y, 1) * _reach(job.x, 1) * self._band_channels
            if job.band_words <= max(_BAND_BYTES // self._word, 16 * window) or max_rows <= 4:
                break
            max_rows //= 2
        down, right = (ceil_divide(axis.outputs, axis.block) for axis in (job.y, job.x))
        job.blocks = ceil_divide(job.batch, job.images) * down * right
        rows = job.images * job.y.block * across + STRIP
        sums = rows * job.panel * self._piece * self._word
        job.taps_at = _aligned(job.band_words * self._word)
        job.pixels_at = job.taps_at + _aligned((job.depth + STRIP) * 8)
        job.sums_at = job.pixels_at + _aligned(rows * 8)
        job.spare_at = job.sums_at + _aligned(sums)
        spare = (job.depth + STRIP) * self._piece * self._word if self._per_word == 1 else sums // 4
        return int(job.spare_at + spare)

    def _lay_out_band(self) -> None:
        job = self._job
        job.phases = job.x.stride if job.lanes == _PIXELS else 1
        job.phase_step = ceil_divide(_reach(job.x, job.x.block), job.phases)
        height, width = _reach(job.y, job.y.block), job.phase_step * job.phases
        job.band = windows.dense(height, width, self._band_channels, self._is_last)
        job.band_words = job.band.image * job.images
        # Their results are dropped, but what scratch held before could be slow to multiply.
        counts = {_FILTERS: 0, _PIXELS: job.x.outputs, _GROUPS: job.filters}
        job.has_spare_lanes = counts[job.lanes] % self._width > 0


def _reach(axis: Axis, outputs: int) -> int:
    """The positions of the padded signal that some neighbouring outputs span."""
    return int((outputs - 1) * axis.stride + (axis.taps - 1) * axis.dilation + 1)


def _aligned(size: int) -> int:
    return round_up(size, _CACHE_LINE)
