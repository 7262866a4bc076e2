"""Kernels of the texture and pixel features."""
