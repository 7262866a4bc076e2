"""From images to a row for each pixel, and from rows to maps: in blocks, on threads and on Dask."""
