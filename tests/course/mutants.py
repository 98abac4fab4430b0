"""Breaks each lesson in every way of several kinds, and runs its tests under the checker.

Where the report has advice, it is followed, and the test must then pass with no report.

python -m tests.course.mutants [--kind WORD] [PYTEST ARGUMENTS]    # as `--kind atomic -k scan`
"""

import argparse
import collections
import inspect
import re
import signal
import sys
import warnings
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import numpy as np
import pytest

import gpu_notebook as gn
from gpu_notebook.backends.cpu.advice.words import Cure, Fact
from gpu_notebook.backends.faults import FaultReport
from tests.course.following import OWN_INDEX, cures, follow, nodes, replace

KERNELS = Path(__file__).parent / "kernels"
# From the best outcome to the worst. A mutant gets the best that any test of its lesson gives.
OUTCOMES = ("reported", "does not compile", "warned", "wrong result", "endless", "no effect")
# These make threads share what they are not meant to. Only the kernel's author can know that.
ACCIDENTS = ("index shifted", "guard dropped", "block index dropped")
MISLED = "the advice misleads"
PLAIN = {
    "atomicAdd": "old + v",
    "atomicMax": "old < v ? v : old",
    "atomicMin": "old > v ? v : old",
    "atomicOr": "old | v",
    "atomicInc": "old >= v ? 0 : old + 1",
    "atomicExch": "v",
    "atomicCAS": "old == v ? w : old",
}
_GLOBAL_INDICES = (
    "blockIdx.x*blockDim.x+threadIdx.x",
    "threadIdx.x+blockIdx.x*blockDim.x",
    "blockDim.x*blockIdx.x+threadIdx.x",
)
_SECONDS = 30


class Mutant(NamedTuple):
    lesson: str
    kind: str
    line: int
    old: str
    source: str


class Result(NamedTuple):
    outcome: str
    report: FaultReport | None = None


def mutants(lesson):
    source = (KERNELS / f"{lesson}.cu").read_text(encoding="utf-8")
    for node in nodes(source):
        for kind, part, new, *before in _changes(node):
            old, text = " ".join(part.text.decode().split()), replace(source, part, new)
            yield Mutant(lesson, kind, part.start_point.row + 1, old, "".join(before) + text)


def _changes(node):
    """For each: its kind, the part to replace, the replacement, and maybe a helper."""
    part, text = node.child_by_field_name, node.text.decode()
    if node.type == "call_expression":
        yield from _call_changes(node, part("function").text.decode())
    if node.type == "expression_statement" and text == "__syncthreads();":
        test = "< 4" if node.start_point.row % 2 else "% 4"
        yield "barrier under a condition", node, f"if (threadIdx.x {test}) {text}"
    if node.type == "compound_statement" and (found := _drawn_in(node)):
        yield "barrier drawn into a condition", node, found
    if node.type == "binary_expression" and text.replace(" ", "") in _GLOBAL_INDICES:
        yield "block index dropped", node, OWN_INDEX
    if node.type == "subscript_expression":
        yield "index shifted", part("indices"), f"[({part('indices').text.decode()[1:-1]}) + 1]"
    is_guard = node.type == "conditional_expression" and b"[" in part("consequence").text
    is_guard |= node.type == "if_statement" and not part("alternative")
    if is_guard and re.search(rb"[<>]|[=!]=", part("condition").text):
        leaves = re.match(rb"\W*(return|continue|break)\b", part("consequence").text)
        yield "guard dropped", part("condition"), "(false)" if leaves else "(true)"


def _call_changes(node, name):
    function = node.child_by_field_name("function")
    if re.fullmatch(r"__syncthreads|__syncwarp|.*\bsync", name):
        yield "barrier dropped", node, "(void)0"
    if name == "__syncthreads":
        yield "barrier made a shuffle", node, "__shfl_sync(~0u, 0, 0)"
    if name == "__threadfence":
        yield "fence dropped", node, "(void)0"
    if name in PLAIN:
        helper = "template <class T, class V> __device__ T plain(T* p, V v, V w = V()) "
        helper += f"{{ T old = *p; *p = {PLAIN[name]}; return old; }}\n"
        yield "atomic made plain", function, "plain", helper
        yield "atomic only for a block", function, f"{name}_block"
    if name == "atomicAdd" and node.parent.type == "expression_statement":
        place, value = (
            n.text.decode() for n in node.child_by_field_name("arguments").named_children
        )
        lines = (
            f"{{ auto w = {value}; auto p = {place}; auto v = w;\nauto old = *p;\n*p = old + v; }}"
        )
        yield "atomic made two lines", node.parent, lines


def _drawn_in(block):
    """Its text, with a barrier moved into the `if` that stands before it."""
    for before, node in zip(block.named_children, block.named_children[1:], strict=False):
        is_if = before.type == "if_statement" and not before.child_by_field_name("alternative")
        if is_if and node.text == b"__syncthreads();":
            body, data = before.child_by_field_name("consequence"), block.text
            start, end = body.start_byte - block.start_byte, node.end_byte - block.start_byte
            return (data[:start] + b"{ " + data[start:end] + b" }" + data[end:]).decode()
    return None


def attempt(test, source):
    """`test` is given the module."""
    warned = []
    try:
        with (
            mock.patch.object(FaultReport, "warn", lambda report, *_: warned.append(report)),
            warnings.catch_warnings(action="ignore"),
        ):
            test(gn.compile(source, device="cpu", check=True))
    except gn.KernelError as error:
        return Result("reported", error._report)
    except gn.CompileError:
        return Result("does not compile")
    except (AssertionError, IndexError, ValueError):
        return Result("warned", warned[0]) if warned else Result("wrong result")
    return Result("warned", warned[0]) if warned else Result("no effect")


def judge(mutant, report, run):
    """What comes of following a report's advice. `run` gives the Result for a source."""
    rows = cures(report)
    if not rows:
        return "no advice"
    is_moot = mutant.kind in ACCIDENTS
    is_moot &= all(row.if_shared or row.kind is Cure.ONE_WRITER for row in rows)
    source = follow(mutant.source, rows)
    result = run(source) if source else None
    if result and result.outcome == "no effect":
        return "the advice mends it"
    if is_moot and (result is None or _orders_them(report, result)):
        return "the advice is to check the index or the guard"
    return MISLED


def _orders_them(report, result):
    """Whether a cure for threads that are meant to share has done what it says."""
    if result.report is None:
        return result.outcome != "does not compile"
    is_partial = any(row.kind in (Fact.ONE_ROUND, Fact.IN_PLACE) for row in report.advice)
    is_same = (result.report.who, _without_lines(result.report)) == (
        report.who,
        _without_lines(report),
    )
    return result.report.title != "divergent barrier" and (is_partial or not is_same)


def _without_lines(report):
    return re.sub(r"line \d+", "", report.what), [report.source.line(n) for n in report.lines]


class Trial:
    """A pytest plugin that calls each test once for each mutant of the lessons that it uses."""

    def __init__(self, kinds):
        self.kinds, self.results, self.verdicts = kinds, {}, {}

    def pytest_collection_modifyitems(self, items):
        """A lesson that is warned of as it stands is left out."""
        items[:] = [item for item in items if "checked" in item.name and "warned" not in item.name]

    @pytest.hookimpl(tryfirst=True)
    def pytest_pyfunc_call(self, pyfuncitem):
        lessons = []
        _call(pyfuncitem, lambda name: lessons.append(name) or pyfuncitem.funcargs["lesson"](name))
        for mutant in (mutant for lesson in lessons for mutant in mutants(lesson)):
            before = self.results.get(mutant, Result(OUTCOMES[-1]))
            if re.search(self.kinds, mutant.kind) and before.outcome not in OUTCOMES[:2]:
                self._try(pyfuncitem, mutant, before)
        return True

    def _try(self, item, mutant, before):
        def run(source):
            return _in_time(item, mutant.lesson, source)

        result = min(before, run(mutant.source), key=lambda each: OUTCOMES.index(each.outcome))
        self.results[mutant] = result
        if result.report and result is not before:
            self.verdicts[mutant] = judge(mutant, result.report, run)

    def pytest_terminal_summary(self, terminalreporter):
        write, counts = terminalreporter.write_line, collections.Counter()
        for mutant, (outcome, report) in self.results.items():
            verdict = self.verdicts.get(mutant)
            counts[mutant.kind, f"{outcome}, and {verdict}" if verdict else outcome] += 1
            place = f"{mutant.kind} in {mutant.lesson}:{mutant.line}: {mutant.old[:60]}"
            if verdict == MISLED:
                write(f"{MISLED}: {place}\n{report}")
            elif outcome != "reported":
                write(f"{outcome}: {place}")
            elif verdict == "no advice" and mutant.kind not in ACCIDENTS:
                write(f"{verdict}: {place}: {report.headline}")
        for (kind, outcome), count in sorted(counts.items()):
            write(f"{count:5} {kind}: {outcome}")


def _call(item, lesson):
    given = item.funcargs | {"lesson": lesson, "rng": np.random.default_rng(0)}
    item.function(**{name: given[name] for name in inspect.signature(item.function).parameters})


def _in_time(item, lesson, source):
    def test(module):
        _call(item, lambda name: module if name == lesson else item.funcargs["lesson"](name))

    signal.alarm(_SECONDS)
    try:
        return attempt(test, source)
    except KeyboardInterrupt:
        if signal.alarm(0):
            raise
        return Result("endless")
    finally:
        signal.alarm(0)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(allow_abbrev=False)
    parser.add_argument("--kind", default="", help="a regular expression")
    options, rest = parser.parse_known_args()
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    trial = Trial(options.kind)
    arguments = [str(KERNELS.parent), "-q", "--timeout=0", *rest]
    sys.exit(pytest.main(arguments, plugins=[trial]) or MISLED in trial.verdicts.values())
