"""Every operation of OpenCL C and WGSL against NumPy, with one kernel for each dtype."""

import itertools
import math

import numpy as np
import pytest

from gpu_notebook.codegen import ir
from gpu_notebook.codegen.dialects import OPENCL, WGSL
from gpu_notebook.graph import evaluation
from gpu_notebook.graph.elementwise import TABLE
from gpu_notebook.graph.primitives import DTYPES
from tests.codegen.scalars import run

pytestmark = pytest.mark.parametrize("name", ["opencl", "webgpu"])
LANGUAGES = {"opencl": OPENCL, "webgpu": WGSL}
COUNT = 40_000
TESTS = ("less", "less_equal", "equal", "not_equal", "truth")
SMOOTH = {
    **{op: getattr(np, op) for op in ("exp", "expm1", "log", "log1p", "log2", "log10", "cbrt")},
    **{op: getattr(np, op) for op in ("sin", "cos", "tan", "sinh", "cosh", "tanh", "hypot")},
    **{f"a{op}": getattr(np, f"arc{op}") for op in ("sin", "cos", "tan", "tan2")},
    **{f"a{op}": getattr(np, f"arc{op}") for op in ("sinh", "cosh", "tanh")},
    "erf": np.vectorize(math.erf),
    "pow": np.power,
    "power": lambda x, y: np.where((abs(x) == 1) & ~np.isfinite(y), np.nan, np.power(x, y)),
}
EXACT = {
    **{op: getattr(np, op) for op in ("add", "subtract", "multiply", "divide", "negative", "abs")},
    **{op: getattr(np, op) for op in ("sqrt", "floor", "ceil", "trunc", *TESTS[:4])},
    **{"and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor, "remainder": np.fmod},
    "maximum": lambda a, b: np.where((a > b) | (a != a), a, b),
    "minimum": lambda a, b: np.where((a < b) | (a != a), a, b),
    "sign": lambda x: np.where(x == 0, x, np.sign(x)),
    "round": lambda x: np.where(np.ceil(x) - 0.5 > x, np.floor(x), np.ceil(x)),
    "truth": lambda x: (x != 0) & (x == x),
    "wrap": lambda x: np.array([int(n) % 2**32 if math.isfinite(n) else 0 for n in x.tolist()]),
    "index": lambda x: np.where(x == x, np.clip(np.float64(x), 1 - 2**31, 2**31 - 1), -(2**31)),
}
BINARY = {op for op, row in TABLE.items() if row.operands == 2}
BINARY |= {"remainder", "hypot", "atan2", "power"}


def edges(dtype):
    if dtype.kind != "f":
        numbers = [0, 1, 2, 3, 7, 127, 128, 2**24 + 1, 2**31, 2**32, 2**53 + 1, 2**63]
        wide = [sign * n + step for n in numbers for sign in (1, -1) for step in (0, -1)]
        return np.array([n % 2**64 for n in wide], np.uint64).astype(dtype)
    info = np.finfo(dtype)
    numbers = [0, 0.5 - info.epsneg / 2, 0.5, 1 - info.epsneg, 1, 1 + info.eps, 1.5, 2, 2.5, 3, 7]
    numbers += [math.pi / 2, math.pi, 88.7, 89.4, 91, 2**23 - 0.5, 2**24, 2**31, 2**52 - 0.5, 2**63]
    numbers += [info.smallest_subnormal, info.tiny / 3, info.tiny, info.max, np.inf, np.nan]
    return np.array([*numbers, *(-n for n in np.array(numbers, dtype))], dtype)


def samples(dtype, seed=0):
    """All pairs of edges, then any bits, moderate numbers and whole ones."""
    rng = np.random.default_rng(seed)
    size = (2, COUNT // 4)
    bits = rng.integers(0, 256, (2, size[1] * dtype.itemsize), np.uint8)
    parts = [
        np.array(list(itertools.product(edges(dtype), repeat=2))).T,
        bits & 1 if dtype.kind == "b" else bits.view(dtype),
        rng.normal(size=size) * 2.0 ** rng.integers(-30, 55, size),
        rng.normal(size=size) * 2.0 ** rng.integers(-3, 7, size),
        rng.integers(-40, 40, size),
    ]
    with np.errstate(all="ignore"):
        return np.concatenate([part.astype(dtype) for part in parts], axis=1)


def computed(name, cases, a, b):
    """`cases` are pairs of an op and its result's dtype."""
    dtypes = [a.dtype.name] * 2
    made = []
    for op, dtype in cases:
        count = 1 + (op in BINARY or op == "random")
        made.append((dtype, LANGUAGES[name].compute(op, dtype, "ab"[:count], dtypes[:count])))
    return dict(zip(cases, run(name, made, a, b), strict=True))


def result_dtype(op, dtype):
    return "bool" if op in TESTS else "int32" if op in ("wrap", "index") else dtype.name


def is_subnormal(*arrays):
    floats = [x for x in arrays if x.dtype == np.float32]
    return np.any([(x != 0) & (abs(x) < np.finfo(x.dtype).tiny) for x in floats], axis=0)


def compare(op, found, wanted, inputs, ulps=0):
    """A device may flush subnormal float32 to zero."""
    with np.errstate(all="ignore"):
        rounded = wanted.astype(found.dtype)
        is_right = (found == rounded) | ((found != found) & (rounded != rounded))
        if found.dtype.kind == "f":
            is_right &= (np.signbit(found) == np.signbit(rounded)) | (found != found)
            is_right |= (abs(found - wanted) < ulps * np.spacing(abs(rounded))) & (wanted != 0)
    wrong = np.flatnonzero(~(is_right | is_subnormal(rounded, *inputs)))
    shown = [(*(x[at] for x in inputs), found[at], wanted[at]) for at in wrong[:4]]
    return [f"{op} is wrong {len(wrong)} times: {shown}"] if shown else []


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_operations(name, dtype):
    ops = [op for op, row in TABLE.items() if dtype.kind in row.kinds]
    if dtype.kind == "f":
        ops = [op for op in EXACT if op not in ("and", "or", "xor")]
        ops += SMOOTH if dtype == np.float32 else ["power", "log", "log2", "log10"]
    cases = [(op, result_dtype(op, dtype)) for op in ops]
    cases += [("astype", other.name) for other in DTYPES]
    cases += [("random", "float32")] * (dtype == np.int64)
    a, b = samples(dtype)
    faults = []
    for (op, result), found in computed(name, cases, a, b).items():
        inputs, ulps = (a, b) if op in BINARY else (a,), 0
        with np.errstate(all="ignore"):
            if op == "astype":
                evaluation.evaluate(op, [a], (result,), wanted := np.empty_like(found))
            elif op == "random":
                evaluation.evaluate(op, [a, b], (result,), wanted := np.empty_like(found))
            elif op in EXACT:
                wanted = EXACT[op](*inputs)
            elif dtype.kind != "f":
                wanted = TABLE[op].evaluate(*inputs)
            else:
                wanted = SMOOTH[op](*(x.astype(np.float64) for x in inputs))
                ulps = 64 + abs(b) / 256 if (op, dtype) == ("power", np.float64) else 5
        faults += compare(f"{op} to {result}", found, wanted, inputs, ulps)
    assert not faults, "\n".join(faults)


def test_results_that_a_float_can_hold_are_exact(name):
    powers = [(x, n, x**n) for x in range(-12, 200) for n in range(16) if abs(x) ** n < 2**24]
    cases = {
        "power": powers + [(2, n, 2.0**n) for n in range(-126, 128)] + [(49, 0.5, 7)],
        "pow": [(2, 3, 8), (-2, 3, -8), (3, 2, 9), (10, 3, 1000), (4, 0.5, 2)],
        "log2": [(2.0**n, 0, n) for n in range(-126, 128)],
        "log10": [(10**n, 0, n) for n in range(11)],
        "cbrt": [(n**3, 0, n) for n in range(-255, 256)],
        "hypot": [(3, 4, 5), (-5, 12, 13), (20, 21, 29), (7, 0, 7)],
        "tanh": [(100, 0, 1), (-10, 0, -1)],
        **{op: [(0, 0, 1)] for op in ("exp", "cos", "cosh")},
    }
    ops = np.repeat(list(cases), list(map(len, cases.values())))
    a, b, wanted = np.concatenate(list(cases.values())).astype(np.float32).T
    for (op, _), found in computed(name, [(op, "float32") for op in cases], a, b).items():
        np.testing.assert_array_equal(found[ops == op], wanted[ops == op], op)


def test_literals_alone_and_together(name):
    language, made, wanted = LANGUAGES[name], [], []
    for dtype in DTYPES:
        numbers = np.unique(edges(dtype))
        for number in [*numbers[:3], *numbers[-3:], *edges(dtype)[:1], *edges(dtype)[-6:]]:
            made.append((dtype.name, text := language.literal(ir.constant(number))))
            wanted.append(number)
            for op in ("multiply", "divide") if dtype == np.float32 else ("multiply",):
                if dtype.kind != "b" and not is_subnormal(number):
                    both = language.compute(op, dtype.name, [text] * 2, [dtype.name] * 2)
                    made.append((dtype.name, both))
                    with np.errstate(all="ignore"):
                        wanted.append(EXACT[op](number, number))
    made.append(("float32", language.literal(ir.constant(np.float32(-0.0)))))
    found = run(name, made, *np.zeros((2, 1), np.int32))
    assert [repr(x[0]) for x in found] == [repr(x) for x in (*wanted, np.float32(-0.0))]


def test_nan_less_itself_is_nan(name):
    text = LANGUAGES[name].compute("subtract", "float32", "aa", ["float32"] * 2)
    [found] = run(name, [("float32", text)], *np.float32([[np.nan, np.inf, 3]] * 2))
    np.testing.assert_array_equal(found, [np.nan, np.nan, 0])


def test_only_the_needed_helpers_are_added(name):
    language = LANGUAGES[name]
    text = language.unit([language.compute("maximum", "float32", "ab", ["float32"] * 2)])
    assert text.count("op_maximum_f32(") == 2
    assert text.count("return") < 8
    assert "double" not in text
