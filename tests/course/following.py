"""Following the checker's advice in a mutant's source, as a reader would."""

import functools
import re

import tree_sitter
import tree_sitter_cuda

from gpu_notebook.backends.cpu.advice.words import Cure

GLOBAL_INDEX = "(blockIdx.x * blockDim.x + threadIdx.x)"
OWN_INDEX = "(0 + threadIdx.x)"  # What a mutant has in its place.


def nodes(source):
    """Of its syntax tree, in order."""
    parser = tree_sitter.Parser(tree_sitter.Language(tree_sitter_cuda.language()))
    pending = [parser.parse(source.encode()).root_node]
    while pending:
        pending += reversed((node := pending.pop()).children)
        yield node


def replace(source, node, new):
    data = source.encode()
    return (data[: node.start_byte] + new.encode() + data[node.end_byte :]).decode()


def cures(report):
    return [row for row in report.advice if isinstance(getattr(row, "kind", None), Cure)]


def follow(source, rows):
    """None if one of them is no change at a place, as is writing to another array."""
    if any(row.kind not in _EDITS for row in rows):
        return None
    for row in sorted(rows, key=lambda row: -(row.line or 0)):
        source = _EDITS[row.kind](source, row)
    return source


def _at(source, line, *types):
    return next(n for n in nodes(source) if n.type in types and n.start_point.row + 1 == line)


def _edit_line(source, line, edit):
    lines = source.split("\n")
    lines[line - 1] = edit(lines[line - 1])
    return "\n".join(lines)


def _put_before(source, row):
    name = "__threadfence" if row.kind is Cure.FENCE else row.name
    return _edit_line(source, row.line, lambda text: f"  {name}();\n{text}")


def _put_in_loop(source, row):
    loops = (
        n for n in nodes(source) if n.type in ("for_statement", "while_statement", "do_statement")
    )
    body = next(n for n in loops if n.start_point.row + 1 >= row.line).child_by_field_name("body")
    return replace(source, body, f"{{ {body.text.decode()} {row.name}(); }}")


def _move_barrier(source, row):
    condition = _at(source, row.other, "if_statement")
    text, count = re.subn(r"__syncthreads\(\);", ";", condition.text.decode())
    assert count == 1
    return replace(source, condition, f"{{ {text} __syncthreads(); }}")


def _make_atomic(source, row):
    """A lesson has `+=`. A mutant reads `*p` into `old`, and then writes it."""
    name = row.name or "atomicExch"
    add = functools.partial(re.sub, r"(\w+\[[^;]*\]) \+= ([^;]*);", rf"{name}(&\1, \2);")
    source = _edit_line(source, row.line, add)
    source = _edit_line(source, row.line, lambda text: re.sub(r"\*p = [^;]*;", "", text))
    operands = "p, v, w" if name == "atomicCAS" else "p, v"
    return source.replace("old = *p;", f"old = {name}({operands});")


def _widen(source, row):
    return _edit_line(source, row.line, lambda text: text.replace(f"{row.name}_block", row.name))


def _use_index(source, row):
    return source.replace(OWN_INDEX, GLOBAL_INDEX) if row.name == "blockIdx.x" else source


_EDITS = {
    Cure.BARRIER: _put_before,
    Cure.FENCE: _put_before,
    Cure.BARRIER_IN_LOOP: _put_in_loop,
    Cure.MOVE_BARRIER: _move_barrier,
    Cure.ATOMIC: _make_atomic,
    Cure.ATOMIC_STORE: _make_atomic,
    Cure.WIDER_ATOMIC: _widen,
    Cure.USE_INDEX: _use_index,
}
