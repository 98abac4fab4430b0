"""The checker, which finds races, unwritten memory and divergent barriers as a kernel runs."""
