"""Moved."""

from gpu_notebook.emulator.profiler.library import SECTOR_BYTES as SECTOR_BYTES
from gpu_notebook.emulator.profiler.library import build as build
