"""These tests take turns, so that pytest's processes build the standard libraries only once."""

import os
import time
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def _one_at_a_time(monkeypatch):
    monkeypatch.chdir(Path(__file__).parent)
    lock = Path(os.environ["GPU_NOTEBOOK_CACHE"], "programs.lock")
    while True:
        try:
            lock.mkdir()
            break
        except FileExistsError:
            time.sleep(0.05)
    yield
    lock.rmdir()
