"""OpenCL C that users write."""
