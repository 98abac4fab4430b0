"""Streams and events."""

# ruff: noqa: F401

from gpu_notebook.standins.for_cupy.cuda.streams import (
    Event,
    ExternalStream,
    Stream,
    get_current_stream,
    get_elapsed_time,
)
