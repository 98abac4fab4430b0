"""`gn.run_program`, and the choice of device that the magic and the command line share."""

from __future__ import annotations

import os
import sys
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from gpu_notebook.backends import selection
from gpu_notebook.errors import DeviceError
from gpu_notebook.kernels import inputs
from gpu_notebook.programs.options import checked
from gpu_notebook.programs.output import MAX_KEPT
from gpu_notebook.programs.process import Command, ProgramResult
from gpu_notebook.support import debugging, emulated
from gpu_notebook.support.tracebacks import public, warn_user
from gpu_notebook.toolchain.source import USER_FILE, Source

_UNNAMED = "program.cu"  # The `__FILE__` of a program that is given as a string.


@public
def run_program(
    source: str,
    *,
    args: Iterable[object] = (),
    device: str | None = None,
    check: bool | None = None,
    options: Iterable[str] = (),
    files: Iterable[str | os.PathLike[str]] = (),
    input: str | bytes | None = None,
) -> ProgramResult:
    """Compile and run CUDA C++ that has a `main()`, as a process of its own.

    Its output is shown as it comes, and the result has it as `stdout` and `stderr`, with the exit
    status as `returncode`. `args` are its command line. `options` are nvcc's, such as `-O3`.
    `files` are the program's other `.cu`, `.cpp`, `.c` and object files. `input` is all of its
    standard input; without it, a notebook prompts for a line whenever the program waits for one.
    On `cpu`, a sample is checked and findings are warnings; `check=True` checks all on `cpu` and
    raises, and `check=False` checks nothing. Raises CompileError, and KernelError if a kernel goes
    wrong.
    """
    words = [*inputs.compiler_options(options), *_files(files)]
    unit = program_source(source, check, Path.cwd(), options=words, file=_UNNAMED)
    command = Command(_arguments(args), input=_input(input))
    result = run(unit, device_for(device, unit.check), command)
    if result.truncated:
        message = (
            f"the program printed more than the {MAX_KEPT:,} characters that a result keeps, so "
            "the middle is left out. For all of it: python -m gpu_notebook run FILE > OUTPUT"
        )
        warn_user(message, RuntimeWarning)
    return result


def program_source(
    text: str,
    check: bool | None,
    folder: Path,
    defines: Mapping[str, Any] | None = None,
    options: Iterable[str] = (),
    file: str = USER_FILE,
) -> Source:
    """`folder` is where its own headers are, and `file` is its `__FILE__`."""
    return Source(
        inputs.source_text(text),
        before=inputs.define_lines(defines),
        options=(f"-I{folder.absolute()}", *checked(options)),
        check=emulated.check() if check is None else inputs.check_level(check),
        file=file,
        is_program=True,
    )


def device_for(name: str | None, check: bool | None) -> str:
    """A program on `cuda` needs nvcc but not CuPy, so that device is not opened if it is named."""
    if not check and name is not None and selection.class_of(name).program_compiler == "nvcc":
        return selection.family_of(name)
    found = selection.for_kernels(name, check)
    if found.program_compiler is None:
        raise DeviceError(f"a program with main() runs on cuda or cpu, not on {found.name}")
    return found.name


def run(source: Source, device: str, command: Command) -> ProgramResult:
    from gpu_notebook.programs import on_cpu, on_gpu  # JupyterLite has no psutil.

    with brief_interrupts("the program was stopped"):
        if selection.class_of(device).program_compiler == "nvcc":
            return on_gpu.run(source, command)
        return on_cpu.run(source, command)


@contextmanager
def brief_interrupts(what: str) -> Iterator[None]:
    """IPython shows one line for an interrupt here. Its traceback would quote the whole source."""
    try:
        yield
    except KeyboardInterrupt as interrupt:
        if not debugging.is_on():
            row = f"\x1b[31mKeyboardInterrupt\x1b[39m: {what}"
            vars(interrupt)["_render_traceback_"] = lambda: [row]
        raise


@contextmanager
def plain_warnings() -> Iterator[None]:
    """Where there is no line of Python for them to point at."""

    def show(message: Warning | str, category: type[Warning], *place: Any, **more: Any) -> None:
        print(f"{category.__name__}: {message}", file=sys.stderr, flush=True)

    with warnings.catch_warnings():
        warnings.showwarning = show
        yield


def _files(given: Iterable[str | os.PathLike[str]]) -> list[str]:
    if isinstance(given, str | os.PathLike) or not isinstance(given, Iterable):
        raise TypeError(f"files must be a list, such as ['kernels.cu'], not {given!r}")
    return [os.fspath(file) for file in given]


def _input(given: object) -> bytes | None:
    if given is not None and not isinstance(given, str | bytes):
        raise TypeError(f"input must be a string or bytes, not {type(given).__name__}")
    return given.encode() if isinstance(given, str) else given


def _arguments(given: Iterable[object]) -> list[str]:
    if isinstance(given, str | bytes) or not isinstance(given, Iterable):
        raise TypeError(f"args must be a list, such as ['--size', 1024], not {given!r}")
    words = [os.fsdecode(word) if isinstance(word, bytes) else str(word) for word in given]
    if any("\0" in word for word in words):
        raise ValueError("args cannot hold a null character")
    return words
