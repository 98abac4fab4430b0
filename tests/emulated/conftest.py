"""Tests of material that was written for a GPU. They use only what the real libraries offer.

Emulation cannot be undone, so `tests/standins/test_libraries.py` runs each folder here in a process
of its own. To run one by hand:

    python -m gpu_notebook emulate --force python -m pytest tests/emulated/FOLDER

With a real GPU and no `emulate`, the same tests check that we expect what the real libraries do.
"""

from gpu_notebook.standins import emulation


def pytest_collection_modifyitems(items):
    if not emulation.is_on():
        items[:] = [item for item in items if not item.get_closest_marker("emulation_only")]
