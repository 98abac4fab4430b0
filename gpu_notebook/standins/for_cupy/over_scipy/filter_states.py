"""`lfilter` and `sosfilt`. Their state in CuPy is the last inputs and outputs, unlike SciPy's."""

from __future__ import annotations

from typing import Any

import numpy as np
import scipy.signal

from gpu_notebook.support.tracebacks import warn_user


def lfilter(b: Any, a: Any, x: Any, axis: int = -1, zi: Any = None) -> Any:
    """Filter along an axis. `zi` has the last `len(b) - 1` inputs, then `len(a) - 1` outputs."""
    a = np.atleast_1d(a)
    dtype = np.result_type(x, b / a[0], a)
    if zi is None:
        return scipy.signal.lfilter(b, a, x, axis).astype(dtype, copy=False)
    inputs, outputs = b.size - 1, a.size - 1
    x, state = np.moveaxis(x, axis, -1), np.moveaxis(np.atleast_1d(zi), axis, -1)
    length = state.shape[-1]
    if length != inputs + outputs:
        text = (
            f"`zi` has {length} values along the axis. Unlike SciPy's, CuPy's state is the last "
            f"{inputs} inputs and then the last {outputs} outputs: make it with its `lfilter_zi`."
        )
        if length < max(inputs, outputs):
            raise ValueError(text)
        warn_user(text, RuntimeWarning)
    state = np.broadcast_to(state, (*x.shape[:-1], length))
    precise = np.result_type(dtype, state, float)
    x = np.concatenate([state[..., :inputs], x], -1, dtype=precise)
    forced = scipy.signal.lfilter(b, 1, x)[..., inputs:]
    if outputs:  # Begin with the forcing that would have given the last outputs.
        past = scipy.signal.lfilter(a, 1, state[..., length - outputs :].astype(precise))
        forced = np.concatenate([past, forced], -1)
    y = scipy.signal.lfilter([1], a, forced).astype(dtype, copy=False)
    final = np.zeros(state.shape, dtype)
    final[..., :inputs] = x[..., x.shape[-1] - inputs :]
    final[..., length - outputs :] = y[..., y.shape[-1] - outputs :]
    return np.moveaxis(y[..., outputs:], -1, axis), np.moveaxis(final, -1, axis)


def lfilter_zi(b: Any, a: Any) -> Any:
    """The state after a long input of ones."""
    return np.concatenate([np.ones(b.size - 1), np.full(a.size - 1, b.sum() / a.sum())])


def lfiltic(b: Any, a: Any, y: Any, x: Any = None) -> Any:
    """The state after outputs `y` and inputs `x`, each with the latest first."""
    given = [(x, b.size - 1), (y, a.size - 1)]
    parts = [
        np.r_[past, np.zeros(count)][:count][::-1] for past, count in given if past is not None
    ]
    return np.concatenate(parts) if parts else None


def sosfilt(sos: Any, x: Any, axis: int = -1, zi: Any = None) -> Any:
    """Filter by second-order sections. `zi` has the last two inputs and outputs of each."""
    if zi is None:
        return scipy.signal.sosfilt(sos, x, axis)
    axis = np.lib.array_utils.normalize_axis_index(axis, x.ndim)
    wanted = (len(sos), *x.shape[:axis], 4, *x.shape[axis + 1 :])
    if zi.shape != wanted:
        raise ValueError(
            f"`zi` must have shape {wanted}, not {zi.shape}. Unlike SciPy's, CuPy's state is the "
            "last two inputs and outputs of each section: make it with its `sosfilt_zi`."
        )
    finals = []
    for section, state in zip(sos, zi, strict=True):
        x, final = lfilter(section[:3], section[3:], x, axis, state)
        finals.append(final)
    return x, np.stack(finals)


def sosfilt_zi(sos: Any) -> Any:
    """The state after a long input of ones."""
    levels = np.cumprod(np.r_[1, sos[:, :3].sum(1) / sos[:, 3:].sum(1)])
    return np.stack([levels[:-1], levels[:-1], levels[1:], levels[1:]], 1).astype(sos.dtype)
