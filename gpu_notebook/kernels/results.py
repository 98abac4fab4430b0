"""The result of a call, as the kind of array that the caller passed."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpu_notebook.tensors import ops
from gpu_notebook.tensors.tensor import Tensor


def like(result: Tensor | NDArray[Any], arguments: Sequence[Any]) -> Any:
    """A Tensor if any argument is one, else the first other library's array, else NumPy's."""
    for given in arguments:
        if isinstance(given, Tensor):
            return result if isinstance(result, Tensor) else ops.tensor(result, device=given.device)
    for given in arguments:
        library: Any = sys.modules.get(type(given).__module__.partition(".")[0])
        if library is not np and hasattr(given, "__dlpack_device__"):
            if (
                isinstance(result, Tensor)
                and result.__dlpack_device__() == given.__dlpack_device__()
            ):
                return getattr(library, "from_dlpack", np.asarray)(result)
            where = {"device": given.device} if library.__name__ == "torch" else {}
            return getattr(library, "asarray", np.asarray)(np.asarray(result), **where)
    return np.asarray(result)
