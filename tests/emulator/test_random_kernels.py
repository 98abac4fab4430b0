"""For more seeds: `python -m tests.emulator.random_kernels --help`."""

import pytest

import gpu_notebook as gn
from tests.emulator import strategies
from tests.emulator.random_kernels.case import Case, FreeCase


@pytest.mark.filterwarnings("ignore::gpu_notebook.errors.CompileWarning")
@pytest.mark.parametrize("first", range(0, 20, 4))
def test_kernels_agree_with_the_model(build, seeds, first):
    for seed in seeds(range(first, first + 4)):
        assert_agrees(Case(seed), build)


@pytest.mark.filterwarnings("ignore::gpu_notebook.errors.CompileWarning")
@pytest.mark.parametrize("kind", [Case, FreeCase])
@pytest.mark.parametrize("first", range(0, 16, 4))
def test_tuned_builds_agree_with_the_model(cpu, seeds, kind, first):
    for seed in seeds(range(first, first + 4)):
        with strategies.forced(strategies.drawn(seed)):
            assert_agrees(kind(seed), lambda source: gn.compile(source, check=False))


def assert_agrees(case, build):
    try:
        assert case.differences(build(case.source)) == []
    except Exception as error:
        error.add_note(case.source)  # It starts with the seed.
        raise
