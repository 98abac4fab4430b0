"""What the checker reports, and what it lets pass."""

import pickle
import subprocess
import sys
import warnings

import numpy as np
import pytest

import gpu_notebook as gn
from tests.course.mutants import mutants

pytestmark = pytest.mark.filterwarnings("error::gpu_notebook.KernelWarning")

REVERSE = """__global__ void reverse(int* a) {
  __shared__ int s[64];
  s[threadIdx.x] = a[threadIdx.x];
  a[threadIdx.x] = s[63 - threadIdx.x];
}"""
LAST_BLOCK = """
    __shared__ bool last;
    if (t == 0) {{ a[blockIdx.x] = 7; {fence}; last = atomicAdd(b, 1) == gridDim.x - 1; }}
    {barrier};
    if (last && t < gridDim.x) b[1 + t] = a[t];"""
LOCK = """
    if (t % 8 == 0) {{
      while (atomicCAS(a, 0, 1)) {{}}
      {fence}; b[0] += 1; {fence};
      atomicExch(a, 0);
    }}"""
FAULTS = {
    "all threads add": ("b[0] += 1;", 1, "race", "use an atomic"),
    "blocks share an index": ("b[t] *= b[t];", 2, "race", "no address depends on blockIdx.x"),
    "a histogram": ("b[a[t] % 4] = b[a[t] % 4] + 1;", 1, "race", "use an atomic"),
    "a scan": (
        "s[t] = 1; __syncthreads();\nfor (int d = 1; d <= t; d *= 2) s[t] += s[t - d];",
        *(1, "race", "the loop\n  on line 2 may go round more often"),
    ),
    "a loop's second barrier": (
        "for (int d = 0; d < a[0] + 2; d++) { s[t] = d;\n__syncthreads();\nb[t] += s[63 - t]; }",
        *(1, "race", "Line 2 is not enough in a loop"),
    ),
    "threads store apart": ("b[0] = t;", 1, "race", "an element of its own"),
    "blocks": ("if (t == 0) b[blockIdx.x] = b[2] + 1;", 3, "race", "of block (2, 0, 0) wrote"),
    "a barrier between blocks": (
        "a[i] = 1; __syncthreads(); b[i] = a[(i + 64) % 128];",
        *(2, "race", "Blocks cannot wait"),
    ),
    "a warp": ("s[t] = t; b[t] = s[t ^ 1];", 1, "race", "__syncwarp() will do"),
    "a shuffle orders nothing": (
        "s[t] = t; __shfl_sync(~0u, t, 0); b[t] = s[t ^ 1];",
        *(1, "race", "s[1]"),
    ),
    "two warps": ("s[t] = t; __syncwarp(); b[t] = s[t ^ 32];", 1, "race", "s[32]"),
    "half a warp": (
        "s[t] = t; __syncwarp(t & 16 ? 0xffff0000 : 0xffff); b[t] = s[t ^ 16];",
        *(1, "race", "s[16]"),
    ),
    "volatile across warps": ("volatile int* v = s; v[t] = t; b[t] = v[t ^ 32];", 1, "race", ""),
    "a volatile count": ("volatile int* v = b; if (t < 32) *v = *v + 1;", 1, "race", "an atomic"),
    "a look before an atomic": ("if (t >= b[0]) atomicMax(b, t);", 1, "race", "volatile pointer"),
    "cleared by a block": ("if (i == 0) b[0] = 0; if (!t) atomicAdd(b, 1);", 2, "race", "before"),
    "a member": (
        "__shared__ int2 p[64]; p[t].x = 1; b[t] = p[t].y;",
        *(1, "uninitialized", "read a part of p[0],"),
    ),
    "atomic and plain": ("if (t == 0) b[0] = 0; atomicAdd(b, 1);", 1, "race", "atomically"),
    "a count read too soon": (
        "a[atomicAdd(b, 1)] = t; if (t == 63) b[1] = b[0];",
        *(1, "race", "b[0]"),
    ),
    "no fence": (LAST_BLOCK.format(fence="", barrier="__syncthreads()"), 3, "race", "a[0]"),
    "a block's fence": (
        LAST_BLOCK.format(fence="__threadfence_block()", barrier="__syncthreads()"),
        *(3, "race", "__threadfence()"),
    ),
    "a lock without fences": (LOCK.format(fence=""), 2, "race", "b[0]"),
    "bytes of a word": ("if (t) ((char*)b)[t] = 1; else a[0] = b[0];", 1, "race", "b[0]"),
    "unwritten": (
        "if (t) s[t] = t; __syncthreads(); b[t] = s[63 - t];",
        *(1, "uninitialized", "thread (63, 0, 0) of block (0, 0, 0) read s[0]"),
    ),
    "written by another block": (
        "if (i == t) s[t] = t; b[i] = s[t];",
        *(2, "uninitialized", "block (1, 0, 0)"),
    ),
    "a copy of nothing": (
        "if (t < 4) s[t] = 1; __syncthreads(); if (t < 2) ((int4*)b)[t] = ((int4*)s)[t];",
        *(1, "uninitialized", "s[4]"),
    ),
    "an atomic on nothing": ("atomicAdd(s, 1);", 1, "uninitialized", "s[0]"),
    "shared": ("s[t + 1] = 0;", 1, "out-of-bounds", "s[64], but s has 64"),
    "a row": (
        "__shared__ int tile[8][8]; if (t == 8) tile[0][t] = 1;",
        *(1, "out-of-bounds", "its axis"),
    ),
    "local": ("int own[2] = {1, 2}; b[t] = own[2];", 1, "out-of-bounds", ""),
    "constant": ("b[t] = table[t];", 1, "out-of-bounds", "table[4], but table has 4"),
    "a vector": ("if (t == 0) *(int4*)b = *(int4*)(a + 1);", 1, "misaligned", "a[1], at byte 4"),
    "two barriers": (
        "if (t < 32) __syncthreads();\nelse __syncthreads();",
        *(1, "barrier-divergence", "thread (32, 0, 0) waits on line 2"),
    ),
    "a skipped barrier": (
        "if (t < 32) __syncthreads();\nb[t] = 1;",
        *(1, "barrier-divergence", "went round that barrier"),
    ),
    "an uneven loop": (
        "for (int n = t; n < 100; n += 64) __syncthreads();\nb[t] = 1;",
        *(1, "barrier-divergence", "thread (36, 0, 0)"),
    ),
    "a lane outside its mask": (
        "b[t] = __shfl_sync(0xffff, t, 0);",
        *(1, "barrier-divergence", "lane 16, which its own mask 0x0000ffff"),
    ),
    "a lane that never comes": (
        "if (t < 16) b[t] = __shfl_sync(~0u, t, 0); __syncthreads();",
        *(1, "barrier-divergence", "never joins"),
    ),
    "a lane that goes on": (
        "int v = t; if (t < 16) v = __shfl_xor_sync(~0u, t, 1);\nb[t] = v;",
        *(1, "barrier-divergence", "lane 16"),
    ),
}
CORRECT = {
    "a barrier": ("s[t] = t; __syncthreads(); b[i] = s[63 - t];", 63),
    "a warp": ("s[t] = t; __syncwarp(); b[i] = s[t ^ 1];", 1),
    "lanes that pass it on": (
        """s[t] = t + 5; if (t < 2) __syncwarp(3); if (t == 0 || t == 2) __syncwarp(5);
        if (i == 2) b[0] = s[1];""",
        6,
    ),
    "fence and counter": (LAST_BLOCK.format(fence="__threadfence()", barrier="__syncthreads()"), 3),
    "a lock": (LOCK.format(fence="__threadfence()"), 24),
    "a volatile unlock": (
        LOCK.format(fence="__threadfence()").replace("atomicExch(a, 0)", "*(volatile int*)a = 0"),
        24,
    ),
    "taking turns": (
        """volatile int* turn = a;
        if (t == 0) { while (*turn != blockIdx.x) {} b[0]++; __threadfence(); *turn += 1; }""",
        3,
    ),
    "a volatile look": ("if (i > *(volatile int*)b) atomicMax(b, i);", 191),
    "the last ticket resets": ("if (atomicAdd(b, 1) == 191) b[0] = -1;", -1),
    "bytes of a word": ("((char*)b)[i] = 1;", 0x01010101),
    "padding": (
        """struct Pair { char c; double d; }; __shared__ Pair pairs[64];
        pairs[t].c = 2; pairs[t].d = 3; __syncthreads();
        Pair p = pairs[63 - t]; b[i] = p.c * p.d; if (i == 0) *(Pair*)a = pairs[1];""",
        6,
    ),
    "a float that is never used": (
        """struct Body { float x, y, z; }; __shared__ Body bodies[64];
        bodies[t].y = 5; Body body = bodies[t]; b[i] = body.y;""",
        5,
    ),
    "wide padding": (
        """struct Item { float f; float4 v; }; struct Odd { double d; int n; double e; };
        __shared__ Item items[64]; __shared__ Odd odds[64];
        if (t % 2 == 0) return;
        items[t].f = 1; items[t].v = {}; odds[t].d = odds[t].e = 2; odds[t].n = 3;
        Item item = items[t]; Odd odd = odds[t];
        if (i == 1) *(Item*)a = item, *(Odd*)(a + 16) = odd, b[0] = item.f + odd.n;""",
        4,
    ),
    "a pointer past a row": (
        """__shared__ int tile[8][8]; (&tile[0][0])[t] = 4; __syncthreads();
        for (int* p = tile[7]; p < &tile[7][8]; p++) b[i] += *p;""",
        32,
    ),
}


def test_a_race_names_both_threads_and_both_lines():
    reverse, a = gn.compile(REVERSE, check=True)["reverse"], np.arange(64, dtype=np.int32)
    for _ in range(2):
        with pytest.raises(gn.KernelError) as caught:
            reverse[1, 64](a)
        assert str(pickle.loads(pickle.dumps(caught.value))) == (
            "race in reverse, lines 3 and 4\n"
            "    3 |   s[threadIdx.x] = a[threadIdx.x];\n"
            "    4 |   a[threadIdx.x] = s[63 - threadIdx.x];\n"
            "  thread (31, 0, 0) of block (0, 0, 0) read s[32] on line 4, and\n"
            "  thread (32, 0, 0) of block (0, 0, 0) wrote it on line 3, in no fixed order.\n"
            "  Put __syncthreads() before line 4, if they are meant to share that element.\n"
            "  If they are not, check the index and the guard."
        )
        assert a.tolist() == list(range(64))


@pytest.mark.parametrize("name", FAULTS)
def test_faults(launch, name):
    body, grid, kind, told = FAULTS[name]
    with pytest.raises(gn.KernelError) as caught:
        launch(body, grid, before="__constant__ int table[4];")
    assert caught.value.kind == kind
    assert told in str(caught.value)


@pytest.mark.parametrize("name", CORRECT)
def test_correct_kernels(launch, name):
    body, first = CORRECT[name]
    assert launch(body, 3)[0] == first


@pytest.mark.parametrize(
    ("body", "told"),
    [
        ("b[0] = 1;", "wrote the same value"),
        ("if (t >= 40) return; s[t] = 1; __syncthreads(); b[t] = s[39 - t];", "has exited"),
    ],
)
def test_what_todays_gpus_forgive_is_a_warning(launch, body, told):
    with warnings.catch_warnings(record=True, action="always") as caught:
        assert launch(body)[0] == 1
    [warning] = caught
    assert (warning.category, warning.filename[-11:]) == (gn.KernelWarning, "conftest.py")
    assert told in str(warning.message)


def test_a_tiled_product_needs_both_its_barriers():
    broken = [mutant for mutant in mutants("matmul_tiled") if mutant.kind == "barrier dropped"]
    a, b, c = np.ones((3, 32, 32), np.float32)
    assert len(broken) == 2
    for mutant in broken:
        with pytest.raises(gn.KernelError, match="race in matmul, lines"):
            gn.compile(mutant.source, check=True)["matmul"][1, (16, 16)](a, b, c, 32, 32, 32)


def test_empty_tensors_until_something_writes_them():
    source = "__global__ void copy(const float* x, float* y) { y[threadIdx.x] = x[threadIdx.x]; }"
    checked, plain = (gn.compile(source, device="cpu", check=c)["copy"] for c in (True, False))
    with gn.use("cpu"):
        x, y, ones = gn.empty(8), gn.empty(8), gn.ones(8)
    plain[1, 5](ones, x)
    checked[1, 5](x, y)
    with pytest.raises(gn.KernelError, match=r"read x\[5\], which nothing has written"):
        checked[1, 8](x, y)
    x.assign(np.full(8, np.nan, np.float32))
    checked[1, 8](x, y)
    assert np.isnan(y.numpy()).all()


def test_an_array_that_is_passed_twice_or_in_a_struct():
    module = gn.compile(
        """__global__ void shift(const int* x, int* y) { y[threadIdx.x] = x[threadIdx.x + 1]; }
        struct View { int* data; };
        __global__ void add(View view) { view.data[2] += 1; }""",
        check=True,
    )
    a = np.arange(8, dtype=np.int32)
    module["shift"][1, 4](a, a.copy())
    with pytest.raises(gn.KernelError, match=r"(?s)read x\[1\].*wrote it, as y\[1\],"):
        module["shift"][1, 4](a, a)
    with pytest.raises(gn.KernelError, match=r"view\.data\[2\]"):
        module["add"][1, 2](np.array((a,), [("data", "O")]))


def test_a_tape_and_its_file_keep_the_checker():
    with gn.use("cpu"):
        reverse, a = gn.compile(REVERSE, check=True)["reverse"], gn.zeros(64, np.int32)
        with gn.Tape() as tape:
            reverse[1, 64](a)
        for one in tape, gn.Tape.from_bytes(tape.to_bytes(), trust=True):
            with pytest.raises(gn.KernelError, match="race in reverse"):
                one.run()


def test_the_whole_notebook_can_be_checked():
    cells = ["%load_ext gpu_notebook", "%config GpuMagics.check = True", "%reload_ext gpu_notebook"]
    cells += [f"%%gpukernel\n{REVERSE}", "import numpy; reverse[1, 64](numpy.zeros(64, 'i4'))"]
    script = f"from IPython import InteractiveShell as S\n[*map(S.instance().run_cell, {cells})]"
    said = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert "Compiled for cpu with the checker: reverse" in said
    assert "race in reverse, lines 4 and 5" in said
