"""The cpu device's driver: it hands on each of a program's CUDA calls, and ends the run."""

from __future__ import annotations

import functools
from collections.abc import Callable

from gpu_notebook.backends.interface import NULL_PAGE
from gpu_notebook.emulator.options import device_options
from gpu_notebook.programs.advice import AdviceRequests
from gpu_notebook.programs.allocations import AllocationRequests
from gpu_notebook.programs.built import Built
from gpu_notebook.programs.callbacks import CallbackRequests
from gpu_notebook.programs.copies import CopyRequests
from gpu_notebook.programs.crew import Crew
from gpu_notebook.programs.devices import MachineRequests
from gpu_notebook.programs.graphs.requests import graph_handlers
from gpu_notebook.programs.handles import Handles
from gpu_notebook.programs.hazards.detector import Hazards
from gpu_notebook.programs.kernels import Kernels
from gpu_notebook.programs.launching import LaunchRequests
from gpu_notebook.programs.libraries import LibraryCalls
from gpu_notebook.programs.link import Answer, Code, Failed, Link, Request
from gpu_notebook.programs.loans import Loans
from gpu_notebook.programs.machines import Machines
from gpu_notebook.programs.math_libraries.requests import LibraryRequests
from gpu_notebook.programs.memory import Allocation, Memory
from gpu_notebook.programs.ordering import Operation
from gpu_notebook.programs.pointers import Pointers
from gpu_notebook.programs.pools import PoolRequests
from gpu_notebook.programs.properties import attributes_of
from gpu_notebook.programs.registration import RegistrationRequests
from gpu_notebook.programs.repeats import RepeatRequests
from gpu_notebook.programs.scheduler import Task
from gpu_notebook.programs.shared_events import SharedEvents
from gpu_notebook.programs.sharing import SharingRequests
from gpu_notebook.programs.streams import StreamRequests
from gpu_notebook.programs.textures.arrays import ArrayRequests
from gpu_notebook.programs.textures.objects import TextureRequests
from gpu_notebook.programs.work import NO_ANSWER, Outcome, Work
from gpu_notebook.support import emulated
from gpu_notebook.support.clock import SECOND, DeviceClock
from gpu_notebook.toolchain.clang import Target

# For each operation that a program leaves behind: a GPU drops it, but its faults are still wanted.
_EXIT_PATIENCE = 3 * SECOND
# These work after a fault too, or are no call of the program's.
_ALWAYS_SERVED = {"reset", "properties", "launch", "next_function", "finish", "crash"}
_ALWAYS_SERVED |= {"outstanding", "touches", "repeat", "may_signal", "count_devices", "set_device"}
_CALLS = (b"cu", b"the launch")  # How the text of a call of CUDA's, or of a library's, starts.
_ASK_TO_WAIT = "call cudaDeviceSynchronize() before the end."


class Driver:
    """The method `on_NAME` of one of `_handlers` serves the requests that have that name.

    It has the lock, and must not wait. It returns an `Outcome`, or raises as `Work.respond` says.
    """

    def __init__(
        self, link: Link, built: Built, target: Target, clock: DeviceClock | None = None
    ) -> None:
        self._link, source = link, built.source
        numbers = emulated.visible()
        self._work = work = Work(link, source, len(numbers), clock or DeviceClock())
        self._handles = handles = Handles(work.ordering, source.options)
        self._memory = memory = Memory(link.share, len(numbers))
        self._pointers = pointers = Pointers(memory)
        self._machines = machines = Machines(memory, work)
        self.loans = Loans(work, memory, pointers, machines)
        kernels = Kernels(built, machines.first, target)
        self._variables_on = kernels.variables_on
        self._hazards = hazards = Hazards(source, memory, work.ordering, machines)
        launches = LaunchRequests(work, handles, memory, pointers, machines, kernels, hazards)
        pools = PoolRequests(work.ordering, memory)
        self._allocations = AllocationRequests(
            work, handles, memory, pointers, machines.first, kernels, launches.device, pools
        )
        shared_events = SharedEvents(work, memory)
        self._streams = StreamRequests(work, handles, shared_events)
        self._callbacks = CallbackRequests(work, handles)
        self._copies = CopyRequests(
            work, handles, memory, pointers, machines.first.unwritten, self._callbacks
        )
        self._library = LibraryCalls(work, handles, memory, pointers, machines.first.unwritten)
        limits = attributes_of(device_options(source.options).gpu)
        arrays = ArrayRequests(self._library, self._allocations, limits)
        self._handlers: list[object] = [
            *(arrays, TextureRequests(self._library, arrays, limits)),
            *(self, launches, launches.device, self._allocations),
            MachineRequests(source, numbers, handles, memory),
            *(pools, AdviceRequests(work, handles, pointers)),
            *(self._streams, self._copies, self._callbacks, hazards),
            RegistrationRequests(work, memory, pointers),
            SharingRequests(
                work, handles, memory, pointers, pools, shared_events, machines.first.unwritten
            ),
            LibraryRequests(self._library),
            *graph_handlers(
                work, handles, memory, self._streams, self._allocations, pools, launches.stub_of
            ),
            RepeatRequests(work, link, machines, launches),
        ]
        self._methods: dict[str, Callable[[Request], Outcome]] = {
            name.removeprefix("on_"): getattr(handler, name)
            for handler in self._handlers
            for name in dir(handler)
            if name.startswith("on_")
        }
        self._is_ending = False
        self._left_behind: list[Operation] = []
        self._awaited: object = None  # The oldest of that work, and how far it has come.
        self._awaited_since = 0
        self._finish: Request | None = None
        self._has_gone = False

    def close(self) -> None:
        self._machines.close()

    def serve(self, is_running: Callable[[], bool], meanwhile: Callable[[], None]) -> None:
        """Until the program ends. Raises KernelError if it has been told to stop, or must be."""
        failures = self._work.failures
        receive = functools.partial(self._link.receive, is_running)
        crew = Crew(self._work, receive, self._serve, self._review)
        try:
            try:
                crew.run(meanwhile)
            finally:
                failures.is_closed = True
                crew.dismiss(self._unblock)
        except KeyboardInterrupt:
            failures.warn_of_all()
            self._warn_of_races()
            raise
        self._streams.warn_of_early_calls()
        if failures.is_fatal:
            self._warn_of_races()
            failures.conclude(1)
        self._finish_checks()

    def _finish_checks(self) -> None:
        self._machines.reopen()
        self._hazards.finish()

    def _warn_of_races(self) -> None:
        """For a program that is stopped: one may be the cause of its fault or its endless loop."""
        if not self._work.source.check:
            self._finish_checks()
            self._hazards.report()

    def conclude(self, status: int) -> None:
        """Report the faults that the program has outlived, once all its output is shown."""
        self._hazards.report()
        self._work.failures.conclude(status)

    def leaks(self) -> list[Allocation]:
        """What the program has allocated and not freed."""
        return [each for each in self._memory.live() if each.call]

    def take_printed(self) -> str:
        return self._work.take_printed()

    def _unblock(self) -> None:
        self._link.cut()
        self._machines.retire()

    def _serve(self, requests: list[Request] | None) -> None:
        work, failures = self._work, self._work.failures
        if requests is None:
            self._has_gone = True
            self._begin_to_end()
            return
        for request in requests:
            if failures.is_fatal:
                return
            handle = self._methods[request.method]
            if work.is_capturing:
                handle = functools.partial(work.capture_rules.serve, handle)
            if request.method == "launch" or request.method not in _ALWAYS_SERVED:
                failures.attention = request.attention
            if request.method not in _ALWAYS_SERVED:
                if request.thread == self._callbacks.thread and request.data.startswith(_CALLS):
                    handle = self._callbacks.forbid
                elif failures.is_sticky:
                    handle = work.refuse
            work.respond(request, handle, request)

    def _review(self) -> bool:
        """Whether the run is over."""
        work = self._work
        if work.failures.error:
            self._machines.end_launches()
            if work.failures.is_overdue():
                work.failures.make_fatal()
                return True
        if not self._is_ending:
            return False
        is_done = all(operation.has_ended for operation in self._left_behind)
        if not (is_done or work.failures.error or work.failures.is_closed):
            oldest = next(iter(work.scheduler.pending.values()))
            if (step := (oldest, oldest.batch and oldest.batch.position)) != self._awaited:
                self._awaited, self._awaited_since = step, work.clock.now()
            if work.clock.now() - self._awaited_since < _EXIT_PATIENCE:
                return False
            self._give_up(oldest)
        elif self._finish and work.holds_output and not work.failures.error:
            what = f"A GPU may lose what it printed: {_ASK_TO_WAIT}"
            work.warn("the program ended without waiting for a kernel", [], what)
        if self._finish:
            work.flush()
            work.answer(self._finish, Answer())
            self._finish = None
        return self._has_gone

    def _begin_to_end(self) -> None:
        if not self._is_ending:
            self._is_ending = True
            self._left_behind = self._work.ordering.everything()  # Other threads may add more.
        self._callbacks.call_no_more()

    def _give_up(self, task: Task) -> None:
        work = self._work
        work.failures.is_closed = True
        self._machines.end_launches()
        assert task.operation is not None
        call, line = task.operation.call, task.operation.line
        if task.batch:
            launch, line = task.batch.launches[task.batch.position]
            call = launch.plan.kernel.name
        what = f"The work that was left has been stopped, as on a GPU. To finish it, {_ASK_TO_WAIT}"
        work.warn(f"the program ended while {call} was running", [line], what)

    def on_finish(self, request: Request) -> Outcome:
        self._finish = request
        self._begin_to_end()
        return NO_ANSWER

    def on_returned(self, _: Request) -> None:
        """A host function that Python has called has, and the device is idle. See hosting/."""
        self._hazards.finish()
        self._hazards.report()
        self._work.warned.clear()

    def on_last_error(self, _: Request) -> None:
        """It is asked only after a fault, when calls are refused, or if a reset has just come."""

    def on_fail(self, request: Request) -> None:
        """A header has found why a call must."""
        call, why = request.text.split("\n", 1)
        failure = Failed(why, Code(request.values[0]))
        failure.call = call
        raise failure

    def on_reset(self, request: Request) -> Outcome:
        work, device = self._work, self._handles.device(request)

        def reset() -> Outcome:
            work.failures.reset()
            if work.failures.is_fatal:
                work.stop()
                return NO_ANSWER
            self._allocations.free_all(device)
            self._variables_on(device).reset()
            self._handles.streams.destroy_all(request, lambda stream: stream.device == device)
            self._handles.events.destroy_all(request, lambda event: event.device == device)
            return None

        return work.wait(request, work.ordering.everything(), reset, through_faults=True)

    def on_crash(self, request: Request) -> Outcome:
        (address, is_division), lines = request.values[:2], [request.line]
        if used := self._pointers.device_memory_at(address):
            title, advice = "host code touched device memory", self._pointers.cure_for_host
            raise self._work.report(title, lines, f"It used {used}.", advice).error()
        if is_division:
            what = "It divided an integer by zero."
        elif address < NULL_PAGE:
            what = "It used a null pointer."
        else:
            what = f"The fault was at address {address:#x}."
        self._work.warn("host code crashed", lines, what)
        return NO_ANSWER
