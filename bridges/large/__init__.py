"""Maps too large for memory: cut into tiles, shared out by Dask, and joined again. Start at `survey`."""
