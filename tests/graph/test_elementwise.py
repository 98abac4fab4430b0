"""A row of the elementwise table is all that the graph needs of a primitive."""

import numpy as np
import pytest

import gpu_notebook as gn
from gpu_notebook.graph import elementwise
from gpu_notebook.graph.inference import infer
from gpu_notebook.graph.primitives import DTYPES
from gpu_notebook.tensors.ops.primitive import apply
from tests.tape.oracle import assert_close, data
from tests.tape.random_windows import run


@pytest.mark.parametrize("op", elementwise.TABLE)
def test_a_row_says_what_its_primitive_takes_and_gives(op):
    row = elementwise.TABLE[op]
    for dtype in DTYPES:
        operands = [np.ones((2, 1), dtype), np.ones(3, dtype)][: row.operands]
        with pytest.raises(ValueError, match=f"{op} cannot take"):
            infer(op, operands * 2 if dtype.kind in row.kinds else operands, ())
        if dtype.kind in row.kinds:
            shape, result = infer(op, operands, ())
            found = row.evaluate(*operands)
            assert (found.shape, found.dtype.kind) == (shape, result.kind)


@pytest.mark.parametrize("mode", ["eager", "file"])
def test_a_new_row_runs_and_fuses(engine, mode, monkeypatch):
    """Every dialect has a function called `floor`, so it needs no spelling."""
    monkeypatch.setitem(elementwise.TABLE, "floor", elementwise.Elementwise(1, "f", np.floor))
    x = data(3, 5)
    (out,) = run(lambda: [apply("floor", [gn.tensor(x)]) + 1], mode)
    assert_close(out, np.floor(x) + 1)
