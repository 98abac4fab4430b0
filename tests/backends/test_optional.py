"""A user's file or folder that has the name of an optional library."""

import subprocess
import sys

import pytest

SCRIPT = """
import gpu_notebook as gn
print(gn.ones(2).sum().item(), gn.device(), "cuda" in gn.devices())
try:
    gn.use("cuda")
except gn.DeviceError as error:
    print(error)
"""
# As if CuPy were not installed, since an installed package comes before a plain folder.
WITHOUT_CUPY = """
import sys
from importlib.machinery import PathFinder
class Here:
    def find_spec(name, path, target=None):
        return PathFinder.find_spec(name, ["."]) if name == "cupy" else None
sys.meta_path.insert(0, Here)
"""


@pytest.mark.parametrize(
    ("file", "start", "told"),
    [
        ("cupy/cuda/lesson.ipynb", WITHOUT_CUPY, "CuPy, which is not installed"),
        ("cupy/__init__.py", "", "cupy (rename that)"),
        ("cupy.py", "", "cupy.py (rename that)"),
    ],
    ids=["folder", "package", "file"],
)
def test_cupy(tmp_path, file, start, told):
    (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / file).write_text("raise SystemExit('the file was run')")
    command = [sys.executable, "-c", start + SCRIPT]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.startswith("2.0 cpu False\n"), done.stderr
    assert told in done.stdout


def test_pyopencl_and_wgpu(tmp_path):
    (tmp_path / "pyopencl.py").write_text("raise SystemExit('the file was run')")
    (tmp_path / "wgpu").mkdir()
    (tmp_path / "wgpu/__init__.py").touch()
    command = [sys.executable, "-m", "gpu_notebook", "info"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert done.stdout.count("(rename that)") == 2
