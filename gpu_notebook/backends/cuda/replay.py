"""A tape on `cuda`: its launches, captured in a CUDA graph."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any

import cupy
from cupy.cuda import runtime

from gpu_notebook.backends.cuda import cublas
from gpu_notebook.backends.cuda.context import CUDA_ERRORS, Context, translate
from gpu_notebook.backends.grids import GridReplay
from gpu_notebook.backends.interface import Buffer, Call, Device, UserLaunch
from gpu_notebook.codegen import ir


class GraphReplay(GridReplay):
    """A user's kernel that prints or asserts needs the host, so it runs between two graphs."""

    def __init__(
        self, device: Device, context: Context, calls: Sequence[Call | UserLaunch], tf32: bool
    ) -> None:
        self._context, self._tf32 = context, tf32
        super().__init__(device, calls)

        def fits_a_graph(launch: tuple[range, object]) -> bool:
            call = calls[launch[0][0]]
            return isinstance(call, Call) or call.function.only_enqueues

        segments: list[Callable[[], object]] = []
        for fits, run in itertools.groupby(self._launches, fits_a_graph):
            launches = [launch for _, launch in run]
            segments += [self._captured(launches)] if fits else launches
        self._run_by(segments)
        if len(segments) == 1:
            self.step = segments[0]

    def _captured(self, launches: Sequence[Callable[[], object]]) -> Callable[[], None]:
        context = self._context
        with context.capturing, context.entered(), cupy.cuda.Stream(non_blocking=True) as stream:
            stream.begin_capture(runtime.streamCaptureModeRelaxed)
            try:
                for launch in launches:
                    launch()
            finally:
                graph = stream.end_capture()
        return functools.partial(_launch, graph)

    def _multiplier(self, device: Device, kernel: ir.Kernel) -> Callable[[Sequence[Buffer]], None]:
        if kernel.matmul is None or kernel.matmul.is_tiled:
            return super()._multiplier(device, kernel)
        return cublas.launcher(self._context, kernel.matmul, self._tf32, self._workspace)

    @functools.cached_property
    def _workspace(self) -> Any:
        with self._context.entered():
            return cublas.new_workspace()

    def _time(self, launch: Callable[[], object]) -> float:
        with self._context.entered():
            start, end = cupy.cuda.Event(), cupy.cuda.Event()
            start.record()
            launch()
            end.record()
            end.synchronize()
            return float(cupy.cuda.get_elapsed_time(start, end)) / 1e3


def _launch(graph: Any) -> None:
    try:
        graph.launch()
    except CUDA_ERRORS as error:
        raise translate(error) from None
