"""What to do about the checker's findings, derived from a kernel's control flow and data flow.

Each piece is data, worded in `words.py`. `tests/course/mutants.py` applies it to broken kernels.
"""
