"""C++'s integer operators on Python's integers, with a meaning for the undefined cases too."""

import operator

_PLAIN = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}


def apply(symbol, type, left, right):
    """The result in `type`, and whether C++ defines it."""
    left = type.wrap(left)
    if symbol in ("<<", ">>"):
        return _shift(symbol, type, left, right)
    right = type.wrap(right)
    if symbol in ("/", "%"):
        return _divide(symbol, type, left, right)
    exact = _PLAIN[symbol](left, right)
    result = type.wrap(exact)
    return result, result == exact or not type.signed


def remainder(left, right):
    """It takes the sign of the dividend."""
    return abs(left) % abs(right) * (-1 if left < 0 else 1)


def _divide(symbol, type, left, right):
    if right == 0:
        return (left if symbol == "/" else 0), False
    rest = remainder(left, right)
    quotient = (left - rest) // right
    return (type.wrap(quotient) if symbol == "/" else rest), type.wrap(quotient) == quotient


def _shift(symbol, type, value, count):
    fits = 0 <= count < type.bits
    count &= type.bits - 1
    if symbol == ">>":
        return value >> count, fits
    result = type.wrap(value << count)
    return result, fits and (not type.signed or 0 <= result == value << count)
