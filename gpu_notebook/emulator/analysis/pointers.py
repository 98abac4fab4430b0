"""Which region each pointer was made from."""

from __future__ import annotations

from gpu_notebook.emulator.errors import CannotCompile
from gpu_notebook.emulator.ir.nodes import ACCESSES, Constant, Function, Instruction, Region, Space

_CARRIED = {"offset": slice(1), "keep": slice(1), "select": slice(1, 3), "phi": slice(None)}


class Pointers:
    def __init__(self, function: Function) -> None:
        self._origins = _origins(function)
        # Local arrays whose every access we see, with the one width of those. Lanes' elements
        # alternate in memory, so that one index in all lanes is one vector.
        self.interleaved = self._interleavable(function)

    def region(self, access: Instruction) -> Region | None:
        """None if an access's region is known only as it runs."""
        address = access.operands[0]
        return self._origins.get(address) if isinstance(address, Instruction) else None

    def _interleavable(self, function: Function) -> dict[Region, int]:
        widths: dict[Region, set[int]] = {region: set() for region in function.locals}
        for user in function.instructions():
            region = self.region(user) if user.op in ACCESSES else None
            if region and region.space is Space.CONSTANT and user.op != "load":
                raise CannotCompile(
                    f"a kernel cannot write to the constant `{region.name}`", user.line
                )
            for position, value in enumerate(user.operands):
                origin = self._origins.get(value) if isinstance(value, Instruction) else None
                if origin is None or origin not in widths or self._origins.get(user) is origin:
                    continue
                if user.op in ("load", "store") and position == 0 and user.detail.is_aligned:
                    widths[origin].add(user.type.size)
                elif user.op != "icmp":
                    widths[origin].update((0, 1))
        return {region: found.pop() for region, found in widths.items() if len(found) == 1}


def _origins(function: Function) -> dict[Instruction, Region | None]:
    """A pointer that may be null or point into one region counts as that region's."""
    origins: dict[Instruction, Region | None] = {}
    carriers = []
    for value in function.instructions():
        if value.op in _CARRIED and value.type.bits == 64:
            carriers.append(value)
        else:
            origins[value] = value.detail if value.op == "region" else None
    changed = True
    while changed:
        changed = False
        for value in carriers:
            found: set[Region | None] = set()
            for source in value.operands[_CARRIED[value.op]]:
                if isinstance(source, Constant):
                    found.update([None] if source.bits or value.op == "offset" else [])
                elif source in origins:
                    found.add(origins[source])
            if found:
                origin = found.pop() if len(found) == 1 else None
                changed |= value not in origins or origins[value] is not origin
                origins[value] = origin
    return origins
