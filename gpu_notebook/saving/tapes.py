"""The public Tape: one that can be saved and loaded."""

from __future__ import annotations

import sys
import warnings
from typing import Any, Self

from gpu_notebook.backends.selection import resolve
from gpu_notebook.kernels.pickling import serves_dask
from gpu_notebook.saving import container, decoding, encoding
from gpu_notebook.support.tracebacks import level_of_user, public
from gpu_notebook.tape.tape import BaseTape
from gpu_notebook.tape.variables import lost_updates, tensors_near, variables_of


class Tape(BaseTape):
    """Records the tensor work in its `with` block, and does it at each `run`.

    The Python runs once, and nothing is computed then. With `tf32`, float32 matrix products on a
    GPU may round their operands to 10 bits, which is faster.
    """

    __module__ = "gpu_notebook"
    _namespace: dict[str, Any] | None = None  # That of a `%%gputape` cell, which warns by itself.

    @public
    def __enter__(self) -> Self:
        super().__enter__()
        self._before = tensors_near(self._variables())
        return self

    def _end(self) -> None:
        variables, before, self._before = self._variables(), self._before, {}
        self._recording.finish(variables)
        if self._namespace is None:
            for words in lost_updates(self._recording, before, tensors_near(variables)):
                warnings.warn(f"the tape's block {words}", stacklevel=level_of_user())

    def _variables(self) -> dict[str, Any]:
        if self._namespace is not None:
            return self._namespace
        return variables_of(sys._getframe(level_of_user() - 1))

    @public
    def to_bytes(self) -> bytes:
        """The contents of the file that `save` would write."""
        self._check_usable()
        self._recording.assumptions.check()
        return encoding.encode(self._recording, self._tf32)

    @public
    def save(self, path: container.PathLike) -> None:
        """Write the tape and its tensors' current values to one safetensors file, atomically."""
        container.write(path, self.to_bytes())

    @staticmethod
    @public
    def from_bytes(data: bytes, trust: bool = False, device: str | None = None) -> Tape:
        """A tape from `to_bytes`. The rest is as for `gn.load_tape`."""
        if not isinstance(data, bytes | bytearray | memoryview):
            raise TypeError(
                f"from_bytes takes bytes, not {type(data).__name__}; see `gn.load_tape`"
            )
        return _decoded(bytes(data), "the data", trust, device)

    def __reduce__(self) -> tuple[Any, ...]:
        """It keeps its device. But to or from a Dask worker, the current one means the loader's."""
        device = self._recording.device
        is_current = device is resolve()
        named = None if device is None or (is_current and serves_dask()) else device.name
        return _unpickled, (self.to_bytes(), named, is_current)


@public
def load_tape(path: container.PathLike, trust: bool = False, device: str | None = None) -> Tape:
    """A saved tape with tensors of its own, on the current device unless one is named.

    Find them as `tape["name"]`. A file that holds a user's kernels needs `trust=True`.
    One that holds OpenCL C goes to `opencl`.
    """
    return _decoded(container.read(path), str(path), trust, device)


def _unpickled(data: bytes, device: str | None, was_current: bool) -> Tape:
    return Tape.from_bytes(data, True, None if was_current and serves_dask() else device)


def _decoded(data: bytes, what: str, trust: bool, device: str | None) -> Tape:
    if not isinstance(trust, bool):
        raise TypeError(f"trust must be True or False, not {trust!r}")
    tape = Tape()
    tape._recording, tape._tf32 = decoding.decode(data, what, device, trust)
    tape._clock, tape._problem = tape._recording.clock, None
    return tape
