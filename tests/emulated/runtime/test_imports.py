"""The import hook, in a process that was started under emulation."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.emulation_only


def test_a_child_has_the_stand_ins_and_still_runs_the_users_sitecustomize(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("print('customised')")
    paths = os.pathsep.join([os.environ["PYTHONPATH"], str(tmp_path)])
    code = "import sys; print('gpu_notebook' in sys.modules); import cupy; print(cupy.__file__)"
    said = subprocess.check_output(
        [sys.executable, "-c", code], env={**os.environ, "PYTHONPATH": paths}, text=True
    ).splitlines()
    assert said[:2] == ["customised", "False"]
    assert Path(said[2]).parts[-4:-1] == ("standins", "packages", "cupy")
