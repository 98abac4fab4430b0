"""One kernel's way from clang's LLVM IR to a library for this CPU.

It is lowered to the scalar IR and simplified, and its mode's passes run. Its threads then form
gangs that run in lockstep or, where that would be wrong, go one at a time. Under `gn.debug()` each
stage is printed and verified. Only the last step, clang's, goes through the build cache.

The examples in the passes' docstrings are the body of this kernel, and the tests run them:

    __global__ void k(int* a, float* x, int n) { int t = threadIdx.x; ... }
"""

from __future__ import annotations

from dataclasses import dataclass

from gpu_notebook.cpu_runtime import abi
from gpu_notebook.emulator import cccl
from gpu_notebook.emulator.analysis import lockstep, look_back, loops
from gpu_notebook.emulator.analysis.addresses import localise_addresses
from gpu_notebook.emulator.analysis.delays import number_delays
from gpu_notebook.emulator.analysis.divergence import Divergence
from gpu_notebook.emulator.analysis.effort import Effort
from gpu_notebook.emulator.analysis.exchanges import split_exchanges
from gpu_notebook.emulator.analysis.gang import LANES, Gang
from gpu_notebook.emulator.analysis.pauses import add_pauses, add_polls
from gpu_notebook.emulator.emission.flushing import with_flushing
from gpu_notebook.emulator.emission.functions import emit_library
from gpu_notebook.emulator.emission.tables import Tables
from gpu_notebook.emulator.errors import CannotCompile
from gpu_notebook.emulator.ir import nodes, ops, verifier
from gpu_notebook.emulator.ir.nodes import Function, Instruction, Kernel, Space
from gpu_notebook.emulator.ir.printer import print_function
from gpu_notebook.emulator.llvm.names import function_name
from gpu_notebook.emulator.llvm.unit import Unit
from gpu_notebook.emulator.lowering import fast_math, python_indices
from gpu_notebook.emulator.lowering.fusion import fuse_multiply_adds
from gpu_notebook.emulator.lowering.kernel import lower_kernel
from gpu_notebook.emulator.lowering.numbers import use_libm
from gpu_notebook.emulator.lowering.simplify import simplify
from gpu_notebook.emulator.lowering.spaces import trace_shared_addresses
from gpu_notebook.emulator.lowering.tiles import widen_halves_by_bits
from gpu_notebook.emulator.modes import Mode, Pass
from gpu_notebook.emulator.screen.probes import CannotScreen, depends_on_order
from gpu_notebook.emulator.threads.arranging import arrange
from gpu_notebook.emulator.threads.hoisting import hoist_checks
from gpu_notebook.emulator.unset.tracking import track_unset
from gpu_notebook.support import debugging, gpus
from gpu_notebook.toolchain import clang

# Of the vector IR of a library's kernel. On tuples it can be 4 MB, mostly calls of the runtime, and
# optimising that takes 14 s in place of 1.
_MAX_OPTIMISED_BYTES = 2 << 20
# Unoptimised, a frame may be half as large as the IR. It must stay within `FRAME_BYTES` of pool.h.
_MAX_WINDOWS_BYTES = 512 << 10


@dataclass(frozen=True)
class Compiled:
    code: bytes  # A shared library.
    gang: Gang
    obstacle: str | None  # Why threads go one at a time, if they do.
    tables: Tables
    parameter_offsets: list[int]
    max_threads: int | None
    static_shared_bytes: int
    has_stack: bool
    effort: Effort


def compile_kernel(unit: Unit, symbol: str, target: clang.Target, mode: Mode) -> Compiled:
    title = f"{function_name(symbol)} ({'tuned' if mode.block else mode.name})"
    if mode.is_screened and cccl.defines(symbol):
        raise CannotScreen("it is a library's")
    debugging.dump(f"{title}: clang's LLVM IR", lambda: unit.text_of(symbol))
    kernel = lower_kernel(unit, symbol)
    _inspect(kernel, title, "after lowering")
    attributes = unit.attributes(symbol)
    _run(kernel, title, simplify, trace_shared_addresses, *fast_math.passes_for(attributes))
    _run(kernel, title, *python_indices.passes_for(kernel))
    shared_bytes = sum(r.size or 0 for r in kernel.regions if r.space is Space.SHARED)
    _check_limits(kernel, shared_bytes)
    _check_constants(unit, kernel)
    # The regions in a core's scratch come first.
    regions = sorted(kernel.regions, key=lambda region: region.space not in nodes.SHARED_SPACES)
    has_meetings = bool(_meetings(kernel.entry))
    tables = Tables([None, *regions], has_meetings=has_meetings, is_checked=mode.is_checked)
    kernel.block, tables.is_tuned = mode.block, bool(mode.block)
    kernel.has_huge_grid = mode.has_huge_grid
    effort = Effort(kernel.entry, loops.find_loops(kernel.entry))
    has_fma = target.architecture != "x86_64" or target.has("fma")
    if has_fma:
        _run(kernel, title, fuse_multiply_adds)
    _run(kernel, title, number_delays, *mode.passes)
    if not has_fma:
        _run(kernel, title, use_libm)
    if target.architecture == "x86_64" and not target.has("f16c"):
        _run(kernel, title, widen_halves_by_bits)
    facts, obstacle = _form_gangs(kernel, title, mode, target)
    if mode.is_screened:
        if obstacle:
            raise CannotScreen(obstacle)
        tables.is_screened, tables.depends_on_order = True, depends_on_order(kernel.entry)
    elif not obstacle:
        tables.splits_gangs = lockstep.needs_parts(kernel, facts[0].schedule)
    debugging.dump(f"{title}: analyses", lambda: _findings(facts, obstacle))
    text = emit_library(facts, tables, target)
    if fast_math.cpu_flushes(attributes, kernel):
        text = with_flushing(text, target)
    debugging.dump(f"{title}: vector LLVM IR", lambda: text)
    is_optimised = _is_optimised(symbol, mode, tables, len(text), target)
    flags = "-disable-llvm-verifier", *(["-O2"] if is_optimised else clang.UNOPTIMISED)
    if mode.block and facts[0].gang.lanes == 1:
        flags = *flags, "-vectorize-loops"
    return Compiled(
        clang.shared_library(text, "ir", flags, target, is_frequent=not is_optimised),
        facts[0].gang,
        obstacle,
        tables,
        kernel.parameter_offsets,
        kernel.max_threads,
        shared_bytes,
        has_stack=bool(kernel.callees),
        effort=effort,
    )


def _is_optimised(symbol: str, mode: Mode, tables: Tables, size: int, target: clang.Target) -> bool:
    """Whether LLVM is to optimise so many bytes of vector IR."""
    if cccl.defines(symbol) and size > _MAX_OPTIMISED_BYTES:
        return False
    if mode.is_optimised or mode.is_checked:
        return mode.is_optimised
    is_never_tuned = abi.Service.ISSUE in tables.services
    return is_never_tuned or (target.system == "win32" and size > _MAX_WINDOWS_BYTES)


def _form_gangs(
    kernel: Kernel, title: str, mode: Mode, target: clang.Target
) -> tuple[list[Divergence], str | None]:
    """What is known of each function, and why threads go one at a time, if they do."""
    found = loops.find_loops(kernel.entry)
    if found.is_reducible:
        _run(kernel, title, loops.regularise, loops.order_blocks)
        found = loops.find_loops(kernel.entry)
    obstacle = "the checker needs that" if mode.is_checked else lockstep.obstacle(kernel, found)
    if not obstacle:
        if cccl.defines(kernel.entry.symbol):
            _run(kernel, title, look_back.note_rounds)
        if mode.block:
            _run(kernel, title, localise_addresses)
        _run(kernel, title, loops.keep_results)
        needs_warps = lockstep.needs_warps(kernel.entry)
        gang = Gang(abi.WARP, in_rows=not mode.any_block) if needs_warps else Gang(LANES)
        gang = arrange(kernel, found, mode.grid, target) if mode.block else gang
        if gang.lanes == 1:
            _run(kernel, title, hoist_checks)
            found = loops.find_loops(kernel.entry)
        facts = Divergence(kernel.entry, found, gang)
        is_trusted = mode.is_screened or lockstep.meets_in_step(kernel)  # Its code tests that.
        obstacle = None if is_trusted else lockstep.waits_apart(kernel, facts)
        if not obstacle and lockstep.polling_loops(kernel, found):
            _run(kernel, title, add_polls)
            facts = Divergence(kernel.entry, loops.find_loops(kernel.entry), gang)
        if not obstacle:
            return [facts, *map(_alone, kernel.callees)], None
    _run(kernel, title, split_exchanges, *mode.one_lane_passes, add_pauses)
    if mode.is_checked:
        _run(kernel, title, track_unset)
    return list(map(_alone, kernel.functions)), obstacle


def _alone(function: Function) -> Divergence:
    return Divergence(function, loops.Loops(), Gang(1))


def _run(kernel: Kernel, title: str, *passes: Pass) -> None:
    for run_pass in passes:
        run_pass(kernel)
        _inspect(kernel, title, f"after {run_pass.__name__}")


def _inspect(kernel: Kernel, title: str, stage: str) -> None:
    debugging.dump(f"{title}: {stage}", lambda: "\n".join(map(print_function, kernel.functions)))
    if debugging.is_on() or verifier.in_all_compiles:
        for function in kernel.functions:
            verifier.verify(function, stage)


def _findings(all_facts: list[Divergence], obstacle: str | None) -> str:
    lanes = all_facts[0].gang.lanes
    verdict = f"One thread at a time: {obstacle}." if obstacle else f"{lanes} lanes in lockstep."
    return "\n".join([verdict, *(print_function(f.function, f.describe) for f in all_facts)])


def _meetings(function: Function) -> list[Instruction]:
    kinds = nodes.Pause, ops.Warp, ops.Exchange
    return [value for value in function.instructions() if isinstance(value, kinds)]


def _check_constants(unit: Unit, kernel: Kernel) -> None:
    """The limit is on the whole source, whichever of them a kernel uses."""
    symbols = unit.constants()
    regions = [region for region in kernel.regions if region.key in symbols]
    if (total := sum(region.size or 0 for region in regions)) > gpus.CONSTANT_BYTES:
        largest = max(regions, key=lambda region: region.size or 0)
        raise CannotCompile(
            f"the `__constant__` variables take {total:,} bytes, and a GPU has "
            f"{gpus.CONSTANT_BYTES:,}: declare `{largest.name}` as `__device__`, or pass it as an "
            "argument",
            kernel.entry.line,
        )


def _check_limits(kernel: Kernel, shared_bytes: int) -> None:
    line, max_regions = kernel.entry.line, abi.MAX_REGIONS // 2  # The rest are for a launch's.
    if shared_bytes > gpus.DEFAULT_SHARED_BYTES:
        raise CannotCompile(
            f"this kernel declares {shared_bytes:,} bytes of shared memory, and a GPU allows "
            f"{gpus.DEFAULT_SHARED_BYTES:,}: for more, use `extern __shared__` and "
            "launch with [grid, block, bytes]",
            line,
        )
    if kernel.parameter_bytes > gpus.PARAMETER_BYTES:
        message = f"a kernel's parameters may take only {gpus.PARAMETER_BYTES:,} bytes"
        raise CannotCompile(message, line)
    if len(kernel.regions) >= max_regions:
        message = f"a kernel may use only {max_regions:,} arrays, variables and strings"
        raise CannotCompile(message, line)
    for function in kernel.callees:
        for value in _meetings(function):
            what = "a barrier" if isinstance(value, nodes.Pause) else "a warp operation"
            raise CannotCompile(
                f"the cpu device cannot run {what} in a function that is recursive, virtual or "
                "called through a pointer",
                value.line,
            )
