"""The cpu device's driver: it answers a program's CUDA calls, one at a time and in order."""

from __future__ import annotations

import io
import itertools
import struct
import time
from collections.abc import Callable
from dataclasses import replace

import psutil

from gpu_notebook.backends.cpu import checking
from gpu_notebook.backends.cpu.machine import Machine
from gpu_notebook.backends.faults import FaultReport
from gpu_notebook.backends.interface import NULL_PAGE, Buffer, LaunchShape
from gpu_notebook.cpu_runtime.worker import core_count
from gpu_notebook.emulator.errors import explained
from gpu_notebook.errors import KernelError
from gpu_notebook.programs import text
from gpu_notebook.programs.kernels import Kernel, Kernels
from gpu_notebook.programs.launches import LIMITS, Plan
from gpu_notebook.programs.link import Answer, Code, Failed, Link, Request
from gpu_notebook.programs.memory import Memory, Type
from gpu_notebook.programs.pointers import Pointers
from gpu_notebook.toolchain.clang import Target
from gpu_notebook.toolchain.source import Source

_MAX_WARNINGS = 10
_GRACE_SECONDS = 2  # For a program to reach its next CUDA call after a fault.
_FIRST_HANDLE = 0x100  # Above those of CUDA's own streams.
_UNTIMED = "was made without timing"
_UNANSWERED = ("launch", "crash")  # The program does not wait for these.
_MAX_HELD = 1 << 16  # Characters that kernels have printed, beyond which a launch brings them out.
# Whether each `cudaMemcpyKind` says that its target, and its source, is on the device.
_DIRECTIONS = ((False, False), (True, False), (False, True), (True, True), (None, None))


class _ProgramMachine(Machine):
    """A worker of the program's own, which maps no tensor. What kernels print is held."""

    def __init__(self, memory: Memory) -> None:
        self._set_up(memory.heap)
        self._memory = memory
        self.printed = io.StringIO(newline="")

    def allocate(self, nbytes: int) -> Buffer:
        return self._memory.allocate(nbytes, Type.DEVICE).buffer

    def show(self, text: str) -> None:
        self.printed.write(text)


class Driver:
    """`_on_NAME` serves the requests that `include/api` makes under that name.

    It returns the `Answer` if that has values, and raises `Failed` if the call fails.
    """

    def __init__(self, link: Link, device_code: str, source: Source, target: Target) -> None:
        self._link, self._source = link, source
        self._memory = Memory(link.share)
        self._pointers = Pointers(self._memory)
        self._machine = _ProgramMachine(self._memory)
        self._kernels = Kernels(device_code, source, self._machine, target)
        self._stubs: dict[int, Kernel] = {}
        self._plans: list[Plan] = []
        self._plan_numbers: dict[tuple[int, ...], int] = {}
        self._events: dict[int, int | str] = {}  # A time, or why there is none. Streams too.
        self._handles = itertools.count(_FIRST_HANDLE, 16)
        self._idle_nanoseconds = 0  # Spent compiling, which events do not count.
        self._warned: set[str] = set()

    def close(self) -> None:
        self._machine.close()

    def serve(self, is_running: Callable[[], bool]) -> None:
        """Until the program ends. Raises KernelError once it has had the time to stop."""
        requests = self._link.requests(lambda: is_running() and time.monotonic() < deadline)
        deadline = float("inf")
        try:
            for request in requests:
                self._serve(request)
        except KernelError:
            self._link.hang_up()
            deadline = time.monotonic() + _GRACE_SECONDS
            for _ in itertools.takewhile(lambda _: time.monotonic() < deadline, requests):
                pass
            raise

    def take_printed(self) -> str:
        """What kernels have printed and the program has not been sent."""
        printed, self._machine.printed = self._machine.printed, io.StringIO(newline="")
        return printed.getvalue()

    def _serve(self, request: Request) -> None:
        try:
            answer = getattr(self, f"_on_{request.method}")(request) or Answer()
        except Failed as failure:
            answer = Answer(code=failure.code)
            call = request.text
            if request.method == "plan" and request.values[0] in self._stubs:
                call = f"the launch of {self._stubs[request.values[0]].name}"
            self._warn(f"{call} failed with {failure.code.name}", request.line, str(failure))
        if request.method not in _UNANSWERED:
            self._link.answer(answer)

    def _report(self, title: str, line: int | None, what: str, *advice: str) -> FaultReport:
        """Of host code."""
        return FaultReport("crash", title, "", (line,), "", what, advice, self._source)

    def _warn(self, title: str, line: int | None, what: str) -> None:
        if len(self._warned) < _MAX_WARNINGS:
            self._report(title, line, what).warn(self._warned)

    def _flush(self) -> None:
        """As on a GPU, what kernels print appears when the host waits for them."""
        if self._machine.printed.tell():
            self._link.print(self.take_printed())

    def _on_wait(self, _: Request) -> None:
        """The answer itself says that all earlier launches have ended."""

    def _on_make_room(self, _: Request) -> None:
        """Before the launch of a kernel that prints."""
        if self._machine.printed.tell() > _MAX_HELD:
            self._flush()

    def _on_synchronize(self, _: Request) -> None:
        self._flush()

    def _on_reset(self, _: Request) -> None:
        for allocation in self._memory.live():
            if allocation.call:
                self._memory.free(allocation)
        self._flush()

    def _on_finish(self, _: Request) -> None:
        if self._machine.printed.tell():
            what = "A GPU may lose what it printed: call cudaDeviceSynchronize() before the end."
            self._warn("the program ended without waiting for a kernel", None, what)
        self._flush()

    def _on_crash(self, request: Request) -> None:
        (address, is_division), line = request.values[:2], request.line
        if used := self._pointers.device_memory_at(address):
            advice = "Only kernels can: copy with cudaMemcpy, or allocate with cudaMallocManaged."
            title = "host code touched device memory"
            raise self._report(title, line, f"It used {used}.", advice).error()
        if is_division:
            what = "It divided an integer by zero."
        elif address < NULL_PAGE:
            what = "It used a null pointer."
        else:
            what = f"The fault was at address {address:#x}."
        self._warn("host code crashed", line, what)

    def _on_describe(self, _: Request) -> Answer:
        memory = psutil.virtual_memory()
        return Answer((core_count(), LIMITS.shared_bytes, memory.available, memory.total))

    def _on_allocate(self, request: Request) -> Answer:
        nbytes, type = request.values[0], Type(request.values[1])
        if nbytes == 0:
            return Answer()
        made = self._memory.allocate(nbytes, type)
        made.call, made.line = request.text, request.line
        if made.line:
            made.name = text.pointer_set_by(self._source.quote(made.line)) or ""
        if self._source.check and type is Type.DEVICE:
            checking.poison(made.buffer)
        return Answer((made.address,))

    def _on_free(self, request: Request) -> None:
        address, is_pinned = request.values[:2]
        if address:
            self._memory.free(self._pointers.to_free(address, bool(is_pinned)))
        self._flush()

    def _on_classify(self, request: Request) -> Answer:
        return Answer((self._pointers.type_of(request.values[0]) or 0,))

    def _on_map(self, request: Request) -> None:
        if self._pointers.type_of(request.values[0]) in (None, Type.DEVICE):
            raise Failed("on cpu, a kernel can reach only the host memory of cudaHostAlloc.")

    def _on_copy(self, request: Request) -> None:
        width, kind, *sides = request.values
        for side, role, on_device in zip(
            (sides[:3], sides[3:]), ("destination", "source"), _DIRECTIONS[kind], strict=True
        ):
            self._pointers.check_rows(role, on_device, width, *side)
        self._flush()

    def _on_fill(self, request: Request) -> None:
        self._pointers.check_rows("destination", True, *request.values[:4])

    def _on_add_kernel(self, request: Request) -> None:
        if request.text in self._kernels.by_symbol:
            self._stubs[request.values[0]] = self._kernels.by_symbol[request.text]

    def _on_add_variable(self, request: Request) -> Answer:
        symbol, variables = request.text, self._kernels.variables
        variable = self._kernels.unit.variable(symbol)
        if variable is None:  # Nothing uses it.
            return Answer()
        with explained(self._kernels.source):
            address = variables.address(symbol, self._machine.worker())
        is_managed = variable.section == "managed"
        self._pointers.add_variable(symbol, request.values[0], address, is_managed)
        return Answer((address if is_managed else 0,))

    def _on_symbol(self, request: Request) -> Answer:
        return Answer(self._pointers.symbol(request.values[0]))

    def _kernel(self, stub: int) -> Kernel:
        if stub not in self._stubs:
            why = "that is no `__global__` function, or main() has not started yet."
            raise Failed(why, Code.cudaErrorInvalidDeviceFunction)
        return self._stubs[stub]

    def _on_attributes(self, request: Request) -> Answer:
        kernel = self._kernel(request.values[0])
        function, dynamic = kernel.function(), kernel.max_dynamic_shared_bytes
        return Answer((function.static_shared_bytes, function.max_threads, dynamic))

    def _on_allow_shared(self, request: Request) -> None:
        kernel, wanted = self._kernel(request.values[0]), request.values[1]
        if wanted + kernel.function().static_shared_bytes > LIMITS.shared_bytes:
            raise Failed(f"a block can have at most {LIMITS.shared_bytes:,} bytes in all.")
        kernel.max_dynamic_shared_bytes = wanted

    def _on_plan(self, request: Request) -> Answer:
        stub, gx, gy, gz, bx, by, bz, shared_bytes = key = tuple(request.values)
        kernel = self._kernel(stub)
        if key in self._plan_numbers:
            self._plans[self._plan_numbers[key]].check()
        else:
            shape = LaunchShape((gx, gy, gz), (bx, by, bz), shared_bytes)
            self._plans.append(Plan(kernel, shape, self._memory, self._pointers.for_kernel))
            self._plan_numbers[key] = len(self._plans) - 1
        sizes = struct.pack(f"<{len(kernel.sizes)}I", *kernel.sizes)
        return Answer((self._plan_numbers[key], kernel.prints), sizes)

    def _on_launch(self, request: Request) -> None:
        start = time.perf_counter_ns()
        launcher, arguments = self._plans[request.values[0]].bind(request.data)
        self._idle_nanoseconds += time.perf_counter_ns() - start
        try:
            launcher(arguments)
        except KernelError as error:
            report = replace(error._report, launch_line=request.line, source=self._source)
            raise report.error() from None

    def _on_create(self, request: Request) -> Answer:
        handle = next(self._handles)
        is_timed = request.values[0]
        self._events[handle] = "has not been recorded" if is_timed else _UNTIMED
        return Answer((handle,))

    def _event(self, handle: int) -> int | str:
        if handle not in self._events:
            why = "its handle was never created, or has been destroyed."
            raise Failed(why, Code.cudaErrorInvalidResourceHandle)
        return self._events[handle]

    def _on_destroy(self, request: Request) -> None:
        self._event(request.values[0])
        del self._events[request.values[0]]

    def _on_record(self, request: Request) -> None:
        if self._event(request.values[0]) != _UNTIMED:
            self._events[request.values[0]] = time.perf_counter_ns() - self._idle_nanoseconds

    def _on_times(self, request: Request) -> Answer:
        times = []
        for role, handle in zip(("start", "end"), request.values, strict=False):
            if isinstance(found := self._event(handle), str):
                raise Failed(f"the {role} event {found}.", Code.cudaErrorInvalidResourceHandle)
            times.append(found)
        return Answer(tuple(times))
