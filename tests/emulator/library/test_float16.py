"""half and bfloat16, on all 65536 values of each."""

import operator
from dataclasses import dataclass

import ml_dtypes
import numpy as np
import pytest

from tests.emulator.library.expressions import check, edge_values, evaluate, random_bits

EVERY_VALUE = np.arange(2**16, dtype=np.uint16)


@dataclass(frozen=True)
class Format:
    word: str
    type: str
    include: str
    dtype: type

    @property
    def header(self):
        return f"""#include <{self.include}>
            typedef {self.type} H;
            typedef {self.type}2 H2;
            #define FROM_BITS __ushort_as_{self.word}"""

    def values(self, bits):
        return bits.view(self.dtype).astype(float)

    def round(self, x, mode="rn"):
        """Rounds doubles once, by looking them up among all the format's values."""
        infinity = int(np.array(np.inf, self.dtype).view(np.uint16))
        table = self.values(EVERY_VALUE[: infinity + 1])
        size = np.nan_to_num(np.abs(x), posinf=np.inf)
        below = np.searchsorted(table, size, side="right") - 1
        above = np.searchsorted(table, size)
        spaced = np.append(table[:-1], 2 * table[-2] - table[-3])
        middle = (spaced[below] + spaced[above]) / 2
        outward = {
            "rn": (size > middle) | (size == middle) & (above % 2 == 0),
            "rz": False,
            "ru": x > 0,
            "rd": x < 0,
        }[mode]
        return np.where(np.isnan(x), x, np.copysign(table[np.where(outward, above, below)], x))


@pytest.fixture(
    params=[
        Format("half", "__half", "cuda_fp16.h", np.float16),
        Format("bfloat16", "__nv_bfloat16", "cuda_bf16.h", ml_dtypes.bfloat16),
    ],
    ids=operator.attrgetter("word"),
)
def form(request):
    return request.param


def operands(form):
    """Bits for three operands: edge values in every combination, then every value."""
    edges = np.meshgrid(*[edge_values(form.dtype).view(np.uint16)] * 3)
    rng = np.random.default_rng(0)
    return [np.concatenate([edge.ravel(), rng.permutation(EVERY_VALUE)]) for edge in edges]


def test_conversions_from_every_value(build, form):
    x = form.values(EVERY_VALUE)
    expected = {
        f"__{form.word}2float(h)": x,
        "(float)h": x,
        "(bool)h": x != 0,
        f"__{form.word}_as_short(h)": EVERY_VALUE.view(np.int16),
        "__hisnan(h)": np.isnan(x),
        "__hisinf(h)": np.where(np.isinf(x), np.sign(x), 0),
    }
    modes = {"rn": np.rint, "rz": np.trunc, "ru": np.ceil, "rd": np.floor}
    for name, integer in [("short", "i2"), ("ushort", "u2"), ("int", "i4"), ("uint", "u4")]:
        limits = np.iinfo(integer)
        for mode, to_integer in modes.items():
            values = np.clip(to_integer(x), limits.min, limits.max) + 0
            expected[f"__{form.word}2{name}_{mode}(h)"] = np.ma.masked_invalid(values)
    expected["(int)h"] = expected[f"__{form.word}2int_rz(h)"]
    expected["(short)h"] = expected[f"__{form.word}2short_rz(h)"]
    expected[f"__{form.word}2ll_rd(h)"] = np.ma.array(np.floor(x) + 0, mask=~(np.abs(x) < 1e18))
    setup = "H h = FROM_BITS(a);"
    check(build, expected, np.float64, header=form.header, setup=setup, a=EVERY_VALUE)


def test_rounding_at_and_beside_every_tie(build, form):
    exact = form.values(EVERY_VALUE)
    ties = (exact + np.roll(exact, 1)) / 2
    largest = float(ml_dtypes.finfo(form.dtype).max)
    overflow = largest * np.linspace(1, 1.004, 2000)
    points = np.concatenate([exact, ties, overflow, [65520, 1e-44, 1e300]])
    d = np.concatenate([points, np.nextafter(points, np.inf), np.nextafter(points, -np.inf)])
    single = points.astype(np.float32)
    x = np.concatenate([single, np.nextafter(single, np.inf), np.nextafter(single, -np.inf)])
    n = (random_bits(np.int64, len(x), 0) >> (11 + np.arange(len(x)) % 53)).copy()
    n[:2] = [2**52 + 2**44 + 1, 2**30 + 2**22 + 1]  # rounding these twice goes wrong
    wide = x.astype(float)
    expected = {
        f"__float2{form.word}(x)": x.astype(form.dtype),
        f"__double2{form.word}(d)": form.round(d),
        "H(x)": form.round(wide),
        "H(d)": form.round(d),
        "H((int)n)": form.round(n.astype(np.int32).astype(float)),
    }
    for mode in ("rn", "rz", "ru", "rd"):
        expected[f"__float2{form.word}_{mode}(x)"] = form.round(wide, mode)
        for name, integer in [("short", "i2"), ("int", "i4"), ("uint", "u4"), ("ll", "i8")]:
            values = n.astype(integer).astype(float)
            expected[f"__{name}2{form.word}_{mode}(n)"] = form.round(values, mode)
    check(build, expected, np.float32, header=form.header, x=x, d=d, n=n)


def test_arithmetic(build, form):
    a, b, c = operands(form)
    x, y, z = map(form.values, (a, b, c))
    # Where a double loses part of the sum, that part can still break a tie.
    fused = x * y + z
    lost = np.where(np.abs(x * y) < np.abs(z), z - fused + x * y, x * y - fused + z)
    even = fused.view(np.int64) % 2 == 0
    fused = np.where(even & (np.abs(lost) > 0), np.nextafter(fused, lost * np.inf), fused)
    zeros = (x == 0) & (y == 0)
    exact = {
        "p + q": x + y,
        "p - q": x - y,
        "p * q": x * y,
        "-p": -x,
        "__habs(p)": np.abs(x),
        "__hmul_rn(p, q)": x * y,
        "__hadd_sat(p, q)": np.nan_to_num(np.clip(x + y, 0, 1)) + 0,
        "__hfma(p, q, r)": fused,
        "__hmin(p, q)": np.where(zeros, -(-x - y), np.fmin(x, y)),
        "__hmax(p, q)": np.where(zeros, x + y, np.fmax(x, y)),
        "__hmax_nan(p, q)": np.where(zeros, x + y, np.maximum(x, y)),
        "(t = p, t += q)": x + y,
        "(t = p, ++t)": x + 1,
        "(t = p, t--)": x,
        "(H2(p, q) * H2(q, r)).x": x * y,
        "__hsub2(H2(p, q), H2(q, r)).y": y - z,
        "__hfma2(H2(r, p), H2(r, q), H2(p, r)).y": fused,
        "hfloor(p)": np.floor(x),
        "hceil(p)": np.ceil(x),
        "htrunc(p)": np.trunc(x),
        "h2rint(H2(q, p)).y": np.rint(x),
    }
    expected = {text: form.round(value) for text, value in exact.items()}
    expected["__hadd_sat(p, q)"] = np.ma.array(expected["__hadd_sat(p, q)"], mask=zeros)
    unordered = np.isnan(x) | np.isnan(y)
    for name, symbol in {
        "eq": "==",
        "ne": "!=",
        "lt": "<",
        "le": "<=",
        "gt": ">",
        "ge": ">=",
    }.items():
        test = getattr(operator, name)
        expected[f"p {symbol} q"] = test(x, y)
        expected[f"__h{name}(p, q)"] = test(x, y) & ~unordered
        expected[f"__h{name}u(p, q)"] = test(x, y) | unordered
    expected["__hlt2(H2(p, q), H2(q, r)).y"] = y < z
    expected["__hble2(H2(p, q), H2(q, r))"] = (x <= y) & (y <= z)
    expected["__hgt2_mask(H2(p, q), H2(q, r)) >> 8"] = (x > y) * 0xFF + (y > z) * 0xFFFF00
    setup = "H p = FROM_BITS(a), q = FROM_BITS(b), r = FROM_BITS(c), t;"
    check(build, expected, np.float32, header=form.header, setup=setup, a=a, b=b, c=c)


def test_math_functions(build, form):
    a = EVERY_VALUE[(form.values(EVERY_VALUE) > 0.01) & (form.values(EVERY_VALUE) < 4)]
    x = form.values(a)
    expected = {
        "h / H(3)": x / 3,
        "__h2div(H2(h, h), H2(h, H(7))).y": x / 7,
        "hrcp(h)": 1 / x,
        "hsqrt(h)": np.sqrt(x),
        "hrsqrt(h)": x**-0.5,
        "hexp(h)": np.exp(x),
        "hexp2(h)": 2**x,
        "hexp10(h)": 10**x,
        "hlog(h)": np.log(x),
        "hlog2(h)": np.log2(x),
        "hlog10(h)": np.log10(x),
        "hsin(h)": np.sin(x),
        "h2cos(H2(h, h)).y": np.cos(x),
    }
    setup = "H h = FROM_BITS(a);"
    results = evaluate(build, expected, np.float32, header=form.header, setup=setup, a=a)
    tolerance = 2 * float(ml_dtypes.finfo(form.dtype).eps)
    for text, result in results.items():
        np.testing.assert_allclose(result, expected[text], rtol=tolerance, atol=1e-5, err_msg=text)


def test_pairs_and_shuffles(build, form):
    x = np.arange(64, dtype=np.float32)
    lane = np.arange(64)
    w = form.word
    expected = {
        "__low2float(v)": x,
        "__high2float(v)": -1 - x,
        f"__{w}22float2(v).y": -1 - x,
        f"__float22{w}2_rn(make_float2(1, x)).y": x,
        f"__float2{w}2_rn(x).y": x,
        f"__{w}2{w}2(v.x).y": x,
        f"__high2{w}(__halves2{w}2(v.y, v.x))": x,
        f"__low2{w}(__high2{w}2(v))": -1 - x,
        f"__lows2{w}2(v, -v).y": -x,
        f"__highs2{w}2(v, -v).x": -1 - x,
        "__lowhigh2highlow(v).x": -1 - x,
        "sizeof(H) * 1000 + alignof(H) * 100 + sizeof(H2) * 10 + alignof(H2)": 2244,
        "__shfl_xor_sync(~0u, v.x, 1)": lane ^ 1,
        "__shfl_sync(~0u, v, 3, 8).y": -1 - (lane // 8 * 8 + 3),
    }
    setup = f"H2 v = __floats2{w}2_rn(x, -1 - x);"
    check(build, expected, np.float32, header=form.header, setup=setup, x=x)


def test_atomic_additions_leave_their_neighbours_alone(build, form):
    module = build(f"""{form.header}
        __global__ void count(unsigned short* bits, float* seen) {{
          __shared__ H one;
          if (threadIdx.x == 0) one = 1;
          __syncthreads();
          seen[blockIdx.x * blockDim.x + threadIdx.x] = atomicAdd((H*)bits + 1, one);
          atomicAdd((H2*)bits + 1, H2(one, -one));
        }}""")
    totals, seen = np.array([7, 0, 0, 0], form.dtype), np.zeros(200, np.float32)
    module["count"][5, 40](totals.view(np.uint16), seen)
    assert totals.astype(float).tolist() == [7, 200, 200, -200]
    assert sorted(seen) == list(range(200))


def test_conversion_between_the_formats(build):
    x = EVERY_VALUE.view(np.float16).astype(np.float32).astype(ml_dtypes.bfloat16)
    y = EVERY_VALUE.view(ml_dtypes.bfloat16).astype(np.float32).astype(np.float16)
    expected = {"nv_bfloat16(__ushort_as_half(a))": x, "half(__ushort_as_bfloat16(a))": y}
    check(build, expected, np.float32, header="#include <cuda_bf16.h>", a=EVERY_VALUE)
