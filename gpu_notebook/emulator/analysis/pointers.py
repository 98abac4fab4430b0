"""Which region each pointer was made from.

An address keeps its region through offsets, and through selects and phis whose choices agree. An
access to a known region is checked by one comparison; any other is looked up as it runs.

For `int* p = n ? a : (int*)x; *p = a[1];` it finds

    %6: i32 = load %5 [alignment=4]  ; in a
    store %4, %6 [alignment=4]       ; in a region that is looked up
"""

from __future__ import annotations

from gpu_notebook.emulator.errors import CannotCompile
from gpu_notebook.emulator.ir import nodes, ops
from gpu_notebook.emulator.ir.nodes import Constant, Function, Instruction, Region, Value


class Pointers:
    def __init__(self, function: Function) -> None:
        self._origins = _origins(function)
        # Local arrays whose every access we see, with the one width of those. Lanes' elements
        # alternate in memory, so that one index in all lanes is one vector.
        self.interleaved = self._interleavable(function)
        self.lost = self._lost(function)  # Locals that a pointer of unknown origin may lead to.

    def origin(self, value: Value) -> Region | None:
        return self._origins.get(value)

    def region(self, access: ops.Access) -> Region | None:
        """None if an access's region is known only as it runs."""
        return self._origins.get(access.operands[0])

    def _lost(self, function: Function) -> list[Region]:
        found = set()
        for user in function.instructions() if function.locals else ():
            if not isinstance(user, (ops.Compare, ops.Print, ops.Declare, ops.Spoil)):
                values = user.operands[1:] if isinstance(user, ops.Access) else user.operands
                found |= set(map(self.origin, values)) - {self.origin(user)}
        return [region for region in function.locals if region in found]

    def _interleavable(self, function: Function) -> dict[Region, int]:
        widths: dict[Region, set[int]] = {region: set() for region in function.locals}
        escaped = set()
        for user in function.instructions():
            region = self.region(user) if isinstance(user, (ops.Store, ops.Atomic)) else None
            if region and region.space is nodes.Space.CONSTANT:
                message = f"a kernel cannot write to the constant `{region.name}`"
                raise CannotCompile(message, user.line)
            for position, value in enumerate(user.operands):
                origin = self._origins.get(value)
                if origin not in widths or self._origins.get(user) is origin:
                    continue
                if position == 0 and _is_aligned_move(user):
                    widths[origin].add(user.type.size)
                elif not isinstance(user, ops.Compare):
                    escaped.add(origin)
        return {
            region: found.pop()
            for region, found in widths.items()
            if len(found) == 1 and region not in escaped
        }


def _is_aligned_move(value: Instruction) -> bool:
    return isinstance(value, (ops.Load, ops.Store)) and value.alignment >= value.type.size


def split_offset(address: Value) -> tuple[Value, int]:
    """A pointer, and the constant that has been added to it."""
    offset = 0
    while isinstance(address, ops.Offset):
        base, amount = address.operands
        if not isinstance(amount, Constant):
            break
        address, offset = base, offset + amount.signed
    return address, offset


def fixed_place(access: ops.Access) -> tuple[Region, int] | None:
    """Its region and its offset there, if that is constant, in bounds and aligned."""
    base, offset = split_offset(access.operands[0])
    if not isinstance(base, ops.Address) or offset % (access.width or access.type.size):
        return None
    fits = 0 <= offset <= (base.region.size or 0) - access.type.size
    return (base.region, offset) if fits else None


def carried(value: Instruction) -> list[Value]:
    """The operands whose region it passes on, if they are pointers."""
    if isinstance(value, (ops.Offset, ops.Keep)):
        return value.operands[:1]
    if isinstance(value, ops.Select):
        return value.operands[1:]
    return value.operands if isinstance(value, nodes.Phi) else []


def _origins(function: Function) -> dict[Value, Region | None]:
    """A pointer that may be null or point into one region counts as that region's."""
    origins: dict[Value, Region | None] = {}
    carriers = {}
    for value in function.instructions():
        if value.type.bits == 64 and (sources := carried(value)):
            carriers[value] = sources
        else:
            origins[value] = value.region if isinstance(value, ops.Address) else None
    changed = True
    while changed:
        changed = False
        for value, sources in carriers.items():
            found = {origins[source] for source in sources if source in origins}
            numbers = [source.bits for source in sources if isinstance(source, Constant)]
            if any(numbers) or (numbers and isinstance(value, ops.Offset)):
                found.add(None)
            if found:
                origin = found.pop() if len(found) == 1 else None
                changed |= value not in origins or origins[value] is not origin
                origins[value] = origin
    return origins
