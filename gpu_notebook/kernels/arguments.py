"""Every rule about arguments, and the copies that some arrays need around a launch."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from gpu_notebook.backends.arrays import Array
from gpu_notebook.backends.interface import Argument, Buffer, Device, PointerField, Struct
from gpu_notebook.backends.signature import Kind, Parameter, Signature, ValueType
from gpu_notebook.backends.structured import is_raw, scalars
from gpu_notebook.kernels.layouts import dtype_of, mismatch, order_mismatch, type_name
from gpu_notebook.kernels.local_memory import local_bytes
from gpu_notebook.kernels.scalars import BadArgument, described, to_bytes, to_number
from gpu_notebook.tensors.arrays import source_of
from gpu_notebook.tensors.tensor import Tensor

_VOID = ValueType(0, 1, None, Kind.VOID)


@dataclass(eq=False)
class Memory:
    """One array, however many parameters it was passed for."""

    array: Array
    name: str
    is_written: bool = False
    alignment: int = 1
    buffer: Buffer | None = None
    is_copy: bool = False


class Field(NamedTuple):
    offset: int
    name: str
    memory: Memory
    itemsize: int


class Record(NamedTuple):
    data: bytes
    fields: tuple[Field, ...] = ()


class Call:
    """The arguments of one launch. Creating it checks them all, and copies nothing yet."""

    def __init__(self, device: Device, signature: Signature, values: Sequence[Any]) -> None:
        self._device = device
        self._kernel = signature.name
        self.memories: dict[object, Memory] = {}
        self.arrays: list[Any] = []  # As they were passed,
        self.targets: list[tuple[str, Any, Memory]] = []  # and those that it may write.
        self._must_wait = False
        if len(values) != len(signature.parameters):
            raise TypeError(_count_message(signature, len(values)))
        self.checked = []
        for parameter, value in zip(signature.parameters, values, strict=True):
            with self._blaming(parameter.name, _shown_type(parameter)):
                self.checked.append(self._check(parameter, value))
        self._check_overlaps()

    def stage(self) -> list[Argument]:
        """The arguments for the device, with copies of the arrays that it cannot use in place."""
        for memory in self.memories.values():
            buffer = memory.array.in_place(self._device)
            if buffer is None or buffer.address % memory.alignment:
                buffer = self._device.allocate(memory.array.nbytes)
                memory.array.copy_to(self._device, buffer)
                memory.is_copy = True
            memory.buffer = buffer
        return [_staged(checked) for checked in self.checked]

    def stage_copies(self, device: Device) -> list[Argument]:
        """The arguments for another device. Nothing that a kernel writes there comes back."""
        for memory in self.memories.values():
            memory.buffer = device.allocate(memory.array.nbytes)
            device.upload(memory.buffer, memory.array.to_host())
        return [_staged(checked) for checked in self.checked]

    def written(self) -> list[Buffer]:
        """The staged buffers that the kernel may write."""
        return [m.buffer for m in self.memories.values() if m.is_written and m.buffer]

    def finish(self) -> None:
        """After the launch. A kernel's failure is raised before any array is overwritten."""
        if self._must_wait:
            self._device.synchronize()
        for memory in self.memories.values():
            if memory.is_written and memory.is_copy and memory.buffer:
                memory.array.copy_from(self._device, memory.buffer)

    @contextmanager
    def _blaming(self, name: str, declared: str) -> Iterator[None]:
        try:
            yield
        except BadArgument as refusal:
            message = f"{self._kernel}: `{name}` is {declared}, but {refusal}"
            raise refusal.kind(message) from None

    def _check(self, parameter: Parameter, value: Any) -> Argument | Memory | Record:
        wanted = parameter.type
        if parameter.is_pointer:
            return self._pointer(parameter.name, wanted, value)
        if wanted.dtype is not None:
            return to_number(value, wanted.dtype)
        if wanted.kind is Kind.LOCAL:
            return local_bytes(value, wanted.size or 1)
        if wanted.kind is Kind.BFLOAT16:
            return Record(to_bytes(value, wanted))
        if wanted.is_padded and getattr(value, "shape", None) == (3,):
            value = value.tolist()
        if wanted.lane and isinstance(value, tuple | list):
            if len(value) != (count := len(wanted.members) - wanted.is_padded):
                raise BadArgument(f"got {len(value)} numbers, not {count}.")
            if names := getattr(value, "_fields", None):  # A named tuple.
                fields = np.dtype([(name, dtype_of(wanted.lane)) for name in names])
                if problem := order_mismatch(wanted, fields):
                    raise BadArgument(
                        f"got a {type(value).__name__}. {problem.partition(': ')[0]}."
                    )
            value = [*value, 0] if wanted.is_padded else value
            return Record(b"".join(to_bytes(number, wanted.lane) for number in value))
        return self._struct(parameter.name, wanted, value)

    def _pointer(self, name: str, wanted: ValueType, value: Any) -> Memory | None:
        if value is None:
            return None
        array = self._array(value)
        _check_elements(wanted, array, value)
        memory = self.memories.setdefault(array.identity(), Memory(array, name))
        memory.alignment = max(memory.alignment, wanted.alignment)
        self.arrays.append(value)
        if not wanted.is_const:
            _check_writable(array)
            self.targets.append((name, value, memory))
            memory.array, memory.name, memory.is_written = array, name, True
        self._must_wait |= array.needs_wait()
        return memory

    def _array(self, value: Any) -> Array:
        if isinstance(value, Tensor) and value._storage.device is not self._device:
            here = self._device.name
            raise BadArgument(
                f"got a tensor on {value.device}, and the kernel is on {here}. "
                f"Move it with `.to({here!r})`."
            )
        try:
            array = source_of(value)
        except TypeError as error:
            raise BadArgument(str(error)) from None
        if array is None:
            raise BadArgument(f"got {described(value)}. Pass a NumPy array, a tensor or None.")
        return array

    def _struct(self, name: str, wanted: ValueType, value: Any) -> Record:
        if not isinstance(value, np.ndarray | np.generic):
            raise BadArgument(f"got {described(value)}. Pass a NumPy structured scalar.")
        record = np.asarray(value)
        if problem := mismatch(wanted, record.dtype):
            raise BadArgument(f"got {described(value)}. {problem}")
        if record.nbytes != wanted.size:
            count = wanted.size // record.itemsize
            raise BadArgument(f"got {record.size} elements of {record.dtype}, not {count}.")
        data = bytearray(record.tobytes())
        fields = []
        for offset, path, held in _objects(record):
            data[offset : offset + 8] = bytes(8)
            target = _target_at(wanted, offset)
            with self._blaming(name + path, f"{'const ' * target.is_const}{type_name(target)}*"):
                if memory := self._pointer(name + path, target, held):
                    itemsize = target.size or memory.array.dtype.itemsize
                    fields.append(Field(offset, name + path, memory, itemsize))
        return Record(bytes(data), tuple(fields))

    def _check_overlaps(self) -> None:
        for first, second in itertools.combinations(self.memories.values(), 2):
            if (first.is_written or second.is_written) and first.array.overlaps(second.array):
                written = first if first.is_written else second
                raise ValueError(
                    f"{self._kernel}: `{first.name}` and `{second.name}` overlap in memory, and "
                    f"the kernel may write `{written.name}`. Pass a copy of one of them."
                )


def _staged(checked: Argument | Memory | Record) -> Argument:
    if isinstance(checked, Memory):
        return checked.buffer
    if isinstance(checked, Record):
        pointers = [
            PointerField(offset, name, memory.buffer, itemsize)
            for offset, name, memory, itemsize in checked.fields
            if memory.buffer
        ]
        return Struct(checked.data, tuple(pointers))
    return checked


def _check_elements(wanted: ValueType, array: Array, value: object) -> None:
    if array.dtype.hasobject:
        raise BadArgument(f"got {described(value)}, which holds Python objects.")
    if problem := mismatch(wanted, array.dtype):
        raise BadArgument(f"got {described(value)}. {problem}")
    if wanted.is_padded and not is_raw(array.dtype) and array.shape[-1:] != (4,):
        raise BadArgument(
            f"got the shape {array.shape}. A vector of three takes the room of four, so the last "
            "axis must be 4: pad it, or take a plain pointer and use `vload3`."
        )
    if wanted.size and array.nbytes % wanted.size:
        raise BadArgument(
            f"got {math.prod(array.shape)} elements of {array.dtype}, which is not a multiple "
            f"of {wanted.size // array.dtype.itemsize}."
        )


def _check_writable(array: Array) -> None:
    cure = "Declare the parameter `const` if the kernel only reads it, or pass a copy."
    if not array.writable:
        raise BadArgument(f"got a read-only array. {cure}", ValueError)
    if array.repeats_elements():
        raise BadArgument(f"got an array whose elements share memory. {cure}", ValueError)


def _objects(record: np.ndarray[Any, Any]) -> Iterator[tuple[int, str, object]]:
    """The offset, path and value of each object field."""
    if not (is_raw(record.dtype) and record.dtype.hasobject):
        return
    for run in scalars(record.dtype):
        if run.dtype.hasobject:
            part, path = record.reshape(()), ""
            for step in run.path:
                if isinstance(step, str):
                    part, path = part[step], f"{path}.{step}"
                else:
                    part, path = part.reshape(-1)[step, ...], f"{path}[{step}]"
            for index, held in enumerate(part.flat):
                yield run.offset + 8 * index, path + (f"[{index}]" if part.ndim else ""), held


def _target_at(struct: ValueType, offset: int) -> ValueType:
    """What the pointer at an offset points at, if the struct's members are known."""
    return next((m.type.target for m in struct.members if m.offset == offset), None) or _VOID


def _shown_type(parameter: Parameter) -> str:
    """`const float*`, or `T* (float32)` where the declaration does not tell."""
    dtype = (parameter.type.lane or parameter.type).dtype
    return f"`{parameter.declared}`" + ("" if dtype is None else f" ({dtype})")


def _count_message(signature: Signature, given: int) -> str:
    count = len(signature.parameters)
    noun = "argument" if count == 1 else "arguments"
    return f"{signature.name} takes {count} {noun}, but got {given}: {spelled(signature)}"


def spelled(signature: Signature) -> str:
    """`saxpy(float a, const float* x)`."""
    parameters = (declarator(p.declared, p.name) for p in signature.parameters)
    return f"{signature.name}({', '.join(parameters)})"


def declarator(declared: str, name: str) -> str:
    """A type and a name as C++ joins them. An invented name such as `argument 1` is left out."""
    if not name.isidentifier():
        return declared
    if "(*)" in declared:
        return declared.replace("(*)", f"(*{name})", 1)
    element, bracket, extents = declared.partition("[")
    return f"{element} {name}{bracket}{extents}"
