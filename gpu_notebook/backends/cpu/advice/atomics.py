"""Advice for races that an atomic or a fence mends."""

from __future__ import annotations

from gpu_notebook.backends.cpu.advice.paths import Paths
from gpu_notebook.backends.cpu.advice.words import Advice, Cure, Fact, say
from gpu_notebook.cpu_runtime.abi import Atomic, Role
from gpu_notebook.emulator.checker.flow import Flow
from gpu_notebook.emulator.checker.updates import ATOMICS, Update, update_with
from gpu_notebook.emulator.ir import nodes, ops
from gpu_notebook.emulator.ir.nodes import Block

_NARROW = (Role.BLOCK_ATOMIC, Role.BLOCK_TICKET)
_ACQUIRING = (Role.POLL, Role.TICKET)
_COUNTING = (Atomic.ADD, Atomic.SUB, Atomic.UINC_WRAP, Atomic.UDEC_WRAP)
_FOR_FLOATS = ("atomicAdd", "atomicExch")


def too_narrow(*accesses: ops.Access) -> list[Advice]:
    narrow = [v for v in accesses if isinstance(v, ops.Atomic) and v.role in _NARROW]
    rows = (say(Cure.WIDER_ATOMIC, v.line, name=ATOMICS[v.operation]) for v in narrow)
    return list(dict.fromkeys(rows))


def lost_update(flow: Flow, one: ops.Access, other: ops.Access, in_one_block: bool) -> list[Advice]:
    """If both threads update the element, and neither needs what the other computes."""
    plain = [v for v in (one, other) if not isinstance(v, ops.Atomic)]
    updates = [update for v in plain if (update := update_with(flow, v))]
    if len(updates) < len(plain) or any(_takes_turns(flow, update) for update in updates):
        return []
    names = {update.atomic for update in updates}
    names |= {ATOMICS[v.operation] for v in (one, other) if isinstance(v, ops.Atomic)}
    is_one = len(updates) == 2 and updates[0].store is updates[1].store
    if not is_one and (len(names - {"atomicSub"}) > 1 or "" in names):
        return []  # Their order matters.
    if not is_one and any(update.has_neighbours for update in updates):
        return []
    if in_one_block and one is not other and any(_has_one_writer(flow, u) for u in updates):
        return []
    if_shared = not all(_is_shared_on_purpose(flow, update.store) for update in updates)
    rows = [row for update in updates for row in _make_atomic(flow, update, if_shared)]
    is_hedged = any(row.if_shared for row in rows)
    return [say(Fact.LOST), *dict.fromkeys(rows), *([say(Fact.NOT_MEANT)] if is_hedged else [])]


def relaxation(flow: Flow, store: ops.Store) -> list[Advice]:
    """As in a search for shortest paths, where an old value of a neighbour does no harm."""
    update = update_with(flow, store)
    is_extreme = update is not None and update.atomic in ("atomicMin", "atomicMax")
    is_chosen = any(isinstance(value, ops.Load) for value in flow.ingredients(store.operands[0]))
    return lost_update(flow, store, store, False) if is_extreme and is_chosen else []


def _takes_turns(flow: Flow, update: Update) -> bool:
    """As in a tree, where an element passes from one thread to another between rounds."""
    address = flow.ingredients(update.store.operands[0])
    if not update.has_neighbours or any(isinstance(value, ops.Load) for value in address):
        return False
    return any(isinstance(value, nodes.Phi) for value in address)


def _has_one_writer(flow: Flow, update: Update) -> bool:
    """As in `v = *a; if (t == 0) *a = v + 1;`."""
    common = flow.conditions(update.loads[0])
    return any(flow.picks_one_thread(b) for b in flow.conditions(update.store) if b not in common)


def _is_shared_on_purpose(flow: Flow, store: ops.Store) -> bool:
    """A total, or an element that the data choose."""
    made_of = flow.sources(store.operands[0])
    is_chosen = any(isinstance(value, ops.Load) for value in flow.ingredients(store.operands[0]))
    return is_chosen or not any(isinstance(value, ops.Special) for value in made_of)


def _make_atomic(flow: Flow, update: Update, if_shared: bool) -> list[Advice]:
    store, name, type = update.store, update.atomic, update.store.type
    if store.operands[1] in update.loads:
        return []
    if update.guard and name != "atomicCAS" and (rows := _two_elements(flow, store, update.guard)):
        return rows
    if name == "atomicSub" and (type.is_float or type.size != 4):
        name = "atomicAdd"
    if not name or (type.is_float and name not in _FOR_FLOATS):
        rows = [say(Cure.SWAP_LOOP, store.line, name=name, if_shared=if_shared)]
    else:
        rows = [say(Cure.ATOMIC, store.line, name=name, if_shared=if_shared)]
    if type.size < 4:
        rows.append(say(Fact.NO_SUCH_TYPE, name="wider types, such as int"))
    elif name == "atomicAdd" and type.size == 8 and not type.is_float:
        rows.append(say(Fact.NO_SUCH_TYPE, name="unsigned long long among integers of 64 bits"))
    elif name == "atomicAdd" and _uses_old_value(flow, update):
        rows.append(say(Fact.OLD_VALUE))
    elif update.guard and rows[0].name in ("atomicMax", "atomicMin"):
        rows.append(say(Fact.COMPARES))
    return rows


def _uses_old_value(flow: Flow, update: Update) -> bool:
    stores = [v for v in flow.accesses if isinstance(v, ops.Store) and v is not update.store]
    return not flow.ingredients(*stores).isdisjoint(update.loads)


def plain_store(
    paths: Paths, store: ops.Store, atomic: ops.Atomic, has_other_blocks: bool
) -> list[Advice]:
    """For a store that meets an atomic."""
    flow = paths.flow
    if update_with(flow, store):
        return []
    is_lock = atomic.operation in (Atomic.CMPXCHG, Atomic.XCHG)
    if _is_waited_on(flow, atomic) and (not is_lock or store in paths.after(atomic, (), ())):
        return [say(Cure.ATOMIC_STORE, store.line)]
    is_first = store not in paths.after(atomic, (), ()) and not flow.indices(store.operands[1])
    if is_first and has_other_blocks:
        return [say(Fact.BLOCKS_APART), say(Cure.SET_BEFORE, store.line)]
    return []


def plain_load(flow: Flow, load: ops.Load, write: ops.Access) -> list[Advice]:
    """For one that is meant to see what other threads write meanwhile."""
    if isinstance(write, ops.Atomic) and flow.are_alike(load, write):
        for condition in flow.conditions(write):
            if load in flow.ingredients(condition.end):
                return _two_elements(flow, write, condition) or [say(Fact.TEST_THEN_ACT)]
        is_beside = set(flow.conditions(load)) == set(flow.conditions(write))
        if is_beside and _counts(flow, write) and _picks_a_place(flow, load):
            return [say(Cure.USE_RESULT, load.line, write.line, name=ATOMICS[write.operation])]
    if _is_waited_on(flow, load) and not load.is_volatile:
        blocks = flow.loops.innermost[flow.homes[load]].blocks
        work = [*flow.barriers, *(v for v in flow.accesses if not isinstance(v, ops.Load))]
        if blocks.isdisjoint(flow.homes[value] for value in work):
            stores = [write] if isinstance(write, ops.Store) and not write.is_volatile else []
            return [say(Cure.POLL, load.line), *(say(Cure.ATOMIC_STORE, v.line) for v in stores)]
    return []


def _picks_a_place(flow: Flow, load: ops.Load) -> bool:
    """As `*count` does in `list[*count] = v; atomicAdd(count, 1);`."""
    stores = (v for v in flow.accesses if isinstance(v, ops.Store))
    return load in flow.ingredients(*(store.operands[0] for store in stores))


def _two_elements(flow: Flow, write: ops.Access, guard: Block) -> list[Advice]:
    """As in `if (v > *best) { *best = v; *where = i; }`."""
    stores = [v for v in flow.accesses if isinstance(v, ops.Store) and v is not write]
    stores = [v for v in stores if flow.homes[v] is flow.homes[write]]
    stores = [v for v in stores if write not in flow.ingredients(v)]
    stores = [
        v for v in stores if not flow.indices(v.operands[0]) - flow.indices(write.operands[0])
    ]
    is_paired = any(flow.indices(v.operands[1]) for v in stores)
    return [say(Fact.TWO_ELEMENTS, guard.end.line)] if is_paired else []


def missing_fence(
    paths: Paths, earlier: ops.Access, later: ops.Access, in_one_block: bool
) -> list[Advice]:
    """If one thread signals after its access, and the other waits for that before its own."""
    flow = paths.flow
    fences = [v for v in flow.homes if isinstance(v, ops.Fence) and (v.is_global or in_one_block)]
    unfenced = paths.after(earlier, (), fences)
    others = [v for v in flow.accesses if v is not earlier and v is not later]
    others = [v for v in others if in_one_block or flow.space(v) not in nodes.SHARED_SPACES]
    signals = [v for v in others if v in unfenced and _is_signal(v)]
    for wait in (v for v in others if v.role in _ACQUIRING and later in paths.after(v, (), ())):
        for signal in (v for v in signals if flow.region(v) is flow.region(wait)):
            is_lock = signal is not wait and flow.are_alike(signal, wait)
            is_lock = is_lock and earlier in paths.after(wait, (), ()) and not _counts(flow, wait)
            is_message = isinstance(earlier, ops.Store) and isinstance(later, ops.Load)
            is_message &= _is_waited_on(flow, wait) if in_one_block else True
            if is_lock or (is_message and not update_with(flow, later)):
                return _fence_before(paths, earlier, signal, is_lock)
    return []


def _fence_before(
    paths: Paths, earlier: ops.Access, signal: ops.Access, is_lock: bool
) -> list[Advice]:
    rows, start = [say(Fact.NEEDS_FENCE)], paths.statements.start(signal.line or 0)
    is_own = paths.parting(earlier) == paths.parting(signal) or signal not in paths.after(earlier)
    is_apart = start != paths.statements.start(earlier.line or 0)
    if is_own and is_apart and paths.statements.has_room_before(start):
        rows.append(say(Cure.FENCE, start))
    return [*rows, say(Fact.LOCK_FENCES)] if is_lock else rows


def _counts(flow: Flow, access: ops.Access) -> bool:
    """Whether it is an atomic that only hands out numbers."""
    is_counter = isinstance(access, ops.Atomic) and access.operation in _COUNTING
    return is_counter and not _is_waited_on(flow, access)


def _is_signal(access: ops.Access) -> bool:
    return isinstance(access, ops.Atomic) or access.role is Role.VOLATILE_WRITE


def _is_waited_on(flow: Flow, access: ops.Access) -> bool:
    """Whether a loop goes round until it gives the right value, at an address that stays."""
    loop = flow.loops.innermost.get(flow.homes[access])
    if loop is None or not flow.ingredients(access.operands[0]).isdisjoint(loop.header.phis):
        return False
    return access in flow.sources(*(block.end for block in loop.blocks if flow.ends_loop(block)))
