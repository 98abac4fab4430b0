"""Integer and bit intrinsics, against Python's integers."""

import operator

import numpy as np
import pytest

from tests.emulator.library.expressions import check, random_bits


def signed(value, bits=32):
    return (value + 2 ** (bits - 1)) % 2**bits - 2 ** (bits - 1)


def elements(value, bits, is_signed):
    parts = [value >> shift & (2**bits - 1) for shift in range(0, 32, bits)]
    return [signed(part, bits) for part in parts] if is_signed else parts


def check_integers(build, models, bits):
    """Each model takes the unsigned a, b and c; its result is compared modulo 2**bits."""
    dtype = np.dtype(f"u{bits // 8}")
    edges = np.array([0, 1, 31, 32, 0x80FF7F80, 2 ** (bits - 1), 2**bits - 1], dtype)
    a, b, c = (
        np.concatenate([edge.ravel(), random_bits(dtype, 300, seed)])
        for seed, edge in enumerate(np.meshgrid(edges, edges, edges))
    )
    rows = list(zip(a.tolist(), b.tolist(), c.tolist(), strict=True))
    expected = {
        text: np.array([model(*row) % 2**bits for row in rows], dtype)
        for text, model in models.items()
    }
    check(build, expected, dtype, a=a, b=b, c=c)


def dot(a, b):
    return sum(map(operator.mul, a, b))


def find_nth_set(bits, base, offset):
    if offset == 0:
        return base if bits >> base & 1 else -1
    positions = range(base, 32) if offset > 0 else range(base, -1, -1)
    found = [position for position in positions if bits >> position & 1]
    return found[abs(offset) - 1] if abs(offset) <= len(found) else -1


def permute_bytes(a, b, c):
    source = elements(a, 8, False) + elements(b, 8, False)
    return sum(source[c >> 4 * n & 7] << 8 * n for n in range(4))


def test_32_bit_intrinsics(build):
    models = {
        "__popc(a)": lambda a, b, c: a.bit_count(),
        "__clz(a)": lambda a, b, c: 32 - a.bit_length(),
        "__ffs(a)": lambda a, b, c: (a & -a).bit_length(),
        "__brev(a)": lambda a, b, c: int(f"{a:032b}"[::-1], 2),
        "__fns(a, b % 32, (int)(c % 21) - 10)": lambda a, b, c: find_nth_set(
            a, b % 32, c % 21 - 10
        ),
        "__byte_perm(a, b, c)": permute_bytes,
        "__funnelshift_l(a, b, c)": lambda a, b, c: (b << 32 | a) << c % 32 >> 32,
        "__funnelshift_r(a, b, c)": lambda a, b, c: (b << 32 | a) >> c % 32,
        "__funnelshift_lc(a, b, c)": lambda a, b, c: (b << 32 | a) << min(c, 32) >> 32,
        "__funnelshift_rc(a, b, c)": lambda a, b, c: (b << 32 | a) >> min(c, 32),
        "__mul24(a, b)": lambda a, b, c: signed(a, 24) * signed(b, 24),
        "__umul24(a, b)": lambda a, b, c: (a % 2**24) * (b % 2**24),
        "__mulhi(a, b)": lambda a, b, c: signed(a) * signed(b) >> 32,
        "__umulhi(a, b)": lambda a, b, c: a * b >> 32,
        "__hadd((int)a, (int)b)": lambda a, b, c: signed(a) + signed(b) >> 1,
        "__rhadd(a, b)": lambda a, b, c: signed(a) + signed(b) + 1 >> 1,
        "__uhadd(a, b)": lambda a, b, c: a + b >> 1,
        "__urhadd(a, b)": lambda a, b, c: a + b + 1 >> 1,
        "__sad(a, b, c)": lambda a, b, c: abs(signed(a) - signed(b)) + c,
        "__usad(a, b, c)": lambda a, b, c: abs(a - b) + c,
        "abs((int)a | 1)": lambda a, b, c: abs(signed(a | 1)),
        "min((int)a, (int)b)": lambda a, b, c: min(signed(a), signed(b)),
        "max((int)a, b)": lambda a, b, c: max(a, b),
        "umin(a, b)": lambda a, b, c: min(a, b),
        "__float_as_uint(__int_as_float(a >> 2))": lambda a, b, c: a >> 2,
    }
    for cast, sign in [("(int)", True), ("", False)]:
        for name, bits, first in [("dp4a", 8, 0), ("dp2a_lo", 16, 0), ("dp2a_hi", 16, 2)]:
            models[f"__{name}({cast}a, {cast}b, {cast}c)"] = (
                lambda a, b, c, bits=bits, first=first, sign=sign: (
                    c + dot(elements(a, bits, sign), elements(b, 8, sign)[first:])
                )
            )
    check_integers(build, models, 32)


def test_64_bit_intrinsics(build):
    models = {
        "__popcll(a)": lambda a, b, c: a.bit_count(),
        "__clzll(a)": lambda a, b, c: 64 - a.bit_length(),
        "__ffsll(a)": lambda a, b, c: (a & -a).bit_length(),
        "__brevll(a)": lambda a, b, c: int(f"{a:064b}"[::-1], 2),
        "__mul64hi(a, b)": lambda a, b, c: signed(a, 64) * signed(b, 64) >> 64,
        "__umul64hi(a, b)": lambda a, b, c: a * b >> 64,
        "llabs(a | 1)": lambda a, b, c: abs(signed(a | 1, 64)),
        "llmax(a, b)": lambda a, b, c: max(signed(a, 64), signed(b, 64)),
        "min(a, b)": lambda a, b, c: min(a, b),
        "__double2hiint(__longlong_as_double(a >> 2))": lambda a, b, c: a >> 34,
        "__double2loint(__longlong_as_double(a >> 2))": lambda a, b, c: signed(a >> 2),
        "__double_as_longlong(__hiloint2double(a % 999, b))": (
            lambda a, b, c: a % 999 << 32 | b % 2**32
        ),
    }
    check_integers(build, models, 64)


def packed(operation, bits, is_signed, saturate=False):
    low = -(2 ** (bits - 1)) if is_signed else 0

    def model(a, b, _):
        values = map(operation, elements(a, bits, is_signed), elements(b, bits, is_signed))
        if saturate:
            values = (min(max(value, low), low + 2**bits - 1) for value in values)
        return sum(value % 2**bits << bits * n for n, value in enumerate(values))

    return model


@pytest.mark.parametrize(("count", "bits"), [(2, 16), (4, 8)])
def test_packed_intrinsics(build, count, bits):
    models = {
        f"__vadd{count}(a, b)": packed(operator.add, bits, False),
        f"__vsub{count}(a, b)": packed(operator.sub, bits, False),
        f"__vhaddu{count}(a, b)": packed(lambda x, y: (x + y) // 2, bits, False),
        f"__vabs{count}(a)": packed(lambda x, _: abs(x), bits, True),
        f"__vabsss{count}(a)": packed(lambda x, _: abs(x), bits, True, saturate=True),
        f"__vneg{count}(a)": packed(lambda x, _: -x, bits, True),
        f"__vnegss{count}(a)": packed(lambda x, _: -x, bits, True, saturate=True),
    }
    for letter, sign in [("s", True), ("u", False)]:
        operations = {
            "min": min,
            "max": max,
            "absdiff": lambda x, y: abs(x - y),
            "avg": lambda x, y: int((x + y) / 2 + np.sign(x + y) / 2),
        }
        for name, operation in operations.items():
            models[f"__v{name}{letter}{count}(a, b)"] = packed(operation, bits, sign)
        for name in ("add", "sub"):
            operation = getattr(operator, name)
            models[f"__v{name}{letter}s{count}(a, b)"] = packed(operation, bits, sign, True)
        for name in ("eq", "ne", "lt", "le", "gt", "ge"):
            test = getattr(operator, name)
            suffix = f"{name}{'' if name in ('eq', 'ne') else letter}{count}(a, b)"
            models[f"__vset{suffix}"] = packed(test, bits, sign)
            models[f"__vcmp{suffix}"] = packed(lambda x, y, test=test: -test(x, y), bits, sign)
        models[f"__vsad{letter}{count}(a, b)"] = lambda a, b, _, sign=sign: sum(
            abs(x - y)
            for x, y in zip(elements(a, bits, sign), elements(b, bits, sign), strict=True)
        )
    check_integers(build, models, 32)
