"""The instructions by which a checked build and its runtime exchange marks of unset values."""

from __future__ import annotations

from gpu_notebook.cpu_runtime import abi
from gpu_notebook.emulator.emission.tables import Site, Tables
from gpu_notebook.emulator.emission.writer import Writer
from gpu_notebook.emulator.ir import ops
from gpu_notebook.emulator.types import I64


def emit_for_marks(
    writer: Writer,
    tables: Tables,
    value: ops.Origin | ops.Declare | ops.Tell | ops.Spoil | ops.Told,
    operands: list[str],
) -> str | None:
    """Gives the result, if there is one."""
    arguments = [f"i64 {operand}" for operand in operands]
    match value:
        case ops.Origin(size=size):
            return _origin(tables, value, size)
        case ops.Told(part):
            return writer.load(value.type.name, writer.field("others", I64.size * part))
        case ops.Declare(size=size):
            origin = _origin(tables, value, 0)
            writer.call("void", "declare", *arguments, f"i64 {size}", f"i64 {origin}")
        case ops.Tell(use):
            site = tables.add_site(Site(value.line))
            _call_if_unset(
                writer, operands[0], "use", f"i32 {use.value}", f"i32 {site}", *arguments
            )
        case ops.Spoil(size):
            _call_if_unset(writer, operands[0], "spoil", *arguments, f"i64 {size}")
    return None


def _call_if_unset(writer: Writer, origin: str, function: str, *arguments: str) -> None:
    unset, after = writer.name("l"), writer.name("l")
    writer.branch(writer.value(f"icmp eq i64 {origin}, 0"), after, unset, likely=True)
    writer.start(unset)
    writer.call("void", function, *arguments)
    writer.jump(after)
    writer.start(after)


def _origin(tables: Tables, value: ops.Origin | ops.Declare, size: int) -> str:
    site = tables.add_site(Site(value.line, bytes=size, region=value.variable))
    flags = abi.ONLY_COPIED | abi.STILL_OWN
    return str((site + 1) << abi.ORIGIN_SITE | value.offset << abi.ORIGIN_PLACE | flags)
