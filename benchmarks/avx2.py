"""Builds our kernels, PoCL's and the C loops as for a processor with AVX2 and nothing newer."""

import os
from dataclasses import replace

from gpu_notebook.errors import DeviceError
from gpu_notebook.toolchain import clang

CPU = "haswell"
_FEATURES = "sse2 sse3 ssse3 sse4.1 sse4.2 popcnt avx avx2 fma f16c bmi bmi2 lzcnt"


def restrict() -> None:
    """For the rest of this process. Nothing may have been built in it yet."""
    host = clang.host_target()
    if not host.has("avx2"):
        raise DeviceError("this processor has no AVX2")
    target = replace(host, cpu=CPU, features=tuple(f"+{name}" for name in _FEATURES.split()))
    clang.host_target = lambda: target  # type: ignore[assignment]
    os.environ.update(POCL_LLVM_CPU_NAME=CPU, POCL_KERNELLIB_NAME="avx2")
