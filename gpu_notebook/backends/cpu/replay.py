"""A tape on `cpu`: a table of generated functions and tuned kernels, which native code walks."""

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
from gpu_notebook.cpu_kernels import composites, matmul, replay, stages
from gpu_notebook.cpu_runtime import library, worker_main
from gpu_notebook.cpu_runtime.worker import core_count
from gpu_notebook.support import debugging
from gpu_notebook.support.integers import ceil_divide
from gpu_notebook.support.interrupts import Finalizer
from gpu_notebook.toolchain import clang
from gpu_notebook.toolchain.pools import build_pool

TUNING = Tuning(
    longest_row=4096,  # 16 KB of float32, which stays in L1.
    longest_column=256,  # A column is added up in order, so a longer one would lose digits.
    min_matmul_work=2048,  # Less does not repay packing the operands.
    fuses_matmuls=True,
    composites=composites.KERNELS,
)
_FLAGS = clang.flags("""
    -std=c++20 -O2 -fgnuc-version=4.2.1 -ffreestanding -fno-rtti -w
    -relaxed-aliasing -fwrapv -fvisibility=hidden -mno-stack-arg-probe
    -ffp-contract=on  # Only inside one expression, so never across two operations.
""")
_MIN_PER_LIBRARY = 6  # Kernels. Each library parses the prelude again.
_MAX_PER_LIBRARY = 200  # So that no one build takes long, or much memory.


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


def _step_by_segments(segments: Sequence[Callable[[], object]], faults: set[int]) -> None:
    for segment in segments:
        segment()
        if any(ctypes.c_int64.from_address(fault).value for fault in faults):
            return


class CpuReplay(Replay):
    """Users' kernels run in the worker, so they split the table into segments."""

    def __init__(
        self, device: Device, calls: Sequence[Call | UserLaunch], target: clang.Target
    ) -> None:
        self._device, self._target, self._count = device, target, len(calls)
        generated = [call for call in calls if isinstance(call, Call)]
        # It owns all that native code points at, so a step in progress survives `close`.
        native = replay.Replay()
        # Holding the arrays themselves also tells a fork that it must copy them.
        self._kept: list[object] = [calls, [b.owner for call in generated for b in call.buffers]]
        native.kept = self._kept
        self._addresses = self._compile([call.kernel for call in generated])
        self._runtime = replay.with_pool()
        self._tuned: list[tuple[replay.Calls, Call]] = []
        entries = [self._entries(c) if isinstance(c, Call) else [replay.Call()] for c in calls]
        self._starts = [0, *itertools.accumulate(map(len, entries))]  # Of each call, in the table.
        table = (replay.Call * self._starts[-1])(*itertools.chain.from_iterable(entries))
        # Tuned kernels run one after another, so they all have the same memory.
        shared = max((tuned.shared_bytes for tuned, _ in self._tuned), default=0)
        native.scratch_stride = max((tuned.scratch_bytes for tuned, _ in self._tuned), default=0)
        memory = device.allocate(shared + native.scratch_stride * core_count())
        for tuned, call in self._tuned:
            tuned.point_at([buffer.address for buffer in call.buffers], memory.address)
        self._kept += [table, memory.owner, self._tuned]
        native.calls, native.count = ctypes.addressof(table), len(table)
        native.scratch, self._native = memory.address + shared, ctypes.byref(native)
        self._launches = {
            number: functools.partial(call.function.launcher(call.shape), call.arguments)
            for number, call in enumerate(calls)
            if isinstance(call, UserLaunch)
        }
        if self._launches:
            faults = {entry.fault for entry in table if entry.fault}
            self.step = functools.partial(_step_by_segments, self._segments(), faults)
        else:
            self.step = functools.partial(self._runtime.gn_step, self._native)

    def run(self, steps: int, logs: Sequence[Log]) -> None:
        if self._launches:
            run_steps(self._device, self.step, steps, logs, guards_interrupts=True)
            return
        rows = [replay.Log(x.source.address, x.target.address, x.source.nbytes) for x in logs]
        table = (replay.Log * len(logs))(*rows)
        self._runtime.gn_replay(self._native, 0, self._starts[-1], steps, table, len(logs))

    def times(self) -> list[tuple[range, float]]:
        times = []
        for number in range(self._count):
            run = self._launches.get(number) or self._segment(number, number + 1)
            start = time.perf_counter()
            run()
            times.append((range(number, number + 1), time.perf_counter() - start))
        return times

    def _segments(self) -> list[Callable[[], object]]:
        """Each user's launch, and each run of calls between two of them."""
        bounds = {0, self._count, *self._launches, *(number + 1 for number in self._launches)}
        pairs = itertools.pairwise(sorted(bounds))
        return [self._launches.get(start) or self._segment(start, end) for start, end in pairs]

    def _segment(self, start: int, end: int) -> Callable[[], object]:
        span = self._starts[start], self._starts[end]
        return functools.partial(self._runtime.gn_replay, self._native, *span, 1, None, 0)

    def _compile(self, kernels: Sequence[ir.Kernel]) -> dict[ir.Kernel, int]:
        """Build on all cores, with any tuned kernels and the runtime if this is their first use."""
        functions, target = _functions(kernels, self._target), self._target
        for kernel, text in functions.items():
            debugging.dump("loop IR", functools.partial(ir.kernel_text, kernel))
            debugging.dump("host C++", functools.partial(str, text))
        texts = list(functions.values())
        count = min(core_count(), len(texts) // _MIN_PER_LIBRARY)
        count = max(count, ceil_divide(len(texts), _MAX_PER_LIBRARY))
        with build_pool(core_count()) as pool:
            for code in {stage.code for kernel in kernels for stage in self._stages(kernel)}:
                pool.submit(stages.load, code)
            shares = [texts[first::count] for first in range(count)]
            built = pool.map(functools.partial(build, target=target), shares)
            pool.submit(replay.with_pool)
            libraries = list(map(self._load, built))
            pool.wait()
        return {
            kernel: worker_main.function_address(libraries[number % count], f"kernel{number}")
            for number, kernel in enumerate(functions)
        }

    def _load(self, code: bytes) -> ctypes.CDLL:
        loaded = library.open_library(code)
        loaded.gn_libm_table.restype = ctypes.c_void_p
        table = (ctypes.c_uint64 * len(host.LIBM)).from_address(loaded.gn_libm_table())
        table[:] = [replay.libm_address(name) for name in host.LIBM]
        self._kept.append(Finalizer(worker_main.unloader(), loaded._handle))
        return loaded

    def _entries(self, call: Call) -> list[replay.Call]:
        kernel, function = call.kernel, self._addresses.get(call.kernel, 0)
        if found := self._stages(kernel, epilogue=function):
            tuned = replay.Calls(found, len(call.buffers))
            self._tuned.append((tuned, call))
            return list(tuned.table)
        pointers = (ctypes.c_uint64 * len(call.buffers))(*(b.address for b in call.buffers))
        self._kept.append(pointers)
        fault = next((pointers[s.buffer] for s in kernel.body if isinstance(s, ir.Check)), 0)
        return [replay.Call(function, ctypes.addressof(pointers), host.tasks(kernel), fault)]

    def _stages(self, kernel: ir.Kernel, epilogue: int = 0) -> list[stages.Stage]:
        """A kernel that is all generated code has none."""
        if kernel.composite:
            return composites.stages(kernel.composite, kernel.buffers, self._target)
        if kernel.matmul is None:
            return []
        lanes = host.lanes(kernel, self._target.vector_bytes) if epilogue else 1
        return [matmul.stage(kernel.matmul, epilogue, lanes, self._target)]
