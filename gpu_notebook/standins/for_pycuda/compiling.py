"""`SourceModule`: CUDA C++ for the `cpu` device, under the rules of PyCUDA's call of nvcc."""

from __future__ import annotations

import json
import os
import re
import shlex
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

from gpu_notebook import errors as ours
from gpu_notebook.frontends.cuda import declarations
from gpu_notebook.frontends.cuda.module import CudaModule
from gpu_notebook.kernels import inputs
from gpu_notebook.standins.for_pycuda import contexts
from gpu_notebook.standins.for_pycuda.errors import (
    CompileError,
    failure,
    lacking,
    no_textures,
    published,
)
from gpu_notebook.standins.for_pycuda.functions import Function
from gpu_notebook.standins.runtime import building, memory
from gpu_notebook.standins.runtime.errors import NOT_FOUND
from gpu_notebook.support.tracebacks import user_error
from gpu_notebook.support.wording import listed
from gpu_notebook.toolchain.source import Part

DEFAULT_NVCC_FLAGS = shlex.split(os.environ.get("PYCUDA_DEFAULT_NVCC_FLAGS", ""))
_MARK = b"gpu_notebook source\n"  # At the start of what stands for a cubin.
_INCLUDE = Path(__file__).with_name("include")
# Headers that have templates or overloads, for which nvcc 13 refuses `extern "C"`.
_CPP_HEADER = re.compile(
    r"(curand_kernel|cuda_fp16|cuda_bf16|cooperative_groups|mma)\.h|(thrust|cub|cuda)/.*|iostream|complex"
)
_NO_EXTERN_C = (
    'SourceModule puts the whole source in `extern "C"`. Pass `no_extern_c=True`, and write '
    '`extern "C"` before each kernel.'
)


def build(text: str, options: Sequence[str] | None, parts: tuple[Part, ...] = ()) -> CudaModule:
    contexts.current("cuModuleLoadDataEx")
    given = [*(DEFAULT_NVCC_FLAGS if options is None else options), f"-I{_INCLUDE}"]
    try:
        return building.build(text, given, parts=parts)
    except ours.CompileError as error:
        problem = str(error)
    raise _refusal(problem, given)


def _refusal(problem: str, options: Sequence[str]) -> CompileError:
    return user_error(CompileError("nvcc compilation failed", ["nvcc", *options], "", problem))


def _check_c_linkage(text: str) -> None:
    """Our own headers are C++ even where NVIDIA's are not, so the text is not really wrapped."""
    for node in declarations.parse(text).children:
        path = node.child_by_field_name("path") if node.type == "preproc_include" else None
        header = (path.text or b"").decode()[1:-1] if path else ""
        if node.type == "template_declaration" or _CPP_HEADER.fullmatch(header):
            what = f"{header} is C++, and" if header else "a template"
            problem = f'{what} may not have extern "C" linkage'
            raise _refusal(f"line {node.start_point[0] + 1}: {problem}. {_NO_EXTERN_C}", [])
    if '"C++"' not in text:
        found = [d for d in declarations.find(text) if not d.is_conditional and "::" not in d.name]
        for name, count in Counter(d.name for d in found if d.name.isidentifier()).items():
            if count > 1:
                problem = f'more than one instance of overloaded function `{name}` has "C" linkage'
                raise _refusal(f"{problem}. {_NO_EXTERN_C}", [])


@published()
class Module:
    """Compiled code."""

    def __init__(self, text: str, options: Sequence[str], no_extern_c: bool) -> None:
        self._recipe = text, options, no_extern_c
        self._module, self._context = build(text, options), contexts.current("cuModuleLoadDataEx")
        try:
            self._kernels = building.kernels_by_symbol(self._module)
        except ours.CompileError as error:
            raise _refusal(str(error), options) from None
        if not no_extern_c:
            _check_c_linkage(text)
            self._kernels = {x.name.rpartition("::")[2]: x for x in self._kernels.values()}

    def get_function(self, name: str) -> Function:
        if name in self._kernels:
            return Function(self._kernels[name], self._context)
        if name in self._module._kernels:
            cause = f'C++ has mangled the name of `{name}`: write `extern "C"` before it'
        else:
            cause = f"there is no kernel `{name}`; the module has {listed(self._kernels) or 'none'}"
        raise failure("cuModuleGetFunction", NOT_FOUND, cause)

    def get_global(self, name: str) -> tuple[int, int]:
        """The address and the size of a `__device__` or `__constant__` variable."""
        if (data := building.variable(self._module, name)) is None:
            raise failure("cuModuleGetGlobal", NOT_FOUND, f"there is no variable `{name}`")
        return memory.address_of(data), data.size

    def get_texref(self, name: str) -> NoReturn:
        raise no_textures("get_texref")

    def get_surfref(self, name: str) -> NoReturn:
        raise no_textures("get_surfref")


@published("pycuda.compiler")
class SourceModule(Module):
    """Compiled CUDA C++. `nvcc`, `keep`, `code` and `cache_dir` change nothing here."""

    def __init__(
        self,
        source: str,
        nvcc: str = "nvcc",
        options: Sequence[str] | None = None,
        keep: bool = False,
        no_extern_c: bool = False,
        arch: str | None = None,
        code: str | None = None,
        cache_dir: Any = None,
        include_dirs: Sequence[Any] | None = None,
    ) -> None:
        given = [*inputs.compiler_options(DEFAULT_NVCC_FLAGS if options is None else options)]
        given += [f"-I{folder}" for folder in include_dirs or ()]
        given += [f"-arch={arch}"] if arch else []
        super().__init__(inputs.source_text(source), given, bool(no_extern_c))

    @property
    def module(self) -> Module:
        return self


@published("pycuda.compiler")
class DynamicSourceModule(SourceModule):
    """One whose kernels may launch kernels."""

    def __init__(
        self,
        source: str,
        nvcc: str = "nvcc",
        options: Sequence[str] | None = None,
        *args: Any,
        cuda_libdir: Any = None,
        **kwargs: Any,
    ) -> None:
        given = [*(DEFAULT_NVCC_FLAGS if options is None else options), "-rdc=true"]
        super().__init__(source, nvcc, given, *args, **kwargs)


@published("pycuda.compiler")
def compile(source: str, *args: Any, target: str = "cubin", **kwargs: Any) -> bytes:
    """It takes SourceModule's arguments. A "cubin" is the source, for `module_from_buffer`."""
    module = SourceModule(source, *args, **kwargs)
    if target == "ptx":
        return module._module.ptx().encode()
    return _MARK + json.dumps(module._recipe).encode()


@published()
def module_from_buffer(buffer: Any, options: Any = None, message_handler: Any = None) -> Module:
    data = bytes(buffer)
    if not data.startswith(_MARK):
        raise lacking("Loading PTX or a real cubin", "give its CUDA C++ to SourceModule")
    return Module(*json.loads(data.removeprefix(_MARK)))


@published()
def module_from_file(filename: Any) -> Module:
    return module_from_buffer(Path(filename).read_bytes())
