"""CuPy's headers in plain kernels, with no emulation."""

import numpy as np
import pytest

import gpu_notebook as gn

FUNCTIONS = {
    **{
        name: getattr(np, name) for name in ("exp", "log", "log2", "log10", "log1p", "sqrt", "conj")
    },
    **{name: getattr(np, name) for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    **{f"a{x}": getattr(np, f"arc{x}") for x in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
}
EXPRESSIONS = {
    **{f"{name}(z)": function for name, function in FUNCTIONS.items()},
    "abs(z) + arg(z) + norm(z)": lambda z: abs(z) + np.angle(z) + abs(z) ** 2,
    "(z - T(2)) * z / (T(3) + conj(z))": lambda z: (z - 2) * z / (3 + z.conj()),
    "pow(z, 2) + pow(T(2), z)": lambda z: z**2 + 2**z,
    "thrust::polar(real(z), imag(z))": lambda z: z.real * np.exp(1j * z.imag),
    "max(z, complex<T>(1, 1))": lambda z: np.maximum(z, 1 + 1j),
}
SOURCE = """
#include <cupy/complex.cuh>
__global__ void apply(const complex<T>* x, complex<T>* out) {
  const complex<T> z = x[threadIdx.x];
  %s
}"""


@pytest.mark.parametrize(
    "dtype", [np.complex64, pytest.param(np.complex128, marks=pytest.mark.slow)]
)
def test_complex_functions_are_numpys(build, dtype):
    stores = "\n".join(
        f"out[{n} * blockDim.x + threadIdx.x] = {x};" for n, x in enumerate(EXPRESSIONS)
    )
    real = np.finfo(dtype).dtype
    apply = build(SOURCE % stores, defines={"T": real}, check=False)["apply"]
    parts = [-7.5, -1.25, -0.5, -0.0, 0.0, 0.75, 1.5, 30.0]  # With both sides of each branch cut.
    z = np.array([complex(x, y) for x in parts for y in parts if x or y], dtype)
    out = np.zeros((len(EXPRESSIONS), len(z)), dtype)
    apply[1, len(z)](z, out)
    tolerance = 100 * np.finfo(dtype).eps
    for row, (text, function) in zip(out, EXPRESSIONS.items(), strict=True):
        expected = function(z.astype(np.complex128))
        np.testing.assert_allclose(row, expected, tolerance, tolerance, err_msg=text)


def test_the_other_headers(build):
    kernel = build("""
    #include <cupy/atomics.cuh>
    #include <cupy/cuComplex_bridge.h>
    #include <cupy/float16.cuh>
    #include <cupy/math_constants.h>
    __global__ void k(const float* x, float* ends, long long* floors, half* halves, cuComplex* z,
                      cuComplex turn) {
      const int shape[] = {2, 4}, strides[] = {4, 8};
      const CArray<const float, 2> transposed(x, shape, strides);
      CUPY_FOR(i, transposed.size()) {
        atomicMin(&ends[0], transposed[i]);
        atomicMax(&ends[1], -fabsf(transposed[i]));
        floors[i] = _floor_divide((long long)transposed[i], -2LL);
        atomicAdd((float16*)halves, max(float16(x[i]), float16(0)));
      }
      if (threadIdx.x == 0) *z = cuCmulf(*z, turn) + make_cuComplex(0, 0);
    }""")["k"]
    x, z = np.float32([3, -5, 7, -2, 4, 9, -8, 6]), np.complex64([1 + 2j])
    ends, floors = np.float32([np.inf, -np.inf]), np.zeros(8, np.int64)
    halves = np.zeros(2, np.float16)
    kernel[1, 4](x, ends, floors, halves, z, 1j)
    assert (ends.tolist(), halves[0], z[0]) == ([-8, -2], 29, -2 + 1j)
    np.testing.assert_array_equal(floors, x.reshape(4, 2).T.ravel() // -2)
    with pytest.raises(TypeError, match="complex128"):
        kernel[1, 4](x, ends, floors, halves, z.astype(np.complex128), 1j)


def test_a_complex_number_does_not_mix_with_another_type(build):
    with pytest.raises(gn.CompileError, match="line 5"):
        build(SOURCE % "*out = z * 2;", defines={"T": "float"})
