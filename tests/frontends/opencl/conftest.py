import pytest

from tests.conftest import using


@pytest.fixture(scope="module", autouse=True)
def _needs_opencl():
    with using("opencl"):
        pass
