"""What only a real GPU can show: CuPy and PyTorch arrays, streams, printing and sticky errors."""

import subprocess
import sys

import numpy as np
import pytest

import gpu_notebook as gn

pytestmark = [pytest.mark.cuda, pytest.mark.parametrize("device", ["cuda"], indirect=True)]

SOURCE = """
__global__ void add(const float* x, float* y, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += x[i];
}
__global__ void slow_add(const float* x, float* y) {
  for (long long start = clock64(); clock64() - start < 50000000;) {}
  *y += *x;
}
__global__ void wide(float4* v) { float4 old = *v; *v = {old.w, old.z, old.y, old.x}; }
"""


@pytest.fixture
def cupy(device):
    import cupy

    return cupy


@pytest.fixture
def torch(device):
    torch = pytest.importorskip("torch")
    if not torch.cuda.is_available():
        pytest.skip("this PyTorch has no CUDA")
    return torch


@pytest.fixture
def module(build):
    return build(SOURCE)


def test_cupy_arrays_of_any_strides(module, cupy):
    x, y = cupy.arange(6, dtype="f4").reshape(2, 3), cupy.zeros((2, 3), "f4")
    for _ in range(2):  # The second launch takes the short cut.
        module["add"][1, 6](x, y, 6)
    module["add"][1, 6](x.T, y.T, 6)
    module["add"][1, 3](x[0, ::-1], y[1, ::-1], 3)
    assert y.get().tolist() == [[0, 3, 6], [9, 13, 17]]


def test_the_short_cut_refuses_what_the_full_checks_do(module, cupy):
    launch, a = module["add"][1, 4], cupy.ones(8, "f4")
    launch(a[:4], a[4:], 4)
    launch(a, a, 4)
    with pytest.raises(ValueError, match="overlap"):
        launch(a[1:], a[:-1], 4)
    with pytest.raises(TypeError, match="float64"):
        launch(cupy.ones(4), a, 4)
    assert a.get().tolist() == [2] * 8


def test_a_misaligned_view_is_copied(module, cupy):
    a = cupy.arange(9, dtype="f4")
    module["wide"][1, 1](a[:4])
    module["wide"][1, 1](a[5:])
    assert a.get().tolist() == [3, 2, 1, 0, 4, 8, 7, 6, 5]


def test_launches_go_to_cupys_current_stream(module, cupy):
    with cupy.cuda.Stream(non_blocking=True):
        x, y = cupy.ones(1, "f4"), cupy.zeros(1, "f4")
        module["slow_add"][1, 1](x, y)
        assert (y * 2).get().tolist() == [2]


@pytest.mark.parametrize("own_stream", [False, True])
def test_pytorch_sees_launches_in_order(module, torch, own_stream):
    with torch.cuda.stream(torch.cuda.Stream() if own_stream else None):
        x, y = torch.zeros(1, device="cuda"), torch.zeros(4, device="cuda")
        torch.cuda._sleep(50_000_000)
        x += 3
        module["slow_add"][1, 1](x, y)
        module["slow_add"][1, 1](x, y[1::2])
        assert (y * 2).tolist() == [6, 6, 0, 0]


def test_tensors_cross_devices_and_libraries(module, cupy, torch):
    tensor = gn.tensor(cupy.arange(4, dtype="f4")[::-1])
    cupy.from_dlpack(tensor)[0] = 9
    assert torch.from_dlpack(tensor).tolist() == [9, 2, 1, 0]
    tensor.assign(torch.ones(4, device="cuda", dtype=torch.float64))
    assert tensor.numpy().tolist() == [1] * 4


def test_running_out_of_memory_loses_nothing(device):
    kept = gn.tensor([1.0])
    with pytest.raises(MemoryError):
        gn.empty(2**42)
    assert kept.item() == 1


def test_printf_reaches_sys_stdout(build, capsys):
    build('__global__ void k(int n) { printf("größe %d\\n", n); }')["k"][1, 2](7)
    assert capsys.readouterr().out == "größe 7\n" * 2


def test_subnormals_survive(module):
    y = np.zeros(1, np.float32)
    module["add"][1, 1](np.float32([1e-40]), y, 1)
    assert y[0] == np.float32(1e-40)


@pytest.mark.parametrize(
    ("statement", "kind", "line"),
    [
        ("out[1LL << 40] = 1", "out-of-bounds", None),
        ("*(int*)((char*)out + n) = 1", "misaligned", None),
        ("assert(n == 0)", "assert", 3),
    ],
)
def test_a_sticky_error_says_what_to_do(device, statement, kind, line):
    source = f"__global__ void k(int* out, int n) {{\n  out[0] = 5;\n  {statement};\n}}"
    script = f"""
import numpy as np, gpu_notebook as gn
out = np.zeros(4, np.int32)
for attempt in lambda: gn.compile({source!r}, device="cuda")["k"][1, 1](out, 1), gn.synchronize:
    try:
        attempt()
    except gn.KernelError as error:
        text = str(error)
        print("caught", error.kind, error.line, out[0], "restart" in text, "cpu" in text)
"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    caught = [text for text in run.stdout.splitlines() if text.startswith("caught")]
    assert caught == [f"caught {kind} {at} 0 True True" for at in (line, None)], run.stderr
