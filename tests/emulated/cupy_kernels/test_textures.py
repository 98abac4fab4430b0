"""`cupy.cuda.texture`."""

import cupy as cp
import numpy as np
import pytest
from cupy.cuda import runtime, texture

FLOATS = texture.ChannelFormatDescriptor(32, 0, 0, 0, runtime.cudaChannelFormatKindFloat)


def test_a_texture_filters_what_a_surface_has_written():
    array = texture.CUDAarray(FLOATS, 4, 2, flags=runtime.cudaArraySurfaceLoadStore)
    resource = texture.ResourceDescriptor(runtime.cudaResourceTypeArray, cuArr=array)
    how = texture.TextureDescriptor(
        [runtime.cudaAddressModeBorder] * 2, runtime.cudaFilterModeLinear
    )
    array.copy_from(np.ones((2, 4), "f"))
    code = """extern "C" __global__ void k(cudaSurfaceObject_t s) {
      surf2Dwrite(2.0f * threadIdx.x, s, 4 * threadIdx.x, 1);
    }"""
    cp.RawKernel(code, "k")((1,), (4,), (texture.SurfaceObject(resource),))
    array.copy_to(held := cp.empty((2, 4), "f"))
    assert held.tolist() == [[1, 1, 1, 1], [0, 2, 4, 6]]
    read = cp.ElementwiseKernel("U t", "raw float32 y", "y[i] = tex2D<float>(t, i + 1.0f, 1.5f)")
    assert read(texture.TextureObject(resource, how), size=4).tolist() == [1, 3, 5, 3]
    with pytest.raises(ValueError, match="shape mismatch"):
        array.copy_from(held.T)


def test_a_texture_over_plain_memory_sees_later_writes():
    x = cp.zeros(4, "f")
    kind = runtime.cudaResourceTypeLinear
    resource = texture.ResourceDescriptor(kind, arr=x, chDesc=FLOATS, sizeInBytes=x.nbytes)
    made = texture.TextureObject(resource, texture.TextureDescriptor())
    x += 3
    read = cp.ElementwiseKernel("U t", "raw float32 y", "y[i] = tex1Dfetch<float>(t, i)")
    assert read(made, size=4).tolist() == [3] * 4
