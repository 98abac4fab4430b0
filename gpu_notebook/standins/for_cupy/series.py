"""`cupy.polynomial`: the few functions of NumPy's power series that CuPy has."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.polynomial import polynomial, polyutils

from gpu_notebook.standins.for_cupy.wrapping import lift

_SERIES, _UTILITIES = "cupy.polynomial.polynomial", "cupy.polynomial.polyutils"

polyvander = lift(polynomial.polyvander, order="K", module=_SERIES)
polycompanion = lift(polynomial.polycompanion, module=_SERIES)
polyval = lift(polynomial.polyval, host="c", module=_SERIES)
polyvalfromroots = lift(polynomial.polyvalfromroots, host="r", module=_SERIES)
as_series = lift(polyutils.as_series, sequences="alist", module=_UTILITIES)
trimcoef = lift(polyutils.trimcoef, module=_UTILITIES)


@lift(module=_UTILITIES)
def trimseq(seq: Any) -> Any:
    """The vector without its last zeros, but with at least one element."""
    if seq.ndim != 1:
        raise (ValueError if seq.ndim else TypeError)("Input must be 1-d array")
    return seq[: max(len(np.trim_zeros(seq, "b")), 1)]
