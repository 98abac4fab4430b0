"""Writing PNG by hand, since JupyterLite may have no imaging library."""

from __future__ import annotations

import struct
import zlib

import numpy as np
from numpy.typing import NDArray

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_RGBA = 6


def encode(pixels: NDArray[np.uint8]) -> bytes:
    """A whole file, from RGBA bytes with the top row first."""
    return start(pixels) + chunk(b"IDAT", compressed(pixels)) + chunk(b"IEND")


def start(pixels: NDArray[np.uint8]) -> bytes:
    height, width, _ = pixels.shape
    return _SIGNATURE + chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, _RGBA, 0, 0, 0))


def compressed(pixels: NDArray[np.uint8]) -> bytes:
    rows = np.pad(pixels.reshape(len(pixels), -1), ((0, 0), (1, 0)))  # Each names no filter.
    return zlib.compress(rows.tobytes())


def chunk(kind: bytes, data: bytes = b"") -> bytes:
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
