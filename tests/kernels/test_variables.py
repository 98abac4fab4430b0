"""`__constant__` and `__device__` variables, from Python."""

import numpy as np
import pytest

SOURCE = """
struct Config { int steps; double rate; };
struct Range { float low, high; };
constexpr int TILE = 2;
__constant__ float weights[TILE][3] = {{1, 2, 3}, {4, 5, 6}};
__constant__ Config config;
__constant__ Range range;
__device__ float4 colours[2];
__device__ const int table[2] = {8, 9};
namespace stats { static __device__ unsigned calls = 10; }

__global__ void read(double* out, int i) {
  *out = weights[1][i] + config.rate + range.high + colours[1].y + table[i];
  stats::calls += 1;
}
template <int N> __global__ void scaled(double* out) {
  *out = N * weights[0][0];
  stats::calls += N;
}
template <int N> __global__ void both_ways(unsigned* calls) {
  *calls += N;
  stats::calls += N;
}
"""


@pytest.fixture
def module(build):
    return build(SOURCE)


def test_shapes_dtypes_and_initial_values(module):
    assert module["weights"].numpy().tolist() == [[1, 2, 3], [4, 5, 6]]
    assert (module["calls"].shape, module["stats::calls"].dtype) == ((), np.uint32)
    assert (module["colours"].shape, module["colours"].dtype) == ((2, 4), np.float32)
    assert module["config"].item() == (0, 0.0)


def test_kernels_and_python_see_each_others_writes(module):
    module["weights"].assign(np.full((2, 3), 1000))
    module["config"].assign(np.array((1, 0.5), np.dtype([("n", "i4"), ("r", "f8")], align=True)))
    module["range"].assign(np.array((0, 20), "f4,f4"))
    module["colours"].assign(100)
    out = np.zeros(1)
    module["read"][1, 1](out, 1)
    assert (out[0], module["calls"].item()) == (1129.5, 11)


def test_instances_of_templates_share_the_modules_variables(module):
    two, three = module["scaled"].specialize(2), module["scaled"].specialize(3)
    out, calls = np.zeros(1), two.module["calls"]
    module["weights"].assign(5)
    two[1, 1](out)
    assert out[0] == 10
    module["read"][1, 1](out, 0)
    three[1, 1](out)
    three[1, 1].time(out)
    assert (out[0], calls.item()) == (15, 16)
    module["both_ways"].specialize(100)[1, 1](calls)
    assert calls.item() == 216


def test_refused_writes_change_nothing(module):
    with pytest.raises(ValueError, match="`table`, which is declared const"):
        module["table"].assign([1, 2])
    with pytest.raises(ValueError, match=r"shape \(3,\) to a tensor of shape \(2, 3\)"):
        module["weights"].assign([1, 2, 3])
    with pytest.raises(TypeError, match="layouts differ"):
        module["config"].assign(np.zeros((), "f8,f8"))
    assert module["table"].numpy().tolist() == [8, 9]
