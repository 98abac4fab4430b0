"""One kernel, from its tree to the loop IR. How many axes an argument has follows from its uses."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from tree_sitter import Node

from gpu_notebook.codegen import control, ir
from gpu_notebook.frontends.javascript import syntax
from gpu_notebook.frontends.javascript.script import RESULT
from gpu_notebook.frontends.javascript.syntax import SourceError, Syntax
from gpu_notebook.frontends.javascript.translation import library
from gpu_notebook.frontends.javascript.translation.arrays import Deeper
from gpu_notebook.frontends.javascript.translation.bindings import (
    Binding,
    Builtin,
    Function,
    Input,
    Namespace,
    Nothing,
    Number,
    Scope,
    Small,
    Thing,
    Variable,
    View,
    axes,
)
from gpu_notebook.frontends.javascript.translation.builder import Builder, constant
from gpu_notebook.frontends.javascript.translation.statements import Statements

MAX_AXES = 4
_MAX_PARAMETERS = 64

# A constant's number, or the shape of its array.
Constants = Mapping[str, bool | int | float | tuple[int, ...]]


def translate(
    tree: Syntax, kernel: str, constants: Constants, maps: Sequence[str], checks: bool
) -> Translation:
    ranks: dict[int, int] = {}
    try:
        while True:
            try:
                return Translation(tree, kernel, constants, maps, checks, ranks)
            except Deeper as deeper:
                array, rank = deeper.array, len(deeper.array.lengths)
                if array.position is None or rank == MAX_AXES:
                    limit = "has" if array.position is None else "can have at most"
                    message = f"`{array.name}` {limit} {axes(rank)}, so this is not an array"
                    raise SourceError(deeper.node, message) from None
                ranks[array.position] = rank + 1
    except SourceError as refusal:
        raise tree.error(refusal) from None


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
    ) -> None:
        self.tree, node = tree, tree.kernels[kernel]
        self.name, self.builder = kernel, (builder := Builder(node))
        self.threads = builder.new("threads")
        self.sizes = [builder.new(name) for name in ("width", "height", "depth")]
        self.position = builder.new("x"), builder.new("y"), builder.new("z"), builder.new("thread")
        self.inputs: list[Input] = []  # The parameters, and then the constant arrays.
        self.scalars: dict[int, int] = {}  # The value of each parameter that is a number.
        self.helpers: set[str] = set()
        self.widths: dict[str, int | None] = {}  # Of each result; None for one number.
        self._maps = {name: Variable(builder, name) for name in maps}
        self._colors = [builder.variable(name) for name in ("red", "green", "blue", "alpha")]
        self.is_image = False
        arguments = self._arguments(node, ranks)
        names = {name: Binding("const", thing) for name, thing in library.global_names().items()}
        super().__init__(builder, Scope(None, names), self._make_this(constants), checks)
        for cell in self._colors:
            builder.assign(cell, constant(0))
        self.start(tree.root)
        self._finish(super().inline(Function(node, self.scope, kernel), arguments, node), node)
        self.needed = control.needed(builder.body)
        lengths = [length for array in self.inputs for length in array.lengths]
        self.numbers = [*self.sizes, self.threads, *lengths, *self.scalars.values()]

    def inline(self, function: Function, arguments: Sequence[Thing], node: Node) -> Thing:
        result = super().inline(function, arguments, node)
        if isinstance(result, Number | Small):
            self.helpers.add(function.name)
            if kept := self._maps.get(function.name):
                kept.write(self._copied(result, node), node)
        return result

    def color(self, arguments: Sequence[Thing], node: Node) -> Thing:
        if len(arguments) == 1:
            arguments = self._channels(arguments[0], node)
        if len(arguments) not in (3, 4):
            raise SourceError(
                node, "`this.color` takes red, green, blue and maybe alpha, from 0 to 1"
            )
        numbers = [*(self.as_number(thing, node) for thing in arguments), constant(1)]
        for cell, number in zip(self._colors, numbers, strict=False):
            self.builder.assign(cell, number)
        self.is_image = True
        return Nothing()

    def _channels(self, pixel: Thing, node: Node) -> list[Thing]:
        """An argument's pixel is opaque unless it has a fourth element."""
        arrays, op = self.arrays, self.builder.op
        if isinstance(pixel, Small):
            return [arrays.read(pixel, constant(n), node) for n in range(len(pixel.cells))]
        if not (isinstance(pixel, View) or (isinstance(pixel, Number) and pixel.origin)):
            return []
        colors = [arrays.read(pixel, constant(n), node) for n in range(3)]
        has_alpha = op("less", constant(3), arrays.length(pixel, node).operand)
        last = arrays.read(pixel, op("where", has_alpha, constant(3), constant(2)), node)
        return [*colors, Number(op("where", has_alpha, self.as_number(last, node), constant(1)))]

    def _copied(self, thing: Number | Small, node: Node) -> Thing:
        if isinstance(thing, Number):
            return thing
        return self.arrays.small([self.builder.op("copy", cell) for cell in thing.cells], node)

    def _arguments(self, kernel: Node, ranks: Mapping[int, int]) -> list[Thing]:
        parameters, found = syntax.parameters(kernel), list[Thing]()
        if len(parameters) > _MAX_PARAMETERS:
            raise SourceError(kernel, f"a kernel can have {_MAX_PARAMETERS} parameters")
        for position, node in enumerate(parameters):
            name = syntax.name(node)
            array = self._input(name, ranks.get(position, 0), position)
            if not array.lengths:
                self.scalars[position] = self.builder.new(name)
            found.append(View(array) if array.lengths else Number(self.scalars[position], array))
        return found

    def _input(self, name: str, rank: int, position: int | None) -> Input:
        lengths = [self.builder.new(f"{name} length") for _ in range(rank)]
        self.inputs.append(Input(name, len(self.inputs), lengths, position))
        return self.inputs[-1]

    def _make_this(self, constants: Constants) -> Namespace:
        def xyz(values: Sequence[int]) -> Namespace:
            return Namespace({axis: Number(x) for axis, x in zip("xyz", values, strict=False)})

        given: dict[str, Thing] = {
            name: View(self._input(name, len(x), None))
            if isinstance(x, tuple)
            else Number(constant(x))
            for name, x in constants.items()
        }
        members = {"thread": xyz(self.position), "output": xyz(self.sizes)}
        return Namespace({**members, "constants": Namespace(given), "color": Builtin("this.color")})

    def _finish(self, result: Thing, kernel: Node) -> None:
        if self.is_image and not isinstance(result, Nothing):
            raise SourceError(kernel, "a kernel that calls `this.color` cannot return a value too")
        if isinstance(result, View):
            raise SourceError(
                kernel,
                f"this returns a part of `{result.array.name}` that is an array. "
                "Return its elements, as in `[p[0], p[1]]`",
            )
        if not (self.is_image or isinstance(result, Number | Small)):
            raise SourceError(
                kernel,
                "no other function calls this one, so it is a kernel, and must return a number or "
                "a small array, or call `this.color`",
            )
        self.arrays.check_writes()
        self._store(RESULT, Small(self._colors) if self.is_image else result)
        for name, kept in self._maps.items():
            self._store(name, kept.read())

    def _store(self, name: str, result: Thing) -> None:
        buffer = len(self.inputs) + len(self.widths)
        if isinstance(result, Small):
            values: list[ir.Operand] = [self.builder.op("copy", cell) for cell in result.cells]
        else:
            assert isinstance(result, Number)
            values = [result.operand]
        self.widths[name] = len(values) if isinstance(result, Small) else None
        for offset, value in enumerate(values):
            self.builder.add(
                ir.Store(buffer, ir.Access(offset, (), self.position[3], len(values)), value)
            )
