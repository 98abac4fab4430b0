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

import functools
from collections.abc import Callable, Sequence

from gpu_notebook.codegen import ir
from gpu_notebook.frontends.javascript.passes import ranges
from gpu_notebook.frontends.javascript.passes.dataflow import Dataflow
from gpu_notebook.frontends.javascript.passes.precision import Precision
from gpu_notebook.frontends.javascript.passes.range_analysis import RangeAnalysis
from gpu_notebook.frontends.javascript.passes.type_inference import Type, TypeInference
from gpu_notebook.frontends.javascript.passes.type_lowering import TypeLowering
from gpu_notebook.frontends.javascript.syntax import SourceError
from gpu_notebook.frontends.javascript.translation.kernel import Translation
from gpu_notebook.support import debugging

Class = tuple[Type, ranges.Range]
Element = tuple[str, ranges.Range]  # The dtype of an input, and the range of its integers.


@functools.lru_cache(1024, typed=True)  # Each call has several.
def class_of(number: float) -> Class:
    if isinstance(number, bool):
        return Type.BOOL, (0, 1)
    if isinstance(number, int):
        return Type.INTEGER, ranges.of_argument(number)
    if number.is_integer() and abs(number) <= ranges.FLOAT64_LIMIT:
        return Type.SIMPLE_FRACTION, ranges.of_argument(int(number))
    return Type.FRACTION, ranges.ANY


def assign_types(
    kernel: Translation, classes: Sequence[Class], elements: Sequence[Element]
) -> TypeLowering:
    """`classes` are those of the kernel's `numbers`, and `elements` those of its inputs."""

    def dump(stage: str, note: Callable[[int], str]) -> None:
        debugging.dump(f"JavaScript {kernel.name}: {stage}", lambda: kernel.text(note))

    given_types, given_ranges = {}, {}
    for name, (given_type, given_range) in zip(kernel.numbers, classes, strict=True):
        given_types[name], given_ranges[name] = given_type, given_range
    for position, size in zip(kernel.position, (*kernel.sizes, kernel.threads), strict=True):
        _, max_size = given_ranges[size]
        given_types[position], given_ranges[position] = Type.INTEGER, (0, max(max_size - 1, 0))
    floats = "float32", ranges.ANY  # With a range, a float32 array holds integers.
    integers = {buffer: x[1] for buffer, x in enumerate(elements) if x != floats}

    types = TypeInference(Dataflow(kernel.builder.body), given_types, integers)
    dump("type inference", lambda name: str(types.of(name)))
    bounds = RangeAnalysis(types, given_ranges, integers)
    dump("range analysis", bounds.describe)
    precision = Precision(bounds, kernel.is_image)
    dump("precision", lambda name: precision.dtype(name) if types.is_real(name) else "")
    typed = TypeLowering(kernel, precision, [dtype for dtype, _ in elements])
    debugging.dump(
        f"JavaScript {kernel.name}: type lowering",
        lambda: ir.body_text(typed.body, typed.names, typed.variables),
    )
    return typed


def check_strict_equality(kernel: Translation, types: TypeInference | None = None) -> None:
    """Booleans are numbers here, so `true === 1` would hold. Before a call there are no `types`."""
    for name, node in kernel.builder.strict_equalities.items():
        if types is None:
            integers = {*kernel.numbers, *kernel.position} - {*kernel.scalars.values()}
            given = dict.fromkeys(integers, Type.INTEGER)
            types = TypeInference(Dataflow(kernel.builder.body), given)
        compared = types.of(*types.flow.definitions[name].operands)
        if Type.BOOL in compared and compared != Type.BOOL:
            message = "this may compare a boolean with a number: use `==` or `!=`"
            raise kernel.tree.error(SourceError(node, message))
