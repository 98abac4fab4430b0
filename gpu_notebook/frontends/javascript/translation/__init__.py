"""From the syntax tree of a kernel to untyped loop IR. Start at `kernel.py`."""
