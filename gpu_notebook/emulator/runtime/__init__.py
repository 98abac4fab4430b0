"""The C++ that runs a grid in the worker, and that generated code calls."""
