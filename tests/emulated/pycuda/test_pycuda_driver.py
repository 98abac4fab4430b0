"""PyCUDA's driver and SourceModule."""

import traceback
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pycuda.autoinit
import pycuda.driver as cuda
import pytest
from pycuda import compiler, gpuarray, tools
from pycuda.compiler import SourceModule

import gpu_notebook as gn

emulation_only = pytest.mark.emulation_only
SOURCE = """
struct Row { int n; float* data; };
__constant__ float weights[4];
__global__ void saxpy(float a, const float* x, float* y, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += a * x[i];
}
__global__ void weigh(float* y) { y[threadIdx.x] = weights[threadIdx.x]; }
__global__ void negate(Row* row) { row->data[row->n - 1] *= -1; }
__global__ void reverse(float* x) {
  extern __shared__ float tile[];
  tile[threadIdx.x] = x[threadIdx.x];
  __syncthreads();
  x[threadIdx.x] = tile[blockDim.x - 1 - threadIdx.x];
}
"""
X = np.arange(4, dtype=np.float32)
TWO, FOUR, BLOCK = np.float32(2), np.int32(4), {"block": (4, 1, 1)}


@pytest.fixture(scope="module")
def module():
    return SourceModule(SOURCE)


@pytest.fixture
def saxpy(module):
    return module.get_function("saxpy")


def test_each_kind_of_memory_is_an_argument(saxpy):
    y = np.ones(4, np.float32)
    saxpy(TWO, cuda.In(X), cuda.InOut(y), FOUR, **BLOCK)
    managed = cuda.managed_zeros_like(X, mem_flags=cuda.mem_attach_flags.GLOBAL)
    saxpy(TWO, cuda.to_device(y), managed, FOUR, **BLOCK)
    mapped = cuda.pagelocked_zeros_like(X, mem_flags=cuda.host_alloc_flags.DEVICEMAP)
    saxpy(TWO, managed, np.intp(mapped.base.get_device_pointer()), FOUR, **BLOCK)
    last = gpuarray.zeros(4, np.float32)
    cuda.Context.synchronize()
    saxpy(TWO, gpuarray.to_gpu(mapped), last.gpudata, FOUR, stream=cuda.Stream(), **BLOCK)
    assert last.get().tolist() == (8 * (2 * X + 1)).tolist()


def test_prepared_calls_convert_numbers(saxpy):
    x, y = cuda.to_device(X), gpuarray.zeros(4, np.float32)
    saxpy.prepare("fPPi").prepared_call((1, 1), (4, 1, 1), 3, int(x) + 4, y.gpudata, 3)
    assert saxpy.prepared_timed_call((1, 1), (4, 1, 1), 1.0, x, y.gpudata, 4)() > 0
    assert y.get().tolist() == [3, 7, 11, 3]


def test_globals_structs_and_shared_memory(module):
    address, size = module.get_global("weights")
    cuda.memcpy_htod(address, X + 1)
    y = cuda.mem_alloc(size)
    module.get_function("weigh")(y, **BLOCK)
    row = cuda.to_device(np.array([4, int(y)], np.uint64).tobytes())
    module.get_function("negate")(row, block=(1, 1, 1))
    module.get_function("reverse")(y, shared=16, **BLOCK)
    assert cuda.from_device_like(y, X).tolist() == [-4, 3, 2, 1]


def test_what_pycuda_refuses_of_a_call(saxpy):
    x = cuda.to_device(X)
    with pytest.raises(TypeError, match="invalid type on parameter #3"):
        saxpy(TWO, x, x, 4, **BLOCK)
    for shape in {"block": (4, 1)}, {"block": (4, 1, 1), "grid": (1.0, 1)}:
        with pytest.raises(TypeError):
            saxpy(TWO, x, x, FOUR, **shape)
    with pytest.raises(cuda.LogicError, match="invalid argument"):
        saxpy(TWO, x, x, FOUR, block=(64, 64, 1))


@emulation_only
def test_garbage_is_named(module, saxpy):
    x, doubles = cuda.to_device(X), X.astype(float)
    for args, words in [
        ((TWO, cuda.to_device(doubles), x, FOUR), "`x` .* memory that holds float64"),
        ((TWO, x, cuda.Out(doubles), FOUR), "`y` .* an array of float64"),
        ((np.float64(2), x, x, FOUR), "`a` .*np.float32"),
        ((TWO, x, x, np.int64(4)), "`n` .*np.int32"),
        ((TWO, X, x, FOUR), "`x` .* on the host"),
    ]:
        with pytest.raises(TypeError, match=words) as caught:
            saxpy(*args, **BLOCK)
        assert len(traceback.extract_tb(caught.tb)) == 1
    y = cuda.mem_alloc(doubles.nbytes)
    cuda.memcpy_htod(module.get_global("weights")[0], X)
    module.get_function("weigh")(y, **BLOCK)
    with pytest.warns(gn.KernelWarning, match="holds float32.*float64"):
        cuda.memcpy_dtoh(doubles, y)


@emulation_only
def test_faults_have_the_users_lines(saxpy):
    x = cuda.to_device(X)
    with pytest.warns(gn.KernelWarning, match="uninitialised memory in saxpy, line 6"):
        saxpy(TWO, x, cuda.Out(X.copy()), FOUR, block=(16, 1, 1))
    with pytest.raises(gn.KernelError, match=r"(?s)line 6.*has 4 elements"):
        saxpy(TWO, x, x, np.int32(5), block=(16, 1, 1))


def test_copies_and_fills():
    data = cuda.mem_alloc(32)
    cuda.memset_d32(data, 7, 8)
    cuda.memset_d8_async(int(data) + 4, 0, 4, cuda.Stream())
    cuda.memcpy_dtod(int(data) + 24, data, 8)
    assert cuda.from_device(data, 8, np.int32).tolist() == [7, 0, 7, 7, 7, 7, 7, 0]
    pitched, pitch = cuda.mem_alloc_pitch(8, 2, 4)
    copy = cuda.Memcpy2D()
    copy.set_src_host(X)
    copy.set_dst_device(pitched)
    copy.width_in_bytes, copy.src_pitch, copy.dst_pitch, copy.height = 8, 8, pitch, 2
    copy(aligned=True)
    assert cuda.from_device(int(pitched) + pitch, 2, np.float32).tolist() == [2, 3]
    with pytest.raises(ValueError, match="not contiguous"):
        cuda.memcpy_htod(data, X[::2])
    with pytest.raises(cuda.LogicError, match="cuMemcpyHtoD failed: invalid argument"):
        cuda.memcpy_htod(data, np.zeros(1 << 20))
    with pytest.raises(cuda.MemoryError):
        cuda.mem_alloc(1 << 50)


def test_events():
    start, end = cuda.Event().record(), cuda.Event()
    with pytest.raises(cuda.LogicError, match="invalid resource handle"):
        start.time_till(end)
    assert end.record().synchronize().time_since(start) == start.time_till(end) >= 0


def test_devices_and_contexts(saxpy):
    device = pycuda.autoinit.device
    attributes = {str(key): value for key, value in device.get_attributes().items()}
    assert attributes["WARP_SIZE"] == device.warp_size == 32
    assert tools.OccupancyRecord(tools.DeviceData(), 256, 20_000).limited_by == "smem"

    def in_thread():
        with pytest.raises(cuda.LogicError, match="context"):
            cuda.mem_alloc(4)
        context = device.make_context()
        x = cuda.to_device(X)
        with pytest.raises(cuda.LogicError, match="invalid resource handle"):
            saxpy(TWO, x, x, FOUR, **BLOCK)
        x.free()
        context.pop()

    with ThreadPoolExecutor() as pool:
        pool.submit(in_thread).result()


def test_the_heap_of_kernels_can_be_enlarged():
    cuda.Context.set_limit(cuda.limit.MALLOC_HEAP_SIZE, 32 << 20)
    module = SourceModule("__global__ void take(bool* got) { *got = malloc(16 << 20); }")
    module.get_function("take")(cuda.Out(got := np.zeros(1, bool)), block=(1, 1, 1))
    assert got[0]


def test_linkage():
    template = "template <class T> __device__ T one() { return 1; }\n"
    kernel = "__global__ void fill(float* x) { *x = one<float>(); }"
    with pytest.raises(cuda.CompileError, match="linkage"):
        SourceModule(template + kernel)
    module = cuda.module_from_buffer(compiler.compile(template + kernel, no_extern_c=True))
    with pytest.raises(cuda.LogicError, match="named symbol not found"):
        module.get_function("fill")
    module.get_function("_Z4fillPf")(cuda.Out(x := np.zeros(1, np.float32)), block=(1, 1, 1))
    assert x[0] == 1


@emulation_only
def test_what_is_absent_is_refused_at_its_use():
    from pycuda.curandom import Sobol32RandomNumberGenerator

    with pytest.raises(NotImplementedError, match="Sobol32RandomNumberGenerator is not available"):
        Sobol32RandomNumberGenerator()
    with pytest.raises(NotImplementedError, match="PTX"):
        cuda.module_from_buffer(b".version 8.0")
