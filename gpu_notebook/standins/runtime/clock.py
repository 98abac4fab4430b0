"""The emulated GPU's clock, which events read. They leave out what runs `with paused():`."""

from gpu_notebook.support.clock import process_clock

now, paused = process_clock.now, process_clock.paused
