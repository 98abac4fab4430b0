"""CuPy arrays, and other libraries' GPU arrays seen through CuPy."""

from __future__ import annotations

import sys
from typing import Any

import cupy
import numpy as np
from numpy.typing import NDArray

from gpu_notebook.backends import transfers
from gpu_notebook.backends.arrays import Array, is_from
from gpu_notebook.backends.cuda.context import translated
from gpu_notebook.backends.cuda.device import CudaDevice
from gpu_notebook.backends.cuda.dlpack import Export
from gpu_notebook.backends.interface import Buffer, Device


class CudaArray(Array):
    def __init__(self, value: Any) -> None:
        # Through DLPack the producer makes CuPy's current stream wait for its own.
        if isinstance(value, cupy.ndarray):
            array, writable, shares_stream = value, True, True
        elif is_from(value, "torch", "Tensor"):  # Its older versions have no flag to say so.
            array, writable = cupy.from_dlpack(value), True
            theirs = sys.modules["torch"].cuda.current_stream(value.device).cuda_stream
            shares_stream = theirs == cupy.cuda.get_current_stream().ptr
        else:
            export = Export(value)
            array, writable, shares_stream = cupy.from_dlpack(export), export.is_writable, False
        strides = None if array.flags.c_contiguous else array.strides
        super().__init__(array.data.ptr, array.shape, strides, array.dtype, writable)
        self._array, self._shares_stream = array, shares_stream

    def in_place(self, device: Device) -> Buffer | None:
        if self.strides is None and self._is_on(device):
            return Buffer(self.address, self.nbytes, self._array)
        return None

    def to_host(self) -> NDArray[Any]:
        with translated():
            host: NDArray[Any] = self._array.get()
        transfers.note("to_host", self.nbytes)
        return host.view(self.dtype)

    def copy_to(self, device: Device, buffer: Buffer) -> None:
        if not self._is_on(device):
            device.upload(buffer, self.to_host())
            return
        if self.strides is None:
            device.copy(buffer, Buffer(self.address, self.nbytes, self._array))
        else:
            with translated():
                cupy.copyto(self._like(device, buffer), self._array)
        self._hand_back()

    def copy_from(self, device: Device, buffer: Buffer) -> None:
        with translated():
            if not self._is_on(device):
                host = np.empty(self.shape, self._array.dtype)
                device.download(buffer, host)
                transfers.note("to_device", self.nbytes)
                with self._array.device:
                    cupy.copyto(self._array, cupy.asarray(host))
                    cupy.cuda.get_current_stream().synchronize()
            elif self.strides is None:
                device.copy(Buffer(self.address, self.nbytes, self._array), buffer)
            else:
                cupy.copyto(self._array, self._like(device, buffer))
        self._hand_back()

    def needs_wait(self) -> bool:
        return not self._shares_stream

    def _is_on(self, device: Device) -> bool:
        return isinstance(device, CudaDevice) and device.index == self._array.data.device_id

    def _like(self, device: Device, buffer: Buffer) -> Any:
        return device.view(buffer, self.shape, self._array.dtype)

    def _hand_back(self) -> None:
        """Finish our copies before a producer with a stream of its own goes on."""
        if not self._shares_stream:
            with translated():
                cupy.cuda.get_current_stream().synchronize()
