"""Files and text, which NumPy reads and writes on the host."""

from __future__ import annotations

from typing import Any

import numpy as np

from gpu_notebook.standins.for_cupy.array import ndarray
from gpu_notebook.standins.for_cupy.conversion import asarray, asnumpy
from gpu_notebook.standins.for_cupy.routines.declaring import direct


def _add_reader(name: str) -> None:
    def read(*args: Any, **kwargs: Any) -> ndarray:
        return asarray(getattr(np, name)(*args, **kwargs))

    read.__name__ = name
    direct(read)


for _name in "frombuffer", "fromfile", "fromfunction", "fromiter", "fromstring":
    _add_reader(_name)
_add_reader("loadtxt")
_add_reader("genfromtxt")


class NpzFile:
    """As CuPy's, it is only indexed and closed: it has no `files` or `keys`."""

    __module__ = "cupy"

    def __init__(self, npz_file: Any) -> None:
        self.npz_file = npz_file

    def __enter__(self) -> NpzFile:
        return self

    def __exit__(self, *details: object) -> None:
        self.close()

    def __getitem__(self, key: str) -> ndarray:
        return asarray(self.npz_file[key])

    def close(self) -> None:
        self.npz_file.close()


@direct
def load(file: Any, mmap_mode: Any = None, allow_pickle: Any = None) -> Any:
    found = np.load(file, mmap_mode, bool(allow_pickle))
    if isinstance(found, np.lib.npyio.NpzFile):
        return NpzFile(found)
    return asarray(found) if isinstance(found, np.ndarray) else found


@direct
def save(file: Any, arr: Any, allow_pickle: Any = None) -> None:
    np.save(file, asnumpy(arr), allow_pickle is None or allow_pickle)


@direct
def savez(file: Any, *args: Any, **kwds: Any) -> None:
    _save_all(np.savez, file, args, kwds)


@direct
def savez_compressed(file: Any, *args: Any, **kwds: Any) -> None:
    _save_all(np.savez_compressed, file, args, kwds)


def _save_all(write: Any, file: Any, unnamed: Any, named: dict[str, Any]) -> None:
    write(file, *map(asnumpy, unnamed), **{name: asnumpy(each) for name, each in named.items()})


@direct
def savetxt(fname: Any, X: Any, *args: Any, **kwargs: Any) -> None:
    np.savetxt(fname, asnumpy(X), *args, **kwargs)


@direct
def array_repr(
    arr: Any, max_line_width: Any = None, precision: Any = None, suppress_small: Any = None
) -> str:
    return np.array_repr(asnumpy(arr), max_line_width, precision, suppress_small)


@direct
def array_str(
    arr: Any, max_line_width: Any = None, precision: Any = None, suppress_small: Any = None
) -> str:
    return np.array_str(asnumpy(arr), max_line_width, precision, suppress_small)


@direct
def array2string(a: Any, *args: Any, **kwargs: Any) -> str:
    return np.array2string(asnumpy(a), *args, **kwargs)


@direct
def format_float_positional(x: Any, *args: Any, **kwargs: Any) -> str:
    return np.format_float_positional(asnumpy(x)[()], *args, **kwargs)


@direct
def format_float_scientific(x: Any, *args: Any, **kwargs: Any) -> str:
    return np.format_float_scientific(asnumpy(x)[()], *args, **kwargs)
