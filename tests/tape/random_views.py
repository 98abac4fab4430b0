"""Seeded random programs of views and writes, against PyTorch.

`python -m tests.tape.random_views FIRST COUNT [DEVICE]`.
"""

import contextlib
import math
import pickle
import random
import sys

import numpy as np

import gpu_notebook as gn
from tests.tape.oracle import torch

MAX_PRODUCT = 1 << 20  # In elements. A product of products could fill the memory.
LENGTHS = [1, 2, 3, 4, 6, 17]
TOLERANCE = 2e-3


class Ours:
    tensor = staticmethod(gn.tensor)
    no_grad = staticmethod(gn.no_grad)
    broadcast = staticmethod(gn.broadcast_to)
    transpose = staticmethod(gn.transpose)

    def result(self, x):
        return x

    def operand(self, x, target):
        return x

    def fill(self, x, number):
        x.fill(number)


class Theirs:
    tensor = staticmethod(torch.tensor)
    no_grad = staticmethod(torch.no_grad)
    broadcast = staticmethod(torch.broadcast_to)
    transpose = staticmethod(torch.permute)

    def result(self, x):
        """Its results keep their operands' order of axes, which would change what is a view."""
        return x.contiguous()

    def operand(self, x, target):
        """It refuses operands that overlap the target."""
        is_shared = x.untyped_storage().data_ptr() == target.untyped_storage().data_ptr()
        return x.clone() if is_shared else x

    def fill(self, x, number):
        x.fill_(number)


class Program:
    """The same seed makes the same calls in either library."""

    def __init__(self, seed, library, dtype=np.float32):
        self.seed, self.library, choices = seed, library, random.Random(seed)
        shape = [choices.choice(LENGTHS) for _ in range(choices.randint(1, 3))]
        data = np.random.default_rng(seed).uniform(-1, 1, (4, *shape)).astype(np.float32)
        data = data.astype(dtype)
        self.leaves = [library.tensor(x, requires_grad=True) for x in data[:2]]
        self.plain = [library.tensor(x) for x in data[2:]]

    def step(self, differentiates):
        """Gives all that it made. Each entry of the pool says whether it may be written."""
        self.choices = random.Random(self.seed)
        self.pool = [(x, False) for x in self.leaves]
        self.pool += [(x * 1 if differentiates else x, True) for x in self.plain]
        makers = [getattr(self, name) for name in dir(self) if name.startswith("make_")]
        with contextlib.nullcontext() if differentiates else self.library.no_grad():
            for _ in range(self.choices.randint(5, 25)):
                if made := self.choices.choice(makers)(*self.pick()):
                    self.pool.append(made)
        made = [x for x, _ in self.pool]
        if differentiates:
            sum((x * (1 + n / 8)).sin().sum() for n, x in enumerate(made)).backward()
        return made + [x.grad for x in self.leaves if differentiates]

    def pick(self, fits=lambda x: True):
        found = [entry for entry in self.pool if fits(entry[0])]
        return found[-1 - min(int(self.choices.expovariate(0.3)), len(found) - 1)]

    def partner(self, x):
        def fits(y):
            pairs = zip(x.shape[::-1], y.shape[::-1], strict=False)
            return all(a == b or b == 1 for a, b in pairs) and y.ndim <= x.ndim

        return self.pick(fits)[0]

    def key(self, x):
        def part(length):
            start = self.choices.randrange(max(length, 1))
            options = [slice(None), slice(start, None), slice(None, start), slice(None, None, 2)]
            return self.choices.choice(options + [start, start - length] * bool(length))

        parts = [part(length) for length in x.shape[: self.choices.randint(0, x.ndim)]]
        # Without its `...`, one element would keep its old value when it is assigned to.
        return (*parts, ..., *self.choices.choice([(), (), (None,) * (x.ndim < 4)]))

    def make_result(self, x, _):
        y = self.partner(x)
        tanh = self.library.result(x).tanh  # Its gradient needs its result, which must be no copy.
        options = [tanh, x.sin, lambda: x * y, lambda: x + y, lambda: -x, lambda: x.sum() / 8]
        return self.library.result(self.choices.choice(options)()), True

    def make_product(self, x, _):
        if x.ndim >= 2 and math.prod(x.shape[:-1]) * x.shape[-2] <= MAX_PRODUCT:
            return self.library.result(x @ x.swapaxes(-1, -2) / 8), True

    def make_slice(self, x, writable):
        return x[self.key(x)], writable

    make_another_slice = make_slice

    def make_transpose(self, x, writable):
        return self.library.transpose(x, self.choices.sample(range(x.ndim), x.ndim)), writable

    def make_reshape(self, x, writable):
        if size := math.prod(x.shape):
            first = self.choices.choice([n for n in range(1, 20) if size % n == 0])
            return x.reshape(self.choices.choice([(first, -1), (-1, first), (-1,)])), writable

    def make_broadcast(self, x, _):
        if x.ndim < 3:
            return self.library.broadcast(x, (2, *x.shape)), False

    def make_assignment(self, x, writable):
        if writable:
            key = self.key(x)
            x[key] = self.value_for(x[key])

    def make_update(self, x, writable):
        if writable:
            key = self.key(x)
            if self.choices.random() < 0.5:
                x[key] += self.value_for(x[key])
            else:
                x *= self.value_for(x)

    def make_fill(self, x, writable):
        if writable and self.choices.random() < 0.4:
            self.library.fill(x, 0.25)

    def value_for(self, x):
        self.pool.append((x, False))
        y = self.partner(x)
        self.pool.pop()
        return self.choices.choice([0.5, self.library.operand(y, x), y.cos()])


def expected(seed, differentiates, steps, dtype=np.float32):
    """PyTorch's values, right whatever is overwritten, and whether it would have refused."""
    try:
        Program(seed, Theirs()).step(differentiates)
        refuses = False
    except RuntimeError as error:
        if "modified by an inplace operation" not in str(error):
            raise
        refuses = True
    program = Program(seed, Theirs(), dtype)
    with torch.autograd.graph.saved_tensors_hooks(torch.clone, lambda x: x):
        found = [program.step(differentiates) for _ in range(steps)][-1]
    return [x.detach().numpy() for x in found], refuses


def is_comparable(seed):
    """Whether PyTorch can judge a program. After sines of huge numbers its float32 is far off."""
    for differentiates in False, True:
        try:
            single, _ = expected(seed, differentiates, 2)
            double, _ = expected(seed, differentiates, 2, np.float64)
        except RuntimeError as error:  # It refuses a few writes, although none is to a leaf.
            if "a leaf Variable" not in str(error):
                raise
            return False
        for pair in zip(single, double, strict=True):
            if not np.allclose(*pair, TOLERANCE / 20, TOLERANCE / 20):
                return False
    return True


def eagerly(program, differentiates):
    return [program.step(differentiates) for _ in range(2)][-1]


def in_a_tape(program, differentiates):
    with gn.Tape() as tape:
        found = program.step(differentiates)
    tape.run(2)
    return found


def through_a_file(program, differentiates):
    with gn.Tape() as tape:
        for number, x in enumerate(found := program.step(differentiates)):
            x.name = f"x{number}"
    loaded = pickle.loads(pickle.dumps(tape))
    loaded.run(2)
    return [loaded[x.name] for x in found]


def check(seed, modes=(eagerly, in_a_tape)):
    """Gives whether the gradients were compared, rather than refused."""
    for differentiates in False, True:
        theirs, may_refuse = expected(seed, differentiates, 2)
        for mode in modes:
            try:
                ours = mode(Program(seed, Ours()), differentiates)
            except gn.TapeError as error:
                if not (may_refuse and "overwritten" in str(error)):
                    raise
                return False
            for number, pair in enumerate(zip(ours, theirs, strict=True)):
                label = f"seed {seed}, {mode.__name__}, {differentiates=}, tensor {number}"
                np.testing.assert_allclose(*pair, TOLERANCE, TOLERANCE, err_msg=label, strict=True)
    return True


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:3])
    gn.use(sys.argv[3] if sys.argv[3:] else None)
    modes = eagerly, in_a_tape, through_a_file
    seeds = list(filter(is_comparable, range(first, first + count)))
    count, compared = len(seeds), sum(check(seed, modes) for seed in seeds)
    print(f"{count} programs agree; in {count - compared} both libraries refuse the backward pass")
