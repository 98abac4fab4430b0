"""From CUDA C++ to a typed model of clang's LLVM IR."""
