"""Runs a random kernel one thread at a time. A thread is a generator that yields to synchronise."""

import math
import operator
from typing import NamedTuple

import numpy as np

from tests.emulator.random_kernels import arithmetic, tree
from tests.emulator.random_kernels.tree import BINS, INPUT_SIZE, OWN, UINT, ULONG

_ATOMICS = {"Add": operator.add, "Max": max, "Xor": operator.xor}


class Wait(NamedTuple):
    node: tree.Barrier | tree.WarpOperation
    value: int = 0
    mask: int = 0
    offset: int = 0


def run_model(kernel, arrays):
    """The arrays after the kernel, as lists, and the nodes that need a guard to be defined."""
    memory, guarded = {name: array.tolist() for name, array in arrays.items()}, set()
    threads = math.prod(kernel.block)
    for number, block in enumerate(np.ndindex(kernel.grid[::-1])):
        start = [kernel.memory["front"].type.wrap(tid) for tid in range(threads)]
        shared = {"front": start, "back": start[:], "tally": [0] * BINS}
        runners = []
        for tid, thread in enumerate(np.ndindex(kernel.block[::-1])):
            values = {"tid": tid, "gid": number * threads + tid, "n": kernel.n}
            values |= {"THREADS": threads, "TOTAL": threads * math.prod(kernel.grid)}
            for name, index in ("threadIdx", thread), ("blockIdx", block):
                values |= {f"{name}.{axis}": i for axis, i in zip("zyx", index, strict=True)}
            values["blockDim.x"] = kernel.block[0]
            values |= _pointers(kernel, memory | shared, values["gid"], values["TOTAL"])
            runners.append(_Thread(guarded, values).run(kernel.main, memory["traces"]))
        _run_block(runners, guarded)
    return memory, guarded


def _pointers(kernel, memory, gid, total):
    """Where each of a thread's pointers starts: a list and an offset."""
    own = {name: ([0] * OWN, 0) for name in ("left", "right", "stash")}
    own["row"] = memory["rows"], gid * OWN
    return {
        **{name: (memory[name], 0) for name in ("front", "back", "tally", "sums", "peaks")},
        "fixed": (memory["first"], INPUT_SIZE // 2),
        "p": (memory["first"], INPUT_SIZE // 2),
        "q": (memory["second"], INPUT_SIZE // 2),
        "left": own["left"],
        "near": own[kernel.own_arrays[0]],
        "far": own[kernel.own_arrays[1]],
        "column": (memory["columns"], total - 1 - gid if kernel.reversed_columns else gid),
    }


def _run_block(runners, guarded):
    waits, replies = {}, dict.fromkeys(range(len(runners)))
    while replies:
        for tid, reply in replies.items():
            try:
                waits[tid] = runners[tid].send(reply)
            except StopIteration:
                waits.pop(tid, None)
        replies = _warp_replies(waits, guarded) or _barrier_replies(waits)


def _barrier_replies(waits):
    if not waits:
        return {}
    [barrier] = {wait.node for wait in waits.values()}  # Every live thread is at the same one.
    votes = [bool(wait.value) for wait in waits.values()]
    combine = {"": any, "count": sum, "and": all, "or": any}[barrier.form]
    return dict.fromkeys(waits, int(combine(votes)))


def _warp_replies(waits, guarded):
    """The results of the warp operations that every live thread in their mask has reached."""
    replies = {}
    for tid, wait in waits.items():
        if isinstance(wait.node, tree.WarpOperation):
            first = tid - tid % 32
            lanes = [lane for lane in range(32) if wait.mask >> lane & 1 and first + lane in waits]
            if all(waits[first + lane].node is wait.node for lane in lanes):
                values = {lane: waits[first + lane].value for lane in lanes}
                replies[tid] = _warp_result(wait, tid % 32, values, guarded)
    return replies


def _warp_result(wait, lane, values, guarded):
    name, width, by = wait.node.name, wait.node.width, wait.offset
    if name == "ballot":
        return sum(1 << other for other, value in values.items() if value)
    if name in ("any", "all"):
        return int((any if name == "any" else all)(values.values()))
    first = lane - lane % width
    source = {"shfl": first + by, "shfl_up": lane - by, "shfl_down": lane + by}.get(name, lane ^ by)
    if not first <= source < first + width:
        source = lane
    if source not in values:
        guarded.add(wait.node)
    return values.get(source, 0)


class _Thread:
    """Statements return None, or where they jump to."""

    def __init__(self, guarded, values):
        self.guarded = guarded
        self.values = values  # The current function's variables and pointers, by name.
        self.trace = 0
        self.returned = None

    def run(self, main, traces):
        self.values |= {variable.name: 0 for variable in main.variables}
        yield from self.block(main.body)
        traces[self.values["gid"]] = self.trace

    def block(self, statements):
        for node in statements:
            if type(node) in _SIMPLE:
                jump = _SIMPLE[type(node)](self, node)
            else:
                jump = yield from _COMPOUND[type(node)](self, node)
            if jump:
                return jump
        return None

    def store(self, target, value):
        if isinstance(target, tree.Variable):
            self.values[target.name] = target.type.wrap(value)
        elif target is not None:
            array, index = self.locate(target)
            array[index] = target.type.wrap(value)

    def locate(self, element):
        pointer, index = element.pointer, self.value(element.index)
        if pointer.is_input:
            inside = arithmetic.remainder(index, pointer.size)
        else:
            inside = UINT.wrap(index) % pointer.size
        if inside != index:
            self.guarded.add(element)
        array, offset = self.values[pointer.name]
        return array, offset + inside * (self.value(pointer.stride) if pointer.stride else 1)

    def assign(self, node):
        self.store(node.target, self.value(node.value))

    def record(self, node):
        value = self.value(node.value)
        self.trace = ULONG.wrap((self.trace ^ self.trace >> 29) * 1000003 + value)

    def swap(self, node):
        values, first, second = self.values, node.first.name, node.second.name
        values[first], values[second] = values[second], values[first]

    def advance(self, node):
        array, offset = self.values[node.pointer.name]
        offset += self.value(node.distance)
        assert tree.REACH <= offset <= len(array) - tree.REACH, "the input is too small"
        self.values[node.pointer.name] = array, offset

    def atomic(self, node):
        (array, index), wrap = self.locate(node.element), node.element.type.wrap
        value, old = wrap(self.value(node.value)), array[index]
        array[index] = wrap(_ATOMICS[node.operation](old, value))
        self.store(node.target, old)

    def jump(self, node):
        return node.to

    def leave(self, node):
        self.returned = self.value(node.value)
        return "return"

    def barrier(self, node):
        self.store(node.target, (yield Wait(node, node.form and self.value(node.predicate))))

    def warp_operation(self, node):
        offset = node.offset and self.value(node.offset)
        wait = Wait(node, self.value(node.value), self.value(node.mask), offset)
        self.store(node.target, (yield wait))

    def branch(self, node):
        return self.block(node.then if self.value(node.condition) else node.otherwise)

    def switch(self, node):
        labels, value = list(node.cases), self.value(node.value)
        entry = value if value in labels else None
        reached = labels[labels.index(entry) :] if entry in labels else []
        jump = yield from self.block([each for label in reached for each in node.cases[label]])
        return None if jump == "break" else jump

    def loop(self, node):
        self.assign(node.start)
        body = node.body if node.keyword == "for" else [node.step, *node.body]
        unchecked, first = node.keyword == "do", 0
        if node.side_entry and self.value(node.side_entry.condition):
            unchecked, first = True, node.side_entry.position
        while unchecked or self.value(node.condition):
            jump = yield from self.block(body[first:])
            unchecked, first = False, 0
            if jump not in (None, "continue"):
                return None if jump == "break" else jump
            if node.keyword == "for":
                self.assign(node.step)
        return None

    def labelled(self, node):
        jump = yield from self.block(node.body)
        return None if jump == node.label else jump

    def call(self, node):
        function, caller = node.function, self.values
        arguments = [self.value(argument) for argument in node.arguments]
        self.values = caller | {v.name: 0 for v in function.variables} | {"left": ([0] * OWN, 0)}
        for parameter, argument in zip(function.parameters, arguments, strict=True):
            self.store(parameter, argument)
        yield from self.block(function.body)
        self.values = caller
        self.store(node.target, function.type.wrap(self.returned))

    def value(self, node):
        return _EXPRESSIONS[type(node)](self, node)

    def load(self, node):
        array, index = self.locate(node)
        return array[index]

    def binary(self, node):
        left, right = self.value(node.left), self.value(node.right)
        result, defined = arithmetic.apply(node.operator, node.operand_type, left, right)
        if not defined:
            self.guarded.add(node)
        return result

    def logical(self, node):
        left = bool(self.value(node.left))
        return int(left if left == (node.operator == "||") else bool(self.value(node.right)))

    def choice(self, node):
        return node.type.wrap(
            self.value(node.then if self.value(node.condition) else node.otherwise)
        )

    def noted(self, node):
        value = self.value(node.operand)
        self.trace = ULONG.wrap(self.trace + 1 + value)
        return value


_SIMPLE = {
    tree.Assign: _Thread.assign,
    tree.Record: _Thread.record,
    tree.Swap: _Thread.swap,
    tree.Advance: _Thread.advance,
    tree.Atomic: _Thread.atomic,
    tree.Jump: _Thread.jump,
    tree.Return: _Thread.leave,
}
_COMPOUND = {
    tree.Barrier: _Thread.barrier,
    tree.WarpOperation: _Thread.warp_operation,
    tree.If: _Thread.branch,
    tree.Switch: _Thread.switch,
    tree.Loop: _Thread.loop,
    tree.Labelled: _Thread.labelled,
    tree.Call: _Thread.call,
}
_EXPRESSIONS = {
    tree.Literal: lambda thread, node: node.value,
    tree.Variable: lambda thread, node: thread.values[node.name],
    tree.Cast: lambda thread, node: node.type.wrap(thread.value(node.operand)),
    tree.Element: _Thread.load,
    tree.Binary: _Thread.binary,
    tree.Logical: _Thread.logical,
    tree.Choice: _Thread.choice,
    tree.Noted: _Thread.noted,
}
