"""The ways in which users have Numba, each in a process of its own."""

import os
import subprocess
import sys
import textwrap

import pytest

from gpu_notebook.toolchain import toolkit

pytestmark = pytest.mark.emulation_only


def run(code, **variables):
    """In a process that starts without the import hook, as a notebook does."""
    folders = toolkit.without_stand_ins(os.environ["PYTHONPATH"].split(os.pathsep))
    variables["PYTHONPATH"] = os.pathsep.join(folders)
    code = f"import sys, numpy as np, gpu_notebook as gn\n{textwrap.dedent(code)}"
    done = subprocess.run(
        [sys.executable, "-c", code], env=os.environ | variables, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done


def test_numba_was_asked_for_a_gpu_before_and_then_uses_two():
    code = """
        import os
        from numba import config, cuda
        config.CUDA_ENABLE_PYNVJITLINK = 1
        assert not cuda.is_available()
        try:
            cuda.to_device(np.ones(3))
        except cuda.CudaSupportError:
            gn.emulate(True, gpu="A100", gpus=2)
        import cupy
        assert [gpu.compute_capability for gpu in cuda.gpus] == [(8, 0)] * 2
        first = cuda.to_device(np.arange(3))
        with cuda.gpus[1]:
            assert cuda.get_current_device().id == cupy.cuda.Device().id == 1
            second = cuda.device_array_like(first)
            second.copy_to_device(first)
        assert (cuda.get_current_device().id, second[2]) == (0, 2)
        with cupy.cuda.Device(1):
            assert cuda.get_current_device().id == 1
        cuda.close()
        assert cuda.gpus.current is None
        assert cuda.to_device(np.arange(3))[1] == 1
        if hasattr(os, "fork") and not os.fork():
            try:
                cuda.synchronize()
            except cuda.cudadrv.error.CudaDriverError as error:
                os._exit(str(error) != "CUDA initialized before forking")
            os._exit(1)
        assert not hasattr(os, "fork") or os.wait()[1] == 0
    """
    run(code, NUMBA_CUDA_DRIVER="0", NUMBAPRO_NVVM="/usr/local/cuda/nvvm/lib64/libnvvm.so")


def test_the_simulator_is_left_to_those_who_ask_for_it():
    code = "gn.emulate(True); from numba import cuda; print(cuda.jit.__module__)"
    done = run(code, NUMBA_ENABLE_CUDASIM="1")
    assert "simulator" in done.stdout
    assert "NUMBA_ENABLE_CUDASIM is set" in done.stderr


def test_numbas_own_target_is_used_in_spite_of_the_hook_of_numba_cuda():
    code = """
        class Redirector:
            __module__ = "_numba_cuda_redirector"

            def find_spec(self, name, path, target=None):
                assert "numba.cuda" not in name

        sys.meta_path.insert(0, Redirector())
        gn.emulate(True)
        from numba import cuda
        print(cuda.is_available())
    """
    assert run(code).stdout.endswith("True\n")


def test_too_old_a_numba_is_named_at_the_import_and_at_each_use():
    code = """
        import numba
        numba.__version__ = "0.59.1"
        numba.version_info = numba.version_info._replace(short=(0, 59))
        gn.emulate(True)
        from numba import cuda
        assert not cuda.is_available()
        try:
            cuda.to_device(np.ones(3))
        except cuda.CudaSupportError as error:
            print(error)
    """
    done = run(code)
    assert all("and this is 0.59.1: run `pip" in said for said in (done.stdout, done.stderr))
