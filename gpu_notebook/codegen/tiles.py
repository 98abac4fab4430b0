"""Prints a tiled matrix product, for any language that has a shell.

A block computes a tile of the result, and each thread a patch of that in registers. Slabs of both
operands pass through shared memory as vectors of four rows or columns. The next slab is read while
the last is multiplied. Operands are gathered through their runs, so a convolution's windows are
never copied out.
"""

from __future__ import annotations

import itertools
from typing import NamedTuple

from gpu_notebook.codegen import ir
from gpu_notebook.codegen.printing import Printer
from gpu_notebook.codegen.shells.base import Printed, Shell
from gpu_notebook.codegen.teams import THREADS
from gpu_notebook.support.integers import ceil_divide

_LOAD_COST = 4  # Of a number from shared memory, in multiplications.


class _Tile(NamedTuple):
    rows: int
    columns: int
    patch_rows: int
    patch_columns: int

    @property
    def slab(self) -> int:
        """Both operands' slabs fit the 16 KB that every device has."""
        return 8 if self.rows + self.columns >= 256 else 16


_TILES = [
    *(_Tile(rows, 4096 // rows, 4, 4) for rows in (64, 32, 128, 16, 256)),
    *(_Tile(64, 128, 4, 8), _Tile(128, 64, 8, 4)),
    *(_Tile(rows, 16384 // rows, 8, 8) for rows in (128, 64, 256)),
]


class _Side(NamedTuple):
    """An operand. Its lines are the left's rows, or the right's columns."""

    buffer: int
    matrices: ir.Matrices
    lines: ir.Runs
    depth: ir.Runs
    length: int  # How many lines it has.
    tile: int
    patch: int

    @property
    def step(self) -> int:
        """The vectors at one depth of its slab. A spare one avoids bank conflicts."""
        return self.tile // 4 + 1


def print_product(shell: Shell, blocks_to_fill: int) -> Printed:
    """`blocks_to_fill` is about how many keep the device busy."""
    return _TilePrinter(shell, blocks_to_fill).print_entry()


def _blocks(product: ir.Matmul, tile: _Tile) -> list[int]:
    across = ceil_divide(product.columns, tile.columns)
    return [product.parts * product.batch, ceil_divide(product.rows, tile.rows), across]


def _best_tile(product: ir.Matmul, blocks_to_fill: int) -> _Tile:
    def cost(tile: _Tile) -> int:
        matrices, down, across = _blocks(product, tile)
        loads = tile.patch_rows + tile.patch_columns
        work = tile.patch_rows * tile.patch_columns + _LOAD_COST * loads
        return max(matrices * down * across, blocks_to_fill) * work

    return min(_TILES, key=cost)


def _farthest(matrices: ir.Matrices) -> int:
    runs = (*matrices.batch, *matrices.rows, *matrices.columns)
    return matrices.offset + sum(length * abs(stride) for length, stride in runs)


class _TilePrinter(Printer):
    def __init__(self, shell: Shell, blocks_to_fill: int) -> None:
        super().__init__(shell.kernel, depth=1)
        assert shell.kernel.matmul is not None
        self._shell, self._product = shell, (product := shell.kernel.matmul)
        self._tile = tile = _best_tile(product, blocks_to_fill)
        left, right = product.left, product.right
        size = product.parts * product.batch * product.rows * product.columns
        shell.reach(max(size, product.depth, _farthest(left), _farthest(right)) + 2**24)
        self._sides = [
            _Side(0, left, left.rows, left.columns, product.rows, *tile[::2]),
            _Side(1, right, right.columns, right.rows, product.columns, *tile[1::2]),
        ]
        self._int, self._four = shell.type(shell.index), shell.four(product.dtype)
        self._zero = shell.vector(product.dtype, ["0"] * 4)
        self._patch = [*itertools.product(range(tile.patch_rows), range(tile.patch_columns // 4))]

    def number(self, value: int) -> str:
        return self._shell.number(value)

    def print_entry(self) -> Printed:
        shell, slab = self._shell, self._tile.slab
        matrices, down, across = blocks = _blocks(self._product, self._tile)
        share = ceil_divide(ceil_divide(self._product.depth, self._product.parts), slab)
        self._print_places(blocks, share * slab)
        for row, column in self._patch:
            self.line(shell.var(f"sum{row}_{column}", self._four, self._zero))
        with self.block(shell.counting("slab", self.number(share + 1))):
            stores = [store for side in self._sides for store in self._print_loads(side)]
            with self.block("if (slab > 0)"):
                for k in range(slab):  # In a loop, PoCL would keep the sums in memory.
                    with self.block(""):
                        self._print_multiplications(k)
            self.line(shell.barrier)
            for store in stores:
                self.line(store)
            self.line(shell.barrier)
        self._print_results()
        return shell.finish(self.text(), matrices * down * across)

    def _let(self, name: str, expression: str) -> None:
        self.line(self._shell.let(name, self._int, expression))

    def _place(self, flat: str, runs: ir.Runs) -> str:
        positions = self.positions(flat, [length for length, _ in runs])
        terms = zip(positions, runs, strict=True)
        return " + ".join(f"{at} * {self.number(stride)}" for at, (_, stride) in terms) or "0"

    def _print_places(self, blocks: list[int], share: int) -> None:
        """Lines past the end repeat the last one, and their results are dropped."""
        product = self._product
        matrix, *tiles = self.positions("block", blocks)
        self._let("result", matrix)
        self._let("matrix", f"result % {self.number(product.batch)}")
        self._let("start", f"result / {self.number(product.batch)} * {self.number(share)}")
        self._let("depth", self.number(product.depth))
        across = self._tile.columns // self._tile.patch_columns
        self._let("mine0", f"thread / {across}")
        self._let("mine1", f"thread % {across}")
        for side, tile in zip(self._sides, tiles, strict=True):
            n, (batch, offset) = side.buffer, (side.matrices.batch, side.matrices.offset)
            self._let(f"first{n}", f"{tile} * {side.tile}")
            self._let(f"count{n}", self.number(side.length))
            self._let(f"base{n}", f"{self._place('matrix', batch)} + {self.number(offset)}")
            for turn, (_, vector) in enumerate(self._turns(side)):
                for lane in range(4):
                    line = f"min(first{n} + {vector} * 4 + {lane}, count{n} - 1)"
                    self._let(f"at{n}_{turn}_{lane}", f"base{n} + {self._place(line, side.lines)}")

    def _turns(self, side: _Side) -> list[tuple[str, str]]:
        """The depth and the number of each vector of a slab that a thread fetches.

        Neighbouring threads go along the axis that is closer together in memory.
        """
        slab, vectors = self._tile.slab, side.tile // 4
        numbers = [f"(thread + {first})" for first in range(0, slab * vectors, THREADS)]
        if abs(side.depth[-1][1]) < abs(side.lines[-1][1]):
            return [(f"thread % {slab}", f"{number} / {slab}") for number in numbers]
        return [(f"{number} / {vectors}", f"thread % {vectors}") for number in numbers]

    def _print_loads(self, side: _Side) -> list[str]:
        """Gives the statements that put them in shared memory."""
        shell, n, stores = self._shell, side.buffer, []
        shared = shell.share(f"slab{n}", self._four, self._tile.slab * side.step)
        fetching = min(self._tile.slab * side.tile // 4, THREADS)
        tests = [f"thread < {fetching}"] * (fetching < THREADS)
        for turn, (depth, vector) in enumerate(self._turns(side)):
            k, name = f"k{n}_{turn}", f"next{n}_{turn}"
            self._let(k, f"start + slab * {self._tile.slab} + {depth}")
            self.line(shell.var(name, self._four, self._zero))
            with self.block(f"if ({' && '.join([*tests, f'{k} < depth'])})"):
                self._let("along", self._place(k, side.depth))
                lanes = [shell.load(n, f"at{n}_{turn}_{lane} + along") for lane in range(4)]
                self.line(f"{name} = {shell.vector(self._product.dtype, lanes)};")
            store = f"{shared}[{depth} * {side.step} + {vector}] = {name};"
            stores.append(f"if ({tests[0]}) {{ {store} }}" if tests else store)
        return stores

    def _print_multiplications(self, k: int) -> None:
        shell = self._shell
        for side in self._sides:
            for part in range(side.patch // 4):
                n, vector = side.buffer, k * side.step + part * side.tile // side.patch
                self.line(shell.let(f"v{n}_{part}", self._four, f"slab{n}[mine{n} + {vector}]"))
        for row, column in self._patch:
            number = f"v0_{row // 4}.{'xyzw'[row % 4]}"
            self.line(shell.multiply_add(f"sum{row}_{column}", number, f"v1_{column}"))

    def _print_results(self) -> None:
        shell, product, (left, right) = self._shell, self._product, self._sides
        self.line(shell.array("sums", self._four, len(self._patch)))
        for number, (row, column) in enumerate(self._patch):
            self.line(f"sums[{number}] = sum{row}_{column};")
        self._let("results", self.number(product.parts * product.batch))
        if self.kernel.guard is not None:
            self.line(f"if (!({shell.is_clear(self.kernel.guard)})) {{ return; }}")
        self.line(shell.unroll)
        with self.block(shell.counting("done", len(self._patch))):
            down, across = f"done / {right.patch // 4}", f"done % {right.patch // 4}"
            vector = f"mine0 + {down} / 4 * {left.tile // left.patch}"
            self._let("row", f"first0 + ({vector}) * 4 + {down} % 4")
            self._let("column", f"first1 + (mine1 + {across} * {right.tile // right.patch}) * 4")
            with self.block("if (result < results && row < count0)"):
                self._let("at", "(result * count0 + row) * count1 + column")
                for lane, member in enumerate("xyzw"):
                    store = shell.store(2, f"at + {lane}", f"sums[done].{member}")
                    self.line(f"if (column + {lane} < count1) {{ {store} }}")
