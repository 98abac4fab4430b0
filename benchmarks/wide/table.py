"""Each kernel's sizes and block shapes."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from benchmarks import assorted, workloads
from benchmarks.wide import elementwise, images, layers, matrices, reductions, scans, sorts
from benchmarks.workloads import Plan, Shape, Workload

SIZES = "small", "large", "ragged", "odd"
K, M = 1 << 10, 1 << 20


class Entry(NamedTuple):
    """`large` is what takes PoCL some 3 to 30 ms. `odd` is None if the block's shape is fixed."""

    file: str
    make: Callable[[Plan], Workload]
    small: int
    large: int
    block: int | Shape
    odd: int | Shape | None = None

    def plans(self) -> Iterator[Plan]:
        ragged = self.large * 15 // 16 - 3 | 1
        sizes = self.small, self.large, ragged, ragged
        shapes = self.block, self.block, self.block, self.odd
        for size, n, block in zip(SIZES, sizes, shapes, strict=True):
            if block is not None:
                yield Plan(self.file, size, n, (block,) if isinstance(block, int) else block)


ENTRIES = [
    Entry("vector_add", elementwise.vector_add, 8 * K, 16 * M, 256, 100),
    Entry("daxpy_grid_stride", elementwise.daxpy, 8 * K, 2 * M, 256, 50),
    Entry("relu_float4", elementwise.relu, 8 * K, 16 * M, 256, 100),
    Entry("gelu", elementwise.gelu, 8 * K, 4 * M, 128, 100),
    Entry("reverse_in_place", elementwise.reverse, 8 * K, 16 * M, 256, 100),
    Entry("black_scholes", elementwise.black_scholes, 4 * K, 128 * K, 128, 100),
    Entry("monte_carlo_pi", elementwise.monte_carlo, K, 64 * K, 256, 70),
    Entry("n_body", elementwise.n_body, 256, 2 * K, 256, 100),
    Entry("grayscale", images.grayscale, 128, 3 * K, (16, 16), (10, 10)),
    Entry("box_blur", images.box_blur, 128, K, (16, 16), (10, 7)),
    Entry("sobel", images.sobel, 128, 2 * K, (32, 8), (20, 5)),
    Entry("median_filter", images.median_filter, 128, 512, (16, 16), (5, 5)),
    Entry("mandelbrot", images.mandelbrot, 128, 512, (16, 16), (10, 10)),
    Entry("game_of_life", images.game_of_life, 128, K, 256, 100),
    Entry("stencil_1d", images.stencil_1d, 8 * K, 4 * M, 64),
    Entry("convolution_1d", images.convolution_1d, 8 * K, M, 256, 48),
    Entry("convolution_2d", images.convolution_2d, 128, K, (16, 16)),
    Entry("heat_2d", images.heat, 128, 2 * K, (16, 16), (12, 5)),
    Entry("laplacian_3d", images.laplacian, 24, 192, (8, 8, 8), (10, 3, 3)),
    Entry("laplacian_3d_marching", images.laplacian_marching, 24, 128, (8, 8)),
    Entry("transpose_naive", matrices.transpose, 96, 2 * K, (16, 16), (10, 10)),
    Entry("transpose_tiled", partial(matrices.transpose, tile=32), 96, 2 * K, (32, 8)),
    Entry("transpose_swizzled", partial(matrices.transpose, tile=32), 96, 2 * K, 256),
    Entry("matmul_naive", matrices.matmul, 64, 384, (16, 16), (10, 10)),
    Entry("matmul_tiled", matrices.matmul, 64, 384, (16, 16)),
    Entry("matmul_views", matrices.matmul, 64, 256, (8, 8)),
    Entry("matmul_1d_registers", matrices.matmul_1d_registers, 64, 384, 512),
    Entry("matmul_2d_registers", matrices.matmul_2d_registers, 64, 384, 128),
    Entry("spmv_csr", matrices.spmv_csr, 512, 256 * K, 256, 100),
    Entry("spmv_csr_warp", partial(matrices.spmv_csr, lanes=32), 512, 32 * K, 256, 96),
    Entry("spmv_coo", matrices.spmv_coo, 512, 128 * K, 256, 100),
    Entry("breadth_first", matrices.breadth_first, 4 * K, 256 * K, 256, 100),
    Entry("softmax_block", layers.softmax_block, 128, K, 128),
    Entry("softmax_online", layers.softmax_online, 128, K, 128, 96),
    Entry("layer_norm", layers.layer_norm, 128, 2 * K, 256, 288),
    Entry("rms_norm_half", layers.rms_norm, 128, 2 * K, 32),
    Entry("argmax_rows", layers.argmax, 128, 4 * K, (32, 4), (32, 3)),
    Entry("max_pool", layers.max_pool, 28, 448, 256, 100),
    Entry("flash_attention", layers.attention, 64, 512, 32, 50),
    Entry("reduce_1_divergent", reductions.tree, 8 * K, M, 256),
    Entry("reduce_2_strided", reductions.tree, 8 * K, 2 * M, 256),
    Entry("reduce_3_sequential", reductions.tree, 8 * K, 2 * M, 256),
    Entry("reduce_4_add_on_load", partial(reductions.tree, each=2), 8 * K, 4 * M, 256),
    Entry("reduce_5_last_warp", partial(reductions.tree, each=2), 8 * K, 4 * M, 256),
    Entry("reduce_5_volatile_warp", partial(reductions.tree, each=2), 8 * K, 4 * M, 256),
    Entry("reduce_6_unrolled", reductions.unrolled, 8 * K, 4 * M, 256),
    Entry("reduce_7_cascading", reductions.cascading, 8 * K, 4 * M, 256),
    Entry("reduce_shuffle", reductions.shuffle, 8 * K, 4 * M, 256, 160),
    Entry("reduce_groups", reductions.groups, 8 * K, M, 256, 96),
    Entry("reduce_threadfence", reductions.threadfence, 8 * K, 2 * M, 128),
    Entry("dot_product", reductions.dot_product, 8 * K, 4 * M, 96),
    Entry("maximum_cas", reductions.maximum, 8 * K, M, 256, 100),
    Entry("histogram_global", reductions.histogram, 8 * K, M, 256, 100),
    Entry("histogram_private", reductions.histogram, 8 * K, 4 * M, 256, 100),
    Entry("histogram_runs", reductions.histogram, 8 * K, 2 * M, 256, 100),
    Entry("scan_kogge_stone", scans.sections, 8 * K, M, 128),
    Entry("scan_double_buffer", scans.sections, 8 * K, M, 128),
    Entry("scan_brent_kung", partial(scans.sections, each=2), 8 * K, 2 * M, 64),
    Entry("scan_shuffle", scans.sections, 8 * K, M, 256, 96),
    Entry("scan_blelloch", scans.blelloch, 8 * K, 2 * M, 256),
    Entry("scan_look_back", scans.look_back, 8 * K, 2 * M, 64),
    Entry("compact_ballot", scans.compact_ballot, 8 * K, M, 256, 96),
    Entry("compact_stable", scans.compact_stable, 8 * K, 512 * K, 256, 160),
    Entry("bitonic_shared", sorts.bitonic_shared, 4 * K, 256 * K, 512),
    Entry("bitonic_global", sorts.bitonic_step, 8 * K, 8 * M, 256, 100),
    Entry("odd_even_sort", sorts.odd_even, 256, 2 * K, K),
    Entry("radix_sort", sorts.radix, 2 * K, 64 * K, 128),
    Entry("merge", sorts.merge, 8 * K, 2 * M, 128, 100),
    Entry("saxpy", workloads.saxpy_for, 8 * K, 16 * M, 256, 100),
    Entry("naive_matmul", workloads.matmul_for, 64, 384, (16, 16), (20, 5)),
    Entry("tiled_matmul", workloads.matmul_for, 64, 384, (16, 16)),
    Entry("tree_sum", workloads.tree_sum_for, 8 * K, 4 * M, 256),
    Entry("row_sums", assorted.row_sums, 128, 4 * K, 128, 100),
    Entry("swapped_matmul", workloads.matmul_for, 64, 384, (16, 16), (10, 10)),
    Entry("tiled_transpose", assorted.tiled_transpose, 96, 2 * K, (16, 16)),
    Entry("shared_histogram", assorted.shared_histogram, 8 * K, 4 * M, 256),
    Entry("tree_scan", assorted.tree_scan, 8 * K, 2 * M, 256),
    Entry("float32_math", assorted.functions, 8 * K, M, 256, 100),
    Entry("float64_math", assorted.functions, 8 * K, M, 256, 100),
    Entry("single_threads", assorted.single_threads, 8 * K, M, 1),
    Entry("local_array", assorted.local_array, K, 128 * K, 256, 100),
    Entry("divergent_loop", assorted.divergent_loop, 4 * K, 512 * K, 256, 100),
    Entry("divided_index", assorted.divided_index, 96, 2 * K, 256, 100),
    Entry("grid_stride", assorted.grid_stride, 8 * K, 4 * M, 256, 100),
]


def chosen(words: Sequence[str] = ()) -> Iterator[tuple[Plan, Callable[[Plan], Workload]]]:
    """Words name sizes, or are parts of the files' names. With none of a kind, all are taken."""
    sizes = [word for word in words if word in SIZES] or SIZES
    parts = [word for word in words if word not in SIZES] or [""]
    for entry in ENTRIES:
        if any(part in entry.file for part in parts):
            yield from ((plan, entry.make) for plan in entry.plans() if plan.size in sizes)
