"""Kernels of fuzzy c-means and iterated conditional modes."""
