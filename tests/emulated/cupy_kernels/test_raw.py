"""`RawKernel` and `RawModule`."""

import io
import pickle

import cupy as cp
import numpy as np
import pytest

import gpu_notebook as gn

CompileException, DriverError = cp.cuda.compiler.CompileException, cp.cuda.driver.CUDADriverError
CODE = """
#include <cupy/carray.cuh>
#include <cupy/complex.cuh>
__constant__ float weights[4];
extern "C" __global__ void scale(float a, float* x, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) x[i] *= a * FACTOR * weights[i % 4];
}
extern "C" __global__ void reverse(int* x) {
  extern __shared__ int held[];
  held[threadIdx.x] = x[threadIdx.x];
  __syncthreads();
  x[threadIdx.x] = held[blockDim.x - 1 - threadIdx.x];
}
extern "C" __global__ void count(CArray<int, 2> x) { CUPY_FOR(i, x.size()) x[i] = i; }
template <class T> __global__ void add(T* x, T y) { x[threadIdx.x] += y; }
__global__ void mangled() {}
"""


@pytest.fixture(scope="module")
def module():
    options = ("-DFACTOR=2", "--std=c++17")
    made = cp.RawModule(code=CODE, options=options, name_expressions=["add<complex<float>>"])
    cp.ndarray((4,), cp.float32, made.get_global("weights"))[...] = cp.arange(4, dtype=cp.float32)
    return made


def test_a_kernel_sees_its_options_and_its_modules_variables(module):
    x = cp.ones(6, cp.float32)
    module.get_function("scale")((2,), (4,), (cp.float32(3), x, 6))
    assert x.tolist() == [0, 6, 12, 18, 0, 6]


def test_a_name_expression(module):
    z = cp.ones(2, cp.complex64)
    module.get_function("add<complex<float>>")((1,), (2,), (z, cp.complex64(2j)))
    assert z.tolist() == [1 + 2j] * 2


def test_a_carray_has_the_arrays_strides(module):
    x = cp.zeros((2, 3), cp.int32)
    module.get_function("count")((1,), (4,), (x.T,))
    assert x.tolist() == [[0, 2, 4], [1, 3, 5]]


def test_one_array_needs_no_tuple(module):
    x = cp.arange(4, dtype=cp.int32)
    module.get_function("reverse")((1,), (4,), x, shared_mem=16)
    assert x.tolist() == [3, 2, 1, 0]


@pytest.mark.emulation_only
def test_an_argument_too_many_is_ignored_with_a_warning(module):
    x = cp.arange(4, dtype=cp.int32)
    with pytest.warns(gn.KernelWarning, match="takes 1 argument, but got 2"):
        module.get_function("reverse")((1,), (4,), (x, 4), shared_mem=16)
    assert x.tolist() == [3, 2, 1, 0]


@pytest.mark.emulation_only
def test_advice_has_cupys_keyword_for_shared_memory(module):
    with pytest.raises(gn.KernelError, match="given as `shared_mem=`"):
        module.get_function("reverse")((1,), (4,), (cp.ones(4, "i"),))


def test_much_shared_memory_must_be_asked_for(module):
    reverse, x = module.get_function("reverse"), cp.arange(4, dtype=cp.int32)
    with pytest.raises(DriverError, match="INVALID_VALUE"):
        reverse((1,), (4,), (x,), shared_mem=50_000)
    reverse.max_dynamic_shared_size_bytes = 50_000
    module.get_function("reverse")((1,), (4,), (x,), shared_mem=50_000)
    assert x.tolist() == [3, 2, 1, 0]
    assert reverse.attributes["max_dynamic_shared_size_bytes"] == 50_000


@pytest.mark.parametrize("name", ["mangled", "add", "add<int>", "absent"])
def test_a_kernel_is_found_only_by_its_symbol(module, name):
    with pytest.raises(DriverError, match="CUDA_ERROR_NOT_FOUND: named symbol not found"):
        module.get_function(name)


def test_a_pickle_has_the_source(module):
    x = cp.ones(2, cp.float32)
    pickle.loads(pickle.dumps(module.get_function("scale")))((1,), (2,), (cp.float32(1), x, 2))
    assert x.tolist() == [0, 2]


@pytest.mark.emulation_only
@pytest.mark.parametrize(
    ("name", "make", "words"),
    [
        ("scale", lambda: (cp.float32(1), cp.ones(4), 4), "`x` is `float.* float64"),
        ("scale", lambda: (1.0, cp.ones(4, "f"), 4), "`a` is `float.* got the float"),
        ("scale", lambda: (cp.float32(1), np.ones(4, "f"), 4), "on the host"),
        ("scale", lambda: (cp.ones(4, "f"), 4), "takes 3 arguments"),
        ("add<complex<float>>", lambda: (cp.ones(4, "D"), 0j), r"astype\(np.complex64"),
        ("add<complex<float>>", lambda: (cp.ones(4, "F"), 1j), r"Pass `np.complex64"),
        ("count", lambda: (cp.ones(4, "i"),), r"shape \(4,\)"),
        ("count", lambda: (cp.ones((2, 2), "f"),), "float32"),
    ],
)
def test_garbage_is_named(module, name, make, words):
    with pytest.raises(TypeError, match=words):
        module.get_function(name)((1,), (4,), make())


@pytest.mark.emulation_only
def test_a_fault_has_the_users_line_and_none_of_our_frames(module):
    with pytest.raises(gn.KernelError, match=r"line 7\n.*\n.*x\[4\], but x has 4") as caught:
        module.get_function("scale")((1,), (8,), (cp.float32(1), cp.ones(4, "f"), 8))
    assert len(caught.traceback) == 1


@pytest.mark.parametrize(("grid", "words"), [(1, "expected tuple, got int"), ((1.0,), "'float'")])
def test_a_grid_is_a_tuple_of_integers(module, grid, words):
    with pytest.raises(TypeError, match=words):
        module.get_function("scale")(grid, (4,), (cp.float32(1), cp.ones(4, "f"), 4))


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ('extern "C" __global__ void k() { missing(); }', "missing"),
        ('#include <stdio.h>\nextern "C" __global__ void k() {}', 'open source file "stdio.h"'),
        ('extern "C" __global__ void k(uint8_t* x) {}', "[ '\"]uint8_t"),
        (
            '#include <cupy/complex.cuh>\nextern "C" __global__ void k(int* x) { *x = M_PI; }',
            "M_PI",
        ),
        ('extern "C" __global__ void k(int* x) { *x = sqrt(*x); }', "sqrt"),
        ('extern "C" __global__ void k(float* x) { *x = pow(*x, 0.5); }', "pow"),
    ],
)
def test_what_does_not_compile(code, words):
    with pytest.raises(CompileException, match=words):
        cp.RawKernel(code, "k").compile()


def test_a_source_may_declare_the_names_that_nvrtc_lacks():
    code = """typedef long long int64_t;
    const double M_PI = 3;
    int pow(int, int) { return 10; }
    extern "C" __global__ void k(int64_t* x) { *x = M_PI + pow(1, 1) + pow(2.f, 2) + INT_MAX; }"""
    x = cp.zeros(1, cp.int64)
    cp.RawKernel(code, "k", ("-DINT_MAX=100",))((1,), (1,), (x,))
    assert x.tolist() == [117]


def test_the_address_of_a_variable_is_device_memory(module):
    pointer, weights = module.get_global("weights"), np.empty(4, np.float32)
    cp.cuda.runtime.memcpy(weights.ctypes.data, pointer.ptr, 16, cp.cuda.runtime.memcpyDeviceToHost)
    assert (weights.tolist(), pointer.mem.size) == ([0, 1, 2, 3], 16)


@pytest.mark.emulation_only
def test_each_view_that_is_not_contiguous_is_named(module):
    for x in cp.ones(8, "f")[::2], cp.ones((2, 2), "f").T:
        with pytest.warns(gn.KernelWarning, match="not C-contiguous"):
            module.get_function("scale")((1,), (4,), (cp.float32(1), x, 1))


def test_a_function_is_the_devices_unless_it_says_otherwise():
    code = """#define KERNEL extern "C" __global__
    // Needs no __device__.
    int twice(int x);
    struct Box {
      int held;
      Box(int x) : held(x) {}
      int& get() { return held; }
      int operator+(int x) const;
    };
    int Box::operator+(int x) const { return held + x; }
    template <class T> static inline T* next(T* x) { return x + 1; }
    __host__ __device__ int one() { return 1; }
    KERNEL void k(int* x) { Box box(x[0]); *next(x) = twice(box.get()) + (box + one()); }
    int twice(int x) { return 2 * x; }"""
    x = cp.array([5, 0], cp.int32)
    cp.RawKernel(code, "k")((1,), (1,), (x,))
    assert x.tolist() == [5, 16]


def test_cucomplex_is_translated_and_warnings_are_logged():
    code = """#include <cuComplex.h>
    extern "C" __global__ void k(cuComplex* z) { int unused; *z = cuConjf(*z) * *z; }"""
    kernel, log = cp.RawKernel(code, "k", translate_cucomplex=True), io.StringIO()
    kernel.compile(log_stream=log)
    z = cp.full(1, 3 + 4j, cp.complex64)
    kernel((1,), (1,), (z,))
    assert z.item() == 25
    assert "unused" in log.getvalue()


def test_a_cooperative_grid_is_cut_to_what_the_gpu_holds():
    code = """#include <cooperative_groups.h>
    extern "C" __global__ void k(int* x) {
      if (threadIdx.x == 0) atomicAdd(&x[0], 1);
      cooperative_groups::this_grid().sync();
      if (threadIdx.x + blockIdx.x == 0) x[1] = x[0] - gridDim.x;
    }"""
    x = cp.array([0, -1], cp.int32)
    with pytest.warns(UserWarning, match="will be reduced"):
        cp.RawKernel(code, "k", enable_cooperative_groups=True)((100_000,), (1024,), (x,))
    assert x[1] == 0


def test_a_kernel_launches_another_only_with_relocatable_code():
    code = """__global__ void child(int* x) { *x = 7; }
    extern "C" __global__ void k(int* x) { child<<<1, 1>>>(x); }"""
    x = cp.zeros(1, cp.int32)
    with pytest.raises(CompileException):
        cp.RawKernel(code, "k").compile()
    cp.RawKernel(code, "k", options=("-dc",))((1,), (1,), (x,))
    assert x.item() == 7


@pytest.mark.emulation_only
def test_a_compiled_file_is_refused(tmp_path):
    with pytest.raises(DriverError, match="FILE_NOT_FOUND"):
        cp.RawModule(path=str(tmp_path / "a.ptx")).compile()
    (tmp_path / "a.ptx").touch()
    with pytest.raises(NotImplementedError, match="path="):
        cp.RawModule(path=str(tmp_path / "a.ptx")).compile()


def test_memoize():
    made = cp.memoize(for_each_device=True)(lambda *args, **keywords: object())
    first = made(1, a=2)
    assert made(1, a=2) is first
    assert made(1, a=3) is not first
    cp.clear_memo()
    assert made(1, a=2) is not first
