"""OpenCL C in tapes, in their files and in custom operations."""

import numpy as np
import pytest

import gpu_notebook as gn

SOURCE = """
kernel void cube(global const float* x, global float* y, local float* kept, float2 by) {
  int i = get_local_id(0);
  kept[i] = x[i];
  y[i] = SIGN * by.y * kept[i] * kept[i] * kept[i];
}
kernel void slope(constant float* g, global const float* x, global float* out) {
  int i = get_global_id(0);
  out[i] = 3 * g[i] * x[i] * x[i];
}
"""


@pytest.fixture(scope="module")
def cube():
    module = gn.compile(SOURCE, "opencl", defines={"SIGN": -1})

    @gn.custom_op
    def cube(x):
        y = gn.empty_like(x)
        module["cube"][1, 2](x, y, gn.LocalMemory(8), (0, -1))
        return y

    @cube.gradient
    def _(grad, output, x):
        out = gn.empty_like(x)
        module["slope"][1, 2](grad, x, out)
        return out

    return cube


def test_a_custom_operation_trains_and_its_file_goes_on(cube):
    x = gn.tensor([1.0, -2.0], device="opencl", requires_grad=True, name="x")
    with gn.Tape() as tape:
        x.grad = None
        cube(x * 2).sum().backward()
        x.assign(x - x.grad / 128)
    tape.run(2)
    data = tape.to_bytes()
    with gn.use("cpu"):
        loaded = gn.Tape.from_bytes(data, trust=True)
    loaded.run()
    expected = np.float32([1, -2])
    for _ in range(3):
        expected -= 24 * expected**2 / 128
    assert loaded["x"].device == "opencl"
    np.testing.assert_allclose(loaded["x"].numpy(), expected, rtol=1e-6)
    with pytest.raises(gn.FileError, match="trust=True"):
        gn.Tape.from_bytes(data)
    with pytest.raises(gn.DeviceError, match="OpenCL C, which runs on opencl, not on cpu"):
        gn.Tape.from_bytes(data, trust=True, device="cpu")


def test_a_tape_of_cuda_is_refused():
    with gn.use("cpu"):
        kernel, x = gn.compile("__global__ void k(float* x) {}")["k"], gn.zeros(1)
        with gn.Tape() as tape:
            kernel[1, 1](x)
    with pytest.raises(gn.DeviceError, match="which runs on cuda or cpu, not on opencl"):
        gn.Tape.from_bytes(tape.to_bytes(), trust=True, device="opencl")


def test_a_custom_operation_outside_a_tape(cube):
    x = gn.tensor([1.0, -2.0], device="opencl", requires_grad=True)
    (y := cube(x)).backward(np.float32([1, 10]))
    assert (y.tolist(), x.grad.tolist()) == ([1, -8], [3, 120])
