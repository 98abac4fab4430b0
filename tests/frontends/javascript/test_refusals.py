"""What is outside the dialect is a CompileError at its line."""

import pytest

import gpu_notebook as gn
from tests.frontends.javascript import fuzzing


def refusal(source):
    with pytest.raises(gn.CompileError) as caught:
        gn.compile(source, "js")
    return caught.value


def test_the_message_has_a_line_and_a_caret():
    error = refusal("function k(a) {\n  const é = a[0] + missing;\n  return é;\n}")
    assert error.line == 2
    assert str(error) == (
        "line 2: `missing` is not defined; pass it as an argument or a constant\n"
        "    2 |   const é = a[0] + missing;\n"
        "      |                    ^"
    )


@pytest.mark.parametrize(
    ("line", "told"),
    [
        ("let x = (1 + ;", "not valid JavaScript"),
        ("const s = 'text';", "cannot have a string"),
        ("const o = {x: 1};", "an object"),
        ("console.log(1);", "`console` is not defined"),
        ("for (const v of a) {}", "count with an index"),
        ("try {} catch (e) {}", "try statement"),
        ("a[0] = 1;", "cannot change `a`"),
        ("this.thread.x = 1;", "cannot assign to `this.thread.x`"),
        ("const c = 1; c++;", "`c` is constant"),
        ("let c = c + 1;", "before its declaration"),
        ("let c = 1; let c = 2;", "already declared"),
        ("this.thread.w;", "has no `w`; it has x, y, z"),
        ("this.constants.size;", "--constant size=VALUE"),
        ("Math.sine(1);", "`Math` has no `sine`"),
        ("Math.pow(1);", "takes 2 arguments, not 1"),
        ("function f(n) { return f(n); } f(1);", "recursion"),
        ("function f() {} f() + 1;", "is nothing"),
        ("const v = [1, 2, 3, 4, 5];", "2, 3 or 4 numbers"),
        ("const v = [1, 2]; v[2];", "none at 2"),
        ("const v = [1, 2]; v + v;", "`v` is an array of 2"),
        ("let v = [1, 2]; v = 3;", "cannot be a number"),
        ("let v = [1, 2], w = v; v = [3, 4]; w[0] = 5;", "may be the same array"),
        ("let v = [1, 2]; v[(v = [3, 4], 0)];", "while its array is in use"),
        (
            "let g; function f() { const v = [1, 2]; for (;;) { if (a) return v; g = v; } } "
            "f()[0]++;",
            "may be the same array",
        ),
        ("let c = a[0]; c[0]; c = 1;", "Copy the elements"),
        ("let c = [1, 2]; c = a[0]; c[0] = 1;", "may be the same array"),
        ("const m = [[1, 2], [3, 4, 5]];", "`[3, 4, 5]` is an array of 3"),
        ("const m = [[1, 2], 3];", "equal rows"),
        ("const m = [[1, 2]];", "2, 3 or 4 rows"),
        ("const m = [[1, 2], [3, 4]], n = [m, m];", "`m` is a 2 x 2 matrix"),
        ("const m = [[1, 2], [3, 4]]; m[0] = [5, 6];", "assign to its elements"),
        ("const m = [[1, 2], [3, 4]]; m[2][0];", "none at 2"),
        ("const m = [[1, 2], [3, 4]], r = m[0]; r[0] = 5;", "share a row"),
        ("const m = [[1, 2], [3, 4]], r = m[0]; m[0][0] = 5;", "share a row"),
        ("const r = [1, 2], m = [r, [3, 4]]; r[0] = 5;", "share a row"),
        ("const r = [1, 2], m = [r, r]; m[0][0] = 5;", "share a row"),
        ("let r = [1, 2]; const m = [r, r = [3, 4]];", "while its array is in use"),
        ("let m = [[1, 2], [3, 4]]; m = [1, 2, 3, 4];", "cannot be an array of 4"),
        ("const f = (v) => () => v; f(1)();", "`f` cannot return a function"),
        ("var f = () => 1;", "named with `const`"),
        ("switch (a) { case 0: let u = 1; u++; case 1: u++; }", "before its declaration"),
        ("a[1, 2];", "its own brackets"),
        ("i = 0;", "declare it with `let`"),
        ("sqrt(2);", "write `Math.sqrt`"),
        ("thread.x;", "write `this.thread`"),
        ("this.color(0.5);", "takes red, green, blue"),
        ("a[0][0] + a[1];", "`a` has 2 axes"),
        ("a[0][0][0][0][0];", "at most 4 axes"),
        ("(a[0] > 1) === 1;", "boolean with a number"),
        ("-a[0] ** 2;", "parentheses"),
        ("010;", "cannot start with 0"),
        ("a[0] ?? 1;", "the operator `??`"),
        ("typeof a;", "the operator `typeof`"),
        ("break;", "in no loop"),
        ("for (;;) {} continue;", "in no loop"),
        ("for (;;) { const f = () => { break; }; f(); }", "in no loop"),
        ("out: { for (;;) continue out; }", "in no loop with that label"),
        ("let v = Math; v = Math;", "an object, where a number or an array is needed"),
        ("a = 1 + Math.abs;", "`Math.abs` is a function"),
        ("const {x = 1} = this.thread;", "a default value"),
        ("const [p = 1] = [1, 2];", "a default value"),
        ("Math.abs`1`;", "cannot have a string"),
        ("let v; { var v; }", "`v` is already declared"),
        ("if (a) let b = 1;", "needs `{ }` around it"),
        ("const c;", "`c` needs a value"),
        ("switch (a) { default: default: }", "only one `default`"),
        ("const f = async () => 1; f();", "cannot have `async`"),
        (r"let \u{110000} = 1;", "not a valid name"),
        ("- " * 5000 + "1;", "nest 120 deep"),
        ("{" * 5000 + "}" * 5000, "nest 120 deep"),
        ("Math.abs(" * 5000 + "1" + ")" * 5000, "nest 120 deep"),
        ("for (;;) " * 110 + ";", "nest"),
    ],
    ids=lambda text: text[:30],
)
def test_refused_lines(line, told):
    error = refusal(f"function k(a) {{\n{line}\nreturn 0;\n}}")
    assert (error.line, told in str(error)) == (2, True), str(error)


@pytest.mark.parametrize(
    ("source", "told"),
    [
        ("", "there is no kernel"),
        ("function k() { return 1;", "}"),
        ("function k() { return 1; } function k() { return 2; }", "`k` is already declared"),
        (f"function k({', '.join(f'p{n}' for n in range(65))}) {{}}", "can have 64 parameters"),
        ("function k() {}", "must return a number"),
        ("function k(a) { a[0][0]; return a; }", "can give one row"),
        ("function k() { return [[1, 2], [3, 4]]; }", "returns a 2 x 2 matrix"),
        ("const M = [[1, 2], [3, 4]]; function k() { return M[0][0]++; }", "all threads share"),
        ("function k() { this.color(0, 0, 0); return 1; }", "cannot return a value too"),
        ("function f() { return g(); } function g() { return f(); }", "recursion"),
        ("const gpu = new GPU(); function k() { return 1; }", "`new`"),
        ("const gpu = new GPU(), k = gpu.createKernel(() => 1);", "write only the functions"),
        ("const R = Math.random(); function k() { return R; }", "cannot be random"),
        ("const V = [1, 2]; function k() { return V[0]++; }", "all threads share `V`"),
        ("k(); function k() { return 1; }", "outside a function"),
        ("function k() { return 1; }" + " " * 200_000, "the limit"),
        (
            "".join(f"function f{n}() {{ return f{n + 1}() + f{n + 1}(); }}" for n in range(30))
            + "function f30() { return 1; }",
            "20,000 operations",
        ),
    ],
    ids=lambda text: text[:30],
)
def test_refused_sources(source, told):
    assert told in str(refusal(source))


def test_damaged_programs_give_only_compile_errors(seeds):
    chosen = seeds(range(1000))
    assert 0.02 < fuzzing.accepted(chosen) / len(chosen) < 0.9
