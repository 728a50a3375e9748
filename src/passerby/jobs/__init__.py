"""Many inputs to results: listing, resuming, local workers and Dask."""
