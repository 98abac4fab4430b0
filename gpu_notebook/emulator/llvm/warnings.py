"""Which of clang's warnings users see: those that nvcc gives too, or that show a real mistake.

Clang warns of much that is right, such as `float(rand()) / RAND_MAX`, and of more with each
release. So a warning is shown only if its group is listed here.
"""

from __future__ import annotations

import re
from collections.abc import Callable

from gpu_notebook.toolchain import clang

_MISTAKES = frozenset(
    clang.flags("""
    # Values that are not there.
    uninitialized return-type return-stack-address dangling dangling-field dangling-gsl
    dangling-assignment dangling-assignment-gsl null-dereference nonnull undefined-internal
    undefined-inline
    # Sizes and memory.
    array-bounds sizeof-array-argument sizeof-array-decay sizeof-pointer-div
    sizeof-pointer-memaccess memset-transposed-args memsize-comparison fortify-source
    builtin-memcpy-chk-size mismatched-new-delete free-nonheap-object delete-incomplete
    delete-abstract-non-virtual-dtor
    # Arithmetic that does not give what it says.
    division-by-zero integer-overflow shift-count-negative shift-count-overflow shift-overflow
    constant-conversion bitfield-constant-conversion literal-conversion literal-range
    xor-used-as-pow unsequenced multichar unknown-escape-sequence
    # Slips of the pen.
    empty-body unused-value unused-comparison logical-not-parentheses string-compare
    string-plus-int array-compare bitwise-conditional-parentheses extra-tokens
    # Not C++17, though nvcc lets it pass in device code.
    increment-bool elaborated-enum-class
    # Formats.
    format-extra-args format-insufficient-args format-invalid-specifier format-overflow varargs
    # What the source itself asks for.
    '#warnings' '#pragma-messages' user-defined-warnings unused-variable
    """)
)
_FORMAT = re.compile(r"format specifies type (.*) but the argument has (?:underlying )?type (.*)")
# `long` and `long long`, of either sign, are passed alike wherever `int64_t` or `size_t` is `long`.
_WIDE = re.compile(r"'(unsigned )?long( long)?( \*)?'\)?$")
_CONSTANT_ASSIGNED = re.compile(r"=\s*[-\w.]+\s*\)")
_BIT_MASK = re.compile(r"(&&|\|\|)\s*(0[xXbB]\w+|[2-9]|\d\d+)\b")


def is_shown(group: str | None, message: str, code: str) -> bool:
    """`group` is the `name` of `-Wname`, and `code` is the rest of the line from the caret on."""
    if group in _SOMETIMES:
        return _SOMETIMES[group](message, code)
    return group in _MISTAKES


def _is_wrong_format(message: str, _: str) -> bool:
    """Not `%lld` for an `int64_t`."""
    if "undefined behavior with" in message or "is ignored when" in message:  # A needless flag.
        return False
    types = _FORMAT.match(message)
    if types is None:
        return True
    wanted, given = (_WIDE.search(type) for type in types.groups())
    return not (wanted and given and wanted[3] == given[3] and _long_is_wide())


def _long_is_wide() -> bool:
    return clang.host_target().system != "win32"


def _is_wrong_grouping(message: str, code: str) -> bool:
    """`if (i = 0)` is, but not `if (error = cudaMalloc(...))`."""
    return "assignment" not in message or _CONSTANT_ASSIGNED.match(code) is not None


_SOMETIMES: dict[str | None, Callable[[str, str], bool]] = {
    "format": _is_wrong_format,
    "parentheses": _is_wrong_grouping,
    "constant-logical-operand": lambda _, code: _BIT_MASK.match(code) is not None,
    "tautological-compare": lambda message, _: message.startswith("self-comparison"),
    "absolute-value": lambda message, _: "using integer absolute value" in message,
    "pointer-bool-conversion": lambda message, _: "address of function" in message,
    # The C library of macOS deprecates `sprintf`, which is standard.
    "deprecated-declarations": lambda message, _: "compatibility reasons" not in message,
}
