"""The tiled matmul, in every shape of tile, against NumPy."""

import numpy as np
import pytest

import gpu_notebook as gn
from gpu_notebook.codegen.passes import tiling
from tests.tape.oracle import data

pytestmark = pytest.mark.grids


def whole(*shape, dtype=np.float32):
    return (data(*shape) * 4).round().astype(dtype)


@pytest.mark.parametrize("tile", tiling._TILES, ids=str)
def test_every_tile_at_ragged_edges(engine, tile, monkeypatch):
    monkeypatch.setattr(tiling, "_TILES", [tile])
    a, b = whole(2, tile.rows + 3, 21), whole(2, 21, tile.columns + 29)
    dtype = np.int32 if engine == "cuda" else np.float32  # cuBLAS would take floats.
    with gn.Tape() as tape:
        out = gn.tensor(a, dtype) @ gn.tensor(b, dtype)
    tape.run()
    assert any(step.kernel.matmul for step in tape._program().steps)
    np.testing.assert_array_equal(out, a @ b)


def test_integers_wrap_and_a_long_depth_is_split(engine):
    a, b = whole(9, 1700, dtype=np.int32) << 20, whole(11, 1700, dtype=np.int32) * 999
    with gn.Tape() as tape:
        out = gn.tensor(a)[::-1] @ gn.tensor(b).T
    tape.run()
    assert tape._program().steps[0].kernel.matmul.parts == 3
    np.testing.assert_array_equal(out, a[::-1] @ b.T)


def test_an_infinity_reaches_only_its_own_row(engine):
    a, b = np.ones((70, 33), np.float32), np.ones((33, 70), np.float32)
    a[-1, -1], b[-1, 0] = np.inf, np.nan
    with np.errstate(invalid="ignore"):
        np.testing.assert_array_equal(gn.tensor(a) @ gn.tensor(b), a @ b)
