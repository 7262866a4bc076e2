"""How area filters run: in tiles joined at their seams, on flat zones, in cascades and on Dask."""
