import pytest

from gpu_notebook.emulator.ir import verifier


@pytest.fixture(autouse=True, scope="module")
def verify_each_pass():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(verifier, "in_all_compiles", True)
        yield
