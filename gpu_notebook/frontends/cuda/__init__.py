"""CUDA C++ that users write."""
