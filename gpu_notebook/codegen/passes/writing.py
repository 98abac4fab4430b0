"""What passes write routines with: values that take Python's operators, and a grid's parts."""

from __future__ import annotations

import collections
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager

import numpy as np

from gpu_notebook.codegen import ir
from gpu_notebook.codegen.passes.features import Features
from gpu_notebook.codegen.passes.teams import THREADS
from gpu_notebook.errors import DeviceError
from gpu_notebook.support import dtypes

SPARE_THREADS = 2**24  # Rounding a grid up adds fewer: at most 65,535 blocks of 256.

_INT32_LIMIT = 2**31
_NEUTRAL = {"+": "0", "-": "0", "*": "1", "/": "1"}


def _operator(sign: str, is_test: bool = False) -> Callable[[Value, Value | int], Value]:
    def apply(left: Value, other: Value | int) -> Value:
        right = left.code.value(other)
        if isinstance(right.operand, ir.Constant) and right.operand.text == _NEUTRAL.get(sign):
            return left
        wider = "int64" if right.dtype == "int64" else left.dtype
        return left.code.op("bool" if is_test else wider, sign, left, right)

    return apply


class Value:
    """An operand. Its operators write the arithmetic of positions; `&` and `|` join conditions."""

    __slots__ = ("code", "dtype", "operand")

    def __init__(self, code: Writer, operand: ir.Operand) -> None:
        self.code, self.operand, self.dtype = code, operand, code.dtype(operand)

    __add__, __sub__, __mul__ = _operator("+"), _operator("-"), _operator("*")
    __floordiv__, __mod__ = _operator("/"), _operator("%")
    __lt__, __ge__ = _operator("<", is_test=True), _operator(">=", is_test=True)
    __gt__ = _operator(">", is_test=True)
    __and__, __or__ = _operator("&&", is_test=True), _operator("||", is_test=True)
    equals = _operator("==", is_test=True)

    @property
    def name(self) -> int:
        assert isinstance(self.operand, int)
        return self.operand

    def at(self, index: Value | int) -> Value:
        """An element of this local array."""
        return self.code.op(self.dtype, "element", self, index)

    def lane(self, index: Value | int) -> Value:
        return self.code.op(self.dtype.removesuffix(ir.VECTOR), "lane", self, index)

    def set(self, value: Value, index: Value | int | None = None) -> None:
        """Assign to this variable, or to one of its elements or lanes."""
        place = None if index is None else self.code.value(index).operand
        self.code.add(ir.Assign(self.name, value.operand, place))


class Writer(ir.Builder):
    """Where it takes a Value, a Python int is an int32 constant."""

    def __init__(self, first: int = 0) -> None:
        super().__init__(first)
        self._taken = collections.Counter[str]()

    def value(self, given: Value | int) -> Value:
        return given if isinstance(given, Value) else self.literal("int32", given)

    def literal(self, dtype: str, number: int) -> Value:
        return Value(self, ir.Constant(dtype, str(number)))

    def op(self, dtype: str, op: str, *operands: Value | int) -> Value:
        return Value(self, self.emit(dtype, op, *[self.value(x).operand for x in operands]))

    def total(self, terms: Sequence[Value]) -> Value:
        return sum(terms[1:], terms[0]) if terms else self.value(0)

    def zero(self, dtype: str) -> Value:
        if dtype.endswith(ir.VECTOR):
            return self.op(dtype, "vector", *[self.zero(dtype.removesuffix(ir.VECTOR))] * ir.LANES)
        return self.literal(dtype, 0)

    def let(self, name: str, value: Value, dtype: str = "") -> Value:
        """It gets a line of its own in the source. An empty name stands for its number."""
        dtype, operand = dtype or value.dtype, value.operand
        if not name and operand in self.names:
            return value
        if not isinstance(operand, int) or operand in self.names or dtype != value.dtype:
            operand = self.emit(dtype, "copy", operand)
        return self._named(name, operand)

    def variable(self, name: str, dtype: str, value: Value | None = None, length: int = 0) -> Value:
        made = self._named(name, self.new(dtype))
        self.add(ir.Declare(made.name, dtype, value.operand if value else None, length))
        return made

    def load(self, dtype: str, buffer: int, index: Value | int) -> Value:
        name = self.new(dtype)
        self.add(ir.Load(name, dtype, buffer, self._access(index)))
        return Value(self, name)

    def store(self, buffer: int, index: Value | int, value: Value, adds: bool = False) -> None:
        self.add(ir.Store(buffer, self._access(index), value.operand, adds))

    def effect(self, op: str) -> None:
        self.add(ir.Effect(op))

    def assume_natural(self, value: Value) -> None:
        """Tell the compiler that it is not negative, which makes dividing it cheaper."""
        self.add(ir.Effect("assume", ((value >= 0).operand,)))

    def only_if(self, *conditions: Value | None) -> AbstractContextManager[None]:
        """Those that are None always hold."""
        joined = None
        for condition in filter(None, conditions):
            joined = joined & condition if joined else condition
        return self.when(joined.operand) if joined else self.into(self.body)

    @contextmanager
    def loop(
        self, name: str, count: Value | int, unroll: ir.Unroll = ir.Unroll.NO
    ) -> Iterator[Value]:
        counter, body = self.new("int32"), list[ir.Instruction]()
        self.names[counter] = name
        self.add(ir.For(counter, self.value(count).operand, body, unroll))
        with self.into(body):
            yield Value(self, counter)

    def _access(self, index: Value | int) -> ir.Access:
        return ir.Access(0, (), self.value(index).operand, 1)

    def _named(self, name: str, number: int) -> Value:
        self._taken[name] += 1
        unique = name if self._taken[name] == 1 else f"{name}_{self._taken[name]}"
        self.names[number] = unique if name else f"v{number}"
        return Value(self, number)


class Grid(Writer):
    """The routine of a tape's launch, whose blocks have THREADS threads.

    One that `lifts` takes its sizes and constants from the launch, so that kernels which differ
    only in those have the same text, and are compiled once.
    """

    def __init__(self, features: Features, buffers: Sequence[str], lifts: bool) -> None:
        super().__init__()
        self.features, self.buffers, self.lifts = features, buffers, lifts
        self.index = "int32"  # The dtype of positions.
        self.lifted = bytearray()  # The struct of numbers, after the buffers' starts.
        self._parameters: dict[int, str] = {}
        self._shared: dict[str, tuple[Value, int]] = {}
        numbers = () if features.has_pointers else range(len(buffers))
        self._starts = {n: self._parameter(f"start{n}", "int64").name for n in numbers}
        self.thread = self.let("thread", self.op("int32", "thread"))

    def reach(self, max_position: int) -> None:
        """Choose the dtype of positions, which will go so far."""
        self.index = "int32" if max_position < _INT32_LIMIT else "int64"
        if self.index == "int64" and not self.features.has_int64_positions:
            raise DeviceError(
                f"an operation reaches over {max_position:,} elements, but webgpu counts only to "
                f"{_INT32_LIMIT - 1:,}. Work on smaller pieces, or on another device."
            )

    def block(self) -> Value:
        return self.position("block", self.op("int32", "block"))

    def position(self, name: str, value: Value) -> Value:
        return self.let(name, value, self.index)

    def number(self, value: int, dtype: str = "") -> Value:
        """A length, a stride or an offset."""
        dtype = dtype or self.index
        return self._lift(np.dtype(dtype).type(value)) if self.lifts else self.literal(dtype, value)

    def constant(self, constant: ir.Constant) -> Value:
        if not self.lifts:
            return Value(self, constant)
        if dtypes.of(constant.dtype).is_narrow:
            return self.op(constant.dtype, "astype", self._lift(np.int32(constant.number())))
        return self._lift(constant.number())

    def unravel(self, flat: Value, lengths: Sequence[int]) -> list[Value]:
        """The positions along axes of some lengths, from one number that counts them in C order."""
        found, step = list[Value](), 1
        for axis in reversed(range(len(lengths))):
            position = flat // self.number(step) if found else flat
            found.insert(0, position % self.number(lengths[axis]) if axis else position)
            step *= lengths[axis]
        return found

    def has_no_fault(self, buffer: int) -> Value:
        return self.op("bool", "equal", self.load("int64", buffer, 0), self.zero("int64"))

    def shared(self, name: str, dtype: str, length: int) -> Value:
        """The block's array of that name."""
        if name not in self._shared:
            self._shared[name] = self._named(name, self.new(dtype)), length
        return self._shared[name][0]

    def routine(self) -> ir.Routine:
        return ir.Routine(
            buffers={n: (f"b{n}", dtype) for n, dtype in enumerate(self.buffers)},
            numbers=self._parameters,
            position=(),
            variables={},
            body=self.body,
            names=self.names,
            shared={array.name: (array.dtype, length) for array, length in self._shared.values()},
            block=(THREADS, 1, 1),
            packs_numbers=True,
            may_overlap=True,
            wraps=True,
            starts=self._starts,
        )

    def _parameter(self, name: str, dtype: str) -> Value:
        made = self._named(name, self.new(dtype))
        self._parameters[made.name] = dtype
        return made

    def _lift(self, number: np.generic) -> Value:
        padding = bytes(-len(self.lifted) % number.nbytes)
        self.lifted += padding + number.tobytes()
        return self._parameter("", dtypes.of(number.dtype).name)
