"""What passes write routines with: values that take Python's operators, and a grid's parts."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass

import numpy as np

from gpu_notebook.codegen import ir
from gpu_notebook.codegen.dialects import Dialect
from gpu_notebook.codegen.passes.teams import THREADS
from gpu_notebook.errors import DeviceError
from gpu_notebook.support import dtypes

SPARE_THREADS = 2**24  # Rounding a grid up adds fewer: at most 65,535 blocks of 256.

_INT32_LIMIT = 2**31
_NEUTRAL = {"+": "0", "-": "0", "*": "1", "/": "1"}


@functools.cache
def _int32(number: int) -> ir.Constant:
    return ir.Constant("int32", str(number))


def _operator(sign: str, is_test: bool = False) -> Callable[[Value, Value | int], Value]:
    """Each eager operation of a new shape comes through here many times, so it makes few calls."""
    neutral = _NEUTRAL.get(sign)

    def apply(left: Value, right: Value | int) -> Value:
        code = left.code
        if isinstance(right, int):
            right = Value(code, _int32(right), "int32")
        if neutral and isinstance(right.operand, ir.Constant) and right.operand.text == neutral:
            return left
        wider = "int64" if right.dtype == "int64" else left.dtype
        dtype = "bool" if is_test else wider
        return Value(code, code.emit(dtype, sign, left.operand, right.operand), dtype)

    return apply


@dataclass(slots=True, eq=False)
class Value:
    """An operand. Its operators write the arithmetic of positions; `&` and `|` join conditions."""

    code: Writer
    operand: ir.Operand
    dtype: str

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
        return self.code.op(self.dtype, "element", self, self.code.value(index))

    def lane(self, index: Value | int) -> Value:
        scalar = self.dtype.removesuffix(ir.VECTOR)
        return self.code.op(scalar, "lane", self, self.code.value(index))

    def set(self, value: Value, index: Value | int | None = None) -> None:
        """Assign to this variable, or to one of its elements or lanes."""
        place = None if index is None else self.code.value(index).operand
        self.code.add(ir.Assign(self.name, value.operand, place))


class Writer(ir.Builder):
    """Where it takes a Value or an int, the int is an int32 constant."""

    def __init__(self, first: int = 0) -> None:
        super().__init__(first)
        self._taken: dict[str, int] = {}  # How often each name is.

    def value(self, given: Value | int) -> Value:
        return given if isinstance(given, Value) else Value(self, _int32(given), "int32")

    def literal(self, dtype: str, number: int) -> Value:
        return Value(self, ir.Constant(dtype, str(number)), dtype)

    def op(self, dtype: str, op: str, *operands: Value) -> Value:
        return Value(self, self.emit(dtype, op, *[x.operand for x in operands]), dtype)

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
        return self._named(name, operand, dtype)

    def variable(self, name: str, dtype: str, value: Value | None = None, length: int = 0) -> Value:
        number = self.new(dtype)
        self.add(ir.Declare(number, dtype, value.operand if value else None, length))
        return self._named(name, number, dtype)

    def load(self, dtype: str, buffer: int, index: Value | int) -> Value:
        name = self.new(dtype)
        self.add(ir.Load(name, dtype, buffer, self._access(index)))
        return Value(self, name, dtype)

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
        return self.when(joined.operand) if joined else nullcontext()

    @contextmanager
    def loop(
        self, name: str, count: Value | int, unroll: ir.Unroll = ir.Unroll.NO
    ) -> Iterator[Value]:
        counter, body = self.new("int32"), list[ir.Instruction]()
        self.names[counter] = name
        self.add(ir.For(counter, self.value(count).operand, body, unroll))
        with self.into(body):
            yield Value(self, counter, "int32")

    def _access(self, index: Value | int) -> ir.Access:
        return ir.Access(0, (), self.value(index).operand, 1)

    def _named(self, name: str, number: int, dtype: str) -> Value:
        name = name or f"v{number}"
        self._taken[name] = count = self._taken.get(name, 0) + 1
        self.names[number] = name if count == 1 else f"{name}_{count}"
        return Value(self, number, dtype)


class Grid(Writer):
    """The routine of a tape's launch, whose blocks have THREADS threads.

    One that `lifts` takes its sizes and constants from the launch, so that kernels which differ
    only in those have the same text, and are compiled once.
    """

    def __init__(self, dialect: Dialect, buffers: Sequence[str], lifts: bool) -> None:
        super().__init__()
        self.dialect, self.buffers, self.lifts = dialect, buffers, lifts
        self.index = "int32"  # The dtype of positions.
        self.lifted = bytearray()  # The struct of numbers, after the buffers' starts.
        self._parameters: dict[int, str] = {}
        self._shared: dict[str, tuple[Value, int]] = {}
        numbers = () if dialect.has_pointers else range(len(buffers))
        self._starts = {n: self._parameter(f"start{n}", "int64").name for n in numbers}
        self.thread = self.let("thread", self.op("int32", "thread"))

    def reach(self, max_position: int) -> None:
        """Choose the dtype of positions, which will go so far."""
        self.index = "int32" if max_position < _INT32_LIMIT else "int64"
        if self.index == "int64" and not self.dialect.has_int64_positions:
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
        return self._lift(dtype, value) if self.lifts else self.literal(dtype, value)

    def constant(self, constant: ir.Constant) -> Value:
        if not self.lifts:
            return Value(self, constant, constant.dtype)
        if dtypes.of(constant.dtype).is_narrow:
            return self.op(constant.dtype, "astype", self._lift("int32", constant.number()))
        return self._lift(constant.dtype, constant.number())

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
            self._shared[name] = self._named(name, self.new(dtype), dtype), length
        return self._shared[name][0]

    def routine(self, aliases: Mapping[int, int]) -> ir.Routine:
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
            aliases=aliases,
            starts=self._starts,
        )

    def _parameter(self, name: str, dtype: str) -> Value:
        number = self.new(dtype)
        self._parameters[number] = dtype
        return self._named(name, number, dtype)

    def _lift(self, dtype: str, number: int | np.generic) -> Value:
        given = np.array(number, dtype)
        self.lifted += bytes(-len(self.lifted) % given.nbytes) + given.tobytes()
        return self._parameter("", dtype)
