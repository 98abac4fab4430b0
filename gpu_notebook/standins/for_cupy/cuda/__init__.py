"""`cupy.cuda` and `cupyx.profiler`: devices, streams, memory and timing."""
