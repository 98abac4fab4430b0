"""xarray and Dask: moving data, counting the moves, clusters, and comparing devices."""
