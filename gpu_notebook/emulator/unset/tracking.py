"""Following each value that may be unset, up to where a thread uses it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable

from gpu_notebook.cpu_runtime import abi
from gpu_notebook.cpu_runtime.abi import Use
from gpu_notebook.emulator.analysis.pointers import Pointers
from gpu_notebook.emulator.ir import graph, nodes, ops
from gpu_notebook.emulator.ir.nodes import Block, Function, Instruction, Kernel, Space, Value
from gpu_notebook.emulator.lowering.builder import Builder
from gpu_notebook.emulator.lowering.numbers import DIVISION_BY_ZERO
from gpu_notebook.emulator.types import I64, NO_VALUE, Scalar
from gpu_notebook.emulator.unset import marks
from gpu_notebook.emulator.unset.choices import Choice, find_choices, tests_index
from gpu_notebook.emulator.unset.copies import Copies
from gpu_notebook.emulator.unset.marks import NO_ORIGIN, Mark, tell, whole

_SHUFFLES = (abi.Warp.IDX, abi.Warp.UP, abi.Warp.DOWN, abi.Warp.BFLY)
_TELLING = (ops.Tell, ops.Spoil, ops.Deposit)
_ALWAYS_SET = (Space.ARGUMENT, Space.VARIABLE, Space.CONSTANT)
_MARKED_BY_THE_BIT = (Space.LOCAL, *nodes.SHARED_SPACES)


def track_unset(kernel: Kernel) -> None:
    """Compute a mark beside each value that may be unset, and tell the checker where one is used.

    Such a value comes from a local that was declared without one, from memory or from a shuffle.
    Right kernels compute with those and throw the result away. So a use is only what decides
    whether something happens, forms an address, goes into an atomic, is printed or is stored.
    `checker/unwritten.h` keeps the marks of local and shared memory, and reports a store only if it
    is to global memory.

    For `int v; if (t < n) v = n; *a = v + 1;`

        %3: i32 = unset v 0
        ...
        %5: i32 = select %4, %1, %3
        %6: i32 = add %5, 1
        store %0, %6 [alignment=4, role=write]

    becomes

        %3: i64 = origin [variable=v, size=4]
        ...
        %5: i32 = select %4, %1, 0
        %6: i64 = select %4, 0, %3
        %7: i32 = add %5, 1
        store %0, %7 [alignment=4, role=write]
        tell store %6, 4294967295
    """
    values = (value for function in kernel.functions for value in function.instructions())
    has_copies = any(isinstance(value, ops.Store) and value.copied_bytes for value in values)
    for function in kernel.functions:
        _Tracker(function, function is not kernel.entry, has_copies).run()
    for function in kernel.callees:
        function.parameters = _with_marks(function.parameters)
        function.results = _with_marks(function.results)


def _with_marks(types: list[Scalar]) -> list[Scalar]:
    """The marks follow all of a function's parameters, and all of its results."""
    return [*types, *(part for type in types for part in (I64, marks.bits_type(type)))]


class _Tracker:
    def __init__(self, function: Function, is_callee: bool, has_copies: bool) -> None:
        self._function, self._is_callee = function, is_callee
        self._builder = Builder(function)
        function.blocks.remove(self._builder.block)
        self._rules = marks.Rules(self._builder, has_copies)
        self._pointers = Pointers(function)
        self._values = list(function.instructions())
        self._marks: dict[Value, Mark] = {}
        self._offers = _offers(function)
        self._printed = {
            operand.region
            for value in self._values
            if isinstance(value, ops.Print)
            for operand in value.operands[1:]
            if isinstance(operand, ops.Address)
        }
        self._bit_fields = _holders_of_bit_fields(self._values)
        self._predecessors = graph.predecessors(function.blocks)
        self._choices = find_choices(function, self._pointers)
        self._doubtful, self._partial = self._find_doubtful()
        self._used: set[Value] = set()  # The origins that the block has told of.
        self._copies = Copies(self._builder)

    def _find_doubtful(self) -> tuple[set[Instruction], set[Instruction]]:
        """The values that may be unset, and those of them that may be so in part."""
        users: dict[Value, list[Instruction]] = defaultdict(list)
        for value in self._values:
            for operand in value.operands:
                if isinstance(value, (ops.Pure, ops.Libm, nodes.Phi)):
                    users[operand].append(value)
        for block, choice in self._choices.items():
            users[block.end.operands[0]] += choice.phis
        sources = list(filter(self._is_source, self._values))
        doubtful = graph.reachable(sources, users.__getitem__)
        starts = [value for value in sources if not isinstance(value, ops.Unset)]
        starts += filter(marks.is_bitwise, doubtful)
        return doubtful, graph.reachable(starts, lambda x: filter(marks.keeps_bits, users[x]))

    def _is_source(self, value: Instruction) -> bool:
        match value:
            case ops.Load():
                region = self._pointers.region(value)
                space = region.space if region else None
                # In global memory, bit-fields that are set may well spell the poison.
                if value in self._bit_fields:
                    return space in _MARKED_BY_THE_BIT
                return space not in _ALWAYS_SET
            case ops.Answer():
                return self._offers[value].operation in (*_SHUFFLES, abi.Warp.BALLOT)
            case ops.Parameter():
                return self._is_callee
        return isinstance(value, (ops.Unset, ops.Result, ops.Collect))

    def run(self) -> None:
        function, builder = self._function, self._builder
        for block in graph.reverse_postorder(function.blocks[0], graph.successors):
            body, block.body, builder.block = block.body, [], block
            self._used = set()
            for phi in [phi for phi in block.phis if phi in self._doubtful]:
                self._marks[phi] = self._phi(phi)
            for value in body:
                builder.line = value.line
                self._before(value)
                if not isinstance(value, ops.Unset):
                    block.body.append(value)
                self._after(value)
            builder.line = block.end.line
            self._copies.end_block()
            self._end(block)
        for value in self._values:
            if isinstance(value, nodes.Phi) and value in self._marks:
                self._connect(value)
        for block, choice in self._choices.items():
            if (origin := self._mark(block.end.operands[0]).origin) != NO_ORIGIN:
                self._spoil(block, choice, origin)
        unset = [value for value in self._values if isinstance(value, ops.Unset)]
        function.replace({value: nodes.Constant(value.type, 0) for value in unset})
        _drop_unused(function, set(self._values))

    def _mark(self, value: Value) -> Mark:
        return self._marks.get(value) or whole(NO_ORIGIN, value.type)

    def _phi(self, phi: nodes.Phi) -> Mark:
        mark = whole(self._builder.phi(I64), phi.type)
        if phi in self._partial and phi.type.bits > 1:
            return Mark(mark.origin, self._builder.phi(mark.bits.type))
        return mark

    def _connect(self, phi: nodes.Phi) -> None:
        for source, operand in zip(phi.sources, phi.operands, strict=True):
            for part, incoming in zip(self._marks[phi], self._mark(operand), strict=True):
                if isinstance(part, nodes.Phi):
                    part.set_incoming(source, incoming)

    def _spoil(self, start: Block, choice: Choice, origin: Value) -> None:
        """Make what a branch chooses unset on the ways from it, if its condition is."""
        builder, join = self._builder, choice.join
        causes = {start: origin}
        for first, blocks in choice.steps.items():
            causes |= dict.fromkeys(blocks, self._cause_in(first, blocks, causes))
        for phi in choice.phis:
            parts = self._marks[phi]
            for source in filter(causes.__contains__, phi.sources):
                builder.block = source
                old = (x.incoming(source) if isinstance(x, nodes.Phi) else x for x in parts)
                spoiled = self._rules.spoiled(Mark(*old), whole(causes[source], I64))
                for part, new in zip(parts, spoiled, strict=True):
                    if isinstance(part, nodes.Phi):
                        part.set_incoming(source, new)
        if choice.arrays:  # Whether or not the way that was taken wrote them.
            cause = self._cause_in(join, set(), causes)
            body, join.body, builder.block = join.body, [], join
            for region in choice.arrays:
                address = builder.add(ops.Address(region), I64)
                builder.add(
                    ops.Spoil(region.size or 0), NO_VALUE, self._rules.computed(cause), address
                )
            join.body += body

    def _cause_in(self, block: Block, loop: set[Block], causes: dict[Block, Value]) -> Value:
        """The origin of a branch's condition for threads that come from it, and 0 for others."""
        self._builder.block = block
        cause = self._builder.phi(I64)
        for source in self._predecessors[block]:
            cause.set_incoming(source, cause if source in loop else causes.get(source, NO_ORIGIN))
        return cause

    def _use(self, use: Use, values: Iterable[Value]) -> None:
        for origin in (self._mark(value).origin for value in values):
            if origin not in self._used:
                self._used.add(origin)
                tell(self._builder, use, whole(origin, I64))

    def _marks_of(self, values: list[Value]) -> list[Value]:
        return [part for value in values for part in self._mark(value)]

    def _before(self, value: Instruction) -> None:
        operands = value.operands
        match value:
            case ops.Access():
                self._use(Use.ADDRESS, operands[:1])
                if isinstance(value, ops.Atomic):
                    self._use(Use.ATOMIC, operands[1:])
            case ops.Require(failure) if failure == DIVISION_BY_ZERO:
                # Any other divisor only makes the quotient unset.
                if (mark := self._mark(operands[0])).origin != NO_ORIGIN:
                    origin = self._builder.select(operands[0], NO_ORIGIN, mark.origin)
                    tell(self._builder, Use.DIVISOR, whole(origin, I64))
            case ops.Require(nodes.IndexFailure()):
                self._use(Use.ADDRESS, operands)
            case ops.Require() | ops.Tally():
                self._use(Use.CONDITION, operands)
            case ops.Print() | ops.Service():
                self._use(Use.ADDRESS, operands)
            case ops.Offer(abi.Warp.MATCH):
                self._use(Use.CONDITION, operands)
            case ops.Offer() if operands:
                self._use(Use.MASK, operands[:1])
                for offered in operands[1:2]:
                    tell(self._builder, Use.OFFER, self._mark(offered))
            case ops.Deposit():
                origins = (self._mark(operand).origin for operand in operands)
                self._builder.add(ops.Deposit(are_origins=True), NO_VALUE, *origins)
            case ops.Call():
                operands += self._marks_of(operands)

    def _after(self, value: Instruction) -> None:
        if isinstance(value, ops.Store):
            self._store(value)
        elif value in self._doubtful:
            self._marks[value] = self._result(value)

    def _result(self, value: Instruction) -> Mark:
        builder, bits = self._builder, marks.bits_type(value.type)

        def passed(make: Callable[[int], Instruction], position: int) -> Mark:
            origin = builder.add(make(position), I64, *value.operands)
            return Mark(origin, builder.add(make(position + 1), bits, *value.operands))

        match value:
            case ops.Unset(variable, offset):
                origin = ops.Origin(variable, offset, value.type.size)
                return whole(builder.add(origin, I64), value.type)
            case ops.Load():
                return self._told(bits)
            case ops.Answer():
                tell(self._builder, Use.ANSWER, whole(builder.add(ops.Origin(), I64), I64))
                mark = self._told(bits)
                for lane in self._offers[value].operands[2:]:
                    mark = self._rules.spoiled(mark, self._mark(lane))
                return mark
            case ops.Collect(position):
                return whole(builder.add(ops.Collect(position, is_origin=True), I64), value.type)
            case ops.Parameter(position):
                return passed(ops.Parameter, len(self._function.parameters) + 2 * position)
            case ops.Result(position, operands=[ops.Call(callee)]):
                return passed(ops.Result, len(callee.results) + 2 * position)
        return self._rules.result(value, [self._mark(operand) for operand in value.operands])

    def _told(self, bits: Scalar) -> Mark:
        return Mark(self._builder.add(ops.Told(0), I64), self._builder.add(ops.Told(1), bits))

    def _store(self, store: ops.Store) -> None:
        region = self._pointers.region(store)
        if region in self._printed:
            self._use(Use.PRINT, store.operands[1:])
            return
        mark = self._mark(store.operands[1])
        tell(self._builder, Use.COPY if store.copied_bytes else Use.STORE, mark)
        if store.copied_bytes and not (region and region.space in _MARKED_BY_THE_BIT):
            self._copies.add(store, mark)

    def _end(self, block: Block) -> None:
        end = block.end
        if isinstance(end, nodes.Return):
            end.operands += self._marks_of(end.operands)
        elif isinstance(end, nodes.Branch) and block not in self._choices:
            self._use(Use.ADDRESS if tests_index(block) else Use.CONDITION, end.operands)


def _offers(function: Function) -> dict[Instruction, ops.Offer]:
    """For each answer."""
    return {
        answer: offer
        for block in function.blocks
        for offer in block.body
        if isinstance(offer, ops.Offer)
        for answer in block.successors[0].body
        if isinstance(answer, ops.Answer)
    }


def _holders_of_bit_fields(values: list[Instruction]) -> set[Value]:
    def sources(value: Value) -> list[Value]:
        return value.operands if isinstance(value, Instruction) and marks.keeps_bits(value) else []

    parts = [
        value for value in values if isinstance(value, ops.Arithmetic) and value.opens_bit_field
    ]
    return graph.reachable((part.operands[0] for part in parts), sources)


def _drop_unused(function: Function, original: set[Instruction]) -> None:
    """The parts of marks that reach no use."""

    def operands(value: Instruction) -> list[Instruction]:
        return [operand for operand in value.operands if isinstance(operand, Instruction)]

    roots = [x for x in function.instructions() if x in original or isinstance(x, _TELLING)]
    needed = graph.reachable(roots, operands)
    for block in function.blocks:
        block.phis = [phi for phi in block.phis if phi in needed]
        block.body = [value for value in block.body if value in needed]
