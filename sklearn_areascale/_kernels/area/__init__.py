"""Kernels of the area filters and the granulometry."""
