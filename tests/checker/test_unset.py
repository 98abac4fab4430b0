"""Values that nothing has set: an error where they are used, and nothing where they are not."""

import warnings

import numpy as np
import pytest

import gpu_notebook as gn

pytestmark = pytest.mark.filterwarnings("error::gpu_notebook.KernelWarning")

HELPERS = """
struct Body { char kind; float x, y; float v[2]; };
struct Nested { int id; Body bodies[2]; };
struct Flags { unsigned a : 3, b : 5, c : 9; int d : 4; };
struct Counter { int hits, misses; __device__ Counter() : hits(0) {} };
union Word { int whole; unsigned char bytes[4]; float real; };
__device__ void find(const int* a, int wanted, int* at) { if (a[1] == wanted) *at = 1; }
__device__ void take(int* __restrict__ to, const int* __restrict__ from) { *to = *from; }
__device__ void count(int* bins, int bin) { bins[bin]++; }
__device__ int pick(int t) { int picked; if (t > 3) picked = t; return picked; }
__device__ Body half_made(float x) { Body made; made.x = x; return made; }
__device__ int deep(int n, int sets) {
  int own[2], last; own[n % 2] = n; if (sets) last = 1;
  return n ? deep(n - 1, sets) + own[n % 2] : last; }
__device__ int deep_array(int n) {
  int own[2]; own[0] = n; return n ? deep_array(n - 1) : own[n + 1]; }
__device__ int second(int n, int x, int y) { return n ? second(n - 1, x, y) : y; }
__device__ int warp_sum(int v) {
  for (int d = 16; d; d /= 2) v += __shfl_down_sync(~0u, v, d);
  return v; }
"""
WRONG = {
    "a sum": ("float sum; for (int j = 0; j < n; j++) sum += a[j]; b[t] = sum;", "read sum,"),
    "some paths": ("int v; if (t < n) v = 1; b[t] = v;", "thread (4, 0, 0) of block (0, 0, 0)"),
    "a constant": ("int v; if (t == 0) v = n; b[t] = v;", "read v,"),
    "a name that is taken": ("{ int v1 = 0; b[t] = v1; } int v, v1; b[t] = v1;", "read v1,"),
    "a loop's own": (
        "for (int j = 0; j < n; j++) { int v; if (j == 0) v = 1; b[t] += v; }",
        "read v,",
    ),
    "a loop's own array": (
        "for (int j = 0; j < 2; j++) { int v[2]; v[j] = 1; b[t] += v[a[0]]; }",
        "read v[0],",
    ),
    "a maximum": (
        "int best; for (int j = 0; j < n; j++) if (a[j] > best) best = a[j]; b[t] = best;",
        "read best,",
    ),
    "a long choice": ("int v; b[t] = v > 1 ? powf(t, 1.5f) : a[t];", "read v,"),
    "a choice by two tests": (
        "int v, r = 0; if (t < n) v = 1; if (a[t] > 99 || a[0] > v) r = a[t + 1]; b[t] = r;",
        "thread (4, 0, 0) of block (0, 0, 0) read v,",
    ),
    "an array that is left alone": (
        "int v, u[4] = {}; if (v > 1) for (int j = 0; j < n; j++) u[j] = 1; b[t] = u[t % 4];",
        "read v,",
    ),
    "a flag": ("bool found; if (a[t] == 9) found = true; if (found) b[t] = 1;", "a condition"),
    "a switch": ("int v; switch (v) { case 1: b[t] = 1; }", "a condition"),
    "an index": ("int j; b[t] = a[j];", "an index"),
    "an index of a row": ("int j; s[j] = 1;", "an index"),
    "a pointer": ("int* p; if (t) p = b; p[t] = 1;", "read p,"),
    "a divisor": ("int d; b[t] = n / d;", "a divisor"),
    "an atomic": ("int v; atomicAdd(b, v);", "an atomic"),
    "printf": ('float v; printf("%d %f", t, v);', "is printed"),
    "an assertion": ("int v; assert(v == 0);", "a condition"),
    "a mask": ("unsigned m; __syncwarp(m | (1u << t % 32));", "a mask"),
    "a count": ("int v; b[t] = __syncthreads_count(v);", "a condition"),
    "a vote": ("int v; if (t != 7) v = 1; b[t] = __ballot_sync(~0u, v);", "read v,"),
    "a function of it": ("float v; b[t] = expf(v) + powf(v, 2.5f);", "read v,"),
    "zero times a float": ("float v; b[t] = v * (t > 99);", "read v,"),
    "an out-parameter": ("int at; find(a, 7, &at); b[t] = at;", "read at,"),
    "a result": ("b[t] = pick(t);", "read picked,"),
    "a result's member": ("b[t] = half_made(1).y;", "read made.y,"),
    "bins": ("int bins[4]; bins[a[t] % 4]++; b[t] = bins[2];", "Declare it with `= {}`"),
    "bins by a helper": ("int bins[4]; count(bins, t % 4); b[t] = bins[t % 4];", "read bins[0],"),
    "a constant index": ("int v[3]; v[0] = v[1] = 1; b[t] = v[0] + v[2];", "read v[2],"),
    "two axes": ("float m[2][3]; m[0][a[0]] = 1; b[t] = m[1][a[2]];", "read m[1][2],"),
    "bytes": ("char c[8]; c[a[4]] = 1; b[t] = c[a[5]];", "read c[5],"),
    "a short memset": ("int v[4]; memset(v, 0, 4); b[t] = v[a[1]];", "read v[1],"),
    "a recursion": ("b[t] = deep(n, 0);", "read last,"),
    "an array in a recursion": ("b[t] = deep_array(n);", "read own[1],"),
    "an argument of a recursion": ("int v; b[t] = second(n, 1, v);", "read v,"),
    "a member": ("Body p; p.x = 1; b[t] = p.x + p.y;", "read p.y,"),
    "a member of a copy": ("Body p; p.x = 1; Body q = p; b[t] = q.y;", "read p.y,"),
    "a nested member": ("Nested w; b[t] = w.bodies[a[1]].v[a[0]];", "read w.bodies[1].v[0],"),
    "a constructor": ("Counter c; c.misses++; b[t] = c.misses;", "read c.misses,"),
    "a vector's sum": ("int4 acc; acc.x = 0; acc.y += t; ((int4*)b)[t] = acc;", "read acc.y,"),
    "a whole struct": ("int4 v; ((int4*)b)[t] = v;", "read v.x,"),
    "a long struct": ("Nested w[2]; if (!t) memcpy(b, w, sizeof w);", "read w[0].id,"),
    "a copy of any length": ("if (!t) memcpy(b, s, 8 * n);", "s[0]"),
    "bits of a member": ("int2 v; v.x = 0; v.y |= t; ((int2*)b)[t] = v;", "read v.y,"),
    "a bit-field": ("Flags f; f.a = 1; b[t] = f.b;", "read a part of f,"),
    "a union": ("Word w; w.bytes[0] = 1; b[t] = w.whole;", "of w,"),
    "a macro's": (
        "\n#define SUM(x) { int total; total += x; b[t] = total; }\nSUM(t)",
        "read total,",
    ),
    "through shared memory": (
        "int v; if (t != 9) v = 1; s[t] = v; __syncthreads(); b[t] = s[63 - t];",
        "thread (9, 0, 0) of block (0, 0, 0) read v,",
    ),
    "through a shuffle": (
        "int v; if (t < 20) v = 1; v = warp_sum(v); if (t == 0) b[0] = v;",
        "thread (31, 0, 0) of block (0, 0, 0) read v,",
    ),
    "a shared sum": (
        "if (t < 50) s[t] = 1; __syncthreads();"
        "for (int d = 32; d; d /= 2) { if (t < d) s[t] += s[t + d]; __syncthreads(); }"
        "if (t == 0) b[0] = s[0];",
        ", in thread (0, 0, 0), a value",
    ),
    "a shared byte": ("((char*)s)[4 * t] = 1; b[t] = s[t];", "s[0]"),
    "a shared bit-field": ("Flags* f = (Flags*)s; f[t].a = 1; b[t] = f[t].c;", "s[0]"),
    "new memory": ("b[t] = fresh[t] + 1;", "read fresh[0],"),
    "new memory by way of a tile": ("s[t] = fresh[t]; b[t] = s[t];", "read fresh[0],"),
    "new bytes": ("b[t] = ((char*)fresh)[t];", "fresh[0]"),
    "an idle lane": (
        "if (t >= 40) return; int v = warp_sum(1); if (t % 32 == 0) b[t] = v;",
        "which takes no part",
    ),
    "a lane outside the mask": (
        "if (t < 16) b[t] = __shfl_down_sync(0xffff, t, 1);",
        "thread (15, 0, 0) of block (0, 0, 0) read lane 16",
    ),
    "a wide shuffle": ("if (t < 16) b[t] = __shfl_xor_sync(0xffff, 1.0, 16);", "takes no part"),
}
RIGHT = {
    "two guards": "float v; if (t < n) v = a[t]; __syncthreads(); if (t < n) b[t] = v * v;",
    "a choice": "int v; if (t < n) v = a[t]; b[t] = t < n ? v : 0;",
    "a guarded test": "int v; if (t < n) v = a[t]; if (t < n && v > 1) b[t] = 1;",
    "a test that is not needed": "int v; if (t < n) v = a[t]; if (t >= n || v > 1) b[t] = 1;",
    "a mask of bits": "int v; if (t < n) v = a[t]; b[t] = (v & -(t < n)) + (v | -(t >= n));",
    "zero times": "int v; if (t < n) v = a[t]; b[t] = v * (t < n);",
    "shifted out": "unsigned v; v <<= 16; b[t] = (short)v + (v << 16);",
    "a loop's last": "int last; for (int j = 0; j < n; j++) { if (j) b[t] += last; last = a[j]; }",
    "a swap": "int x, y = 1, z; z = x; x = y; y = z; b[t] = x;",
    "an out-parameter": "int at; find(a, 1, &at); b[t] = at;",
    "a stack": "int stack[32], top = 0; while (top < n) stack[top++] = t; b[t] = stack[top - 1];",
    "initialisers": "int u[4] = {}, v[4] = {n}, w[40] = {1}; b[t] = u[t % 4] + v[t % 4] + w[n];",
    "a memset": "int v[40]; memset(v, 0, sizeof v); b[t] = v[t % 40];",
    "a recursion": "int v; b[t] = deep(n, 1) + second(n, v, 1);",
    "a half-set struct": "Body p; p.x = 1; if (t < 8) ((Body*)b)[t] = p;",
    "a half-set result": "if (t < 8) ((Body*)b)[t] = half_made(t);",
    "a half-set array": "Body p[3]; p[a[1]].y = 1; if (t < 8) ((Body*)b)[t] = p[a[1]];",
    "a long half-set struct": "Nested w[2]; w[a[0]].id = 1; if (!t) memcpy(b, w, sizeof w);",
    "a copy for one member": (
        "__shared__ Body all[64]; all[t].y = 1; __syncthreads();"
        "Body p = all[63 - t]; if (t < 8) ((Body*)b)[t] = p; a[t] = p.y;"
    ),
    "a copy of new memory": "Body* g = (Body*)fresh; if (t < 8) { g[t].y = 1; Body p = g[t];"
    "s[t] = p.x; b[t] = p.y; }",
    "a union": "Word w; w.bytes[1] = t; b[t] = w.bytes[1] + (w.whole >> 8 & 255);",
    "bit-fields": "Flags f; f.b = t; f.d = -1; b[t] = f.b + f.d; ((Flags*)a)[t] = f;",
    "shared bit-fields": "Flags* f = (Flags*)s; f[t].a = 1; f[t].d = t; b[t] = f[t].a + f[t].d;",
    "new bit-fields": "Flags* f = (Flags*)fresh; f[t].a = 5; Flags g = f[t]; b[t] = f[t].a + g.a;",
    "a byte like the poison's": (
        "unsigned char* c = (unsigned char*)fresh; if (t) return;"
        "c[0] = 0xd5; fresh[1] = 1; b[t] = c[0];"
    ),
    "a byte read back": "char* c = (char*)fresh; c[t] = 0xd5; b[t] = c[t];",
    "a ragged tile": (
        "if (t < n) s[t] = a[t]; __syncthreads();"
        "float v = sinf(s[t]) + (s[t] > 1 ? powf(s[t], 1.5f) : a[t]); if (t < n) b[t] = v;"
    ),
    "a ragged rank": (
        "if (t < n) s[t] = a[t]; __syncthreads(); int rank = 0;"
        "for (int j = 0; j < n; j++) if (s[j] < s[t] || (s[j] == s[t] && j < t)) rank++;"
        "if (t < n) b[rank] = 1;"
    ),
    "a ragged rescaling": (
        "int v, u[4] = {1, 2, 3, 4}; if (t < n) v = a[t];"
        "if (v > 1) for (int j = 0; j < n; j++) u[j] *= 2; if (t < n) b[t] = u[t];"
    ),
    "upper lanes": (
        "__shared__ volatile int v[64]; if (t >= 32) return; v[t] = 1; __syncwarp();"
        "for (int d = 16; d; d /= 2) { int o = v[t + d]; __syncwarp(); v[t] += o; __syncwarp(); }"
        "if (t == 0) b[0] = v[0];"
    ),
    "a broadcast": "int v; if (t % 32 == 0) v = a[t]; b[t] = __shfl_sync(~0u, v, 0);",
    "a wide broadcast": "double v; if (t % 32 == 0) v = a[t]; b[t] = __shfl_sync(~0u, v, 0);",
    "a vote's own bits": "int v; if (t % 32 < 4) v = 1; b[t] = __ballot_sync(~0u, v) & 15;",
    "idle lanes": (
        "if (t >= 8) return; int v = 1;"
        "for (int d = 4; d; d /= 2) v += __shfl_down_sync(0xff, v, d); if (t == 0) b[0] = v;"
    ),
    "a guarded shuffle": (
        "if (t >= 20) return; int v = 1;"
        "for (int d = 16; d; d /= 2) { int o = __shfl_down_sync(0xfffff, v, d);"
        "if (t + d < 20) v += o; } b[t] = v;"
    ),
    "copies in a loop": (
        "Body p; p.x = 1; for (int j = 0; j < n; j++) { Body q = p; p = q; b[t] = q.x; }"
        "if (t < 8) ((Body*)a)[t] = p;"
    ),
    "a copy of no length": "if (!t) memcpy(b, s, n - 4);",
    "restricted pointers": "int v; take(&v, a); b[t] = v;",
    "an exchange": "atomicExch(s + t, 1); b[t] = s[t];",
}


def _kernels(bodies):
    header = "(int* a, int* b, int* fresh, int n) { __shared__ int s[64]; int t = threadIdx.x;"
    source = "".join(f"__global__ void k{i}{header}\n{x}\n}}\n" for i, x in enumerate(bodies))
    module = gn.compile(HELPERS + source, check=True, options=["-w"])

    def launch(body):
        fresh = gn.empty(256, "int32", device="cpu")
        a, b = np.arange(256, dtype=np.int32), np.zeros(256, np.int32)
        module[f"k{bodies.index(body)}"][1, 64](a, b, fresh, 4)

    return launch


@pytest.fixture(scope="module")
def run():
    return _kernels([*(body for body, _ in WRONG.values()), *RIGHT.values()])


@pytest.mark.parametrize("name", WRONG)
def test_a_use_is_reported(run, name):
    body, told = WRONG[name]
    with pytest.raises(gn.KernelError) as caught:
        run(body)
    assert caught.value.kind == "uninitialized"
    assert told in str(caught.value)


@pytest.mark.parametrize("name", RIGHT)
def test_what_is_thrown_away_is_not(run, name):
    with warnings.catch_warnings(record=True, action="always") as caught:
        run(RIGHT[name])
    assert not caught


BINS = """__global__ void count(const int* x, int* out, int n) {
  int bins[4];
  for (int i = 0; i < n; i++) bins[x[i]]++;
  for (int b = 0; b < 4; b++) out[b] = bins[b];
}"""


def test_the_default_check_names_the_declaration_and_the_use():
    count = gn.compile(BINS, device="cpu")["count"]
    with pytest.warns(gn.KernelWarning) as caught:
        count[1, 1](np.int32([0, 1, 1, 3]), np.zeros(4, np.int32), 4)
    [warning] = caught
    assert str(warning.message).startswith(
        "read of an unset variable in count, lines 2 and 4\n"
        "    2 |   int bins[4];\n"
        "    4 |   for (int b = 0; b < 4; b++) out[b] = bins[b];\n"
        "  thread (0, 0, 0) of block (0, 0, 0) read bins[0], which nothing has set.\n"
        "  On line 4 a value that depends on it is stored in global memory.\n"
    )


def test_the_grader_fails_a_sum_that_counts_on_zeros_from_idle_lanes():
    source = """__global__ void total(const int* x, int* sum, int n) {
      int i = blockIdx.x * blockDim.x + threadIdx.x;
      if (i >= n) return;
      int v = x[i];
      for (int d = 16; d; d /= 2) v += __shfl_down_sync(~0u, v, d);
      if (threadIdx.x % 32 == 0) atomicAdd(sum, v);
    }"""
    total = gn.compile(source, device="cpu", check=False)["total"]

    def run(x):
        result = np.zeros(1, np.int32)
        total[(len(x) + 63) // 64, 64](x, result, len(x))
        return result[0]

    assert run(np.ones(5, np.int32)) == 5
    with pytest.raises(AssertionError, match="shuffle from an idle lane"):
        gn.verify(run, np.sum, lambda rng, n: (np.ones(n, np.int32),))


def test_a_program():
    program = f"""struct Pair {{ char c; double d; }};
    __global__ void pack(Pair* out) {{ Pair p; p.c = 1; out[threadIdx.x] = p; }}
    {BINS}
    int main() {{
      int* x;
      cudaMalloc(&x, 1024);
      pack<<<1, 32>>>((Pair*)x);
      cudaMemset(x, 0, 16);
      count<<<1, 1>>>(x, x + 4, 4);
      cudaDeviceSynchronize();
    }}"""
    with pytest.warns(gn.KernelWarning) as caught:
        gn.run_program(program, device="cpu")
    [warning] = caught
    assert "read bins[0], which nothing has set" in str(warning.message)
