"""Writes a tiled matmul: a block computes a tile of the result, and each thread a patch of that.

Slabs of both operands pass through shared memory as vectors of four rows or columns. The next slab
is read while the last is multiplied. Operands are gathered through their runs, so a convolution's
windows are never copied out. The graph compiler splits a long depth into parts, and adds those up.

    b2 = b0 @ b1    ->  sums = 0
                        for each slab of the depth, and once more:
                          next = this thread's vectors of the slab, from b0 and b1
                          if slab > 0: for each k: sums += slab0[k][rows] * slab1[k][columns]
                          barrier; put next in slab0 and slab1; barrier
                        store the sums that are inside b2
"""

from __future__ import annotations

import itertools
from typing import NamedTuple

from gpu_notebook.codegen import ir
from gpu_notebook.codegen.ir import LANES
from gpu_notebook.codegen.passes.teams import THREADS
from gpu_notebook.codegen.passes.writing import SPARE_THREADS, Grid, Value
from gpu_notebook.support.integers import ceil_divide

_LOAD_COST = 4  # Of a number from shared memory, in multiplications. An estimate, to rank tiles.
_RESULT = 2  # Its buffer.


class _Tile(NamedTuple):
    rows: int
    columns: int
    patch_rows: int
    patch_columns: int

    @property
    def slab(self) -> int:
        """Both operands' slabs fit the 16 KB that every device has."""
        return 8 if self.rows + self.columns >= 256 else 16


# Each has THREADS patches. Of two that cost the same, the earlier is chosen.
_TILES = [
    *(_Tile(rows, 4096 // rows, 4, 4) for rows in (64, 32, 128, 16, 256)),
    _Tile(64, 128, 4, 8),
    _Tile(128, 64, 8, 4),
    *(_Tile(rows, 16384 // rows, 8, 8) for rows in (128, 64, 256)),
]


def tile(code: Grid, kernel: ir.Kernel, blocks_to_fill: int) -> int:
    """`blocks_to_fill` is about how many keep the device busy. Returns how many it has."""
    matmul = kernel.matmul
    assert matmul is not None
    results = matmul.parts * matmul.batch
    size = results * matmul.rows * matmul.columns
    farthest = max(size, matmul.depth, _max_element(matmul.left), _max_element(matmul.right))
    code.reach(farthest + SPARE_THREADS)
    chosen = min(_TILES, key=lambda tile: _cost(matmul, tile, blocks_to_fill))
    blocks = _blocks(matmul, chosen)
    share = ceil_divide(ceil_divide(matmul.depth, matmul.parts), chosen.slab)  # In slabs.

    result, down, across = code.unravel(code.block(), blocks)
    result = code.position("result", result)
    matrix = code.position("matrix", result % code.number(matmul.batch))
    start = result // code.number(matmul.batch) * code.number(share * chosen.slab)
    start, depth = code.position("start", start), code.position("depth", code.number(matmul.depth))
    left = _Operand(code, matmul, chosen, 0, matrix, down)
    right = _Operand(code, matmul, chosen, 1, matrix, across)

    vector = matmul.dtype + ir.VECTOR
    patch = itertools.product(range(chosen.patch_rows), range(chosen.patch_columns // LANES))
    sums = {(y, x): code.variable(f"sum{y}_{x}", vector, code.zero(vector)) for y, x in patch}
    with code.loop("slab", code.number(share + 1, "int32")) as slab:
        fetched = [side.fetch(start + slab * chosen.slab, depth) for side in (left, right)]
        # In a real loop, PoCL would keep the sums in memory.
        with code.only_if(slab > 0), code.loop("k", chosen.slab, ir.Unroll.IN_TEXT) as k:
            rows, columns = left.vectors(k), right.vectors(k)
            for (y, x), total in sums.items():
                number = rows[y // LANES].lane(y % LANES)
                total.set(code.op(vector, "multiply_add", total, number, columns[x]))
        code.effect("shared_barrier")
        left.publish(fetched[0])
        right.publish(fetched[1])
        code.effect("shared_barrier")
    with code.only_if(None if kernel.guard is None else code.has_no_fault(kernel.guard)):
        _store(code, list(sums.values()), result, code.number(results), left, right)
    return results * blocks[1] * blocks[2]


def _blocks(matmul: ir.Matmul, tile: _Tile) -> list[int]:
    across = ceil_divide(matmul.columns, tile.columns)
    return [matmul.parts * matmul.batch, ceil_divide(matmul.rows, tile.rows), across]


def _cost(matmul: ir.Matmul, tile: _Tile, blocks_to_fill: int) -> int:
    matrices, down, across = _blocks(matmul, tile)
    loads = tile.patch_rows + tile.patch_columns
    work = tile.patch_rows * tile.patch_columns + _LOAD_COST * loads
    return max(matrices * down * across, blocks_to_fill) * work


def _max_element(matrices: ir.Matrices) -> int:
    runs = (*matrices.batch, *matrices.rows, *matrices.columns)
    return matrices.offset + sum(length * abs(stride) for length, stride in runs)


def _offset(code: Grid, flat: Value, runs: ir.Runs) -> Value:
    terms = zip(code.unravel(flat, [length for length, _ in runs]), runs, strict=True)
    return code.total([at * code.number(stride) for at, (_, stride) in terms])


class _Operand:
    """Buffer 0 or 1. Its lines are the left's rows, or the right's columns.

    Lines past the end repeat the last one, and their results are dropped.
    """

    def __init__(
        self, code: Grid, matmul: ir.Matmul, tile: _Tile, buffer: int, matrix: Value, place: Value
    ) -> None:
        self._code, self._buffer, self._dtype, self._slab = code, buffer, matmul.dtype, tile.slab
        patches_across = tile.columns // tile.patch_columns
        if buffer == 0:
            matrices, length, mine = matmul.left, matmul.rows, code.thread // patches_across
            self._lines, self._depth = matrices.rows, matrices.columns
            self.tile, self.patch = tile.rows, tile.patch_rows
        else:
            matrices, length, mine = matmul.right, matmul.columns, code.thread % patches_across
            self._lines, self._depth = matrices.columns, matrices.rows
            self.tile, self.patch = tile.columns, tile.patch_columns
        self._vectors = self.tile // LANES  # At one depth of a slab.
        self._step = self._vectors + 1  # A spare one avoids bank conflicts.
        self._turns = range(0, tile.slab * self._vectors, THREADS)  # The first vector of each.
        # Neighbouring threads go along the axis that is closer together in memory.
        self._goes_deep = abs(self._depth[-1][1]) < abs(self._lines[-1][1])
        self._shared = code.shared(f"slab{buffer}", self._dtype + ir.VECTOR, tile.slab * self._step)
        self.mine = code.position(f"mine{buffer}", mine)
        self.first = code.position(f"first{buffer}", place * self.tile)
        self.count = code.position(f"count{buffer}", code.number(length))
        base = _offset(code, matrix, matrices.batch) + code.number(matrices.offset)
        base = code.position(f"base{buffer}", base)
        self._starts = [self._line_starts(base, turn) for turn in self._turns]

    def fetch(self, start: Value, end: Value) -> list[Value]:
        """This thread's vectors of the slab at depth `start`. From `end` on they are 0."""
        code, vector, found = self._code, self._dtype + ir.VECTOR, []
        for turn, starts in zip(self._turns, self._starts, strict=True):
            k = code.position(f"k{self._buffer}", start + self._depth_of(turn))
            found.append(code.variable(f"next{self._buffer}", vector, code.zero(vector)))
            with code.only_if(self._fetches(), k < end):
                along = code.position("along", _offset(code, k, self._depth))
                lanes = [code.load(self._dtype, self._buffer, at + along) for at in starts]
                found[-1].set(code.op(vector, "vector", *lanes))
        return found

    def publish(self, fetched: list[Value]) -> None:
        with self._code.only_if(self._fetches()):
            for turn, value in zip(self._turns, fetched, strict=True):
                self._shared.set(value, self._depth_of(turn) * self._step + self._vector_of(turn))

    def vectors(self, k: Value) -> list[Value]:
        """Those of this thread's patch, at one depth of the slab in shared memory."""
        parts = range(self.patch // LANES)
        places = (self.mine + k * self._step + part * self.tile // self.patch for part in parts)
        return [self._code.let("", self._shared.at(place)) for place in places]

    def line(self, part: Value) -> Value:
        """The first line of one of those vectors."""
        return self.first + (self.mine + part * (self.tile // self.patch)) * LANES

    def _line_starts(self, base: Value, turn: int) -> list[Value]:
        code, found = self._code, []
        first = code.position(f"line{self._buffer}", self.first + self._vector_of(turn) * LANES)
        for lane in range(LANES):
            line = code.op(code.index, "min", first + lane, self.count - 1)
            start = base + _offset(code, line, self._lines)
            found.append(code.position(f"at{self._buffer}", start))
        return found

    def _fetches(self) -> Value | None:
        """A narrow slab has fewer vectors than the block has threads."""
        count = self._slab * self._vectors
        return self._code.thread < count if count < THREADS else None

    def _depth_of(self, turn: int) -> Value:
        """In its slab, of the vector that this thread fetches in a turn."""
        thread = self._code.thread
        return thread % self._slab if self._goes_deep else (thread + turn) // self._vectors

    def _vector_of(self, turn: int) -> Value:
        thread = self._code.thread
        return (thread + turn) // self._slab if self._goes_deep else thread % self._vectors


def _store(
    code: Grid, sums: list[Value], result: Value, results: Value, left: _Operand, right: _Operand
) -> None:
    array = code.variable("sums", sums[0].dtype, length=len(sums))
    for number, total in enumerate(sums):
        array.set(total, number)
    with code.loop("done", len(sums), ir.Unroll.FULLY) as done:
        down, across = done // (right.patch // LANES), done % (right.patch // LANES)
        row = code.position("row", left.line(down // LANES) + down % LANES)
        column = code.position("column", right.line(across))
        with code.only_if(result < results, row < left.count):
            at = code.position("at", (result * left.count + row) * right.count + column)
            for lane in range(LANES):
                with code.only_if(column + lane < right.count):
                    code.store(_RESULT, at + lane, array.at(done).lane(lane))
