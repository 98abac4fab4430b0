"""The few of Numba's operations that are written anew, with the same results.

Numba counts on an optimiser to tidy its loops, indices and divisions. The emulator runs none before
it looks at how values differ between lanes, so here they come out in forms that it knows. Indices
are also checked, and arrays get their variables' names.
"""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any
from urllib.parse import quote

from llvmlite import ir
from numba import cuda
from numba.core import cgutils, types
from numba.core.typing.npydecl import parse_dtype
from numba.cuda import stubs

from gpu_notebook.emulator.lowering import python_hooks
from gpu_notebook.standins.for_numba.kernels.private import Implementation

_I8, _I64 = ir.IntType(8), ir.IntType(64)
_SHARED_SPACE = 3
_REALS = (types.float32, types.float64)
_STARRED = (types.StarArgTuple, types.StarArgUniTuple)
_DIVISIONS = {
    operator.floordiv: (python_hooks.FLOOR_DIVIDE, "integer division by zero"),
    operator.ifloordiv: (python_hooks.FLOOR_DIVIDE, "integer division by zero"),
    operator.mod: (python_hooks.MODULO, "integer modulo by zero"),
    operator.imod: (python_hooks.MODULO, "integer modulo by zero"),
}
_ATOMICS = {
    stub
    for stub in vars(stubs.atomic).values()
    if isinstance(stub, type) and stub is not stubs.atomic.compare_and_swap
}


def choose(
    context: Any, function: Any, signature: Any, own: Callable[[Any, Any], Implementation]
) -> Implementation:
    """`own` gives Numba's implementation."""
    signature = signature.as_function()
    key = function.get_impl_key(signature) if isinstance(function, types.Callable) else function
    first = signature.args[0] if signature.args else None
    if isinstance(first, types.Array) and (
        key in (operator.getitem, operator.setitem) or key in _ATOMICS
    ):
        return _indexing(context, key, function, signature, own)
    numbas = own(function, signature)  # It refuses what Numba cannot compile.
    is_lookup = key is operator.getitem and isinstance(first, types.BaseTuple)
    if is_lookup and isinstance(signature.args[1], types.Integer):
        return functools.partial(_from_tuple, context, signature, numbas)
    if key == "getiter" and first in (types.range_state32_type, types.range_state64_type):
        return functools.partial(_start_range, context, signature)
    if key == "iternext" and first in (types.range_iter32_type, types.range_iter64_type):
        return functools.partial(_next_in_range, context, signature)
    if key == "iternext" and isinstance(first, types.ArrayIterator):
        return functools.partial(_next_in_array, context, signature, numbas)
    if key in _DIVISIONS and signature.return_type == types.int64:
        return functools.partial(_divide, context, signature, *_DIVISIONS[key])
    is_extreme = getattr(function, "typing_key", None) in (max, min)
    if is_extreme and isinstance(first, _STARRED) and signature.return_type in _REALS:
        return functools.partial(_extreme, context, signature, function.typing_key)
    if key in (cuda.shared.array, cuda.local.array):
        return functools.partial(_new_array, context, signature, key, numbas)
    return numbas


def _hook(builder: Any, name: str, result: Any, *values: Any) -> Any:
    type = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, type, name), values)


def _indexing(
    context: Any, key: Any, function: Any, signature: Any, own: Callable[[Any, Any], Implementation]
) -> Implementation:
    """Numba then gets unsigned indices, which it does not wrap again."""
    array_type, index_type, *rest = signature.args
    is_tuple = isinstance(index_type, types.BaseTuple)
    given = list(index_type) if is_tuple else [index_type]
    axes = _axes(given, array_type.ndim)
    is_window = key is operator.getitem and set(given) - {given[at] for at in axes} == {
        types.slice2_type
    }
    if not (axes or is_window):
        return own(function, signature)
    integer = types.intp if key in _ATOMICS else types.uintp
    made = [integer if position in axes else type for position, type in enumerate(given)]
    new_type = types.BaseTuple.from_types(made) if is_tuple else made[0]
    numbas = own(key, signature.replace(args=(array_type, new_type, *rest)))

    def implementation(builder: Any, arguments: Sequence[Any], loc: Any = None) -> Any:
        array, index, *others = arguments
        shape = context.make_array(array_type)(context, builder, array).shape
        lengths = cgutils.unpack_tuple(builder, shape, array_type.ndim)
        indices = cgutils.unpack_tuple(builder, index, len(given)) if is_tuple else [index]
        action = "atomic" if key in _ATOMICS else "store" if others else "load"
        for position, axis in axes.items():
            each = indices[position], given[position]
            indices[position] = _checked(context, builder, *each, action, axis, lengths)
        index = context.make_tuple(builder, new_type, indices) if is_tuple else indices[0]
        result = numbas(builder, (array, index, *others))
        return _window(context, builder, signature, array, indices, result) if is_window else result

    return implementation


def _window(
    context: Any, builder: Any, signature: Any, array: Any, indices: Sequence[Any], view: Any
) -> Any:
    """Numba clamps a slice's start to the length, though an empty view may start anywhere."""
    whole = context.make_array(signature.args[0])(context, builder, array)
    lengths = cgutils.unpack_tuple(builder, whole.shape)
    starts = [_I64(0)] * len(lengths)
    for axis, index in enumerate(indices):
        if index.type != _I64:
            start = context.make_helper(builder, types.slice2_type, index).start
            index = _hook(builder, python_hooks.SLICE_START, _I64, start, lengths[axis])
        starts[axis] = index
    part = context.make_array(signature.return_type)(context, builder, view)
    part.data = cgutils.get_item_pointer(context, builder, signature.args[0], whole, starts)
    return part._getvalue()


def _from_tuple(
    context: Any,
    signature: Any,
    numbas: Implementation,
    builder: Any,
    arguments: Sequence[Any],
    loc: Any = None,
) -> Any:
    """Numba raises IndexError, but without `debug=True` that only ends the thread."""
    whole, index_type = signature.args
    if not context.error_model.raise_on_fp_zero_division:
        _checked(context, builder, arguments[1], index_type, "load", 0, [_I64(len(whole))])
    return numbas(builder, arguments)


def _checked(
    context: Any, builder: Any, index: Any, type: Any, action: str, axis: int, lengths: list[Any]
) -> Any:
    """The index from the start of its axis."""
    is_signed = types.unliteral(type).signed
    value = context.cast(builder, index, type, types.intp if is_signed else types.uintp)
    name = quote(getattr(builder, "array_name", lambda: "an array")())
    hook = f"{python_hooks.INDEX}{action}.{int(is_signed)}.{axis}.{len(lengths)}.{name}"
    return _hook(builder, hook, _I64, value, *lengths)


def _axes(index: Sequence[Any], ndim: int) -> dict[int, int]:
    """The axis of each integer, by its position in an index of integers, slices and the like."""
    takers = [isinstance(type, types.Integer | types.SliceType) for type in index]
    axes, axis = {}, 0
    for position, type in enumerate(index):
        if isinstance(type, types.Integer):
            axes[position] = axis
        elif type is types.ellipsis:
            axis += ndim - sum(takers)
        elif not isinstance(type, types.SliceType | types.NoneType):
            return {}
        axis += takers[position]
    return axes if axis <= ndim else {}


def _start_range(
    context: Any, signature: Any, builder: Any, arguments: Sequence[Any], loc: Any = None
) -> Any:
    """Numba would divide to count the rounds. This counter has 64 bits, lest it overflow."""
    state = context.make_helper(builder, signature.args[0], arguments[0])
    with cgutils.if_unlikely(builder, cgutils.is_scalar_zero(builder, state.step)):
        context.call_conv.return_user_exc(builder, ValueError, ("range() arg 3 must not be zero",))
    iterator = context.make_helper(builder, signature.return_type)
    counter = cgutils.alloca_once_value(builder, builder.sext(state.start, _I64))
    iterator.iter = builder.bitcast(counter, iterator.iter.type)
    iterator.stop, iterator.step = state.stop, state.step
    return iterator._getvalue()


def _next_in_range(
    context: Any, signature: Any, builder: Any, arguments: Sequence[Any], loc: Any = None
) -> Any:
    """It steps even when it has ended, so that a counter's lanes stay evenly spaced."""
    iterator = context.make_helper(builder, signature.args[0], arguments[0])
    counter = builder.bitcast(iterator.iter, _I64.as_pointer())
    stop, step = (builder.sext(each, _I64) for each in (iterator.stop, iterator.step))
    value = builder.load(counter)
    builder.store(builder.add(value, step), counter)
    pair = context.make_helper(builder, signature.return_type)
    pair.first = builder.trunc(value, iterator.stop.type)
    pair.second = _hook(builder, python_hooks.IN_RANGE, ir.IntType(1), value, stop, step)
    return pair._getvalue()


def _next_in_array(
    context: Any,
    signature: Any,
    numbas: Implementation,
    builder: Any,
    arguments: Sequence[Any],
    loc: Any = None,
) -> Any:
    """This too steps when it has ended, so that all lanes share the counter."""
    counter = context.make_helper(builder, signature.args[0], arguments[0]).index
    following = builder.add(builder.load(counter), _I64(1))
    pair = numbas(builder, arguments)
    builder.store(following, counter)
    return pair


def _divide(
    context: Any,
    signature: Any,
    hook: str,
    message: str,
    builder: Any,
    arguments: Sequence[Any],
    loc: Any = None,
) -> Any:
    pairs = zip(arguments, signature.args, strict=True)
    dividend, divisor = (context.cast(builder, value, type, types.int64) for value, type in pairs)
    if context.error_model.raise_on_fp_zero_division:
        with cgutils.if_zero(builder, divisor):
            context.error_model.fp_zero_division(builder, (message,))
    return _hook(builder, hook, _I64, dividend, divisor)


def _extreme(
    context: Any,
    signature: Any,
    choice: Callable[..., Any],
    builder: Any,
    arguments: Sequence[Any],
    loc: Any = None,
) -> Any:
    """Of floats. As CUDA's `fmax` and `fmin` do, it passes over NaN."""
    result, given, (values,) = signature.return_type, signature.args[0], arguments
    if len(given) == 1:  # As in `max((a, b))`.
        given, values = given[0], builder.extract_value(values, 0)
    pairs = zip(cgutils.unpack_tuple(builder, values, len(given)), given, strict=True)
    numbers = [context.cast(builder, value, type, result) for value, type in pairs]
    name = f"__nv_f{choice.__name__}{'f' if result == types.float32 else ''}"
    return functools.reduce(lambda a, b: _hook(builder, name, a.type, a, b), numbers)


def _new_array(
    context: Any,
    signature: Any,
    key: Any,
    numbas: Implementation,
    builder: Any,
    arguments: Sequence[Any],
    loc: Any = None,
) -> Any:
    """Its memory has the variable's name, and a type that shows its axes."""
    scratch = ir.Function(ir.Module(), ir.FunctionType(ir.VoidType(), []), "scratch")
    numbas(ir.IRBuilder(scratch.append_basic_block()), arguments)  # For what it refuses.
    extents = signature.args[0]
    shape = [
        x.literal_value for x in (extents if isinstance(extents, types.BaseTuple) else [extents])
    ]
    element = context.get_data_type(parse_dtype(signature.args[1]))
    itemsize, name = context.get_abi_sizeof(element), builder.target_name()
    alignment = 1 << (itemsize - 1).bit_length()
    type = ir.LiteralStructType([element]) if isinstance(element, ir.ArrayType) else element
    for length in reversed(shape):
        type = ir.ArrayType(type, max(length, 0))
    lengths = [_I64(length) for length in shape]
    if key is cuda.local.array:
        size = math.prod(shape) * itemsize
        builder.module.local_bytes += size
        with builder.goto_entry_block():  # Numba clears it there, too.
            memory = builder.alloca(type, name=name)
            memory.align = alignment
            _clear(builder, memory, size)
    else:
        symbol = f"{name}.{len(builder.module.globals)}"
        variable = cgutils.add_global_variable(builder.module, type, symbol, _SHARED_SPACE)
        variable.align = alignment
        memory = builder.addrspacecast(variable, _I8.as_pointer())
        if shape[0] > 0:
            variable.linkage, variable.initializer = "internal", ir.Constant(type, ir.Undefined)
        else:
            size = _hook(builder, python_hooks.SIZE, _I64, memory)
            lengths = [builder.udiv(size, _I64(itemsize))]
    array = context.make_array(signature.return_type)(context, builder)
    strides = [_I64(itemsize * math.prod(shape[axis + 1 :])) for axis in range(len(shape))]
    data = builder.bitcast(memory, array.data.type)
    context.populate_array(
        array, data=data, shape=lengths, strides=strides, itemsize=_I64(itemsize), meminfo=None
    )
    return array._getvalue()


def _clear(builder: Any, memory: Any, size: int) -> None:
    """With its alignment: an array that is cleared byte by byte cannot be laid out for vectors."""
    pointer = builder.bitcast(memory, _I8.as_pointer())
    memset = builder.module.declare_intrinsic("llvm.memset", [pointer.type, _I64])
    call = builder.call(memset, [pointer, _I8(0), _I64(size), cgutils.false_bit], arg_attrs={0: ()})
    call.arg_attributes[0].align = memory.align
