"""What needs a Python of its own: a late start, several GPUs, and a setup.py."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from gpu_notebook.toolchain import toolkit

SOURCES = Path(__file__).with_name("sources")
LATE = """
import pytest, torch
layer = torch.nn.Linear(1, 1)
import gpu_notebook as gn
gn.emulate(force=True, gpus=2)
assert torch.cuda.device_count() == 2
with torch.cuda.device(1):
    x = torch.ones(1, device="cuda")
assert layer.to(1)(x).device == torch.device("cuda:1")
assert (torch.cuda.memory_allocated(0), x.cuda().get_device()) == (0, 0)
with pytest.raises(RuntimeError, match="cuda:1 and cuda:0"):
    x + x.cuda(0)
"""
SETUP = """
from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension

extension = CUDAExtension("built", ["host.cpp", "kernels.cu"], extra_compile_args=["-O2"])
setup(name="built", ext_modules=[extension], cmdclass={"build_ext": BuildExtension})
"""
USE = "import torch, built; assert built.row_sums(torch.ones(1, 3).cuda()).item() == 3"


@pytest.mark.emulation_only
def test_two_gpus_after_torch_has_been_used():
    environment = dict(os.environ, CUDA_VISIBLE_DEVICES="0,1")
    for name in "PATH", "PYTHONPATH":
        environment[name] = os.pathsep.join(
            toolkit.without_stand_ins(os.environ[name].split(os.pathsep))
        )
    subprocess.run([sys.executable, "-c", LATE], env=environment, check=True)


@pytest.mark.slow
def test_a_setup_script(tmp_path):
    shutil.copytree(SOURCES, tmp_path, dirs_exist_ok=True)
    (tmp_path / "setup.py").write_text(SETUP)
    for words in ["setup.py", "build_ext", "--inplace"], ["-c", USE]:
        subprocess.run([sys.executable, *words], cwd=tmp_path, check=True)
