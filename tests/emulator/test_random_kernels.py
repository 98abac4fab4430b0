"""For more seeds: `python -m tests.emulator.random_kernels FIRST COUNT [--device cuda]`."""

import pytest

from tests.emulator.random_kernels.case import Case


@pytest.mark.filterwarnings("ignore::gpu_notebook.errors.CompileWarning")
@pytest.mark.parametrize("first", range(0, 20, 4))
def test_kernels_agree_with_the_model(build, seeds, first):
    for seed in seeds(range(first, first + 4)):
        case = Case(seed)
        try:
            assert case.differences(build(case.source)) == []
        except Exception as error:
            error.add_note(case.source)  # It starts with the seed.
            raise
