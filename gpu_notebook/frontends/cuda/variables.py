"""A module's `__device__` and `__constant__` variables.

Each instance of a template is a program of its own, with its own copy of every variable. The copy
in the first program that has a variable is its home, and the others borrow from it at each launch.
Unpickled modules share their programs, so their homes are apart from every program.
"""

from __future__ import annotations

import functools
import re
import threading
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from gpu_notebook.backends.counts import Choice, Counted
from gpu_notebook.backends.interface import (
    Argument,
    Buffer,
    Device,
    Function,
    Launcher,
    LaunchShape,
    Program,
)
from gpu_notebook.backends.signature import ValueType
from gpu_notebook.errors import CompileError
from gpu_notebook.frontends.cuda import traits
from gpu_notebook.frontends.cuda.unit import Unit
from gpu_notebook.kernels.arguments import replace_arrays
from gpu_notebook.kernels.layouts import dtype_of, order_mismatch
from gpu_notebook.kernels.module import Values, Variables
from gpu_notebook.kernels.symbols import demangle
from gpu_notebook.support.locks import new_lock
from gpu_notebook.support.memo import Memo
from gpu_notebook.tensors.storage import Storage
from gpu_notebook.tensors.tensor import Tensor, over

# NVRTC makes a variable of every constant in NVIDIA's headers.
_NOT_THE_USERS = re.compile(
    r"^(cuda|cooperative_groups|cub|nv|nvcuda|std|thrust)::|(^|::)__(gn_|unnamed_|cudart|nv_)"
)


class CudaVariables(Variables):
    """With `values`, the bytes of some by name, it keeps homes of its own."""

    def __init__(self, unit: Unit, memo: Memo, program: Program, values: Values | None) -> None:
        self._unit = unit
        self._lock = memo.get("lock", new_lock)
        self._homes = {name: (program, symbol) for name, symbol in _named(program).items()}
        self._storages: dict[str, Storage] = {}
        self._types: dict[str, traits.Shaped | None] = memo.get("variables", dict)
        self._values = values
        self._own: dict[str, Buffer] = {}

    def values(self) -> dict[str, bytes]:
        found = dict(self._values or {})
        with self._lock:
            for name in filter(self._is_writable, self._homes):
                shaped = self._types.get(name)
                if shaped and _has_pointer(shaped.type):
                    raise TypeError(
                        f"the variable `{name}` holds a pointer, which would mean nothing in a "
                        "copy of its module. Declare the pointer `const`, or pass an argument."
                    )
                found[name] = self._download(name).tobytes()
        return dict(sorted(found.items()))

    def names(self) -> list[str]:
        with self._lock:
            return [name for name in self._homes if not name.startswith("_Z")]

    def tensor(self, name: str) -> Tensor:
        shaped = self._type(name)
        if shaped is None:
            raise KeyError(f"the variable `{name}` cannot be named outside its own scope")
        found, shape = shaped
        if found.lane:
            shape += (len(found.members),)
        dtype = dtype_of(found.lane or found)
        storage = Storage(self._unit.device, shape, dtype, self._home(name))
        storage.name, storage.writable = name, not found.is_const
        storage.misordered = functools.partial(order_mismatch, found)
        storage.is_exposed = storage.writable  # Kernels write it without naming it.
        return over(self._storages.setdefault(name, storage))  # A tape must see it as one.

    def assignable(self) -> dict[str, Tensor]:
        shaped = {name: self._type(name) for name in self.names()}
        return {n: self.tensor(n) for n, x in shaped.items() if x and not x.type.is_const}

    def portable(self) -> list[str]:
        """Those that can change, and whose bytes mean the same in another process."""
        shaped = {name: self._type(name) for name in self.names()}
        return [n for n, x in shaped.items() if x and not (x.type.is_const or _has_pointer(x.type))]

    def writable(self) -> list[Buffer]:
        with self._lock:
            return [self._home(name) for name in self._homes if self._is_writable(name)]

    def share(self, program: Program, function: Function) -> Function:
        """`function` of a program, made to read and write the variables' homes."""
        pairs = []
        with self._lock:
            for name, symbol in _named(program).items():
                owner, _ = self._homes.setdefault(name, (program, symbol))
                is_apart = owner is not program or self._values is not None
                if is_apart and self._is_writable(name):
                    pairs.append((self._home(name), program.variable(symbol)))
        return _Borrower(function, self._unit.device, pairs, self._lock) if pairs else function

    def copy_to(self, program: Program, device: Device) -> None:
        """Give the variables' values to the same source's program on another device."""
        with self._lock:
            for name, symbol in _named(program).items():
                if name in self._homes and self._is_writable(name):
                    device.upload(program.variable(symbol), self._download(name))

    def _download(self, name: str) -> NDArray[np.uint8]:
        data = np.empty(self._home(name).nbytes, np.uint8)
        self._unit.device.download(self._home(name), data)
        return data

    def _home(self, name: str) -> Buffer:
        program, symbol = self._homes[name]
        if self._values is None or not self._is_writable(name):
            return program.variable(symbol)
        with self._lock:
            if name not in self._own:
                data = self._values.get(name) or program.initial_value(symbol)
                buffer = self._unit.device.allocate(len(data))
                self._unit.device.upload(buffer, np.frombuffer(data, np.uint8))
                self._own[name] = buffer
            return self._own[name]

    def _is_writable(self, name: str) -> bool:
        shaped = None if name.startswith("_Z") else self._type(name)
        return shaped is None or not shaped.type.is_const

    def _type(self, name: str) -> traits.Shaped | None:
        with self._lock:
            if name not in self._types:
                # One build usually answers for all of them.
                self._learn([other for other in self.names() if other not in self._types])
            if name not in self._types:
                self._learn([name])
            return self._types.setdefault(name, None)

    def _learn(self, names: Sequence[str]) -> None:
        with suppress(CompileError):
            answers = self._unit.ask([traits.type_of(f"::{name}") for name in names])
            self._types |= {name: shaped for name, (shaped,) in zip(names, answers, strict=True)}


def _has_pointer(found: ValueType) -> bool:
    return found.target is not None or any(_has_pointer(member.type) for member in found.members)


def _named(program: Program) -> dict[str, str]:
    """The user's variables by name, or by symbol for those inside functions and templates."""
    found = {}
    for symbol in program.variables:
        is_local = symbol.startswith("_ZZ")
        name = demangle(symbol.replace("_ZZ", "_Z", 1) if is_local else symbol)
        if name is not None and not _NOT_THE_USERS.search(name.qualified):
            found[symbol if is_local or name.is_instance else name.qualified] = symbol
    return found


class _Borrower(Function):
    """Copies the variables in before each launch, and back after it."""

    def __init__(
        self,
        function: Function,
        device: Device,
        pairs: Sequence[tuple[Buffer, Buffer]],
        lock: threading.RLock,
    ) -> None:
        self.static_shared_bytes = function.static_shared_bytes
        self.max_threads = function.max_threads
        self.only_enqueues = function.only_enqueues
        self._function, self._device, self._pairs, self._lock = function, device, pairs, lock

    def launcher(self, shape: LaunchShape) -> Launcher:
        inner = self._function.launcher(shape)

        def launch(arguments: Sequence[Argument]) -> None:
            with self._lock:
                inner(self._borrow(arguments))
                for home, own in self._pairs:
                    self._device.copy(home, own)

        return launch

    def may_write(self, position: int) -> bool:
        return self._function.may_write(position)

    def time(self, shape: LaunchShape, arguments: Sequence[Argument]) -> float:
        with self._lock:
            return self._function.time(shape, self._borrow(arguments))

    def profile(self, shape: LaunchShape, arguments: Sequence[Argument], chosen: Choice) -> Counted:
        with self._lock:
            return self._function.profile(shape, self._borrow(arguments), chosen)

    def _borrow(self, arguments: Sequence[Argument]) -> list[Argument]:
        for home, own in self._pairs:
            self._device.copy(own, home)
        # A variable that is passed as an argument too must be the same memory both ways.
        return replace_arrays(arguments, Buffer, self._own)

    def _own(self, buffer: Buffer) -> Buffer:
        for home, own in self._pairs:
            if 0 <= (start := buffer.address - home.address) < home.nbytes:
                return self._device.part(own, start, start + buffer.nbytes)
        return buffer
