"""The only uses of PyOpenCL's private names. Each has a public twin, for later releases.

`tests/backends/test_private_names.py` fails when the public call would do as well.
"""

from __future__ import annotations

import warnings
from collections.abc import Callable
from typing import Any

import pyopencl as cl

IS_KNOWN = cl.VERSION < (2028,)  # Whether to trust this release to have them. 2026.1 does.


def new_program(context: Any, text: str) -> Any:
    """One that PyOpenCL does not cache, as drivers do that. So a failed build keeps its log."""
    if IS_KNOWN:
        return cl._cl._Program(context, text)
    with warnings.catch_warnings(action="ignore"):
        program = cl.Program(context, text)
        program.get_info(cl.program_info.NUM_DEVICES)  # Any question defeats the cache.
    return program


def build(program: Any, options: str) -> None:
    """The public call warns of any log, and silencing a warning is not safe for threads."""
    if IS_KNOWN:
        program._build(options.encode())
    else:
        with warnings.catch_warnings(action="ignore"):
            program.build(options)


def bytes_setter(kernel: Any) -> Callable[[int, bytes], None]:
    """`set_arg` takes 8 us to find that a value is bytes, a hundred times as long as this."""
    setter: Callable[[int, bytes], None] = kernel._set_arg_buf if IS_KNOWN else kernel.set_arg
    return setter
