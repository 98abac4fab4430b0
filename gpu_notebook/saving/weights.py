"""Weights in ordinary safetensors files, which PyTorch reads and writes too."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from gpu_notebook.errors import FileError
from gpu_notebook.saving import container, encoding
from gpu_notebook.support.tracebacks import public
from gpu_notebook.tensors import ops
from gpu_notebook.tensors.tensor import Tensor

_FORMAT = "gpu_notebook.weights"


@public
def save_weights(weights: Any, path: container.PathLike) -> None:
    """Write a model's `state_dict()`, or a dict of tensors, to a safetensors file, atomically."""
    named = weights.state_dict() if hasattr(weights, "state_dict") else weights
    if not isinstance(named, Mapping):
        raise TypeError(
            f"save_weights takes a model or a dict and then a path, not {type(weights).__name__}"
        )
    arrays = {name: np.asarray(value) for name, value in named.items()}
    for name, array in arrays.items():
        if not (isinstance(name, str) and container.can_hold(array.dtype)):
            raise TypeError(f"save_weights takes tensors of numbers by name, which {name!r} is not")
    if "__metadata__" in arrays:
        raise ValueError("save_weights: safetensors files reserve the name '__metadata__'")
    container.write(path, container.encode(arrays, {"format": _FORMAT}))


@public
def load_weights(path: container.PathLike, device: str | None = None) -> dict[str, Tensor]:
    """The tensors of a safetensors file, for `load_state_dict`. bfloat16 becomes float32."""
    arrays, metadata = container.decode(container.read(path), str(path))
    if metadata.get("format") == encoding.FORMAT:
        raise FileError(f"{path} holds a tape; open it with `gn.load_tape`")
    return {name: ops.tensor(array, device=device) for name, array in arrays.items()}
