"""One kernel's way from LLVM IR to a library for this CPU."""

from __future__ import annotations

from dataclasses import dataclass

from gpu_notebook.cpu_runtime import abi
from gpu_notebook.emulator.analysis import lockstep, loops, pauses
from gpu_notebook.emulator.analysis.divergence import Divergence, Gang
from gpu_notebook.emulator.analysis.pointers import Pointers
from gpu_notebook.emulator.emission.functions import emit_library
from gpu_notebook.emulator.emission.tables import Tables
from gpu_notebook.emulator.errors import CannotCompile
from gpu_notebook.emulator.ir import nodes
from gpu_notebook.emulator.ir.nodes import Function, Kernel, Region, Space
from gpu_notebook.emulator.llvm.unit import Unit
from gpu_notebook.emulator.lowering.kernel import lower_kernel
from gpu_notebook.emulator.modes import CHECK, RUN, Mode
from gpu_notebook.toolchain import clang

LANES = 16
SHARED_SPACES = nodes.SHARED_SPACES
_MAX_STATIC_SHARED_BYTES = 48 * 1024
_MAX_PARAMETER_BYTES = 32764
_MEETINGS = ("pause", "warp")
_FLAGS = ("-O2", "-disable-llvm-verifier")
_ROUNDINGS = {"floor": "floor", "ceil": "ceil", "trunc": "trunc", "round": "round", "fma": "fma"}
_ROUNDINGS |= dict.fromkeys(("rint", "nearbyint", "roundeven"), "rint")


@dataclass(frozen=True)
class Compiled:
    code: bytes  # A shared library.
    gang: Gang
    tables: Tables
    parameter_offsets: list[int]
    max_threads: int | None
    has_stack: bool

    @property
    def static_shared_bytes(self) -> int:
        return _static_shared_bytes([region for region in self.tables.regions if region])

    @property
    def needs_whole_warps(self) -> bool:
        """Whether the code serves only blocks whose width is a multiple of a warp."""
        return self.gang.lanes == abi.WARP and self.gang.in_rows


def compile_kernel(
    unit: Unit,
    symbol: str,
    target: clang.Target,
    mode: Mode | bool = RUN,
    check: bool = False,
    any_block: bool = False,
) -> Compiled:
    if isinstance(mode, bool) or any_block:
        mode = CHECK if check else RUN.for_any_block() if mode else RUN
    check, any_block = mode.is_checked, mode.any_block
    kernel = lower_kernel(unit, symbol)
    _check(kernel)
    has_meetings = any(value.op in _MEETINGS for value in kernel.entry.instructions())
    for step in mode.passes:
        step(kernel)
    if target.architecture == "x86_64" and not target.has("fma"):
        _use_libm(kernel)
    facts = (None if check else _in_lockstep(kernel, any_block)) or _one_at_a_time(kernel, mode)
    own = [region for region in kernel.regions if region.space in SHARED_SPACES]
    regions = [None, *own, *(region for region in kernel.regions if region not in own)]
    tables = Tables(regions, has_meetings=has_meetings, is_checked=check)
    code = clang.shared_library(emit_library(facts, tables, target), "ir", _FLAGS, target)
    offsets, has_stack = kernel.parameter_offsets, bool(kernel.callees)
    return Compiled(code, facts[0].gang, tables, offsets, kernel.max_threads, has_stack)


def _in_lockstep(kernel: Kernel, any_block: bool) -> list[Divergence] | None:
    function = kernel.entry
    found = loops.regularise(function)
    if not found.is_reducible:
        return None
    loops.order_blocks(function, found)
    if kernel.callees or lockstep.spin_loops(found):
        return None
    loops.keep_results(function, found)
    gang = Gang(abi.WARP, not any_block) if lockstep.needs_warps(function) else Gang(LANES)
    facts = Divergence(function, found, Pointers(function), gang)
    return None if lockstep.waits_apart(function, facts.schedule) else [facts]


def _one_at_a_time(kernel: Kernel, mode: Mode) -> list[Divergence]:
    if mode.is_checked and (found := loops.regularise(kernel.entry)).is_reducible:
        loops.order_blocks(kernel.entry, found)
    for step in mode.one_lane_passes:
        step(kernel)
    pauses.add_pauses(kernel.entry, loops.find_loops(kernel.entry))
    return [Divergence(f, loops.Loops(), Pointers(f), Gang(1)) for f in kernel.functions]


def _static_shared_bytes(regions: list[Region]) -> int:
    return sum(region.size or 0 for region in regions if region.space is Space.SHARED)


def _check(kernel: Kernel) -> None:
    line = kernel.entry.line
    shared = _static_shared_bytes(kernel.regions)
    if shared > _MAX_STATIC_SHARED_BYTES:
        raise CannotCompile(
            f"this kernel declares {shared:,} bytes of shared memory, and a GPU allows "
            f"{_MAX_STATIC_SHARED_BYTES:,}: for more, use `extern __shared__` and "
            "launch with [grid, block, bytes]",
            line,
        )
    if kernel.parameter_bytes > _MAX_PARAMETER_BYTES:
        raise CannotCompile(
            f"a kernel's parameters may take only {_MAX_PARAMETER_BYTES:,} bytes", line
        )
    if len(kernel.regions) >= abi.MAX_REGIONS // 2:
        most = abi.MAX_REGIONS // 2
        raise CannotCompile(f"a kernel may use only {most:,} arrays, variables and strings", line)
    for function in kernel.callees:
        _check_callee(function)


def _check_callee(function: Function) -> None:
    for value in function.instructions():
        if value.op in _MEETINGS:
            what = "a barrier" if value.op == "pause" else "a warp operation"
            raise CannotCompile(
                f"the cpu device cannot run {what} in a function that is recursive, virtual or "
                "called through a pointer",
                value.line,
            )


def _use_libm(kernel: Kernel) -> None:
    """For old CPUs, on which LLVM would import these from a library that we do not link."""
    for function in kernel.functions:
        for value in function.instructions():
            if value.op == "math" and value.detail in _ROUNDINGS:
                value.op = "libm"
                value.detail = _ROUNDINGS[value.detail] + "f" * (value.type.bits == 32)
