"""Where scattered lanes' elements lie, with one vector comparison that checks them all.

Most addresses are a uniform start plus a multiple of one 32-bit index. Then the check and the
access use that index, and no vector of addresses, which would take twice the registers.
"""

from __future__ import annotations

from dataclasses import dataclass

from gpu_notebook.emulator.analysis.addresses import is_widening
from gpu_notebook.emulator.analysis.shapes import Kind
from gpu_notebook.emulator.emission.lanes import Vectors, varying
from gpu_notebook.emulator.emission.sites import AccessSite
from gpu_notebook.emulator.ir.nodes import Instruction
from gpu_notebook.emulator.types import BOOL, I32, I64, Scalar

_MAX_SHIFTED = 1 << 30  # With no more elements before a start or in all, no index wraps into them.


@dataclass(frozen=True)
class Indices:
    """A lane's element is `first + scale * index` bytes into the array.

    It is in bounds if the index is below `count`, as an unsigned number. Some that are in bounds
    may fail that test, so the runtime has the last word.
    """

    type: Scalar
    vector: str
    scale: int
    first: str
    count: str

    def fitting(self, vectors: Vectors) -> str:
        """The mask of the lanes that are in bounds."""
        counts = vectors.splat(self.type, self.count)
        flags = vectors.emit(f"icmp ult {vectors.type(self.type)} {self.vector}, {counts}")
        return vectors.to_mask(varying(BOOL, flags))

    def in_bytes(self, vectors: Vectors) -> Indices:
        """As offsets of 64 bits. It has no count."""
        wide, vector = vectors.type(I64), self.vector
        if self.type != I64:
            vector = vectors.emit(f"zext {vectors.type(self.type)} {vector} to {wide}")
        offsets = vectors.emit(f"mul {wide} {vector}, splat (i64 {self.scale})")
        return Indices(I64, offsets, 1, self.first, "0")

    def serve(self, vectors: Vectors, mask: str) -> str:
        """Whether the lanes of a mask are in bounds, and the index 0 too."""
        emit, word = vectors.emit, vectors.mask_type
        fit = emit(f"icmp eq {word} {emit(f'and {word} {self.fitting(vectors)}, {mask}')}, {mask}")
        return emit(f"and i1 {fit}, {emit(f'icmp ne {self.type} {self.count}, 0')}")


def find_indices(site: AccessSite, span: int, shift: int = 0) -> Indices:
    """For accesses of `span` bytes, which start so many after each lane's address."""
    shape, terms = site.memory.facts.shape, site.offset_sum.terms
    if site.is_safe and int(site.extent.size) < _MAX_SHIFTED // site.vectors.count:
        return _truncated(site, span, shift)
    match [term for term in terms if shape(term).kind is not Kind.UNIFORM]:
        case [index] if is_widening(index) and _is_plain_scale(site, terms[index]):
            return _narrow(site, index, span, site.offset_sum.constant + shift)
    return _wide(site, span, shift)


def _is_plain_scale(site: AccessSite, scale: int) -> bool:
    is_aligned = not scale & site.demand.low_bits
    return 0 < scale < 1 << 20 and is_aligned and (site.has_start or not site.extent.origin_step)


def _narrow(site: AccessSite, index: Instruction, span: int, start: int) -> Indices:
    vectors, emit, scale = site.vectors, site.writer.value, site.offset_sum.terms[index]
    source = site.memory.values.get(index.operands[0])
    vector, words = vectors.full(source), vectors.type(I32)
    if source.type != I32:
        vector = emit(f"{index.mnemonic} {vectors.type(source.type)} {vector} to {words}")
    vector = emit(f"freeze {words} {vector}")
    if site.has_start and len(site.offset_sum.terms) == 1 and 0 <= start < scale:
        first = str(start)
        return Indices(I32, vector, scale, first, _count(site, first, scale, span, 1 << 31))
    # The start is within the array, or near it. Count from the array's first such element instead.
    raised = emit(f"add i64 {_uniform_part(site, index, start)}, {_MAX_SHIFTED * scale}")
    is_near = emit(f"icmp ult i64 {raised}, {2 * _MAX_SHIFTED * scale}")
    first, steps = (emit(f"{opcode} i64 {raised}, {scale}") for opcode in ("urem", "udiv"))
    shift = emit(f"sub i32 {emit(f'trunc i64 {steps} to i32')}, {_MAX_SHIFTED}")
    if index.mnemonic == "zext":
        vector = emit(f"call {words} @llvm.umin({words} {vector}, {words} splat (i32 {1 << 31}))")
    shifted = emit(f"add {words} {vector}, {vectors.splat(I32, shift)}")
    count = _count(site, first, scale, span, _MAX_SHIFTED)
    return Indices(I32, shifted, scale, first, emit(f"select i1 {is_near}, i32 {count}, i32 0"))


def _uniform_part(site: AccessSite, index: Instruction, constant: int) -> str:
    emit, terms = site.writer.value, site.offset_sum.terms
    total = str(constant) if site.has_start else emit(f"sub i64 {constant}, {site.extent.origin}")
    for term, factor in terms.items():
        if term is not index:
            product = emit(f"mul i64 {site.memory.values.get(term).first}, {factor}")
            total = emit(f"add i64 {total}, {product}")
    return total


def _count(site: AccessSite, first: str, scale: int, span: int, maximum: int) -> str:
    emit = site.writer.value
    room = emit(f"sub i64 {emit(f'sub i64 {site.extent.size}, {first}')}, {span}")
    count = emit(f"add i64 {emit(f'udiv i64 {room}, {scale}')}, 1")
    count = emit(f"trunc i64 {emit(f'call i64 @llvm.umin(i64 {count}, i64 {maximum})')} to i32")
    return emit(f"select i1 {site.fits(first, span)}, i32 {count}, i32 0")


def _truncated(site: AccessSite, span: int, shift: int) -> Indices:
    """For offsets that are known to lie in a small array, however many indices they are made of."""
    emit, words = site.writer.value, site.vectors.type(I32)
    offsets = emit(f"trunc {site.vectors.type(I64)} {site.offsets()} to {words}")
    offsets = emit(f"freeze {words} {emit(f'add {words} {offsets}, splat (i32 {shift})')}")
    return Indices(I32, offsets, 1, "0", _count(site, "0", 1, span, _MAX_SHIFTED))


def _wide(site: AccessSite, span: int, shift: int) -> Indices:
    vectors, emit, demand = site.vectors, site.writer.value, site.demand
    wide = vectors.type(I64)
    offsets = emit(f"add {wide} {site.offsets()}, splat (i64 {shift})")
    offsets = emit(f"freeze {wide} {offsets}")
    if not demand.depends_only_on_start:
        addresses = emit(f"add {wide} {offsets}, {vectors.splat(I64, site.extent.base)}")
        excess = emit(f"and {wide} {addresses}, splat (i64 {demand.low_bits})")
        is_aligned = emit(f"icmp eq {wide} {excess}, zeroinitializer")
        choices = f"{wide} {offsets}, {wide} splat (i64 -1)"
        offsets = emit(f"select {vectors.type(BOOL)} {is_aligned}, {choices}")
    return Indices(I64, offsets, 1, "0", site.limit(span))


def pointers(vectors: Vectors, base: str, type: Scalar, indices: str, scale: int) -> list[str]:
    """One for each lane. Indices of 32 bits leave the vector in pairs, which halves that work."""
    emit, count = vectors.emit, vectors.count * type.size // I64.size
    words = emit(f"bitcast {vectors.type(type)} {indices} to <{count} x i64>")
    start, found = emit(f"inttoptr i64 {base} to ptr"), []
    for position in range(count):
        word = emit(f"extractelement <{count} x i64> {words}, i32 {position}")
        parts = [word]
        if type == I32:
            parts = [emit(f"and i64 {word}, {(1 << 32) - 1}"), emit(f"lshr i64 {word}, 32")]
        found += [emit(f"getelementptr [{scale} x i8], ptr {start}, i64 {x}") for x in parts]
    return found
