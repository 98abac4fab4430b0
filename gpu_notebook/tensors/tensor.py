"""Tensor: an array that stays on a device, and remembers how it was computed.

A tensor's methods call operations, and operations make tensors. So that imports still point one
way, the operations import this module, and the methods reach them through `table`.
"""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any, ParamSpec, TypeVar, cast

import numpy as np
from numpy.typing import DTypeLike, NDArray

from gpu_notebook.backends.arrays import HostArray
from gpu_notebook.errors import Error, TapeError
from gpu_notebook.support.tracebacks import drop_frames, public
from gpu_notebook.support.wording import listed
from gpu_notebook.tensors import assumptions, dispatch, origins, promotion
from gpu_notebook.tensors.graphs import Graph, graph_of_history
from gpu_notebook.tensors.state import state
from gpu_notebook.tensors.storage import Elements, Gradient, Shape, TensorBase

_P = ParamSpec("_P")
_R = TypeVar("_R")
_Method = Callable[..., "Tensor"]

_MAX_SHOWN_BYTES = 64 << 20  # `repr` copies no more than this from a device.
_DLPACK_HOST = (1, 0)
# NumPy's keyword for each of PyTorch's.
_KEYWORDS = {
    "dim": "axis",
    "keepdim": "keepdims",
    "correction": "ddof",
    "unbiased": "ddof",
    "p": "ord",
}


class MethodTable:
    """All that a tensor's methods call in the modules above this one.

    `@operation` fills `operations`, and this package's `__init__.py` sets the rest. Python runs
    that file before it gives out any module of the package, so no entry is ever missing.
    """

    operations: dict[str, _Method]  # The public ones, by name.
    getitem: Callable[[Tensor, Any], Tensor]
    setitem: Callable[[Tensor, Any, Any], None]
    assign: Callable[[Tensor, Any], None]
    update: Callable[[Tensor, Callable[[Tensor, Any], Tensor], Any], Tensor]
    flatten: Callable[[Tensor], Tensor]
    to: Callable[[Tensor, str], Tensor]
    follow: Callable[[Tensor, Tensor], None]
    get_grad: Callable[[Tensor], Tensor | None]
    set_grad: Callable[[Tensor, Any], None]
    backward: Callable[[Tensor, Any, bool], None]
    graph_in_tape: Callable[[Tensor], Graph | None]
    numpy_ufunc: Callable[[np.ufunc, str, Sequence[Any], dict[str, Any]], Any]
    numpy_function: Callable[[Any, Sequence[Any], dict[str, Any]], Any]
    check_conversion: Callable[[Tensor], None]
    deep_copy: Callable[[Tensor, dict[int, Any]], Tensor]
    reduce: Callable[[Tensor], tuple[Any, ...]]
    unpickle: Callable[..., Any]


table = MethodTable()
table.operations = {}


def operation(function: Callable[_P, _R]) -> Callable[_P, _R]:
    """Make a function `gn.<name>`, which a method or NumPy's ufunc of that name can find."""
    if "axis" in function.__annotations__:
        function = _explaining_keywords(function)
    table.operations[function.__name__] = cast(Any, function)  # A few give no tensor.
    return public(function)


def _explaining_keywords(function: Callable[_P, _R]) -> Callable[_P, _R]:
    """An operation over axes answers PyTorch's keywords with its own."""

    @functools.wraps(function)
    def call(*args: _P.args, **kwargs: _P.kwargs) -> _R:
        if kwargs and not _KEYWORDS.keys().isdisjoint(kwargs):
            own = function.__annotations__
            if hints := [f"`{_KEYWORDS[k]}` for `{k}`" for k in kwargs if _KEYWORDS.get(k) in own]:
                raise TypeError(
                    f"{function.__name__} has NumPy's keywords, not PyTorch's: "
                    f"write {' and '.join(hints)}"
                )
        return function(*args, **kwargs)

    return call


def _method(name: str) -> _Method:
    """It does the work of `public` itself, which saves a call."""

    def call(self: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        try:
            return table.operations[name](self, *args, **kwargs)
        except (Exception, KeyboardInterrupt) as error:
            drop_frames(error)
            raise

    call.__name__, call.__doc__ = name, f"`gn.{name}` of this tensor."
    return call


def _operator(name: str) -> tuple[_Method, _Method, _Method]:
    """The methods for `x + y`, `y + x` and `x += y`, or the like."""
    reflected = public(lambda self, other: table.operations[name](other, self))
    in_place = public(lambda self, other: table.update(self, table.operations[name], other))
    return _method(name), reflected, in_place


def _equality(name: str) -> Callable[[Any, object], Any]:
    """`tensor == None` and `tensor in ["a"]` are just false."""

    def compare(self: Tensor, other: object) -> Any:
        is_comparable = not isinstance(other, str | None)
        return table.operations[name](self, other) if is_comparable else NotImplemented

    return public(compare)


class Tensor(TensorBase):
    """An array in a device's memory. Make one with `gn.tensor`, `gn.zeros` and the like."""

    __module__ = "gpu_notebook"
    __slots__ = ("_base", "_followed", "_gradient", "_is_recorded")

    _origin: origins.Origin | None
    _gradient: Gradient | None
    _is_recorded: bool  # Whether each step of a tape makes it anew.
    _base: Tensor | None  # The tensor whose history a view follows,
    _followed: object  # and that history as the view last saw it.

    @public
    def __init__(self, *args: object, **kwargs: object) -> None:
        raise TypeError("make a tensor with `gn.tensor(data)`, `gn.zeros` or `gn.empty`")

    @property
    def shape(self) -> Shape:
        """The length of each axis."""
        return self._storage.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        """The NumPy dtype of the elements."""
        return self._storage.dtype

    @property
    def device(self) -> str:
        """The name of the device that holds it."""
        return self._storage.device.name

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self._storage.shape)

    @property
    def size(self) -> int:
        """The number of elements."""
        return math.prod(self._storage.shape)

    @property
    def name(self) -> str | None:
        """Its name in messages, listings and files. A tape keeps every result that has one."""
        return self._named().name

    @name.setter
    def name(self, name: str | None) -> None:
        if not isinstance(name, str | None):
            raise TypeError(f"a tensor's name is a string, not {type(name).__name__}")
        self._named().name = name
        if name is not None and state.recording is not None:
            state.recording.held[self._named()] = None

    @property
    def requires_grad(self) -> bool:
        """Whether `backward` reaches it. It can be set on a leaf."""
        return self._tracks()

    @requires_grad.setter
    def requires_grad(self, wanted: bool) -> None:
        if wanted and self.dtype not in promotion.FLOATS:
            floats = listed(promotion.FLOATS, "and")
            raise TypeError(f"only {floats} tensors have gradients, not {self.dtype}")
        if self._tracks() == bool(wanted):
            return
        if self._origin is not None:
            raise ValueError("this tensor is not a leaf; use `.detach()` to cut its history")
        self._requires_grad, self._base, self._followed = bool(wanted), None, None
        assumptions.note_change()

    @property
    def grad(self) -> Tensor | None:
        """The sum of a leaf's gradients since it was last set to None, which lets go of it."""
        return table.get_grad(self)

    @grad.setter
    def grad(self, value: Any) -> None:
        table.set_grad(self, value)

    @public
    def backward(self, gradient: Any = None, *, retain_graph: bool = False) -> None:
        """Add this tensor's gradient to the `grad` of each leaf that it was computed from.

        `gradient` is the weight of each element, and may be left out if there is only one.
        """
        table.backward(self, gradient, retain_graph)

    def graph(self) -> Graph:
        """How it was computed, in the form of `Tape.graph`.

        Outside a tape, only operations that track gradients are remembered.
        """
        return table.graph_in_tape(self) or graph_of_history(self._trace())

    def detach(self) -> Tensor:
        """The same elements in the same memory, with no history and no `grad`."""
        return over(self._storage)

    @public
    def numpy(self) -> NDArray[Any]:
        """A copy in NumPy, made after all earlier work has finished."""
        array, elements = np.empty(self.shape, self.dtype), self._readable()
        if not elements.layout.is_contiguous:
            elements = dispatch.copy(elements)
        HostArray(array).copy_from(elements.device, elements.span())
        return array

    @public
    def item(self) -> Any:
        """The only element, as a Python value."""
        if self.size != 1:
            raise ValueError(f"item() needs a tensor of one element, not of shape {self.shape}")
        return self.numpy().item()

    def tolist(self) -> Any:
        """The elements as nested lists."""
        return self.numpy().tolist()

    @public
    def assign(self, data: Any) -> None:
        """Overwrite the elements in place, from data of the same shape or from one number.

        No gradient flows through an assignment.
        """
        table.assign(self, data)

    @public
    def to(self, device: str) -> Tensor:
        """This tensor if it is on that device already, else a copy there.

        As in PyTorch, gradients flow back to this tensor, so the copy of a leaf is not a leaf.
        """
        return table.to(self, device)

    __add__, __radd__, __iadd__ = _operator("add")
    __sub__, __rsub__, __isub__ = _operator("subtract")
    __mul__, __rmul__, __imul__ = _operator("multiply")
    __truediv__, __rtruediv__, __itruediv__ = _operator("divide")
    __pow__, __rpow__, __ipow__ = _operator("pow")
    __matmul__, __rmatmul__, __imatmul__ = _operator("matmul")
    __and__, __rand__, __iand__ = _operator("bitwise_and")
    __or__, __ror__, __ior__ = _operator("bitwise_or")
    __xor__, __rxor__, __ixor__ = _operator("bitwise_xor")
    __pos__ = _method("copy")
    __neg__, __abs__, __invert__ = _method("negative"), _method("abs"), _method("invert")
    __lt__, __le__ = _method("less"), _method("less_equal")
    __gt__, __ge__ = _method("greater"), _method("greater_equal")
    __eq__, __ne__ = _equality("equal"), _equality("not_equal")
    __hash__ = object.__hash__

    add, subtract, multiply = _method("add"), _method("subtract"), _method("multiply")
    divide, pow = _method("divide"), _method("pow")
    negative = negate = _method("negative")
    exp, log, log1p, sqrt = _method("exp"), _method("log"), _method("log1p"), _method("sqrt")
    abs, sin, cos = _method("abs"), _method("sin"), _method("cos")
    tanh, erf, clip = _method("tanh"), _method("erf"), _method("clip")
    minimum, maximum = _method("minimum"), _method("maximum")
    less, less_equal, equal = _method("less"), _method("less_equal"), _method("equal")
    greater, greater_equal = _method("greater"), _method("greater_equal")
    not_equal, astype, copy = _method("not_equal"), _method("astype"), _method("copy")
    matmul, dot, norm = _method("matmul"), _method("dot"), _method("norm")
    distance, cosine_similarity = _method("distance"), _method("cosine_similarity")
    sum, mean, var, std = _method("sum"), _method("mean"), _method("var"), _method("std")
    max, min, argmax, argmin = _method("max"), _method("min"), _method("argmax"), _method("argmin")
    any, all, pad, fill = _method("any"), _method("all"), _method("pad"), _method("fill")
    squeeze, swapaxes = _method("squeeze"), _method("swapaxes")
    T = property(_method("transpose"), doc="The axes in reverse order.")

    @public
    def reshape(self, *shape: Any) -> Tensor:
        """`gn.reshape` of this tensor. The lengths may be given one by one."""
        return table.operations["reshape"](self, shape[0] if len(shape) == 1 else shape)

    @public
    def transpose(self, *axes: Any) -> Tensor:
        """`gn.transpose` of this tensor. The axes may be given one by one."""
        if len(axes) == 2 and axes[0] in (0, -2):  # In NumPy's sense it would change nothing.
            raise ValueError(
                f"transpose{axes} swaps two axes in PyTorch, but gives the order of all axes in "
                f"NumPy and here. Write `.swapaxes{axes}` or `.T`."
            )
        return table.operations["transpose"](self, axes[0] if len(axes) == 1 else axes or None)

    @public
    def where(self, a: Any, b: Any) -> Tensor:
        """`gn.where`, with this tensor as the condition."""
        if getattr(a, "dtype", None) == np.bool_ and self.dtype != np.bool_:
            raise TypeError(
                "`x.where(mask, y)` chooses from `x` in PyTorch, but here `x` is the condition. "
                "Write `gn.where(mask, x, y)` for PyTorch's meaning, or `gn.where(x, mask, y)`."
            )
        return table.operations["where"](self, a, b)

    def flatten(self) -> Tensor:
        """A copy of the elements along one axis, as in NumPy. `reshape(-1)` gives a view."""
        return table.flatten(self)

    @public
    def __getitem__(self, key: Any) -> Tensor:
        return table.getitem(self, key)

    @public
    def __setitem__(self, key: Any, value: Any) -> None:
        table.setitem(self, key, value)

    def __contains__(self, value: object) -> bool:
        return bool(operator.eq(self, value).any())

    @public
    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **keywords: Any) -> Any:
        return table.numpy_ufunc(ufunc, method, inputs, keywords)

    @public
    def __array_function__(self, function: Any, types: Any, args: Any, keywords: Any) -> Any:
        return table.numpy_function(function, args, keywords)

    def _named(self) -> Elements:
        return self._storage.base if self._storage.is_gradient else self._storage

    def _root(self) -> Tensor:
        return self if self._base is None else self._base

    def _tracks(self) -> bool:
        if self._base is not None:
            table.follow(self, self._base)
        return self._requires_grad

    def _trace(self) -> origins.Trace:
        self._tracks()
        return origins.Trace("input", self._storage) if self._origin is None else self._origin.trace

    def _readable(self) -> Elements:
        if state.recording is not None:
            raise TapeError(
                f"cannot read {self._storage.described()} while a tape records: nothing runs until "
                "`run()`, and the Python runs only once. Read it afterwards, collect it with "
                "`run(watch=[...])`, or choose between values with `gn.where`."
            )
        return self._storage

    @public
    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a tensor with no axes has no len()")
        return self.shape[0]

    def __iter__(self) -> Iterator[Tensor]:
        return (self[row] for row in range(len(self)))

    @public
    def __bool__(self) -> bool:
        if self.size != 1:
            raise ValueError(f"a tensor of shape {self.shape} is neither true nor false")
        return bool(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __format__(self, spec: str) -> str:
        return format(self.item(), spec) if spec else str(self)

    @public
    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("a tensor becomes a NumPy array only by a copy")
        table.check_conversion(self)
        return np.asarray(self.numpy(), dtype)

    def __dlpack__(self, **options: Any) -> Any:
        if self._storage.device.array_library is None:
            if options.get("dl_device") == _DLPACK_HOST and options.get("copy") is not False:
                return self.numpy().__dlpack__(**options)
            raise BufferError(
                f"a tensor on {self.device} cannot be shared; `.numpy()` gives a copy"
            )
        elements = self._readable()
        if options.get("copy"):
            elements = dispatch.copy(elements)
        if not elements.base.writable:
            raise BufferError(f"{elements.described()} is declared const; `.numpy()` gives a copy")
        if min(elements.layout.strides, default=0) < 0:  # PyTorch would end the process.
            raise BufferError("a reversed view cannot be shared; share its `.copy()`")
        origins.expose(elements.base)
        return elements.view().__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        if self._storage.device.array_library is None:
            return self._storage.device.dlpack_type, 0
        kind, index = self._storage.base.view().__dlpack_device__()
        return kind, index

    def __copy__(self) -> Tensor:
        return table.operations["tensor"](self, requires_grad=self._is_variable(), name=self.name)

    def __deepcopy__(self, memo: dict[int, Any]) -> Tensor:
        return table.deep_copy(self, memo)

    def __reduce__(self) -> tuple[Any, ...]:
        return table.reduce(self)

    @classmethod
    def _unpickle(cls, *parts: Any) -> Any:
        """Pickles name this method, so it keeps its name. They name none of our modules."""
        return table.unpickle(cls, *parts)

    def __repr__(self) -> str:
        details = f"dtype={self.dtype}, device={self.device!r}"
        if self.requires_grad:
            details += ", requires_grad=True"
        if self.name is not None:
            details += f", name={self.name!r}"
        if self._storage.base.buffer is None or state.recording is not None:
            return f"tensor(<recorded, not run yet>, shape={self.shape}, {details})"
        if 0 < self.size * self.dtype.itemsize <= _MAX_SHOWN_BYTES:
            try:
                values = np.array2string(self.numpy(), separator=", ", prefix="tensor(")
            except Error:  # A broken device must not break debuggers and tracebacks too.
                values = "..."
            if "..." not in values:
                return f"tensor({values}, {details})"
            return f"tensor({values}, shape={self.shape}, {details})"
        return f"tensor(..., shape={self.shape}, {details})"


def over(storage: Elements, tensor: Tensor | None = None) -> Tensor:
    """A tensor with no history: a new one, unless a blank one is given."""
    tensor = object.__new__(Tensor) if tensor is None else tensor
    tensor._storage, tensor._requires_grad = storage, False
    tensor._origin = tensor._gradient = tensor._base = tensor._followed = None
    tensor._is_recorded = state.recording is not None
    return tensor
