"""Storing whole cache lines past the caches.

Before an ordinary store, a core fetches the line that it will overwrite. That is a third of the
traffic of `out[i] = 2 * in[i]`, and pointless if the arrays are too large to stay in the caches.
The atomics with which a launch ends make such stores visible to other cores.
"""

from __future__ import annotations

import functools

from gpu_notebook.emulator.emission.places import CACHE_LINE_BYTES
from gpu_notebook.emulator.emission.sites import AccessSite, Memory, Way
from gpu_notebook.emulator.ir import graph
from gpu_notebook.emulator.ir.nodes import Space

MIN_ARRAY_BYTES, MIN_LAUNCH_BYTES = 8 << 20, 40 << 20


def store(site: AccessSite, type: str, size: int, value: str, pointer: str, usual: Way) -> None:
    """`value` has `size` bytes, all of which are to be written if all lanes are active."""
    memory, emit = site.memory, site.writer.value
    is_possible = memory.tables.is_tuned and memory.target.has("avx2")
    if not is_possible or size % CACHE_LINE_BYTES or not _is_written_once(site):
        usual()
        return

    def streamed() -> None:
        place = f"ptr {pointer}, align {CACHE_LINE_BYTES}"
        site.writer.do(f"store {type} {value}, {place}, !nontemporal !{{i32 1}}")

    excess = emit(f"and i64 {emit(f'ptrtoint ptr {pointer} to i64')}, {CACHE_LINE_BYTES - 1}")
    is_full = emit(f"icmp eq {site.vectors.mask_type} {site.mask}, -1")
    is_whole = emit(f"and i1 {is_full}, {emit(f'icmp eq i64 {excess}, 0')}")
    is_large = _is_large(memory, site.extent.size)
    site.either(emit(f"and i1 {is_large}, {is_whole}"), streamed, usual, likely=False)


def _is_written_once(site: AccessSite) -> bool:
    """As far as it seems. `for (...) out[i] = sum += x;` would go to memory in every round."""
    if site.value.is_volatile or site.region not in site.memory.only_written:
        return False
    sources = graph.sources(site.value.operands[:1])
    around = site.memory.facts.loops.around(site.memory.homes[site.value])
    return all(sources.intersection(loop.header.phis) for loop in around)


def _is_large(memory: Memory, size: str) -> str:
    once = memory.vectors.writer.once
    arrays = (each for each in memory.tables.regions if each and each.space is Space.BUFFER)
    sizes = (memory.places.extent(array).size for array in arrays)
    total = functools.reduce(lambda a, b: once(f"add i64 {a}, {b}"), sizes)
    own = once(f"icmp uge i64 {size}, {MIN_ARRAY_BYTES}")
    return once(f"and i1 {own}, {once(f'icmp uge i64 {total}, {MIN_LAUNCH_BYTES}')}")
