"""Seeded programs that must give exactly what Node gives: `python -m ... FIRST COUNT`.

Each operation on fractions stands in `Math.fround`, and no divisor is an integer's -0. Odd
seeds have no floats at all, so their quotients and roots can go anywhere.
"""

import random
import sys

import numpy as np

import gpu_notebook as gn
from tests.frontends.javascript import node

_INTEGERS = [0, 1, 2, 3, 5, 7, 31, 32, 100, 255, 4097, 65536, 16777217, 2**31 - 1, 2**31, 2**32 + 5]
_PARAMETERS = "a, b, i32, u32, i64, u8, n, m, f"
_INTEGER_ARRAYS = [
    ("i4", -(2**31), 2**31),
    ("u4", 0, 2**32),
    ("i8", -(2**53), 2**53),
    ("u1", 0, 256),
]
_OUTPUTS = [[37], [19, 9], [3, 4, 2]]


class Generator:
    def __init__(self, seed):
        self.random, self.count = random.Random(seed), 0
        self.scope = {"integer": ["n", "m"], "real": [], "small": [], "fixed": [], "helper": []}
        self.loops, self.result, self.has_floats = [], None, seed % 2 == 0

    def pick(self, *choices):
        choice = self.random.choice(choices)
        return choice() if callable(choice) else choice

    def name(self):
        self.count += 1
        return f"{self.pick('v', 'int', 'é', '$', '_')}{self.count}"

    def integer(self, depth=3):
        def w():
            return self.integer(depth - 1)

        if depth <= 0 or self.random.random() < 0.15:
            return self.pick(
                lambda: self.pick(*self.scope["integer"], *self.scope["fixed"]),
                lambda: self.pick(*self.scope["integer"], *self.scope["fixed"]),
                lambda: f"({self.pick('', '', '-')}{self.pick(*_INTEGERS, *range(1, 9))})",
                lambda: self.pick("t.x", "t.x", "t.y", "t.z", "width", "a.length", "b[0].length"),
            )
        return self.pick(
            *[lambda: f"({w()} {self.pick('+', '-', '*', '+', '-')} {w()})"] * 4,
            lambda: f"({w()} % {self.pick(w, '7', 'width')})",
            lambda: f"({w()} {self.pick('&', '|', '^', '<<', '>>', '>>>')} {w()})",
            lambda: f"({self.pick('-', '~', '+')}{w()})",
            lambda: f"Math.{self.pick('min', 'max', 'imul')}({w()}, {w()})",
            lambda: f"Math.{self.pick('abs', 'sign', 'clz32')}({w()})",
            lambda: f"{self.rounding()}({w()} / ({self.pick(w, '3', 'width')} + 0))",
            lambda: f"{self.rounding()}({self.pick(self.real(depth - 1), f'Math.sqrt({w()})')})",
            lambda: f"({self.test(depth - 1)} ? {w()} : {w()})",
            lambda: f"({w()} {self.pick('&&', '||')} {w()})",
            lambda: f"(+{self.test(depth - 1)})",
            lambda: self.change(depth - 1),
            lambda: f"{self.pick(*self.scope['helper'], 'Math.max')}({w()}, {w()})",
            lambda: self.element(w) if self.scope["small"] else w(),
            lambda: f"{self.pick('i32', 'u32', 'i64', 'u8')}[{self.pick('t.x', w, w() + ' & 7')}]",
            *[lambda: self.quotient(depth - 1)] * (0 if self.has_floats else 5),
        )

    def quotient(self, depth):
        """Powers stay below 2^53, and logarithms are rounded, since the last bits are open."""
        a, b, smooth = self.integer(depth), self.integer(depth), self.pick("log2", "log10", "cbrt")
        return self.pick(
            f"({a} / ({b} + 0))",
            f"({a} / {self.pick(2, 3, 7)})",
            f"({a} / {self.pick(2, 3, 7)})",
            f"Math.sqrt(Math.abs({a}))",
            f"Math.pow(({a} | 0) % 99, {b} & 7)",
            f"({self.pick(2, 3, 7)} ** ({a} & 15))",
            f"Math.{self.pick('floor', 'ceil')}(Math.{smooth}({a} | 0))",
            f"Math.hypot({a}, {b})",
        )

    def rounding(self):
        return self.pick("Math.floor", "Math.ceil", "Math.trunc", "Math.round", "~~")

    def element(self, integer):
        return (
            f"{self.pick(*self.scope['small'])}[{self.pick('0', '2', lambda: integer() + ' & 1')}]"
        )

    def change(self, depth):
        name, sign = self.pick(*self.scope["integer"]), self.pick("++", "--")
        operator = self.pick("=", "+=", "-=", "*=", "%=", "^=", ">>=", "|=", "&&=", "||=")
        return self.pick(
            f"({name}{sign})", f"({sign}{name})", f"({name} {operator} {self.integer(depth)})"
        )

    def real(self, depth=3):
        def r():
            return self.real(depth - 1)

        if not self.has_floats:
            return self.integer(depth)
        if depth <= 0:
            return self.pick(*self.scope["real"], "f", "0.375", "a[t.x]", "Math.fround(0.1)")
        return self.pick(
            *[lambda: f"Math.fround({r()} {self.pick('+', '-', '*', '/', '%')} {r()})"] * 3,
            lambda: f"Math.fround({self.integer(depth - 1)} + 0)",
            lambda: f"Math.fround(Math.{self.pick('sqrt', 'abs')}({r()}))",
            lambda: f"a[{self.pick(self.integer(depth - 1) + ' % 40', self.integer(1), r)}]",
            lambda: f"b[{self.integer(depth - 1)} & 7][{self.integer(1)} / 2]",
            lambda: f"({self.test(depth - 1)} ? {r()} : {r()})",
        )

    def test(self, depth=2):
        side = self.pick(*[lambda: self.integer] * 3, lambda: self.real)
        sign = self.pick("<", "<=", ">", ">=", "===", "!==", "==", "!=", "<", ">")
        if depth > 0 and self.random.random() < 0.3:
            return (
                f"({self.pick('!', '')}{self.test(depth - 1)} {self.pick('&&', '||')} !{side(1)})"
            )
        return f"({side(depth)} {sign} {self.pick(side(depth), self.integer(0))})"

    def block(self, depth, **added):
        outer = self.scope
        self.scope = {kind: [*names, *added.get(kind, [])] for kind, names in outer.items()}
        text = "\n".join(self.statement(depth - 1) for _ in range(self.random.randint(1, 4)))
        text += f"\nsum = (Math.imul(sum, 31) + ({self.integer(1)} | 0)) | 0;"
        self.scope = outer
        return f"{{\n{text}\n}}"

    def statement(self, depth):
        simple = [self.declaration, self.declaration, self.assignment, self.assignment, self.jump]
        nested = [
            lambda: f"if {self.test()} {self.block(depth)}",
            lambda: f"if {self.test()} {self.block(depth)} else {self.block(depth)}",
            *[lambda: self.loop(depth)] * 2,
            lambda: self.switch(depth),
            lambda: self.helper(depth),
        ]
        return self.pick(*simple, *nested * (depth > 0))

    def declaration(self):
        kind, name = self.pick("integer", "integer", "real", "small", "fixed"), self.name()
        value = self.real() if kind == "real" else self.integer()
        value = f"[{value}, {self.integer(1)}, {self.integer(1)}]" if kind == "small" else value
        self.scope[kind].append(name)
        return f"{'const' if kind == 'fixed' else self.pick('let', 'var')} {name} = {value};"

    def assignment(self):
        one, other = (self.pick(*self.scope["integer"]) for _ in range(2))
        choices = [f"{self.change(3)};", f"[{one}, {other}] = [{self.integer(1)}, {one}];"]
        choices += [f"{name} = {self.real()};" for name in self.scope["real"][-2:]]
        for name in self.scope["small"][-1:]:
            choices += [f"{self.element(lambda: self.integer(1))} += {self.integer(2)};"]
            choices += [f"{name} = [{name}[1], {self.integer(1)}, {name}[0]];"]
        return self.pick(*choices)

    def jump(self):
        jumps = [f"{word} {label}" for label in self.loops for word in ("break", "continue")]
        jumps += ["break", "continue"] * bool(self.loops)
        return f"if {self.test()} {self.pick(*jumps, lambda: 'return ' + self.result())};"

    def loop(self, depth):
        i, label = self.name(), self.name()
        fraction = "2.5" if self.has_floats else "(5 / 2)"
        end = self.pick("3", f"({self.integer(1)} & 7)", "t.x % 5", "Math.min(m, 4)", fraction)
        self.loops.append(label)
        body = self.block(depth, fixed=[i])
        self.loops.pop()
        return self.pick(
            f"{label}: for (let {i} = {self.pick(0, -2)}; {i} < {end}; {i}++) {body}",
            f"{label}: for (var {i} = Math.floor({end}); {i} >= 0; {i} -= 2) {body}",
            f"{label}: for (let {i} = 1; {i} <= 2 ** 33 && {self.test(1)}; {i} *= 2000) {body}",
            f"let {i} = 0; {label}: while ({i}++ < {end}) {body}",
            f"let {i} = 0; {label}: do {body} while (++{i} < {end});",
        )

    def switch(self, depth):
        heads = [f"case {self.pick(n, lambda: self.integer(0))}:" for n in range(3)] + ["default:"]
        self.random.shuffle(heads)
        cases = (f"{head} {self.block(depth - 1)} {self.pick('break;', '')}" for head in heads[1:])
        return f"switch ({self.integer(2)} % 4) {{ {' '.join(cases)} }}"

    def helper(self, depth):
        name, parameters = self.name(), [self.name(), self.name()]
        outer, self.loops, self.result = (self.loops, self.result), [], lambda: self.integer(1)
        known, self.scope = self.scope, {**self.scope, "small": [], "helper": []}
        body = f"{{ {self.block(depth - 1, integer=parameters)} return {parameters[0]}; }}"
        (self.loops, self.result), self.scope = outer, known
        self.scope["helper"].append(name)
        listed = ", ".join(parameters)
        return self.pick(
            f"function {name}({listed}) {body}", f"const {name} = ({listed}) => {body};"
        )

    def program(self):
        self.result = lambda: (
            f"[sum % 1000003, {self.integer(1)} % 65521, {self.integer()}, {self.real()}]"
        )
        body = "\n".join(self.statement(3) for _ in range(8))
        start = "const t = this.thread, {x: width} = this.output; let sum = 0;"
        return f"function kernel({_PARAMETERS}) {{\n{start}\n{body}\nreturn {self.result()};\n}}"


def case(seed):
    rng = np.random.default_rng(seed)
    arrays = [(rng.normal(size=shape) * 9).astype(np.float32) for shape in (37, (6, 5))]
    for dtype, low, high in _INTEGER_ARRAYS:
        arrays.append((rng.integers(low, high, 30) >> rng.choice([0, 0, 5, 29], 30)).astype(dtype))
    if seed % 5 < 2:  # Small elements have ranges, and are float32.
        arrays[2:] = (np.fmod(x, 99) for x in arrays[2:])
    integers = [int(rng.choice(_INTEGERS)) * int(rng.choice([1, 1, -1])) for _ in range(2)]
    return Generator(seed).program(), [*arrays, *integers, 2.75], _OUTPUTS[seed % 3]


def check(seeds, compile=lambda source: gn.compile(source, "js")):
    cases = [case(seed) for seed in seeds]
    answers = node.run([node.job(source, "kernel", *rest) for source, *rest in cases])
    for seed, (source, arguments, output), wanted in zip(seeds, cases, answers, strict=True):
        found = compile(source)["kernel"](*arguments, output=output)
        np.testing.assert_array_equal(found.ravel(), wanted, f"seed {seed}:\n{source}")


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:])
    for start in range(first, first + count, 20):
        check(range(start, min(start + 20, first + count)))
    print(f"{count} programs agree with Node")
