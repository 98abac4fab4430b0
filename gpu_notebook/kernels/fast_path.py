"""The usual launch, quickly: numbers that fit, arrays on the device, and small ones of NumPy.

It is straight-line Python written for one signature, because a loop over the parameters would cost
more than the launch itself. It accepts only what `arguments.Call` would accept, and leaves every
other case, and every message, to that. For `scale(float a, float* x)`, in outline:

    def launch(launcher, values):
        v0, v1 = values
        if type(v0) is not float or not -3.4e38 <= v0 <= 3.4e38: ...
        storage = v1._storage
        if storage.device is not device or storage.dtype not in dtypes1:
            return False
        launcher((v0, storage.buffer))
        return True
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from gpu_notebook.backends.interface import Buffer, Device, Function, Launcher
from gpu_notebook.backends.signature import Kind, Parameter, Signature
from gpu_notebook.kernels.module import Definition
from gpu_notebook.kernels.scalars import BadArgument, bounds, local_bytes, to_number
from gpu_notebook.kernels.staging import Pointer, staging_of
from gpu_notebook.tensors.arrays import buffer_of
from gpu_notebook.tensors.state import state
from gpu_notebook.tensors.storage import Storage, tick
from gpu_notebook.tensors.tensor import Tensor

Shortcut = Callable[[Launcher, Sequence[Any]], bool]

_MAX_POINTERS = 32  # Each pair of them takes a line.

_INTEGERS = frozenset([int, *(np.dtype(code).type for code in np.typecodes["AllInteger"])])
# For each type that a device takes, those that it holds exactly or rounds as `to_number` does.
_CONVERTED = {
    "bool": {np.bool_},
    "int": _INTEGERS,
    "float": _INTEGERS | {np.float16, np.float32, np.float64},
}

# Only indices and numbers are put into these, never a user's text.
_NUMBER = """
    if type(v{i}) is not {python_type} or not {low!r} <= v{i} <= {high!r}:
        try:
            if type(v{i}) in to_{python_type} and {low!r} <= {python_type}(v{i}) <= {high!r}:
                v{i} = {python_type}(v{i})
            else:
                v{i} = to_number(v{i}, dtype{i})
        except (BadArgument, OverflowError):
            return False
"""
_LOCAL = """
    try:
        v{i} = local_bytes(v{i}, {size})
    except BadArgument:
        return False
"""
_POINTER = """
    if type(v{i}) is Tensor:
        storage = v{i}._storage
        if type(storage) is Storage:
            if v{i}._requires_grad and state.tracks_gradients:
                return False
            v{i} = storage.buffer
        else:
            v{i}, storage, borrowed = part(v{i}, {alignment}, {is_written}), storage.base, True
        if v{i} is None or storage.device is not device or storage.dtype not in dtypes{i}:
            return False{note_write}{tensor_fit}
    elif type(v{i}) is ndarray:
        if v{i}.dtype not in dtypes{i}{or_ragged}:
            return False
        on_host = True
    elif v{i} is not None:
        v{i} = borrow(v{i}, dtypes{i})
        if v{i} is None or v{i}.address % {alignment}{or_ragged}:
            return False
        borrowed = True
"""
_NOTE_WRITE = """
        if not storage.writable or storage in state.inputs:
            return False
        storage.written = tick()"""
_TENSOR_FIT = """
        if v{i}.address % {alignment} or v{i}.nbytes % {size}:
            return False"""
# Only views, and arrays of other libraries, can overlap in part.
_OVERLAP = """
        if v{i} and v{j} and -v{i}.nbytes < v{i}.address - v{j}.address < v{j}.nbytes:
            if v{i}.address != v{j}.address or v{i}.nbytes != v{j}.nbytes:
                return False
"""


def never(launcher: Launcher, values: Sequence[Any]) -> bool:
    """The shortcut that is never taken."""
    return False


class FastPath:
    """`launch(launcher, values)` tells whether it has launched, or the long way is needed."""

    def __init__(
        self,
        device: Device,
        function: Function,
        signature: Signature,
        definitions: Sequence[Definition],
    ) -> None:
        parameters = signature.parameters
        self._dtypes: list[set[np.dtype[Any]]] = [set() for _ in parameters]
        self.launch: Shortcut = never
        pointers = [
            Pointer(i, p.is_const, not p.is_const and function.may_write(i))
            for i, p in enumerate(parameters)
            if p.is_pointer
        ]
        if len(pointers) > _MAX_POINTERS or not all(map(_is_plain, parameters)):
            return
        names: dict[str, Any] = {
            "__name__": __name__,  # So that warnings and tracebacks pass over its frame.
            "BadArgument": BadArgument,
            "Storage": Storage,
            "Tensor": Tensor,
            "borrow": device.borrow,
            "device": device,
            "local_bytes": local_bytes,
            "ndarray": np.ndarray,
            "part": _part,
            "pointers": pointers,
            "staging": staging_of(device) if device.uses_numpy else None,
            "state": state,
            "tick": tick,
            "to_number": to_number,
        }
        for i, parameter in enumerate(parameters):
            names[f"dtype{i}"], names[f"dtypes{i}"] = parameter.type.dtype, self._dtypes[i]
        names |= {f"definition{i}": definition for i, definition in enumerate(definitions)}
        names |= {f"to_{python_type}": types for python_type, types in _CONVERTED.items()}
        exec(_source(parameters, len(definitions)), names)
        self.launch = names["launch"]

    def learn(self, values: Sequence[Any]) -> None:
        """Remember the dtypes of a launch that passed the full checks."""
        for dtypes, value in zip(self._dtypes, values, strict=True):
            dtype = getattr(value, "dtype", None)
            if isinstance(dtype, np.dtype):
                dtypes.add(dtype)


def _part(view: Tensor, alignment: int, is_written: bool) -> Buffer | None:
    """The long way notes which part is written, where a backward pass may need the others."""
    base = view._storage.base
    if base.buffer is None or (is_written and base.is_saved):
        return None
    if view._tracks() and state.tracks_gradients:
        return None
    buffer = buffer_of(view._storage)
    return None if buffer is None or buffer.address % alignment else buffer


def _is_plain(parameter: Parameter) -> bool:
    if parameter.is_pointer:
        return not parameter.type.is_padded
    return parameter.type.dtype is not None or parameter.type.kind is Kind.LOCAL


def _source(parameters: Sequence[Parameter], definitions: int) -> str:
    variables = "(" + "".join(f"v{i}, " for i in range(len(parameters))) + ")"
    pointers = [(i, p) for i, p in enumerate(parameters) if p.is_pointer]
    overlaps = [
        _OVERLAP.format(i=i, j=j)
        for (i, first), (j, second) in itertools.combinations(pointers, 2)
        if not (first.is_const and second.is_const)
    ]
    is_outdated = "".join(f" or definition{i}.outdated" for i in range(definitions))
    lines = [
        "def launch(launcher, values):",
        f"    if len(values) != {len(parameters)}{is_outdated}:",
        "        return False",
        f"    {variables} = values",
        "    borrowed = on_host = False",
    ]
    lines += [_parameter_source(i, parameter) for i, parameter in enumerate(parameters)]
    lines += [
        "    if on_host:",
        f"        return staging is not None and staging.launch(launcher, {variables}, pointers)",
    ]
    if overlaps:
        lines += ["    if borrowed:", *overlaps]
    return "\n".join([*lines, f"    launcher({variables})", "    return True"])


def _parameter_source(i: int, parameter: Parameter) -> str:
    size, alignment, dtype = parameter.type.size, parameter.type.alignment, parameter.type.dtype
    if parameter.type.kind is Kind.LOCAL:
        return _LOCAL.format(i=i, size=size or 1)
    if not parameter.is_pointer and dtype is not None:
        python_type = {"f": "float", "b": "bool"}.get(dtype.kind, "int")
        low, high = bounds(dtype)
        return _NUMBER.format(i=i, python_type=python_type, low=low, high=high)
    is_wide = dtype is None and size > 0  # Its elements may be smaller than its type.
    return _POINTER.format(
        i=i,
        alignment=alignment,
        is_written=not parameter.is_const,
        note_write="" if parameter.is_const else _NOTE_WRITE,
        or_ragged=f" or v{i}.nbytes % {size}" if is_wide else "",
        tensor_fit=_TENSOR_FIT.format(i=i, alignment=alignment, size=size) if is_wide else "",
    )
