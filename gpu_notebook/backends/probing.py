"""Finding out what a device's kernels can do, by running some."""

from __future__ import annotations

import functools

import numpy as np

from gpu_notebook.backends.interface import Device, LaunchShape
from gpu_notebook.backends.signature import Parameter, Signature, ValueType
from gpu_notebook.errors import Error
from gpu_notebook.support import dtypes
from gpu_notebook.toolchain.source import Source

_HEADERS = {"float64": "", "float16": "#include <cuda_fp16.h>\n"}  # Of the dtypes to try.
_KERNEL = '{}extern "C" __global__ void probe({}* x) {{ x[0] = x[0] + x[1]; }}'


def facts(device: Device) -> dict[str, str]:
    limits = device.limits
    return {
        "threads per block": f"{limits.threads_per_block}",
        "largest grid": " x ".join(map(str, limits.grid)),
        "shared memory per block": f"{limits.shared_bytes // 1024} KiB",
        **{dtype: _adds(device, dtype) for dtype in _HEADERS},
    }


def _adds(device: Device, dtype: str) -> str:
    try:
        return "yes" if _keeps_the_last_bit(device, dtype) else "no: a test kernel added wrongly"
    except Error as error:
        return f"no: {' '.join(str(error).split())[:200]}"


@functools.cache
def _keeps_the_last_bit(device: Device, dtype: str) -> bool:
    name, header = dtypes.of(dtype).cpp, _HEADERS[dtype]
    given = np.array([1, np.finfo(dtype).eps], dtype)
    pointer = Parameter("x", name, ValueType(given.itemsize, given.itemsize, given.dtype), True)
    program = device.build(Source(_KERNEL.format(header, name)))
    function = program.functions({"probe": Signature("probe", (pointer,))})["probe"]
    buffer, result = device.allocate(given.nbytes), np.empty_like(given)
    device.upload(buffer, given)
    function.launcher(LaunchShape((1, 1, 1), (1, 1, 1), 0))([buffer])
    device.download(buffer, result)
    return bool(result[0] == given[0] + given[1])
