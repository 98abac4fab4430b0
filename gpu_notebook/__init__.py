"""Write a GPU kernel in a notebook cell and run it on an NVIDIA GPU or on any CPU."""
