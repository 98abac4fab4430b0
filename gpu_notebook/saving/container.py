"""Reading and writing safetensors files."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpu_notebook.errors import FileError
from gpu_notebook.saving import replacing
from gpu_notebook.support import dtypes

Arrays = Mapping[str, NDArray[Any]]
PathLike = str | os.PathLike[str]

_LENGTH_BYTES = 8  # A file starts with the length of its JSON header.
# By safetensors' names, such as F32. NumPy has no bfloat16.
_DTYPES = {
    row.short.upper(): np.dtype(name).newbyteorder("<")
    for name, row in dtypes.TABLE.items()
    if name != "bfloat16"
}


def can_hold(dtype: np.dtype[Any]) -> bool:
    return dtype.kind in "biuf" and dtype.itemsize <= 8


def encode(arrays: Arrays, metadata: Mapping[str, str]) -> bytes:
    import safetensors.numpy  # JupyterLite imports this module, and has no safetensors.

    dense = {name: np.asarray(x, x.dtype.newbyteorder("<"), "C") for name, x in arrays.items()}
    data = safetensors.numpy.save(dense, {**metadata, "sha256": _digest(dense, metadata)})
    # It orders the metadata at random, and Dask needs equal tapes to pickle alike.
    header, length = _header(data)
    text = json.dumps(header, ensure_ascii=False, separators=(",", ":"), sort_keys=True)
    body = memoryview(data)[_LENGTH_BYTES + length :]
    return b"".join([data[:_LENGTH_BYTES], text.encode().ljust(length), body])


def decode(data: bytes, what: str) -> tuple[dict[str, NDArray[Any]], dict[str, str]]:
    """The arrays and the metadata. A checksum, if there is one, has been verified."""
    import safetensors

    try:
        entries = safetensors.deserialize(data)  # type: ignore[no-untyped-call]
    except safetensors.SafetensorError as error:
        raise FileError(
            f"{what} is truncated, damaged or not a safetensors file: {error}"
        ) from None
    header, _ = _header(data)
    metadata = header.get("__metadata__") or {}
    arrays = {
        name: _array(name, entry, what) for name, entry in sorted(entries, key=lambda e: e[0])
    }
    is_ours = metadata.get("format", "").startswith("gpu_notebook")
    if is_ours and metadata.get("sha256") != _digest(arrays, metadata):
        raise FileError(f"{what} is damaged: its contents do not match their checksum")
    return arrays, metadata


def write(path: PathLike, data: bytes) -> None:
    try:
        replacing.replace(Path(path).expanduser(), data)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None


def read(path: PathLike) -> bytes:
    return Path(path).expanduser().read_bytes()


def _header(data: bytes) -> tuple[Any, int]:
    length = int.from_bytes(data[:_LENGTH_BYTES], "little")
    return json.loads(data[_LENGTH_BYTES : _LENGTH_BYTES + length]), length


def _array(name: str, entry: dict[str, Any], what: str) -> NDArray[Any]:
    if entry["dtype"] == "BF16":  # The upper half of a float32.
        flat = (np.frombuffer(entry["data"], "<u2").astype(np.uint32) << 16).view(np.float32)
    elif entry["dtype"] in _DTYPES:
        flat = np.frombuffer(entry["data"], _DTYPES[entry["dtype"]])
    else:
        raise FileError(f"{what} holds `{name}` as {entry['dtype']}, which a tensor cannot be")
    return flat.reshape(entry["shape"])


def _digest(arrays: Arrays, metadata: Mapping[str, str]) -> str:
    """Of all but the checksum itself. It is the same in every version of the formats."""
    notes = {key: value for key, value in metadata.items() if key != "sha256"}
    types = {name: [array.dtype.name, array.shape] for name, array in arrays.items()}
    digest = hashlib.sha256(json.dumps([notes, types], sort_keys=True).encode())
    for name in sorted(arrays):
        digest.update(arrays[name].reshape(-1).view(np.uint8).data)
    return digest.hexdigest()
