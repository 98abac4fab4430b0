"""A row of the elementwise table is all that the graph needs of a primitive."""

import numpy as np
import pytest

from gpu_notebook.graph import elementwise
from gpu_notebook.graph.inference import infer
from gpu_notebook.graph.primitives import DTYPES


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
