"""What the checks that nobody asked for cost, beside the same work with `check=False`."""

import io
import secrets
from collections.abc import Iterator
from contextlib import redirect_stdout

import gpu_notebook as gn
from benchmarks import assorted, ours, workloads
from benchmarks.report import AtMost, Row, with_summary
from benchmarks.suites import compiling
from benchmarks.timing import Contender, medians

_PEER = "check=False"
_TARGET = AtMost(2)


def against_none() -> Iterator[Row]:
    small = [*workloads.simulator_size(), *assorted.kernels(256)]
    large = [*workloads.full_size(), *assorted.kernels()]
    for title, works, is_new in [
        ("new, small", small, True),
        ("new, large", large, True),
        ("again, small", small, False),
    ]:
        yield from with_summary(_cell(f"{title}: {work.name}", work, is_new) for work in works)
    for work in workloads.nothing(), workloads.tree_sum(22):
        pair = [ours.contender(work, check=check) for check in (None, False)]
        yield _row(f"a later launch: {work.name}", pair, AtMost(1.05), rounds=15)
    for path in sorted(workloads.KERNELS.glob("programs/*.cu")):
        pair = [_program(path.read_text(encoding="utf-8"), check) for check in (None, False)]
        yield _row(f"a new program: {path.stem.replace('_', ' ')}", pair, _TARGET)


def _cell(title: str, work: workloads.Workload, is_new: bool) -> Row:
    pair = [compiling.contender(work, check, is_new) for check in (None, False)]
    return _row(title, pair, _TARGET)


def _row(title: str, pair: list[Contender], target: AtMost, rounds: int = 5) -> Row:
    checked, unchecked = medians(pair, rounds)
    return Row(title, checked, _PEER, unchecked, target)


def _program(source: str, check: bool | None) -> Contender:
    """It checks its own results, and has `NEW` where a constant defeats the build cache."""

    def run() -> None:
        text = source.replace("NEW", str(2 + secrets.randbits(30)))
        with redirect_stdout(io.StringIO()):
            result = gn.run_program(text, check=check)
        assert result.returncode == 0, result.stdout

    run()
    return Contender(run)
