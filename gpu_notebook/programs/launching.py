"""The calls of `native/launches.h`: a launch is checked as a GPU would, queued and run."""

from __future__ import annotations

import functools
import struct
from dataclasses import replace

from gpu_notebook.backends.interface import CooperativeShape, LaunchShape
from gpu_notebook.errors import KernelError
from gpu_notebook.programs.device import DeviceRequests
from gpu_notebook.programs.handles import Handles
from gpu_notebook.programs.hazards.detector import Hazards
from gpu_notebook.programs.kernels import Kernel, Kernels
from gpu_notebook.programs.launches import Batch, Launch, Plan
from gpu_notebook.programs.link import Answer, Code, Failed, Request
from gpu_notebook.programs.machines import Machines
from gpu_notebook.programs.memory import Memory
from gpu_notebook.programs.ordering import Kind, Operation
from gpu_notebook.programs.pointers import Pointers
from gpu_notebook.programs.scheduler import Runner, Task
from gpu_notebook.programs.series import Series
from gpu_notebook.programs.work import NO_ANSWER, Outcome, Work
from gpu_notebook.support.clock import SECOND

_BRIEF = SECOND // 2000  # Some times what it takes to wake another thread.
_COOPERATIVE = 1 << 63  # As in `api/launches.h`.


class LaunchRequests:
    def __init__(
        self,
        work: Work,
        handles: Handles,
        memory: Memory,
        pointers: Pointers,
        machines: Machines,
        kernels: Kernels,
        hazards: Hazards,
    ) -> None:
        self._work, self._handles, self._memory, self._pointers = work, handles, memory, pointers
        self._machines, self._kernels, self._hazards = machines, kernels, hazards
        self.device = DeviceRequests(work.source, memory, self._kernel_named, kernels.symbols)
        self._stubs: dict[int, str] = {}  # Their kernels' symbols.
        self._series = Series(work, hazards)
        self._plans: list[Plan] = []
        self.latest: Launch | None = None
        self._plan_numbers: dict[tuple[int, ...], int] = {}
        self._elsewhere: dict[tuple[Plan, int], Plan] = {}  # The same, on the other devices.

    def on_add_kernel(self, request: Request) -> None:
        if request.text in self._kernels.unit.kernels:
            self._stubs[request.values[0]] = request.text

    def on_plan(self, request: Request) -> Answer:
        """Before the first launch of a kernel with a shape, and the first in a stream."""
        stub, gx, gy, gz, bx, by, bz, shared_bytes = key = request.values
        kernel, shape = self._kernel(stub), LaunchShape((gx, gy, gz), (bx, by, bz), shared_bytes)
        if shared_bytes >> 62 == _COOPERATIVE >> 62:  # A negative size has both bits.
            shape = CooperativeShape(shape.grid, shape.block, shared_bytes - _COOPERATIVE)
        try:
            device = self._handles.own_stream(request).device
            self.device.check_launch(self._kernel(stub, device), shape)
        except Failed as failure:
            failure.call = f"the launch of {kernel.name}"
            raise
        if key not in self._plan_numbers:
            self._plan_numbers[key] = len(self._plans)
            self._plans.append(Plan(kernel, shape, self._memory, self._pointers.for_kernel))
        sizes = struct.pack(f"<{len(kernel.sizes)}I", *kernel.sizes)
        return Answer((self._plan_numbers[key], kernel.prints), sizes)

    def on_set_limit(self, request: Request) -> Outcome:
        """For the two that kernels are held to. Earlier launches keep the old value."""
        is_heap, value = request.values[:2]
        heap = self._machines.first.device_heap

        def set_limit() -> None:
            if not is_heap:
                self._kernels.family_on(self._handles.device(request)).max_pending = value
            elif heap.buffer is not None and value != heap.limit:
                raise Failed("the heap's size cannot change once a kernel that uses it has run.")
            else:
                self.device.check_room(value)
                heap.limit = value

        return self._work.wait(request, self._work.ordering.everything(), set_limit)

    def on_make_room(self, request: Request) -> Outcome:
        """Before the launch of a kernel that prints, and after many launches with no other call."""
        if self._work.failures.error:
            return self._work.refuse(request) if request.values[0] else None
        self._work.flush_if_full()
        return None

    def on_launch(self, request: Request) -> Outcome:
        plan = self._plans[request.values[0]]
        try:
            stream = self._handles.own_stream(request)
        except Failed as failure:  # Another thread has used it, or just destroyed it.
            title = f"the launch of {plan.kernel.name} failed"
            self._work.warn(title, [request.line, failure.line], str(failure))
            return NO_ANSWER
        if stream.device:
            plan = self._plan_on(plan, stream.device)
        self.latest = launch = plan.bind(request.data)
        if not self._series.join(launch, request.line, stream):
            name = plan.kernel.name
            operation = Operation(Kind.LAUNCH, stream, name, request.line, launch=launch)
            self._series.submit(self._task(operation, launch, has_begun=bool(request.values[1])))
        return NO_ANSWER

    def stub_of(self, kernel: Kernel) -> int:
        symbol = self._kernels.symbols[kernel]
        return next(stub for stub, each in self._stubs.items() if each == symbol)

    def _again(self, operation: Operation) -> Task:
        """Its pointers may mean something else by now."""
        assert operation.launch is not None
        operation.launch = operation.launch.plan.bind(operation.launch.data)
        return self._task(operation, operation.launch)

    def _task(self, operation: Operation, launch: Launch, has_begun: bool = False) -> Task:
        batch = Batch(launch, operation.line)
        run = functools.partial(self._run, operation, batch, has_begun)
        return Task(operation, run, Runner.DRIVER, launch.plan.is_brief, self._again, batch)

    def _plan_on(self, plan: Plan, device: int) -> Plan:
        if (plan, device) not in self._elsewhere:
            kernel = self._kernels.get(self._kernels.symbols[plan.kernel], device)
            resolve = self._pointers.for_kernel
            self._elsewhere[plan, device] = Plan(kernel, plan.shape, self._memory, resolve, device)
        return self._elsewhere[plan, device]

    def _kernel_named(self, request: Request) -> Kernel:
        return self._kernel(request.values[0], self._handles.device(request))

    def _run(self, operation: Operation, batch: Batch, has_begun: bool) -> None:
        """The program itself may have begun the first. See repeats.py."""
        work, failures = self._work, self._work.failures
        with work.lock:
            machine = self._machines.take()
        try:
            self._hazards.before_run(operation, machine)
            for position, (launch, _) in enumerate(batch.launches):
                batch.position = position
                launcher, start = launch.launcher(machine), work.clock.now()
                if has_begun:
                    launcher.finish(launch.arguments)
                else:
                    launcher(launch.arguments)
                    launch.plan.note_speed(work.clock.now() - start < _BRIEF)
                if failures.error or failures.is_closed:
                    break
                has_begun = False
        except KernelError as error:
            launch, line = batch.launches[batch.position]
            line = error._report.launch_line or line  # A child has its own.
            report = replace(error._report, launch_line=line, source=work.source)
            if report.kind == "out-of-bounds" and launch.plan.kernel.follows_pointers:
                with work.lock:
                    more = self._pointers.out_of_reach(launch.plan.device)
                report = replace(report, advice=(*report.advice, *more))
            raise report.error() from None
        finally:
            with work.lock:
                if printed := machine.take_printed():
                    work.hold(operation, printed)
                self._machines.give_back(machine)

    def _kernel(self, stub: int, device: int = 0) -> Kernel:
        if stub not in self._stubs:
            why = "that is no `__global__` function, or main() has not started yet."
            raise Failed(why, Code.cudaErrorInvalidDeviceFunction)
        return self._kernels.get(self._stubs[stub], device)
