"""The rules for arguments, the copies that arrays need around a launch, and the kind of results."""

from __future__ import annotations

import itertools
import math
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from gpu_notebook.backends.arrays import (
    Array,
    as_cupy,
    has_cupy,
    is_cupy,
    is_from,
    is_lazy,
    unlabeled,
)
from gpu_notebook.backends.interface import (
    Argument,
    Buffer,
    Device,
    PointerField,
    Struct,
    pointer_fields,
)
from gpu_notebook.backends.signature import Kind, Parameter, Signature, ValueType
from gpu_notebook.backends.structured import is_raw
from gpu_notebook.kernels.layouts import (
    complex_dtype,
    dtype_of,
    mismatch,
    order_mismatch,
    pointer_name,
)
from gpu_notebook.kernels.scalars import BadArgument, described, local_bytes, to_bytes, to_number
from gpu_notebook.kernels.textures import Texture
from gpu_notebook.support.wording import counted
from gpu_notebook.tensors import ops
from gpu_notebook.tensors.arrays import source_of
from gpu_notebook.tensors.tensor import Tensor

_T = TypeVar("_T")

_USUAL = (np.ndarray, Tensor, int, float)
_POINTER_BYTES = 8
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


class Call:
    """The arguments of one launch. Creating it checks them all, and copies nothing yet."""

    def __init__(self, device: Device, signature: Signature, values: Sequence[Any]) -> None:
        self._device = device
        self._kernel = signature.name
        self.memories: dict[object, Memory] = {}
        self.arrays: list[Any] = []  # As they were passed,
        self.targets: list[tuple[str, Any, Memory]] = []  # and those that it may write.
        self._must_wait = False
        self.values = [_in_memory(signature.name, value) for value in values]
        if len(values) != len(signature.parameters):
            takes = f"{signature.name} takes {counted(len(signature.parameters), 'argument')}"
            raise TypeError(f"{takes}, but got {len(values)}: {spelled(signature)}")
        self.checked: list[Any] = []  # With a Memory for each array, inside structs too.
        for parameter, value in zip(signature.parameters, self.values, strict=True):
            try:
                self.checked.append(self._check(parameter, value))
            except BadArgument as refusal:
                raise self._blame(refusal, parameter.name, shown_type(parameter)) from None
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
        return self._staged(self._device)

    def stage_copies(self, device: Device) -> list[Argument]:
        """The arguments for another device. Nothing that a kernel writes there comes back."""
        for memory in self.memories.values():
            memory.buffer = device.allocate(memory.array.nbytes)
            device.upload(memory.buffer, memory.array.to_host())
        return self._staged(device)

    def _staged(self, device: Device) -> list[Argument]:
        staged = replace_arrays(self.checked, Memory, lambda memory: memory.buffer)
        return [x._argument(device) if isinstance(x, Texture) else x for x in staged]

    def written(self) -> list[Buffer]:
        """The staged buffers that the kernel may write."""
        return [m.buffer for m in self.memories.values() if m.is_written and m.buffer]

    def finish(self, may_write: Callable[[int], bool] = lambda position: True) -> None:
        """After the launch. A kernel's failure is raised before any array is overwritten."""
        if self._must_wait:
            self._device.synchronize()
        changed = [value for position, value in enumerate(self.checked) if may_write(position)]
        changed += [field.buffer for field in pointer_fields(self.checked)]
        for memory in self.memories.values():
            if memory.is_written and memory.is_copy and memory.buffer and memory in changed:
                memory.array.copy_from(self._device, memory.buffer)

    def _blame(self, refusal: BadArgument, name: str, declared: str) -> Exception:
        return refusal.kind(f"{self._kernel}: `{name}` is {declared}, but {refusal}")

    def _check(self, parameter: Parameter, value: Any) -> Argument | Memory | Texture:
        wanted = parameter.type
        if parameter.is_pointer:
            return self._pointer(parameter.name, wanted, value)
        if isinstance(value, Texture) and wanted.dtype == np.uint64:
            self._must_wait = True  # Its object ends with it.
            return value
        if "cudaTextureObject_t" in parameter.declared and getattr(value, "ndim", 0) > 0:
            raise BadArgument(f"got {described(value)}. Pass `gn.Texture(array)`.")
        if wanted.dtype is not None:
            return to_number(value, wanted.dtype)
        if wanted.kind is Kind.LOCAL:
            return local_bytes(value, wanted.size or 1)
        if wanted.kind is Kind.BFLOAT16:
            return Struct(to_bytes(value, wanted))
        if wanted.is_padded and getattr(value, "shape", None) == (3,):
            value = value.tolist()
        if wanted.lane and type(value) is complex:
            value = value.real, value.imag
        if wanted.lane and isinstance(value, tuple | list):
            return _vector(wanted, wanted.lane, value)
        return self._struct(parameter.name, wanted, value)

    def _pointer(self, name: str, wanted: ValueType, value: Any) -> Memory | None:
        if value is None:
            return None
        if isinstance(value, Tensor):
            check_device(value, self._device, "got", "kernel")
        try:
            array = source_of(value)
        except TypeError as error:
            raise BadArgument(str(error)) from None
        if array is None:
            raise BadArgument(f"got {described(value)}. Pass a NumPy array, a tensor or None.")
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

    def _struct(self, name: str, wanted: ValueType, value: Any) -> Struct:
        if not isinstance(value, np.ndarray | np.generic):
            raise BadArgument(f"got {described(value)}. Pass a NumPy structured scalar.")
        record = np.asarray(value)
        if problem := mismatch(wanted, record.dtype):
            raise BadArgument(f"got {described(value)}. {problem}")
        if record.nbytes != wanted.size:
            count = wanted.size // record.itemsize
            raise BadArgument(f"got {record.size} elements of {record.dtype}, not {count}.")
        data = bytearray(record.tobytes())
        pointers = []
        for offset, path, held in _objects(record.reshape(-1)[0, ...]):
            data[offset : offset + _POINTER_BYTES] = bytes(_POINTER_BYTES)
            target = _target_at(wanted, offset)
            try:
                memory: Any = self._pointer(name + path, target, held)
            except BadArgument as refusal:
                raise self._blame(refusal, name + path, pointer_name(target)) from None
            if memory is not None:
                itemsize = target.size or memory.array.dtype.itemsize
                pointers.append(PointerField(offset, name + path, memory, itemsize))
        return Struct(bytes(data), tuple(pointers))

    def _check_overlaps(self) -> None:
        for first, second in itertools.combinations(self.memories.values(), 2):
            if (first.is_written or second.is_written) and first.array.overlaps(second.array):
                written = first if first.is_written else second
                raise ValueError(
                    f"{self._kernel}: `{first.name}` and `{second.name}` overlap in memory, and "
                    f"the kernel may write `{written.name}`. Pass a copy of one of them."
                )


def replace_arrays(
    arguments: Sequence[Any], kind: type[_T], replace: Callable[[_T], Any]
) -> list[Any]:
    """Arguments with something else for each array of some kind, inside structs too."""
    replaced = []
    for argument in arguments:
        if isinstance(argument, kind):
            argument = replace(argument)
        elif isinstance(argument, Struct) and argument.pointers:
            arrays = replace_arrays([x.buffer for x in argument.pointers], kind, replace)
            pairs = zip(argument.pointers, arrays, strict=True)
            argument = Struct(argument.data, tuple(x._replace(buffer=new) for x, new in pairs))
        replaced.append(argument)
    return replaced


def check_device(tensor: Tensor, device: Device, start: str, noun: str) -> None:
    """`start` begins the refusal, and `noun` is what runs on `device`."""
    if tensor._storage.device is not device:
        raise BadArgument(
            f"{start} a tensor on {tensor.device}, and the {noun} is on {device.name}. "
            f"Move it with `.to({device.name!r})`."
        )


def _in_memory(kernel: str, value: Any) -> Any:
    if isinstance(value, _USUAL):
        return value
    if is_lazy(value):
        raise TypeError(
            f"{kernel} takes arrays in memory, but got one of Dask's. Launch it on each chunk with "
            "`map_blocks` or `map_overlap`, or pass the result of `.compute()`."
        )
    if is_from(value, "xarray", "Dataset"):
        raise TypeError(f"{kernel} got a Dataset; pass one of its variables: {list(value)}")
    return unlabeled(value)


def _vector(wanted: ValueType, lane: ValueType, value: Sequence[Any]) -> Struct:
    """Such as a `float4`, from a tuple or a list."""
    padding = [0] if wanted.is_padded else []
    if len(value) != (count := len(wanted.members) - len(padding)):
        raise BadArgument(f"got {len(value)} numbers, not {count}.")
    if names := getattr(value, "_fields", None):  # A named tuple.
        fields = np.dtype([(name, dtype_of(lane)) for name in names])
        if problem := order_mismatch(wanted, fields):
            raise BadArgument(f"got a {type(value).__name__}. {problem.partition(': ')[0]}.")
    return Struct(b"".join(to_bytes(number, lane) for number in (*value, *padding)))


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


def _objects(part: NDArray[Any], offset: int = 0, path: str = "") -> Iterator[tuple[int, str, Any]]:
    """The offset, path and value of each object field."""
    if not part.dtype.hasobject:
        return
    if part.ndim:
        for n, index in enumerate(np.ndindex(part.shape)):
            yield from _objects(part[*index, ...], offset + n * part.itemsize, f"{path}[{n}]")
    elif fields := part.dtype.fields:
        for name in part.dtype.names or ():
            yield from _objects(part[name], offset + fields[name][1], f"{path}.{name}")
    else:
        yield offset, path, part[()]


def _target_at(struct: ValueType, offset: int) -> ValueType:
    """What the pointer at an offset points at, if the struct's members are known."""
    return next((m.type.target for m in struct.members if m.offset == offset), None) or _VOID


def shown_type(parameter: Parameter) -> str:
    """`const float*`, or `T* (float32)` where the declaration does not tell."""
    dtype = (parameter.type.lane or parameter.type).dtype
    if "complex" in parameter.declared.lower():
        dtype = complex_dtype(parameter.type) or dtype
    return f"`{parameter.declared}`" + ("" if dtype is None else f" ({dtype})")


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


def like(result: Tensor | NDArray[Any], arguments: Sequence[Any]) -> Any:
    """A Tensor if any argument is one, else the first other library's array, else NumPy's."""
    for given in arguments:
        if isinstance(given, Tensor):
            return result if isinstance(result, Tensor) else ops.tensor(result, device=given.device)
    for given in arguments:
        if isinstance(result, Tensor) and is_cupy(given) and has_cupy(result._storage.device):
            return as_cupy(result._readable().view())
        library: Any = sys.modules.get(type(given).__module__.partition(".")[0])
        if library is not np and hasattr(given, "__dlpack_device__"):
            if (
                isinstance(result, Tensor)
                and result.__dlpack_device__() == given.__dlpack_device__()
            ):
                return getattr(library, "from_dlpack", np.asarray)(result)
            where = {"device": given.device} if library.__name__ == "torch" else {}
            return getattr(library, "asarray", np.asarray)(np.asarray(result), **where)
    return np.asarray(result)
