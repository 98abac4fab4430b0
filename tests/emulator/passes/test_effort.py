"""The estimate of a thread's work."""

import pytest

from gpu_notebook.emulator.analysis import loops
from gpu_notebook.emulator.analysis.effort import Effort, Given
from gpu_notebook.emulator.lowering.simplify import simplify
from tests.emulator.passes.kernels import lowered


def test_nested_loops_multiply_their_rounds():
    body = "for (int j = 0; j < n; j++) for (int i = t; i < n; i += 2) a[i] += j;"
    function = lowered(body, simplify).entry
    effort = Effort(function, loops.find_loops(function))

    def instructions(n):
        return effort.instructions(lambda name: n if isinstance(name, Given) else 0)

    assert instructions(3000) / instructions(1000) == pytest.approx(9, rel=0.01)
