"""One primitive on tensors, with no checks of users' arguments and no history."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from gpu_notebook.backends.interface import Device
from gpu_notebook.backends.selection import resolve
from gpu_notebook.tensors import dispatch
from gpu_notebook.tensors.storage import Elements, Shape
from gpu_notebook.tensors.tensor import Tensor, over

Operand = Tensor | np.generic


def apply(
    op: str, operands: Sequence[Operand], *attributes: Any, device: Device | None = None
) -> Tensor:
    """It runs on `device`, or else on that of the first tensor, or else on the current one."""
    storages = [x._storage if isinstance(x, Tensor) else x for x in operands]
    for x in storages:
        if device is None and isinstance(x, Elements):
            device = x.device
            break
    return over(dispatch.apply(op, storages, attributes, device or resolve()))


def spread(number: Operand, shape: Shape, beside: Tensor) -> Tensor:
    """A number at every position of a shape, on another tensor's device. A tape stores nothing."""
    return apply("broadcast", [number], shape, device=beside._storage.device)
