"""A call that fails as it would on a GPU. Each library turns it into an exception of its own."""

from __future__ import annotations

from gpu_notebook.errors import DeviceError
from gpu_notebook.standins.runtime import headers

INVALID_VALUE, OUT_OF_MEMORY, INVALID_DEVICE, INVALID_CONTEXT = 1, 2, 101, 201
INVALID_HANDLE, NOT_FOUND = 400, 500


class CudaError(DeviceError):
    """`status` is the same number in the runtime and in the driver. `cause` is in our words."""

    def __init__(self, status: int, cause: str) -> None:
        super().__init__(status, cause)
        self.status, self.cause = status, cause
        self.name, self.text = name_and_text(status)
        self.driver_name = driver_name(status)

    def __str__(self) -> str:
        return f"{self.name}: {self.text}: {self.cause}"


def name_and_text(status: int) -> tuple[str, str]:
    """As `cudaGetErrorName` and `cudaGetErrorString` give them."""
    rows = headers.rows("api/errors.h")
    unknown = "unrecognized error code"
    return next(((name, text) for name, number, text in rows if number == status), (unknown,) * 2)


def driver_name(status: int) -> str:
    names = {number: name for name, number, _ in headers.rows("driver/types.h")}
    return f"CUDA_ERROR_{names.get(status, 'UNKNOWN')}" if status else "CUDA_SUCCESS"
