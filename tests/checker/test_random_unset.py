"""Random kernels that leave some locals unset, against a model that knows each bit."""

import random
from typing import NamedTuple

import numpy as np
import pytest

import gpu_notebook as gn

ALL = 2**32 - 1
SWITCHES = 8  # The bits of the argument `m`, which decide the conditions and the indices.
DECLARATIONS = "unsigned x, y, z = 6, v[4]; uint2 p; __shared__ unsigned s[4];"


class Bits(NamedTuple):
    value: int
    unset: int = 0


class UsedUnset(Exception):
    kind = "uninitialized"


class Memory(dict):
    def __missing__(self, place):
        return Bits(0, ALL)


def combine(operator, a, b):
    value = eval(f"{a.value} {operator} {b.value}") & ALL
    if operator in "&|":
        flip = ALL if operator == "|" else 0
        open_a, open_b = a.value ^ flip | a.unset, b.value ^ flip | b.unset
        return Bits(value, a.unset & open_b | b.unset & open_a)
    if operator == "^":
        return Bits(value, a.unset | b.unset)
    if operator == "*" and Bits(0) in (a, b):
        return Bits(0)
    return Bits(value, ALL if a.unset or b.unset else 0)


class Generator:
    """Each method gives some C++, and a function of the memory and `m` that does the same."""

    def __init__(self, seed):
        self.random = random.Random(seed)

    def place(self):
        name, shift = self.random.choice("xyzvvsp"), self.random.randrange(SWITCHES - 1)
        if name in "vs":
            return f"{name}[m >> {shift} & 3]", lambda m: f"{name}[{m >> shift & 3}]"
        name = f"p.{self.random.choice('xy')}" if name == "p" else name
        return name, lambda m: name

    def expression(self, depth=2):
        kind = self.random.choice("pcooos?" if depth else "ppc")
        if kind == "p":
            text, place = self.place()
            return text, lambda memory, m: memory[place(m)]
        if kind == "c":
            number = self.random.choice([0xFF, 0xFFFF0000, ALL, 2, 0xF0F0])
            return f"{number}u", lambda memory, m: Bits(number)
        (left, first), (right, second) = self.expression(depth - 1), self.expression(depth - 1)
        if kind == "s":
            shift = self.random.choice(["<< 16", ">> 8", ">> 24"])
            return f"({left} {shift})", lambda *state: Bits(
                *(eval(f"{part} {shift}") & ALL for part in first(*state))
            )
        if kind == "?":
            bit = 1 << self.random.randrange(SWITCHES)
            text = f"(m & {bit} ? {left} : {right})"
            return text, lambda memory, m: (first if m & bit else second)(memory, m)
        operator = self.random.choice("+*&&||^")
        text = f"({left} {operator} {right})"
        return text, lambda *state: combine(operator, first(*state), second(*state))

    def assignment(self, depth=2):
        (target, place), (text, value) = self.place(), self.expression(depth)
        if depth == 0:
            text, value = "m", lambda memory, m: Bits(m)
        return f"{target} = {text};", lambda memory, m: memory.update({place(m): value(memory, m)})

    def use(self):
        text, value = self.expression(1)
        forms = [("*out = {};", ALL), ("if ({} & 16) *out = 1;", 16), ("out[{} & 3] = 1;", 3)]
        form, needed = self.random.choice(forms)

        def run(*state):
            if value(*state).unset & needed:
                raise UsedUnset

        return form.format(text), run

    def statement(self, depth=1):
        kind = self.random.choice("aaailu" if depth else "aau")
        if kind in "au":
            return self.assignment() if kind == "a" else self.use()
        text, body = self.block([self.statement(depth - 1) for _ in range(2)])
        shift, most = self.random.randrange(SWITCHES - 1), 1 if kind == "i" else 3
        count = f"(m >> {shift} & {most})"
        header = f"if {count}" if kind == "i" else f"for (int i = 0; i < {count}; i++)"

        def run(memory, m):
            for _ in range(m >> shift & most):
                body(memory, m)

        return f"{header} {{ {text} }}", run

    def block(self, statements):
        def run(*state):
            for _, statement in statements:
                statement(*state)

        return "\n".join(text for text, _ in statements), run

    def kernel(self):
        first = [self.assignment(0) for _ in range(8)]
        return self.block([*first, *(self.statement() for _ in range(5)), self.use()])


def fault_of(function, *arguments):
    try:
        function(*arguments)
    except (UsedUnset, gn.KernelError) as error:
        return error.kind
    return None


@pytest.mark.parametrize("seeds", [range(16), pytest.param(range(16, 116), marks=pytest.mark.slow)])
def test_a_use_is_reported_exactly_when_the_model_has_one(seeds):
    kernels = {seed: Generator(seed).kernel() for seed in seeds}
    source = "".join(
        f"__global__ void k{seed}(unsigned* out, unsigned m) {{ {DECLARATIONS}\n{text}\n}}\n"
        for seed, (text, _) in kernels.items()
    )
    module, verdicts = gn.compile(source, check=True, options=["-w"]), []
    for seed, (text, model) in kernels.items():
        for m in random.Random(seed).sample(range(1 << SWITCHES), 24):
            verdicts.append(fault_of(model, Memory(z=Bits(6)), m))
            launch, out = module[f"k{seed}"][1, 1], np.zeros(4, np.uint32)
            assert fault_of(launch, out, m) == verdicts[-1], f"m = {m}\n{text}"
    assert 0.2 < verdicts.count(None) / len(verdicts) < 0.8
