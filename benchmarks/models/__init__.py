"""The tensor workloads, written once for each library.

Each module has `fill`, `xor`, `mlp`, `encoder`, `matmul` and `chain`. They take the arrays of
`inputs`, and give a function that does one step and returns its result: for training, the loss.
"""
