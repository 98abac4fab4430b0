"""A launch of a user's kernel inside a tape."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from gpu_notebook.backends.interface import (
    Argument,
    Buffer,
    LaunchShape,
    PointerField,
    Struct,
    UserLaunch,
)
from gpu_notebook.errors import TapeError
from gpu_notebook.kernels import effects
from gpu_notebook.kernels.arguments import Call, Memory, Record
from gpu_notebook.tape.recording import Launch, Recording
from gpu_notebook.tensors import dispatch
from gpu_notebook.tensors.arrays import TensorArray, copy_of
from gpu_notebook.tensors.state import state
from gpu_notebook.tensors.storage import Storage
from gpu_notebook.tensors.tensor import Tensor

if TYPE_CHECKING:
    from gpu_notebook.kernels.launch import Compiled


class Pointer(NamedTuple):
    offset: int
    name: str
    storage: Storage
    itemsize: int


class Packed(NamedTuple):
    """A struct passed by value."""

    data: bytes
    pointers: Sequence[Pointer]


Recorded = Storage | Packed | bool | int | float | None


class RecordedLaunch(Launch):
    def __init__(
        self,
        compiled: Compiled,
        shape: LaunchShape,
        arguments: Sequence[Recorded],
        written: Sequence[Storage],
    ) -> None:
        self.compiled, self.shape, self.arguments, self.written = (
            compiled,
            shape,
            arguments,
            written,
        )
        self.name, self.phase, self.scope = compiled.signature.name, state.phase, state.scope
        found = [a for a in arguments if isinstance(a, Storage)]
        found += [p.storage for a in arguments if isinstance(a, Packed) for p in a.pointers]
        self.storages = list(dict.fromkeys(found))

    def bind(self) -> UserLaunch:
        return UserLaunch(self.compiled.function, self.shape, [_bound(a) for a in self.arguments])

    def check(self) -> None:
        self.compiled.check_current()

    def source(self) -> str:
        return self.compiled.variables.unit.shown

    def variables(self) -> list[Buffer]:
        return self.compiled.variables.writable()


def record(recording: Recording, compiled: Compiled, shape: LaunchShape, call: Call) -> None:
    """A launch takes whole storages. So it gets a copy of a view, which is then written back."""
    storages = {memory: _storage(compiled, memory) for memory in call.memories.values()}

    def recorded(checked: Any) -> Recorded:
        if isinstance(checked, Record):
            pointers = [
                Pointer(f.offset, f.name, storages[f.memory], f.itemsize) for f in checked.fields
            ]
            return Packed(checked.data, pointers)
        return storages[checked] if isinstance(checked, Memory) else checked

    written = {memory: storage for memory, storage in storages.items() if memory.is_written}
    effects.before_launch(compiled.signature.name, call)
    arguments = [recorded(checked) for checked in call.checked]
    launch = RecordedLaunch(compiled, shape, arguments, list(written.values()))
    recording.launch(launch, compiled.device)
    for memory, storage in written.items():
        if isinstance(memory.array, TensorArray) and memory.array.elements.base is not storage:
            dispatch.overwrite(memory.array.elements, storage)
    recording.note_views(*(x._storage for x in call.arrays if isinstance(x, Tensor)))


def _storage(compiled: Compiled, memory: Memory) -> Storage:
    """Any array but a tensor is copied as it is now."""
    if isinstance(memory.array, TensorArray):
        elements = memory.array.elements
        return elements.base if elements.is_whole else dispatch.copy(elements)
    if memory.is_written:
        raise TapeError(
            f"{compiled.signature.name}: in a tape, `{memory.name}` must be a tensor, because the "
            "kernel may write it at each step. Pass `gn.tensor(array)`, or declare it `const`."
        )
    return copy_of(memory.array, compiled.device)


def _bound(argument: Recorded) -> Argument:
    if isinstance(argument, Packed):
        pointers = (
            PointerField(at, name, s.memory(), size) for at, name, s, size in argument.pointers
        )
        return Struct(argument.data, tuple(pointers))
    return argument.memory() if isinstance(argument, Storage) else argument
