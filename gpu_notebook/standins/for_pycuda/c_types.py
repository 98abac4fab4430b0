"""The names of dtypes in C, for the kernels that PyCUDA writes, and CUDA's vector types."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from gpu_notebook.standins.for_pycuda.errors import published, refusal

_published = published("pycuda.tools")
_DECLARATION = re.compile(
    r"(?P<type>.*?)\s*(?P<stars>\**)\s*\b(?P<name>\w+)\s*(?P<axes>\[[^\]]*\])*"
)
_QUALIFIER = re.compile(r"\b(const|volatile|__restrict__|__restrict|restrict)\b")

_dtypes: dict[str, np.dtype[Any]] = {}
_names: dict[np.dtype[Any], str] = {}
vec = SimpleNamespace()


@_published
def get_or_register_dtype(c_names: str | Sequence[str], dtype: Any = None) -> np.dtype[Any]:
    names = [c_names] if isinstance(c_names, str) else c_names
    if dtype is None:
        return _dtypes[names[0]]
    dtype = np.dtype(dtype)
    for name in names:
        if _dtypes.setdefault(name, dtype) != dtype:
            raise refusal(f"name '{name}' already registered to different dtype")
    _names.setdefault(dtype, names[0])
    return _dtypes[names[0]]


@_published
def register_dtype(dtype: Any, c_names: str | Sequence[str], alias_ok: bool = False) -> None:
    get_or_register_dtype(c_names, dtype)


@_published
def dtype_to_ctype(dtype: Any) -> str:
    if dtype is None or np.dtype(dtype) not in _names:
        raise ValueError(f"unable to map dtype '{dtype}'")
    return _names[np.dtype(dtype)]


class Argument(NamedTuple):
    dtype: np.dtype[Any]
    name: str
    is_vector: bool

    def declarator(self) -> str:
        return f"{dtype_to_ctype(self.dtype)}{'*' if self.is_vector else ''} {self.name}"


@_published
def VectorArg(dtype: Any, name: str) -> Argument:
    return Argument(np.dtype(dtype), name, True)


@_published
def ScalarArg(dtype: Any, name: str) -> Argument:
    return Argument(np.dtype(dtype), name, False)


@_published
def parse_c_arg(c_arg: str) -> Argument:
    found = _DECLARATION.fullmatch(" ".join(_QUALIFIER.sub(" ", c_arg).split()))
    if found is None:
        raise ValueError(f"couldn't parse C declarator '{c_arg}'")
    if found["type"] not in _dtypes:
        raise ValueError(f"unknown type '{found['type']}': see `pycuda.tools.register_dtype`")
    return Argument(_dtypes[found["type"]], found["name"], bool(found["stars"] or found["axes"]))


def _maker(dtype: np.dtype[Any]) -> Callable[..., Any]:
    def make(*values: Any, **named: Any) -> Any:
        names = dtype.names or ()
        return np.array((*values, *(named[name] for name in names[len(values) :])), dtype)

    return make


def _register_all() -> None:
    integers = {"char": "i1", "short": "i2", "int": "i4", "long long": "i8", "long": "l"}
    for name, code in integers.items():
        unsigned = np.dtype(f"u{np.dtype(code).itemsize}")
        for suffix in ("",) if name in ("char", "int") else ("", " int"):
            get_or_register_dtype([f"signed {name}{suffix}", f"{name}{suffix}"], code)
            get_or_register_dtype(f"unsigned {name}{suffix}", unsigned)
    _names[np.dtype("i2")], _names[np.dtype("i4")] = "short", "int"
    others = {"unsigned": "u4", "size_t": "u8", "bool": "?", "float": "f4", "double": "f8"}
    others |= {"pycuda::complex<float>": "c8", "pycuda::complex<double>": "c16"}
    for name, code in others.items():
        get_or_register_dtype(name, code)
    lanes = {name.replace(" ", ""): code for name, code in integers.items()}
    lanes |= {f"u{name}": f"u{np.dtype(code).itemsize}" for name, code in lanes.items()}
    for name, code in (lanes | {"float": "f4", "double": "f8"}).items():
        for count in range(1, 3 if name.endswith(("longlong", "double")) else 5):
            dtype = get_or_register_dtype(f"{name}{count}", [(x, code) for x in "xyzw"[:count]])
            setattr(vec, f"{name}{count}", dtype)
            setattr(vec, f"make_{name}{count}", _maker(dtype))


_register_all()
