"""A `%%gpukernel` cell that has a main()."""

from __future__ import annotations

import argparse
from pathlib import Path

from IPython.core.error import UsageError

from gpu_notebook.errors import Error
from gpu_notebook.magics.options import as_usage_errors
from gpu_notebook.programs import running
from gpu_notebook.programs.process import Command, describe_end
from gpu_notebook.support.tracebacks import public

_FOR_KERNELS = ("name", "show", "output", "constants", "ufunc")


@public
def run(text: str, options: argparse.Namespace) -> None:
    """The cell fails if the program does, so that Run All stops there."""
    for key in _FOR_KERNELS:
        if getattr(options, key):
            option = f"--{key.removesuffix('s')}"
            raise UsageError(f"{option} is not for a cell with main(), which runs as a program")
    with as_usage_errors():
        source = running.program_source(text, options.check, Path.cwd(), options.defines)
    device = running.device_for(options.device, options.check)
    checker = " with the checker" if options.check else ""
    print(f"Running on {device}{checker}", flush=True)
    with running.plain_warnings():
        result = running.run(source, device, Command())
    if result.returncode:
        raise Error(f"the program {describe_end(result.returncode)}")
