"""What helps a learner with a kernel: the profiler's view, and the grader."""
