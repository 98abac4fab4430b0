"""A misaligned access stops every launch, as on a GPU, and an aligned one never does."""

import numpy as np
import pytest

import gpu_notebook as gn

PREAMBLE = """
#include <cuda_fp16.h>
struct __align__(8) Pair { float a, b; };
struct __attribute__((packed)) Packed { char tag; int value; double weight; };
#define VECTOR(x) (*reinterpret_cast<float4*>(&(x)))
struct Loose { float a, b, c, d; };
struct Bytes { char bytes[64]; };
__constant__ float table[64];
__device__ int counters[128];
__device__ int deep(const int* p, int n) {
  return n ? deep(p, n - 1) : ((const int2*)p)->x + ((const int2*)p)->y;
}
"""
# Each is right if n is 0 or 4, and wrong if it is 1. With the start of the report's sentence.
CASES = {
    "load": ("*(float4*)y = *(float4*)(x + n);", "read 16 bytes at once, starting with x[1], at"),
    "part_used": ("float4 v = *(float4*)(x + n); y[t] = v.x;", "x[1]"),
    "store": ("((float4*)(y + n))[t] = make_float4(1, 2, 3, 4);", "wrote 16 bytes at once"),
    "members": ("auto* p = (float4*)(x + n); y[t] = p[t].x + p[t].y + p[t].z + p[t].w;", "16 b"),
    "some_lanes": ("float2 v = *(float2*)(x + 2 * t + (t == 9) * n); y[t] = v.y;", "(9, 0, 0)"),
    "odd_stride": ("float2 v = *(float2*)(x + (n + 2) * t); y[t] = v.y;", "thread (1, 0, 0)"),
    "double": ("y[t] = ((double*)(x + n))[t];", "8 bytes"),
    "half2": ("y[t] = __low2float(((half2*)((half*)x + n))[t]);", "byte 2 of x"),
    "aligned_struct": ("Pair p = ((Pair*)(x + n))[t]; y[t] = p.a * p.b;", "8 bytes"),
    "from_bytes": ("y[t] = *(int*)((char*)x + n + 4 * t);", "byte 1 of x"),
    "atomic": ("atomicAdd((unsigned long long*)(y + n), 1);", "updated 8 bytes"),
    "volatile": ("y[t] = *(volatile short*)((char*)x + n);", "2 bytes"),
    "ldg": ("y[t] = __ldg((float4*)(x + n)).w;", "16 bytes"),
    "shared": ("__shared__ float s[160]; *(float4*)&s[4 * t + n] = float4{};", "s[1]"),
    "rows": ("__shared__ float s[160][9]; *(float4*)&s[4 * t + n][0] = {};", "s[1][0]"),
    "both_cast": ("__shared__ float s[8]; float r[4]; VECTOR(*r) = VECTOR(s[n]); *y = *r;", "s[1]"),
    "own_struct": ("__shared__ float s[8]; Pair p = *(Pair*)(s + n); y[t] = p.b;", "8 bytes"),
    "member": ("struct H { float w[8]; }; *(float4*)&((H*)y)->w[n] = float4{};", "y[1]"),
    "in_registers": ("int a[8] = {1, 2, 3}; if (n == 1) *(int4*)y = *(int4*)(a + 1);", "a[1]"),
    "dynamic": ("extern __shared__ char s[]; ((double*)(s + 4 * n))[t] = 1;", "s[4]"),
    "local": ("float a[9] = {}; a[t % 9] = 1; *(float4*)y = *(float4*)(a + n);", "a[1]"),
    "interleaved": ("int a[9] = {}; y[t] = *(int*)((char*)a + n);", "byte 1 of a"),
    "constant": ("*(float4*)y = *(float4*)(table + n);", "table[1]"),
    "variable": ("*(int2*)(counters + n + 2 * t) = int2{};", "counters[1]"),
    "argument": ("y[t] = *(const int*)(b.bytes + n);", "byte 1 of b"),
    "chosen": ("float4 v = ((float4*)((t % 2 ? x : y + 256) + n))[t]; y[t] = v.y;", "y[257]"),
    "chosen_local": (
        "float a[9] = {}, c[9] = {}; float4 v = *(float4*)((t % 2 ? a : c) + n); y[t] = v.y;",
        "c[1]",
    ),
    "recursive": ("y[t] = deep((int*)x + n, 3);", "x[1]"),
    "walked": ("for (float* p = y; p < y + 64; p += 4 + n) if (!t) *(float4*)p = {};", "y[5]"),
}
LEGAL = """
  Packed* packed = (Packed*)((char*)x + n);
  float4 copied;
  memcpy(&copied, (float4*)(x + n), sizeof copied);
  float3 three = ((float3*)(x + n))[t];
  float own[4];
  *(float4*)own = ((float4*)x)[t];
  float* rounded = x + n + (16 - (size_t)(x + n) % 16) / 4;
  y[t] = packed[t].value + packed[t].weight + copied.w + three.z + own[t % 4]
       + ((float4*)(x + n))[t].x + float4(*(float4*)rounded).x;
  __shared__ Packed records[32];
  __shared__ float s[16];
  records[t].weight = records[n].value;
  *(Loose*)(s + n) = *(Loose*)&copied;
  __builtin_memcpy(s + n, &copied, sizeof copied);
  if (n == 2) *(float4*)y = *(float4*)(x + 1);
"""


def kernel(name, body):
    header = f"__global__ void k_{name}(float* x, float* y, int n, Bytes b)"
    return f"{header} {{ int t = threadIdx.x; {body} }}\n"


@pytest.fixture(scope="module")
def module():
    text = PREAMBLE + "".join(kernel(name, body) for name, (body, _) in CASES.items())
    text += kernel("legal", LEGAL) + kernel("usual", "((float4*)y)[t] = ((float4*)x)[t];")
    return gn.compile(text, device="cpu", check=False)  # Many of them race.


def launch(kernel, n, x=None):
    x = np.zeros(512, "f4") if x is None else x
    kernel[1, 32, 512](x, np.zeros(512, "f4"), n, np.zeros((), [("bytes", "i1", 64)]))


@pytest.mark.parametrize("name", CASES)
@pytest.mark.usefixtures("usual_tuning")  # A tuned build may name another faulty thread.
def test_a_misaligned_access_raises(module, name):
    launch(module[f"k_{name}"], 0)
    launch(module[f"k_{name}"], 4)
    with pytest.raises(gn.KernelError, match=r"^misaligned") as caught:
        launch(module[f"k_{name}"], 1)
    assert caught.value.kind == "misaligned"
    assert CASES[name][1] in str(caught.value)


def test_what_a_gpu_splits_or_never_runs_is_let_through(module):
    launch(module["k_legal"], 1)


def test_a_view_starts_where_it_would_on_a_gpu(module):
    tensor = gn.zeros(512, device="cpu")
    launch(module["k_usual"], 0, tensor[4:])
    launch(module["k_usual"], 0, np.zeros(512, "f4")[1:])  # It is copied to the device.
    with pytest.raises(gn.KernelError, match="x itself starts 4 bytes past"):
        launch(module["k_usual"], 0, tensor[1:])
