"""A `CUDAExtension` in a setup.py. It is built into a Python file that holds its compiled units."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

from gpu_notebook.standins.for_torch.replacing import provide, wrap

_Function = Callable[..., Any]
_LOADER = '''\
"""An extension that was built for the GPU that gpu_notebook emulates."""

from gpu_notebook.standins.for_torch.loading import built as _built

globals().update(_built(__name__, __file__, {for_linker!r}))
'''


def _is_ours(extension: Any) -> bool:
    return getattr(extension, "is_for_emulation", False)


def _cuda_extension(name: str, sources: Any, *args: Any, **kwargs: Any) -> Any:
    """Describe an extension for `BuildExtension`, which builds it for the emulated GPU."""
    import setuptools  # type: ignore[import-untyped]

    for unused in "dlink", "dlink_libraries":  # All device code is linked together anyway.
        kwargs.pop(unused, None)
    extension: Any = setuptools.Extension(name, sources, *args, **kwargs)
    extension.is_for_emulation = True
    return extension


def _build_extensions(function: _Function, command: Any) -> None:
    every = command.extensions
    for extension in filter(_is_ours, every):
        _build(extension, Path(command.get_ext_fullpath(extension.name)))
    try:
        command.extensions = [each for each in every if not _is_ours(each)]
        if command.extensions:
            function(command)
    finally:
        command.extensions = every


def _get_ext_filename(function: _Function, command: Any, name: str) -> Any:
    ours = (each.name for each in command.extensions or () if _is_ours(each))
    if any(f".{each}".endswith(f".{name}") for each in ours):  # It may lack its package.
        return f"{Path(*name.split('.'))}.py"
    return function(command, name)


def _build(extension: Any, path: Path) -> None:
    from gpu_notebook.programs.building import objects
    from gpu_notebook.standins.for_torch import building, loading

    given = extension.extra_compile_args
    own = given if isinstance(given, dict) else {"cxx": given, "nvcc": given}
    macros = [f"-D{name}={value or 1}" for name, value in extension.define_macros]
    for_linker = [f"-L{Path(folder).absolute()}" for folder in extension.library_dirs]
    for_linker += [*(f"-l{name}" for name in extension.libraries), *extension.extra_link_args]
    for_cpp, for_cuda = ([*macros, *own.get(compiler, ())] for compiler in ("cxx", "nvcc"))
    flags = building.Flags(for_cpp, for_cuda, for_linker, extension.include_dirs)
    files = [*map(building.File.read, extension.sources)]
    made = loading.build(extension.name.rpartition(".")[2], files, flags)
    path.parent.mkdir(parents=True, exist_ok=True)
    record = objects.record(objects.UNITS, made.units)
    path.write_text(_LOADER.format(for_linker=for_linker) + record, encoding="utf-8")


def install(module: Any) -> None:
    """A `CppExtension` is left to the system's compiler."""
    provide(module, CUDAExtension=_cuda_extension)
    wrap(module.BuildExtension, "build_extensions", _build_extensions)
    wrap(module.BuildExtension, "get_ext_filename", _get_ext_filename)
