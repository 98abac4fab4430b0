"""A kernel means what its JavaScript means."""

import itertools

import numpy as np
import pytest

from tests.frontends.javascript import node, random_programs

A = np.array([0.5, -2.25, 3, 7.5, -1, 0, 12.125], np.float32)
POINTS = np.arange(21, dtype=np.float32).reshape(7, 3) / 4

BODIES = {
    "var is hoisted and let is not": """
        let y = 1; { let y = 2; var z = y; } if (x > 3) { var w = 5; }
        for (var i = 0; i < x; i++); return [y, z, w, i];""",
    "switch falls through": """
        let r = 0;
        switch (x) { case 0: r += 1; case 1: r += 2; break; default: r += 4; case 5: r += 8; }
        return r;""",
    "continue in a switch in a do loop": """
        let i = 0, r = 0;
        do { switch (i % 3) { case 1: continue; case 2: break; } r += i; } while (++i < x);
        return r;""",
    "products outgrow every integer": """
        let q = 1, f = 1; for (let i = 1; i <= 5 * x; i++) { q *= 2; f *= i; }
        return [q, f, q % 1000, f % 1009];""",
    "a hash": """
        let h = x + 12345;
        for (let i = 0; i < 9; i++) h = (h * 1103515245 + 12345) & 0x7fffffff;
        return [h % 9973, (h * 31 + a[x]) >>> 0 & 0xffff, -1 >>> x, 1 << x + 29];""",
    "remainders": "return [x % 0, -x % 3, a[x] % 2, x % -4];",
    "a NaN that the compiler knows of": """
        const n = a[-1], m = Math.floor(n);
        return [isNaN(m) + isNaN(Math.ceil(n)) + isNaN(Math.round(n)) + isNaN(Math.trunc(n)),
                isNaN(Math.exp(n)) + isNaN(Math.expm1(n)) + isNaN(Math.sinh(n)), Math.tanh(n),
                x << m];""",
    "booleans are numbers too": """
        const big = a[x] > 1; return [big + big, big === true, !a[x], a[x] && x || -1];""",
    "NaN": """
        const n = a[x + 4];
        return [Math.max(n, 1), n < 1 || n >= 1, isNaN(n) + 2 * isFinite(1 / n), n | 0];""",
    "helpers share and return arrays": """
        function scale(v, by) { for (let i = 0; i < v.length; i++) v[i] *= by; }
        function turn([p, q]) { if (p > q) return [q, p]; const r = [p, q]; r[0]--; return r; }
        let v = [a[x], 2]; scale(v, 3); v = turn(v); v[1] += 1;
        const same = [1, 2], other = same; other[0] = 9;
        return [v[0], v[1], same[0]];""",
    "a helper returns an array that outlives it": """
        let kept; const make = () => { kept = [x, 2]; return kept; };
        const first = make(); kept = [3, 4]; return [first[0], kept[0]];""",
    "a helper changes a new array and returns it": """
        function twice(v) { if (x > 4) return v; v[0] *= 2; return v; }
        let d = twice([x, 1]); d = twice([d[1], d[0]]); d[1]++; return d;""",
    "a tie stays a tie": """
        let best = 1e9, who = -1, least = 1e9, where = -1;
        for (let i = 0; i < 3; i++) {
          const d = Math.sqrt(x + 2), e = x * 0.1 + 0.7;
          if (d < best) { best = d; who = i; }
          if (e < least) { least = e; where = i + a[e]; }
        }
        return [who, where, best === Math.sqrt(x + 2)];""",
    "returning nothing": "function f() {} if (x > 3) return f(); return 1;",
    "inner functions see and change what is around them": """
        let count = 0; const tick = () => ++count, twice = (f) => f() * 10 + f();
        return [twice(tick), count, later(), (function (n) { return n + x; })(1)];
        function later() { return count + a[x]; }""",
    "rows of an argument": """
        let best = p[0];
        for (let i = 1; i < p.length; i++) if (p[i][1] < x) best = p[i];
        const [first, , last] = best; return [first, last, best.length];""",
    "a row is returned": "return p[6 - x];",
    "a row is looked at and returned": "const q = p[x]; return q[0] > 2 ? q : p[0];",
    "rows mix with small arrays": """
        let best = [9, 8, 7]; if (a[x] > 1) best = p[x];
        return x === 1 ? [best[2], best.length, best[x]] : best;""",
    "matrices": """
        const sobel = [[-1, 0, 1], [-2, 0, 2], [-1, 0, 1]]; let sum = 0;
        for (let i = 0; i < sobel.length; i++)
          for (let j = 0; j < sobel[i].length; j++) sum += sobel[i][j] * p[(x + i) % 7][j] * i;
        const [, second] = [[1, 2], [a[x], 4]], row = sobel[x % 3], both = [p[x], [0, 0, 5]];
        return [sum, second[0], row[2], both[x % 2][2]];""",
    "helpers make and change matrices": """
        function turned(m) { return [[m[0][0], m[1][0]], [m[0][1], m[1][1]], [m[0][2], m[1][2]]]; }
        function bump(m, i) { m[i % 2][i % 3] += 10; m[1][i % 3]++; m[i % 2][0] *= 2; }
        let m = [[1, 2, 3], [4, 5, a[x]]]; bump(m, x); if (x > 4) m = [[0, 0, 1], [x, 0, 0]];
        const t = turned(m); return [t[0][0], t[0][1], t[x % 3][x % 2], t[2][1]];""",
    "expressions as statements": """
        let n = 0, v = [1, 2]; function up() { n++; } function down() { n -= 10; }
        x % 2 ? up() : down(); x > 3 && up(); x > 1 || down(); x === 2 ? v = [3, 4] : 0;
        void up(); p[n++]; p; debugger;
        for (let i = 0; i < 2; i++, x > 5 && up()) (up(), v);
        return [n, v[0], (up(), n)];""",
    "swaps and order of evaluation": """
        let i = x, j = 1; [i, j] = [j, i]; i += (i = 5); const k = j++ + ++j;
        return [i, j, k, (j--, j)];""",
    "a function that may return nothing": "const f = () => { if (x > 2) return 1; }; return f();",
    "any identifier": r"""
        const int = 1, $ = 2, größe = 3, 数 = 4, __global__ = 5, NAN = 6, v_1 = 7, \u0061b = 8;
        const threadIdx = x, Infinity_ = 9; let float = 10, goto = 11; float++; goto++;
        return [int + $ + größe + 数, __global__ * NAN + v_1 + ab,
                threadIdx + Infinity_, float * goto];""",
    "literals": "return [0xff + 0b11 + 0o17 + 1_000, .5e1 + 5. + 0e0, 1e30, 1e400];",
    "a sentinel equals itself": """
        let best = 1e30; if (x > 3) best = a[x]; return [best === 1e30, best < 1e30];""",
    "powers": """
        return [2 ** x * 5 ** x, (-x) ** 3, Math.pow(1, 1 / (x - 2)), Math.pow(a[x], 2)];""",
    "a long sum": f"return {' + '.join(['a[x]'] * 200)};",
}


@pytest.mark.parametrize("name", BODIES)
def test_against_node(js, name):
    source = f"function k(a, p) {{ const {{x}} = this.thread; {BODIES[name]} }}"
    [wanted] = node.run([node.job(source, "k", [A, POINTS], [7])])
    np.testing.assert_allclose(js(source)(A, POINTS, output=7).ravel(), wanted, rtol=1e-7)


def test_one_kernel_returns_numbers_and_rows_of_each_length(js):
    kernel = js("function k(a) { return a[this.thread.y][this.thread.x]; }")
    for last in (), (2,), (3,), (4,):
        given = np.random.default_rng(0).random((2, 3, *last), np.float32)
        np.testing.assert_array_equal(kernel(given, output=[3, 2]), given)
    with pytest.raises(TypeError, match="must be 2D"):
        kernel(np.ones((2, 3, 5)), output=[3, 2])
    whole = js(
        """function k(v) { if (this.thread.x > 1) return [0, 0];
        if (this.thread.x) return v; return this.constants.rows[1]; }""",
        constants={"rows": [[1, 2], [3, 4]]},
    )
    assert whole([5, 6], output=3).tolist() == [[3, 4], [5, 6], [0, 0]]
    with pytest.raises(TypeError, match="last axis as a small array of 2 numbers"):
        whole([5, 6, 7], output=3)


def test_math_against_node(js):
    names = (
        "abs acos acosh asin asinh atan atanh cbrt ceil clz32 cos cosh exp expm1 floor fround log "
        "log10 log1p log2 round sign sin sinh sqrt tan tanh trunc"
    )
    calls = [f"Math.{name}(x)" for name in names.split()]
    calls += [f"Math.{name}(x, y)" for name in ("atan2", "hypot", "imul", "max", "min", "pow")]
    calls += [f"Math.{name}" for name in ("E", "LN10", "LN2", "LOG10E", "LOG2E", "PI", "SQRT2")]
    calls += ["x % y", "Math.max()", "Math.min(x, y, 1)", "Math.hypot(x)"]
    cases = " ".join(f"case {n}: return {call};" for n, call in enumerate(calls))
    source = f"""function k(a) {{
        const x = a[this.thread.x], y = a[this.thread.y]; switch (this.thread.z) {{ {cases} }} }}"""
    values = [
        0,
        0.49999997,
        0.5,
        -0.5,
        1,
        -1,
        -2.5,
        2.5,
        3,
        1e-9,
        80,
        8388609,
        -5e9,
        np.inf,
        np.nan,
    ]
    given, output = np.array(values, np.float32), [len(values), len(values), len(calls)]
    [wanted] = node.run([node.job(source, "k", [given], output)])
    found = js(source)(given, output=output)
    for call, ours, theirs in zip(calls, found, wanted.reshape(found.shape), strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=2e-6, atol=1e-37, err_msg=call)


def test_what_goes_wrong_in_other_tools(js):
    kernel = js("""function k(q, n) {
        let steps = 0;
        for (let i = 0; i < n; i++) steps++;
        switch (this.thread.x) {
          case 0: return [steps, 91 % q, -1 % 3];
          case 1: return [Math.round(-2.5), Math.pow(-2, 3), Math.tanh(100)];
        }
        return [-22 / -43, 0, 0];
    }""")
    wanted = np.array([[5000, 0, -1], [-2, -8, 1], [22 / 43, 0, 0]], np.float32)
    for q, n in (7, 5000), (7.0, 5000.0):
        np.testing.assert_array_equal(kernel(q, n, output=3), wanted)


def test_indices_stay_exact_past_two_to_the_24(js):
    a = (np.arange(2**24 + 64) % 251).astype(np.float32)
    kernel = js("""function k(a, rows, n, half) {
        const i = n + this.thread.x, middle = (i + i + 1) / 2;
        return [a[middle], a[Math.floor(i / 3) * 3 + i % 3],
                a[rows[0] * 4096 + i - n], a[2 * i * half]];
    }""")
    found = kernel(a, [4096], 2**24, 0.5, output=64)
    np.testing.assert_array_equal(found, np.tile(a[-64:, None], 4))


def test_a_long_chain_of_variables_in_a_loop(js):
    names = [f"v{n}" for n in range(99)]
    steps = "".join(f"{a} = {b};" for a, b in itertools.pairwise(names))
    kernel = js(f"""function k(n) {{ let {" = 1, ".join(names)} = 1;
        for (let i = 0; i < n; i++) {{ {steps} v98 *= 2; }} return v0; }}""")
    assert kernel(98 + 70, output=1) == 2.0**70


def test_an_index_truncates_and_a_read_out_of_range_is_nan(js):
    kernel = js("function k(a, at) { return a[1][at[this.thread.x]]; }")
    at = [-0.9, 1.9, -1, 2, np.nan, np.inf, 2.0**32, -(2.0**32)]
    np.testing.assert_array_equal(
        kernel([[1, 2], [3, 4], [5, 6]], at, output=8), [3, 4] + [np.nan] * 6
    )


def test_fractions_round_to_float32_at_each_step(js):
    a, b, c = np.random.default_rng(0).normal(size=(3, 999)).astype(np.float32)
    kernel = js("function k(a, b, c) { const {x} = this.thread; return a[x] * b[x] + c[x] / 0.1; }")
    np.testing.assert_array_equal(kernel(a, b, c, output=999), a * b + c / np.float32(0.1))


def test_no_rule_of_algebra_is_applied(js):
    a = np.array([1.5, 0.1, np.inf, np.nan], np.float32)
    kernel = js("""function k(a) { const v = a[this.thread.x], none = v > 9 ? 0 : 1;
        return [v + 1e8 - 1e8, v * 0 + v * none, v - a[this.thread.x], v * 0.1 * 10]; }""")
    with np.errstate(invalid="ignore"):
        wanted = [a + 1e8 - 1e8, a * 0 + a * ~(a > 9), a - a, a * 0.1 * 10]
    np.testing.assert_array_equal(kernel(a, output=4).T, wanted)


def test_fusing_can_be_asked_for(js):
    kernel = js("function k(a) { return a[0] * a[1] + a[2]; }", options=["--fmad=true"])
    assert kernel([2, 3, 4], output=1) == 10


@pytest.mark.parametrize("first", [0, 8])
def test_random_programs(js, first, device, seeds):
    count = 2 if device in ("opencl", "webgpu") else 4  # Their compilers are slow.
    random_programs.check(seeds(range(first, first + count)), lambda source: js(source).module)


ORDINARY = [
    """function k(a, b) { let sum = 0;
       for (let i = 0; i < this.constants.n; i++) sum += a[this.thread.y][i] * b[i][this.thread.x];
       return sum; }""",
    """function k(a, b) { let sum = 0;
       for (let j = -1; j <= 1; j++) { for (let i = -1; i <= 1; i++) {
         const y = Math.min(Math.max(this.thread.y + j, 0), this.output.y - 1);
         const x = Math.min(Math.max(this.thread.x + i, 0), this.output.x - 1);
         sum += a[y][x] * b[j + 1][i + 1]; } }
       return sum / 9; }""",
    """function k(a, b) { function mix(p, q) { return p * 0.25 + Math.sqrt(Math.abs(q)); }
       const v = a[this.thread.y][this.thread.x];
       return [mix(v, b[0][this.thread.x]), v > 0 ? Math.exp(-v) : Math.sin(v)]; }""",
]


def test_ordinary_kernels_against_gpu_js(js):
    arrays, settings = np.random.default_rng(1).normal(size=(2, 21, 21)), {"n": 21}
    jobs = [node.job(source, "k", arrays, [21, 13], settings) for source in ORDINARY]
    for source, wanted in zip(ORDINARY, node.run(jobs, with_gpu_js=True), strict=True):
        found = js(source, output=[21, 13], constants=settings)(*arrays)
        np.testing.assert_allclose(found.ravel(), wanted, rtol=1e-5, atol=1e-6)
