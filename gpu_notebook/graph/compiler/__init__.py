"""From recorded nodes to kernels and memory. `plan.py` runs the passes, in this order.

    lowering   nodes to statements over flat arrays
    fusion     statements to groups
    memory     a place for each value that leaves its group
    building   a kernel in the loop IR for each group

`gn.debug()` prints what each of them gives. `statements.py` says how to read it.
"""
