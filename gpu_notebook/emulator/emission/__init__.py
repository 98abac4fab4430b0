"""From the scalar IR to LLVM IR for the host, one thread in each SIMD lane."""
