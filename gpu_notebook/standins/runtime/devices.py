"""The emulated GPUs: which is current, and what each says of itself. They share one memory."""

from __future__ import annotations

import operator
from uuid import UUID

from gpu_notebook.cpu_runtime import free_memory
from gpu_notebook.programs.properties import attributes_of
from gpu_notebook.standins.runtime import headers, memory
from gpu_notebook.standins.runtime.errors import INVALID_DEVICE, INVALID_VALUE, CudaError
from gpu_notebook.support import emulated
from gpu_notebook.support.emulated import gpu as gpu
from gpu_notebook.support.wording import counted

VERSION = 13000  # Of the runtime and of the driver.


def count() -> int:
    return len(emulated.visible())


def current() -> int:
    """Each thread has its own."""
    return memory.here.device


def set_current(number: int) -> None:
    if (number := checked(number)) != current():
        memory.use_device(number)


def checked(number: int) -> int:
    number = operator.index(number)
    if number and not 0 <= number < count():
        raise CudaError(
            INVALID_DEVICE,
            f"there is no device {number}, with {counted(count(), 'GPU')} emulated. "
            "`%gpuemulate --gpus N` gives more.",
        )
    return number


def name() -> str:
    """As programs see it."""
    return emulated.title_of(gpu())


def uuid(number: int) -> UUID:
    return emulated.uuid_of(_place(number))


def bus_id(number: int) -> str:
    return f"0000:{_place(number):02X}:00.0"


def at_bus(bus: str) -> int:
    for number in range(count()):
        if bus_id(number) == bus.upper():
            return number
    raise CudaError(INVALID_DEVICE, f"no device is at {bus!r}")


def attributes(number: int) -> dict[str, int]:
    """By their names in `cudaDeviceAttr`, without the prefix."""
    return {name: int(value) for name, value in attributes_of(gpu(), _place(number)).items()}


def attribute_codes() -> dict[str, int]:
    return {name: code for name, code, _ in headers.rows("api/properties.h")}


def driver_attribute_codes() -> dict[str, int]:
    """By their names in `CUdevice_attribute`, without the prefix. Those that have a value here."""
    known = set(attribute_codes().values())
    codes = headers.enumerators("driver/types.h", "CU_DEVICE_ATTRIBUTE_")
    return {name: code for name, code in codes.items() if code in known}


def attribute(code: int, number: int) -> int:
    """The runtime and the driver number them alike."""
    for name, known in attribute_codes().items():
        if known == code:
            return attributes(number)[name]
    raise CudaError(INVALID_VALUE, f"the emulated GPU has no attribute with the number {code}")


def driver_attribute(name: str, number: int) -> int:
    """Raises KeyError for an unknown name."""
    return attribute(driver_attribute_codes()[name], number)


def properties(number: int) -> dict[str, object]:
    """The members of `cudaDeviceProp`."""
    values, arrays = attributes(number), dict[str, tuple[int, ...]]()
    found: dict[str, object] = {"name": name().encode(), "uuid": uuid(number).bytes}
    found["totalGlobalMem"] = gpu().memory_bytes
    for attribute_name, _, member in headers.rows("api/properties.h"):
        member, is_element, _ = member.partition("[")
        if is_element:
            found[member] = arrays[member] = (*arrays.get(member, ()), values[attribute_name])
        elif member:
            found[member] = values[attribute_name]
    return found


def memory_info() -> tuple[int, int]:
    """The free bytes, which are no more than the computer's, and the total."""
    total = gpu().memory_bytes
    return min(total - memory.usage(current()).used, free_memory.memory().free), total


def _place(number: int) -> int:
    return emulated.visible()[checked(number)]
