"""Advice on barriers: for one that is missing, and for one that not all threads reach."""

from __future__ import annotations

from gpu_notebook.backends.cpu.advice.paths import Paths, Place
from gpu_notebook.backends.cpu.advice.python import PythonStatements
from gpu_notebook.backends.cpu.advice.statements import Statements
from gpu_notebook.backends.cpu.advice.words import Advice, Cure, Fact, say
from gpu_notebook.backends.cpu.faults import FinishedLaunch
from gpu_notebook.cpu_runtime.abi import WARP, Warp
from gpu_notebook.emulator.checker.flow import THREAD_INDICES, Flow, is_barrier
from gpu_notebook.emulator.ir import ops
from gpu_notebook.emulator.ir.nodes import Block, Constant, Instruction

_BLOCK, _WARP = "__syncthreads", "__syncwarp"
_ALL_LANES = (1 << WARP) - 1
_WARP_NUMBERS = {"udiv": WARP, "sdiv": WARP, "lshr": 5, "ashr": 5}  # From a thread's number.
_Way = tuple[ops.Access, ops.Access]


def paths_of(launch: FinishedLaunch, flow: Flow, in_one_warp: bool = False) -> Paths:
    sizes = zip(THREAD_INDICES, launch.shape.block, strict=True)
    offers = [v for v in flow.homes if isinstance(v, ops.Offer) and v.operation is Warp.SYNC]
    whole = [v for v in offers if in_one_warp and _is_constant(v.operands[0], _ALL_LANES)]
    varying = [index for index, size in sizes if size > 1]
    statements = (PythonStatements if launch.source.python_ir else Statements)(launch.source.text)
    return Paths(flow, statements, varying, [*flow.barriers, *whole])


def not_reached(paths: Paths, barrier: Instruction, beyond: Instruction | None) -> list[Advice]:
    """For a barrier that some threads went round, on to an instruction `beyond` it."""
    conditions = _around(paths, barrier, beyond)
    if not conditions:
        return []
    condition = conditions[0]
    if paths.flow.ends_loop(condition):
        return [say(Fact.UNEVEN, other=condition.end.line), say(Cure.EVEN_LOOP)]
    cure = Cure.GUARD_ONLY if paths.statements.leaves(condition.end.line) else Cure.MOVE_BARRIER
    return [say(cure, barrier.line, condition.end.line)]


def exited(paths: Paths, barrier: Instruction) -> list[Advice]:
    """For threads that have exited without it. An early `return` needs no cure."""
    joins = (paths.flow.joins[condition] for condition in paths.parting(barrier)[:1])
    goes_on = any(join and not join.only_returns for join in joins)
    cures = [say(Fact.NOT_REACHED, barrier.line), *not_reached(paths, barrier, None)]
    return [say(Fact.FORGIVEN_EXIT), *(cures if goes_on else [])]


def absent(paths: Paths, operation: Instruction, elsewhere: Instruction) -> list[Advice]:
    """For a lane that waits elsewhere, while a warp operation waits for it."""
    if is_barrier(elsewhere) and (cures := not_reached(paths, elsewhere, operation)):
        return [say(Fact.NOT_REACHED, elsewhere.line), *cures]
    return [say(Fact.MASK)]


def two_barriers(paths: Paths, one: Instruction, other: Instruction) -> list[Advice]:
    """For threads that wait at different ones."""
    for barrier, beyond in (one, other), (other, one):
        if cures := not_reached(paths, barrier, beyond):
            return [say(Fact.NOT_REACHED, barrier.line), *cures]
    shared = [block for block in paths.parting(one) if block in paths.parting(other)]
    if shared and not any(map(paths.flow.ends_loop, shared)):
        return [say(Fact.SAME_BARRIER), say(Cure.MERGE_BARRIERS, one.line, shared[0].end.line)]
    return [say(Fact.SAME_BARRIER)]


def skipped(paths: Paths, one: ops.Access, other: ops.Access) -> list[Advice]:
    """For a race with a barrier between its accesses, which only some threads reach."""
    doubtful = [barrier for barrier in paths.flow.barriers if paths.parting(barrier)]
    sure = paths.barriers.difference(doubtful)
    for first, second in (one, other), (other, one):
        for barrier in doubtful:
            is_between = barrier in paths.after(first, (), sure)
            is_between = is_between and second in paths.after(barrier, (), sure)
            if is_between and (cures := not_reached(paths, barrier, second)):
                is_certain = first not in paths.after(second)
                kind = Fact.NOT_REACHED if is_certain else Fact.MAYBE_NOT_REACHED
                return [say(kind, barrier.line), *cures]
            if is_between and _misses_rounds(paths, barrier, (first, second)):
                return [
                    say(Fact.MAYBE_NOT_REACHED, barrier.line),
                    *not_reached(paths, barrier, None),
                ]
    return []


def _misses_rounds(paths: Paths, barrier: Instruction, way: _Way) -> bool:
    """Whether a thread can get a round ahead only by missing the barrier, inside an `if`."""
    condition = paths.parting(barrier)[0]
    join = paths.flow.joins[condition]
    if join is None or join not in paths.flow.loops.innermost or paths.flow.ends_loop(condition):
        return False
    return not any(b in paths.after(a) and paths.goes_round(a, b) for a, b in (way, way[::-1]))


def missing(
    paths: Paths, one: ops.Access, other: ops.Access, in_one_warp: bool, if_shared: bool
) -> list[Advice]:
    """For a race within a block. Either access may be meant to come first."""
    pairs = [(one, other), (other, one)]
    ways = [(first, second) for first, second in pairs if second in paths.after(first)]
    cures: list[Advice] = []
    obstacles: list[Advice] = []
    place = None
    for way in sorted(ways, key=lambda way: not paths.goes_round(*way)):
        place = paths.place(*way, beside=place)
        row = _for_way(paths, way, place, in_one_warp, if_shared)
        (cures if isinstance(row.kind, Cure) else obstacles).append(row)
    sides = [block for block in paths.parting(one) if block in paths.parting(other)]
    sides = [block for block in sides if not paths.flow.ends_loop(block)]
    if sides and all(paths.goes_round(*way) for way in ways):
        obstacles.append(say(Fact.TWO_SIDES, sides[-1].end.line))
    rows = list(dict.fromkeys(cures))
    if rows and if_shared:
        rows.append(say(Fact.NOT_MEANT))
    rows += _false_friends(paths, ways)
    if not cures:
        return [*rows, *obstacles[:1]]
    name = cures[0].name
    if obstacles:
        is_step = obstacles[0].kind is Fact.ONE_STEP
        return [*rows, say(Fact.IN_PLACE if is_step else Fact.ONE_ROUND, name=name)]
    if name == _WARP and any(_is_in_place(paths, access) for access in (one, other)):
        return [*rows, say(Fact.IN_PLACE, name=name)]
    if name == _BLOCK and in_one_warp and any(_swaps_lanes(paths.flow, v) for v in (one, other)):
        return [*rows, say(Fact.WARP_WILL_DO)]
    return rows


def _is_in_place(paths: Paths, load: ops.Access) -> bool:
    """As for the read of `s[t + 16]` in `s[t] += s[t + 16]`."""
    flow = paths.flow
    stores = [v for v in paths.after(load) if isinstance(v, ops.Store)]
    stores = [v for v in stores if flow.region(v) is flow.region(load)]
    return load in flow.ingredients(*(v.operands[1] for v in stores if not flow.are_alike(v, load)))


def _swaps_lanes(flow: Flow, access: ops.Access) -> bool:
    """As in `s[t ^ 1]`."""
    swaps = (
        v for v in flow.ingredients(access.operands[0]) if v.mnemonic == "xor" and flow.indices(v)
    )
    return any(isinstance(by, Constant) and by.bits < WARP for v in swaps for by in v.operands)


def _for_way(
    paths: Paths, way: _Way, place: Place | None, in_one_warp: bool, if_shared: bool
) -> Advice:
    """A barrier that closes it, or what keeps one from that."""
    flow, (first, second) = paths.flow, way
    conditions = place.conditions if place else paths.parting(second) or paths.parting(first)
    is_warp = in_one_warp and any(_picks_a_warp(flow, block, second) for block in conditions)
    name = _WARP if is_warp else _BLOCK
    if place and len(conditions) == int(is_warp):
        return say(place.cure, place.line, name=name, if_shared=if_shared)
    is_step = flow.depends(second, first)
    if loops := [block for block in conditions if flow.ends_loop(block)]:
        return say(Fact.BEHIND_LOOP, loops[0].end.line)
    is_tested = first in flow.ingredients(*(block.end for block in conditions))
    if is_step and (is_tested or not place):
        return say(Fact.ONE_STEP, name=name)
    if not place and paths.has_room(first, second):
        return say(Cure.BARRIER_BETWEEN, name=_BLOCK, if_shared=if_shared)
    if conditions:
        return say(Fact.BEHIND_CONDITION, conditions[0].end.line)
    return say(Fact.ONE_STEP, name=name)


def _false_friends(paths: Paths, ways: list[_Way]) -> list[Advice]:
    """What seems to stand between the accesses."""
    for first, second in ways:
        if paths.goes_round(first, second):
            loop = paths.flow.loops.around(paths.flow.homes[first])
            for barrier in paths.flow.barriers:
                is_inside = any(paths.flow.homes[barrier] in each.blocks for each in loop)
                is_between = barrier in paths.after(second) and first in paths.after(barrier)
                if is_inside and is_between:
                    return [say(Fact.NEXT_ROUND, barrier.line)]
        reached = paths.after(first) - paths.barriers
        for step in paths.flow.homes:
            if isinstance(step, ops.Offer) and step in reached and second in paths.after(step):
                return [say(Fact.ONLY_WARP if step.operation is Warp.SYNC else Fact.NO_BARRIER)]
    return []


def _around(paths: Paths, barrier: Instruction, beyond: Instruction | None) -> list[Block]:
    inside = paths.flow.conditions(beyond) if beyond else []
    return [block for block in paths.parting(barrier) if block not in inside]


def _picks_a_warp(flow: Flow, condition: Block, value: Instruction) -> bool:
    """Whether it is inside `if (t < 32)` or `if (t / 32 == 0)`."""
    test = condition.end.operands[0]
    if not isinstance(test, ops.Compare) or flow.indices(test) != {"tid.x"}:
        return False
    if flow.homes[value] not in flow.side(condition, condition.successors[:1]):
        return False
    left, right = test.operands
    if isinstance(left, ops.Special):
        return test.predicate in ("slt", "ult") and _is_constant(right, WARP)
    if not isinstance(left, ops.Arithmetic) or test.predicate != "eq" or flow.indices(right):
        return False
    number, by = left.operands
    return isinstance(number, ops.Special) and _is_constant(by, _WARP_NUMBERS.get(left.opcode))


def _is_constant(value: object, number: int | None) -> bool:
    return isinstance(value, Constant) and value.bits == number
