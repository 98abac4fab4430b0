"""From LLVM IR to our own small scalar IR."""
