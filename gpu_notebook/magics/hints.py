"""A line of advice after a cell that was meant for a magic, or for a computer with CUDA."""

from __future__ import annotations

import functools
import re
import shutil
import sys
from typing import Any

from IPython.core.error import UsageError

from gpu_notebook.standins import emulation, home, imports

_MAGIC = re.compile(r"^[ \t]*(%%?)(gpukernel|gputape|cuda|cu)\b", re.M)
_CUDA = re.compile(r"^[^#'\"\n]*\b__(global|device)__\s+\w", re.M)
_LONG_STRING = re.compile(r"(\"{3}|'{3}).*?\1", re.S)  # It may be source for `gn.compile`.
_CHEVRONS = re.compile(r"(\w+)\s*<<<(.+?)>>>")
_PLUGIN_MAGIC = re.compile(r"magic (function )?`%%?(cu|cuda|cuda_run|cuda_group_\w+)` not found")
# Where a shell would run it: after `!`, `;`, `&&` or `|`, or at the start of a line of a script.
_COMMAND = rf"[ \t]*((?:/usr/local/cuda[\d.-]*/bin/)?(?:{'|'.join(home.COMMANDS)}))(?![\w.-])"
_IN_LINE = re.compile(rf"^[ \t]*(?:\w+[ \t]*=[ \t]*)?!(?:.*[;&|])?{_COMMAND}", re.M)
_IN_SCRIPT = re.compile(rf"(?:^|[;&|]){_COMMAND}", re.M)
_SCRIPT = re.compile(r"\s*%%(bash|sh|shell)\b")
_RUNS_NVCC = re.compile(r"^\s*(%%cuda|%%cu|%cuda_group_run)\b")
# What Numba, CuPy and PyTorch say.
_NO_GPU = re.compile(
    r"^(Cuda|Nvvm)SupportError|cudaError(InsufficientDriver|NoDevice)"
    r"|Torch not compiled with CUDA|Found no NVIDIA driver|CUDA_HOME environment variable is not"
    r"|is an NVIDIA driver library"
)
_EMULATE = "run `%gpuemulate` first, and the CPU stands in for an NVIDIA GPU and its tools."
_ON_A_GPU = "here, use `%pip install nvcc4jupyter`, `%load_ext nvcc4jupyter` and `%%cuda`."
_once = iter([f"there is no GPU here for what nvcc builds: {_EMULATE}"])


def after_cell(result: Any) -> None:
    if result is None:
        return
    is_unread = isinstance(result.error_before_exec, SyntaxError)
    # IPython takes `%%gputape` below a comment for an unknown line magic.
    error = result.error_in_exec
    is_unknown = isinstance(error, UsageError) and "magic function `%%gpu" in str(error)
    cell = result.info.raw_cell or ""
    hint = (is_unread or is_unknown) and _hint(cell)
    if hint := hint or _about_libraries(error) or _about_cuda(cell, error):
        print(f"Hint: {hint}", file=sys.stderr)


def _about_libraries(error: BaseException | None) -> str | None:
    if error is None:
        return None
    missing = error.name if isinstance(error, ModuleNotFoundError) else None
    if not emulation.is_on():
        said = f"{type(error).__name__}: {error}"
        lacks_gpu = missing in (*imports.REPLACED, "cuda", "cuda.core") or _NO_GPU.search(said)
        return _EMULATE if lacks_gpu and not _has_gpu() else None
    if type(error).__module__.startswith("cupy_backends."):
        return "this is the real CuPy, from before `%gpuemulate`: run your imports again."
    if isinstance(error, RuntimeError) and "not linked with support for cuda" in str(error):
        return "under emulation, use the classes of `torch.cuda`, such as `torch.cuda.Stream`."
    if missing == "numba":
        return 'install this package with its "numba" extra, or `%pip install numba`.'
    return None


def _about_cuda(cell: str, error: BaseException | None) -> str | None:
    lacks_module = isinstance(error, ModuleNotFoundError) and error.name in home.MODULES
    lacks_magic = isinstance(error, UsageError) and _PLUGIN_MAGIC.search(str(error))
    commands = (_IN_SCRIPT if _SCRIPT.match(cell) else _IN_LINE).findall(_LONG_STRING.sub("", cell))
    if not (lacks_module or lacks_magic or commands or _RUNS_NVCC.match(cell)):
        return None
    if emulation.is_on():
        return "such a magic must be the cell's first line, with two `%`." if lacks_magic else None
    if lacks_module or lacks_magic:
        return _ON_A_GPU if _has_gpu() else _EMULATE
    if _has_gpu():
        return None
    if missing := [command for command in commands if not shutil.which(command)]:
        return f"there is no `{missing[0]}` here: {_EMULATE}"
    return next(_once, None)  # The real nvcc may be wanted, for its PTX.


@functools.cache
def _has_gpu() -> bool:
    return emulation.has_gpu()


def _hint(cell: str) -> str | None:
    cell = _LONG_STRING.sub("", cell)
    if cell.lstrip().startswith("%%"):
        return None
    if magic := _MAGIC.search(cell):
        if magic[1] == "%":
            return f"write `%%{magic[2]}`, with two `%`, as the cell's first line."
        return f"`%%{magic[2]}` must be the cell's first line, above any comment."
    if _CUDA.search(cell):
        return "this looks like CUDA C++: start the cell with `%%gpukernel`."
    if launch := _CHEVRONS.search(cell):
        return f"from Python, launch with `{launch[1]}[{launch[2].strip()}](...)`."
    return None
