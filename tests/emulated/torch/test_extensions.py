"""`load` and `load_inline`. The oracle is PyTorch's own operations."""

import re
from pathlib import Path

import numpy as np
import pytest
import torch
from torch.utils.cpp_extension import load, load_inline

import gpu_notebook as gn

SOURCES = Path(__file__).with_name("sources")
emulation_only = pytest.mark.emulation_only


@pytest.fixture(scope="module")
def ext():
    files = [SOURCES / "host.cpp", SOURCES / "kernels.cu"]
    return load("examples", files)


def numbers(*shape):
    return torch.arange(float(np.prod(shape)), device="cuda").reshape(shape)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.half, torch.bfloat16])
def test_a_kernel_works_in_place_on_views(ext, dtype):
    x, whole = numbers(10, 7).to(dtype).T, torch.ones(8, 10, device="cuda", dtype=dtype)
    y = whole[1:]
    assert ext.axpy(x, a=2, y=y) is y
    assert torch.equal(whole, torch.cat([torch.ones_like(x[:1]), 1 + 2 * x]))


def test_packed_accessors_follow_strides(ext):
    x = numbers(5, 4).T[1:]
    assert torch.equal(ext.row_sums(x), x.sum(1))


@pytest.mark.parametrize("device", ["cuda", "cpu"])
def test_operations(ext, device):
    x = numbers(2, 3).to(device)
    expected = [
        x.view(-1)[1:5:2],
        (x @ x.T).sum(0, keepdim=True),
        2 * torch.eye(2, device=device) + 3 * x @ x.T,
        2 - x / 4 + 3 * x,
        x.argmax(1),
        torch.cat([x, torch.ones_like(x)], 1)[:, 2:4],
        x.cpu().long(),
        torch.tensor(2.5, dtype=torch.float64),
        torch.arange(1.0, 4, device=device),
        x[:, 1],
        x.softmax(-1) > 0.3,
        x.flip(1),
        x.var(1, correction=0, keepdim=True),
        torch.tensor([1, 2]),
        torch.tensor([[4.0, 5, 6], [1, 8, 8]], device=device),
    ]
    torch.testing.assert_close(ext.operations(x), expected)


def test_what_cpp_knows_of_a_tensor(ext):
    assert ext.facts(numbers(3, 4)[1:].T) == "[4, 2][1, 4] 2 float Float cuda:0 0 4 32"


def test_host_code_shares_a_cpu_tensor(ext):
    values = np.array([9, 1, 9, 2, 9, 3], np.float32)
    assert ext.accumulate(torch.from_numpy(values)[1::2]) == 14
    assert values.tolist() == [9, 2, 9, 6, 9, 12]


@pytest.mark.parametrize(("name", "dtype"), [("half", torch.half), ("bfloat16", torch.bfloat16)])
def test_the_host_rounds_as_pytorch_does(ext, name, dtype):
    exact = torch.arange(-(1 << 15), 1 << 15, 37).short().view(dtype).float()
    ties = (exact.view(torch.int32) + (1 << (12 if dtype == torch.half else 15))).view(
        torch.float32
    )
    x = torch.cat([exact, ties, exact * 1.5, torch.tensor([65519, 65520, 1e-8, 3e-8, np.inf])])
    expected = x.to(dtype).float().expand(2, -1)
    found = getattr(ext, f"to_{name}")(x)
    torch.testing.assert_close(found, expected, rtol=0, atol=0, equal_nan=True)


def test_arguments_and_results(ext):
    text = 'é"\\\n'
    assert ext.echo(np.int64(255), None, (1, -2), text, [True, 1]) == (
        (255, None, [1, -2], text, (True, 1.0))
    )
    assert ext.echo(0, x := numbers(1), x.shape, "", (False, np.inf))[1] is x
    assert (ext.kind(1), ext.kind(1.0), ext.SIZE, ext.__doc__) == ("int", "double", 3, "Examples")
    for wrong in (256, None, [], "", (True, 1)), (1.5, None, [], "", (True, 1)), (1, 2), ():
        with pytest.raises(TypeError, match=r"echo\(\): incompatible function arguments"):
            ext.echo(*wrong)


@pytest.mark.parametrize(
    ("call", "error", "text"),
    [
        (lambda m, x: m.axpy(x.cpu(), x), RuntimeError, "^x must be a CUDA tensor"),
        (lambda m, x: m.axpy(x, x[1:]), RuntimeError, r"shapes differ: \[3\] and \[2\]"),
        (lambda m, x: m.axpy(x.int(), x), RuntimeError, "\"axpy\" not implemented for 'Int'"),
        (lambda m, x: m.fail(0, x), ValueError, 'no "good"'),
        (lambda m, x: m.fail(1, x), IndexError, r"range of \[-1, 0\], but got 5"),
        (lambda m, x: m.fail(2, x), RuntimeError, "expected scalar type Int but found Float"),
        (lambda m, x: m.fail(3, x), RuntimeError, "must be a matrix"),
        (lambda m, x: m.fail(4, x), RuntimeError, "expected 2 dims but tensor has 1"),
    ],
)
def test_exceptions(ext, call, error, text):
    with pytest.raises(error, match=text) as caught:
        call(ext, numbers(3))
    assert not any("standins" in str(entry.path) for entry in caught.traceback)
    assert "invalid for input of size 3" in ext.fail(-1, numbers(3))


@pytest.mark.filterwarnings("ignore:the launch of shift_kernel failed")
def test_a_launch_that_is_refused(ext):
    with pytest.raises(RuntimeError, match="CUDA error: invalid"):
        ext.shift(numbers(2000), 2000, 0)


def test_tensors_last_while_cpp_holds_them(ext):
    first, before = ext.count_calls(), torch.cuda.memory_allocated()
    ext.operations(numbers(2, 3))
    assert ext.count_calls() == first + 1
    assert torch.cuda.memory_allocated() <= before


def test_output(ext, capfd):
    ext.hello()
    assert capfd.readouterr().out == "host\nkernel\n"


def test_operators(ext):
    x = numbers(2, 2)
    assert torch.equal(torch.ops.examples.scaled(x), 2 * x)
    assert torch.equal(torch.ops.examples.scaled(x.cpu(), by=3), -3 * x.cpu())
    assert torch.equal(torch.ops.examples.row_sums(x), x.sum(1))


def test_a_python_operator_for_cuda_with_a_gradient(ext):
    @torch.library.custom_op("tests::tripled", mutates_args=(), device_types="cuda")
    def tripled(x: torch.Tensor) -> torch.Tensor:
        return ext.axpy(x, torch.zeros(x.shape, device=x.device), 3)

    tripled.register_autograd(lambda _, gradient: tripled(gradient.contiguous()))
    x = numbers(2).requires_grad_()
    tripled(x).sum().backward()
    assert x.grad.tolist() == [3, 3]
    with pytest.raises(NotImplementedError, match="'CPU' backend"):
        tripled(torch.ones(1))


@emulation_only
@pytest.mark.parametrize(
    ("call", "text"),
    [
        (lambda m, x: m.shift(x, 1, 3), r"(?s)line 38 of kernels.cu.*x\[3\], but x has 3 elements"),
        (lambda m, x: m.shift(x.cpu(), 3, 0), r"(?s)the CPU tensor `values`.*\.cuda\(\)"),
        (lambda m, x: m.row_sums(x[None].cpu()), "CPU tensor"),
        (lambda m, x: m.shift_unwritten(True), r"freed memory.*`clone\(4\)`"),
        (lambda m, x: m.fail(5, x), r"(?s)host code touched device memory.*host.cpp.*`x`.*cpu\(\)"),
        pytest.param(
            lambda m, x: m.fail(6, x),
            "fail did not return",
            marks=pytest.mark.filterwarnings("ignore:host code crashed"),
        ),
    ],
)
def test_a_fault_is_named_and_loses_only_its_call(ext, call, text):
    x = numbers(3)
    with pytest.raises(gn.KernelError, match=text):
        call(ext, x)
    ext.shift(x, 3, 0)
    assert x.tolist() == [1, 2, 3]


@emulation_only
def test_the_checker_and_the_profiler(ext):
    with pytest.warns(gn.KernelWarning, match="race"):
        ext.shift(numbers(65), 64, 1)
    try:
        gn.emulate(force=True, check=True)
        with pytest.raises(gn.KernelError, match="uninitialised"):
            ext.shift_unwritten(False)
    finally:
        gn.emulate(force=True, check="sample")
    with gn.profile(show=False) as profiles:
        ext.shift(x := numbers(32), 32, 0)
    assert list(profiles[0].lines) == [38]
    assert torch.equal(x, numbers(32) + 1)


@emulation_only
def test_other_libraries_share_the_memory(ext):
    import cupy

    x = numbers(3) * 2
    shared = cupy.asarray(x)
    ext.shift(torch.as_tensor(shared[1:], device="cuda"), 2, 0)
    cupy.from_dlpack(x)[0] = 7
    gn.compile("__global__ void k(float* x) { x[1] *= 10; }", device="cpu")["k"][1, 1](x)
    assert x.tolist() == torch.from_dlpack(shared).tolist() == [7, 30, 5]
    ext.shift(own := torch.as_tensor(cupy.zeros(2, "float32")), 2, 0)
    assert (own.is_cuda, own.tolist()) == (True, [1, 1])


@emulation_only
def test_a_kernel_follows_a_tensor_that_has_grown(ext):
    ext.shift(x := numbers(2), 2, 0)
    with pytest.warns(UserWarning, match="resized"):
        torch.add(numbers(32), 1, out=x)
    ext.shift(x, 32, 0)
    assert torch.equal(x, numbers(32) + 2)


@emulation_only
def test_sharing_in_releases_that_cannot_swap_storages(ext, monkeypatch):
    monkeypatch.setattr("gpu_notebook.standins.for_torch.private._CAN_SWAP", False)
    view = (x := numbers(4))[1:]
    ext.shift(view, 3, 0)
    assert x.tolist() == [0, 2, 3, 4]


def test_load_inline():
    cuda = """
    __global__ void fill_kernel(int* x) { x[threadIdx.x] = VALUE; }
    torch::Tensor fill(int n) {
      auto x = torch::empty({n}, torch::dtype(torch::kInt32).device(torch::kCUDA));
      fill_kernel<<<1, n>>>(x.data_ptr<int>());
      return x;
    }"""
    flags = ["-DVALUE=7 -Xptxas -O3", "-U__CUDA_NO_HALF_CONVERSIONS__"]
    made = load_inline(
        "inline", "torch::Tensor fill(int);", cuda, functions="fill", extra_cuda_cflags=flags
    )
    assert repr(made.fill(2)) == "tensor([7, 7], device='cuda:0', dtype=torch.int32)"


HALVES = "__global__ void square(half* x) { x[0] = x[0] * x[0]; }"


def test_half_has_no_operators():
    with pytest.raises(RuntimeError, match=r"operator ?\"?\*"):
        load_inline("halves", "", "#include <cuda_fp16.h>\n" + HALVES, functions=[])


@pytest.mark.slow
def test_an_option_gives_half_its_operators():
    cuda = f"""#include <cuda_fp16.h>
    {HALVES}
    void run(torch::Tensor x) {{ square<<<1, 1>>>((half*)x.data_ptr()); }}"""
    flags = ["-U__CUDA_NO_HALF_OPERATORS__"]
    made = load_inline(
        "halves", "void run(torch::Tensor);", cuda, functions="run", extra_cuda_cflags=flags
    )
    made.run(x := torch.tensor([3.0], dtype=torch.half, device="cuda"))
    assert x.item() == 9


def test_a_module_is_defined_once():
    with pytest.raises(RuntimeError, match="Error building extension 'twice'"):
        load_inline("twice", "", "PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {}", functions=[])


@emulation_only
def test_the_rest_of_aten_is_refused_by_name():
    source = """
    void f(torch::Tensor x) {
      x.cholesky();
      torch::lgamma(x);
      x.data_ptr<long long*>();
    }"""
    with pytest.raises(RuntimeError, match="Error building extension 'refused'") as caught:
        load_inline("refused", source, functions=["f"])
    assert isinstance(caught.value, gn.CompileError)
    assert re.findall(r"line (\d) of main.cpp: .*?(`\S+` is not|no dtype)", str(caught.value)) == [
        ("3", "`at::Tensor::cholesky` is not"),
        ("4", "`torch::lgamma` is not"),
        ("5", "no dtype"),
    ]


@emulation_only
def test_python_has_each_operation_that_the_header_names():
    from gpu_notebook.programs.building.flags import INCLUDE
    from gpu_notebook.standins.for_torch.aten import function_for

    text = (INCLUDE / "torch_api" / "names.h").read_text()
    for group, rows in re.findall(r"#define __GN_EACH_(\w+)\(each\)((?:.*\\\n)*.*)", text):
        for name in re.findall(r"each\((\w+)\)", rows):
            if "IN_PLACE" in group:
                assert callable(function_for(f"{name}_", True))
            if group not in ("IN_PLACE_METHOD", "FUNCTION", "FACTORY"):
                assert callable(function_for(name, True))
            if "METHOD" not in group:
                assert callable(function_for(name, False))
