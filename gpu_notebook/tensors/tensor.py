"""Tensor: an array that stays on a device, and remembers how it was computed."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from gpu_notebook.backends.arrays import HostArray
from gpu_notebook.backends.selection import family_of, resolve
from gpu_notebook.errors import Error, TapeError
from gpu_notebook.support.tracebacks import public
from gpu_notebook.tensors import assumptions, dispatch, saved
from gpu_notebook.tensors.methods import Methods
from gpu_notebook.tensors.state import state
from gpu_notebook.tensors.storage import Elements, Shape

if TYPE_CHECKING:
    from gpu_notebook.tensors.autograd import Origin
    from gpu_notebook.tensors.gradients import Gradient
    from gpu_notebook.tensors.graphs import Graph

_MAX_SHOWN_BYTES = 64 << 20
_DLPACK_HOST = (1, 0)
_UNSHARED = {"opencl": 4, "webgpu": 15}  # DLPack's numbers for the devices that give no views.


class Tensor(Methods):
    """An array in a device's memory. Make one with `gn.tensor`, `gn.zeros` and the like."""

    __module__ = "gpu_notebook"
    __slots__ = (
        *("__weakref__", "_base", "_followed", "_gradient", "_is_recorded", "_origin"),
        *("_requires_grad", "_storage"),
    )

    _storage: Elements
    _origin: Origin | None  # None for a leaf.
    _requires_grad: bool  # A view's, like its origin, is up to date only after `_tracks()`.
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
        if wanted and self.dtype not in (np.float32, np.float64):
            raise TypeError(f"only float32 and float64 tensors have gradients, not {self.dtype}")
        if self._tracks() == bool(wanted):
            return
        if self._origin is not None:
            raise ValueError("this tensor is not a leaf; use `.detach()` to cut its history")
        self._requires_grad, self._base, self._followed = bool(wanted), None, None
        assumptions.note_change()

    @property
    def grad(self) -> Tensor | None:
        """The sum of a leaf's gradients since it was last set to None, which lets go of it."""
        return gradients.get(self)

    @grad.setter
    def grad(self, value: Any) -> None:
        if value is None:
            gradients.clear(self)
        else:
            gradients.replace(self, value)

    @public
    def backward(self, gradient: Any = None, *, retain_graph: bool = False) -> None:
        """Add this tensor's gradient to the `grad` of each leaf that it was computed from.

        `gradient` is the weight of each element, and may be left out if there is only one.
        """
        autograd.backward(self, gradient, retain_graph)

    def graph(self) -> Graph:
        """How it was computed, in the form of `Tape.graph`.

        Outside a tape, only operations that track gradients are remembered.
        """
        from gpu_notebook.tape.lineage import graph_of

        return graph_of(self, autograd.trace_of(self))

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
        ops.assign(self, data)

    @public
    def to(self, device: str) -> Tensor:
        """This tensor if it is on that device already, else a copy there.

        As in PyTorch, gradients flow back to this tensor, so the copy of a leaf is not a leaf.
        """
        if resolve(device) is self._storage.device:
            return self
        moved = ops.tensor(self.detach(), device=device, name=self.name)
        return autograd.track("to", moved, (self, Tensor.to, self.device))

    def _named(self) -> Elements:
        return self._storage.base if self._storage.is_gradient else self._storage

    def _root(self) -> Tensor:
        return self if self._base is None else self._base

    def _tracks(self) -> bool:
        if self._base is not None:
            ops.follow(self, self._base)
        return self._requires_grad

    def _is_variable(self) -> bool:
        return self._requires_grad and self._origin is None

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
        numpy_functions.check_conversion(self)
        return np.asarray(self.numpy(), dtype)

    def __dlpack__(self, **options: Any) -> Any:
        if family_of(self.device) in _UNSHARED:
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
        saved.expose(elements.base)
        return elements.view().__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        if family_of(self.device) in _UNSHARED:
            return _UNSHARED[family_of(self.device)], 0
        kind, index = self._storage.base.view().__dlpack_device__()
        return kind, index

    def __copy__(self) -> Tensor:
        return ops.tensor(self, requires_grad=self._is_variable(), name=self.name)

    def __deepcopy__(self, memo: dict[int, Any]) -> Tensor:
        return pickling.deep_copy(self, memo)

    def __reduce__(self) -> tuple[Callable[..., Tensor], tuple[Any, ...]]:
        self._tracks()
        if self._base is not None:
            return pickling.reduce_view(self, self._base)
        return _unpickle, (self._readable(), self.device, self.name, self._is_variable())

    def __repr__(self) -> str:
        details = f"dtype={self.dtype}, device={self.device!r}"
        details += ", requires_grad=True" * self.requires_grad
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


def _unpickle(data: Any, device: str, name: str | None, requires_grad: bool) -> Tensor:
    """`data` is an array, or elements that have been unpickled on their device."""
    made = over(data) if isinstance(data, Elements) else ops.tensor(data, device=device)
    made.name, made.requires_grad = name, requires_grad
    return made


# These import this module in turn, and are only used once all have loaded.
from gpu_notebook.tensors import autograd, gradients, methods, numpy_functions, ops, pickling  # noqa: E402

vars(methods).update(ops=ops, numpy_functions=numpy_functions)
