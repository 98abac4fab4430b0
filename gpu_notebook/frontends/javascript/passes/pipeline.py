"""The typing passes in their order, from a translated kernel and a call's arguments to typed IR.

JavaScript has one type of number, float64, which is slow on a GPU or missing there. These passes
find a cheaper dtype for each number, wherever that gives the same result:

1. `type_inference`: is it a boolean, an integer, or a real number?
2. `range_analysis`: between which bounds is each integer?
3. `precision`: which real numbers need float64?
4. `type_lowering`: rewrite the IR with the dtypes that follow, and with casts between them.

They see only the class of each argument, which is its type and a rough range. So the result serves
all calls with similar arguments.
"""

from __future__ import annotations

from collections.abc import Sequence

from gpu_notebook.frontends.javascript.passes import ranges
from gpu_notebook.frontends.javascript.passes.ranges import Range, Ranges
from gpu_notebook.frontends.javascript.passes.type_inference import Kind, Kinds
from gpu_notebook.frontends.javascript.passes.type_lowering import Narrowing
from gpu_notebook.frontends.javascript.syntax import SourceError
from gpu_notebook.frontends.javascript.translation.kernel import Translation

Class = tuple[Kind, Range]
Element = tuple[str, Range]  # The dtype of an input, and the range of its integers.


def class_of(number: float) -> Class:
    if isinstance(number, bool):
        return Kind.BOOL, (0, 1)
    if isinstance(number, int):
        return Kind.WHOLE, ranges.around(number)
    if number.is_integer() and abs(number) <= ranges.LIMITS[-1]:
        return Kind.PLAIN, ranges.around(int(number))
    return Kind.FRACTION, ranges.ANY


def assign_types(
    kernel: Translation, classes: Sequence[Class], elements: Sequence[Element]
) -> Narrowing:
    """`classes` are those of the kernel's `numbers`, and `elements` those of its inputs."""
    given = dict(zip(kernel.numbers, classes, strict=True))
    for position, size in zip(kernel.position, (*kernel.sizes, kernel.threads), strict=True):
        given[position] = Kind.WHOLE, (0, max(given[size][1][1] - 1, 0))
    integers = {
        n: found
        for n, (dtype, found) in enumerate(elements)
        if dtype != "float32" or found != ranges.ANY
    }
    body = kernel.builder.body
    kinds = Kinds(body, {name: kind for name, (kind, _) in given.items()}, integers)
    bounds = Ranges(body, kinds, {name: found for name, (_, found) in given.items()}, integers)
    key = len(kernel.inputs) + len(kernel.widths)
    return Narrowing(kernel, kinds, bounds, [dtype for dtype, _ in elements], key)


def check_strict_equality(kernel: Translation, types: Kinds | None = None) -> None:
    """Booleans are numbers here, so `true === 1` would hold. Before a call there are no `types`."""
    if types is None:
        integers = {*kernel.numbers, *kernel.position} - {*kernel.scalars.values()}
        types = Kinds(kernel.builder.body, dict.fromkeys(integers, Kind.WHOLE))
    for name, node in kernel.builder.strict.items():
        found = {types.of(operand) for operand in types.made[name].operands} - {Kind(0)}
        if any(Kind.BOOL in kind for kind in found) and found != {Kind.BOOL}:
            message = "this may compare a boolean with a number: use `==` or `!=`"
            raise kernel.tree.error(SourceError(node, message))
