"""JavaScript that computes only with integers gives exactly what Node gives."""

import pickle
from pathlib import Path

import numpy as np
import pytest

import gpu_notebook as gn
from gpu_notebook.backends.selection import resolve
from tests.conftest import using
from tests.frontends.javascript import node

COLLATZ = "let c = 0; while (n !== 1) { n = n % 2 === 0 ? n / 2 : 3 * n + 1; c++; } return c;"
BODIES = {
    "quotients": """const n = 100000011 + i, m = i + 50000;
        return [(n / 7) % 1 === 0, (m * (m + 1) / 2) % 1000, m * (m + 1) / 2 - 1250025000,
                (m + 3) * (m + 4) * (m + 5) / 6 / 1000003 > (m + 4) ** 3 / 6 / 1000003];""",
    "a result is rounded once": """const n = 300 + i;
        return [n * (n + 1) * (2 * n + 1) / 6, (big + i) / 3, i / 7,
                i ? (big + i) / 3 - 33333337 : 0.1];""",
    "powers": """return [Math.pow(7, i + 8) % 13, 2 ** (i + 40) % 1000,
        3 ** (i + 20) - 3 ** 20 * 3 ** i, (10 ** (i + 5) + 1) % 10];""",
    "square roots": """const n = (i + 5000) * (i + 5000) + (i & 1);
        return [Math.sqrt(n) % 1 === 0, n ** 0.5 > i + 5000, n ** (1 / 2) === i + 5000,
                Math.floor((Math.sqrt(8 * (n * (n + 1) / 2 - 1) + 1) - 1) / 2) - n];""",
    "other roots": """const n = (i * 1000 + 3) ** 3;
        return [Math.cbrt(n) % 1, Math.floor(Math.cbrt(n - 1)), Math.cbrt(-n),
                Math.hypot(3 * big, 4 * big + i) % 1 === 0];""",
    "logarithms": """return [
        Math.floor(Math.log10(10 ** (i + 5) - 1)), Math.log2(2 ** (i + 23) - 1) | 0,
        Math.ceil(Math.log2(2 ** (7 * i))) + Math.floor(Math.log10(10 ** (3 * i))),
        Math.floor(Math.log(2 ** (i + 23) - 1) / Math.LN2)];""",
    "the edges of roots and logarithms": """const n = [0, -1, 1 / 0, 0 / 0][i & 3];
        return [Math.cbrt(n), Math.hypot(n, i < 4 ? 0 : NaN), Math.log2(n),
                Math.log(1 / (i + n))];""",
    "halves": "return [Math.floor((big + i) * 0.5) % 100, Math.floor((big + i) / 2 + 0.5) % 100];",
    "fractions such as 0.5": """const n = 33554433 + i, m = 50001 + i;
        return [n * 0.5 === Math.floor(n * 0.5), 0.5 * m * (m + 1) - 1250075000,
                Math.floor((big + i) * 0.25) % 100 + Math.floor(big * 1.5) % 100,
                (big + i) * 0.5 > 50000006];""",
    "loops that only put quotients in order": """const n = (5003 + i) * (5003 + i) - (i & 1);
        let d = 1, e = 1, lo = 0, hi = n, digits = 0;
        while (d <= n / d) d++;
        while (e + 1 <= Math.sqrt(n) + 1) e++;
        while (hi - lo > 1) {
          const mid = (lo + hi) / 2; if (mid * mid <= n) lo = mid; else hi = mid; }
        for (let m = 9999995 + i; m >= 1; m /= 10) digits++;
        return [d, e, lo - 5000, digits];""",
    "small numbers that grow": """let r = 1, s = 1, n = 27 + i;
        for (let j = 1; j <= 20; j++) r = r * (20 + i + j) / j, s *= (20 + i + j) / j;
        for (let j = 0; j < 20; j++) n = n * 1.5 + 0.5;
        return [r - 137846528820, s - r, n];""",
    "Collatz": f"let n = 477031 + i; {COLLATZ}",
    "helpers and constants": """const half = (n) => n / 2, choose = (n, k) => {
          let r = 1; for (let j = 1; j <= k; j++) r = r * (n - k + j) / j; return r; };
        let digits = 0;
        for (let n = this.constants.n + i; n; n = (n - n % 10) / 10) digits += n % 10;
        return [choose(40, 15 + i) % 1000, digits, half(half(4 * big + 4 * i)) - big];""",
    "a tie with a float stays a tie": """let least = 99.9, where = -1;
        for (let j = 0; j < 3; j++) {
          const d = (i + 2) / 7 + 1; if (d < least) least = d, where = j + d; }
        return where;""",
}


@pytest.mark.parametrize("name", BODIES)
def test_against_node(js, name):
    source = f"function k(big) {{ const i = this.thread.x; {BODIES[name]} }}"
    constants = {"n": 987654321987}
    [wanted] = node.run([node.job(source, "k", [100000011], [8], constants)])
    found = js(source, constants=constants)(100000011, output=8)
    np.testing.assert_array_equal(found.ravel(), wanted)


@pytest.mark.parametrize("given", [1e9, 50001.0, 33554433.0])
def test_an_integer_valued_float_against_node(js, given):
    source = """function k(n) { const m = n + this.thread.x;
        return [m + 1 > m, m * (m + 1) / 2 === 1250075002,
                m * (m + 1) / 2 - 1250075000, m % 10]; }"""
    [wanted] = node.run([node.job(source, "k", [given], [3])])
    np.testing.assert_array_equal(js(source)(given, output=3).ravel(), wanted)


SUMS = {
    "rows": "for (let j = 0; j < 300; j++) s += a[j] * a[(i + j) % 300];",
    "nested": "for (let y = 0; y < 20; y++) for (let x = 19; x >= 0; x--) s -= a[x] * a[y + i];",
    "past the end": "for (let j = 0; j < 298; j++) s += a[j + i];",
    "a counter that stalls": """for (let j = 0, n = 0; j < 2; n++) {
        s += a[0] * a[0]; if (n > 600) j++; }""",
    "a counter that is reset": """for (let j = 0, n = 0; j < 2; j++) {
        s += a[0] * a[0]; if (n++ < 600) j = -1; }""",
    "a counter that is NaN": """let n = 0;
        for (let j = a[300] % 2; !(j > 3); j++) { s += a[0] * a[0]; if (!(n++ < 600)) break; }""",
    "from an earlier value": """s = a[0] * 99991; const t = s; s = 0;
        for (let j = 0; j < 3; j++) s = t + a[j];""",
    "doubling": "for (let j = 0; j < 30; j++) s += s + a[j];",
}


@pytest.mark.parametrize("name", SUMS)
def test_sums_of_small_integers(js, name):
    source = f"""function k(a) {{ const i = this.thread.x; let s = 0; {SUMS[name]}
        return [s % 1000, s & 1023, Math.round(s / 14) % 1000, 2000000011 % (s + 1)]; }}"""
    arrays = [top - np.arange(300) % 3 for top in (15, 255)]
    answers = node.run([node.job(source, "k", [a], [4]) for a in arrays])
    kernel = js(source, output=4)
    for a, wanted in zip(arrays, answers, strict=True):
        for given in a, gn.tensor(a.astype(np.uint8)):
            np.testing.assert_array_equal(np.ravel(kernel(given)), wanted)


def test_a_float_argument_that_is_an_integer(js):
    kernel = js(f"function k(n) {{ {COLLATZ} }}", output=1)
    assert [kernel(n).item() for n in (477031, 477031.0, np.uint32(477031))] == [213] * 3


@pytest.mark.parametrize("dtype", ["bool", "u1", "i2", "i4", ">i4", "u4", "i8", "u8"])
def test_integer_arrays(js, dtype):
    source = """function k(a) { const {x} = this.thread, v = a[x], {c} = this.constants;
        return [v % 10 + (v > 1) + (v === a[0]), (v * v + c[x]) % 1009,
                (v >>> 3) % 1009, v - a[1]]; }"""
    low, high = (0, 1) if dtype == "bool" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    high, low = min(high, 2**53), max(low, -(2**53))
    a = np.array([high, high - 1, low, 123456789 % (high + 1), 0], dtype)
    [wanted] = node.run([node.job(source, "k", [a + 0], [6], {"c": (a + 0).tolist()})])
    kernel = js(source, constants={"c": a}, output=6)
    for each, given in (kernel, a), (kernel, gn.tensor(a)), (pickle.loads(pickle.dumps(kernel)), a):
        np.testing.assert_array_equal(np.ravel(each(given)), wanted)


def test_one_kernel_takes_integers_and_floats_and_a_tape_follows(js):
    kernel = js("function k(a) { return a[0][this.thread.x] % 10; }", output=2)
    assert kernel([[123456789, 7]]).tolist() == [9, 7]
    assert kernel([[12.5, 7]]).tolist() == [2.5, 7]
    x = gn.tensor([[123456789, 2**40 + 1]])
    with gn.Tape() as tape:
        found = kernel(x + 2)
    tape.run()
    assert found.tolist() == [1, 9]
    with gn.Tape() as tape:
        gn.zeros(2, name="digits").assign(kernel(x))
    loaded = gn.Tape.from_bytes(tape.to_bytes(), trust=True)
    loaded.run()
    assert loaded["digits"].tolist() == [9, 7]


def test_a_ufunc_keeps_integers(device):
    source = "function f(n, m) { return n * (n + 1) / 2 - m; }"
    f = gn.compile(source, "js").ufunc("f")
    n, m = np.array([50000, 50001]), 1250025000
    assert f(n, m).tolist() == f(gn.tensor(n), m).tolist() == [0, 50001]
    assert f(50001, m) == 50001


def test_an_integer_array_as_indices(js):
    kernel = js("function k(a, at) { return a[at[this.thread.x]]; }", output=5)
    np.testing.assert_array_equal(kernel([1.5, 2], [1, 0, -1, 2**32]), [2, 1.5] + [np.nan] * 3)


@pytest.mark.parametrize("given", [[2**53 + 1], [-(2**60)], np.array([2**63], np.uint64)])
def test_integers_that_javascript_lacks_are_refused(given):
    with pytest.raises(OverflowError, match=r"`a` holds -?\d+, and JavaScript's integers end"):
        gn.compile("function k(a) { return a[0] % 10; }", "js")["k"](given, output=1)


FLOAT_KERNELS = [
    *(x.read_text("utf-8") for x in sorted(Path(__file__).parents[3].glob("benchmarks/*/js/*.js"))),
    "function k() { return this.thread.x / this.output.x; }",
    "function k() { this.color(this.thread.x / this.output.x + 1 / 8, 0, Math.sqrt(2) / 3); }",
    "function k(a) { return a[0] * (this.thread.x / 3 - 1) + Math.log(a[1]); }",
]


@pytest.mark.parametrize("source", FLOAT_KERNELS, ids=range(len(FLOAT_KERNELS)))
def test_float_kernels_have_no_float64(source):
    text = gn.compile(source, "js", device="cpu", constants={"n": 512}).source()
    assert "double" not in text.partition("__global__")[2]


MANDELBROT = """let x = 0, y = 0, n = 0;
    while (n < 100 && x * x + y * y < 4) {
      const t = x * x - y * y + cx; y = 2 * x * y + cy; x = t; n++; }
    return n;"""
PIXELS = np.arange(64, dtype=np.uint8).reshape(8, 8) * 4
CALLS = {
    "Mandelbrot": (f"const cx = i / a * 3 - 2, cy = j / a * 2 - 1; {MANDELBROT}", 512),
    "centered": (f"const cx = (i - a / 2) * 4 / a, cy = (j + 0.5) / a; {MANDELBROT}", 512),
    "a float width": (f"const cx = i / a * 3.5 - 2.5, cy = j * (2 / a) - 1; {MANDELBROT}", 512.0),
    "disc": ("const x = i / a, y = j / a; return x * x + y * y < 1 ? 1 : 0;", 8),
    "ramp": ("return i / a * 2 - 1 + j * 0.25;", 8),
    "negative": ("return 255 - a[j][i];", PIXELS),
    "threshold": ("const g = (a[j][i] + a[0][i]) / 3; return g > 99 ? Math.round(g) : 0;", PIXELS),
    "scaled": ("return a[j][i] / 255 * 2 - 1;", PIXELS),
    "blur": (
        """let s = 0; for (let y = -2; y <= 2; y++) for (let x = -2; x <= 2; x++)
          s += a[Math.min(Math.max(j + y, 0), 7)][Math.min(Math.max(i + x, 0), 7)];
        return s / 25;""",
        PIXELS,
    ),
    "matrices": (
        "let s = 0; for (let n = 0; n < a.length; n++) s += a[j][n] * a[n][i]; return s;",
        PIXELS.astype(np.int64) % 9,
    ),
}


@pytest.mark.parametrize("name", CALLS)
def test_fractions_and_small_integers_have_no_float64(name):
    body, given = CALLS[name]
    source = f"function k(a) {{ const {{x: i, y: j}} = this.thread; {body} }}"
    [wanted] = node.run([node.job(source, "k", [given], [8, 8])])
    module = gn.compile(source, "js", device="cpu")
    np.testing.assert_allclose(module["k"](given, output=(8, 8)).ravel(), wanted, atol=1e-6)
    assert "double" not in module.source().partition("__global__")[2]


WITHOUT_FLOAT64 = {  # Each with an argument that is small enough, and one that is not.
    "return [a[0] + a[1], Math.floor(a[i] / 7), a[i] * 0.5];": ([5, 99], [2**24, 1]),
    f"let n = a + i; {COLLATZ}": (27, 477031),
    "return [(a + i) % 10, a + 1 > a];": (1234.0, 16777217.0),
    "return [Math.pow(3, a + i) % 7, Math.sqrt(a + i) % 1 === 0];": (8, 200),
    "return [Math.floor(Math.log2(a + i)), Math.cbrt(a + 1) % 1];": (511, 2**21 - 1),
    "let m = 1e30; for (let j = 0; j < 2; j++) m = Math.min(m, a[j] + i); return m % 10;": (
        [77, 55],
        [2**30 + 1, 2**31],
    ),
}


@pytest.mark.parametrize("body", WITHOUT_FLOAT64, ids=range(len(WITHOUT_FLOAT64)))
def test_without_float64_small_numbers_are_right_and_large_ones_raise(monkeypatch, body):
    source = f"function k(a) {{ const i = this.thread.x; {body} }}"
    small, large = WITHOUT_FLOAT64[body]
    [wanted] = node.run([node.job(source, "k", [small], [2])])
    with using("opencl"):
        monkeypatch.setattr(resolve(), "lacks", {"float64"})
        module = gn.compile(source, "js", output=2)
        small, large = (gn.tensor(x) if isinstance(x, list) else x for x in (small, large))
        np.testing.assert_array_equal(np.ravel(module["k"](small)), wanted)
        with pytest.raises(gn.DeviceError, match=r"k needs float64.*pass arrays as float32"):
            module["k"](large)
        assert "double" not in module.source().partition("kernel void")[2]


def test_without_float64_integers_can_index_select_and_scale(monkeypatch):
    source = """function pick(a, n) { const v = n[this.thread.x];
          return [a[v], v === 1 ? v * 0.5 : v & 6, Math.floor(a[0] * 4) / 4]; }"""
    with using("opencl"):
        monkeypatch.setattr(resolve(), "lacks", {"float64"})
        pick = gn.compile(source, "js", output=2)["pick"]
        for n in [1, 2], gn.tensor([1, 2]):
            assert pick([1.3, 3, 4], n).tolist() == [[3, 0.5, 1.25], [4, 2, 1.25]]
