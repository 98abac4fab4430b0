"""Random kernels whose lanes come to barriers and spin loops apart, against Python's generators."""

import itertools
from random import Random

import numpy as np
import pytest

import gpu_notebook as gn

THREADS = 45
# Each is C++ and Python alike. `t` is the thread, `v` its state, and `i` the innermost counter.
CONDITIONS = "t % 3 == 0", "t < 20", "v % 2 == 0", "i == 1", "(t + i) % 4 != 0", "t > 99", "t < 99"
BOUNDS = "2", "3", "t % 3", "v % 3"


def statements(random, depth, counter):
    """Pairs of lines, in C++ and in Python."""
    for _ in range(random.randint(1, 3)):
        condition = random.choice(CONDITIONS).replace("i", counter)
        kind = random.choice(["add", "barrier", "leave", *["if", "for", "spin"] * (depth < 3)])
        if kind == "add":
            yield (f"v = (v * 3 + t + {counter}) % 1009;",) * 2
        elif kind == "barrier":
            yield f"v += __syncthreads_count({condition});", f"v += yield {condition}"
        elif kind == "leave":
            word = "return" if counter == "0" else random.choice(["break", "continue", "return"])
            saved = f"out[t] = v; {word}"
            yield f"if (v % 5 == 0) {{ {saved}; }}", f"if v % 5 == 0: {saved}"
        elif kind == "if":
            yield from nested(f"if ({condition})", f"if {condition}", random, depth, counter)
            yield from nested("else", "else", random, depth, counter)
        else:
            k, bound = f"k{depth}", random.choice(BOUNDS)
            polls = "&& !atomicOr(zero, 0)" if kind == "spin" else ""
            loop = f"for (int {k} = 0, n = {bound}; {k} < n {polls}; {k}++)"
            yield from nested(loop, f"for {k} in range({bound})", random, depth, k)


def nested(cpp, python, random, depth, counter):
    yield f"{cpp} {{", f"{python}:"
    for inner_cpp, inner_python in statements(random, depth + 1, counter):
        yield f"  {inner_cpp}", f"  {inner_python}"
    yield "}", ""


def modelled(lines):
    out, scope = np.zeros(THREADS, np.int32), {}
    exec("\n  ".join(["def thread(t, out):", "v = t", *lines, "out[t] = v", "yield 0"]), scope)
    threads, count = [scope["thread"](t, out) for t in range(THREADS)], None
    while threads:
        votes = [vote(thread, count) for thread in threads]
        threads = list(itertools.compress(threads, (each is not None for each in votes)))
        count = sum(filter(None, votes))
    return out


def vote(thread, count):
    try:
        return thread.send(count)
    except StopIteration:
        return None


@pytest.mark.parametrize("tier", ["first", "tuned"])
def test_kernels_agree_with_the_model(cpu, request, seeds, tier):
    if tier == "tuned":
        request.getfixturevalue("tuned")
    for seed in seeds(range(4)):
        random = Random(seed)
        cpp, python = zip(*statements(random, 0, "0"), *statements(random, 0, "0"), strict=True)
        start = "__global__ void k(int* out, int* zero) { int t = threadIdx.x, v = t;"
        source = "\n".join([start, "out += blockIdx.x * blockDim.x;", *cpp, "out[t] = v; }"])
        kernel, out = gn.compile(source, check=False)["k"], np.zeros((5, THREADS), np.int32)
        kernel[5, THREADS](out, np.zeros(1, np.int32))
        np.testing.assert_array_equal(out, [modelled(python)] * 5, source)
        assert kernel._function.builds.usual.obstacle is None, source
