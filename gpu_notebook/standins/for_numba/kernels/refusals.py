"""Notes on the errors with which Numba refuses a kernel: the user's line, and what to do.

Numba cannot quote a line of a notebook's cell, and it words some of the usual mistakes by the part
of itself that has failed.
"""

from __future__ import annotations

import linecache
from typing import Any

from gpu_notebook.standins.for_numba.kernels import lines
from gpu_notebook.support.tracebacks import drop_frames, user_error

_NO_ALLOCATION = (
    "A kernel cannot allocate memory, as lists, strings, new arrays and copies of slices do. Use a "
    "tuple, `cuda.local.array`, an array from the arguments, or a loop over the elements."
)
_CURES = {  # By a part of the message.
    "NRT required but not enabled": _NO_ALLOCATION,
    "Only accept returning of array passed": _NO_ALLOCATION,
    "'build_list'": _NO_ALLOCATION,
    " to none for '$": "A kernel cannot return a value: write it to an array from the arguments.",
    "Numba type of <class 'function'>": (
        "A function that a kernel calls needs `@cuda.jit(device=True)`."
    ),
    "(<function shared.array": "Its shape must be a constant, and not an argument.",
    "(<function local.array": "Its shape must be a constant, and not an argument.",
    "'DeviceNDArray' object has no attribute 'tobytes'": (
        "Numba's built-in target cannot use a device array as a global: pass it as an argument."
    ),
    "'insert_unresolved_ref'": "A device function that calls itself needs a signature.",
    "`numba_get_py_random_state`": "A kernel takes its random numbers from `numba.cuda.random`.",
    "`numba_attempt_nocopy_reshape`": (
        "Numba's built-in target cannot reshape an array in a kernel: do it before the launch."
    ),
}


def explain(error: Exception) -> None:
    """For an error from compiling. Follow it with a bare `raise`."""
    for note in filter(None, [_quote(getattr(error, "loc", None)), cure(error)]):
        error.add_note(note)
    hide_frames(error)


def cure(error: Exception) -> str:
    return next((words for sign, words in _CURES.items() if sign in str(error)), "")


def hide_frames(error: BaseException) -> None:
    """What Numba raises is the user's error, as on a GPU. Follow it with a bare `raise`."""
    last = error.__traceback__
    while last is not None and last.tb_next is not None:
        last = last.tb_next
    if last is not None and str(last.tb_frame.f_globals.get("__name__")).startswith("numba."):
        user_error(error).__suppress_context__ = True  # Numba tries one way after another.
    drop_frames(error)


def _quote(place: Any) -> str:
    file = place and place.line and lines.users_file(place.filename)
    if not file:
        return ""
    row = linecache.getline(place.filename, place.line).rstrip()
    return f"On line {place.line} of {file.name}:\n{place.line:5} | {row}"
