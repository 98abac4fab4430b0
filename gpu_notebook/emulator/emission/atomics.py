"""Atomics in line, for tuned and screened builds. One test covers the bounds of all lanes.

Shared memory belongs to one core, so its atomics are plain updates, and so are all of a core that
has the launch to itself. Lanes that name one address update it once. Floats are never summed among
themselves: each is added to the value in memory, as on a GPU, so a sum rounds as a serial one does.
An atomic that `analysis/deferral.py` allows to wait is only written in a log.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from gpu_notebook.cpu_runtime import abi
from gpu_notebook.emulator.analysis.shapes import Kind
from gpu_notebook.emulator.analysis.spins import waiting_loop
from gpu_notebook.emulator.emission import logs
from gpu_notebook.emulator.emission.lane_loops import Row, Scalars, each_lane, without_first
from gpu_notebook.emulator.emission.lanes import Lanes, varying
from gpu_notebook.emulator.emission.sites import AccessSite
from gpu_notebook.emulator.emission.updates import Update
from gpu_notebook.emulator.ir import ops
from gpu_notebook.emulator.ir.nodes import Space
from gpu_notebook.emulator.types import BOOL, I64

_Step = Callable[[str], str]  # Emits the new value of a place, given the old.


def emit(site: AccessSite) -> Lanes | None:
    is_local = site.region is not None and site.region.space is Space.LOCAL  # That is a fault.
    is_in_line = site.memory.tables.is_tuned or site.memory.tables.is_screened
    if is_local or not is_in_line or _must_note_change(site):
        return site.by_runtime()
    return _Atomic(site).emit()


def _must_note_change(site: AccessSite) -> bool:
    """Whether only that can tell the runtime that a block does more than wait."""
    facts = site.memory.facts
    if not site.memory.notes_changes or facts.gang.lanes == 1:
        return site.memory.notes_changes
    return waiting_loop(facts.loops, site.memory.homes[site.value]) is not None


class _Atomic:
    def __init__(self, site: AccessSite) -> None:
        assert isinstance(site.value, ops.Atomic)
        self._site, self._mask, self._type = site, site.mask, site.type
        self._vectors, self._writer, self._emit = site.vectors, site.writer, site.writer.value
        self._update = Update(site.vectors, site.value.operation, site.type)
        self._operands = [site.vectors.full(lanes) for lanes in site.data]
        self._vector, self._word = site.vectors.type(site.type), site.vectors.mask_type
        self._results = Row(site.vectors, site.type)  # LLVM drops them if they are unused.

    def emit(self) -> Lanes:
        site = self._site
        has_lanes = self._emit(f"icmp ne {self._word} {self._mask}, 0")
        site.either(has_lanes, self._check_and_carry_out, lambda: None)
        results = varying(self._type, self._results.read_all())
        shape = site.memory.facts.shape(site.value)
        if shape.kind is Kind.VARYING:
            return results
        return Lanes(self._type, shape, (self._vectors.any_active(self._mask, results),))

    def _check_and_carry_out(self) -> None:
        site, writer, memory = self._site, self._writer, self._site.memory
        address, deferred = self._checked_address(), [log.region for log in memory.logs]
        way = self._together if address.kind is Kind.UNIFORM else self._apart
        if site.is_core_private:
            way(address, True)
        elif site.region in deferred:
            memory.tables.logs = memory.logs
            logs.note(site, deferred.index(site.region), address, self._update)
        else:
            memory.tables.has_global_atomics = True
            is_alone = writer.once(f"icmp ne i32 {writer.given('i32', 'is_alone')}, 0")
            site.either(is_alone, lambda: way(address, True), lambda: way(address, False))

    def _checked_address(self) -> Lanes:
        site = self._site
        if site.exact.kind is Kind.UNIFORM:
            site.check_first()
        else:
            site.address = varying(I64, self._vectors.full(site.exact))
            fits = site.all_fit(site.bytes, site.demand.low_bits)
            site.either(fits, lambda: None, lambda: site.call_runtime("gather"))
        return site.address

    def _together(self, address: Lanes, is_plain: bool) -> None:
        """All lanes name one place."""
        update, pointer = self._update, self._pointer(address.first)
        change = self._change_plainly if is_plain else self._change
        if not update.is_associative:
            is_swap = update.operation is abi.Atomic.CMPXCHG
            change(pointer, self._first_swap if is_swap else self._in_turn)
            return
        total = update.total(self._operands[0], self._mask)
        if is_plain or update.often_changes_nothing:
            old = change(pointer, lambda old: update.of_lane(old, total))
        else:
            old = self._indivisibly(pointer, total)
        before = update.totals_before(self._operands[0], self._mask)
        self._results.write_all(update.of_vector(self._vectors.splat(self._type, old), before))

    def _in_turn(self, old: str) -> str:
        writer, type = self._writer, self._type.name
        running, operands = writer.slot(type), Scalars(self._vectors, self._site.data)
        writer.store(type, old, running)
        with each_lane(self._vectors, self._mask) as lane:
            seen = writer.load(type, running)
            self._results.write(lane, seen)
            writer.store(type, self._update.of_lane(seen, *operands.of(lane)), running)
        return writer.load(type, running)

    def _first_swap(self, old: str) -> str:
        """Of the lanes that would change the place, the first does and the others come too late."""
        emit, vectors = self._emit, self._vectors
        olds = vectors.splat(self._type, old)
        nexts = self._update.of_vector(olds, *self._operands)
        changing = self._where_changed(olds, nexts)
        winner = vectors.any_active(changing, varying(self._type, nexts))
        has_winner = emit(f"icmp ne {self._word} {changing}, 0")
        new = emit(f"select i1 {has_winner}, {self._type} {winner}, {self._type} {old}")
        late, news = without_first(vectors, changing), vectors.splat(self._type, new)
        self._results.write_all(vectors.blend(late, self._vector, news, olds))
        return new

    def _apart(self, addresses: Lanes, is_plain: bool) -> None:
        """Each lane names a place of its own, or the same as another."""
        update, mask, data = self._update, self._mask, self._site.data
        way = self._update_plainly if is_plain else self._indivisibly
        if update.often_changes_nothing:
            olds = self._unrolled(addresses, [], self._look)
            mask = self._where_changed(olds, update.of_vector(olds, *self._operands))
        elif is_plain:
            self._unrolled(addresses, data, way)
            return
        scalars = Scalars(self._vectors, [addresses, *data])
        with each_lane(self._vectors, mask) as lane:
            address, *operands = scalars.of(lane)
            self._results.write(lane, way(self._pointer(address), *operands))

    def _unrolled(self, addresses: Lanes, data: Sequence[Lanes], way: Callable[..., str]) -> str:
        """With no branch, since each idle lane is sent to a spare place. Gives the old values."""
        vectors, writer, type = self._vectors, self._writer, self._type
        spare = writer.once(f"ptrtoint ptr {writer.field('thirds')} to i64")
        spares = vectors.series(I64, spare, I64.size)
        places = vectors.blend(self._mask, vectors.type(I64), addresses.first, spares)
        scalars, olds = Scalars(vectors, [varying(I64, places), *data]), "poison"
        for lane in range(vectors.count):
            address, *operands = scalars.of(str(lane))
            old = way(self._pointer(address), *operands)
            olds = self._emit(f"insertelement {self._vector} {olds}, {type} {old}, i32 {lane}")
        self._results.write_all(olds)
        return olds

    def _where_changed(self, olds: str, nexts: str) -> str:
        differs = self._emit(f"icmp ne {self._vector} {olds}, {nexts}")
        return self._vectors.active_where(varying(BOOL, differs), self._mask)

    def _pointer(self, address: str) -> str:
        return self._emit(f"inttoptr i64 {address} to ptr")

    # Each of these gives the old value of one place.

    def _look(self, pointer: str) -> str:
        """It stands for an atomic that changes nothing, and so is ordered as one."""
        alignment = f"align {self._type.size}"
        return self._emit(f"load atomic {self._type}, ptr {pointer} seq_cst, {alignment}")

    def _update_plainly(self, pointer: str, *operands: str) -> str:
        return self._change_plainly(pointer, lambda old: self._update.of_lane(old, *operands))

    def _change_plainly(self, pointer: str, step: _Step) -> str:
        old = self._writer.load(self._type.name, pointer)
        self._writer.store(self._type.name, step(old), pointer)
        return old

    def _indivisibly(self, pointer: str, value: str, expected: str = "") -> str:
        type, operation = self._type, self._update.operation
        if operation is abi.Atomic.CMPXCHG:
            return self._swap(type.name, pointer, expected, value)
        name = operation.name.lower()
        return self._emit(f"atomicrmw {name} ptr {pointer}, {type} {value} seq_cst")

    def _change(self, pointer: str, step: _Step) -> str:
        """Tries until no other core has come between. It writes only what differs."""
        writer, emit, bits = self._writer, self._emit, f"i{self._type.bits}"
        again, after = writer.name("l"), writer.name("l")
        writer.jump(again)
        writer.start(again)
        old = self._look(pointer)
        was, new = (emit(f"bitcast {self._type} {each} to {bits}") for each in (old, step(old)))
        writer.go_on_if(emit(f"icmp ne {bits} {was}, {new}"), after, likely=False)
        found = self._swap(bits, pointer, was, new)
        writer.branch(emit(f"icmp eq {bits} {found}, {was}"), after, again)
        writer.start(after)
        return old

    def _swap(self, type: str, pointer: str, expected: str, value: str) -> str:
        pair = self._emit(
            f"cmpxchg ptr {pointer}, {type} {expected}, {type} {value} seq_cst seq_cst"
        )
        return self._emit(f"extractvalue {{{type}, i1}} {pair}, 0")
