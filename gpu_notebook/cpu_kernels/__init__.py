"""Hand-tuned native kernels for `cpu` (matmul, convolution, pooling), and replaying tapes."""
