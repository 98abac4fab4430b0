"""What makes the real `numba.cuda` run on `cpu`."""
