"""The functions that the tests share, so that each is compiled once, and their oracles."""

import functools

import numpy as np

import gpu_notebook as gn

CPP = """\
__device__ float vapour(float t) { return 6.112f * expf(17.67f * (t - 273.15f) / (t - 29.65f)); }
__device__ float excess(float t, float base) { return fmaxf(t - base, 0.0f); }
__device__ float checked(float t) {
  assert(t > 0);
  return t;
}
__device__ bool frost(float t) { return t < 273.15f; }
namespace calendar {
static __device__ __forceinline__ int season(const int& month) { return month % 12 / 3; }
}
template <class T> __device__ T square(T x) { return x * x; }
__device__ float norm(float x, float y) { return x * x + y * y; }
__device__ long long bits(double x) { return __double_as_longlong(x); }
__device__ float first(const float* x) { return *x; }
__device__ float twice(float x) { return 2 * x; }
__device__ double twice(double x) { return 2 * x; }
__global__ void smooth(const float* in, float* out, int rows, int columns) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y;
  if (x >= columns) return;
  float sum = in[y * columns + max(x - 1, 0)] + in[y * columns + min(x + 1, columns - 1)];
  sum += in[max(y - 1, 0) * columns + x] + in[min(y + 1, rows - 1) * columns + x];
  out[y * columns + x] = sum / 4;
}
"""
JS = """\
function vapour(t) { return 6.112 * Math.exp(17.67 * (t - 273.15) / (t - 29.65)); }
const excess = (t, base) => (t > base ? t - base : 0);
function humidity(t, dew) { return vapour(dew) / vapour(t) * this.constants.full; }
function ramp(x) { return x + this.thread.x; }
function first(a) { return a[0]; }
"""
SCALED = """\
__constant__ float factor = 1;
__device__ int calls;
__device__ float scaled(float x) { return x * factor + OFFSET; }
template <class T> __global__ void count(T* out) { *out = ++calls * factor; }
"""


@functools.cache
def module(language, device):
    if language == "js":
        return gn.compile(JS, "js", device=device, constants={"full": 100})
    return gn.compile(CPP, device=device)


def vapour(t):
    """Bolton's formula for the saturation vapour pressure, in hPa."""
    return 6.112 * np.exp(17.67 * (t - 273.15) / (t - 29.65))


def smoothed(field):
    edged = np.pad(field, 1, "edge")
    return (edged[1:-1, :-2] + edged[1:-1, 2:] + (edged[:-2, 1:-1] + edged[2:, 1:-1])) / 4


def smooth_with(kernel, chunk):
    out, (rows, columns) = np.empty_like(chunk), chunk.shape
    kernel[(-(-columns // 32), rows), 32](chunk, out, rows, columns)
    return out


def counter():
    total = gn.zeros((), name="total")
    with gn.Tape() as tape:
        total += 1
    return tape
