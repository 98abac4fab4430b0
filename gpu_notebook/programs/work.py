"""What every kind of call needs: to queue an operation, to wait, and to answer the program."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from enum import Enum
from typing import Protocol

from gpu_notebook.backends.faults import FaultReport
from gpu_notebook.errors import KernelError
from gpu_notebook.programs.failures import Failures
from gpu_notebook.programs.link import Answer, Failed, Link, Request
from gpu_notebook.programs.ordering import Operation, Ordering, Stream
from gpu_notebook.programs.scheduler import Awaited, Runner, Scheduler, Task
from gpu_notebook.support.clock import DeviceClock
from gpu_notebook.support.locks import new_lock
from gpu_notebook.toolchain.source import Source

_MAX_WARNINGS = 10
_MAX_PENDING = 2048  # Beyond so many operations a call waits for room, as it does on a GPU.
_QUEUEING = (
    "make_room",
    "copy",
    "stage",
    "fill",
    "record",
    "host_function",
    "launch_graph",
    "library",
)
_MAX_HELD = 1 << 16  # Characters that kernels have printed, beyond which they appear unasked.


class Silence(Enum):
    """What a call's handler returns if the answer comes later, or if none is due."""

    NO_ANSWER = 0


NO_ANSWER = Silence.NO_ANSWER
Outcome = Answer | Silence | None  # None is success with no values.
_SUCCESS = Answer()


class CaptureRules(Protocol):
    """See graphs/rules.py."""

    def serve(self, handle: Callable[[Request], Outcome], request: Request) -> Outcome: ...
    def takes(self, task: Task) -> bool: ...
    def is_captured(self, stream: Stream) -> bool: ...
    def check_wait(self, request: Request, operations: Sequence[Operation]) -> None: ...


class Work:
    """The caller holds `lock`, except for `run`."""

    capture_rules: CaptureRules  # They apply while `is_capturing`.

    def __init__(self, link: Link, source: Source, devices: int, clock: DeviceClock) -> None:
        self.lock, self.source = new_lock(), source
        self.clock, self.ordering, self.failures = clock, Ordering(devices), Failures()
        self.scheduler = Scheduler(self.clock)
        self._link = link
        self._held: list[tuple[int, str]] = []  # What each launch printed, by its number.
        self._held_length = 0
        self._waits = 0
        self._short_of_room: list[tuple[Request, Answer]] = []
        self.warned: set[str] = set()
        self.is_capturing = False  # Whether any stream is.

    def submit(self, task: Task) -> None:
        assert task.operation is not None
        if not (self.is_capturing and self.capture_rules.takes(task)):
            self.scheduler.add(task, self.ordering.issue(task.operation))

    def wait(
        self,
        request: Request,
        operations: Sequence[Operation],
        then: Callable[[], Outcome] | None = None,
        through_faults: bool = False,
    ) -> Outcome:
        """Answer once they have ended, with the outcome of `then`."""
        if self.is_capturing:
            self.capture_rules.check_wait(request, operations)
        if not self.scheduler.pending:
            return self._after_wait(request, operations, then, through_faults)

        def resume() -> None:
            self._end_wait(request)
            self.respond(request, self._after_wait, request, operations, then, through_faults)

        self._begin_wait(request, operations)
        self.scheduler.add(Task(None, resume), operations)
        return NO_ANSWER

    def _after_wait(
        self,
        request: Request,
        operations: Sequence[Operation],
        then: Callable[[], Outcome] | None,
        through_faults: bool,
    ) -> Outcome:
        self.ordering.learn(operations, request.text, request.line)  # Even if the call fails.
        if self.failures.error and not through_faults:
            return self.refuse(request)
        outcome = then() if then else None
        self.flush()
        return outcome

    def wait_for_turn(
        self, request: Request, operation: Operation, answer: Answer, is_promised: bool
    ) -> Silence:
        """Issue an operation that the program does itself, and answer when it may.

        It counts as ended from then on, since no call that is made meanwhile can rely on either.
        `is_promised` is whether on a GPU too the call returns only after its end.
        """

        def go_on() -> Outcome:
            if self.failures.error:
                return self.refuse(request)
            if is_promised:
                self.ordering.learn([operation], operation.call, operation.line)
            self.flush()
            return answer

        def start() -> None:
            self._end_wait(request)
            self.respond(request, go_on)
            self.end(task)

        self.submit(task := Task(operation, start, Runner.PROGRAM))
        self._begin_wait(request, [operation])
        return NO_ANSWER

    def _begin_wait(self, request: Request, operations: Sequence[Operation]) -> None:
        self._waits += 1
        self.scheduler.awaited[request.thread] = Awaited(operations)

    def _end_wait(self, request: Request) -> None:
        self._waits -= 1
        del self.scheduler.awaited[request.thread]

    def respond(self, request: Request, handle: Callable[..., Outcome], *arguments: object) -> None:
        """`handle` raises Failed if the call fails, and KernelError if the program must stop."""
        try:
            outcome = handle(*arguments)
        except Failed as failure:
            outcome = Answer(code=failure.code)
            title = f"{failure.call or request.text} failed with {failure.code.name}"
            self.warn(title, [request.line, failure.line], str(failure))
        except KernelError as error:
            return self.stop(error)
        if outcome is NO_ANSWER:
            return
        if len(self.scheduler.pending) > _MAX_PENDING and request.method in _QUEUEING:
            self._short_of_room.append((request, outcome or _SUCCESS))
        else:
            self.answer(request, outcome or _SUCCESS)

    def answer(self, request: Request, answer: Answer) -> None:
        self._link.answer(request.thread, answer, self.clock.time_paused())

    def refuse(self, request: Request) -> Answer | Silence:
        """The outcome of a call that has met a kernel's fault."""
        if code := self.failures.refuse(request):
            self.flush()
            return Answer(code=code)
        self._link.hang_up()
        return NO_ANSWER

    def stop(self, error: KernelError | None = None) -> None:
        """The program ends at its next call, or in the one that it is in."""
        if error:
            self.failures.add(error)
        self.failures.make_fatal()
        self._link.hang_up()

    def run(self, task: Task) -> KernelError | None:
        """After a fault, the device does nothing more."""
        assert task.action is not None
        try:
            if not (self.failures.error or self.failures.is_closed):
                task.action()
        except KernelError as error:
            return error
        return None

    def end(self, task: Task, fault: KernelError | None = None) -> None:
        if fault:
            self.failures.add(fault)
        if self._held and (self._waits or self._short_of_room) and not self.failures.error:
            self.flush_if_full()
        self.scheduler.end(task)
        while self._short_of_room and len(self.scheduler.pending) <= _MAX_PENDING:
            self.answer(*self._short_of_room.pop())

    def hold(self, operation: Operation, printed: str) -> None:
        self._held.append((operation.number, printed))
        self._held_length += len(printed)

    @property
    def holds_output(self) -> bool:
        return bool(self._held)

    def take_printed(self) -> str:
        """What kernels have printed and the program has not been sent, in the order of issue."""
        held, self._held, self._held_length = self._held, [], 0
        return "".join(text for _, text in sorted(held, key=lambda each: each[0]))

    def flush(self) -> None:
        """As on a GPU, what kernels print appears when the host waits, as it must be doing."""
        if self._held and self._link.is_open:
            self._link.print(self.take_printed())

    def flush_if_full(self) -> None:
        if self._held_length > _MAX_HELD:
            self.flush()

    def report(
        self, title: str, lines: Sequence[int | None], what: str, *advice: str
    ) -> FaultReport:
        """Of host code."""
        return FaultReport("crash", title, "", lines, "", what, advice, self.source)

    def warn(self, title: str, lines: Sequence[int | None], what: str, *advice: str) -> None:
        if len(self.warned) < _MAX_WARNINGS:
            self.report(title, lines, what, *advice).warn(self.warned)
