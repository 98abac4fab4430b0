"""Reading one instruction."""

from __future__ import annotations

from gpu_notebook.emulator import types
from gpu_notebook.emulator.errors import unsupported
from gpu_notebook.emulator.llvm.model import Statement
from gpu_notebook.emulator.llvm.tokens import Tokens, identifier
from gpu_notebook.emulator.opcodes import CASTS, DIVISIONS, FLOAT_OPCODES, INTEGER_OPCODES, SHIFTS
from gpu_notebook.emulator.types import BOOL, POINTER, VOID, Record

POINTER_CASTS = ("ptrtoint", "inttoptr", "addrspacecast")


def read_statement(tokens: Tokens) -> Statement:
    """An instruction, from its opcode on."""
    opcode = tokens.take()
    if opcode in ("tail", "notail", "musttail"):
        opcode = tokens.take()
    if opcode not in _READERS:
        raise unsupported(f"the LLVM instruction `{opcode}`")
    statement = Statement(opcode, VOID)
    _READERS[opcode](tokens, statement)
    return statement


def _arithmetic(tokens: Tokens, statement: Statement) -> None:
    statement.flags = tokens.words()
    statement.type = tokens.type()
    statement.operands = [tokens.value(statement.type)]
    if tokens.another():
        statement.operands.append(tokens.value(statement.type))


def _comparison(tokens: Tokens, statement: Statement) -> None:
    _arithmetic(tokens, statement)
    (statement.detail,) = statement.flags - {"contract", "samesign"}
    statement.type = BOOL


def _cast(tokens: Tokens, statement: Statement) -> None:
    tokens.words()
    statement.operands = [tokens.operand()]
    tokens.accept("to")
    statement.type = tokens.type()


def _operands(tokens: Tokens, statement: Statement) -> None:
    statement.operands.append(tokens.operand())
    while tokens.another():
        statement.operands.append(tokens.operand())


def _plain(tokens: Tokens, statement: Statement) -> None:
    """Flags, then typed operands, of which the last has the result's type."""
    statement.alignment = tokens.alignment()
    statement.flags = tokens.words()
    _operands(tokens, statement)
    statement.type = statement.operands[-1].type


def _load(tokens: Tokens, statement: Statement) -> None:
    statement.alignment = tokens.alignment()
    statement.flags = tokens.words()
    statement.type = tokens.type()
    tokens.accept(",")
    statement.operands = [tokens.operand()]


def _atomicrmw(tokens: Tokens, statement: Statement) -> None:
    _plain(tokens, statement)
    (statement.detail,) = statement.flags - {"volatile"}


def _cmpxchg(tokens: Tokens, statement: Statement) -> None:
    _plain(tokens, statement)
    statement.type = Record((statement.type, BOOL))


def _about_a_type(tokens: Tokens, statement: Statement) -> None:
    statement.alignment = tokens.alignment()
    tokens.words()
    statement.type, statement.detail = POINTER, tokens.type()
    if tokens.another():
        _operands(tokens, statement)


def _aggregate_access(tokens: Tokens, statement: Statement) -> None:
    statement.operands = [tokens.operand()]
    if statement.opcode == "insertvalue" and tokens.another():
        statement.operands.append(tokens.operand())
    statement.type, statement.detail = statement.operands[0].type, []
    while tokens.another():
        statement.detail.append(int(tokens.take()))
        if statement.opcode == "extractvalue":
            _, statement.type = types.member(statement.type, statement.detail[-1])


def _phi(tokens: Tokens, statement: Statement) -> None:
    tokens.words()
    statement.type = tokens.type()
    while tokens.accept("["):
        statement.operands.append(tokens.value(statement.type))
        tokens.accept(",")
        statement.labels.append(identifier(tokens.take()))
        tokens.accept("]")
        tokens.accept(",")


def _call(tokens: Tokens, statement: Statement) -> None:
    """The callee is the first operand."""
    statement.flags = tokens.words()
    statement.type = tokens.type()
    tokens.skip_parentheses()
    if tokens.peek() == "asm":
        raise unsupported("inline PTX (`asm`)")
    statement.operands = [tokens.value(POINTER)]
    tokens.accept("(")
    alignments = []
    for _item in tokens.items(")"):
        type = tokens.type()
        _by_value, alignment = tokens.attributes()
        if type is POINTER:
            alignments.append(alignment)
        statement.operands.append(tokens.value(type))
    statement.alignments = tuple(alignments)


def _branch(tokens: Tokens, statement: Statement) -> None:
    """`br` and `switch`: operands and labels, each in their order."""
    while tokens.peek() and tokens.peek()[0] != "!":
        if tokens.accept("label"):
            statement.labels.append(identifier(tokens.take()))
        elif not (tokens.accept(",") or tokens.accept("[") or tokens.accept("]")):
            statement.operands.append(tokens.operand())


def _return(tokens: Tokens, statement: Statement) -> None:
    if not tokens.accept("void"):
        statement.operands = [tokens.operand()]


def _bare(tokens: Tokens, statement: Statement) -> None:
    """Nothing matters but the opcode."""


_READERS = {
    **dict.fromkeys((*INTEGER_OPCODES, *SHIFTS, *DIVISIONS, *FLOAT_OPCODES, "frem"), _arithmetic),
    **dict.fromkeys((*CASTS, *POINTER_CASTS), _cast),
    **dict.fromkeys(("icmp", "fcmp"), _comparison),
    **dict.fromkeys(("select", "freeze", "store"), _plain),
    **dict.fromkeys(("alloca", "getelementptr"), _about_a_type),
    **dict.fromkeys(("extractvalue", "insertvalue"), _aggregate_access),
    **dict.fromkeys(("br", "switch"), _branch),
    **dict.fromkeys(("unreachable", "fence"), _bare),
    "load": _load,
    "atomicrmw": _atomicrmw,
    "cmpxchg": _cmpxchg,
    "phi": _phi,
    "call": _call,
    "ret": _return,
}
