"""Breaks each lesson in every way of four kinds, and runs its tests under the checker.

python -m tests.course.mutants [PYTEST ARGUMENTS]    # as `-k scan`
"""

import collections
import inspect
import re
import signal
import sys
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
import tree_sitter
import tree_sitter_cuda

import gpu_notebook as gn

KERNELS = Path(__file__).parent / "kernels"
# From the best outcome to the worst. A mutant gets the best that any test of its lesson gives.
OUTCOMES = ("reported", "does not compile", "wrong result", "endless", "no effect")
PLAIN = {
    "atomicAdd": "old + v",
    "atomicMax": "old < v ? v : old",
    "atomicMin": "old > v ? v : old",
    "atomicOr": "old | v",
    "atomicInc": "old >= v ? 0 : old + 1",
    "atomicExch": "v",
    "atomicCAS": "old == v ? w : old",
}
_SECONDS = 30


class Mutant(NamedTuple):
    lesson: str
    kind: str
    line: int
    old: str
    source: str


def mutants(lesson):
    source = (KERNELS / f"{lesson}.cu").read_bytes()
    parser = tree_sitter.Parser(tree_sitter.Language(tree_sitter_cuda.language()))
    pending = [parser.parse(source).root_node]
    while pending:
        pending += reversed((node := pending.pop()).children)
        if change := _change(node):
            kind, part, new, *before = change
            text = (source[: part.start_byte] + new.encode() + source[part.end_byte :]).decode()
            old = " ".join(part.text.decode().split())
            yield Mutant(lesson, kind, part.start_point.row + 1, old, "".join(before) + text)


def _change(node):
    """Its kind, the part to replace, the replacement, and maybe a helper."""
    part = node.child_by_field_name
    if node.type == "call_expression":
        name = part("function").text.decode()
        if re.fullmatch(r"__syncthreads|__syncwarp|.*\bsync", name):
            return "barrier dropped", node, "(void)0"
        if name in PLAIN:
            helper = "template <class T, class V> __device__ T plain(T* p, V v, V w = V()) "
            helper += f"{{ T old = *p; *p = {PLAIN[name]}; return old; }}\n"
            return "atomic made plain", part("function"), "plain", helper
    if node.type == "subscript_expression":
        return "index shifted", part("indices"), f"[({part('indices').text.decode()[1:-1]}) + 1]"
    is_guard = node.type == "conditional_expression" and b"[" in part("consequence").text
    is_guard |= node.type == "if_statement" and not part("alternative")
    if is_guard and re.search(rb"[<>]|[=!]=", part("condition").text):
        leaves = re.match(rb"\W*(return|continue|break)\b", part("consequence").text)
        return "guard dropped", part("condition"), "(false)" if leaves else "(true)"
    return None


class Trial:
    """A pytest plugin that calls each test once for each mutant of the lessons that it uses."""

    def __init__(self):
        self.outcomes = {}

    def pytest_collection_modifyitems(self, items):
        items[:] = [item for item in items if item.callspec.params["device"] == "checked"]

    @pytest.hookimpl(tryfirst=True)
    def pytest_pyfunc_call(self, pyfuncitem):
        lessons = []
        _call(pyfuncitem, lambda name: lessons.append(name) or pyfuncitem.funcargs["lesson"](name))
        for mutant in (mutant for lesson in lessons for mutant in mutants(lesson)):
            if (before := self.outcomes.get(mutant, OUTCOMES[-1])) not in OUTCOMES[:2]:
                self.outcomes[mutant] = min(before, _try(pyfuncitem, mutant), key=OUTCOMES.index)
        return True

    def pytest_terminal_summary(self, terminalreporter):
        write = terminalreporter.write_line
        for mutant, outcome in self.outcomes.items():
            if outcome != "reported":
                write(f"{outcome}: {mutant.kind} in {mutant.lesson}:{mutant.line}: {mutant.old}")
        counts = collections.Counter((m.kind, outcome) for m, outcome in self.outcomes.items())
        for (kind, outcome), count in sorted(counts.items()):
            write(f"{count:5} {kind}: {outcome}")


def _call(item, lesson):
    given = item.funcargs | {"lesson": lesson, "rng": np.random.default_rng(0)}
    item.function(**{name: given[name] for name in inspect.signature(item.function).parameters})


def _try(item, mutant):
    def lesson(name):
        is_mutant = name == mutant.lesson
        return gn.compile(mutant.source, check=True) if is_mutant else item.funcargs["lesson"](name)

    signal.alarm(_SECONDS)
    try:
        with warnings.catch_warnings(action="ignore"):
            _call(item, lesson)
    except gn.KernelError:
        return "reported"
    except gn.CompileError:
        return "does not compile"
    except KeyboardInterrupt:
        if signal.alarm(0):
            raise
        return "endless"
    except (AssertionError, IndexError, ValueError):
        return "wrong result"
    finally:
        signal.alarm(0)
    return "no effect"


if __name__ == "__main__":
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    arguments = [str(KERNELS.parent), "-q", "--timeout=0", *sys.argv[1:]]
    sys.exit(pytest.main(arguments, plugins=[Trial()]))
