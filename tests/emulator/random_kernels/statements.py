"""Random statements whose barriers and warp operations are reached by all the threads they name.

Each loop, switch, label and function has a level, and only code at least as uniform jumps out of
it. A variable is only assigned in code, and from values, at least as uniform as itself.
"""

from dataclasses import dataclass, field, replace

from tests.emulator.random_kernels.expressions import (
    THREADS,
    TID,
    TYPES,
    Expressions,
    N,
    below,
)
from tests.emulator.random_kernels.tree import (
    INT,
    LONG,
    NARROW,
    UINT,
    Advance,
    Assign,
    Atomic,
    Barrier,
    Binary,
    Call,
    Cast,
    Element,
    If,
    Jump,
    Labelled,
    Level,
    Literal,
    Logical,
    Loop,
    Record,
    Return,
    SideEntry,
    Swap,
    Switch,
    Variable,
    WarpOperation,
)

FULL_MASK = Literal(0xFFFFFFFF, UINT)
ONE = Literal(1)


@dataclass(frozen=True)
class Place:
    """Where a statement stands."""

    level: Level
    depth: int  # How much deeper statements may nest.
    jumps: dict = field(default_factory=dict)  # The level of each place that can be jumped to.

    def inside(self, level, **jumps):
        return Place(max(self.level, level), self.depth - 1, self.jumps | jumps)


class Statements:
    """Writes the body of one function. `features` says which kinds of statement it may hold."""

    def __init__(self, random, function, memory, callees, features):
        self.random = random
        self.function = function
        self.memory = memory
        self.callees = callees
        self.features = features
        self.readable = list(function.parameters)
        self.assignable = []
        self.labels = 0
        names = ["fixed", "p", "q", "near", "far", "column", "left"]
        names += ["front"] * ("barriers" in features)
        self.draw = Expressions(random, self.readable, [memory[name] for name in names])

    def start(self):
        """Declare and fill variables of every level."""
        statements = []
        for level in (*Level, Level.BLOCK, Level.THREAD, Level.THREAD):
            value = self.random.choice((self.draw.value, self.draw.linear))(level)
            self.assignable.append(self._declare(self.random.choice(TYPES), level))
            statements.append(Assign(self.assignable[-1], value))
        return statements

    def finish(self):
        """Record most variables, loop counters among them."""
        return [Record(variable) for variable in self.readable if self.random.random() < 0.7]

    def block(self, place, length=None):
        statements = []
        for _ in range(length or self.random.randint(1, 3)):
            makers = self._makers(place)
            statements += self.random.choices(list(makers), makers.values())[0](place)
        return statements

    def _makers(self, place):
        has, nests = self.features.__contains__, place.depth > 0
        whole_block, whole_warp = place.level == Level.BLOCK, place.level <= Level.WARP
        return {
            self._assign: 4,
            self._record: 2,
            self._store: 2,
            self._move_pointers: 1.5 * has("pointers"),
            self._atomic: has("atomics"),
            self._call: 1.5,
            self._jump: 4 * bool(place.jumps),
            self._exit: 0.7 * has("exits"),
            self._if: 4 * nests,
            self._loop: 5 * nests,
            self._switch: 1.5 * nests,
            self._labelled: 1.5 * nests * has("gotos"),
            self._barrier: 3 * whole_block * has("barriers"),
            self._exchange: 4 * whole_block * has("barriers"),
            self._warp_operation: 4 * whole_warp * has("warps"),
            self._split_warp: 2 * nests * whole_warp * has("split warps"),
        }

    def _declare(self, type, level):
        variable = Variable(f"v{len(self.function.variables)}", type, level)
        self.function.variables.append(variable)
        self.readable.append(variable)
        return variable

    def _target(self, level):
        return self.random.choice([v for v in self.assignable if v.level >= level])

    def _level(self, place):
        return max(place.level, self.random.choice((*Level, Level.BLOCK, Level.THREAD)))

    def _assign(self, place):
        target = self._target(place.level)
        value = self.random.choice((self.draw.value, self.draw.linear))(self._as_uniform(target))
        if self.random.random() < 0.5:
            value = Binary(target, self.random.choice("++-^"), value)
        return [Assign(target, value)]

    def _as_uniform(self, variable):
        return variable.level if self.random.random() < 0.7 else Level.BLOCK

    def _record(self, place):
        return [Record(self.draw.value(Level.THREAD))]

    def _store(self, place):
        pointer = self.memory[self.random.choice(("near", "far", "column", "left"))]
        return [Assign(self.draw.element(pointer, Level.THREAD), self.draw.value(Level.THREAD))]

    def _move_pointers(self, place):
        p, q, near, far = (self.memory[name] for name in ("p", "q", "near", "far"))
        if p.level < place.level:
            return [Swap(near, far)]
        distance = Binary(self.draw.linear(p.level), "%", Literal(40))
        moves = (Swap(near, far), Swap(p, q), Advance(p, distance), Advance(q, Literal(-3)))
        return [self.random.choice(moves)]

    def _atomic(self, place):
        choices = [("Add", "sums"), ("Max", "peaks"), ("Add", "column")]
        choices += [("Xor", "tally")] * ("barriers" in self.features)
        operation, name = self.random.choice(choices)
        element = self.draw.element(self.memory[name], self.random.choice(list(Level)))
        # What an atomic returns depends on the schedule, unless the thread owns the element.
        target = self._target(Level.THREAD) if name == "column" else None
        return [Atomic(operation, element, self.draw.value(Level.THREAD, 1), target)]

    def _call(self, place):
        callees = [callee for callee in self.callees if place.level <= callee.level]
        if not callees:
            return self._assign(place)
        callee = self.random.choice(callees)
        arguments = [self.draw.value(parameter.level, 1) for parameter in callee.parameters]
        return [Call(callee, arguments, self._target(Level.THREAD))]

    def _jump(self, place):
        targets = [to for to, level in place.jumps.items() if place.level <= level]
        if not targets:
            return self._record(place)
        to = self.random.choice(targets)
        jump = Return(self.draw.value(Level.THREAD, 1)) if to == "return" else Jump(to)
        before = self._assign(replace(place, level=place.jumps[to]))[: self.random.randrange(2)]
        return [If(self.draw.condition(place.jumps[to]), [*before, jump])]

    def _exit(self, place):
        level = self.random.choice((*Level, Level.THREAD))
        rarely = Binary(below(self.draw.value(level, 1), 7), "==", Literal(3))
        last_threads = Binary(TID, ">", Binary(THREADS, "-", Literal(self.random.randint(2, 20))))
        return [If(self.random.choice((rarely, rarely, last_threads)), [Jump("exit")])]

    def _if(self, place):
        level = self.random.choice((*Level, Level.THREAD))
        condition, inner = self.draw.condition(level), place.inside(level)
        then = self.block(inner)
        return [If(condition, then, self.block(inner) if self.random.random() < 0.5 else [])]

    def _switch(self, place):
        level = self._level(place)
        value, inner = below(self.draw.value(level, 1), 5), place.inside(level, **{"break": level})
        cases = {}
        for label in self.random.sample((0, 1, 2, 3, 4, None), self.random.randint(2, 4)):
            cases[label] = self.block(inner, 1) + [Jump("break")] * (self.random.random() < 0.7)
        return [Switch(value, cases)]

    def _label(self):
        self.labels += 1
        return f"label{self.labels}"

    def _labelled(self, place):
        label, level = self._label(), self._level(place)
        inner = place.inside(level, **{label: level})
        return [Labelled(label, self.block(inner) + self._jump(inner) + self.block(inner, 1))]

    def _loop(self, place):
        level = self._level(place)
        keyword = self.random.choice(("for", "for", "while", "do"))
        # A loop may count uniformly and still lose threads to a `break`.
        start, condition, step = self._counting(self.random.choice((level, Level.BLOCK)), level)
        if self.random.random() < 0.2:
            condition = Logical(condition, "&&", self.draw.condition(level))
        if keyword == "do":  # Its first step is unchecked, so it only counts up.
            condition = Binary(start.target, "<", below(self.draw.value(level, 1), 5))
            step = Assign(start.target, Binary(start.target, "+", ONE))
            start = Assign(start.target, Literal(0))
        inner = place.inside(level, **{"break": level, "continue": level})
        loop = Loop(keyword, start, condition, step, self.block(inner))
        if keyword == "for" and "gotos into loops" in self.features:
            loop.side_entry = SideEntry(self.draw.condition(level), self._label(), len(loop.body))
            loop.body += self.block(inner, 1)
        return [loop]

    def _counting(self, bounds_level, level):
        """The start, condition and step of a loop of a few rounds."""
        few = below(self.draw.value(bounds_level, 1), 5)
        first = TID if bounds_level == Level.THREAD else Literal(0)
        type, start, comparison, end, operator, step = self.random.choice(
            (
                (self.random.choice(TYPES), Literal(0), "<", few, "+", ONE),
                (INT, Literal(0), "<", Literal(3), "+", ONE),
                (self.random.choice((INT, LONG)), few, ">=", Literal(0), "-", Literal(2)),
                (UINT, Literal(8), ">", few, ">>", ONE),
                (INT, first, "<", Binary(N, "*", Literal(2)), "+", Literal(37)),
                (INT, Binary(first, "-", ONE), "<=", Binary(first, "+", ONE), "+", ONE),
                (self.random.choice((INT, UINT)), first, "<", Literal(100), "+", Literal(48)),
                (INT, ONE, "<", Literal(9), "*", Literal(2)),
                (LONG, Literal(2), ">=", Literal(-2), "-", Literal(2)),
                (NARROW[1], Literal(254), "!=", Literal(2), "+", ONE),
            )
        )
        counter = self._declare(type, level)
        advance = Assign(counter, Binary(counter, operator, step))
        return Assign(counter, start), Binary(counter, comparison, end), advance

    def _barrier(self, place):
        form = self.random.choice(("", "count", "count", "and", "or"))
        if not form:
            return [Barrier()]
        return [Barrier(form, self.draw.condition(Level.THREAD), self._target(Level.BLOCK))]

    def _exchange(self, place):
        """Pass values through shared memory. Outside this, `front` is only read."""
        front, back, tally = (self.memory[name] for name in ("front", "back", "tally"))
        anywhere = below(self.draw.without(front).value(Level.BLOCK, 1), front.size)
        mirrored = Binary(Binary(THREADS, "-", ONE), "-", TID)
        rotated = Binary(Binary(TID, "+", anywhere), "%", THREADS)
        slot = self.random.choice((TID, TID, mirrored, rotated))
        seen = Record(self.draw.element(front, Level.THREAD))
        draw = self.random.random()
        if draw < 0.2 and "atomics" in self.features:
            return [Barrier(), Record(self.draw.element(tally, Level.THREAD)), Barrier()]
        if draw < 0.6 and self.function.name == "kernel":  # Only its own swaps last.
            store = Assign(Element(back, slot), self.draw.value(Level.THREAD))
            return [store, *self._barrier(place), Swap(front, back), seen]
        blind = self.draw.without(front)
        writers = blind.condition(Level.THREAD)
        if self.random.random() < 0.3:  # One thread writes, to an address that all agree on.
            writers, slot = Binary(TID, "==", Literal(self.random.randrange(front.size))), anywhere
        store = Assign(Element(front, slot), blind.value(Level.THREAD))
        return [Barrier(), If(writers, [store]), Barrier(), seen]

    def _warp_operation(self, place, mask=FULL_MASK):
        name = self.random.choice(
            ("ballot", "ballot", "any", "all", "shfl", "shfl", "shfl_up", "shfl_down", "shfl_xor")
        )
        if not name.startswith("shfl"):
            target = self._target(max(place.level, Level.WARP))
            return [WarpOperation(name, mask, self.draw.condition(Level.THREAD), target)]
        width = self.random.choice((32, 32, 32, 16, 4))
        offset = below(self.draw.value(self.random.choice(list(Level)), 1), width)
        offset = self.random.choice((offset, Literal(self.random.randrange(width))))
        value = Cast(self.random.choice((INT, UINT, LONG)), self.draw.value(Level.THREAD, 1))
        return [WarpOperation(name, mask, value, self._target(Level.THREAD), offset, width)]

    def _split_warp(self, place):
        """Warp operations in both arms of a branch, each with the mask of its own arm."""
        condition = self.draw.condition(Level.THREAD)
        mask = self._declare(UINT, Level.WARP)
        inner = Place(Level.THREAD, place.depth - 1)
        arms = [
            self.block(inner, 1) + self._warp_operation(inner, members) + self.block(inner, 1)
            for members in (mask, Binary(mask, "^", FULL_MASK))
        ]
        chosen = Binary(Binary(mask, ">>", Binary(TID, "%", Literal(32))), "&", ONE)
        return [WarpOperation("ballot", FULL_MASK, condition, mask), If(chosen, *arms)]
