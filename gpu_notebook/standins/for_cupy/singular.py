"""What a singular matrix does: CuPy raises only under `cupyx.errstate(linalg="raise")`."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.linalg import LinAlgError

from gpu_notebook.standins.for_cupy.signatures import Function
from gpu_notebook.support.tracebacks import warn_user

_FLOATING_POINT_ERRORS = ("divide", "over", "under", "invalid")


class _Setting(threading.local):
    linalg = "ignore"


_setting = _Setting()


def geterr() -> dict[str, Any]:
    """What errors do in this thread. Only `linalg` can be set."""
    return {**dict.fromkeys(_FLOATING_POINT_ERRORS), "linalg": _setting.linalg}


def seterr(
    *,
    divide: None = None,
    over: None = None,
    under: None = None,
    invalid: None = None,
    linalg: str | None = None,
) -> dict[str, Any]:
    """With `linalg="raise"`, a singular matrix raises LinAlgError. Gives the old settings."""
    if (divide, over, under, invalid) != (None,) * 4 or linalg not in (None, "ignore", "raise"):
        raise NotImplementedError("CuPy can only set `linalg`, to 'ignore' or 'raise'")
    old, _setting.linalg = geterr(), linalg or _setting.linalg
    return old


@contextlib.contextmanager
def errstate(
    *,
    divide: None = None,
    over: None = None,
    under: None = None,
    invalid: None = None,
    linalg: str | None = None,
) -> Iterator[None]:
    """`seterr`, for the length of a `with`."""
    old = seterr(divide=divide, over=over, under=under, invalid=invalid, linalg=linalg)
    try:
        yield
    finally:
        seterr(**old)


def warn_of_garbage(name: str, cause: str) -> None:
    warn_user(
        f"{name}: {cause}. CuPy raises no error for this, and on a GPU the result is meaningless; "
        "here it is NaN. Use `cupyx.errstate(linalg='raise')` to get a LinAlgError.",
        RuntimeWarning,
    )


def or_nan(name: str, function: Function, *stacks: Any) -> Any:
    """`function(*stacks)`. Where NumPy would raise for one matrix, that one's results are NaN."""
    try:
        return function(*stacks)
    except LinAlgError as error:
        if _setting.linalg == "raise":
            raise
        warn_of_garbage(name, str(error).lower())
    matrices, *others = stacks
    identity = np.eye(*matrices.shape[-2:], dtype=matrices.dtype)
    mended, failed = matrices.copy(), np.zeros(matrices.shape[:-2], bool)
    for index in np.ndindex(failed.shape):
        try:
            function(matrices[index], *(each[index] for each in others))
        except LinAlgError:
            mended[index], failed[index] = identity, True
    made = function(mended, *others)
    for part in made if isinstance(made, tuple) else [made]:
        part[failed] = np.nan
    return made


for _function in geterr, seterr, errstate:
    _function.__module__ = "cupyx"
