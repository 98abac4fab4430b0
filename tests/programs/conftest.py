"""One build cache for all of pytest's processes, so that the standard libraries are built once."""

import os
import time
from pathlib import Path

import pytest

HERE = Path(__file__).parent


@pytest.fixture(scope="session")
def shared_cache(tmp_path_factory):
    own = tmp_path_factory.getbasetemp()
    return (own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "programs"


@pytest.fixture(autouse=True)
def _one_at_a_time(shared_cache, monkeypatch):
    """A test that ran beside another might build what that one is building."""
    monkeypatch.setenv("GPU_NOTEBOOK_CACHE", str(shared_cache))
    monkeypatch.chdir(HERE)
    lock = shared_cache.with_suffix(".lock")
    while True:
        try:
            lock.mkdir()
            break
        except FileExistsError:
            time.sleep(0.05)
    yield
    lock.rmdir()
