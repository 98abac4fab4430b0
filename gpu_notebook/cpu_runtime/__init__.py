"""The thread pool, shared memory and the worker process."""
