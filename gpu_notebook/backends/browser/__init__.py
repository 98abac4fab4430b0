"""The `browser` device: gpu.js, on the computer that shows the notebook."""
