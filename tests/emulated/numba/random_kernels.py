"""Random Numba kernels on integers. The oracle runs the same text in Python, with NumPy's int64.

python -m gpu_notebook emulate python -m tests.emulated.numba.random_kernels FIRST_SEED COUNT
"""

import itertools
import linecache
import random
import sys
import warnings
from types import SimpleNamespace

import numpy as np
from numba import NumbaPerformanceWarning, cuda, int64

LENGTH, ROWS, OWN = 70, 5, 6  # Of `a` and of the rows of `m`; the rows of `m`; the local array.
VARIABLES = ("p", "q", "r")
CONSTANTS = (-7, -4, -1, 0, 1, 2, 3, 8, 16, 32, 33, 1000, 2**31 - 1, 2**31, -(2**40))
START = f"""
def helper(row, k, fallback):
    if k < -len(row) or k >= len(row):
        return fallback
    return row[k]

def kernel(a, m, n, out):
    t, i = cuda.threadIdx.x + cuda.blockDim.x * cuda.threadIdx.y, cuda.grid(2)[0]
    own, tile = cuda.local.array({OWN}, int64), cuda.shared.array(128, int64)
    for k in range({OWN}):
        own[k] = k + t
    p, q, r = i, a[i % {LENGTH}], n
"""


class Writer:
    def __init__(self, seed):
        self.rng, self.rows, self.counters = random.Random(seed), [], []

    def kernel(self):
        for _ in range(2):
            self.block(1, 4)
            self.add(1, f"tile[t] = {self.number()}", "cuda.syncthreads()")
            self.add(1, f"q = tile[({self.number()}) % (cuda.blockDim.x * cuda.blockDim.y)]")
            self.add(1, "cuda.syncthreads()")
        self.add(1, "row = out[cuda.blockIdx.x, t]", "row[0], row[-2], row[-1] = p, q, r")
        self.add(1, "row[1] = own[0] ^ own[-1] ^ own[2]")
        return START + "\n".join(self.rows) + "\n"

    def add(self, depth, *rows):
        self.rows += ["    " * depth + row for row in rows]

    def atom(self):
        if self.rng.random() < 0.3:
            return f"int64({self.rng.choice(CONSTANTS)})"
        return self.rng.choice([*VARIABLES, "i", "t", "n", *self.counters])

    def number(self, depth=2):
        pick = self.rng.random()
        if depth == 0 or pick < 0.15:
            return self.atom()
        left, right = self.number(depth - 1), self.number(depth - 1)
        if pick < 0.25:
            return f"{self.rng.choice(['min', 'max'])}({left}, {right})"
        if pick < 0.32:
            return f"helper(m[{left} % {ROWS} - 2], {self.linear()}, {right})"
        if pick < 0.38:
            return f"own[{left} % {2 * OWN} - {OWN}]"
        return (
            f"({left} {self.rng.choice(['+', '-', '*', '//', '//', '%', '%', '&', '^'])} {right})"
        )

    def linear(self):
        """An index that steps evenly from lane to lane, and may change its sign among them."""
        step = self.rng.choice(["i", "i", "-i", "2 * i", "t", "-3 * t"])
        return f"{step} + {self.rng.choice(['n', *self.counters, *map(str, range(-75, 99, 9))])}"

    def test(self):
        one = f"{self.number(1)} {self.rng.choice(['<', '>=', '==', '!='])} {self.number(1)}"
        return one if self.rng.random() < 0.7 else f"{one} {self.rng.choice(['and', 'or'])} t & 2"

    def block(self, depth, count):
        for _ in range(count):
            pick, target = self.rng.random() if depth < 4 else 0, self.rng.choice(VARIABLES)
            if pick < 0.3:
                self.add(depth, f"{target} = {self.number()}")
            elif pick < 0.48:
                index = self.linear()
                element = self.rng.choice(
                    ["a[{}]", "m[-1, {}]", f"m[t % {ROWS}, {{}}]", "a[::-1][{}]"]
                )
                self.add(depth, f"if -{LENGTH} <= {index} < {LENGTH}:")
                self.add(depth + 1, f"{target} += {element.format(index)}")
            elif pick < 0.6:
                index, divisor = self.linear(), self.rng.choice(["len(a)", LENGTH, "(17 * n)", "n"])
                element = f"m[({index}) // {divisor} % {ROWS}, ({index}) % {divisor}]"
                self.add(depth, f"{target} ^= {element} + ({index}) // {divisor}")
            elif pick < 0.65:
                self.add(depth, f"own[{self.number(1)} % {OWN} - 3] = {self.number(1)}")
            elif pick < 0.78:
                self.add(depth, f"if {self.test()}:")
                self.block(depth + 1, 2)
                self.add(depth, "else:")
                self.block(depth + 1, 1)
            else:
                self.loop(depth)

    def loop(self, depth):
        counter = f"k{depth}"
        start, stop = (f"{self.number(1)} % 9 - 4" for _ in range(2))
        step = self.rng.choice(["1", "2", "-1", "-3", "n", "-n", "(t & 2) - 1"])
        self.add(depth, f"for {counter} in range({start}, {stop}, {step}):")
        self.add(depth + 1, f"{counter} = int64({counter})")
        self.counters.append(counter)
        self.block(depth + 1, 2)
        if self.rng.random() < 0.4:
            self.add(depth + 1, f"if {self.test()}:")
            self.add(depth + 2, self.rng.choice(["break", "continue"]))
            self.block(depth + 1, 1)
        self.counters.pop()


def on_device(text, grid, block, arguments):
    filename, names = f"<kernel {hash(text)}>", {"cuda": cuda, "int64": int64}
    linecache.cache[filename] = len(text), None, text.splitlines(keepends=True), filename
    exec(compile(text, filename, "exec"), names)
    names["helper"] = cuda.jit(device=True)(names["helper"])
    cuda.jit(names["kernel"])[grid, block](*arguments)


def in_python(text, grid, block, arguments):
    """Each thread is a generator, which yields at a barrier."""
    code = compile(text.replace("cuda.syncthreads()", "yield"), "<oracle>", "exec")

    def thread(number, x, y, tile):
        def sizes(x, y):
            return SimpleNamespace(x=np.int64(x), y=np.int64(y))

        own = SimpleNamespace(
            threadIdx=sizes(x, y),
            blockIdx=sizes(number, 0),
            blockDim=sizes(*block),
            grid=lambda _: (np.int64(number * block[0] + x), np.int64(y)),
            local=SimpleNamespace(array=np.zeros),
            shared=SimpleNamespace(array=lambda *_: tile),
        )
        exec(code, names := {"cuda": own, "int64": np.int64})
        return names["kernel"](*arguments)

    for number in range(grid):
        tile, places = np.zeros(128, np.int64), itertools.product(*map(range, block))
        threads = [thread(number, x, y, tile) for x, y in places]
        with np.errstate(all="ignore"):
            list(itertools.zip_longest(*threads))


def check(seed):
    text, rng = Writer(seed).kernel(), np.random.default_rng(seed)
    grid, block = 2, [(48, 1), (20, 3), (64, 2)][seed % 3]
    a, whole = rng.integers(-50, 50, LENGTH), rng.integers(-9, 9, (ROWS, 2 * LENGTH))
    whole = np.asarray(whole, order="CF"[seed % 2])
    part = [np.s_[:, :LENGTH], np.s_[:, ::2], np.s_[::-1, LENGTH:], np.s_[:, :LENGTH]][seed % 4]
    n, expected = np.int64(rng.integers(1, 5)), np.zeros((grid, np.prod(block), 4), np.int64)
    out = cuda.to_device(expected)
    in_python(text, grid, block, (a, whole[part], n, expected))
    on_device(text, grid, block, (cuda.to_device(a), cuda.to_device(whole)[part], n, out))
    np.testing.assert_array_equal(out.copy_to_host(), expected, f"seed {seed}:\n{text}")


if __name__ == "__main__":
    warnings.simplefilter("error")
    warnings.simplefilter("ignore", NumbaPerformanceWarning)
    first, count = map(int, sys.argv[1:])
    for each in range(first, first + count):
        check(each)
    print(f"{count} kernels agree.")
