"""Seeded random programs on tensors. `python -m tests.tape.random_graphs FIRST COUNT [DEVICE]`."""

import math
import random
import sys

import numpy as np

import gpu_notebook as gn
from tests.conftest import widest_float

LENGTHS = [1, 2, 3, 4, 5, 6, 8, 12, 17, 33, 64]
LONG = [130, 300, 1100, 2500, 4100, 40_000]
MAX_ELEMENTS = 300_000
DTYPES = ["bool", "uint8", "int8", "int32", "int64", "float32"]


class Program:
    """The same seed makes the same calls, whether they run or are recorded."""

    def __init__(self, seed, widest):
        self.dtypes = [*DTYPES, widest]
        self.seed, choices = seed, random.Random(seed)
        shape = [choices.choice(LENGTHS) for _ in range(choices.randint(1, 3))]
        if choices.random() < 0.4:
            shape = choices.sample([choices.choice(LONG), choices.choice(LENGTHS[:6])], 2)
        shapes = [shape, shape, shape[-1:], [*shape[:-1], 1], []]
        rng = np.random.default_rng(seed)
        self.leaves = [gn.tensor(rng.uniform(-1, 1, s), widest, requires_grad=True) for s in shapes]

    def step(self):
        self.choices, self.pool = random.Random(self.seed), list(self.leaves)
        makers = [getattr(self, name) for name in dir(self) if name.startswith("make_")]
        for _ in range(self.choices.randint(4, 30)):
            made = self.choices.choice(makers)(self.pick())
            if made is not None and 0 < made.size <= MAX_ELEMENTS:
                self.pool.append(made)
        kept = [self.pick() for _ in range(3)]
        if self.choices.random() < 0.7:
            sum(x.sin().mean() for x in kept).backward()
        for leaf in self.choices.sample(self.leaves, 3) * 2:
            self.overwrite(leaf)
        self.pool = None
        return [x.detach() for x in kept]

    def pick(self, fits=lambda x: True):
        found = [x for x in self.pool if fits(x)]
        return found[-1 - min(int(self.choices.expovariate(0.4)), len(found) - 1)]

    def partner(self, x):
        def fits(y):
            pairs = zip(x.shape[::-1], y.shape[::-1], strict=False)
            return all(a == b or b == 1 for a, b in pairs) and y.ndim <= x.ndim

        return self.pick(fits)

    def axis(self, x):
        return self.choices.randrange(x.ndim)

    def overwrite(self, leaf):
        other = self.pick(lambda x: x.size == leaf.size).reshape(leaf.shape)
        options = [
            other,
            other.tanh(),
            leaf * 0.5 + other.sin(),
            leaf[::-1] if leaf.ndim else other,
        ]
        if leaf.grad is not None:
            options.append(leaf - 0.1 * leaf.grad.tanh())
        leaf.assign(self.choices.choice(options))

    def make_write(self, x):
        """Through a view that may be reversed, which PyTorch lacks."""
        target = self.make_slice(self.make_transpose(written := x.copy()))
        if self.choices.random() < 0.5:
            target[...] = self.make_unary(target.copy()).astype(x.dtype)
        else:
            target *= target
        return written

    def make_unary(self, x):
        return self.choices.choice([gn.tanh, gn.sin, gn.negative, gn.nn.sigmoid, gn.nn.gelu])(x)

    def make_binary(self, x):
        return self.choices.choice([gn.add, gn.subtract, gn.multiply])(x, self.partner(x))

    make_another_binary = make_binary

    def make_choice(self, x):
        is_even = (gn.arange(x.size) & 1).reshape(x.shape) == 0
        return gn.where(is_even, x, self.partner(x)) + gn.uniform(x.shape[-1:], dtype=x.dtype)

    def make_reduction(self, x):
        axes = tuple(a for a in range(x.ndim) if self.choices.random() < 0.5)
        function = self.choices.choice(
            [gn.mean, gn.mean, gn.var, lambda x, *a: gn.max(x.detach(), *a) + gn.mean(x, *a)]
        )
        return function(x, axes, self.choices.random() < 0.6)

    def make_row(self, x):
        if x.ndim:
            return self.choices.choice(
                [gn.nn.softmax(x, self.axis(x)), gn.nn.layer_norm(x, x.shape[-1], eps=0.1)]
            )

    def make_transpose(self, x):
        return x.transpose(self.choices.sample(range(x.ndim), x.ndim))

    def make_reshape(self, x):
        first = self.choices.choice([n for n in range(1, 70) if x.size % n == 0])
        return x.reshape(self.choices.choice([(first, -1), (-1, first), (-1,), (first, 1, -1)]))

    def make_slice(self, x):
        options = [slice(None), slice(1, None), slice(None, None, 2), slice(None, None, -1), -1]
        return x[tuple(self.choices.choice(options) for _ in x.shape)]

    def make_gather(self, x):
        if x.ndim:
            axis = self.axis(x)
            index = [
                self.choices.randrange(x.shape[axis])
                for _ in range(self.choices.choice(LENGTHS[:8]))
            ]
            return x[(*[slice(None)] * axis, gn.tensor(index))]

    def make_join(self, x):
        if x.ndim:
            return self.choices.choice([gn.concatenate([x, x.cos()], self.axis(x)), x.pad((1, 2))])

    def make_product(self, x):
        if x.ndim >= 2 and x.size // x.shape[-1] * x.shape[-2] <= MAX_ELEMENTS:
            other = self.pick(lambda y: y.shape == x.shape)
            return (x @ other.swapaxes(-1, -2) / math.sqrt(x.shape[-1])).tanh()


class ExactProgram(Program):
    """All dtypes, and empty tensors too. Values stay small whole numbers, so nothing rounds."""

    make_row = None

    def __init__(self, seed, widest):
        super().__init__(seed, widest)
        choices = random.Random(seed)
        self.leaves = [(x.detach() * 4).astype(np.int32) for x in self.leaves]
        self.leaves = [x.astype(choices.choice(self.dtypes)) for x in self.leaves]

    def step(self):
        self.choices, self.pool = random.Random(self.seed), list(self.leaves)
        makers = [getattr(self, name) for name in dir(self) if name.startswith("make_")]
        for _ in range(self.choices.randint(4, 40)):
            made = self.choices.choice([*filter(None, makers)])(self.pick())
            if made is not None and made.size <= MAX_ELEMENTS:
                self.pool.append(self.small(made))
        kept = [self.pick(), *self.choices.sample(self.pool, 3)]
        for leaf in self.choices.sample(self.leaves, 3):
            other = self.pick(lambda x, leaf=leaf: x.size == leaf.size)
            leaf.assign(other.reshape(leaf.shape).astype(leaf.dtype))
        self.pool = None
        return kept

    def small(self, x):
        return x.clip(-9, 9) if x.dtype.kind == "f" or x.dtype.itemsize > 1 else x

    def number(self, x):
        return x.astype(np.int32) if x.dtype == bool else x

    def make_unary(self, x):
        return self.choices.choice([gn.negative, gn.abs, gn.nn.relu])(self.number(x))

    def make_cast(self, x):
        return x.astype(self.choices.choice(self.dtypes))

    def make_binary(self, x):
        options = [gn.add, gn.multiply, gn.maximum, gn.minimum, gn.less, gn.equal, gn.not_equal]
        y = self.partner(x)
        if "f" not in (x.dtype.kind, y.dtype.kind):
            options += [gn.bitwise_and, gn.bitwise_or, gn.bitwise_xor]
        return self.choices.choice(options)(x, y)

    make_another_binary = make_binary

    def make_choice(self, x):
        return gn.where(self.partner(x), x, self.partner(x))

    def make_reduction(self, x):
        axes = tuple(a for a in range(x.ndim) if self.choices.random() < 0.5)
        options = [gn.sum, gn.any] + [gn.max, gn.min, gn.argmax] * bool(x.size)
        out = self.choices.choice(options)(x, axes, keepdims := self.choices.random() < 0.6)
        return x + self.small(out) if keepdims and self.choices.random() < 0.6 else out

    def make_slice(self, x):
        options = [slice(None), slice(1, None), slice(None, None, -3), slice(-2, None, -1)]
        return x[tuple(self.choices.choice(options) for _ in x.shape)]

    def make_spread(self, x):
        axis = self.choices.randint(0, x.ndim)
        shape = (*x.shape[:axis], self.choices.choice(LENGTHS[:6]), *x.shape[axis:])
        return gn.broadcast_to(gn.expand_dims(x, axis), shape) if x.ndim < 4 else None

    def make_reshape(self, x):
        return super().make_reshape(x) if x.size else None

    def make_gather(self, x):
        return super().make_gather(x) if x.size else None

    def make_join(self, x):
        if x.ndim:
            return self.choices.choice([gn.concatenate([x, x > 0], self.axis(x)), x.pad((1, 0))])

    def make_product(self, x):
        if x.ndim >= 2 and 0 < x.size * x.shape[-2] <= MAX_ELEMENTS * x.shape[-1]:
            other = self.pick(lambda y: y.shape == x.shape).swapaxes(-1, -2)
            return x.astype(self.choices.choice(self.dtypes[-3:])).clip(-3, 3) @ other.astype(bool)


def check(seed, reference="cpu", kind=Program):
    """Two steps of a tape on the current device equal two eager steps on `reference`."""
    widest = widest_float()
    rtol, atol = (1e-7, 1e-9) if widest is np.float64 else (1e-3, 1e-4)
    with gn.use(reference):
        gn.manual_seed(seed)
        eager = kind(seed, widest)
        expected = [eager.step() for _ in range(2)][-1]
    recorded = kind(seed, widest)
    with gn.Tape() as tape:
        results = recorded.step()
    gn.manual_seed(seed)
    tape.run(2)
    for program, found in (recorded, results), (eager, expected):
        found += [*program.leaves, *(x.grad for x in program.leaves if x.grad is not None)]
    for ours, theirs in zip(results, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol, atol, err_msg=f"seed {seed}")


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:3])
    gn.use(sys.argv[3] if sys.argv[3:] else None)
    for seed in range(first, first + count):
        check(seed)
        check(seed, kind=ExactProgram)
    print(f"{2 * count} graphs agree")
