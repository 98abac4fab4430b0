"""The namespace of `cuda.core`, where none of NVIDIA's packages has made it."""
