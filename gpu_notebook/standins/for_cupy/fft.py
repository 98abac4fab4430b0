"""`cupy.fft`, and the rules that `cupyx.scipy.fft` shares with it."""

from __future__ import annotations

from typing import Any

import numpy as np

from gpu_notebook.standins.for_cupy.fft_plans import Plan, check_plan
from gpu_notebook.standins.for_cupy.signatures import Function, declared
from gpu_notebook.standins.for_cupy.wrapping import lift
from gpu_notebook.support.tracebacks import warn_user

_MODULE = "cupy.fft"
# cuFFT's kind of each transform. Each also has a form that ends in "2", and one in "n".
VALUE_TYPES = {"fft": "C2C", "ifft": "C2C", "rfft": "R2C", "ihfft": "R2C"}
VALUE_TYPES |= {"irfft": "C2R", "hfft": "C2R"}
FORMS = {"": "n=None, axis=-1", "2": "s=None, axes=(-2, -1)", "n": "s=None, axes=None"}


def transform(function: Function, value_type: str) -> Function:
    """Of NumPy's or SciPy's function. It takes the arguments of any form, by keyword."""

    def compute(
        a: Any,
        norm: str | None,
        n: int | None = None,
        axis: int | None = None,
        s: Any = None,
        axes: Any = None,
        plan: Plan | None = None,
    ) -> Any:
        if a.dtype.kind == "c" and value_type == "R2C":
            text = "Casting complex values to real discards the imaginary part"
            warn_user(text, np.exceptions.ComplexWarning)
            a = a.real
        if a.dtype.char not in "fdFD":
            a = a.astype(np.float32 if a.dtype == np.float16 else np.float64)
        if axis is not None:
            check_plan(plan, a, n, axis, value_type)
            return function(a, n, axis, norm)
        if axes is None:
            axes = tuple(range(-(a.ndim if s is None else np.size(s)), 0))
        if not np.size(axes):
            if value_type != "C2C":
                raise IndexError("a real transform needs at least one axis")
            return a
        check_plan(plan, a, s, axes, value_type)
        if np.iterable(s) and None in s:
            s = _with_defaults(s, a, axes, value_type)
        return function(a, s, axes, norm)

    compute.__doc__ = f"As `{function.__module__}.{function.__name__}`, on the device."
    return compute


def _with_defaults(s: Any, a: Any, axes: Any, value_type: str) -> list[int]:
    defaults = [a.shape[axis] for axis in axes]
    if value_type == "C2R":
        defaults[-1] = 2 * (defaults[-1] - 1)
    return [default if n is None else n for n, default in zip(s, defaults, strict=True)]


@lift(operands="n d", module=_MODULE)
def fftfreq(n: int, d: Any = 1.0) -> Any:
    """The frequencies of the results of `fft`."""
    return np.fft.fftfreq(n, d)


@lift(operands="n d", module=_MODULE)
def rfftfreq(n: int, d: Any = 1.0) -> Any:
    """The frequencies of the results of `rfft`."""
    return np.fft.rfftfreq(n, d)


HELPERS = {
    "fftfreq": fftfreq,
    "rfftfreq": rfftfreq,
    "fftshift": lift(np.fft.fftshift, host="x", module=_MODULE),
    "ifftshift": lift(np.fft.ifftshift, host="x", module=_MODULE),
}
TRANSFORMS = {
    name: lift(
        declared(name, f"a, {parameters}, norm=None", transform(getattr(np.fft, name), value_type)),
        module=_MODULE,
    )
    for stem, value_type in VALUE_TYPES.items()
    for form, parameters in FORMS.items()
    if hasattr(np.fft, name := stem + form)
}
