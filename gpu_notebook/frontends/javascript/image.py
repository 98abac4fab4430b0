"""What a graphical kernel returns."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from gpu_notebook.backends.arrays import is_from
from gpu_notebook.backends.interop import as_array
from gpu_notebook.backends.structured import is_bfloat16
from gpu_notebook.frontends.javascript import png
from gpu_notebook.support.tracebacks import public
from gpu_notebook.tensors import ops
from gpu_notebook.tensors.state import state
from gpu_notebook.tensors.tensor import Tensor


class Image:
    """Colours from 0 to 1, as `this.color` sets them. A notebook shows it, with y going up.

    It is made from a 2D array, which is grey, or from one whose third axis is RGB or RGBA.
    Another kernel can take it, and reads `image[y][x]` as red, green, blue and alpha.
    """

    __module__ = "gpu_notebook"

    @public
    def __init__(self, colors: Any) -> None:
        self._given = colors if isinstance(colors, Tensor) else on_host("Image", colors)
        check_pixels("Image", self._given)
        can_tell = self._given.dtype.kind in "iu" and state.recording is None
        if can_tell and (highest := np.asarray(self._given).max(initial=0)) > 1:
            raise ValueError(
                f"Image: colours go from 0 to 1, not up to {highest}: divide bytes by 255"
            )

    @property
    def shape(self) -> tuple[int, ...]:
        """Height, width and 4."""
        return (*self._given.shape[:2], 4)

    @property
    def _colors(self) -> Tensor | NDArray[Any]:
        """With all four channels."""
        given = self._given
        if given.shape == self.shape:
            return given
        library: Any = ops if isinstance(given, Tensor) else np
        planes = given.reshape(*given.shape[:2], 1) if given.ndim == 2 else given
        rgb = library.broadcast_to(planes, (*given.shape[:2], 3))
        colors: Tensor | NDArray[Any] = library.concatenate(
            [rgb, library.ones_like(rgb[..., :1])], axis=2
        )
        return colors

    def numpy(self) -> NDArray[np.uint8]:
        """Its RGBA bytes with the top row first, as matplotlib and Pillow take them."""
        return as_bytes(np.asarray(self._colors)[::-1])

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(self.numpy(), dtype)

    def __repr__(self) -> str:
        return f"<image of {self.shape[1]} x {self.shape[0]} pixels>"

    def _repr_png_(self) -> bytes | None:
        is_pending = isinstance(self._given, Tensor) and self._given._storage.base.buffer is None
        return None if is_pending or 0 in self.shape else png.encode(self.numpy())


def on_host(caller: str, given: Any) -> NDArray[Any]:
    """Any library's array, or lists, in NumPy. It may share the memory of what was given."""
    if isinstance(given, Tensor):
        return given.numpy()
    if is_from(given, "torch", "Tensor"):
        given = given.detach().cpu().resolve_neg()
    try:
        if array := as_array(given):
            return array.to_host()
        is_like_array = hasattr(given, "__array__") or hasattr(given, "__array_interface__")
        if is_like_array or isinstance(given, list | tuple):
            return np.asarray(given)
    except (TypeError, ValueError) as error:
        raise TypeError(f"{caller}: {error}") from None
    raise TypeError(f"{caller}: an array is needed, not {type(given).__name__}")


def check_pixels(caller: str, array: Tensor | NDArray[Any]) -> None:
    """Refuse what is neither grey, RGB nor RGBA."""
    shape = array.shape
    if array.dtype.kind not in "biuf" and not is_bfloat16(array.dtype):
        raise TypeError(f"{caller}: the array must hold real numbers, not {array.dtype}")
    if len(shape) < 2 or shape[2:] not in ((), (1,), (3,), (4,)):
        is_transposed = len(shape) == 3 and shape[0] in (1, 3, 4)
        raise ValueError(
            f"{caller}: the shape must be (height, width), or (height, width, 3 or 4) for colours, "
            f"not {shape}{': move the channels to the last axis' if is_transposed else ''}"
        )


def as_bytes(colors: NDArray[Any]) -> NDArray[np.uint8]:
    """From 0 to 255, for colours from 0 to 1. NaN gives 0."""
    scaled = colors.clip(np.float32(0), np.float32(1))
    scaled[np.isnan(scaled)] = 0
    scaled *= 255
    pixels: NDArray[np.uint8] = np.rint(scaled, out=scaled).astype(np.uint8, order="C")
    return pixels
