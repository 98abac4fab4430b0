"""Calls to functions that have no body: LLVM's and NVVM's intrinsics, and our headers' hooks."""

from __future__ import annotations

from gpu_notebook.cpu_runtime.abi import WARP, Wait, Warp
from gpu_notebook.emulator.errors import CannotCompile, unsupported
from gpu_notebook.emulator.ir import ops
from gpu_notebook.emulator.ir.nodes import Constant, Fail, Failure, Pause, Value, constant
from gpu_notebook.emulator.llvm.model import Statement
from gpu_notebook.emulator.llvm.names import function_name
from gpu_notebook.emulator.lowering import (
    grids,
    memory,
    numbers,
    python_hooks,
    services,
    textures,
    tiles,
    waiting,
)
from gpu_notebook.emulator.lowering.builder import Builder
from gpu_notebook.emulator.types import BOOL, I32, I64, NO_VALUE, Scalar

_IGNORED = ("lifetime", "assume", "experimental", "invariant", "prefetch", "donothing", "var")
_FLOAT_MATH = ("fabs", "sqrt", "fma", "fmuladd", "copysign", "minnum", "maxnum", "is")
_ROUNDINGS = ("floor", "ceil", "trunc", "rint", "nearbyint", "round", "roundeven")
_INTEGER_MATH = ("smin", "smax", "umin", "umax", "abs")
_BIT_MATH = ("ctpop", "ctlz", "cttz", "bitreverse", "bswap", "fshl", "fshr")
_MATH = _FLOAT_MATH + _ROUNDINGS + _INTEGER_MATH + _BIT_MATH
_HAS_POISON_FLAG = ("abs", "ctlz", "cttz")
_AXES = tuple(f"{name}.{axis}" for name in ("tid", "ntid", "ctaid", "nctaid") for axis in "xyz")
_BARRIER = Constant(I32, 0)  # That of `__syncthreads`. PTX has others.
# Our headers build the other votes and shuffles from these.
_WARP_OPERATIONS = {
    "bar.warp.sync": Warp.SYNC,
    "activemask": Warp.ACTIVE,
    "vote.ballot.sync": Warp.BALLOT,
    "match.any.sync.i32": Warp.MATCH,
    "shfl.sync.idx.i32": Warp.IDX,
    "shfl.sync.up.i32": Warp.UP,
    "shfl.sync.down.i32": Warp.DOWN,
    "shfl.sync.bfly.i32": Warp.BFLY,
}
_TRAP = Failure("crash", "trap", "called __trap()")


def call_builtin(builder: Builder, name: str, call: Statement, values: list[Value]) -> list[Value]:
    """The scalars that the call gives."""
    if name.startswith("llvm.nvvm."):
        return _nvvm(builder, name.removeprefix("llvm.nvvm."), call, values)
    if name.startswith("llvm."):
        return _llvm(builder, name.removeprefix("llvm."), call, values)
    if name.startswith("__gn_libm_"):
        return [builder.add(ops.Libm(name.removeprefix("__gn_libm_")), values[0].type, *values)]
    if name.startswith("__gn_or_libm_"):
        operation = ops.OrLibm(name.removeprefix("__gn_or_libm_"))
        return [builder.add(operation, values[1].type, *values)]
    if name == "__ubsan_handle_out_of_bounds_minimal":
        builder.add(ops.BadIndex())
        return []
    if name in grids.HOOKS:
        return grids.HOOKS[name](builder)
    if name in waiting.HOOKS:
        waiting.HOOKS[name](builder, *values)
        return []
    if hook := tiles.hook_in(name):
        return tiles.call_hook(builder, hook, call, values)
    if name.startswith(textures.PREFIX):
        return textures.call_hook(builder, name, values)
    if name.startswith(python_hooks.PREFIX):
        return python_hooks.call_hook(builder, name, values)
    if name == "vprintf":
        return [builder.add(ops.Print(), I32, *values)]
    if name.startswith("__gn_unsupported_"):
        raise unsupported(name.removeprefix("__gn_unsupported_").replace("_", " "), call.line)
    if name in services.HOOKS:
        return services.call_service(builder, name, call, values)
    raise CannotCompile(f"`{function_name(name)}` is declared but never defined", call.line)


def stop(builder: Builder, failure: Failure) -> None:
    builder.end(Fail(failure))
    builder.block = builder.new_block()


def _llvm(builder: Builder, name: str, call: Statement, values: list[Value]) -> list[Value]:
    family = name.split(".")[0]
    if family in _MATH and isinstance(call.type, Scalar):
        if family in _HAS_POISON_FLAG:
            values[1] = constant(BOOL, 0)
        family = "is.fpclass" if family == "is" else family
        return [builder.add(ops.Intrinsic(family), call.type, *values)]
    if ".with.overflow." in name and values[0].type.bits <= 64:
        return numbers.with_overflow(builder, name, *values)
    if family == "expect":
        return values[:1]
    if family in ("memcpy", "memmove"):
        size = builder.resize(values[2], I64)
        memory.copy(builder, values[0], values[1], size, call.alignments, family == "memmove")
    elif family == "memset":
        size = builder.resize(values[2], I64)
        memory.fill(builder, values[0], values[1], size, call.alignments[0])
    elif family == "trap":
        stop(builder, _TRAP)
    elif family not in _IGNORED or isinstance(call.type, Scalar):
        raise unsupported(f"the intrinsic `llvm.{name}`", call.line)
    return []


def _nvvm(builder: Builder, name: str, call: Statement, values: list[Value]) -> list[Value]:
    register = name.removeprefix("read.ptx.sreg.")
    words = name.split(".")
    if register in (*_AXES, "laneid"):
        return [builder.add(ops.Special(register), I32)]
    if register == "warpsize":
        return [constant(I32, WARP)]
    if register in ("clock", "clock64"):
        return [builder.resize(builder.add(ops.Clock(), I64), I32 if register == "clock" else I64)]
    if words[0] == "texsurf":  # The handle in a texture reference that is passed by value.
        return [memory.load(builder, I64, values[0], I64.size, False)]
    if words[0] == "membar":
        builder.add(ops.Fence(is_global=words[1] != "cta"))
        return []
    if name.startswith("barrier.cta.sync.") and words[-1] == "all" and values[0] == _BARRIER:
        _barrier(builder)
        return []
    if name == "barrier.cta.red.popc.aligned.all" and values[0] == _BARRIER:
        builder.add(ops.Tally(), NO_VALUE, values[1])
        _barrier(builder)
        return [builder.add(ops.Tallied(), I32)]
    if name in _WARP_OPERATIONS:
        if name == "vote.ballot.sync":
            values[1] = builder.resize(values[1], I32)
        return [builder.add(ops.Warp(_WARP_OPERATIONS[name]), I32, *values)]
    raise unsupported(f"the intrinsic `llvm.nvvm.{name}`", call.line)


def _barrier(builder: Builder) -> None:
    after = builder.new_block()
    builder.end(Pause(Wait.BLOCK, targets=[after]))
    builder.block = after
