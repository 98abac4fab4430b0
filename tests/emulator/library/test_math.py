"""The math library, within the error bounds that CUDA documents."""

import math

import numpy as np
import pytest

from tests.emulator.library.expressions import check, evaluate, float_tuples, floats

PRECISIONS = pytest.mark.parametrize(("dtype", "f"), [(np.float32, "f"), (np.float64, "")])
REFERENCE_ULPS = 2  # a double reference has errors of its own

erf = np.vectorize(math.erf)
erfc = np.vectorize(math.erfc)

# The name, the reference, and the bounds for float and for double.
COMMON = [
    ("exp", np.exp, 2, 1),
    ("exp2", np.exp2, 2, 1),
    ("exp10", lambda x: 10**x, 2, 1),
    ("log", np.log, 1, 1),
    ("log2", np.log2, 1, 1),
    ("log10", np.log10, 2, 1),
    ("sin", np.sin, 2, 2),
    ("cos", np.cos, 2, 2),
    ("tanh", np.tanh, 2, 1),
    ("erf", erf, 2, 2),
    ("rsqrt", lambda x: 1 / np.sqrt(x), 2, 1),
]
RARE = [
    ("expm1", np.expm1, 1, 1),
    ("log1p", np.log1p, 1, 1),
    ("cbrt", np.cbrt, 1, 3),
    ("rcbrt", lambda x: 1 / np.cbrt(x), 1, 4),
    ("tan", np.tan, 4, 2),
    ("asin", np.arcsin, 2, 2),
    ("acos", np.arccos, 2, 2),
    ("atan", np.arctan, 2, 2),
    ("sinh", np.sinh, 3, 2),
    ("cosh", np.cosh, 2, 1),
    ("asinh", np.arcsinh, 3, 3),
    ("acosh", np.arccosh, 4, 3),
    ("atanh", np.arctanh, 3, 2),
    ("erfc", erfc, 4, 5),
]


def bound(dtype, single, double):
    return single if dtype == np.float32 else double + REFERENCE_ULPS


@PRECISIONS
@pytest.mark.parametrize("table", [COMMON, RARE], ids=["common", "rare"])
def test_functions_of_one_argument(build, dtype, f, table):
    x = floats(dtype, 20_000)
    expected = {f"{name}{f}(x)": reference(x.astype(float)) for name, reference, *_ in table}
    ulps = {f"{name}{f}(x)": bound(dtype, *bounds) for name, _, *bounds in table}
    check(build, expected, dtype, ulps=ulps, x=x)


def test_the_normal_distribution_of_floats(build):
    x = floats(np.float32, 20_000)
    expected = {"normcdff(x)": erfc(-x.astype(float) / math.sqrt(2)) / 2}
    check(build, expected, np.float32, ulps=5, x=x)


def test_sine_and_cosine_near_their_zeros(build):
    x = (np.arange(1, 130_000) * (np.pi / 2)).astype(np.float32)
    expected = {"sinf(x)": np.sin(x.astype(float)), "cosf(x)": np.cos(x.astype(float))}
    check(build, expected, np.float32, ulps=2, x=x)


@PRECISIONS
def test_functions_of_two_arguments(build, dtype, f):
    x, y = float_tuples(dtype, 2, 10_000)
    a, b = x.astype(float), y.astype(float)
    whole = np.rint(b)
    table = [
        (f"pow{f}(x, y)", np.power(a, b), 4, 2),
        (f"pow{f}(x, rint(y))", np.power(a, whole), 4, 2),
        (f"pow{f}(x, 2)", a * a, 4, 2),
        (f"pow{f}(x, 3)", np.power(a, 3), 4, 2),
        (f"pow{f}(x, 0.5{f})", np.power(a, np.full_like(a, 0.5)), 4, 2),
        (f"pow{f}(x, 1.5{f})", np.power(a, 1.5), 4, 2),
        (f"atan2{f}(x, y)", np.arctan2(a, b), 3, 2),
        (f"hypot{f}(x, y)", np.hypot(a, b), 3, 2),
    ]
    ulps = {text: bound(dtype, *bounds) for text, _, *bounds in table}
    check(build, {text: value for text, value, *_ in table}, dtype, ulps=ulps, x=x, y=y)


def test_powers_that_a_float_can_hold_are_exact_on_cpu(build, device):
    base, power = (a.ravel().astype(np.float32) for a in np.mgrid[-11:12, 0:7])
    expected = {"powf(x, y)": base.astype(float) ** power, "exp10f(y)": 10.0 ** power.astype(float)}
    check(build, expected, np.float32, ulps=0 if device == "cpu" else 4, x=base, y=power)


@PRECISIONS
def test_exact_functions(build, dtype, f):
    x, y = float_tuples(dtype, 2, 500)
    n = np.resize(np.r_[-2200:2200:37, -160:160:7, -(2**31), 2**31 - 1], len(x)).astype(np.int32)
    fraction, exponent = np.frexp(x)
    ordinary = np.isfinite(x) & (x != 0)
    zeros = (x == 0) & (y == 0)
    expected = {
        f"fabs{f}(x)": np.abs(x),
        f"sqrt{f}(x)": np.sqrt(x),
        f"floor{f}(x)": np.floor(x),
        f"ceil{f}(x)": np.ceil(x),
        f"trunc{f}(x)": np.trunc(x),
        f"rint{f}(x)": np.rint(x),
        f"nearbyint{f}(x)": np.rint(x),
        f"round{f}(x)": np.copysign(np.trunc(np.abs(x)) + (np.abs(x) % 1 >= 0.5), x),
        f"fmin{f}(x, y)": np.ma.array(np.fmin(x, y), mask=zeros),
        f"fmax{f}(x, y)": np.ma.array(np.fmax(x, y), mask=zeros),
        "min(x, y)": np.ma.array(np.fmin(x, y), mask=zeros),
        "max(x, y)": np.ma.array(np.fmax(x, y), mask=zeros),
        f"fdim{f}(x, y)": np.where(x <= y, 0, x - y),
        f"fmod{f}(x, y)": np.fmod(x, y),
        f"copysign{f}(x, y)": np.copysign(x, y),
        f"nextafter{f}(x, y)": np.ma.array(np.nextafter(x, y), mask=zeros),
        f"ldexp{f}(x, n)": np.ldexp(x, n),
        f"scalbn{f}(x, n)": np.ldexp(x, n),
        f"frexp{f}(x, &exponent)": fraction,
        "exponent": np.ma.array(exponent, mask=~np.isfinite(x)),
        f"ilogb{f}(x)": np.where(
            ordinary, exponent - 1, np.where(np.isinf(x), 2**31 - 1, -(2**31))
        ),
        f"logb{f}(x)": np.where(ordinary, exponent - 1, np.log(np.abs(x))),
        f"modf{f}(x, &whole)": np.modf(x)[0],
        "whole": np.modf(x)[1],
        "isnan(x) != 0": np.isnan(x),
        "isinf(x) != 0": np.isinf(x),
        "isfinite(x) != 0": np.isfinite(x),
        "signbit(x) != 0": np.ma.array(np.signbit(x), mask=np.isnan(x)),
    }
    check(build, expected, dtype, setup="int exponent; auto whole = x;", x=x, y=y, n=n)


@PRECISIONS
def test_remainders_and_rounding_to_integers(build, dtype, f):
    x, y = (a.ravel().astype(dtype) for a in np.meshgrid(np.arange(-40, 40) / 4, [-3, 0.5, 1, 7]))
    remainder = np.vectorize(math.remainder)(x, y)
    expected = {
        f"remainder{f}(x, y)": remainder,
        f"remquo{f}(x, y, &quotient)": remainder,
        "quotient % 8": np.fmod(np.rint(x / y).astype(int), 8),
        f"lrint{f}(x)": np.rint(x).astype(int),
        f"llround{f}(x)": np.trunc(x + np.copysign(0.5, x)).astype(int),
    }
    check(build, expected, dtype, setup="int quotient;", x=x, y=y)


def invert(function, targets, low, high):
    """Bisection, on a function that increases from `low` to `high`."""
    low, high = np.full_like(targets, low), np.full_like(targets, high)
    for _ in range(80):
        middle = (low + high) / 2
        below = function(middle) < targets
        low, high = np.where(below, middle, low), np.where(below, high, middle)
    return high


@PRECISIONS
def test_special_functions(build, dtype, f):
    u = np.random.default_rng(0).uniform(0.01, 0.99, 500).astype(dtype)
    x, tail = 24 * u - 4, u**16
    p, q, a = u.astype(float), tail.astype(float), x.astype(float)
    expected = {
        f"erfinv{f}(u)": invert(erf, p, 0, 6),
        f"erfinv{f}(-u)": -invert(erf, p, 0, 6),
        f"erfcinv{f}(tail)": invert(erfc, q, 27, 0),
        f"erfcinv{f}(2 * u)": invert(erfc, 2 * p, 6, -6),
        f"normcdfinv{f}(u)": -math.sqrt(2) * invert(erfc, 2 * p, 6, -6),
        f"normcdf{f}(-10 * u)": erfc((10 * u).astype(float) / math.sqrt(2)) / 2,
        f"erfcx{f}(x)": np.exp(a * a) * erfc(a),
        f"erfcx{f}(25.5)": math.exp(25.5**2) * math.erfc(25.5),
        f"tgamma{f}(x)": np.vectorize(math.gamma)(a),
        f"lgamma{f}(tail)": np.vectorize(math.lgamma)(q),
        f"sinpi{f}(x)": np.sin(np.pi * a),
        f"cospi{f}(x)": np.cos(np.pi * a),
        f"rhypot{f}(x, u)": 1 / np.hypot(a, p),
        f"norm3d{f}(x, u, tail)": np.sqrt(a * a + p * p + q * q),
        f"rnorm4d{f}(x, u, tail, x)": 1 / np.sqrt(2 * a * a + p * p + q * q),
        f"norm{f}(2, pair)": np.hypot(a, p),
        f"(sincos{f}(x, pair, pair + 1), pair[0] - 2 * pair[1] + 4)": np.sin(a) - 2 * np.cos(a) + 4,
        f"(sincospi{f}(x, pair, pair + 1), pair[1])": np.cos(np.pi * a),
    }
    setup = "decltype(x) pair[] = {x, u};"
    results = evaluate(build, expected, dtype, setup=setup, u=u, x=x, tail=tail)
    tolerance = 2e-6 if dtype == np.float32 else 1e-11
    for text, result in results.items():
        np.testing.assert_allclose(result, expected[text], rtol=tolerance, err_msg=text)


@PRECISIONS
def test_limits_of_special_functions(build, dtype, f):
    expected = {
        f"erfinv{f}(one)": np.inf,
        f"erfinv{f}(one - 1)": 0,
        f"erfinv{f}(one + 1)": np.nan,
        f"erfcinv{f}(one - 1)": np.inf,
        f"erfcinv{f}(one + 1)": -np.inf,
        f"normcdfinv{f}(one - 1)": -np.inf,
        f"normcdfinv{f}(one * NAN)": np.nan,
        f"normcdf{f}(one * INFINITY)": 1,
        f"normcdf{f}(one * -INFINITY)": 0,
        f"erfcx{f}(one * INFINITY)": 0,
        f"erfcx{f}(one * -INFINITY)": np.inf,
        f"sinpi{f}(one * 1001)": 0,
        f"sinpi{f}(one * INFINITY)": np.nan,
        f"cospi{f}(one * 1000.5f)": 0,
        f"cospi{f}(one * 1001)": -1,
    }
    check(build, expected, dtype, one=np.ones(1, dtype))


def test_fast_math_intrinsics(build):
    x = np.linspace(0.01, 1.4, 300, dtype=np.float32)
    expected = {
        "__expf(x)": np.exp(x),
        "__exp10f(x)": 10**x,
        "__logf(x)": np.log(x),
        "__log2f(x)": np.log2(x),
        "__log10f(x)": np.log10(x),
        "__powf(x, 2.5f)": x**2.5,
        "__powf(-x, 2)": np.nan,
        "__sinf(x)": np.sin(x),
        "__cosf(x)": np.cos(x),
        "__tanf(x)": np.tan(x),
        "(__sincosf(x, &s, &c), s + 2 * c)": np.sin(x) + 2 * np.cos(x),
        "__fdividef(3, x)": 3 / x,
        "__saturatef(2 * x - 1)": np.clip(2 * x - 1, 0, 1),
        "__saturatef(x * NAN)": 0,
    }
    for text, result in evaluate(build, expected, np.float32, setup="float s, c;", x=x).items():
        np.testing.assert_allclose(result, expected[text], rtol=2e-5, atol=2e-6, err_msg=text)


def test_overloads_resolve_as_in_cuda(build):
    types = {
        "sqrt(f)": "float",
        "exp(d)": "double",
        "rsqrt(f)": "float",
        "abs(f)": "float",
        "abs(l)": "long long",
        "abs((short)n)": "int",
        "pow(f, f)": "float",
        "pow(f, 2)": "float",
        "pow(d, 2)": "double",
        "fmax(f, 0)": "float",
        "fma(f, f, f)": "float",
        "ldexp(f, n)": "float",
        "min(n, threadIdx.x)": "unsigned",
        "max((char)n, (short)n)": "int",
        "min(l, 1ull)": "unsigned long long",
        "min(sizeof n, sizeof l)": "size_t",
        "max(f, 0.0)": "double",
    }
    header = """
        template <class A, class B> struct Same { static const bool value = false; };
        template <class A> struct Same<A, A> { static const bool value = true; };"""
    expected = {f"Same<decltype({call}), {name}>::value": 1 for call, name in types.items()}
    expected |= {"min(n, 5u)": 5, "max(n, 5)": 5, "min(l, 5ll)": -3, "pow(f, n)": -0.125}
    setup = "float f = n + 1; double d = n; long long l = n;"
    check(build, expected, np.float32, header=header, setup=setup, n=np.array([-3], np.int32))
