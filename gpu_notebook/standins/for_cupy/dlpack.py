"""CuPy's side of DLPack."""

from __future__ import annotations

from typing import Any

import numpy as np

from gpu_notebook.standins.for_cupy.array import extends, hold, ndarray
from gpu_notebook.standins.for_cupy.errors import guarded
from gpu_notebook.standins.runtime import dlpack, memory
from gpu_notebook.support.tracebacks import warn_user


@guarded
def from_dlpack(array: Any, *, device: Any = None, copy: bool | None = None) -> ndarray:
    """Another library's array on the device, or a capsule of one, with no copy."""
    if device is not None:
        raise NotImplementedError("from_dlpack() does not support device yet.")
    capsule = array
    if hasattr(array, "__dlpack__"):
        try:
            capsule = array.__dlpack__(max_version=(1, 0), copy=copy)
        except TypeError:  # It is older than DLPack 1.0.
            capsule = array.__dlpack__()
    if (found := dlpack.view_in(capsule)) is None:
        raise TypeError("CPU arrays cannot be directly imported to CuPy. Use `cupy.array` instead.")
    return hold(found)


def fromDlpack(dltensor: Any) -> ndarray:
    """The older name of `from_dlpack`."""
    _warn_of_old_name()
    return from_dlpack(dltensor)


def _warn_of_old_name() -> None:
    text = "This function is deprecated. Use the cupy.from_dlpack() array constructor instead."
    warn_user(text, np.exceptions.VisibleDeprecationWarning)


@extends(ndarray)
class _Exports:
    @guarded
    def __dlpack__(
        self: Any,
        *,
        stream: Any = None,
        max_version: Any = None,
        dl_device: Any = None,
        copy: bool | None = None,
    ) -> Any:
        if dl_device == (dlpack.CPU, 0):
            if copy is False:
                raise ValueError("GPU memory cannot be exported to CPU without copy.")
            return self.get().__dlpack__(max_version=max_version)
        if dl_device not in (None, self.__dlpack_device__()):
            raise BufferError("unsupported device requested.")
        if copy:
            raise BufferError("copy=True only supported for copy to CPU.")
        if stream is not None and (not isinstance(stream, int) or stream < -1):
            raise ValueError(f"DLPack's stream must be -1, 1, 2 or larger, not {stream}")
        if stream == 0:
            warn_user("Stream 0 is passed, against DLPack's rules. It is the default.", UserWarning)
        if self.dtype.kind == "V":
            raise BufferError(f"the emulated CuPy cannot export {self.dtype} through DLPack")
        return dlpack.capsule_of(self._array, max_version)

    def __dlpack_device__(self: Any) -> tuple[int, int]:
        return dlpack.CUDA, memory.device_of(self._array)

    def toDlpack(self: Any) -> Any:
        """A capsule. `cupy.from_dlpack` and its kin take the array itself."""
        _warn_of_old_name()
        return dlpack.capsule_of(self._array)


from_dlpack.__module__ = fromDlpack.__module__ = "cupy"
