"""Messages about a kernel in Python, from those that are worded for CUDA C++."""

from __future__ import annotations

import re

_PHRASES = {
    "`blockIdx.x * blockDim.x + threadIdx.x`": "`cuda.grid(1)`",
    "`gridDim.x * blockDim.x`": "`cuda.gridsize(1)`",
    "`grid.size()`": "`cuda.gridsize(1)`",
    "atomicAdd(p, 0)": "atomicAdd(array, index, 0)",
    "through a volatile pointer": "with atomicAdd(array, index, 0)",
    "use `extern __shared__` and launch with [grid, block, bytes]": "use global memory",
    "an `extern __shared__` array is the third value in kernel[grid, block, bytes]": (
        "a shared array of length 0\n  is the fourth value in kernel[grid, block, stream, bytes]"
    ),
    "`--check` (`check=True`)": "`%gpuemulate --check`",
    "`__shared__` memory": "shared memory",
    "as from `empty`: fill it, or make it with zeros": (
        "as from `cuda.device_array`: fill it, or use `cuda.to_device`"
    ),
}
_FUNCTION = re.compile(r"\b__(?=syncthreads|syncwarp|threadfence|shfl_|ballot_)")
_INDEX = re.compile(r"\b(?=(?:threadIdx|blockIdx|blockDim|gridDim)\b)")
_ATOMIC = re.compile(r"\batomic(Add|Sub|And|Or|Xor|Max|Min|Inc|Dec|Exch|CAS)\b")


def in_python(words: str) -> str:
    for phrase, replacement in _PHRASES.items():
        words = words.replace(phrase, replacement)
    words = _INDEX.sub("cuda.", _FUNCTION.sub("cuda.", words))
    return _ATOMIC.sub(_atomic, words)


def _atomic(found: re.Match[str]) -> str:
    name = found[1].lower()
    return f"cuda.atomic.{name}_" if name in ("and", "or") else f"cuda.atomic.{name}"
