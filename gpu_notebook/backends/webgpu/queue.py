"""One adapter's commands, gathered into few submissions, and wgpu's errors as ours."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, NoReturn

import wgpu

from gpu_notebook.backends.adapters import after_fork
from gpu_notebook.backends.stepping import deferring
from gpu_notebook.errors import DeviceError
from gpu_notebook.support.locks import new_lock

_MAX_PENDING = 128  # A submission costs as much as dozens of dispatches.
MAX_PENDING_GROUPS = 1 << 16  # But Metal stops one after a few hundred ms.
_MIN_COUNTED_GROUPS = 32  # Fewer are too quick to be stopped.
_MAX_AHEAD = 8  # Submissions. Nothing could stop those that the driver has.
_MAX_HELD_BYTES = 256 << 20
_MIN_HELD_BYTES = 4096  # What any buffer costs.
_COUNT = """
@group(0) @binding(0) var<storage, read_write> passes: u32;
@compute @workgroup_size(1) fn main() { passes += 1u; }
"""


class Dispatch(NamedTuple):
    pipeline: Any
    group: Any
    grid: tuple[int, int, int]
    groups: int  # A measure of how long it may take.


class Transfer(NamedTuple):
    """A method of a command encoder, with its arguments."""

    method: str
    arguments: tuple[Any, ...]


class Queue:
    """wgpu may report success for work that the driver stopped. So a compute pass ends by
    counting itself, and each read checks the count.
    """

    def __init__(self, name: str, adapter: Any) -> None:
        self.name = name
        self._lost: str | None = None
        self._pending: list[Dispatch | Transfer] = []
        self._submitted = self._held = self._pending_groups = self._passes = 0
        self._lock = new_lock()
        with self.translated():
            self.device = adapter.request_device_sync()  # With all of the adapter's limits.
            usage = wgpu.BufferUsage.STORAGE | wgpu.BufferUsage.COPY_SRC
            self._counter = self.device.create_buffer(size=4, usage=usage)
            self._count_pass = _counting(self.device, self._counter)
        after_fork(name, functools.partial(setattr, self, "_lost"))

    def add(self, command: Dispatch | Transfer) -> None:
        with self._lock:
            self._pending.append(command)
            is_full = len(self._pending) >= _MAX_PENDING
            if type(command) is Dispatch:
                self._pending_groups += command.groups
            if is_full or self._pending_groups >= MAX_PENDING_GROUPS or self._lost:
                self.flush()
        if self._submitted >= _MAX_AHEAD:
            self.wait()

    def transfer(self, method: str, *arguments: Any) -> None:
        self.add(Transfer(method, arguments))

    def hold(self, nbytes: int) -> None:
        """Before memory is taken. None is freed until the submission that uses it has ended."""
        if self._held > _MAX_HELD_BYTES:
            self.wait()
        self._held += max(nbytes, _MIN_HELD_BYTES)

    def flush(self) -> None:
        with self._lock:
            if self._pending or self._lost:
                self._submit()

    def wait(self) -> None:
        self.read(self._counter, 0, 4)

    def write(self, memory: Any, offset: int, data: Any) -> None:
        """After the commands so far."""
        self.hold(data.nbytes)
        with self._lock, self.translated():
            self.flush()
            self.device.queue.write_buffer(memory, offset, data)

    def read(self, memory: Any, offset: int, nbytes: int) -> memoryview:
        """After the commands so far, if all of them have really run."""
        if nbytes + 4 > self.device.limits["max-buffer-size"]:  # No room for the count.
            rest = self.read(memory, offset + 4, nbytes - 4)
            return memoryview(b"".join([self.read(memory, offset, 4), rest]))
        with self.translated():
            with self._lock:
                self.flush()  # Apart, since wgpu 29 waits for ever for one that Metal has stopped.
                usage = wgpu.BufferUsage.COPY_DST | wgpu.BufferUsage.MAP_READ
                staging = self.device.create_buffer(size=nbytes + 4, usage=usage)
                self._pending += (
                    Transfer("copy_buffer_to_buffer", (memory, offset, staging, 0, nbytes)),
                    Transfer("copy_buffer_to_buffer", (self._counter, 0, staging, nbytes, 4)),
                )
                self._submit()
                passes = self._passes
            staging.map_sync("READ_NOSYNC")  # Plain "READ" would submit once more.
            data: memoryview = staging.read_mapped()
            staging.destroy()
        if 0 < (passes - int.from_bytes(data[nbytes:], "little")) % 2**32 < 2**31:
            self._lose()
        self._submitted = self._held = 0
        return data[:nbytes]

    @contextmanager
    def translated(self) -> Iterator[None]:
        if self._lost:
            raise DeviceError(self._lost)
        try:
            with deferring(may_hang=True):  # wgpu has locks and objects that Python builds.
                yield
        except (wgpu.GPUError, RuntimeError) as error:
            cause = str(error).strip().splitlines()[-1].strip()
            if isinstance(error, wgpu.GPUOutOfMemoryError):
                raise MemoryError(f"{self.name} is out of memory") from None
            if "lost" not in cause.lower():
                raise DeviceError(f"{self.name} refused a command: {error}") from None
            self._lose()

    def _lose(self) -> NoReturn:
        self._lost = (
            f"{self.name} is lost, and so are its tensors. A kernel may have run for longer "
            "than the driver allows. Restart Python (in Jupyter, Kernel > Restart)."
        )
        raise DeviceError(self._lost) from None

    def _submit(self) -> None:
        """An interrupt here would drop commands whose results the user already has."""
        with self._lock, self.translated(), deferring():
            commands, self._pending, self._pending_groups = self._pending, [], 0
            encoded, passes = self._encoded(commands)
            # wgpu aborts the process at a submission to a lost device; `_encoded` raises first.
            self.device.queue.submit([encoded])
            self._submitted += 1
            self._passes += passes

    def _encoded(self, commands: list[Dispatch | Transfer]) -> tuple[Any, int]:
        """A command buffer, and the number of its passes that count themselves."""
        encoder, passes = self.device.create_command_encoder(), 0
        for kind, run in itertools.groupby(commands, type):
            alike: list[Any] = list(run)
            if kind is Transfer:
                for method, arguments in alike:
                    getattr(encoder, method)(*arguments)
                continue
            if sum(dispatch.groups for dispatch in alike) >= _MIN_COUNTED_GROUPS:
                alike.append(self._count_pass)
                passes += 1
            computing = encoder.begin_compute_pass()
            for pipeline, group, grid, _ in alike:
                computing.set_pipeline(pipeline)
                computing.set_bind_group(0, group)
                computing.dispatch_workgroups(*grid)
            computing.end()
        return encoder.finish(), passes


def _counting(device: Any, counter: Any) -> Dispatch:
    module = device.create_shader_module(code=_COUNT)
    pipeline = device.create_compute_pipeline(layout="auto", compute={"module": module})
    entries = [{"binding": 0, "resource": {"buffer": counter}}]
    group = device.create_bind_group(layout=pipeline.get_bind_group_layout(0), entries=entries)
    return Dispatch(pipeline, group, (1, 1, 1), 1)
