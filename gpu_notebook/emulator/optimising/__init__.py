"""Passes that make the scalar IR quicker to run, and that keep every result and every fault."""
