"""Translation: one kernel, from its syntax tree to untyped loop IR.

It runs the kernel's code on symbolic values (`bindings.py`), and writes down what happens to
numbers. Helpers, scopes, objects and small arrays leave no trace, and dtypes are left to `passes/`.

    function k(a) {                         %13: number = index (%x.4)
      const twice = (v) => 2 * v;           %v.14: number = read b0 (%13) (%a length.12)
      return twice(a[this.thread.x]);       %15: number = multiply (2.0, %v.14)
    }                                       store b1 [%thread.7] %15

How many axes an argument has follows from its uses. Each starts as a number, and translation starts
again with one more axis whenever the code indexes a number that came from it. It also starts
again when a part of one has to be a small array, and then reads its last axis whole.
"""

from __future__ import annotations

import collections
from collections.abc import Callable, Mapping, Sequence

from tree_sitter import Node

from gpu_notebook.codegen import ir
from gpu_notebook.frontends.javascript import syntax
from gpu_notebook.frontends.javascript.script import RESULT
from gpu_notebook.frontends.javascript.syntax import SourceError, Syntax
from gpu_notebook.frontends.javascript.translation import bindings
from gpu_notebook.frontends.javascript.translation.arrays import SMALL_LENGTHS, RankTooLow
from gpu_notebook.frontends.javascript.translation.bindings import Number, SmallArray, Value
from gpu_notebook.frontends.javascript.translation.statements import Statements
from gpu_notebook.frontends.javascript.untyped import NUMBER, constant
from gpu_notebook.support import debugging

_MAX_PARAMETERS = 64

# A constant's number, or the shape of its array.
Constants = Mapping[str, bool | int | float | tuple[int, ...]]
# Arguments whose last axis is read whole: the position and rank of each, and that axis's length.
Rows = tuple[tuple[int, int, int], ...]


def translate(
    tree: Syntax,
    kernel: str,
    constants: Constants,
    maps: Sequence[str],
    checks: bool,
    rows: Rows = (),
) -> Translation:
    """`maps` are the helpers whose results are stored too. With `checks`, reads check bounds."""
    ranks = collections.Counter({position: rank for position, rank, _ in rows})
    lengths: dict[int, int | None] = {position: length for position, _, length in rows}
    while True:
        try:
            return Translation(tree, kernel, constants, maps, checks, ranks, lengths)
        except RankTooLow as error:
            ranks[error.position] += 1
        except bindings.RowsWanted as error:
            ranks[error.buffer], lengths[error.buffer] = error.rank, error.length
        except SourceError as error:
            raise tree.error(error) from None


class Translation(Statements):
    """Buffers are numbered as `inputs` and then `widths`; an input that is a number has none.

    `numbers` are the values that a launch gives.
    """

    def __init__(
        self,
        tree: Syntax,
        kernel: str,
        constants: Constants,
        maps: Sequence[str],
        checks: bool,
        ranks: Mapping[int, int],
        row_lengths: Mapping[int, int | None],
    ) -> None:
        self._row_lengths = row_lengths  # By buffer.
        self.tree, node = tree, tree.kernels[kernel]
        self._kernel = node
        super().__init__(node, checks)
        self.name, builder = kernel, self.builder
        self.threads = builder.named("threads")
        self.sizes = [builder.named(name) for name in ("width", "height", "depth")]
        self.position = tuple(builder.named(name) for name in ("x", "y", "z", "thread"))
        self.inputs: list[bindings.Input] = []  # The parameters, and then the constant arrays.
        self.scalars: dict[int, int] = {}  # The value of each parameter that is a number.
        self.helpers: set[str] = set()
        self.widths: dict[str, int | None] = {}  # Of each result; None for one number.
        self._maps = {name: bindings.Variable(builder, name) for name in maps}
        self._colors = [builder.variable(name) for name in ("red", "green", "blue", "alpha")]
        self.is_image = False
        arguments = self._arguments(node, ranks)
        self.this = self._make_this(constants)
        for cell in self._colors:
            builder.assign(cell, constant(0))
        self.top_level(tree.root)
        function = bindings.Function(node, self.scope, kernel)
        self._finish(super().inline(function, arguments, node), node)
        self.needed = ir.needed(builder.body)
        lengths = [length for array in self.inputs for length in array.lengths]
        self.numbers = [*self.sizes, self.threads, *lengths, *self.scalars.values()]
        debugging.dump(f"JavaScript {kernel}: translation", self.text)

    def text(self, note: Callable[[int], str] = lambda name: "") -> str:
        """Its IR without dead code, and with a `note` on each value."""
        names, notes = self.builder.names, {n: note(n) for n in range(self.builder.count)}
        given = [ir.Compute(n, NUMBER, "given", ()) for n in (*self.numbers, *self.position)]
        used = [x for x in given if x.name in self.needed]
        return ir.body_text([*used, *ir.pruned(self.builder.body, self.needed)], names, notes)

    def reads(self, position: int) -> bool:
        """Whether it uses that input's numbers, and not only its lengths."""
        return self.inputs[position].is_read or self.scalars.get(position) in self.needed

    def rows_for(self, shapes: Sequence[tuple[int, ...]]) -> Rows:
        """If arguments of these shapes need another translation, what that should read whole."""
        rows, differs = [], False
        for position, (shape, wanted) in enumerate(zip(shapes, self.inputs, strict=False)):
            rank = len(wanted.lengths) + (wanted.row_length is None)
            fits = len(shape) == rank <= bindings.MAX_AXES and shape[-1] in SMALL_LENGTHS
            if fits and self.reads(position):
                rows.append((position, rank, shape[-1]))
                differs |= shape[-1] != wanted.row_length
        return tuple(rows) if differs else ()

    def inline(self, function: bindings.Function, arguments: Sequence[Value], node: Node) -> Value:
        result = super().inline(function, arguments, node)
        if _can_be_stored(result):
            self.helpers.add(function.name)
            if kept := self._maps.get(function.name):
                unshared = result
                if isinstance(result, SmallArray):
                    unshared = self.arrays.new_small(self._numbers_in(result), node)
                kept.write(unshared, node)
        return result

    def _color(self, arguments: Sequence[Value], node: Node) -> Value:
        if len(arguments) == 1:
            arguments = self._channels(arguments[0], node)
        if len(arguments) not in (3, 4):
            message = "`this.color` takes red, green, blue and maybe alpha, from 0 to 1"
            raise SourceError(node, message)
        numbers = [self.as_number(value, node) for value in arguments]
        rgba = numbers if len(numbers) == 4 else [*numbers, constant(1)]
        for cell, number in zip(self._colors, rgba, strict=True):
            self.builder.assign(cell, number)
        self.is_image = True
        return bindings.Void()

    def _channels(self, pixel: Value, node: Node) -> list[Value]:
        """An argument's pixel is opaque unless it has a fourth element."""
        arrays, op = self.arrays, self.builder.op
        if isinstance(pixel, SmallArray) and not pixel.columns:
            return [Number(x) for x in self._numbers_in(pixel)]
        if not bindings.is_from_input(pixel):
            return []
        colors = [arrays.read(pixel, constant(n), node) for n in range(3)]
        has_alpha = op("less", constant(3), arrays.length(pixel, node).operand)
        last = arrays.read(pixel, op("where", has_alpha, constant(3), constant(2)), node)
        return [*colors, Number(op("where", has_alpha, self.as_number(last, node), constant(1)))]

    def _numbers_in(self, value: Value) -> list[ir.Operand]:
        if isinstance(value, SmallArray):
            return [self.builder.op("copy", cell) for cell in value.cells]
        assert isinstance(value, Number)
        return [value.operand]

    def _arguments(self, kernel: Node, ranks: Mapping[int, int]) -> list[Value]:
        parameters = syntax.parameters(kernel)
        if len(parameters) > _MAX_PARAMETERS:
            raise SourceError(kernel, f"a kernel can have {_MAX_PARAMETERS} parameters")
        return [self._input(syntax.name(x), ranks[n], n) for n, x in enumerate(parameters)]

    def _input(self, name: str, rank: int, position: int | None = None, last: int = 0) -> Value:
        """`last` is the length of a constant's last axis."""
        lengths = tuple(self.builder.named(f"{name} length") for _ in range(rank))
        array, kernel = bindings.Input(name, len(self.inputs), lengths, position), self._kernel
        self.inputs.append(array)
        if array.buffer in self._row_lengths:
            # A guess that a call corrects. The longest allows every constant index.
            array.row_length = last or self._row_lengths[array.buffer] or SMALL_LENGTHS[-1]
            if array.row_length not in SMALL_LENGTHS:
                message = f"a row of `{name}` has {last} numbers, and a small array has 2, 3 or 4"
                raise SourceError(kernel, message)
        if rank or position is None:
            return self.arrays.part_of(array, (), kernel)
        self.scalars[position] = self.builder.named(name)
        return Number(self.scalars[position], self.inputs[-1])

    def _make_this(self, constants: Constants) -> bindings.Namespace:
        def xyz(values: Sequence[int]) -> bindings.Namespace:
            return bindings.Namespace(dict(zip("xyz", map(Number, values), strict=False)))

        given = {
            name: self._input(name, len(x), last=x[-1])
            if isinstance(x, tuple)
            else Number(constant(x))
            for name, x in constants.items()
        }
        members: dict[str, Value] = {"thread": xyz(self.position), "output": xyz(self.sizes)}
        members["constants"] = bindings.Namespace(given)
        members["color"] = bindings.Builtin("this.color", self._color)
        return bindings.Namespace(members)

    def _finish(self, result: Value, kernel: Node) -> None:
        if self.is_image and not isinstance(result, bindings.Void):
            raise SourceError(kernel, "a kernel that calls `this.color` cannot return a value too")
        if isinstance(result, bindings.Subarray):
            bindings.ask_for_rows(result, None)
        if isinstance(result, bindings.Subarray | SmallArray) and not _can_be_stored(result):
            message = f"this returns {bindings.described(result)}, but a thread can give one row"
            raise SourceError(kernel, f"{message} at most")
        if not (self.is_image or isinstance(result, Number | SmallArray)):
            raise SourceError(
                kernel,
                "no other function calls this one, so it is a kernel, and must return a number or "
                "a small array, or call `this.color`",
            )
        self.arrays.check_writes()
        self._store(RESULT, SmallArray(self._colors) if self.is_image else result)
        for name, kept in self._maps.items():
            self._store(name, kept.read())

    def _store(self, name: str, result: Value) -> None:
        buffer, values = len(self.inputs) + len(self.widths), self._numbers_in(result)
        self.widths[name] = len(values) if isinstance(result, SmallArray) else None
        for offset, value in enumerate(values):
            access = ir.Access(offset, (), index=self.position[-1], index_stride=len(values))
            self.builder.add(ir.Store(buffer, access, value))


def _can_be_stored(value: Value) -> bool:
    return isinstance(value, Number) or (isinstance(value, SmallArray) and not value.columns)
