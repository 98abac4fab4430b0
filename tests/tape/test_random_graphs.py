"""Replay equals eager execution on random graphs."""

import pytest

from tests.tape.random_graphs import check


@pytest.mark.parametrize("batch", range(6))
def test_replay_equals_eager(engine, batch):
    count = 2 if engine == "emulated" else 8
    for seed in range(batch * count, (batch + 1) * count):
        check(seed)
