"""What the passes need to know of a dialect."""

from typing import NamedTuple


class Features(NamedTuple):
    """The defaults are what OpenCL promises."""

    threads: int = 128  # In a block of a front end's routine. Every adapter allows as many.
    warp: int = 0  # The threads that can shuffle values among themselves.
    has_vector_loads: bool = False
    wants_unrolling: bool = False  # Whether the loops of reductions get hints.
    may_skip_barriers: bool = False  # Whether a thread may end while others wait at one.
    has_exact_grid: bool = False  # If not, rounding up to a rectangle may add blocks.
    has_pointers: bool = False  # If not, a buffer comes as an allocation and a start in it.
    has_int64_positions: bool = True
    has_goto: bool = True
    states_block: bool = False  # Whether all code must state the size of its block.
    reorders_floats: bool = False  # Whether drivers may apply the rules of real numbers.
