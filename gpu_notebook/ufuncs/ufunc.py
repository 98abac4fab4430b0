"""Ufunc: a scalar function that broadcasts over any kind of array."""

from __future__ import annotations

import functools
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NoReturn, cast

import numpy as np

from gpu_notebook.backends.arrays import as_cupy, is_cupy
from gpu_notebook.errors import TapeError
from gpu_notebook.kernels.arguments import like
from gpu_notebook.kernels.effects import no_gradient
from gpu_notebook.kernels.module import Module
from gpu_notebook.kernels.module import Ufunc as AbstractUfunc
from gpu_notebook.kernels.scalars import BadArgument
from gpu_notebook.kernels.visits import Visit
from gpu_notebook.support.tracebacks import public
from gpu_notebook.tensors import ops
from gpu_notebook.tensors.ops.operands import stacked
from gpu_notebook.tensors.state import changed, state
from gpu_notebook.tensors.storage import Shape
from gpu_notebook.tensors.tensor import Tensor
from gpu_notebook.ufuncs import blocks, containers, operands
from gpu_notebook.ufuncs.functions import ScalarFunction, Types


class UfuncModule(Module):
    """The Module of a language whose scalar functions can be ufuncs."""

    @public
    def ufunc(self, name: str, *, keep_nan: bool = True) -> Ufunc:
        if not isinstance(name, str):
            raise TypeError(f"ufunc takes the name of a function, not {type(name).__name__}")
        made = Ufunc(self, name, bool(keep_nan))
        made._spelled()  # It raises now what an unpickled one raises at its first call.
        return made

    @abstractmethod
    def _scalar_names(self) -> list[str]:
        """The functions that might be ufuncs."""

    @abstractmethod
    def _scalar_function(self, name: str, keeps_nan: bool) -> ScalarFunction: ...


class Ufunc(AbstractUfunc):
    """The `gn.Ufunc` of every language, which gives it only a ScalarFunction."""

    _module: UfuncModule

    def __init__(self, module: UfuncModule, name: str, keeps_nan: bool) -> None:
        super().__init__(module, name)
        self.__name__ = name.partition("<")[0].split("::")[-1]  # Dask names its tasks by it.
        self._keeps_nan = keeps_nan
        self._known: dict[tuple[object, ...], Types] = {}

    @public
    def __call__(self, /, *arguments: Any, **named: Any) -> Any:
        self._check_current()
        if Visit.current is not None and (copy := Visit.current.copy_of(self)):
            return copy(*arguments, **named)
        if named or len(arguments) != len(self._function.names):
            arguments = self._in_order(arguments, named)
        if handler := containers.handler(arguments):
            if self._has_gradient(()):
                raise TapeError(no_gradient(f"ufunc {self._name}, which reads a tracked constant,"))
            return handler(self, arguments)
        if state.recording is not None:
            self._note_use(state.recording, arguments)
        device = self._function.device
        if is_tracked := self._has_gradient(arguments):
            arguments = tuple(map(stacked, arguments))
        given = self._each(lambda x: operands.accepted(x, device), arguments)
        types = self._types(given)
        given = self._each(operands.checked, given, types.parameters)
        shape = self._broadcast(given)
        if is_tracked or any(isinstance(x, Tensor) or is_cupy(x) for x in given):
            return self._on_device(arguments, given, types, shape)
        result = like(blocks.apply(self._function, types, given, shape), arguments)
        return result[()] if isinstance(result, np.ndarray) and not shape else result

    @public
    def __getitem__(self, shape: Any) -> NoReturn:
        listed = ", ".join(self._function.names)
        raise TypeError(f"{self._name} is a ufunc, with no grid: write {self.__name__}({listed})")

    def __reduce__(self) -> tuple[Any, ...]:
        self._check_current()
        return Ufunc, (self._module, self._name, self._keeps_nan)

    @functools.cached_property
    def _function(self) -> ScalarFunction:
        return self._module._scalar_function(self._name, self._keeps_nan)

    def _spelled(self) -> str:
        return self._function.spelled

    def _in(self, module: Module) -> Ufunc:
        return Ufunc(cast(UfuncModule, module), self._name, self._keeps_nan)

    def _frozen(self) -> Ufunc:
        if self._module._can_change():
            return self._in(self._module._copy(self.device))
        frozen = self._in(self._module)
        frozen._function, frozen._is_frozen = self._function, True
        return frozen

    def _in_order(self, arguments: Sequence[Any], named: Mapping[str, Any]) -> tuple[Any, ...]:
        names = self._function.names
        rest = names[len(arguments) :]
        if unknown := [name for name in named if name not in rest]:
            fault = "got two values for" if unknown[0] in names else "has no parameter"
            raise TypeError(f"{self._spelled()} {fault} `{unknown[0]}`")
        self._check_count(len(arguments) + len(named), len(names))
        return *arguments, *(named[name] for name in rest)

    def _each(self, step: Callable[..., Any], *columns: Sequence[Any]) -> list[Any]:
        """`step` for each parameter, whose name goes into any refusal."""
        done = []
        try:
            for row in zip(*columns, strict=True):
                done.append(step(*row))
        except BadArgument as refusal:
            name = self._function.names[len(done)]
            raise refusal.kind(f"{self._name}: `{name}` {refusal}") from None
        return done

    def _types(self, given: Sequence[Any]) -> Types:
        dtypes = tuple(getattr(x, "dtype", None) for x in given)
        key = tuple(None if x is None else x.str for x in dtypes)  # To NumPy, None equals float64.
        if (types := self._known.get(key)) is None:
            self._each(operands.check_dtype, dtypes, [np.dtype(float)] * len(dtypes))
            types = self._function.types(dtypes)
            self._each(operands.check_dtype, dtypes, types.parameters)
            self._known[key] = types
        return types

    def _broadcast(self, given: Sequence[Any], broadcast: Any = np.broadcast_shapes) -> Shape:
        shapes = [getattr(x, "shape", ()) for x in given]
        if len(distinct := {*shapes} - {()}) <= 1:
            return distinct.pop() if distinct else ()
        try:
            return tuple(broadcast(*shapes))
        except ValueError:
            pairs = zip(self._function.names, shapes, strict=True)
            listed = ", ".join(f"`{name}` is {shape}" for name, shape in pairs)
            raise ValueError(f"{self._name}: the shapes do not broadcast: {listed}") from None

    def _on_device(
        self, arguments: Sequence[Any], given: Sequence[Any], types: Types, shape: Shape
    ) -> Any:
        has_tensors = any(isinstance(x, Tensor) for x in arguments) or self._has_gradient(())
        if state.recording is not None and not has_tensors:
            with changed(recording=None):
                return self._on_device(arguments, given, types, shape)
        function = self._function
        resident = functools.partial(operands.resident, function)
        result: Any
        if 0 in shape:
            result = ops.empty(shape, types.result, self.device)
        else:
            with changed(tracks_gradients=False):
                result = function.run(types, self._each(resident, given, types.parameters), shape)
        if has_tensors:
            return self._track(result, arguments)
        if any(map(is_cupy, arguments)):
            return as_cupy(result._storage.view())
        return like(result, arguments)
