"""DLPack's flags, on real capsules from the host."""

import numpy as np
import pytest

from gpu_notebook.backends.cuda.dlpack import Export


class Old:
    """A producer from before DLPack 1.0."""

    def __init__(self, array):
        self.__dlpack_device__ = array.__dlpack_device__
        self.__dlpack__ = lambda stream=None: array.__dlpack__(stream=stream)


@pytest.mark.parametrize("kind", ["writable", "read-only", "old", "copied"])
def test_only_an_array_that_says_so_is_writable(kind):
    array = np.arange(3.0)
    array.flags.writeable = kind != "read-only"
    export = Export(Old(array) if kind == "old" else array)
    assert np.from_dlpack(export, copy=kind == "copied" or None).tolist() == [0, 1, 2]
    assert export.is_writable == (kind == "writable")


@pytest.mark.cuda
@pytest.mark.parametrize("device", ["cuda"], indirect=True)
def test_a_kernel_reads_such_an_array_and_may_not_write_it(build):
    import cupy

    launch = build("__global__ void k(const float* x, float* y) { *y = *x; }")["k"][1, 1]
    x, y = cupy.ones(1, "f4"), cupy.zeros(1, "f4")
    launch(Old(x), Export(y))
    assert y.item() == 1
    with pytest.raises(ValueError, match="read-only"):
        launch(x, Old(y))
