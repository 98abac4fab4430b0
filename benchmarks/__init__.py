"""Measure gpu_notebook against its peers on this machine, after checking every result."""
