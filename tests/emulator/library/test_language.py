"""Qualifiers, built-in variables, vector types and the standard headers."""

import math

import numpy as np
import pytest

import gpu_notebook as gn
from tests.emulator.library.expressions import check, evaluate

ONE = np.ones(1, np.int32)


def test_vector_layouts(build):
    sizes = {"char": 1, "uchar": 1, "short": 2, "ushort": 2, "int": 4, "uint": 4, "float": 4}
    sizes |= {"longlong": 8, "ulonglong": 8, "double": 8}
    expected = {}
    for name, size in sizes.items():
        for count in (1, 2, 3, 4):
            arguments = ", ".join(f"one + {n}" for n in range(count))
            expected[f"sizeof({name}{count})"] = size * count
            expected[f"alignof({name}{count})"] = size if count == 3 else min(size * count, 16)
            expected[f"make_{name}{count}({arguments}).{'xyzw'[count - 1]}"] = count
    check(build, expected, np.int32, one=ONE)


def test_qualifiers_and_built_in_variables(build):
    module = build("""
        struct __align__(16) Padded { int value; };
        __constant__ int offset = 100;
        __device__ __noinline__ int flatten(uint3 index, dim3 size) {
          return index.x + size.x * (index.y + size.y * index.z);
        }
        __host__ __device__ __forceinline__ int twice(int threadIdx) { return 2 * threadIdx; }
        __global__ void __launch_bounds__(64, 2) place(int* __restrict__ out) {
          const dim3 block = blockIdx;
          auto size = blockDim;
          int i = flatten(block, gridDim) * size.x * size.y * size.z + flatten(threadIdx, blockDim);
        #if defined(__CUDACC__) && __CUDA_ARCH__ >= 700 && __CUDACC_VER_MAJOR__ >= 12
          out[i] = twice(i) + offset + alignof(Padded) + warpSize + dim3(7).z;
        #endif
        }""")
    out = np.zeros(12 * 24, np.int32)
    module["place"][(2, 3, 2), (4, 2, 3)](out)
    np.testing.assert_array_equal(out, 2 * np.arange(len(out)) + 149)


def test_standard_names_need_no_include(build):
    expected = {
        "INFINITY": np.inf,
        "NAN": np.nan,
        "FLT_MAX": np.finfo(np.float32).max,
        "FLT_MIN": np.finfo(np.float32).smallest_normal,
        "FLT_EPSILON": np.finfo(np.float32).eps,
        "DBL_MAX": np.finfo(np.float64).max,
        "INT_MIN": -(2**31),
        "INT_MAX": 2**31 - 1,
        "UINT_MAX": 2**32 - 1,
        "M_PI": math.pi,
        "M_E": math.e,
        "M_SQRT2": math.sqrt(2),
        "M_SQRT1_2": math.sqrt(0.5),
        "M_LN2": math.log(2),
        "M_2_SQRTPI": 2 / math.sqrt(math.pi),
        "(uint)-one": 2**32 - 1,
        "(int8_t)(one * 200)": -56,
        "sizeof(int32_t) + sizeof(uint64_t) + sizeof(size_t)": 20,
        "&one != NULL": 1,
    }
    check(build, expected, np.float64, one=ONE)


def test_users_may_define_standard_names_themselves(build):
    header = """
        typedef unsigned int uint;
        typedef unsigned char uchar;
        typedef unsigned char uint8_t;
        #define M_PI 3
        #define FLT_MAX 4
        struct half { int value; };
        __device__ float clamp(float x, float low, float high) { return min(max(x, low), high); }
        __device__ float2 operator+(float2 a, float2 b) { return {a.x + b.x, a.y + b.y}; }
        __device__ float atomicMax(float* p, float x) { return 9; }"""
    expected = {
        "M_PI + FLT_MAX + half{one}.value": 8,
        "clamp(one, 2, 3) + (make_float2(1, 2) + make_float2(3, 4)).y": 8,
        "atomicMax((float*)0, 1.0f)": 9,
    }
    check(build, expected, np.int32, header=header, one=ONE)


def test_standard_headers(build):
    names = """stdio.h stdlib.h math.h stdint.h stddef.h float.h limits.h assert.h string.h cstdio
        cstdlib cmath cstdint cstddef cfloat climits cassert cstring cuda.h cuda_runtime.h
        device_launch_parameters.h math_constants.h limits type_traits algorithm"""
    header = "".join(f"#include <{name}>\n" for name in names.split())
    expected = {
        "std::sqrt(4.0f * one) + std::abs(-one) + std::fmax(0.5f, 0.0f)": 3.5,
        "(std::uint32_t)-one": 2**32 - 1,
        "std::max(one, 3) + std::min(one, 3)": 4,
        "std::numeric_limits<float>::lowest()": np.finfo(np.float32).min,
        "std::numeric_limits<double>::infinity()": np.inf,
        "std::numeric_limits<int>::min()": -(2**31),
        "std::numeric_limits<unsigned short>::max()": 65535,
        "std::is_same<std::conditional<true, int, float>::type, int>::value": 1,
        "std::is_floating_point<int>::value": 0,
        "CUDART_PI_F": np.float32(math.pi),
        "CUDART_INF_F": np.inf,
        "(memset(bytes, one, 4), memcpy(&word, bytes, 4), word)": 0x01010101,
        "clock64() >= 0": 1,
    }
    check(build, expected, np.float64, header=header, setup="char bytes[4]; int word;", one=ONE)


@pytest.mark.parametrize(("dtype", "name", "f"), [("f4", "Float", "f"), ("f8", "Double", "")])
def test_complex_numbers(build, dtype, name, f):
    x, y = np.random.default_rng(0).uniform(1, 2, (2, 50)).astype(dtype)
    a, b = x + 1j * y, 3 * y - 1j * x
    values = {
        f"cuCadd{f}(a, b)": a + b,
        f"cuCsub{f}(a, b)": a - b,
        f"cuCmul{f}(a, b)": a * b,
        f"cuCdiv{f}(a, b)": a / b,
        f"cuCfma{f}(a, b, a)": a * b + a,
        f"cuConj{f}(a)": a.conj(),
    }
    expected = {f"cuCreal{f}({text})": value.real for text, value in values.items()}
    expected |= {f"cuCimag{f}({text})": value.imag for text, value in values.items()}
    expected[f"cuCabs{f}(a)"] = np.abs(a)
    setup = f"auto a = make_cu{name}Complex(x, y), b = make_cu{name}Complex(3 * y, -x);"
    header = "#include <cuComplex.h>"
    results = evaluate(build, expected, dtype, header=header, setup=setup, x=x, y=y)
    for text, result in results.items():
        np.testing.assert_allclose(
            result, expected[text], atol=50 * np.finfo(dtype).eps, rtol=0, err_msg=text
        )


def test_ndebug_removes_assertions(build):
    expected = {"(assert(++one == 0), one)": 1}
    check(build, expected, np.int32, header="#define NDEBUG\n#include <assert.h>", one=ONE)


def test_a_failed_assertion_quotes_its_expression():
    module = gn.compile("__global__ void k(int n) {\n  assert(n < 3);\n}", device="cpu")
    module["k"][1, 1](2)
    with pytest.raises(gn.KernelError, match="n < 3") as caught:
        module["k"][1, 1](3)
    assert (caught.value.kind, caught.value.line) == ("assert", 2)
