import pytest

from gpu_notebook.emulator.threads import scalar


@pytest.fixture(autouse=True)
def _keep_lanes(monkeypatch):
    """Many of these kernels would get one lane, which needs none of the ways that they test."""
    monkeypatch.setattr(scalar, "suits_one_lane", lambda *_: False)
