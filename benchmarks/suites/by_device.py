"""The suites of each device. A suite yields rows, and runs with its device current.

Together, those of `cuda` must take less than five minutes.
"""

from collections.abc import Callable, Iterator

from benchmarks.report import Row
from benchmarks.suites import (
    canvas,
    checker,
    compiling,
    convolution,
    cupy_standin,
    curves,
    default_check,
    first_calls,
    javascript,
    kernels,
    launching,
    memory,
    numba_cuda,
    programs,
    tapes,
    tapes_fresh,
    tapes_on_gpu,
    tiles,
    xarray_dask,
)

Suite = Callable[[], Iterator[Row | str]]

SUITES: dict[str, dict[str, Suite]] = {
    "cpu": {
        "memory": memory.during_launches,  # First, while there is no freed memory to reuse.
        "kernels": kernels.wide_set,
        "launch": launching.against_pocl,
        "compile": compiling.against_nvrtc,
        "programs": programs.against_nvcc,
        "simulator": kernels.against_simulator,
        "numba": numba_cuda.against_others,
        "checker": checker.against_others,
        "checker-memory": checker.memory_used,
        "default-check": default_check.against_none,
        "tapes": tapes.against_the_fastest,
        "encoders": tapes.encoders,
        "convolution": convolution.on_cpu,
        "first-run": tapes_fresh.against_torch_compile,
        "tape-memory": tapes_fresh.memory,
        "curve": curves.in_a_kernel,
        "canvas": canvas.against_imshow,
        "canvas-memory": canvas.memory,
        "js": javascript.against_gpu_js,
        "first-calls": first_calls.against_others,
        "cupy": cupy_standin.against_numpy,
        "ufunc": xarray_dask.against_xarray,
        "cluster": xarray_dask.scaling,
    },
    "cuda": {
        "kernels": kernels.against_raw_kernel,
        "launch": launching.against_raw_kernel,
        "compile": compiling.against_nvrtc,
        "tapes": tapes_on_gpu.against_pytorch,
        "convolution": convolution.on_gpu,
        "js": javascript.against_cuda_c,
        "ufunc": xarray_dask.against_elementwise_kernel,
        "cluster": xarray_dask.scaling,
        "encoders": tapes.encoders,
        "tape-memory": tapes_fresh.memory,
    },
    "opencl": {"tiles": tiles.against_naive},
    "webgpu": {"tiles": tiles.against_naive},
}
