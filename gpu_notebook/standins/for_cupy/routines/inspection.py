"""Dtypes and constants, and routines that say something about an array or a type."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np

from gpu_notebook.standins.for_cupy.array import adopted, ndarray
from gpu_notebook.standins.for_cupy.errors import lacking, not_an_array
from gpu_notebook.standins.for_cupy.routines.declaring import PUBLIC, direct, lacks_attributes
from gpu_notebook.standins.for_cupy.routines.methods import deprecated
from gpu_notebook.standins.for_cupy.tracing import Traced
from gpu_notebook.standins.for_cupy.wrapping import unwrap, unwrap_array

# These are NumPy's own objects in CuPy too.
_SHARED = """
e euler_gamma inf nan newaxis pi
generic number integer signedinteger unsignedinteger inexact floating complexfloating
bool bool_ byte short intc int_ long longlong intp int8 int16 int32 int64
ubyte ushort uintc uint ulong ulonglong uintp uint8 uint16 uint32 uint64
half single double float16 float32 float64 csingle cdouble complex64 complex128
dtype finfo iinfo promote_types issubdtype isdtype mintypecode typename
s_ index_exp ndindex iterable broadcast_shapes get_printoptions set_printoptions printoptions
"""
EXCEPTIONS = (
    *("AxisError", "ComplexWarning", "ModuleDeprecationWarning", "RankWarning", "TooHardError"),
    "VisibleDeprecationWarning",
)
PUBLIC.update({name: getattr(np, name) for name in _SHARED.split()})
PUBLIC.update({name: getattr(np.exceptions, name) for name in EXCEPTIONS})

# NumPy 2 has dropped or moved these, and CuPy keeps them.
PUBLIC.update(dict.fromkeys(["Inf", "Infinity", "infty", "PINF"], np.inf))
PUBLIC.update(NINF=-np.inf, NAN=np.nan, NaN=np.nan, PZERO=0.0, NZERO=-0.0)
PUBLIC.update(float_=np.float64, singlecomplex=np.complex64)
PUBLIC.update(cfloat=np.complex128, complex_=np.complex128)
PUBLIC.update(format_parser=np.rec.format_parser, DataSource=np.lib.npyio.DataSource)
PUBLIC.update(disable_experimental_feature_warning=False)

_REMOVED = {
    "find_common_type": "`promote_types` or `result_type`",
    "set_string_function": "`np.set_printoptions`",
    "get_array_wrap": "<no replacement>",
    "disp": "your own print function",
    "safe_eval": "`ast.literal_eval`",
}


def _add_removed(name: str) -> None:
    def removed(*args: Any, **kwds: Any) -> None:
        """It was removed in NumPy 2, and raises."""
        raise RuntimeError(f"{name} has been removed in NumPy v2. Use {_REMOVED[name]} instead.")

    removed.__name__ = name
    direct(removed)


for _name in _REMOVED:
    _add_removed(_name)


@direct
def get_array_module(*args: Any) -> Any:
    """`cupy` if any argument is one of its arrays, dense or sparse, and otherwise `numpy`."""
    for arg in args:
        if isinstance(arg, ndarray | Traced) or type(arg).__module__.startswith(
            "cupyx.scipy.sparse"
        ):
            return sys.modules["cupy"]
    return np


@direct
def shape(a: Any) -> Any:
    return a.shape if isinstance(a, ndarray) else np.shape(a)


@direct
def ndim(a: Any) -> Any:
    return a.ndim if hasattr(a, "ndim") else np.ndim(a)


@direct
def size(a: Any, axis: Any = None) -> Any:
    if not isinstance(a, ndarray):
        raise not_an_array(a, "`a` of cupy.size")
    return a.size if axis is None else a.shape[axis]


@direct
def isscalar(element: Any) -> bool:
    return np.isscalar(element)


@direct
def iscomplexobj(x: Any) -> Any:
    return x.dtype.kind == "c" if isinstance(x, ndarray) else np.iscomplexobj(x)


@direct
def isrealobj(x: Any) -> bool:
    return not iscomplexobj(x)


@direct
def isfortran(a: Any) -> Any:
    deprecated("isfortran is deprecated. Use a.flags.fnc instead.")
    if not hasattr(a, "flags"):
        raise lacks_attributes(a, "`a` of cupy.isfortran")
    return a.flags.fnc


def _type_of(value: Any) -> Any:
    return value.dtype if isinstance(value, ndarray) else value


@direct
def can_cast(from_: Any, to: Any, casting: Any = "safe") -> bool:
    return np.can_cast(_type_of(from_), to, casting)


@direct
def result_type(*arrays_and_dtypes: Any) -> Any:
    return np.result_type(*map(_type_of, arrays_and_dtypes))


@direct
def common_type(*arrays: Any) -> Any:
    return np.common_type(*unwrap(arrays))


@direct
def min_scalar_type(a: Any) -> Any:
    return np.min_scalar_type(unwrap(a)) if (found := adopted(a)) is None else found.dtype


@direct
def make_aligned_dtype(dtype: Any, *, alignment: int = -1, recurse: bool = True) -> Any:
    """CuPy's pads a structured dtype for kernels."""
    raise lacking("cupy.make_aligned_dtype")


@direct
def obj2sctype(rep: Any, default: Any = None) -> Any:
    """The NumPy scalar type of a type, a dtype or a NumPy array."""
    if isinstance(rep, type) and issubclass(rep, np.generic):
        return rep
    try:
        return np.dtype(rep.dtype if isinstance(rep, np.ndarray) else rep).type
    except (TypeError, ValueError):
        return default


@direct
def issctype(rep: Any) -> bool:
    """Whether it is a scalar type or a dtype."""
    return isinstance(rep, type | np.dtype) and obj2sctype(rep) not in (None, np.object_)


@direct
def issubsctype(arg1: Any, arg2: Any) -> bool:
    """Whether the first one's scalar type is a subclass of the second's."""
    return issubclass(obj2sctype(arg1), obj2sctype(arg2))


@direct
def sctype2char(sctype: Any) -> Any:
    """The character code of a scalar type."""
    if (found := obj2sctype(sctype)) is None:
        raise ValueError("unrecognized type")
    return np.dtype(found).char


@direct
def issubclass_(arg1: Any, arg2: Any) -> bool:
    """As `issubclass`, but false where that raises."""
    try:
        return issubclass(arg1, arg2)
    except TypeError:
        return False


@direct
def binary_repr(num: Any, width: Any = None) -> str:
    return np.binary_repr(num, width)


@direct
def base_repr(number: Any, base: Any = 2, padding: Any = 0) -> str:
    return np.base_repr(number, base, padding)


@direct
def byte_bounds(a: Any) -> tuple[int, int]:
    """The address of its first byte, and that after its last."""
    values = unwrap_array(a, "cupy.byte_bounds")
    return np.lib.array_utils.byte_bounds(values) if values.size else (a.data.ptr, a.data.ptr)


@direct
def may_share_memory(a: Any, b: Any, max_work: Any = None) -> bool:
    if max_work is not None:
        raise NotImplementedError("Only supported for `max_work` is `None`")
    return shares_memory(a, b, "MAY_SHARE_BOUNDS")


@direct
def shares_memory(a: Any, b: Any, max_work: Any = None) -> bool:
    if max_work not in (None, "MAY_SHARE_EXACT", "MAY_SHARE_BOUNDS"):
        raise NotImplementedError("Not supported for integer `max_work`.")
    test = np.may_share_memory if max_work == "MAY_SHARE_BOUNDS" else np.shares_memory
    return test(*(unwrap_array(each, "a test of shared memory") for each in (a, b)))


@direct
def who(vardict: Any = None) -> None:
    """Print the device arrays in a dictionary, or among the caller's globals."""
    names = sys._getframe(2).f_globals if vardict is None else vardict
    firsts: dict[int, str] = {}
    rows, total = [], 0
    for name in sorted(name for name in names if isinstance(names[name], ndarray)):
        each = names[name]
        first = firsts.setdefault(id(each), name)
        total += each.nbytes if first == name else 0
        label = name if first == name else f"{name} ({first})"
        rows.append((label, " x ".join(map(str, each.shape)), str(each.nbytes), each.dtype.name))
    if rows:
        a, b, c = (max(10, *(len(row[column]) for row in rows)) for column in range(3))
        head = f"{'Name':{a + 6}}{'Shape':{b + 7}}{'Bytes':{c + 7}}Type"
        print(f"{head}\n{'=' * (len(head) + 5)}\n")
        for row in rows:
            print(f"{row[0]:{a + 6}}{row[1]:{b + 7}}{row[2]:{c + 7}}{row[3]}")
    print(f"\nUpper bound on total bytes  =       {total}")
