"""Damaged programs, of which only CompileError may come: `python -m ... FIRST COUNT`."""

import random
import re
import sys

import gpu_notebook as gn
from tests.frontends.javascript.test_language import BODIES, ORDINARY

_WORDS = re.findall(
    r"\S+",
    r"""this color thread constants Math length r => ... ?. ?? ** = , ; : ? . ( ) [ ] { } function
    return break continue const let var if else for while do switch case default new typeof async
    yield class null undefined true 'x' `x` /x/ 1n 08 0x 1e999 -0 .5 NaN a p x \u{110000} é /* */ //
    [] {} () [1,2] {x} [x] label: arguments import export <a> # @ * ++ in of""",
)
_TOKEN = re.compile(r"\+\+|--|&&|\|\||=>|>>>|<<|\*\*|\d*\.?\d\w*|[\w$\\]+|[^\w\s]=*")
_SOURCES = [
    *(
        f"function k(a, p) {{ const {{x}} = this.thread; {body[:600]} }}"
        for body in BODIES.values()
    ),
    *ORDINARY,
    "const N = 2; const k = (i) => { this.color(i[N][this.thread.x]); };",
]


def damaged(seed):
    chance = random.Random(seed)
    tokens, others = (_TOKEN.findall(chance.choice(_SOURCES)) for _ in range(2))
    for _ in range(chance.randint(1, 2)):
        at, start = chance.randrange(len(tokens)), chance.randrange(len(others))
        new = [[], [chance.choice(_WORDS)], [chance.choice(tokens)], others[start : start + 4]]
        tokens[at : at + chance.choice([0, 1, 1, 1, 3])] = chance.choice(new)
    return " ".join(tokens)


def accepted(seeds):
    """How many were not refused. Their code is generated too."""
    count = 0
    for seed in seeds:
        try:
            count += bool(
                gn.compile(damaged(seed), "js", constants={"n": 3}, check=seed % 2).source()
            )
        except gn.CompileError:
            pass
        except Exception as error:
            raise AssertionError(f"seed {seed}: {damaged(seed)}") from error
    return count


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:])
    print(f"{accepted(range(first, first + count))} of {count} compiled, and the rest were refused")
