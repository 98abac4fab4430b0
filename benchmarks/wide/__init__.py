"""The wide set: every course kernel of the tests and the benchmarks' own, at several sizes.

`table` lists them. Each function in the other files makes one job's inputs, and its right answer.
"""
