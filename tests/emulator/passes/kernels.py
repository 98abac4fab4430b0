"""Small kernels in the scalar IR, to run single passes on."""

import functools

from gpu_notebook.emulator.analysis import loops
from gpu_notebook.emulator.analysis.divergence import Divergence
from gpu_notebook.emulator.analysis.gang import Gang
from gpu_notebook.emulator.ir.printer import print_function
from gpu_notebook.emulator.ir.verifier import verify
from gpu_notebook.emulator.llvm import frontend
from gpu_notebook.emulator.lowering.kernel import lower_kernel
from gpu_notebook.emulator.lowering.simplify import simplify
from gpu_notebook.emulator.modes import RUN, Units
from gpu_notebook.toolchain.source import Source

FOR_LOCKSTEP = (simplify, loops.regularise, loops.order_blocks, loops.keep_results)


@functools.cache
def unit_of(body, mode=RUN, before=""):
    """`body` is on line 1. It has the arrays `a` and `x`, the integer `n`, and its index `t`."""
    kernel = 'extern "C" __global__ void k(int* a, float* x, int n) { int t = threadIdx.x;'
    source = Source(f"{before} {kernel} {body} }}")
    return Units(source, frontend.emit_ir(source)[0]).of(mode)


def lowered(body, *passes, mode=RUN, before="", block=(64, 1, 1)):
    kernel = lower_kernel(unit_of(body, mode, before), "k")
    kernel.block = block
    for run_pass in passes:
        run_pass(kernel)
        verify(kernel.entry, f"after {run_pass.__name__}")
    return kernel


def analysed(body, gang=None):
    function = lowered(body, *FOR_LOCKSTEP).entry
    return Divergence(function, loops.find_loops(function), gang or Gang(16))


def rows(function, comment=lambda value: ""):
    """The printed function, with single spaces."""
    return [" ".join(row.split()) for row in print_function(function, comment).splitlines()[1:]]


def text(body, *passes, **keywords):
    return "\n".join(rows(lowered(body, *passes, **keywords).entry))


def every(function, kind):
    return [value for value in function.instructions() if isinstance(value, kind)]
