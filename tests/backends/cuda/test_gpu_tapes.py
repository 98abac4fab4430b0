"""What only tapes on a GPU have: graphs, streams and TF32."""

import numpy as np
import pytest

import gpu_notebook as gn

pytestmark = [pytest.mark.cuda, pytest.mark.parametrize("device", ["cuda"], indirect=True)]


def test_tf32_is_off_unless_asked_for(device):
    import cupy

    array = np.random.default_rng(0).normal(size=(512, 512)).astype(np.float32)
    x, errors = gn.tensor(array), []
    for tf32 in False, True:
        with gn.Tape(tf32=tf32) as tape:
            square = x @ x
        tape.run()
        errors.append(abs(square.numpy() - array.astype(float) @ array).max())
    assert errors[0] < 5e-4
    assert errors[1] > 5e-3 or int(cupy.cuda.Device().compute_capability) < 80


def test_a_tape_runs_on_the_current_stream_and_takes_no_memory(device):
    import cupy

    x, pool = gn.ones((256, 256)), cupy.get_default_memory_pool()
    with gn.Tape() as tape:
        x += (x @ x).mean() * 0 + 1
    tape.run()
    gn.synchronize()
    before = pool.total_bytes()
    with cupy.cuda.Stream(non_blocking=True):
        tape.run(100)
        assert pool.total_bytes() == before
        assert float(cupy.from_dlpack(x).min()) == 102


def test_products_on_two_streams_at_once(device):
    """Long and thin, so that cuBLAS adds partial sums in its workspace."""
    import cupy

    def product(n):
        return rows[n] @ columns

    rows, columns = [gn.ones((32, 1 << 18)) * n for n in (1, 2)], gn.ones((1 << 18, 32))
    tapes, totals, eager = [], [gn.zeros((32, 32)) for _ in rows], []
    for n in range(2):
        with gn.Tape() as tape:
            totals[n] += product(n)
        tape.run()
        tapes.append(tape)
    streams = [cupy.cuda.Stream(non_blocking=True) for _ in rows]
    gn.synchronize()
    for n in [0, 1] * 15:
        with streams[n]:
            tapes[n].run()
            eager.append(product(n))
    gn.synchronize()
    assert [np.unique(x.numpy()).tolist() for x in totals] == [[16 << 18], [32 << 18]]
    assert [np.unique(x.numpy()).tolist() for x in eager] == [[1 << 18], [2 << 18]] * 15
