"""The sizes of WebGPU's buffers."""

from gpu_notebook.support.integers import round_up


def in_words(nbytes: int) -> int:
    """They are multiples of 4. An empty array still needs room for one int64."""
    return round_up(nbytes, 4) if nbytes else 8
