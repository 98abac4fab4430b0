"""The calls of `api/streams.h` that make streams and events, and wait for them or ask of them."""

from __future__ import annotations

import collections
import itertools
import re
import struct
from collections.abc import Sequence

from gpu_notebook.programs.handles import Event, Handles, Record
from gpu_notebook.programs.link import Answer, Code, Failed, Request
from gpu_notebook.programs.ordering import Kind, Operation, Stream
from gpu_notebook.programs.scheduler import Awaited, Task
from gpu_notebook.programs.shared_events import SharedEvents
from gpu_notebook.programs.work import Outcome, Work
from gpu_notebook.support.clock import SECOND

_NON_BLOCKING = 1  # The only flag of a stream.
_DISABLE_TIMING, _INTERPROCESS, _EVENT_FLAGS = 2, 4, 7
_LONG_AGO = SECOND // 10  # An event that ended so long before a call would have on a GPU too.
_CREATED = re.compile(r"cudaStreamCreate\w*\s*\(\s*&\s*(\w+)\s*[,)]")
_NOT_READY = Answer(code=Code.cudaErrorNotReady)


class StreamRequests:
    def __init__(self, work: Work, handles: Handles, shared: SharedEvents) -> None:
        self._work, self._handles, self._shared = work, handles, shared
        self._priorities: dict[Stream, int] = {}
        self._attributes: dict[tuple[Stream, int], bytes] = {}
        self._ids: dict[Stream, int] = collections.defaultdict(itertools.count(1).__next__)
        self._named: dict[str, tuple[Stream, str]] = {}  # With the name that its place gives it.
        # By the line of each cudaEventElapsedTime that came too early: for what, and if it failed.
        self._too_early: dict[int | None, tuple[Record, bool]] = {}

    def on_create_stream(self, request: Request) -> Answer:
        flags, priority = request.values[:2]
        if flags & ~_NON_BLOCKING:
            raise Failed("the flags must be cudaStreamDefault or cudaStreamNonBlocking.")
        names = _CREATED.findall(self._work.source.line(request.line))
        by_order = f"the {_ordinal(len(self._handles.streams) + 1)} stream"  # It is no index.
        name = f"stream `{names[0]}`" if len(names) == 1 else by_order
        stream = Stream(name, not flags, request.line, self._handles.device(request))
        self._tell_apart(stream, by_order)
        if priority:
            self._priorities[stream] = priority
        return Answer((self._handles.streams.add(stream),))

    def on_destroy_stream(self, request: Request) -> None:
        stream = self._handles.stream(request)
        self._handles.destroy_stream(request)
        self._named.pop(stream.name, None)

    def on_find_stream(self, request: Request) -> Answer:
        """Its flags, its priority, its device and its id."""
        stream = self._handles.stream(request)
        urgency, number = self._priorities.get(stream, 0), self._ids[stream]
        return Answer((not stream.is_blocking, urgency, stream.device, number))

    def on_tune_stream(self, request: Request) -> None:
        """An attribute and its value, which is kept and changes nothing."""
        value = struct.pack("<4Q", *request.values[1:5])
        self._attributes[self._handles.stream(request), request.values[0]] = value

    def on_stream_tuning(self, request: Request) -> Answer:
        key = self._handles.stream(request), request.values[0]
        return Answer(data=self._attributes.get(key, b""))

    def on_set_priority(self, request: Request) -> None:
        self._priorities[self._handles.stream(request)] = request.values[0]

    def on_create_event(self, request: Request) -> Answer:
        flags = request.values[0]
        if flags & ~_EVENT_FLAGS:
            raise Failed(f"{flags:#x} is no combination of an event's flags.")
        if flags & _INTERPROCESS and not flags & _DISABLE_TIMING:
            raise Failed("cudaEventInterprocess needs cudaEventDisableTiming.")
        event = Event(not flags & _DISABLE_TIMING, self._handles.device(request))
        if flags & _INTERPROCESS:
            self._shared.create(event)
        return Answer((self._handles.events.add(event),))

    def on_destroy_event(self, request: Request) -> None:
        self._handles.events.destroy(request.values[0], request)

    def on_record(self, request: Request) -> None:
        event, mark = self._handles.events.get(request.values[0]), self._mark(request)
        if event.device != mark.stream.device:
            why = (
                f"the event was created on device {event.device}, and {mark.stream.name} belongs "
                f"to device {mark.stream.device}. Each device needs events of its own."
            )
            raise Failed(why, Code.cudaErrorInvalidResourceHandle)
        self._work.submit(self.recording(event, mark))

    def recording(self, event: Event, mark: Operation) -> Task:
        event.record = record = Record(mark)
        event.capture, shared = 0, self._shared.of(event)
        number = shared.begin() if shared else 0

        def stamp() -> None:
            record.time = self._work.clock.now()
            if shared:
                shared.end(number)

        return Task(mark, stamp)

    def on_follow_event(self, request: Request) -> None:
        """It is the event's latest record that counts, so with none there is no wait."""
        mark = self._mark(request)
        mark.event = next(iter(self._recorded(request)), None)
        self._work.submit(Task(mark, None))

    def on_synchronize(self, request: Request) -> Outcome:
        return self._work.wait(request, self._work.ordering.everything())

    def on_wait_for_device(self, request: Request) -> Outcome:
        """For a program that uses several."""
        ahead = self._work.ordering.on_device(self._handles.device(request))
        return self._work.wait(request, ahead)

    def on_wait_for_stream(self, request: Request) -> Outcome:
        return self._work.wait(request, self._queued(request))

    def on_wait_for_event(self, request: Request) -> Outcome:
        return self._work.wait(request, self._recorded(request))

    def on_query_stream(self, request: Request) -> Outcome:
        return self._query(request, self._queued(request))

    def on_query_event(self, request: Request) -> Outcome:
        shared = self._shared.of(self._handles.events.get(request.values[0]))
        if shared and shared.is_foreign:
            return _NOT_READY if shared.is_pending else None
        return self._query(request, self._recorded(request))

    def on_elapsed(self, request: Request) -> Outcome:
        """A call with no wait before it fails however quick the device is, unless it is retried."""
        start, end = self._timed(request, 0, "start event"), self._timed(request, 1, "end event")
        work, line, both = self._work, request.line, [start.operation, end.operation]
        if start.operation.stream.device != end.operation.stream.device:
            why = "the two events belong to different devices, whose clocks are not comparable."
            raise Failed(why, Code.cudaErrorInvalidResourceHandle)
        times = Answer((start.time, end.time))
        has_ended = all(operation.has_ended for operation in both)
        if has_ended and work.ordering.is_known(end.operation):
            return times
        if work.failures.error:
            return work.refuse(request)
        late = end if not work.ordering.is_known(end.operation) else start
        if self._too_early.get(line) == (late, True) and not request.drops_result:
            if not has_ended:
                return _NOT_READY
            del self._too_early[line]
            return work.wait(request, both, lambda: times)
        self._warn_of(line)
        is_ready = has_ended and work.clock.now() - late.time > _LONG_AGO
        self._too_early[line] = late, not is_ready
        return times if is_ready else _NOT_READY

    def warn_of_early_calls(self) -> None:
        """At the end, when it is clear that they were not a way of polling."""
        for line in list(self._too_early):
            self._warn_of(line)

    def _warn_of(self, line: int | None) -> None:
        if line not in self._too_early:
            return
        record, has_failed = self._too_early.pop(line)
        recorded = record.operation.line
        place = f" that was recorded on line {recorded}" if recorded else ""
        self._work.warn(
            f"cudaEventElapsedTime {'failed' if has_failed else 'may fail'} with cudaErrorNotReady",
            [line, recorded],
            f"nothing has waited for the event{place}, and this call does not.",
            "Call cudaEventSynchronize on that event first.",
        )

    def _tell_apart(self, stream: Stream, by_order: str) -> None:
        """A loop or a constructor makes many streams through one variable."""
        namesake, its_order = self._named.setdefault(stream.name, (stream, by_order))
        if namesake is not stream:
            namesake.name, stream.name = its_order, by_order

    def _mark(self, request: Request) -> Operation:
        return Operation(Kind.MARK, self._handles.stream(request), request.text, request.line)

    def _queued(self, request: Request) -> list[Operation]:
        return self._work.ordering.ahead_of(self._handles.stream(request))

    def _recorded(self, request: Request) -> list[Operation]:
        event = self._handles.events.get(request.values[0])
        if (shared := self._shared.of(event)) and shared.is_foreign:
            return [shared.stand_in(request)] if shared.is_pending else []
        return [event.record.operation] if event.record else []

    def _query(self, request: Request, operations: Sequence[Operation]) -> Outcome:
        """An answer that the program drops teaches it nothing."""
        if not all(operation.has_ended for operation in operations):
            self._work.ordering.learn([], request.text, request.line)
            self._work.scheduler.awaited[request.thread] = Awaited(operations)
            return _NOT_READY
        return self._work.wait(request, [] if request.drops_result else operations)

    def _timed(self, request: Request, position: int, role: str) -> Record:
        event = self._handles.events.get(request.values[position], role)
        if event.record is None or not event.is_timed:
            why = "has not been recorded" if event.is_timed else "was made without timing"
            if event.capture:
                why = "was recorded in a capture: record it around cudaGraphLaunch instead"
            raise Failed(f"the {role} {why}.", Code.cudaErrorInvalidResourceHandle)
        return event.record


def _ordinal(number: int) -> str:
    suffixes = {} if number % 100 in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}
    return f"{number}{suffixes.get(number % 10, 'th')}"
