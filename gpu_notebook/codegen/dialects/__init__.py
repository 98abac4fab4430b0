"""The languages that devices compile."""

from typing import NamedTuple


class Dialect(NamedTuple):
    name: str
    forbids_aliases: bool = False


CUDA, OPENCL, WGSL = Dialect("CUDA C++"), Dialect("OpenCL C"), Dialect("WGSL", True)
