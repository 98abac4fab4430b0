"""The tests, and the kernels and generators that they share."""
