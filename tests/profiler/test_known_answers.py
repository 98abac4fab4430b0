"""Counts that follow from the textbook, or from a moment's thought."""

import functools
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

import gpu_notebook as gn
from tests.profiler.kernels import STRIDED, TRANSPOSES, line_of

BENCHMARKS = Path(__file__).parents[2] / "benchmarks/kernels"
compiled = functools.cache(lambda source: gn.compile(source, device="cpu"))


def floats(*shape):
    return np.ones(shape, np.float32)


def by_comment(source, profile):
    """The counts of each line that ends in a comment, by that comment."""
    rows = enumerate(source.split("\n"), 1)
    return {row.split("// ")[1]: profile.lines.get(n) for n, row in rows if "// " in row}


@pytest.mark.parametrize(
    ("stride", "offset", "sectors"),
    [(0, 0, 1), (1, 0, 4), (1, 1, 5), (1, 8, 4), (2, 0, 8), (4, 0, 16), (8, 0, 32), (33, 0, 32)],
)
def test_strided_copies(stride, offset, sectors):
    x = floats(40_001)[1:]  # However the host's array lies, the kernel's starts a sector.
    profile = compiled(STRIDED)["strided"][8, 128].profile(x, floats(1024), stride, offset)
    ((line, counts),) = profile.lines.items()
    assert line == line_of(STRIDED, "out[i]")
    assert (counts.global_loads.requests, counts.global_loads.sectors_per_request) == (32, sectors)
    assert counts.global_loads.excess_sectors == 32 * max(sectors - 4, 0)
    assert counts.global_stores.sectors_per_request == 4
    assert (profile.bytes, profile.flops, profile.arithmetic_intensity) == (8192, 0, 0)


@pytest.mark.parametrize(("block", "loads", "stores"), [((32, 8), 4, 32), ((16, 16), 4, 16)])
def test_the_naive_transpose(block, loads, stores):
    launch = compiled(TRANSPOSES)["naive"][(64 // block[0], 64 // block[1]), block]
    total = launch.profile(floats(64, 64), floats(64, 64), 64).total
    assert total.global_loads.sectors_per_request == loads
    assert total.global_stores.sectors_per_request == stores
    assert (total.global_loads.requests, total.branches, total.divergent_branches) == (128, 128, 0)


def test_a_guard_diverges_once_in_each_warp_on_the_edge():
    launch = compiled(TRANSPOSES)["naive"][(3, 3), (16, 16)]
    total = launch.profile(floats(39, 39), floats(39, 39), 39).total
    # Two rows to a warp: 20 warps cross the right edge, and two more the bottom one.
    assert (total.branches, total.divergent_branches) == (72, 22)


@pytest.mark.parametrize(("pad", "conflicts"), [(0, 31), (1, 0)])
def test_the_tiled_transposes(pad, conflicts):
    kernel = compiled(TRANSPOSES)["tiled"].specialize(pad)
    profile = kernel[(2, 2), (32, 32)].profile(floats(64, 64), floats(64, 64), 64, block=1, warp=3)
    first, second = profile.lines.values()
    assert first.global_loads.sectors_per_request == second.global_stores.sectors_per_request == 4
    assert (first.shared_stores.requests, first.shared_stores.bank_conflicts) == (128, 0)
    assert second.shared_loads.conflicts_per_request == conflicts
    assert [(*request[1:5], request.elements[5]) for request in profile.requests] == [
        ("global", "load", 0, 4, "in[229]"),
        ("shared", "store", 0, 0, "tile[3][5]"),
        ("shared", "load", 1, conflicts, "tile[5][3]"),
        ("global", "store", 1, 4, "out[2245]"),
    ]


def test_the_intensity_of_saxpy():
    kernel = compiled((BENCHMARKS / "saxpy.cu").read_text())["saxpy"]
    profile = kernel[4, 256].profile(1000, 2.0, floats(1000), floats(1000))
    assert (profile.flops, profile.bytes, profile.arithmetic_intensity) == (2000, 12_000, 1 / 6)
    assert (profile.total.branches, profile.total.divergent_branches) == (32, 1)


@pytest.mark.parametrize(("name", "reuse"), [("naive_matmul", 1), ("tiled_matmul", 16)])
def test_tiles_raise_the_intensity_of_a_product(name, reuse):
    n, kernel = 64, compiled((BENCHMARKS / f"{name}.cu").read_text())[name]
    profile = kernel[(4, 4), (16, 16)].profile(n, floats(n, n), floats(n, n), floats(n, n))
    assert (profile.flops, profile.bytes) == (2 * n**3, 8 * n**3 // reuse + 4 * n * n)
    assert profile.total.shared_loads.bank_conflicts == 0


BRANCHES = """
__device__ float clipped(float x) {
  if (x > 3) x = 3;  // in a function
  return x;
}
__global__ void branches(float* out, const int* one) {
  int t = threadIdx.x;
  float x = t;
  if (t % 2) x *= 2; else x += x * x;  // odd
  if (t < 32) x += 1;  // whole warps
  if (t < 8 || one[t] == 1) x += 1;  // true either way
  if ((t < 40 && one[t]) || t == 63) x += 1;  // mixed
  x = t % 3 ? x : sinf(x * 1e6f);  // no statement
  switch (t / 16) { case 0: case 1: x += 1; break; case 2: x += 2; }  // switch
  for (int i = 0; i < t % 4; i++) x += 1;  // ragged loop
  for (int i = 0;; i++)
    if (i >= t % 4 && one[t]) break;  // break
  out[t] = clipped(t);
  out[t] = x;
}"""


def test_branches_and_the_flops_of_their_arms():
    profile = compiled(BRANCHES)["branches"][1, 64].profile(floats(64), np.ones(64, np.int32))
    found = by_comment(BRANCHES, profile)
    assert {name: (c.branches, c.divergent_branches, c.flops) for name, c in found.items()} == {
        "in a function": (2, 1, 0),
        "odd": (2, 2, 96),
        "whole warps": (2, 0, 32),
        "true either way": (2, 0, 64),
        "mixed": (2, 1, 41),
        "no statement": (0, 0, 44),
        "switch": (2, 1, 48),
        "ragged loop": (8, 6, 96),
        "break": (8, 6, 0),
    }


VECTORS = """
#include <cuda_fp16.h>
struct Point { float x, y, z; };
__device__ int counter;
__constant__ float scale[32];
__global__ void vectors(const float4* in, float4* out, const half2* h, const Point* points) {
  __shared__ int bins[32];
  int t = threadIdx.x;
  out[t] = in[t];  // copy
  float4 v = __ldg(in + t);  // ldg
  out[t] = make_float4(v.x, v.y, expf(v.z), fmaf(v.x, v.y, fmaxf(v.z, v.w)));  // make
  out[t] = {};  // clear
  float local[8] = {};
  *(float4*)&local[4] = in[t];  // to an array
  out[t].x = local[t % 8] + scale[t];  // field
  Point p = points[t];  // unaligned struct
  half2 sum = h[t] + h[t + 32];  // halves
  ((double4*)out)[t] = make_double4(p.x, p.y, p.z, sum.x);  // wider than a request
  atomicAdd(&counter, 1), atomicAdd(bins + t / 4, 1);  // atomics
  *(t % 2 ? (int*)out + t : bins + t) = 1;  // either
}"""


def test_vectors_library_calls_and_other_memory():
    arrays = floats(128), floats(256), np.ones(128, np.float16), floats(96)
    module = gn.compile(VECTORS, device="cpu", check=False)  # Its writes of two widths overlap.
    profile = module["vectors"][1, 32].profile(*arrays)
    found = by_comment(VECTORS, profile)

    def summary(counts):
        parts = counts.global_loads, counts.global_stores
        return *((part.requests, part.sectors) for part in parts), counts.flops

    assert {name: summary(counts) for name, counts in found.items()} == {
        "copy": ((1, 16), (1, 16), 0),
        "ldg": ((1, 16), (0, 0), 0),
        "make": ((0, 0), (1, 16), 96),
        "clear": ((0, 0), (1, 16), 0),
        "to an array": ((1, 16), (0, 0), 0),
        "field": ((0, 0), (1, 16), 32),
        "unaligned struct": ((3, 36), (0, 0), 0),
        "halves": ((2, 8), (0, 0), 64),
        "wider than a request": ((0, 0), (2, 64), 0),
        "atomics": ((0, 0), (0, 0), 0),
        "either": ((0, 0), (1, 4), 0),
    }
    atomics = found["atomics"]
    assert (atomics.global_atomics.sectors, atomics.shared_atomics.bank_conflicts) == (1, 3)
    assert (found["either"].shared_stores.requests, profile.total.branches) == (1, 0)
    assert {"counter", "bins[7]", "points[31]"} <= {r.elements.get(31) for r in profile.requests}


def test_the_text_and_the_picture_mark_what_is_wasteful():
    profile = compiled(TRANSPOSES)["naive"][(2, 8), (32, 8)].profile(floats(4096), floats(4096), 64)
    (row,) = (row for row in repr(profile).split("\n") if "out[x * n + y]" in row)
    assert row.split()[:11] == ["4", "4", "x", "128", "32", "x", "128", "!!", "0%", "of", "128"]
    picture = ElementTree.fromstring(gn.ProfileView(profile)._picture()["image/svg+xml"])
    texts = [element.text or "" for element in picture.iter()]
    assert {"if (x < n && y < n) out[x * n + y] = in[y * n + x];", "out[1984]", "31"} <= set(texts)
    assert not any("tiled" in text for text in texts)
    assert all("are a model" in form for form in (repr(profile), " ".join(texts)))
    with pytest.raises(TypeError, match="not Kernel"):
        gn.ProfileView(compiled(TRANSPOSES)["naive"])
