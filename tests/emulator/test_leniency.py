"""What clang refuses by default, and nvcc lets pass."""

import numpy as np
import pytest

import gpu_notebook as gn


def test_it_runs_and_warns_of_mistakes():
    source = """#define NUMBER "d"
    struct Sizes { static const float half = 0.5f; };
    __global__ void k(float* x, int n) {
      if (0 < n < 5) x[0] = Sizes::half;
      bool seen = false; seen++;
      x[1] = seen + sizeof("%"NUMBER);
    }"""
    with pytest.warns(gn.CompileWarning) as said:
        kernel = gn.compile(source, device="cpu")["k"]
    assert [str(each.message)[:7] for each in said] == ["line 4:", "line 5:"]
    x = np.zeros(2, np.float32)
    kernel[1, 1](x, 9)
    assert x.tolist() == [0.5, 4]


def test_what_is_still_refused_has_a_cure():
    source = """__global__ void k(int* x, void* p) {
      switch (*x) { case 0: int y = 1; case 1: x[1] = 2; }
      x[2] = (int)x;
      p = p + 4;
    }"""
    with pytest.raises(gn.CompileError) as caught:
        gn.compile(source, device="cpu")
    for cure in "put braces around", "cast it to `size_t`", "cast to `char*`":
        assert cure in str(caught.value)
