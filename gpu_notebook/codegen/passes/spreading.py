"""Spreads a kernel over threads: it writes what one thread of one block does.

The thread finds its item and from that its positions, and each Loop becomes the thread's share of
the steps. With lanes, each value is a vector, which one instruction moves where it is aligned.
`teams.py` chooses the sizes, and `reduction.py` combines a team's totals.

    over (1000, 3), reducing axis 1         item = block * 64 + thread / 4; member = thread % 4
      loop                                  total = 0
        %0 = load b0 [i0 * 3 + i1]    ->    for slot < 1: i1 = slot * 4 + member
        %1 = reduce add %0                    if item < 1000 and i1 < 3: total += b0[item * 3 + i1]
      store b1 [i0] %1                      total = its sum across the team
                                            if item < 1000 and member == 0: b1[item] = total
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from gpu_notebook.codegen import ir
from gpu_notebook.codegen.passes.reduction import across_team, combined
from gpu_notebook.codegen.passes.teams import THREADS, geometry
from gpu_notebook.codegen.passes.writing import SPARE_THREADS, Grid, Value
from gpu_notebook.support.integers import ceil_divide


def spread(code: Grid, kernel: ir.Kernel, block: int | None = None, first_buffer: int = 0) -> int:
    """Write it for the thread's own block, or for a given one. Returns how many blocks it has."""
    return _Spreader(code, kernel, first_buffer).write(block)


def _max_element(kernel: ir.Kernel) -> int:
    """A bound on the numbers of the elements that it touches, apart from what an index adds."""
    accesses = [s.access for s in kernel.statements() if hasattr(s, "access")]
    return max(
        abs(a.offset) + sum(abs(s) * n for s, n in zip(a.strides, kernel.shape, strict=True))
        for a in accesses
    )


class _Spreader:
    def __init__(self, code: Grid, kernel: ir.Kernel, first_buffer: int) -> None:
        self._code, self._kernel, self._first_buffer = code, kernel, first_buffer
        self._geometry = geometry(kernel, code.dialect.has_vector_loads)
        self._team, self._lanes = self._geometry.team, self._geometry.lanes
        self._apart = 1 if kernel.reduces_rows else THREADS // self._team  # A team's threads.
        self._values: dict[int, Value] = {}
        self._kept: dict[int, Value] = {}
        self._positions: dict[int, Value] = {}
        self._live: Value | None = None  # In teams, whether the thread has an item.
        self._slot: Value | None = None  # The counter, while a Loop is being written.
        self._lane: Value | None = None

    def write(self, block: int | None) -> int:
        code, kernel, found = self._code, self._kernel, self._geometry
        if code.dialect.has_exact_grid:  # A team's slots cover less than twice its steps.
            counted = 2 * math.prod(kernel.shape) // kernel.parts + THREADS
        else:
            counted = max(found.items * found.team, found.steps) + SPARE_THREADS
        code.reach(max(counted, _max_element(kernel)))
        code.assume_natural(code.thread)
        guard = None if kernel.guard is None else code.has_no_fault(self._buffer(kernel.guard))
        may_skip = self._team == 1 or code.dialect.may_skip_barriers
        with code.only_if(guard if may_skip else None):
            teams, thread = THREADS // self._team, code.thread
            start = code.block() * teams if block is None else code.value(block * teams)
            in_block = thread // self._team if kernel.reduces_rows else thread % teams
            item = code.position("item", start + in_block)
            has_item = item < code.number(found.items)
            if self._team > 1:  # Spare threads must still reach the barriers.
                live = has_item & guard if guard and not may_skip else has_item
                self._live = code.let("live", live)
                member = thread % self._team if kernel.reduces_rows else thread // teams
                self._member = code.let("member", member)
            with code.only_if(None if self._live else has_item):
                self._place(item, kernel.free)
                self._all(kernel.body)
        return found.blocks

    def _place(self, flat: Value, axes: Sequence[int]) -> None:
        shape, last = self._kernel.shape, len(self._kernel.shape) - 1
        lanes = [self._lanes if axis == last else 1 for axis in axes]
        lengths = [shape[axis] // count for axis, count in zip(axes, lanes, strict=True)]
        for axis, count, at in zip(axes, lanes, self._code.unravel(flat, lengths), strict=True):
            self._positions[axis] = self._code.position(f"i{axis}", at * count)

    @property
    def _has_lanes(self) -> bool:
        return self._lanes > 1 and (self._slot is not None or not self._kernel.reduces_rows)

    @property
    def _unless_spare(self) -> Value | None:
        """The condition for touching memory. A Loop tests it once, for all of its body."""
        return None if self._slot else self._live

    def _all(self, statements: Sequence[ir.Statement]) -> None:
        for statement in statements:
            self._write(statement)

    def _write(self, statement: ir.Statement) -> None:
        code = self._code
        match statement:
            case ir.Load():
                self._load(statement)
            case ir.Position(name, dtype, access):
                self._define(name, dtype, lambda: code.op(dtype, "cast", self._element(access)))
            case ir.Compute(name, dtype, op, operands):
                self._define(name, dtype, lambda: code.op(dtype, op, *map(self._operand, operands)))
            case ir.Check(name, dtype):
                self._define(name, dtype, lambda: self._checked(statement))
            case ir.Store():
                self._store(statement)
            case ir.Reduce(name, _, op, value):
                with self._each_lane():
                    self._set(name, combined(op, self._operand(name), self._operand(value)))
            case ir.Keep(name):
                self._kept[name].set(self._values[name], self._slot)
            case ir.Recall(name):
                assert self._slot is not None
                self._values[name] = code.let("", self._kept[name].at(self._slot))
            case ir.Loop(body):
                self._loop(body)

    def _loop(self, body: Sequence[ir.Statement]) -> None:
        code, kernel, found = self._code, self._kernel, self._geometry
        reductions = [statement for statement in body if isinstance(statement, ir.Reduce)]
        for each in reductions:
            start = Value(code, ir.identity(each.op, each.dtype), each.dtype)
            if self._has_lanes:
                start = code.op(each.dtype + ir.VECTOR, "vector", *[start] * ir.LANES)
            self._values[each.name] = code.variable("", start.dtype, start)
        slots = ceil_divide(ceil_divide(found.steps, kernel.parts), self._team)
        for keep in body:
            if isinstance(keep, ir.Keep):
                dtype = keep.dtype + ir.VECTOR if self._lanes > 1 else keep.dtype
                self._kept[keep.name] = code.variable("kept", dtype, length=slots)
        with code.loop("slot", code.number(slots, "int32"), self._unrolling(body)) as self._slot:
            step = self._slot * self._team + self._member if self._live else self._slot
            if kernel.parts > 1:
                part = self._positions[kernel.reduced[0] - 1]
                step = part * code.number(slots * self._team) + step
            step = code.position("term", step)  # OpenCL has a function `step`.
            # Leaving out a test that cannot fail lets the compiler overlap the steps' loads.
            is_exact = code.dialect.has_exact_grid and not code.lifts
            is_full = is_exact and found.items * self._team % THREADS == 0
            is_even = is_exact and slots * self._team * kernel.parts == found.steps
            is_step = None if is_even else step < code.number(found.steps)
            with code.only_if(None if is_full else self._live, is_step):
                self._place(step, kernel.reduced)
                self._all(body)
        self._slot = None
        for each in reductions if self._team > 1 else ():
            with self._each_lane():
                own = self._operand(each.name)
                self._set(each.name, across_team(code, each.op, own, self._team, self._apart))

    def _unrolling(self, body: Sequence[ir.Statement]) -> ir.Unroll:
        """Kept values stay in registers only if their slots are constants."""
        if not self._code.dialect.wants_unrolling:
            return ir.Unroll.NO
        keeps = any(isinstance(statement, ir.Keep | ir.Recall) for statement in body)
        return ir.Unroll.FULLY if keeps else ir.Unroll.PARTLY

    def _load(self, load: ir.Load) -> None:
        code, is_vector = self._code, self._is_vector(load.access)
        dtype = load.dtype + ir.VECTOR if is_vector else load.dtype

        def read() -> Value:
            if self._unless_spare is None:
                return code.load(dtype, self._buffer(load.buffer), self._element(load.access))
            found = code.variable("", dtype, code.zero(dtype))
            with code.only_if(self._unless_spare):
                found.set(code.load(dtype, self._buffer(load.buffer), self._element(load.access)))
            return found

        if is_vector:
            self._values[load.name] = code.let("", read())
        else:
            self._define(load.name, dtype, read)

    def _store(self, store: ir.Store) -> None:
        code, buffer = self._code, self._buffer(store.buffer)
        stored = self._values[store.value] if isinstance(store.value, int) else None
        live = self._unless_spare
        with code.only_if(live, self._member.equals(0) if live else None):
            if self._is_vector(store.access) and stored and stored.dtype.endswith(ir.VECTOR):
                code.store(buffer, self._element(store.access), stored)
                return
            with self._each_lane():
                element = self._element(store.access)
                code.store(buffer, element, self._operand(store.value), store.adds)

    def _checked(self, check: ir.Check) -> Value:
        """The first thread to fail claims the fault buffer."""
        code, fault, given = self._code, self._buffer(check.buffer), self._operand(check.value)
        lowest, length = code.number(check.lowest, "int64"), code.number(check.length, "int64")
        index, failing = code.variable("index", "int64", code.zero("int64")), list[ir.Instruction]()
        tests = code.op("bool", "less_equal", lowest, given), code.op("bool", "less", given, length)
        with code.when((tests[0] & tests[1]).operand, otherwise=failing):
            is_negative = code.op("bool", "less", given, code.zero("int64"))
            from_end = code.op("int64", "add", given, length)
            index.set(code.op("int64", "where", is_negative, from_end, given))
        with code.into(failing), code.only_if(self._unless_spare):
            is_first = code.new("bool")
            code.add(ir.Atomic(is_first, "claim", fault, code.number(check.site, "int32").operand))
            with code.when(is_first):
                code.store(fault, 1, given)
        return index

    def _is_vector(self, access: ir.Access) -> bool:
        """Whether one aligned instruction moves all lanes."""
        is_aligned = all(n % self._lanes == 0 for n in (access.offset, *access.strides[:-1]))
        return self._has_lanes and is_aligned and access.strides[-1] == 1 and access.index is None

    def _buffer(self, number: int) -> int:
        return self._first_buffer + number

    def _element(self, access: ir.Access) -> Value:
        code, terms = self._code, []
        for axis, stride in enumerate(access.strides):
            if stride:
                terms.append(self._positions[axis] * (1 if stride == 1 else code.number(stride)))
        if access.offset:
            terms.append(code.number(access.offset))
        if self._lane and access.strides[-1]:
            terms.append(self._lane * code.number(access.strides[-1]))
        if access.index is not None:
            index = self._operand(access.index)
            if not code.dialect.has_int64_positions:
                index = code.op("int32", "cast", index)
            terms.append(index * code.number(access.index_stride))
        return code.total(terms)

    def _operand(self, operand: ir.Operand) -> Value:
        if isinstance(operand, ir.Constant):
            return self._code.constant(operand)
        value = self._values[operand]
        return value.lane(self._lane) if self._lane and value.dtype.endswith(ir.VECTOR) else value

    def _set(self, name: int, value: Value) -> None:
        variable = self._values[name]
        variable.set(value, self._lane if variable.dtype.endswith(ir.VECTOR) else None)

    def _define(self, name: int, dtype: str, make: Callable[[], Value]) -> None:
        if not self._has_lanes:
            self._values[name] = self._code.let("", make())
            return
        self._values[name] = self._code.variable("", dtype + ir.VECTOR)
        with self._each_lane():
            self._set(name, make())

    @contextmanager
    def _each_lane(self) -> Iterator[None]:
        if not self._has_lanes:
            yield
            return
        with self._code.loop("lane", ir.LANES, ir.Unroll.FULLY) as self._lane:
            yield
        self._lane = None
