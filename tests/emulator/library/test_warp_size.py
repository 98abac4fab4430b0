"""NVIDIA's compilers do not take `warpSize` for a constant."""

import pytest

import gpu_notebook as gn
from gpu_notebook.emulator.llvm.warp_size import warnings_for


def test_it_warns_as_a_length_or_a_constexpr():
    source = """__global__ void k(int* x) {
      __shared__ int sums[1024 / warpSize];
      constexpr int half = warpSize / 2;
      *x = sums[threadIdx.x / warpSize] = half;
    }"""
    with pytest.warns(gn.CompileWarning, match="`warpSize` is not a constant") as said:
        gn.compile(source, device="cpu")
    assert [str(each.message)[:7] for each in said] == ["line 2:", "line 3:"]


@pytest.mark.parametrize(
    "text",
    [
        "__shared__ int sums[32]; sums[i / warpSize] = 0;",
        "const int warpSize = 32; __shared__ int sums[warpSize];",
        "#define warpSize 32\n__shared__ int sums[warpSize];",
        "template <int warpSize> void f() { constexpr int half = warpSize / 2; }",
        "enum { warpSize = 32 }; __shared__ int sums[warpSize];",
        "constexpr int lanes = Config::warpSize;",
        "/* Not\n__shared__ int sums[warpSize]; */",
        "constexpr int lanes = 32;  // = warpSize",
    ],
)
def test_other_uses_are_right(text):
    assert warnings_for(text) == []
