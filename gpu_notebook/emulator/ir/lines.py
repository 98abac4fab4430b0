"""The line of an instruction that inlining has moved out of one of the user's functions."""

from __future__ import annotations


class InlinedLine(int):
    """Its own number, in the function that was called."""

    caller: int  # The line of the call, which may be an InlinedLine too.
    call: str  # Tells the copies of one function apart.


def inlined(line: int | None, caller: int | None, call: str) -> int | None:
    if not line or not caller:
        return line
    found = InlinedLine(line)
    found.caller, found.call = caller, call
    return found
