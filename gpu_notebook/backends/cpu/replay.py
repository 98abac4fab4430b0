"""A tape on `cpu`: a table of generated functions that native code walks."""

from __future__ import annotations

import ctypes
import functools
import itertools
import time
from collections.abc import Callable, Sequence

from gpu_notebook.backends.interface import Call, Device, Log, Replay, UserLaunch
from gpu_notebook.backends.stepping import run_steps
from gpu_notebook.codegen import host, ir
from gpu_notebook.codegen.tuning import Tuning
from gpu_notebook.cpu_kernels import composites, matmul, replay, windows
from gpu_notebook.cpu_runtime import library, worker_main
from gpu_notebook.cpu_runtime.worker import core_count
from gpu_notebook.support.integers import ceil_divide
from gpu_notebook.support.interrupts import Finalizer
from gpu_notebook.toolchain import clang
from gpu_notebook.toolchain.pools import build_pool

_FLAGS = (
    *("-std=c++20", "-O2", "-fgnuc-version=4.2.1", "-ffreestanding", "-fno-rtti", "-w"),
    *("-relaxed-aliasing", "-fwrapv", "-fvisibility=hidden", "-mno-stack-arg-probe"),
    "-ffp-contract=on",  # Only inside one expression, so never across two operations.
)
_MIN_PER_LIBRARY = 6
_MAX_PER_LIBRARY = 200

TUNING = Tuning(
    longest_row=4096, longest_column=256, min_matmul_work=2048, fuses_matmuls=True, has_sliding=True
)


def source(kernels: Sequence[ir.Kernel | None], target: clang.Target) -> str:
    return "\n".join([host.prelude(), *_functions(kernels, target).values()])


def kernel_source(kernel: ir.Kernel, number: int, target: clang.Target) -> str:
    """A tuned kernel has none, unless it is a matmul with an epilogue."""
    return host.function(f"kernel{number}", kernel, target.vector_bytes) if kernel.body else ""


def build(functions: Sequence[str], target: clang.Target) -> bytes:
    return clang.shared_library("\n".join([host.prelude(), *functions]), "c++", _FLAGS, target)


def _functions(kernels: Sequence[ir.Kernel | None], target: clang.Target) -> dict[ir.Kernel, str]:
    """The text of each distinct kernel that has a body. The nth is called `kernel{n}`."""
    distinct = dict.fromkeys(kernel for kernel in kernels if kernel and kernel.body)
    return {kernel: kernel_source(kernel, n, target) for n, kernel in enumerate(distinct)}


def _step_by_stretches(stretches: Sequence[Callable[[], object]], faults: set[int]) -> None:
    for stretch in stretches:
        stretch()
        if any(ctypes.c_int64.from_address(fault).value for fault in faults):
            return


class CpuReplay(Replay):
    """Users' kernels run in the worker, so they cut the table into stretches."""

    def __init__(
        self, device: Device, calls: Sequence[Call | UserLaunch], target: clang.Target
    ) -> None:
        self._device, self._target = device, target
        # It owns all that native code points at, so a step in progress survives `close`.
        native = replay.Replay()
        # Holding the arrays themselves also tells a fork that it must copy them.
        arrays = [b.owner for call in calls if isinstance(call, Call) for b in call.buffers]
        self._kept: list[object] = [calls, arrays]
        native.kept = self._kept
        self._scratch_bytes = 0
        self._addresses = self._compile([call.kernel for call in calls if isinstance(call, Call)])
        self._runtime = replay.with_pool()
        self._sliding = self._bind_sliding(calls)
        entries = [self._entries(number, call) for number, call in enumerate(calls)]
        self._starts = [0, *itertools.accumulate(map(len, entries))]  # Of each call, in the table.
        self._table = (replay.Call * self._starts[-1])(*itertools.chain.from_iterable(entries))
        stride = self._scratch_bytes + -self._scratch_bytes % windows.PAGE
        scratch = device.allocate(stride * core_count())
        self._kept += [self._table, scratch.owner]
        native.calls, native.count = ctypes.addressof(self._table), len(self._table)
        native.scratch, native.scratch_stride = scratch.address, stride
        self._native = ctypes.byref(native)
        self._launches = {
            number: functools.partial(call.function.launcher(call.shape), call.arguments)
            for number, call in enumerate(calls)
            if isinstance(call, UserLaunch)
        }
        if self._launches:
            faults = {call.fault for call in self._table if call.fault}
            self.step = functools.partial(_step_by_stretches, self._cut(), faults)
        else:
            self.step = functools.partial(self._runtime.gn_step, self._native)

    def run(self, steps: int, logs: Sequence[Log]) -> None:
        if self._launches:
            run_steps(self._device, self.step, steps, logs, guards_interrupts=True)
            return
        table = (replay.Log * len(logs))(
            *(replay.Log(log.source.address, log.target.address, log.source.nbytes) for log in logs)
        )
        self._runtime.gn_replay(self._native, 0, len(self._table), steps, table, len(logs))

    def times(self) -> list[tuple[range, float]]:
        times = []
        for number in range(len(self._starts) - 1):
            run = self._launches.get(number) or self._stretch(number, number + 1)
            start = time.perf_counter()
            run()
            times.append((range(number, number + 1), time.perf_counter() - start))
        return times

    def _cut(self) -> list[Callable[[], object]]:
        stretches: list[Callable[[], object]] = []
        for is_launch, run in itertools.groupby(
            range(len(self._starts) - 1), self._launches.__contains__
        ):
            numbers = list(run)
            if is_launch:
                stretches += [self._launches[number] for number in numbers]
            else:
                stretches.append(self._stretch(numbers[0], numbers[-1] + 1))
        return stretches

    def _stretch(self, start: int, end: int) -> Callable[[], object]:
        span = self._starts[start], self._starts[end]
        return functools.partial(self._runtime.gn_replay, self._native, *span, 1, None, 0)

    def _compile(self, kernels: Sequence[ir.Kernel]) -> dict[ir.Kernel, int]:
        """Build on all cores, the runtime too if this is its first use."""
        texts = list(_functions(kernels, self._target).items())
        count = min(core_count(), len(texts) // _MIN_PER_LIBRARY)
        count = max(count, ceil_divide(len(texts), _MAX_PER_LIBRARY))
        with build_pool(core_count()) as pool:
            for dtype in {kernel.matmul.dtype for kernel in kernels if kernel.matmul}:
                pool.submit(matmul.function, dtype, self._target)
            for wanted in self._sliding_codes(kernels):
                pool.submit(windows.load, wanted)
            shares = [[text for _, text in texts[first::count]] for first in range(count)]
            codes = pool.map(functools.partial(build, target=self._target), shares)
            pool.submit(replay.with_pool)
            libraries = [self._load(code) for code in codes]
            pool.wait()
        return {
            kernel: worker_main.function_address(libraries[number % count], f"kernel{number}")
            for number, (kernel, _) in enumerate(texts)
        }

    def _sliding_codes(self, kernels: Sequence[ir.Kernel]) -> set[windows.Code]:
        found = (
            composites.stages(k.composite, k.buffers[0], self._target)
            for k in kernels
            if k.composite
        )
        return {stage.code for stages in found for stage in stages}

    def _load(self, code: bytes) -> ctypes.CDLL:
        loaded = library.open_library(code)
        loaded.gn_libm_table.restype = ctypes.c_void_p
        table = (ctypes.c_uint64 * len(host.LIBM)).from_address(loaded.gn_libm_table())
        table[:] = [replay.libm_address(name) for name in host.LIBM]
        self._kept.append(Finalizer(worker_main.unloader(), loaded._handle))
        return loaded

    def _bind_sliding(self, calls: Sequence[Call | UserLaunch]) -> dict[int, composites.Calls]:
        """Convolutions run one after another, so they share the memory for their filters."""
        found = {
            number: (
                composites.Calls(call.kernel.composite, call.kernel.buffers[0], self._target),
                call,
            )
            for number, call in enumerate(calls)
            if isinstance(call, Call) and call.kernel.composite
        }
        if found:
            shared = self._device.allocate(max(one.shared_bytes for one, _ in found.values()))
            self._kept += [found, shared.owner]
        for one, call in found.values():
            one.point_at([buffer.address for buffer in call.buffers], shared.address)
            self._scratch_bytes = max(self._scratch_bytes, one.scratch_bytes)
        return {number: one for number, (one, _) in found.items()}

    def _entries(self, number: int, call: Call | UserLaunch) -> list[replay.Call]:
        if number in self._sliding:
            return list(self._sliding[number].table)
        return [self._entry(call) if isinstance(call, Call) else replay.Call()]

    def _entry(self, call: Call) -> replay.Call:
        kernel = call.kernel
        pointers = (ctypes.c_uint64 * len(call.buffers))(*(b.address for b in call.buffers))
        self._kept.append(pointers)
        if kernel.matmul:
            return self._product_entry(kernel, kernel.matmul, ctypes.addressof(pointers))
        faults = [pointers[s.buffer] for s in kernel.body if isinstance(s, ir.Check)]
        function = self._addresses[kernel]
        return replay.Call(function, ctypes.addressof(pointers), host.tasks(kernel), *faults[:1])

    def _product_entry(self, kernel: ir.Kernel, wanted: ir.Matmul, buffers: int) -> replay.Call:
        sizes = wanted.rows, wanted.columns, wanted.depth
        epilogue = self._addresses.get(kernel, 0)
        strides = wanted.left.strides, wanted.right.strides
        product = matmul.Product(buffers, epilogue, *sizes, *strides)
        cut = matmul.cut(product, wanted.dtype, wanted.batch, core_count(), self._target)
        self._kept.append(product)
        self._scratch_bytes = max(self._scratch_bytes, cut.scratch_bytes)
        function = matmul.function(wanted.dtype, self._target)
        return replay.Call(function, ctypes.addressof(product), cut.tasks)
