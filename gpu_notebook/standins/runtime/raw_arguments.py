"""A raw kernel's arguments, checked against its signature, which the driver cannot do."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpu_notebook.backends.cpu.function import CpuFunction
from gpu_notebook.backends.interface import (
    Argument,
    Buffer,
    Struct,
)
from gpu_notebook.backends.signature import Kind, Parameter
from gpu_notebook.emulator.ir.nodes import Space
from gpu_notebook.errors import KernelWarning
from gpu_notebook.kernels.arguments import shown_type, spelled
from gpu_notebook.kernels.launch import GridKernel
from gpu_notebook.kernels.scalars import BadArgument, bounds, described
from gpu_notebook.standins.runtime import memory, pointers, raw_values
from gpu_notebook.standins.runtime.pointers import Pointer
from gpu_notebook.support.integers import round_up
from gpu_notebook.support.tracebacks import warn_user
from gpu_notebook.support.wording import counted

_ADDRESS_BYTES = 8


class RawArguments:
    """With `packed`, they lie in one buffer, where one of a wrong size shifts those after it."""

    def __init__(self, kernel: GridKernel, function: CpuFunction, packed: bool) -> None:
        self._name, self._signature, self._device = kernel.name, kernel._signature, kernel._device
        self._is_packed = packed
        tables, parameters = function.builds.usual.tables, self._signature.parameters
        uses = zip(tables.regions, tables.uses, strict=False)
        self._uses = {int(r.key): use for r, use in uses if r and r.space is Space.BUFFER}
        loaded = (site.region for site in tables.sites if site.op in ("load", "atomic"))
        self._read = {int(r.key) for r in loaded if r and r.space is Space.BUFFER}
        rooms = _rooms(parameters) if packed else [_ADDRESS_BYTES] * len(parameters)
        self._binders = [self._binder(*pair) for pair in enumerate(rooms)]

    def bind(self, args: Sequence[Any]) -> list[Argument]:
        if len(args) != len(self._binders):
            takes = f"{self._name} takes {counted(len(self._binders), 'argument')}"
            problem = f"{takes}, but got {len(args)}: {spelled(self._signature)}"
            if self._is_packed or len(args) < len(self._binders):
                raise TypeError(problem)
            warn_user(f"{problem}. As on a GPU, the others are ignored.", KernelWarning)
        arguments: list[Argument] = []
        try:
            for bind, value in zip(self._binders, args):  # noqa: B905
                arguments.append(bind(value, args))
        except BadArgument as refusal:
            parameter = self._signature.parameters[len(arguments)]
            what = f"`{parameter.name}` is {shown_type(parameter)}"
            raise refusal.kind(f"{self._name}: {what}, but {refusal}") from None
        return arguments

    def _binder(self, position: int, room: int) -> Callable[[Any, Sequence[Any]], Argument]:
        """It takes a value, and all those of the launch."""
        parameter = self._signature.parameters[position]
        dtype, borrow = parameter.type.dtype, self._device.borrow
        if parameter.is_pointer:
            known: set[np.dtype[Any]] = set()

            def pointer(value: Any, args: Sequence[Any]) -> Argument:
                return borrow(value, known) or self._pointer(position, known, value, args)

            return pointer
        if dtype is None:
            return functools.partial(_struct, parameter)
        exact, (low, high) = dtype.type, bounds(dtype)
        python_type = float if dtype.kind == "f" else int
        takes_int = dtype.kind in "iu" and room >= _ADDRESS_BYTES

        def number(value: Any, args: Sequence[Any]) -> Argument:
            if type(value) is exact:
                return python_type(value)
            if type(value) is int and takes_int and low <= value <= high:
                return value
            return _number(parameter, value, room)

        return number

    def _pointer(
        self, position: int, known: set[np.dtype[Any]], value: Any, args: Sequence[Any]
    ) -> Buffer | None:
        wanted, use = self._signature.parameters[position].type, self._uses.get(position)
        if isinstance(value, Pointer):
            data, holds = value._bytes(), value._holds
            is_written = bool(use and use.writes)
            is_read = position in self._read and not (is_written and value._is_scratch)
            problem = is_read and holds is not None and raw_values.elements_mismatch(wanted, holds)
            if problem and data.any():  # Zeros are the same in every type.
                raise BadArgument(f"got memory that holds {holds}. {problem}")
            if is_written:
                value._is_scratch = True
                value._holds = wanted.dtype if wanted.kind is Kind.NUMBER else None
            return _buffer(data)
        if (view := _device_view(value)) is None:
            return _at_address(value)
        if problem := use and raw_values.elements_mismatch(wanted, view.dtype):
            raise BadArgument(f"got an array of {view.dtype}. {problem}")
        known.add(view.dtype)
        if not view.flags.c_contiguous and use:
            self._doubt_strides(position, value, view, args)
        return _buffer(_extent(view))

    def _doubt_strides(self, at: int, value: Any, view: NDArray[Any], args: Sequence[Any]) -> None:
        """Unless it is in Fortran's order by choice, or the kernel seems to be told its strides."""
        if view.flags.f_contiguous and getattr(value, "base", None) is None:
            return
        step = max(s for s, length in zip(view.strides, view.shape, strict=True) if length > 1)
        told = {int(x) for x in args if isinstance(x, int | np.integer)} - {*view.shape}
        if step not in told and step // view.itemsize not in told:
            warn_user(
                f"{self._name}: the array for `{self._signature.parameters[at].name}` is not "
                f"C-contiguous: its shape is {view.shape} and its strides are {view.strides}. A "
                "kernel gets only its address, and sees other elements than Python does. Pass a "
                "contiguous copy.",
                KernelWarning,
            )


def _device_view(value: Any) -> NDArray[Any] | None:
    """The memory of any library's array on the emulated GPU."""
    view: NDArray[Any] | None = getattr(value, "_memory_view", None)
    return memory.view_of(value) if view is None else view


def _rooms(parameters: Sequence[Parameter]) -> list[int]:
    """The most bytes that each can be given as, with the others staying where they are."""
    offsets, end = [], 0
    for parameter in parameters:
        found = parameter.type
        size, alignment = (8, 8) if parameter.is_pointer else (found.size, found.alignment)
        offsets.append(round_up(end, alignment))
        end = offsets[-1] + size
    ends = [*offsets[1:], round_up(end, 4)]
    pairs = zip(offsets, ends, strict=False)
    return [min(end - start, math.gcd(start, _ADDRESS_BYTES)) for start, end in pairs]


def _buffer(data: pointers.Bytes) -> Buffer | None:
    return Buffer(memory.address_of(data), data.size, data) if data.size else None


def _extent(view: NDArray[Any]) -> pointers.Bytes:
    """From its first element to its highest."""
    if view.flags.c_contiguous:
        return view.reshape(-1).view(np.uint8)
    steps = zip(view.strides, view.shape, strict=True)
    nbytes = view.itemsize + sum(max(stride, 0) * (length - 1) for stride, length in steps)
    first = view[(slice(1),) * view.ndim].reshape(1).view(np.uint8)
    return np.lib.stride_tricks.as_strided(first, (nbytes,), (1,))


def _at_address(value: Any) -> Buffer | None:
    if value is None:
        return None
    if isinstance(value, np.ndarray) and not (value.size == 1 and value.dtype.kind in "iu"):
        raise BadArgument("got a NumPy array, which is on the host. Copy it to the device first.")
    given = raw_values.as_numpy(value)
    if given.dtype.kind not in "iu" or given.nbytes != _ADDRESS_BYTES:
        raise BadArgument(f"got {described(value)}. Pass an array on the device.")
    if not (address := given.item()):
        return None
    if (rest := pointers.rest_at(address)) is None:
        raise BadArgument(f"got {described(value)}, which is not an address in device memory.")
    return _buffer(rest)


def _number(parameter: Parameter, value: Any, room: int) -> Argument:
    """One of 64 bits may hold an address."""
    dtype = parameter.type.dtype
    assert dtype is not None
    holds_address = dtype.kind in "iu" and dtype.itemsize == _ADDRESS_BYTES
    view = _device_view(value)
    if view is None and not isinstance(value, Pointer):
        return raw_values.number(value, dtype, room)
    if not holds_address or (view is not None and not view.ndim):
        raise BadArgument(
            "got memory on the device, whose address a GPU would pass. Pass a number, such as "
            f"`np.{dtype.type.__name__}(x.get())`, or check the arguments' order."
        )
    return memory.address_of(value._bytes() if view is None else view)


def _struct(parameter: Parameter, value: Any, args: Sequence[Any]) -> Struct:
    if isinstance(value, Pointer) or _device_view(value) is not None:
        raise BadArgument("got memory on the device. Pass a NumPy value, which goes as it is.")
    return Struct(raw_values.record(value, parameter.type))
