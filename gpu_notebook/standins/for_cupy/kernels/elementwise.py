"""`cupy.ElementwiseKernel`. Each element gets a thread, as `walks.py` deals them."""

from __future__ import annotations

import dataclasses
import math
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

from gpu_notebook.backends.faults import FaultReport, Thread
from gpu_notebook.backends.interface import Launcher
from gpu_notebook.errors import KernelError
from gpu_notebook.standins.for_cupy.array import hold
from gpu_notebook.standins.for_cupy.errors import tidy
from gpu_notebook.standins.for_cupy.kernels import generated, parameters, walks
from gpu_notebook.standins.for_cupy.kernels.generated import GeneratedKernel
from gpu_notebook.standins.for_cupy.kernels.parameters import DType
from gpu_notebook.standins.for_cupy.kernels.walks import Walk
from gpu_notebook.standins.for_cupy.kernels.writing import Axis, Writer, axes_of, merged, size_of
from gpu_notebook.standins.runtime import memory
from gpu_notebook.support import gpus
from gpu_notebook.support.tracebacks import public

# Code that can tell how the elements are dealt to threads gets them exactly as on a GPU.
_SEES_THREADS = (
    r"threadIdx|blockIdx|blockDim|gridDim|__shared__|__sync\w+|__\w+_sync|__activemask"
    r"|cooperative_groups|cub|asm|CUPY_FOR|include"
)


class _Plan(NamedTuple):
    types: Sequence[DType]
    shape: tuple[int, ...]
    launch: Launcher | None = None  # None if there are no elements.
    numbers: Sequence[int] = ()
    walk: Walk | None = None


class ElementwiseKernel(GeneratedKernel[_Plan]):
    """Runs `operation`, in CUDA C++, for each element of its broadcast arguments."""

    __module__ = "cupy"

    @public
    def __init__(
        self,
        in_params: str,
        out_params: str,
        operation: str,
        name: str = "kernel",
        reduce_dims: bool = True,
        preamble: str = "",
        no_return: bool = False,
        return_tuple: bool = False,
        *,
        loop_prep: str = "",
        after_loop: str = "",
        options: Sequence[str] = (),
    ) -> None:
        super().__init__(in_params, out_params, name, options)
        if any(parameter.name == "i" for parameter in self.params):
            raise ValueError("Can not use 'i' as a parameter name")
        self.operation, self.preamble, self.reduce_dims = operation, preamble, reduce_dims
        self.no_return, self.return_tuple = no_return, return_tuple
        self._loop_prep, self._after_loop = loop_prep, after_loop

    def __call__(
        self, *args: Any, size: int = -1, stream: Any = None, block_size: int = 128, **others: Any
    ) -> Any:
        """Outputs may follow the inputs. `size` is the count of elements, if all arrays are raw."""
        try:
            if others:
                raise TypeError(f"Wrong arguments {others}")
            for value in args:
                if hasattr(type(value), "__cupy_override_elementwise_kernel__"):
                    return value.__cupy_override_elementwise_kernel__(self, *args)
            values = self._checked(args)
            plan = self._plan_for(self._plan, values, size, block_size)
            values += [hold(memory.empty(plan.shape, x)) for x in plan.types[len(values) :]]
            if plan.launch is not None:
                try:
                    plan.launch([*generated.arguments(values, plan.types), *plan.numbers])
                except KernelError as error:
                    raise _in_elements(error, plan) from None
        except Exception as error:
            tidy(error)
            raise
        if self.no_return:
            return None
        return values[-1] if self.nout == 1 and not self.return_tuple else tuple(values[self.nin :])

    def _plan(self, values: Sequence[Any], size: Any, block_size: int) -> _Plan:
        if not 0 < block_size <= gpus.THREADS_PER_BLOCK:
            limit = f"and at most {gpus.THREADS_PER_BLOCK}"
            raise ValueError(f"block_size must be greater than zero, {limit}")
        shape = parameters.broadcast_shape(self.params, values)
        if size != -1 and shape is not None:
            raise ValueError("Specified 'size' can be used only if all of the ndarray are 'raw'.")
        if size == -1 and shape is None:
            raise ValueError("Loop size is undecided. All arrays are raw, so give `size=`.")
        shape = (operator.index(size),) if shape is None else shape
        if min(shape, default=0) < 0:
            raise ValueError(f"size must not be negative, and is {size}")
        types = parameters.decide_types(self.params, values, self.nin)
        parameters.check_outputs(self.out_params, values[self.nin :], shape, size != -1)
        if 0 in shape:
            return _Plan(types, shape)
        pieces = self.preamble, self._loop_prep, self.operation, self._after_loop
        writer = Writer(self._operands(values, types, shape, shape), pieces)
        given = axes_of(writer.operands, shape)
        axes, count = merged(given, self.nargs), math.prod(shape)
        if self._loop_prep or self._after_loop or writer.mentions(_SEES_THREADS):
            walk = walks.in_one_row(count, min(block_size, count))
        else:
            walk = walks.fastest(axes)
        self._write(writer, axes, axes if self.reduce_dims else given, walk)
        launch = generated.launcher(self._compile(writer), math.prod(walk.counts), *walk.block[:2])
        return _Plan(types, shape, launch, writer.numbers, walk)

    def _write(self, writer: Writer, axes: list[Axis], shown: list[Axis], walk: Walk) -> None:
        """`shown` are the axes that `_ind` and `_raw_x` have."""
        writer.start_file(self.preamble)
        writer.start_kernel(self.name)
        walked = [at for at, operand in enumerate(writer.operands) if operand.is_walked]
        lengths = [axis.length for axis in shown]
        for at in walked:
            if writer.mentions(name := f"_raw_{self.params[at].name}"):
                writer.declare_array(at, name, lengths, [axis.strides[at] for axis in shown])
        needs_index = writer.mentions(r"_ind(?!\s*\.\s*size)")
        if writer.mentions("_ind"):
            writer.declare_indexer("_ind", lengths if needs_index else [size_of(axes)])
        writer.add_users("loop_prep", self._loop_prep)
        writer.add(";", "do {")
        indices, inner = walk.write(writer), walk.x
        is_flat = len(indices) < len(axes)
        if is_flat:
            indices, inner = writer.unravel("i", axes, "_k"), len(axes) - 1
        if needs_index:
            writer.add("_ind.set(i);")
        for at in walked:
            own = merged([Axis(length, (strides[at],)) for length, strides in axes], 1)
            if is_flat and own == [Axis(size_of(axes), (1,))]:  # It needs no division.
                writer.bind_element(at, f"_p{at}[i]")
            else:
                writer.bind_element(at, writer.element(at, indices, axes, inner))
        writer.add_users("operation", self.operation)
        writer.add(";} while (false);")
        writer.add_users("after_loop", self._after_loop)
        writer.add(";")


def _in_elements(error: KernelError, plan: _Plan) -> KernelError:
    """The user knows of `i`, and has chosen no grid."""
    report: FaultReport | None = error._report
    if report is None or not isinstance(report.who, Thread) or report.who.block is None:
        return error
    if "thread (" in report.what:  # It compares two.
        return error
    assert plan.walk is not None
    i = plan.walk.element(report.who.block[0], report.who.position)
    advice = [text for text in report.advice if "guard the access" not in text]
    return dataclasses.replace(report, who=f"the thread with i = {i}", advice=advice).error()
