"""Whole CUDA programs, with `main()` and `<<<>>>`, each run as a process of its own."""
