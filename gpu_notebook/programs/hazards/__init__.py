"""Finding work in a program that touches the same bytes as other work, with nothing to order them.

The verdict comes from CUDA's rules in `ordering.py`, and never from what happened to end first.
"""
