"""Scalar functions that broadcast over arrays."""
