"""Each pass of the JavaScript compiler by itself, on the examples of its docstring."""

import itertools
import math
import random
import re

import pytest

import gpu_notebook as gn
from gpu_notebook.codegen import ir
from gpu_notebook.frontends.javascript.passes import float32_fallback, pipeline, ranges
from gpu_notebook.frontends.javascript.passes.dataflow import Dataflow
from gpu_notebook.frontends.javascript.passes.precision import Precision
from gpu_notebook.frontends.javascript.passes.range_analysis import RangeAnalysis
from gpu_notebook.frontends.javascript.passes.type_inference import Type, TypeInference
from gpu_notebook.frontends.javascript.syntax import Syntax
from gpu_notebook.frontends.javascript.translation.kernel import translate

BYTES = (0, 255)


def translated(body):
    source = f"function k(a, n) {{ const x = this.thread.x; {body} }}"
    return translate(Syntax(source), "k", {}, (), checks=False)


class Analyses:
    """Of a kernel whose given numbers are integers from 1 to 4096. `elements` are those of `a`."""

    def __init__(self, body, elements=None):
        kernel, buffers = translated(body), {0: elements} if elements else {}
        given = [*kernel.numbers, *kernel.position]
        self.named = {name: number for number, name in reversed(kernel.builder.names.items())}
        flow = Dataflow(kernel.builder.body)
        self.types = TypeInference(flow, dict.fromkeys(given, Type.INTEGER), buffers)
        self.ranges = RangeAnalysis(self.types, dict.fromkeys(given, (1, 4096)), buffers)
        self.precision = Precision(self.ranges, is_image=False)


def lowered(body):
    """The dtype and operation of each typed computation."""
    kernel = translated(body)
    classes = [pipeline.class_of(100)] * len(kernel.numbers)
    typed = pipeline.assign_types(kernel, classes, [("float32", ranges.ANY)] * 2)
    return [(x.dtype, x.op) for x in ir.walk(typed.body) if isinstance(x, ir.Compute)]


def test_kernels_are_the_functions_that_no_other_calls():
    tree = Syntax("function twice(v) { return 2 * v; } function k(a) { return twice(a[0]); }")
    assert list(tree.kernels) == ["k"]


def test_translation_inlines_helpers():
    kernel = translated("const twice = (v) => 2 * v; return twice(a[x]);")
    assert [getattr(x, "op", type(x)) for x in ir.pruned(kernel.builder.body, kernel.needed)] == [
        "index",
        ir.Read,
        "multiply",
        ir.Store,
    ]


def test_translation_finds_the_axes_of_arguments():
    kernel = translated("const row = a[1]; return row[x][0] + n;")
    assert [len(array.lengths) for array in kernel.inputs] == [3, 0]


def test_translation_makes_a_loop_of_blocks_and_jumps():
    kernel = translated("while (n) { if (x) continue; } return 0;")
    jumps = [x.label for x in ir.walk(kernel.builder.body) if isinstance(x, ir.Leave)]
    assert [kernel.builder.names[label] for label in jumps] == ["after loop", "next"]


@pytest.mark.parametrize(
    ("code", "wanted"),
    [
        ("const v = x * 2;", Type.INTEGER),
        ("const v = x < 2;", Type.BOOL),
        ("const v = x / 2;", Type.REAL),
        ("const v = x ** 3;", Type.INTEGER),
        ("const v = x ** -1;", Type.REAL),
        ("const v = x * 0.5;", Type.SIMPLE_FRACTION),
        ("const v = x * 0.1;", Type.FRACTION),
        ("const v = a[x] + x / 2;", Type.FRACTION),
        ("const v = Math.floor(a[x]);", Type.INTEGER | Type.FROM_FLOAT),
        ("let v = 0, w = 0; while (n) { v = w; w = x / 2; }", Type.INTEGER | Type.REAL),
    ],
)
def test_type_inference(code, wanted):
    found = Analyses(f"{code} return v;")
    assert found.types.of(found.named["v"]) == wanted


def test_range_analysis_widens_a_counter_and_narrows_it_after_its_test():
    found = Analyses("""const c = x % 10; let s = 0;
        for (let i = 0; i < 100; i++) { const j = i * c; s += j; } return s;""")
    bounds = {name: found.ranges.of(found.named[name]) for name in "cijs"}
    assert bounds == {"c": (0, 9), "i": (0, 256), "j": (0, 891), "s": ranges.ANY}


def test_range_analysis_knows_that_an_element_may_be_missing():
    found = Analyses("const v = a[x] + 1, bits = v & 1023; return bits;", BYTES)
    assert found.ranges.describe(found.named["v"]) == "1 to 256, or NaN"
    assert found.ranges.of(found.named["v"]) == ranges.ANY
    assert found.ranges.of(found.named["bits"]) == (0, 256)


@pytest.mark.parametrize(
    ("loop", "size"),
    [
        ("for (let i = 0; i < 100; i++) sum += a[i];", 101 * 255),
        ("for (let i = 0; i < 100; i++) sum += sum + a[i];", math.inf),
        ("for (let i = 0; i < 100; i++) { sum += a[i]; if (a[0]) i = 0; }", math.inf),
    ],
)
def test_a_trip_count_bounds_a_sum(loop, size):
    found = Analyses(f"let sum = 0; {loop} const total = sum; return total;", BYTES)
    assert found.ranges.size(found.named["total"]) == size


OPERATIONS = {
    "add": lambda a, b: a + b,
    "subtract": lambda a, b: a - b,
    "multiply": lambda a, b: a * b,
    "divide": lambda a, b: a / b,
    "remainder": math.fmod,
    "minimum": min,
    "maximum": max,
    "and": lambda a, b: a & b,
    "or": lambda a, b: a | b,
    "xor": lambda a, b: a ^ b,
    "shift_left": lambda a, b: ((a << b % 32) + 2**31) % 2**32 - 2**31,
    "shift_right": lambda a, b: a >> b % 32,
    "shift_unsigned": lambda a, b: a % 2**32 >> b % 32,
}


@pytest.mark.parametrize("op", OPERATIONS)
def test_a_range_holds_every_result(op, seeds):
    transfer = ranges.of_bitwise if re.match("and|x?or|shift", op) else ranges.of_arithmetic
    for seed in seeds(range(40)):
        chance = random.Random(seed)
        given = [tuple(sorted(chance.randint(-10, 40) for _ in range(2))) for _ in range(2)]
        found = transfer(op, given)
        if found != ranges.ANY:
            pairs = itertools.product(*(range(low, high + 1) for low, high in given))
            results = list(itertools.starmap(OPERATIONS[op], pairs))
            assert ranges.within((min(results), max(results)), found), f"seed {seed}: {given}"


@pytest.mark.parametrize(
    ("code", "wanted"),
    [
        ("const v = n / 2; return v % 1 === 0;", "float64"),
        ("const v = x * 0.1; return a[v];", "float64"),
        ("const v = n / 2; return a[x] * v;", "float32"),
        ("const v = x / n * 3 - 2; return v;", "float32"),
    ],
)
def test_precision(code, wanted):
    found = Analyses(code)
    assert found.precision.dtype(found.named["v"]) == wanted


def test_lowering_divides_integers_and_casts_between_dtypes():
    assert lowered("return a[Math.floor(x / 3)] * x;") == [
        ("int32", "divide"),
        ("float32", "cast"),
        ("float32", "multiply"),
    ]


def test_lowering_widens_an_integer_as_its_range_grows():
    products = [dtype for dtype, op in lowered("return x * x * x * x * x;") if op == "multiply"]
    assert products == ["int32", "int64", "int64", "float64"]


def test_lowering_makes_a_logarithm_of_a_power_exact():
    ops = [op for dtype, op in lowered("return Math.log2(n) % 1;") if op != "cast"]
    assert ops == ["log2", "round", "power", "equal", "where", "remainder"]


def test_the_fallback_checks_operands_and_result_in_float32():
    body = [ir.Compute(2, "float64", "add", (0, 1))]
    routine = ir.Routine({}, {}, (), {0: "float64", 1: "float64"}, body, {})
    guarded = float32_fallback.guarded(routine, fault=0)
    assert "float64" not in ir.dtypes(guarded).values()
    sites = [x.site for x in guarded.body if isinstance(x, ir.Require)]
    checked = [x.operands for x in guarded.body if getattr(x, "op", None) == "abs"]
    assert (sites, checked) == ([float32_fallback.TOO_LARGE] * 3, [(0,), (1,), (2,)])


def test_debugging_shows_each_stage_at_each_call(cpu, capsys):
    def dumps():
        parts = re.split(r"==== (.*) ====\n", capsys.readouterr().out)[1:]
        return dict(zip(parts[::2], parts[1::2], strict=True))

    with gn.debug():
        kernel = gn.compile("function k(n) { return n % 10 / 4; }", "js", output=1)["k"]
    assert "number = remainder" in dumps()["JavaScript k: translation"]
    assert (kernel(7), dumps()) == (1.75, {})
    with gn.debug():
        assert kernel(7) == 1.75
    found = dumps()
    assert re.search("remainder .* # integer", found["JavaScript k: type inference"])
    assert re.search("remainder .* # 0 to 9", found["JavaScript k: range analysis"])
    assert re.search("divide .* # float32", found["JavaScript k: precision"])
    assert "int32 = remainder" in found["JavaScript k: type lowering"]
