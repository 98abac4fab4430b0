"""Checks of the browser device. This file is a cell: it runs in a notebook, where pytest is not."""

import contextlib
import pickle
import re
import traceback

import numpy as np

import gpu_notebook as gn

A = [[1, 2, 3], [4, 5, 6], [7, 8, 9]]
MATMUL = """function(a, b) {
  let sum = 0;
  for (let i = 0; i < this.constants.n; i++) sum += a[this.thread.y][i] * b[i][this.thread.x];
  return sum;
}"""


def js(source, **options):
    module = gn.compile(source, "js", device="browser", **options)
    [name] = module
    return module[name]


def same(found, expected):
    np.testing.assert_array_equal(found, np.array(expected, np.float32), strict=True)


@contextlib.contextmanager
def raises(kind, pattern, line=None):
    caught = None
    try:
        yield
    except kind as error:
        caught = error
    assert re.search(pattern, str(caught), re.S), f"{caught!r} does not match {pattern!r}"
    assert line is None or caught.line == line, caught


def check_the_product_its_time_its_source_and_its_pickle():
    module = gn.compile(MATMUL, "js", device="browser", output=[3, 3], constants={"n": 3})
    assert "user_sum" in module.source()
    for kernel in module["kernel"], pickle.loads(pickle.dumps(module["kernel"])):
        same(kernel(A, A), [[30, 36, 42], [66, 81, 96], [102, 126, 150]])
    timing = kernel.time(A, A)
    assert 0 < timing.best <= timing.median < 1


def check_outputs_of_every_shape():
    where = js("() => this.thread.x + 10 * this.thread.y + 100 * this.thread.z + this.output.y")
    for output in [7], [5, 3], [4, 3, 2], [1, 1], [20001, 2], [0], [3, 0], [7]:
        indices = np.indices(output[::-1])[::-1]
        expected = sum(10**axis * x for axis, x in enumerate(indices)) + [*output, 1][1]
        same(where(output=output), expected)


def check_arguments_of_every_kind():
    pick = js("""function pick(a, by, negates, unused) {
      const value = a[this.thread.z][this.thread.y][this.thread.x] * by;
      return negates ? -value : value;
    }""")
    a = np.arange(48).reshape(2, 4, 6)[:, ::-1, ::2]
    same(pick(a, 0.5, True, [], output=[3, 4, 2]), -a / 2)
    same(pick(a + 1, 2, False, [], output=[3, 4, 2]), 2 * a + 2)
    odd = [np.nan, np.inf, -np.inf, 1e-30, 2**24 - 1]
    same(js("a => a[this.thread.x]")(odd, output=5), odd)
    gather = js("(a, at) => { const x = a[at[0]]; const y = a[at[1]]; return x + y; }")
    same(gather([1, 2, 4, 8, 16], [4, 1], output=1), [18])


def check_constants():
    source = """"use strict";
    const TWO = 2, FOUR = TWO * // Comments may stand anywhere.
      TWO;
    const weighted = (i) => this.constants.w[1][i] * FOUR;
    function k() {
      const { most } = this.constants;
      return Math.min(weighted(this.thread.x), most);
    }"""
    for w, most in ([[0, 0], [1, 2]], 5), ([[0, 0], [3, 4]], 5), ([[0, 0], [3, 4]], np.inf):
        found = js(source, constants={"w": w, "most": most})(output=2)
        same(found, np.minimum(4 * np.array(w[1]), most))


def check_helpers_and_names_that_glsl_has():
    source = """function dot(a, i) { return a[i][0] * a[i][1]; }
    const length = function (é) { return é + 1; };
    function main(a, aSize) {
      function step(__x__) { return length(__x__); }
      const $ = (constructor) => step(constructor) * length(0);
      const { x: $x } = this.thread;
      return $(dot(a, $x)) + aSize;
    }
    function other() { return Math.random(); }"""
    module = gn.compile(source, "js", device="browser")
    assert list(module) == ["main", "other"]
    same(module["main"]([[1, 2], [3, 4]], 10, output=2), [13, 23])
    drawn = js("const draw = () => Math.random(); const k = () => draw();")(output=[64, 64])
    assert abs(drawn.mean() - 0.5) < 0.1 < drawn.std()


def check_helpers_keep_fractions_give_booleans_and_come_in_any_order():
    source = """const twice = (x) => 2 * x, one = () => 1;
    const isLarge = (x) => twice(x) >= 2;
    function capped(x) { if (isLarge(x)) return 0.5; return this.thread.x; }
    const k = (a) => [twice(this.thread.x), twice(a), isLarge(a) ? 0 : one(), capped(1)];"""
    same(js(source)(0.25, output=2), [[0, 0.5, 1, 0.5], [2, 0.5, 1, 0.5]])


def check_division():
    divide = js("(a, b) => [a % b, a / b]")
    for a, b, remainder in (91, 7, 0), (-1, 3, -1), (-22, -43, -22):
        np.testing.assert_allclose(divide(a, b, output=1), [[remainder, a / b]], rtol=1e-6)


def check_numbers_mean_what_they_do_in_javascript():
    """The right results are Node's, but that an index truncates."""
    nan, inf = np.nan, np.inf
    for body, x, wanted in [
        ("return [a[x], a[-1], a[x / 2], a[0.5 * x]];", 3, [nan, nan, 2, 2]),
        (
            "return [x ** 3, Math.pow(x, -1), x ** 0.5, Math.pow(x, 65)];",
            -2.0,
            [-8, -0.5, nan, -(2.0**65)],
        ),
        (
            "return [Math.tanh(100 + x), Math.log(x), Math.log2(x + 8), Math.cbrt(x - 27)];",
            0,
            [1, -inf, 3, -3],
        ),
        ("return [Math.expm1(x), Math.log1p(x)];", 1e-12, [1e-12, 1e-12]),
        ("return [Math.max(x, 1), Math.min(1, 2, x), x | 0, a[x]];", nan, [nan, nan, 0, nan]),
        ("let y = x; y %= 3; return [y, x & 255, x >>> 28, 1 << (32 - x)];", -1, [-1, 255, 15, 2]),
        ("let y = x; y ^= 5; y <<= 1; return [y, ~x, x >> 1, x % 2.5];", -7, [-8, 6, -4, -2]),
        ("return (this.thread.x + x) * 65536;", 65536.0, 2.0**32),
        ("let n = 0; n++; n /= x; return n;", 2, 0.5),
        ("switch (this.thread.x + x) { case 1: return 5; case x: return 6; } return 7;", 2, 6),
        ("if (x > 1) return 1;", 0, nan),
        ("function f(y) { if (y > 1) { return 1; } } return f(x);", 0, nan),
        ("const u = [1, 2]; const v = u; v[0] = x; return u;", 9, [9, 2]),
        ("function f(v) { v[0] = 9; return 1; } const u = [x, 2]; f(u); return u;", 1, [9, 2]),
    ]:
        found = js(f"function k(a, x) {{ {body} }}")([1, 2, 4], x, output=1)
        np.testing.assert_array_equal(found, np.float32([wanted]), body)


def check_whole_numbers_past_float32():
    collatz = js("""function k(n) { let c = 0;
      while (n !== 1) { n = n % 2 === 0 ? n / 2 : 3 * n + 1; c++; } return c; }""")
    place = repr(collatz)
    for n, steps in (27, 111), (477031, 213), (477031.0, 213), (27, 111):
        same(collatz(n, output=1), [steps])
        assert repr(collatz) == place if n == 27 else "cpu mode" in repr(collatz)
    same(js("n => n + 1 - n")(2**24, output=1), [1])
    same(js("n => (Math.sqrt(n) % 1 === 0 ? 1 : 0)")(4095**2 + 1, output=1), [0])
    same(js("n => Math.floor(Math.log10(n))")(9999999, output=1), [6])
    same(js("n => Math.pow(7, n) % 13")(11, output=1), [2])
    for given in 2**24 + 1, [123456789]:
        with raises(OverflowError, "`n` holds .* would round"):
            js("n => 1")(given, output=1)


def check_small_arrays_and_maps():
    source = """const pair = (x) => [x, -x];
    const half = (x) => x / 2;
    function triple(v) { const [a, b] = pair(half(this.thread.x)); return [a, b, v[1]]; }"""
    found = js(source)([7, 8], output=2, maps=["half", "pair"])
    same(found["result"], [[0, 0, 8], [0.5, -0.5, 8]])
    same(found["half"], [0, 0.5])
    same(found["pair"], [[0, 0], [0.5, -0.5]])
    with raises(ValueError, "no helper named `third`; its helpers are half, pair|pair, half"):
        js(source)([7, 8], output=2, maps="third")


def check_images():
    paint = js("""function paint() {
      if (this.thread.x > 1) { this.color(0, 0, 1, 0.2); return; }
      this.color(this.thread.x, this.thread.y, 0);
    }""")
    image = paint(output=[3, 2])
    assert image.numpy()[0].tolist() == [[0, 255, 0, 255], [255, 255, 0, 255], [0, 0, 255, 51]]
    green = js("im => { const pixel = im[this.thread.y][this.thread.x]; return pixel[1]; }")
    same(green(image, output=[3, 2]), [[0, 0, 0], [1, 1, 0]])
    helped = js("function red(x) { this.color(x, 0, 0); } function k() { red(1); }")
    assert helped(output=[1, 1]).numpy().tolist() == [[[255, 0, 0, 255]]]
    with raises(ValueError, r"its output must be \[x, y\]"):
        paint(output=3)


def check_loops_finish_or_raise():
    source = """function count(n) { let k = 0; while (k < n) k += 1; return k; }
    function loops(n) {
      let odd = 0, last = 0;
      for (let i = 0; i < n; i++) { if (i % 2 === 0) continue; odd += 1; }
      do { last += 1; } while (last < n);
      return [count(n), odd, last];
    }"""
    loops = js(source)
    same(loops(5000, output=1), [[5000, 2500, 5000]])
    same(loops(100_000, output=1), [[100_000, 50_000, 100_000]])  # Beyond llvmpipe's limit.
    with raises(gn.KernelError, "more than 100,000,000 steps"):
        js("function f(x) { while (x > 0) x = 1; return x; } const k = n => f(n)")(1, output=1)
    same(loops(4, output=1), [[4, 2, 4]])


def check_wrong_ranks():
    source = "const at = (v, i) => v[i];\nconst k = (a, s) => at(a, 0) * s;"
    with raises(TypeError, "line 1: k: `a` has 3 axes, but is read with 1 index"):
        js(source)(np.ones((5, 5, 5)), 1, output=1)
    with raises(TypeError, "`a` is a number, but is read with 1 index"):
        js(source)(1, 1, output=1)
    with raises(TypeError, "line 2: k: `s` has 1 axis, but is read with no index"):
        js(source)([1], np.ones(5), output=1)


def check_errors_have_their_lines():
    for statement, pattern in {
        "return 1 +;": r"Unexpected token\n +3 \| return 1 \+;\n +\| {11}\^",
        "return b;": "`b` is not defined",
        "return 'text';": "values other than numbers",
        "return a.length;": "`.length`",
        "return Math.hypot(a, a);": "`Math.hypot`",
        "for (const x of a) {}": "this for of statement",
        "return this.constants.n;": "no constant `n`",
        "return k(a);": "cannot recurse",
        "const f = () => a; return f();": "cannot see outer variables",
        "switch (a) { case 0: a = 2; case 1: a = 3; }": "runs on into the next",
        "const f = () => [Math.random(), 1]; const [p, q] = f();": "once for each name",
        "return this.thread.x.y;": "gpu.js: ",
    }.items():
        with raises(gn.CompileError, pattern, line=3):
            js(f"\nfunction k(a) {{\n{statement}\n}}")(1, output=1)
    if "webgl2" in repr(gn.compile("", "js", device="browser")):
        with raises(gn.CompileError, "WebGL refused .*'clz32'", line=3):
            js("function f(a) {\n a += 1;\n return Math.clz32(a);\n}\na => f(a)")(1, output=1)


def check_what_the_device_cannot_do():
    with raises(gn.DeviceError, "only JavaScript"):
        gn.compile("__global__ void k() {}", device="browser")
    with raises(gn.DeviceError, "no tensors and no tapes"):
        gn.tensor([1.0], device="browser")
    with raises(gn.DeviceError, "runs only on cpu"):
        js("() => 1", check=True)
    with raises(gn.DeviceError, "no PTX"):
        gn.compile("() => 1", "js", device="browser").ptx()
    with raises(gn.DeviceError, "tape"), gn.Tape():
        js("() => 1")(output=1)


def check_a_ufunc():
    source = "const excess = (t, base) => Math.max(t - base, 0) // The last line."
    excess = gn.compile(source, "js", device="browser").ufunc("excess")
    same(excess([[1], [np.nan], [5]], [0, 2]), [[1, 0], [np.nan, np.nan], [5, 3]])
    same(excess([1, 5], 2), [0, 3])


def failures():
    """The traceback of each check that fails."""
    found = []
    for name, check in list(globals().items()):
        try:
            if name.startswith("check_"):
                check()
        except Exception:
            found.append(traceback.format_exc())
    return found
