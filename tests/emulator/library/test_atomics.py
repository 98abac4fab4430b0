"""Atomics, and loads and stores with cache hints."""

import numpy as np
import pytest

from tests.emulator.library.expressions import C_TYPES, random_bits

BLOCKS, THREADS = 6, 50
COUNT = BLOCKS * THREADS
START = 5

FOLDS = {
    "Add": np.add,
    "Min": np.minimum,
    "Max": np.maximum,
    "And": np.bitwise_and,
    "Or": np.bitwise_or,
    "Xor": np.bitwise_xor,
    "Sub": np.subtract,
}


@pytest.mark.parametrize(
    ("dtype", "names"),
    [
        ("i4", "Add Sub Min Max And Or Xor"),
        ("u4", "Add Sub Min Max And Or Xor"),
        ("u8", "Add Min Max And Or Xor"),
        ("i8", "Min Max And Or Xor"),
        ("f4", "Add"),
        ("f8", "Add"),
    ],
)
def test_every_thread_contributes_in_global_and_shared_memory(build, dtype, names):
    names = names.split()
    calls = "\n".join(
        f"atomic{name}(&totals[{n}], x); atomic{name}_system(&totals[{len(names) + n}], x);"
        f"atomic{name}_block(&shared[{n}], x);"
        for n, name in enumerate(names)
    )
    module = build(f"""typedef {C_TYPES[np.dtype(dtype)]} T;
        __global__ void fold(const T* values, T* totals, T* per_block) {{
          __shared__ T shared[{len(names)}];
          if (threadIdx.x < {len(names)}) shared[threadIdx.x] = {START};
          __syncthreads();
          T x = values[blockIdx.x * blockDim.x + threadIdx.x];
          {calls}
          __syncthreads();
          if (threadIdx.x < {len(names)})
            per_block[blockIdx.x * {len(names)} + threadIdx.x] = shared[threadIdx.x];
        }}""")
    is_float = dtype.startswith("f")
    values = np.arange(COUNT, dtype=dtype) / 4 if is_float else random_bits(dtype, COUNT, 0) | 4
    totals = np.full((2, len(names)), START, dtype)
    per_block = np.zeros((BLOCKS, len(names)), dtype)
    module["fold"][BLOCKS, THREADS](values, totals, per_block)

    def folds(part):
        return [FOLDS[name].reduce(part, dtype=dtype, initial=START) for name in names]

    np.testing.assert_array_equal(totals, [folds(values)] * 2)
    np.testing.assert_array_equal(per_block, list(map(folds, values.reshape(BLOCKS, THREADS))))


def test_old_values_form_one_history(build):
    module = build("""
        __global__ void step(unsigned* cells, float* slot, unsigned* old, float* replaced) {
          unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
          old[4 * i] = atomicAdd(&cells[0], 1);
          old[4 * i + 1] = atomicInc(&cells[1], 6);
          old[4 * i + 2] = atomicDec(&cells[2], 6);
          old[4 * i + 3] = atomicExch(&cells[3], i + 1);
          replaced[i] = atomicExch(slot, i + 1.0f);
        }""")
    cells, slot = np.zeros(4, np.uint32), np.zeros(1, np.float32)
    old, replaced = np.zeros((COUNT, 4), np.uint32), np.zeros(COUNT, np.float32)
    module["step"][BLOCKS, THREADS](cells, slot, old, replaced)
    steps = np.arange(COUNT + 1)
    histories = np.sort(np.vstack([old, cells]), axis=0).T
    np.testing.assert_array_equal(histories, np.sort([steps, steps % 7, -steps % 7, steps]))
    np.testing.assert_array_equal(np.sort([*replaced, *slot]), steps)


@pytest.mark.parametrize("dtype", ["u2", "i4", "u4", "u8"])
def test_compare_and_swap_has_one_winner(build, dtype):
    module = build(f"""typedef {C_TYPES[np.dtype(dtype)]} T;
        __global__ void claim(T* cells, T* old) {{
          int i = blockIdx.x * blockDim.x + threadIdx.x;
          old[i] = atomicCAS(&cells[1], (T)0, (T)(i + 1));
        }}""")
    cells, old = np.array([9, 0, 9, 9], dtype), np.zeros(COUNT, dtype)
    module["claim"][BLOCKS, THREADS](cells, old)
    (winner,) = np.flatnonzero(old == 0)
    assert cells.tolist() == [9, winner + 1, 9, 9]
    assert set(old.tolist()) == {0, winner + 1}


def test_vector_additions(build, device):
    module = build(
        """
        __global__ void add(float* totals) {
        #if __CUDA_ARCH__ >= 900 || ON_CPU
          atomicAdd((float4*)totals, make_float4(1, 2, 3, 4));
          atomicAdd((float2*)totals + 2, make_float2(5, 6));
        #else
          for (int i = 0; i < 6; ++i) atomicAdd(totals + i, i + 1);
        #endif
        }""",
        defines={"ON_CPU": int(device == "cpu")},
    )
    totals = np.zeros(6, np.float32)
    module["add"][BLOCKS, THREADS](totals)
    np.testing.assert_array_equal(totals, COUNT * np.arange(1, 7))


def test_cache_hints_and_fences_change_no_value(build):
    module = build("""
        __global__ void copy(const float* __restrict__ x, float* out) {
          __stcs((float4*)out, __ldg((const float4*)x));
          __threadfence_block();
          __stcg(out + 4, __ldca(x + 4));
          __threadfence();
          __stwb(out + 5, __ldcg(x + 5));
          __threadfence_system();
          __nanosleep(10);
          __stwt(out + 6, __ldcs(x + 6));
          out[7] = __ldlu(x + 7);
          out[8] = __ldcv(x + 8);
        }""")
    x, out = np.arange(1, 10, dtype=np.float32), np.zeros(9, np.float32)
    module["copy"][1, 1](x, out)
    np.testing.assert_array_equal(out, x)
