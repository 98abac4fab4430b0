"""Which GPU the `cpu` device stands in for, and how many, as `%gpuemulate` has set them.

They are kept in the environment, so that commands and programs agree with the notebook.
"""

from __future__ import annotations

import os
import re
import sys
import uuid

from gpu_notebook.errors import DeviceError
from gpu_notebook.support import gpus
from gpu_notebook.support.wording import listed

MODEL_VARIABLE, COUNT_VARIABLE = "GPU_NOTEBOOK_GPU", "GPU_NOTEBOOK_GPUS"
CHECK_VARIABLE = "GPU_NOTEBOOK_CHECK"
CHECKS = {"all": True, "sample": None, "none": False}
MAX_COUNT = 16


def replaces_libraries() -> bool:
    """Whether `import cupy` gives the stand-in. `standins/imports.py` has the hook."""
    return "gpu_notebook_emulates" in sys.__dict__  # A failing `hasattr` takes a microsecond.


def gpu() -> gpus.Gpu:
    """The one for code that names no architecture."""
    name = os.environ.get(MODEL_VARIABLE, "").strip()
    try:
        return named(name) if name else gpus.DEFAULT
    except ValueError as error:
        raise DeviceError(f"{MODEL_VARIABLE}: {error}") from None


def count() -> int:
    text = os.environ.get(COUNT_VARIABLE, "").strip() or "1"
    if text not in map(str, range(1, MAX_COUNT + 1)):
        raise DeviceError(f"{COUNT_VARIABLE} is {text!r}, and must be from 1 to {MAX_COUNT}")
    return int(text)


def check() -> bool | None:
    """The `check` of kernels and programs that make no choice of their own."""
    return CHECKS.get(os.environ.get(CHECK_VARIABLE, ""))


def visible() -> list[int]:
    """The number in the machine of each device that a program sees.

    CUDA_VISIBLE_DEVICES counts only with `COUNT_VARIABLE`, as it is otherwise meant for real GPUs.
    """
    every, names = list(range(count())), os.environ.get("CUDA_VISIBLE_DEVICES")
    if names is None or not os.environ.get(COUNT_VARIABLE):
        return every
    numbers = {name: n for n in every for name in (str(n), f"GPU-{uuid_of(n)}")}
    found: list[int] = []
    for name in map(str.strip, names.split(",")):
        if name not in numbers or numbers[name] in found:  # CUDA reads up to the first wrong one.
            break
        found.append(numbers[name])
    if not found:
        raise DeviceError(f"CUDA_VISIBLE_DEVICES is {names!r}, which hides every emulated GPU")
    return found


def uuid_of(number: int) -> uuid.UUID:
    return uuid.UUID(int=number)


def named(name: str) -> gpus.Gpu:
    """By a model such as "A100", or an architecture such as "sm_80"."""
    for each in gpus.GPUS:
        if name.lower() in (model_of(each).lower(), f"sm_{each.architecture}"):
            return each
    raise ValueError(f"there is no GPU {name!r}; the GPUs are {listed(map(model_of, gpus.GPUS))}")


def model_of(each: gpus.Gpu) -> str:
    """The first word of its name that has a digit."""
    return next(word for word in re.split(r"[ -]", each.name) if re.search(r"\d", word))


def title_of(each: gpus.Gpu) -> str:
    return f"{each.name} (emulated on the CPU)"
