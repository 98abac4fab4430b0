"""`cupy.ufunc`: CuPy's types and arguments, and NumPy's loops."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpu_notebook.standins.for_cupy import dtypes, loops
from gpu_notebook.standins.for_cupy.array import adopted, check_device, hold, ndarray, new
from gpu_notebook.standins.for_cupy.conversion import asarray
from gpu_notebook.standins.for_cupy.errors import not_an_array, tidy
from gpu_notebook.standins.for_cupy.loops import Kind, Loop
from gpu_notebook.standins.for_cupy.temporaries import MIN_BYTES
from gpu_notebook.standins.for_cupy.tiles import in_c_order
from gpu_notebook.standins.for_cupy.tracing import traced_among
from gpu_notebook.standins.runtime import memory
from gpu_notebook.standins.runtime.memory import here, other_devices
from gpu_notebook.support.tracebacks import public, user_error

Function = Callable[..., Any]
_REDUCTIONS = {"add": ("sum", "cumsum"), "multiply": ("prod", "cumprod")}


class ufunc:
    """An elementwise function of arrays on the device and scalars, which broadcasts."""

    __module__ = "cupy"

    def __init__(
        self,
        name: str,
        types: Sequence[str],
        function: Function,
        *,
        for_signed: Function | None = None,
        refusals: Mapping[str, str] | None = None,
        module: str = "cupy",
    ) -> None:
        """`types` are such as "ff->f", in CuPy's order. `refusals` has a TypeError's text for some.

        `function` is a ufunc of NumPy or SciPy, or any function of arrays of the loop's types.
        `for_signed` takes its place for signed integers.
        """
        self.name = self.__name__ = f"cupy_{name}"
        self.__doc__, self.__module__ = function.__doc__, module
        self.types = list(types)
        self._short_name, self._function, self._for_signed = name, function, for_signed
        self._refusals = refusals or {}
        self.nin, self.nout = map(len, self.types[0].split("->"))
        self.nargs = self.nin + self.nout
        self._plans: dict[tuple[Any, ...], tuple[Loop, Function | None]] = {}
        # By the operands' kinds, where a call of NumPy's ufunc is all that is needed.
        self._direct: dict[Any, Function] = {}

    def __repr__(self) -> str:
        return f"<ufunc '{self.name}'>"

    def __reduce__(self) -> str:
        return self._short_name

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        try:
            # The usual calls, with dtypes that have been seen before, go straight to NumPy.
            if not other_devices and args and type(args[0]) is ndarray:
                array, count = args[0]._array, len(args)
                if count == 1 and not kwargs and array.ndim:
                    if function := self._direct.get(array.dtype):
                        if array.nbytes >= MIN_BYTES:
                            return hold(memory.run(in_c_order, function, array))
                        return hold(here.context.copy().run(function, array, order="C"))
                elif (made := self._call_directly(args, kwargs)) is not None:
                    return made
            return self._call(args, **kwargs)
        except Exception as error:
            tidy(error)
            raise

    def _call_directly(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> ndarray | None:
        """None if it needs more than NumPy's ufunc."""
        if kwargs:
            args = (*args, kwargs.get("out"))
            if len(kwargs) > 1 or len(args) != self.nargs:
                return None
        array, count = args[0]._array, len(args)
        values: tuple[Any, ...]
        if self.nin == 2 and count > 1:
            if (kind := type(other := args[1])) is ndarray:
                kind = (other := other._array).dtype
            function, values = self._direct.get((array.dtype, kind)), (array, other)
        else:
            function, values = self._direct.get(array.dtype), (array,)
        if function and count == self.nin and array.ndim:
            if array.nbytes >= MIN_BYTES:
                return hold(memory.run(in_c_order, function, *values))
            return hold(here.context.copy().run(function, *values, order="C"))
        if function and count == self.nargs and type(out := args[-1]) is ndarray:
            here.context.copy().run(function, *values, out._array)
            return out
        return None

    def _call(
        self,
        args: tuple[Any, ...],
        /,
        out: Any = None,
        dtype: Any = None,
        casting: Any = "same_kind",
        _where: Any = None,
        **others: Any,
    ) -> Any:
        if not others and (traced := traced_among((*args, out), {})) is not None:
            return traced._trace.record(self, *args, out=out, dtype=dtype, casting=casting)
        if others:
            raise TypeError(
                f"Wrong arguments {others}: {self._title} takes only `out`, `dtype` and `casting`"
            )
        if not self.nin <= len(args) <= self.nargs:
            raise TypeError(
                f"Wrong number of arguments for {self.name!r}. It must be either {self.nin} or "
                f"{self.nargs} (with outputs), but given {len(args)}."
            )
        operands = [self._operand(value) for value in args[: self.nin]]
        values = [each._array if isinstance(each, ndarray) else each for each in operands]
        kinds = tuple(each.dtype if isinstance(each, ndarray) else type(each) for each in operands)
        key = kinds, None if dtype is None else np.dtype(dtype).str
        if key not in self._plans:
            self._plans[key] = self._plan(kinds, dtype)
        loop, direct = self._plans[key]
        given = self._outputs(args[self.nin :], out)
        for target, produced in zip(given, loop.outputs, strict=True):
            if target is not None and not np.can_cast(produced, target.dtype, casting):
                raise TypeError(
                    f"Cannot cast output of {self._title} from {produced!r} to {target.dtype!r} "
                    f"according to the rule '{casting}'"
                )
        targets = tuple(None if each is None else each._array for each in given)
        mask = True if _where is None else getattr(self._operand(_where), "_array", _where)
        arrays = memory.run(self._compute, loop, direct, values, targets, mask)
        model = next(
            (x for x in operands if isinstance(x, ndarray) and type(x) is not ndarray), None
        )
        results = [_like(model, a) if x is None else x for x, a in zip(given, arrays, strict=True)]
        return results[0] if self.nout == 1 else tuple(results)

    @property
    def _title(self) -> str:
        return f"{self.__module__}.{self._short_name}"

    def _operand(self, value: Any) -> Any:
        if type(value) in dtypes.SCALAR_TYPES:
            return value
        if (found := adopted(value)) is not None:
            check_device(found)
            return found
        if isinstance(value, np.generic) and value.dtype.kind == "V":  # A record, or bfloat16.
            return asarray(value)
        raise not_an_array(value, self._title)

    def _outputs(self, positional: tuple[Any, ...], out: Any) -> list[ndarray | None]:
        if out is not None:
            if positional:
                raise ValueError("Cannot specify 'out' as both a positional and keyword argument")
            if not isinstance(out, tuple) and self.nout > 1:
                raise ValueError("'out' must be a tuple of arrays")
            positional = out if isinstance(out, tuple) else (out,)
            if len(positional) != self.nout:
                raise ValueError("The 'out' tuple must have exactly one entry per ufunc output")
        given = [None if each is None else self._operand(each) for each in positional]
        if not all(each is None or isinstance(each, ndarray) for each in given):
            raise TypeError("Output arguments type must be cupy.ndarray")
        return given + [None] * (self.nout - len(given))

    @functools.cached_property
    def _loops(self) -> list[Loop]:
        return [loops.parsed(text) for text in self.types if "V" not in text]

    def _plan(self, kinds: tuple[Kind, ...], dtype: Any) -> tuple[Loop, Function | None]:
        """With NumPy's ufunc, if that gives the same dtypes of its own accord."""
        if "VV->?" in self.types and all(np.dtype(kind).type is np.void for kind in kinds):
            return Loop(tuple(map(np.dtype, kinds)), (np.dtype(bool),)), None
        usable = loops.with_bfloat16(self._loops, [*kinds, dtype])
        if dtype is None:
            loop = loops.for_operands(usable, kinds)
        else:
            if self._short_name == "true_divide":  # Its loops of integers are only for operands.
                usable = [each for each in usable if each.inputs[0].kind in "fc"]
            loop = loops.for_dtype(usable, np.dtype(dtype))
        if loop is None:
            names = ", ".join(str(np.dtype(kind)) for kind in (kinds if dtype is None else [dtype]))
            raise TypeError(f"Wrong type ({names}) of arguments for {self.name}")
        for text, refusal in self._refusals.items():
            if loop == loops.parsed(text):
                raise TypeError(refusal)
        function = self._function_for(loop)
        if dtype is not None or _outputs_in_numpy(function, kinds) != loop.outputs:
            return loop, None
        if "DD->?" in self.types and self.nin == 2 and {np.dtype(bool), int} == set(kinds):
            function = functools.partial(_compare_as_bytes, function)
        if self.nout == 1:
            self._direct[kinds[0] if self.nin == 1 else kinds] = function
        return loop, function

    def _function_for(self, loop: Loop) -> Function:
        if loop.inputs[0].type is np.void:  # NumPy compares records only with its operators.
            return operator.eq if self._function is np.equal else operator.ne
        is_signed = loop.inputs[0].kind == "i"
        return self._for_signed if self._for_signed and is_signed else self._function

    def _compute(
        self,
        loop: Loop,
        direct: Function | None,
        values: list[Any],
        targets: tuple[NDArray[Any] | None, ...],
        mask: Any,
    ) -> list[NDArray[Any]]:
        if direct is not None and mask is True:
            results = direct(*values, out=targets, casting="unsafe", order="C")
            return [np.asarray(each) for each in (results if self.nout > 1 else [results])]
        cast = [np.asarray(value, dtype) for value, dtype in zip(values, loop.inputs, strict=True)]
        results = self._function_for(loop)(*cast)
        results = results if self.nout > 1 else [results]
        shapes = [np.shape(each) for each in (*results, mask, *targets) if each is not None]
        shape, made = np.broadcast_shapes(*shapes), []
        for result, dtype, target in zip(results, loop.outputs, targets, strict=True):
            result = np.asarray(result, dtype, order="C")
            if target is None and result.shape == shape and not any(result is x for x in values):
                made.append(result)
                continue
            made.append(np.empty(shape, dtype) if target is None else target)
            np.copyto(made[-1], result, "unsafe", mask)
        return made

    @public
    def outer(self, A: Any, B: Any, **kwargs: Any) -> Any:
        """Apply it to each pair of an element of `A` and one of `B`."""
        first, second = asarray(A), asarray(B)
        return self(first.reshape(first.shape + (1,) * second.ndim), second, **kwargs)

    @public
    def at(self, a: Any, indices: Any, b: Any = None) -> None:
        """Apply it in place at `indices`, once for each time that an index appears."""
        self._device_array(a, "at")._scatter_op(indices, b, self)

    @public
    def reduce(
        self, array: Any, axis: Any = 0, dtype: Any = None, out: Any = None, keepdims: bool = False
    ) -> Any:
        """Only of `add` and `multiply`, as in CuPy."""
        if self._short_name not in _REDUCTIONS:
            raise self._unsupported("reduce")
        method = getattr(self._device_array(array, "reduce"), _REDUCTIONS[self._short_name][0])
        return method(axis, dtype, out, keepdims)

    @public
    def accumulate(self, array: Any, axis: Any = 0, dtype: Any = None, out: Any = None) -> Any:
        """Only of `add` and `multiply`, as in CuPy."""
        if self._short_name not in _REDUCTIONS:
            raise self._unsupported("accumulate")
        method = getattr(self._device_array(array, "accumulate"), _REDUCTIONS[self._short_name][1])
        return method(axis, dtype, out)

    @public
    def reduceat(
        self, array: Any, indices: Any, axis: Any = 0, dtype: Any = None, out: Any = None
    ) -> Any:
        """Only of `add`, as in CuPy."""
        if self._short_name != "add":
            raise self._unsupported("reduceat")
        return self._device_array(array, "reduceat")._add_reduceat(indices, axis, dtype, out)

    def _device_array(self, value: Any, method: str) -> ndarray:
        if not isinstance(value, ndarray):
            raise not_an_array(value, f"{self._title}.{method}")
        return value

    def _unsupported(self, method: str) -> NotImplementedError:
        return user_error(NotImplementedError(f"`{self.name}.{method}` is not supported yet"))


def _outputs_in_numpy(function: Function, kinds: Sequence[Kind]) -> tuple[Any, ...] | None:
    if not isinstance(function, np.ufunc):
        return None
    given = [kind if loops.is_weak(kind) else np.dtype(kind) for kind in kinds]
    try:
        return function.resolve_dtypes((*given, *[None] * function.nout))[function.nin :]
    except TypeError:
        return None


def _compare_as_bytes(compare: Function, x: Any, y: Any, *out: Any, **options: Any) -> Any:
    """NumPy compares an int of any size with an array of integers, but not with one of bools."""
    x, y = (each if type(each) is int else each.view(np.int8) for each in (x, y))
    return compare(x, y, *out, **options)


def _like(model: ndarray | None, array: NDArray[Any]) -> ndarray:
    """A result has the class of the first operand that is of a subclass."""
    if model is None:
        return hold(array)
    made = new(type(model))
    made._array, made._base = array, None
    made.__array_finalize__(model)
    return made
