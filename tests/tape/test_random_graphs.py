"""Replay equals eager execution on random graphs, and both equal PyTorch."""

import pytest

from tests.tape import random_training, random_views
from tests.tape.random_graphs import ExactProgram, Program, check


def each_checked(check, seeds, *arguments, **keywords):
    """What `check` gives for each seed. Whatever it raises names the seed."""
    results = []
    for seed in seeds:
        try:
            results.append(check(seed, *arguments, **keywords))
        except Exception as error:
            error.add_note(f"seed {seed}")
            raise
    return results


@pytest.mark.parametrize("kind", [Program, ExactProgram])
@pytest.mark.parametrize("batch", range(4))
def test_replay_equals_eager(engine, batch, kind, seeds):
    count = {"emulated": 2, "opencl": 2, "webgpu": 2}.get(engine, 8)
    each_checked(check, seeds(range(batch * count, (batch + 1) * count)), kind=kind)


@pytest.mark.parametrize("batch", range(4))
def test_views_and_writes_equal_pytorchs(engine, batch, seeds):
    count = 15 if engine == "cpu" else 2
    modes = random_views.eagerly, random_views.in_a_tape, random_views.through_a_file
    fixed = range(batch * count, (batch + 1) * count)
    assert any(each_checked(random_views.check, fixed, modes))
    fresh = filter(random_views.is_comparable, seeds(fixed)[count:])
    each_checked(random_views.check, fresh, modes)


@pytest.mark.parametrize("batch", range(3))
def test_gradients_and_steps_equal_pytorchs_in_any_order(device, batch, seeds):
    count = 15 if device == "cpu" else 2
    each_checked(random_training.check, seeds(range(batch * count, (batch + 1) * count)))
