"""Compiling a cell to a cubin with NVRTC, as CuPy does. Nothing is loaded or run."""

from collections.abc import Callable

from benchmarks.report import MissingPeer
from benchmarks.timing import Contender

NAME = "NVRTC, to a cubin"


def contender(new_source: Callable[[], str]) -> Contender:
    try:
        from cupy_backends.cuda.libs import nvrtc

        nvrtc.getVersion()
    except (ImportError, RuntimeError):
        raise MissingPeer('install this package with its "nvrtc" extra') from None

    def run() -> None:
        program = nvrtc.createProgram(new_source(), "cell.cu", (), ())
        nvrtc.compileProgram(program, ["--gpu-architecture=sm_90"])
        assert nvrtc.getCUBIN(program)
        nvrtc.destroyProgram(program)

    run()
    return Contender(run)
