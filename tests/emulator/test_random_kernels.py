"""For more seeds: `python -m tests.emulator.random_kernels FIRST COUNT [--device cuda]`."""

import pytest

from tests.emulator.random_kernels.case import Case


@pytest.mark.filterwarnings("ignore::gpu_notebook.errors.CompileWarning")
@pytest.mark.parametrize("seed", range(20))
def test_kernel_agrees_with_the_model(build, seed):
    case = Case(seed)
    print(case.source)  # Shown on failure.
    assert case.differences(build(case.source)) == []
