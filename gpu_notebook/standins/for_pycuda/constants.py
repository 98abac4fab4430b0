"""The driver's enumerations."""

from __future__ import annotations

import enum
from typing import Any

from gpu_notebook.standins.for_pycuda.errors import DRIVER
from gpu_notebook.standins.runtime import devices


class _Named(enum.IntEnum):
    def __str__(self) -> str:
        return self.name

    def __format__(self, spec: str) -> str:
        return format(int(self), spec) if spec else self.name

    def __repr__(self) -> str:
        return f"{DRIVER}.{type(self).__name__}.{self.name}"


def _enum(name: str, in_order: str = "", **numbered: int) -> Any:
    """Those `in_order` count from 0."""
    members = {member: number for number, member in enumerate(in_order.split())} | numbered
    return _Named(name, members, module=DRIVER)  # type: ignore[arg-type, call-arg]


device_attribute = _enum("device_attribute", "", **devices.driver_attribute_codes())
function_attribute = _enum(
    "function_attribute",
    "MAX_THREADS_PER_BLOCK SHARED_SIZE_BYTES CONST_SIZE_BYTES LOCAL_SIZE_BYTES NUM_REGS "
    "PTX_VERSION BINARY_VERSION CACHE_MODE_CA MAX_DYNAMIC_SHARED_SIZE_BYTES "
    "PREFERRED_SHARED_MEMORY_CARVEOUT",
)
ctx_flags = _enum(
    "ctx_flags",
    "SCHED_AUTO SCHED_SPIN SCHED_YIELD",
    SCHED_BLOCKING_SYNC=4,
    BLOCKING_SYNC=4,
    MAP_HOST=8,
    LMEM_RESIZE_TO_MAX=16,
)
event_flags = _enum("event_flags", "DEFAULT BLOCKING_SYNC DISABLE_TIMING", INTERPROCESS=4)
func_cache = _enum("func_cache", "PREFER_NONE PREFER_SHARED PREFER_L1 PREFER_EQUAL")
shared_config = _enum("shared_config", "DEFAULT_BANK_SIZE FOUR_BYTE_BANK_SIZE EIGHT_BYTE_BANK_SIZE")
compute_mode = _enum("compute_mode", DEFAULT=0, PROHIBITED=2, EXCLUSIVE_PROCESS=3)
host_alloc_flags = _enum("host_alloc_flags", PORTABLE=1, DEVICEMAP=2, WRITECOMBINED=4)
mem_host_register_flags = _enum("mem_host_register_flags", PORTABLE=1, DEVICEMAP=2)
mem_attach_flags = _enum("mem_attach_flags", GLOBAL=1, HOST=2, SINGLE=4)
limit = _enum(
    "limit",
    "STACK_SIZE PRINTF_FIFO_SIZE MALLOC_HEAP_SIZE DEV_RUNTIME_SYNC_DEPTH "
    "DEV_RUNTIME_PENDING_LAUNCH_COUNT",
)
