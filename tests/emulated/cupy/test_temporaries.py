"""An operator writes over a large temporary, and over nothing else."""

import functools
import random

import cupy as cp
import numpy as np
import pytest

SIZE = 1 << 17
HOST = np.random.default_rng(0).random((2, SIZE)) + 1


def arrays(xp):
    a, b = xp.array(HOST)
    return {"a": a, "b": b, "f": a.astype("f"), "i": (a * 9).astype(int), "m": xp.array(HOST)}


def expression(rng, depth, names):
    if not depth:
        return rng.choice("abfim")
    left, right = (expression(rng, rng.randrange(depth), names) for _ in range(2))
    names.append(name := f"kept{len(names)}")
    forms = [f"({left} {symbol} {right})" for symbol in "+-*+-*"]
    forms += [f"(-{left})", f"({left} ** 2)", f"(2 - {left})", f"({left} / 2)", f"{left}[...]"]
    forms += [f"({name} := {left} + 1)", f"keep({left} * 2)", f"({left} if keep else {right})"]
    return rng.choice(forms)


def test_random_expressions_agree_with_numpy():
    rng, ours, theirs = random.Random(0), arrays(cp), arrays(np)
    for _ in range(120):
        text, results = expression(rng, 5, []), []
        for given in ours, theirs:
            kept = []
            names = {**given, "keep": lambda x, kept=kept: kept.append(x) or x}
            kept.append(eval(text, names))
            results.append(kept + [names[name] for name in names if name.startswith("kept")])
        for found, right in zip(*results, strict=True):
            assert found.dtype == right.dtype, text
            assert np.array_equal(found.get(), right), text
    assert all(np.array_equal(ours[name].get(), theirs[name]) for name in ours)


def test_arrays_that_native_code_holds_are_left_alone():
    a = cp.ones(SIZE)
    objects = np.empty(2, object)
    objects[0], objects[1] = a * 1, a * 2
    double = functools.cache(lambda: a * 2)
    for _ in range(2):
        assert [float(x[0]) for x in objects[:] + 1] == [2, 3]
        assert [float(x[0]) for x in (objects * 2 + np.ones((2, 1), int)).flat] == [3, 5, 3, 5]
        assert (double() + 1)[0] == 3


@pytest.mark.emulation_only
def test_a_chain_of_operators_allocates_once():
    a, pool = cp.ones(SIZE), cp.get_default_memory_pool()
    for _ in range(2):  # The first call of each ufunc chooses its loop.
        pool.free_all_blocks()
        before = pool.total_bytes()
        result = 2 * -((a * a + a[::-1] - 5) ** 2)
        assert result.sum().get() == -18 * SIZE
        growth = pool.total_bytes() - before
        del result
    assert growth < 1.1 * a.nbytes


@pytest.mark.parametrize("axes", [(2, 1, 0), (0, 2, 1), (1, 2, 0), (2, 0, 1)])
def test_large_transposed_operands_give_results_in_c_order(axes):
    host = np.random.default_rng(0).integers(1, 99, (3, 300, 515)).astype("f4").transpose(axes)
    a = cp.asarray(host.transpose(np.argsort(axes))).transpose(axes)
    works = [
        lambda xp, x: x * 2,
        lambda xp, x: x[::-1] > x[0, 0],
        lambda xp, x: x.copy("C") - x[:1],
        lambda xp, x: xp.maximum(x, x[:, :1].astype("f8")),
        lambda xp, x: xp.negative(x),
    ]
    for work in works * 2:  # The first call of each ufunc chooses its loop.
        found = work(cp, a)
        np.testing.assert_array_equal(found.get(), work(np, host), strict=True)
        assert found.flags.c_contiguous
