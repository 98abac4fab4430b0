"""Tuned native kernels for `cpu` (matmul, convolution, pooling), and replaying tapes.

Each Python module partitions the work, and its header in `native/` does it. Tile sizes follow from
the number of vector registers, and block sizes from the sizes of caches, as their comments say.
The other thresholds and weights are estimates, for which no sweep is recorded. What supports them
is `docs/benchmarks.md`, measured on two cores with AVX-512, so their comments say what each trades
off. They change speed and the order of additions, and nothing else.
"""
