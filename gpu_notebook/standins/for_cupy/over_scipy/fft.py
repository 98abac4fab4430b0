"""`cupyx.scipy.fft`, which is also a backend for `scipy.fft`, and `cupyx.scipy.fftpack`."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
import scipy.fft
import scipy.fftpack

from gpu_notebook.standins.for_cupy.array import ndarray
from gpu_notebook.standins.for_cupy.conversion import asarray
from gpu_notebook.standins.for_cupy.fft import FORMS, HELPERS, VALUE_TYPES, transform
from gpu_notebook.standins.for_cupy.fft_plans import check_plan, get_fft_plan
from gpu_notebook.standins.for_cupy.over_scipy.tables import Table
from gpu_notebook.standins.for_cupy.signatures import Function, declared

table = Table(scipy.fft, uses_fft=True, order="C")
fftpack = Table(scipy.fftpack, uses_fft=True, order="C")
table.public |= {**HELPERS, "get_fft_plan": get_fft_plan}
fftpack.public["get_fft_plan"] = get_fft_plan


def _transform(name: str, value_type: str) -> Function:
    compute = transform(getattr(scipy.fft, name), value_type)

    def call(x: Any, overwrite_x: bool, norm: str | None = None, **options: Any) -> Any:
        if "shape" in options:  # As fftpack spells it.
            options["s"] = options.pop("shape")
        made = compute(x, norm, **options)
        if overwrite_x and value_type == "C2C" and _is_in_place(x, made, options):
            x[...] = made
            return x
        return made

    call.__doc__ = compute.__doc__
    return call


def _is_in_place(x: Any, made: Any, options: dict[str, Any]) -> bool:
    """Where cuFFT transforms in place, which programs rely on."""
    if (x.shape, x.dtype) != (made.shape, made.dtype):
        return False
    if "axis" in options:
        return bool(x.flags.c_contiguous and options["axis"] in (-1, x.ndim - 1))
    return bool(x.flags.forc)


for _stem, _value_type in VALUE_TYPES.items():
    for _form, _lengths in FORMS.items():
        _name, _call = _stem + _form, _transform(_stem + _form, _value_type)
        _parameters = f"x, {_lengths}, norm=None, overwrite_x=False, *, plan=None"
        table.add(_name, declared(_name, _parameters, _call), "x")
        if _value_type == "C2C":
            _lengths = _lengths.replace("s=None, axes", "shape=None, axes")
            _parameters = f"x, {_lengths}, overwrite_x=False, plan=None"
            fftpack.add(_name, declared(_name, _parameters, _call), "x")


def _of_type_2_or_3(function: Function) -> Function:
    @functools.wraps(function)
    def call(type: int, **options: Any) -> Any:
        if type in (1, 4):
            raise NotImplementedError("CuPy has only the types 2 and 3 of the DCT and the DST")
        return function(type=type, **options)

    return call


for _names, _form in ("dct dst idct idst", ""), ("dctn dstn idctn idstn", "n"):
    _parameters = f"x, type=2, {FORMS[_form]}, norm=None, overwrite_x=False"
    table.functions(_names, "x", _parameters, _of_type_2_or_3)
table.functions("fht ifht", "a A")


@table.function()
def next_fast_len(target: int, real: bool = False) -> int:
    """The next length with no prime factor above 7, for which cuFFT is fastest."""
    length: int = scipy.fft.next_fast_len(target)
    while length and length % 11 == 0:  # SciPy also counts 11.
        length = scipy.fft.next_fast_len(length + 1)
    return length


@fftpack.function("x")
def rfft(
    x: Any, n: int | None = None, axis: int = -1, overwrite_x: bool = False, plan: Any = None
) -> Any:
    """The transform of real numbers, with real and imaginary parts in turn."""
    check_plan(plan, x, n, axis, "R2C")
    return scipy.fftpack.rfft(x, n, axis)


fftpack.functions("irfft", "x")


def convert(dispatchables: Any, coerce: bool) -> Any:
    """For `scipy.fft.set_backend`: the arguments, if the arrays among them are on the device."""
    values = []
    for each in dispatchables:
        is_array = each.type is np.ndarray
        value = asarray(each.value) if is_array and coerce and each.coercible else each.value
        if is_array and not isinstance(value, ndarray):
            return NotImplemented
        values.append(value)
    return values


def dispatch(method: Any, args: Any, kwargs: Any) -> Any:
    """For `scipy.fft.set_backend`: call ours in place of SciPy's."""
    function = table.public.get(method.__name__)
    return NotImplemented if function is None else function(*args, **kwargs)


table.public |= {"__ua_domain__": "numpy.scipy.fft", "__ua_convert__": convert}
table.public["__ua_function__"] = dispatch
