"""A front end for each language that users write kernels in."""
