"""The old path of `tensors.recording`, until its importers have moved."""

from gpu_notebook.tensors.recording import MAX_NODES, Launch, Recording, Section

__all__ = ["MAX_NODES", "Launch", "Recording", "Section"]
