"""`torch.utils.cpp_extension`: its `load` and `load_inline` build for the emulated GPU."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

from gpu_notebook.standins.for_torch import setups
from gpu_notebook.standins.for_torch.replacing import provide
from gpu_notebook.toolchain.source import quoted

_Words = Sequence[str] | None


def load(
    name: str,
    sources: Any,
    extra_cflags: _Words = None,
    extra_cuda_cflags: _Words = None,
    extra_sycl_cflags: _Words = None,
    extra_ldflags: _Words = None,
    extra_include_paths: _Words = None,
    build_directory: str | None = None,
    verbose: bool = False,
    with_cuda: bool | None = None,
    with_sycl: bool | None = None,
    is_python_module: bool = True,
    is_standalone: bool = False,
    keep_intermediates: bool = True,
) -> ModuleType | None:
    """Build an extension from C++ and CUDA files, for the emulated GPU, and load it."""
    if is_standalone or with_sycl:
        option = "with_sycl" if with_sycl else "is_standalone"
        raise NotImplementedError(f"the emulated GPU cannot build an extension with `{option}`")
    paths = [sources] if isinstance(sources, str | os.PathLike) else sources
    given = extra_cflags, extra_cuda_cflags, extra_ldflags, extra_include_paths
    return _load(name, [*map(Path, paths)], given, verbose, is_python_module)


def load_inline(
    name: str,
    cpp_sources: str | Sequence[str],
    cuda_sources: str | _Words = None,
    sycl_sources: str | _Words = None,
    functions: str | _Words | dict[str, str] = None,
    extra_cflags: _Words = None,
    extra_cuda_cflags: _Words = None,
    extra_sycl_cflags: _Words = None,
    extra_ldflags: _Words = None,
    extra_include_paths: _Words = None,
    build_directory: str | None = None,
    verbose: bool = False,
    with_cuda: bool | None = None,
    with_sycl: bool | None = None,
    is_python_module: bool = True,
    with_pytorch_error_handling: bool = True,
    keep_intermediates: bool = True,
    use_pch: bool = False,
    no_implicit_headers: bool = False,
) -> ModuleType | None:
    """Build an extension from strings of C++ and CUDA, for the emulated GPU, and load it."""
    if sycl_sources or with_sycl:
        raise NotImplementedError("the emulated GPU cannot build an extension with SYCL")
    folder, cpp = Path(build_directory or "").absolute(), _joined(cpp_sources)
    if functions is not None:
        cpp += _module_for(functions)
    files = [(str(folder / "main.cpp"), cpp, not no_implicit_headers)]
    if cuda := _joined(cuda_sources or ""):
        files.append((str(folder / "cuda.cu"), cuda, not no_implicit_headers))
    given = extra_cflags, extra_cuda_cflags, extra_ldflags, extra_include_paths
    return _load(name, files, given, verbose, is_python_module)


def _joined(sources: str | Sequence[str]) -> str:
    return sources if isinstance(sources, str) else "\n".join(sources)


def _module_for(functions: Any) -> str:
    if isinstance(functions, str | list):
        functions = {
            name: name for name in ([functions] if isinstance(functions, str) else functions)
        }
    if not isinstance(functions, dict):
        raise ValueError(f"Expected 'functions' to be a list or dict, but was {type(functions)}")
    rows = [f"m.def({quoted(name)}, {name}, {quoted(doc)});" for name, doc in functions.items()]
    return "\n".join(["", "PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {", *rows, "}"])


def _load(
    name: str, files: Sequence[Any], given: Sequence[_Words], verbose: bool, is_module: bool
) -> ModuleType | None:
    """Each file is a path, or the members of a `File`."""
    from gpu_notebook.standins.for_torch import loading  # PyTorch itself imports this module.
    from gpu_notebook.standins.for_torch.building import File, Flags

    if verbose:
        print(f"Building extension module {name} for the emulated GPU...")
    read = [File(*each) if isinstance(each, tuple) else File.read(each) for each in files]
    flags = Flags(*(words or () for words in given))
    return loading.start(loading.build(name, read, flags), is_module)


def adapt(module: Any) -> None:
    """`imports.py` calls this."""
    provide(module, load=load, load_inline=load_inline)
    module.CUDA_HOME = os.environ.get("CUDA_HOME")
    setups.install(module)
